//! DMD with control on the reference alone, which shows how linear the workflow is.

use serde::Serialize;

use super::embedding::Space;
use super::model::{Prediction, SHOWN_STEPS, Transition, spectral_radius};
use super::solve::{Moments, active};
use super::steps::Steps;
use crate::detect::DetectError;
use crate::detect::algebra::{self, Matrix, column};
use crate::detect::experiment::Experiment;

/// `x[k+1] = a x[k] + b u[k]` by least squares, on standardised signals without the redundant ones.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Dmdc {
    pub a: Transition,
    pub b: Transition,
    /// The largest magnitude of an eigenvalue of `a`. Above 1, the model is unstable.
    pub spectral_radius: Option<f64>,
    pub predictions: Vec<Prediction>,
}

impl Dmdc {
    pub(super) fn fit(experiment: &Experiment, signals: &[String]) -> Result<Self, DetectError> {
        let space = Space::plain(experiment, signals);
        let steps = Steps::of_references(experiment, &space);
        let moments = steps.moments(&[]);
        let coefficients =
            algebra::solve(&moments.gram, &moments.cross, 1e-12).ok_or(DetectError::Numerical("DMDc"))?;
        let a = coefficients.rows(0, signals.len()).into_owned();
        let b = coefficients.rows(signals.len(), experiment.imposed.len()).into_owned();
        Ok(Self {
            a: Transition::new(Vec::new(), signals, signals.to_vec(), &a),
            b: Transition::new(Vec::new(), signals, experiment.imposed.clone(), &b),
            spectral_radius: spectral_radius(a),
            predictions: predictions(&steps, &space, &[], &moments, &coefficients),
        })
    }
}

/// A subset's predictions one step ahead. `moments` are those of its whole program.
pub fn predictions(
    steps: &Steps,
    space: &Space,
    subset: &[usize],
    moments: &Moments,
    coefficients: &Matrix,
) -> Vec<Prediction> {
    let residuals = moments.solution(coefficients.clone()).residuals;
    let shown = steps.shown(subset, SHOWN_STEPS);
    let prediction = |(output, name): (usize, &String)| {
        let points = shown.iter().map(|(time, step)| {
            let active = active(column(coefficients, output), step.cell, step.before.ncols());
            let predicted = active.iter().zip(step.before.as_slice()).map(|(weight, value)| weight * value).sum();
            [*time, space.restore(output, step.after[output]), space.restore(output, predicted)]
        });
        let r_squared = 1.0 - residuals[output] / moments.squares[output].max(f64::MIN_POSITIVE);
        Prediction { name: name.clone(), r_squared, points: points.collect() }
    };
    space.names.iter().enumerate().map(prediction).collect()
}
