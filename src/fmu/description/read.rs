//! Reads a description leniently: what can be worked around is noted as a flaw, and only the rest is an error.

use std::collections::HashMap;

use itertools::Itertools;
use roxmltree::Node;

use super::attributes::{Reader, invalid, required};
use super::ports::MAX_ELEMENTS;
use super::read_variable::Definitions;
use super::{Capabilities, Causality, Description, Experiment, Standard, Variable};
use crate::fmu::Problem;
use crate::fmu::violation::{Rule, Violation};
use crate::fmu::xml::{self, child, children};

impl Description {
    pub fn read(bytes: &[u8]) -> Result<Self, Problem> {
        let text = xml::decode(bytes);
        let document = xml::parse(&text).map_err(|error| Problem::Description(error.to_string()))?;
        let root = document.root_element();
        if !root.has_tag_name("fmiModelDescription") {
            return Err(invalid(root, "the first element must be <fmiModelDescription>"));
        }
        let version = required(root, "fmiVersion")?.trim();
        let standard = match version.split('.').next() {
            Some("1") if child(root, "Implementation").is_some() => Standard::Fmi1,
            Some("1") => return Err(Problem::Version(format!("{version} for Model Exchange"))),
            Some("2") => Standard::Fmi2,
            // The drafts of FMI 3 had other function signatures, so a call would crash.
            Some("3") if !version.contains("alpha") && !version.contains("beta") => Standard::Fmi3,
            _ => return Err(Problem::Version(version.into())),
        };
        Reader { standard, flaws: Vec::new() }.description(root, version)
    }
}

impl Reader {
    fn description(mut self, root: Node, version: &str) -> Result<Description, Problem> {
        let (standard, fmi2) = (self.standard, self.standard == Standard::Fmi2);
        let definitions = Definitions::read(root, &mut self);
        let (variables, index) = self.variables(root, &definitions)?;
        let structure = child(root, "ModelStructure");
        let key = if fmi2 { "index" } else { "valueReference" };
        let entries = |group: &'static str, element: &'static str| {
            let (parent, tag) = match fmi2 {
                true => (structure.and_then(|structure| child(structure, group)), "Unknown"),
                false => (structure, element),
            };
            parent.into_iter().flat_map(move |parent| children(parent, tag))
        };
        let variable = |key: &str| Some(&variables[*index.get(&key.trim().parse().ok()?)?]);
        let knowns = |entry: Node| -> Option<Vec<u32>> {
            entry.attribute("dependencies")?.split_whitespace().map(|key| Some(variable(key)?.reference)).collect()
        };
        let derivative_dependencies = entries("Derivatives", "ContinuousStateDerivative").map(knowns).collect();
        let mut dependencies = HashMap::new();
        // What holds in initialisation replaces what holds in a step.
        for entry in entries("Outputs", "Output").chain(entries("InitialUnknowns", "InitialUnknown")) {
            let Some(unknown) = entry.attribute(key).and_then(variable) else { continue };
            match knowns(entry) {
                Some(knowns) => dependencies.insert((unknown.ty, unknown.reference), knowns),
                None => dependencies.remove(&(unknown.ty, unknown.reference)),
            };
        }
        let mut listed = |group, element| {
            entries(group, element).filter_map(|node| self.link(node, key, &index)).collect::<Vec<_>>()
        };
        let listed_outputs = match standard {
            Standard::Fmi1 => variables.iter().positions(|it| it.causality == Causality::Output).collect(),
            _ => listed("Outputs", "Output"),
        };
        let derivatives = listed("Derivatives", "ContinuousStateDerivative");
        let indicators = listed("EventIndicators", "EventIndicator");
        let text = |name| root.attribute(name).filter(|text| !text.is_empty()).map(String::from);
        let categories = child(root, "LogCategories").into_iter().flat_map(|list| children(list, "Category"));
        let description = Description {
            standard: self.standard,
            version: version.into(),
            model_name: self.expected(root, "modelName"),
            model_version: text("version"),
            summary: text("description"),
            author: text("author"),
            exporter: text("generationTool"),
            token: self.expected(root, if standard == Standard::Fmi3 { "instantiationToken" } else { "guid" }),
            co_simulation: match standard {
                Standard::Fmi1 => self.fmi1_capabilities(root),
                _ => self.interface(root, "CoSimulation"),
            },
            model_exchange: self.interface(root, "ModelExchange").filter(|_| standard != Standard::Fmi1),
            scheduled_execution: child(root, "ScheduledExecution").is_some(),
            experiment: child(root, "DefaultExperiment").map(|node| self.experiment(node)).unwrap_or_default(),
            log_categories: categories.filter_map(|node| node.attribute("name")).map(String::from).collect(),
            unnamed_indicators: self.number(root, "numberOfEventIndicators").filter(|_| fmi2).unwrap_or(0),
            by_name: self.names(&variables),
            variables,
            listed_outputs,
            derivatives,
            dependencies,
            derivative_dependencies,
            indicators,
            flaws: self.flaws,
        };
        match description.oversized(&[]) {
            Some(reason) => Err(Problem::Description(reason)),
            None => Ok(description),
        }
    }

