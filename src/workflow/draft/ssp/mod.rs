//! Imports a system in SSP 1 or 2, and refuses by name whatever a workflow cannot hold.

mod bindings;
mod connections;
mod files;
mod flatten;
mod structure;
mod values;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use self::connections::Connection;
use self::files::Place;
use self::values::Setting;
use super::{Draft, DraftError, free_name};
use crate::fmu::Fmu;
use crate::os::paths::has_extension;
use crate::workflow::Measure;

const MAX_REFUSALS: usize = 30;

/// A system or a component.
struct Element {
    name: String,
    parent: Option<usize>,
    children: Vec<usize>,
    /// A component's place among the draft's modules.
    module: Option<usize>,
    connectors: IndexMap<String, Connector>,
    /// A refused element is not spoken of again.
    is_refused: bool,
}

struct Connector {
    kind: String,
    measure: Option<Measure>,
}

/// A connector or a variable: its element, and its name.
type End = (usize, String);

#[derive(Default)]
struct Importer {
    draft: Draft,
    /// The first is the root system.
    elements: Vec<Element>,
    /// By the end that they feed.
    connections: IndexMap<End, Connection>,
    /// What the bindings give, the one that prevails for each end.
    settings: IndexMap<End, Setting>,
    fmus: HashMap<PathBuf, Arc<Fmu>>,
    files_read: usize,
    refusals: Vec<String>,
}

pub fn read(path: &Path) -> Result<Draft, DraftError> {
    path.metadata().map_err(DraftError::io(path))?;
    if !has_extension(path, &["ssp", "ssd"]) {
        let mend = if has_extension(path, &["fmu"]) { "name the folder that holds it" } else { "name one of these" };
        return Err(DraftError::refused(format!("{} is no folder, .ssp or .ssd; {mend}", path.display())));
    }
    let mut importer = Importer::default();
    if let Err(refusal) = importer.root(path) {
        importer.refusals.push(refusal);
    }
    importer.name_modules();
    if importer.refusals.is_empty() {
        importer.flatten();
    }
    if importer.refusals.is_empty() && importer.draft.modules.is_empty() {
        importer
            .refusals
            .push(format!("{} has no component that is an FMU, so there is nothing to run", path.display()));
    }
    let mut refusals = importer.refusals;
    if refusals.len() > MAX_REFUSALS {
        let more = refusals.split_off(MAX_REFUSALS).len();
        refusals.push(format!("and {more} more"));
    }
    if refusals.is_empty() { Ok(importer.draft) } else { Err(DraftError::Refused(refusals)) }
}

impl Importer {
    fn refuse(&mut self, place: &Place, message: impl std::fmt::Display) {
        // Working out a line takes time, and only so many are shown.
        self.refusals.push(if self.refusals.len() < MAX_REFUSALS { place.says(message) } else { String::new() });
    }

    /// The names from below the root down to `element`.
    fn lineage(&self, element: usize) -> Vec<&str> {
        let upward = std::iter::successors(Some(element), |&own| self.elements[own].parent).filter(|&own| own != 0);
        let mut names: Vec<&str> = upward.map(|own| self.elements[own].name.as_str()).collect();
        names.reverse();
        names
    }

    /// An end as the SSD would name it from the root.
    fn title(&self, (element, name): &End) -> String {
        format!("`{}`", [self.lineage(*element), vec![name]].concat().join("."))
    }

    /// A module keeps its component's name, with those of its systems in front where two would be alike.
    fn name_modules(&mut self) {
        let mut uses = HashMap::<String, usize>::new();
        self.draft.modules.iter().for_each(|module| *uses.entry(module.name.clone()).or_default() += 1);
        let mut taken = HashSet::new();
        for (index, element) in self.elements.iter().enumerate() {
            let Some(module) = element.module else { continue };
            let wanted = if uses[&element.name] == 1 { element.name.clone() } else { self.lineage(index).join("_") };
            let name = free_name(&wanted, &mut taken);
            if name != element.name {
                self.draft
                    .notes
                    .push(format!("the component `{}` is the module {name}", self.lineage(index).join(".")));
            }
            self.draft.modules[module].name = name;
        }
    }
}
