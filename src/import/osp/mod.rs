//! Imports a system of the Open Simulation Platform as libcosim runs it, and reports each part that a workflow cannot
//! express.

mod connections;
mod groups;
mod simulators;

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::path::Path;
use std::rc::Rc;

use roxmltree::Node;

use super::error::Refusals;
use super::ssp::files::{Files, Location, XmlFile, XmlPosition};
use super::{Draft, DraftError};
use crate::fmu::xml::child;
use crate::fmu::{Causality, Experiment};

pub const FILE_NAME: &str = "OspSystemStructure.xml";
/// libcosim's, in seconds.
const DEFAULT_STEP: f64 = 0.1;
const PARTS: [&str; 8] = [
    "StartTime",
    "EndTime",
    "BaseStepSize",
    "Algorithm",
    "Simulators",
    "Functions",
    "Connections",
    "EccoConfiguration",
];

struct Importer {
    draft: Draft,
    file: Rc<XmlFile>,
    files: Files,
    /// Each simulator's place among the draft's modules. One that was refused has none, and causes no further errors.
    simulators: HashMap<String, Option<usize>>,
    names: HashSet<String>,
    refusals: Refusals,
}

pub fn read(path: &Path) -> Result<Draft, DraftError> {
    let mut files = Files::default();
    let file = files.load(Location::on_disk(path)).map_err(DraftError::refused)?;
    let document = file.document().map_err(DraftError::refused)?;
    let root = document.root_element();
    if root.tag_name().name() != "OspSystemStructure" {
        let (path, found) = (path.display(), root.tag_name().name());
        return Err(DraftError::refused(format!("{path} holds `{found}`, and no system; name the {FILE_NAME}")));
    }
    let (draft, simulators, names, refusals) = Default::default();
    let mut importer = Importer { draft, file: file.clone(), files, simulators, names, refusals };
    for part in elements(root).filter(|part| !PARTS.contains(&part.tag_name().name())) {
        importer.refuse_unknown(part);
    }
    importer.read_times(root);
    child(root, "Simulators").into_iter().flat_map(elements).for_each(|node| importer.read_simulator(node));
    importer.read_connections(root);
    if importer.simulators.is_empty() {
        importer.refuse(root, "it has no simulator, so there is nothing to run");
    }
    importer.settle_inputs();
    importer.refusals.check().map(|()| importer.draft)
}

fn elements<'a, 'i>(node: Node<'a, 'i>) -> impl Iterator<Item = Node<'a, 'i>> {
    node.children().filter(Node::is_element)
}

fn required<'a>(node: Node<'a, '_>, attribute: &str) -> Result<&'a str, String> {
    node.attribute(attribute).ok_or_else(|| format!("this `{}` has no `{attribute}`; add it", node.tag_name().name()))
}

fn number(text: &str) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| format!("`{}` is no finite number; write one with a decimal point", text.trim()))
}

impl Importer {
    fn refuse(&mut self, node: Node<'_, '_>, message: impl Display) {
        self.refusals.add(|| XmlPosition::of(&self.file, node).message(message));
    }

    fn refuse_unknown(&mut self, node: Node<'_, '_>) {
        let name = node.tag_name().name();
        self.refuse(node, format!("`{name}` is not part of OspSystemStructure 0.1 here; correct or remove it"));
    }

    /// The value, or else nothing and a refusal at `node`.
    fn check<T>(&mut self, node: Node<'_, '_>, result: Result<T, String>) -> Option<T> {
        result.map_err(|message| self.refuse(node, message)).ok()
    }

    fn read_times(&mut self, root: Node<'_, '_>) {
        let [start, stop, step] = ["StartTime", "EndTime", "BaseStepSize"].map(|name| {
            let node = child(root, name)?;
            self.check(node, number(node.text().unwrap_or_default()))
        });
        let (start, step) = (start.unwrap_or(0.0), step.unwrap_or(DEFAULT_STEP));
        if step <= 0.0 || stop.is_some_and(|stop| stop <= start) {
            self.refuse(root, "`BaseStepSize` must be above 0, and `EndTime` after `StartTime`; correct them");
        }
        self.draft.experiment = Experiment { start: Some(start), stop, step: Some(step), ..Experiment::default() };
        let Some(node) = child(root, "Algorithm") else { return };
        match node.text().unwrap_or_default().trim() {
            name if name.is_empty() || name.eq_ignore_ascii_case("fixedStep") => {}
            name if name.eq_ignore_ascii_case("ecco") => self.draft.notes.push(format!(
                "the algorithm `ecco` varies the step, which a workflow cannot; the step is fixed at the base step of \
                 {step} s, so check it with `adioss converge`"
            )),
            name => self.refuse(node, format!("the algorithm `{name}` is unknown; use `fixedStep`")),
        }
    }

    /// Lists the inputs that nothing feeds, and takes the initial values from those that something does.
    fn settle_inputs(&mut self) {
        let fed: HashSet<&String> = self.draft.connections.iter().map(|link| &link.to).collect();
        for module in &mut self.draft.modules {
            let given: Vec<String> = module.parameters.keys().cloned().collect();
            for name in given.iter().filter(|name| fed.contains(&format!("{}.{name}", module.name))) {
                module.parameters.shift_remove(name);
                self.draft
                    .notes
                    .push(format!("the initial value of `{}.{name}` is left out: it is connected", module.name));
            }
            for port in module.ports(Causality::Input) {
                let name = module.qualified(&port.name);
                if !fed.contains(&name) && !module.parameters.contains_key(&port.name) {
                    self.draft.unconnected.insert(name, Vec::new());
                }
            }
        }
    }
}
