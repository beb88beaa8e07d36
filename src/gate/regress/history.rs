//! The KPIs of earlier nights, which the store keeps.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::campaign::store::{Store, StoreError};
use crate::findings::{Kpi, Night};

const FORMAT: u32 = 1;
/// How many of the latest records go into a report.
const REPORTED: usize = 365;

/// One run of the gate.
#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    kpis: Vec<Entry>,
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

/// Gives each KPI its earlier nights, and records tonight.
pub fn update(store: &Store, workflow: &Path, kpis: &mut [Kpi]) -> Result<(), StoreError> {
    let records: Vec<Record> = store.history(workflow);
    let skipped = records.len().saturating_sub(REPORTED);
    let readable = records.into_iter().skip(skipped).filter(|record| record.format == FORMAT);
    for Entry { scenario, name, expression, night } in readable.flat_map(|record| record.kpis) {
        let kpi = kpis.iter_mut().find(|kpi| kpi.scenario == scenario && kpi.name == name);
        if let Some(kpi) = kpi.filter(|kpi| kpi.expression == expression) {
            kpi.history.push(night);
        }
    }
    let date = format!("{:.0}", jiff::Timestamp::now());
    let entry = |kpi: &Kpi| Entry {
        scenario: kpi.scenario.clone(),
        name: kpi.name.clone(),
        expression: kpi.expression.clone(),
        night: Night { date: date.clone(), reference: kpi.reference, value: kpi.updated, passed: kpi.passes() },
    };
    store.add_to_history(workflow, &Record { format: FORMAT, kpis: kpis.iter().map(entry).collect() })
}
