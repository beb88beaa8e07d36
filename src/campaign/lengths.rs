//! How long the runs that `until` ends have turned out to be, which is what cost and budget go by.

use std::collections::HashMap;

use super::Outcome;
use super::job::Job;
use crate::engine::Run;

/// By scenario, the simulated seconds of the first such run, which is W0's, and of the longest.
#[derive(Default)]
pub(super) struct Lengths(HashMap<String, [f64; 2]>);

impl Lengths {
    pub fn note(&mut self, outcome: &Outcome) {
        if outcome.run.must_end && outcome.failure.is_none() {
            let seconds = outcome.run.grid.length(outcome.rows.saturating_sub(1));
            let [_, longest] = self.0.entry(outcome.run.scenario.clone()).or_insert([seconds; 2]);
            *longest = longest.max(seconds);
        }
    }

    /// The FMU steps of `run` if it lasts as long as the first one did.
    pub fn first(&self, run: &Run) -> u64 {
        self.steps(run, 0)
    }

    pub fn longest(&self, run: &Run) -> u64 {
        self.steps(run, 1)
    }

    /// The jobs, held to `steps` FMU steps in all, unless they are expected to take more.
    ///
    /// A run with `until` may turn out longer than any before it. Those share what the others are not expected to need.
    pub fn within(&self, jobs: &[Job], steps: u64) -> Option<Vec<Job>> {
        let spare = steps.checked_sub(jobs.iter().map(|job| self.longest(&job.run)).sum())?;
        let is_open = |job: &Job| self.longest(&job.run) < job.run.fmu_steps();
        let share = spare / jobs.iter().filter(|job| is_open(job)).count().max(1) as u64;
        let held = |job: &Job| Job { most_steps: steps_for(&job.run, self.longest(&job.run) + share), ..job.clone() };
        Some(jobs.iter().map(held).collect())
    }

    fn steps(&self, run: &Run, which: usize) -> u64 {
        let seconds = self.0.get(&run.scenario).filter(|_| run.until.is_some()).map(|both| both[which]);
        let steps = seconds.map_or(run.steps, |seconds| (seconds / run.grid.length(1)).round() as u64);
        run.fmu_steps_for(steps.min(run.steps) + 1)
    }
}

/// The most steps of `run` that take no more than `fmu_steps`.
fn steps_for(run: &Run, fmu_steps: u64) -> u64 {
    let (mut covered, mut beyond) = (0, run.steps + 1);
    while beyond - covered > 1 {
        let middle = covered.midpoint(beyond);
        if run.fmu_steps_for(middle + 1) <= fmu_steps { covered = middle } else { beyond = middle }
    }
    covered
}
