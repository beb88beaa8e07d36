//! Numbers whose unit is not written beside them.

use crate::probe::Probe;
use crate::support::{Project, assert_close};

/// One module, whose output is its input plus its offset.
const ADDER: &str = "\
time: {stop: 2, step: 1}
modules:
  m: {fmu: old.fmu, update: {fmu: new.fmu}}
connections: [inputs.x -> m.u]
scenarios:
  day: {inputs: day.csv}
kpis:
  out: {value: final(m.y), tolerance: 1%}
";

fn project(old: Probe, new: Probe) -> Project {
    let project = Project::new();
    project.write("old.fmu", old.bytes()).write("new.fmu", new.bytes());
    project.write("w.yaml", ADDER).write("day.csv", "time,x\n0,3\n2,3\n");
    project
}

/// Adds the module `bare`, whose ports have no unit.
fn add_bare_module(project: &Project) {
    project.write("bare.fmu", Probe::gain().bytes()).edit("w.yaml", "  m: {", "  bare: {fmu: bare.fmu}\n  m: {");
}

#[track_caller]
fn output(project: &Project, flags: &str) -> f64 {
    project.adioss(&format!("run w.yaml -o run.csv {flags}")).exits(0);
    project.csv("run.csv")["m.y"][2]
}

#[test]
fn a_value_for_both_versions_is_converted_to_the_updates_unit() {
    let project = project(Probe::gain().unit("offset", "t"), Probe::gain().unit("offset", "kg"));
    for (from, to) in
        [("old.fmu,", "old.fmu, parameters: {offset: 2},"), ("day.csv}", "day.csv, parameters: {m.offset: 2}}")]
    {
        project.write("w.yaml", ADDER).edit("w.yaml", from, to);
        project.adioss("check w.yaml").exits(0).says(&["takes `m.offset` in kg; the value in t is converted"]);
        assert_eq!([output(&project, ""), output(&project, "--update m")], [5.0, 2003.0]);
    }
}

#[test]
fn the_updates_own_value_is_in_its_own_unit() {
    let project = project(Probe::gain().unit("offset", "t"), Probe::gain().unit("offset", "m"));
    project.edit("w.yaml", "old.fmu,", "old.fmu, parameters: {offset: 2},");
    project.adioss("check w.yaml").exits(2).says(&["w.yaml:3:", "it is in t, but in m after the update"]);
    project.edit("w.yaml", "new.fmu}", "new.fmu, parameters: {offset: 2}}");
    assert_eq!(output(&project, "--update m"), 5.0);
}

#[test]
fn a_value_that_masks_a_new_default_is_warned_of() {
    let project = project(Probe::gain(), Probe::gain().start("gain", 2.0));
    assert_eq!(project.adioss("check w.yaml").exits(0).stderr, "");
    project.edit("w.yaml", "old.fmu,", "old.fmu, parameters: {gain: 1},");
    project.adioss("check w.yaml").exits(0).says(&["masks its new default: 1 -> 2"]);
}

#[test]
fn a_bare_column_is_in_the_unit_of_the_references_input() {
    let project = project(Probe::gain().unit("u", "kW"), Probe::gain().unit("u", "W"));
    assert_eq!([output(&project, ""), output(&project, "--update m")], [3.0, 3000.0]);
    add_bare_module(&project);
    project.edit("w.yaml", "-> m.u", "-> m.u, inputs.x -> bare.u");
    assert_eq!((output(&project, "--update m"), project.csv("run.csv")["bare.y"][2]), (3000.0, 3.0));
    assert_eq!(project.adioss("check w.yaml").exits(0).stderr, "");
    project.edit("w.yaml", "inputs.x -> m.u", "{from: inputs.x, to: m.u, convert_units: false}");
    project.adioss("check w.yaml").exits(0).says(&["both get the same number"]);
}

#[test]
fn a_connections_factor_and_offset_stay_in_the_references_unit() {
    let project = project(Probe::gain().unit("u", "degC"), Probe::gain().unit("u", "K"));
    project.edit("w.yaml", "inputs.x -> m.u", "{from: inputs.x, to: m.u, factor: 2, offset: 5}");
    assert_eq!(output(&project, ""), 11.0);
    assert_close(output(&project, "--update m"), 284.15, 1e-12);
}

