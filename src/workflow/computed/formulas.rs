//! Outputs that are formulas of the inputs, of the time and of each other.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::Terminal;
use crate::table::TIME;
use crate::words;
use crate::workflow::Scale;
use crate::workflow::kpi::{Formula, Quantity};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Formulas {
    /// By output.
    pub texts: BTreeMap<String, String>,
    pub units: BTreeMap<String, String>,
}

/// Works on a list of values: the time, the inputs, and then the outputs.
#[derive(PartialEq)]
pub(super) struct Compiled {
    /// The inputs, and the outputs in an order in which each needs only earlier ones.
    pub ports: [Vec<Terminal>; 2],
    /// For each output: its formula, where that finds its variables, and the scale to its declared unit.
    steps: Vec<(Formula, Vec<usize>, Scale)>,
}

impl Formulas {
    pub(super) fn new(texts: &IndexMap<String, String>, units: &IndexMap<String, String>) -> Self {
        Self { texts: texts.clone().into_iter().collect(), units: units.clone().into_iter().collect() }
    }

    /// Whether the results would be the same if the inputs without a unit were declared to have these.
    pub fn is_alike_with(&self, units: impl IntoIterator<Item = (String, String)>) -> bool {
        let units = units.into_iter().chain(self.units.clone()).collect();
        let steps = |formulas: &Self| formulas.compile().ok().map(|compiled| compiled.steps);
        steps(self) == steps(&Self { units, ..self.clone() })
    }

    pub(super) fn compile(&self) -> Result<Compiled, String> {
        let parse = |(name, text): (&String, &String)| match Formula::parse(text) {
            Ok(_) if name == TIME => Err("no output can be called `time`; give it another name".to_owned()),
            Ok(formula) => Ok((name.clone(), formula)),
            Err(error) => Err(format!("the formula for `{name}` cannot be read: {error}")),
        };
        let mut waiting: Vec<(String, Formula)> = self.texts.iter().map(parse).collect::<Result<_, _>>()?;
        let read = waiting.iter().flat_map(|(_, formula)| formula.variables());
        let inputs = read.filter(|name| !self.texts.contains_key(*name)).cloned();
        let mut names: IndexSet<String> = [TIME.to_owned()].into_iter().chain(inputs).collect();
        if let Some(name) = names.iter().find(|name| name.contains('.')) {
            return Err(format!(
                "a formula reads only its module's inputs, so not `{name}`; use a plain name, and connect `{name}` to that"
            ));
        }
        let known = || names.iter().skip(1).chain(self.texts.keys()).map(String::as_str);
        if let Some(name) = self.units.keys().find(|name| known().all(|known| known != *name)) {
            return Err(format!("there is no `{name}` to give a unit to; {}", words::suggest(name, known())));
        }
        let seconds = Quantity::of(Some(&"s".into()));
        let declared = names.iter().skip(1).map(|name| Quantity::of(self.units.get(name)));
        let mut units: Vec<Quantity> = [seconds].into_iter().chain(declared).collect();
        let (first_output, mut steps) = (names.len(), Vec::new());
        while !waiting.is_empty() {
            let places = |formula: &Formula| formula.variables().iter().map(|name| names.get_index_of(name)).collect();
            let ready = waiting.iter().enumerate().find_map(|(at, (_, formula))| Some(at).zip(places(formula)));
            let Some((at, places)): Option<(usize, Vec<usize>)> = ready else {
                let circle = words::list(waiting.iter().map(|(name, _)| format!("`{name}`")));
                return Err(format!(
                    "{circle} cannot be worked out, since an output needs itself; give the input another name"
                ));
            };
            let (name, mut formula) = waiting.remove(at);
            let refuse = |cause: String| format!("the formula for `{name}` cannot be used: {cause}");
            let read: Vec<Quantity> = places.iter().map(|&place| units[place].clone()).collect();
            let mut unit = formula.convert(&read).map_err(|error| refuse(error.to_string()))?;
            let mut scale = Scale::IDENTITY;
            if let Some(declared) = self.units.get(&name).map(|text| Quantity::of(Some(text)).measure) {
                let misfit =
                    |error| refuse(format!("it gives {}, and `units` says {declared}, but {error}", unit.measure));
                scale = unit.measure.conversion(&declared).map_err(misfit)?.unwrap_or(scale);
                (scale.offset, unit.measure) = (if unit.is_difference { 0.0 } else { scale.offset }, declared);
            }
            steps.push((formula, places, scale));
            names.insert(name);
            units.push(unit);
        }
        let port = |(name, unit): (String, Quantity)| Terminal {
            name,
            unit: unit.measure.text,
            is_difference: unit.is_difference,
        };
        let mut inputs: Vec<Terminal> = names.into_iter().zip(units).skip(1).map(port).collect();
        let outputs = inputs.split_off(first_output - 1);
        Ok(Compiled { ports: [inputs, outputs], steps })
    }
}

impl Compiled {
    pub fn work_out(&mut self, values: &mut [f64]) {
        for (output, (formula, places, scale)) in (1 + self.ports[0].len()..).zip(&mut self.steps) {
            values[output] = scale.apply(formula.value(places.iter().map(|&place| values[place])));
        }
    }
}
