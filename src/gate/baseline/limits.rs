//! The KPIs and tubes as they were approved. Today's decide, and the gate's answer tells of every edit.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::findings::Edit;
use crate::workflow::tolerance::Tolerance;
use crate::workflow::{Expectation, Kpi, Output, Scale, Signal, Workflow, document};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub kpis: BTreeMap<String, KpiLimits>,
    /// By column.
    pub signals: BTreeMap<String, TubeLimits>,
    /// Of the columns that those read.
    pub units: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KpiLimits {
    pub(super) value: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    unit: Option<String>,
    tolerance: Tolerance,
    #[serde(skip_serializing_if = "Option::is_none")]
    min: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<f64>,
    /// The `expect` that the workflow had when it was approved. It passes no further change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    expect: Option<Expectation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    better: Option<document::Better>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    scenarios: Vec<String>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    by_scenario: IndexMap<String, document::KpiLimits>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TubeLimits {
    tolerance: Tolerance,
    time: f64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    scenarios: Vec<String>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    by_scenario: IndexMap<String, document::TubeLimits>,
}

/// The KPIs and tubes that read one column, by name.
#[derive(Default)]
pub struct Readers {
    /// Written as they were approved, and so for the unit that the column had then.
    pub as_approved: Vec<String>,
    /// New or edited, and so written for today's unit.
    pub rewritten: Vec<String>,
    /// With new limits that could be meant either way.
    pub unclear: Vec<String>,
    /// Approved, and right in any unit.
    pub converting: Vec<String>,
}

impl Limits {
    pub(super) fn of(workflow: &Workflow) -> Self {
        let watched = workflow.watched_columns();
        let outputs = workflow.modules.iter().flat_map(|module| &module.reference.outputs).map(Output::header);
        let tables = workflow.scenarios.iter().flat_map(|scenario| &scenario.inputs);
        let inputs = tables.flat_map(|inputs| &inputs.table.columns).map(|column| column.header.clone());
        let units = outputs.chain(inputs).filter(|header| watched.contains(&header.name));
        Self {
            kpis: workflow.kpis.iter().map(|kpi| (kpi.name.clone(), kpi.into())).collect(),
            signals: workflow.signals.iter().map(|signal| (signal.column.clone(), signal.into())).collect(),
            units: units.filter_map(|header| Some((header.name, header.unit?))).collect(),
        }
    }

    /// `scale` leads from the column's approved unit to today's.
    pub fn readers(&self, today: &Workflow, column: &str, scale: Scale) -> Readers {
        let mut readers = Readers::default();
        let in_scenarios = today.scenarios.iter().flat_map(|scenario| today.criteria(&scenario.name).kpis);
        let bound: BTreeSet<String> =
            in_scenarios.filter(|kpi| !kpi.expression.suits_any_unit()).map(|kpi| kpi.name).collect();
        for kpi in today.kpis.iter().filter(|kpi| kpi.expression.variables().iter().any(|read| read == column)) {
            let now = KpiLimits::from(kpi);
            let keeps_label =
                |then: &KpiLimits| [then.unit.as_ref(), self.units.get(column)].contains(&now.unit.as_ref());
            let alike = || self.kpis.values().filter(|then| then.formula() == now.formula() && keeps_label(then));
            let group = match alike().next() {
                None => &mut readers.rewritten,
                Some(_) if !bound.contains(&kpi.name) => &mut readers.converting,
                Some(_) if alike().any(|then| then.amounts() == now.amounts()) => &mut readers.as_approved,
                Some(_) => &mut readers.unclear,
            };
            group.push(kpi.name.clone());
        }
        for tube in today.signals.iter().filter(|signal| signal.column == column) {
            let (now, then) = (tube.tolerance, self.signals.get(column));
            let has_width = tube.by_scenario.limits.values().filter_map(|own| own.tolerance).any(|own| own.abs > 0.0);
            let group = match then.map(|then| then.tolerance) {
                Some(old) if has_width => {
                    match then.is_some_and(|it| it.by_scenario == *tube.by_scenario.limits) && old == now {
                        true => &mut readers.as_approved,
                        false => &mut readers.unclear,
                    }
                }
                // A percentage suits any unit with the same zero.
                _ if now.abs == 0.0 && (now.rel == 0.0 || scale.offset == 0.0) => continue,
                Some(then) if then.abs == now.abs && (now.abs > 0.0 || then.rel == now.rel) => &mut readers.as_approved,
                // A tube has no label. It is read in today's unit only where that makes it no wider.
                Some(then) if now.abs > then.abs * scale.factor.abs() * (1.0 + 1e-9) => &mut readers.unclear,
                _ => &mut readers.rewritten,
            };
            group.push(format!("the tube of {column}"));
        }
        readers
    }

    /// An `expect` is known by its reason, so that no edit of its range or its modules renews it.
    pub fn has_approved(&self, expect: &Expectation) -> bool {
        self.kpis.values().any(|kpi| kpi.expect.as_ref().is_some_and(|approved| approved.reason == expect.reason))
    }

