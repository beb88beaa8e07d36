//! What a diagnosis will cost, as far as that can be told without a run.

use std::collections::BTreeMap;

use serde::Serialize;

use super::graph;
use crate::campaign::{Campaign, Spent};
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

/// What a switched run with its replay costs at least, in runs.
pub const SWITCHED_RUNS: usize = 2;
/// How many runs' time a diagnosis takes when every update runs alone beside W0 and W1.
const WIDE_ROUNDS: usize = 2;
/// About how many runs the second of those rounds has, if no core is lacking.
const GUESSED_RUNS: usize = 80;

/// Wall time.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ExpectedTime {
    /// Of the whole diagnosis, with one or two culprits.
    pub seconds: f64,
    /// Of W0 through the scenarios.
    pub seconds_per_run: f64,
    /// How many runs go at once.
    pub jobs: usize,
    pub modules: BTreeMap<String, ModuleTime>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ModuleTime {
    /// In its calls, in that run of W0.
    pub seconds_per_run: f64,
    /// That its instances live in the whole diagnosis, summed. An instance holds its licence while the others step.
    pub hours: f64,
    /// The most at once.
    pub instances: usize,
}

/// How a diagnosis uses the cores. Its amounts are in runs of W0 through the scenarios.
#[derive(Debug, PartialEq)]
struct Schedule {
    length: f64,
    runs: f64,
    at_once: usize,
}

impl ExpectedCost {
    /// `longest` is the part of the longest scenario in a run of W0.
    fn schedule(&self, scenarios: usize, longest: f64, jobs: usize) -> Schedule {
        let (typical, cores) = (self.typical as f64, jobs as f64);
        // No round is shorter than its longest run.
        let round = |runs: usize| {
            let waves = (runs * scenarios).div_ceil(jobs) as f64;
            (waves / scenarios as f64).max(longest)
        };
        if self.updates == 0 {
            return Schedule { length: round(1), runs: 1.0, at_once: scenarios.min(jobs) };
        }
        if runs_all_alone(self.updates, scenarios, jobs) {
            let (first, second) = (self.updates + 2, self.typical - self.fewest);
            let guessed = (GUESSED_RUNS.min(jobs / scenarios)).max(second);
            let at_once = (first.max(guessed) * scenarios).min(jobs);
            return Schedule { length: round(first) + round(second), runs: (first + guessed) as f64, at_once };
        }
        // Most of the search's rounds need one or two runs, and about half of those made in advance are needed.
        let useful = (cores / 2.0).max(1.5).min(cores);
        let length = (typical / useful).max((WIDE_ROUNDS + 1) as f64 * longest);
        Schedule { length, runs: typical.max(length * cores * f64::from(jobs > 3)), at_once: jobs }
    }
}

/// From the times of any earlier runs of these modules. `None` if one has never run.
pub fn expected_time(
    workflow: &Workflow,
    scenarios: &[&Scenario],
    campaign: &Campaign,
    jobs: usize,
) -> Result<Option<ExpectedTime>, PlanError> {
    let plain: Vec<&Scenario> = scenarios.iter().copied().filter(|scenario| !scenario.is_combined()).collect();
    let scenarios = if plain.is_empty() { scenarios } else { &plain };
    let runs = |mix: Mix| scenarios.iter().map(|it| Run::of(workflow, it, &mix)).collect::<Result<Vec<_>, _>>();
    let references = runs(Mix::new())?;
    let Some(old) = campaign.expected_times(&references) else { return Ok(None) };
    let new = runs(workflow.all_changes()).ok().and_then(|runs| campaign.expected_times(&runs));
    let wall = |times: &BTreeMap<String, Spent>| times.values().map(|spent| spent.wall).sum::<f64>();
    let calls = |times: &BTreeMap<String, Spent>| times.values().map(|spent| spent.calls).sum::<f64>();
    let mean = |of: &dyn Fn(&BTreeMap<String, Spent>) -> f64| of(&old).midpoint(of(new.as_ref().unwrap_or(&old)));
    let each = references.chunks(1).filter_map(|run| Some(wall(&campaign.expected_times(run)?)));
    let longest = each.fold(0.0, f64::max) / wall(&old).max(f64::MIN_POSITIVE);
    let schedule = expected_cost(workflow, scenarios)?.schedule(scenarios.len(), longest, jobs);
    // Modules step side by side only on idle cores, and a search leaves none.
    let run = if workflow.changes.is_empty() { wall(&old) } else { mean(&wall).max(mean(&calls)) };
    let module = |(name, spent): (&String, &Spent)| {
        let (hours, instances) = (schedule.runs * run / 3600.0, schedule.at_once);
        (name.clone(), ModuleTime { seconds_per_run: spent.calls, hours, instances })
    };
    let modules = new.iter().flatten().chain(&old).map(module).collect();
    Ok(Some(ExpectedTime { seconds: schedule.length * run, seconds_per_run: wall(&old), jobs, modules }))
}

/// For `--method auto`, with an empty store.
pub fn expected_cost(workflow: &Workflow, scenarios: &[&Scenario]) -> Result<ExpectedCost, PlanError> {
    let updates = graph::groups(workflow, scenarios)?.len();
    let fewest = 1 + updates.min(1) + if workflow.doe.is_some() { SWITCHED_RUNS } else { 0 };
    // The proof, the perturbed pairs, the culprits alone, and the group tests that clear the rest.
    let search = match &workflow.document.simulator {
        _ if updates == 0 => 0,
        // It has no replays and no playback.
        Some(simulator) => 2 + if simulator.perturbs { 6 } else { 2 } + updates.min(4 * updates.ilog2() as usize),
        None => 2 + 3 + updates.min(2) + updates.ilog2() as usize,
    };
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
    fn more_jobs_shorten_the_expected_time_down_to_two_runs() {
        let cost = ExpectedCost { updates: 14, fewest: 2, typical: 9, hard: 35 };
        assert_eq!([1, 2, 4, 18, 1000].map(|jobs| cost.schedule(1, 1.0, jobs).length), [9.0, 6.0, 4.5, 2.0, 2.0]);
    }
}
