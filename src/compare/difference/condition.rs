//! Finds the range of one signal outside which no new difference arises: "only above 180 N m".
//!
//! Any signal has some range that holds all the differing rows, so that alone shows nothing. The evidence is that the
//! difference starts or stops in the very row in which the signal crosses the bound, again and again.

use serde::Serialize;

use super::gap::Gap;
use crate::table::{Column, Header, largest_magnitude};

/// The search is costly, and the earliest outputs are the nearest to the cause.
const MOST_OUTPUTS_SEARCHED: usize = 8;
/// The fewest rows on each side of a bound.
const FEWEST_ROWS: usize = 5;
/// As a share of a signal's largest value.
const NEXT_TO_ZERO: f64 = 1e-4;
/// An output shows an input in the same row, or in the next when it passes through a state.
const DELAYS: [usize; 2] = [0, 1];

/// The range of one signal outside which no new difference arises.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Condition {
    /// An input, or an output of the reference version.
    pub signal: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    #[serde(flatten)]
    pub range: Range,
    /// The outputs of which this holds in every row.
    pub outputs: Vec<String>,
}

/// Bounds are exclusive.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Range {
    Above(f64),
    Below(f64),
    /// Above this in size, whatever the sign.
    Beyond(f64),
    Between([f64; 2]),
}

impl Range {
    fn holds(self, value: f64) -> bool {
        match self {
            Self::Above(bound) => value > bound,
            Self::Below(bound) => value < bound,
            Self::Beyond(bound) => value.abs() > bound,
            Self::Between([low, high]) => low < value && value < high,
        }
    }
}

struct Signal<'a> {
    header: &'a Header,
    values: std::borrow::Cow<'a, [f64]>,
}

impl Signal<'_> {
    /// Each row's value `delay` rows earlier, and whether difference arises in that row.
    fn rows<'a>(&'a self, delay: usize, arising: &'a [bool]) -> impl Iterator<Item = (f64, bool)> + Clone + 'a {
        let padding = std::iter::repeat_n(self.values.first(), delay).flatten();
        padding.chain(self.values.iter()).copied().zip(arising.iter().copied())
    }
}

pub fn find(gaps: &[Gap], columns: &[&Column]) -> Option<Condition> {
    let signals: Vec<Signal> = columns.iter().map(|c| Signal { header: &c.header, values: c.numbers() }).collect();
    let arisings: Vec<Vec<Vec<bool>>> = gaps.iter().map(Gap::arisings).collect();
    let mut best: Option<(Condition, f64)> = None;
    let mut searched = Vec::new();
    for arising in arisings.iter().take(MOST_OUTPUTS_SEARCHED).flatten() {
        if searched.contains(&arising) || !has_both_kinds(arising) {
            continue;
        }
        searched.push(arising);
        let Some((signal, range, merit)) = best_range(arising, &signals) else { continue };
        if only_excludes_rest(range, arising, &signal.values) {
            continue;
        }
        let confined = |arising: &Vec<bool>| {
            let inside = |delay| signal.rows(delay, arising).all(|(value, arises)| !arises || range.holds(value));
            arising.contains(&true) && DELAYS.into_iter().any(inside)
        };
        let covered = gaps.iter().zip(&arisings).filter(|(_, readings)| readings.iter().any(confined));
        let outputs: Vec<String> = covered.map(|(gap, _)| gap.header.name.clone()).collect();
        // That an output differs only while it is not zero says nothing of a cause.
        if outputs == [signal.header.name.as_str()]
            && matches!(range, Range::Above(0.0) | Range::Below(0.0) | Range::Beyond(0.0))
        {
            continue;
        }
        if best.as_ref().is_none_or(|(known, known_merit)| (outputs.len(), merit) > (known.outputs.len(), *known_merit))
        {
            let (signal, unit) = (signal.header.name.clone(), signal.header.unit.clone());
            best = Some((Condition { signal, unit, range, outputs }, merit));
        }
    }
    best.map(|(condition, _)| condition)
}

/// A few quiet rows, such as the zero crossings under a changed gain, make no condition.
fn has_both_kinds(arising: &[bool]) -> bool {
    let differing = arising.iter().filter(|arises| **arises).count();
    differing >= FEWEST_ROWS && arising.len() - differing >= FEWEST_ROWS.max(arising.len() / 50)
}

