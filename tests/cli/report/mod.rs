//! What the reports of a real diagnosis say of a culprit.

mod matrix;

use serde_json::{Value, json};

use crate::probe::Probe;
use crate::support::Project;

/// One module, fed a triangular wave between 0 and 300 that moves by 7.7 in a step.
fn project(reference: Probe, updated: Probe, keys: &str) -> Project {
    let project = Project::new();
    reference.write(project.path("old.fmu"));
    updated.write(project.path("new.fmu"));
    project.write("wave.csv", "time,u\n0,0\n3.9,300\n7.8,0\n11.7,300\n15.6,0\n19.5,300\n23.4,0\n");
    project.write(
        "w.yaml",
        format!(
            "format: 1
time: {{stop: 23.4, step: 0.1}}
modules:
  unit: {{fmu: old.fmu, {keys}}}
connections: [inputs.u -> unit.u]
scenarios:
  wave: {{inputs: wave.csv}}
kpis:
  level: {{value: mean(unit.y), tolerance: 0.01%}}
"
        ),
    );
    project
}

fn culprit(project: &Project) -> Value {
    project.adioss("diagnose w.yaml --json").exits(0).json()["modules"]["unit"].clone()
}

#[test]
fn a_fault_hidden_above_a_level_is_found_through_a_gain_an_integrator_and_a_lag() {
    for kind in [Probe::gain, Probe::integrator, Probe::lag] {
        let reference = kind().unit("u", "N.m");
        let updated = kind().unit("u", "N.m").hidden_gain(1.1).only_above(181.0);
        let project = project(reference, updated, "update: {fmu: new.fmu}");
        let says = ["unit.y first differs at 2.5 s", "arises only when unit.u is above 180 N.m"];
        project.adioss("diagnose w.yaml").exits(0).says(&says);
    }
}

#[test]
fn a_fault_that_starts_at_a_time_gets_no_condition() {
    let project = project(Probe::gain(), Probe::gain().hidden_gain(1.1).only_from(9.95), "update: {fmu: new.fmu}");
    let behaviour = &culprit(&project)["behaviour"];
    assert_eq!((&behaviour["outputs"][0]["first_time"], &behaviour["condition"]), (&json!(10.1), &Value::Null));
}

#[test]
fn changes_give_the_values_that_really_apply() {
    let updated = || Probe::lag().start("tau", 0.25).start("gain", 3.0);
    let changes = |keys: &str| {
        let changes = culprit(&project(Probe::lag().start("tau", 0.5), updated(), keys))["changes"].clone();
        serde_json::from_value::<Vec<String>>(changes).unwrap()
    };
    assert_eq!(changes("update: {parameters: {tau: 2}}"), ["tau: 0.5 -> 2"]);
    let masked = changes("parameters: {gain: 2}, update: {fmu: new.fmu}");
    assert_eq!([&masked[0], &masked[2]], ["tau: 0.5 -> 0.25", "file: old.fmu -> new.fmu"]);
    assert!(!masked.iter().any(|line| line.starts_with("gain")), "{masked:?}");
}

#[test]
fn every_format_carries_the_same_verdict() {
    let project = project(Probe::gain(), Probe::gain(), "update: {parameters: {gain: 2}}");
    let headline = "The update of unit explains the change in level.";
    assert!(project.adioss("diagnose w.yaml").exits(0).stdout.starts_with(headline));
    for file in ["report.html", "summary.md", "junit.xml"] {
        assert!(project.read(&format!("adioss-out/{file}")).contains(headline), "{file}");
    }
    let printed = project.adioss("diagnose w.yaml --json").exits(0).stdout;
    assert_eq!(printed, project.read("adioss-out/report.json"));
}
