//! Whether one signal of a table stays in the tube around its reference.

use super::text;
use crate::compare::tube::{self, Curve, Deviation, Fit, Tube};
use crate::table::units::{Unit, conversion};
use crate::table::{Column, Kind, Signal, Texts};

#[derive(Clone, Debug)]
pub struct SignalResult {
    pub name: String,
    pub unit: Option<String>,
    pub found: Found,
}

#[derive(Clone, Debug)]
pub enum Found {
    // The worst point, whether inside the tube or not.
    Measured(Deviation),
    SameText,
    // A text or a 64-bit integer that differs, as it is written.
    OtherValue { time: f64, reference: String, actual: String },
    Missing,
    NotFinite { in_reference: bool, time: f64 },
    // The first and last times of the two tables.
    Short { reference: [f64; 2], actual: [f64; 2] },
    // The units do not convert. There is no `error` when one of them is not known at all.
    Units { reference: String, actual: String, error: Option<String> },
}

impl SignalResult {
    pub(super) fn new(column: &Column, found: Found) -> Self {
        Self { name: column.name().to_owned(), unit: column.header.unit.clone(), found }
    }

    pub fn passed(&self) -> bool {
        self.excess() <= 1.0
    }

    /// The worst deviation as a multiple of its limit.
    pub fn excess(&self) -> f64 {
        match self.found {
            Found::Measured(worst) => worst.excess,
            Found::SameText => 0.0,
            _ => f64::INFINITY,
        }
    }
}

/// Each signal comes with its texts. The actual one is left in the reference's unit.
pub(super) fn check(
    tube: Tube,
    (expected_texts, expected): (&Texts, &Signal),
    (received_texts, received): (&Texts, &mut Signal),
) -> Found {
    let wanted = &expected.column;
    if let Err(units) = convert(&mut received.column, wanted.header.unit.as_deref()) {
        return units;
    }
    let column = &received.column;
    let (numbers, others) = (wanted.numbers(), column.numbers());
    let (reference, actual) =
        (Curve { time: &expected.time, values: &numbers }, Curve { time: &received.time, values: &others });
    let reference = within_samples(reference, received, tube);
    let fit = if wanted.header.kind != Kind::Text {
        tube.check(reference, actual)
    } else if let Some(short) = tube::coverage(reference.time, actual.time, tube::rounding_of(reference.time)) {
        short
    } else {
        return text::first_difference(reference, actual, tube.time).map_or(Found::SameText, |(time, should, is)| {
            let [reference, actual] =
                [expected_texts.text(should), received_texts.text(is)].map(|text| format!("{text:?}"));
            Found::OtherValue { time, reference, actual }
        });
    };
    let span = |time: &[f64]| [time.first(), time.last()].map(|end| end.copied().unwrap_or_default());
    match fit {
        Fit::Measured(worst) if fit.passes() && tube.time == 0.0 && expected.time == received.time => {
            hidden_by_rounding(tube, reference.time, wanted, column).unwrap_or(Found::Measured(worst))
        }
        Fit::Measured(worst) => Found::Measured(worst),
        Fit::NotFinite { in_reference, time } => Found::NotFinite { in_reference, time },
        Fit::Short { .. } | Fit::Empty => Found::Short { reference: span(reference.time), actual: span(actual.time) },
    }
}

/// The reference without its ends before the first sample and after the last one of a slower `signal`. It stays whole
/// if the signal does not stand for those ends, or if the reference moves further in them than the signal could have.
fn within_samples<'a>(reference: Curve<'a>, signal: &Signal, tube: Tube) -> Curve<'a> {
    let (times, slack) = (&signal.time, tube::rounding_of(reference.time));
    let start = reference.time.partition_point(|&time| time < times[0] - slack);
    let end = reference.time.partition_point(|&time| time <= times[times.len() - 1] + slack);
    if start >= end
        || end - start == reference.time.len()
        || tube::coverage(reference.time, &signal.span, slack).is_some()
    {
        return reference;
    }
    let (values, unseen) = (reference.values, signal.unseen_change());
    let stays_near =
        |rest: &[f64], edge: f64| rest.iter().all(|it| (it - edge).abs() <= unseen + tube.tolerance.limit(edge));
    match stays_near(&values[..start], values[start]) && stays_near(&values[end..], values[end - 1]) {
        true => Curve { time: &reference.time[start..end], values: &values[start..end] },
        false => reference,
    }
}

/// A column without a unit is taken to be in the other's.
pub fn convert(column: &mut Column, to: Option<&str>) -> Result<(), Found> {
    let (Some(from), Some(to)) = (column.header.unit.as_deref(), to) else { return Ok(()) };
    if from == to || column.header.kind == Kind::Text {
        return Ok(());
    }
    let refusal = |error| Found::Units { reference: to.to_owned(), actual: from.to_owned(), error };
    let (from, to) = Unit::parse(from).zip(Unit::parse(to)).ok_or_else(|| refusal(None))?;
    let (factor, offset) = conversion(&from, &to, false).map_err(|error| refusal(Some(error.to_string())))?;
    *column = Column::real(column.name(), column.numbers().iter().map(|value| factor * value + offset).collect());
    Ok(())
}

/// A difference between 64-bit integers that is too small for an `f64` to show.
fn hidden_by_rounding(tube: Tube, time: &[f64], reference: &Column, actual: &Column) -> Option<Found> {
    let is_long = |column: &Column| matches!(column.header.kind, Kind::Int64 | Kind::UInt64);
    if !is_long(reference) && !is_long(actual) {
        return None;
    }
    let exact = |column: &Column, row: usize| match column.header.kind {
        Kind::Int64 => i128::from(column.cells[row].to_bits().cast_signed()),
        Kind::UInt64 => i128::from(column.cells[row].to_bits()),
        _ => column.cells[row] as i128,
    };
    time.iter().enumerate().find_map(|(row, &time)| {
        let (should, is) = (exact(reference, row), exact(actual, row));
        (should.abs_diff(is) as f64 > tube.tolerance.limit(should as f64)).then(|| Found::OtherValue {
            time,
            reference: should.to_string(),
            actual: is.to_string(),
        })
    })
}
