//! What users have stored with a release must go on opening. The folder `0.1.0` holds what that release wrote for a
//! pump with a gain of 2 that fills a tank: a baseline, a store without its FMUs, and the tables of one run. The
//! folder `a6e8b7f` holds the same from that commit, for a map and formulas in two scenarios and two variants.

use std::path::Path;

use adioss::internals::table::native::Reader;
use serde_json::{Value, json};

use crate::probe::Probe;
use crate::support::{Project, assert_close};

fn copy(from: &Path, project: &Project, name: &str) {
    if from.is_file() {
        project.write(name, std::fs::read(from).unwrap());
        return;
    }
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        copy(&entry.path(), project, &format!("{name}/{}", entry.file_name().display()));
    }
}

fn stored_by(release: &str) -> Project {
    let project = Project::new();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/released").join(release), &project, ".");
    std::fs::rename(project.path("store"), project.path(".adioss")).unwrap();
    project
}

/// The FMUs are compiled here, so the baseline gets their hashes. All else is as the release left it.
pub fn released() -> Project {
    let project = stored_by("0.1.0");
    let baseline: Value = serde_json::from_str(&project.read("w.baseline.json")).unwrap();
    for (module, probe) in baseline["modules"].as_array().unwrap().iter().zip([Probe::gain(), Probe::integrator()]) {
        project.write(module["fmu"].as_str().unwrap(), probe.bytes());
        project.edit("w.baseline.json", module["hash"].as_str().unwrap(), &blake3::hash(&probe.bytes()).to_hex());
    }
    project
}

#[test]
fn its_baseline_gates_and_its_history_goes_on() {
    let project = released();
    let report = project.adioss("regress w.yaml --json").exits(0).json();
    assert_eq!(report["baseline_reason"], "first release");
    assert_close(report["kpis"][0]["history"][0]["value"].as_f64().unwrap(), 8.0, 1e-12);
    // The first night has given its tubes a table of today's engine.
    assert_eq!(project.adioss("regress w.yaml --json").exits(0).json()["warnings"], json!([]));

    project.write("tank.fmu", Probe::integrator().hidden_gain(1.1).bytes()).edit("w.yaml", "max: 30", "max: 40");
    let ran = project.adioss("regress w.yaml --json").exits(1).says(&["laxer than approved"]);
    assert_eq!(ran.json()["culprits"], json!(["tank"]));
}

#[test]
fn its_store_keeps_what_it_pinned_and_its_runs_can_be_read() {
    let project = released();
    let survey = project.adioss("store w.yaml --prune --json").exits(0).json();
    assert_eq!([&survey["runs"]["files"], &survey["inputs"]["files"]], [2, 2]);
    let level = |file: std::io::Result<std::fs::DirEntry>| {
        let table = Reader::open(&file.unwrap().path()).unwrap().into_table(|_| true).unwrap();
        table.numbers("tank.y").unwrap()[40].round()
    };
    let mut levels: Vec<f64> = project.path(".adioss/runs").read_dir().unwrap().map(level).collect();
    levels.sort_by(f64::total_cmp);
    assert_eq!(levels, [8.0, 24.0]);
}

#[test]
fn its_tables_equal_todays() {
    let project = released();
    project.adioss("run w.yaml --scenario low -o today.csv").exits(0);
    for table in ["low.out.csv", "low.out.parquet"] {
        let report = project.adioss(&format!("compare {table} today.csv --tolerance 1e-12 --json")).exits(0).json();
        assert_eq!([&report["compared"], &report["warnings"]], [&json!(3), &json!([])]);
    }
}

#[test]
fn the_second_release_s_baseline_store_and_tables_open_whole() {
    let project = stored_by("a6e8b7f");
    let survey = project.adioss("store w.yaml --prune --json").exits(0).json();
    assert_eq!([&survey["runs"]["files"], &survey["fmus"]["files"]], [6, 2]);
    let report = project.adioss("regress w.yaml --json").exits(0).json();
    assert_eq!([&report["baseline_reason"], &report["warnings"]], [&json!("second release"), &json!([])]);
    assert_eq!(report["kpis"][0]["history"][0]["value"], 520.0);
    project.adioss("run w.yaml --scenario eu/road -o today.csv").exits(0);
    for table in ["road.out.csv", "road.out.parquet"] {
        project.adioss(&format!("compare {table} today.csv --tolerance 0")).exits(0);
    }
    // Only the store has the approved map now.
    project.write("drive.csv", "speed,p\n0,0\n40,440\n").edit("w.yaml", "bus.aux: 30", "bus.aux: 40");
    let report = project.adioss("regress w.yaml --json").exits(1).json();
    assert_eq!(report["kpis"][0]["shares"], json!({"drive": 40.0, "variant:eu": 40.0}));
}

#[test]
fn that_baseline_lacks_the_tables_and_the_curves_and_still_judges_rightly() {
    let project = stored_by("a6e8b7f");
    std::fs::remove_dir_all(project.path(".adioss")).unwrap();
    project.adioss("regress w.yaml").exits(0);
    let report = project.write("city.csv", "time,speed\n0,11\n4,11\n").adioss("regress w.yaml --json").exits(1).json();
    assert_eq!([&report["culprits"], &report["kpis"][0]["reference"]], [&json!([]), &json!(520.0)]);
    assert!(report["reason"].as_str().unwrap().contains("is not the approved one"), "{report:#}");
    // The energy holds, and nothing tells whether the curve does.
    project
        .write("city.csv", "time,speed\n0,10\n4,10.02\n")
        .adioss("regress w.yaml")
        .exits(2)
        .says(&["approve once more"]);
}
