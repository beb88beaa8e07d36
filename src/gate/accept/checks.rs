//! The checks of a delivery, their levels and what they find.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::campaign::Failure;
use crate::compare::difference::Divergence;
use crate::compare::{KpiResult, NoValue, Replayed, TubeResult};
use crate::fmu::Interface;
use crate::workflow::Workflow;
use crate::workflow::acceptance::{Level, Settings};
use crate::workflow::time::Seconds;
use crate::workflow::tolerance::Tolerance;

/// In the order of the report. Scripts rely on the serialised words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckName {
    Archive,
    Standard,
    Interface,
    Capabilities,
    Simulation,
    Cleanup,
    Repeatability,
    Instances,
    StateSaving,
    StepSize,
    Experiments,
    Cpu,
    Replay,
    Kpis,
    Signals,
}

/// What a check found. It has passed if its lists of faults are empty.
#[derive(Clone, Debug)]
pub enum Finding {
    NotMade(Obstacle),
    // The check does not apply, and so neither passes nor fails.
    NoStateSaving,
    // The FMI version and the interface that it runs with, or the error.
    Archive(Result<(String, Interface), String>),
    // Of the checks that read the description, as the linter and the loader word them.
    Described(Vec<String>),
    // Each failure, and whether it was in the whole workflow and not on recorded inputs.
    Simulation(Vec<(Failure, bool)>),
    // What went wrong after the last row.
    Cleanup(Option<Failure>),
    // By scenario.
    Repeatability(Vec<(String, Departure)>),
    Instances { in_own_processes: bool, scenario: String, departure: Option<Departure> },
    StateSaving(Option<Departure>),
    // The module's step, and the shorter one.
    StepSize { steps: [Seconds; 2], tolerance: Tolerance, effect: StepEffect },
    // Each experiment by its name, with what is wrong in it.
    Experiments(Vec<(String, Vec<ExperimentFault>)>),
    // In seconds of processor time.
    Cpu { candidate: f64, reference: f64, most_ratio: f64, is_too_slow: bool },
    Replay(Vec<Replayed>),
    Kpis(Vec<KpiResult>, Vec<NoValue>),
    Tubes(Vec<TubeResult>, Vec<NoValue>),
}

/// How a run of the candidate departs from another that it should equal.
#[derive(Clone, Debug)]
pub enum Departure {
    Stopped(Failure),
    Differs(Divergence),
    LastDigits,
}

#[derive(Clone, Debug)]
pub enum StepEffect {
    Stopped(Failure),
    WithinTolerance,
    // The outputs that move by much more than the reference's do, each with how far that one moves.
    Large { scenario: String, outputs: Vec<(Divergence, f64)> },
}

/// Why a shipped experiment does not give its shipped results.
#[derive(Clone, Debug)]
pub enum ExperimentFault {
    // With the error.
    Unusable(String),
    Stopped(Failure),
    Differs { output: String, time: f64, shipped: f64, actual: f64 },
}

/// Why a check was not made.
#[derive(Clone, Copy, Debug)]
pub enum Obstacle {
    UnusableFile,
    Misfit,
    Stopped,
    Unrepeatable,
    ConstantOutputs,
    NoReferenceReplay,
    UnrecordedInputs,
    StepTooShort(Seconds),
    OneSeat,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub name: CheckName,
    pub level: Level,
    pub finding: Finding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckResult {
    Passed,
    NotApplicable,
    NotMade,
    Failed,
    Warning,
}

impl Finding {
    /// Never true of a check that was not made.
    pub fn passed(&self) -> bool {
        match self {
            Self::NotMade(_) | Self::NoStateSaving | Self::StepSize { effect: StepEffect::Stopped(_), .. } => false,
            Self::StepSize { effect: StepEffect::WithinTolerance, .. } => true,
            Self::StepSize { effect: StepEffect::Large { outputs, .. }, .. } => outputs.is_empty(),
            Self::Archive(usable) => usable.is_ok(),
            Self::Described(faults) => faults.is_empty(),
            Self::Simulation(failures) => failures.is_empty(),
            Self::Cleanup(fault) => fault.is_none(),
            Self::Repeatability(departures) => departures.is_empty(),
            Self::Instances { departure, .. } | Self::StateSaving(departure) => departure.is_none(),
            Self::Experiments(all) => all.iter().all(|(_, faults)| faults.is_empty()),
            Self::Cpu { is_too_slow, .. } => !is_too_slow,
            Self::Replay(differing) => differing.is_empty(),
            Self::Kpis(failed, valueless) => failed.is_empty() && valueless.is_empty(),
            Self::Tubes(failed, valueless) => failed.is_empty() && valueless.is_empty(),
        }
    }
}

impl Check {
    pub fn result(&self) -> CheckResult {
        match self {
            _ if self.passed() => CheckResult::Passed,
            _ if !self.applies() => CheckResult::NotApplicable,
            _ if !self.was_made() => CheckResult::NotMade,
            _ if self.rejects() => CheckResult::Failed,
            _ => CheckResult::Warning,
        }
    }

