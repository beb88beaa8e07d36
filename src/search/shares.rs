//! Shapley values of the culprits: exact where every mix of them has run, and estimated where fewer runs are enough.

use super::cache::{Step, optional};
use super::simulator::Simulator;
use super::state::{Search, union};
use super::tuning::{GUESSED_PART, MOST_FOR_EXACT, NEGLIGIBLE_EFFECT};
use crate::engine::Mix;
use crate::findings::Shares;

/// One KPI's change from W0, for mixes of the culprits.
struct Game<'a> {
    players: &'a [Mix],
    change: &'a dyn Fn(&Mix) -> Option<f64>,
}

impl Game<'_> {
    fn total(&self) -> f64 {
        (self.change)(&union(self.players)).unwrap_or(0.0)
    }

    fn alone(&self) -> Option<Vec<f64>> {
        self.players.iter().map(self.change).collect()
    }

    /// The mean of each player's effect when added first and when added last: exact unless three interact at once.
    fn first_and_last(&self) -> Option<Vec<f64>> {
        let (all, total) = (union(self.players), self.total());
        let mean = |player| Some(((self.change)(player)? + total - (self.change)(&(&all - player))?) / 2.0);
        self.players.iter().map(mean).collect()
    }

    fn exact(&self) -> Option<Vec<f64>> {
        let count = self.players.len();
        if count > MOST_FOR_EXACT {
            return None;
        }
        let changes: Vec<f64> = subsets(self.players).iter().map(self.change).collect::<Option<_>>()?;
        let factorial = |n: usize| (1..=n).product::<usize>() as f64;
        let share = |player: usize| {
            let without = (0..changes.len()).filter(|others| others >> player & 1 == 0);
            let weighted = without.map(|others| {
                let size = others.count_ones() as usize;
                factorial(size) * factorial(count - size - 1) * (changes[others | 1 << player] - changes[others])
            });
            weighted.sum::<f64>() / factorial(count)
        };
        Some((0..count).map(share).collect())
    }

    fn fits(&self, estimate: Option<Vec<f64>>, limit: f64) -> bool {
        estimate.is_some_and(|estimate| {
            let guessed = (self.total() - estimate.iter().sum::<f64>()).abs();
            // Huge effects that nearly cancel can add up by chance.
            let size = estimate.iter().map(|share| share.abs()).sum::<f64>().min(3.0 * self.total().abs());
            guessed <= (GUESSED_PART * size).max(NEGLIGIBLE_EFFECT * limit)
        })
    }

    /// Makes `estimate` sum to the total. The rest is divided as if each pair interacted by the product of its sizes.
    fn completed(&self, mut estimate: Vec<f64>) -> Vec<f64> {
        let rest = self.total() - estimate.iter().sum::<f64>();
        let size: f64 = estimate.iter().map(|share| share.abs()).sum();
        let weights: Vec<f64> = estimate.iter().map(|share| share.abs() * (size - share.abs())).collect();
        let (sum, even) = (weights.iter().sum::<f64>(), 1.0 / weights.len() as f64);
        for (share, weight) in estimate.iter_mut().zip(weights) {
            *share += rest * if sum > 0.0 { weight / sum } else { even };
        }
        estimate
    }
}

/// The union of each subset of `groups`, indexed by its bits.
fn subsets(groups: &[Mix]) -> Vec<Mix> {
    let subset =
        |bits: usize| union(groups.iter().enumerate().filter(|(at, _)| bits >> at & 1 == 1).map(|(_, group)| group));
    (0..1 << groups.len()).map(subset).collect()
}

impl<S: Simulator> Search<'_, S> {
    fn play<T>(&self, scenario: usize, kpi: usize, read: impl Fn(&Game) -> T) -> T {
        let reference = self.problem.scenarios[scenario].reference[kpi];
        let change = |mix: &Mix| Some(self.cache.kpis(scenario, mix)?[kpi] - reference);
        read(&Game { players: &self.groups_in(&self.set), change: &change })
    }

    /// The scenarios with a KPI that `estimate` does not fit.
    fn ill_fitted(&self, estimate: impl Fn(&Game) -> Option<Vec<f64>>) -> Vec<usize> {
        let fits = |scenario: usize| {
            let mut limits = self.problem.scenarios[scenario].limits.iter().enumerate();
            limits.all(|(kpi, &limit)| self.play(scenario, kpi, |game| game.fits(estimate(game), limit)))
        };
        self.scenarios().into_iter().filter(|&scenario| !fits(scenario)).collect()
    }

    /// Whether the effects of the set's members alone add up to the effect of the set.
    pub(super) fn adds_up(&self) -> bool {
        self.ill_fitted(|game| game.alone()).is_empty()
    }

    /// Runs the mixes of culprits that their shares need. Without them, the shares are estimated.
    pub(super) fn measure_shares(&mut self) -> Step<(), S> {
        let culprits = self.groups_in(&self.set);
        let interacting = self.ill_fitted(|game| game.alone());
        let all_but_one: Vec<Mix> = culprits.iter().map(|group| &self.set - group).collect();
        if optional(self.cache.run(&interacting, &all_but_one))? && culprits.len() <= MOST_FOR_EXACT {
            let mut tangled = self.ill_fitted(|game| game.first_and_last());
            tangled.retain(|scenario| interacting.contains(scenario));
            optional(self.cache.run(&tangled, &subsets(&culprits)))?;
        }
        Ok(())
    }

    /// The members of a group cannot be told apart, so they take equal parts of its share.
    pub(super) fn shares(&self, scenario: usize, kpi: usize) -> Shares {
        self.play(scenario, kpi, |game| {
            let exact = game.exact();
            let are_exact = exact.is_some() && game.players.iter().all(|group| group.len() == 1);
            let estimate = || game.completed(game.first_and_last().or_else(|| game.alone()).unwrap_or_default());
            let by_group = game.players.iter().zip(exact.unwrap_or_else(estimate));
            let of = by_group
                .flat_map(|(group, share)| group.iter().map(move |name| (name.clone(), share / group.len() as f64)))
                .collect();
            Shares { of, are_exact, total: game.total() }
        })
    }
}
