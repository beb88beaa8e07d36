//! FMI 3's clocks: when each input clock is due, which are active in an event, and how often each has ticked.

use serde::{Deserialize, Serialize};

use super::Instance;
use crate::fmu::{Causality, Description, IntervalVariability as Interval, ModelError, Timing};

/// `fmi3IntervalQualifier`.
const NOT_YET_KNOWN: i32 = 0;
const UNCHANGED: i32 = 1;
const CHANGED: i32 = 2;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Clocks(Vec<Clock>);

#[derive(Clone, Serialize, Deserialize)]
struct Clock {
    name: String,
    reference: u32,
    is_input: bool,
    timing: Timing,
    /// The references of the clocks at whose ticks alone this one may be read.
    parents: Vec<u32>,
    /// Known for a time-based clock, unless it is a countdown that has not been started.
    schedule: Option<Schedule>,
    /// The count that a triggered input was last given, and the ticks that it still owes for that.
    given: f64,
    owed: f64,
    is_active: bool,
    ticks: f64,
}

/// Ticks at `first + k * interval`, so that no rounding builds up.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Schedule {
    first: f64,
    interval: f64,
    done: f64,
}

impl Schedule {
    fn new(first: f64, interval: f64) -> Self {
        Self { first, interval, done: 0.0 }
    }

    fn next(self) -> f64 {
        self.first + self.done * self.interval
    }
}

impl Clocks {
    pub fn of(description: &Description) -> Self {
        let clocks = description.variables.iter().filter_map(|variable| {
            Some(Clock {
                timing: variable.timing?,
                name: variable.name.clone(),
                reference: variable.reference,
                is_input: variable.causality == Causality::Input,
                parents: variable.clocks.iter().map(|&index| description.variables[index].reference).collect(),
                schedule: None,
                given: 0.0,
                owed: 0.0,
                is_active: false,
                ticks: 0.0,
            })
        });
        Self(clocks.collect())
    }

    /// In initialisation mode: agrees with the FMU on the first tick of each time-based clock.
    pub fn initialise(&mut self, instance: &mut Instance, start: f64) -> Result<(), ModelError> {
        for clock in self.0.iter_mut().filter(|clock| clock.timing.variability != Interval::Triggered) {
            let Timing { variability, interval, mut shift } = clock.timing;
            clock.schedule = if let Some(interval) = interval {
                if variability != Interval::Constant && instance.functions.set_interval3.exists() {
                    call!(instance.set_interval3(&clock.reference, 1, &interval))?;
                }
                Some(Schedule::new(start + shift, interval))
            } else if variability.is_periodic() {
                call!(instance.get_shift3(&clock.reference, 1, &mut shift))?;
                clock.ask(instance)?.map(|(interval, _)| Schedule::new(start + shift, interval))
            } else {
                clock.ask(instance)?.map(|(interval, _)| Schedule::new(start + interval, interval))
            };
        }
        Ok(())
    }

    /// Takes the value of a triggered input's port, which is to tick once for each rise by one.
    pub fn give(&mut self, reference: u32, count: f64) {
        for clock in self.0.iter_mut().filter(|clock| clock.reference == reference) {
            clock.owed += (count - std::mem::replace(&mut clock.given, count)).max(0.0);
        }
    }

    /// One of these clocks that owes more than one tick, with their number.
    pub fn with_backlog(&self, references: &[u32]) -> Option<(&str, f64)> {
        let found = self.0.iter().find(|clock| clock.owed > 1.0 && references.contains(&clock.reference));
        found.map(|clock| (clock.name.as_str(), clock.owed.ceil()))
    }

    /// How often a clock has ticked, counting a tick that is under way.
    pub fn ticks(&self, reference: u32) -> f64 {
        let found = self.0.iter().find(|clock| clock.reference == reference);
        found.map_or(0.0, |clock| clock.ticks + f64::from(u8::from(clock.is_active)))
    }

    pub fn is_any_active(&self, references: &[u32]) -> bool {
        self.0.iter().any(|clock| clock.is_active && references.contains(&clock.reference))
    }

    /// Whether a clock is active that can feed another.
    pub fn is_sending(&self) -> bool {
        self.0.iter().any(|it| it.is_active && (!it.is_input || it.timing.variability != Interval::Triggered))
    }