    fn interface(&mut self, root: Node, name: &'static str) -> Option<Capabilities> {
        let node = child(root, name)?;
        let identifier = self.expected(node, "modelIdentifier");
        Some(self.capabilities(node, identifier))
    }

    pub fn capabilities(&mut self, node: Node, identifier: String) -> Capabilities {
        let fmi3 = self.standard == Standard::Fmi3;
        let mut any = |names: &[&str]| names.iter().any(|name| self.flag(node, name) == Some(true));
        Capabilities {
            saves_state: any(&["canGetAndSetFMUstate", "canGetAndSetFMUState"]),
            serializes_state: any(&["canSerializeFMUstate", "canSerializeFMUState"]),
            once_per_process: any(&["canBeInstantiatedOnlyOncePerProcess"]),
            needs_tool: any(&["needsExecutionTool"]),
            variable_step: any(&["canHandleVariableCommunicationStepSize"]),
            interpolates_inputs: any(&["canInterpolateInputs"]) && !fmi3,
            event_mode: any(&["hasEventMode"]) && fmi3,
            early_return: any(&["mightReturnEarlyFromDoStep"]),
            evaluates_discrete_states: any(&["providesEvaluateDiscreteStates"]) && fmi3,
            directional_derivatives: any(&["providesDirectionalDerivative", "providesDirectionalDerivatives"]),
            needs_completed_step: match self.standard {
                Standard::Fmi1 | Standard::Fmi2 => self.flag(node, "completedIntegratorStepNotNeeded") != Some(true),
                Standard::Fmi3 => self.flag(node, "needsCompletedIntegratorStep") == Some(true),
            },
            internal_step: self.number(node, "fixedInternalStepSize").filter(|step: &f64| *step > 0.0),
            identifier,
        }
    }

    fn experiment(&mut self, node: Node) -> Experiment {
        let [start, stop, step, tolerance] = ["startTime", "stopTime", "stepSize", "tolerance"]
            .map(|name| self.number(node, name).filter(|number: &f64| number.is_finite()));
        Experiment { start, stop, step: step.filter(|s| *s > 0.0), tolerance: tolerance.filter(|t| *t > 0.0) }
    }

    /// Where two variables share a name, the first one has it.
    fn names(&mut self, variables: &[Variable]) -> HashMap<String, usize> {
        let mut by_name = HashMap::with_capacity(variables.len());
        for (index, variable) in variables.iter().enumerate() {
            for name in variable.aliases.iter().chain([&variable.name]) {
                if *by_name.entry(name.clone()).or_insert(index) != index {
                    self.flaws.push(Violation::of(Rule::UniqueName, name, "an earlier variable has the same name"));
                }
            }
        }
        by_name
    }
}

impl Description {
    /// Says so if the arrays or the event indicators are past [`MAX_ELEMENTS`] with these parameters.
    pub(in crate::fmu) fn oversized(&self, parameters: &[(String, crate::fmu::Value)]) -> Option<String> {
        let listed = self.derivatives.iter().chain(&self.indicators).map(|&index| &self.variables[index]);
        let arrays = self.variables.iter().chain(listed).filter(|variable| !variable.shape.is_empty());
        let elements = arrays.map(|array| self.length(array, parameters));
        (elements.fold(self.unnamed_indicators, usize::saturating_add) > MAX_ELEMENTS)
            .then(|| format!("its arrays hold more than the limit of {MAX_ELEMENTS} elements"))
    }
}
