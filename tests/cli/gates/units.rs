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
    project.edit("w.yaml", "0.05", "0.1").adioss("regress w.yaml").exits(2).says(&["neither `value` nor `unit`"]);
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
