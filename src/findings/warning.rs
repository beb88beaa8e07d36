//! What the reader should know, though it did not stop the command.

use std::path::PathBuf;

use super::answer::{NoDetection, Structure};
use crate::compare::KpiResult;
use crate::engine::Mix;
use crate::workflow::{Handover, Measure};

#[derive(Clone, Debug)]
pub enum Warning {
    // From the loader, a run or a detector, which word their own.
    Relayed(String),

    // Of a diagnosis:
    // The modules do not repeat themselves, by so few tolerances that it does not matter.
    SmallScatter { modules: Mix, excess: f64 },
    // Culprits that run only together. It follows from the answer: see `Findings::all_warnings`.
    JointShare(Mix),
    DetectorsLeftOut(NoDetection),
    HandoverReplaced { error: String, by: Handover },
    RollbackFailed { module: String, error: String },
    ReplayEqualsRun { replay: String, switched: String },
    NoBundle { module: String, error: String },

    // Of `baseline`:
    UpdatesSetAside,
    NoCriteria,
    // The KPI still has an `expect`.
    ExpectRemains(String),
    RequirementBroken(Box<KpiResult>),
    // These scenarios were in the last baseline, and have not been run for this one.
    ApprovedUnrun(Vec<String>),
    // `readers` are still written for the first of the column's two units.
    LimitsInOldUnit { column: String, units: [String; 2], readers: Vec<String> },

    // Of `regress`:
    Updated(Mix),
    Restructured(Structure),
    UnitChanged { variable: String, units: Box<[Measure; 2]>, handling: UnitHandling },
    // In this scenario the approved files no longer give the approved values.
    Drifted(String),
    // The approved workflow does not run, and was approved with an older engine.
    OlderEngine,
    ScenarioAltered(String, Alteration),
    // `--fresh` has nothing to hold these KPIs and tubes to.
    NoEarlierResult { scenario: String, criteria: Vec<String> },
    Dropped { scenarios: Vec<String>, kpis: Vec<String>, tubes: Vec<String> },
    Laxer(Vec<String>),
    NoReference(Vec<String>),
    HistoryNotUpdated(String),

    // Of `accept`:
    CandidateIsReference(PathBuf),
    // The other updates that `with` brings along.
    Companions(Mix),
    // The results moved, though the candidate's replay did not differ.
    MovedWithoutDifference,

    // Of `sensitivity`:
    FewerSamplesThan(usize),
    SamplesLost { scenario: String, lost: usize, samples: usize, too_few_left: bool },
}

/// How `regress` deals with a variable that has another unit than when it was approved.
#[derive(Clone, Debug)]
pub enum UnitHandling {
    Inconvertible,
    /// This input gets the output's bare number.
    FeedsUnconverted(String),
    ReferenceConverted,
    /// For these KPIs and tubes, which are written for the approved unit.
    ConvertedBack(Vec<String>),
    ParameterInNewUnit,
    ParameterUnconverted,
    /// It is an input, fed by this column.
    Input(String),
}

/// How a scenario departs from the baseline.
#[derive(Clone, Copy, Debug)]
pub enum Alteration {
    New,
    Changed { table: bool, times: bool, parameters: bool },
}

impl Warning {
    pub fn relayed(texts: &[String]) -> Vec<Self> {
        texts.iter().cloned().map(Self::Relayed).collect()
    }
}
