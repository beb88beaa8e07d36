//! Judges a verdict against brute force.

use std::collections::HashMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::cases::Case;
use super::network::Bits;
use super::placebos;

/// Updates that move no KPI by this many tolerances, in any mix that was tried, count as one player.
const SLIGHT: f64 = 0.1;
/// So do all but this many of the others, the weakest first.
const MOST_PLAYERS: usize = 10;

/// What adioss answered.
#[derive(Clone, Debug)]
pub enum Claim {
    /// The culprits, with their shares by KPI and module.
    Explained(Bits, Vec<Vec<f64>>),
    NoDiscrepancy,
    /// The gap is scatter, and nobody is accused.
    OnlyScatter,
    /// With the modules that it said do not repeat themselves.
    Inconclusive(Bits),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Grade {
    /// With the largest error of a share, if there are any, as a part of their summed sizes.
    Right(Option<f64>),
    /// Inconclusive, with the noisy module named and no other.
    NoiseNamed,
    /// The gap was called scatter, and no update is guilty.
    OnlyScatter,
    /// A real change was called scatter whose effect holds under placebos as small as a rebuild, and not under wider ones.
    Fragile,
    Inconclusive,
    Wrong(String),
}

struct Truth<'a> {
    case: &'a Case,
    limits: Vec<f64>,
    values: HashMap<Bits, Vec<f64>>,
}

pub fn grade(case: &Case, claim: &Claim) -> Grade {
    if let Some(real) = case.real {
        return placebos::grade(&case.network, real, claim);
    }
    let reference = case.network.values(0).unwrap_or_default();
    let limits = reference.iter().map(|value| value.abs() * case.network.tolerance).collect();
    let mut truth = Truth { case, limits, values: HashMap::new() };
    match *claim {
        Claim::OnlyScatter => Grade::Wrong("called a smooth gap scatter".into()),
        Claim::Inconclusive(0) => Grade::Inconclusive,
        Claim::Inconclusive(named) if case.noisy.is_some_and(|noisy| named == 1 << noisy) => Grade::NoiseNamed,
        Claim::Inconclusive(named) => Grade::Wrong(format!("called {named:b} noisy")),
        Claim::NoDiscrepancy => match truth.distance(0, case.network.all()) {
            gap if gap > 2.0 => Grade::Wrong(format!("missed a gap of {gap:.1} tolerances")),
            _ => Grade::Right(None),
        },
        Claim::Explained(culprits, ref shares) => match truth.violation(culprits) {
            Some(violation) => Grade::Wrong(violation),
            None => Grade::Right(truth.share_error(culprits, shares)),
        },
    }
}

