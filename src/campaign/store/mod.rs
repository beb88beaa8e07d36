//! Runs, FMUs, data files and input tables on disk, each under the hash of its content.
//!
//! A file is written in a scratch folder and then renamed, and is checked whenever it is taken into use. So several
//! processes can share a store, a damaged file is simply made again, and nothing waits for the disk in a run.
//!
//! Only a run's key is not the hash of its content: another command may put another table under it at any time. So a
//! command reads no table under its key, but under a name of its own in its scratch folder.

pub(super) mod checksummed;
mod history;
mod layout;
mod lease;
mod pins;
mod prune;

use std::collections::HashSet;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use super::note::Note;
use crate::digest::Digest;
use crate::fmu::{FmuError, Source};
use crate::os::{files, locked};
use crate::table::native::{self, NativeError, Reader};
use crate::workflow::{DataFile, Inputs};
pub use history::HistoryLog;
use layout::{Area, FORMAT, Layout};
use lease::Lease;
pub use prune::{Amount, Pruning, Survey, survey};

/// The extension of the files in a batch's folder that stand for work still to do. They name the files that it needs.
pub(super) const ORDER: &str = "order";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot write to the store at {}: {source}; {}", path.display(), hint(source))]
    Write { path: PathBuf, source: io::Error },
    #[error("cannot read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("there is no store at {}; name the workflow, or the store with --store", .0.display())]
    Absent(PathBuf),
    #[error("{} holds other files and is no adioss store; give --store an empty or a new folder", .0.display())]
    Foreign(PathBuf),
    #[error(
        "the store at {} has format {format}, and this adioss reads format {FORMAT}; update adioss, or choose another \
         place with --store", path.display()
    )]
    Newer { path: PathBuf, format: u32 },
    #[error("another adioss is using the store at {}; try again when it has finished", .0.display())]
    InUse(PathBuf),
    #[error(
        "this file system has no locks, and another adioss may be at work in {}; if none is, delete that folder",
        .0.display()
    )]
    MaybeInUse(PathBuf),
    #[error("{} is damaged, so what it protects is unknown; run `adioss regress` to write it anew, or delete it", .0.display())]
    DamagedPin(PathBuf),
    #[error("no baseline is pinned as {name}; {hint}")]
    UnknownPin { name: String, hint: String },
    #[error(transparent)]
    Fmu(#[from] FmuError),
    #[error(transparent)]
    Table(#[from] NativeError),
}

fn hint(error: &io::Error) -> &'static str {
    match files::is_out_of_space(error) {
        true => "free some space with `adioss store --prune`, or choose another place with --store",
        false => "choose another place with --store",
    }
}

#[derive(Debug)]
pub struct Store {
    layout: Layout,
    lease: Lease,
    scratch_files: AtomicU64,
    /// The files that this process has written or checked.
    sound: Mutex<HashSet<PathBuf>>,
}

impl Store {
    /// Makes the store if need be. It is not pruned for as long as it is open.
    pub fn open(root: &Path) -> Result<Self, StoreError> {
        let layout = Layout::create(root)?;
        let lease = Lease::take(&layout).map_err(|error| layout.unwritable(error))?;
        Ok(Self { layout, lease, scratch_files: AtomicU64::new(0), sound: Mutex::default() })
    }

    /// A new name in a folder that goes when the store is closed.
    pub fn scratch_file(&self) -> PathBuf {
        self.lease.scratch().join(self.scratch_files.fetch_add(1, Ordering::Relaxed).to_string())
    }

    /// Where work that outlives this process is kept, in a folder for each batch.
    pub(super) fn batches(&self) -> PathBuf {
        self.layout.folder(Area::Batches)
    }

    /// The file that tells how long the modules have taken.
    pub(super) fn timings(&self) -> PathBuf {
        self.layout.root.join("timings.json")
    }

    /// The folder for the checkpoints of the run `key`.
    pub(super) fn checkpoints(&self, key: Digest) -> PathBuf {
        self.layout.file(Area::Checkpoints, key)
    }

    pub(super) fn unwritable(&self, source: io::Error) -> StoreError {
        self.layout.unwritable(source)
    }

    pub(super) fn run_path(&self, key: Digest) -> PathBuf {
        self.layout.file(Area::Runs, key)
    }

