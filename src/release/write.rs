//! Any mix of two releases as a workflow of its own.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::Value as Json;

use super::names::replaced;
use super::{Releases, whole_path};
use crate::error::StudyError;
use crate::escape::{file_safe, printable};
use crate::fmu::{Value, examples};
use crate::os::paths::{self, file_name, folder_of, is_within, stem};
use crate::table::split_name;
use crate::words;
use crate::workflow::document::{self, Connection, Files, Link, Settings};
use crate::workflow::tolerance::Tolerance;
use crate::workflow::{
    Change, ChangeKind, Document, Extrapolation, Mix, Module, Override, Side, Until, Workflow, locate,
};

/// A workflow file that is to be written, and the folder beside it for the files that have no lasting place.
pub struct ShipFile<'a> {
    pub path: &'a Path,
    /// What is in there may be gone tomorrow.
    pub store: &'a Path,
}

/// The first line of a file that `--ship` has written.
const MARK: &str = "# Written by adioss --ship.";

/// Removes the file that an earlier `--ship` has written at `path`. Any other file there is the user's, and is refused.
pub fn remove_shipped(path: &Path) -> Result<(), StudyError> {
    let refused = |cause: &dyn std::fmt::Display| {
        StudyError::Usage(format!("cannot replace {}: {cause}; give --ship another file", path.display()))
    };
    match fs::read(path) {
        Ok(text) if text.starts_with(MARK.as_bytes()) => fs::remove_file(path).map_err(|error| refused(&error)),
        Ok(text) if !text.is_empty() => Err(refused(&"--ship has not written it")),
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(refused(&error)),
        _ => Ok(()),
    }
}

impl Releases {
    /// The workflow that has these changes and no others. Its paths lead from W1's file.
    pub fn document(&self, mix: &Mix) -> Document {
        let mixed = self.workflow.settled(mix, &Mix::new());
        let of = |change: &str| &self.documents[Side::of(change, mix) as usize];
        let mut document = Document { update: None, doe: None, sensitivity: None, ..self.documents[1].clone() };
        (document.time.step, document.coupling) = (mixed.platform.step, mixed.platform.coupling);
        document.extrapolate = mixed.platform.extrapolate;
        document.bonds.retain(|_, signals| mixed.bond_fault(signals).is_none());
        document.bonds.values_mut().flatten().for_each(|signal| *signal = own_names(&mixed, signal));
        let entry = |module: &Module| {
            let written =
                if self.workflow.change(&module.name).is_ok() { of(&module.name) } else { &self.documents[1] };
            (module.name.clone(), entry(module, &written.modules[&module.name]))
        };
        document.modules = mixed.modules.iter().map(entry).collect();
        document.connections = mixed.modules.iter().flat_map(|module| connections(&mixed, module)).collect();

        let mut scenarios = document.scenario_entries();
        for (both, scenario) in self.workflow.plain_scenarios().zip(mixed.plain_scenarios()) {
            let (variant, name) = mixed.variant_and_scenario(&scenario.name);
            let change = Change::new(ChangeKind::Scenario, name).name;
            let written = if both.revision.is_some() { of(&change).scenario_entries() } else { scenarios.clone() };
            let (of_variant, own): (Vec<_>, Vec<_>) = scenario.parameters.iter().partition(|it| it.is_of_variant);
            let entry = document::Scenario {
                stop: Some(scenario.stop).filter(|stop| Some(*stop) != document.time.stop),
                until: scenario.until.as_ref().map(|until| own_names(&mixed, &Until::to_string(until))),
                parameters: settings(&mixed, own).into(),
                ..written[name].clone()
            };
            scenarios.insert(name.to_owned(), entry);
            variant
                .into_iter()
                .for_each(|name| document.variants[name].parameters = settings(&mixed, of_variant.clone()).into());
            document.time.start = scenario.start;
        }
        document.scenarios = scenarios;

        // What W0 lacks is kept if the mix has it.
        let columns = || mixed.modules.iter().flat_map(|it| &it.reference.outputs).map(|output| &output.column);
        let has = |column: &String| {
            let module = split_name(column).and_then(|(module, _)| self.workflow.module(module).ok());
            module.is_none() || columns().any(|recorded| recorded == column)
        };
        let mut expressions = document.expressions().into_iter();
        document
            .kpis
            .retain(|_, _| expressions.next().and_then(Result::ok).is_some_and(|it| it.variables().iter().all(has)));
        for kpi in document.kpis.values_mut() {
            (kpi.value, kpi.filter) =
                (own_names(&mixed, &kpi.value), kpi.filter.as_ref().map(|it| own_names(&mixed, it)));
            kpi.expect.take_if(|it| !it.modules.is_empty() && it.modules.iter().all(|name| !mix.contains(name)));
            kpi.expect.iter_mut().for_each(|it| it.modules.retain(|name| mix.contains(name)));
        }
        let tubes = std::mem::take(&mut document.signals).into_iter().filter(|(column, _)| has(column));
        document.signals = tubes.map(|(column, tube)| (own_names(&mixed, &column), tube)).collect();
        let recorded = document.record.iter().filter(|pattern| {
            pattern.starts_with(crate::table::INPUTS) || columns().any(|column| words::matches(pattern, column))
        });
        document.record = recorded.map(|pattern| own_names(&mixed, pattern)).collect();
        document
    }