    pub fn passed(&self) -> bool {
        self.finding.passed()
    }

    pub fn was_made(&self) -> bool {
        !matches!(self.finding, Finding::NotMade(_) | Finding::NoStateSaving)
    }

    pub fn applies(&self) -> bool {
        !matches!(self.finding, Finding::NoStateSaving)
    }

    /// Whether it applies and has not passed.
    pub fn objects(&self) -> bool {
        self.applies() && !self.passed()
    }

    pub fn rejects(&self) -> bool {
        self.objects() && self.level == Level::Reject
    }
}

/// Every check that the workflow asks for, with what has been found so far.
pub struct Checklist {
    levels: BTreeMap<CheckName, Level>,
    found: BTreeMap<CheckName, Finding>,
}

impl Checklist {
    pub fn of(workflow: &Workflow) -> Self {
        let kpis = (!workflow.kpis.is_empty()).then_some(CheckName::Kpis);
        let signals = (!workflow.signals.is_empty()).then_some(CheckName::Signals);
        Self::with(&workflow.document.accept, kpis.into_iter().chain(signals))
    }

    fn with(settings: &Settings, criteria: impl IntoIterator<Item = CheckName>) -> Self {
        let mut levels = BTreeMap::from([
            (CheckName::Standard, settings.standard),
            (CheckName::Capabilities, settings.capabilities),
            (CheckName::Cleanup, settings.cleanup),
            (CheckName::Instances, settings.instances),
            (CheckName::StateSaving, settings.state_saving),
            (CheckName::StepSize, settings.step_size),
            (CheckName::Experiments, settings.experiments),
            (CheckName::Cpu, settings.cpu),
            (CheckName::Replay, settings.replay),
        ]);
        let always =
            [CheckName::Archive, CheckName::Interface, CheckName::Simulation, CheckName::Repeatability].into_iter();
        levels.extend(always.chain(criteria).map(|name| (name, Level::Reject)));
        Self { levels, found: BTreeMap::new() }
    }

    /// The checks that need no reference and no workflow.
    pub fn for_first_delivery() -> Self {
        let mut checklist = Self::with(&Settings::default(), []);
        let comparing = [CheckName::Interface, CheckName::Capabilities, CheckName::Cpu, CheckName::Replay];
        checklist.levels.retain(|name, _| !comparing.contains(name));
        checklist
    }

    /// For a check whose finding is not sure enough to reject a delivery.
    pub fn only_warn(&mut self, name: CheckName) {
        self.levels.entry(name).and_modify(|level| *level = if *level == Level::Reject { Level::Warn } else { *level });
    }

    pub fn wants(&self, name: CheckName) -> bool {
        self.levels.get(&name).is_some_and(|level| *level != Level::Skip)
    }

    pub fn enter(&mut self, name: CheckName, finding: Finding) {
        self.found.insert(name, finding);
    }

    pub fn has_passed(&self, name: CheckName) -> bool {
        self.found.get(&name).is_some_and(Finding::passed)
    }

    pub fn skipped(&self) -> Vec<CheckName> {
        self.levels.keys().copied().filter(|name| !self.wants(*name)).collect()
    }

    /// A check that has no finding was stopped by the first of those that the others depend on.
    pub fn checks(&self) -> Vec<Check> {
        let obstacles = [
            (CheckName::Archive, Obstacle::UnusableFile),
            (CheckName::Simulation, Obstacle::Stopped),
            (CheckName::Repeatability, Obstacle::Unrepeatable),
        ];
        let first = obstacles.into_iter().find(|(name, _)| self.found.get(name).is_some_and(|found| !found.passed()));
        let not_made = Finding::NotMade(first.map_or(Obstacle::Misfit, |(_, obstacle)| obstacle));
        let check =
            |(&name, &level)| Check { name, level, finding: self.found.get(&name).unwrap_or(&not_made).clone() };
        // Few FMUs ship experiments.
        let is_due = |name: &CheckName| *name != CheckName::Experiments || self.found.contains_key(name);
        self.levels.iter().filter(|(name, _)| self.wants(**name) && is_due(name)).map(check).collect()
    }
}
