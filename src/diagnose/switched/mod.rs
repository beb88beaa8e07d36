//! The switched run W0(DoE), its inverse and its replay table, with handovers that have passed their controls.

mod controls;

use std::collections::BTreeSet;

use crate::campaign::{Campaign, Outcome};
use crate::engine::ReplayKind;
use crate::engine::{self, Mix, Run, Turns};
use crate::error::StudyError;
use crate::findings::Warning;
use crate::fmu::Interface;
use crate::schedule::Schedule;
use crate::table::owner;
use crate::workflow::time::Rate;
use crate::workflow::{Handover, Module, Scenario, Side, Workflow};
use controls::{Choice, Control, Controls};

#[derive(Clone, Copy, Debug, Default)]
pub struct Variant {
    /// Swaps the versions in every block.
    pub inverse: bool,
    pub replay: bool,
}

pub struct Switched {
    /// It may be a failure, with the rows so far.
    pub outcome: Outcome,
    pub replay: Option<ReplayKind>,
    /// One for each module with an update.
    pub handovers: Vec<Choice>,
    /// Claims of FMUs that proved false.
    pub warnings: Vec<Warning>,
}

impl Switched {
    /// Under `twin`, the largest jump of each of a module's columns at a switch.
    pub fn jumps<'a>(&'a self, module: &'a str) -> impl Iterator<Item = &'a (String, f64)> {
        self.outcome.jumps.iter().filter(move |(column, _)| owner(column) == module)
    }
}

/// What [`run`] would refuse without simulating anything.
pub fn check(workflow: &Workflow, scenario: &Scenario) -> Result<(), StudyError> {
    schedule(workflow, scenario)?;
    workflow.updated_modules().try_for_each(|module| candidates(workflow, module, scenario).map(drop))
}

pub fn run(
    workflow: &Workflow,
    scenario: &Scenario,
    campaign: &Campaign,
    variant: Variant,
) -> Result<Switched, StudyError> {
    let schedule = schedule(workflow, scenario)?;
    let schedule = if variant.inverse { schedule.inverse() } else { schedule };
    let controls = Controls { workflow, scenario, campaign };
    let mut warnings = Vec::new();
    let handovers = choose(&controls, &mut warnings)?;
    let replay = variant.replay.then(|| replay_kind(&controls, &handovers, &mut warnings)).transpose()?;
    let outcome = campaign.run_one(plan(workflow, scenario, &schedule, &handovers, replay)?)?;
    Ok(Switched { outcome, replay, handovers, warnings })
}

/// The run with a replay that [`run`] makes if every control passes.
pub fn likely_run(workflow: &Workflow, scenario: &Scenario) -> Option<Run> {
    let best = |module| candidates(workflow, module, scenario).ok()?.into_iter().next();
    let handovers: Vec<Choice> = workflow.updated_modules().map(best).collect::<Option<_>>()?;
    let replay = if may_roll_back(workflow, &handovers) { ReplayKind::OneStep } else { ReplayKind::PerModule };
    plan(workflow, scenario, &schedule(workflow, scenario).ok()?, &handovers, Some(replay)).ok()
}

fn plan(
    workflow: &Workflow,
    scenario: &Scenario,
    schedule: &Schedule,
    handovers: &[Choice],
    replay: Option<ReplayKind>,
) -> Result<Run, StudyError> {
    let mut run = Run::of(workflow, scenario, &Mix::new())?;
    for (factor, choice) in handovers.iter().enumerate() {
        let blocks = schedule.blocks.iter().map(|block| block[factor]).collect();
        let turns = Turns { initial: schedule.at_row(0)[factor], block: schedule.block as u64, blocks };
        run = run.switching(workflow, scenario, &choice.module, Side::Updated, choice.switching(turns))?;
    }
    Ok(replay.into_iter().fold(run, Run::replaying))
}

fn schedule(workflow: &Workflow, scenario: &Scenario) -> Result<Schedule, StudyError> {
    let file = workflow.path.display();
    let factors: Vec<String> = workflow.updated_modules().map(|module| module.name.clone()).collect();
    if factors.is_empty() {
        return Err(StudyError::Usage(format!("{file} has nothing to switch; give a module an `update`")));
    }
    let steps = Run::of(workflow, scenario, &Mix::new())?.steps as usize;
    Schedule::draw(&workflow.doe.clone().unwrap_or_default(), &factors, steps).map_err(|error| {
        StudyError::Usage(format!("{file}: `doe` does not suit the scenario {}: {error}", scenario.name))
    })
}

