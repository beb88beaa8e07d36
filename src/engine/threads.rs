//! Shares a Jacobi step among idle cores, for as long as steps are slow enough to be worth it.
//!
//! An FMU may keep state in its thread, so the threads only call instances that have a process of their own.

use std::time::{Duration, Instant};

use rayon::ThreadPool;

use super::{EngineError, Restart};

/// A step that takes this long is worth the tens of microseconds that it costs to share it.
pub(super) const SLOW: Duration = Duration::from_micros(500);
/// A shared step that takes less than this is mostly that cost.
const FAST: Duration = Duration::from_micros(100);
/// So many steps in a row decide. One alone may only have been interrupted.
const STREAK: u32 = 4;
/// Reading the clock costs as much as a small FMU's step, so fast steps are timed only this seldom.
const SPACING: u64 = 256;
/// A run starts again, with every instance isolated, only if what is left takes so many times as long as what is lost.
const WORTH_A_RESTART: f64 = 10.0;

pub(super) struct Threads {
    cores: usize,
    /// How many instances would have to be isolated first.
    pub in_process: u32,
    started: Instant,
    pool: Option<ThreadPool>,
    streak: u32,
}

impl Threads {
    pub fn new(cores: usize, in_process: u32) -> Self {
        Self { cores, in_process, started: Instant::now(), pool: None, streak: 0 }
    }

    /// For a run whose steps are known to take this long: whether it should start again now, since it will not later.
    pub fn settle(&mut self, step: Duration) -> bool {
        let is_worth_it = self.cores > 1 && step > SLOW.max(FAST * self.in_process);
        if self.in_process > 0 {
            self.cores = 1;
        }
        is_worth_it
    }

    #[inline]
    pub fn pool(&self) -> Option<&ThreadPool> {
        self.pool.as_ref()
    }

    /// The time, if this step is to be timed.
    #[inline]
    pub fn before(&self, step: u64) -> Option<Instant> {
        (self.cores > 1 && (self.pool.is_some() || self.streak > 0 || step.is_multiple_of(SPACING))).then(Instant::now)
    }

    pub fn after(&mut self, began: Instant, steps_left: u64) -> Result<(), EngineError> {
        let taken = began.elapsed();
        let suits_the_other_way = if self.pool.is_some() { taken < FAST } else { taken > SLOW };
        self.streak = if suits_the_other_way { self.streak + 1 } else { 0 };
        if self.streak < STREAK {
            return Ok(());
        }
        self.streak = 0;
        if self.in_process > 0 {
            let is_worth_it = taken > FAST * self.in_process
                && taken.as_secs_f64() * steps_left as f64 > WORTH_A_RESTART * self.started.elapsed().as_secs_f64();
            return if is_worth_it { Err(EngineError::Restart(Restart::isolating())) } else { Ok(()) };
        }
        if self.pool.take().is_none() {
            self.pool = rayon::ThreadPoolBuilder::new().num_threads(self.cores).build().ok();
        }
        Ok(())
    }
}
