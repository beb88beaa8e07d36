//! Fewer points of a curve, for plots.

/// Points of a curve, thinned so that every peak survives.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    pub time: Vec<f64>,
    pub value: Vec<f64>,
}

/// A row's number, time and value.
type Point = (u64, f64, f64);

/// Thins a curve row by row, in constant memory. It keeps the ends, and of each stretch the lowest and the highest
/// number and the first value that is not finite.
#[derive(Clone)]
pub struct Thinner {
    stretch: u64,
    /// How many rows the current stretch still takes.
    left: u64,
    low: Point,
    high: Point,
    gap: Option<Point>,
    last: Point,
    rows: u64,
    kept: Vec<Point>,
}

impl Thinner {
    /// For about `most` points of a curve with so many `rows`.
    pub fn new(rows: u64, most: usize) -> Self {
        let stretch = if rows <= most as u64 { 1 } else { rows.div_ceil((most as u64 / 2).max(2) - 1) };
        let [low, high] = [f64::INFINITY, f64::NEG_INFINITY].map(|value| (0, 0.0, value));
        Self { stretch, left: stretch, low, high, gap: None, last: low, rows: 0, kept: Vec::new() }
    }

    #[inline]
    pub fn push(&mut self, time: f64, value: f64) {
        self.last = (self.rows, time, value);
        if self.rows == 0 {
            self.kept.push(self.last);
        }
        if value.is_finite() {
            self.low = if value < self.low.2 { self.last } else { self.low };
            self.high = if value > self.high.2 { self.last } else { self.high };
        } else {
            self.gap.get_or_insert(self.last);
        }
        (self.rows, self.left) = (self.rows + 1, self.left - 1);
        if self.left == 0 {
            self.end_stretch();
        }
    }

    fn end_stretch(&mut self) {
        let extremes = [self.low, self.high].into_iter().filter(|point| point.2.is_finite());
        self.kept.extend(extremes.chain(self.gap.take()));
        (self.left, self.low.2, self.high.2) = (self.stretch, f64::INFINITY, f64::NEG_INFINITY);
    }

    pub fn finish(mut self) -> Trace {
        self.end_stretch();
        self.kept.extend((self.rows > 0).then_some(self.last));
        self.kept.sort_by_key(|point| point.0);
        self.kept.dedup_by_key(|point| point.0);
        let (time, value) = self.kept.into_iter().map(|(_, time, value)| (time, value)).unzip();
        Trace { time, value }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_row_by_row_keeps_a_peak_beside_a_gap_and_all_of_a_short_curve() {
        let thinned = |values: &[f64]| {
            let mut thinner = Thinner::new(values.len() as u64, 1000);
            values.iter().enumerate().for_each(|(row, &value)| thinner.push(row as f64, value));
            thinner.finish()
        };
        let mut values: Vec<f64> = (0..1_000_000).map(|row| (f64::from(row) * 0.01).sin()).collect();
        assert_eq!(thinned(&values[..1000]).value, values[..1000]);
        (values[123_457], values[123_458], values[123_459]) = (9.0, f64::NAN, -9.0);
        let kept = thinned(&values).time;
        assert!(kept.len() <= 1001 && kept.is_sorted());
        assert!([0.0, 123_457.0, 123_458.0, 123_459.0, 999_999.0].iter().all(|time| kept.contains(time)));
    }
}
