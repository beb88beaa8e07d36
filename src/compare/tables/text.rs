//! Signals of text, which hold between rows and are equal or not.

use std::collections::HashMap;

use crate::compare::tube::{Curve, rounding_of};

/// The first time at which `actual` has a text that the reference lacks within `time_tolerance`, with the
/// reference's cell and its own.
pub fn first_difference(reference: Curve<'_>, actual: Curve<'_>, time_tolerance: f64) -> Option<(f64, f64, f64)> {
    let slack = rounding_of(reference.time);
    // For each text, the spans in which the reference has it. A span ends just before the next row.
    let mut spans = HashMap::<u64, Vec<(f64, f64)>>::new();
    for (row, (&time, cell)) in reference.time.iter().zip(reference.values).enumerate() {
        let end = reference.time.get(row + 1).map_or(time, |next| time.max(next - 3.0 * slack));
        spans.entry(cell.to_bits()).or_default().push((time, end));
    }
    let reach = time_tolerance + slack;
    let is_expected = |time: f64, cell: f64| {
        let spans = spans.get(&cell.to_bits()).map_or(&[][..], Vec::as_slice);
        spans.get(spans.partition_point(|span| span.1 < time - reach)).is_some_and(|span| span.0 <= time + reach)
    };
    let held =
        |curve: Curve<'_>, time: f64| curve.values[curve.time.partition_point(|&row| row <= time + slack).max(1) - 1];
    let covered = reference.time.first()? - slack..=reference.time.last()? + slack;
    let own = actual.time.iter().copied().zip(actual.values.iter().copied()).filter(|(time, _)| covered.contains(time));
    let points = own.chain(reference.time.iter().map(|&time| (time, held(actual, time))));
    let (time, cell) = points.filter(|&(time, cell)| !is_expected(time, cell)).min_by(|a, b| a.0.total_cmp(&b.0))?;
    Some((time, held(reference, time), cell))
}
