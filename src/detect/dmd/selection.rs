//! The greedy choice of the least correlated signals.

use crate::detect::algebra::{self, Matrix, Span, column};
use crate::detect::experiment::{Experiment, standardised};

pub const MAX_SIGNALS: usize = 64;
const CHUNK: usize = 1024;

/// The cross products of the standardised signals and imposed variables over the references.
pub struct Correlations<'a> {
    signals: &'a [String],
    gram: Matrix,
}

impl<'a> Correlations<'a> {
    pub fn of(experiment: &'a Experiment) -> Self {
        let names = [&experiment.signals[..], &experiment.imposed].concat();
        let scales = experiment.scales(&names);
        let mut gram = Matrix::zeros(names.len(), names.len());
        for reference in &experiment.references {
            let rows = standardised(reference.table, &names, &scales);
            for start in (0..rows.nrows()).step_by(CHUNK) {
                let length = CHUNK.min(rows.nrows() - start);
                let part = |index| column(&rows, index)[start..][..length].iter().copied();
                let chunk = algebra::from_columns(length, (0..names.len()).map(part));
                gram += algebra::cross(&chunk, &chunk);
            }
        }
        Self { signals: &experiment.signals, gram }
    }

    /// Repeatedly takes the signal that those taken so far explain least, while more than `min_unexplained` of its
    /// variance is left. Gives at least one, in the table's order.
    pub fn least_correlated(&self, min_unexplained: f64, most: usize) -> Vec<String> {
        let mut span = Span::new(self.gram.clone());
        let mut taken = Vec::new();
        while taken.len() < most {
            // Rounding must not decide between a signal and its multiple.
            let newer = |best: usize, next: usize| {
                if span.unexplained(next) > span.unexplained(best) * (1.0 + 1e-6) { next } else { best }
            };
            match (0..self.signals.len()).reduce(newer) {
                Some(best) if span.add(best, min_unexplained) => taken.push(best),
                _ => break,
            }
        }
        if taken.is_empty() {
            taken.push(0);
        }
        taken.sort_unstable();
        taken.into_iter().map(|index| self.signals[index].clone()).collect()
    }
}