/// The handovers that a module's versions allow, the best first.
fn candidates(workflow: &Workflow, module: &Module, scenario: &Scenario) -> Result<Vec<Choice>, StudyError> {
    let mut candidates = Vec::new();
    for (handover, tuning) in [
        (Handover::Parameters, engine::tuning(module, scenario)),
        (Handover::States, shares_states(module).map(|()| Default::default())),
        (Handover::Twin, Ok(Default::default())),
    ] {
        match tuning {
            Ok(tuning) if [Handover::Auto, handover].contains(&module.handover) => {
                candidates.push(Choice { module: module.name.clone(), handover, note: None, tuning });
            }
            Err(cause) if module.handover == handover => {
                let (file, name) = (workflow.path.display(), &module.name);
                return Err(StudyError::Usage(format!(
                    "{file}: {name} cannot have `handover: {handover}`: {cause}; use `auto` or `twin`"
                )));
            }
            _ => {}
        }
    }
    Ok(candidates)
}

fn shares_states(module: &Module) -> Result<(), String> {
    let versions = module.pair();
    let [old_states, new_states] = versions.map(|version| {
        version.source.description().state_names(&version.parameters).into_iter().collect::<BTreeSet<_>>()
    });
    let [old_columns, new_columns] =
        versions.map(|version| version.outputs.iter().map(|output| &output.column).collect::<BTreeSet<_>>());
    if versions.iter().any(|version| version.interface != Interface::ModelExchange) {
        Err("it needs `interface: model-exchange` in both versions".into())
    } else if old_states != new_states {
        Err("the versions do not have the same continuous states".into())
    } else if old_columns != new_columns {
        Err("the versions do not have the same outputs".into())
    } else {
        Ok(())
    }
}

fn saves_state(module: &Module) -> bool {
    module.reference.capabilities().is_some_and(|claims| claims.saves_state)
}

fn is_slow(workflow: &Workflow, module: &Module) -> bool {
    matches!(Rate::of(module.reference.step, workflow.platform.step), Some(Rate::Slower(_)))
}

/// Tries each module's best remaining handover, all in one round, until every module has one that passes.
fn choose(controls: &Controls, warnings: &mut Vec<Warning>) -> Result<Vec<Choice>, StudyError> {
    let Controls { workflow, scenario, .. } = *controls;
    let modules: Vec<&Module> = workflow.updated_modules().collect();
    let mut queues =
        modules.iter().map(|module| candidates(workflow, module, scenario)).collect::<Result<Vec<_>, _>>()?;
    let mut open: Vec<usize> = (0..modules.len()).collect();
    while !open.is_empty() {
        let control = |&index: &usize| {
            let (module, choice): (&Module, &Choice) = (modules[index], &queues[index][0]);
            let is_parameters = choice.handover == Handover::Parameters;
            let is_trivial = choice.handover == Handover::Twin || (is_parameters && choice.tuning[0].is_empty());
            // A handover that the user chose does not depend on rollback: without it the replay is per module.
            let rollback =
                is_parameters && module.handover == Handover::Auto && saves_state(module) && !is_slow(workflow, module);
            Control { module, handover: (!is_trivial).then_some(choice), rollback }
        };
        let faults = controls.faults(&open.iter().map(control).collect::<Vec<_>>())?;
        let failed =
            std::mem::take(&mut open).into_iter().zip(faults).filter_map(|(index, fault)| Some((index, fault?)));
        for (index, fault) in failed {
            let Choice { module, handover, .. } = queues[index].remove(0);
            let note = format!("the `{handover}` handover of {module} failed its control: {fault}");
            let Some(next) = queues[index].first_mut() else {
                return Err(StudyError::Control(format!("{note}; use `handover: auto` or `twin`")));
            };
            warnings.push(Warning::HandoverReplaced { error: note.clone(), by: next.handover });
            next.note = Some(note);
            open.push(index);
        }
    }
    Ok(queues.into_iter().map(|mut queue| queue.swap_remove(0)).collect())
}

/// A one-step replay needs every module to keep one instance across switches, and to restore its state reliably.
fn may_roll_back(workflow: &Workflow, handovers: &[Choice]) -> bool {
    handovers.iter().all(|choice| choice.handover == Handover::Parameters)
        && workflow.modules.iter().all(|module| saves_state(module) && !is_slow(workflow, module))
}

fn replay_kind(
    controls: &Controls,
    handovers: &[Choice],
    warnings: &mut Vec<Warning>,
) -> Result<ReplayKind, StudyError> {
    let modules = &controls.workflow.modules;
    if !may_roll_back(controls.workflow, handovers) {
        return Ok(ReplayKind::PerModule);
    }
    let rollbacks: Vec<Control> =
        modules.iter().map(|module| Control { module, handover: None, rollback: true }).collect();
    let mut kind = ReplayKind::OneStep;
    for (module, fault) in modules.iter().zip(controls.faults(&rollbacks)?) {
        if let Some(fault) = fault {
            warnings.push(Warning::RollbackFailed { module: module.name.clone(), error: fault });
            kind = ReplayKind::PerModule;
        }
    }
    Ok(kind)
}
