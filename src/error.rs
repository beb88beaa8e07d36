//! The errors of every command that asks for runs and reads their tables.

use crate::campaign::{CampaignError, Failure};
use crate::engine::PlanError;
use crate::table::TableError;
use crate::table::native::NativeError;
use crate::workflow::{UndrivenClock, UnknownName, WorkflowError};

/// Why a command gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum StudyError {
    #[error(transparent)]
    Workflow(#[from] WorkflowError),
    #[error(transparent)]
    Name(#[from] UnknownName),
    #[error(transparent)]
    Clock(#[from] UndrivenClock),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    Campaign(#[from] CampaignError),
    #[error(transparent)]
    Stored(#[from] NativeError),
    #[error(transparent)]
    Table(#[from] TableError),
    /// The question cannot be asked of this input. The text has the cause and the remedy.
    #[error("{0}")]
    Usage(String),
    /// A control run showed that the result could not be trusted.
    #[error("{0}")]
    Control(String),
    #[error("a simulation failed: {0}")]
    Failed(Box<Failure>),
}

/// What an [`Error`](crate::Error) is down to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file, a name or an option is wrong, or a file cannot be written.
    Input,
    /// A simulation that the question needs has failed.
    Simulation,
    /// A control failed, or the machine did.
    Inconclusive,
}

impl StudyError {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Failed(_) => ErrorKind::Simulation,
            Self::Campaign(CampaignError::OverLimit) => ErrorKind::Inconclusive,
            _ if self.is_machine_fault() || self.is_interrupt() => ErrorKind::Inconclusive,
            Self::Clock(_) | Self::Control(_) | Self::Stored(_) => ErrorKind::Inconclusive,
            _ => ErrorKind::Input,
        }
    }

    /// Whether the same command may get further on a sound machine.
    pub fn is_machine_fault(&self) -> bool {
        use CampaignError::{Broken, Erratic, Machine, Outage, Unavailable, Withdrawn};

        matches!(self, Self::Campaign(Broken(_) | Machine(_) | Unavailable(_) | Outage(_) | Erratic(_) | Withdrawn(_)))
    }

    pub fn is_interrupt(&self) -> bool {
        matches!(self, Self::Campaign(CampaignError::Interrupted(_)))
    }
}

impl From<Box<Failure>> for StudyError {
    fn from(failure: Box<Failure>) -> Self {
        Self::Failed(failure)
    }
}
