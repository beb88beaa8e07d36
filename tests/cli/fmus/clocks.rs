//! FMI 3's clocks, on the FMU of `fmus/probe/clocks.c`.

use super::{fed, judged, table};
use crate::probe::with_clocks;
use crate::support::{Project, assert_close};

const STEPPED: &str = r#"CoSimulation hasEventMode="true" canHandleVariableCommunicationStepSize="true""#;
const INTERFACES: [&str; 2] = [STEPPED, "ModelExchange"];

/// At each tick of `tick`: `y = gain * u`, `count` rises, and `sum` adds the time. `every_other` ticks with every second.
///
/// Unless `attributes` give it, the interval is the parameter `interval`, 0.25, and a periodic clock's shift is 0.125.
/// A changing clock doubles its interval at each tick, and a countdown starts when `arm` changes.
fn fmu(interface: &str, variability: &str, attributes: &str) -> Vec<u8> {
    with_clocks(&description(interface, variability, attributes))
}

/// With a clock that ticks every second, and one of the traits of `clocks.c`.
fn with_trait(interface: &str, name: &str) -> String {
    description(interface, "constant", r#"intervalDecimal="1""#)
        .replace(r#"Token="constant""#, &format!(r#"Token="{name}""#))
}

fn description(interface: &str, variability: &str, attributes: &str) -> String {
    let discrete = r#"variability="discrete" causality="#;
    let tunable = r#"causality="parameter" variability="tunable""#;
    format!(
        r#"<fmiModelDescription fmiVersion="3.0" modelName="clocks" instantiationToken="{variability}">
        <{interface} modelIdentifier="clocks" canGetAndSetFMUState="true"/>
        <ModelVariables>
        <Float64 name="time" valueReference="0" causality="independent"/>
        <Float64 name="u" valueReference="1" {discrete}"input" start="0" clocks="10"/>
        <Float64 name="y" valueReference="2" {discrete}"output" clocks="10"/>
        <Float64 name="sum" valueReference="3" {discrete}"output"/>
        <Float64 name="count" valueReference="4" {discrete}"output"/>
        <Float64 name="gain" valueReference="5" {tunable} start="1"/>
        <Float64 name="interval" valueReference="6" {tunable} start="0.25"/>
        <Float64 name="arm" valueReference="7" {discrete}"input" start="0"/>
        <Clock name="tick" valueReference="10" causality="input" intervalVariability="{variability}" {attributes}/>
        <Clock name="every_other" valueReference="11" causality="output" intervalVariability="triggered"/>
        </ModelVariables><ModelStructure/></fmiModelDescription>"#
    )
}

fn project(fmu: Vec<u8>, keys: &str) -> Project {
    let project = Project::new();
    project.write("m.fmu", fmu);
    project.write("w.yaml", format!("time: {{stop: 2, step: 0.5}}\nmodules:\n  m: {{fmu: m.fmu, {keys}}}\n"));
    project
}

#[track_caller]
fn assert_ticks(project: &Project, module: &str, ticks: &[f64]) {
    let table = table(project, "");
    for (row, time) in table["time"].iter().enumerate() {
        let past = || ticks.iter().filter(|tick| *tick <= time);
        assert_eq!(table[&format!("{module}.count")][row], past().count() as f64, "at {time} s");
        assert_close(table[&format!("{module}.sum")][row], past().sum(), 1e-12);
    }
}

#[test]
fn each_kind_of_time_based_clock_ticks_at_its_times() {
    let described = r#"intervalDecimal="0.4" shiftDecimal="0.1""#;
    let kinds: [(&str, &str, &[f64]); 6] = [
        ("constant", described, &[0.1, 0.5, 0.9, 1.3, 1.7]),
        ("tunable", described, &[0.1, 0.5, 0.9, 1.3, 1.7]),
        ("fixed", "", &[0.125, 0.375, 0.625, 0.875, 1.125, 1.375, 1.625, 1.875]),
        ("changing", "", &[0.25, 0.75, 1.75]),
        // At 1 s, `arm` changes or the interval becomes 0.375.
        ("countdown", "", &[1.25]),
        ("tunable", "", &[0.125, 0.375, 0.625, 0.875, 1.375, 1.75]),
    ];
    for (interface, (variability, attributes, ticks)) in INTERFACES.iter().flat_map(|i| kinds.map(|kind| (i, kind))) {
        let project = project(fmu(interface, variability, attributes), "");
        let tuned = if variability == "tunable" { ", inputs.interval -> m.interval" } else { "" };
        fed(&project, "time,arm,interval\n0,0,0.25\n1,1,0.375\n2,1,0.375\n", &format!("inputs.arm -> m.arm{tuned}"));
        assert_ticks(&project, "m", ticks);
    }
}

#[test]
fn clocked_variables_are_touched_only_at_their_ticks_and_held_between() {
    for interface in INTERFACES {
        let project = project(fmu(interface, "constant", r#"intervalDecimal="0.75""#), "parameters: {gain: 2}");
        fed(&project, "time,u\n0,1\n0.5,2\n1,3\n1.5,4\n2,5\n", "inputs.u -> m.u");
        assert_eq!(table(&project, "")["m.y"], [2.0, 2.0, 4.0, 6.0, 6.0]);
    }
}

#[test]
fn an_output_clock_ticks_the_input_clock_that_it_is_connected_to() {
    for (interface, keys) in [(STEPPED, ""), ("ModelExchange", "isolate: true"), (STEPPED, "step: 0.125")] {
        let project = project(fmu(interface, "triggered", ""), keys);
        project.write("timer.fmu", fmu(interface, "constant", r#"intervalDecimal="0.125""#));
        project.edit(
            "w.yaml",
            "modules:",
            "connections: [timer.every_other -> m.tick]\nmodules:\n  timer: {fmu: timer.fmu}",
        );
        let table = table(&project, "");
        assert_eq!(table["timer.every_other"], [0.0, 2.0, 4.0, 6.0, 8.0]);
        assert_ticks(&project, "m", &[0.125, 0.375, 0.625, 0.875, 1.125, 1.375, 1.625, 1.875]);
    }
}

/// `timer` ticks every 0.125 s, and counts that. At every second tick, `m` takes twice that count into `y`.
fn timed(interfaces: [&str; 2], keys: [&str; 2], head: &str) -> Project {
    let project = Project::new();
    project.write("timer.fmu", fmu(interfaces[0], "constant", r#"intervalDecimal="0.125""#));
    project.write("m.fmu", fmu(interfaces[1], "triggered", ""));
    let ([timer, own], wiring) = (keys, "timer.every_other -> m.tick, {from: timer.count, to: m.u, factor: 2}");
    let modules = format!("  m: {{fmu: m.fmu, {own}}}\n  timer: {{fmu: timer.fmu, {timer}}}\n");
    let last = format!("  last: {{fmu: m.fmu}}\nconnections: [{wiring}, m.every_other -> last.tick, m.y -> last.u]");
    project.write(
        "w.yaml",
        format!("time: {{stop: 2, step: 0.5}}\nrecord: ['*@ticks']\n{head}\nmodules:\n{modules}{last}\n"),
    );
    project
}

#[test]
fn each_tick_brings_its_own_value_through_a_chain_in_its_own_instant() {
    let steps = [["", ""], ["step: 1", "step: 0.25"], ["step: 0.1", "step: 2, isolate: true"]];
    for (interfaces, keys) in
        [[STEPPED, "ModelExchange"], ["ModelExchange", STEPPED]].iter().flat_map(|it| steps.map(|keys| (it, keys)))
    {
        for head in ["coupling: jacobi", "coupling: gauss-seidel\nextrapolate: linear"] {
            let project = timed(*interfaces, keys, head);
            project.edit("w.yaml", "last: {fmu: m.fmu}", "last: {fmu: m.fmu, parameters: {gain: 10}}");
            assert_ticks(&project, "last", &[0.375, 0.875, 1.375, 1.875]);
            assert_eq!(project.csv("t.csv")["last.y"], [0.0, 80.0, 160.0, 240.0, 320.0], "{keys:?}");
            assert!(project.read("t.csv").contains("0.125#1=4 0.375#1=8"));
        }
    }
}

#[test]
fn an_fmu_that_takes_only_whole_steps_gets_each_tick_at_the_end_of_its_step() {
    let project = timed([STEPPED, r#"CoSimulation hasEventMode="true""#], ["", ""], "");
    assert_ticks(&project, "m", &[0.5, 0.5, 1.0, 1.0, 1.5, 1.5, 2.0, 2.0]);
    assert_eq!(project.csv("t.csv")["last.y"], [0.0, 8.0, 16.0, 24.0, 32.0]);
}

#[test]
fn a_table_lists_the_ticks_of_the_step_that_starts_at_each_row() {
    let project = project(fmu(STEPPED, "triggered", ""), "");
    let rows = "time,c,c@ticks,u,u@ticks\n0,0,0.1 0.2,0,0.1=3 0.2=5\n0.5,0,,5,\n1.5,0,1.75,5,1.75=7\n2,0,,7,\n";
    assert_ticks(fed(&project, rows, "inputs.c -> m.tick, inputs.u -> m.u"), "m", &[0.1, 0.2, 1.75]);
    assert_eq!(project.csv("t.csv")["m.y"], [0.0, 5.0, 5.0, 5.0, 7.0]);
    project.edit("in.csv", "0.1 0.2", "0.1 0.7").adioss("run w.yaml").exits(3).says(&["`0.7` from `inputs.c@ticks`"]);
}

#[test]
fn a_column_ticks_a_triggered_clock_whenever_it_rises() {
    let project = project(fmu(STEPPED, "triggered", ""), "");
    let table = table(fed(&project, "time,pulse\n0,1\n0.5,0\n1,1\n2,1\n", "inputs.pulse -> m.tick"), "");
    assert_eq!((&table["m.count"][..], table["m.sum"][4]), (&[1.0, 1.0, 1.0, 2.0, 2.0][..], 1.0));
}

#[test]
fn ticks_are_saved_and_restored_with_the_state() {
    let project = project(fmu(STEPPED, "changing", ""), "parameters: {u: 1, arm: 0}");
    project.write("new.fmu", fmu(STEPPED, "changing", " "));
    let report = judged(&project).adioss("accept w.yaml --module m --candidate new.fmu --json").exits(0).json();
    let check = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == "state_saving").unwrap();
    assert_eq!(check["passed"], true, "{check}");
}

#[test]
fn ticks_within_a_fixed_step_are_refused() {
    let fixed = r#"CoSimulation hasEventMode="true""#;
    let described = project(fmu(fixed, "constant", r#"intervalDecimal="0.25""#), "");
    described.adioss("check w.yaml").exits(2).says(&["`m.tick` ticks every 0.25 s", "`step`"]);
    assert_ticks(
        described.edit("w.yaml", "m.fmu,", "m.fmu, step: 0.25"),
        "m",
        &[0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 1.75, 2.0],
    );
    project(fmu(fixed, "fixed", ""), "").adioss("run w.yaml").exits(3).says(&["`tick` ticks at 0.125 s"]);
}

#[test]
fn a_clock_that_nothing_ticks_is_not_judged() {
    let project = project(fmu(STEPPED, "triggered", ""), "parameters: {u: 1}, update: {parameters: {gain: 5}}");
    project.write("new.fmu", fmu(STEPPED, "triggered", " "));
    judged(&project).adioss("run w.yaml").exits(0).says(&["nothing ticks the clock `m.tick`"]);
    for command in ["diagnose w.yaml", "baseline w.yaml", "accept w.yaml --module m --candidate new.fmu"] {
        project.adioss(command).exits(4).says(&["nothing ticks the clock `m.tick`", "`tick: false`"]);
    }
    project.edit("w.yaml", "u: 1", "u: 1, tick: false").adioss("baseline w.yaml").exits(0);
    project.edit("w.yaml", ", tick: false", "").adioss("regress w.yaml").exits(4);
    project.edit("w.yaml", "u: 1", "u: 1, tick: true").adioss("check w.yaml").exits(2).says(&["only `false`"]);
}

#[test]
fn a_clock_without_event_mode_is_not_judged() {
    let project =
        project(fmu("CoSimulation", "constant", r#"intervalDecimal="0.5""#), "update: {parameters: {gain: 5}}");
    judged(&project).adioss("diagnose w.yaml").exits(4).says(&["no event mode"]);
}

#[test]
fn a_fraction_goes_before_a_rounded_decimal() {
    let timing = r#"intervalDecimal="0.34" shiftDecimal="0.17" resolution="6" intervalCounter="2" shiftCounter="1""#;
    let ticks: Vec<f64> = (0..6).map(|tick| 1.0 / 6.0 + f64::from(tick) / 3.0).collect();
    assert_ticks(&project(fmu(STEPPED, "constant", timing), ""), "m", &ticks);
}

#[test]
fn discrete_states_are_evaluated_before_a_clocked_output_is_read() {
    for interface in INTERFACES {
        let described = with_trait(&format!(r#"{interface} providesEvaluateDiscreteStates="true""#), "evaluated");
        assert_eq!(table(&project(with_clocks(&described), "parameters: {u: 3}"), "")["m.y"], [3.0; 5]);
    }
}

/// The FMU announces an event for 0 s, in which it sets `sum` to 1 plus the time.
#[test]
fn an_event_for_the_present_instant_is_handled_in_it() {
    for interface in INTERFACES {
        assert_eq!(table(&project(with_clocks(&with_trait(interface, "prompt")), ""), "")["m.sum"][..2], [1.0; 2]);
    }
}

#[test]
fn a_clocked_parameter_is_not_read_between_ticks() {
    let described = with_trait(STEPPED, "clocked_gain").replace(r#"name="gain""#, r#"name="gain" clocks="10""#);
    assert_ticks(&project(with_clocks(&described), ""), "m", &[0.0, 1.0, 2.0]);
}

#[test]
fn a_count_cannot_bring_several_ticks_that_each_have_their_own_inputs() {
    let project = project(fmu(STEPPED, "triggered", ""), "");
    fed(&project, "time,count,u\n0,0,0\n2,0,0\n", "inputs.count -> m.tick, inputs.u -> m.u");
    project.write("in.csv", "time,count,u\n0,0,0\n0.5,1,5\n2,1,5\n").adioss("run w.yaml").exits(0);
    project.write("in.csv", "time,count,u\n0,0,0\n0.5,4,5\n2,4,5\n");
    project.adioss("run w.yaml").exits(3).says(&["4 ticks of its clock `tick`", "`step`"]);
}

#[test]
fn a_first_delivery_with_a_triggered_clock_is_ticked_and_checked() {
    let project = project(fmu(STEPPED, "triggered", ""), "");
    let report = project.adioss("accept --candidate m.fmu --json").json();
    for name in ["simulation", "repeatability", "state_saving"] {
        let check = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap();
        assert_eq!(check["passed"], true, "{report}");
    }
}
