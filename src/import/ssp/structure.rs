//! Reads the tree of systems and components.

use std::path::Path;
use std::rc::Rc;

use roxmltree::Node;

use super::files::{Location, Refusal, XmlFile, XmlPosition, fragment, with_id};
use super::importer::{Connector, Element, Importer, Scope};
use super::values::Units;
use crate::fmu::xml::{child, children, listed};
use crate::fmu::{Experiment, Interface};
use crate::import::draft::ModuleDraft;

const MAX_DEPTH: usize = 32;
const MAX_ELEMENTS: usize = 10_000;

impl Importer {
    pub fn root(&mut self, path: &Path) -> Result<(), Refusal> {
        let file = self.files.description(Location::on_disk(path), None)?;
        let root = self.add_element("", None);
        self.read_description(&file, None, root)
    }

    fn add_element(&mut self, name: &str, parent: Option<usize>) -> usize {
        let index = self.elements.len();
        self.elements.push(Element { name: name.into(), parent, ..Element::default() });
        if let Some(parent) = parent {
            self.elements[parent].children.push(index);
        }
        index
    }

    /// Reads an SSD file's root system, or the one with this `id`, into `element`.
    fn read_description(&mut self, file: &Rc<XmlFile>, id: Option<&str>, element: usize) -> Result<(), Refusal> {
        let document = file.parse("SystemStructureDescription")?;
        let top = document.root_element();
        let system = match id {
            Some(id) => with_id(top, "System", id),
            None => child(top, "System").ok_or_else(|| "there is no `System`".into()),
        };
        let system = system.map_err(|cause| XmlPosition::of(file, top).message(cause))?;
        if element == 0 {
            self.draft.experiment = experiment(top, system);
        }
        let scope = Scope { file, units: &Units::of(top) };
        self.read_system(&scope, system, element)
    }

    /// A component that refers to a system declares that system's connectors again, and may leave out their units.
    fn read_connectors(&mut self, scope: &Scope<'_>, node: Node<'_, '_>, element: usize) {
        for connector in listed(node, "Connectors", "Connector") {
            let unit = connector.children().find_map(|of_type| of_type.attribute("unit"));
            let kind = connector.attribute("kind").unwrap_or_default().to_owned();
            let name = connector.attribute("name").unwrap_or_default().to_owned();
            let outer = scope.units.measure(unit);
            let inner = self.elements[element].connectors.get(&name).and_then(|inner| inner.measure.clone());
            if let Some((inner, outer)) = inner.as_ref().zip(outer.as_ref()).filter(|(a, b)| a.differs_from(b)) {
                let message =
                    format!("`{name}` is in {outer} here, but in {inner} inside its system; give both one unit");
                self.refuse(&scope.place(connector), message);
            }
            self.elements[element].connectors.insert(name, Connector { kind, measure: outer.or(inner) });
        }
    }

    /// Inner bindings are applied first, so that outer ones prevail. Fails only when a limit is exceeded.
    fn read_system(&mut self, scope: &Scope<'_>, node: Node<'_, '_>, system: usize) -> Result<(), Refusal> {
        self.read_connectors(scope, node, system);
        for inner in children(node, "Elements").flat_map(|list| list.children()).filter(Node::is_element) {
            let (place, name) = (scope.place(inner), inner.attribute("name").unwrap_or_default());
            if self.elements.len() >= MAX_ELEMENTS || self.path_of(system).len() >= MAX_DEPTH {
                return Err(place.message(format!(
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
        let fragment = fragment(source);
        let read = match node.attribute("type").unwrap_or_default() {
            _ if source.starts_with('#') => match with_id(node, "System", &fragment.unwrap_or_default()) {
                Ok(system) => Ok(self.read_system(scope, system, element)?),
                Err(cause) => Err(cause),
            },
            "" | "application/x-fmu-sharedlibrary" => {
                location.and_then(|location| self.add_module(node, &location, element))
            }
            "application/x-ssp-definition" | "application/x-ssp-package" => {
                // The fragment names a description in a package, and a system in a description.
                let is_package = location.as_ref().is_ok_and(Location::is_package);
                let id = fragment.as_deref().filter(|_| !is_package);
                match location.and_then(|location| self.files.description(location, fragment.as_deref())) {
                    Ok(file) => Ok(self.read_description(&file, id, element)?),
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
        let fmu = self.files.fmu(&location.path).map_err(|error| format!("{}: {}", location.shown, error.problem))?;
        self.elements[element].module = Some(self.draft.modules.len());
        self.draft
            .modules
            .push(ModuleDraft { interface, ..ModuleDraft::new(self.elements[element].name.clone(), fmu) });
        Ok(())
    }
}

/// SSP has no step. OMSimulator and libcosim each note theirs in an annotation.
fn experiment(top: Node<'_, '_>, system: Node<'_, '_>) -> Experiment {
    let seconds = |node: Option<Node<'_, '_>>, name: &str| {
        node?.attribute(name)?.trim().parse::<f64>().ok().filter(|time| time.is_finite())
    };
    let times = child(top, "DefaultExperiment");
    let annotated = system.children().filter(|own| own.tag_name().name() != "Elements").chain(times);
    let step = annotated.flat_map(|own| own.descendants()).find_map(|note| match note.tag_name().name() {
        "FixedStepMaster" => seconds(Some(note), "stepSize"),
        "FixedStepAlgorithm" => seconds(Some(note), "baseStepSize"),
        _ => None,
    });
    Experiment {
        start: seconds(times, "startTime").or(Some(0.0)),
        stop: seconds(times, "stopTime"),
        step: step.filter(|step| *step > 0.0),
        tolerance: None,
    }
}
