//! Finds the time column, and turns it into seconds.

use super::labels::Label;
use crate::table::error::{ContentError, excerpt};
use crate::table::units::Unit;
use crate::table::{TIME, folded};
use crate::words;

/// Folded names of the time column, the most reliable first.
const NAMES: [&str; 20] = [
    TIME,
    "simtime",
    "simulationtime",
    "elapsedtime",
    "testtime",
    "tout",
    "zeit",
    "temps",
    "tiempo",
    "tempo",
    "tid",
    "tijd",
    "czas",
    "时间",
    "時間",
    "t",
    "elapsed",
    "seconds",
    "timestamp",
    "timestamps",
];

/// Words for a run. With `sec`, `secs` or `seconds` behind them, they name the time since its start.
const RUNS: [&str; 8] = ["cyc", "cycle", "drive", "trip", "test", "run", "sim", "simulation"];

const LONGEST_TITLE: usize = 1000;

/// From this rank on, only its place makes a column the time.
const BY_PLACE: usize = 2 * NAMES.len() + 1;

#[derive(Clone, Copy, Debug)]
pub struct TimeAxis {
    pub position: usize,
    pub has_unit: bool,
    /// Seconds per unit.
    scale: f64,
}

/// A column that may be the time.
pub struct TimeCandidate<'a> {
    /// A lower rank is more likely the time.
    pub rank: usize,
    pub position: usize,
    pub unit: Option<&'a str>,
}

impl TimeCandidate<'_> {
    /// Whether its name speaks for it, and not only its place.
    pub fn is_named(&self) -> bool {
        self.rank < BY_PLACE
    }
}

pub fn seconds_in(unit: &str) -> Option<f64> {
    // In a time column, `MS` means milliseconds and not megasiemens.
    Unit::parse(&unit.to_lowercase())?.seconds()
}

/// The column that is `named`, or else the one that is most likely the time. Dates come last, as they are not read.
pub fn candidate<'a>(labels: &'a [Label], named: Option<&str>) -> Option<TimeCandidate<'a>> {
    let candidates = labels.iter().enumerate().filter_map(|(position, label)| match named {
        None => as_candidate(position, label),
        Some(name) => label.answers_to(name).then(|| {
            let unit = label.unit.as_deref().or_else(|| as_candidate(position, label)?.unit);
            TimeCandidate { rank: usize::from(label.name != name && label.title != name), position, unit }
        }),
    });
    candidates.min_by_key(|found| (labels[found.position].holds_dates, found.rank))
}

/// The other columns that could be the time as well as the one at `chosen`. One that is called `time`, or that the user
/// has named, has only its namesakes for rivals.
pub fn rivals(labels: &[Label], chosen: usize, is_named: bool) -> Vec<TimeAxis> {
    let (title, name) = (&labels[chosen].title, folded(&labels[chosen].name));
    let rival = |(position, label): (usize, &Label)| {
        let found = as_candidate(position, label).filter(|found| !is_named && found.is_named());
        let unit = match found.filter(|found| name != TIME || found.rank == 0) {
            _ if position == chosen || label.holds_dates || label.refusal.is_some() => return None,
            _ if label.title == *title => labels[chosen].unit.as_deref(),
            found => found?.unit,
        };
        TimeAxis::new(position, &label.title, unit).ok()
    };
    labels.iter().enumerate().filter_map(rival).collect()
}

/// Whether `other` is a time too, and another one than `time`. A clock that only started elsewhere or is read more
/// coarsely is the same, unless the two must be `exact`.
pub fn is_another_time(time: &[f64], other: &[f64], exact: bool) -> bool {
    let pairs = || time.iter().zip(other).filter(|(time, other)| time.is_finite() && other.is_finite());
    let Some(((start, first), (end, last))) = pairs().next().zip(pairs().next_back()) else { return false };
    let (offset, slack) = if exact { (0.0, 0.0) } else { (first - start, 0.01 * (end - start).abs()) };
    let advances = first < last && pairs().map(|(_, other)| other).is_sorted();
    advances && pairs().any(|(time, other)| (other - time - offset).abs() > slack)
}

fn as_candidate(position: usize, label: &Label) -> Option<TimeCandidate<'_>> {
    let rank = |name: &str| {
        let name = folded(name);
        NAMES.iter().position(|known| *known == name)
    };
    // Under a wrong delimiter, each row of a wide table is one such title.
    if label.title.len() > LONGEST_TITLE {
        return None;
    }
    let unit = label.unit.as_deref();
    let in_time_units = unit.and_then(seconds_in).is_some();
    let found = |rank, unit| Some(TimeCandidate { rank, position, unit });
    match rank(&label.name) {
        // `T` is a temperature or a torque, and `Temps` a few temperatures, unless the place or the unit says otherwise.
        Some(_) if matches!(label.name.as_str(), "T" | "Temps" | "temps") && !in_time_units => {
            found(BY_PLACE, unit).filter(|_| position == 0 && unit.is_none())
        }
        Some(rank) if rank == 0 || unit.is_none() || in_time_units => found(rank, unit),
        Some(_) => None,
        None if is_seconds_of_run(&folded(&label.name)) => found(2 * NAMES.len(), unit.or(Some("s"))),
        None => {
            // `time_ms`, `Time in s`, `t/s`. But `T_s` is a temperature again, and `t_h` and `t_min` may be anything.
            let is_clear = |name: &str| unit.is_none() && (name.len() > 1 || position == 0 && name == "t");
            let suffixed = split_unit(&label.name).filter(|(name, _)| is_clear(name)).and_then(|(name, suffix)| {
                let name = name.trim_end_matches([' ', ',']);
                let name = name.strip_suffix(" in").or(name.strip_suffix("_in")).unwrap_or(name);
                found(NAMES.len() + rank(name)?, Some(suffix))
            });
            suffixed.or_else(|| found(BY_PLACE, unit).filter(|_| position == 0 && in_time_units))
        }
    }
}

