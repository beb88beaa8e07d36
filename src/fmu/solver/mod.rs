//! Integrates a Model Exchange FMU's equations. Both methods are of order 5, and need no history, so that the
//! restart at each communication point and each event is cheap.
//!
//! Choices that weigh costs count work, and never time, so that a run always gives the same bits. The unit of work is
//! one evaluation of the equations.

mod choice;
mod explicit;
mod factors;
mod jacobian;
mod linearization;
mod pattern;
mod stiff;
#[cfg(test)]
mod tests;

use itertools::izip;
use serde::{Deserialize, Serialize};

use super::{Method, ModelError};
use choice::Choice;
use explicit::DormandPrince;
use linearization::Linearization;
use stiff::Radau;

pub trait Equations {
    /// Writes the states' derivatives. Says `false` where they are undefined, which asks for a shorter step.
    fn rates(&mut self, time: f64, states: &[f64], rates: &mut [f64]) -> Result<bool, ModelError>;

    /// Writes how fast the rates change along a direction of the states. Says `false` if it cannot.
    fn slopes(&mut self, time: f64, states: &[f64], direction: &[f64], slopes: &mut [f64]) -> Result<bool, ModelError>;
}

/// The equations, with the work done on them since the start of the run.
struct System<'a> {
    equations: &'a mut dyn Equations,
    work: f64,
}

impl System<'_> {
    /// Says whether the rates are defined and finite.
    fn evaluate(&mut self, time: f64, states: &[f64], rates: &mut [f64]) -> Result<bool, ModelError> {
        self.work += 1.0;
        Ok(is_finite(states) && self.equations.rates(time, states, rates)? && is_finite(rates))
    }
}

/// The step that is being tried, and once it is accepted, the solution along it.
#[derive(Clone)]
struct Step {
    time: f64,
    length: f64,
    /// The time at its end. It is kept apart so that a step ends exactly on its limit.
    end_time: f64,
    start: Vec<f64>,
    start_rates: Vec<f64>,
    end: Vec<f64>,
    end_rates: Vec<f64>,
    /// With s from 0 to 1 along the step, the solution leaves the chord by s (1 - s) (b0 + s (b1 + (1 - s) b2)).
    bow: [Vec<f64>; 3],
    tolerance: f64,
    /// The size below which a state's error is absolute, and no longer relative.
    floors: Vec<f64>,
    /// Whether it goes on from the last step, with the same equations and method.
    continues: bool,
}

impl Step {
    /// The largest part of a change in the states, in tolerances. In a mean, states at rest would hide errors.
    fn size_of(&self, change: &[f64]) -> f64 {
        let sizes = self.start.iter().zip(&self.end).map(|(start, end)| start.abs().max(end.abs()));
        let parts = change.iter().zip(sizes).zip(&self.floors);
        largest(parts.map(|((change, size), floor)| change / (floor + size))) / self.tolerance
    }

    fn time_at(&self, node: f64) -> f64 {
        if node == 1.0 { self.end_time } else { self.time + node * self.length }
    }
}

/// What a method says of the step that it has tried.
struct StepResult {
    is_accepted: bool,
    /// The next length, as a multiple of this one.
    factor: f64,
}

impl StepResult {
    const UNDEFINED: Self = Self { is_accepted: false, factor: 0.25 };

    /// From the estimated error in tolerances, which grows with this power of the length.
    fn of(error: f64, power: f64) -> Self {
        match error.is_nan() {
            true => Self::UNDEFINED,
            false => Self { is_accepted: error <= 1.0, factor: (0.9 * error.powf(-1.0 / power)).clamp(0.2, 8.0) },
        }
    }
}

/// All that an integrator keeps across a restart.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Memory {
    /// The length that the error allows, once there has been a step.
    allowed: Option<f64>,
    /// What it allowed just after the last restart. The next jump of an input is likely to need as short a step.
    opening: f64,
    work: f64,
    choice: Choice,
    linearization: Linearization,
}

/// A clone is a saved state: it goes on to the same bits.
#[derive(Clone)]
pub struct Integrator {
    memory: Memory,
    step: Step,
    explicit: DormandPrince,
    stiff: Radau,
}

impl Integrator {
    /// `dependencies` lists for each rate the states that it is said to depend on.
    pub fn new(method: Method, tolerance: f64, size: usize, dependencies: Option<&[Vec<usize>]>) -> Self {
        let zeros = || vec![0.0; size];
        let step = Step {
            time: 0.0,
            length: 0.0,
            end_time: 0.0,
            start: zeros(),
            start_rates: zeros(),
            end: zeros(),
            end_rates: zeros(),
            bow: [zeros(), zeros(), zeros()],
            tolerance,
            floors: vec![0.01; size],
            continues: false,
        };
        let (choice, linearization) =
            (Choice::new(method), Linearization::new(dependencies.filter(|_| method != Method::Explicit)));
        let memory = Memory { allowed: None, opening: f64::INFINITY, work: 0.0, choice, linearization };
        Self { memory, step, explicit: DormandPrince::new(size), stiff: Radau::new(size) }
    }

    /// The states' typical sizes, which set the error allowed near zero.
    pub fn set_nominals(&mut self, nominals: &[f64]) {
        for (floor, nominal) in self.step.floors.iter_mut().zip(nominals) {
            *floor = 0.01 * if nominal.is_normal() { nominal.abs() } else { 1.0 };
        }
    }

    pub fn memory(&self) -> Memory {
        self.memory.clone()
    }

