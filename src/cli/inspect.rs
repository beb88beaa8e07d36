//! `adioss inspect`: what an FMU says about itself, what differs between two, or what a table holds. No FMU code runs.

use std::path::PathBuf;

use super::exit::{Exit, Stop};
use super::flags::Voice;
use crate::fmu::Fmu;
use crate::os::paths::has_extension;
use crate::report::inspection;
use crate::table::TableFile;

/// The rows of each list that are printed without `--all`.
const SHOWN: usize = 40;
/// A file that is neither an FMU nor a table gets a table's error if it has one of these extensions.
const TABLES: [&str; 10] = ["csv", "tsv", "txt", "dat", "xls", "xlsx", "parquet", "mat", "mdf", "mf4"];

/// Describes an FMU, what differs between two, or a table's channels
#[derive(clap::Args)]
#[command(after_help = "Examples:
  adioss inspect battery.fmu
  adioss inspect example:battery-1.0 example:battery-1.1
  adioss inspect dyno.mf4")]
pub struct Args {
    /// An FMU file, example:NAME, or a table or measurement
    #[arg(value_name = "FILE")]
    first: PathBuf,
    /// A newer version to compare it with
    #[arg(value_name = "B.fmu")]
    second: Option<PathBuf>,
    /// Print long lists in full, and the local variables too
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    voice: Voice,
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    let limit = if args.all { usize::MAX } else { SHOWN };
    let (json, text) = match (Fmu::open(&args.first), &args.second) {
        (Ok(first), Some(second)) => inspection::of_two(&first, &Fmu::open(second).map_err(Stop::usage)?, limit),
        (Ok(first), None) => inspection::of_one(&first, args.all, limit),
        (Err(error), _) if has_extension(&args.first, &["fmu"]) => return Err(Stop::usage(error)),
        (Err(error), second) => match TableFile::open(&args.first) {
            Ok(_) if second.is_some() => {
                return Err(Stop::usage("inspect takes one table; `adioss compare` takes two"));
            }
            Ok(table) => inspection::of_table(&args.first, &table.survey()?, limit),
            Err(error) if has_extension(&args.first, &TABLES) => return Err(error.into()),
            Err(_) => return Err(Stop::usage(error)),
        },
    };
    args.voice.answer(&json, || text)?;
    Ok(Exit::Answered)
}
