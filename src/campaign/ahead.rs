//! Runs on a guess. They go out on idle cores, and a command waits for them only when it needs their results or their
//! room. One that fails is forgotten, so no guess can change an answer.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::Duration;

use super::job::{Ending, Job, Round};
use super::seats::Seats;
use super::{Campaign, Interrupt, Progress, Settings, State, dispatch, keyed};
use crate::digest::Digest;
use crate::engine::Run;

const POLL: Duration = Duration::from_millis(2);

#[derive(Default)]
pub(super) struct Ahead {
    /// Oldest first.
    batches: Vec<Batch>,
    /// By key, the checksums of the runs that were made only to check a stored one.
    pub checksums: HashMap<Digest, u64>,
}

struct Batch {
    jobs: Vec<Job>,
    /// The round that it runs beside.
    round: usize,
    /// The steps that it has been charged in advance.
    price: u64,
    stop: Interrupt,
    /// Its progress is shown while the command waits for it.
    is_awaited: Arc<AtomicBool>,
    thread: JoinHandle<Vec<Option<Ending>>>,
}

impl Ahead {
    /// The cores that it takes.
    pub fn load(&self) -> usize {
        self.jobs().count()
    }

    fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.batches.iter().filter(|batch| !batch.thread.is_finished()).flat_map(|batch| &batch.jobs)
    }

    fn batch_of(&self, key: Digest) -> Option<usize> {
        self.batches.iter().position(|batch| batch.jobs.iter().any(|job| job.key == key))
    }

    /// Whether `jobs` can all be under way beside the guesses.
    fn leaves_room(&self, jobs: &[Job], at_once: usize) -> bool {
        let all: Vec<Job> = self.jobs().chain(jobs).cloned().collect();
        all.len() <= at_once && Seats::of(&all).most_at_once() == usize::MAX
    }
}

impl Drop for Ahead {
    fn drop(&mut self) {
        self.batches.iter().for_each(|batch| batch.stop.request());
        self.batches.drain(..).for_each(|batch| _ = batch.thread.join());
    }
}

impl Campaign {
    /// Starts those of `runs` that there is room for, and does not wait for them.
    pub fn run_ahead(&self, runs: &[Run]) {
        let mut state = self.state();
        let new: Vec<_> = keyed(runs).filter(|(key, _)| state.ahead.batch_of(*key).is_none()).collect();
        let unknown = self.unknown(&mut state, new);
        let job = |(key, run)| Some(Job { stamp: self.stamp(&state, run), ..self.job(key, run, true).ok()? });
        let guesses = unknown.into_iter().filter_map(job).collect();
        self.start_ahead(&mut state, guesses, &[]);
    }

    /// Starts the first of `guesses`: as many as leave room for the next round, which has `needed`.
    pub(super) fn start_ahead(&self, state: &mut State, mut guesses: Vec<Job>, needed: &[Job]) {
        let at_once = self.width().min(state.at_once);
        let price = |jobs: &[Job]| jobs.iter().map(|job| job.run.fmu_steps()).sum::<u64>();
        let left = state.limit.map_or(u64::MAX, |limit| limit.saturating_sub(state.cost.steps + price(needed)));
        // Guesses must leave as much of the budget as they take.
        let fit = |jobs: &[Job]| price(jobs) <= left / 2 && state.ahead.leaves_room(&[needed, jobs].concat(), at_once);
        let counts: Vec<usize> = (1..=guesses.len()).collect();
        guesses.truncate(counts.partition_point(|&count| fit(&guesses[..count])));
        if guesses.is_empty() || self.settings.fmu_log.is_some() {
            return;
        }
        let (stop, is_awaited, round) = (Interrupt::default(), Arc::<AtomicBool>::default(), state.cost.rounds + 1);
        let progress = self.settings.progress.clone().map(|show| {
            let is_awaited = is_awaited.clone();
            Arc::new(move |progress: Progress| {
                if is_awaited.load(Relaxed) {
                    show(progress);
                }
            }) as _
        });
        let settings = Settings { jobs: guesses.len(), interrupt: stop.clone(), progress, ..self.settings.clone() };
        let (store, jobs) = (self.store.clone(), guesses.clone());
        let execute = move || dispatch(&Round::new(&jobs, &settings, round, usize::MAX), &store, &mut None);
        let Ok(thread) = std::thread::Builder::new().spawn(move || execute().unwrap_or_default()) else { return };
        let price = guesses.iter().map(|job| state.lengths.longest(&job.run)).sum();
        state.cost.steps += price;
        state.ahead.batches.push(Batch { jobs: guesses, round, price, stop, is_awaited, thread });
    }

    /// Waits for the run `key`, if it has gone out on a guess.
    pub(super) fn await_guess(&self, state: &mut State, key: Digest) {
        if let Some(batch) = state.ahead.batch_of(key) {
            self.collect(state, batch);
        }
    }

    /// Waits until `jobs` have the cores and seats that they would have without any guess.
    pub(super) fn await_room(&self, state: &mut State, jobs: &[Job], at_once: usize) {
        while state.ahead.load() > 0 && !state.ahead.leaves_room(jobs, at_once.min(self.width())) {
            // That is no round of its own, but a part of the one that waits.
            let rounds = state.cost.rounds;
            self.collect(state, 0);
            state.cost.rounds = rounds;
        }
    }

    fn collect(&self, state: &mut State, batch: usize) {
        let Batch { jobs, round, price, stop, is_awaited, thread } = state.ahead.batches.remove(batch);
        let busy = self.settings.interrupt.busy();
        is_awaited.store(true, Relaxed);
        while !thread.is_finished() {
            if self.settings.interrupt.is_requested() {
                stop.request();
            }
            std::thread::sleep(POLL);
        }
        drop(busy);
        (state.cost.rounds, state.cost.steps) = (state.cost.rounds.max(round), state.cost.steps - price);
        for (job, ending) in jobs.into_iter().zip(thread.join().unwrap_or_default()) {
            state.cost.steps += ending.as_ref().map_or(0, |ending| ending.steps(&job));
            let Some(Ending::Done(note)) = ending else { continue };
            state.timings.note(&job.run, &note.timings);
            if job.destination.is_some() {
                state.known.entry(job.key).or_insert((job.partial, Ending::Done(note)));
            } else {
                state.ahead.checksums.insert(job.key, note.checksum);
                _ = std::fs::remove_file(job.partial);
            }
        }
    }
}
