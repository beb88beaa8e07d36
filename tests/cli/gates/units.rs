//! An output whose unit has changed since the baseline. The level is 4 m in `low`.

use serde_json::json;

use super::*;

/// Approved in metres, with a tolerance of 0.05.
fn approved_in_metres() -> Project {
    let project = plant();
    project.write("tank.fmu", Probe::integrator().unit("y", "m").bytes());
    project.edit("w.yaml", "0.1%", "0.05").adioss("baseline w.yaml").exits(0);
    project
}

/// A tank that reads `ratio` times the true level.
fn tank(unit: &str, per_metre: f64, ratio: f64) -> Vec<u8> {
    Probe::integrator().unit("y", unit).start("gain", per_metre * ratio).bytes()
}

#[test]
fn an_unedited_kpi_keeps_the_unit_that_it_was_approved_in() {
    let project = approved_in_metres();
    let report = regress(project.write("tank.fmu", tank("km", 1e-3, 1.0)), "", 0);
    assert_number(&level(&report, "low")["updated"], 4.0);
    assert_says(&report["warnings"], "converted back for level");
    // 0.4 m too much is far within 0.05 km.
    let report = regress(project.write("tank.fmu", tank("km", 1e-3, 1.1)), "", 1);
    assert_eq!(report["culprits"], json!(["tank"]));
    assert_number(&level(&report, "low")["shares"]["tank"], 0.4);
    project.adioss("baseline w.yaml").exits(0).says(&["was in m and is now in km", "nothing has changed in level"]);
}

#[test]
fn a_kpi_that_converts_to_its_unit_needs_no_rewriting() {
    for (value, converts) in [("final(tank.y)", true), ("final(tank.y) + 1", false)] {
        let project = approved_in_metres();
        project.edit("w.yaml", "final(tank.y)", value).edit("w.yaml", "0.05", "0.05, unit: m");
        project.adioss("baseline w.yaml").exits(0);
        regress(project.write("tank.fmu", tank("km", 1e-3, 1.1)), "", 1);
        let report = regress(project.write("tank.fmu", tank("km", 1e-3, 1.0)), "", 0);
        assert_eq!(report["warnings"].to_string().contains("must be rewritten"), !converts);
        assert_eq!(project.adioss("baseline w.yaml").exits(0).stderr.contains("rewrite that"), !converts);
        let approved = regress(&project, "", 0);
        assert_number(&level(&approved, "low")["updated"], if converts { 4.0 } else { 1004.0 });
    }
}

#[test]
fn an_edited_kpi_is_read_in_the_new_unit() {
    let project = approved_in_metres();
    project.edit("w.yaml", "0.05", "5, unit: cm");
    let report = regress(project.write("tank.fmu", tank("cm", 100.0, 1.001)), "", 0);
    assert_number(&level(&report, "low")["reference"], 400.0);
    assert_number(&level(&report, "low")["updated"], 400.4);
    regress(project.write("tank.fmu", tank("cm", 100.0, 1.1)), "", 1);
    assert!(!project.adioss("baseline w.yaml").exits(0).stderr.contains("now in cm"));
}

#[test]
fn limits_whose_unit_is_in_doubt_are_refused() {
    let project = approved_in_metres();
    project.edit("w.yaml", "kpis:", "signals: {tank.y: {tolerance: 5}}\nkpis:");
    project.write("tank.fmu", tank("cm", 100.0, 1.0)).adioss("regress w.yaml").exits(2).says(&["rewrite all or none"]);
    project
        .edit("w.yaml", "0.05", "0.1")
        .adioss("regress w.yaml")
        .exits(2)
        .says(&["limits of level could be in either"]);
}

#[test]
fn no_edit_widens_a_limit_unseen() {
    let project = plant();
    project.write("tank.fmu", tank("m", 1.0, 1.0)).edit(
        "w.yaml",
        "final(tank.y), tolerance: 0.1%",
        "final(tank.y)/2, tolerance: 0.05",
    );
    project.adioss("baseline w.yaml").exits(0);
    regress(project.write("tank.fmu", tank("km", 1e-3, 1.1)).edit("w.yaml", ")/2", ") / 2"), "", 1);
    regress(project.edit("w.yaml", "0.05", "0.05, unit: m"), "", 1);

    let tube =
        |width: &str| format!("{}signals: {{tank.y: {{tolerance: {width}}}}}", PLANT.split("kpis:").next().unwrap());
    project.write("tank.fmu", tank("m", 1.0, 1.0)).write("w.yaml", tube("0.2")).adioss("baseline w.yaml").exits(0);
    project.write("tank.fmu", tank("km", 1e-3, 1.1)).write("w.yaml", tube("0.1"));
    project.adioss("regress w.yaml").exits(2).says(&["the tube of tank.y could be in either"]);
    assert!(!regress(project.write("w.yaml", tube("0.0002")), "", 1).to_string().contains("laxer"));
    regress(project.write("tank.fmu", tank("km", 1e-3, 1.01)), "", 0);
}

