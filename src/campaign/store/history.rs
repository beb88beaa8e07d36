//! A log for each workflow that only grows, and that pruning leaves alone: one checksummed line of JSON for each entry.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::layout::Area;
use super::{Store, StoreError, checksummed};

impl Store {
    pub fn add_to_history(&self, workflow: &Path, entry: &impl Serialize) -> Result<(), StoreError> {
        let append = || -> io::Result<()> {
            // The line break comes first, to close a line that a crash has cut short.
            let line = [b"\n".to_vec(), checksummed::with_checksum(&serde_json::to_vec(entry)?)].concat();
            File::options().append(true).create(true).open(self.history_path(workflow))?.write_all(&line)
        };
        append().map_err(|error| self.unwritable(error))
    }

    /// Oldest first. Entries that are damaged, or are no `T`, are left out.
    pub fn history<T: DeserializeOwned>(&self, workflow: &Path) -> Vec<T> {
        let log = fs::read(self.history_path(workflow)).unwrap_or_default();
        log.split(|&byte| byte == b'\n')
            .filter_map(|line| serde_json::from_slice(checksummed::verified(line)?).ok())
            .collect()
    }

    fn history_path(&self, workflow: &Path) -> PathBuf {
        self.layout.labelled(Area::History, &self.layout.label(workflow))
    }
}
