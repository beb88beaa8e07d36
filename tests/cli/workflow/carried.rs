//! Units on their way through formulas, tables, `until` and KPIs.

use crate::probe::Probe;
use crate::support::{Project, assert_close};

/// 30 kW and 2 kW are summed by formulas that declare no unit, for an input in W.
const BUS: &str = "\
time: {stop: 4, step: 1}
modules:
  battery: {fmu: battery.fmu}
  wire: {formulas: {out: in}}
  bus: {formulas: {demand: motor + aux}}
  motor: {formulas: {p: '30'}, units: {p: kW}}
  aux: {formulas: {p: '2'}, units: {p: kW}}
connections: [motor.p -> bus.motor, aux.p -> bus.aux, bus.demand -> wire.in, wire.out -> battery.u]
kpis:
  p: {value: final(battery.y)}
";

const SPEEDS: &str = "\
time: {stop: 2, step: 1}
modules: {car: {fmu: car.fmu}}
connections: [inputs.v -> car.u]
scenarios: {city: {inputs: city.csv}, road: {inputs: road.csv}}
kpis:
  top: {value: max(inputs.v), unit: km/h}
";

fn bus() -> Project {
    let project = Project::new();
    project.write("battery.fmu", Probe::gain().unit("u", "W").unit("y", "W").bytes()).write("w.yaml", BUS);
    project
}

fn speeds() -> Project {
    let project = Project::new();
    project.write("car.fmu", Probe::gain().unit("u", "m/s").bytes()).write("w.yaml", SPEEDS);
    project.write("city.csv", "time,v [km/h]\n0,90\n").write("road.csv", "time,v [m/s]\n0,25\n");
    project
}

/// Every KPI of a run has this value.
#[track_caller]
fn assert_gives(project: &Project, flags: &str, expected: f64) {
    let report = project.adioss(&format!("run w.yaml --json {flags}")).exits(0).json();
    let kpis = report["kpis"].as_array().unwrap();
    assert!(!kpis.is_empty());
    kpis.iter().for_each(|kpi| assert_close(kpi["value"].as_f64().unwrap(), expected, 1e-12));
}

#[test]
fn formulas_pass_on_the_units_of_their_sources() {
    let project = bus();
    for (from, to) in [
        ("bus:", "bus:"),
        ("'2'}, units: {p: kW}", "'2000'}, units: {p: W}"),
        ("motor + aux}", "motor + aux}, units: {demand: MW}"),
        ("motor + aux", "'if(motor > aux, motor + aux, 0)'"),
        ("motor + aux", "motor * (motor + aux) / motor"),
        ("motor + aux", "1000 * (motor + aux)"),
        ("motor + aux", "(motor + aux) * 1 * 500 * 2"),
        ("motor + aux}", "1000 * (motor + aux)}, units: {demand: W}"),
    ] {
        assert_gives(project.write("w.yaml", BUS).edit("w.yaml", from, to), "", 32_000.0);
    }
}

#[test]
fn an_update_of_formulas_is_converted_like_any_other() {
    let project = bus();
    project.edit(
        "w.yaml",
        "motor + aux}",
        "motor + aux}, update: {formulas: {demand: motor - aux}, units: {demand: W}}",
    );
    assert_gives(&project, "", 32_000.0);
    assert_gives(&project, "--update bus", 28_000.0);
}

#[test]
fn formulas_that_convert_their_inputs_pass_the_gate_also_without_the_store() {
    let project = bus();
    project.edit("w.yaml", "'2'}, units: {p: kW}", "'2000'}, units: {p: W}").adioss("baseline w.yaml").exits(0);
    project.adioss("regress w.yaml").exits(0);
    std::fs::remove_dir_all(project.path(".adioss")).unwrap();
    project.adioss("regress w.yaml").exits(0);
}

