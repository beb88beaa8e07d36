//! What a report shows of a fitted linear model.

use serde::Serialize;

use crate::detect::algebra::{Matrix, column};

/// The steps that a plot shows.
pub const SHOWN_STEPS: usize = 400;

/// How well a model gives one variable.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Prediction {
    pub name: String,
    /// The share of its variance that the model explains.
    pub r_squared: f64,
    /// Some steps' time, true value and predicted value, in the variable's unit.
    #[serde(skip)]
    pub points: Vec<[f64; 3]>,
}

/// A matrix that maps one row of standardised variables to the next.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Transition {
    /// It is added in the steps where all of these are updated. None for the reference's.
    pub modules: Vec<String>,
    /// The variables that it predicts.
    pub rows: Vec<String>,
    /// The variables that it reads.
    pub columns: Vec<String>,
    pub values: Vec<Vec<f64>>,
}

impl Transition {
    /// `transposed` has a column for each of `rows`.
    pub(super) fn new(modules: Vec<String>, rows: &[String], columns: Vec<String>, transposed: &Matrix) -> Self {
        let rounded = |row| column(transposed, row).iter().map(|value| (value * 1e6).round() / 1e6 + 0.0).collect();
        Self { modules, rows: rows.to_vec(), columns, values: (0..rows.len()).map(rounded).collect() }
    }
}

pub fn spectral_radius(matrix: Matrix) -> Option<f64> {
    let most_iterations = 100 * matrix.nrows();
    let eigenvalues = matrix.try_schur(1e-12, most_iterations)?.complex_eigenvalues();
    eigenvalues.iter().map(|value| value.re.hypot(value.im)).reduce(f64::max)
}
