//! How far a round is, and how long it will still take.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::job::Job;
use crate::engine::Run;

/// How far the current round is. Steps are FMU steps.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress<'a> {
    pub round: usize,
    pub runs: usize,
    pub runs_done: usize,
    pub steps: u64,
    pub steps_done: u64,
    /// The first run that is under way, and its rows so far.
    pub under_way: Option<(&'a Run, u64)>,
    /// Wall time, at the pace so far.
    pub seconds_left: Option<f64>,
}

pub type ProgressDisplay = Arc<dyn Fn(Progress) + Send + Sync>;

/// A count, and the time at which it was first seen above 0. Neither a queue nor a checkpoint is part of the pace.
#[derive(Clone, Copy, Default)]
struct Pace {
    first: Option<(f64, u64)>,
    count: u64,
}

impl Pace {
    fn see(&mut self, now: f64, count: u64) {
        (self.first, self.count) = (self.first.or((count > 0).then_some((now, count))), count);
    }

    fn seconds_to(self, end: u64, now: f64) -> Option<f64> {
        let (since, first) = self.first.filter(|(_, first)| *first < self.count)?;
        Some((now - since) * end.saturating_sub(self.count) as f64 / (self.count - first) as f64)
    }
}

/// Its times are seconds from any one moment.
pub(super) struct Tally {
    progress: Progress<'static>,
    steps_done: Vec<u64>,
    /// By job, the rows of those that are under way.
    rows: BTreeMap<usize, Pace>,
    /// The steps that the jobs have taken since each was first seen to have a row.
    taken: Pace,
}

impl Tally {
    pub fn new(jobs: &[Job], round: usize) -> Self {
        let steps = jobs.iter().map(|job| job.run.fmu_steps()).sum();
        let progress = Progress { round, runs: jobs.len(), steps, ..Progress::default() };
        Self { progress, steps_done: vec![0; jobs.len()], rows: BTreeMap::new(), taken: Pace::default() }
    }

    pub fn reached(&mut self, jobs: &[Job], job: usize, rows: u64, now: f64) {
        let steps = jobs[job].run.fmu_steps_for(rows);
        let before = std::mem::replace(&mut self.steps_done[job], steps);
        self.progress.steps_done = self.progress.steps_done + steps - before;
        let own = self.rows.entry(job).or_default();
        if own.count > 0 || rows > jobs[job].run.steps {
            self.taken.see(now, self.taken.count + steps.saturating_sub(before));
        }
        own.see(now, rows);
    }

    pub fn ended(&mut self, jobs: &[Job], job: usize, now: f64) {
        self.reached(jobs, job, jobs[job].run.steps + 1, now);
        self.rows.remove(&job);
        self.progress.runs_done += 1;
    }

    pub fn close(&mut self) {
        self.progress.runs_done = self.progress.runs;
    }

    /// A round lasts at least as long as its slowest run.
    pub fn progress<'a>(&self, jobs: &'a [Job], now: f64) -> Progress<'a> {
        let each = self.rows.iter().filter_map(|(&job, rows)| rows.seconds_to(jobs[job].run.steps + 1, now));
        let all = self.taken.seconds_to(self.taken.count + self.progress.steps - self.progress.steps_done, now);
        Progress {
            under_way: self.rows.first_key_value().map(|(&job, rows)| (&jobs[job].run, rows.count)),
            seconds_left: each.chain(all).reduce(f64::max),
            ..self.progress
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pace_leaves_out_the_wait_and_the_rows_that_were_there_at_the_start() {
        let mut pace = Pace::default();
        [(0.0, 0), (500.0, 9000), (510.0, 9100)].into_iter().for_each(|(now, rows)| pace.see(now, rows));
        assert_eq!(pace.seconds_to(10_000, 510.0), Some(90.0));
    }
}
