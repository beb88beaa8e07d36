//! Outputs that are formulas of the inputs, of the time and of each other.

use std::collections::{BTreeMap, HashMap};

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::Terminal;
use crate::table::TIME;
use crate::words;
use crate::workflow::Measure;
use crate::workflow::kpi::{Formula, Inference, Quantity};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Formulas {
    /// By output.
    pub texts: BTreeMap<String, String>,
    pub units: BTreeMap<String, String>,
}

/// Works on a list of values: the time, the inputs, and then the outputs.
pub(super) struct Compiled {
    /// The inputs, and the outputs in an order in which each needs only earlier ones.
    pub ports: [Vec<Terminal>; 2],
    /// For each output: its formula, and where that finds its variables.
    steps: Vec<(Formula, Vec<usize>)>,
    /// Of each output.
    quantities: Vec<Quantity>,
    doubts: Vec<String>,
}

/// What formulas make of the units that come into them.
pub struct Inferred {
    pub outputs: HashMap<String, Quantity>,
    /// Of the declared units that convert nothing, though the value's own is another.
    pub doubts: Vec<String>,
    /// Whether they need conversions that their declared units do not bring.
    pub converts: bool,
}

/// By input, what is known of its unit beyond `units`.
pub type Arriving = IndexMap<String, Quantity>;

impl Formulas {
    pub(super) fn new(texts: &IndexMap<String, String>, units: &IndexMap<String, String>) -> Self {
        Self { texts: texts.clone().into_iter().collect(), units: units.clone().into_iter().collect() }
    }

    pub fn with_units(&self, units: &IndexMap<String, String>) -> Self {
        Self { units: units.clone().into_iter().chain(self.units.clone()).collect(), ..self.clone() }
    }

    /// Fails with the cause and the remedy.
    pub fn infer(&self, arriving: &Arriving) -> Result<Inferred, String> {
        let Compiled { ports: [_, outputs], steps, quantities, doubts } = self.compile_with(arriving)?;
        let outputs = outputs.into_iter().map(|port| port.name).zip(quantities).collect();
        Ok(Inferred { outputs, doubts, converts: steps != self.compile()?.steps })
    }

    /// Whether declaring `units` brings just the conversions that `arriving` needs.
    pub fn is_as_if_declared(&self, arriving: &Arriving, units: &IndexMap<String, String>) -> bool {
        let both = self.compile_with(arriving).ok().zip(self.with_units(units).compile().ok());
        both.is_some_and(|(needed, declared)| {
            needed.steps.iter().zip(&declared.steps).all(|(needed, declared)| needed.0.is_like(&declared.0))
        })
    }

    pub(super) fn compile(&self) -> Result<Compiled, String> {
        self.compile_with(&Arriving::new())
    }

    fn compile_with(&self, arriving: &Arriving) -> Result<Compiled, String> {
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
        let declared = |name: &String| Measure::of_text(self.units.get(name).cloned());
        let input = |name: &String| arriving.get(name).cloned().unwrap_or(Quantity::from(&declared(name)));
        let mut units: Vec<Quantity> =
            [Quantity::seconds()].into_iter().chain(names.iter().skip(1).map(input)).collect();
        let (first_output, mut steps, mut doubts) = (names.len(), Vec::new(), Vec::new());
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
            let read: Vec<Quantity> = places.iter().map(|&place| units[place].clone()).collect();
            let mut inference = Inference::default();
            let unit = formula.convert_to(&read, &declared(&name), &mut inference);
            let unit = unit.map_err(|error| format!("the formula for `{name}` cannot be used: {error}"))?;
            doubts.extend(
                inference.doubts.iter().map(|doubt| format!("the formula for `{name}` keeps its number: {doubt}")),
            );
            steps.push((formula, places));
            names.insert(name);
            units.push(unit);
        }
        // A port has only a name for its unit, which cannot say all of a product. The loader gives its column the rest.
        let port = |(name, unit): (String, &Quantity)| {
            let measure = unit.measure();
            let is_difference = measure.is_difference();
            let is_named = self.units.contains_key(&name) || measure.clone().without_role().is_told_by_name();
            let unit = measure.text.filter(|_| is_named);
            Terminal { name, unit, is_difference }
        };
        let mut inputs: Vec<Terminal> = names.into_iter().zip(&units).skip(1).map(port).collect();
        let outputs = inputs.split_off(first_output - 1);
        Ok(Compiled { ports: [inputs, outputs], steps, quantities: units.split_off(first_output), doubts })
    }
}

impl Compiled {
    pub fn work_out(&mut self, values: &mut [f64]) {
        for (output, (formula, places)) in (1 + self.ports[0].len()..).zip(&mut self.steps) {
            values[output] = formula.value(places.iter().map(|&place| values[place]));
        }
    }
}
