//! One job array's folder in the store: the orders for its tasks, and what they leave.
//!
//! Each run has a numbered entry. With more runs than tasks, the entries are dealt out to the tasks in turn.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::campaign::job::{Ending, Job};
use crate::campaign::note::EnvHashes;
use crate::campaign::store::{ORDER, checksummed};
use crate::campaign::tail::{Tail, plain_line};
use crate::digest::Digest;
use crate::escape::shell_word;
use crate::os::paths::file_name;
use crate::os::{Launcher, files};

/// Starts every record, since a job may wait in the queue while adioss is updated.
const FORMAT: (u32, &str) = (4, env!("CARGO_PKG_VERSION"));
const MANIFEST: &str = "manifest";
const SCRIPT: &str = "job.sh";
const CLAIM: &str = "claim";

/// What one task is to do.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub timeout: Duration,
    /// Whether its jobs need [`super::MODULE_ENV`].
    pub has_env: bool,
    /// Each after its entry.
    pub jobs: Vec<(usize, Job)>,
}

/// What a run is known by when a batch is taken over: its key, its stamp, its `env`, the steps that it can afford, and
/// whether it goes into the store.
pub type Identity = (Digest, Option<Digest>, EnvHashes, u64, bool);

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// All that was asked of Slurm and of the tasks. A batch on other terms is not taken over.
    pub terms: String,
    pub tasks: usize,
    pub entries: Vec<Identity>,
}

/// The files of a batch, as both sides name them.
pub struct Folder(pub PathBuf);

pub struct Batch {
    /// Of the folder, and of the job.
    pub name: String,
    pub folder: Folder,
    pub manifest: Manifest,
    /// Locked while an orchestrator watches the batch.
    claim: File,
}

pub fn identity(job: &Job) -> Identity {
    (job.key, job.stamp, job.env_hashes.clone(), job.most_steps, job.destination.is_some())
}

impl Folder {
    fn file(&self, number: usize, extension: &str) -> PathBuf {
        self.0.join(format!("{number}.{extension}"))
    }

    /// It is removed when the task is done.
    pub fn order(&self, task: usize) -> PathBuf {
        self.file(task, ORDER)
    }

    /// Where a run's table grows, and stays until the orchestrator takes it.
    pub fn table(&self, entry: usize) -> PathBuf {
        self.file(entry, "table")
    }

    /// The batch's own name for a table that its runs play back, since it may outlive the command that has that.
    fn recording(&self, table: &Path) -> PathBuf {
        self.0.join(format!("{}.recording", file_name(table)))
    }

    pub fn ending(&self, entry: usize) -> PathBuf {
        self.file(entry, "ending")
    }

    /// Holds the part of the run that is done, from 0 to 1.
    pub fn progress(&self, entry: usize) -> PathBuf {
        self.file(entry, "progress")
    }

    pub fn script(&self) -> PathBuf {
        self.0.join(SCRIPT)
    }

    /// One listing costs a network file system less than a question about each file.
    pub fn files(&self) -> HashSet<PathBuf> {
        fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    }

    pub fn read_ending(&self, entry: usize) -> Option<Ending> {
        read(&self.ending(entry))
    }

    /// `None` if the task never got as far as opening its log.
    pub fn last_lines(&self, task: usize) -> Option<String> {
        let mut tail = Tail::default();
        let log = fs::read(self.file(task, "log")).ok()?;
        String::from_utf8_lossy(&log).lines().for_each(|line| tail.push(plain_line(line)));
        Some(tail.take().join(" "))
    }
}

impl Batch {
    pub fn create(
        parent: &Path,
        manifest: Manifest,
        jobs: &[&Job],
        timeout: Duration,
        launcher: &Launcher,
    ) -> io::Result<Self> {
        let draft = tempfile::Builder::new().prefix("adioss-").rand_bytes(10).tempdir_in(parent)?;
        let folder = Folder(draft.path().to_owned());
        let claim = claim(&folder)?;
        let has_env = jobs.iter().any(|job| !job.env.is_empty());
        for table in jobs.iter().filter_map(|job| job.recording.as_deref()).collect::<HashSet<_>>() {
            files::link(table, &folder.recording(table))?;
        }
        for task in 0..manifest.tasks {
            let placed = |entry: usize| {
                let recording = jobs[entry].recording.as_deref().map(|table| folder.recording(table));
                (entry, Job { partial: folder.table(entry), recording, ..jobs[entry].clone() })
            };
            write(
                &folder.order(task),
                &Order { timeout, has_env, jobs: manifest.entries_of(task).map(placed).collect() },
            )?;
        }
        fs::write(folder.script(), script(launcher, &folder))?;
        write(&folder.0.join(MANIFEST), &manifest)?;
        Ok(Self { name: file_name(&draft.keep()), folder, manifest, claim })
    }

    /// The batches that were submitted on these terms, and that nobody watches any more.
    pub fn orphans(parent: &Path, terms: &str) -> Vec<Self> {
        let adopt = |entry: fs::DirEntry| {
            let folder = Folder(entry.path());
            let manifest = read::<Manifest>(&folder.0.join(MANIFEST)).filter(|manifest| manifest.terms == terms)?;
            Some(Self { name: file_name(&folder.0), claim: claim(&folder).ok()?, folder, manifest })
        };
        fs::read_dir(parent).into_iter().flatten().flatten().filter_map(adopt).collect()
    }

    /// What a task that is just ending keeps from going now, the store removes later.
    pub fn remove(self) {
        drop(self.claim);
        _ = fs::remove_dir_all(self.folder.0);
    }
}

impl Manifest {
    pub fn task_of(&self, entry: usize) -> usize {
        entry % self.tasks.max(1)
    }

    pub fn entries_of(&self, task: usize) -> impl Iterator<Item = usize> + use<> {
        (task..self.entries.len()).step_by(self.tasks.max(1))
    }
}

pub fn write(path: &Path, record: &impl Serialize) -> io::Result<()> {
    checksummed::write(
        path,
        &postcard::to_stdvec(&(FORMAT, record)).map_err(|_| io::Error::other("a path is not valid Unicode"))?,
    )
}

/// `None` if the file is missing, damaged, or written by another version.
pub fn read<T: serde::de::DeserializeOwned>(path: &Path) -> Option<T> {
    let content = checksummed::read(path)?;
    let (format, record) = postcard::take_from_bytes::<(u32, &str)>(&content).ok()?;
    (format == FORMAT).then(|| postcard::from_bytes(record).ok())?
}

/// Where there are no locks, two orchestrators may watch one batch, and at worst repeat a run.
fn claim(folder: &Folder) -> io::Result<File> {
    let file = File::create(folder.0.join(CLAIM))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(io::ErrorKind::WouldBlock.into()),
        _ => Ok(file),
    }
}

fn script(launcher: &Launcher, folder: &Folder) -> String {
    let quoted = |word: &OsStr| shell_word(&word.to_string_lossy());
    let command = launcher.command("job");
    let words: Vec<String> = [command.get_program()].into_iter().chain(command.get_args()).map(quoted).collect();
    let (command, folder, task) = (words.join(" "), quoted(folder.0.as_os_str()), r#""$SLURM_ARRAY_TASK_ID""#);
    format!("#!/bin/sh\nexec >>{folder}/{task}.log 2>&1\nexec {command} {folder} {task}\n")
}
