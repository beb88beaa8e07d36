//! The errors of a model that is fitted without the switches.

use crate::detect::DetectError;
use crate::detect::algebra::{self, Matrix, column, column_mut};
use crate::detect::experiment::{Experiment, ROUNDING};
use crate::table::Table;

const RIDGE: f64 = 1e-10;
const REFITS: usize = 2;
/// Rows are weighted this many at a time, which keeps them in the processor's cache.
const CHUNK: usize = 1024;

/// One table as a model sees it, standardised, with a row for each step.
pub struct Sample {
    pub features: Matrix,
    pub targets: Matrix,
    /// The variables that describe the operating point.
    pub context: Matrix,
}

/// A row for each step of each switched run.
pub struct Residuals {
    pub errors: Matrix,
    pub context: Matrix,
}

impl Residuals {
    /// Fits the targets to the features over all switched runs. Where a run has a reference, both are taken as
    /// differences from it, which removes most of what the model cannot represent.
    pub fn of(experiment: &Experiment, describe: impl Fn(&Table) -> Sample) -> Result<Self, DetectError> {
        let (mut features, mut targets, mut context) = (Vec::new(), Vec::new(), Vec::new());
        for run in &experiment.runs {
            let mut sample = describe(run.switched.table);
            if let Some(reference) = run.reference {
                let reference = describe(reference.table);
                subtract(&mut sample.features, &reference.features);
                subtract(&mut sample.targets, &reference.targets);
                sample.context = reference.context.resize_vertically(sample.targets.nrows(), 0.0);
            }
            features.push(sample.features);
            targets.push(sample.targets);
            context.push(sample.context);
        }
        let errors = robust_errors(&algebra::stack(features), &algebra::stack(targets));
        Ok(Self { errors: errors.ok_or(DetectError::Numerical("a regression"))?, context: algebra::stack(context) })
    }
}

fn subtract(values: &mut Matrix, reference: &Matrix) {
    for index in 0..values.ncols() {
        for (value, reference) in column_mut(values, index).iter_mut().zip(column(reference, index)) {
            *value = if (*value - reference).abs() > ROUNDING { *value - reference } else { 0.0 };
        }
    }
}

/// The residuals of a least-squares fit that is repeated with less weight on the rows that it misses by far.
fn robust_errors(features: &Matrix, targets: &Matrix) -> Option<Matrix> {
    let fit = |roots: &[f64]| {
        let (width, outputs) = (features.ncols(), targets.ncols());
        let (mut gram, mut moments) = (Matrix::zeros(width, width), Matrix::zeros(width, outputs));
        for (chunk, roots) in roots.chunks(CHUNK).enumerate() {
            let weighted = |matrix: &Matrix| {
                let weigh = |index| column(matrix, index)[chunk * CHUNK..].iter().zip(roots).map(|(x, root)| x * root);
                algebra::from_columns(roots.len(), (0..matrix.ncols()).map(weigh))
            };
            let features = weighted(features);
            gram += algebra::cross(&features, &features);
            moments += algebra::cross(&features, &weighted(targets));
        }
        Some(targets - features * algebra::solve(&gram, &moments, RIDGE)?)
    };
    (0..REFITS).try_fold(fit(&vec![1.0; targets.nrows()])?, |errors, _| fit(&weight_roots(&errors)))
}

/// The square roots of Cauchy weights, on a scale of three median errors.
fn weight_roots(errors: &Matrix) -> Vec<f64> {
    let mut squares = vec![0.0; errors.nrows()];
    for errors in (0..errors.ncols()).map(|index| column(errors, index)) {
        let mut sizes: Vec<f64> = errors.iter().map(|error| error.abs()).collect();
        let median = *sizes.select_nth_unstable_by(errors.len() / 2, f64::total_cmp).1;
        let scale = 3.0 * median + 1e-3 * algebra::deviation(errors);
        if scale > 0.0 {
            squares.iter_mut().zip(errors).for_each(|(square, error)| *square += (error / scale).powi(2));
        }
    }
    squares.iter().map(|square| (1.0 + square / errors.ncols() as f64).sqrt().recip()).collect()
}
