//! The nightly gate: holds the workflow on disk to its baseline, and diagnoses the scenarios that fail.

mod attribution;
mod changes;
mod history;
mod intended;
mod pairs;
mod sides;
mod units;
mod withdrawn;

use std::path::Path;

pub use history::{History, Night};

use super::baseline::{self, Baseline};
use crate::campaign::Campaign;
use crate::compare::{Comparison, KpiResult, Pair};
use crate::engine::Mix;
use crate::error::StudyError;
use crate::findings::{Answer, Diagnosis, Evidence, Reason, Warning};
use crate::workflow::Side;
use crate::{bundle, diagnose, words};
use changes::Changes;
use pairs::{Gate, Tonight};
use sides::Approved;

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
    /// The modules that have their approved FMU, parameters and settings.
    pub as_approved: Mix,
}

/// No `scenarios` means all. The culprits' bundles go to `out`.
pub fn regress(
    path: &Path,
    scenarios: &[String],
    baseline: &Baseline,
    campaign: &Campaign,
    out: &Path,
) -> Result<Regression, StudyError> {
    let mut today = match baseline::load_without_updates(path) {
        Ok(today) => today,
        Err(error) => {
            let findings = sides::blame_replaced_fmus(baseline, path, scenarios, campaign.store(), error)?;
            return Ok(Regression { diagnosis: findings.into(), ..Regression::default() });
        }
    };
    today.select(scenarios)?;
    diagnose::check_criteria(&today)?;
    let spent = today.drop_expectations(|expect| baseline.limits.has_approved(expect));
    let (baseline, renamed) = &baseline.with_names_of(&today);
    let mut approved = Approved::load(baseline, &mut today, campaign.store())?;
    approved.warnings.extend(baseline::has_updates(path)?.then_some(Warning::UpdatesSetAside));
    approved.warnings.extend((!spent.is_empty()).then_some(Warning::ExpectSpent(spent)));
    approved.warnings.extend((!renamed.is_empty()).then(|| Warning::Renamed(renamed.clone())));
    if approved.workflow.kpis.is_empty() && approved.workflow.signals.is_empty() {
        return Err(StudyError::Usage(format!(
            "there is nothing to compare: there is no reference for {}, since the approved workflow lacks a variable \
             that is read. If that has a new name, give its module `formerly: OLD` or `renamed: {{old: new}}`. Otherwise \
             approve today's workflow with `adioss baseline`",
            words::list(&approved.unreferenced)
        )));
    }
    baseline::keep(baseline, &approved.workflow, campaign)?;
    let changes = Changes::between(&approved.workflow, &today);
    let gate = Gate { baseline, approved, today: &today, changes, campaign, scenarios };

    let tonight = match gate.run_pairs() {
        Ok(tonight) => tonight,
        Err(error) => return Ok(Regression { diagnosis: gate.withdrawn(error)?, ..Regression::default() }),
    };
    let (ruling, mut diagnosis) =
        gate.decide(&tonight).or_else(|error| gate.withdrawn(error).map(|diagnosis| (Ruling::Failed, diagnosis)))?;
    bundle::for_culprits(&gate.changes.workflow, &mut diagnosis, campaign, out)?;
    gate.complete(&mut diagnosis, ruling, tonight)?;
    let history = history::read(campaign.store(), path);
    let changed_tonight = history::changed(campaign.store(), &today);
    if let Err(error) = history::record(campaign.store(), &today, &diagnosis.findings.comparisons, &changed_tonight) {
        diagnosis.findings.warnings.push(Warning::HistoryNotUpdated(error.to_string()));
    }
    let approved: Mix = baseline.modules.iter().map(|module| module.name.clone()).collect();
    let (as_approved, baseline_reason) = (&approved - &gate.changes.updated, baseline.reason.clone());
    Ok(Regression { ruling, diagnosis, history, changed_tonight, baseline_reason, as_approved })
}

