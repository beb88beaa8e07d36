//! `adioss worker`: carries out runs for another adioss, or for a program that uses the library.

use super::exit::{Exit, Stop};
use crate::campaign::worker;
use crate::os::Launcher;

#[derive(clap::Args)]
pub struct Args {
    /// The name of its folder in TMPDIR
    scratch: String,
    /// The version of whoever started it
    caller: String,
}

pub fn run(Args { scratch, caller }: Args) -> Result<Exit, Stop> {
    // Another version's orders could be misread, and its tables stored under keys that are not theirs.
    if caller != worker::VERSION {
        return Err(Stop::usage(format!(
            "the adioss program has version {}, and cannot work for version {caller}; use one version for both",
            worker::VERSION
        )));
    }
    let served = Launcher::this_program().and_then(|launcher| worker::serve(&launcher, &scratch));
    served.map(|()| Exit::Answered).map_err(Stop::usage)
}
