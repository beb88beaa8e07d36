//! A workflow while it is being drafted.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use tempfile::TempDir;

use crate::fmu::{Causality, Experiment, Fmu, Interface, Port, Value};
use crate::table::split_name;
use crate::workflow::RESERVED;
use crate::workflow::document::Link;
use crate::workflow::time::Seconds;

#[derive(Default)]
pub struct Draft {
    /// What was guessed or left out, for the user to check.
    pub notes: Vec<String>,
    pub modules: Vec<ModuleDraft>,
    pub connections: Vec<Link>,
    /// Pairs of terminals, each as `module.terminal`.
    pub terminals: Vec<[String; 2]>,
    /// The signals of each power bond.
    pub bonds: IndexMap<String, Vec<String>>,
    /// Inputs that nothing feeds, each with the sources that it might have.
    pub unconnected: IndexMap<String, Vec<String>>,
    pub scenarios: Vec<ScenarioDraft>,
    /// The run that the source asks for.
    pub experiment: Experiment,
    pub start: Seconds,
    pub stop: Seconds,
    pub step: Seconds,
    /// The outputs that the source marks as those of the whole system.
    pub results: Vec<String>,
    /// Unpacked packages. The FMUs in them are copied beside the workflow.
    pub unpacked: Vec<TempDir>,
}

pub type Parameters = IndexMap<String, Value>;

pub struct ModuleDraft {
    pub name: String,
    pub fmu: Arc<Fmu>,
    pub interface: Option<Interface>,
    /// Its own, where that is not the workflow's.
    pub step: Option<Seconds>,
    pub parameters: Parameters,
    pub update: Option<UpdateDraft>,
}

#[derive(Default)]
pub struct UpdateDraft {
    pub fmu: Option<Arc<Fmu>>,
    /// `None` unsets the reference's.
    pub parameters: IndexMap<String, Option<Value>>,
    pub rename: IndexMap<String, String>,
    pub connections: Vec<Link>,
}

pub struct ScenarioDraft {
    pub name: String,
    pub table: PathBuf,
    /// For a table that begins after the start.
    pub shift: Option<f64>,
    /// A table of one row has none.
    pub end: Option<Seconds>,
}

impl Draft {
    /// The numbers of modules, of updates and of connections.
    pub fn size(&self) -> [usize; 3] {
        let updates = self.modules.iter().filter(|module| module.update.is_some()).count();
        [self.modules.len(), updates, self.connections.len() + self.terminals.len()]
    }

    /// The scalar input that `module.variable` names.
    pub fn input(&self, name: &str) -> Option<Port> {
        let (module, variable) = split_name(name)?;
        self.modules.iter().find(|own| own.name == module)?.fmu.description.port(variable, &[])
    }
}

impl ModuleDraft {
    pub fn new(name: String, fmu: Arc<Fmu>) -> Self {
        Self { name, fmu, interface: None, step: None, parameters: Parameters::new(), update: None }
    }

    pub fn updated_fmu(&self) -> Option<&Fmu> {
        self.update.as_ref()?.fmu.as_deref()
    }

    pub fn settings(&self) -> Vec<(String, Value)> {
        self.parameters.clone().into_iter().collect()
    }

    pub fn ports(&self, causality: Causality) -> Vec<Port> {
        self.fmu.description.ports(causality, &self.settings())
    }

    pub fn qualified(&self, variable: &str) -> String {
        format!("{}.{variable}", self.name)
    }
}

/// `wanted`, changed as little as it takes to be a valid name that is not yet taken.
pub fn unique_name(wanted: &str, taken: &mut HashSet<String>) -> String {
    let valid = wanted.trim().replace(|c: char| c.is_control() || ".,`>/\\:".contains(c), "_");
    let valid = if valid.is_empty() || RESERVED.contains(&valid.as_str()) { format!("{valid}_1") } else { valid };
    let mut name = valid.clone();
    for number in 2.. {
        if taken.insert(name.clone()) {
            break;
        }
        name = format!("{valid}_{number}");
    }
    name
}
