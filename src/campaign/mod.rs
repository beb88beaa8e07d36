//! Gets runs done: from the store if they are there, and otherwise by workers, with time-outs and an account of the cost.

mod ahead;
mod checkpoint_files;
mod checkpoint_plan;
mod controls;
mod crash_buffer;
mod failures;
mod fmu_log;
mod freshness;
mod in_process;
mod instability;
mod interrupt;
mod job;
mod lengths;
mod missing_files;
mod note;
mod outcome;
mod placement;
mod pool;
mod progress;
mod protocol;
mod round;
mod run_folder;
mod sampling;
mod seats;
mod simulator;
pub mod slurm;
pub mod store;
mod supervisor;
mod tail;
mod timings;
mod unpacked_fmus;
pub mod worker;

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use crate::digest::Digest;
use crate::engine::Run;
use crate::os::{Launcher, locked};
pub use ahead::Stage;
use checkpoint_plan::CheckpointPlan;
pub use freshness::Guesses;
pub use instability::Instability;
pub use interrupt::Interrupt;
use job::{Ending, Job, Tracing};
pub use outcome::{Failure, Outcome};
use pool::Pool;
pub use progress::{Progress, ProgressDisplay};
use round::Round;
pub use sampling::Spent;
use seats::Seats;
use store::{Store, StoreError};

/// How long one call into an FMU may take unless the user says otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

/// The most work that a lost run repeats, unless the user says otherwise.
const DEFAULT_CHECKPOINT: Duration = Duration::from_secs(600);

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
    /// The interval of a run's checkpoints. A run in the caller's process has none.
    pub checkpoint: Duration,
    /// Where every message of every FMU is added. Stored runs have none, so all runs are simulated.
    pub fmu_log: Option<PathBuf>,
    /// No run is taken from the store, not even of sealed modules.
    pub fresh: bool,
    pub progress: Option<ProgressDisplay>,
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
            checkpoint: DEFAULT_CHECKPOINT,
            fmu_log: None,
            fresh: false,
            progress: None,
            interrupt: Interrupt::default(),
        }
    }

    /// How many runs the executor has under way at most.
    fn at_once(&self) -> usize {
        match &self.executor {
            Executor::InProcess => 1,
            Executor::Workers(_) => self.jobs,
            Executor::Slurm(_, settings) => settings.throttle.map_or(usize::MAX, usize::from),
        }
    }
}

/// What was really executed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    /// Divide by [`Campaign::steps_of`] W0 to get runs.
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
    #[error("the machine failed each time that a run was tried, which says nothing about its models: {0}")]
    Machine(Box<Failure>),
    #[error(
        "{module} cannot be judged. Also alone and after a wait, {0}\nIf it needs a licence, see that one can be had, and \
         give the module its `env` and its number of `seats`", module = .0.module
    )]
    Unavailable(Box<Failure>),
    #[error(
        "{module} cannot be judged, since it now also fails a run that it has completed before: {0}\nSomething that it \
         needs has changed, such as a licence, a service or a file. Restore that, or update the module", module = .0.module
    )]
    Outage(Box<Failure>),
    #[error(
        "a run failed each time that it was tried, but never twice alike, so the machine may be at fault as well as a \
         model. Last, {0}"
    )]
    Erratic(Box<Failure>),
    #[error("{} {}", .0.module, .0.cause)]
    Withdrawn(Box<Failure>),
    #[error("a run needs {needed} instances of {module} at once, and it has `seats: {seats}`")]
    Seats { module: String, needed: usize, seats: usize },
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
    state: Mutex<State>,
    store: Arc<Store>,
    opened: Instant,
}

#[derive(Default)]
struct State {
    pool: Option<Pool>,
    ahead: ahead::Ahead,
    timings: timings::Timings,
    /// Failures too: they are never stored, since their cause may pass, but are not paid for twice in one campaign.
    known: HashMap<Digest, (PathBuf, Ending)>,
    cost: Cost,
    limit: Option<u64>,
    checked: freshness::Checked,
    controls: controls::Controls,
    lengths: lengths::Lengths,
    /// The FMUs of the unsealed modules that have run.
    unsealed: HashSet<Digest>,
    /// The most runs at once. Refused instances lower it.
    at_once: usize,
    /// By topic, since every run words the same thing with its own count.
    warnings: IndexMap<String, String>,
    /// By scenario, what its first plain run with a whole loop in its table has shown. That is W0, where a command has it.
    instabilities: IndexMap<String, Option<Instability>>,
}

