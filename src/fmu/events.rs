//! The event iteration, which is the same in Model Exchange and in Co-Simulation with event mode.

use serde::{Deserialize, Serialize};

use super::ModelError;
use super::native::{Clocks, Instance, Variables};

/// An event iteration that takes more rounds than this will never end.
const MAX_ROUNDS: usize = 1000;

/// What the last event left to come. It is saved and restored with the FMU's state.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Events {
    pub clocks: Clocks,
    /// The FMU's next time event. It may lie in the past, if the FMU has not yet seen its time as reached.
    announced: Option<f64>,
    pub terminates: bool,
}

impl Events {
    pub fn with(clocks: Clocks) -> Self {
        Self { clocks, ..Self::default() }
    }

    /// The first time event or tick after `time`.
    pub fn next_after(&self, time: f64) -> Option<f64> {
        let ticks = self.clocks.next().map(|(tick, _)| tick);
        self.announced.into_iter().chain(ticks).filter(|next| *next > time).reduce(f64::min)
    }

    /// Whether a time event or a tick up to `time` is still to be handled.
    pub fn is_due(&self, time: f64) -> bool {
        self.announced.is_some_and(|next| next <= time) || self.clocks.is_any_due(time)
    }

    /// In event mode: handles all that is due at `time`, and then calls `resume`, unless the FMU asks to stop.
    pub fn handle(
        &mut self,
        instance: &mut Instance,
        variables: &mut Variables,
        time: f64,
        resume: fn(&mut Instance) -> Result<(), ModelError>,
    ) -> Result<(), ModelError> {
        variables.give_ticks(&mut self.clocks)?;
        for _ in 0..MAX_ROUNDS {
            let earlier = self.announced;
            self.settle(instance, variables, time)?;
            if self.terminates {
                return Ok(());
            }
            resume(instance)?;
            // An FMU handles a time event on entering event mode, also one that it has announced for this very instant.
            if self.announced == earlier || !self.announced.is_some_and(|next| next <= time) {
                return Ok(());
            }
            instance.enter_event_mode()?;
        }
        Err(unsettled(time))
    }

    /// Ticks the clocks that are due, and updates the discrete states until they rest.
    fn settle(&mut self, instance: &mut Instance, variables: &mut Variables, time: f64) -> Result<(), ModelError> {
        let mut rounds = 0;
        while rounds < MAX_ROUNDS {
            let is_triggered = self.clocks.activate(instance, time)?;
            variables.exchange_clocked(instance, &mut self.clocks)?;
            let updated = instance.update_discrete_states()?;
            variables.note_ticks(instance, &self.clocks, time)?;
            let earlier = std::mem::replace(&mut self.announced, updated.next_time);
            self.terminates = updated.terminates;
            if self.terminates {
                return Ok(());
            }
            self.clocks.deactivate(instance, time)?;
            // An FMU that can only be stopped at the end of a step may have several time events to make up for.
            let is_behind = earlier.zip(self.announced).is_some_and(|(earlier, next)| earlier < next && next <= time);
            if !updated.again && !is_behind && !self.clocks.is_any_due(time) {
                return Ok(());
            }
            rounds += usize::from(!is_triggered && !is_behind);
        }
        Err(unsettled(time))
    }
}

fn unsettled(time: f64) -> ModelError {
    ModelError::Stuck { time, reason: format!("its event has not settled after {MAX_ROUNDS} rounds") }
}
