//! Tells whether a run gives the approved curves, when the store no longer has those.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::campaign::Outcome;
use crate::error::StudyError;
use crate::workflow::{Scale, Side, Signal, Workflow};

const SUMS: usize = 8;
/// Two curves count as one if they differ by less than this part of the tube, or by rounding.
const PART_OF_TUBE: f64 = 0.01;
const ROUNDING: f64 = 1e-9;

/// A curve's length, and its sums under fixed random weights. For another curve, each sum differs by about the root
/// of the summed squares of the differences, which no single difference exceeds. That all eight hide a difference as
/// wide as the tube has a chance below 1e-15.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sketch {
    rows: usize,
    sums: [f64; SUMS],
}

impl Sketch {
    pub fn of(values: &[f64]) -> Self {
        let (mut weights, mut sums) = (ChaCha8Rng::seed_from_u64(0), [0.0; SUMS]);
        for value in values {
            sums.iter_mut().for_each(|sum| *sum += value * (f64::from(weights.random::<i32>()) / f64::from(i32::MAX)));
        }
        Self { rows: values.len(), sums }
    }

    pub fn is_of(&self, values: &[f64], tube: &Signal) -> bool {
        let narrowest = values.iter().map(|value| tube.tolerance.limit(*value)).fold(f64::INFINITY, f64::min);
        let size = values.iter().map(|value| value * value).sum::<f64>().sqrt();
        let (other, allowed) = (Self::of(values), f64::max(PART_OF_TUBE * narrowest, ROUNDING * size));
        self.rows == other.rows && self.sums.iter().zip(other.sums).all(|(own, other)| (own - other).abs() <= allowed)
    }
}

/// The curve of each tube in a run of W0, in the unit that its module gives it in.
pub fn curves(workflow: &Workflow, outcome: &Outcome) -> Result<Vec<(Signal, Vec<f64>)>, StudyError> {
    let tubes = workflow.criteria(&outcome.run.scenario).signals;
    if tubes.is_empty() {
        return Ok(Vec::new());
    }
    let table = outcome.columns(&tubes.iter().map(|tube| &tube.column).collect::<Vec<_>>())?;
    let columns = table.by_name();
    let curve = |mut tube: Signal| {
        let scale = workflow.output(&tube.column, Side::Reference).map_or(Scale::IDENTITY, |output| output.scale);
        let values =
            columns.get(&*tube.column)?.numbers().iter().map(|it| (it - scale.offset) / scale.factor).collect();
        tube.tolerance.abs /= scale.factor.abs();
        Some((tube, values))
    };
    Ok(tubes.into_iter().filter_map(curve).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workflow::tolerance::Tolerance;

    #[test]
    fn one_row_outside_the_tube_shows_and_rounding_does_not() {
        let (tolerance, (column, time, scenarios, by_scenario)) =
            (Tolerance { abs: 0.1, rel: 0.0 }, Default::default());
        let tube = Signal { column, tolerance, time, scenarios, by_scenario };
        let curve: Vec<f64> = (0..2000).map(|row| 300.0 + (f64::from(row) / 50.0).sin()).collect();
        let sketch = Sketch::of(&curve);
        assert!(sketch.is_of(&curve.iter().map(|value| value * (1.0 + 1e-12)).collect::<Vec<_>>(), &tube));
        assert!(!sketch.is_of(&curve[1..], &tube));
        for row in 0..curve.len() {
            let mut other = curve.clone();
            other[row] += 0.1;
            assert!(!sketch.is_of(&other, &tube), "row {row}");
        }
    }

    /// Stored baselines depend on these very weights.
    #[test]
    fn the_weights_are_fixed() {
        assert_eq!(Sketch::of(&[1.0, 2.0]).sums[0], 0.09078316301609535);
    }
}
