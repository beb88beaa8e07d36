//! Splits a column's title into its name and its unit.

use std::collections::HashMap;

use crate::table::units::Unit;
use crate::table::{TIME, folded};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Label {
    /// As the file has it.
    pub title: String,
    pub name: String,
    pub unit: Option<String>,
    pub holds_dates: bool,
    /// Whether its cells are written like `80%`.
    pub holds_percentages: bool,
    /// What it is, with the remedy, if it cannot be read.
    pub refusal: Option<String>,
    /// Whether it is refused for being text, which in its format is a remark and no signal.
    pub is_remark: bool,
    /// Whether the file says that it has no values between those of its samples, as a gear has none.
    pub is_discrete: bool,
}

impl Label {
    /// A name that is known to hold no unit.
    pub fn plain(name: String, unit: Option<String>) -> Self {
        Self { title: name.clone(), name, unit, ..Self::default() }
    }

    pub fn refused(name: String, what: String) -> Self {
        Self { refusal: Some(what), ..Self::plain(name, None) }
    }

    /// Takes the unit from `speed [km/h]` or `speed (km/h)`, and leaves `x[1]` and `der(s)` whole.
    pub fn parse(title: &str) -> Self {
        let title = title.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'));
        match split(title) {
            Some((name, unit)) => {
                Self { title: title.into(), ..Self::plain(name.into(), (!unit.is_empty()).then(|| unit.into())) }
            }
            None => Self::plain(title.into(), None),
        }
    }

    /// Whether a user who writes `name` means this column.
    pub fn answers_to(&self, name: &str) -> bool {
        !self.title.is_empty() && (self.title == name || folded(&self.name) == folded(name))
    }
}

/// Whether this is the title of a column of free text.
pub fn is_remark_title(title: &str) -> bool {
    const TITLES: [&str; 9] = [
        "comment",
        "note",
        "remark",
        "description",
        "kommentar",
        "bemerkung",
        "beschreibung",
        "commentaire",
        "remarque",
    ];
    TITLES.contains(&folded(title).trim_end_matches('s'))
}

/// Whether a title opens more brackets than it closes, as the first part of `der(w,1)` does.
pub fn is_unfinished(title: &str) -> bool {
    title.matches(['[', '(']).count() > title.matches([']', ')']).count()
}

const BRACKETS: [(char, char); 5] = [('[', ']'), ('(', ')'), ('（', '）'), ('［', '］'), ('【', '】')];

/// What precedes the brackets that end `text`, their opening sign, and what they hold.
fn last_brackets(text: &str) -> Option<(&str, char, &str)> {
    let &(open, close) = BRACKETS.iter().find(|(_, close)| text.ends_with(*close))?;
    let mut depth = 0;
    let (at, _) = text.char_indices().rev().find(|&(_, character)| {
        depth += i64::from(character == close) - i64::from(character == open);
        depth == 0
    })?;
    Some((&text[..at], open, text[at + open.len_utf8()..text.len() - close.len_utf8()].trim()))
}

fn split(title: &str) -> Option<(&str, &str)> {
    let (before, open, inner) = last_brackets(title)?;
    let name = before.trim_end_matches(|c: char| c.is_whitespace() || c == '_');
    let spaced = before.ends_with(char::is_whitespace);
    let is_index =
        inner.starts_with(|c: char| c.is_ascii_digit()) && !inner.contains(|c: char| !"0123456789, ".contains(c));
    let is_operator = open == '(' && matches!(name.rsplit(['.', '(']).next(), Some("der" | "pre" | "previous"));
    let is_unit = if is_index {
        spaced && inner == "1"
    } else {
        // Square brackets after a space hold a unit, even an unknown one, so that it is reported.
        spaced && open == '[' || !is_operator && Unit::parse(inner).is_some()
    };
    (is_unit && !name.is_empty()).then_some((name, inner))
}

/// A cell of a row of units, without brackets.
pub fn unit_cell(cell: &str) -> &str {
    last_brackets(cell).filter(|(before, ..)| before.is_empty()).map_or(cell, |(.., inner)| inner)
}

/// Names the columns that differ only in their unit by their whole titles. A second column called `time` is dropped.
pub fn make_unique(labels: &mut [Label], time: usize) {
    let mut counts = HashMap::<String, usize>::new();
    for label in labels.iter() {
        *counts.entry(label.name.clone()).or_default() += 1;
    }
    for (position, label) in labels.iter_mut().enumerate() {
        if position != time && counts[&label.name] > 1 {
            label.name = if label.title == TIME { String::new() } else { label.title.clone() };
        }
    }
}
