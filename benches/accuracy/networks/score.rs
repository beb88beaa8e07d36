//! Tallies graded cases into a row of the results.

use std::fmt;
use std::ops::Range;

use super::cases::Case;
use super::network::Bits;
use super::truth::{Claim, Grade, grade};

pub const HEADER: &str = "| Cases | Count | Right | Only scatter | Fragile | Noise named | Inconclusive | Wrong | Rebuild accused | Worst share | Runs | Rounds | In 2 rounds | In 3 rounds |\n\
                          |---|---|---|---|---|---|---|---|---|---|---|---|---|---|";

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
    /// The seed of each verdict that is wrong or inconclusive, and what is amiss.
    pub remarks: Vec<(u64, String)>,
    /// The verdicts that name a rebuild, rightly or not.
    accused_rebuilds: usize,
}

impl Tally {
    pub fn of<E>(
        generate: impl Fn(u64) -> Case,
        seeds: Range<u64>,
        diagnose: impl Fn(&Case) -> Result<Outcome, E>,
    ) -> Result<Self, E> {
        let mut tally = Self::default();
        for seed in seeds {
            let case = generate(seed);
            let outcome = diagnose(&case)?;
            let grade = grade(&case, &outcome.claim);
            match &grade {
                Grade::Wrong(why) => tally.remarks.push((seed, why.clone())),
                Grade::Inconclusive => tally.remarks.push((seed, "inconclusive".into())),
                _ => {}
            }
            tally.accused_rebuilds += usize::from(
                matches!((&outcome.claim, case.real), (Claim::Explained(named, _), Some(real)) if named & !real != 0),
            );
            tally.cases.push((grade, outcome));
        }
        Ok(tally)
    }

    pub fn add(&mut self, other: Self) {
        self.cases.extend(other.cases);
        self.remarks.extend(other.remarks);
        self.accused_rebuilds += other.accused_rebuilds;
    }

    pub fn count(&self, wanted: fn(&Grade) -> bool) -> usize {
        self.cases.iter().filter(|(grade, _)| wanted(grade)).count()
    }

    pub fn share_error(&self) -> f64 {
        let errors =
            self.cases.iter().filter_map(|(grade, _)| if let Grade::Right(error) = grade { *error } else { None });
        errors.fold(0.0, f64::max)
    }

    pub fn runs(&self) -> f64 {
        mean(self.cases.iter().map(|(_, outcome)| outcome.runs))
    }

    /// The part of the verdicts that took at most this many rounds.
    pub fn within_rounds(&self, rounds: usize) -> f64 {
        mean(self.cases.iter().map(|(_, outcome)| f64::from(outcome.rounds <= rounds)))
    }

    /// In how many cases another tally of the same ones has the same verdict and culprits.
    pub fn agreeing(&self, other: &Self) -> usize {
        let agree =
            |((_, ours), (_, theirs)): &(&(Grade, Outcome), &(Grade, Outcome))| match (&ours.claim, &theirs.claim) {
                (Claim::Explained(ours, _), Claim::Explained(theirs, _)) => ours == theirs,
                (ours, theirs) => std::mem::discriminant(ours) == std::mem::discriminant(theirs),
            };
        self.cases.iter().zip(&other.cases).filter(agree).count()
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
            "{} | {} | {} | {} | {} | {} | {} | {} | {:.1} % | {:.1} | {:.1} | {:.0} % | {:.0} % |",
            self.cases.len(),
            self.count(|grade| matches!(grade, Grade::Right(_))),
            self.count(|grade| *grade == Grade::OnlyScatter),
            self.count(|grade| *grade == Grade::Fragile),
            self.count(|grade| *grade == Grade::NoiseNamed),
            self.count(|grade| *grade == Grade::Inconclusive),
            self.count(|grade| matches!(grade, Grade::Wrong(_))),
            self.accused_rebuilds,
            100.0 * self.share_error(),
            self.runs(),
            mean(self.cases.iter().map(|(_, outcome)| outcome.rounds as f64)),
            100.0 * self.within_rounds(2),
            100.0 * self.within_rounds(3),
        )
    }
}
