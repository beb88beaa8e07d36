//! A server's files: those that it was sent, by their hashes, and a folder for each instance.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::{NamedTempFile, TempDir};

use crate::digest::Digest;
use crate::os::files;
use crate::os::paths::file_name;

/// A file that no run has used for so long is removed.
const KEPT: Duration = Duration::from_secs(30 * 24 * 3600);
const FOLDER_PREFIX: &str = "adioss-host-";
const LOCK: &str = "in-use";

pub struct Cache(PathBuf);

impl Cache {
    /// In the user's folder for caches.
    pub fn open() -> io::Result<Self> {
        let places = [("LOCALAPPDATA", ""), ("XDG_CACHE_HOME", ""), ("HOME", ".cache")].into_iter();
        let mut places = places.filter_map(|(name, inner)| Some(PathBuf::from(std::env::var_os(name)?).join(inner)));
        let place = places.find(|place| place.is_absolute());
        let folder = place.ok_or_else(|| io::Error::other("its user has no home folder"))?.join("adioss/host");
        fs::create_dir_all(&folder)?;
        let unused = fs::read_dir(&folder)?.flatten().map(|entry| entry.path()).filter(|file| is_older(file, KEPT));
        unused.for_each(|file| _ = fs::remove_file(file));
        Ok(Self(folder))
    }

    /// The file with this hash. Unless it is there and whole, `fetch` has to write it.
    pub fn get(&self, digest: Digest, fetch: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<PathBuf> {
        let path = self.0.join(digest.to_string());
        let is_whole = |path: &Path| Digest::of_file(path).is_ok_and(|found| found == digest);
        if !is_whole(&path) {
            // Runs that start together wait for the first. Where there are no locks, each is sent the file.
            let turn = File::create(path.with_extension("lock"))?;
            _ = turn.lock();
            if !is_whole(&path) {
                let mut draft = NamedTempFile::new_in(&self.0)?;
                fetch(draft.as_file_mut())?;
                if !is_whole(draft.path()) {
                    return Err(io::Error::other("a file was damaged on its way"));
                }
                draft.persist(&path)?;
            }
        }
        _ = filetime::set_file_mtime(&path, SystemTime::now().into());
        Ok(path)
    }
}

/// A private folder for one instance, which goes when this is dropped.
pub struct Scratch {
    _lock: File,
    folder: TempDir,
}

impl Scratch {
    /// Also removes the folders of servers that were killed.
    pub fn create() -> io::Result<Self> {
        let is_left = |folder: &PathBuf| {
            let lock = folder.join(LOCK);
            file_name(folder).starts_with(FOLDER_PREFIX)
                && is_older(&lock, Duration::from_secs(10))
                && File::options().write(true).open(lock).is_ok_and(|lock| lock.try_lock().is_ok())
        };
        let folders = fs::read_dir(std::env::temp_dir())?.flatten().map(|entry| entry.path());
        folders.filter(is_left).for_each(|folder| _ = fs::remove_dir_all(folder));
        let folder = files::private_folder(tempfile::Builder::new().prefix(FOLDER_PREFIX))?;
        let lock = File::create(folder.path().join(LOCK))?;
        _ = lock.lock();
        Ok(Self { _lock: lock, folder })
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

fn is_older(file: &Path, age: Duration) -> bool {
    file.metadata().and_then(|found| found.modified()).is_ok_and(|time| time.elapsed().is_ok_and(|since| since > age))
}
