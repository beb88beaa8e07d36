//! What `diagnose`, `regress` and `detect` found. Serialised, this is `report.json`; every other report renders it.

mod gates;
mod modules;
mod runs;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

pub use gates::{Curve, Expectation, Kpi, Night, Requirement, ShareKind, Signal, Trace};
pub use modules::{Edge, FmuFile, Module, Replayed, Status};
pub use runs::{Cost, Failure, MixRun, Reading, Role};

use crate::{detect, engine};

/// The version of `report.json`.
pub const FORMAT: u32 = 1;

/// The result of a study. Names are sorted, and keys that do not apply are left out of the JSON.
#[derive(Clone, Debug, Serialize)]
pub struct Findings {
    /// The version of this format.
    pub format: u32,
    /// The answer.
    pub verdict: Verdict,
    /// Why the verdict is `inconclusive` or `failed`, as a sentence without a full stop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The run that made the verdict `failed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// The proven culprits under `explained`, the detectors' suspects under `unconfirmed`, and otherwise empty.
    pub culprits: BTreeSet<String>,
    /// Under `inconclusive`: where the evidence so far points. This accuses nobody.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub suspects: BTreeSet<String>,
    /// The modules that gave different outputs on the same inputs.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unrepeatable: BTreeSet<String>,
    /// Every module, and `platform` when the solver settings changed.
    pub modules: BTreeMap<String, Module>,
    /// Each KPI in each scenario.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kpis: Vec<Kpi>,
    /// Each tolerance tube in each scenario.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub signals: Vec<Signal>,
    /// The detectors' evidence.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub detectors: Vec<detect::Finding>,
    /// The kind of replay table that the detectors read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<engine::ReplayKind>,
    /// The plain runs that the verdict rests on: W0, W1, the two proving runs, then the others.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<MixRun>,
    /// Under `inconclusive`: the runs that would come next.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub next_runs: Vec<MixRun>,
    /// What was simulated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    /// What the reader should know, though it did not stop the study.
    pub warnings: Vec<String>,
    /// The workflow file, as the user named it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<String>,
    /// The methods that were asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub methods: Vec<String>,
    /// Whether the gate of `regress` passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passed: Option<bool>,
    /// Why the baseline of `regress` was approved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline_reason: Option<String>,
    /// The workflow's wiring.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edges: Vec<Edge>,
    /// The signals under the KPIs and tubes, and the culprits' outputs, thinned for plots.
    #[serde(skip)]
    pub curves: Vec<Curve>,
}

/// The answer of a study.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Two plain runs show that a set of updates accounts for the whole gap.
    Explained,
    /// Every KPI and tube holds.
    NoDiscrepancy,
    /// Detectors name suspects, and no plain run has confirmed them.
    Unconfirmed,
    /// A control failed, the budget ran out, or no set of updates explains the gap.
    Inconclusive,
    /// W0 or W1 did not run to its end.
    Failed,
}

impl Findings {
    /// Findings that hold nothing but `verdict`.
    pub fn new(verdict: Verdict) -> Self {
        Self {
            format: FORMAT,
            verdict,
            reason: None,
            failure: None,
            culprits: BTreeSet::new(),
            suspects: BTreeSet::new(),
            unrepeatable: BTreeSet::new(),
            modules: BTreeMap::new(),
            kpis: Vec::new(),
            signals: Vec::new(),
            detectors: Vec::new(),
            replay: None,
            runs: Vec::new(),
            next_runs: Vec::new(),
            cost: None,
            warnings: Vec::new(),
            workflow: None,
            methods: Vec::new(),
            passed: None,
            baseline_reason: None,
            edges: Vec::new(),
            curves: Vec::new(),
        }
    }

    /// Makes the verdict `failed`.
    pub fn fail(&mut self, reason: String, failure: Failure) {
        (self.verdict, self.reason, self.failure) = (Verdict::Failed, Some(reason), Some(failure));
    }
}
