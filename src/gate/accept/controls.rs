//! The checks that run the candidate alone once more, in another way, and compare it with itself.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::checks::{CheckName, Checklist, Departure, Finding, Obstacle};
use super::runs::{CandidateRuns, ScenarioRuns};
use super::step_size::Halving;
use crate::campaign::Outcome;
use crate::compare::difference::divergences;
use crate::engine::{REPLAY, ReplayKind, Run, Switching, Turns};
use crate::error::StudyError;
use crate::table::Table;
use crate::workflow::{Handover, Side};

/// Below this many seconds, a difference in processor time is as likely the machine's as the FMU's.
const CPU_NOISE: f64 = 0.05;

/// `finished` is when the first replays were over.
pub fn make(runs: &CandidateRuns, finished: SystemTime, checklist: &mut Checklist) -> Result<(), StudyError> {
    if runs.completed().count() < runs.cases.len() {
        return Ok(());
    }
    let repeats = runs.completed().map(|(_, alone)| Run::clone(&alone.run).repeat(1).unloading()).collect::<Vec<_>>();
    if runs.campaign.price(&repeats) > 0 {
        await_another_second(finished);
    }
    let timed = |case| runs.plan_reference(runs.workflow, case).filter(|_| checklist.wants(CheckName::Cpu));
    let plans: Vec<Option<Run>> = repeats.into_iter().map(Some).chain(runs.cases.iter().map(timed)).collect();
    let changing = first_with_changing_outputs(runs)?;
    let further = changing.map(|(case, alone)| plan_further(runs, case, alone, checklist));
    // These count only if the candidate repeats itself, but need not wait for that.
    let [ahead, needed] =
        [further.as_ref().map_or(&[][..], |it| it), &plans].map(|it| it.iter().flatten().cloned().collect::<Vec<_>>());
    runs.campaign.run_ahead(&ahead, &needed);
    let mut repeats = runs.run_some(plans)?;
    let references = repeats.split_off(runs.cases.len());
    let mut departures = Vec::new();
    for ((case, alone), repeat) in runs.completed().zip(repeats.iter().flatten()) {
        departures.extend(departure(alone, repeat)?.map(|departure| (case.scenario.name.clone(), departure)));
    }
    checklist.enter(CheckName::Repeatability, Finding::Repeatability(departures));
    let fault = repeats.iter().flatten().find_map(|repeat| repeat.cleanup.clone());
    checklist.enter(CheckName::Cleanup, Finding::Cleanup(fault));
    checklist.enter(CheckName::Cpu, cpu(runs, &references));
    if !checklist.has_passed(CheckName::Repeatability) {
        return Ok(());
    }
    let Some(((case, alone), further)) = changing.zip(further) else {
        for name in [CheckName::Instances, CheckName::StateSaving, CheckName::StepSize] {
            checklist.enter(name, Finding::NotMade(Obstacle::ConstantOutputs));
        }
        return Ok(());
    };
    let version = runs.module.version(Side::Updated);
    let claims = version.capabilities();
    let (halving, has_one_seat) = (Halving::new(runs, case), runs.module.seats() == Some(1));
    let outcomes = runs.run_some(further.into())?;
    if let Some(twins) = &outcomes[0] {
        let under_wine = version.source.as_fmu().is_some_and(|fmu| fmu.needs_wine(version.interface));
        let in_own_processes = version.needs.host.is_some()
            || under_wine
            || version.isolate
            || !version.needs.env.0.is_empty()
            || claims.is_some_and(|claims| claims.once_per_process);
        let (scenario, departure) = (case.scenario.name.clone(), departure(alone, twins)?);
        checklist.enter(CheckName::Instances, Finding::Instances { in_own_processes, scenario, departure });
    } else if has_one_seat {
        checklist.enter(CheckName::Instances, Finding::NotMade(Obstacle::OneSeat));
    }
    if let Some(rolled_back) = &outcomes[1] {
        checklist.enter(CheckName::StateSaving, Finding::StateSaving(rollback_departure(alone, rolled_back)?));
    } else if !claims.is_some_and(|claims| claims.saves_state) {
        checklist.enter(CheckName::StateSaving, Finding::NoStateSaving);
    }
    match (halving, &outcomes[2]) {
        (Ok(halving), Some(halved)) => checklist.enter(CheckName::StepSize, halving.judge(alone, halved)?),
        (Err(why), _) => checklist.enter(CheckName::StepSize, Finding::NotMade(why)),
        (Ok(_), None) => {}
    }
    Ok(())
}

