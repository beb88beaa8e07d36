//! What a supervisor and its worker say to each other.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::job::{Job, Note};
use crate::engine::Fault;

/// The black box's name in the worker's scratch folder.
pub const BLACK_BOX: &str = "black-box";

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub job: Job,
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
    Finished(Result<Note, Setback>),
    /// The run's process is gone, as the text says, and the worker is ready for the next order.
    Exited(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Setback {
    Fault(Fault),
    /// The machine failed, not a model.
    Broken(String),
}

pub fn broken(error: impl ToString) -> Setback {
    Setback::Broken(error.to_string())
}
