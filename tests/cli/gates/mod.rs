//! `baseline`, `regress`, `accept` and the bundles, on a plant whose KPI can be worked out by hand.

mod accept;
mod baseline;
mod bisect;
mod bundles;
mod early;
mod engine;
mod first;
mod fresh;
mod history;
mod intended;
mod regress;
mod renames;
mod structure;
mod units;

use serde_json::Value;

use crate::probe::Probe;
use crate::support::Project;

/// The pump passes on its demand, and the tank integrates that for 4 s: the level is 4 in `low` and 12 in `high`.
const PLANT: &str = "\
time: {stop: 4, step: 0.1}
modules:
  pump: {fmu: pump.fmu}
  tank: {fmu: tank.fmu}
connections:
  - inputs.demand -> pump.u
  - pump.y -> tank.u
scenarios:
  low: {inputs: low.csv}
  high: {inputs: high.csv}
kpis:
  level: {value: final(tank.y), tolerance: 0.1%}
";

pub fn plant() -> Project {
    let project = Project::new();
    project
        .write("w.yaml", PLANT)
        .write("low.csv", "time,demand\n0,1\n4,1\n")
        .write("high.csv", "time,demand\n0,3\n4,3\n");
    project.write("pump.fmu", Probe::gain().bytes()).write("tank.fmu", Probe::integrator().bytes());
    project
}

pub fn approved_plant() -> Project {
    let project = plant();
    project.adioss("baseline w.yaml").exits(0);
    project
}

/// The report of `regress`, which must end with this exit code.
#[track_caller]
fn regress(project: &Project, flags: &str, code: i32) -> Value {
    let report = project.adioss(&format!("regress w.yaml --json {flags}")).exits(code).json();
    assert_eq!(report["passed"], code == 0);
    assert_eq!(junit_is_green(project), code == 0);
    report
}

fn junit_is_green(project: &Project) -> bool {
    let junit = project.read("adioss-out/junit.xml");
    !junit.contains("<failure") && !junit.contains("<error")
}

/// The KPI `level` in one scenario.
#[track_caller]
fn level<'a>(report: &'a Value, scenario: &str) -> &'a Value {
    report["kpis"].as_array().unwrap().iter().find(|kpi| kpi["scenario"] == scenario && kpi["name"] == "level").unwrap()
}

#[track_caller]
fn assert_number(value: &Value, expected: f64) {
    crate::support::assert_close(value.as_f64().unwrap_or_else(|| panic!("{value} is no number")), expected, 1e-9);
}

#[track_caller]
fn assert_says(value: &Value, part: &str) {
    assert!(value.to_string().contains(part), "no {part:?} in {value}");
}

pub fn lose_store(project: &Project) {
    std::fs::remove_dir_all(project.path(".adioss")).unwrap();
}
