//! `adioss bisect`. A delivery's gain is its effect on the level, whose tolerance is 0.1 %.

use serde_json::json;

use super::*;
use crate::probe::Fault;

fn pump(gain: f64, number: usize) -> Vec<u8> {
    Probe::gain().start("gain", gain).file("number", number.to_string(), 0o644).bytes()
}

#[track_caller]
fn bisect(project: &Project, deliveries: &[Vec<u8>], flags: &str, code: i32) -> Value {
    let names: Vec<String> = (0..deliveries.len()).map(|number| format!("in/{number}.fmu")).collect();
    names.iter().zip(deliveries).for_each(|(name, bytes)| _ = project.write(name, bytes));
    project
        .adioss(&format!("bisect w.yaml --scenario low --module pump {} --json {flags}", names.join(" ")))
        .exits(code)
        .json()
}

fn tried(report: &Value) -> usize {
    report["deliveries"].as_array().unwrap().iter().filter(|delivery| delivery["result"] != "not tried").count()
}

#[test]
fn it_finds_every_boundary_in_a_logarithmic_number_of_runs() {
    let project = plant();
    for first in 0..=15 {
        let deliveries: Vec<_> = (0..15).map(|number| pump(if number < first { 1.0 } else { 1.1 }, number)).collect();
        let report = bisect(&project, &deliveries, "--jobs 1", 0);
        assert_eq!(report["first_failing"], json!((first < 15).then(|| format!("in/{first}.fmu"))));
        assert_eq!((tried(&report), &report["gradual"]), (4, &json!(false)));
    }
}

#[test]
fn with_cores_to_spare_it_tries_all_in_one_round() {
    let report = bisect(&plant(), &(0..6).map(|number| pump(1.0, number)).collect::<Vec<_>>(), "--jobs 8", 0);
    assert_eq!((tried(&report), &report["cost"]["rounds"], &report["first_failing"]), (6, &json!(1), &Value::Null));
}

#[test]
fn it_passes_over_deliveries_that_do_not_run() {
    let crashing = Probe::gain().fault(Fault::Crash, 1.0).bytes();
    let report = bisect(&plant(), &[pump(1.0, 0), b"junk".into(), crashing, pump(1.1, 3), pump(1.1, 4)], "", 0);
    assert_eq!(
        [&report["first_failing"], &report["passed_over"]],
        [&json!("in/3.fmu"), &json!(["in/1.fmu", "in/2.fmu"])]
    );
    assert_says(&report["changes"][0], "gain: 1 -> 1.1");
    bisect(&plant(), &[b"junk".into()], "", 4);
}

#[test]
fn it_says_when_the_drift_was_gradual() {
    let deliveries: Vec<_> = (0..8).map(|number| pump(1.0 - 0.00022 * number as f64, number)).collect();
    let report = bisect(&plant(), &deliveries, "", 0);
    assert_eq!([&report["first_failing"], &report["gradual"]], [&json!("in/5.fmu"), &json!(true)]);
}

#[test]
fn it_names_no_delivery_when_another_module_does_not_repeat_itself() {
    let project = plant();
    project.write("tank.fmu", Probe::integrator().noise(100.0).bytes());
    assert_eq!(bisect(&project, &[pump(1.0, 0), pump(1.0, 1)], "", 4)["first_failing"], Value::Null);
}

#[test]
fn a_kpi_that_loses_its_value_fails_and_a_broken_maximum_is_no_drift() {
    for (kpi, gain) in
        [("sqrt(final(tank.y) - 3), tolerance: 1%", 0.5), ("final(tank.y), tolerance: 100%, max: 5", 1.5)]
    {
        let project = plant();
        project.edit("w.yaml", "final(tank.y), tolerance: 0.1%", kpi);
        let report = bisect(&project, &[pump(1.0001, 0), pump(gain, 1)], "", 0);
        assert_eq!([&report["first_failing"], &report["gradual"]], [&json!("in/1.fmu"), &json!(false)]);
    }
}

#[test]
fn it_starts_from_the_approved_version_and_orders_the_series() {
    let project = approved_plant();
    let mut names: Vec<String> = (1..=12).map(|number| format!("pump-1.{number}.fmu")).collect();
    names.iter().enumerate().for_each(|(at, name)| _ = project.write(name, pump(if at < 2 { 1.0 } else { 1.1 }, at)));
    names.sort();
    let line = format!("bisect w.yaml --module pump --json {}", names.join(" "));
    let report = project.write("pump.fmu", pump(1.1, 11)).adioss(&line).exits(0).json();
    assert_eq!([&report["first_failing"], &report["starts_from"]], ["pump-1.3.fmu", "baseline"]);
}
