//! `baseline`, `regress`, `accept` and `compare`.

use super::snapshot;
use crate::gates::{approved_plant, lose_store, plant};
use crate::probe::{Fault, Probe};

const REGRESS: &str = "regress w.yaml";
const ACCEPT: &str = "accept w.yaml --module tank --candidate new.fmu --scenario high";

fn rebuilt(probe: Probe) -> Vec<u8> {
    probe.file("notes.txt", "rebuilt", 0o644).bytes()
}

fn wider_tank() -> Vec<u8> {
    Probe::integrator().hidden_gain(1.1).only_above(2.0).bytes()
}

#[test]
fn baseline() {
    let project = plant();
    project.edit("w.yaml", "0.1%}", "0.1%, max: 10, expect: {change: [1, 2], reason: larger}}");
    snapshot("baseline", &project, "baseline w.yaml --reason agreed");
    project.edit("w.yaml", "pump.fmu}", "pump.fmu, update: {parameters: {gain: 2}}}");
    snapshot("baseline_of_one_scenario", &project, "baseline w.yaml --scenario low");
}

#[test]
fn regress_passes() {
    let project = approved_plant();
    snapshot("regress_unchanged", &project, REGRESS);
    project.write("pump.fmu", rebuilt(Probe::gain())).edit("w.yaml", "0.1%", "1%");
    project.edit("w.yaml", "  low: {inputs: low.csv}", "  short: {inputs: high.csv, stop: 2}");
    snapshot("regress_rebuilt_and_laxer", &project, REGRESS);
    let project = approved_plant();
    project.write("tank.fmu", wider_tank()).edit("w.yaml", "0.1%}", "0.1%, expect: {reason: wider, change: [1, 2]}}");
    snapshot("regress_intended", &project, REGRESS);
}

#[test]
fn regress_fails() {
    let project = approved_plant();
    project.edit("w.yaml", "0.1%}", "0.1%, max: 10}\nsignals: {tank.y: {tolerance: 0.5}}");
    snapshot("regress_requirement", &project, REGRESS);
    snapshot(
        "regress_explained",
        project.write("tank.fmu", wider_tank()).write("pump.fmu", rebuilt(Probe::gain())),
        REGRESS,
    );
}

#[test]
fn regress_names_new_wiring() {
    let project = approved_plant();
    let low = "regress w.yaml --scenario low";
    snapshot(
        "regress_rewired",
        project.edit("w.yaml", "pump.y -> tank.u", "{from: pump.y, to: tank.u, factor: 2}"),
        low,
    );
    snapshot("regress_rewired_and_updated", project.write("pump.fmu", Probe::gain().hidden_gain(1.1).bytes()), low);
    let project = approved_plant();
    project.edit("w.yaml", "connections:", "  gauge: {fmu: tank.fmu}\nconnections:\n  - tank.y -> gauge.u");
    snapshot("regress_unreferenced", project.edit("w.yaml", "kpis:", "kpis:\n  reading: {value: final(gauge.y)}"), low);
}

#[test]
fn regress_finds_a_change_outside_the_files() {
    let project = plant();
    project.write("service", "1").write("pump.fmu", Probe::gain().outside_gain(&project.path("service")).bytes());
    project.edit("w.yaml", "kpis:", "signals: {tank.y: {tolerance: 0.1}}\nkpis:").adioss("baseline w.yaml").exits(0);
    let low = "regress w.yaml --scenario low";
    snapshot("regress_outside", project.write("service", "2"), low);
    lose_store(&project);
    snapshot("regress_outside_without_store", &project, low);
}

#[test]
fn regress_converts_units() {
    let project = plant();
    project.write("tank.fmu", Probe::integrator().unit("y", "m").bytes()).adioss("baseline w.yaml").exits(0);
    project.write("tank.fmu", Probe::integrator().start("gain", 100.0).unit("y", "cm").bytes());
    snapshot("regress_new_unit", &project, "regress w.yaml --scenario low");
}

#[test]
fn regress_cannot_compare() {
    let project = plant();
    snapshot("regress_no_baseline", &project, REGRESS);
    project.write("tank.fmu", Probe::integrator().fault(Fault::Error, 4.5).bytes()).adioss("baseline w.yaml").exits(0);
    snapshot("regress_misfit", project.write("tank.fmu", Probe::integrator().rename("u", "inflow").bytes()), REGRESS);
    project.write("tank.fmu", Probe::integrator().fault(Fault::Error, 2.0).bytes());
    snapshot("regress_today_fails", &project, REGRESS);
    project.write("tank.fmu", Probe::integrator().start("gain", -1.0).bytes());
    snapshot("regress_no_value", project.edit("w.yaml", "final(tank.y)", "sqrt(final(tank.y))"), REGRESS);
    project.write("low.csv", "time,demand\n0,1\n5,1\n").edit("w.yaml", "low.csv}", "low.csv, stop: 5}");
    snapshot("regress_approved_fails", &project, REGRESS);
}

#[test]
fn accept() {
    let project = plant();
    // Processor time is the one check that a busy machine could fail.
    project.edit("w.yaml", "kpis:", "accept: {max_cpu_ratio: 1e9}\nsignals: {tank.y: {tolerance: 0.5}}\nkpis:");
    let tank = Probe::integrator;
    for (name, candidate) in [
        ("accepted", tank().bytes()),
        ("accepted_with_warnings", tank().restore_lies().bytes()),
        ("rejected_for_results", wider_tank()),
        ("rejected_for_interface", tank().rename("y", "height").bytes()),
        ("rejected_for_a_failure", tank().fault(Fault::Error, 2.0).bytes()),
    ] {
        snapshot(name, project.write("new.fmu", candidate), ACCEPT);
    }
    snapshot(
        "accept_reference_fails",
        project.write("pump.fmu", Probe::gain().fault(Fault::Error, 1.0).bytes()),
        ACCEPT,
    );
}

#[test]
fn compare() {
    let project = plant();
    project.write("actual.csv", "time,demand,extra\n0,1,0\n4,1.5,0\n5,1,0\n");
    snapshot("compare_passed", &project, "compare low.csv actual.csv --tolerance 0.6");
    snapshot("compare_failed", &project, "compare actual.csv low.csv --tolerance 0.1");
}
