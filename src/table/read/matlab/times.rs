//! Finds a workspace's time, and the variables that go with another one.

use std::collections::HashMap;

use super::{Array, CELLS, Class, OBJECT, STRUCT, TEXT, Variable, layout};
use crate::table::error::{ContentError, excerpt};
use crate::table::read::labels::Label;
use crate::table::read::panics::catch_panic;
use crate::table::read::time;
use crate::words::some_of;

pub struct Time {
    /// The place of its variable.
    pub place: usize,
    pub rows: usize,
    /// Whether only the file's structure says that it is the time, and no name.
    pub is_implied: bool,
    /// Whether it is the first column of a matrix, as in Modelica's tables.
    is_in_matrix: bool,
}

impl Array {
    /// How many times it has values for.
    pub(super) fn rows(&self) -> usize {
        if self.class == Class::Rows { self.sizes[0] } else { self.sizes.iter().copied().max().unwrap_or(1) }
    }

    fn is_matrix(&self) -> bool {
        matches!(self.sizes[..], [(2..), (2..)])
    }

    fn first_column(&self) -> Option<Vec<f64>> {
        let (_, _, stride) = layout(&self.sizes, self.rows()).ok()?;
        let elements = catch_panic(|| (self.read)().map_err(ContentError::new)).ok()?;
        Some(elements.into_iter().step_by(stride.max(1)).take(self.rows()).collect())
    }
}

/// The one that is `named`. Else a variable with a time's name, the first struct's time, or the only matrix's first column.
pub fn find(variables: &[Variable], named: Option<&str>) -> Result<Time, ContentError> {
    // Within a struct, a signal's label does not make it the time.
    let name = |it: &Variable| if named.is_some() || it.time.is_none() { it.name.clone() } else { String::new() };
    let labels: Vec<Label> = variables.iter().map(|variable| Label::plain(name(variable), None)).collect();
    let refusal = |it: &Variable| it.array.as_ref().err().map(|what| format!("`{}` is {what}", excerpt(&it.name)));
    // The time may be a column of a matrix, such as `data[1]`.
    let column = named.and_then(|name| name.strip_suffix(']')?.rsplit_once('['));
    let by_name = time::candidate(&labels, column.map(|(matrix, _)| matrix).or(named)).map(|found| found.position);
    let in_struct = || variables.iter().find_map(|variable| variable.time);
    let tables = || (0..variables.len()).filter(|&at| !variables[at].array.as_ref().is_err_and(|what| what == TEXT));
    let is_matrix = |&place: &usize| variables[place].array.as_ref().is_ok_and(Array::is_matrix);
    let only =
        || tables().next().filter(|at| tables().count() == 1 && (is_matrix(at) || variables[*at].array.is_err()));
    let Some(place) = by_name.or_else(|| in_struct().or_else(only).filter(|_| named.is_none())) else {
        let names = some_of(labels.iter().map(|label| format!("`{}`", excerpt(&label.name))), 8);
        let lacking = format!("there is no vector `{}` among {names}", named.unwrap_or("time"));
        let is_container =
            |it: &&Variable| it.array.as_ref().is_err_and(|what| [STRUCT, CELLS, OBJECT].contains(&&**what));
        return Err(match (variables.iter().filter(is_container).find_map(refusal), tables().find(is_matrix)) {
            (Some(refusal), _) => ContentError::new(format!("{lacking}, and {refusal}")),
            (None, Some(matrix)) => ContentError::new(format!(
                "{lacking}; name a matrix's column, as in `time: \"{}[1]\"`",
                excerpt(&variables[matrix].name)
            )),
            (None, None) => time::missing(&labels, named),
        });
    };
    let variable = &variables[place];
    let array = variable.array.as_ref().map_err(|_| ContentError::new(refusal(variable).unwrap_or_default()))?;
    let is_in_matrix = array.is_matrix() && column.is_none_or(|(_, number)| number == "1");
    Ok(Time { place, rows: array.rows(), is_implied: by_name.is_none(), is_in_matrix })
}

/// For each variable, the name of its own time if that is not the table's.
pub fn others(variables: &[Variable], time: &Time) -> Vec<Option<String>> {
    let column = |place: usize| variables[place].array.as_ref().ok()?.first_column();
    let (own, mut differs) = (std::cell::LazyCell::new(|| column(time.place)), HashMap::new());
    let is_other = |its: usize| {
        column(its) != *own || variables[its].unit.is_some() && variables[its].unit != variables[time.place].unit
    };
    let other = |(place, variable): (usize, &Variable)| match (variable.time, &variable.array) {
        // The user has named another field of the same struct.
        (Some(its), _) if variables[time.place].time == Some(its) => None,
        (Some(its), _) => differs.entry(its).or_insert_with(|| is_other(its)).then(|| variables[its].name.clone()),
        (None, Ok(array)) if time.is_in_matrix && place != time.place && array.is_matrix() => {
            let its = column(place).filter(|its| its.is_sorted() && its.first() < its.last());
            (its.is_some() && its != *own).then(|| format!("{}[1]", variable.name))
        }
        _ => None,
    };
    variables.iter().enumerate().map(other).collect()
}
