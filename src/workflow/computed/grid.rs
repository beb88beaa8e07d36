//! What the text around a grid's numbers says: which input runs down the rows, and the units.

use std::cmp::Ordering;

use crate::table::units::Unit;
use crate::table::{CellRow, Cells, folded};
use crate::words;

/// What the cells of a grid are called if nothing says otherwise.
const VALUE: &str = "value";

/// A name and its unit.
type Label = (String, Option<String>);

/// The text of a grid, as the file has it.
pub struct Texts<'a> {
    pub corner: &'a str,
    /// The corner's column.
    pub left: usize,
    pub above: &'a [CellRow],
    /// To the left of the grid, and under it.
    pub others: Vec<&'a str>,
}

pub struct Meaning {
    /// Whether the second input runs down the rows.
    pub is_turned: bool,
    /// The two inputs and the output.
    pub columns: [Label; 3],
    /// The texts with a unit that could be of any of those, each with that unit.
    pub strays: Vec<(String, String)>,
}

impl Texts<'_> {
    /// Fails with the cause and the remedy.
    pub fn meaning(&self, inputs: [&str; 2], output: Option<&str>) -> Result<Meaning, String> {
        let corner = self.corner;
        let is_input = |name: &str| inputs.iter().position(|input| folded(input) == folded(name));
        // The slash of a unit divides nothing.
        let both = corner.match_indices(['\\', '/', '|']).find_map(|(at, sign)| {
            let labels = [&corner[..at], &corner[at + 1..]].map(label);
            (is_input(&labels[0].0)? != is_input(&labels[1].0)?).then_some((labels, sign))
        });
        let named = both.as_ref().map_or(vec![label(corner)], |(labels, _)| labels.to_vec());
        let own = Some(named[0].0.as_str()).filter(|name| !name.is_empty() && is_input(name).is_none());
        if own.is_some_and(|name| name.contains(['\\', '/'])) {
            return Err(format!(
                "`{corner}` does not name the inputs {}; correct it, or `inputs`",
                words::list(inputs)
            ));
        }
        let names = [inputs[0], inputs[1], output.or(own).unwrap_or(VALUE)];
        let is_turned = match (meant(&named[0].0, names), both.map(|(_, sign)| sign), self.is_first_on_top(names)) {
            (Some(1), Some("\\"), _) | (Some(1), None, true) => true,
            (Some(1), Some(_), _) => {
                return Err(format!(
                    "`{corner}` has the inputs in another order than the workflow; write the one that runs down the rows \
                     first in both, with a backslash between them"
                ));
            }
            (Some(0), ..) | (None | Some(2), _, false) => false,
            _ => {
                return Err(format!(
                    "its labels leave open whether {} or {} runs down the rows; write `ROWS \\ COLUMNS` into the corner, \
                     such as `{0} \\ {1}`, each with its unit",
                    inputs[0], inputs[1]
                ));
            }
        };
        let (mut columns, mut strays) = (names.map(|name| (name.to_owned(), None)), Vec::new());
        let above = self.above.iter().flat_map(|row| &row.cells).map(String::as_str);
        let around = above.chain(self.others.iter().copied()).map(|text| (text, label(text)));
        let mut labels: Vec<_> = named.iter().cloned().map(|label| (corner, label)).chain(around).collect();
        // A whole name goes before a word of a longer text.
        labels.sort_by_key(|(_, (name, _))| names.iter().all(|own| folded(own) != folded(name)));
        for (text, (name, unit)) in labels {
            let is_whole = |at: usize| folded(names[at]) == folded(&name);
            match (meant(&name, names), unit) {
                (Some(at), Some(unit)) if is_whole(at) || Unit::parse(&unit).is_some() => {
                    columns[at].1.get_or_insert(unit);
                }
                (None, Some(unit)) if Unit::parse(&unit).is_some() => strays.push((text.to_owned(), unit)),
                (_, None) if !(0..names.len()).any(is_whole) => {
                    // As in `Losses in kW`, or `loss_kW` in the corner.
                    let last = if text == corner { text.rsplit([' ', '_']).next() } else { None };
                    let unit = text.rsplit_once(" in ").map(|(_, unit)| unit).or(last);
                    strays.extend(unit.filter(|unit| Unit::parse(unit).is_some()).map(|it| (text.into(), it.into())));
                }
                _ => {}
            }
        }
        Ok(Meaning { is_turned, columns, strays })
    }

    /// Whether the first input is named above the columns, and not just at the head of a list of both.
    fn is_first_on_top(&self, names: [&str; 3]) -> bool {
        self.above.iter().any(|row| {
            let place = |input| row.cells.iter().position(|text| meant(&label(text).0, names) == Some(input));
            let order = place(0).zip(place(1)).map(|(first, second)| first.cmp(&second));
            place(0).is_some_and(|column| column > self.left) && order != Some(Ordering::Less)
        })
    }
}

/// `[kW]` alone is a unit without a name.
fn label(text: &str) -> Label {
    match text.trim().strip_prefix(['[', '(']).and_then(|rest| rest.strip_suffix([']', ')'])) {
        Some(unit) if Unit::parse(unit).is_some() => (String::new(), Some(unit.to_owned())),
        _ => Cells::label(text),
    }
}

/// The one of `names` that a label is, or has as a word: `Motor speed` is `speed`, and `P_loss` is `loss`.
fn meant(label: &str, names: [&str; 3]) -> Option<usize> {
    let words: Vec<String> = label.split(|letter: char| !letter.is_alphanumeric()).map(folded).collect();
    let mut contained = (0..names.len()).filter(|&at| words.contains(&folded(names[at])));
    let only = contained.next().filter(|_| contained.next().is_none());
    names.iter().position(|name| folded(name) == folded(label)).or(only)
}
