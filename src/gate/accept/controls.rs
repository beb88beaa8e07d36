//! The checks that run the candidate alone once more, in another way, and compare it with itself.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::bench::{Bench, Case};
use super::checks::{Checklist, Finding, Name, verdict};
use super::step_size::Halving;
use crate::campaign::{Failure, Outcome};
use crate::compare::difference::{self, Divergence};
use crate::engine::ReplayKind;
use crate::engine::{REPLAY, Run, Switching, Turns};
use crate::error::StudyError;
use crate::fmu::Capabilities;
use crate::table::Table;
use crate::words::{count, significant};
use crate::workflow::{Handover, Side};

/// Below this many seconds, a difference in processor time is as likely the machine's as the FMU's.
const CPU_NOISE: f64 = 0.05;

/// `finished` is when the first replays were over.
pub fn make(bench: &Bench, finished: SystemTime, checklist: &mut Checklist) -> Result<(), StudyError> {
    if bench.completed().count() < bench.cases.len() {
        return Ok(());
    }
    let repeats = bench.completed().map(|(_, alone)| Run::clone(&alone.run).repeat(1)).collect::<Vec<_>>();
    if bench.campaign.price(&repeats) > 0 {
        await_another_second(finished);
    }
    let timed = |case| bench.plan_reference(bench.workflow, case).filter(|_| checklist.wants(Name::Cpu));
    let plans = repeats.into_iter().map(Some).chain(bench.cases.iter().map(timed));
    let mut repeats = bench.run_some(plans.collect())?;
    let references = repeats.split_off(bench.cases.len());
    checklist.enter(Name::Repeatability, repeatability(bench, repeats.iter().flatten())?);
    checklist.enter(Name::Cpu, cpu(bench, &references));
    if !checklist.has_passed(Name::Repeatability) {
        return Ok(());
    }
    let Some((case, alone)) = first_lively(bench)? else {
        for name in [Name::Instances, Name::StateSaving, Name::StepSize] {
            checklist.enter(name, Finding::NotMade("its outputs never change in these scenarios".into()));
        }
        return Ok(());
    };
    let version = bench.module.version(Side::Updated);
    let claims = version.capabilities();
    let saves_state = claims.is_some_and(|claims| claims.saves_state);
    let halving = Halving::new(bench, case);
    let plans = [
        (Name::Instances, plan_twins(bench, case, alone)),
        (Name::StateSaving, saves_state.then(|| plan_rollback(bench, alone))),
        (Name::StepSize, halving.as_ref().ok().and_then(Halving::plan)),
    ];
    let outcomes = bench.run_some(plans.map(|(name, plan)| plan.filter(|_| checklist.wants(name))).into())?;
    if let Some(twins) = &outcomes[0] {
        checklist.enter(Name::Instances, instances(alone, twins, claims, version.isolate)?);
    }
    if let Some(rolled_back) = &outcomes[1] {
        checklist.enter(Name::StateSaving, state_saving(alone, rolled_back)?);
    } else if !saves_state {
        checklist.enter(Name::StateSaving, Finding::Passed("it does not declare that it can save its state".into()));
    }
    match (halving, &outcomes[2]) {
        (Ok(halving), Some(halved)) => checklist.enter(Name::StepSize, halving.judge(alone, halved)?),
        (Err(why), _) => checklist.enter(Name::StepSize, Finding::NotMade(why)),
        (Ok(_), None) => {}
    }
    Ok(())
}

/// The commonest way not to repeat is a seed from a clock that counts seconds, which two quick runs would share.
fn await_another_second(since: SystemTime) {
    let second = since.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    // C's `time` may lag behind by a tick of the kernel's clock.
    let next = UNIX_EPOCH + Duration::from_secs(second + 1) + Duration::from_millis(20);
    std::thread::sleep(next.duration_since(SystemTime::now()).unwrap_or_default().min(Duration::from_millis(1020)));
}

fn repeatability<'a>(bench: &Bench, repeats: impl Iterator<Item = &'a Outcome>) -> Result<Finding, StudyError> {
    let mut faults = Vec::new();
    for ((_, alone), repeat) in bench.completed().zip(repeats) {
        faults.extend(departure(alone, repeat)?.map(|place| format!("in a second run on the same inputs, {place}")));
    }
    if !faults.is_empty() {
        faults.push("look for a seed from the clock, uninitialised memory, threads, files or a network".into());
    }
    Ok(verdict(faults, format!("two runs gave the same bits in {}", count(bench.cases.len(), "scenario"))))
}

