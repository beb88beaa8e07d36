//! Compares two tables from any tool, signal by signal, within a tube.

mod signal;
mod text;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

pub use self::signal::{Found, SignalResult};
use crate::compare::tube::{self, Tube};
use crate::table::{Column, Kind, Need, TIME, Table, TableError, TableFile, folded};
use crate::words;

/// How many signals keep their curves for the report.
const PLOTTED: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum CompareError {
    #[error(transparent)]
    Table(#[from] TableError),
    #[error("nothing to compare: {} has no column besides the time", .0.display())]
    NoSignals(PathBuf),
    #[error("nothing to compare: `{pattern}` matches no signal of {}; {hint}", path.display())]
    NoMatch { path: PathBuf, pattern: String, hint: String },
}

/// The result of `adioss compare`.
#[derive(Debug)]
pub struct TableComparison {
    pub reference: String,
    pub actual: String,
    pub tube: Tube,
    /// Sorted by name.
    pub signals: Vec<SignalResult>,
    /// The actual table's columns that the reference lacks.
    pub uncompared: Vec<String>,
    /// The reference's first and last time, if the actual table goes beyond them.
    pub shorter_reference: Option<(f64, f64)>,
    /// The reference's and the actual curves of the worst signals, in the reference's names and units.
    pub curves: [Table; 2],
}

impl TableComparison {
    /// The names of the signals that failed.
    pub fn failed(&self) -> Vec<&str> {
        self.signals.iter().filter(|signal| !signal.passed()).map(|signal| signal.name.as_str()).collect()
    }
}

/// Compares the signals that `patterns` name, or else all of the reference's.
pub fn compare(
    reference: &Path,
    actual: &Path,
    tube: Tube,
    patterns: &[String],
) -> Result<TableComparison, CompareError> {
    let source = TableFile::open(reference)?;
    let names = chosen(&source, reference, patterns)?;
    let expected = source.read(&names.iter().map(|&name| (name, Need::AsWritten)).collect::<Vec<_>>())?;
    let known: HashSet<String> = source.names().map(str::to_owned).collect();
    drop(source);

    let source = TableFile::open(actual)?;
    let present: HashSet<String> = source.names().map(folded).collect();
    let (mut signals, mut pairs, mut wanted) = (Vec::new(), Vec::new(), Vec::new());
    for column in &expected.columns[1..] {
        let name = column.name();
        let found = present.contains(&folded(name)).then(|| source.find(name)).transpose()?;
        // `V` must not stand in for a missing `v` when the reference has both.
        match found.filter(|&found| found == name || !known.contains(found)) {
            Some(found) => {
                wanted.push((found, if column.header.kind == Kind::Text { Need::Text } else { Need::Numbers }));
                pairs.push(column);
            }
            None => signals.push(SignalResult::new(column, Found::Missing)),
        }
    }
    let mut received = source.read(&wanted)?;
    let used: HashSet<&str> = wanted.iter().map(|(name, _)| *name).collect();
    let uncompared =
        source.names().filter(|name| patterns.is_empty() && !used.contains(name)).map(String::from).collect();
    let overhang = tube::coverage(received.time(), expected.time(), tube::rounding_of(received.time()));
    let span = expected.time().first().copied().zip(expected.time().last().copied());

    let columns = received.columns.split_off(1);
    let mut checked = Vec::new();
    for (wanted, mut column) in pairs.into_iter().zip(columns) {
        let found = signal::check(tube, (&expected, wanted), (&received, &mut column));
        checked.push((SignalResult::new(wanted, found), wanted, column));
    }
    signals.extend(checked.iter().map(|(signal, ..)| signal.clone()));
    signals.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(TableComparison {
        reference: reference.display().to_string(),
        actual: actual.display().to_string(),
        tube,
        signals,
        uncompared,
        shorter_reference: span.filter(|_| overhang.is_some()),
        curves: worst_curves(checked, &expected, received),
    })
}

fn chosen<'a>(source: &'a TableFile, path: &Path, patterns: &[String]) -> Result<IndexSet<&'a str>, CompareError> {
    let mut names = IndexSet::new();
    if patterns.is_empty() {
        names.extend(source.names());
    }
    for pattern in patterns {
        let mut found: Vec<&str> = source.names().filter(|name| words::matches(pattern, name)).collect();
        if found.is_empty() {
            found.extend(source.find(pattern).ok().filter(|name| *name != TIME));
        }
        if found.is_empty() && pattern != TIME {
            let hint = words::suggest(pattern, source.names());
            return Err(CompareError::NoMatch { path: path.to_owned(), pattern: pattern.clone(), hint });
        }
        names.extend(found);
    }
    if names.is_empty() { Err(CompareError::NoSignals(path.to_owned())) } else { Ok(names) }
}

fn worst_curves(
    mut checked: Vec<(SignalResult, &Column, Column)>,
    expected: &Table,
    mut received: Table,
) -> [Table; 2] {
    checked
        .retain(|(signal, wanted, _)| wanted.header.kind != Kind::Text && !matches!(signal.found, Found::Units { .. }));
    checked.sort_by(|a, b| b.0.excess().total_cmp(&a.0.excess()));
    let mut reference = Table { columns: vec![expected.columns[0].clone()], ..Table::default() };
    for (_, wanted, column) in checked.into_iter().take(PLOTTED) {
        reference.columns.push(wanted.clone());
        received.columns.push(column);
    }
    [reference, received]
}

#[cfg(test)]
mod tests {
    use crate::words::matches;

    #[test]
    fn a_star_stands_for_any_text() {
        let patterns = ["*", "bat*", "*.soc", "b*.*c", "battery.soc", "bat", "*.v*", "battery.s*.soc"];
        assert_eq!(
            patterns.map(|pattern| matches(pattern, "battery.soc")),
            [true, true, true, true, true, false, false, false]
        );
    }
}
