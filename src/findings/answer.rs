//! The answer of a diagnosis. Each kind carries only what has been proven for it.

use std::collections::BTreeMap;

use super::causes::Causes;
use super::runs::NextRun;
use crate::campaign;
use crate::compare::{PairFailure, Replayed};
use crate::engine::Mix;
use crate::workflow::Side;

#[derive(Clone, Debug, Default)]
pub enum Answer {
    // Two plain runs show that the culprits account for the whole gap. `shares` is by scenario, then in the KPIs'
    // order.
    Explained {
        culprits: BTreeMap<String, Culprit>,
        shares: BTreeMap<String, Vec<Shares>>,
    },
    // Every KPI and tube holds.
    #[default]
    NoDiscrepancy,
    // No plain run has confirmed the suspects.
    Unconfirmed {
        suspects: Mix,
    },
    // Nobody is accused. `next` holds the runs that the budget did not allow.
    Inconclusive {
        reason: Reason,
        suspects: Mix,
        next: Vec<NextRun>,
    },
    // With the updates that are proven to make W1 fail.
    Failed(Failure, BTreeMap<String, Culprit>),
}

#[derive(Clone, Debug, Default)]
pub struct Culprit {
    /// The most that it moves a KPI or a tube on its own, in tolerances.
    pub effect: f64,
    /// Whether on its own it breaks a `min` or `max` that W0 meets.
    pub crosses: bool,
    /// What its two versions do differently on the same inputs.
    pub behaviour: Option<Replayed>,
    /// If they were asked for.
    pub causes: Option<Causes>,
    /// The folder that reproduces the difference for its supplier.
    pub bundle: Option<String>,
}

/// One KPI's change, by culprit.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shares {
    /// Shapley values.
    pub of: BTreeMap<String, f64>,
    /// Whether every mix of the culprits was run. Otherwise the shares are estimates.
    pub are_exact: bool,
    /// Of estimated shares: the lower and the higher of the culprit's effects when it is added first and last.
    pub bounds: BTreeMap<String, [f64; 2]>,
    /// What the culprits do to W0 together, as measured. The shares sum to it.
    pub total: f64,
}

/// Why an answer is inconclusive. An `excess` is in tolerances, and a bare text is the message of an error.
#[derive(Clone, Debug)]
pub enum Reason {
    // With what W0 and W1 cost, in runs.
    BudgetBelowPairs(f64),
    // W0 or W1 has failed or departed from the stored run, and has to run again.
    BudgetBelowRepeats,
    BudgetSpent,
    // With the modules that do not repeat themselves.
    BudgetSpentBeforeNoise(Mix),
    Noise { modules: Mix, excess: f64 },
    // The gap is no larger than what meaningless changes do.
    WithinScatter,
    // The model does not bear the runs that would test the effect of `updates`. With the error, if they fail.
    Untestable { updates: Mix, failure: Option<String> },
    // One and the same run both failed and succeeded.
    Erratic(String),
    MixFails(String),
    NoSuspects,
    // The run that should have reproduced `side` did not.
    ProofFailed { suspects: Mix, side: Side, excess: f64 },
    NoDetection(NoDetection),
    // The same files give other results. With the modules whose outputs differ first, if that is known.
    OutsideChange(Mix),
    // With the engine's corrections, the approved files give other values in these scenarios.
    EngineCorrected { scenarios: Vec<String>, has_other_changes: bool },
    // The gate's change is within tolerance once W0 is simulated anew.
    ApprovedValuesDrifted,
    // W0 cannot run these scenarios as they were approved, and has run today's.
    ScenarioNotKept(Vec<String>),
    // The baseline cannot tell whether W0 still gives the approved curves in these scenarios.
    NoApprovedCurves(Vec<String>),
    DiagnosisFailed(String),
    // These KPIs and tubes read what the approved workflow lacks.
    NoReference(Vec<String>),
}

/// Why the detectors have no answer.
#[derive(Clone, Debug)]
pub enum NoDetection {
    RunFailed(campaign::Failure),
    OverBudget,
    CannotSwitch(String),
    ControlFailed(String),
}

#[derive(Clone, Debug)]
pub enum Failure {
    Pair(PairFailure),
    // The detectors were the only method, and their run failed.
    SwitchedRun(campaign::Failure),
    // The workflow loads with the approved FMUs of `modules`, and has `problems` with today's.
    Misfit { modules: Vec<String>, scenario: String, problems: String },
}

impl Answer {
    /// Without suspects or further runs.
    pub fn inconclusive(reason: Reason) -> Self {
        Self::Inconclusive { reason, suspects: Mix::new(), next: Vec::new() }
    }

    /// Without culprits.
    pub fn failed(failure: Failure) -> Self {
        Self::Failed(failure, BTreeMap::new())
    }

    /// The proven culprits, by name.
    pub fn culprits(&self) -> &BTreeMap<String, Culprit> {
        static NONE: BTreeMap<String, Culprit> = BTreeMap::new();
        if let Self::Explained { culprits, .. } | Self::Failed(_, culprits) = self { culprits } else { &NONE }
    }

    pub fn culprit_mut(&mut self, name: &str) -> Option<&mut Culprit> {
        if let Self::Explained { culprits, .. } | Self::Failed(_, culprits) = self {
            culprits.get_mut(name)
        } else {
            None
        }
    }

    /// What reports list as `culprits`: the proven ones, or the suspects of an unconfirmed answer.
    pub fn named(&self) -> Vec<&String> {
        if let Self::Unconfirmed { suspects } = self {
            suspects.iter().collect()
        } else {
            self.culprits().keys().collect()
        }
    }
}

impl Reason {
    /// Whether a larger budget would let the search go on.
    pub fn is_budget(&self) -> bool {
        matches!(self, Self::BudgetSpent | Self::BudgetSpentBeforeNoise(_))
    }

    /// Whether it is that a change may be only the system's scatter.
    pub fn is_scatter(&self) -> bool {
        matches!(self, Self::WithinScatter | Self::Untestable { .. })
    }
}
