//! Loading a workflow or two releases, running them and diagnosing them.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::diagnosis::Diagnosis;
use super::error::Error;
use super::options::Options;
use super::statuses::ChangeKind;
use super::table::Table;
use crate::commands::{self, Question};
use crate::compare::scan::scan;
use crate::release::Releases;
use crate::report::findings::Command;
use crate::{diagnose, engine, workflow};

/// A checked workflow: W0, and the changes that make W1.
#[derive(Clone)]
pub struct Workflow {
    releases: Arc<Releases>,
    /// Its files and revisions, as a command takes them.
    sides: Vec<String>,
}

/// The result of one scenario.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    /// The scenario's name. That of KPIs over several scenarios has their names, joined by `+`.
    pub scenario: String,
    /// The value of each of its KPIs, or why there is none.
    pub kpis: BTreeMap<String, Result<f64, String>>,
    /// Its signals. Several scenarios together have none.
    pub table: Option<Table>,
    /// What may not be meant, such as a loop that looks unstable. All runs of one call have the same.
    pub warnings: Vec<String>,
}

impl Workflow {
    /// Reads a workflow file, the descriptions of its FMUs and its tables. No FMU code runs.
    ///
    /// # Errors
    /// Lists every mistake in the file, each with its line.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self::of_updates(workflow::Workflow::load(path.as_ref())?))
    }

    pub(super) fn of_updates(workflow: workflow::Workflow) -> Self {
        let sides = vec![workflow.path.display().to_string()];
        Self { releases: Releases::of_updates(workflow).into(), sides }
    }

    /// Two releases: `old` is W0, and `new` is W1 and gives the KPIs and tubes. Their `update` keys are ignored.
    ///
    /// # Errors
    /// When a file has mistakes, or the two have nothing in common.
    pub fn between(old: impl AsRef<Path>, new: impl AsRef<Path>) -> Result<Self, Error> {
        let (old, new) = (old.as_ref(), new.as_ref());
        let sides = [old, new].map(|path| path.display().to_string()).into();
        Ok(Self { releases: Releases::of_files(old, new)?.into(), sides })
    }

    /// The same for the Git revisions `from` and `to` of one file. Without `to`, W1 is on disk.
    ///
    /// # Errors
    /// Also when Git does not have the revision.
    pub fn between_revisions(path: impl AsRef<Path>, from: &str, to: Option<&str>) -> Result<Self, Error> {
        let (path, flags) =
            (path.as_ref(), ["--from", from].into_iter().chain(to.into_iter().flat_map(|to| ["--to", to])));
        let sides = [path.display().to_string()].into_iter().chain(flags.map(Into::into)).collect();
        Ok(Self { releases: Releases::of_revisions(path, from, to)?.into(), sides })
    }

    /// The modules' names, in the file's order.
    pub fn modules(&self) -> impl Iterator<Item = &str> {
        self.releases.workflow.modules.iter().map(|module| module.name.as_str())
    }

    /// The scenarios' names, in the file's order.
    pub fn scenarios(&self) -> impl Iterator<Item = &str> {
        self.releases.workflow.scenarios.iter().map(|scenario| scenario.name.as_str())
    }

    /// What differs between W0 and W1, by the names that [`Workflow::run`] takes and a diagnosis gives.
    pub fn changes(&self) -> impl Iterator<Item = (&str, ChangeKind)> {
        self.releases.workflow.changes.iter().map(|change| (change.name.as_str(), ChangeKind::of(change.kind)))
    }

    /// What is allowed but may not be meant, such as an unconnected input.
    pub fn warnings(&self) -> &[String] {
        &self.releases.workflow.warnings
    }

    /// Runs W0 with these changes in each scenario; `["all"]` gives W1. It blocks, like [`Workflow::diagnose`].
    ///
    /// # Errors
    /// A simulation that fails is of the kind [`Simulation`](crate::ErrorKind::Simulation).
    pub fn run(&self, changes: &[&str], options: &Options) -> Result<Vec<Run>, Error> {
        let workflow = &self.releases.workflow;
        let (scenarios, mix) =
            (workflow.select(&options.scenarios)?, commands::mix(workflow, changes.iter().copied())?);
        let runs = scenarios.iter().map(|scenario| engine::Run::of(workflow, scenario, &mix));
        let (runs, campaign) = (runs.collect::<Result<Vec<_>, _>>()?, options.campaign(&workflow.path)?);
        let outcomes = campaign.run_checked(&runs)?;
        let (warnings, mut results) = (campaign.warnings(), Vec::new());
        for outcome in outcomes {
            let outcome = outcome.succeeded()?;
            let (scenario, kpis) = (outcome.run.scenario.clone(), workflow.criteria(&outcome.run.scenario).kpis);
            let values = scan(&outcome, &[], &kpis)?.into_iter().map(|value| value.map_err(|error| error.to_string()));
            let table = outcome.members.is_empty().then(|| outcome.table()).transpose()?;
            let table = table.map(|table| Table { name: scenario.clone(), table });
            let kpis = kpis.into_iter().map(|kpi| kpi.name).zip(values).collect();
            results.push(Run { scenario, kpis, table, warnings: warnings.clone() });
        }
        Ok(results)
    }

    /// Names the changes that moved a KPI or a tube. It blocks, so call it outside any async runtime's threads.
    ///
    /// # Errors
    /// Only when the question cannot be asked. A simulation that fails is the verdict
    /// [`Failed`](crate::Verdict::Failed).
    pub fn diagnose(&self, options: &Options) -> Result<Diagnosis, Error> {
        let asked = diagnose::Options { budget: options.budget, narrow: options.narrow, ..Default::default() };
        let question = Question::new(&self.releases, self.sides.clone(), &options.scenarios, &asked)?;
        let path = &self.releases.workflow.path;
        let (out, campaign) = (options.out(path)?, options.campaign(path)?);
        Diagnosis::new(&question.answer(&campaign, &|_| (), out, None)?.findings, Command::Diagnose)
    }
}

impl fmt::Debug for Workflow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Workflow").field(&self.sides.join(" ")).finish()
    }
}