    /// Takes over from an integrator of the same states.
    pub fn recall(&mut self, memory: &Memory) {
        self.memory.clone_from(memory);
        self.restart();
    }

    /// To be called when the states or the equations have changed since the last step.
    pub fn restart(&mut self) {
        self.step.continues = false;
    }

    /// Takes one step from `time`, at most to `limit`. Updates the states and gives the time reached.
    pub fn advance(
        &mut self,
        equations: &mut dyn Equations,
        time: f64,
        states: &mut [f64],
        limit: f64,
    ) -> Result<f64, ModelError> {
        if states.is_empty() {
            return Ok(limit);
        }
        let (step, mut system) = (&mut self.step, System { equations, work: self.memory.work });
        step.time = time;
        step.start.copy_from_slice(states);
        step.end.copy_from_slice(states);
        if step.continues {
            std::mem::swap(&mut step.start_rates, &mut step.end_rates);
        } else if !system.evaluate(time, states, &mut step.start_rates)? {
            return Err(ModelError::Stuck { time, reason: "its derivatives are not finite numbers".into() });
        }
        self.take_step(&mut system, limit)?;
        states.copy_from_slice(&self.step.end);
        self.memory.work = system.work;
        Ok(self.step.end_time)
    }

    fn take_step(&mut self, system: &mut System, limit: f64) -> Result<(), ModelError> {
        let (time, opens) = (self.step.time, !self.step.continues);
        let mut length = self.memory.allowed.unwrap_or_else(|| self.first_length(limit - time));
        let shortest = 8.0 * f64::EPSILON * time.abs().max(1e-6 * (limit - time));
        let (Memory { allowed, opening, choice, linearization, .. }, step) = (&mut self.memory, &mut self.step);
        step.length = length.min(limit - time);
        step.continues &= !choice.reconsider(system, step, linearization)?;
        let (work_before, mut ceiling) = (system.work, f64::INFINITY);
        loop {
            let is_last = time + 1.01 * length >= limit;
            let rounded = if choice.is_stiff { factors::reusable_length(length) } else { length };
            step.end_time = if is_last { limit } else { time + rounded.max(shortest) };
            step.length = step.end_time - time;
            let result = match choice.is_stiff {
                true => self.stiff.attempt(system, step, linearization)?,
                false => self.explicit.attempt(system, step)?,
            };
            let proposed = step.length * result.factor.min(ceiling);
            if result.is_accepted {
                // A step that the limit cut short says little about a longer one.
                length = if is_last && result.factor >= 1.0 { proposed.max(length) } else { proposed };
                if opens {
                    *opening = length.max(step.length * result.factor);
                }
                let fastest = if choice.is_stiff { linearization.fastest_rate() } else { self.explicit.fastest_rate };
                choice.record(step, system.work - work_before, fastest, is_last);
                break;
            }
            (length, ceiling) = (if opens { proposed.min(opening.max(2.0 * shortest)) } else { proposed }, 1.0);
            if length < shortest && !choice.give_up_explicit(linearization, step) {
                let reason = "the solver's step has shrunk to nothing, as it does where a solution blows up".into();
                return Err(ModelError::Stuck { time, reason });
            }
            step.continues &= length >= shortest;
        }
        (*allowed, step.continues) = (Some(length), true);
        Ok(())
    }

    /// Takes the last step again, up to `limit`, if [`Integrator::interpolate`] may be too rough there: the stiff
    /// method is much less accurate within a step than at its ends. Gives the time reached.
    pub fn advance_again(
        &mut self,
        equations: &mut dyn Equations,
        states: &mut [f64],
        limit: f64,
    ) -> Result<Option<f64>, ModelError> {
        let Memory { allowed, opening, .. } = self.memory;
        if !self.memory.choice.is_stiff || !(0.001..0.999).contains(&((limit - self.step.time) / self.step.length)) {
            return Ok(None);
        }
        states.copy_from_slice(&self.step.start);
        self.restart();
        self.memory.allowed = Some(self.step.length);
        let end = self.advance(equations, self.step.time, states, limit)?;
        (self.memory.allowed, self.memory.opening) = (allowed, opening);
        Ok(Some(end))
    }

    /// The states at a time within the last step.
    pub fn interpolate(&self, time: f64, states: &mut [f64]) {
        let Step { start, end, bow, .. } = &self.step;
        let along = (time - self.step.time) / self.step.length;
        let back = 1.0 - along;
        let bows = izip!(&bow[0], &bow[1], &bow[2]).map(|(b0, b1, b2)| b0 + along * (b1 + back * b2));
        for (state, start, end, bow) in izip!(states, start, end, bows) {
            *state = end - back * (end - start - along * bow);
        }
    }

    /// A length over which the states change by about a hundredth, so that the FMU is not asked about absurd ones.
    fn first_length(&self, span: f64) -> f64 {
        let (states, rates) = (self.step.size_of(&self.step.start), self.step.size_of(&self.step.start_rates));
        (0.01 * states.max(1.0) / rates).min(0.01 * span)
    }
}

fn is_finite(values: &[f64]) -> bool {
    // Without an early exit, this is compiled to vector instructions.
    values.iter().fold(true, |all, value| all & (value.abs() < f64::INFINITY))
}

/// The largest magnitude, or NaN if there is one. The bits of magnitudes are in the same order, with NaN on top.
fn largest(values: impl Iterator<Item = f64>) -> f64 {
    f64::from_bits(values.map(|value| value.abs().to_bits()).fold(0, u64::max))
}
