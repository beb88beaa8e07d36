//! What `modelDescription.xml` says about an FMU.

mod accept;
mod attributes;
mod ports;
mod read;
mod read_fmi1;
mod read_variable;
mod variable;

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};

pub use accept::ValueError;
pub use ports::Port;
pub use variable::{Causality, Dimension, Initial, IntervalVariability, Timing, Type, Variability, Variable};

use super::Value;
use super::violation::Violation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standard {
    Fmi1,
    Fmi2,
    Fmi3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Interface {
    CoSimulation,
    ModelExchange,
}

impl Interface {
    /// In order of preference: an FMU's own solver is the one that its supplier tested.
    pub const ALL: [Self; 2] = [Self::CoSimulation, Self::ModelExchange];
}

impl fmt::Display for Interface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::CoSimulation => "Co-Simulation",
            Self::ModelExchange => "Model Exchange",
        })
    }
}

/// What an FMU claims for one interface. Claims can be false.
#[derive(Clone, Debug, PartialEq)]
pub struct Capabilities {
    /// The name of its library.
    pub identifier: String,
    pub saves_state: bool,
    pub serializes_state: bool,
    pub once_per_process: bool,
    pub needs_tool: bool,
    pub variable_step: bool,
    /// Whether it takes the slopes of its inputs, which FMI 3 has no call for.
    pub interpolates_inputs: bool,
    pub event_mode: bool,
    pub early_return: bool,
    pub needs_completed_step: bool,
    pub evaluates_discrete_states: bool,
    pub directional_derivatives: bool,
    /// Communication steps should be multiples of this.
    pub internal_step: Option<f64>,
}

/// One capability flag, in words.
pub struct Claim {
    pub text: &'static str,
    pub holds: bool,
    /// The value that importers may have come to rely on, if either is.
    pub favourable: Option<bool>,
}

impl Capabilities {
    pub fn claims(&self) -> [Claim; 7] {
        [
            ("saves its state", self.saves_state, Some(true)),
            ("serialises its state", self.serializes_state, Some(true)),
            ("takes steps of any length", self.variable_step, Some(true)),
            ("has event mode", self.event_mode, Some(true)),
            ("may return early", self.early_return, None),
            ("runs only once per process", self.once_per_process, Some(false)),
            ("needs its tool installed", self.needs_tool, Some(false)),
        ]
        .map(|(text, holds, favourable)| Claim { text, holds, favourable })
    }
}

/// The run that the FMU's author suggests.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Experiment {
    pub start: Option<f64>,
    pub stop: Option<f64>,
    pub step: Option<f64>,
    pub tolerance: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Description {
    pub standard: Standard,
    /// The version of the standard as the file spells it, such as `2.0`.
    pub version: String,
    pub model_name: String,
    pub model_version: Option<String>,
    pub summary: Option<String>,
    pub author: Option<String>,
    pub exporter: Option<String>,
    /// The GUID or instantiation token. It does not identify the FMU: two builds may share one.
    pub token: String,
    pub co_simulation: Option<Capabilities>,
    pub model_exchange: Option<Capabilities>,
    pub scheduled_execution: bool,
    pub experiment: Experiment,
    pub variables: Vec<Variable>,
    pub(super) log_categories: Vec<String>,
    /// The indices of the variables that the model structure lists as outputs.
    pub(super) listed_outputs: Vec<usize>,
    /// The indices of the states' derivatives, in the order of the state vector.
    pub(super) derivatives: Vec<usize>,
    /// By variable, the value references of those that it is computed from in initialisation, where that is declared.
    dependencies: HashMap<(Type, u32), Vec<u32>>,
    /// The same for each of the derivatives in a step, if all of them declare it.
    derivative_dependencies: Option<Vec<Vec<u32>>>,
    /// FMI 2 counts its event indicators. FMI 3 lists them as variables, which may be arrays.
    unnamed_indicators: usize,
    indicators: Vec<usize>,
    /// What was wrong with the text, and is no longer visible in the fields above.
    pub(super) flaws: Vec<Violation>,
    by_name: HashMap<String, usize>,
}

