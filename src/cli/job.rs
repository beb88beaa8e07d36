//! `adioss job`: one task of a Slurm job array, on its node.

use std::path::PathBuf;

use super::exit::{Exit, Stop, on_signals};
use crate::campaign::slurm::node;
use crate::os::Launcher;

#[derive(clap::Args)]
pub struct Args {
    /// The batch's folder in the store
    batch: PathBuf,
    /// The index in the array
    task: usize,
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    let launcher = Launcher::this_program().map_err(Stop::usage)?;
    let interrupt = on_signals(true)?;
    node::serve(&args.batch, args.task, &launcher, &interrupt)?;
    Ok(Exit::Answered)
}
