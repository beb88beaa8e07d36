//! A least-squares fit on Boolean factors and their products, by forward selection. The data are exact, so terms
//! are added until the model fits, and no significance is tested.

use std::collections::BTreeSet;

use nalgebra::{DMatrix, DVector};

/// The factors of a product. The empty product is the constant.
type Term = BTreeSet<usize>;

pub struct Model {
    terms: Vec<Term>,
    /// A row for each term, a column for each response.
    coefficients: DMatrix<f64>,
}

impl Model {
    /// Fits `responses`, with a row for each run of `design`, until no residual exceeds `precision`. A product becomes
    /// a candidate once it is one factor away from a chosen term; pairs always are.
    pub fn fit(design: &[Vec<bool>], responses: &DMatrix<f64>, precision: f64) -> Self {
        let factors = design.first().map_or(0, Vec::len);
        let mut terms = vec![Term::new()];
        loop {
            let (model, residuals) = Self::solve(design, responses, terms.clone());
            if residuals.amax() <= precision || terms.len() >= design.len() {
                return model.pruned(design, responses, precision.max(residuals.amax()));
            }
            let basis = columns(design, &terms).qr().q();
            let stems = (0..factors).map(|factor| Term::from([factor])).chain(terms.iter().cloned());
            let candidates: BTreeSet<Term> =
                stems.flat_map(|stem| (0..factors).map(move |factor| &stem | &Term::from([factor]))).collect();
            let gain = |term: &Term| {
                let column = column(design, term);
                let new = &column - &basis * basis.tr_mul(&column);
                // Of two terms that fit alike, the simpler is the likelier.
                let preference = 0.7_f64.powi(term.len() as i32);
                if new.norm() < 1e-6 { 0.0 } else { preference * residuals.tr_mul(&new).norm() / new.norm() }
            };
            match candidates.into_iter().map(|term| (gain(&term), term)).max_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((gain, term)) if gain > 0.0 => terms.push(term),
                _ => return model,
            }
        }
    }

    fn solve(design: &[Vec<bool>], responses: &DMatrix<f64>, terms: Vec<Term>) -> (Self, DMatrix<f64>) {
        let columns = columns(design, &terms);
        let (q, r) = columns.clone().qr().unpack();
        let coefficients = r.solve_upper_triangular(&q.tr_mul(responses));
        let coefficients = coefficients.unwrap_or_else(|| DMatrix::zeros(terms.len(), responses.ncols()));
        let residuals = responses - columns * &coefficients;
        (Self { terms, coefficients }, residuals)
    }

    /// Without the terms that later ones have made needless.
    fn pruned(mut self, design: &[Vec<bool>], responses: &DMatrix<f64>, precision: f64) -> Self {
        for index in (1..self.terms.len()).rev() {
            let mut terms = self.terms.clone();
            terms.remove(index);
            let (smaller, residuals) = Self::solve(design, responses, terms);
            if residuals.amax() <= precision {
                self = smaller;
            }
        }
        self
    }

    /// The factors that the model uses.
    pub fn factors(&self) -> BTreeSet<usize> {
        self.terms.iter().flatten().copied().collect()
    }

    /// The largest difference between the responses with the factors `first` on and those with `second` on.
    pub fn distance(&self, first: &BTreeSet<usize>, second: &BTreeSet<usize>) -> f64 {
        let level = |term: &Term| f64::from(term.is_subset(first)) - f64::from(term.is_subset(second));
        self.coefficients.tr_mul(&DVector::from_iterator(self.terms.len(), self.terms.iter().map(level))).amax()
    }
}

fn column(design: &[Vec<bool>], term: &Term) -> DVector<f64> {
    DVector::from_iterator(design.len(), design.iter().map(|run| f64::from(term.iter().all(|&factor| run[factor]))))
}

fn columns(design: &[Vec<bool>], terms: &[Term]) -> DMatrix<f64> {
    DMatrix::from_columns(&terms.iter().map(|term| column(design, term)).collect::<Vec<_>>())
}
