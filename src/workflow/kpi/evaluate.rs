//! Folds rows into a KPI's value. Memory is constant, unless a part needs another, or a rate, or all values at once.

use indexmap::IndexMap;
use num_integer::gcd;

use super::error::EvaluationError;
use super::fold::{Fold, Step};
use super::program::{Program, Values};
use super::{Expression, Inference, Part, Quantity, Reduction};
use crate::table::{Header, Kind};

/// Takes the rows of one run in order.
#[derive(Clone, Debug)]
pub struct Evaluator {
    expression: Expression,
    pub(super) quantity: Quantity,
    /// Each variable's place in a row.
    columns: Vec<(usize, Kind)>,
    continuous: Vec<bool>,
    /// Whether the rows may come at any times.
    pub is_uneven: bool,
    /// For each variable, the rows from one of its values to the next.
    periods: Vec<u64>,
    /// By part, those that are folded as the rows come.
    folds: Vec<Option<Fold>>,
    /// For the others: each row's time and variables.
    kept: Option<Vec<f64>>,
    /// Of the row before the last, and of the last.
    values: [Values; 2],
    /// The first and the last time.
    span: Option<[f64; 2]>,
}

impl Expression {
    /// An evaluator for rows that have these `columns`, and the time first. `period` gives the rows for which a column's
    /// values are held.
    pub fn evaluator(
        &self,
        columns: &IndexMap<String, Header>,
        period: impl Fn(&str) -> u64,
    ) -> Result<Evaluator, EvaluationError> {
        Evaluator::new(self, columns, self.variables.iter().map(|column| period(column)).collect())
    }

    #[cfg(test)]
    pub fn evaluate(&self, table: &crate::table::Table) -> Result<f64, EvaluationError> {
        // Only the columns that it reads are copied into rows.
        let is_read = |position: usize, name: &str| position == 0 || self.variables.iter().any(|read| read == name);
        let columns: Vec<_> =
            table.columns.iter().enumerate().filter(|(at, column)| is_read(*at, column.name())).map(|c| c.1).collect();
        let headers = columns.iter().map(|column| (column.name().into(), column.header.clone())).collect();
        let mut evaluator = self.evaluator(&headers, |_| 1)?;
        let mut row = vec![0.0; columns.len()];
        for k in 0..table.rows() {
            row.iter_mut().zip(&columns).for_each(|(cell, column)| *cell = column.cells[k]);
            evaluator.row(&row);
        }
        evaluator.finish()
    }
}

impl Evaluator {
    fn new(
        expression: &Expression,
        headers: &IndexMap<String, Header>,
        periods: Vec<u64>,
    ) -> Result<Self, EvaluationError> {
        let locate = |name: &String| match headers.get_index_of(name) {
            None => Err(EvaluationError::MissingColumn(name.clone())),
            Some(position) if headers[position].kind == Kind::Text => Err(EvaluationError::Text(name.clone())),
            Some(position) => Ok((position, headers[position].kind)),
        };
        let columns: Vec<_> = expression.variables.iter().map(locate).collect::<Result<_, _>>()?;
        let units = columns.iter().map(|(at, _)| Quantity::of(headers[*at].unit.as_ref()));
        let units: Vec<Quantity> =
            units.zip(&expression.measures).map(|(unit, measure)| unit.refined_by(measure)).collect();
        let (expression, quantity) = Inference::default().expression(expression, &units, [].iter())?;
        let values = Values { variables: vec![0.0; columns.len()], parts: vec![f64::NAN; expression.parts.len()] };
        let stands_alone = |Reduction { argument, parameter, filter, .. }: &Reduction| {
            filter.iter().chain([argument, parameter]).all(|program| program.parts().next().is_none())
        };
        let fold = |part: &Part| match part {
            Part::Reduction(reduction) if stands_alone(reduction) => Some(Fold::new(reduction, &values)),
            _ => None,
        };
        let folds: Vec<Option<Fold>> = expression.parts.iter().map(fold).collect();
        let needs_rows =
            expression.parts.iter().zip(&folds).any(|(part, fold)| fold.is_none() && !matches!(part, Part::Kpi(..)));
        let continuous = columns.iter().map(|(_, kind)| *kind == Kind::Real).collect();
        let (kept, values) = (needs_rows.then(Vec::new), [values.clone(), values]);
        Ok(Self {
            expression,
            quantity,
            columns,
            continuous,
            is_uneven: false,
            periods,
            folds,
            kept,
            values,
            span: None,
        })
    }

    #[inline]
    pub fn row(&mut self, row: &[f64]) {
        let ([before, values], time) = (&mut self.values, row[0]);
        std::mem::swap(&mut before.variables, &mut values.variables);
        values.variables.iter_mut().zip(&self.columns).for_each(|(value, (at, kind))| *value = kind.number(row[*at]));
        let step = Step {
            before: self.span.map(|[_, last]| (last, &*before)),
            time,
            values,
            continuous: &self.continuous,
            is_uneven: self.is_uneven,
        };
        for (part, fold) in self.expression.parts.iter().zip(&mut self.folds) {
            if let (Part::Reduction(reduction), Some(fold)) = (part, fold) {
                fold.add(reduction, &step);
            }
        }
        self.kept.iter_mut().for_each(|kept| kept.extend([time].iter().chain(&values.variables)));
        self.span = Some([self.span.map_or(time, |[first, _]| first), time]);
    }

