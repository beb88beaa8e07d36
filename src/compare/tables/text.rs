//! Signals of text, which hold between rows and are equal or not.

use std::collections::HashMap;

use crate::compare::tube::{Curve, rounding_of};

/// The first time among the `compared` ones at which one of the two has a text that the other lacks within `time_tolerance`, with the
/// reference's cell and the actual one.
pub fn first_difference(
    reference: Curve<'_>,
    actual: Curve<'_>,
    compared: &[f64],
    time_tolerance: f64,
) -> Option<(f64, f64, f64)> {
    let slack = rounding_of(reference.time);
    let held =
        |curve: Curve<'_>, time: f64| curve.values[curve.time.partition_point(|&row| row <= time + slack).max(1) - 1];
    let covered = compared.first()? - slack..=compared.last()? + slack;
    let first_unmatched = |curve: Curve<'_>, other: Curve<'_>| {
        let (spans, reach) = (spans_by_text(other, slack), time_tolerance + slack);
        let is_unmatched = |&(time, cell): &(f64, f64)| {
            let spans = spans.get(&cell.to_bits()).map_or(&[][..], Vec::as_slice);
            spans.get(spans.partition_point(|span| span.1 < time - reach)).is_none_or(|span| span.0 > time + reach)
        };
        let own = curve.time.iter().copied().zip(curve.values.iter().copied());
        let points = own.chain(other.time.iter().map(|&time| (time, held(curve, time))));
        points.filter(|(time, _)| covered.contains(time)).filter(is_unmatched).min_by(|a, b| a.0.total_cmp(&b.0))
    };
    let added = first_unmatched(actual, reference).map(|(time, cell)| (time, held(reference, time), cell));
    let lost = || first_unmatched(reference, actual).map(|(time, cell)| (time, cell, held(actual, time)));
    added.into_iter().chain((time_tolerance > 0.0).then(lost).flatten()).min_by(|a, b| a.0.total_cmp(&b.0))
}

/// For each text, the spans in which the curve has it. A span ends just before the next row.
fn spans_by_text(curve: Curve<'_>, slack: f64) -> HashMap<u64, Vec<(f64, f64)>> {
    let mut spans = HashMap::<_, Vec<_>>::new();
    for (row, (&time, cell)) in curve.time.iter().zip(curve.values).enumerate() {
        let end = curve.time.get(row + 1).map_or(time, |next| time.max(next - 3.0 * slack));
        spans.entry(cell.to_bits()).or_default().push((time, end));
    }
    spans
}
