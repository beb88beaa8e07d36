//! The runs behind a verdict, and what they cost.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::campaign::{self, Campaign};
use crate::engine::{self, PlanError};
use crate::workflow::{Scenario, Side, Workflow};

/// A plain run of W0 with some of the updates, in one scenario.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MixRun {
    pub role: Role,
    pub scenario: String,
    /// The modules at their updated version.
    pub updated: BTreeSet<String>,
    /// What it shows, or would show, as a sentence without a full stop.
    pub shows: String,
    /// Empty for a run that failed or is still to come.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kpis: Vec<Reading>,
    /// The shell command that repeats it. There is none for a mix that the workflow file cannot express.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// W0.
    Reference,
    /// W1.
    Updated,
    /// W0 with the explaining set, which reproduces W1.
    Reproduce,
    /// W1 without the explaining set, which reproduces W0.
    Revert,
    /// W0 with one update.
    Alone,
    /// Any other mix.
    Mix,
}

/// A KPI's value in one run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reading {
    pub name: String,
    pub value: f64,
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

/// Where a simulation failed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Failure {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    pub version: Side,
    pub scenario: String,
    /// Simulated seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<f64>,
    /// The module's last log lines.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub log: Vec<String>,
}

impl Failure {
    /// Of W1, where no call into an FMU is at fault.
    pub fn of_updated(module: Option<String>, scenario: String) -> Self {
        Self { module, version: Side::Updated, scenario, time: None, log: Vec::new() }
    }
}

impl From<&campaign::Failure> for Failure {
    fn from(failure: &campaign::Failure) -> Self {
        Self {
            module: Some(failure.module.clone()),
            version: failure.version,
            scenario: failure.scenario.clone(),
            time: Some(failure.time),
            log: failure.log.clone(),
        }
    }
}