    /// The value over the rows so far, which is always finite.
    pub fn finish(&self) -> Result<f64, EvaluationError> {
        let (known, errors) = self.parts()?;
        match self.expression.result.run(&mut Vec::new(), &known) {
            value if value.is_finite() => Ok(value),
            _ => Err(errors
                .into_iter()
                .next()
                .unwrap_or_else(|| EvaluationError::NotFinite(self.expression.text.clone()))),
        }
    }

    pub(super) fn expression(&self) -> &Expression {
        &self.expression
    }

    /// Each part's value over the rows so far, and how many rows have counted for it.
    pub(super) fn parts_so_far(&self) -> Vec<(f64, f64)> {
        let values = self.parts().map_or(vec![f64::NAN; self.folds.len()], |(known, _)| known.parts);
        let all = self.kept.as_ref().map_or(0, |kept| kept.len() / (1 + self.columns.len())) as f64;
        values
            .into_iter()
            .zip(&self.folds)
            .map(|(value, fold)| (value, fold.as_ref().map_or(all, Fold::rows)))
            .collect()
    }

    /// Its value if each reduction had this one, by its place among the parts.
    pub(super) fn with_reductions(&self, value: impl Fn(usize) -> f64) -> f64 {
        let mut known = self.values[1].clone();
        for (index, part) in self.expression.parts.iter().enumerate() {
            known.parts[index] =
                if let Part::Kpi(program, _) = part { program.run(&mut Vec::new(), &known) } else { value(index) };
        }
        self.expression.result.run(&mut Vec::new(), &known)
    }

    fn parts(&self) -> Result<(Values, Vec<EvaluationError>), EvaluationError> {
        let span = self.span.ok_or(EvaluationError::NoRows)?;
        // A part without a value is NaN, and an error only if the result needs it.
        let (mut known, mut rates, mut errors) = (self.values[1].clone(), Vec::new(), Vec::new());
        for (index, (part, fold)) in self.expression.parts.iter().zip(&self.folds).enumerate() {
            let value = match (part, fold) {
                (Part::Reduction(reduction), Some(fold)) => fold.clone().finish(reduction, span),
                (Part::Reduction(reduction), None) => {
                    let mut fold = Fold::new(reduction, &known);
                    self.each_step(&known, &rates, |step| fold.add(reduction, step));
                    fold.finish(reduction, span)
                }
                (Part::Kpi(program, _), _) => Ok(program.run(&mut Vec::new(), &known)),
                (Part::Elsewhere(..), _) => Err(EvaluationError::NoRows),
                (Part::Rate(program), _) => {
                    let (mut points, mut stack) = (Vec::new(), Vec::new());
                    self.each_step(&known, &rates, |step| {
                        points.push([step.time, program.run(&mut stack, step.values)])
                    });
                    rates.push((index, slopes(&points, self.period(program))));
                    continue;
                }
            };
            known.parts[index] = value.unwrap_or_else(|error| (errors.push(error), f64::NAN).1);
        }
        Ok((known, errors))
    }

    /// After how many rows all that `program` reads has a new value at once.
    fn period(&self, program: &Program) -> u64 {
        let rate =
            |part: usize| if let Part::Rate(inner) = &self.expression.parts[part] { self.period(inner) } else { 1 };
        let periods = program.variables().map(|variable| self.periods[variable]).chain(program.parts().map(rate));
        periods.fold(1, |common, period| (common / gcd(common, period)).saturating_mul(period))
    }

    /// Goes through the kept rows, with the `known` parts and each row's `rates`.
    fn each_step(&self, known: &Values, rates: &[(usize, Vec<f64>)], mut take: impl FnMut(&Step)) {
        let (mut pair, mut last) = ([known.clone(), known.clone()], None);
        for (number, row) in self.kept.iter().flat_map(|kept| kept.chunks(1 + self.columns.len())).enumerate() {
            pair.swap(0, 1);
            let [before, values] = &mut pair;
            values.variables.copy_from_slice(&row[1..]);
            rates.iter().for_each(|(part, rate)| values.parts[*part] = rate[number]);
            let before = last.replace(row[0]).map(|time| (time, &*before));
            take(&Step { before, time: row[0], values, continuous: &self.continuous, is_uneven: self.is_uneven });
        }
    }
}

/// At each point, that of the last whole step of `period` rows. Until the first has ended, that of the first.
fn slopes(points: &[[f64; 2]], period: u64) -> Vec<f64> {
    let period = usize::try_from(period).unwrap_or(usize::MAX);
    let slope = |row: usize| {
        let end = (row - row % period).max(period);
        // Two rows of one time are an event, which is no step.
        let is_step = |end: &usize| points.get(*end).is_some_and(|to| to[0] > points[end - period][0]);
        let end = (period..=end).rev().chain(end..points.len()).find(is_step).filter(|_| end < points.len())?;
        let (to, from) = (points[end], points[end - period]);
        Some((to[1] - from[1]) / (to[0] - from[0]))
    };
    (0..points.len()).map(|row| slope(row).unwrap_or(f64::NAN)).collect()
}