/// The runs for the checks of instances, of state saving and of the step size.
fn plan_further(runs: &CandidateRuns, case: &ScenarioRuns, alone: &Outcome, checklist: &Checklist) -> [Option<Run>; 3] {
    let saves_state = runs.module.version(Side::Updated).capabilities().is_some_and(|claims| claims.saves_state);
    let plans = [
        (CheckName::Instances, plan_twins(runs, case, alone).filter(|_| runs.module.seats() != Some(1))),
        (CheckName::StateSaving, saves_state.then(|| plan_rollback(runs, alone))),
        (CheckName::StepSize, Halving::new(runs, case).ok().and_then(|halving| halving.plan())),
    ];
    plans.map(|(name, plan)| plan.filter(|_| checklist.wants(name)))
}

/// The commonest way not to repeat is a seed from a clock that counts seconds, which two quick runs would share.
fn await_another_second(since: SystemTime) {
    let second = since.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    // C's `time` may lag behind by a tick of the kernel's clock.
    let next = UNIX_EPOCH + Duration::from_secs(second + 1) + Duration::from_millis(20);
    std::thread::sleep(next.duration_since(SystemTime::now()).unwrap_or_default().min(Duration::from_millis(1020)));
}

fn cpu(runs: &CandidateRuns, references: &[Option<Outcome>]) -> Finding {
    let seconds = |outcome: &Option<Outcome>| Some(outcome.as_ref().filter(|each| each.failure.is_none())?.cpu_seconds);
    let Some(reference) = references.iter().map(seconds).sum::<Option<f64>>() else {
        return Finding::NotMade(Obstacle::NoReferenceReplay);
    };
    let candidate: f64 = runs.completed().map(|(_, alone)| alone.cpu_seconds).sum();
    let most_ratio = runs.workflow.document.accept.max_cpu_ratio;
    Finding::Cpu { candidate, reference, most_ratio, is_too_slow: candidate - most_ratio * reference > CPU_NOISE }
}

/// A check on constant outputs could not fail.
fn first_with_changing_outputs<'b, 'a>(
    runs: &'b CandidateRuns<'a>,
) -> Result<Option<(&'b ScenarioRuns<'a>, &'b Outcome)>, StudyError> {
    for (case, alone) in runs.completed() {
        let table = alone.table()?;
        let changes = |cells: &[f64]| cells.iter().any(|cell| cell.to_bits() != cells[0].to_bits());
        if table.columns.iter().skip(1).any(|column| changes(&column.cells)) {
            return Ok(Some((case, alone)));
        }
    }
    Ok(None)
}

/// Two instances step side by side, and take turns in giving the outputs.
fn plan_twins(runs: &CandidateRuns, case: &ScenarioRuns, alone: &Outcome) -> Option<Run> {
    let turns = Turns { initial: false, block: Halving::rows_per_step(runs), blocks: vec![false, true] };
    let switching = Switching { handover: Handover::Twin, turns, tuning: Default::default() };
    let name = &runs.module.name;
    let twins = Run::clone(&alone.run).switching(runs.workflow, case.scenario, name, Side::Updated, switching);
    twins.ok().map(Run::sharing_files)
}

fn plan_rollback(runs: &CandidateRuns, alone: &Outcome) -> Run {
    let both = runs.columns().into_iter().flat_map(|column| [format!("{REPLAY}{column}"), column]);
    Run::clone(&alone.run).replaying(ReplayKind::OneStep).recording(&both.collect::<Vec<_>>())
}

/// Where either of the two steps that a rollback takes departs from a plain run.
fn rollback_departure(plain: &Outcome, rolled_back: &Outcome) -> Result<Option<Departure>, StudyError> {
    if let Some(failure) = &rolled_back.failure {
        return Ok(Some(Departure::Stopped(failure.clone())));
    }
    let (plain, tables) = (plain.table()?, [rolled_back.table()?, rolled_back.replay_table()?]);
    Ok(tables.iter().find_map(|table| first_divergence(&plain, table)))
}

/// Where `other` is not `plain` to the bit.
fn departure(plain: &Outcome, other: &Outcome) -> Result<Option<Departure>, StudyError> {
    Ok(match &other.failure {
        Some(failure) => Some(Departure::Stopped(failure.clone())),
        None if plain.checksum() == other.checksum() => None,
        None => first_divergence(&plain.table()?, &other.table()?).or(Some(Departure::LastDigits)),
    })
}

fn first_divergence(expected: &Table, actual: &Table) -> Option<Departure> {
    divergences(expected, actual, 0).into_iter().next().map(Departure::Differs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeat_starts_in_another_second() {
        let second = |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap().as_secs();
        let before = SystemTime::now();
        await_another_second(before);
        assert_ne!(second(SystemTime::now()), second(before));
    }
}
