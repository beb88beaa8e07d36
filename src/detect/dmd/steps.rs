//! The steps of the references and the switched runs, as MixED-DMD's programs see them.

use super::embedding::Space;
use super::solve::{Moments, StepBatch};
use crate::detect::algebra::{self, Matrix, column};
use crate::detect::experiment::Experiment;
use crate::words::significant;

/// Steps are gathered this many at a time, which keeps them in the processor's cache.
const CHUNK: usize = 512;

pub struct Steps<'a> {
    pub modules: &'a [String],
    tables: Vec<Trajectory<'a>>,
    /// How many of the leading columns are predicted. The rest are imposed.
    outputs: usize,
}

struct Trajectory<'a> {
    time: &'a [f64],
    rows: Matrix,
    /// For each module, whether its updated version produced each row. Empty in a reference.
    updated: &'a [Vec<bool>],
}

impl Trajectory<'_> {
    /// Bit `i` is set if `subset[i]` was updated in the step that leaves `row`.
    fn cell(&self, subset: &[usize], row: usize) -> usize {
        let updated = |module: usize| self.updated.get(module).is_some_and(|rows| rows[row + 1]);
        subset.iter().enumerate().map(|(bit, &module)| usize::from(updated(module)) << bit).sum()
    }

    /// The steps that leave `rows`, all of them in one cell.
    fn part(&self, rows: &[usize], cell: usize, outputs: usize) -> StepBatch {
        let gather = |width: usize, ahead: usize| {
            let cells = |index| {
                let values = &column(&self.rows, index)[ahead..];
                rows.iter().map(move |&row| values[row])
            };
            algebra::from_columns(rows.len(), (0..width).map(cells))
        };
        StepBatch { cell, before: gather(self.rows.ncols(), 0), after: gather(outputs, 1) }
    }
}

impl<'a> Steps<'a> {
    pub fn of(experiment: &'a Experiment, space: &Space) -> Self {
        let mut steps = Self::of_references(experiment, space);
        steps.tables.extend(experiment.runs.iter().map(|run| Trajectory {
            time: run.switched.table.time(),
            rows: space.rows(run.switched.table),
            updated: &run.updated,
        }));
        steps
    }

    pub fn of_references(experiment: &'a Experiment, space: &Space) -> Self {
        let tables = (experiment.references.iter())
            .map(|named| Trajectory { time: named.table.time(), rows: space.rows(named.table), updated: &[] })
            .collect();
        Self { modules: &experiment.modules, tables, outputs: space.names.len() }
    }

    pub fn count(&self) -> usize {
        self.tables.iter().map(|table| table.rows.nrows() - 1).sum()
    }

    /// Every `stride`th step, grouped by which modules of the subset were updated in it.
    pub fn parts(&self, subset: &[usize], stride: usize) -> Vec<StepBatch> {
        (0..1 << subset.len()).flat_map(|cell| self.cell_parts(subset, cell, stride)).collect()
    }

    fn cell_parts(&self, subset: &[usize], cell: usize, stride: usize) -> impl Iterator<Item = StepBatch> {
        self.tables.iter().flat_map(move |table| {
            let steps = (0..table.rows.nrows() - 1).step_by(stride);
            let rows: Vec<usize> = steps.filter(|&row| table.cell(subset, row) == cell).collect();
            let starts = (0..rows.len()).step_by(CHUNK);
            starts.map(move |start| table.part(&rows[start..rows.len().min(start + CHUNK)], cell, self.outputs))
        })
    }

    /// The cross products over the steps in which all of `modules` were updated.
    pub fn moments(&self, modules: &[usize]) -> Moments {
        let mut moments = Moments::zeros(self.tables[0].rows.ncols(), self.outputs);
        self.cell_parts(modules, (1 << modules.len()) - 1, 1).for_each(|part| moments.add(&part));
        moments
    }

    /// At most `most` steps, evenly spread over the last table, each with the time at its end.
    pub fn shown(&self, subset: &[usize], most: usize) -> Vec<(f64, StepBatch)> {
        let Some(table) = self.tables.last() else { return Vec::new() };
        let steps = table.rows.nrows() - 1;
        let step = |row: usize| (table.time[row + 1], table.part(&[row], table.cell(subset, row), self.outputs));
        (0..steps).step_by(steps.div_ceil(most)).map(step).collect()
    }
}

/// Warns of tables whose steps are not all of one length, which one matrix cannot describe.
pub fn check_spacing(experiment: &Experiment, warnings: &mut Vec<String>) {
    let time = experiment.runs[0].switched.table.time();
    let length = (time[time.len() - 1] - time[0]) / (time.len() - 1) as f64;
    for named in experiment.runs.iter().map(|run| &run.switched).chain(&experiment.references) {
        if named.table.time().windows(2).any(|step| (step[1] - step[0] - length).abs() > 0.05 * length) {
            warnings.push(format!(
                "{}: its rows are not all {} s apart, as MixED-DMD assumes: record all tables at one fixed step",
                named.name,
                significant(length, 3)
            ));
        }
    }
}
