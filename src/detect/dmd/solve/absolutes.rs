//! The L1 program, by the Frisch-Newton interior point method with Mehrotra's corrector.
//!
//! Each penalty is one more row whose target is zero, which makes it a plain median regression. A step involves only
//! its cell's sum of matrices, so the normal equations come from one small Gram matrix per cell.

use nalgebra::{Cholesky, DVector, DVectorView, DVectorViewMut, Dyn};

use super::{RESIDUAL_WEIGHT, StepBatch, TOLERANCE, active, joined_gram, terms_of};
use crate::detect::algebra::{self, Matrix, column, column_mut};

const MAX_ITERATIONS: usize = 80;
/// How far a step goes toward the boundary.
const DAMPING: f64 = 0.9995;

/// The rows of the regression: the steps, part by part, then the penalties.
pub struct Design<'a> {
    pub parts: &'a [StepBatch],
    /// Each coefficient's L1 penalty, in units of the residual.
    pub lambdas: Vec<f64>,
    width: usize,
    steps: usize,
}

/// The residual is `over - under`, both positive, and each row's multiplier lies between -1 and 1.
struct Point {
    coefficients: Vec<f64>,
    over: Vec<f64>,
    under: Vec<f64>,
    multipliers: Vec<f64>,
}

impl<'a> Design<'a> {
    pub fn new(parts: &'a [StepBatch], penalties: &[f64]) -> Self {
        Self {
            parts,
            lambdas: penalties.iter().map(|penalty| penalty / RESIDUAL_WEIGHT).collect(),
            width: parts[0].before.ncols(),
            steps: parts.iter().map(|part| part.before.nrows()).sum(),
        }
    }

    pub fn targets(&self, output: usize) -> Vec<f64> {
        let steps = self.parts.iter().flat_map(|part| column(&part.after, output));
        steps.copied().chain(self.lambdas.iter().map(|_| 0.0)).collect()
    }

    /// The sum of the steps' absolute errors.
    pub fn residual(&self, output: usize, coefficients: &[f64]) -> f64 {
        let (targets, fitted) = (self.targets(output), self.apply(coefficients));
        targets.iter().zip(fitted).take(self.steps).map(|(target, fitted)| (target - fitted).abs()).sum()
    }

    /// Each part, with its first row.
    pub fn placed(&self) -> impl Iterator<Item = (usize, &StepBatch)> {
        self.parts.iter().scan(0, |next, part| Some((std::mem::replace(next, *next + part.before.nrows()), part)))
    }

    fn apply(&self, coefficients: &[f64]) -> Vec<f64> {
        let mut fitted = vec![0.0; self.steps + coefficients.len()];
        for (first, part) in self.placed() {
            let fitted = &mut fitted[first..][..part.before.nrows()];
            for (index, coefficient) in active(coefficients, part.cell, self.width).into_iter().enumerate() {
                fitted.iter_mut().zip(column(&part.before, index)).for_each(|(sum, value)| *sum += coefficient * value);
            }
        }
        for ((fitted, coefficient), lambda) in fitted[self.steps..].iter_mut().zip(coefficients).zip(&self.lambdas) {
            *fitted = coefficient * lambda;
        }
        fitted
    }

    fn apply_transposed(&self, values: &[f64]) -> DVector<f64> {
        let penalties = values[self.steps..].iter().zip(&self.lambdas).map(|(value, lambda)| value * lambda);
        let mut sums = DVector::from_iterator(self.lambdas.len(), penalties);
        for (first, part) in self.placed() {
            let own = part.before.tr_mul(&DVectorView::from_slice(&values[first..], part.before.nrows()));
            for term in terms_of(part.cell) {
                let mut sums = DVectorViewMut::from_slice(&mut sums.as_mut_slice()[term * self.width..], self.width);
                sums += &own;
            }
        }
        sums
    }

    fn normal_equations(&self, weights: &[f64]) -> Option<Cholesky<f64, Dyn>> {
        let mut terms = vec![Matrix::zeros(self.width, self.width); self.lambdas.len() / self.width];
        for (first, part) in self.placed() {
            let weigh = |index| column(&part.before, index).iter().zip(&weights[first..]).map(|(x, weight)| x * weight);
            let weighted = algebra::from_columns(part.before.nrows(), (0..self.width).map(weigh));
            let own = algebra::cross(&weighted, &part.before);
            terms_of(part.cell).for_each(|term| terms[term] += &own);
        }
        let mut gram = joined_gram(&terms.iter().collect::<Vec<_>>());
        for (index, (lambda, weight)) in self.lambdas.iter().zip(&weights[self.steps..]).enumerate() {
            let diagonal = &mut column_mut(&mut gram, index)[index];
            *diagonal = *diagonal * (1.0 + 1e-14) + weight * lambda * lambda;
        }
        gram.cholesky()
    }

