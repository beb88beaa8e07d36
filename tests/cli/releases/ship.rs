//! `--ship`, `baseline --only` and `better`. The energy is 520, and may move by 5.2.

use serde_json::json;

use super::*;
use crate::probe::Probe;

/// The heater adds 80, the lights save 80, and the drive adds 40.
fn edit<'p>(project: &'p Project, file: &str) -> &'p Project {
    add_heater(project, file, 20.0).edit(file, "level: 30", "level: 10").edit(file, "10 * speed", "11 * speed")
}

fn energy(project: &Project, file: &str) -> f64 {
    project.adioss(&format!("run {file} --json")).exits(0).json()["kpis"][0]["value"].as_f64().unwrap()
}

#[test]
fn culprits_that_cancel_are_shipped_together() {
    let project = releases();
    let report = diagnose(edit(&project, "new.yaml"), "--ship out/next.yaml");
    assert_eq!([&report["ship"]["take"], &report["ship"]["hold"]], [&json!(["heater", "lights"]), &json!(["drive"])]);
    assert_close(energy(&project, "out/next.yaml"), 520.0, 1e-9);
    assert!(project.read("out/next.yaml").contains("../city.csv"));
    // Its own file it replaces, and no other.
    diagnose(&project, "--ship out/next.yaml");
    for file in ["new.yaml", "city.csv", "notes.txt"] {
        let before = project.write("notes.txt", "mine").read(file);
        project.adioss(&format!("diagnose old.yaml new.yaml --ship {file}")).exits(2);
        assert_eq!(project.read(file), before);
    }
}

#[test]
fn a_failed_gate_ships_the_approved_copy_of_what_it_holds_back() {
    let project = Project::new();
    project
        .write("a.fmu", Probe::gain().bytes())
        .write("b.fmu", Probe::gain().start("gain", 2.0).bytes())
        .write("u.csv", "time,u\n0,1\n");
    project.write(
        "w.yaml",
        "time: {stop: 2, step: 0.5}\nmodules: {a: {fmu: a.fmu}, b: {fmu: b.fmu}}\nconnections: [inputs.u -> a.u, a.y -> b.u]
scenarios: {s: {inputs: u.csv}}\nkpis: {y: {value: final(b.y), tolerance: 1%}}",
    );
    project.adioss("baseline w.yaml").exits(0);
    project
        .write("a.fmu", Probe::gain().start("gain", 1.001).bytes())
        .write("b.fmu", Probe::gain().start("gain", 3.0).bytes());
    let ran = project.write("u.csv", "time,u\n0,2\n").adioss("regress w.yaml --ship next.yaml").exits(1);
    let last = ran.stdout.trim_end().rsplit("\n\n").nth(1).unwrap();
    assert!(last.starts_with("Next:") && last.contains("adioss baseline w.yaml --only"), "{}", ran.stdout);
    assert!(ran.stdout.contains("next.yaml takes a, holds back b and scenario:s"), "{}", ran.stdout);
    std::fs::remove_dir_all(project.path(".adioss")).unwrap();
    assert_close(energy(&project, "next.yaml"), 2.002, 1e-9);
}

#[test]
fn update_keys_are_shipped_too_and_a_broken_requirement_ships_nothing() {
    let project = releases();
    project.edit("new.yaml", "level: 30}", "level: 30}, update: {parameters: {level: 30.5}}");
    project.edit("new.yaml", "10 * speed}", "10 * speed}, update: {formulas: {p: 12 * speed}}");
    let ship = || project.adioss("diagnose new.yaml --json --ship next.yaml").exits(0);
    assert_eq!(ship().json()["ship"]["hold"], json!(["drive"]));
    assert_close(energy(&project, "next.yaml"), 522.0, 1e-9);
    project.edit("new.yaml", "1%}", "1%, max: 500}");
    assert!(ship().says(&["not even W0 passes"]).json()["ship"].is_null() && !project.path("next.yaml").exists());
}

#[test]
fn only_the_named_changes_are_approved() {
    let project = releases();
    project.adioss("baseline new.yaml").exits(0);
    edit(&project, "new.yaml").write("city.csv", "time,speed\n0,12\n4,12\n");
    project.adioss("baseline new.yaml --only haeter").exits(2).says(&["did you mean `heater`"]);
    project.adioss("baseline new.yaml --only heater,lights").exits(0).says(&[
        "energy = 520",
        "not approved",
        "drive and scenario:city",
    ]);
    assert!(project.read("new.baseline.json").contains("\"file\": \"city.csv\""));
    let report = project.adioss("regress new.yaml --json").exits(1).json();
    assert_shares(&report, &[("drive", 44.0), ("scenario:city", 84.0)]);
    project.adioss("baseline new.yaml --only drive --only scenario:city").exits(0);
    project.adioss("regress new.yaml").exits(0);
}

#[test]
fn an_improvement_passes_and_hides_no_other_kpi() {
    let project = releases();
    project.edit("new.yaml", "1%}", "1%, better: lower}").adioss("baseline new.yaml").exits(0);
    project.edit("new.yaml", "level: 30", "level: 10").adioss("regress new.yaml").exits(0).says(&["improved"]);
    project.edit("new.yaml", "level: 10", "level: 40").adioss("regress new.yaml").exits(1);
    project.edit("new.yaml", "level: 40", "level: 10").edit("new.yaml", "10 * speed", "9 * speed");
    project.edit("new.yaml", "kpis:", "kpis:\n  push: {value: final(drive.p), tolerance: 1%, better: higher}");
    assert_eq!(project.adioss("regress new.yaml --json").exits(1).json()["culprits"], json!(["drive"]));
}

#[test]
fn any_change_can_be_expected_by_its_name() {
    let project = releases();
    add_heater(&project, "new.yaml", 20.0).adioss("baseline new.yaml").exits(0);
    let expecting = |names: &str| {
        FIRST.replace("1%}", &format!("1%, expect: {{change: [-50, -30], reason: why, modules: [{names}]}}}}"))
    };
    project.write("city.csv", "time,speed\n0,11\n4,11\n");
    for (names, code) in [("heater, scenario:city", 0), ("heater", 1), ("scenario:town", 2)] {
        project.write("new.yaml", expecting(names)).adioss("regress new.yaml").exits(code);
    }
}