impl Campaign {
    pub fn open(settings: Settings) -> Result<Self, CampaignError> {
        if let Some(path) = &settings.fmu_log {
            std::fs::write(path, "").map_err(|source| CampaignError::Log { path: path.clone(), source })?;
        }
        let store = Arc::new(Store::open(&settings.store)?);
        let timings = timings::Timings::new(store.timings());
        Ok(Self {
            store,
            settings,
            state: Mutex::new(State { at_once: usize::MAX, timings, ..State::default() }),
            opened: Instant::now(),
        })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn age(&self) -> Duration {
        self.opened.elapsed()
    }

    /// How many runs can go at once.
    pub fn width(&self) -> usize {
        self.settings.at_once()
    }

    pub fn cost(&self) -> Cost {
        self.state().cost
    }

    /// What the runs so far have warned of, each thing once.
    pub fn warnings(&self) -> Vec<String> {
        self.instabilities().iter().map(Instability::to_string).chain(self.warnings_of_runs()).collect()
    }

    pub fn instabilities(&self) -> Vec<Instability> {
        self.state().instabilities.values().flatten().cloned().collect()
    }

    /// Those about the modules.
    pub fn warnings_of_runs(&self) -> Vec<String> {
        self.state().warnings.values().cloned().collect()
    }

    /// From now on, a round that could take the cost above `steps` is refused with [`CampaignError::OverLimit`].
    /// So is one in which a run with `until` goes on for longer than those steps allow, and is stopped there.
    pub fn limit(&self, steps: Option<u64>) {
        self.state().limit = steps;
    }

    /// The most FMU steps that this round would add to the cost, if no run is longer than those before it.
    pub fn price(&self, runs: &[Run]) -> u64 {
        let mut state = self.state();
        let unknown = self.unknown(&mut state, keyed(runs));
        unknown.values().map(|run| state.lengths.longest(run)).sum()
    }

    /// The FMU steps of W0's `runs`, as long as they have turned out to be.
    pub fn steps_of(&self, runs: &[Run]) -> u64 {
        let state = self.state();
        runs.iter().map(|run| state.lengths.first(run)).sum()
    }

    pub fn run_one(&self, run: Run) -> Result<Outcome, CampaignError> {
        Ok(self.run(&[run])?.swap_remove(0))
    }

    /// One round: all of these go out together. A simulation that fails, and does so again, is an outcome.
    ///
    /// The store answers for unsealed modules only as far as [`Campaign::run_checked`] has shown that it may.
    pub fn run(&self, runs: &[Run]) -> Result<Vec<Outcome>, CampaignError> {
        let mut state = self.state();
        // Those that have gone out on a guess are waited for last, and made again if they have failed.
        let (guessed, others): (Vec<_>, Vec<_>) = keyed(runs).partition(|(key, _)| state.ahead.has(*key));
        for runs in [others, guessed] {
            let jobs = self.due_jobs(&mut state, runs)?;
            for (job, ending) in jobs.iter().zip(self.execute(&mut state, &jobs)?) {
                state.known.insert(job.key, (job.partial.clone(), ending));
            }
        }
        Ok(self.known_outcomes(&mut state, runs))
    }

    /// For those of `runs` that are neither known nor stored.
    fn due_jobs(&self, state: &mut State, runs: Vec<(Digest, &Run)>) -> Result<Vec<Job>, CampaignError> {
        let unknown = self.unknown(state, runs).into_iter();
        unknown.map(|(key, run)| Ok(Job { stamp: self.stamp(state, run), ..self.job(key, run, true)? })).collect()
    }

    fn known_outcomes(&self, state: &mut State, runs: &[Run]) -> Vec<Outcome> {
        let mut outcome = |(key, run)| {
            let (path, ending) = state.known[&key].clone();
            self.outcome(state, run, key, path, ending)
        };
        runs.iter()
            .filter_map(|run| Outcome::of_parts(run, keyed(std::slice::from_ref(run)).map(&mut outcome)))
            .collect()
    }

    /// Keeps a finished run's table under `name`, where no later run replaces it.
    pub fn keep_as(&self, outcome: &Outcome, name: Digest) -> Result<(), CampaignError> {
        Ok(self.store.put_run(name, &outcome.path)?)
    }

    /// What [`Campaign::keep_as`] was given for this run, whether or not the run would still give that.
    pub fn kept_as(&self, run: &Run, name: Digest) -> Option<Outcome> {
        let key = run.key();
        let (path, note) = self.store.take_run(name, key)?;
        Some(self.outcome(&mut self.state(), run, key, path, Ending::Done(note)))
    }

    /// Whether the store has a table of this run, which may be stale.
    pub fn has_table(&self, run: &Run) -> bool {
        run.parts().iter().all(|part| self.store.run_path(part.key()).exists())
    }

    /// The outcome of a run that has been done before.
    pub fn stored(&self, run: &Run) -> Option<Outcome> {
        let (mut state, runs) = (self.state(), std::slice::from_ref(run));
        self.unknown(&mut state, keyed(runs)).is_empty().then(|| self.known_outcomes(&mut state, runs).pop())?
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
            self.await_guess(state, key);
            if state.known.contains_key(&key) {
                continue;
            }
            match (!self.is_fresh()).then(|| self.store.take_run(key, key)).flatten() {
                Some((path, note)) if self.holds(state, run, &note) => {
                    state.known.insert(key, (path, Ending::Done(note)));
                }
                stale => {
                    stale.map(|(path, _)| std::fs::remove_file(path));
                    unknown.insert(key, run);
                }
            }
        }
        unknown
    }

