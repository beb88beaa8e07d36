//! Runs that end when something happens, and tables that are played again.

use serde_json::json;

use crate::probe::{Fault, Probe};
use crate::support::{Project, assert_close};

/// The tank fills by 1 a second, and so is full after 10 s. The gauge only shows its level.
const FILLING: &str = "\
time: {step: 0.125}
coupling: gauss-seidel
modules:
  pump: {fmu: gain.fmu, update: {parameters: {gain: 1}}}
  tank: {fmu: tank.fmu, update: {parameters: {gain: 1}}}
  gauge: {fmu: gain.fmu, update: {parameters: {gain: 1}}}
connections: [inputs.flow -> pump.u, pump.y -> tank.u, tank.y -> gauge.u]
scenarios:
  fill: {inputs: flow.csv, repeat: true, until: tank.y >= 10, stop: 1000}
kpis:
  full: {value: final(time), tolerance: 0.2}
";

fn filling() -> Project {
    let project = Project::new();
    project.write("gain.fmu", Probe::gain().bytes()).write("tank.fmu", Probe::integrator().bytes());
    project.write("w.yaml", FILLING).write("flow.csv", "time,flow\n0,1\n1,1\n");
    project
}

fn update(project: &Project, module: &str, gain: f64) {
    let line =
        project.read("w.yaml").lines().find(|line| line.starts_with(&format!("  {module}:"))).unwrap().to_owned();
    project.edit("w.yaml", &line, &line.replace("gain: 1}", &format!("gain: {gain}}}")));
}

#[test]
fn a_run_ends_at_the_first_row_where_its_condition_holds() {
    let project = filling();
    let report = project.adioss("run w.yaml -o run.csv --json").exits(0).json();
    assert_eq!((project.csv("run.csv")["tank.y"].len(), &report["kpis"][0]["value"]), (81, &json!(10.0)));
    assert_eq!(report["cost"]["runs"], 1.0);
    project.edit("w.yaml", ">= 10", ">= 0").adioss("run w.yaml -o run.csv").exits(0);
    assert_eq!(project.csv("run.csv")["time"], [0.0]);
    project.adioss("diagnose w.yaml").exits(2).says(&["holds at the start"]);
}

#[test]
fn a_table_is_played_again_from_its_start() {
    let project = filling();
    project.write("flow.csv", "time,flow\n0,0\n0.3,0.6\n0.75,1.5\n").adioss("run w.yaml -o run.csv").exits(0);
    let table = project.csv("run.csv");
    assert!(table["time"].len() > 100);
    table["time"]
        .iter()
        .zip(&table["inputs.flow"])
        .for_each(|(time, flow)| assert_close(*flow, 2.0 * (time % 0.75), 1e-12));
    project.edit("w.yaml", "repeat: true, ", "").adioss("check w.yaml").exits(2).says(&["`repeat: true`"]);
}

#[test]
fn a_run_that_reaches_its_stop_first_has_failed_and_its_cause_is_found() {
    let project = filling();
    update(&project, "pump", 0.001);
    update(&project, "gauge", 2.0);
    let report = project.adioss("diagnose w.yaml --json").exits(3).json();
    assert_eq!((&report["culprits"], &report["failure"]["module"]), (&json!(["pump"]), &json!("tank")));
    project.adioss("run w.yaml --update pump").exits(3).says(&["at 1000 s", "had not met `until: tank.y >= 10`"]);
}

#[test]
fn mixes_that_end_earlier_and_later_than_both_sides_get_their_own_lengths() {
    let project = filling();
    update(&project, "pump", 0.25);
    update(&project, "tank", 2.0);
    update(&project, "gauge", 3.0);
    project.edit("w.yaml", "kpis:", "signals:\n  pump.y: {tolerance: 0.1}\nkpis:");
    let report = project.adioss("diagnose w.yaml --json --budget 30").exits(0).json();
    assert_eq!(report["culprits"], json!(["pump", "tank"]));
    // W0 takes 10 s, the pump alone 40, the tank alone 5, and both 20.
    assert_eq!(report["kpis"][0]["shares"], json!({"pump": 22.5, "tank": -12.5}));
    assert!((5.0..30.0).contains(&report["cost"]["runs"].as_f64().unwrap()), "{}", report["cost"]);
    let bundle = report["modules"]["tank"]["bundle"].as_str().unwrap();
    project.adioss(&format!("run {bundle}/workflow.yaml --update all -o again.csv")).exits(0);
    assert_eq!(project.csv("again.csv")["tank.y"].last(), Some(&20.0));
    project.adioss(&format!("compare {bundle}/actual.csv again.csv --tolerance 0")).exits(0);
}

#[test]
fn a_tube_holds_for_as_long_as_both_runs_last() {
    let project = filling();
    project.edit("w.yaml", "tolerance: 0.2}", "tolerance: 6}\nsignals:\n  pump.y: {tolerance: 0.01}");
    project.write("fast.fmu", Probe::integrator().start("gain", 2.0).bytes());
    project.adioss("baseline w.yaml").exits(0);
    project.edit("w.yaml", "tank.fmu", "fast.fmu").adioss("regress w.yaml").exits(0);
    let report = project.edit("w.yaml", "tolerance: 6", "tolerance: 4").adioss("regress w.yaml --json").exits(1).json();
    assert_eq!(report["culprits"], json!(["tank"]));
    project.edit("w.yaml", "fast.fmu", "tank.fmu").edit("w.yaml", ">= 10", ">= 9");
    project.adioss("regress w.yaml").exits(0).says(&["fill now ends at 9 s", "scenario:fill has changed"]);
}

