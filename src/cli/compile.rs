//! `adioss compile`: builds an FMU's sources for this machine.

use std::path::PathBuf;

use super::console;
use super::exit::{Exit, Stop};
use crate::fmu::Fmu;
use crate::fmu::compile::{Compiler, compile};

const AFTER_HELP: &str = "\
Example:
  adioss compile battery-sources.fmu -o battery.fmu

It uses `cc`, or the GCC or Clang that CC names, with the further options in CFLAGS. CXX links C++.";

/// Builds the C sources of an FMU, and writes a copy of it with a binary for this machine
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// The FMU with the sources, of FMI 2 or 3
    #[arg(value_name = "A.fmu")]
    fmu: PathBuf,
    /// The file to write
    #[arg(long, short = 'o', value_name = "B.fmu")]
    output: PathBuf,
}

pub fn run(Args { fmu, output }: Args) -> Result<Exit, Stop> {
    let fmu = Fmu::open(&fmu).map_err(Stop::usage)?;
    let libraries = compile(&fmu, &Compiler::from_environment(), &output)
        .map_err(|error| Stop::usage(format!("{}: {error}", fmu.path.display())))?;
    console::answer(&format!("Wrote {}, with {}.", output.display(), crate::words::list(libraries)))?;
    Ok(Exit::Answered)
}
