//! `adioss history`, and the curves of a gate that passes.

use serde_json::{Value, json};

use super::plant;
use crate::probe::{Fault, Probe};
use crate::released::released;
use crate::support::{Project, assert_close};

/// Each event with the names of its changes.
fn events(report: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let changes = |event: &Value| event["changes"].as_array().unwrap().iter().map(|it| text(&it["name"])).collect();
    report["events"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| [vec![text(&it["event"])], changes(it)].concat().join(" "))
        .collect()
}

fn history(project: &Project, arguments: &str) -> Value {
    project.adioss(&format!("history --json {arguments}")).exits(0).json()
}

#[test]
fn it_has_the_nights_with_their_bands_the_approvals_and_what_changed() {
    let project = plant();
    project.adioss("history w.yaml").exits(2).says(&["no history", "--store"]);
    assert!(!project.path(".adioss").exists());
    project.adioss("baseline w.yaml --reason first").exits(0);
    project.adioss("regress w.yaml").exits(0);
    project.write("pump.fmu", Probe::gain().hidden_gain(1.5).bytes()).adioss("regress w.yaml").exits(1);
    project.adioss("history w.yaml").exits(0).says(&["1 of 2 nights", "did not pass because of pump", "+50%"]);
    assert!(project.read("adioss-out/junit.xml").contains(r#"failures="1""#));
    project.adioss("baseline w.yaml --reason =<b>\"bigger\",pump").exits(0);
    project.edit("w.yaml", "step: 0.1", "step: 0.05").edit("w.yaml", "low.csv}", "low.csv, parameters: {tank.x0: 0}}");
    project.edit("w.yaml", "0.1%", "1%").adioss("regress w.yaml").exits(0);
    project.write("tank.fmu", Probe::integrator().fault(Fault::Nan, 1.0).bytes()).adioss("regress w.yaml").exits(1);

    let expected =
        ["approved", "passed", "failed pump", "approved pump", "passed platform scenario:low", "failed tank"];
    assert_eq!(events(&history(&project, "w.yaml")), expected);
    let (table, page) = (project.read("adioss-out/history.csv"), project.read("adioss-out/report.html"));
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split(',').collect()).collect();
    let low: Vec<_> = rows.iter().filter(|row| row[2] == "\"low\"").collect();
    let bands = [[4.0, 3.996, 4.004], [4.0, 3.996, 4.004], [6.0, 3.996, 4.004], [6.0, 5.994, 6.006], [6.0, 5.94, 6.06]];
    assert_eq!((low.len(), rows[rows.len() - 1].len()), (bands.len(), rows[0].len()));
    for (row, band) in low.iter().zip(bands) {
        [5, 7, 8]
            .into_iter()
            .zip(band)
            .for_each(|(at, expected)| assert_close(row[at].parse().unwrap(), expected, 1e-9));
    }
    assert!(table.contains(r#""'=<b>""bigger"",pump""#), "{table}");
    assert!(page.contains("band sky") && page.contains("Caused by pump") && !page.contains("=<b>"));
}

#[test]
fn it_notes_another_extrapolation() {
    let project = plant();
    project.adioss("baseline w.yaml").exits(0);
    project
        .write("w.yaml", format!("extrapolate: linear\n{}", project.read("w.yaml")))
        .adioss("baseline w.yaml --reason x")
        .exits(0);
    assert_eq!(events(&history(&project, "w.yaml")), ["approved", "approved platform"]);
    assert!(project.read("adioss-out/junit.xml").contains("<skipped"), "no night has passed");
}

#[test]
fn a_night_without_results_does_not_leave_the_last_pass_standing() {
    let project = plant();
    project.adioss("baseline w.yaml").exits(0);
    project.adioss("regress w.yaml").exits(0);
    project.write("pump.fmu", Probe::gain().rename("y", "flow").bytes()).adioss("regress w.yaml").exits(1);
    project.write("pump.fmu", Probe::gain().bytes()).write("low.csv", "demand").adioss("regress w.yaml").exits(2);
    assert_eq!(events(&history(&project, "w.yaml")), ["approved", "passed", "failed", "incomplete"]);
    project.adioss("history w.yaml").exits(0).says(&["1 of 3 nights", "did not pass", "not measured"]);
}

#[test]
fn it_survives_a_checkout_in_another_folder_and_an_approval_made_elsewhere() {
    let (project, stores) = (plant(), Project::new());
    let store = format!("w.yaml --store {}", stores.path("store").display());
    let checkout = |from: &Project| {
        let (new, files) =
            (Project::new(), ["w.yaml", "w.baseline.json", "pump.fmu", "tank.fmu", "low.csv", "high.csv"]);
        files.iter().for_each(|name| _ = new.write(name, std::fs::read(from.path(name)).unwrap()));
        new
    };
    project.adioss(&format!("baseline {store}")).exits(0);
    checkout(&project).adioss(&format!("regress {store}")).exits(0);
    project
        .write("pump.fmu", Probe::gain().hidden_gain(2.0).bytes())
        .adioss("baseline w.yaml --reason laptop")
        .exits(0);
    let night = checkout(&project).adioss(&format!("regress {store} --json")).exits(0).json();
    assert_eq!(night["kpis"][0]["history"].as_array().unwrap().len(), 1);
    for folder in [&checkout(&project), &project] {
        let report = history(folder, &store);
        assert_eq!(events(&report), ["approved", "passed", "approved", "passed pump"]);
        assert_eq!(
            [&report["events"][2]["reason"], &report["events"][2]["first_seen"]],
            [&json!("laptop"), &json!(true)]
        );
    }

    // Another workflow of the same name shares the store, and not the history.
    let other = plant();
    other.edit("w.yaml", "stop: 4", "stop: 2").adioss(&format!("baseline {store}")).exits(0);
    assert_eq!(events(&history(&other, &store)), ["approved"]);
}

#[test]
fn a_kpi_with_another_formula_starts_anew_and_a_new_baseline_goes_on() {
    let project = plant();
    project.adioss("baseline w.yaml").exits(0);
    std::fs::remove_file(project.path("w.baseline.json")).unwrap();
    project
        .edit("w.yaml", "final(", "2 * final(")
        .edit("w.yaml", "stop: 4", "stop: 3")
        .adioss("baseline w.yaml")
        .exits(0);
    let report = history(&project, "w.yaml");
    assert_eq!([&report["events"], &report["kpis"]].map(|list| list.as_array().unwrap().len()), [2, 4]);
    assert!(project.read("adioss-out/report.html").contains("level in low, as defined until"));
}

#[test]
fn the_history_of_the_first_release_opens_and_goes_on() {
    let project = released();
    let report = history(&project, "w.yaml");
    assert_eq!(
        (events(&report), &report["events"][0]["date"]),
        (vec!["passed".into()], &json!("2026-12-30T07:15:38Z"))
    );
    project.adioss("regress w.yaml").exits(0);
    let points = history(&project, "w.yaml")["kpis"][0]["points"].as_array().unwrap().clone();
    assert_eq!(points.len(), 2);
    points.iter().for_each(|point| assert_close(point["value"].as_f64().unwrap(), 8.0, 1e-12));
}

#[test]
fn a_gate_that_passes_shows_the_curves_that_are_asked_for() {
    let project = plant();
    project.adioss("baseline w.yaml").exits(0);
    for gate in ["regress w.yaml", "accept w.yaml --module pump --candidate new.fmu"] {
        project.write("new.fmu", Probe::gain().hidden_gain(1.0001).bytes());
        project.adioss(&format!("{gate} --plot pump.*,tnak.y")).exits(0).says(&["did you mean `tank.y`"]);
        let page = project.read("adioss-out/report.html");
        let chosen = page.split("<h2>Chosen curves").nth(1).unwrap().split("</section>").next().unwrap();
        assert!(chosen.contains("pump.y in low") && chosen.contains("pump.y in high"));
        assert_eq!(["reference", "updated"].map(|it| chosen.matches(&format!("data-name=\"{it}\"")).count()), [2, 2]);
    }
}
