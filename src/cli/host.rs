//! `adioss host`: runs a module for another adioss, on standard input and output.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use super::exit::{Exit, Stop};
use crate::fmu::host::{self, Peer, Server};
use crate::os::Launcher;

/// Runs a module for an adioss on another machine. A module's `host` command starts this
#[derive(clap::Args)]
#[command(after_help = "Examples:
  adioss host                     runs whatever FMU it is sent
  adioss host --fmu battery.fmu   as a supplier's forced command in SSH")]
pub struct Args {
    /// Serve only this FMU, and give away only its description, its hash and its outputs. Repeat it for several
    /// versions, oldest first
    #[arg(long, value_name = "A.fmu")]
    fmu: Vec<PathBuf>,
    /// Add the FMU's messages to this file. The client gets none of them
    #[arg(long, value_name = "FILE", requires = "fmu")]
    log: Option<PathBuf>,
    /// Be the process of one instance, of the FMU in this folder
    #[arg(long, hide = true, requires = "library", conflicts_with = "fmu")]
    unpacked: Option<PathBuf>,
    #[arg(long, hide = true)]
    library: Option<String>,
    #[arg(long, hide = true)]
    for_owner: bool,
    #[arg(long, hide = true)]
    for_customer: bool,
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    let served = match args.unpacked.as_ref().zip(args.library.as_ref()) {
        Some((folder, library)) if args.for_customer => host::hold(folder, library, Peer::Customer),
        Some((folder, library)) => host::hold(folder, library, if args.for_owner { Peer::Owner } else { Peer::Parent }),
        None if io::stdin().is_terminal() => {
            return Err(Stop::usage(
                "`adioss host` talks to another adioss, and takes no terminal; name it in a module's `host`",
            ));
        }
        None => Launcher::this_program()
            .and_then(|launcher| Server { launcher: &launcher, fmus: &args.fmu, log: args.log.as_deref() }.serve()),
    };
    match served {
        // It has left, and knows why.
        Err(error) if [io::ErrorKind::UnexpectedEof, io::ErrorKind::BrokenPipe].contains(&error.kind()) => {}
        other => other.map_err(|error| Stop::usage(format!("cannot serve the client: {error}")))?,
    }
    Ok(Exit::Answered)
}
