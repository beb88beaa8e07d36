//! `--method` and `--no-confirm`.

use super::{assert_statuses, chain, diagnose, gain, names, number};
use crate::probe::Probe;
use crate::support::Project;

/// With a design for the switched run.
fn switchable(updates: [&str; 3]) -> Project {
    let project = chain(updates);
    project.edit("w.yaml", "time: {stop: 2, step: 0.1}", "time: {stop: 16, step: 0.1}\ndoe: {block: 5}");
    project
}

#[test]
fn every_method_ends_in_the_same_proof() {
    let project = switchable([&gain(1.5), &gain(1.001), &gain(0.8)]);
    for method in ["auto", "nodyn", "one-at-a-time", "factorial", "factorial --side updated"] {
        let report = diagnose(&project, &format!("--method {method}"), 0);
        assert_statuses(&report, &[("a", "culprit"), ("b", "harmless"), ("c", "culprit")]);
        let run = |role| {
            names(&report["runs"].as_array().unwrap().iter().find(|run| run["role"] == role).unwrap()["updated"])
        };
        assert_eq!((run("reproduce"), run("revert")), (vec!["a", "c"], vec!["b"]), "{method}");
        assert_eq!(report["detectors"].is_array(), ["auto", "nodyn"].contains(&method));
    }
    diagnose(&project, "--tables", 0);
    assert_eq!(project.csv("adioss-out/replay.csv")["doe.a"], project.csv("adioss-out/switched.csv")["doe.a"]);
}

#[test]
fn without_confirmation_the_culprits_are_only_suspects() {
    let project = switchable([&gain(1.5), &gain(1.001), &gain(1.0)]);
    for (method, suspects) in [("nodyn", vec!["a", "b"]), ("one-at-a-time", vec!["a"])] {
        let report = diagnose(&project, &format!("--method {method} --no-confirm"), 0);
        assert_eq!((report["verdict"].as_str(), names(&report["culprits"])), (Some("unconfirmed"), suspects));
        assert!(report["kpis"][0].get("shares").is_none());
    }
}

#[test]
fn one_at_a_time_admits_that_it_cannot_explain_an_interaction() {
    let project = chain([&gain(2.0), "{fmu: above.fmu}", &gain(1.001)]);
    Probe::gain().inputs(3).hidden_gain(1.1).only_above(1.5).write(project.path("above.fmu"));
    let report = diagnose(&project, "--method one-at-a-time", 4);
    assert!(report["reason"].as_str().unwrap().contains("W0 with a updated misses W1"), "{report:#}");
    assert_eq!(names(&diagnose(&project, "--method one-at-a-time --method factorial", 0)["culprits"]), ["a", "b"]);
}

#[test]
fn a_switched_run_that_fails_is_a_warning_unless_it_was_the_only_way() {
    // The idle twin of the second module overflows on what the first update gives it.
    let project = switchable(["{parameters: {gain: 1e300}, with: [b]}", &gain(1e-290), &gain(1.1)]);
    project.edit("w.yaml", "b: {fmu: gain.fmu,", "b: {fmu: gain.fmu, handover: twin, parameters: {gain: 1e10},");
    project.edit("w.yaml", "tolerance: 0.01", "tolerance: 1%");
    let report = diagnose(&project, "", 0);
    assert_eq!(names(&report["culprits"]), ["c"]);
    assert!(names(&report["warnings"]).iter().any(|warning| warning.contains("the switched run failed")));
    assert_eq!(diagnose(&project, "--method nodyn", 3)["verdict"], "failed");
}

#[test]
fn a_tight_budget_goes_to_the_proof_rather_than_the_detectors() {
    let report = diagnose(&switchable([&gain(1.5), &gain(1.0), &gain(1.0)]), "--budget 7", 0);
    assert_eq!(names(&report["culprits"]), ["a"]);
    assert!(report.get("detectors").is_none() && number(&report["cost"]["runs"]) <= 7.0);
}
