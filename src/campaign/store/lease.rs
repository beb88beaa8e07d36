//! Who is using a store. Each user shares one lock, and whoever gets it alone may remove things.
//!
//! The system releases the lock of a killed process. Where a file system has no locks, scratch folders tell instead.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use super::StoreError;
use super::layout::{self, Area, Layout};

/// Longer than any run goes without writing.
const ABANDONED_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);

/// One process's use of a store.
#[derive(Debug)]
pub struct Lease {
    // Dropped in this order: the folder goes while it is still ours.
    scratch: TempDir,
    _lock: File,
}

impl Lease {
    /// Clears up after killed processes, and waits for a pruning that is under way.
    pub fn take(layout: &Layout) -> io::Result<Self> {
        let trial = open_lock(layout)?;
        sweep(layout, trial.try_lock().is_ok());
        // Closed and not unlocked, which Wine refuses.
        drop(trial);
        let lock = open_lock(layout)?;
        // Only a file system without locks refuses.
        _ = lock.lock_shared();
        Ok(Self { scratch: tempfile::Builder::new().prefix("").tempdir_in(layout.folder(Area::Scratch))?, _lock: lock })
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }
}

/// Keeps every other process out for as long as the file is open.
pub fn exclude_others(layout: &Layout) -> Result<File, StoreError> {
    let lock = open_lock(layout).map_err(|error| layout.unwritable(error))?;
    let locked = lock.try_lock();
    sweep(layout, locked.is_ok());
    match locked {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => Err(StoreError::InUse(layout.root.clone())),
        Err(TryLockError::Error(_)) => {
            scratch_folders(layout).pop().map_or(Ok(lock), |folder| Err(StoreError::MaybeInUse(folder)))
        }
    }
}

/// NFS wants a file open for writing to lock it alone. Another user's file can still be shared.
fn open_lock(layout: &Layout) -> io::Result<File> {
    let path = layout.root.join("lock");
    let opened = File::options().read(true).write(true).create(true).truncate(false).open(&path);
    opened.or_else(|error| File::open(&path).map_err(|_| error))
}

fn scratch_folders(layout: &Layout) -> Vec<PathBuf> {
    layout::list(&layout.folder(Area::Scratch)).unwrap_or_default()
}

fn sweep(layout: &Layout, is_alone: bool) {
    let batches = layout::list(&layout.folder(Area::Batches)).into_iter().flatten();
    for folder in batches.filter(|batch| layout::orders(batch).is_empty()).chain(scratch_folders(layout)) {
        if is_alone || idle_time(&folder) > ABANDONED_AFTER {
            // What cannot go now is tried again next time.
            _ = fs::remove_dir_all(folder);
        }
    }
}

/// How long ago a file was last changed, or a folder and the files in it.
pub fn idle_time(path: &Path) -> Duration {
    let age = |path: &Path| SystemTime::now().duration_since(path.metadata().ok()?.modified().ok()?).ok();
    let inside = if path.is_dir() { layout::list(path).unwrap_or_default() } else { Vec::new() };
    inside
        .iter()
        .map(PathBuf::as_path)
        .chain([path])
        .map(|path| age(path).unwrap_or_default())
        .min()
        .unwrap_or_default()
}
