//! `adioss demo`: writes the electric vehicle out, and diagnoses it.

use std::path::{Path, PathBuf};

use super::diagnose::diagnose;
use super::exit::{Exit, Stop};
use super::flags::{Execution, Reporting, Subject};
use super::tables::Tables;
use crate::diagnose::Options;
use crate::fmu::examples;

macro_rules! embedded {
    ($($name:literal <- $source:literal),*) => { [$(($name, include_str!(concat!("../../workflows/", $source)))),*] };
}

const WORKFLOW: &str = "workflow.yaml";
const WORKFLOWS: [(&str, &str); 6] = embedded![
    "workflow.yaml" <- "vehicle.yaml",
    "range.yaml" <- "range.yaml",
    "release-1.yaml" <- "release-1.yaml",
    "release-2.yaml" <- "release-2.yaml",
    "paper.yaml" <- "vehicle-paper.yaml",
    "ball.yaml" <- "ball.yaml"
];
const TABLES: [(&str, &str); 10] = embedded![
    "maps/inverter-1.csv" <- "maps/inverter-1.csv",
    "maps/inverter-2.csv" <- "maps/inverter-2.csv",
    "cycles/full-throttle.csv" <- "cycles/full-throttle.csv",
    "cycles/commute-1.csv" <- "cycles/commute-1.csv",
    "cycles/commute-2.csv" <- "cycles/commute-2.csv",
    "cycles/us06.csv" <- "cycles/us06.csv",
    "cycles/udds.csv" <- "cycles/udds.csv",
    "cycles/hwfet.csv" <- "cycles/hwfet.csv",
    "cycles/wltc_3b.csv" <- "cycles/wltc_3b.csv",
    "cycles/NOTICE.md" <- "cycles/NOTICE.md"
];

/// Writes an electric vehicle's FMUs, cycles and workflow into a folder, and diagnoses it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  adioss demo")]
pub struct Args {
    /// The folder to write into
    #[arg(value_name = "DIR", default_value = "adioss-demo")]
    folder: PathBuf,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    tables: Tables,
    #[command(flatten)]
    execution: Execution,
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    write(&args.folder, &files()?)?;
    let workflow = args.folder.join(WORKFLOW);
    args.reporting.voice.note(&format!(
        "Wrote the vehicle to {}. Now: adioss diagnose {}\n\n",
        args.folder.display(),
        workflow.display()
    ));
    diagnose(
        &Subject { workflow, scenarios: Vec::new() }.into(),
        &Options::default(),
        &Default::default(),
        &args.reporting,
        args.tables,
        &args.execution,
    )
}

fn files() -> Result<Vec<(String, Vec<u8>)>, Stop> {
    let names = examples::VEHICLE.into_iter().chain(["bouncing-ball"]);
    let with_files = |text: &str| {
        names
            .clone()
            .fold(text.to_owned(), |text, name| text.replace(&format!("example:{name}"), &format!("fmus/{name}.fmu")))
    };
    let texts = WORKFLOWS
        .map(|(name, text)| (name, with_files(text)))
        .into_iter()
        .chain(TABLES.map(|(name, text)| (name, text.to_owned())));
    let fmus =
        names.clone().map(|name| Ok((format!("fmus/{name}.fmu"), examples::archive(name).map_err(Stop::usage)?)));
    texts.map(|(name, text)| Ok((name.to_owned(), text.into_bytes()))).chain(fmus).collect()
}

/// Writes nothing if that would replace a file that the user has changed or made.
fn write(folder: &Path, files: &[(String, Vec<u8>)]) -> Result<(), Stop> {
    let mut missing = Vec::new();
    for (name, bytes) in files {
        let path = folder.join(name);
        match std::fs::read(&path) {
            Ok(present) if present == *bytes => {}
            Ok(_) => {
                let hint = "name another folder, or remove that file";
                return Err(Stop::usage(format!("{} exists and is not the demo's own; {hint}", path.display())));
            }
            Err(_) => missing.push((path, bytes)),
        }
    }
    missing.into_iter().try_for_each(|(path, bytes)| {
        let written = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&path, bytes));
        written.map_err(|error| Stop::usage(format!("cannot write {}: {error}; name another folder", path.display())))
    })
}
