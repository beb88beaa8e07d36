//! Compares two tables from any tool, signal by signal, within a tube.

mod signal;
mod text;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};

pub use self::signal::{Found, SignalResult, convert};
use crate::compare::tube::{self, Tube};
use crate::table::{Kind, Need, Signal, TIME, TableError, TableFile, folded};
use crate::words;

/// How many signals keep their curves for the report.
const PLOTTED: usize = 8;
/// A time without a unit that lasts this many times as long as the other table's may be in milliseconds.
const OTHER_UNIT: f64 = 500.0;

#[derive(Debug, thiserror::Error)]
pub enum CompareError {
    #[error(transparent)]
    Table(#[from] TableError),
    #[error("nothing to compare: {} has no column besides the time", .0.display())]
    NoSignals(PathBuf),
    #[error("nothing to compare: `{pattern}` matches no signal of {}; {hint}", path.display())]
    NoMatch { path: PathBuf, pattern: String, hint: String },
    #[error("{0}; correct --map")]
    Mapping(TableError),
    #[error("--map gives `{0}` two columns; keep one")]
    MappedTwice(String),
    #[error(
        "the time in {} has no unit and lasts {factor:.0} times as long as that in {}; give its unit, as with \
         {flag} time=ms or {flag} time=s",
        path.display(),
        other.display()
    )]
    TimeUnit { path: PathBuf, other: PathBuf, factor: f64, flag: &'static str },
}

/// A table, and what the user has said of it.
pub struct Source {
    pub path: PathBuf,
    pub time: Option<String>,
    /// By column.
    pub units: IndexMap<String, String>,
}

impl Source {
    fn open(&self) -> Result<TableFile, TableError> {
        TableFile::open_with(&self.path, self.time.as_deref(), &self.units)
    }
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
    /// The reference's texts that are not read, such as a tool's log among the channels of a measurement.
    pub remarks: Vec<String>,
    /// Each first and last time of the reference that the actual table goes beyond, with the signals that have it.
    pub shorter_reference: Vec<([f64; 2], Vec<String>)>,
    /// The reference's and the actual curves of the worst signals, in the reference's units.
    pub curves: Vec<[Signal; 2]>,
}

impl TableComparison {
    /// The names of the signals that failed.
    pub fn failed(&self) -> Vec<&str> {
        self.signals.iter().filter(|signal| !signal.passed()).map(|signal| signal.name.as_str()).collect()
    }
}

/// Compares the signals that `patterns` name, or else all of the reference's. `mapping` pairs columns of the reference
/// with the actual table's of other names.
pub fn compare(
    [reference, actual]: &[Source; 2],
    tube: Tube,
    patterns: &[String],
    mapping: &[(String, String)],
) -> Result<TableComparison, CompareError> {
    let source = reference.open()?;
    let names = chosen(&source, &reference.path, patterns)?;
    let expected = source.read_signals(&names.iter().map(|&name| (name, Need::AsWritten)).collect::<Vec<_>>())?;
    let known: HashSet<String> = source.names().map(str::to_owned).collect();
    let mut mapped = IndexMap::new();
    for (name, other) in mapping {
        let name = source.find(name).map_err(CompareError::Mapping)?;
        if mapped.insert(name.to_owned(), other.as_str()).is_some() {
            return Err(CompareError::MappedTwice(name.into()));
        }
    }
    let is_meant = |name: &&str| patterns.is_empty() || patterns.iter().any(|pattern| words::matches(pattern, name));
    let remarks = source.remarks().filter(is_meant).map(String::from).collect();
    let is_reference_bare = source.time_without_unit().is_some();
    drop(source);

    let source = actual.open()?;
    for other in mapped.values_mut() {
        *other = source.find(other).map_err(CompareError::Mapping)?;
    }
    let present: HashSet<String> = source.names().map(folded).collect();
    let (mut signals, mut pairs, mut wanted) = (Vec::new(), Vec::new(), Vec::new());
    for signal in expected.signals {
        let name = signal.column.name();
        let found = match mapped.get(name) {
            Some(&other) => Some(other),
            // `V` must not stand in for a missing `v` when the reference has both, or when it is mapped to another.
            None => (present.contains(&folded(name)).then(|| source.find(name)).transpose()?)
                .filter(|&found| found == name || !known.contains(found))
                .filter(|found| !mapped.values().any(|other| other == found)),
        };
        match found {
            Some(found) => {
                wanted.push((found, if signal.column.header.kind == Kind::Text { Need::Text } else { Need::Numbers }));
                pairs.push(signal);
            }
            None => signals.push(SignalResult::new(&signal.column, Found::Missing)),
        }
    }
    let received = source.read_signals(&wanted)?;
    let sides = [
        (reference, &pairs, is_reference_bare, "--reference-units"),
        (actual, &received.signals, source.time_without_unit().is_some(), "--actual-units"),
    ];
    for [(own, signals, is_bare, flag), (other, others, ..)] in [sides, [sides[1], sides[0]]] {
        let factor = duration(signals) / duration(others);
        if is_bare && factor.is_finite() && factor >= OTHER_UNIT && signals.iter().any(|it| it.time.len() > 2) {
            return Err(CompareError::TimeUnit { path: own.path.clone(), other: other.path.clone(), factor, flag });
        }
    }
    let used: HashSet<&str> = wanted.iter().map(|(name, _)| *name).collect();
    let uncompared =
        source.names().filter(|name| patterns.is_empty() && !used.contains(name)).map(String::from).collect();

    let (mut checked, mut shorter) = (Vec::new(), IndexMap::<_, Vec<String>>::new());
    for (mut wanted, mut signal) in pairs.into_iter().zip(received.signals) {
        wanted.hold_at(&signal.time);
        signal.hold_at(&wanted.time);
        if tube::coverage(&signal.time, &wanted.span, tube::rounding_of(&signal.time)).is_some() {
            shorter.entry(wanted.span.map(f64::to_bits)).or_default().push(wanted.column.name().into());
        }
        let found = signal::check(tube, (&expected.texts, &wanted), (&received.texts, &mut signal));
        checked.push((SignalResult::new(&wanted.column, found), [wanted, signal]));
    }
    signals.extend(checked.iter().map(|(signal, _)| signal.clone()));
    signals.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(TableComparison {
        reference: reference.path.display().to_string(),
        actual: actual.path.display().to_string(),
        tube,
        signals,
        uncompared,
        remarks,
        shorter_reference: shorter.into_iter().map(|(span, names)| (span.map(f64::from_bits), names)).collect(),
        curves: worst_curves(checked),
    })
}

fn duration(signals: &[Signal]) -> f64 {
    signals.iter().map(|signal| signal.span[1] - signal.span[0]).fold(0.0, f64::max)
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

fn worst_curves(mut checked: Vec<(SignalResult, [Signal; 2])>) -> Vec<[Signal; 2]> {
    checked.retain(|(result, [wanted, _])| {
        wanted.column.header.kind != Kind::Text && !matches!(result.found, Found::Units { .. })
    });
    checked.sort_by(|a, b| b.0.excess().total_cmp(&a.0.excess()));
    checked.into_iter().take(PLOTTED).map(|(_, curves)| curves).collect()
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
