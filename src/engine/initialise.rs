//! Initialisation: modules leave initialisation mode one after the other, each once its inputs are final.
//!
//! Some FMUs compute their outputs only on leaving. So a module waits for its sources to leave, and a loop in which
//! such an output turns up starts again with that value known.

use super::loops::{self, Loop};
use super::module_runner::ModuleRunner;
use super::read_back::read_back;
use super::{EngineError, FaultKind, Restart, Warning};
use crate::table::{Kind, Texts};

/// An output that moves by less than this share on leaving initialisation was only solved for once more.
const RESOLVED: f64 = 1e-6;
/// A value that appears on leaving travels one module further round a loop with each start, which is not worth more.
const MAX_RESTARTS: usize = 5;

/// Leaves every instance started, and in `row` the values that the inputs were initialised with.
///
/// On entry the row holds the scenario's values and those of the modules that are played back.
pub(super) fn initialise(
    runners: &mut [ModuleRunner],
    row: &mut [f64],
    texts: &mut Texts,
    restart: &Restart,
) -> Result<Vec<Warning>, EngineError> {
    let mut warnings = Vec::new();
    for members in loops::in_order(runners) {
        let (restarts, guesses) = restart.late_outputs.get(&members[0]).cloned().unwrap_or_default();
        let allowed = MAX_RESTARTS.min(members.len() + 1);
        // Guesses that have led nowhere are worse than none.
        let guesses = if restarts > allowed { Vec::new() } else { guesses };
        let group = Loop::new(runners, &members, &guesses);
        guesses.iter().for_each(|&(cell, bits)| row[cell] = f64::from_bits(bits));
        let (tries, mut has_chosen) = (restart.failed_starts.get(&members[0]).copied().unwrap_or_default(), false);
        let primed = group.prime(runners, row, texts, tries, &mut has_chosen);
        let has_other_start = has_chosen && tries + 1 < members.len().min(MAX_RESTARTS);
        match primed.and_then(|()| group.settle(runners, row, texts)) {
            // The start values of another module may be ones that all can take.
            Err(EngineError::Fault(fault)) if fault.kind == FaultKind::Error && has_other_start => {
                let mut restart = restart.clone();
                restart.failed_starts.insert(members[0], tries + 1);
                return Err(EngineError::Restart(restart));
            }
            settled => settled?,
        }
        let mut left = row.to_vec();
        for &index in &members {
            for instance in &mut runners[index].instances {
                instance.exchange(Some(row), texts)?;
                instance.leave_initialisation(texts)?;
                warnings.extend(read_back(instance)?);
            }
            runners[index].publish_sound(&mut left);
            runners[index].instances.iter_mut().try_for_each(|instance| instance.start(texts))?;
        }
        let has_moved = |signal: &&loops::Signal| match (row[signal.cell], left[signal.cell]) {
            (given, now) if signal.kind == Kind::Real => (given - now).abs() > RESOLVED * given.abs().max(now.abs()),
            (given, now) => given.to_bits() != now.to_bits(),
        };
        if let Some(first) = group.signals.iter().find(has_moved) {
            let is_late = |signal: &&loops::Signal| has_moved(signal) || group.is_guessed(signal.cell);
            let late = group.signals.iter().filter(is_late).filter(|signal| signal.kind != Kind::Text);
            if restarts <= allowed {
                let (mut restart, late) =
                    (restart.clone(), late.map(|signal| (signal.cell, left[signal.cell].to_bits())));
                restart.late_outputs.insert(members[0], (restarts + 1, late.collect()));
                return Err(EngineError::Restart(restart));
            }
            warnings.push(late_output(&runners[first.owner], first.cell));
        }
        group.signals.iter().for_each(|signal| left[signal.cell] = row[signal.cell]);
        row.copy_from_slice(&left);
    }
    Ok(warnings)
}

fn late_output(runner: &ModuleRunner, cell: usize) -> Warning {
    let column = &runner.module.columns[cell - runner.cells.start].name;
    Warning {
        slot: runner.instances[runner.shown()].counter.call.slot,
        topic: column.clone(),
        text: format!(
            "changes `{column}` on leaving initialisation, in a loop that does not come to rest that way; the loop's \
             modules are initialised with the earlier value"
        ),
    }
}
