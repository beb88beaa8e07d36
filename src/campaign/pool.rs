//! The worker processes of this machine, and the queue that feeds them.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::task::Poll;

use tokio::runtime::Runtime;

use super::CampaignError;
use super::job::{Ending, Round};
use super::supervisor::Worker;
use super::workshop::Attempt;
use crate::engine::Hints;
use crate::os::Launcher;

pub struct Pool {
    /// Kept between rounds, with the FMUs that they have unpacked.
    workers: Vec<Option<Worker>>,
    launcher: Launcher,
    runtime: Runtime,
}

struct Queue<'a> {
    round: &'a Round<'a>,
    launcher: &'a Launcher,
    /// The jobs not yet begun, the longest last, so that it starts first.
    waiting: RefCell<Vec<usize>>,
    endings: RefCell<Vec<Option<Ending>>>,
    error: Cell<Option<CampaignError>>,
}

impl Pool {
    pub fn new(launcher: Launcher) -> Result<Self, CampaignError> {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(CampaignError::Spawn)?;
        Ok(Self { workers: Vec::new(), launcher, runtime })
    }

    pub fn execute(&mut self, round: &Round) -> Result<Vec<Option<Ending>>, CampaignError> {
        let busy = round.settings.jobs.clamp(1, round.jobs.len().max(1));
        self.workers.resize_with(self.workers.len().max(busy), || None);
        let mut waiting: Vec<usize> = (0..round.jobs.len()).rev().collect();
        waiting.sort_by_cached_key(|&index| round.jobs[index].run.fmu_steps());
        let endings = RefCell::new(vec![None; round.jobs.len()]);
        let queue =
            Queue { round, launcher: &self.launcher, waiting: RefCell::new(waiting), endings, error: Cell::new(None) };
        let threads = (round.settings.jobs / busy).max(1);
        let mut shifts: Vec<_> =
            self.workers[..busy].iter_mut().map(|worker| Box::pin(queue.serve(worker, threads))).collect();
        self.runtime.block_on(poll_fn(|context| {
            shifts.retain_mut(|shift| shift.as_mut().poll(context).is_pending());
            if shifts.is_empty() { Poll::Ready(()) } else { Poll::Pending }
        }));
        drop(shifts);
        queue.error.take().map_or_else(|| Ok(queue.endings.take()), Err)
    }
}

impl Queue<'_> {
    /// After an error no job is begun, but those under way are finished: they are paid for.
    async fn serve(&self, worker: &mut Option<Worker>, threads: usize) {
        while let Some(index) = self.next() {
            match self.attend(worker, index, threads).await {
                Ok(ending) => self.endings.borrow_mut()[index] = Some(ending),
                Err(error) => {
                    self.error.set(Some(error));
                    self.waiting.borrow_mut().clear();
                }
            }
            self.round.ended(index);
        }
    }

    fn next(&self) -> Option<usize> {
        self.waiting.borrow_mut().pop().filter(|_| !self.round.settings.interrupt.is_requested())
    }

    async fn attend(&self, slot: &mut Option<Worker>, index: usize, threads: usize) -> Result<Ending, CampaignError> {
        let (mut hints, mut threads) = (Hints::default(), threads);
        loop {
            let worker = match slot.take_if(|worker| worker.is_ready()) {
                Some(worker) => slot.insert(worker),
                None => slot.insert(Worker::start(self.launcher).map_err(CampaignError::Spawn)?),
            };
            match worker.attend(self.round, index, hints.clone(), threads).await? {
                Some(Attempt::Ended(ending)) => return Ok(ending),
                Some(Attempt::Restart(more)) => hints = more,
                None if threads > 1 => threads = 1,
                None => return Err(CampaignError::Broken("its process died, and damaged the record of where".into())),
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
