//! What a supervisor and its worker say to each other.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::job::{Environments, Job};
use super::note::Note;
use super::run_folder::RunFolder;
use crate::digest::Digest;
use crate::engine::{Fault, Restart};
use crate::fmu::host::Sign;
use crate::os::process::End;

/// The crash buffer's name in the worker's scratch folder.
pub const CRASH_BUFFER: &str = "crash-buffer";

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub job: Job,
    pub restart: Restart,
    pub threads: usize,
    /// A folder of the worker's own.
    pub scratch: PathBuf,
    pub folder: RunFolder,
    /// The job's, which leaves them out wherever it is written.
    pub env: Environments,
    pub writers: BTreeSet<Digest>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Message {
    Log {
        slot: usize,
        line: String,
    },
    /// From an instance that has a `host`.
    Sign {
        slot: usize,
        sign: Sign,
    },
    Resuming(Resuming),
    /// The last row is written, and the instances are about to be freed.
    Simulated(Note),
    Finished(Result<Note, Unfinished>),
    /// The run's process is gone, and the worker is ready for the next order.
    Exited(End),
}

/// How a run goes on from a checkpoint.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Resuming {
    pub rows: u64,
    /// The modules that get a state.
    pub restored: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Unfinished {
    Fault(Fault),
    Restart(Restart),
    /// The machine failed, not a model.
    Broken(String),
}

pub fn broken(error: impl ToString) -> Unfinished {
    Unfinished::Broken(error.to_string())
}
