//! The verdict on one signal.

use serde::Serialize;

use super::text;
use crate::compare::tube::{self, Curve, Deviation, Fit, Tube};
use crate::table::units::{Unit, conversion};
use crate::table::{Column, Kind, Table};
use crate::words::significant;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Within,
    Outside,
    Missing,
    NotFinite,
    Short,
    /// The two tables' units do not convert.
    Units,
}

#[derive(Clone, Debug, Serialize)]
pub struct Signal {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    pub passed: bool,
    pub outcome: Outcome,
    /// Why it fails, where there is no `worst` point to say so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worst: Option<Deviation>,
}

impl Signal {
    fn new(column: &Column, outcome: Outcome, reason: Option<String>) -> Self {
        let (name, unit) = (column.name().to_owned(), column.header.unit.clone());
        Self { name, unit, passed: outcome == Outcome::Within, outcome, reason, worst: None }
    }

    pub(super) fn missing(column: &Column) -> Self {
        Self::new(column, Outcome::Missing, Some("the actual table has no such column".into()))
    }

    /// The worst deviation as a multiple of its limit.
    pub fn excess(&self) -> f64 {
        self.worst.map_or(if self.passed { 0.0 } else { f64::INFINITY }, |worst| worst.excess)
    }
}

/// Each column comes with the table that holds its time and texts. The actual one is left in the reference's unit.
pub(super) fn check(
    tube: Tube,
    (expected, wanted): (&Table, &Column),
    (received, column): (&Table, &mut Column),
) -> Signal {
    if let Err(reason) = convert(column, wanted.header.unit.as_deref()) {
        return Signal::new(wanted, Outcome::Units, Some(reason));
    }
    let (numbers, others) = (wanted.numbers(), column.numbers());
    let (reference, actual) =
        (Curve { time: expected.time(), values: &numbers }, Curve { time: received.time(), values: &others });
    let fit = if wanted.header.kind != Kind::Text {
        tube.check(reference, actual)
    } else if let Some(short) = tube::coverage(reference.time, actual.time, tube::rounding_of(reference.time)) {
        short
    } else {
        let reason = text::first_difference(reference, actual, tube.time).map(|(time, should, is)| {
            format!(
                "it is {:?} at {time} s, and the reference is {:?}",
                received.texts.text(is),
                expected.texts.text(should)
            )
        });
        return Signal::new(wanted, if reason.is_some() { Outcome::Outside } else { Outcome::Within }, reason);
    };
    let (outcome, reason) = match fit {
        Fit::Measured(worst) => {
            let comparable = fit.passes() && tube.time == 0.0 && reference.time == actual.time;
            match comparable.then(|| hidden_by_rounding(tube, reference.time, wanted, column)).flatten() {
                Some(reason) => (Outcome::Outside, reason),
                None => {
                    let outcome = if fit.passes() { Outcome::Within } else { Outcome::Outside };
                    return Signal { worst: Some(worst), ..Signal::new(wanted, outcome, None) };
                }
            }
        }
        Fit::NotFinite { in_reference, time } => {
            let table = if in_reference { "reference" } else { "actual table" };
            (Outcome::NotFinite, format!("the {table} has NaN, an infinity or an empty cell at {time} s"))
        }
        Fit::Short { .. } | Fit::Empty => {
            (Outcome::Short, format!("the actual table covers only {} of {}", span(actual.time), span(reference.time)))
        }
    };
    Signal::new(wanted, outcome, Some(reason))
}

fn span(time: &[f64]) -> String {
    let [from, to] = [time.first(), time.last()].map(|end| significant(end.copied().unwrap_or_default(), 10));
    format!("{from} to {to} s")
}

/// A column without a unit is taken to be in the other's.
fn convert(column: &mut Column, to: Option<&str>) -> Result<(), String> {
    let (Some(from), Some(to)) = (column.header.unit.as_deref(), to) else { return Ok(()) };
    if from == to || column.header.kind == Kind::Text {
        return Ok(());
    }
    let refusal = |cause: String| format!("it is in {from} and the reference in {to}: {cause}");
    let (from, to) = Unit::parse(from).zip(Unit::parse(to)).ok_or_else(|| refusal("no conversion is known".into()))?;
    let (factor, offset) = conversion(&from, &to, false).map_err(|error| refusal(error.to_string()))?;
    *column = Column::real(column.name(), column.numbers().iter().map(|value| factor * value + offset).collect());
    Ok(())
}

/// A difference between 64-bit integers that is too small for an `f64` to show.
fn hidden_by_rounding(tube: Tube, time: &[f64], reference: &Column, actual: &Column) -> Option<String> {
    let is_long = |column: &Column| matches!(column.header.kind, Kind::Int64 | Kind::UInt64);
    if !is_long(reference) && !is_long(actual) {
        return None;
    }
    let exact = |column: &Column, row: usize| match column.header.kind {
        Kind::Int64 => i128::from(column.cells[row].to_bits().cast_signed()),
        Kind::UInt64 => i128::from(column.cells[row].to_bits()),
        _ => column.cells[row] as i128,
    };
    time.iter().enumerate().find_map(|(row, time)| {
        let (should, is) = (exact(reference, row), exact(actual, row));
        (should.abs_diff(is) as f64 > tube.tolerance.limit(should as f64))
            .then(|| format!("it is {is} at {time} s, and the reference is {should}"))
    })
}
