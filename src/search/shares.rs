//! Shapley values of the culprits: exact where every mix of them has run, and estimated where fewer runs are enough.

use std::cell::OnceCell;

use super::cache::{Step, optional};
use super::simulator::{Request, Simulator};
use super::state::{Search, union};
use super::tuning::{GUESSED_PART, MOST_FOR_EXACT, NEGLIGIBLE_EFFECT, WIDEST_BOUNDS};
use crate::engine::Mix;
use crate::findings::Shares;
use crate::workflow::Side;

/// One KPI's change from W0, for mixes of the culprits.
struct Game<'a> {
    players: &'a [Mix],
    change: &'a dyn Fn(&Mix) -> Option<f64>,
    first_and_last: OnceCell<Option<Vec<f64>>>,
}

impl<'a> Game<'a> {
    fn new(players: &'a [Mix], change: &'a dyn Fn(&Mix) -> Option<f64>) -> Self {
        Self { players, change, first_and_last: OnceCell::new() }
    }

    fn total(&self) -> f64 {
        (self.change)(&union(self.players)).unwrap_or(0.0)
    }

    fn alone(&self) -> Option<Vec<f64>> {
        self.players.iter().map(self.change).collect()
    }

    /// The mean of each player's effect when added first and when added last: exact unless three interact at once.
    fn first_and_last(&self) -> Option<Vec<f64>> {
        let means = || {
            let (all, total) = (union(self.players), self.total());
            let mean = |player| Some(((self.change)(player)? + total - (self.change)(&(&all - player))?) / 2.0);
            self.players.iter().map(mean).collect()
        };
        self.first_and_last.get_or_init(means).clone()
    }

    /// Each player's effect when added first and when added last, the lower one first. Its share lies between the two
    /// unless its interactions pull both ways.
    fn bounds(&self) -> Option<Vec<[f64; 2]>> {
        let ends = self.alone()?.into_iter().zip(self.first_and_last()?);
        Some(ends.map(|(first, mean)| [first.min(2.0 * mean - first), first.max(2.0 * mean - first)]).collect())
    }

    /// The players that interact most strongly, if they are enough for the mean of first and last to be wrong.
    fn interacting(&self) -> Vec<Mix> {
        let size: f64 = self.first_and_last().iter().flatten().map(|share| share.abs()).sum();
        let widths = self.bounds().unwrap_or_default().into_iter().map(|[low, high]| high - low);
        let mut wide: Vec<_> = widths.zip(self.players).filter(|(width, _)| *width > WIDEST_BOUNDS * size).collect();
        wide.sort_by(|a, b| b.0.total_cmp(&a.0));
        wide.truncate(if wide.len() < 3 { 0 } else { MOST_FOR_EXACT });
        wide.into_iter().map(|(_, player)| player.clone()).collect()
    }

