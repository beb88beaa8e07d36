//! W0 and W1 in each scenario, and whether the difference is allowed.

use super::Gate;
use crate::campaign::Outcome;
use crate::diagnose::{self, Comparison, GateError};
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::findings::Failure;
use crate::words;
use crate::workflow::{Scenario, Side, Workflow};

/// One scenario in which both sides ran.
pub struct Trial {
    pub reference: Outcome,
    pub updated: Outcome,
    /// Against the approved values where they apply, and otherwise against W0's.
    pub comparison: Comparison,
    /// Whether W0 no longer gives the approved values.
    pub has_drifted: bool,
    /// Whether W0 was simulated before tonight.
    pub is_stored: bool,
    /// Under `--fresh`, what the store had for W1.
    pub earlier: Option<Outcome>,
    pub warnings: Vec<String>,
}

/// One scenario in which a side gave no result.
pub struct Setback {
    pub reason: String,
    pub failure: Failure,
    pub ends: [Outcome; 2],
}

impl Trial {
    pub fn scenario(&self) -> &str {
        &self.reference.run.scenario
    }

    pub fn passes(&self) -> bool {
        self.comparison.kpis.iter().all(|kpi| kpi.passes()) && !self.has_moved()
    }

    /// Whether there is a change to explain. A `min` or `max` can fail without one.
    pub fn has_moved(&self) -> bool {
        let Comparison { kpis, signals } = &self.comparison;
        kpis.iter().any(|kpi| !kpi.within_tolerance && !kpi.expect.as_ref().is_some_and(|expect| expect.met))
            || signals.iter().any(|signal| !signal.within_tolerance)
    }
}

