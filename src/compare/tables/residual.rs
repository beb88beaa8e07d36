//! The root mean square and the mean of a signal's difference from its reference.

use crate::compare::tube::{Curve, rounding_of};

/// A reference with fewer samples, such as a set point, says too little about what lies between them.
const FEW: usize = 30;

/// Of actual minus reference, in the reference's unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Residual {
    pub rmse: f64,
    pub bias: f64,
}

impl Residual {
    /// At the reference's samples, each weighted by the time that it stands for. On an even grid that is the plain mean.
    pub(super) fn of(reference: Curve<'_>, actual: Curve<'_>) -> Option<Self> {
        let slack = rounding_of(reference.time);
        let inside = actual.between([*reference.time.first()?, *reference.time.last()?], slack);
        let (own, other, sign) = match reference.time.len() < FEW.min(inside.time.len()) {
            true => (inside, reference, 1.0),
            false => (reference, actual, -1.0),
        };
        let (last, mut sums) = (own.time.len() - 1, [0.0; 3]);
        for (row, (&time, value)) in own.time.iter().zip(own.values).enumerate() {
            let (before, after) = (row.saturating_sub(1), last.min(row + 1));
            let is_instant = own.time[0] == own.time[last];
            let weight = if is_instant { 1.0 } else { (own.time[after] - own.time[before]) / (after - before) as f64 };
            // The first of a jump's two rows belongs with the first of the other curve's.
            let rows = other.between([time, time], slack).values;
            let near = if after > row && own.time[after] == time { rows.first() } else { rows.last() };
            let gap = sign * (value - near.copied().unwrap_or_else(|| other.at(time)));
            sums = [sums[0] + weight, sums[1] + weight * gap, sums[2] + weight * gap * gap];
        }
        Some(Self { rmse: (sums[2] / sums[0]).sqrt(), bias: sums[1] / sums[0] + 0.0 })
    }
}
