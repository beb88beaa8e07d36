//! The running state of one reduction.

use super::program::{Program, Values};
use super::{EvaluationError, Reducer, Reduction};

/// Halving a step so often finds a crossing to the last digit.
const HALVINGS: usize = 52;

/// Two rows in a row.
pub(super) struct Step<'a> {
    /// The earlier one's time and values, unless the later one is the first.
    pub before: Option<(f64, &'a Values)>,
    pub time: f64,
    pub values: &'a Values,
    /// For each variable, whether it moves between rows, and is not held.
    pub continuous: &'a [bool],
    /// Whether the rows count by the time around them, and not each once.
    pub is_uneven: bool,
}

impl Step<'_> {
    /// Moves a copy of the earlier row's values, `from`, that `part` of the way.
    fn interpolate(&self, from: &Values, part: f64, between: &mut Values) {
        let lines = from.variables.iter().zip(&self.values.variables).zip(self.continuous);
        for (value, ((from, to), _)) in between.variables.iter_mut().zip(lines).filter(|(_, (_, moves))| **moves) {
            *value = from + (to - from) * part;
        }
        for (value, (from, to)) in between.parts.iter_mut().zip(from.parts.iter().zip(&self.values.parts)) {
            *value = from + (to - from) * part;
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Fold {
    parameter: f64,
    rows: f64,
    /// The result so far, if there is one. Each reducer has its own meaning for `total` beside it.
    result: Option<f64>,
    total: f64,
    /// The last row's value, if that row counted.
    previous: Option<f64>,
    /// Whether any time has passed between uneven rows that count. Until then, each counts for next to none.
    has_span: bool,
    /// The time of the first row that is needed and is not finite.
    broken: Option<f64>,
    /// For a percentile: each value and its weight.
    all: Vec<[f64; 2]>,
    stack: Vec<f64>,
}

impl Fold {
    pub fn new(reduction: &Reduction, values: &Values) -> Self {
        Self { parameter: reduction.parameter.run(&mut Vec::new(), values), ..Self::default() }
    }

    #[inline(always)]
    pub fn add(&mut self, reduction: &Reduction, step: &Step) {
        let counts = reduction.filter.as_ref().map_or(1.0, |filter| filter.run(&mut self.stack, step.values));
        if step.is_uneven && (counts != 0.0) != self.previous.is_some() && self.add_edge(reduction, step, counts) {
            return;
        }
        self.add_row(reduction, step, counts);
    }

    /// A span of time begins and ends where its `where` says, wherever a solver has put the rows. Tells whether the
    /// step has such an edge, and has been added.
    #[cold]
    fn add_edge(&mut self, reduction: &Reduction, step: &Step, counts: f64) -> bool {
        let Some((filter, (before, from))) = reduction.filter.as_ref().zip(step.before) else { return false };
        let is_time = |at: usize| from.variables[at] == before && step.values.variables[at] == step.time;
        let is_fixed = |at: usize| from.parts[at] == step.values.parts[at];
        if step.time == before || !filter.variables().all(is_time) || !filter.parts().all(is_fixed) {
            return false;
        }
        let (time, mut values) = (crossing(filter, step, counts != 0.0, &mut self.stack), from.clone());
        step.interpolate(from, (time - before) / (step.time - before), &mut values);
        // A row that does not count may well hold NaN.
        if reduction.argument.run(&mut self.stack, &values).is_finite() {
            self.add_row(reduction, &Step { time, values: &values, ..*step }, 1.0);
        }
        self.add_row(reduction, &Step { before: Some((time, &values)), ..*step }, counts);
        true
    }

    #[inline(always)]
    fn add_row(&mut self, reduction: &Reduction, step: &Step, counts: f64) {
        use Reducer::*;
        if counts == 0.0 {
            self.previous = None;
            return;
        }
        let (time, value) = (step.time, reduction.argument.run(&mut self.stack, step.values));
        let is_needed = match reduction.reducer {
            Final | Initial | At => false,
            When => self.result.is_none(),
            _ => true,
        };
        if counts.is_nan() || value.is_nan() && is_needed {
            self.broken.get_or_insert(time);
        }
        let last = self.previous.replace(value).zip(step.before).map(|(value, (time, _))| (value, time));
        match last {
            _ if !step.is_uneven => self.weigh(reduction.reducer, value, 1.0),
            Some((previous, before)) if time > before => {
                if !std::mem::replace(&mut self.has_span, true)
                    && matches!(reduction.reducer, Mean | Rms | Std | Percentile)
                {
                    (self.rows, self.result, self.total, self.all) = Default::default();
                }
                [previous, value].into_iter().for_each(|it| self.weigh(reduction.reducer, it, (time - before) / 2.0));
            }
            _ if !self.has_span => self.weigh(reduction.reducer, value, f64::EPSILON),
            _ => {}
        }
        let (so_far, sum) = (self.result, self.result.unwrap_or_default());
        let is_best = |beats: fn(&f64, &f64) -> bool| so_far.is_none() || beats(&value, &self.total);
        self.result = match (reduction.reducer, last) {
            (Final, _) => self.taken(value, time),
            (Initial, _) if so_far.is_none() => self.taken(value, time),
            (Min, _) => Some(so_far.map_or(value, |least| least.min(value))),
            (Max, _) => Some(so_far.map_or(value, |most| most.max(value))),
            (Integral, _) => {
                Some(sum + last.map_or(0.0, |(previous, before)| 0.5 * (previous + value) * (time - before)))
            }
            (ArgMin, _) if is_best(f64::lt) => self.taken(time, value),
            (ArgMax, _) if is_best(f64::gt) => self.taken(time, value),
            (At, _) if !is_after(time, self.parameter) && !is_after(self.parameter, time) => self.taken(value, time),
            (At, Some((previous, before))) if is_after(self.parameter, before) && is_after(time, self.parameter) => {
                let argument = &reduction.argument;
                let is_held = argument.parts().next().is_none() && argument.variables().all(|at| !step.continuous[at]);
                let slope = if is_held { 0.0 } else { value - previous };
                self.taken(previous + slope * (self.parameter - before) / (time - before), self.parameter)
            }
            (When | Last | Duration | Count, _) => self.with_condition(reduction, step, value != 0.0, last),
            (Initial | ArgMin | ArgMax | At | Mean | Rms | Std | Percentile, _) => so_far,
        };
    }

    #[inline(always)]
    fn weigh(&mut self, reducer: Reducer, value: f64, weight: f64) {
        self.rows += weight;
        let added = match reducer {
            Reducer::Mean => value,
            Reducer::Rms => value * value,
            // By Welford's method, with the mean in `total`.
            Reducer::Std => {
                let from_mean = value - self.total;
                self.total += weight * from_mean / self.rows;
                from_mean * (value - self.total)
            }
            Reducer::Percentile => (self.all.push([value, weight]), 0.0).1,
            _ => return,
        };
        self.result = Some(self.result.unwrap_or_default() + weight * added);
    }

    pub fn rows(&self) -> f64 {
        self.rows
    }

    /// A result, with what goes with it in `total`.
    fn taken(&mut self, result: f64, with: f64) -> Option<f64> {
        self.total = with;
        Some(result)
    }

    fn with_condition(
        &mut self,
        reduction: &Reduction,
        step: &Step,
        holds: bool,
        last: Option<(f64, f64)>,
    ) -> Option<f64> {
        let (held, before) = last.map_or((holds, step.time), |(previous, before)| (previous != 0.0, before));
        let so_far = self.result;
        let mut crossing = || crossing(&reduction.argument, step, holds, &mut self.stack);
        match (reduction.reducer, held, holds) {
            (Reducer::Count, ..) => Some(so_far.unwrap_or_default() + f64::from(holds && !held)),
            (Reducer::Duration, false, false) => so_far.or(Some(0.0)),
            (Reducer::Duration, ..) => {
                let (from, to) = (if held { before } else { crossing() }, if holds { step.time } else { crossing() });
                Some(so_far.unwrap_or_default() + (to - from))
            }
            (Reducer::When, _, true) => so_far.or_else(|| Some(if held { step.time } else { crossing() })),
            (Reducer::Last, _, true) => Some(step.time),
            (Reducer::Last, true, false) => Some(crossing()),
            _ => so_far,
        }
    }

    /// `span` holds the run's first and last time.
    pub fn finish(self, reduction: &Reduction, [start, stop]: [f64; 2]) -> Result<f64, EvaluationError> {
        let part = || reduction.text.clone();
        if let Some(time) = self.broken {
            return Err(EvaluationError::NotFiniteInRow { part: part(), time });
        }
        let Some(result) = self.result else {
            let is_outside = reduction.reducer == Reducer::At && !(start..=stop).contains(&self.parameter);
            return Err(match reduction.reducer {
                _ if is_outside => EvaluationError::OutsideRun { part: part(), start, stop },
                Reducer::When | Reducer::Last if self.rows > 0.0 => EvaluationError::Never(part()),
                _ => EvaluationError::FilteredOut(part()),
            });
        };
        let value = match reduction.reducer {
            Reducer::Final | Reducer::Initial | Reducer::At if result.is_nan() => {
                return Err(EvaluationError::NotFiniteInRow { part: part(), time: self.total });
            }
            Reducer::Mean => result / self.rows,
            Reducer::Rms | Reducer::Std => (result / self.rows).sqrt(),
            Reducer::Percentile if !(0.0..=100.0).contains(&self.parameter) => f64::NAN,
            Reducer::Percentile => percentile(self.all, self.parameter / 100.0),
            _ => result,
        };
        if value.is_finite() { Ok(value) } else { Err(EvaluationError::NotFinite(part())) }
    }
}

/// Linear between the values, of which each stands in the middle of its weight.
fn percentile(mut all: Vec<[f64; 2]>, part: f64) -> f64 {
    all.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let gap = |pair: &[[f64; 2]]| pair[0][1].midpoint(pair[1][1]);
    let mut rank = part * all.windows(2).map(gap).sum::<f64>();
    for pair in all.windows(2) {
        if rank < gap(pair) {
            return pair[0][0] + (pair[1][0] - pair[0][0]) * (rank / gap(pair));
        }
        rank -= gap(pair);
    }
    all.last().map_or(f64::NAN, |[value, _]| *value)
}

/// When within the step a condition takes the truth that it has at the end, with the variables on straight lines.
fn crossing(condition: &Program, step: &Step, holds: bool, stack: &mut Vec<f64>) -> f64 {
    let Some((before, from)) = step.before else { return step.time };
    let (mut low, mut high, mut between) = (0.0, 1.0, from.clone());
    for _ in 0..HALVINGS {
        let middle = 0.5 * (low + high);
        step.interpolate(from, middle, &mut between);
        if (condition.run(stack, &between) != 0.0) == holds { high = middle } else { low = middle }
    }
    if high == 1.0 { step.time } else { before + (step.time - before) * high }
}

/// Later by more than rounding, so that `at(x, 3 * 0.1)` is the row at 0.3.
#[inline]
fn is_after(time: f64, other: f64) -> bool {
    time - other > 4.0 * f64::EPSILON * other.abs()
}
