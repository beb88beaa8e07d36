//! Tallies graded cases into a row of the results.

use std::fmt;
use std::ops::Range;

use super::cases::{Case, Recipe, generate};
use super::network::Bits;
use super::truth::{Claim, Grade, grade};

pub const HEADER: &str = "| Cases | Count | Right | Noise named | Inconclusive | Wrong | Share error | Runs | With a gap | Rounds |\n\
                          |---|---|---|---|---|---|---|---|---|---|";

/// A diagnosis and its cost.
pub struct Outcome {
    pub claim: Claim,
    pub runs: f64,
    pub rounds: usize,
}

pub fn bits<'a>(names: impl IntoIterator<Item = &'a String>) -> Bits {
    names.into_iter().filter_map(|name| name[1..].parse::<u32>().ok()).fold(0, |bits, module| bits | 1 << module)
}

#[derive(Default)]
pub struct Tally {
    cases: Vec<(Grade, Outcome)>,
    /// The seed of each wrong verdict, and what is wrong with it.
    pub wrong: Vec<(u64, String)>,
}

impl Tally {
    pub fn of<E>(recipe: Recipe, seeds: Range<u64>, diagnose: impl Fn(&Case) -> Result<Outcome, E>) -> Result<Self, E> {
        let mut tally = Self::default();
        for seed in seeds {
            let case = generate(recipe, seed);
            let outcome = diagnose(&case)?;
            let grade = grade(&case, &outcome.claim);
            if let Grade::Wrong(why) = &grade {
                tally.wrong.push((seed, why.clone()));
            }
            tally.cases.push((grade, outcome));
        }
        Ok(tally)
    }

    pub fn add(&mut self, other: Self) {
        self.cases.extend(other.cases);
        self.wrong.extend(other.wrong);
    }

    pub fn count(&self, wanted: fn(&Grade) -> bool) -> usize {
        self.cases.iter().filter(|(grade, _)| wanted(grade)).count()
    }

    pub fn share_error(&self) -> f64 {
        mean(self.cases.iter().filter_map(|(grade, _)| if let Grade::Right(error) = grade { *error } else { None }))
    }

    pub fn runs(&self) -> f64 {
        mean(self.cases.iter().map(|(_, outcome)| outcome.runs))
    }

    fn with_a_gap(&self) -> impl Iterator<Item = &Outcome> {
        self.cases.iter().map(|(_, outcome)| outcome).filter(|outcome| !matches!(outcome.claim, Claim::NoDiscrepancy))
    }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = values.fold((0.0_f64, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count.max(1.0)
}

/// The cells after the first.
impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} | {} | {} | {} | {} | {:.2} % | {:.1} | {:.1} ({}) | {:.1} |",
            self.cases.len(),
            self.count(|grade| matches!(grade, Grade::Right(_))),
            self.count(|grade| *grade == Grade::NoiseNamed),
            self.count(|grade| *grade == Grade::Inconclusive),
            self.wrong.len(),
            100.0 * self.share_error(),
            self.runs(),
            mean(self.with_a_gap().map(|outcome| outcome.runs)),
            self.with_a_gap().count(),
            mean(self.with_a_gap().map(|outcome| outcome.rounds as f64)),
        )
    }
}
