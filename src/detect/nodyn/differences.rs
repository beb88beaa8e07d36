//! The switched runs minus their replays.

use crate::detect::Named;
use crate::detect::algebra::{self, Matrix, column};
use crate::detect::calibration::{MAX_CONTEXT, Residuals};
use crate::detect::experiment::{Experiment, ROUNDING, numbers, own_or_all, standardised};
use crate::table::{Kind, largest_magnitude};

/// A row for each step, and a column for each name. Differences within rounding are zero.
pub struct Differences {
    pub names: Vec<String>,
    pub values: Matrix,
}

pub fn is_replayed(pairs: &[(Named, Named)], name: &str) -> bool {
    pairs.iter().all(|(switched, replay)| switched.table.find(name).and(replay.table.find(name)).is_some())
}

impl Differences {
    /// Takes those of `names` that were replayed. Where a text differs, the difference is 1.
    pub fn of(pairs: &[(Named, Named)], names: &[String]) -> Self {
        let names: Vec<String> = names.iter().filter(|name| is_replayed(pairs, name)).cloned().collect();
        let steps = pairs.iter().map(|(switched, _)| switched.table.rows() - 1).sum();
        let mut cells = Vec::with_capacity(steps * names.len());
        for name in &names {
            for (switched, replay) in pairs {
                let (ours, theirs) = (numbers(switched.table, name), numbers(replay.table, name));
                let kind = switched.table.find(name).map_or(Kind::Real, |column| column.header.kind);
                let rounding = if kind == Kind::Real { ROUNDING * largest_magnitude(&theirs) } else { 0.0 };
                cells.extend(ours.iter().zip(&*theirs).skip(1).map(|(ours, theirs)| match ours - theirs {
                    difference if difference.abs() <= rounding => 0.0,
                    _ if kind == Kind::Text => 1.0,
                    difference => difference,
                }));
            }
        }
        Self { values: Matrix::from_vec(steps, names.len(), cells), names }
    }

    /// For each step, whether any of these columns differs.
    pub fn any(&self, columns: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut differs = vec![false; self.values.nrows()];
        for values in columns.into_iter().map(|index| column(&self.values, index)) {
            differs.iter_mut().zip(values).for_each(|(differs, value)| *differs |= *value != 0.0);
        }
        differs
    }

    pub fn residuals(&self, experiment: &Experiment, module: usize) -> Residuals {
        let own = own_or_all(&experiment.modules[module], &self.names);
        let signals = own.iter().map(|&index| &self.names[index]).filter(|name| experiment.signals.contains(name));
        let context: Vec<String> = signals.chain(&experiment.imposed).take(MAX_CONTEXT).cloned().collect();
        let scales = experiment.scales(&context);
        let parts = experiment.runs.iter().map(|run| standardised(run.switched.table, &context, &scales).remove_row(0));
        Residuals { errors: self.values.select_columns(&own), context: algebra::stack(parts.collect()) }
    }
}
