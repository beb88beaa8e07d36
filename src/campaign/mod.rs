//! Gets runs done: from the store if they are there, and otherwise by workers, with time-outs and an account of the cost.

mod crash_buffer;
mod fmu_log;
mod in_process;
mod interrupt;
mod job;
mod outcome;
mod pool;
mod protocol;
pub mod slurm;
pub mod store;
mod supervisor;
mod tail;
mod unpacked_fmus;
pub mod worker;

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use indexmap::IndexMap;

use crate::digest::Digest;
use crate::engine::{FaultKind, Run};
use crate::os::{Launcher, locked};
pub use interrupt::Interrupt;
use job::{Ending, Job, Round, Tracing};
pub use outcome::{Failure, Outcome};
use pool::Pool;
use store::{Store, StoreError};

/// How long one call into an FMU may take unless the user says otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

/// Where a workflow's store is unless the user says otherwise.
pub fn default_store(workflow: &std::path::Path) -> PathBuf {
    workflow.with_file_name(".adioss")
}

#[derive(Clone, Debug)]
pub enum Executor {
    /// One run after another in the caller's process, with no time-out and no protection from a crash.
    InProcess,
    Workers(Launcher),
    Slurm(Launcher, slurm::Settings),
}

#[derive(Clone)]
pub struct Settings {
    pub store: PathBuf,
    pub executor: Executor,
    /// How many cores to use.
    pub jobs: usize,
    pub timeout: Duration,
    /// Where every message of every FMU is added. Stored runs have none, so all runs are simulated.
    pub fmu_log: Option<PathBuf>,
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    pub interrupt: Interrupt,
}

impl Settings {
    pub fn new(store: PathBuf, executor: Executor) -> Self {
        let jobs = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            store,
            executor,
            jobs,
            timeout: DEFAULT_TIMEOUT,
            fmu_log: None,
            progress: None,
            interrupt: Interrupt::default(),
        }
    }
}

/// How far the current round is. Steps are FMU steps.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub round: usize,
    pub runs: usize,
    pub runs_done: usize,
    pub steps: u64,
    pub steps_done: u64,
}

/// What was really executed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    /// Divide by [`crate::engine::reference_steps`] to get runs.
    pub steps: u64,
    /// The batches that had to be waited for, one after the other.
    pub rounds: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum CampaignError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("cannot start a worker process: {0}; it needs the adioss program, and a folder to write to in TMPDIR")]
    Spawn(io::Error),
    /// The machine failed, not a model.
    #[error("a run could not be carried out: {0}")]
    Broken(String),
    #[error(transparent)]
    Slurm(#[from] slurm::SlurmError),
    #[error("cannot write {}: {source}; choose another --fmu-log", path.display())]
    Log { path: PathBuf, source: io::Error },
    #[error("the next runs would exceed the budget")]
    OverLimit,
    /// With what there is of the first run that was under way.
    #[error("interrupted; finished runs are in the store, and the same command goes on from there")]
    Interrupted(Option<Box<Outcome>>),
}

pub struct Campaign {
    settings: Settings,
    store: Arc<Store>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    pool: Option<Pool>,
    /// Failures too: they are never stored, since their cause may pass, but are not paid for twice in one campaign.
    known: HashMap<Digest, (PathBuf, Ending)>,
    cost: Cost,
    limit: Option<u64>,
    /// By topic, since every run words the same thing with its own count.
    warnings: IndexMap<String, String>,
}

impl Campaign {
    pub fn open(settings: Settings) -> Result<Self, CampaignError> {
        if let Some(path) = &settings.fmu_log {
            std::fs::write(path, "").map_err(|source| CampaignError::Log { path: path.clone(), source })?;
        }
        Ok(Self { store: Arc::new(Store::open(&settings.store)?), settings, state: Mutex::default() })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn cost(&self) -> Cost {
        self.state().cost
    }

    /// What the runs so far have warned of, each thing once.
    pub fn warnings(&self) -> Vec<String> {
        self.state().warnings.values().cloned().collect()
    }

    /// From now on, a round that could take the cost above `steps` is refused with [`CampaignError::OverLimit`].
    pub fn limit(&self, steps: Option<u64>) {
        self.state().limit = steps;
    }

    /// The most FMU steps that this round would add to the cost.
    pub fn price(&self, runs: &[Run]) -> u64 {
        self.unknown(&mut self.state(), runs.iter().map(|run| (run.key(), run)))
            .values()
            .map(|run| run.fmu_steps())
            .sum()
    }

    pub fn run_one(&self, run: Run) -> Result<Outcome, CampaignError> {
        Ok(self.run(&[run])?.swap_remove(0))
    }

    /// One round: all of these go out together. A simulation that fails is an outcome, and stops no other.
    pub fn run(&self, runs: &[Run]) -> Result<Vec<Outcome>, CampaignError> {
        let mut state = self.state();
        let keys: Vec<Digest> = runs.iter().map(Run::key).collect();
        let unknown = self.unknown(&mut state, keys.iter().copied().zip(runs));
        let jobs = unknown.iter().map(|(key, run)| self.job(*key, run, true)).collect::<Result<Vec<_>, _>>()?;
        let done = self.execute(&mut state, &jobs)?;
        state.known.extend(unknown.keys().copied().zip(done));
        let mut outcomes = Vec::with_capacity(runs.len());
        for (run, key) in runs.iter().zip(keys) {
            let (path, ending) = state.known[&key].clone();
            outcomes.push(self.outcome(&mut state, run, key, path, ending));
        }
        Ok(outcomes)
    }

    /// Like [`Campaign::run`], but simulates whatever the store holds, and leaves the store's runs as they are.
    pub fn run_fresh(&self, runs: &[Run]) -> Result<Vec<Outcome>, CampaignError> {
        self.simulate(runs, false)
    }

    /// Like [`Campaign::run_fresh`], but the results replace those in the store.
    pub fn rerun(&self, runs: &[Run]) -> Result<Vec<Outcome>, CampaignError> {
        self.simulate(runs, true)
    }

    fn simulate(&self, runs: &[Run], keep: bool) -> Result<Vec<Outcome>, CampaignError> {
        let mut state = self.state();
        let jobs: Vec<Job> = runs.iter().map(|run| self.job(run.key(), run, keep)).collect::<Result<_, _>>()?;
        let done = self.execute(&mut state, &jobs)?;
        if keep {
            state.known.extend(jobs.iter().map(|job| job.key).zip(done.clone()));
        }
        let outcome = |(job, (path, ending)): (&Job, _)| self.outcome(&mut state, &job.run, job.key, path, ending);
        Ok(jobs.iter().zip(done).map(outcome).collect())
    }

    /// The outcome of a run that has been done before.
    pub fn stored(&self, run: &Run) -> Option<Outcome> {
        let (mut state, key) = (self.state(), run.key());
        self.unknown(&mut state, [(key, run)]);
        state.known.get(&key).cloned().map(|(path, ending)| self.outcome(&mut state, run, key, path, ending))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }

    /// The runs that neither this campaign nor the store knows, each once.
    fn unknown<'r>(
        &self,
        state: &mut State,
        runs: impl IntoIterator<Item = (Digest, &'r Run)>,
    ) -> IndexMap<Digest, &'r Run> {
        let mut unknown = IndexMap::new();
        for (key, run) in runs {
            if state.known.contains_key(&key) {
                continue;
            }
            match self.settings.fmu_log.is_none().then(|| self.store.find_run(key)).flatten() {
                Some((path, note)) => _ = state.known.insert(key, (path, Ending::Done(note))),
                None => _ = unknown.insert(key, run),
            }
        }
        unknown
    }

