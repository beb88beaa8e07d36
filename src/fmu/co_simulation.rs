//! Co-Simulation: the FMU brings its own solver.

use std::sync::Arc;

use super::native::{Direct, Events, Inputs, Instance, Snag, Stepped, Unpacked, Variables};
use super::{Log, Model, ModelError, Progress, Setup, Span, States, Value};
use crate::table::Texts;

/// An FMU that stops this often without moving on never will.
const MAX_IDLE_STOPS: usize = 1000;

pub struct CoSimulation {
    instance: Instance,
    variables: Variables,
    direct: Option<Direct>,
    /// Where a direct step has stopped.
    snag: Option<Snag>,
    start: f64,
    /// Whether the FMU leaves its events to us.
    event_mode: bool,
    events: Events,
    saved_events: Events,
}

impl CoSimulation {
    pub fn new(fmu: &Unpacked, setup: &Setup, log: Arc<dyn Log>) -> Result<Self, ModelError> {
        let mut instance = Instance::new(fmu, setup, log)?;
        let tolerance = setup.solver.tolerance.or(fmu.description.experiment.tolerance);
        let variables = Variables::initialize(&mut instance, fmu.description, setup, tolerance)?;
        let (event_mode, events) = (instance.capabilities.event_mode, Events::default());
        let direct = Direct::of(&instance, &variables);
        Ok(Self {
            instance,
            variables,
            direct,
            snag: None,
            start: setup.start,
            event_mode,
            events,
            saved_events: events,
        })
    }

    #[inline(always)]
    pub fn try_step(&mut self, span: &Span, inputs: &[f64], outputs: &mut [f64]) -> bool {
        let Some(direct) = &self.direct else { return false };
        direct.step(&mut self.instance, span, inputs, outputs).map_err(|snag| self.snag = Some(snag)).is_ok()
    }

    fn leave_event_mode(&mut self, time: f64) -> Result<(), ModelError> {
        self.events = self.instance.settle_events(time, self.events)?;
        if self.events.terminates { Ok(()) } else { self.instance.enter_step_mode() }
    }

    /// Steps from `time` to the end of the span, stopping at each event and resuming after each early return.
    #[inline(never)]
    fn advance_in_parts(&mut self, span: Span, mut time: f64) -> Result<Progress, ModelError> {
        let (slack, mut idle_stops) = (span.slack(), 0);
        while !self.events.terminates {
            if time >= span.to - slack {
                return Ok(Progress::Continues);
            }
            let is_inside = |next: &f64| (time + slack..span.to - slack).contains(next);
            let event = self.events.next_time.filter(is_inside).filter(|_| self.instance.capabilities.variable_step);
            let target = event.unwrap_or(span.to);
            let length = if (time, target) == (span.from, span.to) { span.length } else { target - time };
            let stepped = self.instance.do_step(time, length)?;
            let reached = stepped.stopped_at.unwrap_or(target).max(time);
            idle_stops = if reached > time + slack { 0 } else { idle_stops + 1 };
            if idle_stops > MAX_IDLE_STOPS {
                return Err(ModelError::Stuck { time, reason: "it keeps returning early without moving on".into() });
            }
            time = reached;
            self.events.terminates = stepped.terminates;
            let is_due = self.events.next_time.is_some_and(|next| next <= time + slack);
            if self.event_mode && !stepped.terminates && (stepped.has_event || is_due) {
                self.instance.enter_event_mode()?;
                self.leave_event_mode(time)?;
            }
        }
        Ok(Progress::Ended { time: if time >= span.to - slack { span.to } else { time } })
    }

    /// A whole step, or what is left of a direct one after its snag.
    #[inline(never)]
    fn step_with_care(
        &mut self,
        span: Span,
        inputs: &[f64],
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<Progress, ModelError> {
        let progress = if self.event_mode {
            self.advance_with_events(span, inputs, texts)?
        } else {
            let stepped = match self.snag.take() {
                Some(Snag::Get(status)) => {
                    return self.instance.check("fmi2GetReal", status).map(|()| Progress::Continues);
                }
                Some(Snag::Step(status)) => self.instance.stepped2(span.from, status)?,
                Some(Snag::Set(status)) => {
                    self.instance.check("fmi2SetReal", status)?;
                    self.instance.do_step(span.from, span.length)?
                }
                None => {
                    self.variables.set_inputs(&mut self.instance, Inputs::All, inputs, texts)?;
                    self.instance.do_step(span.from, span.length)?
                }
            };
            match stepped {
                Stepped { stopped_at: None, .. } => Progress::Continues,
                Stepped { stopped_at: Some(time), terminates, .. } => {
                    self.events.terminates = terminates;
                    self.advance_in_parts(span, time.max(span.from))?
                }
            }
        };
        self.variables.get_outputs(&mut self.instance, outputs, texts)?;
        Ok(progress)
    }

    #[inline(never)]
    fn advance_with_events(&mut self, span: Span, inputs: &[f64], texts: &Texts) -> Result<Progress, ModelError> {
        if self.events.terminates {
            return Ok(Progress::Ended { time: span.from });
        }
        if self.variables.has_discrete_change(inputs) {
            self.instance.enter_event_mode()?;
            self.variables.set_inputs(&mut self.instance, Inputs::All, inputs, texts)?;
            self.leave_event_mode(span.from)?;
        } else {
            self.variables.set_inputs(&mut self.instance, Inputs::Continuous, inputs, texts)?;
        }
        self.advance_in_parts(span, span.from)
    }
}

impl Model for CoSimulation {
    fn exchange(&mut self, inputs: Option<&[f64]>, outputs: &mut [f64], texts: &mut Texts) -> Result<(), ModelError> {
        self.variables.exchange(&mut self.instance, inputs, outputs, texts)
    }

    fn start(&mut self, outputs: &mut [f64], texts: &mut Texts) -> Result<(), ModelError> {
        self.instance.exit_initialization()?;
        if self.event_mode {
            self.leave_event_mode(self.start)?;
        }
        self.variables.get_outputs(&mut self.instance, outputs, texts)
    }

    fn step(
        &mut self,
        span: Span,
        inputs: &[f64],
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<Progress, ModelError> {
        if self.snag.is_none() && self.try_step(&span, inputs, outputs) {
            return Ok(Progress::Continues);
        }
        self.step_with_care(span, inputs, outputs, texts)
    }

    fn get(&mut self, variable: &str) -> Result<Value, ModelError> {
        self.variables.get(&mut self.instance, variable)
    }

    fn tune(&mut self, parameters: &[(String, Value)]) -> Result<(), ModelError> {
        self.variables.check_tunable(parameters)?;
        self.variables.assign(&mut self.instance, parameters)
    }

    fn save(&mut self) -> Result<(), ModelError> {
        self.saved_events = self.events;
        self.variables.save_inputs();
        self.instance.save()
    }

    fn restore(&mut self) -> Result<(), ModelError> {
        self.events = self.saved_events;
        self.variables.restore_inputs();
        self.instance.restore()
    }

    fn states(&mut self) -> Result<States, ModelError> {
        Err(ModelError::Unsupported("give its continuous states in Co-Simulation".into()))
    }

    fn set_states(&mut self, _: f64, _: &States) -> Result<(), ModelError> {
        Err(ModelError::Unsupported("take continuous states in Co-Simulation".into()))
    }

    fn finish(&mut self) -> Result<(), ModelError> {
        self.instance.terminate()
    }
}
