//! What a diagnosis will cost, as far as that can be told without a run.

use serde::Serialize;

use super::graph;
use super::screening::SWITCHED_RUNS;
use crate::campaign::Campaign;
use crate::engine::{Mix, PlanError, Run};
use crate::search::runs_all_alone;
use crate::workflow::{Scenario, Workflow};

/// In runs of W0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ExpectedCost {
    /// The updates, or declared groups of them, that change something.
    pub updates: usize,
    /// When every KPI and tube holds.
    pub fewest: usize,
    /// With one or two culprits that act on their own.
    pub typical: usize,
    /// When many updates matter, or matter only together. This is an estimate, not a bound.
    pub hard: usize,
}

/// How many runs' time a diagnosis takes when every update runs alone beside W0 and W1.
const WIDE_ROUNDS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ExpectedTime {
    /// Of the whole diagnosis, with one or two culprits.
    pub seconds: f64,
    /// Of W0 through the scenarios.
    pub seconds_per_run: f64,
    /// How many runs go at once.
    pub jobs: usize,
}

impl ExpectedCost {
    pub fn time(&self, seconds_per_run: f64, scenarios: usize, jobs: usize) -> ExpectedTime {
        let runs = if runs_all_alone(self.updates, scenarios, jobs) {
            (WIDE_ROUNDS * ((self.updates + 2) * scenarios).div_ceil(jobs)) as f64 / scenarios as f64
        } else {
            // Most of the search's rounds need one or two runs, and about half of those made in advance are needed.
            let useful = (jobs as f64 / 2.0).max(1.5).min(jobs as f64);
            (self.typical as f64 / useful).max(WIDE_ROUNDS.min(self.typical) as f64)
        };
        ExpectedTime { seconds: runs * seconds_per_run, seconds_per_run, jobs }
    }
}

/// The processor time of W0 through `scenarios`, if the store has those runs.
pub fn stored_seconds(workflow: &Workflow, scenarios: &[&Scenario], campaign: &Campaign) -> Option<f64> {
    let stored = |scenario: &&Scenario| campaign.stored(&Run::of(workflow, scenario, &Mix::new()).ok()?);
    scenarios.iter().map(|scenario| Some(stored(scenario)?.cpu_seconds)).sum()
}

/// For `--method auto`, with an empty store.
pub fn expected_cost(workflow: &Workflow, scenarios: &[&Scenario]) -> Result<ExpectedCost, PlanError> {
    let updates = graph::groups(workflow, scenarios)?.len();
    let fewest = 1 + updates.min(1) + if workflow.doe.is_some() { SWITCHED_RUNS } else { 0 };
    // The proof, the perturbed pairs, the culprits alone, and the group tests that clear the rest.
    let search = if updates == 0 { 0 } else { 2 + 3 + updates.min(2) + updates.ilog2() as usize };
    Ok(ExpectedCost {
        updates,
        fewest,
        typical: fewest + search,
        hard: fewest + search + 3 * updates.saturating_sub(1),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_jobs_shorten_the_expected_time_down_to_three_runs() {
        let cost = ExpectedCost { updates: 14, fewest: 2, typical: 9, hard: 35 };
        assert_eq!([1, 2, 4, 18, 1000].map(|jobs| cost.time(10.0, 1, jobs).seconds), [90.0, 60.0, 45.0, 30.0, 30.0]);
    }
}