#[test]
fn a_converted_value_can_meet_a_bound_exactly() {
    let bounded =
        Probe::gain().unit("offset", "K").edit(r#"unit="K""#, r#"unit="K" min="233.15""#).start("offset", 300.0);
    let project = project(Probe::gain().unit("offset", "degC"), bounded);
    project.edit("w.yaml", "old.fmu,", "old.fmu, parameters: {offset: -40},");
    assert_eq!(output(&project, "--update m"), 3.0 + 233.15);
}

#[test]
fn an_input_that_changes_its_unit_behind_a_bare_output_is_warned_of() {
    let project = project(Probe::gain().unit("u", "kW"), Probe::gain().unit("u", "W"));
    add_bare_module(&project);
    project.edit("w.yaml", "-> m.u", "-> bare.u, bare.y -> m.u");
    project.adioss("check w.yaml").exits(0).says(&["`bare.y` is not converted, so both get the same number"]);
}

#[test]
fn a_bare_input_behind_an_output_that_changes_its_unit_is_warned_of() {
    let project = project(Probe::gain().unit("y", "kW"), Probe::gain().unit("y", "W"));
    add_bare_module(&project);
    project.edit("w.yaml", "-> m.u", "-> m.u, m.y -> bare.u");
    project.adioss("check w.yaml").exits(0).says(&["`bare.u` takes `m.y` as a bare number in kW"]);
}

#[test]
fn celsius_that_is_defined_without_its_offset_is_still_celsius() {
    let defined = r#"<Unit name="degC"><BaseUnit K="1"/></Unit>"#;
    let celsius = Probe::gain().unit("y", "degC").edit(r#"<Unit name="degC"/>"#, defined);
    let project = project(Probe::gain().unit("u", "K"), Probe::gain());
    project.write("room.fmu", celsius.bytes()).edit("w.yaml", "  m: {", "  room: {fmu: room.fmu}\n  m: {");
    project.edit("w.yaml", "-> m.u", "-> room.u, room.y -> m.u");
    assert_close(output(&project, ""), 276.15, 1e-12);
    project.adioss("inspect room.fmu").exits(0).says(&["`degC` is defined without its factor or offset"]);
}

#[test]
fn check_lists_the_connections_whose_units_it_could_not_check() {
    let metres = || Probe::gain().unit("u", "m").unit("y", "m");
    let project = project(metres(), metres());
    add_bare_module(&project);
    project.edit("w.yaml", "-> m.u", "-> m.u, m.y -> bare.u");
    project
        .adioss("check w.yaml")
        .exits(0)
        .says(&["inputs.x -> m.u: the source has no unit", "m.y -> bare.u: the input"]);
    let listed = project.edit("day.csv", "x", "x [km]").adioss("check w.yaml --json").exits(0).json();
    let reason = "the input has no unit, and gets the number in m";
    assert_eq!(listed["unchecked_connections"], serde_json::json!([{"from": "m.y", "to": "bare.u", "reason": reason}]));
}

#[test]
fn run_marks_a_kpi_that_breaks_its_limits() {
    let project = project(Probe::gain(), Probe::gain());
    project
        .edit("w.yaml", "1%}", "1%, min: 1, max: 2}")
        .adioss("run w.yaml")
        .exits(0)
        .says(&["above its maximum of 2"]);
    let kpi = &project.adioss("run w.yaml --json").exits(0).json()["kpis"][0];
    assert_eq!([&kpi["min"]["met"], &kpi["max"]["met"]], [true, false]);
    project.edit("w.yaml", "min: 1, max: 2", "min: 4").adioss("run w.yaml").exits(0).says(&["below its minimum of 4"]);
}

#[test]
fn a_parameter_without_a_value_is_refused_and_null_is_not() {
    let project = project(Probe::gain(), Probe::gain());
    for (from, to) in [
        ("old.fmu,", "old.fmu, parameters: {offset: VALUE},"),
        ("old.fmu,", "old.fmu, parameters: [{offset: 2}, {offset: VALUE}],"),
        ("new.fmu}", "new.fmu, parameters: {offset: VALUE}}"),
        ("{inputs: day.csv}", "\n    inputs: day.csv\n    parameters:\n      m.offset: VALUE\n      m.gain: 1"),
    ] {
        let with = |value| project.write("w.yaml", ADDER).edit("w.yaml", from, &to.replace("VALUE", value));
        with("").adioss("check w.yaml").exits(2).says(&["offset` has no value"]);
        assert_eq!([output(with("null"), ""), output(with("~"), "--update m")], [3.0; 2]);
    }
    project.write("w.yaml", ADDER).edit("w.yaml", "old.fmu,", "old.fmu, parameters: p.yaml,");
    project
        .write("p.yaml", "gain: 1\noffset:\n")
        .adioss("check w.yaml")
        .exits(2)
        .says(&["line 2: `offset` has no value"]);
}
