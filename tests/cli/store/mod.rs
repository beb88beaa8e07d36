//! The store: its format, damage to it, sharing it, and `adioss store`.

mod damage;
mod prune;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::probe::Probe;
use crate::support::{Project, Ran, assert_close};

const RUN: &str = "run w.yaml --json";

/// `w.yaml` integrates a table's 1 for a second, so its KPI is the gain: 1 in the first scenario, 2 in the second...
pub fn ramps(scenarios: usize) -> Project {
    let project = Project::new();
    Probe::integrator().write(project.path("ramp.fmu"));
    let scenario = |gain| format!("  s{gain}: {{inputs: one.csv, parameters: {{ramp.gain: {gain}}}}}\n");
    let scenarios: String = (1..=scenarios).map(scenario).collect();
    let workflow = "format: 1\ntime: {stop: 1, step: 0.125}\nmodules: {ramp: {sealed: true, fmu: ramp.fmu}}
connections: [inputs.one -> ramp.u]\nkpis: {height: {value: final(ramp.y), tolerance: 0.01}}\nscenarios:\n";
    project.write("one.csv", "time,one\n0,1\n1,1\n").write("w.yaml", format!("{workflow}{scenarios}"));
    project
}

/// The report of `run` on [`ramps`] is right, and `simulated` of its scenarios were paid for.
#[track_caller]
pub fn assert_ramps(ran: &Ran, scenarios: usize, simulated: usize) {
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    let report = ran.json();
    (0..scenarios).for_each(|at| assert_close(report["kpis"][at]["value"].as_f64().unwrap(), at as f64 + 1.0, 1e-12));
    assert_close(report["cost"]["runs"].as_f64().unwrap(), simulated as f64 / scenarios as f64, 1e-12);
}

pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries
}

/// Flips one bit in the middle of a file.
pub fn alter(file: &Path) {
    let mut bytes = fs::read(file).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(file, bytes).unwrap();
}

#[track_caller]
pub fn wait_until(is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn a_store_keeps_itself_out_of_git_and_survives_losing_its_empty_folders() {
    let project = ramps(2);
    assert_ramps(&project.adioss(RUN), 2, 2);
    assert_eq!(project.read(".adioss/.gitignore"), "*\n");
    entries(&project.path(".adioss")).iter().for_each(|entry| _ = fs::remove_dir(entry));
    project.adioss("store").exits(0);
    assert_ramps(&project.adioss(RUN), 2, 0);
}

#[test]
fn a_folder_of_other_files_is_neither_taken_over_nor_pruned() {
    let project = ramps(1);
    project.write("mine/scratch/notes/today.txt", "precious").write("empty/.gitkeep", "");
    for command in [RUN, "store --prune"] {
        project.adioss(&format!("{command} --store mine")).exits(2).says(&["mine", "no adioss store"]);
    }
    assert_eq!(entries(&project.path("mine")).len(), 1);
    assert_eq!(project.read("mine/scratch/notes/today.txt"), "precious");
    project.adioss("store --store empty").exits(2).says(&["there is no store"]);
    assert_ramps(&project.adioss(&format!("{RUN} --store empty")), 1, 1);
    project.adioss(&format!("{RUN} --store one.csv")).exits(2).says(&["one.csv", "--store"]);
}

#[test]
fn a_newer_format_is_refused() {
    let project = ramps(1);
    project.write(".adioss/adioss-store-format-2", "");
    for command in [RUN, "store --prune"] {
        project.adioss(command).exits(2).says(&["has format 2", "update adioss"]);
    }
    assert_eq!(entries(&project.path(".adioss")).len(), 1);
}

#[test]
fn campaigns_that_start_together_share_a_new_store() {
    let project = ramps(8);
    let children: Vec<_> = (0..4).map(|_| project.command(RUN).stdout(Stdio::piped()).spawn().unwrap()).collect();
    let reports: Vec<_> = children.into_iter().map(|child| Ran::from(child.wait_with_output().unwrap())).collect();
    let after = project.adioss(RUN);
    assert_ramps(&after, 8, 0);
    reports.into_iter().for_each(|ran| assert_eq!(ran.exits(0).json()["kpis"], after.json()["kpis"]));
    assert_eq!(entries(&project.path(".adioss/scratch")).len(), 0);
}

#[test]
fn a_store_in_use_is_not_pruned_and_a_killed_users_scratch_goes() {
    let project = ramps(1);
    Probe::integrator().fault(crate::probe::Fault::Hang, 0.5).write(project.path("stuck.fmu"));
    project.write("stuck.yaml", project.read("w.yaml").replace("ramp.fmu", "stuck.fmu"));
    assert_ramps(&project.adioss(RUN), 1, 1);
    let scratch = || entries(&project.path(".adioss/scratch"));
    let mut stuck = project.command("run stuck.yaml").spawn().unwrap();
    wait_until(|| entries(&project.path(".adioss/fmus")).len() == 2);
    let (pruning, beside, left) = (project.adioss("store --prune"), project.adioss(RUN), scratch().len());
    stuck.kill().unwrap();
    stuck.wait().unwrap();
    pruning.exits(2).says(&["another adioss is using the store"]);
    assert_ramps(&beside, 1, 0);
    assert_eq!(left, 1);
    wait_until(|| project.adioss(RUN).code == 0 && scratch().is_empty());
}
