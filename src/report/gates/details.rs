//! What each check of `adioss accept` found, as a sentence without a full stop.

use itertools::Itertools;

use crate::campaign::Failure;
use crate::compare::difference::Divergence;
use crate::compare::{KpiResult, NoValue, Replayed, TubeResult};
use crate::gate::accept::{Acceptance, Check, CheckName, Departure, ExperimentFault, Finding, Obstacle, StepEffect};
use crate::report::findings::ranking::Severity;
use crate::report::wording::percent;
use crate::words::{amount, count, significant, some_of};

/// The most faults in one detail, and the most lines of a failing module's log.
const MOST_FAULTS: usize = 12;
const LOG_LINES: usize = 3;

/// What a delivery does that fails `check`, to follow "it".
pub fn fault(check: &Check) -> &'static str {
    match (check.name, &check.finding) {
        (CheckName::Archive, _) => "cannot be run here",
        (CheckName::Standard, _) => "departs from the FMI standard",
        (CheckName::Interface, _) => "does not fit the workflow's ports and parameters",
        (CheckName::Capabilities, _) => "has lost a capability or a platform",
        (CheckName::Simulation, _) => "does not run to the end",
        (CheckName::Cleanup, _) => "does not shut down cleanly",
        (CheckName::Repeatability, _) => "gives other results when run again",
        (CheckName::Instances, _) => "goes wrong when used twice in one run",
        (CheckName::StateSaving, _) => "does not restore its state correctly",
        (CheckName::StepSize, _) => "depends too much on the step size",
        (CheckName::Experiments, _) => "does not give the results that it ships",
        (CheckName::Cpu, _) => "is too slow",
        (CheckName::Replay, _) => "gives other outputs on the same inputs",
        (CheckName::Kpis, Finding::Kpis(failed, _)) if failed.is_empty() => "leaves a result without a value",
        (CheckName::Kpis, Finding::Kpis(failed, _)) if failed.iter().all(|kpi| kpi.broken_requirement().is_some()) => {
            "does not keep the KPIs within their limits"
        }
        (CheckName::Kpis, _) => "changes KPIs by more than is allowed",
        (CheckName::Signals, Finding::Tubes(failed, _)) if failed.is_empty() => "leaves signals unchecked",
        (CheckName::Signals, _) => "changes signals by more than is allowed",
    }
}

pub fn detail(check: &Check, acceptance: &Acceptance) -> String {
    with_faults(check, acceptance, MOST_FAULTS)
}

/// For the summary. Of faults that come once for each scenario, it has only the first few.
pub fn brief(check: &Check, acceptance: &Acceptance) -> String {
    let by_scenario = !matches!(check.finding, Finding::Described(_) | Finding::Experiments(_));
    with_faults(check, acceptance, if by_scenario && acceptance.pairs.len() > 3 { 2 } else { MOST_FAULTS })
}