    fn job(&self, key: Digest, run: &Run, keep: bool) -> Result<Job, CampaignError> {
        Seats::check(run)?;
        let tracing = if self.settings.fmu_log.is_some() { Tracing::All } else { Tracing::None };
        let (folder, marks) = (self.store.checkpoints(key), self.with_marks(&(), run));
        let plan = CheckpointPlan { folder, interval: self.settings.checkpoint, timeout: self.settings.timeout, marks };
        if self.settings.fresh {
            plan.remove();
        }
        Ok(Job { tracing, checkpoints: Some(plan), ..Job::prepare(&self.store, key, run, keep)? })
    }

    fn round(&self, state: &mut State, jobs: &[Job], at_once: usize) -> Result<Vec<Ending>, CampaignError> {
        if jobs.is_empty() {
            return Ok(Vec::new());
        }
        let left = state.limit.map(|limit| limit.saturating_sub(state.cost.steps));
        let limited = left.map(|left| state.lengths.within(jobs, left).ok_or(CampaignError::OverLimit)).transpose()?;
        let jobs = limited.as_deref().unwrap_or(jobs);
        state.cost.rounds += 1;
        self.await_room(state, jobs, at_once);
        let settings =
            Settings { jobs: self.settings.jobs.saturating_sub(state.ahead.load()).max(1), ..self.settings.clone() };
        let round = Round::new(jobs, &settings, state.cost.rounds, at_once);
        let busy = self.settings.interrupt.busy();
        let dispatched = dispatch(&round, &self.store, &mut state.pool);
        drop(busy);
        if let Some(path) = &self.settings.fmu_log {
            fmu_log::collect(path, jobs).map_err(|source| CampaignError::Log { path: path.clone(), source })?;
        }
        dispatched?;
        let done: Vec<_> =
            jobs.iter().zip(&*round.endings).filter_map(|(job, it)| Some((job, it.get()?.clone()))).collect();
        for (job, ending) in &done {
            if let Ending::Done(note) = ending {
                state.timings.note(&job.run, note);
            }
        }
        if self.settings.interrupt.is_requested() || done.len() < jobs.len() {
            let cut = done.into_iter().find(|(_, ending)| matches!(ending, Ending::Failed { .. }));
            let partial = cut.map(|(job, ending)| self.outcome(state, &job.run, job.key, job.partial.clone(), ending));
            return Err(CampaignError::Interrupted(partial.map(Box::new)));
        }
        state.cost.steps += done.iter().map(|(job, ending)| ending.steps(job)).sum::<u64>();
        if done.iter().any(|(job, ending)| job.was_cut_short(ending)) {
            return Err(CampaignError::OverLimit);
        }
        Ok(done.into_iter().map(|(_, ending)| ending).collect())
    }

    fn outcome(&self, state: &mut State, run: &Run, key: Digest, path: PathBuf, ending: Ending) -> Outcome {
        let outcome = Outcome::new(self.store.clone(), run, key, path, ending);
        state.lengths.note(&outcome);
        if run.is_plain() && !state.instabilities.contains_key(&run.scenario) && Instability::may_show_in(run) {
            // A table that cannot be read is reported by whatever needs it.
            state.instabilities.insert(run.scenario.clone(), Instability::find(&outcome).unwrap_or_default());
        }
        state.controls.note(&outcome);
        state.unsealed.extend(run.slots().iter().filter(|slot| !slot.needs.sealed).map(|slot| slot.digest));
        for (topic, warning) in &outcome.warnings {
            state.warnings.entry(topic.clone()).or_insert_with(|| warning.clone());
        }
        outcome
    }
}

/// Has the executor carry out a round. `pool` keeps its workers for the next one.
fn dispatch(round: &Round, store: &Store, pool: &mut Option<Pool>) -> Result<(), CampaignError> {
    let result = match &round.settings.executor {
        Executor::InProcess => in_process::execute(round),
        Executor::Workers(launcher) => match pool {
            Some(pool) => pool.execute(round),
            idle => idle.insert(Pool::new(launcher.clone())?).execute(round),
        },
        Executor::Slurm(launcher, settings) => slurm::execute(settings, launcher, store, round),
    };
    round.close();
    result
}

/// The runs that have to be executed for these, each after its key.
fn keyed(runs: &[Run]) -> impl Iterator<Item = (Digest, &Run)> {
    runs.iter().flat_map(Run::parts).map(|run| (run.key(), run))
}
