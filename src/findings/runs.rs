//! The runs behind an answer, and what they cost.

use serde::Serialize;

use crate::campaign::Campaign;
use crate::engine::{self, Mix, PlanError};
use crate::workflow::{Scenario, Workflow};

/// A plain run of W0 with the updates of `mix`.
#[derive(Clone, Debug)]
pub struct MixRun {
    pub scenario: String,
    pub mix: Mix,
    /// In the workflow's order.
    pub kpis: Result<Vec<f64>, Breakdown>,
}

/// Why a run gave no result.
#[derive(Clone, Debug)]
pub struct Breakdown {
    pub module: Option<String>,
    /// The message of the error.
    pub cause: String,
}

/// A run that is still to be made.
#[derive(Clone, Debug, PartialEq)]
pub struct NextRun {
    pub scenario: String,
    pub mix: Mix,
    /// It would repeat a run, as a control.
    pub is_repeat: bool,
}

/// What one update does to W0 on its own, in the order of the workflow's KPIs and tubes.
#[derive(Clone, Debug)]
pub struct Effect {
    pub scenario: String,
    pub update: String,
    pub kpi_changes: Vec<f64>,
    pub tube_excesses: Vec<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Cost {
    /// The FMU steps executed, replays and controls included, over the steps of one W0 run.
    pub runs: f64,
    /// How many batches of runs had to wait for one another.
    pub rounds: usize,
}

impl Cost {
    /// All that `campaign` has executed, in runs of W0 through `scenarios`.
    pub fn so_far(campaign: &Campaign, workflow: &Workflow, scenarios: &[&Scenario]) -> Result<Self, PlanError> {
        let (cost, run_steps) = (campaign.cost(), engine::reference_steps(workflow, scenarios)?);
        Ok(Self { runs: cost.steps as f64 / run_steps.max(1) as f64, rounds: cost.rounds })
    }
}
