//! Worker processes: a fresh one for each run, and none left behind.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::{Family, cpu_seconds, describe_exit, end_own_family, in_fresh_process, stop_request};
#[cfg(windows)]
pub use windows::{Family, cpu_seconds, describe_exit, end_own_family, in_fresh_process, stop_request};

/// What became of work that was given a process of its own.
pub enum ChildEnd {
    /// That process ended, as the text says, and this one can take more work.
    #[cfg_attr(windows, allow(dead_code))]
    Ended(String),
    /// This process must end: it did the work itself, or its parent is gone.
    Spent,
}
