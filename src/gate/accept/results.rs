//! The checks that compare the candidate with the reference: in the whole workflow, and on the same inputs.

use std::cmp::Reverse;

use super::checks::{CheckName, Checklist, Finding, Obstacle};
use super::runs::{CandidateRuns, ScenarioRuns};
use crate::compare::{DifferingReplay, PairFailure, Replayed};
use crate::error::StudyError;
use crate::workflow::Side;

pub fn simulation(runs: &CandidateRuns) -> Finding {
    let first_failure = |case: &ScenarioRuns| {
        let replayed = case.replay.iter().chain(&case.alone).find_map(|outcome| outcome.failure.clone());
        Some((case.pair.updated.failure.clone().or(replayed)?, case.pair.updated.failure.is_some()))
    };
    Finding::Simulation(runs.cases.iter().filter_map(first_failure).collect())
}

/// Gives the scenarios in which the candidate departs from the reference on W0's inputs, and the replay that shows
/// most.
pub fn replay(
    runs: &CandidateRuns,
    checklist: &mut Checklist,
) -> Result<(Vec<Replayed>, Option<DifferingReplay>), StudyError> {
    let (mut differing, mut replays) = (Vec::new(), Vec::new());
    for case in &runs.cases {
        let Some(outcome) = case.replay.clone() else { continue };
        let (module, has_failed) = (runs.module.name.clone(), outcome.failure.is_some());
        let replay = DifferingReplay { module, pair: case.pair.clone(), on: Side::Reference, outcome };
        let replayed = Some(replay.compare()?).filter(|replayed| !replayed.behaviour.outputs.is_empty());
        replays.push(((has_failed, replayed.is_some()), replay));
        differing.extend(replayed);
    }
    let complete = replays.iter().filter(|((has_failed, _), _)| !has_failed).count();
    if !differing.is_empty() || complete == runs.cases.len() {
        checklist.enter(CheckName::Replay, Finding::Replay(differing.clone()));
    } else if replays.len() < runs.cases.len() {
        checklist.enter(CheckName::Replay, Finding::NotMade(Obstacle::UnrecordedInputs));
    }
    Ok((differing, replays.into_iter().min_by_key(|(interest, _)| Reverse(*interest)).map(|(_, replay)| replay)))
}

/// While W1 has stopped in some scenario, these checks can fail but not pass.
pub fn closed_loop(runs: &CandidateRuns, checklist: &mut Checklist) {
    let (mut kpis, mut tubes, mut valueless, mut is_complete) = (Vec::new(), Vec::new(), Vec::new(), true);
    for pair in runs.pairs() {
        match pair.result.clone() {
            Ok(comparison) => {
                kpis.extend(comparison.kpis.into_iter().filter(|kpi| !kpi.passes()));
                tubes.extend(comparison.tubes.into_iter().filter(|tube| !tube.within_tolerance));
            }
            Err(PairFailure::NoValue(_, error)) => valueless.push(error),
            Err(PairFailure::Stopped(..)) => is_complete = false,
        }
    }
    for (name, finding) in [
        (CheckName::Kpis, Finding::Kpis(kpis, valueless.clone())),
        (CheckName::Signals, Finding::Tubes(tubes, valueless)),
    ] {
        if is_complete || !finding.passed() {
            checklist.enter(name, finding);
        }
    }
}