#[test]
fn a_percentage_stays_one_of_the_approved_scale() {
    let project = plant();
    let tank = |unit, start| Probe::integrator().unit("y", unit).start("x0", start).bytes();
    project.write("w.yaml", format!("{}signals: {{tank.y: {{tolerance: 1%}}}}", PLANT.split("kpis:").next().unwrap()));
    project.write("tank.fmu", tank("degC", 20.0)).adioss("baseline w.yaml").exits(0);
    regress(project.write("tank.fmu", tank("K", 293.15)), "", 0);
    regress(project.write("tank.fmu", tank("K", 295.15)), "", 1);
}

#[test]
fn a_module_that_takes_bare_numbers_gets_them_as_they_are() {
    let project = plant();
    project.write("pump.fmu", Probe::gain().unit("y", "m").bytes()).adioss("baseline w.yaml").exits(0);
    let report = regress(project.write("pump.fmu", Probe::gain().unit("y", "km").start("gain", 1e-3).bytes()), "", 1);
    assert_eq!(report["culprits"], json!(["pump"]));
    assert_number(&level(&report, "low")["updated"], 0.004);
    assert_says(&report["warnings"], "`tank.u` gets it unconverted");
    regress(project.write("tank.fmu", Probe::integrator().start("gain", 1e3).bytes()), "", 0);
}

#[test]
fn an_input_in_a_new_unit_is_told_of() {
    let project = plant();
    project.write("pump.fmu", Probe::gain().unit("u", "m/s").bytes()).adioss("baseline w.yaml").exits(0);
    let report = regress(project.write("pump.fmu", Probe::gain().unit("u", "km/h").bytes()), "", 0);
    assert_says(&report["warnings"], "`pump.u` was approved in m/s and is now in km/h");
}

#[test]
fn a_scenario_that_was_rewritten_for_the_new_unit_is_converted_for_the_reference() {
    let project = plant();
    let tank = |unit| Probe::integrator().unit("offset", unit);
    project.edit("w.yaml", "low.csv}", "low.csv, parameters: {tank.offset: 500}}");
    project.write("tank.fmu", tank("m").bytes()).adioss("baseline w.yaml").exits(0);
    project.edit("w.yaml", "offset: 500", "offset: 0.5");
    // This tank takes kilometres, and wrongly adds them as they are.
    let report = regress(project.write("tank.fmu", tank("km").bytes()), "", 1);
    assert_number(&level(&report, "low")["reference"], 2004.0);
    assert_number(&level(&report, "low")["shares"]["tank"], -1998.0);
}

#[test]
fn a_parameter_whose_number_stays_while_its_unit_changes_is_told_of() {
    let project = plant();
    project.write("tank.fmu", Probe::integrator().unit("x0", "m").bytes());
    project.edit("w.yaml", "tank.fmu}", "tank.fmu, parameters: {x0: 2}}").adioss("baseline w.yaml").exits(0);
    let report = regress(project.write("tank.fmu", Probe::integrator().unit("x0", "cm").bytes()), "", 0);
    assert_says(&report["warnings"], "`tank.x0` was approved in m and is now in cm");
}

#[test]
fn a_delivery_in_a_new_unit_is_accepted_once_that_is_agreed() {
    const ACCEPT: &str = "accept w.yaml --module tank --candidate new.fmu";
    let project = approved_in_metres();
    project.write("new.fmu", tank("cm", 100.0, 1.0)).adioss(ACCEPT).exits(1).says(&["unit of y: m -> cm"]);
    assert!(project.read("adioss-out/bundles/tank-bundle/README.txt").contains("The interface changed"));
    project.edit("w.yaml", "tank.fmu}", "tank.fmu, update: {rename: {y: y}}}").adioss(ACCEPT).exits(0);
    project.write("new.fmu", tank("cm", 100.0, 1.1)).adioss(ACCEPT).exits(1).says(&["level moves by 0.4"]);
    project.write("new.fmu", tank("kg", 1.0, 1.0)).adioss(ACCEPT).exits(1).says(&["another unit"]);
}

#[test]
fn until_is_read_in_the_unit_that_it_was_written_for() {
    let project = Project::new();
    project.write("tank.fmu", tank("m", 1.0, 1.0)).write(
        "w.yaml",
        "time: {step: 0.5}\nmodules: {tank: {fmu: tank.fmu, parameters: {u: 1}}}
scenarios: {s: {until: tank.y > 3.92, stop: 50}}\nkpis: {full: {value: final(time), tolerance: 0.1}}",
    );
    project.adioss("baseline w.yaml").exits(0);
    let times = |report: Value| [&report["kpis"][0]["reference"], &report["kpis"][0]["updated"]].map(Value::clone);
    assert_eq!(times(regress(project.write("tank.fmu", tank("dm", 1.0, 1.0)), "", 1)), [4.0, 39.5]);
    assert_eq!(times(regress(project.write("tank.fmu", tank("dm", 10.0, 1.0)), "", 0)), [4.0, 4.0]);
    assert_eq!(times(regress(project.edit("w.yaml", "3.92", "39.2"), "", 0)), [4.0, 4.0]);
}
