//! `diagnose` and `detect`.

use super::{snapshot, snapshot_without};
use crate::diagnose::{chain, gain};
use crate::probe::{Fault, Probe};
use crate::support::Project;

const DIAGNOSE: &str = "diagnose w.yaml";
/// For results with random noise in them.
const NUMBERS: [(&str, &str); 2] = [(r"[-+]?\b\d+(\.\d+)?(e-?\d+)?\b", "#"), (" {2,}", " ")];
/// The detectors' statistics, which have their own tests.
const DETECTORS: [(&str, &str); 1] = [(r#"(?s)\n  "detectors": \[.*?\n  \]"#, "\n  \"detectors\": [...]")];

fn switchable(updates: [&str; 3]) -> Project {
    let project = chain(updates);
    project.edit("w.yaml", "time: {stop: 2, step: 0.1}", "time: {stop: 16, step: 0.1}\ndoe: {block: 5}");
    project
}

#[test]
fn explained() {
    let project = chain(["{fmu: new.fmu}", &gain(1.001), &gain(0.8)]);
    Probe::gain().inputs(3).hidden_gain(1.1).write(project.path("new.fmu"));
    project.edit("w.yaml", "kpis:", "signals: {c.y: {tolerance: 0.05}}\nkpis:");
    snapshot("explained", &project, DIAGNOSE);
    snapshot("check", &project, "check w.yaml");
    snapshot("explained_by_a_group", &chain(["{parameters: {gain: 4}, with: [b]}", &gain(0.5), &gain(1.0)]), DIAGNOSE);
    snapshot("explained_only_together", &chain([&gain(1.006), &gain(1.006), &gain(1.0)]), DIAGNOSE);
    snapshot("explained_beside_cancelling", &chain([&gain(1000.0), &gain(0.001), &gain(1.1)]), DIAGNOSE);
}

#[test]
fn no_discrepancy() {
    snapshot("no_discrepancy", &chain([&gain(2.0), &gain(0.5), &gain(1.0)]), DIAGNOSE);
}

#[test]
fn unconfirmed() {
    let project = switchable([&gain(1.5), &gain(1.001), &gain(1.0)]);
    snapshot("unconfirmed", &project, "diagnose w.yaml --method one-at-a-time --no-confirm");
    snapshot_without(&DETECTORS, "unconfirmed_by_nodyn", project.seal(), "diagnose w.yaml --method nodyn --no-confirm");
    project.adioss("diagnose w.yaml --method nodyn --no-confirm --tables").exits(0);
    let detect = "detect --switched adioss-out/switched.csv --replay adioss-out/replay.csv";
    snapshot_without(&DETECTORS, "detect", &project, detect);
}

#[test]
fn inconclusive() {
    let project = chain([&gain(1.5), &gain(1.001), &gain(0.8)]);
    snapshot("budget_below_two_runs", &project, "diagnose w.yaml --budget 1");
    snapshot("budget_spent", &project, "diagnose w.yaml --budget 3.2");
    let project = chain([&gain(2.0), "{fmu: above.fmu}", &gain(1.001)]);
    Probe::gain().inputs(3).hidden_gain(1.1).only_above(1.5).write(project.path("above.fmu"));
    snapshot("suspects_fail_the_proof", &project, "diagnose w.yaml --method one-at-a-time");
    let project = switchable([&gain(1.5), &gain(1.0), &gain(1.0)]);
    snapshot("detectors_over_budget", &project, "diagnose w.yaml --method nodyn --budget 2");
    snapshot("detectors_left_out", project.seal(), "diagnose w.yaml --budget 5");
}

#[test]
fn unrepeatable() {
    let project = chain([&gain(1e6), &gain(1.0), &gain(1.0)]);
    Probe::gain().inputs(3).noise(10.0).write(project.path("noisy.fmu"));
    project.edit("w.yaml", "source: {fmu: gain.fmu", "source: {fmu: noisy.fmu");
    snapshot_without(&NUMBERS, "unrepeatable", &project, DIAGNOSE);
}

#[test]
fn failed() {
    let project = chain([&gain(1.1), "{fmu: failing.fmu}", &gain(1.0)]);
    Probe::gain().inputs(3).fault(Fault::Error, 1.0).write(project.path("failing.fmu"));
    snapshot("w1_fails", &project, DIAGNOSE);
    snapshot("w0_fails", project.edit("w.yaml", "source: {fmu: gain.fmu", "source: {fmu: failing.fmu"), DIAGNOSE);
    let project = chain([&gain(-1.0), &gain(1.0), &gain(1.0)]);
    snapshot("w1_has_no_value", project.edit("w.yaml", "final(c.y)", "sqrt(final(c.y))"), DIAGNOSE);
    snapshot("w0_has_no_value", project.edit("w.yaml", "sqrt(", "sqrt(-"), DIAGNOSE);
    // The idle twin of the second module overflows on what the first update gives it.
    let project = switchable(["{parameters: {gain: 1e300}, with: [b]}", &gain(1e-290), &gain(1.1)]);
    project.edit("w.yaml", "b: {fmu: gain.fmu,", "b: {fmu: gain.fmu, handover: twin, parameters: {gain: 1e10},");
    project.edit("w.yaml", "final(c.y)", "final(c.y) / 1e10");
    snapshot("switched_run_fails", &project, "diagnose w.yaml --method nodyn");
}
