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

/// The most that slight perturbations have moved the results of one scenario, in the order of the workflow.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scatter {
    /// In each KPI's unit. A KPI whose change needs no explanation has none.
    pub kpis: Vec<Option<f64>>,
    /// As multiples of each tube's limit.
    pub tubes: Vec<f64>,
    /// How many perturbed runs have shown it.
    pub runs: usize,
}

impl Scatter {
    /// The tolerance to take in place of `limit`, unless that leaves room enough. A few runs show only a part of the
    /// scatter, so it is twice what they showed, rounded up to two digits.
    pub fn proposal(scatter: f64, limit: f64) -> Option<f64> {
        let exponent = (2.0 * scatter).log10().floor() - 1.0;
        let digits = (2.0 * scatter / 10_f64.powf(exponent)).ceil();
        format!("{digits}e{exponent}").parse().ok().filter(|_| 2.0 * scatter > limit)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Cost {
    /// The FMU steps executed, replays and controls included, over the steps of one W0 run.
    pub runs: f64,
    /// How many batches of runs had to wait for one another.
    pub rounds: usize,
    /// The time that has passed since the command opened its store.
    pub seconds: f64,
}

impl Cost {
    /// All that `campaign` has executed, in runs of W0 through `scenarios`.
    pub fn so_far(campaign: &Campaign, workflow: &Workflow, scenarios: &[&Scenario]) -> Result<Self, PlanError> {
        let (cost, run_steps) = (campaign.cost(), campaign.steps_of(&engine::reference_runs(workflow, scenarios)?));
        Ok(Self {
            runs: cost.steps as f64 / run_steps.max(1) as f64,
            rounds: cost.rounds,
            seconds: campaign.age().as_secs_f64(),
        })
    }
}