fn cpu(bench: &Bench, references: &[Option<Outcome>]) -> Finding {
    let seconds = |outcome: &Option<Outcome>| Some(outcome.as_ref().filter(|each| each.failure.is_none())?.cpu_seconds);
    let Some(old) = references.iter().map(seconds).sum::<Option<f64>>() else {
        return Finding::NotMade("the reference did not run alone".into());
    };
    let new: f64 = bench.completed().map(|(_, alone)| alone.cpu_seconds).sum();
    let most = bench.workflow.document.accept.max_cpu_ratio;
    let [new_text, old_text] = [new, old].map(|seconds| significant(seconds, 2));
    let times = format!("it takes {new_text} s of processor time where the reference takes {old_text} s");
    match new - most * old {
        excess if excess > CPU_NOISE => Finding::Failed(format!("{times}, and {most} times that is allowed")),
        excess if excess > 0.0 => Finding::Passed(format!("{times}, which is too little to tell apart")),
        _ => Finding::Passed(times),
    }
}

/// A control on outputs that stand still could not fail.
fn first_lively<'b, 'a>(bench: &'b Bench<'a>) -> Result<Option<(&'b Case<'a>, &'b Outcome)>, StudyError> {
    for (case, alone) in bench.completed() {
        let table = alone.table()?;
        let changes = |cells: &[f64]| cells.iter().any(|cell| cell.to_bits() != cells[0].to_bits());
        if table.columns.iter().skip(1).any(|column| changes(&column.cells)) {
            return Ok(Some((case, alone)));
        }
    }
    Ok(None)
}

/// Two instances step side by side, and take turns in giving the outputs.
fn plan_twins(bench: &Bench, case: &Case, alone: &Outcome) -> Option<Run> {
    let turns = Turns { initial: false, block: Halving::rows_per_step(bench), blocks: vec![false, true] };
    let switching = Switching { handover: Handover::Twin, turns, tuning: Default::default() };
    let name = &bench.module.name;
    let twins = Run::clone(&alone.run).switching(bench.workflow, case.scenario, name, Side::Updated, switching);
    twins.ok().map(Run::sharing_files)
}

fn instances(
    alone: &Outcome,
    twins: &Outcome,
    claims: Option<&Capabilities>,
    isolate: bool,
) -> Result<Finding, StudyError> {
    let is_apart = isolate || claims.is_some_and(|claims| claims.once_per_process);
    let place = if is_apart { "in a process each, as it or the workflow asks" } else { "in one process" };
    Ok(match departure(alone, twins)? {
        None => Finding::Passed(format!("two instances {place} give the results of one")),
        Some(departure) => Finding::Failed(format!(
            "with two instances {place}, {departure}; keep all state in the instance, or declare \
             canBeInstantiatedOnlyOncePerProcess"
        )),
    })
}

fn plan_rollback(bench: &Bench, alone: &Outcome) -> Run {
    let both = bench.columns().into_iter().flat_map(|column| [format!("{REPLAY}{column}"), column]);
    Run::clone(&alone.run).replaying(ReplayKind::OneStep).recording(&both.collect::<Vec<_>>())
}

fn state_saving(alone: &Outcome, rolled_back: &Outcome) -> Result<Finding, StudyError> {
    let way = "when each step is taken, undone by restoring the state, and taken again";
    let mut fault = rolled_back.failure.as_ref().map(Failure::as_clause);
    if fault.is_none() {
        let (plain, tables) = (alone.table()?, [rolled_back.table()?, rolled_back.replay_table()?]);
        fault =
            tables.iter().find_map(|table| first_divergence(&plain, table)).map(|divergence| divergence.to_string());
    }
    Ok(match fault {
        None => Finding::Passed(format!("its results stay the same {way}")),
        Some(fault) => Finding::Failed(format!(
            "{way}, {fault}; save the whole state, the solver's too, or do not declare that it can"
        )),
    })
}

/// Where `other` is not `plain` to the bit.
fn departure(plain: &Outcome, other: &Outcome) -> Result<Option<String>, StudyError> {
    let place = match &other.failure {
        Some(failure) => failure.as_clause(),
        None if plain.checksum() == other.checksum() => return Ok(None),
        None => match first_divergence(&plain.table()?, &other.table()?) {
            Some(divergence) => divergence.to_string(),
            None => "its outputs differ in their last digits".into(),
        },
    };
    Ok(Some(format!("{place} (scenario {})", plain.run.scenario)))
}

fn first_divergence(expected: &Table, actual: &Table) -> Option<Divergence> {
    difference::behaviour(expected, actual, &Table::default()).outputs.into_iter().next()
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
