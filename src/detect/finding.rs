//! What a detector answers.

use std::collections::BTreeMap;

use serde::Serialize;

use super::calibration::level;
use super::{Method, MixedDmd, Nodyn, ReplayResult};

/// One detector's answer and its evidence.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The detector that answered.
    pub method: Method,
    /// The modules that behave differently, sorted. There may be none.
    pub faulty: Vec<String>,
    /// False when the tables allow no full answer with a known error rate. Then a module that is not in `faulty` is
    /// not cleared, and a warning says why.
    pub calibrated: bool,
    /// Each module's p-value: for NoDyn the smallest in the paper's regression, and otherwise that behind `faulty`.
    pub p_values: BTreeMap<String, f64>,
    #[serde(flatten)]
    pub(crate) evidence: Evidence,
}

/// What only one detector has to show.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Evidence {
    Nodyn(Box<Nodyn>),
    MixedDmd(Box<MixedDmd>),
    Wiring {},
}

impl Finding {
    /// The modules that the paper's own rule names, if the detector is from the paper. It has no known error rate.
    pub fn published(&self) -> Option<&[String]> {
        match &self.evidence {
            Evidence::Nodyn(nodyn) => Some(&nodyn.published_rule),
            Evidence::MixedDmd(dmd) => dmd.ranking.first().map(|best| &*best.modules),
            Evidence::Wiring {} => None,
        }
    }

    /// NoDyn's finding. It is calibrated unless some module is left unclear.
    pub(crate) fn of_nodyn(modules: &[String], nodyn: Nodyn) -> Self {
        let faulty =
            nodyn.readings.iter().filter(|(_, result)| result.is_faulty()).map(|(name, _)| name.clone()).collect();
        let calibrated = nodyn.readings.values().all(|result| *result != ReplayResult::Unclear);
        let p_values = nodyn.regression.smallest_p_values(modules);
        Self { method: Method::Nodyn, faulty, calibrated, p_values, evidence: Evidence::Nodyn(Box::new(nodyn)) }
    }

    /// `tests` has each tested module's position and p-value. With none, the finding is not calibrated.
    pub(crate) fn of_tests(method: Method, modules: &[String], tests: &[(usize, f64)], evidence: Evidence) -> Self {
        let p_values: BTreeMap<String, f64> =
            tests.iter().map(|&(module, p_value)| (modules[module].clone(), p_value)).collect();
        let faulty = p_values.iter().filter(|(_, p)| **p <= level(tests.len())).map(|(name, _)| name.clone()).collect();
        Self { method, faulty, calibrated: !tests.is_empty(), p_values, evidence }
    }
}

/// The answers of all detectors that ran.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Detection {
    /// The modules that were switched.
    pub modules: Vec<String>,
    /// One per detector.
    pub findings: Vec<Finding>,
    /// What was left out or could not be done, and why.
    pub warnings: Vec<String>,
}

impl Detection {
    /// The answer of the most reliable detector that has one: NoDyn, then the wiring test, then MixED-DMD.
    pub fn suspects(&self) -> Option<&[String]> {
        let answer = |method| self.findings.iter().find(|finding| finding.method == method && finding.calibrated);
        let best = [Method::Nodyn, Method::Wiring, Method::MixedDmd].into_iter().find_map(answer);
        best.or_else(|| self.findings.iter().find(|finding| !finding.faulty.is_empty())).map(|finding| &*finding.faulty)
    }
}
