//! The messages between an instance's own process and the one that uses it. Each is one write, and a call is one of each.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::fmu::{ModelError, Progress, Setup, Severity, Span, States, Value};
use crate::table::Texts;

/// The first message.
#[derive(Serialize, Deserialize)]
pub struct Opening {
    pub folder: OsString,
    pub library: String,
    pub setup: Setup,
    pub traces: bool,
}

/// A method of `Model`. The inputs follow as cells, and `Texts` holds the strings among them.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Exchange(Option<Texts>),
    LeaveInitialisation,
    Start,
    Step(Span, Texts),
    Get(String),
    Tune(Vec<(String, Value)>),
    Save,
    Restore,
    States,
    SetStates(f64, States),
    Finish { unload: bool },
}

/// Any number of log lines come before the answer.
#[derive(Serialize, Deserialize)]
pub enum Reply {
    Line(Severity, String),
    Failed(ModelError),
    Done,
    /// The outputs follow as cells.
    Outputs(Progress, Texts),
    Value(Value),
    States(States),
}
