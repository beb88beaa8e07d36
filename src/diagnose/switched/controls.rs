//! Short replays of one module that show whether a handover or a rollback really works. What an FMU declares may be
//! false.

use crate::campaign::{Campaign, Outcome};
use crate::compare::difference::divergences;
use crate::engine::ReplayKind;
use crate::engine::{Mix, REPLAY, Recorded, Run, Switching, Turns};
use crate::error::StudyError;
use crate::fmu::Value;
use crate::table::Table;
use crate::workflow::time::Rate;
use crate::workflow::{Handover, Module, Scenario, Side, Workflow};

/// The first stretch is this share of the run, but at least [`SHORTEST`] steps.
const STRETCH: u64 = 10;
const SHORTEST: u64 = 200;

/// The handover of one module.
#[derive(Clone, Debug)]
pub struct Choice {
    pub module: String,
    pub handover: Handover,
    /// Why a better handover was passed over, if one was tried.
    pub note: Option<String>,
    pub(super) tuning: [Vec<(String, Value)>; 2],
}

impl Choice {
    pub(super) fn switching(&self, turns: Turns) -> Switching {
        Switching { handover: self.handover, turns, tuning: self.tuning.clone() }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Controls<'a> {
    pub workflow: &'a Workflow,
    pub scenario: &'a Scenario,
    pub campaign: &'a Campaign,
}

/// What to try on one module.
pub(super) struct Control<'a> {
    pub module: &'a Module,
    pub handover: Option<&'a Choice>,
    pub rollback: bool,
}

enum ControlResult {
    Passed,
    /// Passed, but on a stretch in which nothing happened that could have failed.
    Idle,
    Failed(String),
}

impl Controls<'_> {
    /// For each control, what went wrong.
    pub fn faults(&self, controls: &[Control]) -> Result<Vec<Option<String>>, StudyError> {
        let mut faults = vec![None; controls.len()];
        let mut open: Vec<usize> = (0..controls.len())
            .filter(|&index| controls[index].rollback || controls[index].handover.is_some())
            .collect();
        let whole = Run::of(self.workflow, self.scenario, &Mix::new())?;
        for steps in [(whole.steps / STRETCH).max(SHORTEST), whole.steps] {
            if open.is_empty() {
                break;
            }
            let stored = self.campaign.stored(&whole);
            let reference =
                stored.map_or_else(|| self.campaign.run_one(whole.clone().first(steps)), Ok)?.succeeded()?;
            let recorded = reference.recorded();
            let plans = open
                .iter()
                .map(|&index| self.runs(&controls[index], steps, &recorded))
                .collect::<Result<Vec<_>, _>>()?;
            let mut outcomes = self.campaign.run(&plans.concat())?.into_iter();
            for (index, plan) in std::mem::take(&mut open).into_iter().zip(plans) {
                match self.judge(&controls[index], &reference, outcomes.by_ref().take(plan.len()).collect())? {
                    ControlResult::Passed => {}
                    ControlResult::Idle => open.push(index),
                    ControlResult::Failed(fault) => faults[index] = Some(fault),
                }
            }
        }
        Ok(faults)
    }

    /// For a handover: the update, the reference switched against itself, and the reference switched to the update
    /// at once. Then, for a rollback: the reference, rolled back at every step.
    fn runs(&self, control: &Control, steps: u64, recorded: &Recorded) -> Result<Vec<Run>, StudyError> {
        let (workflow, scenario, name) = (self.workflow, self.scenario, control.module.name.as_str());
        let plain = Run::of(workflow, scenario, &Mix::new())?;
        let mut runs = Vec::new();
        if let Some(choice) = control.handover {
            let turns = |blocks| Turns { initial: false, block: 3 * self.rows_per_step(control.module), blocks };
            let mut to_itself = choice.switching(turns(vec![false, true]));
            to_itself.tuning[1] = to_itself.tuning[0].clone();
            runs.push(Run::of(workflow, scenario, &Mix::from([name.to_owned()]))?);
            runs.push(plain.clone().switching(workflow, scenario, name, Side::Reference, to_itself)?);
            runs.push(plain.clone().switching(
                workflow,
                scenario,
                name,
                Side::Updated,
                choice.switching(turns(vec![true])),
            )?);
        }
        runs.extend(control.rollback.then(|| plain.replaying(ReplayKind::OneStep)));
        let own = columns(control.module);
        let kept: Vec<String> = own.iter().flat_map(|column| [column.clone(), format!("{REPLAY}{column}")]).collect();
        runs.into_iter().map(|run| Ok(run.only(&[name], recorded)?.first(steps).recording(&kept))).collect()
    }

    fn rows_per_step(&self, module: &Module) -> u64 {
        Rate::of(module.reference.step, self.workflow.platform.step).map_or(1, Rate::rows)
    }

    fn judge(
        &self,
        control: &Control,
        reference: &Outcome,
        outcomes: Vec<Outcome>,
    ) -> Result<ControlResult, StudyError> {
        if let Some(failure) = outcomes.iter().find_map(|outcome| outcome.failure.as_ref()) {
            return Ok(ControlResult::Failed(failure.as_clause()));
        }
        let reference = reference.columns(&columns(control.module))?;
        let first_stepped = self.rows_per_step(control.module) as usize;
        let (mut pairs, mut is_active) = (Vec::new(), true);
        if let [updated, to_itself, to_updated, ..] = outcomes.as_slice() {
            let updated = updated.table()?;
            is_active = difference(&reference, &updated, 0).is_some();
            pairs.push((
                difference(&reference, &to_itself.table()?, 0),
                "switched against itself, it differs from an unbroken run",
            ));
            pairs.push((
                difference(&updated, &to_updated.table()?, first_stepped),
                "switched to the update at once, it differs from the update",
            ));
        }
        if let Some(rolled_back) = outcomes.last().filter(|_| control.rollback) {
            let table = rolled_back.table()?;
            is_active &= table.columns.iter().skip(1).any(|column| {
                column.cells.iter().skip(first_stepped).any(|cell| *cell != column.cells[table.rows() - 1])
            });
            for table in [table, rolled_back.replay_table()?] {
                pairs.push((difference(&reference, &table, 0), "restoring a saved state changes its results"));
            }
        }
        Ok(match pairs.into_iter().find_map(|(difference, meaning)| Some((difference?, meaning))) {
            Some((place, meaning)) => ControlResult::Failed(format!("{meaning} ({place})")),
            None if is_active => ControlResult::Passed,
            None => ControlResult::Idle,
        })
    }
}

fn columns(module: &Module) -> Vec<String> {
    module.reference.outputs.iter().map(|output| output.column.clone()).collect()
}

/// Where two tables first differ by more than rounding, from row `first` on.
fn difference(expected: &Table, actual: &Table, first: usize) -> Option<String> {
    divergences(expected, actual, first).first().map(|output| format!("`{}` at {} s", output.name, output.first_time))
}