#[test]
fn formulas_are_not_blamed_for_a_source_that_changes_its_unit() {
    let project = bus();
    assert_eq!(project.adioss("check w.yaml --json").json()["unchecked_connections"], serde_json::json!([]));
    project.adioss("baseline w.yaml").exits(0);
    project.edit("w.yaml", "'30'}, units: {p: kW}", "'30000'}, units: {p: W}").adioss("regress w.yaml").exits(0);
    let report = project.edit("w.yaml", "30000", "31000").adioss("regress w.yaml --json").exits(1).json();
    assert_eq!(report["culprits"], serde_json::json!(["motor"]));
}

#[test]
fn a_factor_that_may_or_may_not_convert_is_refused() {
    let project = bus();
    project.edit("w.yaml", "motor + aux", "(motor + aux) / 0.8");
    let hint = project.adioss("check w.yaml").exits(2).says(&["worked out in kW and taken in W"]).hint("units");
    assert_gives(project.edit("w.yaml", "{out: in}", &format!("{{out: in}}, {hint}")), "", 40_000.0);
    project.write("w.yaml", BUS).edit(
        "w.yaml",
        "wire.out -> battery.u",
        "{from: wire.out, to: battery.u, factor: 1000}",
    );
    project.adioss("check w.yaml").exits(2).says(&["`factor`"]);
    assert_gives(project.edit("w.yaml", "1000}", "1000, convert_units: false}"), "", 32_000.0);
}