    /// One output's coefficients. Stops when the duality gap is under [`TOLERANCE`] of its score.
    pub fn solve(&self, output: usize) -> Option<Vec<f64>> {
        let targets = self.targets(output);
        let mut point = self.start(&targets)?;
        for _ in 0..MAX_ITERATIONS {
            let objective: f64 = point.over.iter().zip(&point.under).map(|(over, under)| (over - under).abs()).sum();
            let bound: f64 =
                point.multipliers.iter().zip(&targets).map(|(multiplier, target)| multiplier * target).sum();
            if (objective - bound).abs() <= TOLERANCE * objective {
                return Some(point.coefficients);
            }
            self.improve(&mut point)?;
        }
        None
    }

    /// The least-squares fit, moved into the interior.
    fn start(&self, targets: &[f64]) -> Option<Point> {
        let coefficients = self.normal_equations(&vec![1.0; targets.len()])?.solve(&self.apply_transposed(targets));
        let fitted = self.apply(coefficients.as_slice());
        let errors = || targets.iter().zip(&fitted).map(|(target, fitted)| target - fitted);
        let margin = errors().map(f64::abs).sum::<f64>() / targets.len() as f64;
        Some(Point {
            coefficients: coefficients.as_slice().to_vec(),
            over: errors().map(|error| error.max(0.0) + margin).collect(),
            under: errors().map(|error| (-error).max(0.0) + margin).collect(),
            multipliers: vec![0.0; targets.len()],
        })
    }

    fn improve(&self, point: &mut Point) -> Option<()> {
        let rows = point.over.len();
        let (over, under, multipliers) = (&point.over[..rows], &point.under[..rows], &point.multipliers[..rows]);
        let to_top = each(rows, |row| 1.0 / (1.0 - multipliers[row]));
        let to_bottom = each(rows, |row| 1.0 / (1.0 + multipliers[row]));
        let weights = each(rows, |row| 1.0 / (over[row] * to_top[row] + under[row] * to_bottom[row]));
        let equations = self.normal_equations(&weights)?;
        // The Newton step whose targets for `over` and `under` are these, at the current multipliers.
        let newton = |over_aim: &[f64], under_aim: &[f64]| {
            let pull = each(rows, |row| weights[row] * (over[row] - under[row] - over_aim[row] + under_aim[row]));
            let coefficients = equations.solve(&self.apply_transposed(&each(rows, |row| pull[row] + multipliers[row])));
            let fitted = self.apply(coefficients.as_slice());
            let change = each(rows, |row| pull[row] - weights[row] * fitted[row]);
            let step = Point {
                coefficients: coefficients.as_slice().to_vec(),
                over: each(rows, |row| over_aim[row] - over[row] + over[row] * to_top[row] * change[row]),
                under: each(rows, |row| under_aim[row] - under[row] - under[row] * to_bottom[row] * change[row]),
                multipliers: change,
            };
            let primal = longest(&each(rows, |row| (-step.over[row] / over[row]).max(-step.under[row] / under[row])));
            let change = &step.multipliers[..rows];
            let dual = longest(&each(rows, |row| (change[row] * to_top[row]).max(-change[row] * to_bottom[row])));
            (step, primal, dual)
        };
        let zeros = vec![0.0; rows];
        let (trial, primal, dual) = newton(&zeros, &zeros);
        let (now, then) = (point.gap_after(&trial, 0.0, 0.0), point.gap_after(&trial, primal, dual));
        let centre = (then / now).powi(3) * now / (2 * rows) as f64;
        let (step, primal, dual) = newton(
            &each(rows, |row| (centre + trial.over[row] * trial.multipliers[row]) * to_top[row]),
            &each(rows, |row| (centre - trial.under[row] * trial.multipliers[row]) * to_bottom[row]),
        );
        advance(&mut point.coefficients, &step.coefficients, primal);
        advance(&mut point.over, &step.over, primal);
        advance(&mut point.under, &step.under, primal);
        advance(&mut point.multipliers, &step.multipliers, dual);
        Some(())
    }
}

impl Point {
    fn gap_after(&self, step: &Self, primal: f64, dual: f64) -> f64 {
        let gap = |row: usize| {
            let multiplier = self.multipliers[row] + dual * step.multipliers[row];
            (self.over[row] + primal * step.over[row]) * (1.0 - multiplier)
                + (self.under[row] + primal * step.under[row]) * (1.0 + multiplier)
        };
        (0..self.over.len()).map(gap).sum()
    }
}

fn each(rows: usize, value: impl Fn(usize) -> f64) -> Vec<f64> {
    (0..rows).map(value).collect()
}

/// The longest step that stays feasible, given each row's full step as a share of its distance to the bound.
fn longest(used: &[f64]) -> f64 {
    DAMPING / used.iter().fold(DAMPING, |most, &used| if used > most { used } else { most })
}

fn advance(values: &mut [f64], step: &[f64], length: f64) {
    values.iter_mut().zip(step).for_each(|(value, step)| *value += length * step);
}
