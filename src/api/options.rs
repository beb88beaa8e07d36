//! How runs are made, and how much is asked.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::error::Error;
use crate::campaign::{self, Campaign, Executor};
use crate::commands;
use crate::gate::Terms;
use crate::os::Launcher;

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

/// How to simulate and search. Whatever is not set is as on the command line, except that no bundle is written.
#[derive(Clone, Debug)]
pub struct Options {
    runner: Runner,
    store: Option<PathBuf>,
    jobs: Option<usize>,
    timeout: Option<Duration>,
    fresh: bool,
    bundles: Option<PathBuf>,
    pub(super) budget: Option<f64>,
    pub(super) scenarios: Vec<String>,
    pub(super) narrow: bool,
}

impl Options {
    /// The defaults, with runs done by `runner`.
    pub fn new(runner: Runner) -> Self {
        let (store, jobs, timeout, fresh, bundles, budget, scenarios, narrow) = Default::default();
        Self { runner, store, jobs, timeout, fresh, bundles, budget, scenarios, narrow }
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

    /// Lets a diagnosis or a gate spend at most this many runs of W0.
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

    /// Takes no run from the store.
    #[must_use]
    pub fn fresh(self) -> Self {
        Self { fresh: true, ..self }
    }

    /// Lets a diagnosis also find which of a culprit's changed parameters and data files did it.
    #[must_use]
    pub fn narrow(self) -> Self {
        Self { narrow: true, ..self }
    }

    /// Writes the suppliers' bundles into `bundles` in this folder, in place of earlier ones.
    #[must_use]
    pub fn bundles(self, folder: impl Into<PathBuf>) -> Self {
        Self { bundles: Some(folder.into()), ..self }
    }

    fn store_of(&self, workflow: &Path) -> PathBuf {
        self.store.clone().unwrap_or_else(|| campaign::default_store(workflow))
    }

    pub(super) fn campaign(&self, workflow: &Path) -> Result<Campaign, Error> {
        if self.budget.is_some_and(|runs| runs.is_nan() || runs < 0.0) {
            return Err(Error::input("the budget must be a number of runs, 0 or more"));
        }
        let executor = match &self.runner {
            Runner::Workers(program) => Executor::Workers(Launcher { program: program.clone() }),
            Runner::InProcess => Executor::InProcess,
        };
        let mut settings = campaign::Settings::new(self.store_of(workflow), executor);
        settings.jobs = self.jobs.unwrap_or(settings.jobs);
        settings.timeout = self.timeout.unwrap_or(settings.timeout);
        settings.fresh = self.fresh;
        Ok(Campaign::open(settings)?)
    }

    /// The folder for the bundles, once the earlier ones in it may be removed.
    pub(super) fn out(&self, workflow: &Path) -> Result<Option<&Path>, Error> {
        self.bundles
            .iter()
            .try_for_each(|out| commands::keep_approved_files(workflow, &self.store_of(workflow), out))?;
        Ok(self.bundles.as_deref())
    }

    pub(super) fn terms(&self) -> Terms<'static> {
        Terms { budget: self.budget, guesses: true, ..Terms::SILENT }
    }
}
