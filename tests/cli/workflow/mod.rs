//! Mistakes in a workflow file: exit 2, the line, and the mend.

mod carried;
mod criteria;
mod hints;
mod maps;
mod parameters;
mod restated;
mod tables;
mod units;
mod until;

use crate::probe::Probe;
use crate::support::{Project, Ran, shipped};

const SOUND: &str = "\
format: 1
time: {stop: 2, step: 0.5}
modules:
  pump:
    fmu: gain.fmu
    parameters: {gain: 2}
    update: {parameters: {gain: 3}}
  tank: {fmu: gain.fmu}
connections:
  - inputs.flow -> pump.u
  - pump.y -> tank.u
scenarios:
  day: {inputs: day.csv}
kpis:
  level: {value: max(tank.y), tolerance: 1%}
";

fn project() -> Project {
    let project = Project::new();
    project.write("gain.fmu", Probe::gain().bytes()).write("day.csv", "time,flow\n0,1\n2,3\n").write("w.yaml", SOUND);
    project.write("renamed.fmu", Probe::gain().rename("y", "y_out").rename("gain", "k").bytes());
    project
}

#[track_caller]
fn refused(project: &Project, from: &str, to: &str) -> Ran {
    project.write("w.yaml", SOUND).edit("w.yaml", from, to).adioss("check w.yaml").exits(2)
}

#[test]
fn each_mistake_is_reported_once_at_its_line() {
    let project = project();
    for (from, to, line, mend) in [
        ("format: 1", "format: 2\nnovelty: 1", 1, "update adioss"),
        ("step: 0.5", "stpe: 0.5", 2, "did you mean `step`?"),
        ("step: 0.5", "step: 0.3", 2, "use 1.8 or 2.1"),
        ("step: 0.5", "step: 0", 2, "greater than 0"),
        ("step: 0.5", "step: 500 ms", 2, "plain number"),
        (", step: 0.5", "", 2, "lacks the key `step`"),
        ("modules:", "coupling: gauss_seidel\nmodules:", 3, "did you mean `gauss-seidel`?"),
        ("    fmu: gain.fmu", "    fmu: gian.fmu", 5, "did you mean `gain.fmu`?"),
        ("    fmu: gain.fmu", "    fmu: day.csv", 5, "day.csv"),
        ("    fmu: gain.fmu", "    fmu: [a]", 5, "found a list"),
        ("{gain: 2}", "{gian: 2}", 6, "did you mean `gain`?"),
        ("{gain: 2}", "{gain: .inf}", 6, "not finite"),
        ("{gain: 2}", "{gain: fast}", 6, "takes a number"),
        ("{gain: 2}", "{gain: 2, gain: 3}", 6, "given twice"),
        ("{gain: 3}", "{gian: null}", 7, "did you mean `gain`?"),
        ("{gain: 3}}", "{gain: 3}, with: [tank]}", 7, "not another module with an update"),
        ("{parameters: {gain: 3}}", "{fmu: renamed.fmu, rename: {gain: k}}", 11, "rename: {y: NEW_NAME}"),
        ("{parameters: {gain: 3}}", "{fmu: renamed.fmu, rename: {y: y_out}}", 6, "{gain: null}"),
        ("tank: {fmu: gain.fmu}", "tank: {fmu: gain.fmu, step: 0.2}", 8, "whole multiple"),
        ("tank: {fmu: gain.fmu}", "tank: {fmu: gain.fmu, isolate: yes}", 8, "`true` or `false`"),
        ("tank: {fmu: gain.fmu}", "tank: gain.fmu", 8, "{fmu: ...}"),
        ("connections:", "  doe: {fmu: gain.fmu}\nconnections:", 9, "another name"),
        ("inputs.flow", "inputs.flwo", 10, "did you mean `flow`?"),
        ("pump.y ->", "pmup.y ->", 11, "did you mean `pump`?"),
        ("pump.y -> tank.u", "pump.y -> tank.y", 11, "must end at an input"),
        ("pump.y -> tank.u", "pump.y to tank.u", 11, "source.output -> module.input"),
        ("scenarios:", "  - tank.y -> pump.u\nscenarios:", 12, "two sources"),
        ("day.csv}", "day.csv, stop: 3}", 13, "ends at 2 s"),
        ("day.csv}", "day.csv, parameters: {tank.gian: 1}}", 13, "did you mean `gain`?"),
        ("max(tank.y)", "max(tank.gian)", 15, "did you mean `tank.gain`?"),
        ("max(tank.y)", "'at(tank.y, 9)'", 15, "runs from 0 to 2 s"),
        ("tolerance: 1%", "tolerance: 0,1", 15, "decimals with a point"),
        ("  level", "\tlevel", 15, "not tabs"),
    ] {
        let ran = refused(&project, from, to).says(&[&format!("error: w.yaml:{line}:"), mend]);
        assert_eq!(ran.stderr.matches("w.yaml:").count(), 1, "{}", ran.stderr);
    }
}

