//! Puts what only FMI 1 says into the terms of the later versions.

use roxmltree::Node;

use super::attributes::Reader;
use super::{Capabilities, Causality, Initial, Type, Variability};
use crate::fmu::xml::child;

/// What a variable is for, and when it changes.
pub(super) struct Role {
    pub causality: Causality,
    pub variability: Variability,
    pub initial: Option<Initial>,
}

impl Reader {
    /// Of a description with an `<Implementation>`, which makes it one for Co-Simulation.
    pub(super) fn fmi1_capabilities(&mut self, root: Node) -> Option<Capabilities> {
        let kind = child(root, "Implementation")?.first_element_child()?;
        let claims = child(kind, "Capabilities").unwrap_or(kind);
        let identifier = self.expected(root, "modelIdentifier");
        let needs_tool = kind.has_tag_name("CoSimulation_Tool");
        Some(Capabilities {
            needs_tool,
            saves_state: false,
            serializes_state: false,
            ..self.capabilities(claims, identifier)
        })
    }

    /// FMI 1 marks a parameter by its variability. Only a variable with a start value can be set.
    pub(super) fn fmi1_role(&mut self, node: Node, typed: Node, ty: Type) -> Role {
        let causality = self.attribute(node, "causality", |text| match text {
            "input" | "output" => Causality::parse(text),
            "internal" | "none" => Some(Causality::Local),
            _ => None,
        });
        let variability = self.attribute(node, "variability", |text| match text {
            "parameter" => Some(Variability::Fixed),
            "constant" | "discrete" | "continuous" => Variability::parse(text),
            _ => None,
        });
        let initial = match (typed.has_attribute("start"), self.flag(typed, "fixed")) {
            (false, _) => Initial::Calculated,
            (true, Some(false)) => Initial::Approx,
            (true, _) => Initial::Exact,
        };
        let variability = match variability.unwrap_or(Variability::Continuous) {
            Variability::Continuous if ty != Type::Float64 => Variability::Discrete,
            other => other,
        };
        let causality = match (causality.unwrap_or(Causality::Local), variability) {
            (Causality::Output, _) => Causality::Output,
            (_, Variability::Constant) => Causality::Local,
            (_, Variability::Fixed) if initial == Initial::Exact => Causality::Parameter,
            (_, Variability::Fixed) => Causality::CalculatedParameter,
            (other, _) => other,
        };
        Role { causality, variability, initial: Some(initial).filter(|_| causality != Causality::Input) }
    }
}