#[test]
fn the_end_that_an_fmu_asks_for_is_taken_and_a_change_in_it_is_diagnosed() {
    for keys in ["", "step: 0.0625, ", "isolate: true, "] {
        let project = filling();
        project.write("old.fmu", Probe::gain().fault(Fault::End, 3.05).bytes());
        project.write("new.fmu", Probe::gain().fault(Fault::End, 5.0).bytes());
        project.edit("w.yaml", "tank.y >= 10", "end");
        project.adioss("run w.yaml").exits(3).says(&["had not asked for the end"]);
        let gauge = format!("gauge: {{{keys}fmu: old.fmu, update: {{fmu: new.fmu}}}}");
        project.edit("w.yaml", "gauge: {fmu: gain.fmu, update: {parameters: {gain: 1}}}", &gauge);
        update(&project, "pump", 2.0);
        let report = project.adioss("diagnose w.yaml --json").exits(0).json();
        assert_eq!(report["culprits"], json!(["gauge"]), "{report:#}");
        assert_eq!(report["kpis"][0]["reference"], 3.125);
        assert!((5.0..=5.125).contains(&report["kpis"][0]["updated"].as_f64().unwrap()));
    }
}

#[test]
fn mistakes_in_a_condition_are_found_without_a_run() {
    for (until, part) in [
        ("tank.z > 1", "no scalar variable `z`"),
        ("max(tank.y) > 1", "one instant"),
        ("time > 5", "use `stop`"),
        ("tank.y > inputs.level", "no column `level`"),
        ("tank.y = 1", "`==`"),
    ] {
        filling().edit("w.yaml", "tank.y >= 10", until).adioss("check w.yaml").exits(2).says(&["w.yaml:9:", part]);
    }
}

#[test]
fn a_tube_says_how_far_it_was_compared_and_needs_half_of_the_run() {
    let project = filling();
    project.edit("w.yaml", "tolerance: 0.2}", "tolerance: 100}\nsignals:\n  pump.y: {tolerance: 0.01}");
    project.adioss("baseline w.yaml").exits(0);
    project.write("tank.fmu", Probe::integrator().start("gain", 1.25).bytes());
    project.adioss("regress w.yaml --quiet").exits(0).says(&["fill now ends at 8 s and not at 10 s"]);
    project.write("tank.fmu", Probe::integrator().start("gain", 4.0).bytes());
    project.adioss("regress w.yaml").exits(1).says(&["pump.y has no value for some or all of the scenario fill"]);
}

#[test]
fn an_update_that_only_moves_the_end_is_not_blamed_for_a_tube() {
    for gain in [0.9, 1.1] {
        let project = filling();
        project.edit("w.yaml", "tank.y -> gauge.u", "inputs.flow -> gauge.u");
        project.edit("w.yaml", "tolerance: 0.2}", "tolerance: 5}\nsignals:\n  gauge.y: {tolerance: 0.01}");
        update(&project, "tank", gain);
        update(&project, "gauge", 2.0);
        assert_eq!(project.adioss("diagnose w.yaml --json").exits(0).json()["culprits"], json!(["gauge"]));
    }
}

#[test]
fn an_fmu_that_asks_for_the_end_is_a_suspect_though_no_kpi_reads_it() {
    let project = filling();
    project.write("old.fmu", Probe::gain().fault(Fault::End, 3.05).bytes());
    project.write("new.fmu", Probe::gain().fault(Fault::End, 5.05).bytes());
    project.write("rebuilt.fmu", Probe::integrator().file("notes.txt", "rebuilt", 0o644).bytes());
    project.edit("w.yaml", "tank.y >= 10", "end").edit("w.yaml", "final(time)", "final(tank.y)");
    project.edit(
        "w.yaml",
        "gauge: {fmu: gain.fmu, update: {parameters: {gain: 1}}}",
        "gauge: {fmu: old.fmu, update: {fmu: new.fmu}}",
    );
    project.edit("w.yaml", "tank.fmu, update: {parameters: {gain: 1}}", "tank.fmu, update: {fmu: rebuilt.fmu}");
    assert_eq!(project.adioss("diagnose w.yaml --json").exits(0).json()["culprits"], json!(["gauge"]));
}

#[test]
fn a_delivery_that_never_gets_there_is_the_first_to_fail() {
    let project = filling();
    project.edit("w.yaml", "tank.fmu, update: {parameters: {gain: 1}}", "tank.fmu");
    project.write("1.fmu", Probe::integrator().file("notes.txt", "rebuilt", 0o644).bytes());
    project.write("2.fmu", Probe::integrator().start("gain", 0.001).bytes());
    let bisect = "bisect w.yaml --module tank 1.fmu 2.fmu";
    assert_eq!(project.adioss(&format!("{bisect} --json")).exits(0).json()["first_failing"], "2.fmu");
    project.adioss(bisect).exits(0).says(&["had not met `until"]);
}
