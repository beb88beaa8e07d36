//! The paper's regression of the differences on the switches, with HC3 standard errors.

use std::collections::BTreeMap;
use std::f64::consts::SQRT_2;

use itertools::Itertools;
use serde::Serialize;
use statrs::function::erf::erfc;
use statrs::function::factorial::binomial;

use super::differences::Differences;
use crate::detect::algebra::{self, Matrix, Span, column, column_mut};
use crate::detect::experiment::{Experiment, numbers};
use crate::detect::{DetectError, Named};

/// A feature is dropped when the earlier ones leave less than this share of it unexplained. Lagged responses are often
/// exact multiples of each other, which would ruin the leverages.
const MIN_UNEXPLAINED: f64 = 2.5e-7;
/// A row with more leverage is fitted by a feature of its own, and says nothing about the errors.
const MAX_LEVERAGE: f64 = 1.0 - 1e-6;
const MAX_TERMS: f64 = 500.0;
/// A very wide table has more responses than can all be features.
const MAX_LAGGED: usize = 128;
const CHUNK: usize = 1024;

/// The paper's tables 7 and 8, with a row for each response and a column for each term.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Regression {
    /// The signals that differ from their replay.
    pub responses: Vec<String>,
    /// The modules, then any interactions.
    pub terms: Vec<String>,
    pub coefficients: Vec<Vec<f64>>,
    pub p_values: Vec<Vec<f64>>,
}

/// The regression's variables. Each run's first step is left out, since it has no step before it.
struct Variables {
    /// The constant, the terms, the imposed variables with their increments, and the lagged responses.
    features: Matrix,
    responses: Matrix,
    terms: Vec<String>,
}

impl Regression {
    /// `order` is the most switches in one term. From 2 on, switches also interact with the imposed variables.
    pub fn fit(experiment: &Experiment, pairs: &[(Named, Named)], order: usize) -> Result<Self, DetectError> {
        let order = order.clamp(1, experiment.modules.len().max(2));
        let terms: f64 = (1..=order).map(|size| binomial(experiment.modules.len() as u64, size as u64)).sum();
        if order > 1 && terms > MAX_TERMS {
            let problem =
                format!("interactions of order {order} make {terms} terms, over {MAX_TERMS}: lower the order");
            return Err(DetectError::Request(problem));
        }
        let differences = Differences::of(pairs, &experiment.signals);
        let varying: Vec<usize> = (0..differences.names.len())
            .filter(|&i| algebra::deviation(column(&differences.values, i)) > 0.0)
            .collect();
        let responses = varying.iter().map(|&index| differences.names[index].clone()).collect();
        let variables = Variables::of(experiment, &differences.values, &varying, order);
        drop(differences);

        let gram = algebra::cross(&variables.features, &variables.features);
        let mut span = Span::new(gram.clone());
        let kept: Vec<usize> = (0..gram.nrows()).filter(|&index| span.add(index, MIN_UNEXPLAINED)).collect();
        if variables.features.nrows() < 2 * kept.len() {
            let (rows, features) = (variables.features.nrows(), kept.len());
            let problem = format!("too few rows for NoDyn: {rows} for {features} features");
            return Err(DetectError::table(&pairs[0].0, problem));
        }
        let (coefficients, variances) =
            estimate(&variables, &gram, &kept).ok_or(DetectError::Numerical("NoDyn's regression"))?;
        // A term that was dropped has no coefficient of its own.
        let table = |absent: f64, cell: &dyn Fn(f64, f64) -> f64| -> Vec<Vec<f64>> {
            let entry = |response: usize, term: usize| match kept.binary_search(&(term + 1)) {
                Ok(row) => cell(coefficients[(row, response)], variances[(row, response)]),
                Err(_) => absent,
            };
            let row = |response| (0..variables.terms.len()).map(|term| entry(response, term)).collect();
            (0..varying.len()).map(row).collect()
        };
        let p_value = |coefficient: f64, variance: f64| match coefficient {
            0.0 => 1.0,
            _ => erfc(coefficient.abs() / variance.sqrt() / SQRT_2),
        };
        let (coefficients, p_values) = (table(0.0, &|coefficient, _| coefficient), table(1.0, &p_value));
        Ok(Self { responses, terms: variables.terms, coefficients, p_values })
    }

    /// Each module's smallest p-value over the responses.
    pub fn smallest_p_values(&self, modules: &[String]) -> BTreeMap<String, f64> {
        let smallest = |term: usize| self.p_values.iter().map(|row| row[term]).fold(1.0, f64::min);
        modules.iter().cloned().zip((0..).map(smallest)).collect()
    }
}

