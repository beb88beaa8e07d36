//! Model Exchange: we integrate the FMU's equations between communication points, and find and handle its events.

mod crossings;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::events::Events;
use super::native::{Clocks, Instance, Unpacked, Variables, Vector};
use super::solver::{Equations, Integrator};
use super::{Log, Model, ModelError, Part, Progress, Setup, Span, States, Ticked, Value};
use crate::table::Texts;

/// Tighter than is usual, because a diagnosis looks at small differences between runs.
const DEFAULT_TOLERANCE: f64 = 1e-8;
const MAX_STEPS: usize = 10_000_000;
/// This many events in a row that hardly move time on are chatter, which never ends.
const MAX_CLOSE_EVENTS: usize = 1000;

/// Our part of the instance's state.
#[derive(Clone)]
struct Trajectory {
    time: f64,
    states: Vec<f64>,
    /// The event indicators after the last completed step or event.
    indicators: Vec<f64>,
    events: Events,
    integrator: Integrator,
}

pub struct ModelExchange {
    instance: Instance,
    variables: Variables,
    state_names: Vec<String>,
    references: Option<[Vec<u32>; 2]>,
    trajectory: Trajectory,
    saved: Option<Trajectory>,
    fresh_indicators: Vec<f64>,
    nominals: Vec<f64>,
}

/// An instance, with the value references of its derivatives and its states if it gives directional derivatives.
struct Derivatives<'a>(&'a mut Instance, Option<&'a [Vec<u32>; 2]>);

impl Equations for Derivatives<'_> {
    fn rates(&mut self, time: f64, states: &[f64], rates: &mut [f64]) -> Result<bool, ModelError> {
        self.0.set_time(time)?;
        Ok(self.0.try_states(states)? && self.0.try_vector(Vector::Derivatives, rates)?)
    }

    fn slopes(&mut self, time: f64, states: &[f64], direction: &[f64], slopes: &mut [f64]) -> Result<bool, ModelError> {
        let Some([derivatives, knowns]) = self.1 else { return Ok(false) };
        // Some FMUs bring their variables up to date only when the derivatives are read.
        Ok(self.rates(time, states, slopes)? && self.0.try_slopes(derivatives, knowns, direction, slopes)?)
    }
}

impl ModelExchange {
    pub fn new(fmu: &Unpacked, setup: &Setup, log: Arc<dyn Log>) -> Result<Self, ModelError> {
        let description = fmu.description;
        let own = description.experiment.tolerance.unwrap_or(DEFAULT_TOLERANCE);
        let tolerance = setup.solver.tolerance.unwrap_or(own.clamp(1e-12, DEFAULT_TOLERANCE));
        if !(1e-14..1.0).contains(&tolerance) {
            return Err(ModelError::Unsupported(format!("use a solver tolerance of {tolerance}; try 1e-6")));
        }
        let mut instance = Instance::new(fmu, setup, log)?;
        // The FMU is not told the tolerance: it has no solver to apply it to, and Dymola's warn of that.
        let variables = Variables::initialise(&mut instance, description, setup, None)?;
        let state_names = description.state_names(&setup.parameters);
        let (states, indicators) =
            (vec![0.0; state_names.len()], vec![0.0; description.indicator_count(&setup.parameters)]);
        let (nominals, fresh_indicators) = (states.clone(), indicators.clone());
        let dependencies = description.state_dependencies();
        let integrator = Integrator::new(setup.solver.method, tolerance, states.len(), dependencies.as_deref());
        let references = description.state_references().filter(|_| instance.capabilities.directional_derivatives);
        let events = Events::with(Clocks::of(description));
        let trajectory = Trajectory { time: setup.start, states, indicators, events, integrator };
        Ok(Self { instance, variables, state_names, references, trajectory, saved: None, fresh_indicators, nominals })
    }

    /// Makes `change` in event mode, and goes on from what the FMU then settles on.
    fn event(&mut self, change: impl FnOnce(&mut Self) -> Result<(), ModelError>) -> Result<(), ModelError> {
        self.instance.enter_event_mode()?;
        change(self)?;
        self.leave_event_mode()
    }

