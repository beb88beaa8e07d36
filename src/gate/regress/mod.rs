//! The nightly gate: holds the workflow on disk to its baseline, and diagnoses the scenarios that fail.

mod misfit;
mod outside;
mod pairs;
mod withdrawn;

use std::path::Path;

use super::baseline::{self, Baseline};
use super::history::{self, Event, Keeper};
pub use super::history::{History, Night};
use super::intended::{self, Judged};
use super::{Terms, ship};
use crate::campaign::{Campaign, CampaignError};
use crate::compare::Pair;
use crate::engine::Mix;
use crate::error::StudyError;
use crate::findings::{Answer, Diagnosis, Evidence, Failure, Reason, Warning};
use crate::release::{self, ShipFile};
use crate::workflow::{ChangeKind, Side, Workflow};
use crate::{bundle, diagnose};
use pairs::{Gate, Standing};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ruling {
    Passed,
    #[default]
    Failed,
    /// All that could be compared holds, but some KPI or tube has no reference.
    Incomplete,
    ReferenceFailed,
}

#[derive(Default)]
pub struct Regression {
    pub ruling: Ruling,
    pub diagnosis: Diagnosis,
    pub history: History,
    /// The modules that are not as on the night before.
    pub changed_tonight: Mix,
    pub baseline_reason: Option<String>,
}

/// No `scenarios` means all. The culprits' bundles go to `out`.
pub fn regress(
    path: &Path,
    scenarios: &[String],
    baseline: &Baseline,
    campaign: &Campaign,
    terms: Terms,
    out: Option<&Path>,
    ship_file: Option<&ShipFile>,
) -> Result<Regression, StudyError> {
    judge(path, scenarios, baseline, campaign, terms, out, ship_file).inspect_err(|error| {
        // The error is what matters, whatever becomes of the history.
        if !error.is_interrupt() {
            _ = history::add_unrun(campaign.store(), path, baseline.for_history(), Event::Incomplete, Mix::new());
        }
    })
}

fn judge(
    path: &Path,
    scenarios: &[String],
    baseline: &Baseline,
    campaign: &Campaign,
    terms: Terms,
    out: Option<&Path>,
    ship_file: Option<&ShipFile>,
) -> Result<Regression, StudyError> {
    let mut today = match release::load_without_updates(path) {
        Ok(today) => today,
        Err(error) => {
            let mut findings = misfit::blame_replaced_fmus(baseline, path, scenarios, campaign.store(), error)?;
            let culprits = findings.answer.culprits().keys().cloned().collect();
            let added = history::add_unrun(campaign.store(), path, baseline.for_history(), Event::Failed, culprits);
            findings.warnings.extend(added.err().map(|error| Warning::HistoryNotUpdated(error.to_string())));
            return Ok(Regression { diagnosis: findings.into(), ..Regression::default() });
        }
    };
    today.select(scenarios)?;
    diagnose::check_criteria(&today)?;
    intended::check_expectations(&today)?;
    let spent = intended::drop_spent(&mut today);
    let keeper = Keeper::new(campaign.store(), &today, baseline.for_history());
    let releases = &baseline.against(today.clone(), campaign)?;
    let (baseline, workflow) = (&baseline.in_names(&releases.names), &releases.workflow);
    let gate = Gate { baseline, releases, workflow, campaign, scenarios, terms };

    let (judged, standing) = match gate.run_pairs() {
        Ok(tonight) => tonight,
        Err(error) => {
            baseline::keep(baseline, workflow, campaign)?;
            return Ok(Regression { diagnosis: gate.withdrawn(error)?, ..Regression::default() }.recorded(&keeper));
        }
    };
    baseline::keep(baseline, workflow, campaign)?;
    let (ruling, mut diagnosis) =
        gate.decide(&judged, &standing).or_else(|error| gate.withdrawn(error).map(|it| (Ruling::Failed, it)))?;
    out.iter().try_for_each(|out| bundle::for_culprits(workflow, &mut diagnosis, campaign, out))?;
    let findings = &mut diagnosis.findings;
    findings.add_pairs(workflow, &judged.pairs)?;
    if let Some(file) = ship_file {
        let passes = |workflow: &Workflow| {
            let (judged, standing) = Gate { workflow, terms: Terms::SILENT, ..gate }.run_pairs()?;
            Ok(judged.passes() && standing.off_curves.is_empty() && standing.without_curves.is_empty())
        };
        ship::ship(releases, scenarios, campaign, file, &passes, findings)?;
    }
    findings.warnings.extend(release::has_updates(path)?.then_some(Warning::UpdatesSetAside));
    findings.warnings.extend((!spent.is_empty()).then_some(Warning::ExpectSpent(spent)));
    gate.complete(&mut diagnosis, ruling, judged.pairs, standing, &today)?;
    Ok(Regression { ruling, diagnosis, baseline_reason: baseline.reason.clone(), ..Regression::default() }
        .recorded(&keeper))
}

