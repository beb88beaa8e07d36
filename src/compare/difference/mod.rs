//! How an updated module differs from its reference: on the outside, and in what it does with the same inputs.

mod cells;
mod computed;
mod condition;
mod gap;
mod lines;
mod outside;
#[cfg(test)]
mod tests;

pub use condition::{Condition, Range};

use std::fmt;

use gap::Gap;
pub use outside::{changed_parameters, changes, changes_seen_in};
use serde::Serialize;

use crate::table::{Kind, Table};
use crate::words::amount;

/// What a module's two versions do differently on the same inputs.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Behaviour {
    /// The outputs that differ, earliest first. Empty when the versions behave the same.
    pub outputs: Vec<Divergence>,
    /// Given only when the data separates clearly.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition: Option<Condition>,
}

/// One output that differs by more than rounding.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Divergence {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// The time of the first row that differs.
    pub first_time: f64,
    /// Updated minus reference, where that is largest in size. Two different texts count as 1.
    pub largest: f64,
    pub largest_time: f64,
}

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, unit, first_time, largest, largest_time } = self;
        let largest = amount(*largest, 3, unit.as_deref());
        write!(f, "{name} first differs at {first_time} s, and most at {largest_time} s, by {largest}")
    }
}

/// Compares a module's outputs in the `reference` recording with those of its `replay`, column by column of the same
/// name, over the rows that both have. Row k of `inputs` is what it received for the step that ended at row k.
pub fn behaviour(reference: &Table, replay: &Table, inputs: &Table) -> Behaviour {
    let (gaps, replayed) = (gaps(reference, replay, 0), replay.by_name());
    let shared = reference.columns.iter().skip(1).filter(|column| replayed.contains_key(column.name()));
    // Inputs come first, so that they win a tie: a limit is better told by the demand than by the clipped output.
    let signals = inputs.columns.iter().skip(1).chain(shared);
    let signals: Vec<_> = signals.filter(|column| column.header.kind != Kind::Text).collect();
    let outputs = gaps.iter().map(|gap| divergence(gap, reference.time())).collect();
    Behaviour { outputs, condition: condition::find(&gaps, &signals) }
}

/// The columns that differ by more than rounding from `from_row` on, earliest first.
pub fn divergences(expected: &Table, actual: &Table, from_row: usize) -> Vec<Divergence> {
    gaps(expected, actual, from_row).iter().map(|gap| divergence(gap, expected.time())).collect()
}

fn gaps<'a>(expected: &'a Table, actual: &Table, from_row: usize) -> Vec<Gap<'a>> {
    let (columns, actual) = (expected.columns.iter().skip(1), actual.by_name());
    let mut gaps: Vec<Gap> =
        columns.filter_map(|column| Gap::between(column, actual.get(column.name())?, from_row)).collect();
    gaps.sort_by_key(|gap| gap.first);
    gaps
}

fn divergence(gap: &Gap, time: &[f64]) -> Divergence {
    let (name, unit, largest) = (gap.header.name.clone(), gap.header.unit.clone(), gap.values[gap.largest]);
    Divergence { name, unit, first_time: time[gap.first], largest, largest_time: time[gap.largest] }
}
