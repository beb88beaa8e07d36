//! Tolerance tubes: is a curve within a value and a time tolerance of its reference?
//!
//! A curve's tube is the union of the rectangles around its points, and a curve is linear between its rows. Each of the
//! two curves must lie in the other's tube, or a time tolerance would let a short pulse of the reference vanish. They
//! are checked at the rows of both, so a coarse grid cannot step over a peak.

#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::workflow::tolerance::Tolerance;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tube {
    /// Its relative part refers to the reference's value at each point.
    pub tolerance: Tolerance,
    /// Seconds, to either side.
    pub time: f64,
}

/// Values over a time that never decreases. Two rows with one time are a jump.
#[derive(Clone, Copy, Debug)]
pub struct Curve<'a> {
    pub time: &'a [f64],
    pub values: &'a [f64],
}

/// How a curve lies in a tube.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fit {
    Measured(Deviation),
    /// NaN or an infinity, in the reference or else in the curve.
    NotFinite {
        in_reference: bool,
        time: f64,
    },
    /// The curve covers only `from..to`, which is less than the reference does.
    Short {
        from: f64,
        to: f64,
    },
    /// One of the two has no rows.
    Empty,
}

/// The point that lies furthest out, measured in limits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Deviation {
    /// `|actual - reference| / limit`: at most 1 inside the tube, and infinite outside a tube of no width.
    pub excess: f64,
    pub time: f64,
    /// One of the two values is that at `time`, and the other the most lenient one within the time tolerance.
    pub actual: f64,
    pub reference: f64,
    /// In the signal's unit.
    pub limit: f64,
    /// When the curve first leaves the tube.
    pub first_outside: Option<f64>,
}

impl Fit {
    pub fn passes(&self) -> bool {
        self.excess() <= 1.0
    }

    /// The worst deviation as a multiple of its limit, and infinite where none could be measured.
    pub fn excess(&self) -> f64 {
        match self {
            Self::Measured(deviation) => deviation.excess,
            _ => f64::INFINITY,
        }
    }
}

impl Tube {
    /// Takes time linear in the rows. Rows of `actual` outside the reference's span need only be finite.
    pub fn check(&self, reference: Curve<'_>, actual: Curve<'_>) -> Fit {
        self.check_over(reference, actual, reference)
    }

    /// Like [`Tube::check`], for a curve that may end before the reference does. Less than half says too little.
    pub fn check_as_far_as_it_goes(&self, reference: Curve<'_>, actual: Curve<'_>) -> Fit {
        let rows = reference.time.partition_point(|time| Some(time) <= actual.time.last());
        let rows = if 2 * rows < reference.time.len() { reference.time.len() } else { rows };
        self.check_over(reference, actual, Curve { time: &reference.time[..rows], values: &reference.values[..rows] })
    }

    /// Whether `samples` of a reference, about whose values in between nothing is known, lie in the tube of `actual`.
    pub fn check_samples(&self, samples: Curve<'_>, actual: Curve<'_>) -> Fit {
        let points = samples.time.iter().copied().zip(samples.values.iter().copied());
        not_finite(samples, actual).unwrap_or_else(|| match actual.time.is_empty() {
            true => Fit::Empty,
            false => worst_of(self.around_actual(points, actual, rounding_of(actual.time))),
        })
    }

    /// Over the `compared` part of the reference. Its other rows still count within the time tolerance.
    pub fn check_over(&self, reference: Curve<'_>, actual: Curve<'_>, compared: Curve<'_>) -> Fit {
        let (times, slack) = (compared.time, rounding_of(reference.time));
        if let Some(unfit) = not_finite(reference, actual).or_else(|| coverage(times, actual.time, slack)) {
            return unfit;
        }
        let mut window = Window::new(reference, slack);
        let around_reference = checkpoints(times, actual, slack).map(|(time, value)| {
            let (low, high) = window.range(time - self.time, time + self.time);
            self.deviation(time, value, low, high)
        });
        if self.time == 0.0 {
            return worst_of(around_reference);
        }
        worst_of(around_reference.chain(self.around_actual(checkpoints(actual.time, compared, slack), actual, slack)))
    }