fn is_seconds_of_run(name: &str) -> bool {
    RUNS.iter().any(|run| matches!(name.strip_prefix(run), Some("sec" | "secs" | "seconds")))
}

/// A name and the unit of time that is its last word, as in `time_ms` and `timeMs`.
fn split_unit(name: &str) -> Option<(&str, &str)> {
    let at_capital =
        || Some(name.split_at(name.rfind(char::is_uppercase)?)).filter(|(name, _)| name.ends_with(char::is_lowercase));
    let splits = name.rsplit_once(['_', ' ', '/']).into_iter().chain(at_capital());
    splits.into_iter().find(|(_, suffix)| seconds_in(suffix).is_some())
}

pub fn missing(labels: &[Label], named: Option<&str>) -> ContentError {
    let titles = labels.iter().filter(|label| !label.title.is_empty());
    let shown = words::some_of(titles.map(|label| format!("`{}`", excerpt(&label.title))), 8);
    let among = if shown.is_empty() { String::new() } else { format!(" among {shown}") };
    ContentError::new(match named {
        Some(name) => format!("there is no column `{name}`{among}; give one of its columns as `time`"),
        None => format!(
            "there is no time column{among}; put a row of names above the data, and call that column `time` or, if it \
             is not in seconds, `time [ms]`. A scenario can also name it, with `inputs: {{file: FILE, time: COLUMN}}`, and \
             `compare` with --reference-time or --actual-time"
        ),
    })
}

/// For two columns, each by its position and its title, that [differ](is_another_time).
pub fn two_times([(first, one), (second, other)]: [(usize, &str); 2]) -> ContentError {
    let (one, other) = (excerpt(one), excerpt(other));
    ContentError::new(match one == other {
        true => format!(
            "the columns {} and {} are both called `{one}`, but hold different times; put all signals on one time",
            first + 1,
            second + 1
        ),
        false => format!(
            "`{one}` and `{other}` could both be the time, and they differ; rename one. A scenario can also name the \
             time, with `inputs: {{file: FILE, time: COLUMN}}`, and `compare` with --reference-time or --actual-time"
        ),
    })
}

impl TimeAxis {
    pub fn new(position: usize, title: &str, unit: Option<&str>) -> Result<Self, ContentError> {
        let scale = match unit {
            None | Some("-" | "h:mm:ss" | "hh:mm:ss") => 1.0,
            Some(unit) => seconds_in(unit).ok_or_else(|| {
                ContentError::new(format!(
                    "the column `{title}` is in `{unit}`, which is no unit of time; use s, ms, min or h"
                ))
            })?,
        };
        Ok(Self { position, has_unit: unit.is_some() || folded(title) == "seconds", scale })
    }

    /// Whether the column's numbers are seconds, as a clock time's are.
    pub fn is_in_seconds(&self) -> bool {
        self.scale == 1.0
    }

    /// Gives the decimal that was meant, so that a jump at 300 ms falls on the row at 0.3 s.
    pub fn seconds(&self, time: f64, single_precision: bool) -> f64 {
        let time = if single_precision { as_meant(time) } else { time };
        if self.is_in_seconds() {
            return time;
        }
        let seconds = time * self.scale;
        let round = (seconds * 1e9).round() / 1e9;
        if (round - seconds).abs() <= 1e-14 * seconds.abs() { round } else { seconds }
    }
}

/// The shortest decimal that gives this number of single precision.
pub fn as_meant(time: f64) -> f64 {
    (time as f32).to_string().parse().unwrap_or(time)
}

/// Removes backward steps of a rounding error's size, which solvers make at events. Gives the row and the message for
/// a time that really goes back, or never advances.
pub fn make_ascending(time: &mut [f64]) -> Option<(usize, String)> {
    let mut latest = f64::MIN;
    for (row, time) in time.iter_mut().enumerate() {
        if !time.is_finite() {
            return Some((row, "the time is too large; correct it".into()));
        }
        if latest - *time > 8.0 * f64::EPSILON * latest.abs() {
            return Some((row, format!("the time goes back from {latest} s to {time} s; sort the rows by time")));
        }
        latest = latest.max(*time);
        *time = latest;
    }
    let stands_still = time.len() > 2 && time[0] == latest;
    stands_still
        .then(|| (2, format!("the time is {latest} s in every row; give the time since the start, not the step")))
}