    /// The table of the run `key` that is stored under `name`, as a file that no other command can replace or remove.
    /// Every byte of it has been checked.
    pub(super) fn take_run(&self, name: Digest, key: Digest) -> Option<(PathBuf, Note)> {
        let (stored, own) = (self.run_path(name), self.scratch_file());
        let Some(note) = files::link(&stored, &own).ok().and_then(|()| checked_note(&own, key)) else {
            _ = fs::remove_file(own);
            return None;
        };
        mark_used(&stored);
        Some((own, note))
    }

    /// Stores a finished table under `name`, in place of any other. `table` stays where it is.
    pub(super) fn put_run(&self, name: Digest, table: &Path) -> Result<(), StoreError> {
        files::link_over(table, &self.run_path(name), &self.scratch_file()).map_err(|error| self.unwritable(error))
    }

    /// If it stays, it is found stale again.
    pub(super) fn remove_run(&self, key: Digest) {
        _ = fs::remove_file(self.run_path(key));
    }

    /// Changes an FMU's mark, which is in the stamp of every run that has it. Those that are stored no longer count.
    pub(super) fn mark_stale(&self, fmu: Digest) -> Result<(), StoreError> {
        let mark = RandomState::new().hash_one(()).to_string();
        files::replace(&self.layout.file(Area::Stale, fmu), mark).map_err(|error| self.unwritable(error))
    }

    pub(super) fn stale_mark(&self, fmu: Digest) -> Option<Vec<u8>> {
        fs::read(self.layout.file(Area::Stale, fmu)).ok()
    }

    /// Where the FMU with this hash is kept, if it is. Whoever opens it must compare the hash.
    pub fn fmu_path(&self, digest: Digest) -> PathBuf {
        self.layout.file(Area::Fmus, digest)
    }

    pub fn add_fmu(&self, fmu: &dyn Source) -> Result<PathBuf, StoreError> {
        let is_sound = |path: &Path| Digest::of_file(path).is_ok_and(|digest| digest == fmu.digest());
        self.add(self.fmu_path(fmu.digest()), fmu.path(), is_sound, |path| Ok(fmu.copy_to(path)?))
    }

    /// Where the data file with this hash is kept, if it is. Whoever opens it must compare the hash.
    pub fn file_path(&self, digest: Digest) -> PathBuf {
        self.layout.file(Area::Files, digest)
    }

    pub fn add_file(&self, file: &DataFile) -> Result<PathBuf, StoreError> {
        let is_sound = |path: &Path| Digest::of_file(path).is_ok_and(|digest| digest == file.digest);
        let write = |path: &Path| file.copy_to(path).map_err(|error| self.unwritable(error));
        self.add(self.file_path(file.digest), &file.path, is_sound, write)
    }

    pub(super) fn add_inputs(&self, inputs: &Inputs) -> Result<PathBuf, StoreError> {
        let is_sound = |path: &Path| Reader::open(path).is_ok_and(|stored| stored.holds(&inputs.table));
        let path = self.layout.file(Area::Inputs, inputs.digest);
        self.add(path, &inputs.path, is_sound, |path| Ok(native::write(path, &inputs.table)?))
    }

    fn add(
        &self,
        path: PathBuf,
        original: &Path,
        is_sound: impl FnOnce(&Path) -> bool,
        write: impl FnOnce(&Path) -> Result<(), StoreError>,
    ) -> Result<PathBuf, StoreError> {
        let mut sound = locked(&self.sound);
        if sound.contains(&path) {
            return Ok(path);
        }
        if is_sound(&path) {
            mark_used(&path);
        } else {
            let partial = self.scratch_file();
            write(&partial)?;
            files::rename(&partial, &path).map_err(|error| self.unwritable(error))?;
        }
        // Another user's copy is that user's to protect.
        _ = files::restrict(&path, original);
        sound.insert(path.clone());
        Ok(path)
    }
}

/// The note of the table at `path`, if that is whole and is the run `key`.
pub(super) fn checked_note(path: &Path, key: Digest) -> Option<Note> {
    let note: Note = serde_json::from_slice(&Reader::open(path).and_then(Reader::into_note).ok()?).ok()?;
    (note.key == key).then_some(note)
}

/// Pruning goes by the modification time, since many file systems keep no time of access.
fn mark_used(path: &Path) {
    _ = File::options().write(true).open(path).and_then(|file| file.set_modified(SystemTime::now()));
}
