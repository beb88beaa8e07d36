//! The KPIs of earlier nights, which the store keeps.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::campaign::store::{Store, StoreError};
use crate::compare::{Comparison, KpiResult};
use crate::digest::Digest;
use crate::engine::Mix;
use crate::workflow::Workflow;

const FORMAT: u32 = 1;
/// How many of the latest records go into a report.
const REPORTED: usize = 365;

/// The earlier nights of each KPI, oldest first, by scenario, name and formula.
pub type History = BTreeMap<[String; 3], Vec<Night>>;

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

/// One run of the gate.
#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    kpis: Vec<Entry>,
    /// A hash of each module's version.
    #[serde(default)]
    modules: BTreeMap<String, Digest>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    scenario: String,
    name: String,
    /// A KPI with another formula starts a new history.
    expression: String,
    #[serde(flatten)]
    night: Night,
}

pub fn read(store: &Store, workflow: &Path) -> History {
    let (records, mut history): (Vec<Record>, _) = (store.history(workflow), History::new());
    let skipped = records.len().saturating_sub(REPORTED);
    let readable = records.into_iter().skip(skipped).filter(|record| record.format == FORMAT);
    for Entry { scenario, name, expression, night } in readable.flat_map(|record| record.kpis) {
        history.entry([scenario, name, expression]).or_default().push(night);
    }
    history
}

/// The modules that are not as on the last night that has a record of them.
pub fn changed(store: &Store, today: &Workflow) -> Mix {
    let Some(last) = store.history::<Record>(&today.path).into_iter().rfind(|record| !record.modules.is_empty()) else {
        return Mix::new();
    };
    versions(today)
        .into_iter()
        .filter(|(name, version)| last.modules.get(name) != Some(version))
        .map(|(name, _)| name)
        .collect()
}

fn versions(today: &Workflow) -> BTreeMap<String, Digest> {
    today.modules.iter().map(|module| (module.name.clone(), module.reference.identity())).collect()
}

pub fn record(store: &Store, today: &Workflow, tonight: &[Comparison], changed: &Mix) -> Result<(), StoreError> {
    let date = format!("{:.0}", jiff::Timestamp::now());
    let entry = |kpi: &KpiResult| Entry {
        scenario: kpi.scenario.clone(),
        name: kpi.name.clone(),
        expression: kpi.expression.clone(),
        night: Night {
            date: date.clone(),
            reference: kpi.reference,
            value: kpi.updated,
            passed: kpi.passes(),
            changed: changed.clone(),
        },
    };
    let kpis = tonight.iter().flat_map(|comparison| &comparison.kpis).map(entry).collect();
    store.add_to_history(&today.path, &Record { format: FORMAT, kpis, modules: versions(today) })
}
