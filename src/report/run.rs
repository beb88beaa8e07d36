//! What `adioss run` says, as JSON, as text and as a page.

pub mod curves;
mod page;
mod slowest;

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub use self::page::Setup;
use super::json::{FORMAT, object, word};
use super::sentences;
use crate::campaign::{Failure, Outcome};
use crate::compare::KpiResult;
use crate::compare::scan::{KpiValue, Runaway};
use crate::diagnose::switched::Switched;
use crate::engine::ReplayKind;
use crate::table::Header;
use crate::words;
use crate::workflow::{Handover, Kpi};

#[derive(Default)]
pub struct RunReport {
    /// The first of several.
    pub failure: Option<Failure>,
    /// The signals that ran away before it, the first one first, if that was looked into.
    pub runaways: Option<Vec<(Header, Runaway)>>,
    /// By scenario. A warning tells of each KPI that has no value.
    kpis: Vec<(String, Kpi, Option<f64>)>,
    /// Each switched module's handover, and the largest jump of each of its columns.
    modules: BTreeMap<String, (Handover, BTreeMap<String, f64>)>,
    replay: Option<ReplayKind>,
    pub warnings: Vec<String>,
}

impl RunReport {
    pub fn add_switching(&mut self, switched: &Switched) {
        for choice in &switched.handovers {
            self.modules
                .insert(choice.module.clone(), (choice.handover, switched.jumps(&choice.module).cloned().collect()));
        }
        self.replay = switched.replay;
        self.warnings.extend(sentences::warnings(&switched.warnings));
    }

    /// One scenario's run, with the values of `kpis` in it.
    pub fn add(&mut self, outcome: &Outcome, kpis: Vec<Kpi>, values: Vec<KpiValue>) {
        if let Some(failure) = &outcome.failure {
            self.failure.get_or_insert_with(|| failure.clone());
            return;
        }
        let scenario = &outcome.run.scenario;
        for (kpi, value) in kpis.into_iter().zip(values) {
            let warn = |error| self.warnings.push(format!("the KPI {} has no value in {scenario}: {error}", kpi.name));
            let value = value.map_err(warn).ok();
            self.kpis.push((scenario.clone(), kpi, value));
        }
    }

    /// `runs` is the cost.
    pub fn json(&self, runs: f64) -> Value {
        let kpis = self.kpis.iter().map(|(scenario, kpi, value)| {
            let judged = value.map(|value| KpiResult::of(kpi, scenario, (value, value)));
            let [min, max] = judged.map(|judged| [judged.min, judged.max]).unwrap_or_default();
            let own = json!({"scenario": scenario, "name": kpi.name, "value": value, "unit": kpi.unit, "min": min, "max": max});
            object([own], &["value"])
        });
        let switch = |(name, (handover, jumps))| (name, object([json!({"handover": handover, "jumps": jumps})], &[]));
        let runaway = |(header, Runaway { time, from, to }): &(Header, Runaway)| json!({"signal": header.name, "time": time, "from": from, "to": to});
        let report = json!({
            "format": FORMAT,
            "verdict": self.failure.as_ref().map(|_| "failed"),
            "reason": self.failure.as_ref().map(|failure| format!("{failure:#}")),
            "failure": self.failure,
            "ran_away": self.runaways.iter().flatten().map(runaway).collect::<Value>(),
            "kpis": kpis.collect::<Value>(),
            "modules": self.modules.clone().into_iter().map(switch).collect::<Value>(),
            "replay": self.replay,
            "cost": {"runs": runs},
            "warnings": self.warnings,
        });
        object([report], &["kpis", "warnings"])
    }

    /// Continues `text`, which says what was written.
    pub fn text(&self, mut text: String, several_scenarios: bool) -> String {
        for (module, (handover, jumps)) in &self.modules {
            let largest = jumps.iter().max_by(|a, b| a.1.total_cmp(b.1));
            let jump = largest
                .map(|(column, jump)| format!("; the largest jump is {} in {column}", words::significant(*jump, 3)));
            text += &format!("{module} is switched by `{handover}`{}.\n", jump.unwrap_or_default());
        }
        text.extend(self.replay.map(|kind| format!("The replay is {}.\n", word(kind))));
        for (scenario, kpi, value) in &self.kpis {
            let place = if several_scenarios { format!("{scenario}: ") } else { String::new() };
            let amount = |value| words::amount(value, 10, kpi.unit.as_deref());
            let mark = match value.and_then(|value| KpiResult::of(kpi, scenario, (value, value)).broken_requirement()) {
                Some(("min", bound)) => format!(", below its minimum of {}", amount(bound)),
                Some((_, bound)) => format!(", above its maximum of {}", amount(bound)),
                None => String::new(),
            };
            text += &format!("{place}{} = {}{mark}\n", kpi.name, value.map_or("no value".into(), amount));
        }
        text.extend(self.runaway_sentence().map(|sentence| sentence + "\n"));
        if text.is_empty() && self.failure.is_none() {
            text = "The run reached its end. Add -o TABLE to keep its signals, or `kpis` to the workflow.".into();
        }
        text
    }
}
