//! `adioss diagnose`.

mod accuracy;
mod budget;
mod coupling;
mod failures;
mod gates;
mod methods;
mod narrow;
mod range;
mod recording;
mod rough;
#[cfg(unix)]
mod simulator;
mod vehicle;
mod why;

use std::collections::BTreeMap;

use serde_json::Value;

use crate::probe::Probe;
use crate::support::Project;

/// A workflow of 20 steps. Its modules can name `gain.fmu` and `lag.fmu`, whose input is 0 unless it is connected.
fn project(body: &str) -> Project {
    let project = Project::new();
    Probe::gain().inputs(3).write(project.path("gain.fmu"));
    Probe::lag().inputs(3).write(project.path("lag.fmu"));
    project.write("w.yaml", format!("format: 1\ntime: {{stop: 2, step: 0.1}}\n{body}"));
    project
}

/// Three gains in a row after a source of 1, so that the KPI is the product of the gains. Each is updated as given.
pub fn chain([a, b, c]: [&str; 3]) -> Project {
    project(&format!(
        "modules:
  source: {{fmu: gain.fmu, parameters: {{offset: 1}}}}
  a: {{fmu: gain.fmu, update: {a}}}
  b: {{fmu: gain.fmu, update: {b}}}
  c: {{fmu: gain.fmu, update: {c}}}
connections: [source.y -> a.u, a.y -> b.u, b.y -> c.u]
kpis:
  out: {{value: final(c.y), tolerance: 0.01}}
"
    ))
}

pub fn gain(gain: f64) -> String {
    format!("{{parameters: {{gain: {gain}}}}}")
}

/// The report, once it has been checked for what holds of every report.
#[track_caller]
fn diagnose(project: &Project, flags: &str, code: i32) -> Value {
    // With idle cores a diagnosis makes other runs.
    let jobs = if flags.contains("--jobs") { "" } else { "--jobs 2" };
    let report = project.adioss(&format!("diagnose w.yaml --json {flags} {jobs}")).exits(code).json();
    assert_eq!(report, serde_json::from_str::<Value>(&project.read("adioss-out/report.json")).unwrap());
    let guilty: Vec<&str> =
        statuses(&report).into_iter().filter(|(_, status)| *status == "culprit").map(|(name, _)| name).collect();
    if report["verdict"] == "explained" || report["verdict"] == "failed" {
        assert_eq!(guilty, names(&report["culprits"]));
        for kpi in report["kpis"].as_array().into_iter().flatten().filter(|_| report["verdict"] == "explained") {
            let shares: f64 = kpi["shares"].as_object().unwrap().values().map(number).sum();
            let gap = number(&kpi["updated"]) - number(&kpi["reference"]);
            crate::support::assert_close(shares + number(&kpi["unexplained"]), gap, 1e-12);
        }
    } else {
        assert!(guilty.is_empty(), "{report:#}");
    }
    report
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[track_caller]
fn names(value: &Value) -> Vec<&str> {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list")).iter().map(|name| name.as_str().unwrap()).collect()
}

fn statuses(report: &Value) -> BTreeMap<&str, &str> {
    let modules = report["modules"].as_object().unwrap();
    modules.iter().map(|(name, module)| (name.as_str(), module["status"].as_str().unwrap())).collect()
}

#[track_caller]
fn assert_statuses(report: &Value, expected: &[(&str, &str)]) {
    for (name, status) in expected {
        assert_eq!(statuses(report)[name], *status, "{name} in {report:#}");
    }
}
