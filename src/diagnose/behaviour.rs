//! What a culprit does differently on the same inputs: the part of the report that its supplier needs.

use super::simulator::Laboratory;
use super::{Ends, Study};
use crate::campaign::Outcome;
use crate::compare::difference;
use crate::engine::Mix;
use crate::error::StudyError;
use crate::findings::{Findings, Replayed};
use crate::search::Replay;
use crate::table::{Table, owner};
use crate::workflow::Side;

/// The replay in which a module showed its difference.
#[derive(Clone, Debug)]
pub struct Exhibit {
    pub module: String,
    /// W0 and W1 of its scenario.
    pub ends: [Outcome; 2],
    /// The side whose recording fed the other side's version.
    pub on: Side,
    pub replay: Outcome,
}

/// Replays each of `units` on W0's inputs, or else on W1's, scenario by scenario until it shows a difference. Stops
/// where the budget does.
pub(super) fn describe(
    findings: &mut Findings,
    study: &Study,
    laboratory: &Laboratory,
    ends: &[Ends],
    mut units: Vec<Mix>,
) -> Result<Vec<Exhibit>, StudyError> {
    let mut exhibits = Vec::new();
    let mut scenarios: Vec<usize> = (0..ends.len()).collect();
    scenarios.sort_by_key(|&scenario| ends[scenario].holds());
    for (version, on) in [(Side::Updated, Side::Reference), (Side::Reference, Side::Updated)] {
        for &scenario in &scenarios {
            let plan = |unit: &Mix| {
                let run = laboratory.plan_replay(&Replay { scenario, unit: unit.clone(), version, on, short: false });
                Some((unit.clone(), run.ok()?))
            };
            let (planned, runs): (Vec<Mix>, Vec<_>) = units.iter().filter_map(plan).unzip();
            if !study.affords(&runs) {
                return Ok(exhibits);
            }
            for (unit, replay) in planned.iter().zip(study.campaign.run(&runs)?) {
                for name in unit {
                    let behaviour = compare_replay(name, ends[scenario].outcome(on), &replay, on)?;
                    if let Some(module) = findings.modules.get_mut(name).filter(|_| !behaviour.outputs.is_empty()) {
                        module.behaviour =
                            Some(Replayed { scenario: study.scenarios[scenario].name.clone(), behaviour });
                        let ends = [ends[scenario].reference.clone(), ends[scenario].updated.clone()];
                        exhibits.push(Exhibit { module: name.clone(), ends, on, replay: replay.clone() });
                        units.retain(|other| other != unit);
                    }
                }
            }
        }
    }
    Ok(exhibits)
}

/// How `module` differs between the recording of the side `on` and the replay of its other version there.
pub fn compare_replay(
    module: &str,
    recording: &Outcome,
    replay: &Outcome,
    on: Side,
) -> Result<difference::Behaviour, StudyError> {
    let outputs = |outcome: &Outcome| outcome.reader()?.into_table(|column| owner(column) == module);
    let (recorded, replayed) = (outputs(recording)?, outputs(replay)?);
    let inputs = by_end_of_step(module, recording.received_inputs(module)?);
    Ok(match on {
        Side::Reference => difference::behaviour(&recorded, &replayed, &inputs),
        Side::Updated => difference::behaviour(&replayed, &recorded, &inputs),
    })
}

/// Moves each input to the row that it led to, and gives it its module's name.
fn by_end_of_step(module: &str, mut inputs: Table) -> Table {
    for column in inputs.columns.iter_mut().skip(1) {
        column.header.name = format!("{module}.{}", column.header.name);
        let moved = column.cells.len().saturating_sub(1);
        column.cells.copy_within(..moved, usize::from(moved > 0));
    }
    inputs
}
