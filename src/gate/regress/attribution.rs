//! Why the gate failed: an update, or else a change outside the files or new wiring, for which no module is blamed.

use super::pairs::{Gate, Tonight};
use crate::campaign::Outcome;
use crate::compare::distance::origins_between;
use crate::compare::{Comparison, Pair, PairFailure};
use crate::diagnose::{self, Context, Options};
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::findings::{Answer, Diagnosis, Evidence, Failure, Findings, ModuleFindings, Reason, Warning};
use crate::workflow::{Scenario, Side, Workflow};

/// Two runs that differ by less than this part of each tolerance can stand in for each other.
const NEGLIGIBLE: f64 = 1e-3;

impl Gate<'_> {
    /// Diagnoses the scenarios that have an unintended change.
    pub fn attribute(&self, tonight: &Tonight) -> Result<Diagnosis, StudyError> {
        let moved: Vec<&Pair> =
            tonight.pairs.iter().filter(|pair| pair.is(Comparison::has_unintended_change)).collect();
        let structure = self.changes.structure.clone();
        if let Some(origins) = self.outside_change(tonight, &moved)? {
            // A loop that differs from its first row on gives all of its members, so those are only suspects.
            let (unrepeatable, suspects) = origins.iter().cloned().partition(|_| origins.len() == 1);
            let answer = Answer::Inconclusive { reason: Reason::OutsideChange(origins), suspects, next: Vec::new() };
            return Ok(Findings { unrepeatable, ..self.outline(answer) }.into());
        }
        if self.changes.updated.is_empty() {
            return Ok(self.inconclusive(Reason::NoUpdate(structure)));
        }
        let scenarios = Pair::scenarios(&self.changes.workflow, moved.iter().copied())?;
        let Some(pairs) = self.mixable_pairs(&scenarios, &moved)? else {
            return Ok(self.inconclusive(Reason::Unmixable(structure)));
        };
        match self.explain_unintended(tonight, &scenarios, &pairs) {
            Ok(Diagnosis { findings: Findings { answer: Answer::NoDiscrepancy, .. }, .. }) => {
                Ok(self.inconclusive(Reason::ApprovedValuesDrifted))
            }
            Ok(diagnosis) => Ok(Diagnosis { findings: self.spare_rewired(diagnosis.findings), ..diagnosis }),
            Err(error) if error.is_interrupt() || error.is_machine_fault() => Err(error),
            // The gate has failed, whatever becomes of the diagnosis.
            Err(error) => Ok(self.inconclusive(Reason::DiagnosisFailed(error.to_string()))),
        }
    }

    /// Names the updates that make today's workflow fail, where mixes of the two sides can show them.
    pub fn attribute_failure(&self, tonight: &Tonight, failure: PairFailure) -> Result<Diagnosis, StudyError> {
        let unattributed = || self.outline(Answer::failed(Failure::Pair(failure.clone()))).into();
        if failure.side() == Side::Reference || self.changes.updated.is_empty() || self.changes.structure.has_changed()
        {
            return Ok(unattributed());
        }
        let (workflow, options) = (&Workflow { doe: None, ..self.changes.workflow.clone() }, Options::default());
        let failed = tonight.pairs.iter().filter(|pair| pair.result.is_err());
        let scenarios = Pair::scenarios(workflow, failed)?;
        let explain = || {
            let pairs = Pair::run(self.campaign, &Pair::plan(workflow, &scenarios, &self.changes.all())?, workflow)?;
            let is_reproduced =
                pairs.iter().all(|pair| pair.result.as_ref().is_err_and(|it| it.side() == Side::Updated));
            if !is_reproduced {
                return Ok(unattributed());
            }
            let context = Context::new(workflow, &scenarios, &options, self.campaign)?;
            diagnose::explain_failure(&context, &pairs, failure.clone())
        };
        // The gate has failed, whatever becomes of the diagnosis.
        explain().or_else(|error: StudyError| {
            if error.is_interrupt() || error.is_machine_fault() { Err(error) } else { Ok(unattributed()) }
        })
    }

    pub fn outline(&self, answer: Answer) -> Findings {
        Findings::outline(&self.changes.workflow, &self.changes.all(), answer)
    }

    pub fn inconclusive(&self, reason: Reason) -> Diagnosis {
        self.outline(Answer::inconclusive(reason)).into()
    }

    /// Updates that do only what was intended count as part of W0, so that none of them can be accused.
    fn explain_unintended(
        &self,
        tonight: &Tonight,
        scenarios: &[&Scenario],
        pairs: &[Pair],
    ) -> Result<Diagnosis, StudyError> {
        let is_moved = |place: &usize| tonight.pairs[*place].is(Comparison::has_unintended_change);
        let places: Vec<usize> = (0..tonight.pairs.len()).filter(is_moved).collect();
        let innocent = self.innocent_owners(tonight, &places)?;
        let others = &self.changes.all() - &innocent;
        if innocent.is_empty() || others.is_empty() {
            return self.explain(&self.changes.workflow, scenarios, pairs);
        }
        let workflow = self.changes.workflow.with_applied(&innocent);
        let mut rest = Pair::run(self.campaign, &Pair::plan(&workflow, scenarios, &others)?, &workflow)?;
        for (pair, whole) in rest.iter_mut().zip(pairs) {
            let (Ok(result), Ok(whole)) = (&mut pair.result, &whole.result) else {
                return self.explain(&self.changes.workflow, scenarios, pairs);
            };
            result
                .kpis
                .iter_mut()
                .zip(&whole.kpis)
                .filter(|(_, whole)| whole.is_excused())
                .for_each(|(kpi, _)| kpi.excuse());
        }
        let mut diagnosis = self.explain(&workflow, scenarios, &rest)?;
        if matches!(diagnosis.findings.answer, Answer::NoDiscrepancy) {
            // Each is within tolerance, and only their sum is not.
            return self.explain(&self.changes.workflow, scenarios, pairs);
        }
        let intended =
            self.outline(Answer::NoDiscrepancy).modules.into_iter().filter(|(name, _)| innocent.contains(name));
        let findings = &mut diagnosis.findings;
        findings
            .modules
            .extend(intended.map(|(name, module)| (name, ModuleFindings { evidence: Evidence::Intended, ..module })));
        findings.warnings.push(Warning::ReferenceHasIntended(innocent));
        Ok(diagnosis)
    }

    fn explain(&self, workflow: &Workflow, scenarios: &[&Scenario], pairs: &[Pair]) -> Result<Diagnosis, StudyError> {
        let options = Options::default();
        let explain = |workflow: &Workflow| {
            diagnose::explain(&Context::new(workflow, scenarios, &options, self.campaign)?, pairs)
        };
        // The schedule and the handovers were written for the file's own updates, and need not fit what has changed.
        if workflow.doe.is_some() && !self.changes.structure.has_changed() {
            match explain(workflow) {
                Err(StudyError::Usage(_) | StudyError::Control(_) | StudyError::Plan(_)) => {}
                answer => return answer,
            }
        }
        explain(&Workflow { doe: None, ..workflow.clone() })
    }

    /// Whether the same files gave other results than before, and if so, which modules did first.
    fn outside_change(&self, tonight: &Tonight, moved: &[&Pair]) -> Result<Option<Mix>, StudyError> {
        let mut has_changed = moved.iter().any(|pair| tonight.drifted.contains(&pair.reference.run.scenario));
        let runs: Vec<Run> = moved.iter().map(|pair| Run::clone(&pair.reference.run)).collect();
        let (workflow, mut origins) = (&self.approved.workflow, Mix::new());
        for (before, now) in moved.iter().map(|pair| &pair.reference).zip(self.campaign.run_checked(&runs)?) {
            if !self.agree(before, &now, 1.0)? {
                has_changed = true;
                origins.extend(match now.failure {
                    Some(failure) => Mix::from([failure.module]),
                    None => origins_between(workflow, [before, &now])?,
                });
            }
        }
        Ok(has_changed.then_some(origins))
    }

    /// W0 and W1 of the workflow that has today's changes as updates, if they match the gate's own. Otherwise no mix
    /// of those updates says anything about the gate's result. An intended change is marked as needing no explanation.
    fn mixable_pairs(&self, scenarios: &[&Scenario], moved: &[&Pair]) -> Result<Option<Vec<Pair>>, StudyError> {
        let workflow = &self.changes.workflow;
        let Ok(plans) = Pair::plan(workflow, scenarios, &self.changes.all()) else { return Ok(None) };
        let mut pairs = Pair::run(self.campaign, &plans, workflow)?;
        for (pair, own) in pairs.iter_mut().zip(moved) {
            for (run, own) in [(&pair.reference, &own.reference), (&pair.updated, &own.updated)] {
                if run.key != own.key && !self.agree(own, run, NEGLIGIBLE)? {
                    return Ok(None);
                }
            }
            let (Ok(comparison), Ok(own)) = (&mut pair.result, &own.result) else { return Ok(None) };
            for (kpi, _) in comparison.kpis.iter_mut().zip(&own.kpis).filter(|(_, own)| own.is_intended()) {
                kpi.excuse();
            }
        }
        Ok(Some(pairs))
    }

    /// Whether two runs have finished, and lie within this part of every tolerance and tube.
    fn agree(&self, first: &Outcome, second: &Outcome, part: f64) -> Result<bool, StudyError> {
        Ok(Pair::judge(&self.approved.workflow, first, second)?.is(|comparison| comparison.is_within(part)))
    }

    /// The search took new connections for an update of the module that they feed. Its supplier did not make them.
    fn spare_rewired(&self, mut findings: Findings) -> Findings {
        let structure = self.changes.structure.clone();
        let only_rewired = &structure.rewired - &self.changes.updated;
        let culprits: Mix = findings.answer.culprits().keys().cloned().collect();
        let (into, updates) = (&culprits & &structure.rewired, &culprits - &only_rewired);
        findings.effects.retain(|effect| !structure.rewired.contains(&effect.update));
        if let Answer::Inconclusive { suspects, .. } = &mut findings.answer {
            suspects.retain(|name| !only_rewired.contains(name));
        }
        if into.is_empty() {
            return findings;
        }
        let (suspects, reason) = (updates.clone(), Reason::Rewired { structure: structure.into(), into, updates });
        Findings { answer: Answer::Inconclusive { reason, suspects, next: Vec::new() }, runs: Vec::new(), ..findings }
    }
}
