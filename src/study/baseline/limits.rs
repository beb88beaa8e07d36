//! The KPIs and tubes as they were approved. Today's decide, but a gate must not grow laxer unseen.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::workflow::tolerance::Tolerance;
use crate::workflow::{Kpi, Signal, Workflow};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub kpis: BTreeMap<String, KpiLimits>,
    /// By column.
    pub signals: BTreeMap<String, TubeLimits>,
    /// Of the columns that those read.
    pub units: BTreeMap<String, String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KpiLimits {
    value: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    unit: Option<String>,
    tolerance: Tolerance,
    #[serde(skip_serializing_if = "Option::is_none")]
    min: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TubeLimits {
    tolerance: Tolerance,
    time: f64,
}

/// The KPIs and tubes that read one column, by name.
#[derive(Default)]
pub struct Readers {
    /// Written as they were approved, and so for the unit that the column had then.
    pub as_approved: Vec<String>,
    /// New or edited, and so written for today's unit.
    pub rewritten: Vec<String>,
    /// KPIs with new limits on the approved formula and label, which could be meant either way.
    pub unclear: Vec<String>,
}

impl Limits {
    pub(super) fn of(workflow: &Workflow) -> Self {
        let watched = workflow.watched_columns();
        let outputs = workflow.modules.iter().flat_map(|module| &module.reference.outputs);
        let units = outputs.filter(|output| watched.contains(&output.column));
        Self {
            kpis: workflow.kpis.iter().map(|kpi| (kpi.name.clone(), kpi.into())).collect(),
            signals: workflow.signals.iter().map(|signal| (signal.column.clone(), signal.into())).collect(),
            units: units.filter_map(|output| Some((output.column.clone(), output.measure.text.clone()?))).collect(),
        }
    }

    pub fn readers(&self, today: &Workflow, column: &str) -> Readers {
        let mut readers = Readers::default();
        for kpi in today.kpis.iter().filter(|kpi| kpi.expression.variables().iter().any(|read| read == column)) {
            let now = KpiLimits::from(kpi);
            let alike = || self.kpis.values().filter(|then| (&then.value, &then.unit) == (&now.value, &now.unit));
            let group = match alike().next() {
                None => &mut readers.rewritten,
                Some(_) if alike().any(|then| then.amounts() == now.amounts()) => &mut readers.as_approved,
                Some(_) => &mut readers.unclear,
            };
            group.push(kpi.name.clone());
        }
        // A tube that is only a percentage suits any unit.
        for signal in today.signals.iter().filter(|signal| signal.column == column && signal.tolerance.abs > 0.0) {
            let is_approved = self.signals.get(column).is_some_and(|then| then.tolerance.abs == signal.tolerance.abs);
            if is_approved { &mut readers.as_approved } else { &mut readers.rewritten }
                .push(format!("the tube of {column}"));
        }
        readers
    }

    /// Today's KPIs and tubes that would let through what the approved ones would not.
    pub fn laxer(&self, today: &Workflow) -> Vec<String> {
        let is_wider = |now: Tolerance, then: Tolerance| now.abs > then.abs || now.rel > then.rel;
        let kpis = today.kpis.iter().filter(|now| {
            self.kpis.get(&now.name).is_some_and(|then| {
                is_wider(now.tolerance, then.tolerance)
                    || then.min.is_some_and(|min| now.min.is_none_or(|now| now < min))
                    || then.max.is_some_and(|max| now.max.is_none_or(|now| now > max))
            })
        });
        let tubes = today.signals.iter().filter(|now| {
            self.signals
                .get(&now.column)
                .is_some_and(|then| is_wider(now.tolerance, then.tolerance) || now.time > then.time)
        });
        kpis.map(|kpi| kpi.name.clone()).chain(tubes.map(|signal| signal.column.clone())).collect()
    }
}

impl KpiLimits {
    /// The limits that have a unit.
    fn amounts(&self) -> [Option<f64>; 3] {
        [Some(self.tolerance.abs), self.min, self.max]
    }
}

impl From<&Kpi> for KpiLimits {
    fn from(kpi: &Kpi) -> Self {
        let Kpi { tolerance, min, max, .. } = *kpi;
        Self { value: kpi.expression.text().into(), unit: kpi.unit.clone(), tolerance, min, max }
    }
}

impl From<&Signal> for TubeLimits {
    fn from(signal: &Signal) -> Self {
        Self { tolerance: signal.tolerance, time: signal.time }
    }
}