    /// How far these `points` of the reference, in order of time, lie from the nearest values of `actual`.
    fn around_actual(
        &self,
        points: impl Iterator<Item = (f64, f64)>,
        actual: Curve<'_>,
        slack: f64,
    ) -> impl Iterator<Item = Deviation> {
        let mut window = Window::new(actual, slack);
        points.map(move |(time, value)| {
            let (low, high) = window.range(time - self.time, time + self.time);
            self.deviation(time, value.max(low).min(high), value, value)
        })
    }

    /// The tube's lower and upper edge at each row of `reference`, for drawing it.
    pub fn bounds(&self, reference: Curve<'_>) -> (Vec<f64>, Vec<f64>) {
        let mut window = Window::new(reference, rounding_of(reference.time));
        let edges = |&time: &f64| {
            let (low, high) = window.range(time - self.time, time + self.time);
            (low - self.tolerance.limit(low), high + self.tolerance.limit(high))
        };
        reference.time.iter().map(edges).unzip()
    }

    /// Against a reference that takes every value from `low` to `high`.
    fn deviation(&self, time: f64, actual: f64, low: f64, high: f64) -> Deviation {
        let against = |reference: f64| {
            let limit = self.tolerance.limit(reference);
            let distance = (actual - reference).abs();
            // In binary, 2.1 - 2 is a little more than 0.1. The cap keeps a very narrow tube as narrow as it is.
            let rounding = (2.0 * f64::EPSILON * (actual.abs() + reference.abs())).min(1e-3 * limit);
            let ceiling = if distance <= limit + rounding { 1.0 } else { f64::INFINITY };
            let excess = if actual == reference { 0.0 } else { (distance / limit).min(ceiling) };
            Deviation { excess, time, actual, reference, limit, first_outside: None }
        };
        let nearest = against(actual.max(low).min(high));
        if self.tolerance.rel == 0.0 || low == high {
            return nearest;
        }
        // A farther point may have a limit that is larger by more.
        [against(low), against(high)].into_iter().fold(nearest, |a, b| if b.excess < a.excess { b } else { a })
    }
}

fn not_finite(reference: Curve<'_>, actual: Curve<'_>) -> Option<Fit> {
    [(reference, true), (actual, false)].into_iter().find_map(|(curve, in_reference)| {
        let row = curve.values.iter().position(|value| !value.is_finite())?;
        Some(Fit::NotFinite { in_reference, time: curve.time[row] })
    })
}

fn worst_of(points: impl Iterator<Item = Deviation>) -> Fit {
    let mut worst: Option<Deviation> = None;
    let mut first_outside: Option<f64> = None;
    for point in points {
        if point.excess > 1.0 && first_outside.is_none_or(|first| point.time < first) {
            first_outside = Some(point.time);
        }
        let size = |point: &Deviation| (point.excess, (point.actual - point.reference).abs());
        if worst.is_none_or(|worst| size(&point) > size(&worst)) {
            worst = Some(point);
        }
    }
    worst.map_or(Fit::Empty, |worst| Fit::Measured(Deviation { first_outside, ..worst }))
}

/// Times closer than this are one time: other tools add up their steps, or store them in single precision.
pub fn rounding_of(time: &[f64]) -> f64 {
    let (Some(first), Some(last)) = (time.first(), time.last()) else { return 0.0 };
    (1e-7 * first.abs().max(last.abs())).min(1e-3 * (last - first) / time.len() as f64)
}

/// What is wrong, if `actual` does not span `reference`.
pub fn coverage(reference: &[f64], actual: &[f64], slack: f64) -> Option<Fit> {
    let (Some(start), Some(stop), Some(&from), Some(&to)) =
        (reference.first(), reference.last(), actual.first(), actual.last())
    else {
        return Some(Fit::Empty);
    };
    (from - start > slack || stop - to > slack).then_some(Fit::Short { from, to })
}

