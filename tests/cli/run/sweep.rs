//! `adioss sweep`.

use crate::probe::{Fault, Probe};
use crate::support::Project;

/// `last` is `gain * x + offset`, where x ends at 4 in `low` and at 10 in `high`.
fn project() -> Project {
    let project = Project::new();
    project.write("a.fmu", Probe::gain().bytes()).write("low.csv", "time,x\n0,4\n3,4\n");
    project.write("high.csv", "time,x\n0,10\n3,10\n").write(
        "w.yaml",
        "time: {stop: 3, step: 1}
modules: {a: {fmu: a.fmu, parameters: {gain: 9}, update: {parameters: {offset: 100}}}}
connections: [inputs.x -> a.u]
scenarios: {low: {inputs: low.csv, parameters: {a.gain: 7}}, high: {inputs: high.csv}}
kpis:
  last: {value: final(a.y)}
  both: {value: last@low + last@high}
",
    );
    project.write("p.yaml", "- {a.gain: 2}\n- {a.gain: -0.5}\n- {a.gain: 2}\n");
    project
}

#[test]
fn each_point_prevails_in_each_scenario() {
    let project = project();
    project.adioss("sweep w.yaml p.yaml -o t.csv").exits(0).says(&["Wrote 3 points"]);
    let rows: Vec<String> = project.read("t.csv").lines().map(Into::into).collect();
    assert_eq!(rows[0], "point,scenario,a.gain,last,both,failure");
    let result = |row: usize, column: usize| rows[row].split(',').nth(column).unwrap().parse::<f64>().unwrap();
    assert_eq!([1, 2, 3, 4, 5, 6].map(|row| result(row, 3)), [8.0, -2.0, 8.0, 20.0, -5.0, 20.0]);
    assert_eq!([7, 8, 9].map(|row| result(row, 4)), [28.0, -7.0, 28.0]);
    assert_eq!(project.seal().adioss("sweep w.yaml p.yaml -o t.csv --json").json()["cost"]["runs"], 0.0);
}

#[test]
fn signals_take_the_place_of_the_kpis() {
    let project = project();
    project.adioss("sweep w.yaml p.yaml -o t.csv --signals a.y").exits(2).says(&["--scenario"]);
    project.adioss("sweep w.yaml p.yaml -o t.csv --signals time,a.y --scenario low --update a").exits(0);
    let table = project.read("t.csv").replace('"', "");
    assert!(table.starts_with("point,scenario,time,a.y,failure\n") && table.contains("\n1,low,3.0,98.0,"), "{table}");
    assert_eq!(table.lines().count(), 1 + 3 * 4);
}

#[test]
fn no_point_is_taken_from_the_store_after_a_change_outside_the_fmu() {
    let project = project();
    project.write("a.fmu", Probe::gain().outside_gain(&project.path("service")).bytes());
    for (service, offsets) in [(1.0, [1, 2, 3]), (2.0, [1, 2, 3]), (3.0, [3, 2, 1]), (4.0, [0, 2, 1])] {
        let points = offsets.map(|offset| format!("- {{a.gain: 1, a.offset: {offset}}}\n")).concat();
        project.write("service", service.to_string()).write("p.yaml", points);
        project.adioss("sweep w.yaml p.yaml -o t.csv --scenario low --jobs 4").exits(0);
        let table = project.read("t.csv");
        let results = table.lines().skip(1).map(|row| row.split(',').nth(4).unwrap().parse::<f64>().unwrap());
        assert_eq!(results.collect::<Vec<_>>(), offsets.map(|offset| 4.0 * service + f64::from(offset)));
    }
}

#[test]
fn a_failed_run_keeps_its_row_and_gives_exit_code_3() {
    let project = project();
    project.write("a.fmu", Probe::gain().fault(Fault::Crash, 1.0).bytes()).write("p.yaml", "[{a.gain: 2}]");
    for signals in ["", "--signals a.y"] {
        let ran = project.adioss(&format!("sweep w.yaml p.yaml -o t.csv --scenario low --json {signals}")).exits(3);
        assert_eq!(ran.json()["failures"][0]["point"], 0);
        assert!(project.read("t.csv").lines().last().unwrap().contains("crashed"));
    }
}

#[test]
fn a_mistake_in_the_points_is_refused_before_any_run() {
    let project = project();
    for (points, cause) in [
        ("[]", "no point"),
        ("{a.gain: [1, 2]}", "p.yaml:1"),
        ("[{a.gian: 1}]", "gain"),
        ("[{a.u: 1}]", "connected to inputs.x"),
        ("[{a.gain: 1}, {a.gain: big}]", "point 1 cannot run"),
        ("[{a.gain: 1}, {a.gain: null}]", "point 1 has no value for `a.gain`"),
        ("[{a.gain: 1}, {a.gain: 1, a.offset: 2}]", "point 0 has no value for `a.offset`"),
    ] {
        project.write("p.yaml", points).adioss("sweep w.yaml p.yaml -o t.csv").exits(2).says(&[cause]);
    }
    project.write("p.yaml", "[{a.gain: 1}]").adioss("sweep w.yaml p.yaml -o low.csv").exits(2).says(&["would change"]);
    assert!(!project.path(".adioss").exists());
}
