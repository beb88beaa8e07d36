//! Loading a workflow, and diagnosing it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::error::Error;
use crate::campaign::{self, Campaign, Executor};
use crate::diagnose;
use crate::findings::Answer;
use crate::os::Launcher;
use crate::report::Report;
use crate::report::findings::rows::KpiRow;
use crate::report::findings::{Command, View};
use crate::workflow;

/// A checked workflow: W0, and the updates that make W1.
#[derive(Clone, Debug)]
pub struct Workflow(workflow::Workflow);

/// Where the FMUs' native code runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Runner {
    /// In worker processes of the `adioss` program at this path, which must be of the same version as this library.
    /// A crash or a hang is then a finding.
    Workers(PathBuf),
    /// In the calling process, one run after another. An FMU that crashes or hangs takes the caller with it, and one
    /// that needs a process of its own is refused.
    InProcess,
}

/// How to diagnose. Whatever is not set is as on the command line.
#[derive(Clone, Debug)]
pub struct Options {
    runner: Runner,
    store: Option<PathBuf>,
    jobs: Option<usize>,
    timeout: Option<Duration>,
    budget: Option<f64>,
    scenarios: Vec<String>,
}

impl Options {
    /// The defaults, with runs done by `runner`.
    pub fn new(runner: Runner) -> Self {
        Self { runner, store: None, jobs: None, timeout: None, budget: None, scenarios: Vec::new() }
    }

    /// Keeps runs in this folder, and not in `.adioss` beside the workflow.
    #[must_use]
    pub fn store(self, folder: impl Into<PathBuf>) -> Self {
        Self { store: Some(folder.into()), ..self }
    }

    /// Uses this many cores, and not all.
    #[must_use]
    pub fn jobs(self, jobs: usize) -> Self {
        Self { jobs: Some(jobs), ..self }
    }

    /// Limits one call into an FMU, when workers run it.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Spends at most this many runs of W0.
    #[must_use]
    pub fn budget(self, runs: f64) -> Self {
        Self { budget: Some(runs), ..self }
    }

    /// Takes only the scenarios that are named in this way, and not all.
    #[must_use]
    pub fn scenario(mut self, name: impl Into<String>) -> Self {
        self.scenarios.push(name.into());
        self
    }
}

impl Workflow {
    /// Reads a workflow file, the descriptions of its FMUs and its tables. No FMU code runs.
    ///
    /// # Errors
    /// Lists every mistake in the file, each with its line.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        workflow::Workflow::load(path.as_ref()).map(Self).map_err(Error::of_study)
    }

    /// The modules' names, in the file's order.
    pub fn modules(&self) -> impl Iterator<Item = &str> {
        self.0.modules.iter().map(|module| module.name.as_str())
    }

    /// The scenarios' names, in the file's order.
    pub fn scenarios(&self) -> impl Iterator<Item = &str> {
        self.0.scenarios.iter().map(|scenario| scenario.name.as_str())
    }

    /// What is allowed but may not be meant, such as an unconnected input.
    pub fn warnings(&self) -> &[String] {
        &self.0.warnings
    }

    /// Names the updates that moved a KPI or a tube. It blocks, so call it outside any async runtime's threads.
    ///
    /// # Errors
    /// Only when the question cannot be asked. A simulation that fails is the verdict [`Verdict::Failed`].
    pub fn diagnose(&self, options: &Options) -> Result<Diagnosis, Error> {
        if options.budget.is_some_and(|runs| runs.is_nan() || runs < 0.0) {
            return Err(Error::input("the budget must be a number of runs, 0 or more"));
        }
        let scenarios = self.0.select(&options.scenarios).map_err(Error::of_study)?;
        let executor = match &options.runner {
            Runner::Workers(program) => Executor::Workers(Launcher { program: program.clone() }),
            Runner::InProcess => Executor::InProcess,
        };
        let store = options.store.clone().unwrap_or_else(|| campaign::default_store(&self.0.path));
        let mut settings = campaign::Settings::new(store, executor);
        settings.jobs = options.jobs.unwrap_or(settings.jobs);
        settings.timeout = options.timeout.unwrap_or(settings.timeout);
        let campaign = Campaign::open(settings).map_err(Error::of_study)?;
        let asked = diagnose::Options { budget: options.budget, ..Default::default() };
        let context = diagnose::Context::new(&self.0, &scenarios, &asked, &campaign).map_err(Error::of_study)?;
        let findings = diagnose::diagnose(&context).map_err(Error::of_study)?.findings;
        let view = View::new(&findings, Command::Diagnose);
        let (reason, kpis, report) = (view.reason(), view.kpis, Report::of(&findings, Command::Diagnose));
        Ok(Diagnosis { answer: findings.answer, reason, kpis, report: report.map_err(Error::input)? })
    }
}

