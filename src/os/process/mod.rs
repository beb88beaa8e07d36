//! Worker processes: a fresh one for each run, and none left behind.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::process::ExitStatus;

use serde::{Deserialize, Serialize};
#[cfg(unix)]
use unix as system;
#[cfg(windows)]
use windows as system;

pub use system::{Family, cpu_seconds, describe_exit, end_own_family, in_copy, in_fresh_process, stop_request};

/// How a process ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct End {
    /// As in "signal 11: Segmentation fault".
    pub how: String,
    /// By a user, a scheduler or a shortage of memory, and not by a fault of its own.
    pub was_killed: bool,
}

impl From<ExitStatus> for End {
    fn from(status: ExitStatus) -> Self {
        Self { how: describe_exit(status), was_killed: system::was_killed(status) }
    }
}

/// What became of work that was given a process of its own.
pub enum ChildEnd {
    /// That process ended with all that it had started, and this one can take more work.
    #[cfg_attr(windows, allow(dead_code))]
    Ended(End),
    /// This process must end: it did the work itself, its parent is gone, or only its end takes the others with it.
    Spent,
}
