//! `W.baseline.json`. It is meant to be committed, so it holds no date and no absolute path, and its order is fixed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::limits::Limits;
use crate::campaign::{Campaign, Outcome};
use crate::digest::Digest;
use crate::engine::{REVISION, Run};
use crate::error::StudyError;
use crate::findings::Alteration;
use crate::fmu::{Interface, Solver, Value};
use crate::table;
use crate::workflow::document::{self, Connection, Files, Origin};
use crate::workflow::time::Seconds;
use crate::workflow::{Coupling, Module, Override, Scenario, Workflow};

const FORMAT: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum BaselineError {
    #[error("there is no baseline {}; approve the workflow with `adioss baseline`, and commit that file", .0.display())]
    Missing(PathBuf),
    #[error(
        "cannot read the baseline {}: {cause}; restore it from version control, or approve the workflow again with \
         `adioss baseline`", path.display()
    )]
    Unreadable { path: PathBuf, cause: String },
    #[error("the baseline {} has format {format}, and this adioss reads format {FORMAT}; update adioss", path.display())]
    Format { path: PathBuf, format: u32 },
    #[error("cannot write the baseline {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error(
        "the approved {kind} of {module} ({file}, hash {}) is neither in the store nor on disk, so there is no reference; \
         restore the store or name it with --store, put that file back for one run, or approve today's files with \
         `adioss baseline`", hash.short()
    )]
    Lost { kind: &'static str, module: String, file: String, hash: Digest },
    #[error(
        "the approved workflow cannot run today's scenarios, so there is no reference: {0}. Undo that change, or \
         approve today's workflow with `adioss baseline`"
    )]
    Outdated(String),
}

impl From<BaselineError> for StudyError {
    fn from(error: BaselineError) -> Self {
        Self::Usage(error.to_string())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    format: u32,
    /// The engine's revision that gave the values. A file without it is of the first.
    #[serde(default = "first_revision")]
    engine: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub step: Seconds,
    pub coupling: Coupling,
    /// A list, because Gauss-Seidel depends on the order and tools that format JSON may sort keys.
    pub modules: Vec<ApprovedModule>,
    pub connections: Vec<Connection>,
    pub scenarios: BTreeMap<String, ApprovedScenario>,
    /// A hash of the approved tables. It tells this approval from another one of the same files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) tables: Option<Digest>,
    pub limits: Limits,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ApprovedModule {
    pub name: String,
    /// Where the file was. Only the hash identifies it.
    pub fmu: String,
    pub hash: Digest,
    /// How a map is read, or the formulas themselves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    origin: Option<Origin>,
    /// The hashes of its data files, by their names in its working folder.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, Digest>,
    interface: Interface,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    parameters: BTreeMap<String, Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    step: Option<Seconds>,
    #[serde(default, skip_serializing_if = "is_default")]
    solver: Solver,
    #[serde(default, skip_serializing_if = "is_default")]
    isolate: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ApprovedScenario {
    pub(super) conditions: Conditions,
    pub kpis: BTreeMap<String, ApprovedKpi>,
}

/// All that a scenario adds to a run. Approved values hold only for as long as this stays the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Conditions {
    start: Seconds,
    stop: Seconds,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) until: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    repeat: bool,
    /// Of a combined scenario.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) members: Vec<Conditions>,
    /// The hash of the table's values.
    #[serde(skip_serializing_if = "Option::is_none")]
    inputs: Option<Digest>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) parameters: BTreeMap<String, Json>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ApprovedKpi {
    pub expression: String,
    pub value: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
}

fn first_revision() -> u32 {
    1
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Baseline {
    pub fn path(workflow: &Path) -> PathBuf {
        workflow.with_extension("baseline.json")
    }

    /// Everything but the scenarios.
    pub(super) fn draft(workflow: &Workflow, reason: Option<String>) -> Self {
        let entries = workflow.modules.iter().zip(workflow.document.modules.values());
        let modules: Vec<_> =
            entries.filter_map(|(module, entry)| Some(ApprovedModule::of(module, entry.origin().ok()?))).collect();
        let mut connections = workflow.document.connections.clone();
        connections.sort_by_cached_key(|connection| connection.link().map(|link| link.to));
        let (step, coupling) = (workflow.platform.step, workflow.platform.coupling);
        let (scenarios, limits) = (BTreeMap::new(), Limits::of(workflow));
        Self {
            format: FORMAT,
            engine: REVISION,
            reason,
            step,
            coupling,
            modules,
            connections,
            scenarios,
            tables: None,
            limits,
        }
    }

    /// The baseline of this workflow file.
    pub fn read(workflow: &Path) -> Result<Self, BaselineError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let path = Self::path(workflow);
        let unreadable = |cause: String| BaselineError::Unreadable { path: path.clone(), cause };
        let text = match fs::read(&path) {
            Ok(bytes) => table::decode_text(bytes),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(BaselineError::Missing(path)),
            Err(error) => return Err(unreadable(error.to_string())),
        };
        let Versioned { format } = serde_json::from_str(&text).map_err(|error| unreadable(error.to_string()))?;
        if format != FORMAT {
            return Err(BaselineError::Format { path, format });
        }
        serde_json::from_str(&text).map_err(|error| unreadable(error.to_string()))
    }

    /// The old baseline stays until the new one is whole.
    pub(super) fn write(&self, workflow: &Path) -> Result<(), BaselineError> {
        let path = Self::path(workflow);
        let text = serde_json::to_string_pretty(self).map_err(io::Error::other);
        text.and_then(|text| crate::os::files::replace(&path, text + "\n"))
            .map_err(|source| BaselineError::Write { path, source })
    }

    /// The name under which the store keeps the approved table of a run of W0.
    pub fn table_name(&self, run: &Run) -> Digest {
        Digest::of_bytes(format!("{} {}", run.key(), self.tables.map(String::from).unwrap_or_default()).as_bytes())
    }

    /// The approved tables of a run of W0, if the store has them.
    pub fn kept_tables(&self, campaign: &Campaign, run: &Run) -> Option<Outcome> {
        Outcome::of_parts(run, run.parts().iter().map_while(|part| campaign.kept_as(part, self.table_name(part))))
    }

    /// Whether the engine has been corrected since, so that the approved files may now give other values.
    pub fn is_of_older_engine(&self) -> bool {
        self.engine < REVISION
    }

    /// How a scenario departs from the approved one of its name.
    pub fn alteration(&self, workflow: &Workflow, scenario: &Scenario) -> Option<Alteration> {
        let now = Conditions::of(workflow, scenario);
        let Some(ApprovedScenario { conditions: then, .. }) = self.scenarios.get(&scenario.name) else {
            let is_renamed = self.scenarios.values().any(|approved| approved.conditions == now);
            return (!is_renamed).then_some(Alteration::New);
        };
        (*then != now).then(|| Alteration::Changed {
            table: (then.inputs, then.repeat) != (now.inputs, now.repeat),
            times: (then.start, then.stop, &then.until) != (now.start, now.stop, &now.until),
            parameters: then.parameters != now.parameters,
        })
    }

    /// Whether an approved scenario gives this parameter this very number.
    pub fn sets(&self, change: &Override) -> bool {
        let (key, value) = Conditions::parameter(change);
        self.scenarios.values().any(|approved| approved.conditions.parameters.get(&key) == Some(&value))
    }

    /// Whether an approved scenario has this very `until`, give or take spaces.
    pub fn ends_on(&self, until: &str) -> bool {
        let mut approved = self.scenarios.values().filter_map(|approved| approved.conditions.until.as_ref());
        approved.any(|approved| approved.replace(' ', "") == until.replace(' ', ""))
    }

    /// The approved value of a formula in a scenario. Names play no part, so either may have been renamed.
    pub fn value(&self, workflow: &Workflow, scenario: &Scenario, expression: &str) -> Option<f64> {
        let conditions = Conditions::of(workflow, scenario);
        let alike = self.scenarios.iter().filter(|(_, approved)| approved.conditions == conditions);
        // Two scenarios with the same conditions differ if a module does not repeat itself.
        let (_, approved) = alike.min_by_key(|(name, _)| **name != scenario.name)?;
        approved.kpis.values().find(|kpi| kpi.expression == expression).map(|kpi| kpi.value)
    }
}

impl ApprovedModule {
    fn of(module: &Module, mut origin: Origin) -> Self {
        let version = &module.reference;
        if let Some(file) = origin.file_mut() {
            let name_alone = Path::new(file).file_name().filter(|_| Path::new(file).has_root());
            *file = name_alone.map_or_else(|| file.replace('\\', "/"), |name| name.to_string_lossy().into_owned());
        }
        Self {
            name: module.name.clone(),
            fmu: origin.file().cloned().unwrap_or(origin.key().into()),
            origin: Some(origin).filter(|origin| !matches!(origin, Origin::Fmu(_))),
            hash: version.source.digest(),
            files: version.needs.digests(),
            interface: version.interface,
            parameters: version.parameters.iter().map(|(name, value)| (name.clone(), value.to_json())).collect(),
            step: version.step,
            solver: version.solver,
            isolate: version.isolate,
        }
    }