    fn leave_event_mode(&mut self) -> Result<(), ModelError> {
        let (instance, trajectory) = (&mut self.instance, &mut self.trajectory);
        trajectory.events.handle(instance, &mut self.variables, trajectory.time, Instance::enter_continuous_mode)?;
        if trajectory.events.terminates {
            return Ok(());
        }
        if instance.try_vector(Vector::Nominals, &mut self.nominals)? {
            trajectory.integrator.set_nominals(&self.nominals);
        }
        trajectory.integrator.restart();
        let is_read = instance.try_vector(Vector::States, &mut trajectory.states)?
            && instance.try_vector(Vector::Indicators, &mut trajectory.indicators)?;
        if is_read { Ok(()) } else { Err(self.stuck("it discards its own states after an event")) }
    }

    /// Gives the FMU our time and states.
    fn place(&mut self) -> Result<(), ModelError> {
        self.instance.set_time(self.trajectory.time)?;
        if self.instance.try_states(&self.trajectory.states)? {
            Ok(())
        } else {
            Err(self.stuck("it discards its states"))
        }
    }

    /// Takes one solver step towards `limit`, and says whether it ends in an event.
    fn take_step(&mut self, limit: f64) -> Result<bool, ModelError> {
        let Trajectory { time, states, integrator, .. } = &mut self.trajectory;
        let before = *time;
        *time = integrator.advance(
            &mut Derivatives(&mut self.instance, self.references.as_ref()),
            before,
            states,
            limit,
        )?;
        let mut has_crossed = self.end_at_crossing(before)?;
        let Trajectory { time, states, integrator, .. } = &mut self.trajectory;
        let mut derivatives = Derivatives(&mut self.instance, self.references.as_ref());
        if has_crossed && let Some(end) = integrator.advance_again(&mut derivatives, states, *time)? {
            *time = end;
            has_crossed = self.end_at_crossing(before)?;
        }
        self.trajectory.indicators.copy_from_slice(&self.fresh_indicators);
        let completed = self.instance.complete_step()?;
        self.trajectory.events.terminates = completed.terminates;
        Ok(!completed.terminates && (has_crossed || completed.has_event))
    }

    fn integrate(&mut self, span: Span) -> Result<Progress, ModelError> {
        let (slack, mut close_events) = (span.slack(), 0);
        self.trajectory.integrator.restart();
        for _ in 0..MAX_STEPS {
            let time = self.trajectory.time;
            // A time event that only rounding puts after the end of the span belongs to this row.
            let due = self.trajectory.events.next_after(time).filter(|next| *next <= span.to + slack);
            if self.trajectory.events.terminates {
                return Ok(Progress::Ended { time: time.clamp(span.from, span.to) });
            } else if time >= span.to && due.is_none() {
                return Ok(Progress::Continues);
            }
            let has_event = self.take_step(due.unwrap_or(span.to))?;
            let is_at_stop = due == Some(self.trajectory.time) || self.trajectory.time >= span.to;
            let is_timed = is_at_stop && self.trajectory.events.is_due(self.trajectory.time);
            if has_event || is_timed && !self.trajectory.events.terminates {
                self.event(|_| Ok(()))?;
                close_events = if self.trajectory.time - time > 10.0 * slack { 0 } else { close_events + 1 };
            }
            if close_events > MAX_CLOSE_EVENTS {
                return Err(self.stuck("its events follow each other without end (chattering)"));
            }
        }
        Err(self.stuck(&format!("one communication step takes more than {MAX_STEPS} solver steps")))
    }

    fn stuck(&self, reason: &str) -> ModelError {
        ModelError::Stuck { time: self.trajectory.time, reason: reason.into() }
    }
}

