//! Executes one [`Run`]: the master loop, switching between versions, and replay.

mod bend;
mod call_counters;
mod checkpoints;
mod extrapolate;
mod feedback;
mod initialise;
mod instance;
mod invocation;
mod layout;
mod loops;
mod master;
mod module_runner;
mod perturb;
mod plan;
mod playback;
mod read_back;
mod received;
mod run;
mod sampler;
mod switched;
#[cfg(test)]
mod tests;
mod threads;
mod ticks;
mod turns;
mod until;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::table::native::NativeError;
pub use call_counters::{Call, CallCounters};
pub use checkpoints::{Checkpoint, Checkpoints, Keeper, Next, SavedStates};
pub use feedback::Feedback;
pub use invocation::SIMULATOR;
pub use layout::REPLAY;
pub use master::{Master, Materials, Placed, Sink};
pub use perturb::{Values, WORLD_SERIES, Worlds};
pub use plan::{Mix, PlanError, reference_runs};
pub use received::received_inputs;
pub use run::{InstanceSlot, Invocation, Recorded, ReplayKind, Run, Switching, Turns};
pub use switched::tuning;
pub use ticks::list::{Instant, first_difference};
#[cfg(feature = "internals")]
pub use {bend::Bend, perturb::parameter_factor, turns::is_turn_of_new};

/// Part of every run's key. Raise it when a change makes the same run give another table.
pub const REVISION: u32 = 4;

/// What a run gives beside its table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    /// The bits that outputs had when initialisation had settled, where those differ from row 0.
    pub settled: Vec<(String, u64)>,
    pub warnings: Vec<Warning>,
    /// Under `twin`, each column's largest difference between the versions at a switch.
    pub jumps: Vec<(String, f64)>,
    /// What went wrong after the last row, as an instance was terminated, freed or unloaded.
    pub cleanup: Option<Fault>,
    /// The module that asked for the end, or the first one that the condition of `until` reads.
    #[serde(default)]
    pub ended_by: Option<String>,
    /// Of a run that was asked for them, those of [`Run::outputs`].
    #[serde(default)]
    pub fingerprints: Vec<u64>,
    /// About the part of the run's time that restored modules have skipped, from 0 to 1.
    #[serde(default)]
    pub skipped: f64,
}

/// What an earlier start of a run has found out. The run goes on from none of that start's instances.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Restart {
    /// By the first module of a loop: how often it has restarted the run, and the bits that cells of the loop got on
    /// leaving initialisation.
    late_outputs: BTreeMap<usize, (usize, Vec<(usize, u64)>)>,
    /// By the first module of a loop: how often an FMU has failed on the start values from which the loop was solved.
    failed_starts: BTreeMap<usize, usize>,
    /// Every instance gets a process of its own: one writes into the working folder, or steps are worth threads.
    pub isolates_all: bool,
    /// The modules whose states in the checkpoint are not to be trusted.
    replayed: BTreeSet<String>,
    /// The other states have been put to the test.
    has_tried_states: bool,
    /// The checkpoint is of no use.
    pub starts_over: bool,
}

impl Restart {
    /// What a start has found out while its instances shared files does not count.
    pub fn isolating() -> Self {
        Self { isolates_all: true, ..Self::default() }
    }

    pub fn replaying(&self, modules: Vec<String>) -> Self {
        Self { replayed: self.replayed.iter().cloned().chain(modules).collect(), ..self.clone() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Warning {
    pub slot: usize,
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
    pub kind: FaultKind,
    /// Completes a sentence that starts with the module's name.
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FaultKind {
    /// The FMU made no instance, as one does that lacks its licence.
    Refused,
    /// It returned an error or crashed, and only it can say why.
    Error,
    /// A call did not return.
    Hang,
    /// What it gave cannot be used, and the cause says why.
    Result,
    /// A kill from outside, or a folder in which nothing may run. It says nothing about the model.
    Machine,
    /// A supplier's host no longer serves this version.
    Withdrawn,
    /// It asked to stop before the stop time.
    Ended,
}

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error("{}", .0.cause)]
    Fault(Box<Fault>),
    #[error("the run has to start again")]
    Restart(Restart),
    #[error(transparent)]
    Table(#[from] NativeError),
    #[error("the run is inconsistent: it lacks {0}")]
    Missing(String),
}
