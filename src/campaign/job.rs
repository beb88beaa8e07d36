//! A run with the places of its files: all that a worker or a cluster job needs.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::Settings;
use super::checkpoint_files::CheckpointPlan;
use super::progress::Tally;
use super::sampling::Timing;
use super::seats::Seats;
use super::store::{Store, StoreError};
use crate::digest::Digest;
use crate::engine::{Fault, Run, Summary};
use crate::fmu::host::HostCommand;
use crate::os::files;
use crate::workflow::{Environment, Needs};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub key: Digest,
    pub run: Run,
    pub fmus: Vec<(Digest, PathBuf)>,
    /// The modules' data files.
    pub files: BTreeMap<Digest, PathBuf>,
    #[serde(skip)]
    pub env: Environments,
    pub inputs: Option<PathBuf>,
    pub recording: Option<PathBuf>,
    /// Where the table grows, and where the command that asked for it reads it.
    pub partial: PathBuf,
    /// Where the finished table is stored too, by whoever wrote it, so that it survives the orchestrator.
    pub destination: Option<PathBuf>,
    pub tracing: Tracing,
    pub checkpoints: Option<CheckpointPlan>,
    /// For the run's [`Note`].
    pub stamp: Option<Digest>,
    pub env_hashes: EnvHashes,
    /// The budget covers no more steps than these, of a run whose `until` makes its length unknown.
    pub most_steps: u64,
}

/// By module, a hash of its `env` and `host`. Those are in no key, so that a new licence server costs no approved table.
pub type EnvHashes = BTreeMap<String, Digest>;

/// The run's `key` goes into each, so that equal values do not show as equal hashes.
pub fn env_hashes(run: &Run, key: Digest) -> EnvHashes {
    let hash = |needs: &Needs| {
        let values = (key, &needs.env.0, needs.host.as_ref().map(|host| &host.words));
        // Encoding fails only for sequences of unknown length.
        Digest::of_bytes(&postcard::to_stdvec(&values).unwrap_or_default())
    };
    let slots = run.slots().into_iter().filter(|slot| has_secrets(slot.needs));
    slots.map(|slot| (slot.module.to_owned(), hash(slot.needs))).collect()
}

fn has_secrets(needs: &Needs) -> bool {
    !needs.env.0.is_empty() || needs.host.is_some()
}

/// By module, for those that have `env` or a `host`.
pub type Environments = BTreeMap<String, Secrets>;

/// What no stored file may hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Secrets {
    pub variables: Environment,
    pub host: Option<HostCommand>,
}

/// Which instances log all that they can, and not only their problems.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Tracing {
    None,
    /// One that has failed, to learn its reason.
    Slot(usize),
    /// All of them, into the file that [`messages_beside`] names.
    All,
}

/// Where the messages of a run go whose table grows at `table`.
pub fn messages_beside(table: &Path) -> PathBuf {
    table.with_extension("messages")
}

/// The note at the end of a finished table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub key: Digest,
    /// Stands for the state of the world outside the key, as far as the command that simulated the run had seen it.
    #[serde(default)]
    pub stamp: Option<Digest>,
    #[serde(default)]
    pub env_hashes: EnvHashes,
    pub rows: u64,
    pub checksum: u64,
    pub cpu_seconds: f64,
    /// By slot. The supervisor adds them, so a stored table has none.
    #[serde(default)]
    pub timings: Vec<Timing>,
    pub summary: Box<Summary>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Ending {
    Done(Note),
    /// The job's partial table holds the `rows` so far.
    Failed {
        fault: Fault,
        rows: u64,
        log: Vec<String>,
    },
}

