//! Runs that fail or do not repeat, and workflows that cannot be diagnosed.

use super::{assert_statuses, chain, diagnose, gain, names, number};
use crate::probe::{Fault, Probe};

#[test]
fn a_crash_of_either_end_is_the_verdict_failed() {
    let project = chain([&gain(1.1), "{fmu: crashing.fmu}", &gain(1.0)]);
    Probe::gain().inputs(3).fault(Fault::Crash, 1.0).write(project.path("crashing.fmu"));
    let report = diagnose(&project, "--tables", 3);
    let failure = &report["failure"];
    assert_eq!(
        [&report["verdict"], &failure["module"], &failure["version"], &failure["scenario"]],
        ["failed", "b", "updated", "default"]
    );
    assert_eq!(number(&failure["time"]), 1.0);
    assert_eq!(project.csv("adioss-out/updated.csv")["time"].len(), 11);
    project.adioss("diagnose w.yaml").exits(3).says(&["updated version of b", "fault at time=1"]);

    project.edit("w.yaml", "source: {fmu: gain.fmu", "source: {fmu: crashing.fmu");
    let failure = &diagnose(&project, "", 3)["failure"];
    assert_eq!([&failure["module"], &failure["version"]], ["source", "reference"]);
}

#[test]
fn a_kpi_without_a_value_is_never_a_pass() {
    let project = chain([&gain(-1.0), &gain(1.0), &gain(1.0)]);
    project.edit("w.yaml", "final(c.y)", "sqrt(final(c.y))");
    assert_eq!(diagnose(&project, "", 3)["failure"]["version"], "updated");
    project.edit("w.yaml", "sqrt(final(c.y))", "sqrt(-final(c.y))");
    project.adioss("diagnose w.yaml").exits(2).says(&["in W0, the KPI out has no value"]);
}

#[test]
fn a_noisy_module_is_named_and_nobody_is_accused() {
    let places = [
        ("source", "source: {fmu: gain.fmu", "source: {fmu: noisy.fmu"),
        ("b", "b: {fmu: gain.fmu", "b: {fmu: noisy.fmu"),
        ("c", "update: {parameters: {gain: 1}}}\nconn", "update: {fmu: noisy.fmu}}\nconn"),
    ];
    for (coupling, (noisy, from, to)) in ["jacobi", "gauss-seidel", "gauss-seidel"].into_iter().zip(places) {
        let project = chain([&gain(100.0), &gain(1.0), &gain(1.0)]);
        Probe::gain().inputs(3).noise(10.0).write(project.path("noisy.fmu"));
        project.edit("w.yaml", from, to).edit("w.yaml", "modules:", &format!("coupling: {coupling}\nmodules:"));
        let report = diagnose(&project, "", 4);
        assert_eq!(names(&report["unrepeatable"]), [noisy]);
        assert!(report["reason"].as_str().unwrap().starts_with(&format!("{noisy} does not repeat itself")));
        assert!(names(&report["culprits"]).is_empty() && report.get("suspects").is_none(), "{report:#}");
        assert_statuses(&report, &[("a", "unknown")]);
    }
}

#[test]
fn noise_far_below_the_tolerance_is_a_warning() {
    let project = chain([&gain(2.0), &gain(1.0), &gain(1.0)]);
    Probe::gain().inputs(3).noise(1e-9).write(project.path("noisy.fmu"));
    project.edit("w.yaml", "source: {fmu: gain.fmu", "source: {fmu: noisy.fmu");
    let report = diagnose(&project, "", 0);
    assert_eq!(names(&report["culprits"]), ["a"]);
    assert!(names(&report["warnings"]).iter().any(|warning| warning.starts_with("source does not repeat itself")));
}

#[test]
fn there_must_be_something_to_compare() {
    let project = chain([&gain(2.0), &gain(1.0), &gain(1.0)]);
    project.edit("w.yaml", "kpis:\n  out: {value: final(c.y), tolerance: 0.01}", "");
    project.adioss("diagnose w.yaml").exits(2).says(&["w.yaml", "add `kpis`"]);
    let project = super::project("modules: {a: {fmu: gain.fmu}}\nkpis: {out: {value: final(a.y), tolerance: 1}}");
    project.adioss("diagnose w.yaml").exits(2).says(&["w.yaml has no update"]);
    project.adioss("diagnose w.yaml --budget -1").exits(2).says(&["number of runs"]);
    assert!(!project.path("adioss-out").exists());
}
