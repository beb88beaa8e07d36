//! The nightly gate: holds the workflow on disk to its baseline, and diagnoses the scenarios that fail.

mod attribution;
mod changes;
mod history;
mod sides;
mod trial;
mod units;

use std::path::Path;

use indexmap::IndexSet;

use crate::bundle;
use crate::campaign::Campaign;
use crate::diagnose::{self, Diagnosis, Kept};
use crate::error::StudyError;
use crate::findings::{Cost, Failure, Findings, Status, Verdict};
use crate::gate::baseline::{self, Baseline};
use crate::table::INPUTS;
use crate::words;
use crate::workflow::{Side, Workflow};
use changes::Changes;
use sides::Approved;
use trial::{Setback, Trial};

pub struct Request<'a> {
    pub workflow: &'a Path,
    /// None means all.
    pub scenarios: &'a [String],
    /// Simulate W1 even if the store has it.
    pub fresh: bool,
    /// Where the culprits' bundles go.
    pub out: &'a Path,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ruling {
    Passed,
    Failed,
    /// All that could be compared holds, but some KPI or tube has no reference.
    Incomplete,
    ReferenceFailed,
}

pub struct Regression {
    pub ruling: Ruling,
    pub diagnosis: Diagnosis,
    /// Today's, unless it could not be loaded.
    pub workflow: Option<Workflow>,
}

struct Gate<'a> {
    request: &'a Request<'a>,
    baseline: &'a Baseline,
    approved: Approved,
    today: &'a Workflow,
    changes: Changes,
    campaign: &'a Campaign,
}

pub fn regress(request: &Request, baseline: &Baseline, campaign: &Campaign) -> Result<Regression, StudyError> {
    let mut today = match baseline::load_without_updates(request.workflow) {
        Ok(today) => today,
        Err(error) => {
            let findings =
                sides::blame_replaced_fmus(baseline, request.workflow, request.scenarios, campaign.store(), error)?;
            let diagnosis = Diagnosis::from(Findings { passed: Some(false), ..findings });
            return Ok(Regression { ruling: Ruling::Failed, diagnosis, workflow: None });
        }
    };
    today.select(request.scenarios)?;
    diagnose::check_gates(&today)?;
    let approved = Approved::load(baseline, &mut today, campaign.store())?;
    if approved.workflow.kpis.is_empty() && approved.workflow.signals.is_empty() {
        return Err(StudyError::Usage(format!("there is nothing to compare: {}", unreferenced(&approved))));
    }
    baseline::keep(&approved.workflow, campaign)?;
    let changes = Changes::between(&approved.workflow, &today);
    let (ruling, diagnosis) = Gate { request, baseline, approved, today: &today, changes, campaign }.decide()?;
    Ok(Regression { ruling, diagnosis, workflow: Some(today) })
}

