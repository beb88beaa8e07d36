//! Folds rows into a KPI's value, in constant memory.

use super::program::Program;
use super::{Expression, Reducer, Reduction};
use crate::table::{Header, Kind, Table};

/// Why a KPI has no value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum EvaluationError {
    #[error("the table has no column `{0}`")]
    MissingColumn(String),
    #[error("`{0}` holds text, and a KPI needs numbers")]
    Text(String),
    #[error("the table has no rows")]
    NoRows,
    #[error("`{part}` meets no finite number at t = {time} s; look for a division by zero or a negative root")]
    NotFiniteInRow { part: String, time: f64 },
    #[error("`{0}` is not a finite number; look for a division by zero or a negative root")]
    NotFinite(String),
    #[error("`{part}` lies outside the run, which goes from {start} s to {stop} s")]
    OutsideRun { part: String, start: f64, stop: f64 },
}

/// Takes the rows of one run in order.
#[derive(Clone, Debug)]
pub struct Evaluator {
    text: String,
    result: Program,
    /// Each variable's place in a row.
    columns: Vec<(usize, Kind)>,
    folds: Vec<Fold>,
    stack: Vec<f64>,
    rows: u64,
    start: f64,
    time: f64,
}

/// The running state of one reducer.
#[derive(Clone, Debug)]
struct Fold {
    reduction: Reduction,
    /// Only discrete variables enter it, so `at` holds its value between rows.
    discrete: bool,
    total: f64,
    previous: f64,
    /// The time of the first row that counts and is not finite.
    broken: Option<f64>,
}

impl Expression {
    /// An evaluator for rows laid out as `headers`, of which the first is the time.
    pub fn evaluator(&self, headers: &[Header]) -> Result<Evaluator, EvaluationError> {
        Evaluator::new(self, headers)
    }

    pub fn evaluate(&self, table: &Table) -> Result<f64, EvaluationError> {
        // Only the columns that it reads are copied into rows.
        let is_read = |position: usize, name: &str| position == 0 || self.variables.iter().any(|read| read == name);
        let columns: Vec<_> =
            table.columns.iter().enumerate().filter(|(at, column)| is_read(*at, column.name())).map(|c| c.1).collect();
        let headers: Vec<Header> = columns.iter().map(|column| column.header.clone()).collect();
        let mut evaluator = self.evaluator(&headers)?;
        let mut row = vec![0.0; columns.len()];
        for k in 0..table.rows() {
            row.iter_mut().zip(&columns).for_each(|(cell, column)| *cell = column.cells[k]);
            evaluator.row(&row);
        }
        evaluator.finish()
    }
}

impl Evaluator {
    fn new(expression: &Expression, headers: &[Header]) -> Result<Self, EvaluationError> {
        let locate = |name: &String| match headers.iter().position(|header| header.name == *name) {
            None => Err(EvaluationError::MissingColumn(name.clone())),
            Some(position) if headers[position].kind == Kind::Text => Err(EvaluationError::Text(name.clone())),
            Some(position) => Ok((position, headers[position].kind)),
        };
        let columns: Vec<_> = expression.variables.iter().map(locate).collect::<Result<_, _>>()?;
        let fold = |reduction: &Reduction| Fold {
            reduction: reduction.clone(),
            discrete: reduction.argument.operands().all(|variable| columns[variable].1 != Kind::Real),
            total: match reduction.reducer {
                Reducer::Min => f64::INFINITY,
                Reducer::Max => f64::NEG_INFINITY,
                _ => 0.0,
            },
            previous: 0.0,
            broken: None,
        };
        let folds = expression.reductions.iter().map(fold).collect();
        let (text, result) = (expression.text.clone(), expression.result.clone());
        Ok(Self { text, result, columns, folds, stack: Vec::with_capacity(16), rows: 0, start: 0.0, time: 0.0 })
    }

    #[inline]
    pub fn row(&mut self, row: &[f64]) {
        let time = row[0];
        let before = (self.rows > 0).then_some(self.time);
        for fold in &mut self.folds {
            let value = fold.reduction.argument.run(&mut self.stack, |variable| {
                let (position, kind) = self.columns[variable];
                kind.number(row[position])
            });
            fold.add(before, time, value);
        }
        if self.rows == 0 {
            self.start = time;
        }
        self.time = time;
        self.rows += 1;
    }

    /// The value over the rows so far, which is always finite.
    pub fn finish(&self) -> Result<f64, EvaluationError> {
        if self.rows == 0 {
            return Err(EvaluationError::NoRows);
        }
        let parts: Vec<f64> = self.folds.iter().map(|fold| self.reduced(fold)).collect::<Result<_, _>>()?;
        let value = self.result.run(&mut Vec::new(), |part| parts[part]);
        if value.is_finite() { Ok(value) } else { Err(EvaluationError::NotFinite(self.text.clone())) }
    }

    fn reduced(&self, fold: &Fold) -> Result<f64, EvaluationError> {
        let part = || fold.reduction.text.clone();
        let (value, time) = match fold.reduction.reducer {
            Reducer::At(at) if is_after(self.start, at) || is_after(at, self.time) => {
                return Err(EvaluationError::OutsideRun { part: part(), start: self.start, stop: self.time });
            }
            Reducer::At(at) => (fold.total, Some(at)),
            Reducer::Initial => (fold.total, Some(self.start)),
            Reducer::Final => (fold.previous, Some(self.time)),
            _ if fold.broken.is_some() => (f64::NAN, fold.broken),
            Reducer::Mean => (fold.total / self.rows as f64, None),
            Reducer::Rms => ((fold.total / self.rows as f64).sqrt(), None),
            Reducer::Min | Reducer::Max | Reducer::Integral => (fold.total, None),
        };
        match time {
            _ if value.is_finite() => Ok(value),
            Some(time) => Err(EvaluationError::NotFiniteInRow { part: part(), time }),
            None => Err(EvaluationError::NotFinite(part())),
        }
    }
}

impl Fold {
    /// `before` is the previous row's time.
    #[inline]
    fn add(&mut self, before: Option<f64>, time: f64, value: f64) {
        if !value.is_finite() {
            self.broken.get_or_insert(time);
        }
        match (self.reduction.reducer, before) {
            (Reducer::Initial, None) => self.total = value,
            (Reducer::Min, _) => self.total = self.total.min(value),
            (Reducer::Max, _) => self.total = self.total.max(value),
            (Reducer::Mean, _) => self.total += value,
            (Reducer::Rms, _) => self.total += value * value,
            (Reducer::Integral, Some(before)) => self.total += 0.5 * (self.previous + value) * (time - before),
            (Reducer::At(at), _) if !is_after(time, at) => self.total = value,
            (Reducer::At(at), Some(before)) if is_after(at, before) && !self.discrete => {
                self.total += (value - self.previous) * (at - before) / (time - before);
            }
            _ => {}
        }
        self.previous = value;
    }
}

/// Later by more than rounding, so that `at(x, 3 * 0.1)` is the row at 0.3.
#[inline]
fn is_after(time: f64, other: f64) -> bool {
    time - other > 4.0 * f64::EPSILON * other.abs()
}
