//! How long the runs that `until` ends have turned out to be, which is what cost and budget go by.

use std::collections::HashMap;

use super::Outcome;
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

    fn steps(&self, run: &Run, which: usize) -> u64 {
        let seconds = self.0.get(&run.scenario).filter(|_| run.until.is_some()).map(|both| both[which]);
        let steps = seconds.map_or(run.steps, |seconds| (seconds / run.grid.length(1)).round() as u64);
        run.fmu_steps_for(steps.min(run.steps) + 1)
    }
}
