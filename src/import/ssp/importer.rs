//! What has been read of a system so far.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use indexmap::IndexMap;
use roxmltree::Node;

use super::files::{Files, XmlFile, XmlPosition};
use super::values::{Setting, Transformation, Units};
use crate::fmu::Variable;
use crate::import::draft::{Draft, unique_name};
use crate::import::error::Refusals;
use crate::workflow::Measure;

pub struct Connection {
    pub from: Endpoint,
    pub transformation: Transformation,
    pub place: XmlPosition,
}

/// The description that is being read.
pub struct Scope<'a> {
    pub file: &'a Rc<XmlFile>,
    pub units: &'a Units,
}

impl Scope<'_> {
    pub fn place(&self, node: Node<'_, '_>) -> XmlPosition {
        XmlPosition::of(self.file, node)
    }
}

/// A system or a component.
#[derive(Default)]
pub struct Element {
    pub name: String,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    /// A component's place among the draft's modules.
    pub module: Option<usize>,
    pub connectors: IndexMap<String, Connector>,
    /// Whether it was refused. Connections and bindings to it then cause no further errors.
    pub is_refused: bool,
}

pub struct Connector {
    pub kind: String,
    pub measure: Option<Measure>,
}

/// A connector or a variable: its element, and its name.
pub type Endpoint = (usize, String);

#[derive(Default)]
pub struct Importer {
    pub draft: Draft,
    /// The first is the root system.
    pub elements: Vec<Element>,
    /// By the end that they feed.
    pub connections: IndexMap<Endpoint, Connection>,
    /// What the bindings give, the one that prevails for each end.
    pub settings: IndexMap<Endpoint, Setting>,
    pub files: Files,
    pub refusals: Refusals,
}

impl Importer {
    pub fn refuse(&mut self, place: &XmlPosition, message: impl std::fmt::Display) {
        self.refusals.add(|| place.message(message));
    }

    /// The names from below the root down to `element`.
    pub fn path_of(&self, element: usize) -> Vec<&str> {
        let upward = std::iter::successors(Some(element), |&own| self.elements[own].parent).filter(|&own| own != 0);
        let mut names: Vec<&str> = upward.map(|own| self.elements[own].name.as_str()).collect();
        names.reverse();
        names
    }

    /// An end as the SSD would name it from the root.
    pub fn full_name(&self, (element, name): &Endpoint) -> String {
        format!("`{}`", [self.path_of(*element), vec![name]].concat().join("."))
    }

    /// A module keeps its component's name, with those of its systems in front where two would be alike.
    pub fn name_modules(&mut self) {
        let mut uses = HashMap::<String, usize>::new();
        self.draft.modules.iter().for_each(|module| *uses.entry(module.name.clone()).or_default() += 1);
        let mut taken = HashSet::new();
        for (index, element) in self.elements.iter().enumerate() {
            let Some(module) = element.module else { continue };
            let wanted = if uses[&element.name] == 1 { element.name.clone() } else { self.path_of(index).join("_") };
            let name = unique_name(&wanted, &mut taken);
            if name != element.name {
                self.draft
                    .notes
                    .push(format!("the component `{}` is the module {name}", self.path_of(index).join(".")));
            }
            self.draft.modules[module].name = name;
        }
    }

    /// The FMU's variable at an end, or the array of which it is an element.
    pub fn variable(&self, (element, name): &Endpoint) -> Option<&Variable> {
        let description = &self.draft.modules[self.elements[*element].module?].fmu.description;
        description
            .variable(description.whole_name(name))
            .or_else(|| description.variable(name.rsplit_once('[')?.0).filter(|array| !array.shape.is_empty()))
    }

    pub fn child_named(&self, system: usize, name: &str) -> Option<usize> {
        self.elements[system].children.iter().copied().find(|&child| self.elements[child].name == name)
    }
}
