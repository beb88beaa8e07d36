//! Drafts a workflow file from folders of FMUs or from SSP, and lists what it had to guess.

mod files;
mod folder;
mod inputs;
mod kpis;
mod pairing;
mod ssp;
mod times;
mod versions;
mod wiring;
mod yaml;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use tempfile::TempDir;

use super::RESERVED;
use super::document::Link;
use super::time::Seconds;
use crate::fmu::{Causality, Experiment, Fmu, FmuError, Interface, Port, Value};
use crate::table::{TableError, split_name};

#[derive(Debug, thiserror::Error)]
pub enum DraftError {
    #[error(transparent)]
    Fmu(#[from] FmuError),
    #[error(transparent)]
    Table(#[from] TableError),
    #[error("cannot use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} exists; choose another name with -o, or pass --force to replace it", .0.display())]
    Exists(PathBuf),
    /// One line for each thing that a workflow cannot hold, with its place and mend.
    #[error("{}", .0.join("\n"))]
    Refused(Vec<String>),
}

impl DraftError {
    fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Io { path: path.to_owned(), cause }
    }

    fn refused(message: String) -> Self {
        Self::Refused(vec![message])
    }
}

/// A workflow that is not yet written.
#[derive(Default)]
pub struct Draft {
    /// What was guessed or left out, for the user to check.
    pub notes: Vec<String>,
    modules: Vec<Module>,
    connections: Vec<Link>,
    /// Inputs that nothing feeds, each with the sources that it might have.
    loose: IndexMap<String, Vec<String>>,
    scenarios: Vec<Scenario>,
    /// The run that the source asks for.
    experiment: Experiment,
    start: Seconds,
    stop: Seconds,
    step: Seconds,
    /// The outputs that the source marks as those of the whole system.
    results: Vec<String>,
    /// Unpacked packages. The FMUs in them are copied beside the workflow.
    unpacked: Vec<TempDir>,
}

type Parameters = IndexMap<String, Value>;

struct Module {
    name: String,
    fmu: Arc<Fmu>,
    interface: Option<Interface>,
    /// Its own, where that is not the workflow's.
    step: Option<Seconds>,
    parameters: Parameters,
    update: Option<Update>,
}

#[derive(Default)]
struct Update {
    fmu: Option<Arc<Fmu>>,
    /// `None` unsets the reference's.
    parameters: IndexMap<String, Option<Value>>,
    rename: IndexMap<String, String>,
    connections: Vec<Link>,
}

struct Scenario {
    name: String,
    table: PathBuf,
    /// A table of one row has none.
    end: Option<Seconds>,
}

impl Draft {
    /// Each of the two is a folder of FMUs, an `.ssp` or an `.ssd`.
    pub fn new(source: &Path, updated: Option<&Path>) -> Result<Self, DraftError> {
        let by_name = source.is_dir();
        let mut draft = if by_name { folder::read(source, updated.is_none())? } else { ssp::read(source)? };
        match updated {
            Some(updated) if updated.is_dir() => pairing::with_files(&mut draft, folder::read(updated, false)?),
            Some(updated) if by_name => {
                return Err(DraftError::refused(format!(
                    "{} must be a folder of FMUs, as the first is",
                    updated.display()
                )));
            }
            Some(updated) => pairing::with_system(&mut draft, ssp::read(updated)?)?,
            None => {}
        }
        pairing::guess_renames(&mut draft);
        if by_name {
            wiring::by_name(&mut draft);
            inputs::from_tables(&mut draft, source)?;
        }
        times::choose(&mut draft);
        kpis::choose(&mut draft);
        Ok(draft)
    }

    /// Writes the workflow to `path`, and the FMUs of a package into a folder beside it.
    pub fn write(&self, path: &Path, overwrite: bool) -> Result<(), DraftError> {
        files::write(self, path, overwrite)
    }

    /// The numbers of modules, of updates and of connections.
    pub fn size(&self) -> [usize; 3] {
        let updates = self.modules.iter().filter(|module| module.update.is_some()).count();
        [self.modules.len(), updates, self.connections.len()]
    }

    /// The scalar input that `module.variable` names.
    fn input(&self, name: &str) -> Option<Port> {
        let (module, variable) = split_name(name)?;
        self.modules.iter().find(|own| own.name == module)?.fmu.description.port(variable, &[])
    }
}

impl Module {
    fn new(name: String, fmu: Arc<Fmu>) -> Self {
        Self { name, fmu, interface: None, step: None, parameters: Parameters::new(), update: None }
    }

    fn updated_fmu(&self) -> Option<&Fmu> {
        self.update.as_ref()?.fmu.as_deref()
    }

    fn settings(&self) -> Vec<(String, Value)> {
        self.parameters.clone().into_iter().collect()
    }

    fn ports(&self, causality: Causality) -> Vec<Port> {
        self.fmu.description.ports(causality, &self.settings())
    }

    fn qualified(&self, variable: &str) -> String {
        format!("{}.{variable}", self.name)
    }
}

/// `wanted`, changed as little as it takes to be a valid name that is not yet taken.
fn free_name(wanted: &str, taken: &mut HashSet<String>) -> String {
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