/// At rest every signal is zero together, so naming one of them would point at a cause by chance. A bound next to zero
/// only marks where a fading signal drops below rounding.
fn only_excludes_rest(range: Range, arising: &[bool], values: &[f64]) -> bool {
    let (Range::Above(bound) | Range::Below(bound) | Range::Beyond(bound)) = range else { return false };
    let quiet = arising.iter().filter(|arises| !**arises).count();
    if bound == 0.0 { 4 * quiet < arising.len() } else { bound.abs() < NEXT_TO_ZERO * largest_magnitude(values) }
}

fn best_range<'a, 'b>(arising: &[bool], signals: &'a [Signal<'b>]) -> Option<(&'a Signal<'b>, Range, f64)> {
    let mut best: Option<(&Signal, Range, f64)> = None;
    for delay in DELAYS {
        for signal in signals.iter().filter(|signal| signal.values.len() >= arising.len()) {
            let rows = signal.rows(delay, arising);
            for range in tightest_ranges(rows.clone()) {
                match merit(range, rows.clone()) {
                    Some(merit) if merit >= 1.0 => return Some((signal, range, merit)),
                    Some(merit) if best.is_none_or(|best| merit > best.2) => best = Some((signal, range, merit)),
                    _ => {}
                }
            }
        }
    }
    best
}

/// The ranges that hold every differing row and as few others as possible.
fn tightest_ranges(rows: impl Iterator<Item = (f64, bool)> + Clone) -> Vec<Range> {
    let bound = |measure: fn(f64) -> f64| {
        let lowest = rows.clone().filter(|row| row.1).map(|row| measure(row.0)).reduce(f64::min)?;
        let next = rows.clone().map(|row| measure(row.0)).filter(|&value| value < lowest).reduce(f64::max)?;
        Some(roundest(next, lowest))
    };
    let (above, below) = (bound(|value| value), bound(|value| -value).map(|bound| 0.0 - bound));
    let between = above.zip(below).map(|(low, high)| Range::Between([low, high]));
    [above.map(Range::Above), below.map(Range::Below), bound(f64::abs).map(Range::Beyond), between]
        .into_iter()
        .flatten()
        .collect()
}

/// The share of the rows in `range` that differ, if the data bears the range out.
fn merit(range: Range, rows: impl Iterator<Item = (f64, bool)>) -> Option<f64> {
    let (mut differing, mut quiet_inside, mut outside, mut crossings, mut coincidences) = (0, 0, 0, 0, 0);
    let mut last = None;
    for (value, arises) in rows {
        let inside = range.holds(value);
        match (inside, arises) {
            (true, true) => differing += 1,
            (true, false) => quiet_inside += 1,
            (false, false) => outside += 1,
            (false, true) => return None,
        }
        if let Some((_, arose)) = last.filter(|&(was_inside, _)| was_inside != inside) {
            crossings += 1;
            coincidences += usize::from(arose != arises);
        }
        last = Some((inside, arises));
    }
    // A fitted bound always coincides with one crossing, so one is no evidence. A range that also holds quiet rows
    // may be chance, and needs more.
    let bounds = if matches!(range, Range::Between(_)) { 2 } else { 1 };
    let needed = bounds * if quiet_inside == 0 { 2 } else { 5 };
    let separates = differing >= quiet_inside && outside >= quiet_inside.max(FEWEST_ROWS);
    let share = differing as f64 / (differing + quiet_inside) as f64;
    (separates && coincidences >= needed && 2 * coincidences >= crossings).then_some(if bounds == 2 {
        0.8 * share
    } else {
        share
    })
}

/// The number with the fewest digits that is at least `low` and less than `high`.
fn roundest(low: f64, high: f64) -> f64 {
    if low <= 0.0 && 0.0 < high {
        return 0.0;
    }
    let rounded = |value: f64, digits: usize| format!("{value:.digits$e}").parse().unwrap_or(low);
    let candidates = (0..17).flat_map(|digits| [rounded(low / 2.0 + high / 2.0, digits), rounded(low, digits)]);
    candidates.into_iter().find(|candidate| (low..high).contains(candidate)).unwrap_or(low)
}
