//! What a diagnosis will cost, as far as that can be told without a run.

use serde::Serialize;

use super::graph;
use super::screening::SWITCHED_RUNS;
use crate::engine::PlanError;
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

/// For `--method auto`, with an empty store.
pub fn expected_cost(workflow: &Workflow, scenarios: &[&Scenario]) -> Result<ExpectedCost, PlanError> {
    let updates = graph::groups(workflow, scenarios)?.len();
    let fewest = 1 + updates.min(1) + if workflow.doe.is_some() { SWITCHED_RUNS } else { 0 };
    // The controls and the proof, the culprits alone, and the group tests that clear the rest.
    let search = if updates == 0 { 0 } else { 2 + updates.min(2) + updates.ilog2() as usize };
    Ok(ExpectedCost {
        updates,
        fewest,
        typical: fewest + search,
        hard: fewest + search + 2 * updates.saturating_sub(1),
    })
}
