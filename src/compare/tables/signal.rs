//! Whether one signal of a table stays in the tube around its reference.

use super::residual::Residual;
use super::text;
use super::timing::Window;
use crate::compare::tube::{self, Curve, Deviation, Fit, Tube};
use crate::table::units::{Unit, conversion};
use crate::table::{Column, Kind, Signal, Texts};

#[derive(Clone, Debug)]
pub struct SignalResult {
    pub name: String,
    pub unit: Option<String>,
    pub tube: Tube,
    pub found: Found,
    /// Of numbers that could be compared.
    pub residual: Option<Residual>,
}

#[derive(Clone, Debug)]
pub enum Found {
    // The worst point, whether inside the tube or not.
    Measured(Deviation),
    SameText,
    // A text or a 64-bit integer that differs, as it is written.
    OtherValue { time: f64, reference: String, actual: String },
    Missing,
    // The reference has no sample in the window.
    OutsideWindow,
    NotFinite { in_reference: bool, time: f64 },
    // The first and last times of the two tables.
    Short { reference: [f64; 2], actual: [f64; 2] },
    // The units do not convert. There is no `error` when one of them is not known at all.
    Units { reference: String, actual: String, error: Option<String> },
}

impl SignalResult {
    pub(super) fn new(column: &Column, tube: Tube, found: Found) -> Self {
        Self { name: column.name().to_owned(), unit: column.header.unit.clone(), tube, found, residual: None }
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

/// Each signal comes with its texts. Both are left cut to the window, and the actual one in the reference's unit.
pub(super) fn check(
    tube: Tube,
    window: Window,
    (expected_texts, expected): (&Texts, &mut Signal),
    (received_texts, received): (&Texts, &mut Signal),
) -> SignalResult {
    if let Err(found) = prepare(tube, window, expected, received) {
        return SignalResult::new(&expected.column, tube, found);
    }
    let (wanted, column) = (&expected.column, &received.column);
    let result = |found| SignalResult::new(wanted, tube, found);
    let (numbers, others, slack) = (wanted.numbers(), column.numbers(), tube::rounding_of(&expected.time));
    let (reference, actual) =
        (Curve { time: &expected.time, values: &numbers }, Curve { time: &received.time, values: &others });
    let compared = within_samples(reference.between([window.from, window.to], slack), received, tube);
    let fit = if compared.time.is_empty() {
        return result(Found::OutsideWindow);
    } else if wanted.header.kind != Kind::Text {
        tube.check_over(reference, actual, compared)
    } else if let Some(short) = tube::coverage(compared.time, actual.time, slack) {
        short
    } else {
        let difference = text::first_difference(reference, actual, compared.time, tube.time);
        return result(difference.map_or(Found::SameText, |(time, should, is)| {
            let [reference, actual] =
                [expected_texts.text(should), received_texts.text(is)].map(|text| format!("{text:?}"));
            Found::OtherValue { time, reference, actual }
        }));
    };
    match fit {
        Fit::Measured(worst) => {
            let is_same = |(own, other): (&f64, &f64)| (own - other).abs() <= slack;
            let has_same_times =
                reference.time.len() == actual.time.len() && reference.time.iter().zip(actual.time).all(is_same);
            let hidden = (fit.passes() && tube.time == 0.0 && has_same_times)
                .then(|| hidden_by_rounding(tube, reference.time, wanted, column));
            let found = hidden.flatten().unwrap_or(Found::Measured(worst));
            SignalResult { residual: Residual::of(compared, actual), ..result(found) }
        }
        Fit::NotFinite { in_reference, time } => result(Found::NotFinite { in_reference, time }),
        Fit::Short { .. } | Fit::Empty => result(short(compared.time, actual.time)),
    }
}

fn short(reference: &[f64], actual: &[f64]) -> Found {
    let span = |time: &[f64]| [time.first(), time.last()].map(|end| end.copied().unwrap_or_default());
    Found::Short { reference: span(reference), actual: span(actual) }
}

/// What lies within the time tolerance of the window stays, since it may match a point inside.
fn prepare(tube: Tube, Window { from, to }: Window, expected: &mut Signal, received: &mut Signal) -> Result<(), Found> {
    convert(&mut received.column, expected.column.header.unit.as_deref())?;
    let slack = tube::rounding_of(&expected.time);
    expected.hold_at(&received.time);
    received.hold_at(&expected.time);
    if !expected.cut(&[from - tube.time, from, to, to + tube.time], slack) {
        return Err(Found::OutsideWindow);
    }
    let is_left = received.cut(&[from - tube.time, to + tube.time], slack);
    if is_left { Ok(()) } else { Err(short(&expected.time, &received.time)) }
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
