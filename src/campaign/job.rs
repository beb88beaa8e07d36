//! A run with the places of its files: all that a worker or a cluster job needs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::checkpoint_plan::CheckpointPlan;
use super::note::{EnvHashes, Note};
use super::store::{Store, StoreError};
use crate::digest::Digest;
use crate::engine::{Fault, Run};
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

impl Note {
    pub fn new(job: &Job, rows: u64, checksum: u64, cpu_seconds: f64) -> Self {
        let (key, stamp, env_hashes) = (job.key, job.stamp, job.env_hashes.clone());
        let (span, timings, summary) = Default::default();
        Self { key, stamp, env_hashes, rows, checksum, span, cpu_seconds, timings, summary }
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
            Self::Failed { .. } if run.invocation.is_some() => run.fmu_steps(),
            Self::Failed { rows, .. } => run.fmu_steps_for((rows + 1).min(most + 1)),
        }
    }
}
