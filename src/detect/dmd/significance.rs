//! Tests whether a module's corrective matrix improves the fit more than it would with a random switch.
//!
//! To first order, the gain from a correction is set by the products of the uncorrected model's errors with the
//! variables that the correction would multiply, summed over the steps in which it is on. That is linear in the switch,
//! so a thousand redrawn schedules cost one matrix product instead of a thousand fits.

use std::ops::Range;

use rayon::prelude::*;

use super::embedding::Space;
use super::selection::MAX_SIGNALS;
use crate::detect::DetectError;
use crate::detect::algebra::{self, Matrix, column};
use crate::detect::calibration::{self, DrawnSchedule, MAX_CONTEXT, Residuals, Sample};
use crate::detect::experiment::{Experiment, own_or_all, standardised};
use crate::table::Table;

/// Each module's position and p-value.
///
/// A module gets an embedding of its own: its signals as they are, beside the ranking's variables for the rest of the
/// workflow. A shared code alone would keep what is large and lose the small change that is looked for.
pub fn test(
    experiment: &Experiment,
    space: &Space,
    drawn: &DrawnSchedule,
    seed: u64,
) -> Result<Vec<(usize, f64)>, DetectError> {
    let shared_names = space.columns();
    let test = |(index, module): (usize, &String)| {
        let own: Vec<String> =
            own_or_all(module, &experiment.signals).into_iter().map(|own| experiment.signals[own].clone()).collect();
        let scales = experiment.scales(&own);
        let others: Vec<usize> = (0..shared_names.len()).filter(|&other| !own.contains(&shared_names[other])).collect();
        let residuals = Residuals::of(experiment, |table: &Table| {
            let (own, shared) = (standardised(table, &own, &scales), space.rows(table));
            let steps = table.rows() - 1;
            let own_before = |most: usize| (0..own.ncols().min(most)).map(|index| rows_of(&own, index, 0..steps));
            let shared_before = others.iter().map(|&index| rows_of(&shared, index, 0..steps));
            Sample {
                features: algebra::from_columns(steps, own_before(MAX_SIGNALS).chain(shared_before)),
                targets: algebra::from_columns(steps, (0..own.ncols()).map(|index| rows_of(&own, index, 1..steps + 1))),
                context: algebra::from_columns(steps, own_before(MAX_CONTEXT)),
            }
        })?;
        Ok((index, calibration::p_value(drawn, index, &residuals, seed)))
    };
    experiment.modules.par_iter().enumerate().map(test).collect()
}

fn rows_of(matrix: &Matrix, index: usize, rows: Range<usize>) -> std::iter::Copied<std::slice::Iter<'_, f64>> {
    column(matrix, index)[rows].iter().copied()
}