    /// The earliest tick to come, with its clock's name.
    pub fn next(&self) -> Option<(f64, &str)> {
        let scheduled = self.0.iter().filter_map(|clock| Some((clock.schedule?.next(), clock.name.as_str())));
        scheduled.min_by(|a, b| a.0.total_cmp(&b.0))
    }

    pub fn is_any_due(&self, time: f64) -> bool {
        self.0.iter().any(|clock| clock.is_due(time))
    }

    /// In event mode: activates the input clocks that are due. Says whether a triggered one was among them.
    pub fn activate(&mut self, instance: &mut Instance, time: f64) -> Result<bool, ModelError> {
        let (mut due, mut is_triggered) = (Vec::new(), false);
        for clock in self.0.iter_mut().filter(|clock| clock.is_due(time)) {
            clock.is_active = true;
            is_triggered |= clock.owed > 0.0;
            due.push(clock.reference);
        }
        if !due.is_empty() {
            let active = vec![1; due.len()];
            call!(instance.set_clock3(due.as_ptr(), due.len(), active.as_ptr()))?;
        }
        Ok(is_triggered)
    }

    /// In event mode: finds out which of its own clocks the FMU has activated.
    pub fn read(&mut self, instance: &mut Instance) -> Result<(), ModelError> {
        for index in 0..self.0.len() {
            let Clock { reference, is_input, parents, .. } = &self.0[index];
            if !is_input && (parents.is_empty() || self.is_any_active(parents)) {
                let mut active = 0;
                call!(instance.get_clock3(reference, 1, &mut active))?;
                self.0[index].is_active = active != 0;
            }
        }
        Ok(())
    }

    /// After the discrete states were updated, which deactivates every clock and computes new intervals.
    pub fn deactivate(&mut self, instance: &mut Instance, time: f64) -> Result<(), ModelError> {
        for clock in &mut self.0 {
            let has_ticked = std::mem::take(&mut clock.is_active);
            if has_ticked {
                (clock.ticks, clock.owed) = (clock.ticks + 1.0, (clock.owed - 1.0).max(0.0));
                let periodic = clock.schedule.filter(|_| clock.timing.variability.is_periodic());
                clock.schedule = periodic.map(|schedule| Schedule { done: schedule.done + 1.0, ..schedule });
            }
            let may_change = match clock.timing.variability {
                Interval::Tunable => clock.timing.interval.is_none(),
                Interval::Changing => has_ticked,
                other => other == Interval::Countdown,
            };
            let Some((interval, is_changed)) = (if may_change { clock.ask(instance)? } else { None }) else { continue };
            let is_new = match clock.timing.variability {
                Interval::Tunable => clock.schedule.is_none_or(|schedule| schedule.interval != interval),
                Interval::Changing => true,
                _ => is_changed,
            };
            if is_new {
                clock.schedule = Some(Schedule::new(time + interval, interval));
            }
        }
        Ok(())
    }
}

impl Clock {
    /// Ticks that differ only by rounding are one instant.
    fn is_due(&self, time: f64) -> bool {
        let is_reached = |due: Schedule| due.next() <= time + 1e-9 * due.interval + 4.0 * f64::EPSILON * time.abs();
        self.owed > 0.0 || self.schedule.is_some_and(is_reached)
    }

    /// The interval if the FMU knows it, and whether it says that this is a new one.
    fn ask(&self, instance: &mut Instance) -> Result<Option<(f64, bool)>, ModelError> {
        let (mut interval, mut qualifier) = (f64::NAN, NOT_YET_KNOWN);
        call!(instance.get_interval3(&self.reference, 1, &mut interval, &mut qualifier))?;
        let variability = self.timing.variability;
        let reason = match qualifier {
            NOT_YET_KNOWN if variability == Interval::Countdown => return Ok(None),
            // A countdown that runs on need not say its interval again.
            UNCHANGED if variability == Interval::Countdown && self.schedule.is_some() => return Ok(None),
            NOT_YET_KNOWN => "it does not give this clock's interval".into(),
            _ if interval > 0.0 || interval == 0.0 && !variability.is_periodic() => {
                return Ok(Some((interval.min(f64::MAX), qualifier == CHANGED)));
            }
            _ => format!("it gives this clock an interval of {interval} s"),
        };
        Err(ModelError::Variable { name: self.name.clone(), reason })
    }
}