impl Truth<'_> {
    /// The KPIs, in tolerances.
    fn value(&mut self, mix: Bits) -> &[f64] {
        self.values.entry(mix).or_insert_with(|| {
            let values = self.case.network.values(mix).unwrap_or_else(|| vec![f64::INFINITY; self.limits.len()]);
            values.iter().zip(&self.limits).map(|(value, limit)| value / limit).collect()
        })
    }

    fn change(&mut self, from: Bits, to: Bits) -> Vec<f64> {
        let from = self.value(from).to_vec();
        self.value(to).iter().zip(from).map(|(to, from)| to - from).collect()
    }

    fn distance(&mut self, from: Bits, to: Bits) -> f64 {
        largest(&self.change(from, to))
    }

    fn residual(&mut self, set: Bits) -> f64 {
        let all = self.case.network.all();
        self.distance(all, set).max(self.distance(0, all & !set))
    }

    fn players(&self, within: Bits) -> Vec<Bits> {
        let single = (0..self.case.network.modules.len()).map(|module| 1 << module);
        let players = single.filter(|module| module & self.case.group == 0).chain([self.case.group]);
        players.filter(|player| player & within != 0).collect()
    }

    /// Each player's Shapley value by KPI, and its largest effect, over every mix of `players`.
    fn shapley(&mut self, players: &[Bits]) -> Vec<(Vec<f64>, f64)> {
        let factorial = |n: usize| (1..=n).map(|factor| factor as f64).product::<f64>();
        let mut results = vec![(vec![0.0; self.limits.len()], 0.0_f64); players.len()];
        for subset in 0..1_usize << players.len() {
            let is_in = |index: &usize| subset >> index & 1 == 1;
            let mix = (0..players.len()).filter(is_in).fold(0, |mix, index| mix | players[index]);
            let size = subset.count_ones() as usize;
            for index in (0..players.len()).filter(|index| !is_in(index)) {
                let weight = factorial(size) * factorial(players.len() - size - 1) / factorial(players.len());
                let change = self.change(mix, mix | players[index]);
                results[index].0.iter_mut().zip(&change).for_each(|(value, change)| *value += weight * change);
                results[index].1 = results[index].1.max(largest(&change));
            }
        }
        results
    }

    /// The largest effect of `player` on W0, on W1 and on a few random mixes.
    fn sampled_effect(&mut self, player: Bits) -> f64 {
        let (all, players) = (self.case.network.all(), self.players(self.case.network.all()));
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let mut draw = || players.iter().filter(|_| random.random()).fold(0, |mix, player| mix | player);
        let contexts = [0, all, draw(), draw(), draw(), draw()];
        contexts.into_iter().map(|mix| self.distance(mix & !player, mix | player)).fold(0.0, f64::max)
    }

    fn violation(&mut self, culprits: Bits) -> Option<String> {
        let residual = self.residual(culprits);
        if residual.is_nan() || residual > 2.0 {
            return Some(format!("{culprits:b} leaves {residual:.1} tolerances"));
        }
        let players = self.players(self.case.network.all());
        let mut sampled: Vec<(Bits, f64)> =
            players.into_iter().map(|player| (player, self.sampled_effect(player))).collect();
        sampled.sort_by(|a, b| b.1.total_cmp(&a.1));
        let strong = sampled.iter().take(MOST_PLAYERS).take_while(|(_, effect)| *effect >= SLIGHT).count();
        let slight = sampled[strong..].iter().fold(0, |lump, (player, _)| lump | player);
        let game: Vec<Bits> = sampled[..strong].iter().map(|(player, _)| *player).chain([slight]).collect();
        let exact = self.shapley(&game);
        for (rank, (player, sampled)) in sampled.into_iter().enumerate() {
            // A lumped player is held to its largest sampled effect, which is the stricter test.
            let (share, effect) =
                if rank < strong { (largest(&exact[rank].0), exact[rank].1) } else { (sampled, sampled) };
            if player & culprits == 0 && share > 2.0 {
                return Some(format!("missed {player:b}, whose share is {share:.1} tolerances"));
            }
            if player & culprits != 0 && effect < 0.5 && self.residual(culprits & !player) <= 1.0 {
                return Some(format!("accused {player:b}, whose effect is at most {effect:.2} tolerances"));
            }
        }
        None
    }

    /// Over the KPIs that are out of tolerance.
    fn share_error(&mut self, culprits: Bits, shares: &[Vec<f64>]) -> Option<f64> {
        let players = self.players(culprits);
        let (gap, exact) = (self.change(0, self.case.network.all()), self.shapley(&players));
        let error = |kpi: usize| {
            let errors = players.iter().zip(&exact).map(|(player, (exact, _))| {
                let members = shares[kpi].iter().enumerate().filter(|(module, _)| player >> module & 1 == 1);
                members.map(|(_, share)| share).sum::<f64>() / self.limits[kpi] - exact[kpi]
            });
            largest(&errors.collect::<Vec<_>>()) / exact.iter().map(|(exact, _)| exact[kpi].abs()).sum::<f64>()
        };
        (0..gap.len()).filter(|&kpi| gap[kpi].abs() > 1.0).map(error).reduce(f64::max)
    }
}

fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |largest, value| value.abs().max(largest))
}
