//! P-values by redrawing the schedule.
//!
//! If a module's two versions behave alike, the tables would be the same under any other draw of its switch. So a
//! statistic of the tables and that switch can be compared with its values under redrawn switches, and the test keeps
//! its error rate however poor the model behind the statistic is. The model decides only how small a fault is seen.

mod drawn;
mod residuals;
#[cfg(test)]
mod tests;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub use drawn::{DrawnSchedule, Uncalibrated};
pub use residuals::{Residuals, Sample};

use super::algebra::{self, Matrix, column, column_mut};
use crate::table::largest_magnitude;

/// The chance, over all modules together, of accusing an innocent one.
pub const SIGNIFICANCE: f64 = 0.05;
/// The most variables that describe the operating point in a test.
pub const MAX_CONTEXT: usize = 8;
const BATCH: usize = 111;

/// The chance that a redrawn switch of `module` would follow the errors as closely as the real one does.
pub fn p_value(drawn: &DrawnSchedule, module: usize, residuals: &Residuals, seed: u64) -> f64 {
    let scores = block_scores(drawn, residuals);
    let pairs = drawn.pairs(module);
    let (mut scores, mut signs): (Matrix, Vec<f64>) = match &pairs {
        Some(pairs) => {
            let differences = |index| {
                let scores = column(&scores, index);
                pairs.iter().map(move |&(updated, reference)| scores[updated] - scores[reference])
            };
            (algebra::from_columns(pairs.len(), (0..scores.ncols()).map(differences)), vec![1.0; pairs.len()])
        }
        None => (scores, drawn.draws.iter().map(|versions| if versions[module] { 1.0 } else { -1.0 }).collect()),
    };
    (0..scores.ncols()).for_each(|index| to_signed_ranks(column_mut(&mut scores, index), pairs.is_none()));
    let statistics = |signs: Matrix| {
        let sums = algebra::cross(&scores, &signs);
        (0..sums.ncols()).map(|draw| largest_magnitude(column(&sums, draw))).collect::<Vec<f64>>()
    };
    // A tie raises the p-value, also when rounding makes the two statistics differ.
    let observed = statistics(Matrix::from_column_slice(signs.len(), 1, &signs))[0] - 1e-9;

    let mut random = ChaCha8Rng::seed_from_u64(seed);
    random.set_stream(module as u64);
    let mut redraw = || {
        match pairs {
            Some(_) => signs.iter_mut().for_each(|sign| *sign = if random.random() { 1.0 } else { -1.0 }),
            None => signs.shuffle(&mut random),
        }
        signs.clone()
    };
    let planned = (100 * drawn.draws[0].len()).max(999).next_multiple_of(BATCH);
    let (mut drawn, mut as_large) = (0, 0);
    // Once the p-value is sure to end above the level, more draws would change no answer.
    while drawn < planned && as_large as f64 <= SIGNIFICANCE * planned as f64 {
        let batch = algebra::from_columns(scores.nrows(), (0..BATCH).map(|_| redraw()));
        as_large += statistics(batch).iter().filter(|&&statistic| statistic >= observed).count();
        drawn += BATCH;
    }
    (as_large + 1) as f64 / (drawn + 1) as f64
}

/// The p-value up to which one of so many tests names its module: Bonferroni's bound. Holm's would find little more,
/// and would spend the whole error rate on the last innocent module.
pub fn level(tests: usize) -> f64 {
    SIGNIFICANCE / tests as f64
}

/// For each draw, what its blocks add to the evidence if the module is updated in them.
///
/// Each error is taken alone and times each context variable, since a fault's effect may change sign with the
/// operating point. Each product gives two scores: its sum over the block, and its jump into the block less its jump
/// out of it. A model error that varies slowly cancels in the second.
fn block_scores(drawn: &DrawnSchedule, residuals: &Residuals) -> Matrix {
    let (errors, context) = (&residuals.errors, &residuals.context);
    let ones = vec![1.0; errors.nrows()];
    let factors: Vec<&[f64]> = (0..context.ncols()).map(|index| column(context, index)).chain([&ones[..]]).collect();
    let mut scores = Matrix::zeros(drawn.draws.len(), 2 * errors.ncols() * factors.len());
    let products =
        (0..errors.ncols()).flat_map(|error| factors.iter().map(move |factor| (column(errors, error), factor)));
    for (index, (error, factor)) in products.enumerate() {
        let (levels, edges) = scores.as_mut_slice()[2 * index * drawn.draws.len()..].split_at_mut(drawn.draws.len());

        for (position, block) in drawn.blocks.iter().enumerate() {
            let steps = error[block.steps.clone()].iter().zip(&factor[block.steps.clone()]);
            levels[block.draw] += block.sign * steps.map(|(error, factor)| error * factor).sum::<f64>();
            if block.follows {
                let first = block.steps.start;
                let jump = block.sign * (error[first] - error[first - 1]) * factor[first];
                edges[block.draw] += jump;
                edges[drawn.blocks[position - 1].draw] -= jump;
            }
        }
    }
    scores
}

/// Replaces each score by its sign times the rank of its size, so that a few outliers cannot dominate, and
/// scales the result to norm 1.
fn to_signed_ranks(scores: &mut [f64], centre: bool) {
    let mut order: Vec<(u64, usize)> = scores.iter().map(|score| score.abs().to_bits()).zip(0..).collect();
    order.retain(|&(size, _)| size != 0);
    order.sort_unstable();
    let mut rank = 0.0;
    for tied in order.chunk_by(|a, b| a.0 == b.0) {
        let middle = rank + (tied.len() + 1) as f64 / 2.0;
        tied.iter().for_each(|&(_, index)| scores[index] = middle.copysign(scores[index]));
        rank += tied.len() as f64;
    }
    let mean = if centre { algebra::mean(scores) } else { 0.0 };
    let norm = scores.iter().map(|score| (score - mean).powi(2)).sum::<f64>().sqrt();
    scores.iter_mut().for_each(|score| *score = if norm > 0.0 { (*score - mean) / norm } else { 0.0 });
}