impl Gate<'_> {
    fn decide(&self) -> Result<(Ruling, Diagnosis), StudyError> {
        let (mut trials, mut setbacks) = (Vec::new(), Vec::new());
        for result in self.try_scenarios()? {
            match result {
                Ok(trial) => trials.push(trial),
                Err(setback) => setbacks.push(setback),
            }
        }
        let setback = setbacks.iter().min_by_key(|setback| setback.failure.version);
        let ruling = match setback {
            Some(Setback { failure: Failure { version: Side::Reference, .. }, .. }) => Ruling::ReferenceFailed,
            Some(_) => Ruling::Failed,
            None if !trials.iter().all(Trial::passes) => Ruling::Failed,
            None if !self.approved.unreferenced.is_empty() => Ruling::Incomplete,
            None => Ruling::Passed,
        };
        let moved: Vec<&Trial> = trials.iter().filter(|trial| trial.has_moved()).collect();
        let mut diagnosis = match setback {
            None if !moved.is_empty() => self.attribute(&moved)?,
            _ => self.undiagnosed(Verdict::NoDiscrepancy),
        };
        let exhibits = bundle::of_culprits(&diagnosis);
        let bundles = bundle::replace(&self.changes.workflow, exhibits, self.campaign, self.request.out)?;
        bundles.enter(&mut diagnosis.findings);
        let findings = &mut diagnosis.findings;
        if let Some(Setback { reason, failure, .. }) = setback {
            findings.fail(reason.clone(), failure.clone());
        } else if ruling == Ruling::Incomplete {
            (findings.verdict, findings.reason) = (Verdict::Inconclusive, Some(unreferenced(&self.approved)));
        } else if trials.iter().all(|trial| trial.reference.checksum() == trial.updated.checksum()) {
            let updated = findings.modules.iter_mut().filter(|(name, _)| self.changes.updated.contains(*name));
            updated.for_each(|(_, module)| module.status = Status::Same);
        }
        findings.passed = Some(ruling == Ruling::Passed);
        self.enter_trials(findings, &trials)?;
        self.complete(findings, ruling, &trials)?;
        let compared = trials.iter().map(|trial| [&trial.reference, &trial.updated]);
        let ends = compared.chain(setbacks.iter().map(|setback| setback.ends.each_ref()));
        diagnosis.tables.retain(|(kind, _)| *kind == Kept::Switched);
        diagnosis.tables.extend([Kept::Reference, Kept::Updated].into_iter().cycle().zip(ends.flatten().cloned()));
        Ok((ruling, diagnosis))
    }

    fn undiagnosed(&self, verdict: Verdict) -> Diagnosis {
        Findings { verdict, ..diagnose::outline(&self.changes.workflow, &self.changes.all()) }.into()
    }

    /// The gate's own values stand in the report, with the shares that a diagnosis has found.
    fn enter_trials(&self, findings: &mut Findings, trials: &[Trial]) -> Result<(), StudyError> {
        let (kpis, signals) = (std::mem::take(&mut findings.kpis), std::mem::take(&mut findings.signals));
        let mut plotted = self.approved.workflow.watched_columns();
        plotted.retain(|column| !column.starts_with(INPUTS));
        for trial in trials {
            for mut kpi in trial.comparison.kpis.iter().cloned() {
                if let Some(found) = kpis.iter().find(|each| each.scenario == kpi.scenario && each.name == kpi.name) {
                    kpi.unexplained = found.unexplained.map(|rest| rest + (kpi.gap() - found.gap()));
                    (kpi.shares, kpi.shares_are) = (found.shares.clone(), found.shares_are);
                    kpi.alone.clone_from(&found.alone);
                }
                findings.kpis.push(kpi);
            }
            for mut signal in trial.comparison.signals.iter().cloned() {
                let found = signals.iter().find(|each| each.scenario == signal.scenario && each.name == signal.name);
                signal.alone = found.map(|found| found.alone.clone()).unwrap_or_default();
                findings.signals.push(signal);
            }
            if findings.curves.iter().all(|curve| curve.scenario != trial.scenario()) {
                findings.curves.extend(diagnose::curves(&trial.reference, &trial.updated, &plotted)?);
            }
        }
        Ok(())
    }

    /// Adds the changes, the history, the warnings and the cost.
    fn complete(&self, findings: &mut Findings, ruling: Ruling, trials: &[Trial]) -> Result<(), StudyError> {
        self.changes.annotate(findings, self.baseline);
        findings.baseline_reason.clone_from(&self.baseline.reason);
        let mut warnings: IndexSet<String> = findings.warnings.drain(..).chain(self.campaign.warnings()).collect();
        warnings.extend(trials.iter().flat_map(|trial| trial.warnings.clone()));
        warnings.extend(self.dropped_checks());
        let laxer = words::list(self.baseline.limits.laxer(self.today));
        warnings.extend((!laxer.is_empty()).then(|| format!("laxer than approved: the limits of {laxer}")));
        if ruling != Ruling::Incomplete && !self.approved.unreferenced.is_empty() {
            warnings.insert(unreferenced(&self.approved));
        }
        if let Err(error) = history::update(self.campaign.store(), &self.today.path, &mut findings.kpis) {
            warnings.insert(format!("the history was not updated: {error}"));
        }
        findings.warnings.extend(warnings);
        let approved = &self.approved.workflow;
        findings.cost = Some(Cost::so_far(self.campaign, approved, &approved.select(self.request.scenarios)?)?);
        Ok(())
    }

    /// Today's file decides what is compared, but a gate that has become narrower should not do so unseen.
    fn dropped_checks(&self) -> Option<String> {
        let is_gone = |name: &&String| self.today.scenarios.iter().all(|scenario| scenario.name != **name);
        let scenarios = self.baseline.scenarios.keys().filter(is_gone).map(|name| format!("the scenario {name}"));
        let kpis = self.baseline.scenarios.values().flat_map(|scenario| scenario.kpis.keys());
        let kpis = kpis.filter(|name| !self.today.document.kpis.contains_key(*name));
        let tubes = self.baseline.limits.signals.keys().filter(|name| !self.today.document.signals.contains_key(*name));
        let (kpis, tubes) =
            (kpis.map(|name| format!("the KPI {name}")), tubes.map(|name| format!("the tube of {name}")));
        let dropped: IndexSet<String> = scenarios.chain(kpis).chain(tubes).collect();
        (!dropped.is_empty()).then(|| format!("approved, but no longer in the workflow: {}", words::list(&dropped)))
    }
}

fn unreferenced(approved: &Approved) -> String {
    format!(
        "there is no reference for {}: the approved workflow lacks a variable that is read. Approve today's workflow \
         with `adioss baseline`",
        words::list(&approved.unreferenced)
    )
}
