//! The checks of a delivery, their levels and their results.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use crate::workflow::Workflow;
use crate::workflow::acceptance::Level;

/// In the order of the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Name {
    Archive,
    Standard,
    Interface,
    Capabilities,
    Simulation,
    Repeatability,
    Instances,
    StateSaving,
    StepSize,
    Cpu,
    Replay,
    Kpis,
    Signals,
}

impl Name {
    /// Scripts rely on these words.
    pub fn word(self) -> &'static str {
        match self {
            Self::Archive => "archive",
            Self::Standard => "standard",
            Self::Interface => "interface",
            Self::Capabilities => "capabilities",
            Self::Simulation => "simulation",
            Self::Repeatability => "repeatability",
            Self::Instances => "instances",
            Self::StateSaving => "state_saving",
            Self::StepSize => "step_size",
            Self::Cpu => "cpu",
            Self::Replay => "replay",
            Self::Kpis => "kpis",
            Self::Signals => "signals",
        }
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.word())
    }
}

/// What a check found, as a sentence without a full stop.
#[derive(Clone, Debug)]
pub enum Finding {
    Passed(String),
    Failed(String),
    NotMade(String),
}

#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub name: Name,
    /// Never true for a check that was not made.
    pub passed: bool,
    pub detail: String,
    pub made: bool,
    pub level: Level,
}

impl Check {
    pub fn rejects(&self) -> bool {
        !self.passed && self.level == Level::Reject
    }
}

/// Every check that the workflow asks for, with what has been found so far.
pub struct Checklist {
    levels: BTreeMap<Name, Level>,
    found: BTreeMap<Name, Finding>,
}

impl Checklist {
    pub fn of(workflow: &Workflow) -> Self {
        let settings = &workflow.document.accept;
        let mut levels = BTreeMap::from([
            (Name::Standard, settings.standard),
            (Name::Capabilities, settings.capabilities),
            (Name::Instances, settings.instances),
            (Name::StateSaving, settings.state_saving),
            (Name::StepSize, settings.step_size),
            (Name::Cpu, settings.cpu),
            (Name::Replay, settings.replay),
        ]);
        let always = [Name::Archive, Name::Interface, Name::Simulation, Name::Repeatability].into_iter();
        let kpis = (!workflow.kpis.is_empty()).then_some(Name::Kpis);
        let signals = (!workflow.signals.is_empty()).then_some(Name::Signals);
        levels.extend(always.chain(kpis).chain(signals).map(|name| (name, Level::Reject)));
        Self { levels, found: BTreeMap::new() }
    }

    pub fn wants(&self, name: Name) -> bool {
        self.levels.get(&name).is_some_and(|level| *level != Level::Skip)
    }

    pub fn enter(&mut self, name: Name, finding: Finding) {
        self.found.insert(name, finding);
    }

    pub fn has_passed(&self, name: Name) -> bool {
        matches!(self.found.get(&name), Some(Finding::Passed(_)))
    }

    pub fn skipped(&self) -> Vec<Name> {
        self.levels.keys().copied().filter(|name| !self.wants(*name)).collect()
    }

    /// A check that has no finding was stopped by the first of those that the others depend on.
    pub fn checks(&self) -> Vec<Check> {
        let obstacles = [
            (Name::Archive, "the file cannot be run"),
            (Name::Simulation, "the candidate did not run to the end"),
            (Name::Repeatability, "the candidate does not repeat itself"),
        ];
        let has_failed = |name: &Name| matches!(self.found.get(name), Some(Finding::Failed(_)));
        let obstacle = obstacles.into_iter().find(|(name, _)| has_failed(name));
        let obstacle =
            Finding::NotMade(obstacle.map_or("the candidate does not fit the workflow", |(_, why)| why).into());
        let check = |(&name, &level): (&Name, &Level)| {
            let (passed, made, detail) = match self.found.get(&name).unwrap_or(&obstacle) {
                Finding::Passed(detail) => (true, true, detail.clone()),
                Finding::Failed(detail) => (false, true, detail.clone()),
                Finding::NotMade(why) => (false, false, format!("not checked, because {why}")),
            };
            Check { name, passed, detail, made, level }
        };
        self.levels.iter().filter(|(name, _)| self.wants(**name)).map(check).collect()
    }
}

/// Failed with the first few of `faults`, or else passed.
pub fn verdict(faults: Vec<String>, passed: impl Into<String>) -> Finding {
    const LISTED: usize = 12;
    let rest = faults.len().saturating_sub(LISTED);
    let listed: Vec<String> =
        faults.into_iter().take(LISTED).chain((rest > 0).then(|| format!("and {rest} more"))).collect();
    if listed.is_empty() { Finding::Passed(passed.into()) } else { Finding::Failed(listed.join("; ")) }
}