impl Job {
    pub fn prepare(store: &Store, key: Digest, run: &Run, keep: bool) -> Result<Self, StoreError> {
        let slots = run.slots();
        let files = slots.iter().flat_map(|slot| slot.needs.files.values());
        let with_env = slots.iter().filter(|slot| has_secrets(slot.needs));
        let secrets = |needs: &Needs| Secrets { variables: needs.env.clone(), host: needs.host.clone() };
        Ok(Self {
            key,
            files: files.map(|file| Ok((file.digest, store.add_file(file)?))).collect::<Result<_, StoreError>>()?,
            env: with_env.map(|slot| (slot.module.to_owned(), secrets(slot.needs))).collect(),
            stamp: None,
            env_hashes: env_hashes(run, key),
            most_steps: u64::MAX,
            fmus: run
                .sources()
                .map(|fmu| Ok((fmu.digest(), store.add_fmu(&**fmu)?)))
                .collect::<Result<_, StoreError>>()?,
            inputs: run.inputs().map(|inputs| store.add_inputs(inputs)).transpose()?,
            recording: run.recorded().map(|recorded| recorded.path.clone()),
            partial: store.scratch_file(),
            destination: keep.then(|| store.run_path(key)),
            run: run.clone(),
            tracing: Tracing::None,
            checkpoints: None,
        })
    }

    /// Whether the run was stopped where its budget ended.
    pub fn was_cut_short(&self, ending: &Ending) -> bool {
        self.most_steps < self.run.steps && matches!(ending, Ending::Failed { rows, .. } if *rows > self.most_steps)
    }

    /// Puts the finished table into the store too, if that is where it belongs. The checkpoints go.
    pub fn store_table(&self) -> Result<(), String> {
        if let Some(destination) = &self.destination {
            files::link_over(&self.partial, destination, &self.partial.with_extension("stored"))
                .map_err(|error| format!("cannot write {}: {error}", destination.display()))?;
        }
        self.remove_checkpoints();
        Ok(())
    }

    pub fn remove_checkpoints(&self) {
        self.checkpoints.iter().for_each(CheckpointPlan::remove);
    }
}

impl Ending {
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Done(_) => None,
            Self::Failed { fault, .. } => Some(fault),
        }
    }

    /// The FMU steps that were executed, counting a step that failed.
    pub fn steps(&self, job: &Job) -> u64 {
        let (run, most) = (&job.run, job.run.steps.min(job.most_steps));
        match self {
            Self::Done(note) => run.fmu_steps_for(note.rows),
            Self::Failed { rows, .. } => run.fmu_steps_for((rows + 1).min(most + 1)),
        }
    }
}

/// The jobs that go out together. An executor gives each an [`Ending`], unless it never began it.
pub struct Round<'a> {
    pub jobs: &'a [Job],
    pub settings: &'a Settings,
    /// The most that may be under way at once, whatever the executor could do.
    pub at_once: usize,
    pub seats: Seats,
    /// By job. Another thread may watch them.
    pub endings: Arc<[OnceLock<Ending>]>,
    tally: RefCell<Tally>,
    started: Instant,
}

impl<'a> Round<'a> {
    pub fn new(jobs: &'a [Job], settings: &'a Settings, round: usize, at_once: usize) -> Self {
        let tally = RefCell::new(Tally::new(jobs, round));
        let endings = jobs.iter().map(|_| OnceLock::new()).collect();
        Self { jobs, settings, at_once, seats: Seats::of(jobs), endings, tally, started: Instant::now() }
    }

    pub fn reached(&self, job: usize, rows: u64) {
        self.update(|tally, now| tally.reached(self.jobs, job, rows, now));
    }

    pub fn ended(&self, job: usize, ending: Ending) {
        _ = self.endings[job].set(ending);
        self.update(|tally, now| tally.ended(self.jobs, job, now));
    }

    pub fn close(&self) {
        self.update(|tally, _| tally.close());
    }

    fn update(&self, change: impl FnOnce(&mut Tally, f64)) {
        let (mut tally, now) = (self.tally.borrow_mut(), self.started.elapsed().as_secs_f64());
        change(&mut tally, now);
        self.settings.progress.iter().for_each(|show| show(tally.progress(self.jobs, now)));
    }
}