    /// Writes the workflow with these changes, and loads it from there.
    pub fn write(&self, mix: &Mix, file: &ShipFile) -> Result<Workflow, StudyError> {
        let failed = |error: &dyn std::error::Error| {
            StudyError::Usage(format!("cannot write {}: {error}; give --ship another file", file.path.display()))
        };
        let (mut document, folder) = (self.document(mix), folder_of(file.path));
        fs::create_dir_all(folder).map_err(|error| failed(&error))?;
        let fleeting: Vec<PathBuf> = self.temporary_folders().chain([file.store.to_owned()]).collect();
        for written in document.files_mut().filter(|it| examples::name_in(Path::new(it)).is_none()) {
            let mut path = locate(&self.workflow.path, written);
            if let Some(root) = fleeting.iter().find(|root| is_within(&path, root)) {
                let own = relative(&path, root).split('/').map(file_safe).collect::<PathBuf>();
                let copy = folder.join(format!("{}-files", stem(file.path))).join(file_name(root)).join(own);
                copy_all(&path, &copy).map_err(|error| failed(&error))?;
                path = copy;
            }
            *written = relative(&path, folder);
        }
        let json = serde_json::to_value(&document).map_err(|error| failed(&error))?;
        let text = serde_saphyr::to_string(&without_defaults(json)).map_err(|error| failed(&error))?;
        let held = &self.workflow.all_changes() - mix;
        let note =
            if held.is_empty() { String::new() } else { format!(" Held back: {}.", printable(&words::list(held))) };
        crate::os::files::replace(file.path, format!("{MARK}{note}\n{text}")).map_err(|error| failed(&error))?;
        Ok(Workflow::load(file.path)?)
    }
}

fn entry(module: &Module, written: &document::Module) -> document::Module {
    let version = &module.reference;
    let parameters: Settings = version.parameters.iter().map(|(name, value)| (name.clone(), value.to_json())).collect();
    let mut entry = document::Module { parameters: parameters.into(), update: None, ..written.clone() };
    (entry.formerly, entry.renamed) = Default::default();
    if written.update.as_ref().is_some_and(|update| !update.files.0.is_empty()) {
        let files = version.needs.files.iter().map(|(name, file)| (name.clone(), Some(whole_path(&file.path))));
        entry.files = Files(files.collect());
    }
    entry
}

fn connections<'a>(workflow: &'a Workflow, module: &'a Module) -> impl Iterator<Item = Connection> + 'a {
    module.reference.inputs.iter().map(|input| {
        let (from, to) = (own_names(workflow, &input.source), format!("{}.{}", module.name, input.port.name));
        let link = Link { extrapolate: input.extrapolate, ..Link::scaled(from, to, input.scale, input.convert_units) };
        if link == Link::plain(&link.from, &link.to) {
            Connection::Arrow(format!("{} -> {}", link.from, link.to))
        } else {
            Connection::Long(link)
        }
    })
}