impl Gate<'_> {
    pub(super) fn try_scenarios(&self) -> Result<Vec<Result<Trial, Setback>>, StudyError> {
        let (approved, campaign) = (&self.approved.workflow, self.campaign);
        let scenarios = approved.select(self.request.scenarios)?;
        let today = on_updated_side(self.today, &self.changes.updated);
        let (mut runs, mut stale, mut repeated, mut is_stored) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (index, (old, new)) in scenarios.iter().zip(today.select(self.request.scenarios)?).enumerate() {
            let pair = [Run::of(approved, old, &Mix::new())?, Run::of(&today, new, &self.changes.updated)?];
            // The store may be older than the baseline, or hold a night on which something outside was amiss.
            let is_stale =
                campaign.stored(&pair[0]).map(|stored| self.contradicts_baseline(old, &stored)).transpose()?;
            is_stored.push(is_stale == Some(false));
            if is_stale == Some(true) {
                stale.extend(pair.iter().take(if pair[0].key() == pair[1].key() { 1 } else { 2 }).cloned());
            } else if self.request.fresh && campaign.stored(&pair[1]).is_some() {
                repeated.push(index);
            }
            runs.extend(pair);
        }
        campaign.rerun(&stale)?;
        let outcomes = campaign.run(&runs)?;
        let again: Vec<Run> = repeated.iter().map(|index| runs[2 * index + 1].clone()).collect();
        let mut again = campaign.run_fresh(&again)?.into_iter();
        let mut trials = Vec::new();
        for (index, (scenario, [reference, updated])) in scenarios.iter().zip(outcomes.as_chunks().0).enumerate() {
            let fresh = repeated.contains(&index).then(|| again.next()).flatten();
            let earlier = fresh.as_ref().map(|_| updated.clone());
            let mut trial = self.judge(scenario, [reference.clone(), fresh.unwrap_or_else(|| updated.clone())])?;
            if let Ok(trial) = &mut trial {
                (trial.earlier, trial.is_stored) = (earlier, is_stored[index]);
                trial.warnings.extend(self.unchecked(scenario).filter(|_| self.request.fresh && !trial.is_stored));
            }
            trials.push(trial);
        }
        Ok(trials)
    }

    /// For each KPI, the value that the baseline holds for this very scenario and formula.
    fn approved_values(&self, scenario: &Scenario) -> Vec<Option<f64>> {
        let (workflow, converted) = (&self.approved.workflow, &self.approved.converted);
        let values = workflow.kpis.iter().map(|kpi| {
            let is_converted = kpi.expression.variables().iter().any(|column| converted.contains(column));
            self.baseline.value(workflow, scenario, kpi.expression.text()).filter(|_| !is_converted)
        });
        values.collect()
    }

    fn contradicts_baseline(&self, scenario: &Scenario, reference: &Outcome) -> Result<bool, StudyError> {
        let workflow = &self.approved.workflow;
        let values = diagnose::kpi_values(workflow, reference)?.unwrap_or_default();
        let mut pairs = workflow.kpis.iter().zip(self.approved_values(scenario)).zip(values);
        Ok(pairs.any(|((kpi, approved), now)| {
            approved.is_some_and(|approved| !diagnose::judge_kpi(kpi, &scenario.name, (approved, now)).within_tolerance)
        }))
    }

    /// What `--fresh` could not hold to an earlier result, because W0 itself was simulated only now.
    fn unchecked(&self, scenario: &Scenario) -> Option<String> {
        let workflow = &self.approved.workflow;
        let kpis = workflow.kpis.iter().zip(self.approved_values(scenario)).filter(|(_, value)| value.is_none());
        let tubes = workflow.signals.iter().map(|signal| &signal.column);
        let names: Vec<&String> = kpis.map(|(kpi, _)| &kpi.name).chain(tubes).collect();
        (!names.is_empty()).then(|| {
            format!(
                "the store has no earlier result of {}, so a change outside the files would not show in {}",
                scenario.name,
                words::list(names)
            )
        })
    }

    fn judge(&self, scenario: &Scenario, ends: [Outcome; 2]) -> Result<Result<Trial, Setback>, StudyError> {
        let workflow = &self.approved.workflow;
        if let Some((reason, failure)) = self.failure(&ends) {
            return Ok(Err(Setback { reason, failure, ends }));
        }
        let mut comparison = match Comparison::of(workflow, &ends[0], &ends[1]) {
            Ok(comparison) => comparison,
            Err(GateError::Unmeasurable { side: Side::Updated, cause }) => {
                let failure = Failure::of_updated(None, scenario.name.clone());
                return Ok(Err(Setback { reason: format!("in today's workflow, {cause}"), failure, ends }));
            }
            Err(GateError::Unmeasurable { cause, .. }) => {
                return Err(StudyError::Usage(format!("in the approved workflow, {cause}")));
            }
            Err(GateError::Study(error)) => return Err(error),
        };
        for ((judged, kpi), approved) in
            comparison.kpis.iter_mut().zip(&workflow.kpis).zip(self.approved_values(scenario))
        {
            *judged = diagnose::judge_kpi(kpi, &scenario.name, (approved.unwrap_or(judged.reference), judged.updated));
        }
        let [reference, updated] = ends;
        let has_drifted = self.contradicts_baseline(scenario, &reference)?;
        let drift = || format!("the approved files no longer give the approved values in {}", scenario.name);
        let altered = |how| {
            format!("the scenario {} {how}; both sides run today's, and no approved value applies", scenario.name)
        };
        let warnings = [has_drifted.then(drift), self.baseline.alteration(workflow, scenario).map(altered)];
        let warnings = warnings.into_iter().flatten().collect();
        Ok(Ok(Trial { reference, updated, comparison, has_drifted, is_stored: false, earlier: None, warnings }))
    }

    fn failure(&self, [reference, updated]: &[Outcome; 2]) -> Option<(String, Failure)> {
        // When nothing changed, a fresh run of W1 is one of the reference.
        let unchanged = updated.failure.as_ref().filter(|_| updated.key == reference.key);
        if let Some(failure) = reference.failure.as_ref().or(unchanged) {
            let reason = format!("the approved workflow does not run: {failure:#}");
            return Some((reason, Failure { version: Side::Reference, ..failure.into() }));
        }
        let failure = updated.failure.as_ref()?;
        let mut reason = format!("today's workflow does not run: {failure:#}");
        if !self.changes.updated.contains(&failure.module) && self.approved.workflow.module(&failure.module).is_ok() {
            reason += ". That module is as it was approved, so look at what feeds it";
        }
        Some((reason, Failure { version: Side::Updated, ..failure.into() }))
    }
}

/// The same workflow, in which the failures and warnings of these modules are those of an updated version.
fn on_updated_side(workflow: &Workflow, names: &Mix) -> Workflow {
    let mut workflow = workflow.clone();
    for module in workflow.modules.iter_mut().filter(|module| names.contains(&module.name)) {
        module.updated = Some(module.reference.clone());
    }
    workflow
}
