//! A running map or set of formulas.

use std::sync::Arc;

use super::Definition;
use super::formulas::Compiled;
use crate::fmu::{Model, ModelError, Progress, Setup, Span, Value};
use crate::table::Texts;

pub struct Instance {
    definition: Arc<Definition>,
    formulas: Option<Compiled>,
    /// Of the values after the time.
    names: Vec<String>,
    /// The time, the inputs, and then the outputs.
    values: Vec<f64>,
    /// The places of those that the engine sets, and of those that it reads.
    places: [Vec<usize>; 2],
}

impl Instance {
    pub fn new(definition: Arc<Definition>, setup: &Setup) -> Result<Self, ModelError> {
        let formulas = match &*definition {
            Definition::Map(_) => None,
            Definition::Formulas(formulas) => Some(formulas.compile().map_err(ModelError::Load)?),
        };
        let ports = definition.ports().map_err(ModelError::Load)?;
        let names: Vec<String> = ports.into_iter().flatten().map(|port| port.name).collect();
        let mut new =
            Self { definition, formulas, values: vec![0.0; 1 + names.len()], names, places: Default::default() };
        let places = |names: &[String]| names.iter().map(|name| new.place(name)).collect::<Result<_, _>>();
        new.places = [places(&setup.inputs)?, places(&setup.outputs)?];
        new.values[0] = setup.start;
        new.tune(&setup.parameters).map(|()| new)
    }

    fn place(&self, name: &str) -> Result<usize, ModelError> {
        let missing = || ModelError::Variable { name: name.into(), reason: "there is no such variable".into() };
        self.names.iter().position(|own| own == name).map(|at| at + 1).ok_or_else(missing)
    }
}

impl Model for Instance {
    fn exchange(&mut self, inputs: Option<&[f64]>, outputs: &mut [f64], _: &mut Texts) -> Result<(), ModelError> {
        self.places[0].iter().zip(inputs.unwrap_or_default()).for_each(|(&place, input)| self.values[place] = *input);
        self.formulas.iter_mut().for_each(|formulas| formulas.work_out(&mut self.values));
        if let Some(map) = self.definition.map() {
            let (inputs, outputs) = self.values[1..].split_at_mut(map.inputs.len());
            map.look_up(inputs, outputs);
        }
        outputs.iter_mut().zip(&self.places[1]).for_each(|(output, &place)| *output = self.values[place]);
        Ok(())
    }

    fn step(
        &mut self,
        span: Span,
        inputs: &[f64],
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<Progress, ModelError> {
        self.values[0] = span.to;
        self.exchange(Some(inputs), outputs, texts).map(|()| Progress::Continues)
    }

    fn get(&mut self, variable: &str) -> Result<Value, ModelError> {
        Ok(Value::Real(self.values[self.place(variable)?]))
    }

    fn tune(&mut self, parameters: &[(String, Value)]) -> Result<(), ModelError> {
        for (name, value) in parameters {
            let place = self.place(name)?;
            self.values[place] = value.number().unwrap_or(f64::NAN);
        }
        Ok(())
    }

    fn save(&mut self) -> Result<(), ModelError> {
        Ok(())
    }

    fn restore(&mut self) -> Result<(), ModelError> {
        Ok(())
    }
}