fn with_faults(check: &Check, acceptance: &Acceptance, most: usize) -> String {
    let scenarios = count(acceptance.pairs.len(), "scenario");
    let compared = || acceptance.pairs.iter().flat_map(|pair| &pair.result);
    match &check.finding {
        Finding::NotMade(why) => format!("not checked, because {}", obstacle(*why)),
        Finding::Archive(Ok((version, interface))) => format!("an FMI {version} FMU that runs here as {interface}"),
        Finding::Archive(Err(error)) => error.clone(),
        Finding::Described(faults) => {
            let passed = match check.name {
                CheckName::Standard => "no departure from the standard was found",
                CheckName::Capabilities => "it has every capability and platform of the reference",
                _ => "its ports, types, units and parameters fit",
            };
            faults_or(most, faults.iter().cloned(), passed.into())
        }
        Finding::Simulation(failures) => faults_or(
            most,
            failures.iter().map(|failure| stopped(failure, acceptance.workflow.is_some())),
            match acceptance.workflow {
                Some(_) => format!("it runs to the end of {scenarios}, in the workflow and alone"),
                None => "it runs to the end of its default experiment".into(),
            },
        ),
        Finding::Repeatability(departures) => {
            let fault =
                |(name, how): &_| format!("in a second run on the same inputs, {} (scenario {name})", departure(how));
            let hint = "look for a seed from the clock, uninitialised memory, threads, files or a network";
            let faults = departures.iter().map(fault).chain(departures.first().map(|_| hint.into()));
            faults_or(most, faults, format!("two runs gave the same bits in {scenarios}"))
        }
        Finding::Instances { in_own_processes, scenario, departure: found } => {
            let place =
                if *in_own_processes { "in a process each, as it or the workflow asks" } else { "in one process" };
            let hint = "keep all state in the instance, or declare canBeInstantiatedOnlyOncePerProcess";
            let fault = |how| format!("with two instances {place}, {} (scenario {scenario}); {hint}", departure(how));
            faults_or(most, found.iter().map(fault), format!("two instances {place} give the results of one"))
        }
        Finding::Cleanup(None) => "it can be terminated, freed and unloaded".into(),
        Finding::Cleanup(Some(fault)) => format!(
            "after the last step it {} as it was terminated, freed or unloaded; its results stand, but other tools may \
             lose them",
            fault.cause
        ),
        Finding::NoStateSaving => "it does not declare that it can save its state".into(),
        Finding::Experiments(all) => faults_or(
            most,
            all.iter().flat_map(|(name, faults)| {
                faults.iter().map(move |fault| format!("in {name}, {}", experiment_fault(fault)))
            }),
            format!("it gives the results that it ships for {}", some_of(all.iter().map(|(name, _)| name), 6)),
        ),
        Finding::StateSaving(found) => {
            let way = "when each step is taken, undone by restoring the state, and taken again";
            let hint = "save the whole state, the solver's too, or do not declare that it can";
            let fault = |how| format!("{way}, {}; {hint}", departure(how));
            faults_or(most, found.iter().map(fault), format!("its results stay the same {way}"))
        }
        Finding::StepSize { steps: [step, half], tolerance, effect } => {
            let way = format!("with a step of {half} s in place of {step} s");
            match effect {
                StepEffect::Stopped(failure) => format!("{way}, {}", failure.as_clause()),
                StepEffect::WithinTolerance => format!("{way}, no output moves by more than {tolerance}"),
                StepEffect::Large { scenario, outputs } => faults_or(
                    most,
                    outputs.iter().map(|output| {
                        format!("{way}, {}", step_effect(output, scenario, acceptance.reference.is_some()))
                    }),
                    format!("{way}, its outputs move by more than {tolerance}, as the reference's do"),
                ),
            }
        }
        Finding::Cpu { candidate, reference, most_ratio, is_too_slow } => {
            let [new, old] = [candidate, reference].map(|seconds| significant(*seconds, 2));
            let times = format!("it takes {new} s of processor time where the reference takes {old} s");
            match *candidate > most_ratio * reference {
                _ if *is_too_slow => format!("{times}, and {most_ratio} times that is allowed"),
                true => format!("{times}, which is too little to tell apart"),
                false => times,
            }
        }
        Finding::Replay(differing) => faults_or(
            most,
            differing.iter().filter_map(replay_fault),
            format!("it gives the reference's outputs on the recorded inputs of {scenarios}"),
        ),
        Finding::Kpis(failed, valueless) => faults_or(
            most,
            worst_first(failed, Severity::of_kpi).map(kpi_fault).chain(valueless.iter().map(NoValue::to_string)),
            format!(
                "{} held in {scenarios}",
                count(compared().flat_map(|it| &it.kpis).unique_by(|kpi| &kpi.name).count(), "KPI")
            ),
        ),
        Finding::Tubes(failed, valueless) => faults_or(
            most,
            worst_first(failed, Severity::of_tube).map(tube_fault).chain(valueless.iter().map(NoValue::to_string)),
            format!(
                "{} held in {scenarios}",
                count(compared().flat_map(|it| &it.tubes).unique_by(|tube| &tube.name).count(), "signal")
            ),
        ),
    }
}

fn worst_first<T>(results: &[T], severity: fn(&T) -> Severity) -> impl Iterator<Item = &T> {
    results.iter().sorted_by(|a, b| severity(a).worst_first(severity(b)))
}

