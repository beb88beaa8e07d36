//! `adioss detect` as a user runs it.

use serde_json::json;

use super::{ALL_TABLES, saved, small_ring};

const WORKFLOW: &str = "
time: {stop: 400, step: 1}
modules:
  m00: {fmu: absent.fmu}
  m01: {fmu: absent.fmu, owner: Acme}
  m02: {fmu: absent.fmu}
connections:
  - m02.x0 -> m00.u
  - m00.x0 -> m01.u
  - m01.x0 -> m02.u
  - inputs.drive -> m00.drive
  - inputs.drive -> m01.drive
  - inputs.drive -> m02.drive
";

#[test]
fn names_the_faulty_module_without_any_fmu_whatever_the_number_of_threads() {
    let project = saved(&small_ring());
    project.write("w.yaml", WORKFLOW);
    let detect = |jobs| project.adioss(&format!("{ALL_TABLES} --workflow w.yaml --json --jobs {jobs}")).exits(0);
    let (one, two) = (detect(1), detect(2));
    assert_eq!(one.stdout, two.stdout);
    let report = one.json();
    assert_eq!((&report["verdict"], &report["culprits"]), (&json!("unconfirmed"), &json!(["m01"])));
    for (index, method) in ["nodyn", "mixed-dmd", "wiring"].into_iter().enumerate() {
        let finding = &report["detectors"][index];
        assert_eq!((&finding["method"], &finding["faulty"]), (&json!(method), &json!(["m01"])));
    }
    assert_eq!(
        (&report["modules"]["m00"]["status"], &report["modules"]["m01"]["owner"]),
        (&json!("same"), &json!("Acme"))
    );
    let page = project.read("adioss-out/report.html");
    for title in ["Evidence against each module", "Subsets, best first", "predicted against true", "Coefficients"] {
        assert!(page.contains(title), "{title}");
    }
}

#[test]
fn a_table_is_not_taken_as_its_own_replay() {
    let project = saved(&small_ring());
    project.adioss(&ALL_TABLES.replace("replay.csv", "switched.csv")).exits(2).says(&["its own replay"]);
    project
        .write("replay.csv", project.read("switched.csv"))
        .adioss(ALL_TABLES)
        .exits(0)
        .says(&["a copy and no replay"]);
    project.write("gap.csv", "time,a.y,a.z,doe.a\n0,1,,0\n1,2,1,1\n2,3,1,0\n");
    project.adioss("detect --switched gap.csv --replay gap.csv --signals a.y").exits(2).says(&["its own replay"]);
}

#[test]
fn the_flags_shape_the_ranking_and_the_regression() {
    let project = saved(&small_ring());
    let finding =
        |flags| project.adioss(&format!("{ALL_TABLES} --json {flags}")).exits(0).json()["detectors"][0].take();
    let ranked =
        finding("--method mixed-dmd --size 3 --up-to --no-calibration --latent 2 --signals m00.x0,M01.X0,m02.x1");
    assert_eq!(ranked["ranking"].as_array().unwrap().len(), 7);
    assert_eq!(ranked["signals"], json!(["m00.x0", "m01.x0", "m02.x1"]));
    assert_eq!(ranked["matrices"][0]["columns"], json!(["L1", "L2", "inputs.drive"]));
    assert_eq!(ranked["calibrated"], false);

    let [fast, exact] = ["--method mixed-dmd", "--method mixed-dmd --exact"].map(finding);
    let score = |finding: &serde_json::Value| finding["ranking"][0]["score"].as_f64().unwrap();
    crate::support::assert_close(score(&fast), score(&exact), 1e-5);
    assert!(fast["solver_gap"].is_number() && exact["solver_gap"].is_null());

    let terms = finding("--method nodyn --interactions 2")["regression"]["terms"].take();
    assert_eq!((&terms[3], &terms[8]), (&json!("m00 × m01"), &json!("m02 × inputs.drive")));
}

#[test]
fn says_what_a_request_lacks() {
    let project = saved(&small_ring());
    project.write("w.yaml", WORKFLOW.replace("m02", "m20"));
    let refusals = [
        ("", "NoDyn needs the replay table (--replay)"),
        ("--replay replay.csv --method wiring", "the wiring test needs the workflow's connections (--workflow)"),
        ("--replay replay.csv --replay replay.csv", "1 switched table came with 2 replays"),
        ("--replay replay.csv --signals m01.xx0", "there is no column `m01.xx0`: did you mean `m01.x0`?"),
        ("--reference switched.csv", "a reference runs no updated version"),
        ("--reference reference.csv --latent 50", "cannot fill 50 latent variables"),
        ("--reference absent.csv", "absent.csv"),
        ("--workflow w.yaml", "it switches `m02`, which the workflow does not have"),
    ];
    for (flags, message) in refusals {
        project.adioss(&format!("detect --switched switched.csv {flags}")).exits(2).says(&[message]);
    }
    project.adioss("detect --switched reference.csv --reference reference.csv").exits(2).says(&["add `doe.MODULE`"]);
}
