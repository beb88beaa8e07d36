//! Fits a subset with a fast solver, or with Clarabel where that fails or is asked for.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::solve::absolutes::Design;
use super::solve::{Moments, Solution, exact, penalties, squares};
use super::steps::Steps;
use crate::detect::algebra;
use crate::detect::{Norm, Options};

/// Clarabel checks the L1 solver on this many steps, since all of them would take it seconds.
const CHECKED_STEPS: usize = 400;

pub struct Fitter<'a> {
    steps: &'a Steps<'a>,
    width: usize,
    norm: Norm,
    exact: bool,
    /// The moments that several subsets need, by the modules that are updated in them.
    shared: BTreeMap<Vec<usize>, Moments>,
}

/// The modules of a subset that a term stands for.
pub fn members(subset: &[usize], term: usize) -> Vec<usize> {
    subset.iter().enumerate().filter(|(bit, _)| term >> bit & 1 == 1).map(|(_, &module)| module).collect()
}

impl<'a> Fitter<'a> {
    pub fn new(steps: &'a Steps, width: usize, subsets: &[Vec<usize>], options: &Options) -> Self {
        let lower_terms =
            |subset: &Vec<usize>| Vec::from_iter((0..(1 << subset.len()) - 1).map(|t| members(subset, t)));
        let needed: BTreeSet<_> = subsets.iter().filter(|_| options.norm == Norm::L2).flat_map(lower_terms).collect();
        let shared = needed.into_par_iter().map(|modules| (modules.clone(), steps.moments(&modules))).collect();
        Self { steps, width, norm: options.norm, exact: options.exact, shared }
    }

    pub fn penalties(&self, subset: &[usize]) -> Vec<f64> {
        penalties(1 << subset.len(), self.width)
    }

    /// The moments of a subset's whole program.
    pub fn moments(&self, subset: &[usize]) -> Moments {
        let terms: Vec<Vec<usize>> = (0..1 << subset.len()).map(|term| members(subset, term)).collect();
        let missing = terms.iter().filter(|modules| !self.shared.contains_key(*modules));
        let own: BTreeMap<_, _> = missing.map(|modules| (modules, self.steps.moments(modules))).collect();
        Moments::joined(&Vec::from_iter(terms.iter().filter_map(|term| self.shared.get(term).or(own.get(term)))))
    }

    /// Whether a fit keeps only a few matrices in memory, so that many can run side by side.
    pub fn needs_little_memory(&self) -> bool {
        self.norm == Norm::L2
    }

    pub fn fit(&self, subset: &[usize]) -> Option<Solution> {
        let penalties = self.penalties(subset);
        match self.norm {
            Norm::L2 => fit_squares(&self.moments(subset), &penalties, self.exact),
            Norm::L1 => {
                let parts = self.steps.parts(subset, 1);
                let outputs: Vec<usize> = (0..parts[0].after.ncols()).collect();
                fit_absolutes(&Design::new(&parts, &penalties), &outputs, self.exact)
            }
        }
    }

    /// By what share of the whole score the fast solver misses Clarabel's optimum for the output that weighs most.
    pub fn check(&self, subset: &[usize], solution: &Solution) -> Option<f64> {
        let penalties = self.penalties(subset);
        let score = |output: &usize| solution.output_score(*output, &penalties);
        let output = (0..solution.residuals.len()).max_by(|a, b| score(a).total_cmp(&score(b)))?;
        let (fast, exact) = match self.norm {
            Norm::L2 => (score(&output), fit_squares(&self.moments(subset).only(output), &penalties, true)?),
            Norm::L1 => {
                let parts = self.steps.parts(subset, self.steps.count().div_ceil(CHECKED_STEPS));
                let fit = |exact| fit_absolutes(&Design::new(&parts, &penalties), &[output], exact);
                (fit(false)?.score(&penalties), fit(true)?)
            }
        };
        Some((1.0 - exact.score(&penalties) / fast) * score(&output) / solution.score(&penalties))
    }
}

pub fn fit_squares(moments: &Moments, penalties: &[f64], exactly: bool) -> Option<Solution> {
    let fast = if exactly { None } else { squares::solve(moments, penalties) };
    fast.or_else(|| {
        let outputs = (0..moments.squares.len()).into_par_iter();
        let columns: Vec<_> =
            outputs.map(|output| exact::squares(moments, output, penalties)).collect::<Option<_>>()?;
        Some(moments.solution(algebra::from_columns(penalties.len(), columns)))
    })
}

pub fn fit_absolutes(design: &Design, outputs: &[usize], exactly: bool) -> Option<Solution> {
    let fit = |&output: &usize| {
        let fast = if exactly { None } else { design.solve(output) };
        let coefficients = fast.or_else(|| exact::absolutes(design, output))?;
        Some((design.residual(output, &coefficients), coefficients))
    };
    let (residuals, columns): (Vec<f64>, Vec<Vec<f64>>) = outputs.par_iter().map(fit).collect::<Option<_>>()?;
    Some(Solution { coefficients: algebra::from_columns(design.lambdas.len(), columns), residuals })
}
