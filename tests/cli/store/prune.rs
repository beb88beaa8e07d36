//! `adioss store`.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use super::{RUN, assert_ramps, entries, ramps};
use crate::probe::Probe;
use crate::support::Project;

fn age_runs(project: &Project, days: u64) {
    let then = SystemTime::now() - Duration::from_secs(days * 24 * 3600);
    for run in entries(&project.path(".adioss/runs")) {
        File::options().write(true).open(run).unwrap().set_modified(then).unwrap();
    }
}

fn files(project: &Project) -> [usize; 3] {
    ["runs", "fmus", "inputs"].map(|shelf| entries(&project.path(".adioss").join(shelf)).len())
}

#[test]
fn the_size_is_that_of_the_files_and_a_dry_run_removes_none() {
    let project = ramps(3);
    assert_ramps(&project.adioss(RUN), 3, 3);
    let report = project.adioss("store w.yaml --json").exits(0).json();
    let bytes: u64 = entries(&project.path(".adioss/runs")).iter().map(|run| run.metadata().unwrap().len()).sum();
    assert_eq!(report["runs"], serde_json::json!({"files": 3, "bytes": bytes}));
    project.adioss("store --prune --dry-run").exits(0).says(&["Would remove", "in 5 files"]);
    project.adioss("store --older-than 0").exits(2).says(&["--prune"]);
    project.adioss("store typo.yaml --prune").exits(2).says(&["typo.yaml"]);
    assert_eq!(files(&project), [3, 1, 1]);
    project.write(".adioss/fmus/somebody's.fmu", "");
    assert_eq!(project.adioss("store --prune --json").json()["removed"], report["total"]);
    assert_eq!(files(&project), [0, 1, 0]);
    assert_ramps(&project.adioss(RUN), 3, 3);
}

#[test]
fn what_was_used_longest_ago_goes_first() {
    let project = ramps(3);
    assert_ramps(&project.adioss(RUN), 3, 3);
    age_runs(&project, 10);
    let first = format!("{RUN} --scenario s1");
    assert_ramps(&project.adioss(&first), 1, 0);
    let size = project.adioss("store --prune --older-than 11 --json").json()["total"]["bytes"].as_u64().unwrap();
    assert_eq!(files(&project), [3, 1, 1]);
    project.adioss(&format!("store --prune --max-size {}B", size - 1)).exits(0);
    assert_eq!(files(&project), [2, 1, 1]);
    project.adioss("store --prune --older-than 9").exits(0);
    assert_eq!(files(&project), [1, 1, 1]);
    assert_ramps(&project.adioss(&first), 1, 0);
}

#[test]
fn a_baselines_fmu_stays_by_its_pin_or_by_its_file() {
    for lost in [".adioss/pins", "w.baseline.json"] {
        let project = ramps(1);
        project.adioss("baseline w.yaml").exits(0);
        Probe::integrator().start("offset", 1.0).write(project.path("ramp.fmu"));
        project.adioss("regress w.yaml").exits(1);
        fs::rename(project.path(lost), project.path("aside")).unwrap();
        project.adioss("store --prune --max-size 0B").exits(0).says(&["w.baseline.json", "stays above"]);
        assert_eq!(files(&project)[1], 1);
        fs::rename(project.path("aside"), project.path(lost)).unwrap();
        assert_eq!(project.adioss("regress w.yaml --json").exits(1).json()["culprits"][0], "ramp");
    }
}

#[test]
fn the_fmus_of_earlier_baselines_stay_until_the_pin_is_released_by_name() {
    let project = ramps(1);
    project.adioss("baseline w.yaml").exits(0);
    Probe::integrator().start("offset", 1.0).write(project.path("ramp.fmu"));
    project.adioss("baseline w.yaml").exits(0);
    project.adioss("store --prune").exits(0);
    // The run, also under its name as the approved table, and both FMUs.
    assert_eq!(files(&project)[..2], [2, 2]);
    assert_eq!(project.adioss("regress w.yaml --json").exits(0).json()["cost"]["runs"], 0.0);
    project.adioss("store --prune --unpin w.baseline.json").exits(0);
    assert_eq!(files(&project)[1], 1);
    project.adioss("regress w.yaml").exits(0);
    fs::remove_file(project.path("w.baseline.json")).unwrap();
    project.adioss("store --prune --unpin w.baseline").exits(2).says(&["did you mean `w.baseline.json`"]);
    project.adioss("store --prune --unpin w.baseline.json").exits(0);
    assert_eq!(files(&project), [0, 0, 0]);
}
