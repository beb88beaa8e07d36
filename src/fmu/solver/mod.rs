//! Integrates a Model Exchange FMU's equations. Both methods are of order 5, and need no history, so that the
//! restart at each communication point and each event costs one evaluation.

mod explicit;
mod stiff;
#[cfg(test)]
mod tests;

use nalgebra::DVector;
use serde::{Deserialize, Serialize};

use super::{Method, ModelError};
use explicit::DormandPrince;
use stiff::Radau;

pub type Vector = DVector<f64>;

/// The stiff method factorises dense matrices.
pub const MAX_STIFF_STATES: usize = 3000;

pub trait Equations {
    /// Writes the states' derivatives. Says `false` where they are undefined, which asks for a shorter step.
    fn rates(&mut self, time: f64, states: &[f64], rates: &mut [f64]) -> Result<bool, ModelError>;
}

/// The step that is being tried, and once it is accepted, the solution along it.
#[derive(Clone)]
struct Step {
    time: f64,
    length: f64,
    /// The time at its end. It is kept apart so that a step ends exactly on its limit.
    end_time: f64,
    start: Vector,
    start_rates: Vector,
    end: Vector,
    /// With s from 0 to 1 along the step, the solution leaves the chord by s (1 - s) (b0 + s (b1 + (1 - s) b2)).
    bow: [Vector; 3],
    tolerance: f64,
    nominals: Vector,
}