#[test]
fn mistakes_of_every_kind_come_at_once() {
    let project = project();
    project.edit("w.yaml", "parameters: {gain: 2}", "paramters: {gian: 2}").edit("w.yaml", "tank.u", "tank.v");
    project.edit("w.yaml", "tolerance: 1%", "tolerance: -1").edit("w.yaml", "inputs.flow", "inputs.wind");
    let report = project.adioss("check w.yaml --json").exits(2).says(&["has 5 mistakes"]).json();
    let lines: Vec<_> =
        report["errors"].as_array().unwrap().iter().map(|error| error["line"].as_u64().unwrap()).collect();
    assert_eq!(lines, [6, 6, 10, 11, 15]);
}

#[test]
fn files_that_are_no_workflow_are_refused() {
    let project = project();
    let deep = format!("time: {}{}", "[".repeat(5000), "]".repeat(5000));
    let laughs: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{m}, *a{m}, *a{m}]\n", m = n - 1)).collect();
    for text in ["", "just words", "- a\n- list", &deep, &format!("a0: &a0 [x]\n{laughs}"), &"#".repeat(17 << 20)] {
        project.write("w.yaml", text).adioss("run w.yaml").exits(2).says(&["w.yaml"]);
    }
    project.adioss("run gain.fmu").exits(2).says(&["adioss init"]);
    project.adioss("run absent.yaml").exits(2).says(&["absent.yaml"]);
}

#[test]
fn a_file_saved_on_windows_gives_the_same_result() {
    let project = project();
    project.write("my fmus/gain.fmu", Probe::gain().bytes());
    let text = format!("# \u{e9}t\u{e9}\n{SOUND}").replace("gain.fmu", "my fmus\\gain.fmu").replace('\n', "\r\n");
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin: Vec<u8> = text.chars().map(|letter| letter as u8).collect();
    for bytes in [format!("\u{feff}{text}").into_bytes(), utf16, latin] {
        project.write("w.yaml", bytes).adioss("run w.yaml").exits(0).says(&["level = 4"]);
    }
}

#[test]
fn unknown_names_on_the_command_line_get_the_nearest() {
    let project = project();
    project.adioss("run w.yaml --update pupm").exits(2).says(&["did you mean `pump`?"]);
    project.adioss("run w.yaml --scenario dya").exits(2).says(&["did you mean `day`?"]);
    project.adioss("run w.yaml -o day.csv").exits(2).says(&["which this command reads"]);
    project.edit("w.yaml", "    update: {parameters: {gain: 3}}\n", "");
    project.adioss("run w.yaml --update all").exits(2).says(&["has no update"]);
}

#[test]
fn an_unconnected_input_is_warned_of_unless_it_has_a_value() {
    let project = project();
    project
        .edit("w.yaml", "  - pump.y -> tank.u\n", "")
        .adioss("check w.yaml")
        .exits(0)
        .says(&["`tank.u` is unconnected"]);
    project.edit("w.yaml", "tank: {", "tank: {parameters: {u: 7}, ");
    assert_eq!(project.adioss("run w.yaml").exits(0).says(&["level = 7"]).stderr, "");
}

