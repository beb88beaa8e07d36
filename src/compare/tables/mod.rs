//! Compares two tables from any tool, signal by signal, within a tube.

mod align;
mod residual;
mod signal;
mod text;
mod timing;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use self::align::Unaligned;
pub use self::signal::{Found, SignalResult, convert};
pub use self::timing::{Shift, Window};
use crate::compare::tube::{self, Curve, Tube};
use crate::table::{Kind, Need, Signal, TIME, TableError, TableFile, folded};
use crate::words;
use crate::workflow::tolerance::Tolerance;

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
    #[error("{flag} names `{name}`, which is no signal of {}; {hint}", path.display())]
    Unknown { flag: &'static str, name: String, path: PathBuf, hint: String },
    #[error(
        "there is no tolerance for {0}; give each its own, add one --tolerance X for the rest, or choose --signals"
    )]
    NoTolerance(String),
    #[error("nothing to compare: --window lies outside the reference's time, which is {0}")]
    EmptyWindow(Window),
    #[error("cannot align by `{name}`: {cause}; align by another signal, or give the --shift")]
    Unaligned { name: String, cause: String },
}

/// What to compare, and how closely. Signals go by the reference's names.
pub struct Request {
    /// Patterns. None means all.
    pub signals: Vec<String>,
    /// Pairs columns of the reference with the actual table's of other names.
    pub mapping: Vec<(String, String)>,
    /// Each with a name, a pattern, or nothing if it is for the rest.
    pub tolerances: Vec<(Option<String>, Tolerance)>,
    pub time_tolerance: f64,
    pub shift: Shift,
    pub window: Window,
}

impl Request {
    fn tube_of_the_rest(&self) -> Option<Tube> {
        let (_, tolerance) = self.tolerances.iter().rfind(|(name, _)| name.is_none())?;
        Some(Tube { tolerance: *tolerance, time: self.time_tolerance })
    }

    /// The tube of each of `signals`. A name prevails over a pattern, and a later pattern over an earlier one.
    fn tubes(&self, source: &TableFile, path: &Path, signals: &[Signal]) -> Result<Vec<Tube>, CompareError> {
        let mut named: Vec<_> = self.tolerances.iter().filter_map(|(name, own)| Some((name.as_ref()?, *own))).collect();
        named.sort_by_key(|(name, _)| !name.contains('*'));
        let mut tubes = HashMap::new();
        for (pattern, tolerance) in named {
            let names = matching(source, pattern);
            if names.is_empty() {
                return Err(unknown("--tolerance", pattern, source, path));
            }
            tubes.extend(names.into_iter().map(|name| (name, Tube { tolerance, time: self.time_tolerance })));
        }
        let tube = |signal: &Signal| {
            let of_text = Tube { time: self.time_tolerance, ..Tube::default() };
            let own = tubes.get(signal.column.name()).copied().or(self.tube_of_the_rest());
            own.or((signal.column.header.kind == Kind::Text).then_some(of_text))
        };
        signals.iter().map(tube).collect::<Option<_>>().ok_or_else(|| {
            let bare = signals.iter().filter(|signal| tube(signal).is_none());
            CompareError::NoTolerance(words::some_of(bare.map(|signal| format!("`{}`", signal.column.name())), 5))
        })
    }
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
    /// Of the signals that have none of their own.
    pub tube: Option<Tube>,
    /// What was added to the actual table's time.
    pub shift: Option<f64>,
    /// The signal from which that was found.
    pub aligned_by: Option<String>,
    /// The reference's time that was asked for, and that which the shift has left of it. None is all of it.
    pub window: Option<[Window; 2]>,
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

pub fn compare([reference, actual]: &[Source; 2], request: &Request) -> Result<TableComparison, CompareError> {
    let Request { signals: patterns, mapping, .. } = request;
    let source = reference.open()?;
    let mut names = chosen(&source, &reference.path, patterns)?;
    let count = names.len();
    let aligned_by = match &request.shift {
        Shift::Aligned(name) => {
            let found = source.find(name).ok().filter(|found| *found != TIME);
            Some(found.ok_or_else(|| unknown("--align", name, &source, &reference.path))?.to_owned())
        }
        _ => None,
    };
    // It is read even if it is not compared, and then comes last.
    names.extend(aligned_by.as_deref());
    let expected = source.read_signals(&names.iter().map(|&name| (name, Need::AsWritten)).collect::<Vec<_>>())?;
    let tubes = request.tubes(&source, &reference.path, &expected.signals[..count])?;
    let span = Window::of(&expected.signals[..count]);
    let asked = request.window.within(span);
    if asked.length() < 0.0 || asked.length() == 0.0 && span.length() > 0.0 {
        return Err(CompareError::EmptyWindow(span));
    }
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
    let (mut signals, mut pairs, mut wanted, mut paired_tubes) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (index, signal) in expected.signals.into_iter().enumerate() {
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
                paired_tubes.extend(tubes.get(index));
            }
            None => {
                signals.extend(tubes.get(index).map(|&tube| SignalResult::new(&signal.column, tube, Found::Missing)))
            }
        }
    }
    let mut received = source.read_signals(&wanted)?;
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

    let shift = match (&request.shift, &aligned_by) {
        (Shift::Given(seconds), _) => Some(*seconds),
        (_, Some(name)) => Some(find_shift(name, &pairs, &received.signals, request.window)?),
        _ => None,
    };
    let mut window = request.window;
    if let Some(seconds) = shift {
        Signal::shift(&mut received.signals, seconds);
        window = window.after_shift(seconds, span, Window::of(&received.signals));
    }

    let (mut checked, mut shorter) = (Vec::new(), IndexMap::<_, Vec<String>>::new());
    for ((mut wanted, mut signal), tube) in pairs.into_iter().zip(received.signals).zip(paired_tubes) {
        let result = signal::check(tube, window, (&expected.texts, &mut wanted), (&received.texts, &mut signal));
        if tube::coverage(&signal.time, &wanted.span, tube::rounding_of(&signal.time)).is_some() {
            shorter.entry(wanted.span.map(f64::to_bits)).or_default().push(wanted.column.name().into());
        }
        checked.push((result, [wanted, signal]));
    }
    signals.extend(checked.iter().map(|(signal, _)| signal.clone()));
    signals.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(TableComparison {
        reference: reference.path.display().to_string(),
        actual: actual.path.display().to_string(),
        tube: request.tube_of_the_rest(),
        shift,
        aligned_by,
        window: (window != Window::ALL).then(|| [asked, window.within(span)]),
        signals,
        uncompared,
        remarks,
        shorter_reference: shorter.into_iter().map(|(span, names)| (span.map(f64::from_bits), names)).collect(),
        curves: worst_curves(checked),
    })
}