    fn job(&self, key: Digest, run: &Run, keep: bool) -> Result<Job, StoreError> {
        let tracing = if self.settings.fmu_log.is_some() { Tracing::All } else { Tracing::None };
        Ok(Job { tracing, ..Job::prepare(&self.store, key, run, keep)? })
    }

    /// One round, and another for the FMUs that have failed without a word, which are told to log all that they can.
    fn execute(&self, state: &mut State, jobs: &[Job]) -> Result<Vec<(PathBuf, Ending)>, CampaignError> {
        let mut done = self.round(state, jobs)?;
        let silent = |(index, (_, ending)): (usize, &(PathBuf, Ending))| match ending {
            Ending::Failed { fault, log, .. } if log.is_empty() && jobs[index].tracing == Tracing::None => {
                let job = Job { tracing: Tracing::Slot(fault.call.slot), ..jobs[index].clone() };
                matches!(fault.kind, FaultKind::Refused | FaultKind::Error).then_some((index, job))
            }
            _ => None,
        };
        let (places, again): (Vec<usize>, Vec<Job>) = done.iter().enumerate().filter_map(silent).unzip();
        places.into_iter().zip(self.round(state, &again)?).for_each(|(place, ending)| done[place] = ending);
        Ok(done)
    }

    fn round(&self, state: &mut State, jobs: &[Job]) -> Result<Vec<(PathBuf, Ending)>, CampaignError> {
        if jobs.is_empty() {
            return Ok(Vec::new());
        }
        let steps: u64 = jobs.iter().map(|job| job.run.fmu_steps()).sum();
        if state.limit.is_some_and(|limit| state.cost.steps + steps > limit) {
            return Err(CampaignError::OverLimit);
        }
        state.cost.rounds += 1;
        let round = Round::new(jobs, &self.settings, state.cost.rounds);
        let busy = self.settings.interrupt.busy();
        let endings = match &self.settings.executor {
            Executor::InProcess => in_process::execute(&round),
            Executor::Workers(launcher) => match &mut state.pool {
                Some(pool) => pool.execute(&round),
                idle => idle.insert(Pool::new(launcher.clone())?).execute(&round),
            },
            Executor::Slurm(launcher, settings) => slurm::execute(settings, launcher, &self.store, &round),
        };
        drop(busy);
        round.close();
        if let Some(path) = &self.settings.fmu_log {
            fmu_log::collect(path, jobs).map_err(|source| CampaignError::Log { path: path.clone(), source })?;
        }
        let done: Vec<_> = jobs.iter().zip(endings?).filter_map(|(job, ending)| Some((job, ending?))).collect();
        if self.settings.interrupt.is_requested() || done.len() < jobs.len() {
            let cut = done.into_iter().find(|(_, ending)| matches!(ending, Ending::Failed { .. }));
            let partial = cut.map(|(job, ending)| self.outcome(state, &job.run, job.key, job.partial.clone(), ending));
            return Err(CampaignError::Interrupted(partial.map(Box::new)));
        }
        state.cost.steps += done.iter().map(|(job, ending)| ending.steps(&job.run)).sum::<u64>();
        Ok(done.into_iter().map(|(job, ending)| (job.table_after(&ending).to_owned(), ending)).collect())
    }

    fn outcome(&self, state: &mut State, run: &Run, key: Digest, path: PathBuf, ending: Ending) -> Outcome {
        let outcome = Outcome::new(self.store.clone(), run, key, path, ending);
        for (topic, warning) in &outcome.warnings {
            state.warnings.entry(topic.clone()).or_insert_with(|| warning.clone());
        }
        outcome
    }
}
