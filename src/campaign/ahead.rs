//! Runs on a guess. They go out on idle cores, and a command waits for them only when it needs their results or their
//! room. One that fails is forgotten, so no guess can change an answer.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::Duration;

use super::job::{Ending, Job};
use super::round::Round;
use super::seats::Seats;
use super::{Campaign, CampaignError, Interrupt, Outcome, Progress, Settings, State, dispatch, keyed};
use crate::digest::Digest;
use crate::engine::Run;

const POLL: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    New,
    UnderWay,
    /// Its outcome can be had without a wait.
    Ready,
}

#[derive(Default)]
pub(super) struct Ahead {
    guesses: HashMap<Digest, Guess>,
    batches: Vec<Batch>,
    stop: Interrupt,
    /// By key, the checksums of the runs that were made only to check a stored one.
    pub checksums: HashMap<Digest, u64>,
}

struct Guess {
    job: Job,
    /// Its batch, and its place there.
    place: (usize, usize),
    /// The steps that it has been charged in advance.
    price: u64,
}

struct Batch {
    /// The round that it runs beside.
    round: usize,
    endings: Arc<[OnceLock<Ending>]>,
    /// Its progress is shown while the command waits for it.
    is_awaited: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

impl Ahead {
    /// The cores that it takes.
    pub fn load(&self) -> usize {
        self.jobs().count()
    }

    pub fn has(&self, key: Digest) -> bool {
        self.guesses.contains_key(&key)
    }

    fn ending(&self, guess: &Guess) -> Option<&Ending> {
        self.batches[guess.place.0].endings[guess.place.1].get()
    }

    fn is_under_way(&self, guess: &Guess) -> bool {
        !self.batches[guess.place.0].thread.is_finished() && self.ending(guess).is_none()
    }

    fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.guesses.values().filter(|guess| self.is_under_way(guess)).map(|guess| &guess.job)
    }

    /// Whether `jobs` can all be under way beside the guesses.
    fn leaves_room<'j>(&'j self, jobs: impl IntoIterator<Item = &'j Job>, at_once: usize) -> bool {
        let all: Vec<&Job> = self.jobs().chain(jobs).collect();
        all.len() <= at_once && Seats::of(&all).most_at_once() == usize::MAX
    }
}

impl Drop for Ahead {
    fn drop(&mut self) {
        self.stop.request();
        self.batches.drain(..).for_each(|batch| _ = batch.thread.join());
    }
}

impl Campaign {
    /// Starts the first of `runs`, as many as leave room for `needed`, and does not wait for them.
    pub fn run_ahead(&self, runs: &[Run], needed: &[Run]) {
        let mut state = self.state();
        let [guesses, needed] = [runs, needed].map(|runs| {
            let new = keyed(runs).filter(|(key, _)| !state.ahead.has(*key)).collect();
            self.due_jobs(&mut state, new).unwrap_or_default()
        });
        let is_guess = |guess: &Job| needed.iter().all(|job| job.key != guess.key);
        self.start_ahead(&mut state, guesses.into_iter().filter(is_guess).collect(), &needed);
    }

    /// Like [`Campaign::run`], for short runs that end early in the round of the guesses beside them.
    pub fn run_within_round(&self, runs: &[Run]) -> Result<Vec<Outcome>, CampaignError> {
        let (rounds, outcomes) = (self.cost().rounds, self.run(runs));
        self.state().cost.rounds = rounds;
        outcomes
    }

    pub fn stage(&self, run: &Run) -> Stage {
        let mut state = self.state();
        let of_part = |(key, part)| {
            let Some(guess) = state.ahead.guesses.get(&key) else {
                return if self.unknown(&mut state, [(key, part)]).is_empty() { Stage::Ready } else { Stage::New };
            };
            match (state.ahead.is_under_way(guess), state.ahead.ending(guess)) {
                (true, _) => Stage::UnderWay,
                (_, Some(Ending::Done(_))) => Stage::Ready,
                _ => Stage::New,
            }
        };
        keyed(std::slice::from_ref(run)).map(of_part).min().unwrap_or(Stage::New)
    }