impl Gate<'_> {
    fn decide(&self, tonight: &Tonight) -> Result<(Ruling, Diagnosis), StudyError> {
        let (pairs, unreferenced) = (&tonight.pairs, &self.approved.unreferenced);
        Ok(if let Some(failure) = Pair::first_failure(pairs, self.today)? {
            let ruling = if failure.side() == Side::Reference { Ruling::ReferenceFailed } else { Ruling::Failed };
            (ruling, self.attribute_failure(tonight, failure)?)
        } else if self.baseline.is_of_older_engine() && !tonight.drifted.is_empty() {
            // The approved values no longer stand for the approved files, so neither a pass nor blame can rest on them.
            let has_other_changes = !self.changes.updated.is_empty() || self.changes.structure.has_changed();
            (
                Ruling::Failed,
                self.inconclusive(Reason::EngineCorrected { scenarios: tonight.drifted.clone(), has_other_changes }),
            )
        } else if pairs.iter().any(|pair| pair.is(Comparison::has_unintended_change)) {
            (Ruling::Failed, self.attribute(tonight)?)
        } else if !pairs.iter().all(|pair| pair.is(|comparison| comparison.kpis.iter().all(KpiResult::passes))) {
            (Ruling::Failed, self.outline(Answer::NoDiscrepancy).into())
        } else if !unreferenced.is_empty() {
            (Ruling::Incomplete, self.inconclusive(Reason::NoReference(unreferenced.clone())))
        } else {
            (Ruling::Passed, self.outline(Answer::NoDiscrepancy).into())
        })
    }

    /// Adds the gate's own pairs, what has changed, the warnings and the cost.
    fn complete(&self, diagnosis: &mut Diagnosis, ruling: Ruling, tonight: Tonight) -> Result<(), StudyError> {
        let (findings, approved) = (&mut diagnosis.findings, &self.approved);
        let is_same = |pair: &Pair| pair.result.is_ok() && pair.reference.checksum() == pair.updated.checksum();
        if ruling != Ruling::Incomplete && tonight.pairs.iter().all(is_same) {
            let updated = findings.modules.iter_mut().filter(|(name, _)| self.changes.updated.contains(*name));
            updated.for_each(|(_, module)| module.evidence = Evidence::SameRuns);
        }
        findings.add_pairs(&approved.workflow, &tonight.pairs)?;
        findings.warnings.extend(approved.warnings.clone());
        findings.add_visits(&self.changes.workflow, &tonight.pairs)?;
        self.changes.annotate(findings, self.baseline);
        findings.add_cost(self.campaign, &approved.workflow, &approved.workflow.select(self.scenarios)?)?;
        findings.warnings.extend(tonight.warnings.into_iter().chain(self.dropped_criteria()));
        findings.warnings.extend(self.baseline.limits.edits(self.today).into_iter().map(Warning::Edited));
        let laxer = self.baseline.limits.laxer(self.today);
        findings.warnings.extend((!laxer.is_empty()).then_some(Warning::Laxer(laxer)));
        if ruling != Ruling::Incomplete && !approved.unreferenced.is_empty() {
            findings.warnings.push(Warning::NoReference(approved.unreferenced.clone()));
        }
        if ruling == Ruling::ReferenceFailed && self.baseline.is_of_older_engine() {
            findings.warnings.push(Warning::OlderEngine);
        }
        diagnosis.pairs = tonight.pairs;
        Ok(())
    }

    /// Today's file decides what is compared, but the user must hear of what it no longer compares.
    fn dropped_criteria(&self) -> Option<Warning> {
        let (Self { baseline, today, .. }, document) = (self, &self.today.document);
        let gone = |names: Vec<&String>, remains: &dyn Fn(&String) -> bool| -> Vec<String> {
            names.into_iter().filter(|name| !remains(name)).cloned().collect()
        };
        let scenarios =
            gone(baseline.scenarios.keys().collect(), &|name| today.scenarios.iter().any(|each| each.name == *name));
        let kpis = gone(baseline.limits.kpis.keys().collect(), &|name| document.kpis.contains_key(name));
        let tubes = gone(baseline.limits.signals.keys().collect(), &|name| document.signals.contains_key(name));
        (scenarios.len() + kpis.len() + tubes.len() > 0).then_some(Warning::Dropped { scenarios, kpis, tubes })
    }
}