impl Regression {
    /// Gets the earlier nights, and adds this one to them.
    fn recorded(mut self, keeper: &Keeper) -> Self {
        (self.history, self.changed_tonight) = keeper.nights();
        let event = match self.ruling {
            Ruling::Passed => Event::Passed,
            Ruling::Failed => Event::Failed,
            Ruling::Incomplete | Ruling::ReferenceFailed => Event::Incomplete,
        };
        let findings = &mut self.diagnosis.findings;
        let kpis = findings.comparisons.iter().flat_map(|comparison| &comparison.kpis);
        let added =
            keeper.add(event, kpis, &self.changed_tonight, findings.answer.culprits().keys().cloned().collect());
        findings.warnings.extend(added.err().map(|error| Warning::HistoryNotUpdated(error.to_string())));
        self
    }
}

impl Gate<'_> {
    fn decide(&self, judged: &Judged, standing: &Standing) -> Result<(Ruling, Diagnosis), StudyError> {
        let inconclusive = |reason| judged.outline(Answer::inconclusive(reason));
        let (failure, unreferenced) = (Pair::first_failure(&judged.pairs, self.workflow)?, &self.releases.unreferenced);
        let has_moved = |name: &String| judged.moved().iter().any(|&place| judged.pairs[place].scenario() == name);
        let without_table: Vec<String> = standing.without_table.iter().filter(|it| has_moved(it)).cloned().collect();
        let corrected = standing.drifted.iter().filter(|name| !standing.without_table.contains(name));
        let corrected: Mix = corrected.chain(&standing.off_curves).cloned().collect();
        // The gate has failed, whatever becomes of the diagnosis.
        let or_else = |explained: Result<Diagnosis, StudyError>, otherwise: &dyn Fn(StudyError) -> Diagnosis| {
            explained.or_else(|error| {
                if error.is_interrupt() || error.is_machine_fault() { Err(error) } else { Ok(otherwise(error)) }
            })
        };
        Ok(if let Some(failure) = failure {
            let ruling = if failure.side() == Side::Reference { Ruling::ReferenceFailed } else { Ruling::Failed };
            (
                ruling,
                or_else(judged.explain(self.terms), &|_| {
                    judged.outline(Answer::failed(Failure::Pair(failure.clone())))
                })?,
            )
        } else if !without_table.is_empty() {
            (Ruling::Failed, inconclusive(Reason::ScenarioNotKept(without_table)))
        } else if self.baseline.is_of_older_engine() && !corrected.is_empty() {
            // The approved values no longer stand for the approved files, so neither a pass nor blame can rest on them.
            let (scenarios, has_other_changes) = (corrected.into_iter().collect(), !self.workflow.changes.is_empty());
            (Ruling::Failed, inconclusive(Reason::EngineCorrected { scenarios, has_other_changes }))
        } else if !standing.off_curves.is_empty() {
            (Ruling::Failed, inconclusive(Reason::OutsideChange(Mix::new())))
        } else if !judged.moved().is_empty() {
            let failed = |error: StudyError| match error {
                StudyError::Campaign(CampaignError::OverLimit) => inconclusive(Reason::BudgetSpent),
                error => inconclusive(Reason::DiagnosisFailed(error.to_string())),
            };
            (Ruling::Failed, or_else(self.attribute(judged, standing), &failed)?)
        } else if !judged.passes() {
            (Ruling::Failed, judged.outline(Answer::NoDiscrepancy))
        } else if !standing.without_curves.is_empty() {
            (Ruling::Incomplete, inconclusive(Reason::NoApprovedCurves(standing.without_curves.clone())))
        } else if !unreferenced.is_empty() {
            (Ruling::Incomplete, inconclusive(Reason::NoReference(unreferenced.clone())))
        } else {
            (Ruling::Passed, judged.outline(Answer::NoDiscrepancy))
        })
    }

    /// Adds what has changed, the warnings and the cost.
    fn complete(
        &self,
        diagnosis: &mut Diagnosis,
        ruling: Ruling,
        pairs: Vec<Pair>,
        standing: Standing,
        today: &Workflow,
    ) -> Result<(), StudyError> {
        let (Self { baseline, releases, workflow, .. }, findings) = (*self, &mut diagnosis.findings);
        let is_same = |pair: &Pair| pair.result.is_ok() && pair.reference.checksum() == pair.updated.checksum();
        if ruling != Ruling::Incomplete && pairs.iter().all(is_same) {
            let changed = findings.modules.values_mut().filter(|module| module.change.is_some());
            changed.for_each(|module| module.evidence = Evidence::SameRuns);
        }
        findings.add_visits(workflow, &pairs)?;
        for approved in &baseline.modules {
            let file = findings.modules.get_mut(&approved.name).and_then(|module| module.reference.as_mut());
            file.into_iter().for_each(|file| (file.path, file.approved) = (approved.fmu.clone(), true));
        }
        findings.add_cost(self.campaign, workflow, &workflow.select(self.scenarios)?)?;

        let warnings = &mut findings.warnings;
        warnings.extend(releases.warnings.iter().cloned().chain(standing.warnings));
        let (updates, others): (Vec<_>, Vec<_>) = workflow
            .changes
            .iter()
            .partition(|change| matches!(change.kind, ChangeKind::Updated | ChangeKind::Platform));
        let updates: Mix = updates.into_iter().map(|change| change.name.clone()).collect();
        warnings.extend((!updates.is_empty()).then_some(Warning::Updated(updates)));
        let unaccused = others.into_iter().filter(|change| !findings.answer.culprits().contains_key(&change.name));
        warnings.extend(unaccused.cloned().map(Warning::Changed));
        warnings.extend(self.dropped_criteria(today));
        warnings.extend(baseline.limits.edits(today).into_iter().map(Warning::Edited));
        warnings.extend(Some(baseline.limits.laxer(today)).filter(|laxer| !laxer.is_empty()).map(Warning::Laxer));
        if !releases.unreferenced.is_empty()
            && !matches!(findings.answer, Answer::Inconclusive { reason: Reason::NoReference(_), .. })
        {
            warnings.push(Warning::NoReference(releases.unreferenced.clone()));
        }
        if ruling == Ruling::ReferenceFailed && baseline.is_of_older_engine() {
            warnings.push(Warning::OlderEngine);
        }
        diagnosis.pairs = pairs;
        Ok(())
    }

    /// Today's file decides what is compared, but the user must hear of what it no longer compares.
    fn dropped_criteria(&self, today: &Workflow) -> Option<Warning> {
        let (baseline, document) = (self.baseline, &today.document);
        let gone = |names: Vec<&String>, remains: &dyn Fn(&String) -> bool| -> Vec<String> {
            names.into_iter().filter(|name| !remains(name)).cloned().collect()
        };
        let scenarios = gone(baseline.scenarios.keys().collect(), &|name| today.scenario(name).is_ok());
        let kpis = gone(baseline.limits.kpis.keys().collect(), &|name| document.kpis.contains_key(name));
        let tubes = gone(baseline.limits.signals.keys().collect(), &|name| document.signals.contains_key(name));
        (scenarios.len() + kpis.len() + tubes.len() > 0).then_some(Warning::Dropped { scenarios, kpis, tubes })
    }
}
