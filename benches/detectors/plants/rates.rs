//! Scores a detector's answers against the truth.

use std::iter::Sum;

use adioss::internals::detect::Options;
use rayon::prelude::*;

use super::case::Case;
use super::plant::Plant;

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub cases: usize,
    /// The cases in which exactly the faulty modules were named.
    pub right: usize,
    /// The cases in which an innocent module was named.
    pub accusing: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Rates {
    pub calibrated: Tally,
    pub published: Tally,
}

/// Runs the one detector that `options` names on each case.
pub fn measure(plant: &Plant, cases: &[Case], options: &Options) -> Rates {
    let score = |case: &Case| {
        let recording = case.record(plant);
        let finding = recording.detect(options).findings.remove(0);
        let published = finding.published().unwrap_or_default();
        (Tally::of(&finding.faulty, &recording.truth), Tally::of(published, &recording.truth))
    };
    let (calibrated, published): (Vec<Tally>, Vec<Tally>) = cases.par_iter().map(score).unzip();
    Rates { calibrated: calibrated.into_iter().sum(), published: published.into_iter().sum() }
}

impl Tally {
    fn of(named: &[String], truth: &[String]) -> Self {
        let accusing = named.iter().any(|module| !truth.contains(module));
        Self { cases: 1, right: usize::from(named == truth), accusing: usize::from(accusing) }
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |sum, next| Self {
            cases: sum.cases + next.cases,
            right: sum.right + next.right,
            accusing: sum.accusing + next.accusing,
        })
    }
}
