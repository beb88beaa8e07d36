//! Whether a signal was running away when its run ended: growing as fast as an exponential, or faster.

/// A magnitude is noted each time that it exceeds the last one noted by this factor.
const MARK: f64 = 1.2;
/// Growth is timed over two stretches of one of these factors. The larger evens out an oscillation's half periods.
const FACTORS: [f64; 2] = [10.0, 1000.0];
/// How much longer the later stretch may take. In a fourth power of the time, a tenfold growth takes 1.8 times as long.
const SLOWER: f64 = 1.6;
/// The least growth that counts.
const LEAST: f64 = 100.0;
/// In a loop of several modules, a signal may rest for this many rows however fast it grows.
const SHORTEST_PAUSE: u64 = 4;
/// No quantity of a model grows to this.
const ABSURD: f64 = 1e30;

/// How a signal's largest magnitude so far has grown. Its size does not depend on the number of rows.
#[derive(Clone, Default)]
pub struct Growth {
    /// Rows with their times and magnitudes, none of them 0.
    marks: Vec<(u64, f64, f64)>,
    next: f64,
    largest: f64,
    rows: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Runaway {
    /// When the growth began.
    pub time: f64,
    /// The largest magnitudes before that, and in the end.
    pub from: f64,
    pub to: f64,
}

impl Growth {
    #[inline]
    pub fn push(&mut self, time: f64, value: f64) {
        if value.abs() > self.largest {
            self.largest = value.abs();
            if self.largest > self.next {
                self.marks.push((self.rows, time, self.largest));
                self.next = MARK * self.largest;
            }
        }
        self.rows += 1;
    }

    pub fn runaway(&self) -> Option<Runaway> {
        let (first, end) = (self.marks.first()?.2, self.rows as f64 - 1.0);
        let mark =
            |factor: f64| self.marks.partition_point(|mark| mark.2 < self.largest / factor).min(self.marks.len() - 1);
        let row = |factor: f64| self.marks[mark(factor)].0 as f64;
        let keeps_pace = |&factor: &f64| {
            let (earlier, later) = (row(factor) - row(factor * factor), end - row(factor));
            let is_under_way = end - row(factor.powf(0.3)) <= later / 2.0 + 1.0;
            first < self.largest / (factor * factor)
                && (later <= SLOWER * earlier + 1.0 && is_under_way || self.largest >= ABSURD)
        };
        let factor = FACTORS.into_iter().find(keeps_pace)?;
        // It began after the last pause that is longer than the hundredfold growth that follows.
        let follows_pause = |&index: &usize| {
            let (row, _, level) = self.marks[index];
            let later = self.marks.partition_point(|mark| mark.2 < LEAST * level).min(self.marks.len() - 1);
            row - self.marks[index - 1].0 > (self.marks[later].0 - row).max(SHORTEST_PAUSE)
        };
        let start = (1..=mark(factor)).rfind(follows_pause).unwrap_or(0);
        let (time, from) = (self.marks[start].1, self.marks[start.saturating_sub(1)].2);
        (LEAST * from < self.largest).then_some(Runaway { time, from, to: self.largest })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Shape = fn(f64) -> f64;

    fn start(scale: f64, step: f64, signal: Shape) -> Option<f64> {
        let mut growth = Growth::default();
        (0..=(100.0 / step) as u32).map(|row| f64::from(row) * step).for_each(|t| growth.push(t, scale * signal(t)));
        growth.runaway().map(|runaway| runaway.time)
    }

    #[test]
    fn only_unchecked_growth_counts_at_any_scale_and_step() {
        let running: [(Shape, f64); 5] = [
            (|t| (t - 70.0).max(0.0).powf(1.9).exp(), 70.0),
            (|t| t.sin() * (t - 60.0).max(0.0).exp(), 60.0),
            (|t| 5.0 + 1e-3 * (t - 70.0).exp(), 77.0),
            (|t| (9.0 * t).cos() * (0.3 * (t - 80.0).max(0.0)).exp(), 80.0),
            (|t| if t < 90.0 { 1.0 } else { 1e60 }, 90.0),
        ];
        let calm: [Shape; 8] = [
            |t| t.min(3.0) + (t - 90.0).max(0.0).powi(2),
            |t| t,
            |t| t.powi(3),
            |t| (t - 90.0).max(0.0).powi(2),
            |t| if t < 50.0 { 1e-9 } else { 1.0 },
            |t| (t - 50.0).min(0.0).exp(),
            |t| f64::from(t > 99.99),
            |_| 1e60,
        ];
        for (scale, step) in [(1.0, 0.1), (-1e-6, 0.01), (1e7, 0.25)] {
            for (signal, begins) in running {
                let found = start(scale, step, signal);
                assert!(found.is_some_and(|found| (found - begins).abs() < 3.0), "{found:?} for {begins}, {step}");
            }
            assert_eq!(calm.map(|signal| start(scale, step, signal)), [None; 8], "{step}");
        }
    }
}
