//! `W.baseline.json`. It is meant to be committed, so it holds no date and no absolute path, and its order is fixed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::curves::{Sketch, curves};
use super::limits::Limits;
use crate::campaign::{Campaign, Outcome};
use crate::digest::Digest;
use crate::engine::{REVISION, Run};
use crate::error::StudyError;
use crate::fmu::{Interface, Solver, Value};
use crate::gate::history::Approved;
use crate::release::Names;
use crate::table;
use crate::workflow::document::{Connection, InputTable, Origin, Settings};
use crate::workflow::time::Seconds;
use crate::workflow::{Coupling, Extrapolation, Kpi, Measure, Mix, Module, Scenario, Signal, When, Workflow};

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
    #[serde(default, skip_serializing_if = "is_default")]
    pub extrapolate: Extrapolation,
    /// A list, because Gauss-Seidel depends on the order and tools that format JSON may sort keys.
    pub modules: Vec<ApprovedModule>,
    pub connections: Vec<Connection>,
    /// The parameters of each. Without this key, only the scenarios have them, among their own.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) variants: BTreeMap<String, Settings>,
    pub scenarios: BTreeMap<String, ApprovedScenario>,
    /// A hash of the approved tables. It tells this approval from another one of the same files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tables: Option<Digest>,
    /// The digest of the workflow's first approval, unless this is it. Its history is found by that, in any checkout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    history: Option<Digest>,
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
    pub(super) origin: Option<Origin>,
    /// The hashes of its data files, by their names in its working folder.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, Digest>,
    /// Where those were whose path is not their name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) paths: BTreeMap<String, String>,
    pub(super) interface: Interface,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) parameters: BTreeMap<String, Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) step: Option<Seconds>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) solver: Solver,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) isolate: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) omit: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ApprovedScenario {
    pub(super) conditions: Conditions,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) tables: Vec<ApprovedTable>,
    pub kpis: BTreeMap<String, ApprovedKpi>,
    /// By the column of each tube.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) curves: BTreeMap<String, Sketch>,
}

/// A scenario's file, and how it is read.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ApprovedTable {
    pub inputs: InputTable,
    pub hash: Digest,
}