#[test]
fn a_connection_that_an_update_brings_needs_both_ends() {
    let project = project();
    project.write("two.fmu", Probe::gain().inputs(2).bytes()).write("told.fmu", Probe::gain().introspection().bytes());
    project.edit("w.yaml", "{parameters: {gain: 3}}", "{fmu: told.fmu}").edit("w.yaml", "{stop", "{start: 1, stop");
    project.edit("w.yaml", "tank: {", "tank: {update: {fmu: two.fmu, connections: [pump.started -> tank.u2]}, ");
    project.adioss("run w.yaml").exits(0).says(&["level = 4"]);
    project.adioss("run w.yaml --update all").exits(0).says(&["level = 5"]);
    project.adioss("run w.yaml --update tank").exits(2).says(&["update the two together"]);
}

#[test]
fn the_shipped_schema_is_the_programs() {
    let printed = Project::new().adioss("schema").exits(0).stdout;
    let file = std::fs::read_to_string(shipped("workflow.schema.json")).unwrap();
    assert!(printed == file, "run `adioss schema > workflows/workflow.schema.json`");
}

#[test]
fn every_scenario_runs_in_every_variant_and_its_own_parameters_prevail() {
    let project = crate::gates::plant();
    project.edit("w.yaml", "high.csv}", "high.csv, parameters: {pump.gain: 10}}");
    project.edit("w.yaml", "kpis:", "variants:\n  plain: {}\n  big: {parameters: {pump.gain: 2, tank.gain: 3}}\nkpis:");
    let levels = |flags: &str| -> Vec<(String, i64)> {
        let report = project.adioss(&format!("run w.yaml --json {flags}")).exits(0).json();
        let level = |kpi: &serde_json::Value| {
            (kpi["scenario"].as_str().unwrap().into(), kpi["value"].as_f64().unwrap().round() as i64)
        };
        report["kpis"].as_array().unwrap().iter().map(level).collect()
    };
    let all = [("plain/low", 4), ("plain/high", 120), ("big/low", 24), ("big/high", 360)]
        .map(|(name, level)| (name.to_owned(), level));
    assert_eq!(levels(""), all);
    assert_eq!(levels("--scenario low --scenario big/high"), [0, 2, 3].map(|at| all[at].clone()));
    project.adioss("baseline w.yaml").exits(0);
    project.write("tank.fmu", Probe::integrator().hidden_gain(1.1).only_above(20.0).bytes());
    project.adioss("regress w.yaml").exits(1).says(&["update of tank explains", "big/high"]);
    project
        .edit("w.yaml", "tank.gain", "tank.gian")
        .adioss("check w.yaml")
        .exits(2)
        .says(&["w.yaml:13", "did you mean `gain`"]);
}

#[test]
fn record_takes_names_and_patterns() {
    let project = crate::gates::plant();
    project
        .edit("w.yaml", "kpis:", "record: [tank.gain, 'pump.*t']\nkpis:")
        .adioss("run w.yaml --scenario low -o t.csv")
        .exits(0);
    assert_eq!(project.csv("t.csv").names, ["time", "inputs.demand", "pump.y", "pump.offset", "tank.y", "tank.gain"]);
    project.adioss("baseline w.yaml").exits(0);
    project.adioss("regress w.yaml").exits(0);
    project.edit("w.yaml", "pump.*t", "pump.cell*").adioss("check w.yaml").exits(2).says(&["matches no variable"]);
}

#[test]
fn kpis_of_kpis_are_gated_and_a_mistake_of_units_needs_no_run() {
    let project = crate::gates::plant();
    let kpis = "kpis:\n  half: {value: when(tank.y > level / 2)}\n  early: {value: max(tank.y), where: time <= half, tolerance: 1%}";
    project.edit("w.yaml", "kpis:", kpis).adioss("baseline w.yaml").exits(0).says(&["low: half = 2"]);
    project.write("tank.fmu", Probe::integrator().hidden_gain(1.1).only_from(3.0).bytes());
    project.adioss("regress w.yaml").exits(1).says(&["update of tank explains the change in", "half"]);
    project.edit("w.yaml", "time <= half", "time <= 1").adioss("regress w.yaml").says(&["the KPI early was edited"]);

    project
        .write("tank.fmu", Probe::integrator().unit("y", "m").bytes())
        .write("pump.fmu", Probe::gain().unit("y", "kg").bytes());
    project
        .edit("w.yaml", "final(tank.y)", "final(tank.y - pump.y)")
        .adioss("check w.yaml")
        .exits(2)
        .says(&["compares m and kg"]);
}