    /// What it was made from.
    pub fn origin(&self) -> Origin {
        self.origin.clone().unwrap_or(Origin::Fmu(self.fmu.clone()))
    }

    /// Its entry in a workflow, given where its FMU and its files are now. What the machine must give it is `today`'s.
    pub fn entry(&self, origin: Origin, files: Files, today: Option<&document::Module>) -> document::Module {
        let mut entry = document::Module {
            files,
            env: today.map(|today| today.env.clone()).unwrap_or_default(),
            host: today.map(|today| today.host.clone()).unwrap_or_default(),
            seats: today.and_then(|today| today.seats),
            sealed: today.is_some_and(|today| today.sealed),
            parameters: document::Settings::from_iter(self.parameters.clone()).into(),
            step: self.step,
            interface: Some(self.interface),
            solver: self.solver,
            isolate: self.isolate,
            ..Default::default()
        };
        entry.set_origin(origin);
        entry
    }
}

impl Conditions {
    pub(super) fn of(workflow: &Workflow, scenario: &Scenario) -> Self {
        Self {
            start: workflow.start,
            stop: scenario.stop,
            until: scenario.until.as_ref().map(ToString::to_string),
            repeat: scenario.repeats,
            members: scenario.members.iter().map(|member| Self::of(workflow, member)).collect(),
            inputs: scenario.inputs.as_ref().map(|inputs| inputs.digest),
            parameters: scenario.parameters.iter().map(Self::parameter).collect(),
        }
    }

    fn parameter(change: &Override) -> (String, Json) {
        (format!("{}.{}", change.module, change.variable), change.value.as_ref().map_or(Json::Null, Value::to_json))
    }
}
