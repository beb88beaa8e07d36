//! Why the gate failed: a change outside the files, an update, or new wiring, for which no module is blamed.

use super::Gate;
use super::trial::Trial;
use crate::campaign::{CampaignError, Outcome};
use crate::diagnose::{self, Comparison, Diagnosis, GateError, Options};
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::findings::{Findings, Status, Verdict};
use crate::search::JOINT_SHARE;
use crate::words;
use crate::workflow::{Scenario, Workflow};

/// Two runs that differ by less than this part of each tolerance can stand in for each other.
const NEGLIGIBLE: f64 = 1e-3;

const APPROVE: &str = "If the change is intended, approve it with";

impl Gate<'_> {
    pub(super) fn attribute(&self, moved: &[&Trial]) -> Result<Diagnosis, StudyError> {
        if let Some(movers) = self.outside_change(moved)? {
            return Ok(self.blame_outside(movers));
        }
        let structure = self.changes.structure();
        if self.changes.updated.is_empty() {
            let change = structure.unwrap_or_else(|| "a scenario sets a parameter that only one side has".into());
            return Ok(self.unattributed(format!("{change}, which is not attributed to any module")));
        }
        let workflow = &self.changes.workflow;
        let scenarios = workflow.select(&moved.iter().map(|trial| trial.scenario().to_owned()).collect::<Vec<_>>())?;
        let structure = structure.unwrap_or_else(|| "the two sides read the scenario's table differently".into());
        if !self.mixes_span(&scenarios, moved)? {
            return Ok(self.unattributed(format!("{structure}, so the approved and today's versions cannot be mixed")));
        }
        let mut diagnosis = match self.diagnose(&scenarios) {
            Ok(diagnosis) => diagnosis,
            Err(interrupted @ StudyError::Campaign(CampaignError::Interrupted(_))) => return Err(interrupted),
            // The gate has failed, whatever becomes of the diagnosis.
            Err(error) => return Ok(self.inconclusive(format!("the diagnosis could not be made: {error}"))),
        };
        if diagnosis.findings.verdict == Verdict::NoDiscrepancy {
            let reason = "the change from the approved values is partly one that the approved files give too";
            return Ok(self.inconclusive(format!("{reason}. {APPROVE} `adioss baseline --fresh`")));
        }
        self.spare_rewired(&mut diagnosis.findings, &structure);
        Ok(diagnosis)
    }

    fn diagnose(&self, scenarios: &[&Scenario]) -> Result<Diagnosis, StudyError> {
        let options = Options { commands: false, ..Options::default() };
        let diagnose = |workflow: &Workflow| diagnose::diagnose(workflow, scenarios, &options, self.campaign);
        let workflow = &self.changes.workflow;
        // The schedule and the handovers were written for the file's own updates, and need not fit what has changed.
        if workflow.doe.is_some() && self.changes.structure().is_none() {
            match diagnose(workflow) {
                Err(StudyError::Usage(_) | StudyError::Control(_) | StudyError::Plan(_)) => {}
                answer => return answer,
            }
        }
        diagnose(&Workflow { doe: None, ..workflow.clone() })
    }

    fn inconclusive(&self, reason: String) -> Diagnosis {
        let mut diagnosis = self.undiagnosed(Verdict::Inconclusive);
        diagnosis.findings.reason = Some(reason);
        diagnosis
    }

    fn unattributed(&self, cause: String) -> Diagnosis {
        self.inconclusive(format!("{cause}. {APPROVE} `adioss baseline`"))
    }

    /// Whether the same files gave other results than before, and if so, which modules did first.
    fn outside_change(&self, moved: &[&Trial]) -> Result<Option<Mix>, StudyError> {
        let mut has_changed = moved.iter().any(|trial| trial.has_drifted);
        let mut pairs = Vec::new();
        for trial in moved {
            pairs.extend(trial.earlier.clone().map(|earlier| (self.today, earlier, trial.updated.clone())));
        }
        // Where files have changed too, only another run of W0 tells whether its stored result still holds.
        let doubted = moved.iter().filter(|trial| self.request.fresh && trial.reference.key != trial.updated.key);
        let doubted: Vec<&Outcome> = doubted.filter(|trial| trial.is_stored).map(|trial| &trial.reference).collect();
        let runs: Vec<Run> = doubted.iter().map(|outcome| Run::clone(&outcome.run)).collect();
        for (stored, fresh) in doubted.into_iter().zip(self.campaign.run_fresh(&runs)?) {
            pairs.push((&self.approved.workflow, stored.clone(), fresh));
        }
        let mut movers = Mix::new();
        for (workflow, before, now) in pairs {
            if let Some(failure) = &now.failure {
                has_changed = true;
                movers.insert(failure.module.clone());
            } else if !self.agree(&before, &now, 1.0)? {
                has_changed = true;
                movers.extend(diagnose::first_movers(workflow, [&before, &now])?);
            }
        }
        Ok(has_changed.then_some(movers))
    }

    fn blame_outside(&self, movers: Mix) -> Diagnosis {
        let place = match movers.is_empty() {
            true => "The store has no earlier table that could show where".to_owned(),
            false => format!("It shows first in the outputs of {}", words::list(&movers)),
        };
        let mut diagnosis = self.inconclusive(format!(
            "the same files give other results than before: something outside them has changed, or a module does \
             not repeat itself. {place}. {APPROVE} `adioss baseline --fresh`"
        ));
        // A loop that differs from its first row on gives all of its members.
        let findings = &mut diagnosis.findings;
        *if movers.len() == 1 { &mut findings.unrepeatable } else { &mut findings.suspects } = movers.clone();
        diagnosis
    }

    /// Whether the mix of no update gives W0 and that of all gives W1. Without that, no mix says anything of them.
    fn mixes_span(&self, scenarios: &[&Scenario], trials: &[&Trial]) -> Result<bool, StudyError> {
        let (mut runs, mut ends) = (Vec::new(), Vec::new());
        for (scenario, trial) in scenarios.iter().zip(trials) {
            for (mix, end) in [(Mix::new(), &trial.reference), (self.changes.all(), &trial.updated)] {
                let Ok(run) = Run::of(&self.changes.workflow, scenario, &mix) else { return Ok(false) };
                if run.key() != end.key {
                    runs.push(run);
                    ends.push(end);
                }
            }
        }
        for (mix, end) in self.campaign.run(&runs)?.iter().zip(ends) {
            if mix.failure.is_some() || !self.agree(end, mix, NEGLIGIBLE)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether two runs lie within this part of every tolerance and tube.
    fn agree(&self, first: &Outcome, second: &Outcome, part: f64) -> Result<bool, StudyError> {
        match Comparison::of(&self.approved.workflow, first, second) {
            Ok(Comparison { kpis, signals }) => Ok(kpis.iter().all(|kpi| kpi.gap().abs() <= part * kpi.limit)
                && signals.iter().all(|signal| signal.excess <= part)),
            Err(GateError::Unmeasurable { .. }) => Ok(false),
            Err(GateError::Study(error)) => Err(error),
        }
    }

    /// The search took new connections for an update of the module that they feed. Its supplier did not make them.
    fn spare_rewired(&self, findings: &mut Findings, structure: &str) {
        let Self { changes, .. } = self;
        let rewired_alone = &changes.rewired - &changes.updated;
        findings.suspects.retain(|name| !rewired_alone.contains(name));
        let alone = findings.kpis.iter_mut().map(|kpi| &mut kpi.alone);
        for effects in alone.chain(findings.signals.iter_mut().map(|signal| &mut signal.alone)) {
            effects.retain(|name, _| !changes.rewired.contains(name));
        }
        let involved = &findings.culprits & &changes.rewired;
        if involved.is_empty() {
            return;
        }
        findings.suspects = &std::mem::take(&mut findings.culprits) - &rewired_alone;
        let beside = match findings.suspects.is_empty() {
            true => String::new(),
            false => format!(", together with the update of {}", words::list(&findings.suspects)),
        };
        findings.verdict = Verdict::Inconclusive;
        findings.reason = Some(format!(
            "{structure}, which is not attributed to any module. The change comes with the new connections into \
             {}{beside}. {APPROVE} `adioss baseline`",
            words::list(involved)
        ));
        findings.runs.clear();
        findings.warnings.retain(|warning| !warning.ends_with(JOINT_SHARE));
        for kpi in &mut findings.kpis {
            (kpi.shares, kpi.shares_are, kpi.unexplained) = Default::default();
        }
        for module in findings.modules.values_mut().filter(|module| module.status == Status::Culprit) {
            (module.status, module.evidence, module.behaviour) = Default::default();
        }
    }
}
