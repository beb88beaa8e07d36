//! The analysis of one curve, in two passes over the runs: a survey that fits the reductions, then the indices.

use super::indices::{Estimator, Mean};
use super::results::{Accuracy, Component, Effects, Output, Reduction};
use crate::sensitivity::curves::{Model, Step, quantile};
use crate::table::Table;
use crate::workflow;

const DEFAULT_COMPONENTS: usize = 2;
/// PCA's errors are shown up to this many components, to set beside the auto-associative model's.
const PRINCIPAL_COMPONENTS_COMPARED: usize = 10;
/// A fit takes time with the cube of the instants and the square of the curves.
const MOST_INSTANTS: usize = 400;
const MOST_TRAINING_CURVES: usize = 512;

/// The first pass, over the runs at A and B.
pub struct Survey<'a> {
    name: &'a str,
    unit: Option<String>,
    time: Vec<f64>,
    mean: Mean,
    training: Vec<Vec<f64>>,
}

/// The second pass, over all runs.
pub struct Analysis<'a> {
    name: &'a str,
    unit: Option<String>,
    time: Vec<f64>,
    whole: Estimator,
    /// The auto-associative model, then PCA.
    reducers: [Reducer; 2],
    /// How many of the samples to come had their A in the training set.
    trained: usize,
}

impl<'a> Survey<'a> {
    pub fn new(name: &'a str) -> Self {
        Self { name, unit: None, time: Vec::new(), mean: Mean::default(), training: Vec::new() }
    }

    pub fn add(&mut self, a: &Table, b: &Table) {
        if self.time.is_empty() {
            self.time = a.time().to_vec();
            self.unit = a.column(self.name).and_then(|column| column.header.unit.clone());
        }
        let [a, b] = [a, b].map(|table| table.numbers(self.name).unwrap_or_default());
        self.mean.add(&a);
        self.mean.add(&b);
        if self.training.len() < MOST_TRAINING_CURVES {
            self.training.push(at_instants(&a));
        }
    }

    pub fn fit(self, settings: &workflow::Sensitivity) -> Analysis<'a> {
        let wanted = settings.components.unwrap_or(DEFAULT_COMPONENTS);
        let models = [
            Model::auto_associative(&self.training, wanted, settings.splines),
            Model::principal(&self.training, wanted.max(PRINCIPAL_COMPONENTS_COMPARED)),
        ];
        Analysis {
            name: self.name,
            unit: self.unit,
            time: self.time,
            whole: Estimator::new(self.mean, settings.parameters.len()),
            reducers: models.map(|model| Reducer::new(model, wanted)),
            trained: self.training.len(),
        }
    }
}

/// Evenly spaced rows of a curve, or all when they are few.
fn at_instants(curve: &[f64]) -> Vec<f64> {
    curve.iter().copied().step_by(curve.len().div_ceil(MOST_INSTANTS).max(1)).collect()
}

impl Analysis<'_> {
    /// Adds one sample's runs: A, B, then the crossed points.
    pub fn add(&mut self, tables: &[Table]) {
        let curves: Vec<_> = tables.iter().map(|table| table.numbers(self.name).unwrap_or_default()).collect();
        self.whole.add(&curves);
        let curves: Vec<Vec<f64>> = curves.iter().map(|curve| at_instants(curve)).collect();
        // A crossed point shares parameters with A, so it is no fair test.
        let held_out = if self.trained > 0 { 1..2 } else { 0..2 };
        self.trained = self.trained.saturating_sub(1);
        self.reducers.iter_mut().for_each(|reducer| reducer.add(&curves, held_out.clone()));
    }

    pub fn finish(self, scenario: &str, parameters: &[String]) -> Output {
        let [auto_associative, pca] = self.reducers.map(|reducer| reducer.finish(parameters));
        Output {
            scenario: scenario.into(),
            name: self.name.into(),
            unit: self.unit,
            effects: Effects::of(&self.whole, parameters),
            auto_associative,
            pca,
            instants: at_instants(&self.time),
            time: self.time,
            mean: self.whole.mean().to_vec(),
            deviation: self.whole.deviation(),
            over_time: self.whole.over_time(),
        }
    }
}

/// A fitted model, and what it has made of the curves so far.
struct Reducer {
    model: Model,
    /// By component, then by sample, then by run.
    scores: Vec<Vec<Vec<f64>>>,
    held_out: Vec<Vec<Step>>,
    /// The held-out curve with the largest error, after that error.
    worst: Option<(f64, Vec<f64>)>,
}

impl Reducer {
    fn new(model: Model, wanted: usize) -> Self {
        Self { scores: vec![Vec::new(); model.components().min(wanted)], model, held_out: Vec::new(), worst: None }
    }

    fn add(&mut self, curves: &[Vec<f64>], held_out: std::ops::Range<usize>) {
        let encoded: Vec<Vec<Step>> = curves.iter().map(|curve| self.model.encode(curve)).collect();
        for (component, scores) in self.scores.iter_mut().enumerate() {
            scores.push(encoded.iter().map(|steps| steps[component].score).collect());
        }
        for run in held_out {
            let error = encoded[run][..self.scores.len()].last().map(|step| step.rms_error);
            if error > self.worst.as_ref().map(|(worst, _)| *worst) {
                self.worst = error.map(|error| (error, curves[run].clone()));
            }
            self.held_out.push(encoded[run].clone());
        }
    }

    fn finish(self, parameters: &[String]) -> Reduction {
        let ranges: Vec<[f64; 3]> =
            self.scores.iter().map(|scores| quantiles(scores.concat(), [0.05, 0.5, 0.95])).collect();
        let component = |(index, scores): (usize, &Vec<Vec<f64>>)| {
            let curve = |score: f64| {
                let mut point: Vec<f64> = ranges.iter().map(|range| range[1]).collect();
                point[index] = score;
                self.model.decode(&point)
            };
            let effects = Effects::of(&Estimator::of_numbers(scores, parameters.len()), parameters);
            Component { effects, curves: ranges[index].map(curve) }
        };
        let accuracy = |index: usize| {
            let steps = self.held_out.iter().map(|steps| steps[index]);
            let [median_rmse, high_rmse] = quantiles(steps.clone().map(|step| step.rms_error).collect(), [0.5, 0.95]);
            let [median_max_error] = quantiles(steps.map(|step| step.largest_error).collect(), [0.5]);
            Accuracy { components: index + 1, median_rmse, high_rmse, median_max_error }
        };
        let with_reconstruction = |(_, curve): &(f64, Vec<f64>)| {
            let scores: Vec<f64> = self.model.encode(curve).iter().take(ranges.len()).map(|step| step.score).collect();
            [curve.clone(), self.model.decode(&scores)]
        };
        Reduction {
            components: self.scores.iter().enumerate().map(component).collect(),
            reconstruction: (0..self.model.components()).map(accuracy).collect(),
            worst: self.worst.as_ref().map(with_reconstruction),
        }
    }
}

fn quantiles<const N: usize>(mut values: Vec<f64>, shares: [f64; N]) -> [f64; N] {
    values.sort_by(f64::total_cmp);
    shares.map(|share| quantile(&values, share))
}
