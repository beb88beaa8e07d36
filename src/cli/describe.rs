//! `adioss describe`: gets the file that stands in a workflow for an FMU that its supplier keeps.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use super::console;
use super::exit::{Exit, Stop};
use crate::fmu::{Fmu, host};
use crate::os::files;

/// Gets the description and the hash of an FMU that a supplier's host serves, as a file for a module's `fmu`
#[derive(clap::Args)]
#[command(after_help = "Example:\n  adioss describe -o battery.fmu -- ssh -T adioss@supplier.example")]
pub struct Args {
    /// The file to write
    #[arg(long, short = 'o', value_name = "A.fmu")]
    output: PathBuf,
    /// The module's `host` command
    #[arg(last = true, required = true, value_name = "COMMAND")]
    host: Vec<OsString>,
}

pub fn run(Args { output, host }: Args) -> Result<Exit, Stop> {
    let (name, earlier) = (output.display(), Fmu::open(&output).ok().and_then(|fmu| fmu.hash_on_host()));
    if earlier.is_none() && output.exists() {
        return Err(Stop::usage(format!("{name} exists, and was not written by this command; choose another name")));
    }
    let mut command = Command::new(&host[0]);
    command.args(&host[1..]);
    let (hash, bytes) = host::describe(command)
        .map_err(|error| Stop { exit: Exit::Inconclusive, ..Stop::usage(format!("{name} {error}")) })?;
    files::replace(&output, bytes).map_err(|error| Stop::usage(format!("cannot write {name}: {error}")))?;
    let before =
        earlier.filter(|earlier| *earlier != hash).map(|earlier| format!(", and no longer {}", earlier.short()));
    console::answer(&format!("{name} describes the supplier's FMU {}{}.", hash.short(), before.unwrap_or_default()))?;
    Ok(Exit::Answered)
}
