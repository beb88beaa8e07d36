//! Loading and stepping FMUs: through the `Model` seam, and through the command.

mod bench;
pub mod bus;
mod cleanup;
mod clocks;
mod compile;
mod events;
mod exchange;
mod field;
mod float_mode;
mod fmi1;
mod grid;
mod hostile;
mod initialisation;
mod inspect;
mod isolation;
mod logging;
mod models;
mod omit;
mod order;
mod osmp;

use crate::probe::Probe;
use crate::support::{Csv, Project};

/// A project whose workflow steps one probe, `m`, from 0 to 2 s by 0.5 s. `keys` are further keys of the module.
fn alone(probe: &Probe, keys: &str) -> Project {
    let project = Project::new();
    project.write("m.fmu", probe.bytes());
    project.write("w.yaml", format!("time: {{stop: 2, step: 0.5}}\nmodules:\n  m: {{fmu: m.fmu, {keys}}}\n"));
    project
}

/// A project with these modules, each a name, a probe and further keys, that runs from 0 to 2 s by 0.5 s.
fn system(modules: &[(&str, Probe, &str)], connections: &str) -> Project {
    let project = Project::new();
    let mut workflow = format!("time: {{stop: 2, step: 0.5}}\nconnections: [{connections}]\nmodules:\n");
    for (name, probe, keys) in modules {
        project.write(&format!("{name}.fmu"), probe.bytes());
        workflow += &format!("  {name}: {{fmu: {name}.fmu, {keys}}}\n");
    }
    project.write("w.yaml", workflow);
    project
}

/// Gives the workflow a scenario with this table, and these further connections.
fn fed<'a>(project: &'a Project, table: &str, connections: &str) -> &'a Project {
    let wiring = format!("scenarios: {{s: {{inputs: in.csv}}}}\nconnections: [{connections}]\nmodules:");
    project.write("in.csv", table).edit("w.yaml", "modules:", &wiring)
}

/// Gives the workflow a KPI, the last value of `m.y`.
fn judged(project: &Project) -> &Project {
    project.edit("w.yaml", "modules:", "kpis: {y: {value: final(m.y), tolerance: 0.1%}}\nmodules:")
}

/// A source whose output is its `offset`, 1.
fn source() -> Probe {
    Probe::gain().inputs(0).start("offset", 1.0)
}

#[track_caller]
fn table(project: &Project, flags: &str) -> Csv {
    project.adioss(&format!("run w.yaml -o t.csv {flags}")).exits(0);
    project.csv("t.csv")
}