impl Model for ModelExchange {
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
        self.trajectory.events.clocks.initialise(&mut self.instance, self.trajectory.time)?;
        self.instance.exit_initialization()?;
        self.variables.check_constants(&mut self.instance)?;
        self.variables.get_outputs(&mut self.instance, outputs, texts)
    }

    fn start(&mut self, outputs: &mut [f64], texts: &mut Texts) -> Result<(), ModelError> {
        self.variables.send_inputs(&mut self.instance)?;
        self.leave_event_mode()?;
        self.variables.get_outputs(&mut self.instance, outputs, texts)
    }

    fn step(
        &mut self,
        span: Span,
        inputs: &[f64],
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<Progress, ModelError> {
        // Inputs are held during a step, so every change is a jump, which the standard counts as an event.
        if !self.trajectory.events.terminates && self.variables.take_inputs(inputs, texts) {
            self.event(|this| this.variables.send_inputs(&mut this.instance))?;
        }
        let progress = self.integrate(span)?;
        self.variables.get_outputs(&mut self.instance, outputs, texts)?;
        Ok(progress)
    }

    fn ticked(&mut self, watched: &[usize]) -> Result<Ticked, ModelError> {
        Ok(Ticked { next: self.trajectory.events.next_after(self.trajectory.time), ..self.variables.ticked(watched) })
    }

    fn get(&mut self, variable: &str) -> Result<Value, ModelError> {
        self.variables.get(&mut self.instance, variable)
    }

    fn tune(&mut self, parameters: &[(String, Value)]) -> Result<(), ModelError> {
        self.variables.check_tunable(parameters)?;
        if parameters.is_empty() || self.trajectory.events.terminates {
            return Ok(());
        }
        self.event(|this| this.variables.assign(&mut this.instance, parameters))
    }

    fn save(&mut self) -> Result<(), ModelError> {
        self.saved = Some(self.trajectory.clone());
        self.variables.save();
        self.instance.save()
    }

    fn restore(&mut self) -> Result<(), ModelError> {
        self.instance.restore()?;
        self.variables.restore();
        if let Some(saved) = &self.saved {
            self.trajectory.clone_from(saved);
        }
        self.place()
    }

    fn serialise(&mut self, patience: Duration) -> Result<Option<Vec<u8>>, ModelError> {
        let Trajectory { time, states, indicators, events, integrator } = &self.trajectory;
        let ours = (time, states, indicators, events, &self.nominals, integrator.memory(), self.variables.ports_now());
        Ok(self.instance.serialise(patience, &ours))
    }

    fn deserialise(&mut self, state: &[u8]) -> Result<(), ModelError> {
        let Trajectory { time, states, indicators, events, integrator } = &mut self.trajectory;
        let (memory, ports);
        (*time, *states, *indicators, *events, self.nominals, memory, ports) = self.instance.deserialise(state)?;
        integrator.set_nominals(&self.nominals);
        integrator.recall(&memory);
        self.variables.set_ports(ports);
        self.place()
    }

    fn states(&mut self) -> Result<States, ModelError> {
        let values = self.state_names.iter().cloned().zip(self.trajectory.states.iter().copied()).collect();
        Ok(States { values, solver: self.trajectory.integrator.memory() })
    }

    fn set_states(&mut self, time: f64, states: &States) -> Result<(), ModelError> {
        // The time events that it slept through come first, since they might change the states.
        let missed =
            |trajectory: &Trajectory| trajectory.events.next_after(trajectory.time).filter(|next| *next <= time);
        while let Some(next) = missed(&self.trajectory).filter(|_| !self.trajectory.events.terminates) {
            self.trajectory.time = next;
            self.place()?;
            self.event(|_| Ok(()))?;
        }
        let given: HashMap<&str, f64> = states.values.iter().map(|(name, value)| (name.as_str(), *value)).collect();
        for (name, state) in self.state_names.iter().zip(&mut self.trajectory.states) {
            let missing =
                || ModelError::Variable { name: name.clone(), reason: "no value is given for this state".into() };
            *state = *given.get(name.as_str()).ok_or_else(missing)?;
        }
        if self.trajectory.events.terminates {
            return Ok(());
        }
        if states.values.iter().map(|(name, _)| name).eq(&self.state_names) {
            self.trajectory.integrator.recall(&states.solver);
        }
        self.trajectory.time = self.trajectory.time.max(time);
        self.place()?;
        self.event(|_| Ok(()))
    }

    fn finish(&mut self, unload: bool) -> Result<(), ModelError> {
        self.instance.finish(unload)
    }
}
