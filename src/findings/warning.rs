//! What the reader should know, though it did not stop the command.

use std::path::PathBuf;

use super::answer::NoDetection;
use crate::compare::KpiResult;
use crate::compare::Pair;
use crate::engine::Mix;
use crate::workflow::{Change, Handover, Measure, Workflow};

#[derive(Clone, Debug)]
pub enum Warning {
    // From the loader, a run or a detector, which word their own.
    Relayed(String),

    // Of a diagnosis:
    // W1 has ended at the first of these times, and W0 at the second.
    TubesCutShort { scenario: String, ends: [f64; 2] },
    // The modules do not repeat themselves, by so few tolerances that it does not matter.
    SmallNoise { modules: Mix, excess: f64 },
    // Culprits that run only together. It follows from the answer: see `Findings::all_warnings`.
    JointShare(Mix),
    DetectorsLeftOut(NoDetection),
    HandoverReplaced { error: String, by: Handover },
    RollbackFailed { module: String, error: String },
    ReplayEqualsRun { replay: String, switched: String },
    NoBundle { module: String, error: String },
    // These files are read from the disk, since that Git revision does not have them.
    NotInRevision { revision: String, files: Vec<String> },
    NotShipped(NotShipped),

    // Of `baseline`:
    UpdatesSetAside,
    NoCriteria,
    // The `expect` of these KPIs has been approved, and passes nothing any more.
    ExpectSpent(Vec<String>),
    RequirementBroken(Box<KpiResult>),
    // These scenarios were in the last baseline, and have not been run for this one.
    ApprovedUnrun(Vec<String>),
    // The changes that `--only` has left out.
    NotApproved(Mix),
    // `readers` are still written for the first of the column's two units.
    LimitsInOldUnit { column: String, units: [String; 2], readers: Vec<String> },

    // Of `regress`:
    Updated(Mix),
    // One that is no update, and no culprit.
    Changed(Change),
    UnitChanged { variable: String, units: Box<[Measure; 2]>, handling: UnitHandling },
    // In this scenario the approved files no longer give the approved values.
    Drifted(String),
    // The approved workflow does not run, and was approved with an older engine.
    OlderEngine,
    ScenarioNew(String),
    // The store has no approved table to hold these KPIs and tubes to.
    NoEarlierResult { scenario: String, criteria: Vec<String> },
    Dropped { scenarios: Vec<String>, kpis: Vec<String>, tubes: Vec<String> },
    Laxer(Vec<String>),
    Edited(Edit),
    // The modules' former names, and today's.
    Renamed(Vec<(String, String)>),
    // The diagnosis has started from W0 with these updates, which do what was intended.
    ReferenceHasIntended(Mix),
    NoReference(Vec<String>),
    HistoryNotUpdated(String),

    // Of `accept`:
    CandidateIsReference(PathBuf),
    // A first delivery, which runs while its inputs stay at their start values.
    FailsOnMovingInputs(crate::campaign::Failure),
    // The other updates that `with` brings along.
    Companions(Mix),
    // The candidate has run with these parameters and files of the module's `update`.
    UpdateApplied(Vec<String>),
    // The results moved, though the candidate's replay did not differ.
    MovedWithoutDifference,

    // Of `bisect`: its deliveries have been put in the order of their versions, or have none to go by.
    SeriesOrdered,
    SeriesAsGiven,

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
    ParameterUnconverted,
    /// It is an input, fed by this column.
    Input(String),
}

/// Why `--ship` has written no workflow.
#[derive(Clone, Debug)]
pub enum NotShipped {
    NothingPasses,
    /// Some KPI or tube cannot be judged.
    NoReference,
    Unwritable(String),
    /// As a file of its own, the mix gives other results.
    OtherResults,
}

/// How a KPI or a tube departs from the baseline.
#[derive(Clone, Debug)]
pub struct Edit {
    pub is_tube: bool,
    pub name: String,
    /// Each key with its approved value and today's. None for a KPI or tube that is new.
    pub keys: Vec<(&'static str, [String; 2])>,
}

impl Warning {
    /// Whether a gate's pass means less with it. Such a warning is part of the gate's answer.
    pub fn qualifies_a_pass(&self) -> bool {
        use Warning::*;
        matches!(
            self,
            UpdatesSetAside
                | TubesCutShort { .. }
                | ExpectSpent(_)
                | Changed(_)
                | Self::NotShipped(_)
                | UnitChanged { .. }
                | Drifted(_)
                | ScenarioNew(_)
                | NoEarlierResult { .. }
                | Dropped { .. }
                | Laxer(_)
                | Edited(_)
                | Renamed(_)
                | NoReference(_)
                | CandidateIsReference(_)
                | Companions(_)
                | UpdateApplied(_)
                | FailsOnMovingInputs(_)
                | ReferenceHasIntended(_)
        )
    }

    /// For the scenario whose tubes have been compared over the smallest part of W0, if that is not all of it.
    pub fn tubes_cut_short(workflow: &Workflow, pairs: &[Pair]) -> Option<Self> {
        let with_tubes =
            pairs.iter().filter(|pair| pair.result.is_ok() && !workflow.criteria(pair.scenario()).signals.is_empty());
        let ends = |pair: &Pair| [&pair.updated, &pair.reference].map(|run| run.span()[1]);
        let shorter =
            with_tubes.map(|pair| (pair.scenario().to_owned(), ends(pair))).filter(|(_, [new, old])| new < old);
        let (scenario, ends) = shorter.min_by(|(_, a), (_, b)| (a[0] / a[1]).total_cmp(&(b[0] / b[1])))?;
        Some(Self::TubesCutShort { scenario, ends })
    }

    pub fn relayed(texts: &[String]) -> Vec<Self> {
        texts.iter().cloned().map(Self::Relayed).collect()
    }
}
