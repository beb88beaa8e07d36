//! Ticks, and the values that they carry, pass between modules at their own instants.
//!
//! The column `m.y@ticks` lists the ticks of `m.y` in the step that ends at each row. An instance is stopped only for
//! its own events and for the ticks that it takes. So it gets the same calls from a recording or a table of those lists
//! as from its live senders.

mod course;
pub(super) mod list;
mod plan;
mod state;

use super::EngineError;
use super::module_runner::{ModuleRunner, Step};
use crate::table::Texts;
pub(super) use plan::TickPlanner;
pub(super) use state::Ticking;

/// Takes the runners at the positions `group` one row on. It uses up the cells of `before` that list their ticks.
#[inline(never)]
pub(super) fn step_together(
    runners: &mut [ModuleRunner],
    group: &[usize],
    step: &Step,
    before: &mut [f64],
    row: &mut [f64],
    texts: &mut Texts,
) -> Result<(), EngineError> {
    let mut live = Vec::new();
    for &member in group {
        let runner = &mut runners[member];
        let is_played = runner.instances.is_empty();
        if is_played {
            runner.publish(step, row);
        }
        runner.tick_cells.iter().for_each(|&cell| before[cell] = if is_played { row[cell] } else { 0.0 });
        live.extend((0..runner.instances.len()).map(|instance| (member, instance)));
    }
    for &(member, instance) in &live {
        let begins = runners[member].begins_at(step.number);
        runners[member].instances[instance].begin_row(step, begins, before, texts)?;
    }
    live.iter().for_each(|&sender| hand_on(runners, &live, sender, step));
    loop {
        let due = live.iter().filter_map(|&(member, instance)| {
            let runner = &runners[member];
            Some(((runner.module.joint?.rank, runner.instances[instance].due()?), (member, instance)))
        });
        let Some((_, next)) = due.reduce(|first, other| if other.0 < first.0 { other } else { first }) else { break };
        runners[next.0].instances[next.1].act(texts)?;
        hand_on(runners, &live, next, step);
    }
    live.iter().for_each(|&(member, instance)| runners[member].instances[instance].end_row(texts));
    group.iter().for_each(|&member| runners[member].publish(step, row));
    Ok(())
}

/// Gives the `live` instances what one of them has just sent. Of two versions, the one whose turn it is counts.
fn hand_on(runners: &mut [ModuleRunner], live: &[(usize, usize)], (member, instance): (usize, usize), step: &Step) {
    let (sender, instances) = (runners[member].sender(step.span.from), &mut runners[member].instances);
    let mut sent = instances[instance].take_sent();
    sent.retain(|tick| instance == sender || instances[sender].taps.iter().all(|tap| tap.cell != tick.cell));
    for tick in &sent {
        live.iter().for_each(|&(member, instance)| runners[member].instances[instance].receive(tick));
    }
}
