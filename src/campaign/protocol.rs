//! What a supervisor and its worker say to each other.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::job::{Job, Note};
use crate::engine::{Fault, Hints};

/// The black box's name in the worker's scratch folder.
pub const BLACK_BOX: &str = "black-box";

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub job: Job,
    pub hints: Hints,
    pub threads: usize,
    /// A folder of the worker's own.
    pub scratch: PathBuf,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Message {
    Log {
        lane: usize,
        line: String,
    },
    /// The last row is written, and the instances are about to be freed.
    Simulated(Note),
    Finished(Result<Note, Setback>),
    /// The run's process is gone, as the text says, and the worker is ready for the next order.
    Exited(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Setback {
    Fault(Fault),
    Restart(Hints),
    /// The machine failed, not a model.
    Broken(String),
}

pub fn broken(error: impl ToString) -> Setback {
    Setback::Broken(error.to_string())
}