/// All that a scenario adds to a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Conditions {
    pub start: Seconds,
    pub stop: Seconds,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeat: bool,
    /// Of a combined scenario.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<Conditions>,
    /// The hash of the table's values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<Digest>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: BTreeMap<String, Json>,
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
    pub fn for_history(&self) -> Approved {
        let modules: Vec<_> = self.modules.iter().map(|module| (&module.name, module.hash)).collect();
        let values = self.scenarios.iter().map(|(name, scenario)| {
            (name, scenario.kpis.iter().map(|(name, kpi)| (name, kpi.value)).collect::<Vec<_>>())
        });
        let approved = serde_json::json!([self.reason, self.tables, modules, values.collect::<Vec<_>>()]);
        let digest = Digest::of_bytes(approved.to_string().as_bytes());
        Approved { digest, first: self.history.unwrap_or(digest), reason: self.reason.clone() }
    }

    pub(super) fn continue_history_of(&mut self, previous: &Self) {
        self.history = Some(previous.for_history().first).filter(|first| *first != self.for_history().digest);
    }

    pub fn path(workflow: &Path) -> PathBuf {
        workflow.with_extension("baseline.json")
    }

    /// Everything but the scenarios.
    pub(super) fn draft(workflow: &Workflow, reason: Option<String>) -> Self {
        let entries = workflow.modules.iter().zip(workflow.document.modules.values());
        let modules: Vec<_> = entries
            .filter_map(|(module, entry)| Some(ApprovedModule::of(workflow, module, entry.origin().ok()?)))
            .collect();
        let mut connections = workflow.document.connections.clone();
        connections.sort_by_cached_key(|connection| {
            (connection.link().map(|link| link.to), connection.terminals().map(|ends| ends.concat()))
        });
        let (step, coupling) = (workflow.platform.step, workflow.platform.coupling);
        let (variants, scenarios, limits) = (workflow.document.variants.iter(), BTreeMap::new(), Limits::of(workflow));
        Self {
            format: FORMAT,
            engine: REVISION,
            reason,
            step,
            coupling,
            extrapolate: workflow.platform.extrapolate,
            modules,
            connections,
            variants: variants.map(|(name, variant)| (name.clone(), Settings::clone(&variant.parameters))).collect(),
            scenarios,
            tables: None,
            history: None,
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

    pub fn module(&self, name: &str) -> Option<&ApprovedModule> {
        self.modules.iter().find(|module| module.name == name)
    }

    /// Whether an approved scenario has this very `until`, give or take spaces.
    pub fn ends_on(&self, until: &str) -> bool {
        let mut approved = self.scenarios.values().filter_map(|approved| approved.conditions.until.as_ref());
        approved.any(|approved| approved.replace(' ', "") == until.replace(' ', ""))
    }

    /// What was approved for a scenario of `workflow`: under its name or its former one, or else for the same conditions.
    pub fn scenario(&self, workflow: &Workflow, scenario: &Scenario, names: &Names) -> Option<&ApprovedScenario> {
        let own = workflow.variant_and_scenario(&scenario.name).1;
        let former = format!("{}{}", &scenario.name[..scenario.name.len() - own.len()], names.former_scenario(own));
        self.scenarios.get(&former).or_else(|| self.scenarios.values().find(|approved| approved.is_w0_of(scenario)))
    }

    /// With today's names wherever its scenarios and limits name a variable.
    pub fn in_names(&self, names: &Names) -> Self {
        let mut baseline = self.clone();
        baseline.modules.iter_mut().for_each(|module| module.name = names.module(&module.name));
        for scenario in baseline.scenarios.values_mut() {
            scenario.conditions.rename(names);
            scenario.kpis.values_mut().for_each(|kpi| kpi.expression = names.today(&kpi.expression));
            rekey(&mut scenario.curves, names);
        }
        baseline.limits.kpis.values_mut().for_each(|kpi| kpi.value = names.today(&kpi.value));
        rekey(&mut baseline.limits.signals, names);
        rekey(&mut baseline.limits.units, names);
        baseline
    }
}

fn rekey<T>(map: &mut BTreeMap<String, T>, names: &Names) {
    *map = std::mem::take(map).into_iter().map(|(key, value)| (names.today(&key), value)).collect();
}

/// A path as the baseline holds it: never absolute, and with `/`.
pub(super) fn portable(file: &str) -> String {
    let name_alone = Path::new(file).file_name().filter(|_| Path::new(file).has_root());
    name_alone.map_or_else(|| file.replace('\\', "/"), |name| name.to_string_lossy().into_owned())
}

impl ApprovedModule {
    fn of(workflow: &Workflow, module: &Module, mut origin: Origin) -> Self {
        let version = &module.reference;
        origin.file_mut().into_iter().for_each(|file| *file = portable(file));
        let folder = workflow.path.parent().unwrap_or(Path::new(""));
        let paths = version.needs.files.iter().map(|(name, file)| {
            (name.clone(), portable(&file.path.strip_prefix(folder).unwrap_or(&file.path).to_string_lossy()))
        });
        Self {
            name: module.name.clone(),
            fmu: origin.file().cloned().unwrap_or(origin.key().into()),
            origin: Some(origin).filter(|origin| !matches!(origin, Origin::Fmu(_))),
            hash: version.source.digest(),
            files: version.needs.digests(),
            paths: paths.filter(|(name, path)| name != path).collect(),
            interface: version.interface,
            parameters: version.parameters.iter().map(|(name, value)| (name.clone(), value.to_json())).collect(),
            step: version.step,
            solver: version.solver,
            isolate: version.isolate,
            omit: version.omit.clone(),
        }
    }

    /// What it was made from.
    pub fn origin(&self) -> Origin {
        self.origin.clone().unwrap_or(Origin::Fmu(self.fmu.clone()))
    }
}

impl ApprovedScenario {
    pub(super) fn add_curves(&mut self, workflow: &Workflow, outcome: &Outcome) -> Result<(), StudyError> {
        let sketches = curves(workflow, outcome)?.into_iter().map(|(tube, values)| (tube.column, Sketch::of(&values)));
        self.curves = sketches.collect();
        Ok(())
    }

    /// For each tube: whether this run of W0 gives its approved curve, if the baseline can tell.
    pub fn has_curves(
        &self,
        workflow: &Workflow,
        outcome: &Outcome,
    ) -> Result<Vec<(String, Option<bool>)>, StudyError> {
        let check = |(tube, values): (Signal, Vec<f64>)| {
            let is_approved = self.curves.get(&tube.column).map(|sketch| sketch.is_of(&values, &tube));
            (tube.column, is_approved)
        };
        Ok(curves(workflow, outcome)?.into_iter().map(check).collect())
    }

    /// Whether W0 runs `scenario` just as it was approved.
    pub fn is_w0_of(&self, scenario: &Scenario) -> bool {
        self.conditions == Conditions::of(scenario)
    }

    /// The approved value of this KPI's formula, in its unit. Its name plays no part.
    pub fn value(&self, kpi: &Kpi) -> Option<f64> {
        let named = self.kpis.get(&kpi.name).filter(|it| it.expression == kpi.expression.text() && it.unit == kpi.unit);
        if let Some(approved) = named {
            return Some(approved.value);
        }
        let mut alike: Vec<_> = self.kpis.values().filter(|it| it.expression == kpi.expression.text()).collect();
        alike.sort_by_key(|approved| approved.unit != kpi.unit);
        let [then, now] = [&alike.first()?.unit, &kpi.unit].map(|unit| Measure::of_text(unit.clone()));
        // Under a new label, the number may have been converted or may be the same: W0 has to show which.
        (then.text == now.text || !then.differs_from(&now) && then.text.is_some() == now.text.is_some())
            .then(|| alike[0].value)
    }
}

impl Conditions {
    /// In W0.
    pub(super) fn of(scenario: &Scenario) -> Self {
        let parameters = scenario.parameters.iter().filter(|value| When::holds(&value.when, &Mix::new()));
        let parameters = parameters
            .map(|it| (format!("{}.{}", it.module, it.variable), it.value.as_ref().map_or(Json::Null, Value::to_json)));
        Self {
            start: scenario.start,
            stop: scenario.stop,
            until: scenario.until.as_ref().map(ToString::to_string),
            repeat: scenario.repeats,
            members: scenario.members.iter().map(Self::of).collect(),
            inputs: scenario.inputs.as_ref().map(|inputs| inputs.digest),
            parameters: parameters.collect(),
        }
    }

    fn rename(&mut self, names: &Names) {
        rekey(&mut self.parameters, names);
        self.until = self.until.as_deref().map(|until| names.today(until));
        self.members.iter_mut().for_each(|member| member.rename(names));
    }
}
