//! What a supplier's customer may do with an instance, and learn from it.

use std::io::{self, Write};
use std::sync::Arc;

use crate::fmu::{Causality, Description, Model, ModelError, Part, Progress, Setup, Span, States};
use crate::fmu::{Ticked, Type, Value, Variable};
use crate::table::Texts;

pub fn why_not_readable(variable: &Variable) -> Option<&'static str> {
    (variable.causality != Causality::Output && !variable.is_time_based())
        .then_some("a supplier's host gives only outputs")
}

pub fn why_not_settable(variable: &Variable) -> Option<&'static str> {
    (variable.ty == Type::String).then_some("a supplier's host takes no text, which could name one of its files")
}

/// An instance that gives its outputs, and the parameters that it was given.
pub struct Guarded {
    model: Box<dyn Model>,
    description: Arc<Description>,
    parameters: Vec<(String, Value)>,
}

impl Guarded {
    pub fn new(
        description: Arc<Description>,
        setup: &Setup,
        start: impl FnOnce(&Setup) -> Result<Box<dyn Model>, ModelError>,
    ) -> Result<Self, ModelError> {
        let (parameters, given) = (&setup.parameters, setup.parameters.iter().map(|(name, _)| name));
        check(&description, parameters, &setup.outputs, why_not_readable)?;
        check(&description, parameters, given.chain(&setup.inputs), why_not_settable)?;
        check(&description, parameters, &setup.inputs, |variable| {
            (variable.causality != Causality::Input && !variable.is_tunable()).then_some("it is no input")
        })?;
        // FMUs name files after their instance.
        let model = start(&Setup { name: "served".into(), ..setup.clone() }).map_err(discreet)?;
        Ok(Self { model, description, parameters: parameters.clone() })
    }
}

fn check<'a>(
    description: &Description,
    sizes: &[(String, Value)],
    names: impl IntoIterator<Item = &'a String>,
    why_not: fn(&Variable) -> Option<&'static str>,
) -> Result<(), ModelError> {
    names.into_iter().try_for_each(|name| {
        let reason = description.locate(name, sizes).map_or(Some("the FMU has no such variable"), |it| why_not(it.0));
        reason.map_or(Ok(()), |reason| Err(ModelError::Variable { name: name.clone(), reason: reason.into() }))
    })
}

/// Keeps back what may hold a path or a state. That goes to the supplier's log.
fn discreet(error: ModelError) -> ModelError {
    const REASON: &str = "only the supplier's log says why";
    _ = writeln!(io::stderr(), "the FMU {error}");
    match error {
        ModelError::Load(_) => ModelError::Load(REASON.into()),
        ModelError::Stuck { time, .. } => ModelError::Stuck { time, reason: REASON.into() },
        ModelError::Machine(_) => ModelError::Machine(format!("cannot run on its host: {REASON}")),
        other => other,
    }
}

fn withheld(what: &str) -> ModelError {
    ModelError::Unsupported(format!("{what} on a supplier's host"))
}

impl Model for Guarded {
    fn exchange(&mut self, inputs: Option<&[f64]>, outputs: &mut [f64], texts: &mut Texts) -> Result<(), ModelError> {
        self.model.exchange(inputs, outputs, texts).map_err(discreet)
    }

    fn exchange_part(
        &mut self,
        part: &Part,
        inputs: &[f64],
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<(), ModelError> {
        self.model.exchange_part(part, inputs, outputs, texts).map_err(discreet)
    }

    fn leave_initialisation(&mut self, outputs: &mut [f64], texts: &mut Texts) -> Result<(), ModelError> {
        self.model.leave_initialisation(outputs, texts).map_err(discreet)
    }

    fn start(&mut self, outputs: &mut [f64], texts: &mut Texts) -> Result<(), ModelError> {
        self.model.start(outputs, texts).map_err(discreet)
    }

    fn step(
        &mut self,
        span: Span,
        inputs: &[f64],
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<Progress, ModelError> {
        self.model.step(span, inputs, outputs, texts).map_err(discreet)
    }

    /// Declines as an FMU would. A state whose start value was given is still not for the customer to follow.
    fn get(&mut self, name: &str) -> Result<Value, ModelError> {
        let is_given = self.parameters.iter().any(|(given, _)| given == name);
        match self.description.locate(name, &self.parameters) {
            Some((variable, _)) if is_given && (variable.is_parameter() || variable.causality <= Causality::Output) => {
                self.model.get(name).map_err(discreet)
            }
            _ => Err(ModelError::Status { function: "its host".into(), status: "withheld".into() }),
        }
    }

    fn ticked(&mut self, watched: &[usize]) -> Result<Ticked, ModelError> {
        self.model.ticked(watched).map_err(discreet)
    }

    fn set_slopes(&mut self, slopes: &[(usize, f64)]) -> Result<(), ModelError> {
        self.model.set_slopes(slopes).map_err(discreet)
    }

    fn tune(&mut self, parameters: &[(String, Value)]) -> Result<(), ModelError> {
        check(&self.description, &self.parameters, parameters.iter().map(|(name, _)| name), why_not_settable)?;
        self.model.tune(parameters).map_err(discreet)
    }

    fn save(&mut self) -> Result<(), ModelError> {
        self.model.save().map_err(discreet)
    }

    fn restore(&mut self) -> Result<(), ModelError> {
        self.model.restore().map_err(discreet)
    }

    fn states(&mut self) -> Result<States, ModelError> {
        Err(withheld("give its states"))
    }

    fn set_states(&mut self, _time: f64, _states: &States) -> Result<(), ModelError> {
        Err(withheld("take states"))
    }

    fn finish(&mut self, unload: bool) -> Result<(), ModelError> {
        self.model.finish(unload).map_err(discreet)
    }
}
