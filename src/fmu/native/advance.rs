//! The calls that move an instance on: steps, events and continuous time.

use super::functions::Fmi2EventInfo;
use super::symbols::Status;
use super::{DISCARD, Instance, OK};
use crate::fmu::{ModelError, Standard};

/// How a Co-Simulation step ended.
#[derive(Default)]
pub struct Stepped {
    /// The time reached, if that is not the end of the step.
    pub stopped_at: Option<f64>,
    pub has_event: bool,
    pub terminates: bool,
}

/// What one round of an event iteration came to.
pub struct Updated {
    pub again: bool,
    pub terminates: bool,
    /// Of the FMU's next time event.
    pub next_time: Option<f64>,
}

/// What a Model Exchange FMU gives as a vector of reals.
#[derive(Clone, Copy)]
pub enum Vector {
    States,
    Derivatives,
    Nominals,
    Indicators,
}

impl Instance {
    #[inline(always)]
    pub fn do_step(&mut self, from: f64, length: f64) -> Result<Stepped, ModelError> {
        let is_final = !self.rollback;
        if self.standard == Standard::Fmi2 {
            let (_, status) = invoke!(self.do_step2(from, length, is_final.into()));
            return if status == OK { Ok(Stepped::default()) } else { self.stepped2(from, status) };
        }
        if self.standard == Standard::Fmi1 {
            return self.do_step1(from, length).map(|()| Stepped::default());
        }
        let (mut event, mut terminate, mut early, mut reached) = (0, 0, 0, from + length);
        call!(self.do_step3(from, length, is_final.into(), &mut event, &mut terminate, &mut early, &mut reached))?;
        if event | terminate | early == 0 {
            return Ok(Stepped::default());
        }
        let stopped_at = (early != 0 || terminate != 0).then_some(reached);
        Ok(Stepped { stopped_at, has_event: event != 0, terminates: terminate != 0 })
    }

    /// Gives real inputs their first derivatives for the next step.
    pub fn set_slopes(&mut self, slopes: &[(u32, f64)]) -> Result<(), ModelError> {
        let (references, values): (Vec<u32>, Vec<f64>) = slopes.iter().copied().unzip();
        let orders = vec![1; slopes.len()];
        call!(self.set_slopes2(references.as_ptr(), slopes.len(), orders.as_ptr(), values.as_ptr()))
    }

    /// What the status of an FMI 2 step means.
    #[cold]
    fn stepped2(&mut self, from: f64, status: Status) -> Result<Stepped, ModelError> {
        if let Some(time) = if status == DISCARD { self.asked_to_stop(from)? } else { None } {
            return Ok(Stepped { stopped_at: Some(time), has_event: false, terminates: true });
        }
        self.check(self.functions.do_step2.name, status).map(|()| Stepped::default())
    }

    /// An FMI 2 FMU asks to stop by discarding a step. Gives the time at which it did.
    #[cold]
    fn asked_to_stop(&mut self, from: f64) -> Result<Option<f64>, ModelError> {
        const LAST_SUCCESSFUL_TIME: i32 = 2;
        const TERMINATED: i32 = 3;
        if !self.functions.boolean_status2.exists() || !self.functions.real_status2.exists() {
            return Ok(None);
        }
        let (mut terminated, mut time) = (0, from);
        if invoke!(self.boolean_status2(TERMINATED, &mut terminated)).1 != OK || terminated == 0 {
            return Ok(None);
        }
        Ok(Some(if invoke!(self.real_status2(LAST_SUCCESSFUL_TIME, &mut time)).1 == OK { time } else { from }))
    }

    pub fn enter_event_mode(&mut self) -> Result<(), ModelError> {
        call!(self.enter_event_mode())
    }

    pub fn enter_step_mode(&mut self) -> Result<(), ModelError> {
        call!(self.enter_step_mode3())
    }

    pub fn enter_continuous_mode(&mut self) -> Result<(), ModelError> {
        call!(self.enter_continuous_mode())
    }

    /// In event mode. An FMU that offers this call does not advance its discrete states when an output is read.
    pub fn evaluate_discrete_states(&mut self) -> Result<(), ModelError> {
        if self.capabilities.evaluates_discrete_states { call!(self.evaluate_discrete3()) } else { Ok(()) }
    }

