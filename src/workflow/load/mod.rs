//! Checks a document against its FMUs and tables, and collects every mistake.

mod bonds;
mod columns;
mod combined;
mod criteria;
mod expressions;
mod fit;
mod formulas;
mod hosts;
mod join;
mod layers;
mod modules;
mod needs;
mod outputs;
mod parameters;
mod scenarios;
mod simulator;
mod tables;
mod wiring;

use std::collections::{BTreeSet, HashMap};
use std::io::Read;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::document::FORMAT;
use super::problem::{Problem, WorkflowError};
use super::yaml::{self, Node, Step};
use super::{Document, Module, Platform, Workflow};
use crate::table::split_name;
use crate::{table, words};
pub(super) use fit::output;

const MAX_BYTES: u64 = 16 << 20;

/// The path of a key in the file, for [`Loader::error`].
macro_rules! at {
    ($($step:expr),*) => { &[$(crate::workflow::yaml::Step::from($step)),*] };
}
use at;

struct Loader<'a> {
    path: &'a Path,
    /// Absent for a document that was not read from a file.
    root: Option<&'a Node>,
    problems: Vec<Problem>,
    warnings: IndexSet<String>,
    /// Modules that are reported as faulty already. What mentions them is passed over.
    broken: Vec<String>,
    /// For a parameter that a list of layers gives: where its layer stands, and its file and line.
    origins: HashMap<Vec<Step>, (Vec<Step>, Option<String>)>,
    columns: Vec<columns::ColumnUnit>,
}

/// A file, read as far as its form allows.
struct Parsed {
    text: String,
    root: Node,
    document: Document,
    problems: Vec<Problem>,
    dropped: Vec<String>,
}

impl Workflow {
    /// Reads a workflow file, the descriptions of its FMUs and its tables. No FMU code runs.
    pub fn load(path: &Path) -> Result<Self, WorkflowError> {
        Self::read(path, |_| {})
    }

    /// Like [`Workflow::load`], with the document changed before it is checked. Mistakes keep their lines.
    pub fn load_edited(path: &Path, edit: impl FnOnce(&mut Document)) -> Result<Self, WorkflowError> {
        Self::read(path, edit).and_then(|workflow| workflow.check_has_fmus("this").map(|()| workflow))
    }

    /// Refuses a workflow with a `simulator` for something that needs its modules.
    pub fn check_has_fmus(&self, what: &str) -> Result<(), WorkflowError> {
        let message = format!(
            "{what} needs a workflow of FMUs; one with a `simulator` serves `run`, `scatter` and `diagnose` of its `updates`"
        );
        let problems = vec![Problem { place: None, message }];
        self.simulator.as_ref().map_or(Ok(()), |_| Err(refusal(&self.path, String::new(), problems)))
    }

    fn read(path: &Path, edit: impl FnOnce(&mut Document)) -> Result<Self, WorkflowError> {
        let mut parsed = parse(path)?;
        edit(&mut parsed.document);
        Self::from_parsed(parsed, path)
    }

    /// Like [`Workflow::load`], for the text that the file at `path` would have.
    pub fn from_text(text: String, path: &Path) -> Result<Self, WorkflowError> {
        Self::from_parsed(parse_text(text, path)?, path)
    }

    fn from_parsed(parsed: Parsed, path: &Path) -> Result<Self, WorkflowError> {
        let Parsed { text, root, document, problems, dropped } = parsed;
        let broken = dropped.iter().filter_map(|path| path.strip_prefix("modules."));
        let broken = broken.map(|rest| rest.split('.').next().unwrap_or(rest).to_owned()).collect();
        let loader = Loader { root: Some(&root), problems, broken, ..Loader::new(path) };
        loader.finish(document, &dropped).map_err(|problems| refusal(path, text, problems))
    }

    /// Checks a document that was made or changed in memory. Its paths are relative to the folder of `path`.
    pub fn from_document(document: Document, path: &Path) -> Result<Self, WorkflowError> {
        Loader::new(path).finish(document, &[]).map_err(|problems| refusal(path, String::new(), problems))
    }
}

/// Reads a workflow file without opening any file that it names.
pub fn read_document(path: &Path) -> Result<Document, WorkflowError> {
    let parsed = parse(path)?;
    if parsed.problems.is_empty() { Ok(parsed.document) } else { Err(refusal(path, parsed.text, parsed.problems)) }
}

/// The file's keys and values as they are written, with no default filled in.
pub fn read_as_json(path: &Path) -> Result<serde_json::Value, WorkflowError> {
    let mut parsed = parse(path)?;
    let json = yaml::read(&mut parsed.root).value.filter(|_| parsed.problems.is_empty());
    json.ok_or_else(|| refusal(path, parsed.text, parsed.problems))
}

