//! `adioss inspect`: what an FMU says about itself, or what differs between two. No code of theirs runs.

use std::path::PathBuf;

use super::exit::{Exit, Stop};
use super::flags::Voice;
use crate::fmu::Fmu;
use crate::report::inspection;

/// The rows of each list that are printed without `--all`.
const SHOWN: usize = 40;

/// Describes an FMU, or what differs between two
#[derive(clap::Args)]
#[command(after_help = "Examples:
  adioss inspect battery.fmu
  adioss inspect example:battery-1.0 example:battery-1.1")]
pub struct Args {
    /// An FMU file, or example:NAME
    #[arg(value_name = "A.fmu")]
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
    let first = Fmu::open(&args.first).map_err(Stop::usage)?;
    let limit = if args.all { usize::MAX } else { SHOWN };
    let (json, text) = match &args.second {
        Some(second) => inspection::of_two(&first, &Fmu::open(second).map_err(Stop::usage)?, limit),
        None => inspection::of_one(&first, args.all, limit),
    };
    args.voice.answer(&json, || text)?;
    Ok(Exit::Answered)
}