impl Description {
    /// The variable with this name or alias.
    pub fn variable(&self, name: &str) -> Option<&Variable> {
        self.variables.get(*self.by_name.get(name)?)
    }

    pub fn capabilities(&self, interface: Interface) -> Option<&Capabilities> {
        match interface {
            Interface::CoSimulation => self.co_simulation.as_ref(),
            Interface::ModelExchange => self.model_exchange.as_ref(),
        }
    }

    /// The clocks that the importer has to tick.
    pub fn input_clocks(&self) -> impl Iterator<Item = &Variable> {
        self.variables.iter().filter(|variable| variable.ty == Type::Clock && variable.causality == Causality::Input)
    }

    /// Whether events are the importer's to handle, which is also when clocks can tick.
    pub fn has_event_mode(&self, interface: Interface) -> bool {
        interface == Interface::ModelExchange || self.capabilities(interface).is_some_and(|claims| claims.event_mode)
    }

    /// The value references of what a variable needs in initialisation. Without a declaration, it may need everything.
    pub fn initial_dependencies(&self, variable: &Variable) -> Option<&[u32]> {
        let declared = self.dependencies.get(&(variable.ty, variable.reference)).map(Vec::as_slice);
        if variable.initial == Some(Initial::Exact) { Some(&[]) } else { declared }
    }

    pub fn has_states(&self) -> bool {
        !self.derivatives.is_empty()
    }

    /// The step that a Co-Simulation FMU states, if it also says that it cannot vary its step.
    pub fn fixed_step(&self, interface: Interface) -> Option<f64> {
        let claims =
            self.co_simulation.as_ref().filter(|it| interface == Interface::CoSimulation && !it.variable_step)?;
        claims.internal_step.or(self.experiment.step)
    }

    /// A variable's type with its sizes, such as `Float64[3,2]`.
    pub fn type_text(&self, variable: &Variable) -> String {
        let sizes: Vec<String> = self.sizes(variable, &[]).iter().map(usize::to_string).collect();
        if sizes.is_empty() { variable.ty.to_string() } else { format!("{}[{}]", variable.ty, sizes.join(",")) }
    }

    pub fn indicator_count(&self, parameters: &[(String, Value)]) -> usize {
        let listed = self.indicators.iter().map(|&index| self.length(&self.variables[index], parameters));
        listed.fold(self.unnamed_indicators, usize::saturating_add)
    }

    /// The names of the continuous states, in the order of the state vector.
    pub fn state_names(&self, parameters: &[(String, Value)]) -> Vec<String> {
        let names = |&index: &usize| {
            let derivative = &self.variables[index];
            self.scalar_names(derivative.derivative_of.map_or(derivative, |state| &self.variables[state]), parameters)
        };
        self.derivatives.iter().flat_map(names).collect()
    }

    /// The value references of the derivatives, and of their states.
    pub(super) fn state_references(&self) -> Option<[Vec<u32>; 2]> {
        let derivatives = || self.derivatives.iter().map(|&index| &self.variables[index]);
        let states = derivatives().map(|derivative| Some(self.variables[derivative.derivative_of?].reference));
        Some([derivatives().map(|derivative| derivative.reference).collect(), states.collect::<Option<_>>()?])
    }

    /// For each derivative, the places of the states that it is declared to depend on. Arrays declare none by element.
    pub(super) fn state_dependencies(&self) -> Option<Vec<Vec<usize>>> {
        let are_scalars = self.derivatives.iter().all(|&index| {
            self.variables[index].derivative_of.is_some_and(|state| self.variables[state].shape.is_empty())
        });
        let declared = self.derivative_dependencies.as_ref();
        let declared = declared.filter(|declared| are_scalars && declared.len() == self.derivatives.len())?;
        let [_, states] = self.state_references()?;
        let places: HashMap<u32, usize> = states.into_iter().zip(0..).collect();
        let of = |knowns: &Vec<u32>| knowns.iter().filter_map(|known| places.get(known).copied()).collect();
        Some(declared.iter().map(of).collect())
    }
}
