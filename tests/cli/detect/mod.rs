//! The detectors, on the benchmark's plants and through `adioss detect` and `adioss schedule`.

#[path = "../../../benches/detectors/plants/mod.rs"]
mod plants;

mod answers;
mod command;
mod degenerate;
mod figures;
mod schedule;

use adioss::internals::detect::{Method, Options};
use adioss::internals::schedule::Settings;
use adioss::internals::table;
use case::Recording;
use plants::{case, plant, rates, ring};
use ring::Ring;

use crate::support::Project;

const ALL_TABLES: &str = "detect --switched switched.csv --reference reference.csv --replay replay.csv";

fn options(method: Method) -> Options {
    let mut options = Options::default();
    options.methods = vec![method];
    options
}

/// Three modules of two outputs each, of which `m01` is faulty.
fn small_ring() -> Recording {
    Ring::new(3, 2, 400).record(&Settings { block: 5, ..Settings::default() }, &[1])
}

fn saved(recording: &Recording) -> Project {
    let project = Project::new();
    let Recording { reference, switched, replay, .. } = recording;
    for (name, table) in [("reference.csv", reference), ("switched.csv", switched), ("replay.csv", replay)] {
        table::write(&project.path(name), table).unwrap();
    }
    project
}
