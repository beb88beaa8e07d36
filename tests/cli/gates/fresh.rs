//! Changes that no file shows: the pump reads its gain from outside its FMU.

use serde_json::json;

use super::*;

fn approved_with_service() -> Project {
    let project = plant();
    project.write("service", "1").write("pump.fmu", Probe::gain().outside_gain(&project.path("service")).bytes());
    project.adioss("baseline w.yaml").exits(0);
    project
}

#[test]
fn the_gate_names_the_module_and_fails_until_the_change_is_approved() {
    let project = approved_with_service();
    assert_eq!(regress(&project, "", 0)["cost"]["runs"], 1.0);
    project.write("service", "2");
    for _ in 0..2 {
        let report = regress(&project, "", 1);
        assert_eq!([&report["unrepeatable"], &report["culprits"]], [&json!(["pump"]), &json!([])]);
        assert_number(&level(&report, "low")["updated"], 8.0);
    }
    project.adioss("baseline w.yaml").exits(0).says(&["low: level = 8"]);
    regress(&project, "", 0);
}

#[test]
fn a_tube_is_held_to_the_approved_table_whatever_has_run_since() {
    for (sealed, flags) in [("", ""), (", sealed: true", "--fresh")] {
        let project = approved_with_service();
        project.edit(
            "w.yaml",
            "kpis:\n  level: {value: final(tank.y), tolerance: 0.1%}",
            "signals: {tank.y: {tolerance: 0.1}}",
        );
        project.edit("w.yaml", ".fmu", &format!(".fmu{sealed}")).adioss("baseline w.yaml").exits(0);
        project.write("service", "2").adioss(&format!("run w.yaml --scenario low -o t.csv {flags}")).exits(0);
        project.adioss("store --prune").exits(0);
        regress(&project, flags, 1);
        regress(&project, "", 1);
        regress(project.write("service", "1"), flags, 0);
    }
}

#[test]
fn without_the_store_the_approved_values_catch_it() {
    let project = approved_with_service();
    project.edit("w.yaml", "kpis:", "signals: {tank.y: {tolerance: 0.1}}\nkpis:").write("service", "2");
    lose_store(&project);
    let report = regress(&project, "", 1);
    assert_says(&report["reason"], "outside");
    assert_number(&level(&report, "low")["reference"], 4.0);
    assert_says(&report["warnings"], "would not show in tank.y");
    // That night's results are in the store now, and must not fail the gate once the service is back.
    regress(project.write("service", "1"), "", 0);
    assert_eq!(regress(&project, "", 0)["warnings"], json!(["the tube of tank.y is new since the approval"]));
}

#[test]
fn an_innocent_update_of_the_same_night_is_not_blamed() {
    let project = approved_with_service();
    project.write("service", "2").write("tank.fmu", Probe::integrator().file("notes.txt", "rebuilt", 0o644).bytes());
    let report = regress(&project, "", 1);
    assert_eq!([&report["unrepeatable"], &report["culprits"]], [&json!(["pump"]), &json!([])]);
}

#[test]
fn a_guilty_update_is_still_named() {
    let project = approved_with_service();
    project.write("tank.fmu", Probe::integrator().hidden_gain(1.1).bytes());
    for flags in ["", "", "--fresh"] {
        assert_eq!(regress(&project, flags, 1)["culprits"], json!(["tank"]));
    }
}

#[test]
fn an_approved_tube_holds_whatever_is_recorded_and_whether_or_not_the_store_survives() {
    let project = approved_with_service();
    let tubes =
        PLANT.replace("kpis:\n  level: {value: final(tank.y), tolerance: 0.1%}", "signals: {tank.y: {tolerance: 0.1}}");
    for loses_store in [false, true] {
        project.write("service", "1").write("w.yaml", &tubes).adioss("baseline w.yaml").exits(0);
        project.write("service", "2").write("w.yaml", format!("{tubes}record: [tank.gain]"));
        loses_store.then(|| lose_store(&project));
        for _ in 0..2 {
            assert_says(&regress(&project, "", 1)["reason"], "outside");
        }
        regress(project.write("service", "1"), "", 0);
    }
}