    /// The mean of first and last, corrected by what it gets wrong among the interacting players if all their mixes
    /// have run.
    fn estimate(&self) -> Option<Vec<f64>> {
        let mut shares = self.first_and_last()?;
        let interacting = self.interacting();
        let among = Game::new(&interacting, self.change);
        if let Some((exact, rough)) = among.exact().zip(among.first_and_last()) {
            for (player, share) in self.players.iter().zip(&mut shares) {
                *share +=
                    among.players.iter().position(|other| other == player).map_or(0.0, |at| exact[at] - rough[at]);
            }
        }
        Some(shares)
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
pub fn subsets(groups: &[Mix]) -> Vec<Mix> {
    let subset =
        |bits: usize| union(groups.iter().enumerate().filter(|(at, _)| bits >> at & 1 == 1).map(|(_, group)| group));
    (0..1 << groups.len()).map(subset).collect()
}

impl<S: Simulator> Search<'_, S> {
    fn play<T>(&self, scenario: usize, kpi: usize, read: impl Fn(&Game) -> T) -> T {
        let reference = self.problem.scenarios[scenario].reference[kpi];
        let players = self.culprits_in(scenario);
        // A run may also have the culprits that cannot alter this scenario.
        let with_others = |mix: &Mix| self.cache.kpis(scenario, &(mix | &(&self.set - &union(&players))));
        let change = |mix: &Mix| Some(self.cache.kpis(scenario, mix).or_else(|| with_others(mix))?[kpi] - reference);
        read(&Game::new(&players, &change))
    }

    fn culprits_in(&self, scenario: usize) -> Vec<Mix> {
        self.groups.iter().filter(|it| it.is_subset(&self.set) && self.problem.acts_in(scenario, it)).cloned().collect()
    }

    /// The scenarios with a KPI whose game and limit fail `test`.
    fn failing(&self, test: impl Fn(&Game, f64) -> bool) -> Vec<usize> {
        let fits = |scenario: usize| {
            let mut limits = self.problem.scenarios[scenario].limits.iter().enumerate();
            limits.all(|(kpi, &limit)| self.play(scenario, kpi, |game| test(game, limit)))
        };
        self.scenarios().into_iter().filter(|&scenario| !fits(scenario)).collect()
    }

    /// Whether the effects of the set's members alone add up to the effect of the set.
    pub fn adds_up(&self) -> bool {
        self.failing(|game, limit| game.fits(game.alone(), limit)).is_empty()
    }

    /// Runs the mixes of culprits that their shares need. Adding each first and last makes every mix of three.
    pub fn measure_shares(&mut self) -> Step<(), S> {
        let culprits = self.groups_in(&self.set);
        let with_kpis = self.failing(|_, _| false);
        if !optional(self.cache.run_each(&with_kpis, &culprits, |group| &self.set - group))? {
            return Ok(());
        }
        let mut requests = Vec::new();
        for scenario in with_kpis {
            for kpi in 0..self.problem.scenarios[scenario].limits.len() {
                let mixes = subsets(&self.play(scenario, kpi, |game| game.interacting()));
                requests.extend(mixes.iter().map(|mix| Request::near(Side::Reference, scenario, mix)));
            }
        }
        if optional(self.cache.round(requests))? && culprits.len() <= MOST_FOR_EXACT {
            let ill_fitted = self.failing(|game, limit| game.fits(game.estimate(), limit));
            optional(self.cache.run(&ill_fitted, &subsets(&culprits)))?;
        }
        Ok(())
    }

    pub fn shares(&self, scenario: usize, kpi: usize) -> Shares {
        let mut shares = self.play(scenario, kpi, |game| shares_of(game.players, game.change));
        for name in self.set.iter().filter(|name| !shares.of.contains_key(*name)).collect::<Vec<_>>() {
            shares.of.insert(name.clone(), 0.0);
        }
        shares
    }
}

/// Of a `change` from W0, from the mixes for which it is known. The members of a group cannot be told apart, so they
/// take equal parts of its share.
pub fn shares_of(groups: &[Mix], change: &dyn Fn(&Mix) -> Option<f64>) -> Shares {
    let game = Game::new(groups, change);
    let exact = game.exact();
    let are_exact = exact.is_some() && game.players.iter().all(|group| group.len() == 1);
    let estimate = || game.completed(game.estimate().or_else(|| game.alone()).unwrap_or_default());
    let bounds = game.bounds().filter(|_| exact.is_none()).unwrap_or_default();
    let mut shares = Shares { are_exact, total: game.total(), ..Shares::default() };
    for (at, (group, share)) in game.players.iter().zip(exact.unwrap_or_else(estimate)).enumerate() {
        let members = group.len() as f64;
        for name in group {
            shares.of.insert(name.clone(), share / members);
            let ends = bounds.get(at).map(|[low, high]| [low.min(share) / members, high.max(share) / members]);
            shares.bounds.extend(ends.map(|ends| (name.clone(), ends)));
        }
    }
    shares
}
