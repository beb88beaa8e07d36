//! Exit codes, and which error earns which.

use crate::campaign::{CampaignError, Failure, Interrupt};
use crate::engine::PlanError;
use crate::error::ErrorKind;
use crate::error::StudyError;
use crate::table::TableError;
use crate::workflow::{UnknownName, WorkflowError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Answered = 0,
    GateFailed = 1,
    Usage = 2,
    SimulationFailed = 3,
    Inconclusive = 4,
    Interrupted = 130,
}

/// A command that ends without an answer.
#[derive(Debug)]
pub struct Stop {
    pub exit: Exit,
    pub message: String,
    /// The simulation that failed, if that is why.
    pub failure: Option<Box<Failure>>,
}

impl Stop {
    pub fn usage(message: impl ToString) -> Self {
        Self { exit: Exit::Usage, message: message.to_string(), failure: None }
    }
}

impl From<StudyError> for Stop {
    fn from(error: StudyError) -> Self {
        let exit = match error.kind() {
            _ if error.is_interrupt() => Exit::Interrupted,
            ErrorKind::Input => Exit::Usage,
            ErrorKind::Simulation => Exit::SimulationFailed,
            ErrorKind::Inconclusive => Exit::Inconclusive,
        };
        Self {
            exit,
            message: error.to_string(),
            failure: if let StudyError::Failed(run) = error { Some(run) } else { None },
        }
    }
}

/// Ctrl-C winds up a round of runs in order, and at any other moment ends the command at once.
pub fn on_signals(on_hangup: bool) -> Result<Interrupt, Stop> {
    Interrupt::on_signals(on_hangup, || std::process::exit(Exit::Interrupted as i32)).map_err(Stop::usage)
}

macro_rules! through_study_error {
    ($($error:ty),*) => {
        $(impl From<$error> for Stop {
            fn from(error: $error) -> Self {
                StudyError::from(error).into()
            }
        })*
    };
}

through_study_error!(WorkflowError, UnknownName, PlanError, CampaignError, TableError);
