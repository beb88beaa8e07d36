//! Two releases as two files or two revisions, and what of them can be shipped.

mod generated;
mod kinds;
mod ship;

use serde_json::Value;

use crate::support::{Project, assert_close};

/// A bus that sums its loads, and nothing else: its energy over 4 s is 4 * (100 + 30 + 0).
const FIRST: &str = "\
time: {stop: 4, step: 0.5}
coupling: gauss-seidel
modules:
  drive: {formulas: {p: 10 * speed}}
  lights: {formulas: {p: level}, parameters: {level: 30}}
  bus: {formulas: {p: drive + lights + aux}, parameters: {aux: 0}}
connections:
  - inputs.speed -> drive.speed
  - drive.p -> bus.drive
  - lights.p -> bus.lights
scenarios:
  city: {inputs: city.csv}
kpis:
  energy: {value: integral(bus.p), tolerance: 1%}
";

/// With the same workflow in old.yaml and new.yaml.
fn releases() -> Project {
    let project = Project::new();
    project.write("old.yaml", FIRST).write("new.yaml", FIRST).write("city.csv", "time,speed\n0,10\n4,10\n");
    project
}

/// Gives the workflow in `file` a heater of this power.
fn add_heater<'p>(project: &'p Project, file: &str, power: f64) -> &'p Project {
    let heater = format!("  heater: {{formulas: {{p: '{power}'}}}}\n  bus: {{");
    project.edit(file, "  bus: {", &heater).edit(file, ", parameters: {aux: 0}", "");
    project.edit(file, "connections:", "connections:\n  - heater.p -> bus.aux")
}

#[track_caller]
fn diagnose(project: &Project, flags: &str) -> Value {
    project.adioss(&format!("diagnose old.yaml new.yaml --json {flags}")).exits(0).json()
}

/// Of the first KPI, and no others.
#[track_caller]
fn assert_shares(report: &Value, expected: &[(&str, f64)]) {
    let names: Vec<&str> = expected.iter().map(|(name, _)| *name).collect();
    assert_eq!(report["culprits"], serde_json::json!(names), "{report:#}");
    for (name, share) in expected {
        assert_close(report["kpis"][0]["shares"][name].as_f64().unwrap(), *share, 1e-9);
    }
}
