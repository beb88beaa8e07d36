//! The flags of `--executor slurm`.

use std::num::NonZeroUsize;
use std::time::Duration;

use super::console;
use crate::campaign::slurm::{self, Settings};

const RETRIES: u32 = 2;
/// Within Slurm's default MaxArraySize, and a tenth of its default MaxJobCount.
const ARRAY_SIZE: NonZeroUsize = NonZeroUsize::new(1000).unwrap();
const PATIENCE_SECONDS: u64 = 600;

// Each needs `--executor`: without it, the runs would silently go to the login node.
#[derive(clap::Args, Clone, Default)]
#[command(about = None, long_about = None, next_help_heading = "Slurm")]
#[group(requires = "executor")]
pub struct SlurmFlags {
    /// The partition to submit to
    #[arg(long, value_name = "NAME")]
    slurm_partition: Option<String>,
    /// The time limit of each job, as sbatch takes it: 90, 10:00:00 or 2-12
    #[arg(long, value_name = "LIMIT")]
    slurm_time: Option<String>,
    /// A further option for sbatch, as in --slurm-option=--mem=4G; can be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true, value_parser = option)]
    slurm_option: Vec<String>,
    /// How often a run is submitted again after its job was lost [default: 2]
    #[arg(long, value_name = "N")]
    slurm_retries: Option<u32>,
    /// The most jobs in one array; further runs share them [default: 1000]
    #[arg(long, value_name = "N")]
    slurm_array_size: Option<NonZeroUsize>,
    /// How long to wait for a controller that does not answer [default: 600]
    #[arg(long, value_name = "SECONDS")]
    slurm_patience: Option<u64>,
}

fn option(text: &str) -> Result<String, String> {
    slurm::check_option(text).map(|()| text.to_owned())
}

impl SlurmFlags {
    pub fn settings(&self, throttle: Option<NonZeroUsize>, quiet: bool) -> Settings {
        let partition = self.slurm_partition.iter().map(|name| format!("--partition={name}"));
        let time = self.slurm_time.iter().map(|limit| format!("--time={limit}"));
        Settings {
            options: partition.chain(time).chain(self.slurm_option.clone()).collect(),
            retries: self.slurm_retries.unwrap_or(RETRIES),
            throttle,
            array_size: self.slurm_array_size.unwrap_or(ARRAY_SIZE),
            patience: Duration::from_secs(self.slurm_patience.unwrap_or(PATIENCE_SECONDS)),
            notice: if quiet { |_| () } else { console::note },
        }
    }
}
