//! Where the wall time of a run goes. The supervisor looks at the call counters, so the run itself does nothing for it.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::engine::CallCounters;

/// The mean time between two looks.
const INTERVAL: Duration = Duration::from_millis(15);
/// Its multiples spread the looks evenly, so that they cannot keep pace with a module that waits a fixed time.
const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;

/// In seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    /// In calls into the instance, whether it computes or waits.
    pub calls: f64,
    /// Its part of the run's wall time. Instances that are called at once share that, and all share the time between calls.
    pub wall: f64,
}

/// Of one instance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// Until the run was first seen to have a row.
    pub start: Spent,
    /// For the `rows` after that.
    pub stepping: Spent,
    pub rows: u64,
}

impl Spent {
    pub fn add(&mut self, other: Self, factor: f64) {
        self.calls += other.calls * factor;
        self.wall += other.wall * factor;
    }
}

impl Timing {
    /// For a run of so many rows.
    pub fn of(mut self, rows: u64) -> Spent {
        self.start.add(self.stepping, if self.rows == 0 { 1.0 } else { rows as f64 / self.rows as f64 });
        self.start
    }
}

struct Samples {
    slots: Vec<Timing>,
    first_row: Option<u64>,
}

impl Samples {
    /// Takes it that the `called` slots have been so for the last `seconds`.
    fn add(&mut self, seconds: f64, called: &[usize], rows: u64) {
        let sharing = if called.is_empty() { self.slots.len() } else { called.len() };
        for (slot, timing) in self.slots.iter_mut().enumerate() {
            let is_called = called.contains(&slot);
            let wall = f64::from(is_called || called.is_empty()) / sharing as f64;
            let spent = if self.first_row.is_some() { &mut timing.stepping } else { &mut timing.start };
            spent.add(Spent { calls: f64::from(is_called), wall }, seconds);
            timing.rows = self.first_row.map_or(0, |first| rows.saturating_sub(first));
        }
        self.first_row = self.first_row.or((rows > 0).then_some(rows));
    }
}

/// Awaits `run`, and gives the timing of each of its slots beside its result.
pub(super) async fn sampled<T>(
    counters: CallCounters<'_>,
    slots: usize,
    run: impl Future<Output = T>,
) -> (T, Vec<Timing>) {
    let mut samples = Samples { slots: vec![Timing::default(); slots], first_row: None };
    let (mut run, mut last, mut phase) = (std::pin::pin!(run), Instant::now(), 0.0);
    loop {
        phase = (phase + GOLDEN_RATIO) % 1.0;
        let result = tokio::time::timeout(INTERVAL.mul_f64(0.5 + phase), &mut run).await;
        let (now, called) = (Instant::now(), counters.calls().map(|(call, _)| call.slot).collect::<Vec<_>>());
        samples.add((now - std::mem::replace(&mut last, now)).as_secs_f64(), &called, counters.rows());
        if let Ok(result) = result {
            return (result, samples.slots);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_start_is_paid_once_and_calls_at_once_share_the_wall_time() {
        let mut samples = Samples { slots: vec![Timing::default(); 2], first_row: None };
        for (seconds, called, rows) in [(30.0, &[0][..], 1), (4.0, &[0, 1], 5), (2.0, &[1], 9), (2.0, &[], 11)] {
            samples.add(seconds, called, rows);
        }
        let expected = [Spent { calls: 70.0, wall: 60.0 }, Spent { calls: 60.0, wall: 50.0 }];
        assert_eq!([0, 1].map(|slot| samples.slots[slot].of(100)), expected);
    }
}
