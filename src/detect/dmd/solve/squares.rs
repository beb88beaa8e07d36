//! The L2 program, by the alternating direction method of multipliers.
//!
//! All outputs share one Gram matrix, so one factorisation and one matrix product per iteration serve them all. The
//! penalty is so small that it decides only what the data leave open, and few iterations are needed.

use super::{Moments, RESIDUAL_WEIGHT, Solution, TOLERANCE};
use crate::detect::algebra::{Matrix, column};

const MAX_ROUNDS: usize = 500;
/// The iterations between two checks of the duality gap.
const ROUND: usize = 8;
/// In these first rounds the tolerance is 100 times tighter, since that costs little.
const QUICK_ROUNDS: usize = 10;
const RELAXATION: f64 = 1.7;
/// ADMM's penalty parameter, rho, is changed when it is off by more than this factor, and at most this often.
const MAX_IMBALANCE: f64 = 3.0;
const MAX_CHANGES: usize = 8;

/// The least-squares half of an iteration: a ridge regression of weight `rho` that shrinks toward a centre.
struct RidgeStep {
    rho: f64,
    /// The fit when the centre is zero.
    ridge: Matrix,
    /// The derivative of the fit by the centre.
    gain: Matrix,
}

impl RidgeStep {
    fn new(moments: &Moments, rho: f64) -> Option<Self> {
        let identity = Matrix::identity(moments.gram.nrows(), moments.gram.nrows());
        let factor = (&moments.gram + &identity * rho).cholesky()?;
        let root = factor.l_dirty().solve_lower_triangular(&identity)?;
        Some(Self { rho, ridge: factor.solve(&moments.cross), gain: root.transpose() * root * rho })
    }
}

/// Stops when the duality gap shows the score to be within [`TOLERANCE`] of the optimum.
pub fn solve(moments: &Moments, penalties: &[f64]) -> Option<Solution> {
    // Rescaled, this is a lasso: half the squared residual, plus each coefficient's size times its lambda.
    let lambdas: Vec<f64> = penalties.iter().map(|penalty| penalty / (2.0 * RESIDUAL_WEIGHT)).collect();
    let mut step = RidgeStep::new(moments, lambdas[0])?;
    let mut sparse = step.ridge.clone();
    let mut duals = sparse.map_with_location(|row, _, value| lambdas[row].copysign(value));
    let mut changes = 0;
    for round in 0..MAX_ROUNDS {
        let inverse_rho = step.rho.recip();
        for iteration in 0..ROUND {
            let centre = sparse.zip_map(&duals, |value, dual| value - dual * inverse_rho);
            let dense = &step.gain * &centre + &step.ridge;
            if iteration == 1 {
                let solution = moments.solution(dense.clone());
                let gap = duality_gap(&solution, &((centre - &dense) * step.rho), &lambdas);
                let tolerance = if round < QUICK_ROUNDS { TOLERANCE / 100.0 } else { TOLERANCE };
                if 2.0 * RESIDUAL_WEIGHT * gap <= tolerance * solution.score(penalties) {
                    return Some(solution);
                }
            }
            let cells = sparse.as_mut_slice().iter_mut().zip(duals.as_mut_slice()).zip(dense.as_slice());
            for (((value, dual), dense), &lambda) in cells.zip(lambdas.iter().cycle()) {
                let wanted = *value + RELAXATION * (dense - *value) + *dual * inverse_rho;
                *dual = (wanted * step.rho).clamp(-lambda, lambda);
                *value = wanted - *dual * inverse_rho;
            }
        }
        // The method converges fastest when rho is about the ratio of the duals to the coefficients.
        let balanced = duals.norm() / sparse.norm();
        if changes < MAX_CHANGES && (balanced * inverse_rho).ln().abs() > MAX_IMBALANCE.ln() {
            step = RidgeStep::new(moments, balanced).unwrap_or(step);
            changes += 1;
        }
    }
    None
}

/// `slopes` is the gradient of the squared residual. The dual point is the residual, shrunk until it is feasible.
fn duality_gap(solution: &Solution, slopes: &Matrix, lambdas: &[f64]) -> f64 {
    let gap = |(output, residual): (usize, &f64)| {
        let slopes = column(slopes, output).iter().zip(lambdas);
        let shrink = slopes.clone().fold(1.0, |shrink, (slope, lambda)| (lambda / slope.abs()).min(shrink));
        let coefficients = column(&solution.coefficients, output).iter().zip(slopes);
        let slack: f64 =
            coefficients.map(|(value, (slope, lambda))| lambda * value.abs() + shrink * slope * value).sum();
        (1.0 - shrink).powi(2) * residual / 2.0 + slack
    };
    solution.residuals.iter().enumerate().map(gap).sum()
}
