//! A curve as a cubic spline of one score, fitted by least squares.

use nalgebra::{DMatrix, DVector};

/// The B-splines that are not zero at any one score.
const ORDER: usize = 4;

pub struct Spline {
    /// Ascending, with the first and the last four times over.
    knots: Vec<f64>,
    /// One curve per B-spline.
    coefficients: DMatrix<f64>,
}

impl Spline {
    /// Fits the columns of `curves` to their `scores` with at most `size` B-splines, on knots at the scores' quantiles.
    /// Also gives the sum of squares that it accounts for. `None` when the scores do not vary.
    pub fn fit(scores: &[f64], curves: &DMatrix<f64>, size: usize) -> Option<(Self, f64)> {
        let knots = knots(scores, size.max(ORDER))?;
        let size = knots.len() - ORDER;
        let (mut gram, mut moments) = (DMatrix::<f64>::zeros(size, size), DMatrix::zeros(curves.nrows(), size));
        for (&score, curve) in scores.iter().zip(curves.column_iter()) {
            let (first, weights) = basis(&knots, score);
            for (row, weight) in (first..).zip(weights) {
                moments.column_mut(row).axpy(weight, &curve, 1.0);
                (first..).zip(weights).for_each(|(column, other)| gram[(row, column)] += weight * other);
            }
        }
        // A faint penalty on the coefficients' differences settles a B-spline that covers no score.
        let mut penalised = gram.clone();
        for index in 1..size {
            for (row, column, sign) in [(0, 0, 1.0), (1, 1, 1.0), (0, 1, -1.0), (1, 0, -1.0)] {
                penalised[(index - row, index - column)] += 1e-8 * sign;
            }
        }
        let coefficients = penalised.cholesky()?.solve(&moments.transpose()).transpose();
        let explained = 2.0 * coefficients.dot(&moments) - (&coefficients * gram).dot(&coefficients);
        Some((Self { knots, coefficients }, explained))
    }

    pub fn size(&self) -> usize {
        self.coefficients.ncols()
    }

    /// Adds `factor` times the curve at `score`. Beyond the fitted scores it stays as at the nearest.
    pub fn add_to(&self, curve: &mut DVector<f64>, score: f64, factor: f64) {
        let (first, weights) = basis(&self.knots, score);
        (first..)
            .zip(weights)
            .for_each(|(index, weight)| curve.axpy(factor * weight, &self.coefficients.column(index), 1.0));
    }
}

fn knots(scores: &[f64], size: usize) -> Option<Vec<f64>> {
    let mut sorted = scores.to_vec();
    sorted.sort_by(f64::total_cmp);
    let (low, high) = (*sorted.first()?, *sorted.last()?);
    let apart = 1e-9 * (high - low);
    let mut inner: Vec<f64> = (1..size - 3).map(|index| quantile(&sorted, index as f64 / (size - 3) as f64)).collect();
    inner.retain(|&knot| knot - low > apart && high - knot > apart);
    inner.dedup_by(|next, kept| *next - *kept <= apart);
    (apart > 0.0).then(|| [&[low; ORDER], &inner[..], &[high; ORDER]].concat())
}

/// The index of the first B-spline that is not zero at `score`, and the values of it and the next three: de Boor's
/// recurrence.
fn basis(knots: &[f64], score: f64) -> (usize, [f64; ORDER]) {
    let score = score.clamp(knots[0], knots[knots.len() - 1]);
    let span = knots.partition_point(|&knot| knot <= score).clamp(ORDER, knots.len() - ORDER) - 1;
    let mut weights = [1.0, 0.0, 0.0, 0.0];
    for degree in 1..ORDER {
        let mut carried = 0.0;
        for (index, weight) in weights.iter_mut().enumerate().take(degree) {
            let (left, right) = (knots[span + index + 1 - degree], knots[span + index + 1]);
            let part = *weight / (right - left);
            *weight = carried + (right - score) * part;
            carried = (score - left) * part;
        }
        weights[degree] = carried;
    }
    (span + 1 - ORDER, weights)
}

/// The value below which the fraction `share` of the ascending `sorted` lies, interpolated linearly. NaN for none.
pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    let Some(last) = sorted.len().checked_sub(1) else { return f64::NAN };
    let position = share * last as f64;
    let below = position as usize;
    sorted[below] + position.fract() * (sorted[last.min(below + 1)] - sorted[below])
}
