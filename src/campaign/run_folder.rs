//! The working folders of one run: one for each instance, and one for the instances that share a process.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::os::{changes, files};

/// Completes a sentence that starts with the module's name.
pub const NO_ROOM: &str =
    "ran out of room in its working folder; free some space in TMPDIR, or set that to a larger disk";

#[derive(Clone, Serialize, Deserialize)]
pub struct RunFolder(PathBuf);

impl RunFolder {
    pub fn create(path: PathBuf) -> io::Result<Self> {
        let folder = Self(path);
        fs::create_dir_all(folder.shared())?;
        changes::watch(&folder.0).map(|()| folder)
    }

    /// It must stay empty.
    pub fn shared(&self) -> PathBuf {
        self.0.join("shared")
    }

    /// Whether an instance has written where others could see it. The run then starts again, with each on its own.
    pub fn is_spoilt(&self) -> bool {
        // A worker that leaves takes its folders with it.
        changes::has_changed(&self.shared()) && self.shared().exists()
    }

    /// Makes the folder of one instance, with copies of these files under their names, unless an earlier run has left it.
    pub fn furnish<'a>(
        &self,
        slot: usize,
        files: impl IntoIterator<Item = (&'a String, &'a Path)>,
    ) -> io::Result<PathBuf> {
        let own = self.own(slot);
        if own.exists() {
            return Ok(own);
        }
        fs::create_dir(&own)?;
        for (name, stored) in files {
            let copy = own.join(name);
            copy.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::copy(stored, copy)?;
        }
        changes::watch(&own).and_then(|()| changes::watch_entry(&self.0)).map(|()| own)
    }

    /// Whether nothing shows that a run has been in it.
    pub fn is_untouched(&self) -> bool {
        !changes::has_changed(&self.0)
    }

    pub fn has_written(&self, slot: usize) -> bool {
        self.own(slot).exists() && changes::has_changed(&self.own(slot))
    }

    pub fn is_full(&self) -> bool {
        files::is_full(&self.0)
    }

    /// What cannot go now goes with the worker's folder.
    pub fn remove(self) {
        _ = fs::remove_dir_all(self.0);
    }

    fn own(&self, slot: usize) -> PathBuf {
        self.0.join(slot.to_string())
    }
}