/// The workflow file, and the files and folders that it names, as far as it can be read. None of them is opened.
pub fn named_files(path: &Path) -> Option<Vec<PathBuf>> {
    let mut document = parse(path).ok()?.document;
    Some(document.files_mut().map(|file| super::locate(path, file)).chain([path.to_owned()]).collect())
}

fn refusal(path: &Path, text: String, mut problems: Vec<Problem>) -> WorkflowError {
    let mut seen = BTreeSet::new();
    problems.retain(|problem| seen.insert((problem.place, problem.message.clone())));
    problems.sort_by_key(|problem| problem.place);
    WorkflowError { path: path.to_owned(), text, problems }
}

/// Reads another YAML file than a workflow, with the same limits and messages.
pub fn read_yaml<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T, WorkflowError> {
    let text = text_of(path)?;
    let yaml::Deserialized { value, problems, .. } = yaml::read(&mut tree_of(&text, path)?);
    value.filter(|_| problems.is_empty()).ok_or_else(|| refusal(path, text, problems))
}

fn text_of(path: &Path) -> Result<String, WorkflowError> {
    read_text(path).map_err(|message| refusal(path, String::new(), vec![Problem { place: None, message }]))
}

fn tree_of(text: &str, path: &Path) -> Result<Node, WorkflowError> {
    yaml::parse(text).map_err(|problem| refusal(path, text.to_owned(), vec![problem]))
}

fn parse(path: &Path) -> Result<Parsed, WorkflowError> {
    parse_text(text_of(path)?, path)
}

fn parse_text(text: String, path: &Path) -> Result<Parsed, WorkflowError> {
    let mut root = tree_of(&text, path)?;
    // First, because a later format's new keys would only be reported as unknown.
    if let Some(format) = root.scalar("format").and_then(|format| format.as_u64()).filter(|&n| n != u64::from(FORMAT)) {
        let message = format!("this is format {format}, and this adioss reads format {FORMAT}; update adioss");
        return Err(refusal(path, text, vec![Problem { place: Some(root.place_of(at!["format"])), message }]));
    }
    let blanks = blank_parameters(&root);
    let yaml::Deserialized { value, mut problems, dropped } = yaml::read(&mut root);
    problems.extend(blanks);
    // Only a simulator does without these.
    let is_lacking = |key: &&str| root.child(key).or(root.child("simulator")).is_none();
    let lacking: Vec<&str> = ["time", "modules"].into_iter().filter(is_lacking).filter(|_| value.is_some()).collect();
    for key in lacking.iter().filter(|key| !dropped.iter().any(|path| path == *key || path == "simulator")) {
        problems.push(Problem {
            place: Some(root.place_of(&[])),
            message: format!("the file lacks the key `{key}`; add it"),
        });
    }
    let value = value.filter(|_| lacking.is_empty());
    match value {
        Some(document) => Ok(Parsed { text, root, document, problems, dropped }),
        None => Err(refusal(path, text, problems)),
    }
}

/// A value that was forgotten would otherwise read as `null`, and so give the FMU's default.
fn blank_parameters(root: &Node) -> Vec<Problem> {
    let owners = ["modules", "scenarios", "variants"].iter().filter_map(|key| root.child(key)).flat_map(Node::children);
    let sets = owners.flat_map(|owner| [Some(owner), owner.child("update")]).filter_map(|it| it?.child("parameters"));
    let problem = |entry: &yaml::Entry| Problem { place: Some(entry.key_place), message: entry.lacks_value() };
    sets.flat_map(Node::blanks).map(problem).collect()
}

pub(super) fn read_text(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    read.map_err(|error| format!("cannot read it: {error}; check its path"))?;
    if bytes.starts_with(b"PK\x03\x04") {
        return Err("it is an archive, not a workflow; `adioss init` drafts one from FMUs or from an SSP".into());
    }
    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!(
            "it is larger than {} MiB, the limit for a workflow; move data to tables",
            MAX_BYTES >> 20
        ));
    }
    Ok(table::decode_text(bytes))
}

impl<'a> Loader<'a> {
    fn new(path: &'a Path) -> Self {
        let (problems, warnings, broken, origins, columns) = Default::default();
        Self { path, root: None, problems, warnings, broken, origins, columns }
    }

