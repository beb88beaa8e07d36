//! What a run sees of other runs and of its machine, and the machine's faults.
#![cfg(unix)]

mod checkpoints;
mod faults;
mod files;
mod freshness;
mod hosts;
mod injection;
mod isolation;
mod outputs;
mod overlap;
mod suppliers;
mod time;

use serde_json::{Value, json};

use crate::probe::Probe;
use crate::support::{Project, assert_close};

/// Three gains in a row, fed with 1. The KPI `out` is their product.
const CHAIN: &str = "\
time: {stop: 1, step: 0.1}
modules:
  a: {fmu: a.fmu, parameters: {u: 1}}
  b: {fmu: b.fmu}
  c: {fmu: c.fmu}
connections: [a.y -> b.u, b.y -> c.u]
kpis:
  out: {value: final(c.y), tolerance: 0.1%}
";

/// With this probe as `b`.
fn chain(b: &Probe) -> Project {
    let project = Project::new();
    project.write("w.yaml", CHAIN).write("b.fmu", b.bytes());
    project.write("a.fmu", rebuilt(Probe::gain(), "a").bytes()).write("c.fmu", rebuilt(Probe::gain(), "c").bytes());
    project
}

fn rebuilt(probe: Probe, note: &str) -> Probe {
    probe.file(&format!("{note}.txt"), note, 0o644)
}

/// Adds keys to a module's entry.
fn give<'p>(project: &'p Project, module: &str, keys: &str) -> &'p Project {
    project.edit("w.yaml", &format!("fmu: {module}.fmu"), &format!("fmu: {module}.fmu, {keys}"))
}

/// The KPI of a `run`.
#[track_caller]
fn out(project: &Project, flags: &str) -> f64 {
    project.adioss(&format!("run w.yaml --json {flags}")).exits(0).json()["kpis"][0]["value"].as_f64().unwrap()
}

#[track_caller]
fn diagnosis(project: &Project, flags: &str) -> Value {
    project.adioss(&format!("diagnose w.yaml --json {flags}")).exits(0).json()
}

/// The files under a folder that hold `text`.
fn files_with(project: &Project, folder: &str, text: &str) -> Vec<std::path::PathBuf> {
    let files = walkdir::WalkDir::new(project.path(folder)).into_iter().map(|entry| entry.unwrap().into_path());
    files.filter(|file| std::fs::read(file).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(text))).collect()
}