    /// Starts the first of `guesses`: as many as leave room for the next round, which has `needed`.
    pub(super) fn start_ahead(&self, state: &mut State, mut guesses: Vec<Job>, needed: &[Job]) {
        let at_once = self.width().min(state.at_once);
        let price = |jobs: &[Job]| jobs.iter().map(|job| job.run.fmu_steps()).sum::<u64>();
        // Half of a budget is kept from guesses.
        let left = state.limit.map_or(u64::MAX, |limit| (limit / 2).saturating_sub(state.cost.steps + price(needed)));
        let fit = |jobs: &[Job]| price(jobs) <= left && state.ahead.leaves_room(needed.iter().chain(jobs), at_once);
        let counts: Vec<usize> = (1..=guesses.len()).collect();
        guesses.truncate(counts.partition_point(|&count| fit(&guesses[..count])));
        if guesses.is_empty() || self.settings.fmu_log.is_some() {
            return;
        }
        let (is_awaited, round) = (Arc::<AtomicBool>::default(), state.cost.rounds + 1);
        let progress = self.settings.progress.clone().map(|show| {
            let is_awaited = is_awaited.clone();
            Arc::new(move |progress: Progress| {
                if is_awaited.load(Relaxed) {
                    show(progress);
                }
            }) as _
        });
        let (interrupt, endings) = (state.ahead.stop.clone(), guesses.iter().map(|_| OnceLock::new()).collect());
        let settings = Settings { jobs: guesses.len(), interrupt, progress, ..self.settings.clone() };
        let (store, jobs, shared) = (self.store.clone(), guesses.clone(), Arc::clone(&endings));
        let execute = move || {
            let mut round = Round::new(&jobs, &settings, round, usize::MAX);
            round.endings = shared;
            _ = dispatch(&round, &store, &mut None);
        };
        let Ok(thread) = std::thread::Builder::new().spawn(execute) else { return };
        for (place, job) in guesses.into_iter().enumerate() {
            let (price, place) = (state.lengths.longest(&job.run), (state.ahead.batches.len(), place));
            state.cost.steps += price;
            state.ahead.guesses.insert(job.key, Guess { job, place, price });
        }
        state.ahead.batches.push(Batch { round, endings, is_awaited, thread });
    }

    /// Waits for the run `key`, if it has gone out on a guess.
    pub(super) fn await_guess(&self, state: &mut State, key: Digest) {
        let Some(guess) = state.ahead.guesses.remove(&key) else { return };
        let batch = &state.ahead.batches[guess.place.0];
        self.wait_while(&state.ahead, batch, || state.ahead.is_under_way(&guess));
        let (ending, Guess { job, price, .. }) = (state.ahead.ending(&guess).cloned(), guess);
        state.cost.rounds = state.cost.rounds.max(batch.round);
        state.cost.steps = state.cost.steps - price + ending.as_ref().map_or(0, |ending| ending.steps(&job));
        let Some(Ending::Done(note)) = ending else { return };
        state.timings.note(&job.run, &note);
        if job.destination.is_some() {
            state.known.entry(key).or_insert((job.partial, Ending::Done(note)));
        } else {
            state.ahead.checksums.insert(key, note.checksum);
            _ = std::fs::remove_file(job.partial);
        }
    }

    /// Waits until `jobs` have the cores and seats that they would have without any guess.
    pub(super) fn await_room(&self, State { ahead, .. }: &State, jobs: &[Job], at_once: usize) {
        let is_crowded = || ahead.load() > 0 && !ahead.leaves_room(jobs, at_once.min(self.width()));
        ahead.batches.last().inspect(|batch| self.wait_while(ahead, batch, is_crowded));
    }

    /// Shows the progress of `batch` meanwhile.
    fn wait_while(&self, ahead: &Ahead, batch: &Batch, holds: impl Fn() -> bool) {
        let _busy = self.settings.interrupt.busy();
        while holds() {
            batch.is_awaited.store(true, Relaxed);
            if self.settings.interrupt.is_requested() {
                ahead.stop.request();
            }
            std::thread::sleep(POLL);
        }
        batch.is_awaited.store(false, Relaxed);
    }
}