    pub fn update_discrete_states(&mut self) -> Result<Updated, ModelError> {
        let mut info = Fmi2EventInfo::default();
        if self.standard == Standard::Fmi2 {
            call!(self.update_discrete2(&mut info))?;
        } else {
            let mut flags = [0; 5];
            let [again, terminate, nominals, states, has_next] = &mut flags;
            call!(self.update_discrete3(again, terminate, nominals, states, has_next, &mut info.next_time))?;
            [info.again, info.terminate, info.nominals_changed, info.states_changed, info.has_next_time] =
                flags.map(Into::into);
        }
        let next_time = (info.has_next_time != 0).then_some(info.next_time);
        Ok(Updated { again: info.again != 0, terminates: info.terminate != 0, next_time })
    }

    pub fn set_time(&mut self, time: f64) -> Result<(), ModelError> {
        call!(self.set_time(time))
    }

    /// Says whether the FMU took the states. It discards those that its equations cannot take.
    pub fn try_states(&mut self, states: &[f64]) -> Result<bool, ModelError> {
        if states.is_empty() {
            return Ok(true);
        }
        let (name, status) = invoke!(self.set_continuous(states.as_ptr(), states.len()));
        if status == DISCARD { Ok(false) } else { self.check(name, status).map(|()| true) }
    }

    /// Says whether the FMU could compute the vector.
    pub fn try_vector(&mut self, vector: Vector, values: &mut [f64]) -> Result<bool, ModelError> {
        let (pointer, length) = (values.as_mut_ptr(), values.len());
        let (name, status) = match vector {
            _ if length == 0 => return Ok(true),
            Vector::States => invoke!(self.get_continuous(pointer, length)),
            Vector::Derivatives => invoke!(self.get_derivatives(pointer, length)),
            Vector::Nominals if !self.functions.get_nominals.exists() => return Ok(false),
            Vector::Nominals => invoke!(self.get_nominals(pointer, length)),
            Vector::Indicators => invoke!(self.get_indicators(pointer, length)),
        };
        if status == DISCARD { Ok(false) } else { self.check(name, status).map(|()| true) }
    }

    /// Writes the directional derivative of `unknowns` along a direction of `knowns`. Says whether the FMU gave it.
    pub fn try_slopes(
        &mut self,
        unknowns: &[u32],
        knowns: &[u32],
        direction: &[f64],
        slopes: &mut [f64],
    ) -> Result<bool, ModelError> {
        let (of, count, by, by_count) = (unknowns.as_ptr(), unknowns.len(), knowns.as_ptr(), knowns.len());
        let (seed, result, mut is_given) = (direction.as_ptr(), slopes.as_mut_ptr(), false);
        self.optionally(|this| {
            if this.standard == Standard::Fmi3 {
                call!(this.directional3(of, count, by, by_count, seed, direction.len(), result, slopes.len()))?;
                is_given = true;
            } else if (count, by_count) == (slopes.len(), direction.len()) {
                call!(this.directional2(of, count, by, by_count, seed, result))?;
                is_given = true;
            }
            Ok(())
        })?;
        Ok(is_given)
    }

    /// Tells the FMU that an integrator step is final.
    pub fn complete_step(&mut self) -> Result<Stepped, ModelError> {
        let is_final = !self.rollback;
        let (mut fmi2, mut fmi3) = ([0; 2], [0; 2]);
        match self.standard {
            _ if !self.capabilities.needs_completed_step => {}
            Standard::Fmi1 | Standard::Fmi2 => {
                call!(self.completed_step2(is_final.into(), &raw mut fmi2[0], &raw mut fmi2[1]))?
            }
            Standard::Fmi3 => call!(self.completed_step3(is_final.into(), &raw mut fmi3[0], &raw mut fmi3[1]))?,
        }
        let [has_event, terminates] = [0, 1].map(|flag| fmi2[flag] != 0 || fmi3[flag] != 0);
        Ok(Stepped { stopped_at: None, has_event, terminates })
    }
}
