//! The jobs that go out together, and how far they are.

use std::cell::RefCell;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::Settings;
use super::job::{Ending, Job};
use super::progress::Tally;
use super::seats::Seats;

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