/// The curve's rows within the reference's span, and its values at the reference's other times, in order of time.
fn checkpoints<'a>(reference: &'a [f64], actual: Curve<'a>, slack: f64) -> impl Iterator<Item = (f64, f64)> + 'a {
    let span = reference[0] - slack..=reference[reference.len() - 1] + slack;
    let (mut own, mut other) = (0, 0);
    let points = std::iter::from_fn(move || {
        let &time = actual.time.get(own)?;
        while let Some(&between) = reference.get(other).filter(|&&between| between < time - slack) {
            other += 1;
            if own > 0 && between > actual.time[own - 1] + slack {
                return Some((between, actual.before_row(own, between)));
            }
        }
        own += 1;
        Some((time, actual.values[own - 1]))
    });
    points.filter(move |(time, _)| span.contains(time))
}

impl Curve<'_> {
    /// The value at any time. Beyond its rows it is the nearest one's.
    pub fn at(&self, time: f64) -> f64 {
        match self.time.partition_point(|&row| row <= time) {
            0 => self.values[0],
            row if row == self.time.len() => self.values[row - 1],
            row => self.before_row(row, time),
        }
    }

    /// The rows from one time to another, and those within `slack` of them.
    pub fn between(self, [from, to]: [f64; 2], slack: f64) -> Self {
        let start = self.time.partition_point(|&time| time < from - slack);
        let end = self.time.partition_point(|&time| time <= to + slack).max(start);
        Self { time: &self.time[start..end], values: &self.values[start..end] }
    }

    /// The value at a time between `row - 1` and `row`.
    fn before_row(&self, row: usize, time: f64) -> f64 {
        let (from, to) = (self.values[row - 1], self.values[row]);
        let share = (time - self.time[row - 1]) / (self.time[row] - self.time[row - 1]);
        (from + (to - from) * share).max(from.min(to)).min(from.max(to))
    }
}

/// The least and the greatest value of a curve over a span that only moves forward.
struct Window<'a> {
    curve: Curve<'a>,
    slack: f64,
    /// The rows within the span are `first..end`.
    first: usize,
    end: usize,
    /// The rows that may yet be the least, and the greatest, the best of them in front.
    lows: VecDeque<usize>,
    highs: VecDeque<usize>,
}

impl<'a> Window<'a> {
    fn new(curve: Curve<'a>, slack: f64) -> Self {
        Self { curve, slack, first: 0, end: 0, lows: VecDeque::new(), highs: VecDeque::new() }
    }

    fn range(&mut self, from: f64, to: f64) -> (f64, f64) {
        let Curve { time, values } = self.curve;
        while self.end < time.len() && time[self.end] <= to + self.slack {
            let value = values[self.end];
            while self.lows.pop_back_if(|row| values[*row] >= value).is_some() {}
            while self.highs.pop_back_if(|row| values[*row] <= value).is_some() {}
            self.lows.push_back(self.end);
            self.highs.push_back(self.end);
            self.end += 1;
        }
        while self.first < self.end && time[self.first] < from - self.slack {
            self.lows.pop_front_if(|row| *row == self.first);
            self.highs.pop_front_if(|row| *row == self.first);
            self.first += 1;
        }
        // An edge that falls on a row adds nothing to it, so a tolerance of zero stays exact.
        let edge = |row: usize, at: f64| match row {
            0 => (at < time[0]).then_some(values[0]),
            _ if row == time.len() => Some(values[row - 1]),
            _ => {
                (at - time[row - 1] > self.slack && time[row] - at > self.slack).then(|| self.curve.before_row(row, at))
            }
        };
        let rows = [self.lows.front(), self.highs.front()].map(|row| row.map(|&row| values[row]));
        let candidates = rows.into_iter().chain([edge(self.first, from), edge(self.end, to)]).flatten();
        candidates.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)))
    }
}
