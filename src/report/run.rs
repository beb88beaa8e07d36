//! What `adioss run` says, as JSON and as text.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use crate::campaign::{Failure, Outcome};
use crate::compare::scan::KpiValue;
use crate::diagnose::switched::Switched;
use crate::engine::ReplayKind;
use crate::words;
use crate::workflow::{Handover, Kpi};

const FORMAT: u32 = 1;

#[derive(Default, Serialize)]
pub struct RunReport {
    format: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    kpis: Vec<Reading>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    modules: BTreeMap<String, Switch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replay: Option<ReplayKind>,
    cost: Cost,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
struct Reading {
    scenario: String,
    name: String,
    /// Absent where the expression has no finite value, of which a warning tells.
    value: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unit: Option<String>,
}

#[derive(Serialize)]
struct Switch {
    handover: Handover,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    jumps: BTreeMap<String, f64>,
}

#[derive(Default, Serialize)]
struct Cost {
    runs: f64,
}

impl RunReport {
    pub fn new() -> Self {
        Self { format: FORMAT, ..Self::default() }
    }

    pub fn enter_switching(&mut self, switched: &Switched) {
        for choice in &switched.handovers {
            let jumps = switched.jumps(&choice.module).cloned().collect();
            self.modules.insert(choice.module.clone(), Switch { handover: choice.handover, jumps });
        }
        self.replay = switched.replay;
        self.warnings.extend(switched.warnings.iter().cloned());
    }

    /// One scenario's run, with the values of `kpis` in it. Of several failures, the first is reported.
    pub fn enter(&mut self, outcome: &Outcome, kpis: &[Kpi], values: Vec<KpiValue>) {
        if let Some(failure) = &outcome.failure {
            let first = self.failure.get_or_insert_with(|| failure.clone());
            (self.verdict, self.reason) = (Some("failed"), Some(format!("{first:#}")));
            return;
        }
        let scenario = &outcome.run.scenario;
        for (Kpi { name, unit, .. }, value) in kpis.iter().zip(values) {
            let warn = |error| self.warnings.push(format!("the KPI {name} has no value in {scenario}: {error}"));
            let value = value.map_err(warn).ok();
            self.kpis.push(Reading { scenario: scenario.clone(), name: name.clone(), value, unit: unit.clone() });
        }
    }

    pub fn enter_cost(&mut self, runs: f64) {
        self.cost = Cost { runs };
    }

    /// Continues `text`, which says what was written.
    pub fn text(&self, mut text: String, several_scenarios: bool) -> String {
        for (module, switch) in &self.modules {
            let largest = switch.jumps.iter().max_by(|a, b| a.1.total_cmp(b.1));
            let jump = largest
                .map(|(column, jump)| format!("; the largest jump is {} in {column}", words::significant(*jump, 3)));
            _ = writeln!(text, "{module} is switched by `{}`{}.", switch.handover, jump.unwrap_or_default());
        }
        if let Some(kind) = self.replay {
            _ = writeln!(
                text,
                "The replay is {}.",
                if kind == ReplayKind::OneStep { "one-step" } else { "per-module" }
            );
        }
        for Reading { scenario, name, value, unit } in &self.kpis {
            let place = if several_scenarios { format!("{scenario}: ") } else { String::new() };
            let value = value.map_or("no value".into(), |value| words::amount(value, 10, unit.as_deref()));
            _ = writeln!(text, "{place}{name} = {value}");
        }
        if text.is_empty() && self.failure.is_none() {
            text = "The run reached its stop time. Add -o TABLE to keep its signals, or `kpis` to the workflow.".into();
        }
        text
    }
}
