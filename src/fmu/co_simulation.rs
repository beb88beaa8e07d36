//! Co-Simulation: the FMU brings its own solver.

use std::sync::Arc;
use std::time::Duration;

use super::events::Events;
use super::native::{Clocks, Direct, Instance, Stepped, Unpacked, Variables};
use super::{Causality, Feed, Log, Model, ModelError, Part, Progress, Setup, Span, Ticked, Value};
use crate::table::Texts;

/// An FMU that stops this often without moving on never will.
const MAX_IDLE_STOPS: usize = 1000;

pub struct CoSimulation {
    instance: Instance,
    variables: Variables,
    direct: Option<Direct>,
    /// How far it is. Only events need that, so a direct step does not count.
    time: f64,
    /// Whether the FMU leaves its events to us.
    event_mode: bool,
    events: Events,
    saved: (f64, Events),
    /// The value reference of each input that can have a slope.
    sloped: Vec<Option<u32>>,
    slopes: Vec<(u32, f64)>,
}

impl CoSimulation {
    pub fn new(fmu: &Unpacked, setup: &Setup, log: Arc<dyn Log>) -> Result<Self, ModelError> {
        let mut instance = Instance::new(fmu, setup, log)?;
        let tolerance = setup.solver.tolerance.or(fmu.description.experiment.tolerance);
        let variables = Variables::initialise(&mut instance, fmu.description, setup, tolerance)?;
        let event_mode = instance.capabilities.event_mode;
        let sloped = |name: &String| {
            let variable = fmu.description.variable(name).filter(|_| instance.capabilities.interpolates_inputs)?;
            (variable.causality == Causality::Input && variable.is_continuous()).then_some(variable.reference)
        };
        Ok(Self {
            direct: variables.direct(&instance).filter(|_| !event_mode),
            sloped: setup.inputs.iter().map(sloped).collect(),
            slopes: Vec::new(),
            instance,
            variables,
            time: setup.start,
            event_mode,
            events: Events::with(if event_mode { Clocks::of(fmu.description) } else { Clocks::default() }),
            saved: Default::default(),
        })
    }

    fn leave_event_mode(&mut self, time: f64) -> Result<(), ModelError> {
        self.events.handle(&mut self.instance, &mut self.variables, time, Instance::enter_step_mode)
    }

    /// Where the next call from `time` is to end, and its length.
    fn next_part(&self, span: Span, time: f64) -> Result<(f64, f64), ModelError> {
        let (slack, rest) = (span.slack(), if time == span.from { span.length } else { span.to - time });
        let Some(event) = self.events.next_after(time + slack).filter(|event| *event <= span.to + slack) else {
            return Ok((span.to, rest));
        };
        if !self.instance.capabilities.variable_step {
            return match self.events.clocks.next().filter(|(tick, _)| *tick < span.to - slack) {
                None => Ok((span.to, rest)),
                Some((tick, clock)) => Err(ModelError::Unsupported(format!(
                    "stop within a step, where its clock `{clock}` ticks at {tick} s; give it a `step` that divides the \
                     clock's interval"
                ))),
            };
        }
        let (target, length) = if event < span.to - slack { (event, event - time) } else { (span.to, rest) };
        // The FMU adds the two itself, and must not end up a last bit short of its event.
        let longer = std::iter::successors(Some(length.max(event - time)), |length| Some(length.next_up()));
        Ok((target, [length].into_iter().chain(longer.take(2)).find(|length| time + length >= event).unwrap_or(length)))
    }

    /// Steps from `time` to the end of the span, stopping at each event and resuming after each early return.
    fn advance_in_parts(&mut self, span: Span, mut time: f64) -> Result<Progress, ModelError> {
        let (slack, mut idle_stops) = (span.slack(), 0);
        while !self.events.terminates {
            if time >= span.to - slack {
                return Ok(Progress::Continues);
            }
            let (target, length) = self.next_part(span, time)?;
            let stepped = self.instance.do_step(time, length)?;
            let reached = stepped.stopped_at.unwrap_or(target).max(time);
            idle_stops = if reached > time + slack { 0 } else { idle_stops + 1 };
            if idle_stops > MAX_IDLE_STOPS {
                return Err(ModelError::Stuck { time, reason: "it keeps stopping without moving on".into() });
            }
            time = reached;
            self.events.terminates = stepped.terminates;
            // An event that only rounding puts after this time belongs to it.
            let instant = self.events.next_after(time).filter(|event| *event <= time + slack).unwrap_or(time);
            if self.event_mode && !stepped.terminates && (stepped.has_event || self.events.is_due(instant)) {
                self.instance.enter_event_mode()?;
                self.leave_event_mode(instant)?;
            }
        }
        Ok(Progress::Ended { time: if time >= span.to - slack { span.to } else { time } })
    }

