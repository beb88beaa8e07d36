//! The checks that compare the candidate with the reference: in the whole workflow, and on the same inputs.

use indexmap::IndexSet;

use super::Acceptance;
use super::bench::Bench;
use super::checks::{Checklist, Finding, Name, verdict};
use crate::diagnose::{self, Comparison, Exhibit, GateError};
use crate::error::StudyError;
use crate::findings::{Kpi, Replayed, Signal};
use crate::words::{amount, count};
use crate::workflow::Side;

/// The lines of a failing module's log that go into a check's detail.
const LOG_LINES: usize = 3;

pub fn simulation(bench: &Bench) -> Finding {
    let mut faults = IndexSet::new();
    for case in &bench.cases {
        let replayed = case.replay.iter().chain(&case.alone).find_map(|outcome| outcome.failure.as_ref());
        let Some(failure) = case.ends[1].failure.as_ref().or(replayed) else { continue };
        let setting = if case.ends[1].failure.is_some() { "in the whole workflow" } else { "on recorded inputs" };
        let log = &failure.log[failure.log.len().saturating_sub(LOG_LINES)..];
        let log = if log.is_empty() { String::new() } else { format!(" (it logged: {})", log.join(" / ")) };
        faults.insert(format!("{setting}, {failure:#}{log}"));
    }
    let passed = format!("it runs to the end of {}, in the workflow and alone", count(bench.cases.len(), "scenario"));
    verdict(faults.into_iter().collect(), passed)
}

/// Enters how the candidate departs from the reference on W0's inputs. Gives the replay that shows most.
pub fn replay(
    bench: &Bench,
    acceptance: &mut Acceptance,
    checklist: &mut Checklist,
) -> Result<Option<Exhibit>, StudyError> {
    let (mut faults, mut exhibits, mut complete) = (Vec::new(), Vec::new(), 0);
    for case in &bench.cases {
        let Some(replay) = &case.replay else { continue };
        let (module, scenario) = (bench.module.name.clone(), case.scenario.name.clone());
        let behaviour = diagnose::compare_replay(&module, &case.ends[0], replay, Side::Reference)?;
        complete += usize::from(replay.failure.is_none());
        let interest = (replay.failure.is_some(), !behaviour.outputs.is_empty());
        exhibits
            .push((interest, Exhibit { module, ends: case.ends.clone(), on: Side::Reference, replay: replay.clone() }));
        if let Some(first) = behaviour.outputs.first() {
            let others = behaviour.outputs.len() - 1;
            let others = if others > 0 { format!(", beside {}", count(others, "other output")) } else { String::new() };
            faults.push(format!("on the recorded inputs of {scenario}, {first}{others}"));
            acceptance.replays.push(Replayed { scenario, behaviour });
        }
    }
    if !faults.is_empty() || complete == bench.cases.len() {
        let passed =
            format!("it gives the reference's outputs on the recorded inputs of {}", count(complete, "scenario"));
        checklist.enter(Name::Replay, verdict(faults, passed));
    } else if exhibits.len() < bench.cases.len() {
        checklist.enter(Name::Replay, Finding::NotMade("it needs inputs that the reference workflow lacks".into()));
    }
    Ok(exhibits.into_iter().min_by_key(|(interest, _)| std::cmp::Reverse(*interest)).map(|(_, exhibit)| exhibit))
}

pub fn closed_loop(bench: &Bench, acceptance: &mut Acceptance, checklist: &mut Checklist) -> Result<(), StudyError> {
    let (mut kpi_faults, mut signal_faults) = (Vec::new(), Vec::new());
    let finished = bench.cases.iter().filter(|case| case.ends[1].failure.is_none());
    for [reference, updated] in finished.clone().map(|case| &case.ends) {
        match Comparison::of(bench.workflow, reference, updated) {
            Ok(Comparison { kpis, signals }) => {
                kpi_faults.extend(kpis.iter().filter_map(kpi_fault));
                signal_faults.extend(signals.iter().filter_map(signal_fault));
                acceptance.kpis.extend(kpis);
                acceptance.signals.extend(signals);
            }
            Err(GateError::Unmeasurable { side: Side::Updated, cause }) => {
                [&mut kpi_faults, &mut signal_faults].into_iter().for_each(|faults| faults.push(cause.clone()));
            }
            Err(GateError::Unmeasurable { cause, .. }) => return Err(StudyError::Usage(format!("in W0, {cause}"))),
            Err(GateError::Study(error)) => return Err(error),
        }
        let mut plotted = bench.workflow.watched_columns();
        let replayed = acceptance.replays.iter().filter(|replayed| replayed.scenario == updated.run.scenario);
        plotted.extend(replayed.filter_map(|replayed| Some(replayed.behaviour.outputs.first()?.name.clone())));
        acceptance.curves.extend(diagnose::curves(reference, updated, &plotted)?);
    }
    let has_moved = acceptance.kpis.iter().any(|kpi| !kpi.within_tolerance) || !signal_faults.is_empty();
    if has_moved && checklist.has_passed(Name::Replay) && bench.unit.len() == 1 {
        acceptance.warnings.push(
            "the results moved though the candidate gives the reference's outputs on the same inputs; before blaming \
             its supplier, see whether another module does not repeat itself, or a tolerance is as tight as rounding"
                .into(),
        );
    }
    let is_complete = finished.count() == bench.cases.len();
    let scenarios = count(bench.cases.len(), "scenario");
    for (name, faults, compared) in [
        (Name::Kpis, kpi_faults, count(bench.workflow.kpis.len(), "KPI")),
        (Name::Signals, signal_faults, count(bench.workflow.signals.len(), "signal")),
    ] {
        if is_complete || !faults.is_empty() {
            checklist.enter(name, verdict(faults, format!("{compared} held in {scenarios}")));
        }
    }
    Ok(())
}

fn kpi_fault(kpi: &Kpi) -> Option<String> {
    let Kpi { name, scenario, unit, .. } = Some(kpi).filter(|kpi| !kpi.passes())?;
    let mut bounds = [("min", kpi.min), ("max", kpi.max)].into_iter();
    Some(match bounds.find_map(|(key, bound)| Some((key, bound.filter(|bound| !bound.met)?.bound))) {
        Some((key, bound)) => {
            let was_beyond = if key == "min" { kpi.reference < bound } else { kpi.reference > bound };
            let excuse = if was_beyond { ", as it is with the reference too" } else { "" };
            format!(
                "{name} is {} in {scenario}, beyond its `{key}` of {bound}{excuse}",
                amount(kpi.updated, 9, unit.as_deref())
            )
        }
        None => format!(
            "{name} moves by {} in {scenario}, where {} is allowed",
            amount(kpi.gap(), 4, unit.as_deref()),
            amount(kpi.limit, 4, unit.as_deref())
        ),
    })
}

fn signal_fault(signal: &Signal) -> Option<String> {
    let Signal { name, scenario, unit, time, limit, .. } = Some(signal).filter(|signal| !signal.within_tolerance)?;
    Some(format!("{name} leaves its tube of {} at {time} s of {scenario}", amount(*limit, 4, unit.as_deref())))
}
