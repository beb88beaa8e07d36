//! Runs jobs on a Slurm cluster, as job arrays over a store that the nodes share.
//!
//! Results travel through files. The controller is asked only whether a job without a result is still alive, so no
//! accounting is needed.

mod batch;
mod client;
mod dispatch;
pub mod node;
mod queue;
mod submitted;

use std::io;
use std::num::NonZeroUsize;
use std::time::Duration;

use super::CampaignError;
use super::round::Round;
use super::store::Store;
use crate::os::Launcher;
pub use client::check_option;

/// Takes the modules' `env` to the nodes, as JSON, so that no file in the store holds it.
pub(super) const MODULE_ENV: &str = "ADIOSS_MODULE_ENV";

#[derive(Clone, Debug)]
pub struct Settings {
    /// For `sbatch`, each one argument.
    pub options: Vec<String>,
    /// How often a run is submitted again after its job was lost.
    pub retries: u32,
    /// How many jobs may run at once.
    pub throttle: Option<NonZeroUsize>,
    /// The most jobs in one array. Further runs share those jobs.
    pub array_size: NonZeroUsize,
    /// How long the controller may stay silent.
    pub patience: Duration,
    /// Hears of submissions, retries and waits.
    pub notice: fn(&str),
}

#[derive(Debug, thiserror::Error)]
pub enum SlurmError {
    #[error(
        "cannot start {program}: {source}; run adioss where Slurm's commands are on the PATH, or use --executor local"
    )]
    Missing { program: &'static str, source: io::Error },
    #[error("sbatch refused the jobs: {0}")]
    Refused(String),
    #[error("this cluster allows no job arrays (its MaxArraySize is 0); use --executor local inside one job")]
    NoArrays,
    #[error("interrupted, but the jobs could not be cancelled ({cause}); cancel them with `{command}`")]
    NotCancelled { cause: String, command: String },
}

pub(super) fn execute(
    settings: &Settings,
    launcher: &Launcher,
    store: &Store,
    round: &Round,
) -> Result<(), CampaignError> {
    dispatch::Dispatcher::new(settings, launcher, store, round)?.run()
}