#[test]
fn a_difference_of_temperatures_stays_one_in_a_formula() {
    let project = Project::new();
    project.write(
        "drop.fmu",
        Probe::gain().inputs(0).unit("y", "K").edit(r#"unit="K""#, r#"unit="K" relativeQuantity="true""#).bytes(),
    );
    project.write(
        "w.yaml",
        "time: {stop: 2, step: 1}
modules:
  drop: {fmu: drop.fmu, parameters: {offset: 5}}
  oil: {formulas: {t: '80'}, units: {t: degC}}
  pipe: {formulas: {out: hot - drop}, units: {hot: degC, drop: K}}
connections: [oil.t -> pipe.hot, drop.y -> pipe.drop]
kpis: {direct: {value: final(oil.t - drop.y)}, out: {value: final(pipe.out), unit: degC}}",
    );
    project.adioss("check w.yaml").exits(2).says(&["`drop` in K"]);
    assert_gives(project.edit("w.yaml", "hot: degC", "hot: K"), "", 75.0);
}

#[test]
fn a_loop_of_formulas_whose_unit_never_settles_is_loaded() {
    let project = bus();
    project.edit("w.yaml", "motor + aux", "motor * aux").edit("w.yaml", "aux.p -> bus.aux", "wire.out -> bus.aux");
    assert_gives(&project, "", 0.0);
}

#[test]
fn a_kpi_is_converted_to_its_unit_unless_it_was_scaled_by_hand() {
    let project = bus();
    for (kpi, expected) in [
        ("final(battery.y), unit: kW", 32.0),
        ("final(battery.y) / 1000, unit: kW", 32.0),
        ("integral(motor.p), unit: Wh", 30_000.0 * 4.0 / 3600.0),
        ("final(bus.demand / battery.y)", 1.0),
    ] {
        assert_gives(project.write("w.yaml", BUS).edit("w.yaml", "final(battery.y)", kpi), "", expected);
        assert_eq!(project.adioss("check w.yaml").stderr, "");
    }
    project.write("w.yaml", BUS).edit("w.yaml", "y)}", "y) * 2, unit: kW}");
    project.adioss("run w.yaml").exits(0).says(&["p = 64000 kW", "keeps its number"]);
    project
        .edit("w.yaml", " * 2, unit: kW", ", unit: kWh")
        .adioss("check w.yaml")
        .exits(2)
        .says(&["w.yaml:10:", "gives W"]);
}

#[test]
fn a_column_means_the_same_in_every_scenario() {
    let project = speeds();
    assert_gives(&project, "", 90.0);
    project.edit("road.csv", " [m/s]", "").adioss("check w.yaml").exits(2).says(&["no unit in the scenario road"]);
    project
        .edit("road.csv", "0,25", "0,25\n2,25")
        .adioss("check w.yaml")
        .exits(0)
        .says(&["no unit in the scenario road"]);
    project.edit("city.csv", "0,90", "0,90\n2,90").adioss("check w.yaml").exits(2).says(&["scenario city"]);

    let project = speeds();
    project.write("car.fmu", Probe::gain().bytes()).adioss("check w.yaml").exits(2).says(&["`car.u` has no unit"]);
    assert_gives(project.edit("w.yaml", "inputs.v -> car.u", ""), "", 90.0);
    for kpi in ["max(inputs.v), max: 80", "duration(inputs.v > 50)"] {
        project.write("w.yaml", SPEEDS).edit("w.yaml", "inputs.v -> car.u", "").edit(
            "w.yaml",
            "max(inputs.v), unit: km/h",
            kpi,
        );
        project.adioss("check w.yaml").exits(2).says(&["km/h in the scenario city and m/s in road"]);
    }
}

#[test]
fn what_a_column_gives_an_input_does_not_depend_on_the_order_of_the_modules() {
    let project = speeds();
    project.write("road.csv", project.read("city.csv")).write("dial.fmu", Probe::gain().bytes());
    for modules in ["car: {fmu: car.fmu}, dial: {fmu: dial.fmu}", "dial: {fmu: dial.fmu}, car: {fmu: car.fmu}"] {
        project.write("w.yaml", SPEEDS).edit("w.yaml", "car: {fmu: car.fmu}", modules);
        project.edit("w.yaml", "car.u", "car.u, inputs.v -> dial.u").edit(
            "w.yaml",
            "max(inputs.v), unit: km/h",
            "final(dial.y)",
        );
        project.adioss("check w.yaml").exits(2).says(&["`dial.u` has no unit and may need either"]);
        assert_gives(
            project.edit("w.yaml", "inputs.v -> dial.u", "{from: inputs.v, to: dial.u, convert_units: false}"),
            "",
            90.0,
        );
    }
    project.edit("w.yaml", ", convert_units: false", "").write("dial.fmu", Probe::gain().unit("u", "mph").bytes());
    project.edit("city.csv", " [km/h]", "").adioss("check w.yaml").exits(2).says(&["has no unit, and feeds"]);
}

#[test]
fn kpis_and_until_follow_an_fmus_own_definition_of_a_unit() {
    let defined = r#"<Unit name="span"><BaseUnit m="1" factor="0.25"/></Unit>"#;
    let project = Project::new();
    project
        .write("a.fmu", Probe::integrator().unit("y", "span").edit(r#"<Unit name="span"/>"#, defined).bytes())
        .write(
            "w.yaml",
            "time: {stop: 20, step: 1}
modules: {a: {fmu: a.fmu, parameters: {u: 1}}, mark: {formulas: {x: '1.9'}, units: {x: m}}}
scenarios: {s: {until: a.y > mark.x}}
kpis: {end: {value: final(time) / 4}, way: {value: final(a.y), unit: m}}",
        );
    assert_gives(&project, "", 2.0);
}

#[test]
fn the_slope_of_a_slower_module_is_taken_over_its_own_steps() {
    let project = Project::new();
    project.write("a.fmu", Probe::integrator().bytes()).write(
        "w.yaml",
        "time: {stop: 3.5, step: 0.25}
modules: {a: {fmu: a.fmu, step: 1, parameters: {u: 2}, update: {step: 0.5}}}
kpis: {most: {value: max(der(a.y))}, least: {value: min(der(a.y + time)) - 1}, bend: {value: 2 + max(der(der(a.y)))}}",
    );
    assert_gives(&project, "", 2.0);
    assert_gives(&project, "--update a", 2.0);
}