impl Step {
    /// The root mean square of a change in the states, in tolerances.
    fn size_of(&self, change: &Vector) -> f64 {
        let scale = |i: usize| self.tolerance * (0.01 * self.nominals[i] + self.start[i].abs().max(self.end[i].abs()));
        let squares: f64 = change.iter().enumerate().map(|(i, change)| (change / scale(i)).powi(2)).sum();
        (squares / change.len().max(1) as f64).sqrt()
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

#[derive(Clone)]
enum Stepper {
    Explicit(Box<DormandPrince>),
    Stiff(Box<Radau>),
}

/// All that an integrator keeps across a restart.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Memory {
    allowed: Option<f64>,
    may_switch: bool,
    stepper: StepperMemory,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum StepperMemory {
    Explicit { stiff_steps: usize },
    Stiff(Option<stiff::Linearization>),
}

/// A clone is a saved state: it goes on to the same bits.
#[derive(Clone)]
pub struct Integrator {
    stepper: Stepper,
    may_switch: bool,
    step: Step,
    /// The length that the error allows, once there has been a step.
    allowed: Option<f64>,
    /// Whether the next step goes on from the last one, with the same equations.
    continues: bool,
}

impl Integrator {
    pub fn new(method: Method, tolerance: f64, size: usize) -> Self {
        let zeros = || Vector::zeros(size);
        let stepper = match method {
            Method::Stiff if size > 0 => Stepper::Stiff(Box::new(Radau::new(size, None))),
            _ => Stepper::Explicit(Box::new(DormandPrince::new(size, 0))),
        };
        let step = Step {
            time: 0.0,
            length: 0.0,
            end_time: 0.0,
            start: zeros(),
            start_rates: zeros(),
            end: zeros(),
            bow: [zeros(), zeros(), zeros()],
            tolerance,
            nominals: Vector::repeat(size, 1.0),
        };
        let may_switch = method == Method::Auto && (1..=MAX_STIFF_STATES).contains(&size);
        Self { stepper, may_switch, step, allowed: None, continues: false }
    }

    /// The states' typical sizes, which set the error allowed near zero.
    pub fn set_nominals(&mut self, nominals: &[f64]) {
        for (own, nominal) in self.step.nominals.iter_mut().zip(nominals) {
            *own = if nominal.is_normal() { nominal.abs() } else { 1.0 };
        }
    }

    pub fn memory(&self) -> Memory {
        let stepper = match &self.stepper {
            Stepper::Explicit(explicit) => StepperMemory::Explicit { stiff_steps: explicit.stiff_steps },
            Stepper::Stiff(stiff) => StepperMemory::Stiff(stiff.linearization()),
        };
        Memory { allowed: self.allowed, may_switch: self.may_switch, stepper }
    }

    /// Takes over from an integrator of the same states.
    pub fn recall(&mut self, memory: &Memory) {
        let size = self.step.start.len();
        (self.allowed, self.may_switch, self.continues) = (memory.allowed, memory.may_switch, false);
        self.stepper = match &memory.stepper {
            StepperMemory::Explicit { stiff_steps } => {
                Stepper::Explicit(Box::new(DormandPrince::new(size, *stiff_steps)))
            }
            StepperMemory::Stiff(linearization) => Stepper::Stiff(Box::new(Radau::new(size, linearization.as_ref()))),
        };
    }

    /// To be called when the states or the equations have changed since the last step.
    pub fn restart(&mut self) {
        self.continues = false;
    }

    /// Takes one step from `time`, at most to `limit`. Updates the states and gives the time reached.
    pub fn advance(
        &mut self,
        equations: &mut impl Equations,
        time: f64,
        states: &mut [f64],
        limit: f64,
    ) -> Result<f64, ModelError> {
        let stuck = |reason: &str| ModelError::Stuck { time, reason: reason.into() };
        if states.is_empty() {
            return Ok(limit);
        }
        self.step.time = time;
        self.step.start.copy_from_slice(states);
        self.step.end.copy_from_slice(states);
        match &self.stepper {
            Stepper::Explicit(explicit) if self.continues => self.step.start_rates.copy_from(explicit.end_rates()),
            _ if evaluate(equations, time, &self.step.start, &mut self.step.start_rates)? => {}
            _ => return Err(stuck("its derivatives are not finite numbers")),
        }
        let mut length = self.allowed.unwrap_or_else(|| self.first_length(limit - time));
        let shortest = 8.0 * f64::EPSILON * time.abs().max(1e-6 * (limit - time));
        let mut ceiling = f64::INFINITY;
        loop {
            let is_last = time + 1.01 * length >= limit;
            self.step.end_time = if is_last { limit } else { time + length.max(shortest) };
            self.step.length = self.step.end_time - time;
            let result = match &mut self.stepper {
                Stepper::Explicit(explicit) => explicit.attempt(equations, &mut self.step, is_last)?,
                Stepper::Stiff(stiff) => stiff.attempt(equations, &mut self.step, self.continues)?,
            };
            let proposed = self.step.length * result.factor.min(ceiling);
            if result.is_accepted {
                // A step that the limit cut short says little about a longer one.
                self.allowed = Some(if is_last && result.factor >= 1.0 { proposed.max(length) } else { proposed });
                break;
            }
            (length, ceiling) = (proposed, 1.0);
            if length < shortest && !self.switch_to_stiff() {
                return Err(stuck("the solver's step has shrunk to nothing, as it does where a solution blows up"));
            }
        }
        states.copy_from_slice(self.step.end.as_slice());
        self.continues = true;
        if matches!(&self.stepper, Stepper::Explicit(explicit) if explicit.is_held_back()) {
            self.switch_to_stiff();
        }
        Ok(self.step.end_time)
    }

    /// The states at a time within the last step.
    pub fn interpolate(&self, time: f64, states: &mut [f64]) {
        let Step { start, end, bow, .. } = &self.step;
        let along = (time - self.step.time) / self.step.length;
        let back = 1.0 - along;
        for (i, state) in states.iter_mut().enumerate() {
            let bow = bow[0][i] + along * (bow[1][i] + back * bow[2][i]);
            *state = end[i] - back * (end[i] - start[i] - along * bow);
        }
    }

    /// A length over which the states change by about a hundredth, so that the FMU is not asked about absurd ones.
    fn first_length(&self, span: f64) -> f64 {
        let (states, rates) = (self.step.size_of(&self.step.start), self.step.size_of(&self.step.start_rates));
        (0.01 * states.max(1.0) / rates).min(0.01 * span)
    }

    fn switch_to_stiff(&mut self) -> bool {
        if self.may_switch {
            self.stepper = Stepper::Stiff(Box::new(Radau::new(self.step.start.len(), None)));
            self.continues = false;
        }
        std::mem::take(&mut self.may_switch)
    }
}

/// Says whether the rates are defined and finite.
fn evaluate(
    equations: &mut impl Equations,
    time: f64,
    states: &Vector,
    rates: &mut Vector,
) -> Result<bool, ModelError> {
    let is_finite = |vector: &Vector| vector.iter().all(|value| value.is_finite());
    Ok(is_finite(states) && equations.rates(time, states.as_slice(), rates.as_mut_slice())? && is_finite(rates))
}
