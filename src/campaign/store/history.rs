//! A log for each workflow that only grows, and that pruning leaves alone: one checksummed line of JSON for each entry.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::layout::{Area, Layout};
use super::{Store, StoreError, checksummed};

/// It is kept twice: under the workflow's path, and under a label that every checkout of the workflow has. So it
/// outlives a change of either.
pub struct HistoryLog {
    root: PathBuf,
    files: Vec<PathBuf>,
}

impl Store {
    pub fn history(&self, workflow: &Path, label: &str) -> HistoryLog {
        HistoryLog::within(&self.layout, workflow, Some(label))
    }
}

impl HistoryLog {
    /// In a store that is there already, and that need not be writable.
    pub fn open(store: &Path, workflow: &Path, label: Option<&str>) -> Result<Self, StoreError> {
        Ok(Self::within(&Layout::existing(store)?, workflow, label))
    }

    fn within(layout: &Layout, workflow: &Path, label: Option<&str>) -> Self {
        let path = layout.label(workflow);
        let files = label.into_iter().chain([path.as_str()]).map(|label| layout.labelled(Area::History, label));
        Self { root: layout.root.clone(), files: files.collect() }
    }

    /// Each copy also gets the entries that only the other has.
    pub fn add(&self, entry: &impl Serialize) -> Result<(), StoreError> {
        let append = || {
            let (entry, logs) = (checksummed::with_checksum(&serde_json::to_vec(entry)?), self.contents());
            for (file, own) in self.files.iter().zip(&logs) {
                let known: HashSet<&[u8]> = lines(own).collect();
                let lacking = logs.iter().flat_map(|log| lines(log)).filter(|line| !known.contains(line));
                let lacking = lacking.filter(|line| checksummed::verified(line).is_some()).chain([&entry[..]]);
                // The line break comes first, to close a line that a crash has cut short.
                let added: Vec<u8> = lacking.flat_map(|line| b"\n".iter().chain(line)).copied().collect();
                File::options().append(true).create(true).open(file)?.write_all(&added)?;
            }
            Ok(())
        };
        append().map_err(|source| StoreError::Write { path: self.root.clone(), source })
    }

    /// Each entry once. Those that are damaged, or are no `T`, are left out.
    pub fn entries<T: DeserializeOwned>(&self) -> Vec<T> {
        let logs = self.contents();
        let lines = logs.iter().flat_map(|log| lines(log)).unique();
        lines.filter_map(|line| serde_json::from_slice(checksummed::verified(line)?).ok()).collect()
    }

    fn contents(&self) -> Vec<Vec<u8>> {
        self.files.iter().map(|file| fs::read(file).unwrap_or_default()).collect()
    }
}

fn lines(log: &[u8]) -> impl Iterator<Item = &[u8]> {
    log.split(|&byte| byte == b'\n')
}
