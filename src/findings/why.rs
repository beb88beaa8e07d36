//! When a culprit has its effect, and by which signals.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

/// How the shares of one KPI in one scenario build up.
#[derive(Clone, Debug)]
pub struct Timeline {
    pub scenario: String,
    pub kpi: String,
    pub times: Vec<f64>,
    /// By culprit, what has arisen of its share by each time. The last value is the share itself.
    pub shares: BTreeMap<String, Vec<f64>>,
    /// By phase and culprit, what arises in it.
    pub phases: IndexMap<String, BTreeMap<String, f64>>,
}

/// The outputs that carry a culprit's effect. With only these from the new version, a run gives the update's result,
/// and with only the others, the reference's.
#[derive(Clone, Debug, Default)]
pub struct Via {
    pub outputs: BTreeSet<String>,
    /// The steps from module to module on the shortest ways from them to what has moved, the nearest first.
    pub path: Vec<(String, String)>,
}