fn faults_or(most: usize, mut faults: impl Iterator<Item = String>, passed: String) -> String {
    let mut listed: Vec<String> = faults.by_ref().take(most).collect();
    listed.extend(Some(faults.count()).filter(|rest| *rest > 0).map(|rest| format!("and {rest} more")));
    if listed.is_empty() { passed } else { listed.join("; ") }
}

fn obstacle(obstacle: Obstacle) -> String {
    match obstacle {
        Obstacle::UnusableFile => "the file cannot be run".into(),
        Obstacle::Misfit => "the candidate does not fit the workflow".into(),
        Obstacle::Stopped => "the candidate did not run to the end".into(),
        Obstacle::Unrepeatable => "the candidate does not repeat itself".into(),
        Obstacle::ConstantOutputs => "its outputs never change in these scenarios".into(),
        Obstacle::NoReferenceReplay => "the reference did not run alone".into(),
        Obstacle::UnrecordedInputs => "it needs inputs that the reference workflow lacks".into(),
        Obstacle::OneSeat => "it has `seats: 1`".into(),
        Obstacle::StepTooShort(step) => format!("it cannot take half of its step of {step} s"),
    }
}

fn experiment_fault(fault: &ExperimentFault) -> String {
    match fault {
        ExperimentFault::Unusable(error) => format!("nothing could be compared: {error}"),
        ExperimentFault::Stopped(failure) => failure.as_clause(),
        ExperimentFault::Differs { output, time, shipped, actual } => {
            let [shipped, actual] = [shipped, actual].map(|value| significant(*value, 6));
            format!("{output} is {actual} at {time} s, where the shipped result is {shipped}")
        }
    }
}

fn departure(departure: &Departure) -> String {
    match departure {
        Departure::Stopped(failure) => failure.as_clause(),
        Departure::Differs(divergence) => divergence.to_string(),
        Departure::LastDigits => "its outputs differ in their last digits".into(),
    }
}

fn stopped((failure, in_workflow): &(Failure, bool), has_workflow: bool) -> String {
    let log = &failure.log[failure.log.len().saturating_sub(LOG_LINES)..];
    let log = if log.is_empty() { String::new() } else { format!(" (it logged: {})", log.join(" / ")) };
    if !has_workflow {
        return format!("{}{log}", failure.as_clause());
    }
    format!("{}, {failure:#}{log}", if *in_workflow { "in the whole workflow" } else { "on recorded inputs" })
}

fn step_effect(
    (Divergence { name, unit, largest, largest_time, .. }, before): &(Divergence, f64),
    scenario: &str,
    has_reference: bool,
) -> String {
    let [now, before] = [largest.abs(), *before].map(|value| amount(value, 3, unit.as_deref()));
    let compared = if has_reference { format!(", the reference's by {before}") } else { String::new() };
    format!("{name} moves by {now} at {largest_time} s of {scenario}{compared}")
}

fn replay_fault(Replayed { scenario, behaviour }: &Replayed) -> Option<String> {
    let (first, others) = behaviour.outputs.split_first()?;
    let others =
        if others.is_empty() { String::new() } else { format!(", beside {}", count(others.len(), "other output")) };
    Some(format!("on the recorded inputs of {scenario}, {first}{others}"))
}

fn kpi_fault(kpi @ KpiResult { name, scenario, unit, .. }: &KpiResult) -> String {
    let Some((key, bound)) = kpi.broken_requirement() else {
        let [gap, limit] = [kpi.gap(), kpi.limit].map(|value| amount(value, 4, unit.as_deref()));
        let relative = percent(kpi.gap(), kpi.reference).map(|part| format!(" ({part})")).unwrap_or_default();
        return format!("{name} moves by {gap}{relative} in {scenario}, where {limit} is allowed");
    };
    let was_beyond = if key == "min" { kpi.reference < bound } else { kpi.reference > bound };
    let before = if was_beyond { ", as it is with the reference too" } else { "" };
    format!(
        "{name} is {} in {scenario}, beyond its `{key}` of {bound}{before}",
        amount(kpi.updated, 9, unit.as_deref())
    )
}

fn tube_fault(TubeResult { name, scenario, unit, time, limit, .. }: &TubeResult) -> String {
    format!("{name} leaves its tube of {} at {time} s of {scenario}", amount(*limit, 4, unit.as_deref()))
}
