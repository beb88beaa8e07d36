//! Reads the tree of systems and components.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;
use roxmltree::Node;

use super::files::{Location, Place, Refusal, XmlFile};
use super::values::Units;
use super::{Connector, Element, Importer};
use crate::fmu::xml::{child, children, listed};
use crate::fmu::{Experiment, Fmu, Interface};
use crate::workflow::draft::Module;

const MAX_DEPTH: usize = 32;
const MAX_ELEMENTS: usize = 10_000;

/// The description that is being read.
pub struct Scope<'a> {
    pub file: &'a Rc<XmlFile>,
    pub units: &'a Units,
}

impl Scope<'_> {
    pub fn place(&self, node: Node<'_, '_>) -> Place {
        Place::of(self.file, node)
    }
}

impl Importer {
    pub(super) fn root(&mut self, path: &Path) -> Result<(), Refusal> {
        let file = self.description(Location::on_disk(path), None)?;
        let root = self.add_element("", None);
        self.read_description(&file, root)
    }

    fn add_element(&mut self, name: &str, parent: Option<usize>) -> usize {
        let index = self.elements.len();
        let (children, connectors) = (Vec::new(), IndexMap::new());
        self.elements.push(Element {
            name: name.into(),
            parent,
            children,
            module: None,
            connectors,
            is_refused: false,
        });
        if let Some(parent) = parent {
            self.elements[parent].children.push(index);
        }
        index
    }

    /// Reads the system of an SSD file into `element`.
    fn read_description(&mut self, file: &Rc<XmlFile>, element: usize) -> Result<(), Refusal> {
        let document = file.parse("SystemStructureDescription")?;
        let top = document.root_element();
        let system = child(top, "System").ok_or_else(|| Place::of(file, top).says("there is no `System`"))?;
        if element == 0 {
            self.draft.experiment = experiment(top, system);
        }
        let scope = Scope { file, units: &Units::of(top) };
        self.read_connectors(&scope, system, element);
        self.read_system(&scope, system, element)
    }

    fn read_connectors(&mut self, scope: &Scope<'_>, node: Node<'_, '_>, element: usize) {
        for connector in listed(node, "Connectors", "Connector") {
            let unit = connector.children().find_map(|of_type| of_type.attribute("unit"));
            let kind = connector.attribute("kind").unwrap_or_default().to_owned();
            let name = connector.attribute("name").unwrap_or_default().to_owned();
            self.elements[element].connectors.insert(name, Connector { kind, measure: scope.units.measure(unit) });
        }
    }

    /// Inner bindings are applied first, so that outer ones prevail. An error is a limit, and ends the import.
    fn read_system(&mut self, scope: &Scope<'_>, node: Node<'_, '_>, system: usize) -> Result<(), Refusal> {
        for inner in children(node, "Elements").flat_map(|list| list.children()).filter(Node::is_element) {
            let (place, name) = (scope.place(inner), inner.attribute("name").unwrap_or_default());
            if self.elements.len() >= MAX_ELEMENTS || self.lineage(system).len() >= MAX_DEPTH {
                return Err(place.says(format!(
                    "the system has more than {MAX_ELEMENTS} elements or {MAX_DEPTH} levels; does it include itself?"
                )));
            }
            if self.child_named(system, name).is_some() {
                self.refuse(&place, format!("two elements of this system are called `{name}`; rename one"));
                continue;
            }
            let element = self.add_element(name, Some(system));
            let refusal = match inner.tag_name().name() {
                "System" => {
                    self.read_connectors(scope, inner, element);
                    self.read_system(scope, inner, element)?;
                    continue;
                }
                "Component" => self.read_component(scope, inner, element)?,
                "SignalDictionaryReference" => Some("it is a signal dictionary; connect its signals directly".into()),
                other => Some(format!("a `{other}` is no element of SSP")),
            };
            if let Some(refusal) = refusal {
                self.elements[element].is_refused = true;
                self.refuse(&place, format!("cannot import `{name}`: {refusal}"));
            }
        }
        self.read_connections(scope, node, system);
        self.read_bindings(scope, node, system);
        Ok(())
    }

    /// Gives the reason if the component cannot be imported.
    fn read_component(
        &mut self,
        scope: &Scope<'_>,
        node: Node<'_, '_>,
        element: usize,
    ) -> Result<Option<String>, Refusal> {
        let Some(source) = node.attribute("source") else {
            return Ok(Some("it has no `source`, so there is nothing to run; give it an FMU".into()));
        };
        let location = scope.file.location.resolve(source);
        let read = match node.attribute("type").unwrap_or_default() {
            "" | "application/x-fmu-sharedlibrary" => {
                location.and_then(|location| self.add_module(node, &location, element))
            }
            "application/x-ssp-definition" | "application/x-ssp-package" => {
                let variant = source.split_once('#').map(|(_, variant)| variant);
                match location.and_then(|location| self.description(location, variant)) {
                    Ok(file) => Ok(self.read_description(&file, element)?),
                    Err(cause) => Err(cause),
                }
            }
            other => {
                Err(format!("its type is `{other}`; export a model as an FMU, and make a table a scenario's `inputs`"))
            }
        };
        if read.is_ok() {
            self.read_connectors(scope, node, element);
            self.read_bindings(scope, node, element);
        }
        Ok(read.err())
    }

    fn add_module(&mut self, node: Node<'_, '_>, location: &Location, element: usize) -> Result<(), String> {
        let interface = match node.attribute("implementation") {
            None | Some("any") => None,
            Some("CoSimulation") => Some(Interface::CoSimulation),
            Some("ModelExchange") => Some(Interface::ModelExchange),
            Some(other) => return Err(format!("it asks for `{other}`; only CoSimulation and ModelExchange can run")),
        };
        let fmu = match self.fmus.get(&location.path) {
            Some(fmu) => fmu.clone(),
            None => {
                Arc::new(Fmu::open(&location.path).map_err(|error| format!("{}: {}", location.shown, error.problem))?)
            }
        };
        self.fmus.insert(location.path.clone(), fmu.clone());
        self.elements[element].module = Some(self.draft.modules.len());
        self.draft.modules.push(Module { interface, ..Module::new(self.elements[element].name.clone(), fmu) });
        Ok(())
    }

    pub(super) fn child_named(&self, system: usize, name: &str) -> Option<usize> {
        self.elements[system].children.iter().copied().find(|&child| self.elements[child].name == name)
    }
}

/// SSP has no step. OMSimulator notes its own in an annotation.
fn experiment(top: Node<'_, '_>, system: Node<'_, '_>) -> Experiment {
    let seconds = |node: Option<Node<'_, '_>>, name: &str| {
        node?.attribute(name)?.trim().parse::<f64>().ok().filter(|time| time.is_finite())
    };
    let times = child(top, "DefaultExperiment");
    let notes = system.children().filter(|own| own.tag_name().name() != "Elements").flat_map(|own| own.descendants());
    let master = notes.into_iter().find(|note| note.tag_name().name() == "FixedStepMaster");
    let step = seconds(master, "stepSize").filter(|step| *step > 0.0);
    Experiment {
        start: seconds(times, "startTime").or(Some(0.0)),
        stop: seconds(times, "stopTime"),
        step,
        tolerance: None,
    }
}
