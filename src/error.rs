//! The errors of every command that asks for runs and reads their tables.

use crate::campaign::{CampaignError, Failure};
use crate::engine::PlanError;
use crate::table::TableError;
use crate::table::native::NativeError;
use crate::workflow::{UnknownName, WorkflowError};

/// Why a study gave no findings.
#[derive(Debug, thiserror::Error)]
pub enum StudyError {
    #[error(transparent)]
    Workflow(#[from] WorkflowError),
    #[error(transparent)]
    Name(#[from] UnknownName),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    Campaign(#[from] CampaignError),
    #[error(transparent)]
    Stored(#[from] NativeError),
    #[error(transparent)]
    Table(#[from] TableError),
    /// The question cannot be asked of this input. The text has the cause and the mend.
    #[error("{0}")]
    Usage(String),
    /// A control run showed that the result could not be trusted.
    #[error("{0}")]
    Control(String),
    #[error("a simulation failed: {0}")]
    Failed(Box<Failure>),
}

/// What an error is down to, which decides the exit code.
pub enum Blame {
    Input,
    Simulation,
    /// Nothing is known to be wrong with the input or a model, but there is no result to trust.
    Doubt,
    Interrupt,
}

impl StudyError {
    pub fn blame(&self) -> Blame {
        match self {
            Self::Failed(_) => Blame::Simulation,
            Self::Campaign(CampaignError::Interrupted(_)) => Blame::Interrupt,
            Self::Campaign(CampaignError::Broken(_) | CampaignError::OverLimit) => Blame::Doubt,
            Self::Control(_) | Self::Stored(_) => Blame::Doubt,
            _ => Blame::Input,
        }
    }
}

impl From<Box<Failure>> for StudyError {
    fn from(failure: Box<Failure>) -> Self {
        Self::Failed(failure)
    }
}