/// Of those `values` that the modules have, under their names and in their units.
fn settings(workflow: &Workflow, values: Vec<&Override>) -> Settings {
    let setting = |value: &Override| {
        let version = &workflow.module(&value.module).ok()?.reference;
        let name = version.own_name(&value.variable).filter(|name| version.has(name))?;
        let own = value.value.as_ref().and_then(|given| version.inherit(&value.variable, given).ok());
        Some((format!("{}.{name}", value.module), own.as_ref().map_or(Json::Null, Value::to_json)))
    };
    values.into_iter().filter_map(setting).collect()
}

/// `text` with each column under the name that its module's version has for it.
fn own_names(workflow: &Workflow, text: &str) -> String {
    let renamed = workflow.modules.iter().flat_map(|module| {
        let outputs = module.reference.outputs.iter().filter(|_| !module.reference.rename.is_empty());
        outputs.map(|output| (&output.column, format!("{}.{}", module.name, output.port.name)))
    });
    renamed.fold(text.to_owned(), |text, (column, own)| replaced(&text, column, &own))
}

/// The way from `folder` to `path`, or the whole path where they share no more than the root.
fn relative(path: &Path, folder: &Path) -> String {
    let [path, folder] = [path, folder].map(|it| it.canonicalize().unwrap_or(it.to_owned()));
    paths::relative(&path, &folder).unwrap_or_else(|| whole_path(&path))
}

fn copy_all(from: &Path, to: &Path) -> std::io::Result<()> {
    for entry in walkdir::WalkDir::new(from).into_iter().filter_ok(|entry| entry.file_type().is_file()) {
        let entry = entry?;
        let copy = to.components().chain(entry.path().strip_prefix(from).into_iter().flat_map(Path::components));
        let copy: PathBuf = copy.collect();
        fs::create_dir_all(folder_of(&copy))?;
        crate::os::files::copy(fs::File::open(entry.path())?, entry.path(), &copy)?;
    }
    Ok(())
}

/// Without the keys that say what is the default anyway. Values under `parameters` and `env` are the user's own.
fn without_defaults(mut json: Json) -> Json {
    fn prune(json: &mut Json, defaults: &Json) {
        match json {
            Json::Array(items) => items.iter_mut().for_each(|item| prune(item, &Json::Null)),
            Json::Object(entries) => entries.retain(|key, value| {
                if let ("tolerance", Ok(tolerance)) = (key.as_str(), serde_json::from_value::<Tolerance>(value.clone()))
                {
                    let text = tolerance.to_string();
                    if text.parse() == Ok(tolerance) {
                        *value = text.parse::<f64>().map_or(text.into(), Json::from);
                    }
                } else if !["parameters", "env"].contains(&key.as_str()) {
                    prune(value, &defaults[key]);
                }
                let is_empty = value.as_object().is_some_and(|it| it.is_empty()) || *value == Json::Array(Vec::new());
                !(value.is_null() || is_empty || *value == defaults[key])
            }),
            _ => {}
        }
    }
    let named = [
        ("modules", serde_json::json!(document::Module::default())),
        ("scenarios", serde_json::json!(document::Scenario::default())),
        ("variants", Json::Null),
        ("kpis", Json::Null),
        ("signals", serde_json::json!({"time": 0.0})),
    ];
    let sections = json.as_object_mut().into_iter().flatten();
    for (key, section) in sections {
        match named.iter().find(|(name, _)| name == key).zip(section.as_object_mut()) {
            Some(((_, defaults), entries)) => entries.values_mut().for_each(|entry| prune(entry, defaults)),
            None if key == "accept" => {
                prune(section, &serde_json::json!(crate::workflow::acceptance::Settings::default()))
            }
            None => prune(section, &Json::Null),
        }
    }
    let is_void = |value: &Json| {
        value.is_null()
            || *value == serde_json::json!(Extrapolation::default())
            || *value == serde_json::json!({})
            || *value == serde_json::json!([])
    };
    json.as_object_mut().into_iter().for_each(|sections| sections.retain(|_, section| !is_void(section)));
    json
}
