//! Executes one [`Run`]: the master loop, switching between versions, and replay.

mod gauges;
mod instance;
mod layout;
mod master;
mod plain;
mod plan;
mod received;
mod run;
mod sampler;
mod settle;
mod stage;
mod switched;
mod threads;

use serde::{Deserialize, Serialize};

use crate::table::native::NativeError;
pub use gauges::{Call, Gauges};
pub use layout::REPLAY;
pub use master::{Master, Materials, Sink, Unpacked};
pub use plan::{Mix, PlanError, reference_steps};
pub use received::received_inputs;
pub use run::{Recorded, ReplayKind, Run, Switching};
pub use switched::{Turns, tuning};

/// Part of every run's key. Raise it when a change makes the same run give another table.
pub const REVISION: u32 = 2;

/// What a run gives beside its table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    /// The bits that outputs had when initialisation had settled, where those differ from row 0.
    pub settled: Vec<(String, u64)>,
    pub warnings: Vec<Warning>,
    /// Under `twin`, each column's largest difference between the versions at a switch.
    pub jumps: Vec<(String, f64)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Warning {
    pub lane: usize,
    /// What it is about, so that many runs warn of one thing once.
    pub topic: String,
    /// Completes a sentence that starts with the module's name.
    pub text: String,
}

/// Why a simulation could not go on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    pub call: Call,
    pub time: f64,
    /// Completes a sentence that starts with the module's name.
    pub cause: String,
}

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error("{}", .0.cause)]
    Fault(Box<Fault>),
    #[error(transparent)]
    Table(#[from] NativeError),
    #[error("the run is inconsistent: it lacks {0}")]
    Missing(String),
}