impl Variables {
    fn of(experiment: &Experiment, differences: &Matrix, responses: &[usize], order: usize) -> Self {
        let mut steps = Vec::new();
        let mut offset = 0;
        for run in &experiment.runs {
            steps.extend(offset + 1..offset + run.switched.table.rows() - 1);
            offset += run.switched.table.rows() - 1;
        }
        let imposed = |name: &String, lag: usize| -> Vec<f64> {
            let part = |values: &[f64]| values[1 - lag..values.len() - 1 - lag].to_vec();
            experiment.runs.iter().flat_map(|run| part(&numbers(run.switched.table, name))).collect()
        };
        let all_updated = |modules: &[usize]| -> Vec<f64> {
            let rows = experiment.runs.iter().flat_map(|run| (2..run.switched.table.rows()).map(move |row| (run, row)));
            rows.map(|(run, row)| f64::from(modules.iter().all(|&module| run.updated[module][row]))).collect()
        };
        // Centring changes no coefficient but the constant's, and lets a switch's own term be its effect on average.
        let centred = |values: Vec<f64>| {
            let mean = algebra::mean(&values);
            values.into_iter().map(move |value| value - mean)
        };

        let (mut cells, mut terms) = (vec![1.0; steps.len()], Vec::new());
        for modules in (1..=order).flat_map(|size| (0..experiment.modules.len()).combinations(size)) {
            terms.push(modules.iter().map(|&module| &*experiment.modules[module]).collect::<Vec<_>>().join(" × "));
            cells.extend(all_updated(&modules));
        }
        for (index, module) in experiment.modules.iter().enumerate().filter(|_| order > 1) {
            for name in &experiment.imposed {
                terms.push(format!("{module} × {name}"));
                cells.extend(centred(imposed(name, 0)).zip(all_updated(&[index])).map(|(value, on)| value * on));
            }
        }
        experiment.imposed.iter().for_each(|name| cells.extend(centred(imposed(name, 0))));
        for name in &experiment.imposed {
            cells.extend(imposed(name, 0).iter().zip(imposed(name, 1)).map(|(now, before)| now - before));
        }
        let response = |index: usize, lag: usize| {
            let values = column(differences, index);
            steps.iter().map(move |step| values[step - lag])
        };
        let lagged = &responses[..responses.len().min(MAX_LAGGED).min(steps.len() / 4)];
        cells.reserve_exact(steps.len() * lagged.len());
        lagged.iter().for_each(|&index| cells.extend(response(index, 1)));
        Self {
            features: Matrix::from_vec(steps.len(), cells.len() / steps.len(), cells),
            responses: algebra::from_columns(steps.len(), responses.iter().map(|&index| response(index, 0))),
            terms,
        }
    }
}

/// The coefficients of the `kept` features, and the HC3 variances of the constant's and the terms'.
fn estimate(variables: &Variables, gram: &Matrix, kept: &[usize]) -> Option<(Matrix, Matrix)> {
    let Variables { features, responses, terms } = variables;
    let factor = gram.select_rows(kept).select_columns(kept).cholesky()?;
    let coefficients = factor.solve(&algebra::cross(features, responses).select_rows(kept));
    let whitening = factor.l().solve_lower_triangular(&Matrix::identity(kept.len(), kept.len()))?.transpose();
    let reported = kept.partition_point(|&feature| feature <= terms.len());
    let influence = factor.inverse().columns(0, reported).into_owned();

    let mut variances = Matrix::zeros(reported, responses.ncols());
    for start in (0..features.nrows()).step_by(CHUNK) {
        let rows = CHUNK.min(features.nrows() - start);
        let chunk = algebra::from_columns(rows, kept.iter().map(|&i| column(features, i)[start..][..rows].to_vec()));
        let whitened = &chunk * &whitening;
        let leverages = whitened.component_mul(&whitened).column_sum();
        let mut squares = responses.rows(start, rows) - &chunk * &coefficients;
        for index in 0..squares.ncols() {
            for (residual, &leverage) in column_mut(&mut squares, index).iter_mut().zip(leverages.as_slice()) {
                *residual = if leverage < MAX_LEVERAGE { (*residual / (1.0 - leverage)).powi(2) } else { 0.0 };
            }
        }
        variances += algebra::cross(&(chunk * &influence).map(|weight| weight * weight), &squares);
    }
    Some((coefficients, variances))
}
