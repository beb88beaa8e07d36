//! KPIs and tubes: how W1 compares with W0, and whose share that is.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// One KPI in one scenario. All values are in the KPI's unit.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Kpi {
    pub scenario: String,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// The formula, as written in the workflow.
    pub expression: String,
    pub reference: f64,
    pub updated: f64,
    /// How far `updated` may lie from `reference`.
    pub limit: f64,
    pub within_tolerance: bool,
    /// Shapley values among the culprits. With `unexplained` they sum to the gap.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub shares: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shares_are: Option<ShareKind>,
    /// W1 minus W0 with the culprits, as measured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unexplained: Option<f64>,
    /// What each update does to W0 on its own, where that was run.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub alone: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<Requirement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<Requirement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<Expectation>,
    /// Earlier results of `regress`, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Night>,
}

impl Kpi {
    /// Updated minus reference.
    pub fn gap(&self) -> f64 {
        self.updated - self.reference
    }

    /// Whether a gate lets it through: the change is tolerated or intended, and W1 meets its requirements.
    pub fn passes(&self) -> bool {
        let accepted = self.within_tolerance || self.expect.as_ref().is_some_and(|expect| expect.met);
        accepted && [self.min, self.max].iter().flatten().all(|requirement| requirement.met)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ShareKind {
    /// Every mix of the culprits is known.
    Exact,
    Estimated,
}

/// A bound on W1's own value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Requirement {
    pub bound: f64,
    pub met: bool,
}

/// An intended change.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Expectation {
    pub change: [f64; 2],
    pub reason: String,
    pub met: bool,
}

/// A KPI's value in one run of `regress`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Night {
    /// An RFC 3339 time.
    pub date: String,
    pub reference: f64,
    pub value: f64,
    pub passed: bool,
}

/// One tolerance tube in one scenario.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Signal {
    pub scenario: String,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    pub within_tolerance: bool,
    /// W1's largest distance from the reference, as a multiple of the limit. Above 1 is outside the tube.
    pub excess: f64,
    /// When that is, in seconds.
    pub time: f64,
    /// The tube's half width there, in the signal's unit.
    pub limit: f64,
    /// The tube's tolerance along the time axis, in seconds.
    pub time_tolerance: f64,
    /// The excess that each update causes on its own, where that was run.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub alone: BTreeMap<String, f64>,
}

/// One signal of one scenario in W0 and W1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Curve {
    pub scenario: String,
    pub name: String,
    pub unit: Option<String>,
    pub reference: Trace,
    pub updated: Trace,
    /// Updated minus reference, taken before thinning.
    pub difference: Trace,
}

/// Points of a curve, thinned so that every peak survives.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    pub time: Vec<f64>,
    pub value: Vec<f64>,
}