/// From the signal `name` among the `expected`, which are paired with the `received`.
fn find_shift(name: &str, expected: &[Signal], received: &[Signal], window: Window) -> Result<f64, CompareError> {
    let refusal = |cause: &str| CompareError::Unaligned { name: name.into(), cause: cause.into() };
    let pair = expected.iter().zip(received).find(|(signal, _)| signal.column.name() == name);
    let (wanted, signal) =
        pair.ok_or_else(|| refusal("the actual table has no such column, and --map gives it none"))?;
    let (mut wanted, mut signal) = (wanted.clone(), signal.clone());
    if wanted.column.header.kind == Kind::Text {
        return Err(refusal("it holds text"));
    }
    convert(&mut signal.column, wanted.column.header.unit.as_deref())
        .map_err(|_| refusal("its units do not convert"))?;
    for held in [&mut wanted, &mut signal] {
        held.hold_at(&held.time.iter().map(|time| time.next_down()).dedup().collect::<Vec<_>>());
    }
    let (numbers, others) = (wanted.column.numbers(), signal.column.numbers());
    let reference = Curve { time: &wanted.time, values: &numbers }.between([window.from, window.to], 0.0);
    let seconds = |shift: f64| format!("{} s", words::significant(shift, 10));
    align::shift(reference, Curve { time: &signal.time, values: &others }).map_err(|unaligned| match unaligned {
        Unaligned::Constant { in_reference: true } => refusal("it never changes in the reference"),
        Unaligned::Constant { .. } => refusal("it never changes in the actual table"),
        Unaligned::Unlike => refusal("no shift makes its two curves alike, so check its units and its sign"),
        Unaligned::Several(shifts) => refusal(&format!(
            "the shift is ambiguous, since {} fit about equally well",
            words::list(shifts.into_iter().map(seconds))
        )),
        Unaligned::Range([from, to]) => refusal(&format!(
            "the shift is ambiguous, since any from {} to {} fits about equally well",
            seconds(from),
            seconds(to)
        )),
    })
}

fn unknown(flag: &'static str, name: &str, source: &TableFile, path: &Path) -> CompareError {
    CompareError::Unknown { flag, name: name.into(), path: path.into(), hint: words::suggest(name, source.names()) }
}

/// The signals that `pattern` names, or else the one that it spells another way.
fn matching<'a>(source: &'a TableFile, pattern: &str) -> Vec<&'a str> {
    let found: Vec<&str> = source.names().filter(|name| words::matches(pattern, name)).collect();
    if found.is_empty() { source.find(pattern).into_iter().filter(|name| *name != TIME).collect() } else { found }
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
        let found = matching(source, pattern);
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
        wanted.column.header.kind != Kind::Text && !matches!(result.found, Found::Units { .. } | Found::OutsideWindow)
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
