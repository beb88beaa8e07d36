//! What the store keeps of one night or one approval.

use std::collections::BTreeMap;

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::compare::KpiResult;
use crate::digest::Digest;
use crate::engine::Mix;
use crate::workflow::{PLATFORM, Platform, Workflow};

pub const FORMAT: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    Approved,
    Passed,
    Failed,
    /// The gate could not compare everything, or gave no answer.
    Incomplete,
}

/// A KPI's value in one run of the gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Night {
    /// An RFC 3339 time.
    pub date: String,
    pub reference: f64,
    pub value: f64,
    pub passed: bool,
    /// The modules that were not as on the night before.
    #[serde(default, skip_serializing_if = "Mix::is_empty")]
    pub changed: Mix,
}

/// The first release wrote only `format`, `kpis` and `modules`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub format: u32,
    /// To the nanosecond, so that no two records are alike.
    pub time: Option<String>,
    pub event: Option<Event>,
    pub kpis: Vec<Entry>,
    /// A hash of each module's version.
    pub modules: BTreeMap<String, Digest>,
    /// What each module's FMU calls its version.
    pub versions: BTreeMap<String, String>,
    /// A hash of all else that can change, by the name of that change.
    pub setup: BTreeMap<String, Digest>,
    /// The approval that was made, or that the night was held to.
    pub baseline: Option<Digest>,
    pub reason: Option<String>,
    pub culprits: Mix,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub scenario: String,
    pub name: String,
    /// A KPI with another formula starts a new history.
    pub expression: String,
    #[serde(flatten)]
    pub night: Night,
    pub unit: Option<String>,
    /// How far the value could lie from the reference. The first release kept neither this nor the unit.
    pub limit: Option<f64>,
    pub min: Option<f64>,
    pub max: Option<f64>,
}

impl Record {
    pub fn new<'a>(
        event: Event,
        workflow: &Workflow,
        kpis: impl Iterator<Item = &'a KpiResult>,
        changed: &Mix,
    ) -> Self {
        let now = Utc::now();
        let entry = |kpi: &KpiResult| {
            // An intended change has no limit in its result.
            let written = || workflow.criteria(&kpi.scenario).kpis.into_iter().find(|it| it.name == kpi.name);
            let limit = Some(kpi.limit).filter(|limit| limit.is_finite());
            let (date, changed) = (date(now), changed.clone());
            Entry {
                scenario: kpi.scenario.clone(),
                name: kpi.name.clone(),
                expression: kpi.expression.clone(),
                night: Night { date, reference: kpi.reference, value: kpi.updated, passed: kpi.passes(), changed },
                unit: kpi.unit.clone(),
                limit: limit.or_else(|| Some(written()?.tolerance.limit(kpi.reference))),
                min: kpi.min.map(|min| min.bound),
                max: kpi.max.map(|max| max.bound),
            }
        };
        let versions = workflow.modules.iter().filter_map(|module| {
            Some((module.name.clone(), module.reference.source.description().model_version.clone()?))
        });
        Self {
            format: FORMAT,
            time: Some(exact(now)),
            event: Some(event),
            kpis: kpis.map(entry).collect(),
            modules: modules(workflow),
            versions: versions.collect(),
            setup: setup(workflow),
            ..Self::default()
        }
    }

    pub fn time(&self) -> Option<DateTime<Utc>> {
        self.time.as_ref().or(self.kpis.first().map(|kpi| &kpi.night.date))?.parse().ok()
    }

    pub fn is_night(&self) -> bool {
        self.event != Some(Event::Approved)
    }
}

/// In RFC 3339, to the second.
pub fn date(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

pub fn exact(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Nanos, true)
}

pub fn modules(workflow: &Workflow) -> BTreeMap<String, Digest> {
    workflow.modules.iter().map(|module| (module.name.clone(), module.reference.identity())).collect()
}

fn setup(workflow: &Workflow) -> BTreeMap<String, Digest> {
    let Platform { step, coupling, extrapolate } = workflow.platform;
    // Stored records have the default in this form.
    let is_held = extrapolate == Default::default();
    let platform = if is_held { json!([step, coupling]) } else { json!([step, coupling, extrapolate]) };
    let mut parts = vec![(PLATFORM.to_owned(), platform)];
    for module in &workflow.modules {
        parts.extend(module.reference.inputs.iter().map(|input| {
            let wire = json!([input.source, input.scale.factor, input.scale.offset, input.convert_units]);
            (format!("wiring:{}.{}", module.name, input.port.name), wire)
        }));
    }
    let sorted = |parameters: &crate::workflow::document::Settings| json!(BTreeMap::from_iter(parameters));
    let entries = workflow.document.scenario_entries();
    for scenario in workflow.plain_scenarios() {
        let name = workflow.variant_and_scenario(&scenario.name).1;
        let written = entries.get(name).map(|entry| json!([sorted(&entry.parameters), entry.until]));
        let table = scenario.inputs.as_ref().map(|inputs| inputs.digest);
        parts.push((format!("scenario:{name}"), json!([written, table, scenario.stop, scenario.repeats])));
    }
    let variants = workflow.document.variants.iter();
    parts.extend(variants.map(|(name, variant)| (format!("variant:{name}"), sorted(&variant.parameters))));
    parts.into_iter().map(|(name, part)| (name, Digest::of_bytes(part.to_string().as_bytes()))).collect()
}
