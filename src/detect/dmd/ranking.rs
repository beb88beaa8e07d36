//! Fits every subset of modules, and describes the best: the paper's tables 3 to 6.

use std::ops::RangeInclusive;

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use statrs::function::factorial::binomial;

use super::embedding::Space;
use super::fitter::{Fitter, members};
use super::model::{Prediction, Transition, spectral_radius};
use super::reference::predictions;
use super::solve::{Solution, active};
use super::steps::Steps;
use crate::detect::algebra::{self, Matrix, column};
use crate::detect::{DetectError, Options};
use crate::words::significant;

const MAX_SUBSETS: f64 = 5000.0;
const MAX_SUBSET: usize = 6;
const MAX_COEFFICIENTS: usize = 2500;
/// Eigenvalues cost more than a fit does, so only this many of the best subsets get them.
const WITH_RADII: usize = 10;
/// A fast solver that misses Clarabel's score by more than this share could misplace a subset.
const MAX_GAP: f64 = 5e-4;

/// One subset's fit.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Candidate {
    pub modules: Vec<String>,
    /// The sum of the squared or absolute errors.
    pub residual: f64,
    /// The objective: the weighted sum of the residual and the matrices' sizes.
    pub score: f64,
    /// The sum of the absolute entries of the reference's matrix.
    pub reference_size: f64,
    /// The same for all corrections together.
    pub correction_size: f64,
    /// The spectral radius with none of `modules` updated, with each alone, and then with all. Above 1, the model is
    /// unstable.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub spectral_radii: Vec<f64>,
}

pub struct Ranked {
    pub candidates: Vec<Candidate>,
    pub matrices: Vec<Transition>,
    pub predictions: Vec<Prediction>,
    pub solver_gap: Option<f64>,
}

pub fn subsets(modules: usize, sizes: &RangeInclusive<usize>) -> Result<Vec<Vec<usize>>, DetectError> {
    let sizes = modules.min(*sizes.start())..=modules.min(*sizes.end());
    if sizes.is_empty() || sizes.contains(&0) || *sizes.end() > MAX_SUBSET {
        return Err(DetectError::Request(format!("MixED-DMD's subsets have 1 to {MAX_SUBSET} modules")));
    }
    let count: f64 = sizes.clone().map(|size| binomial(modules as u64, size as u64)).sum();
    if count > MAX_SUBSETS {
        let problem = format!("MixED-DMD would fit {count} subsets, over {MAX_SUBSETS}: choose a smaller size");
        return Err(DetectError::Request(problem));
    }
    Ok(sizes.flat_map(|size| (0..modules).combinations(size)).collect())
}

pub fn rank(
    steps: &Steps,
    space: &Space,
    subsets: &[Vec<usize>],
    options: &Options,
    warnings: &mut Vec<String>,
) -> Result<Ranked, DetectError> {
    let width = space.columns().len();
    let coefficients = subsets.iter().map(|subset| width << subset.len()).max().unwrap_or(0);
    if coefficients > MAX_COEFFICIENTS {
        return Err(DetectError::Request(format!(
            "MixED-DMD would fit {coefficients} coefficients for each signal, over {MAX_COEFFICIENTS}: choose fewer \
             signals or smaller subsets"
        )));
    }
    let fitter = Fitter::new(steps, width, subsets, options);
    let fit = |subset: &'_ Vec<usize>| {
        let solution = fitter.fit(subset).ok_or(DetectError::Numerical("MixED-DMD's program"))?;
        let candidate = Candidate::new(steps.modules, subset, &solution, &fitter.penalties(subset));
        Ok::<_, DetectError>((candidate, Some((subset.clone(), solution))))
    };
    let mut fits = Vec::with_capacity(subsets.len());
    for batch in subsets.chunks(if fitter.needs_little_memory() { 64 } else { 1 }) {
        fits.extend(batch.par_iter().map(fit).collect::<Result<Vec<_>, _>>()?);
        fits.sort_by(|a, b| a.0.score.total_cmp(&b.0.score));
        fits.iter_mut().skip(WITH_RADII).for_each(|(_, solution)| *solution = None);
    }
    fits.par_iter_mut().for_each(|(candidate, kept)| {
        if let Some((subset, solution)) = kept {
            candidate.spectral_radii = spectral_radii(steps.modules, subset, &solution.coefficients);
        }
    });
    let (candidates, kept): (Vec<Candidate>, Vec<_>) = fits.into_iter().unzip();
    let (subset, best) = kept.into_iter().flatten().next().ok_or(DetectError::Numerical("MixED-DMD's program"))?;

    let solver_gap = if options.exact { None } else { fitter.check(&subset, &best) };
    if let Some(gap) = solver_gap.filter(|&gap| gap > MAX_GAP) {
        let percent = significant(100.0 * gap, 2);
        warnings.push(format!("MixED-DMD's fast solver missed Clarabel's score by {percent} %: repeat with --exact"));
    }
    let mut terms: Vec<usize> = (0..1 << subset.len()).collect();
    terms.sort_by_key(|term| term.count_ones());
    let transition = |term: usize| {
        let block = best.coefficients.rows(term * width, width).into_owned();
        Transition::new(names(steps.modules, &members(&subset, term)), &space.names, space.columns(), &block)
    };
    Ok(Ranked {
        candidates,
        matrices: terms.into_iter().map(transition).collect(),
        predictions: predictions(steps, space, &subset, &fitter.moments(&subset), &best.coefficients),
        solver_gap,
    })
}

fn names(modules: &[String], subset: &[usize]) -> Vec<String> {
    let mut names: Vec<String> = subset.iter().map(|&module| modules[module].clone()).collect();
    names.sort();
    names
}

impl Candidate {
    fn new(modules: &[String], subset: &[usize], solution: &Solution, penalties: &[f64]) -> Self {
        let sizes = solution.coefficients.abs();
        let reference_size = sizes.rows(0, sizes.nrows() >> subset.len()).sum();
        Self {
            modules: names(modules, subset),
            residual: solution.residual(),
            score: solution.score(penalties),
            reference_size,
            correction_size: sizes.sum() - reference_size,
            spectral_radii: Vec::new(),
        }
    }
}

/// Empty if an eigenvalue cannot be found.
fn spectral_radii(modules: &[String], subset: &[usize], coefficients: &Matrix) -> Vec<f64> {
    let (width, outputs) = (coefficients.nrows() >> subset.len(), coefficients.ncols());
    let mut bits: Vec<usize> = (0..subset.len()).collect();
    bits.sort_by_key(|&bit| &modules[subset[bit]]);
    let all = (subset.len() > 1).then_some((1 << subset.len()) - 1);
    let radius = |cell| {
        let sums =
            (0..outputs).map(|output| active(column(coefficients, output), cell, width).into_iter().take(outputs));
        spectral_radius(algebra::from_columns(outputs, sums))
    };
    let cells = [0].into_iter().chain(bits.iter().map(|bit| 1 << bit)).chain(all);
    cells.map(radius).collect::<Option<_>>().unwrap_or_default()
}