/// The answer, and what it rests on. It displays as the lines that the command prints, without the warnings.
pub struct Diagnosis {
    answer: Answer,
    reason: Option<String>,
    kpis: Vec<KpiRow>,
    report: Report,
}

/// The kind of answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Two plain runs show that the culprits account for the whole gap.
    Explained,
    /// Every KPI and tube holds.
    NoDiscrepancy,
    /// There are suspects, and no run has confirmed them.
    Unconfirmed,
    /// It cannot be told, for the [`Diagnosis::reason`].
    Inconclusive,
    /// W0 or W1 did not run to its end, or a KPI has no value in W1.
    Failed,
}

/// One KPI in one scenario.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Kpi {
    /// The scenario's name.
    pub scenario: String,
    /// The KPI's name.
    pub name: String,
    /// Its value in W0.
    pub reference: f64,
    /// Its value in W1.
    pub updated: f64,
    /// Whether the two are within the KPI's tolerance.
    pub within_tolerance: bool,
    /// Each culprit's part of the gap, updated minus reference, in the KPI's unit.
    pub shares: BTreeMap<String, f64>,
    /// What the shares leave of the gap, as measured. Only an explained gap has it.
    pub unexplained: Option<f64>,
    /// The most that meaningless changes have moved it, if the diagnosis had to measure that.
    pub scatter: Option<f64>,
}

impl Diagnosis {
    /// The kind of answer.
    pub fn verdict(&self) -> Verdict {
        match self.answer {
            Answer::Explained { .. } => Verdict::Explained,
            Answer::NoDiscrepancy => Verdict::NoDiscrepancy,
            Answer::Unconfirmed { .. } => Verdict::Unconfirmed,
            Answer::Inconclusive { .. } => Verdict::Inconclusive,
            Answer::Failed(..) => Verdict::Failed,
        }
    }

    /// Why the verdict is inconclusive or failed.
    pub fn reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }

    /// The culprits' names, sorted. Under [`Verdict::Failed`] they are the updates that make W1 fail.
    pub fn culprits(&self) -> impl Iterator<Item = &str> {
        self.answer.named().into_iter().map(String::as_str)
    }

    /// Each KPI in each scenario.
    pub fn kpis(&self) -> impl Iterator<Item = Kpi> {
        self.kpis.iter().map(|kpi| Kpi {
            scenario: kpi.scenario.clone(),
            name: kpi.name.clone(),
            reference: kpi.reference,
            updated: kpi.updated,
            within_tolerance: kpi.within_tolerance,
            shares: kpi.shares.clone(),
            unexplained: kpi.unexplained,
            scatter: kpi.scatter,
        })
    }

    /// What limits the answer, or may not be meant. Show them with it.
    pub fn warnings(&self) -> &[String] {
        self.report.warnings()
    }

    /// Everything that was found, as `report.json` has it.
    pub fn json(&self) -> &str {
        self.report.json()
    }

    /// Writes `report.html`, `report.json`, `junit.xml` and `summary.md`, and gives the path of the first.
    ///
    /// # Errors
    /// When the folder cannot be made or written to.
    pub fn write_reports(&self, folder: impl AsRef<Path>) -> Result<PathBuf, Error> {
        self.report.write(folder.as_ref()).map_err(Error::input)
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.report.text().trim_end())
    }
}

impl fmt::Debug for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Diagnosis")
            .field("verdict", &self.verdict())
            .field("culprits", &self.answer.named())
            .finish_non_exhaustive()
    }
}
