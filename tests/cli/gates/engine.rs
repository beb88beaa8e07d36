//! A baseline from before the engine was corrected. Its pump has a gain of 2, and its level in `low` is 8.

use serde_json::json;

use super::*;
use crate::released::released;

/// As if the earlier engine had given `level` in `low`.
fn approved_at(level: f64) -> Project {
    let project = released();
    let mut baseline: Value = serde_json::from_str(&project.read("w.baseline.json")).unwrap();
    baseline["scenarios"]["low"]["kpis"]["level"]["value"] = level.into();
    project.write("w.baseline.json", baseline.to_string());
    project
}

#[track_caller]
fn assert_blames_the_engine(project: &Project, flags: &str) -> Value {
    let report = regress(project, flags, 1);
    assert_says(&report["reason"], "corrected FMI calls have changed the values in low.");
    assert_says(&report["reason"], "approve them again");
    assert_eq!([&report["verdict"], &report["culprits"]], [&json!("inconclusive"), &json!([])]);
    assert!(report["suspects"].is_null() && report["unrepeatable"].is_null(), "{report:#}");
    assert!(!project.path("adioss-out/bundles").exists());
    report
}

#[test]
fn changed_values_fail_the_gate_until_they_are_approved_again() {
    let project = approved_at(4.0);
    for flags in ["", "", "--fresh"] {
        assert_blames_the_engine(&project, flags);
    }
    regress(&project, "--scenario high", 0);
    project.adioss("baseline w.yaml").exits(0);
    regress(&project, "", 0);
}

#[test]
fn an_update_of_the_same_night_is_neither_blamed_nor_passed() {
    let project = approved_at(4.0);
    assert_blames_the_engine(&project, "");
    let report = assert_blames_the_engine(project.write("tank.fmu", Probe::integrator().hidden_gain(1.1).bytes()), "");
    assert_says(&report["reason"], "First put the approved files back");

    // With a gain of 1, today's workflow gives the very value that was approved.
    project.write("tank.fmu", Probe::integrator().bytes()).edit("w.yaml", "gain: 2", "gain: 1");
    assert_blames_the_engine(project.edit("w.yaml", "signals:\n  tank.y", "#"), "--scenario low");
}

#[test]
fn a_shift_within_tolerance_matters_only_where_it_would_decide() {
    let project = approved_at(8.007);
    regress(&project, "", 0);
    // The levels 8.012 and 7.996 are each within 0.1 % of only one of 8 and 8.007.
    assert_blames_the_engine(project.edit("w.yaml", "gain: 2}", "gain: 2.003}"), "--scenario low");
    assert_blames_the_engine(project.edit("w.yaml", "gain: 2.003}", "gain: 1.999}"), "--scenario low");
    assert_eq!(regress(project.edit("w.yaml", "gain: 1.999}", "gain: 3}"), "", 1)["culprits"], json!(["pump"]));
}

#[test]
fn under_the_same_engine_changed_values_come_from_outside() {
    let project = approved_at(4.0);
    let engine = format!("\"format\":1,\"engine\":{}", adioss::internals::engine::REVISION);
    assert_says(&regress(project.edit("w.baseline.json", "\"format\":1", &engine), "", 1)["reason"], "outside");
}

#[test]
fn an_approved_workflow_that_no_longer_runs_is_told_with_the_correction() {
    let project = released();
    let [sound, failing] =
        [Probe::integrator(), Probe::integrator().fault(crate::probe::Fault::Error, 1.0)].map(|tank| tank.bytes());
    project.edit("w.baseline.json", &blake3::hash(&sound).to_hex(), &blake3::hash(&failing).to_hex());
    assert_says(&regress(project.write("tank.fmu", failing), "", 3)["warnings"], "have since been corrected");
}