    #[inline(never)]
    fn general_step(
        &mut self,
        span: Span,
        inputs: &[f64],
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<Progress, ModelError> {
        self.time = span.to;
        let has_changed = self.variables.take_inputs(inputs, texts);
        if !self.event_mode {
            self.variables.send_inputs(&mut self.instance)?;
            if !self.slopes.is_empty() {
                self.instance.set_slopes(&self.slopes)?;
            }
            let stepped = self.instance.do_step(span.from, span.length)?;
            return self.finish_step(span, stepped, outputs, texts);
        }
        // Inputs are held during a step, so every change is a jump, which the standard counts as an event.
        if has_changed {
            self.instance.enter_event_mode()?;
            self.variables.send_inputs(&mut self.instance)?;
            self.leave_event_mode(span.from)?;
        }
        self.finish_step(span, Stepped { stopped_at: Some(span.from), ..Stepped::default() }, outputs, texts)
    }

    /// Takes what is left of the step after `stepped`, and reads the outputs.
    #[inline(never)]
    fn finish_step(
        &mut self,
        span: Span,
        stepped: Stepped,
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<Progress, ModelError> {
        self.events.terminates |= stepped.terminates;
        let progress = match stepped.stopped_at {
            Some(time) => self.advance_in_parts(span, time.max(span.from))?,
            None => Progress::Continues,
        };
        self.variables.get_outputs(&mut self.instance, outputs, texts).map(|()| progress)
    }
}

impl Model for CoSimulation {
    fn exchange(&mut self, inputs: Option<&[f64]>, outputs: &mut [f64], texts: &mut Texts) -> Result<(), ModelError> {
        self.variables.exchange(&mut self.instance, inputs, outputs, texts)
    }

    fn exchange_part(
        &mut self,
        part: &Part,
        inputs: &[f64],
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<(), ModelError> {
        self.variables.exchange_part(&mut self.instance, part, inputs, outputs, texts)
    }

    fn leave_initialisation(&mut self, outputs: &mut [f64], texts: &mut Texts) -> Result<(), ModelError> {
        self.events.clocks.initialise(&mut self.instance, self.time)?;
        self.instance.exit_initialization()?;
        self.variables.check_constants(&mut self.instance)?;
        self.variables.get_outputs(&mut self.instance, outputs, texts)
    }

    fn start(&mut self, outputs: &mut [f64], texts: &mut Texts) -> Result<(), ModelError> {
        if self.event_mode {
            self.variables.send_inputs(&mut self.instance)?;
            self.leave_event_mode(self.time)?;
        }
        self.variables.get_outputs(&mut self.instance, outputs, texts)
    }

    #[inline(always)]
    fn step(
        &mut self,
        span: Span,
        inputs: &[f64],
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<Progress, ModelError> {
        if self.events.terminates {
            return Ok(Progress::Ended { time: span.from });
        }
        let Some(direct) = &mut self.direct else { return self.general_step(span, inputs, outputs, texts) };
        self.variables.renew_constants(&mut self.instance)?;
        direct.set(&mut self.instance, inputs)?;
        match self.instance.do_step(span.from, span.length)? {
            Stepped { stopped_at: None, .. } => direct.get(&mut self.instance, outputs).map(|()| Progress::Continues),
            stopped => self.finish_step(span, stopped, outputs, texts),
        }
    }

    fn ticked(&mut self, watched: &[usize]) -> Result<Ticked, ModelError> {
        Ok(Ticked { next: self.events.next_after(self.time), ..self.variables.ticked(watched) })
    }

    fn read_from_row(&mut self, feeds: &[Feed]) -> bool {
        self.direct = self.variables.direct(&self.instance).filter(|_| !self.event_mode);
        self.direct.as_mut().is_some_and(|direct| direct.read_from(feeds))
    }

    fn get(&mut self, variable: &str) -> Result<Value, ModelError> {
        self.variables.get(&mut self.instance, variable)
    }

    fn set_slopes(&mut self, slopes: &[(usize, f64)]) -> Result<(), ModelError> {
        let refusal = || ModelError::Unsupported("interpolate that input".into());
        let slope = |&(input, slope): &(usize, f64)| Some((self.sloped.get(input).copied()??, slope));
        self.slopes = slopes.iter().map(slope).collect::<Option<_>>().ok_or_else(refusal)?;
        // They are sent after the values, which may clear them, and a direct step leaves no room for that.
        self.direct = None;
        Ok(())
    }

    fn tune(&mut self, parameters: &[(String, Value)]) -> Result<(), ModelError> {
        self.variables.check_tunable(parameters)?;
        if !self.event_mode {
            return self.variables.assign(&mut self.instance, parameters);
        }
        if parameters.is_empty() || self.events.terminates {
            return Ok(());
        }
        self.instance.enter_event_mode()?;
        self.variables.assign(&mut self.instance, parameters)?;
        self.leave_event_mode(self.time)
    }

    fn save(&mut self) -> Result<(), ModelError> {
        self.saved = (self.time, self.events.clone());
        self.variables.save();
        self.instance.save()
    }

    fn restore(&mut self) -> Result<(), ModelError> {
        (self.time, self.events) = self.saved.clone();
        self.variables.restore();
        self.instance.restore()
    }

    fn serialise(&mut self, patience: Duration) -> Result<Option<Vec<u8>>, ModelError> {
        Ok(self.instance.serialise(patience, &(self.time, &self.events, self.variables.ports_now())))
    }

    fn deserialise(&mut self, state: &[u8]) -> Result<(), ModelError> {
        let ports;
        (self.time, self.events, ports) = self.instance.deserialise(state)?;
        self.variables.set_ports(ports);
        Ok(())
    }

    fn finish(&mut self, unload: bool) -> Result<(), ModelError> {
        self.instance.finish(unload)
    }
}
