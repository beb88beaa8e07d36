//! The program of one subset of modules, and its solvers.
//!
//! A *term* is a set of the subset's modules and a *cell* is the set that is updated in a step, both as bit masks. A
//! step is predicted by the sum of the matrices of all terms within its cell. The coefficients are those matrices,
//! transposed and set one below the other, so each column is an independent program for one output.

pub mod absolutes;
pub mod exact;
pub mod squares;
#[cfg(test)]
mod tests;

use crate::detect::algebra::{self, Matrix, column};

// The paper gives no weights. Its table 3 implies these.
pub const RESIDUAL_WEIGHT: f64 = 10.0;
const REFERENCE_WEIGHT: f64 = 0.01;
const CORRECTION_WEIGHT: f64 = 0.011;
/// An interaction is penalised more than a single module, so that the simpler explanation wins.
const WEIGHT_PER_ORDER: f64 = 1.1;

/// The largest duality gap of a fast solver, as a share of the score. The true miss is usually a thousandth of that.
const TOLERANCE: f64 = 1e-4;

/// Some steps of one cell, with a row for each.
pub struct StepBatch {
    pub cell: usize,
    pub before: Matrix,
    pub after: Matrix,
}

/// The cross products of some steps.
#[derive(Clone)]
pub struct Moments {
    /// `beforeᵀ before`.
    pub gram: Matrix,
    /// `beforeᵀ after`.
    pub cross: Matrix,
    /// Each output's sum of squares.
    pub squares: Vec<f64>,
}

pub struct Solution {
    pub coefficients: Matrix,
    /// For each output, the sum of the squared or absolute errors.
    pub residuals: Vec<f64>,
}

impl Moments {
    pub fn zeros(width: usize, outputs: usize) -> Self {
        Self { gram: Matrix::zeros(width, width), cross: Matrix::zeros(width, outputs), squares: vec![0.0; outputs] }
    }

    pub fn add(&mut self, part: &StepBatch) {
        self.gram += algebra::cross(&part.before, &part.before);
        self.cross += algebra::cross(&part.before, &part.after);
        self.squares.iter_mut().zip(part.after.column_iter()).for_each(|(sum, after)| *sum += after.norm_squared());
    }

    /// The moments of a whole program, from those of the steps in which each term is active.
    pub fn joined(terms: &[&Self]) -> Self {
        Self {
            gram: joined_gram(&terms.iter().map(|term| &term.gram).collect::<Vec<_>>()),
            cross: algebra::stack(terms.iter().map(|term| term.cross.clone()).collect()),
            squares: terms[0].squares.clone(),
        }
    }

    /// The program of one output.
    pub fn only(&self, output: usize) -> Self {
        Self {
            gram: self.gram.clone(),
            cross: self.cross.select_columns(&[output]),
            squares: vec![self.squares[output]],
        }
    }

    pub fn solution(&self, coefficients: Matrix) -> Solution {
        let fitted = &self.gram * &coefficients - 2.0 * &self.cross;
        let residual =
            |(output, square): (usize, &f64)| square + coefficients.column(output).dot(&fitted.column(output));
        let residuals = self.squares.iter().enumerate().map(residual).map(|residual| residual.max(0.0)).collect();
        Solution { coefficients, residuals }
    }
}

/// Two terms are active together in the steps where their union is.
fn joined_gram(terms: &[&Matrix]) -> Matrix {
    let width = terms[0].nrows();
    let mut gram = Matrix::zeros(terms.len() * width, terms.len() * width);
    for (left, right) in (0..terms.len()).flat_map(|left| (0..terms.len()).map(move |right| (left, right))) {
        gram.view_mut((left * width, right * width), (width, width)).copy_from(terms[left | right]);
    }
    gram
}

/// The terms that are active in a cell.
pub fn terms_of(cell: usize) -> impl Iterator<Item = usize> {
    (0..=cell).filter(move |term| term & cell == *term)
}

/// The sum of the blocks of `coefficients` that are active in a cell, for one output.
pub fn active(coefficients: &[f64], cell: usize, width: usize) -> Vec<f64> {
    (0..width).map(|index| terms_of(cell).map(|term| coefficients[term * width + index]).sum()).collect()
}

/// The L1 penalty of each row of the coefficients.
pub fn penalties(terms: usize, width: usize) -> Vec<f64> {
    let weight = |term: usize| match term.count_ones() {
        0 => REFERENCE_WEIGHT,
        order => CORRECTION_WEIGHT * WEIGHT_PER_ORDER.powi(order as i32 - 1),
    };
    (0..terms * width).map(|row| weight(row / width)).collect()
}

impl Solution {
    pub fn residual(&self) -> f64 {
        self.residuals.iter().sum()
    }

    /// The objective's value.
    pub fn score(&self, penalties: &[f64]) -> f64 {
        (0..self.residuals.len()).map(|output| self.output_score(output, penalties)).sum()
    }

    pub fn output_score(&self, output: usize, penalties: &[f64]) -> f64 {
        let lambdas =
            column(&self.coefficients, output).iter().zip(penalties).map(|(value, lambda)| value.abs() * lambda);
        RESIDUAL_WEIGHT * self.residuals[output] + lambdas.sum::<f64>()
    }
}