    fn finish(mut self, mut document: Document, dropped: &[String]) -> Result<Workflow, Vec<Problem>> {
        let platform =
            Platform { step: document.time.step, coupling: document.coupling, extrapolate: document.extrapolate };
        let updated_platform = document.update.as_ref().map(|update| Platform {
            step: update.step.unwrap_or(platform.step),
            coupling: update.coupling.unwrap_or(platform.coupling),
            extrapolate: update.extrapolate.unwrap_or(platform.extrapolate),
        });
        let mut workflow = Workflow {
            path: self.path.to_owned(),
            simulator: None,
            start: document.time.start,
            platform,
            updated_platform,
            changes: Vec::new(),
            modules: Vec::new(),
            updated_order: Vec::new(),
            scenarios: Vec::new(),
            kpis: Vec::new(),
            signals: Vec::new(),
            doe: document.doe.clone(),
            sensitivity: document.sensitivity.clone(),
            warnings: Vec::new(),
            foreign_names: Vec::new(),
            document: document.clone(),
        };
        if let Some(simulator) = &document.simulator {
            self.simulator(&mut workflow, simulator);
            self.criteria(&mut workflow);
            if self.problems.is_empty() {
                self.combine_scenarios(&mut workflow);
                self.check_scenario_names(&workflow);
            }
            workflow.warnings.extend(self.warnings);
            return if self.problems.is_empty() { Ok(workflow) } else { Err(self.problems) };
        }
        self.modules(&mut workflow);
        let (mut columns, connections) = self.wiring(&mut workflow);
        columns.extend(self.criteria(&mut workflow));
        // A scenario that lost a key, or a time that did, would only be reported again as incomplete.
        if !dropped.iter().any(|path| path.starts_with("scenarios") || path.starts_with("time")) {
            self.scenarios(&mut workflow, &columns);
        }
        self.compare_columns(&workflow);
        let declarations = self.formulas(&mut workflow);
        // Formulas with other units are another source, with other ports.
        if !declarations.is_empty() && self.problems.is_empty() {
            declarations.into_iter().for_each(|declaration| declaration.write(&mut document));
            let declared = Self { root: self.root, ..Self::new(self.path) }.finish(document, dropped)?;
            // The document stays as it was written.
            let modules = workflow.document.modules;
            return Ok(Workflow { document: Document { modules, ..declared.document }, ..declared });
        }
        for (at, target, sources) in connections {
            self.check_sources(&at, &workflow.modules, &workflow.modules[target], &sources);
        }
        self.until_units(&mut workflow);
        self.hosts(&mut workflow);
        // These would only report a mistake from above again, as something that is missing.
        if self.problems.is_empty() {
            self.check_unconnected_inputs(&workflow);
            self.combine_scenarios(&mut workflow);
            self.bonds(&workflow);
        }
        if self.problems.is_empty() {
            self.check_scenario_names(&workflow);
        }
        self.kpi_units(&mut workflow);
        if !self.problems.is_empty() {
            return Err(self.problems);
        }
        self.warnings.extend(workflow.check_clocks().err().map(|clock| clock.to_string()));
        Ok(Workflow { warnings: Vec::from_iter(self.warnings), changes: workflow.declared_changes(), ..workflow })
    }

    fn problem(&self, at: &[Step], message: String) -> Problem {
        let (at, line) = self.origins.get(at).map_or((at, &None), |(written, line)| (written, line));
        let message = line.as_ref().map_or(message.clone(), |line| format!("{line}: {message}"));
        Problem { place: self.root.map(|root| root.place_of(at)), message }
    }

    fn error(&mut self, at: &[Step], message: String) {
        self.problems.push(self.problem(at, message));
    }

    fn warn(&mut self, message: String) {
        self.warnings.insert(message);
    }

    /// The index of the module that `name` starts with, and the rest of the name.
    fn module_of<'n>(&mut self, at: &[Step], modules: &[Module], name: &'n str) -> Option<(usize, &'n str)> {
        let Some((module, variable)) = split_name(name) else {
            let columns =
                modules.iter().flat_map(|module| &module.reference.outputs).map(|output| output.column.as_str());
            let hint = words::nearest(name, columns).map(|column| format!(", such as `{column}`")).unwrap_or_default();
            self.error(at, format!("`{name}` names no module; write `module.variable`{hint}"));
            return None;
        };
        let index = modules.iter().position(|known| known.name == module);
        if index.is_none() && !self.broken.iter().any(|broken| broken == module) {
            let known = modules.iter().map(|module| module.name.as_str()).chain(self.broken.iter().map(String::as_str));
            let hint = words::suggest(module, known.chain(["inputs"]).filter(|known| *known != module));
            self.error(at, format!("`{name}`: there is no module `{module}`; {hint}"));
        }
        Some((index?, variable))
    }
}

/// A use of an `inputs.*` column, which the scenarios' tables must then have.
#[derive(Clone)]
struct ColumnUse {
    column: String,
    at: Vec<Step>,
    /// As a KPI's key of that name gives them. None means all.
    scenarios: Vec<String>,
}
