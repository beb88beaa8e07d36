//! The folder of a run's checkpoints, and the files in it.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::os::paths::file_name;

/// Where a job's checkpoints go, and how often.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckpointPlan {
    pub folder: PathBuf,
    pub interval: Duration,
    /// For one call into an FMU.
    pub timeout: Duration,
    /// Changes when one of the run's FMUs is found stale.
    pub marks: Option<Digest>,
}

impl CheckpointPlan {
    /// How far the latest checkpoint is.
    pub fn rows(&self) -> u64 {
        self.listed().first().map_or(0, |(rows, _)| *rows)
    }

    /// What cannot go now goes when the store is pruned.
    pub fn remove(&self) {
        _ = fs::remove_dir_all(&self.folder);
    }

    pub fn files(&self) -> Vec<PathBuf> {
        fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    }

    /// The rows and the name of each checkpoint, latest first.
    pub fn listed(&self) -> Vec<(u64, String)> {
        let parsed = |file: String| {
            let (rows, name) = file.strip_suffix(".states")?.split_once('-')?;
            Some((rows.parse().ok()?, name.to_owned()))
        };
        let mut found: Vec<_> = self.files().iter().filter_map(|file| parsed(file_name(file))).collect();
        found.sort_by(|one, other| other.cmp(one));
        found
    }

    pub fn outputs(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.outputs"))
    }

    pub fn states(&self, rows: u64, name: &str) -> PathBuf {
        self.folder.join(format!("{rows}-{name}.states"))
    }
}
