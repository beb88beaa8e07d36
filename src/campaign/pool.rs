//! The worker processes of this machine, and the queue that feeds them.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use futures_util::future::join_all;
use tokio::runtime::Runtime;

use super::CampaignError;
use super::job::Ending;
use super::round::Round;
use super::supervisor::Worker;
use super::unpacked_fmus::Attempt;
use crate::digest::Digest;
use crate::engine::Restart;
use crate::os::Launcher;

pub struct Pool {
    /// Kept between rounds, with the FMUs that they have unpacked.
    workers: Vec<Option<Worker>>,
    launcher: Launcher,
    /// The FMUs that have been seen to write into their working folders.
    writers: RefCell<BTreeSet<Digest>>,
    runtime: Runtime,
}

struct Queue<'a> {
    round: &'a Round<'a>,
    launcher: &'a Launcher,
    writers: &'a RefCell<BTreeSet<Digest>>,
    running: RefCell<Vec<usize>>,
    /// The jobs not yet begun, the longest last, so that it starts first.
    waiting: RefCell<Vec<usize>>,
    error: Cell<Option<CampaignError>>,
}

impl Pool {
    pub fn new(launcher: Launcher) -> Result<Self, CampaignError> {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(CampaignError::Spawn)?;
        Ok(Self { workers: Vec::new(), launcher, writers: RefCell::default(), runtime })
    }

    pub fn execute(&mut self, round: &Round) -> Result<(), CampaignError> {
        let busy = round.settings.jobs.min(round.at_once).clamp(1, round.jobs.len().max(1));
        self.workers.resize_with(self.workers.len().max(busy), || None);
        let mut waiting: Vec<usize> = (0..round.jobs.len()).rev().collect();
        waiting.sort_by_cached_key(|&index| round.jobs[index].run.fmu_steps());
        let queue = Queue {
            round,
            launcher: &self.launcher,
            writers: &self.writers,
            running: RefCell::default(),
            waiting: RefCell::new(waiting),
            error: Cell::new(None),
        };
        let threads = (round.settings.jobs / busy).max(1);
        self.runtime.block_on(join_all(self.workers[..busy].iter_mut().map(|worker| queue.serve(worker, threads))));
        queue.error.take().map_or(Ok(()), Err)
    }
}

impl Queue<'_> {
    /// After an error no job is begun, but those under way are finished: they are paid for.
    async fn serve(&self, worker: &mut Option<Worker>, threads: usize) {
        while let Some(index) = self.next() {
            match self.attend(worker, index, threads).await {
                Ok(ending) => self.round.ended(index, ending),
                Err(error) => {
                    self.error.set(Some(error));
                    self.waiting.borrow_mut().clear();
                }
            }
            self.running.borrow_mut().retain(|&job| job != index);
        }
    }

    /// A job that finds no seat is left to the worker that gives one up.
    fn next(&self) -> Option<usize> {
        let (mut waiting, mut running) = (self.waiting.borrow_mut(), self.running.borrow_mut());
        let place = waiting.iter().rposition(|&job| self.round.seats.admit(&running, job));
        let job = waiting.remove(place.filter(|_| !self.round.settings.interrupt.is_requested())?);
        running.push(job);
        Some(job)
    }

    async fn attend(&self, kept: &mut Option<Worker>, index: usize, threads: usize) -> Result<Ending, CampaignError> {
        let mut restart = Restart::default();
        loop {
            let worker = match kept.take_if(|worker| worker.is_ready()) {
                Some(worker) => kept.insert(worker),
                None => kept.insert(Worker::start(self.launcher).map_err(CampaignError::Spawn)?),
            };
            match worker.attend(self.round, index, restart, threads, self.writers).await? {
                Attempt::Ended(ending) => return Ok(ending),
                Attempt::Restart(more) => restart = more,
            }
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        for worker in self.workers.iter_mut().flatten() {
            self.runtime.block_on(worker.dismiss());
        }
    }
}
