//! The nightly gate, and the gates for deliveries.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::diagnosis::Diagnosis;
use super::error::Error;
use super::options::Options;
use super::report::Report;
use super::statuses::{CheckName, CheckResult, Decision, Ruling};
use crate::commands;
use crate::gate::accept::{self, Delivery};
use crate::gate::baseline::Baseline;
use crate::gate::bisect::Series;
use crate::gate::regress::regress;
use crate::report::findings::Command;
use crate::report::{self, sentences};

/// The gates of a workflow file. Each call reads the file anew, ignores its `update` keys, and blocks.
#[derive(Clone, Debug)]
pub struct Gates {
    workflow: PathBuf,
    options: Options,
}

/// A new baseline.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Approval {
    /// The file to commit.
    pub file: PathBuf,
    /// The approved values, by scenario and then by KPI.
    pub kpis: BTreeMap<String, BTreeMap<String, f64>>,
    /// What may not be meant.
    pub warnings: Vec<String>,
}

/// The result of a night.
#[derive(Debug)]
#[non_exhaustive]
#[must_use]
pub struct Regression {
    /// Whether the gate passes.
    pub ruling: Ruling,
    /// What has moved since the approval, and which changes did it.
    pub diagnosis: Diagnosis,
}

/// The result of a delivery's checks.
#[derive(Debug)]
#[non_exhaustive]
#[must_use]
pub struct Acceptance {
    /// Whether it is accepted.
    pub decision: Decision,
    /// The checks that the workflow has not turned off.
    pub checks: Vec<Check>,
    /// The folder for the supplier, under [`Options::bundles`].
    pub bundle: Option<PathBuf>,
    /// What each check found.
    pub report: Report,
}

/// One check of a delivery.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Check {
    /// Which one.
    pub name: CheckName,
    /// How it ended.
    pub result: CheckResult,
    /// Whether it stands against the delivery. So can one that was not made.
    pub rejects: bool,
}

/// Where a series of deliveries starts to fail.
#[derive(Debug)]
#[non_exhaustive]
pub struct Bisection {
    /// False if no delivery runs, or a diagnosis has not confirmed the failure. Neither path is set then.
    pub is_conclusive: bool,
    /// The last delivery that passes before the first that fails.
    pub last_passing: Option<PathBuf>,
    /// The first delivery that fails.
    pub first_failing: Option<PathBuf>,
    /// Each delivery's result, and what changed.
    pub report: Report,
}

impl Gates {
    /// Reads nothing yet, since a workflow that no longer loads is a finding of [`Gates::regress`].
    pub fn new(workflow: impl Into<PathBuf>, options: Options) -> Self {
        Self { workflow: workflow.into(), options }
    }

    /// Approves the workflow as it is on disk, or `only` these changes if any are given.
    ///
    /// # Errors
    /// When the workflow has mistakes, or does not run.
    pub fn approve(&self, only: &[&str], reason: Option<&str>) -> Result<Approval, Error> {
        let Self { workflow, options } = self;
        let only: Vec<String> = only.iter().map(|&name| name.into()).collect();
        let open = || options.campaign(workflow);
        let approval = commands::approve(workflow, &options.scenarios, &only, reason.map(Into::into), open)?;
        let kpis = (approval.baseline.scenarios.into_iter())
            .map(|(name, scenario)| (name, scenario.kpis.into_iter().map(|(name, kpi)| (name, kpi.value)).collect()));
        Ok(Approval {
            file: approval.file.into(),
            kpis: kpis.collect(),
            warnings: sentences::warnings(&approval.warnings),
        })
    }

    /// Holds the workflow on disk to its baseline, and diagnoses what fails.
    ///
    /// # Errors
    /// When there is no baseline, the workflow has mistakes of its own, or the machine fails.
    pub fn regress(&self) -> Result<Regression, Error> {
        let Self { workflow, options } = self;
        let (out, baseline, campaign) =
            (options.out(workflow)?, Baseline::read(workflow)?, options.campaign(workflow)?);
        let night = regress(workflow, &options.scenarios, &baseline, &campaign, options.terms(), out, None)?;
        let diagnosis = Diagnosis::new(&night.diagnosis.findings, Command::Regress(&night))?;
        Ok(Regression { ruling: Ruling::of(night.ruling), diagnosis })
    }

    /// Accepts or rejects a new FMU for one module.
    ///
    /// # Errors
    /// When the workflow has mistakes or does not run, or the file is missing. A faulty FMU is rejected instead.
    pub fn accept(&self, module: &str, candidate: impl AsRef<Path>) -> Result<Acceptance, Error> {
        let Self { workflow, options } = self;
        let delivery = Delivery::new(workflow, module, candidate.as_ref(), &options.scenarios)?;
        let (out, campaign) = (options.out(workflow)?, options.campaign(workflow)?);
        Acceptance::new(&accept::accept(&delivery, &campaign, options.terms(), out)?)
    }

    /// Makes the checks that need no reference and no workflow.
    ///
    /// # Errors
    /// When the file is missing.
    pub fn accept_first(candidate: impl AsRef<Path>, options: &Options) -> Result<Acceptance, Error> {
        Acceptance::new(&commands::accept_first(candidate.as_ref(), |workflow| options.campaign(workflow))?)
    }

    /// Finds the first of a module's deliveries that fails. Give the oldest first.
    ///
    /// # Errors
    /// When the workflow has mistakes or does not run, or a file is missing.
    pub fn bisect(&self, module: &str, deliveries: &[impl AsRef<Path>]) -> Result<Bisection, Error> {
        let Self { workflow, options } = self;
        let deliveries: Vec<PathBuf> = deliveries.iter().map(|path| path.as_ref().into()).collect();
        let series = Series::new(workflow, module, &deliveries, &options.scenarios)?;
        let campaign = options.campaign(workflow)?;
        let found = series.bisect(&campaign, options.terms())?;
        let path = |at: Option<usize>| at.filter(|_| found.is_conclusive()).map(|at| found.deliveries[at].0.clone());
        Ok(Bisection {
            is_conclusive: found.is_conclusive(),
            last_passing: path(found.last_passing),
            first_failing: path(found.first_failing),
            report: Report::new(report::Report::of_bisection(&found))?,
        })
    }
}

impl Acceptance {
    fn new(found: &accept::Acceptance) -> Result<Self, Error> {
        let check = |it: &accept::Check| Check {
            name: CheckName::of(it.name),
            result: CheckResult::of(it.result()),
            rejects: it.rejects(),
        };
        Ok(Self {
            decision: Decision::of(found.decision()),
            checks: found.checks.iter().map(check).collect(),
            bundle: found.bundle.as_ref().map(Into::into),
            report: Report::new(report::Report::of_acceptance(found))?,
        })
    }
}