    /// Today's KPIs and tubes that are new, or not as they were approved.
    pub fn edits(&self, today: &Workflow) -> Vec<Edit> {
        fn edit<const N: usize>(is_tube: bool, name: &str, then: Option<[Key; N]>, now: [Key; N]) -> Option<Edit> {
            let pairs = then.iter().flatten().zip(now).filter(|(then, now)| then.1 != now.1);
            let keys: Vec<_> = pairs.map(|(then, (key, now))| (key, [then.1.clone(), now])).collect();
            (then.is_none() || !keys.is_empty()).then(|| Edit { is_tube, name: name.to_owned(), keys })
        }
        let kpis = today.kpis.iter().filter_map(|kpi| {
            edit(false, &kpi.name, self.kpis.get(&kpi.name).map(KpiLimits::keys), KpiLimits::from(kpi).keys())
        });
        let tubes = today.signals.iter().filter_map(|tube| {
            edit(
                true,
                &tube.column,
                self.signals.get(&tube.column).map(TubeLimits::keys),
                TubeLimits::from(tube).keys(),
            )
        });
        kpis.chain(tubes).collect()
    }

    /// Today's KPIs and tubes that would let through what the approved ones would not.
    pub fn laxer(&self, today: &Workflow) -> Vec<String> {
        let is_wider = |now: Tolerance, then: Tolerance| now.abs > then.abs || now.rel > then.rel;
        let kpis = today.kpis.iter().filter(|now| {
            self.kpis.get(&now.name).filter(|then| then.unit == now.unit).is_some_and(|then| {
                is_wider(now.tolerance, then.tolerance)
                    || now.better.is_some() && now.better != then.better
                    || then.min.is_some_and(|min| now.min.is_none_or(|now| now < min))
                    || then.max.is_some_and(|max| now.max.is_none_or(|now| now > max))
            })
        });
        let units = Self::of(today).units;
        let tubes =
            today.signals.iter().filter(|now| units.get(&now.column) == self.units.get(&now.column)).filter(|now| {
                self.signals
                    .get(&now.column)
                    .is_some_and(|then| is_wider(now.tolerance, then.tolerance) || now.time > then.time)
            });
        kpis.map(|kpi| kpi.name.clone()).chain(tubes.map(|signal| signal.column.clone())).collect()
    }
}

/// A key of the workflow, and its value as text.
type Key = (&'static str, String);

fn scenario_keys(only: &[String], limits: &IndexMap<String, impl Serialize>) -> [Key; 2] {
    let only = if only.is_empty() { "all".into() } else { format!("[{}]", only.join(", ")) };
    let written =
        serde_json::to_string(limits).unwrap_or_default().replace('"', "").replace(':', ": ").replace(',', ", ");
    [("scenarios", only), ("by_scenario", if limits.is_empty() { "none".into() } else { written })]
}

impl TubeLimits {
    fn keys(&self) -> [Key; 4] {
        let [only, by_scenario] = scenario_keys(&self.scenarios, &self.by_scenario);
        [("tolerance", self.tolerance.to_string()), ("time", self.time.to_string()), only, by_scenario]
    }
}

impl KpiLimits {
    fn keys(&self) -> [Key; 8] {
        let shown = |value: Option<String>| value.unwrap_or("none".into());
        let [min, max] = [self.min, self.max].map(|bound| shown(bound.map(|bound| bound.to_string())));
        let (unit, tolerance) = (shown(self.unit.clone()), self.tolerance.to_string());
        let [only, by_scenario] = scenario_keys(&self.scenarios, &self.by_scenario);
        [
            ("value", self.formula()),
            ("unit", unit),
            ("tolerance", tolerance),
            ("min", min),
            ("max", max),
            ("better", shown(self.better.map(|way| format!("{way:?}").to_lowercase()))),
            only,
            by_scenario,
        ]
    }

    fn formula(&self) -> String {
        self.value.split_whitespace().collect()
    }

    /// The limits that have a unit.
    fn amounts(&self) -> Vec<[Option<f64>; 3]> {
        let others = self.by_scenario.values().map(|own| [own.tolerance.map(|it| it.abs), own.min, own.max]);
        others.chain([[Some(self.tolerance.abs), self.min, self.max]]).collect()
    }
}

impl From<&Kpi> for KpiLimits {
    fn from(kpi: &Kpi) -> Self {
        let Kpi { tolerance, min, max, .. } = *kpi;
        Self {
            value: kpi.expression.text().into(),
            unit: kpi.unit.clone(),
            tolerance,
            min,
            max,
            expect: kpi.expect.clone(),
            better: kpi.better,
            scenarios: kpi.scenarios.clone(),
            by_scenario: IndexMap::clone(&kpi.by_scenario.limits),
        }
    }
}

impl From<&Signal> for TubeLimits {
    fn from(signal: &Signal) -> Self {
        let Signal { tolerance, time, scenarios, by_scenario, .. } = signal.clone();
        Self { tolerance, time, scenarios, by_scenario: IndexMap::clone(&by_scenario.limits) }
    }
}
