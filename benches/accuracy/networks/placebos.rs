//! Judges a verdict on a system that switches, by brute force under placebos that rebuild every module afresh.

use std::cell::LazyCell;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::network::{Bits, Network, Recording};
use super::rough::drift;
use super::truth::{Claim, Grade};

const PLACEBOS: u64 = 12;
const MOST_FOR_EXACT: u32 = 4;
/// The most by which a placebo of the test of innocence moves a constant. It has to be well above any rebuild, which
/// would otherwise cross the same edge under all of them.
const WIDEST: f64 = 1e-3;

/// `real` are the modules that have really changed.
pub fn grade(network: &Network, real: Bits, claim: &Claim) -> Grade {
    let members = |bits: Bits| (0..network.modules.len()).map(|at| 1 << at).filter(move |bit| bits & bit != 0);
    let (culprits, right) = match *claim {
        Claim::Inconclusive(0) => return Grade::Inconclusive,
        Claim::Inconclusive(named) => return Grade::Wrong(format!("called {named:b} noisy")),
        Claim::NoDiscrepancy if breaks_tolerance(network, network.all()) => {
            return Grade::Wrong("missed the gap".into());
        }
        Claim::NoDiscrepancy => return Grade::Right(None),
        Claim::OnlyScatter => (0, Grade::OnlyScatter),
        Claim::Explained(culprits, _) => (culprits, Grade::Right(None)),
    };
    let wide = LazyCell::new(|| Truth::of(network, real, |random| random.random_range(-WIDEST..WIDEST)));
    if let Some(rebuild) = members(culprits & !real).find(|&rebuild| !wide.is_consistent(rebuild, real)) {
        return Grade::Wrong(format!("accused the rebuild of module {}", rebuild.ilog2()));
    }
    let truth = LazyCell::new(|| Truth::of(network, real, drift));
    let mut omitted =
        members(real & !culprits).filter_map(|update| Some((update, truth.guilt(update, real)?))).peekable();
    let right = if omitted.peek().is_some() { Grade::Fragile } else { right };
    match omitted.find(|(update, _)| wide.is_consistent(*update, real & !update)) {
        Some((update, why)) => Grade::Wrong(format!("missed module {}, {why}", update.ilog2())),
        None => right,
    }
}

pub fn breaks_tolerance(network: &Network, mix: Bits) -> bool {
    let reference = runs(network, 0);
    changes(network, &reference, &runs(network, mix), &limits(network, &reference))
        .iter()
        .any(|change| change.abs() > 1.0)
}

/// By scenario.
fn runs(network: &Network, mix: Bits) -> Vec<Recording> {
    (0..network.drives.len()).map(|scenario| network.run(scenario, mix).unwrap_or_default()).collect()
}

fn limits(network: &Network, reference: &[Recording]) -> Vec<Vec<f64>> {
    reference.iter().map(|table| network.limits(table)).collect()
}

/// In tolerances: the KPIs and tubes of each scenario.
fn changes(network: &Network, from: &[Recording], to: &[Recording], limits: &[Vec<f64>]) -> Vec<f64> {
    from.iter().zip(to).zip(limits).flat_map(|((from, to), limits)| network.changes(from, to, limits)).collect()
}

/// The mixes of `updates`, each with its weight in the Shapley value of one more. Of many, only none and all.
fn mixes(updates: Bits) -> Vec<(Bits, f64)> {
    let (count, factorial) = (updates.count_ones(), |n: u32| (1..=n).map(f64::from).product::<f64>());
    if count > MOST_FOR_EXACT {
        return vec![(0, 0.5), (updates, 0.5)];
    }
    let weight = |size| factorial(size) * factorial(count - size) / factorial(count + 1);
    let all = std::iter::successors(Some(updates), |mix| mix.checked_sub(1).map(|next| next & updates));
    all.map(|mix| (mix, weight(mix.count_ones()))).collect()
}

struct Truth {
    limits: Vec<Vec<f64>>,
    /// Each with its own W0.
    placebos: Vec<(Network, Vec<Recording>)>,
    /// For each KPI and tube: how far the placebos move the mixes of the real updates, as a root mean square in tolerances.
    scatter: Vec<f64>,
}

impl Truth {
    fn of(network: &Network, real: Bits, drift: fn(&mut ChaCha8Rng) -> f64) -> Self {
        let placebo = |seed| {
            let (mut placebo, mut random) = (network.clone(), ChaCha8Rng::seed_from_u64(seed));
            for module in &mut placebo.modules {
                let is_reseeded = module.versions[0].seed != module.versions[1].seed;
                let (drift, seeds) = (drift(&mut random), f64::from(random.random_range(1..1000) * 2000));
                for node in &mut module.versions {
                    (node.drift, node.seed) = (node.drift + drift, node.seed + if is_reseeded { seeds } else { 0.0 });
                }
            }
            let reference = runs(&placebo, 0);
            (placebo, reference)
        };
        let (placebos, limits): (Vec<_>, _) =
            ((0..PLACEBOS).map(placebo).collect(), limits(network, &runs(network, 0)));
        let mut moves = Vec::new();
        for (mix, _) in mixes(real) {
            let plain = runs(network, mix);
            moves.extend(placebos.iter().map(|(placebo, _)| changes(placebo, &plain, &runs(placebo, mix), &limits)));
        }
        let scatter = (0..moves[0].len()).map(|at| mean(moves.iter().map(|each| each[at].powi(2))).sqrt()).collect();
        Self { limits, placebos, scatter }
    }

    /// Under each placebo, the Shapley values of `update` among `others`.
    fn shapley(&self, update: Bits, others: Bits) -> Vec<Vec<f64>> {
        let under = |(placebo, reference): &(Network, Vec<Recording>)| {
            let mut values = vec![0.0; self.scatter.len()];
            for (mix, weight) in mixes(others) {
                let [without, with] =
                    [mix, mix | update].map(|mix| changes(placebo, reference, &runs(placebo, mix), &self.limits));
                values.iter_mut().enumerate().for_each(|(at, value)| *value += weight * (with[at] - without[at]));
            }
            values
        };
        self.placebos.iter().map(under).collect()
    }

    /// Why a verdict has to name `update`, if it does.
    fn guilt(&self, update: Bits, real: Bits) -> Option<String> {
        let values = self.shapley(update, real & !update);
        self.scatter.iter().enumerate().find_map(|(at, scatter)| {
            let share = mean(values.iter().map(|each| each[at])).abs();
            (share > (3.0 * scatter).max(2.0))
                .then(|| format!("with a share of {share:.1} at a scatter of {scatter:.1}"))
        })
    }

    /// Whether a rebuild moves a KPI by about the same amount under every placebo.
    fn is_consistent(&self, rebuild: Bits, real: Bits) -> bool {
        let values = self.shapley(rebuild, real);
        (0..self.scatter.len()).any(|at| {
            let share = mean(values.iter().map(|each| each[at]));
            share.abs() > (3.0 * mean(values.iter().map(|each| (each[at] - share).powi(2))).sqrt()).max(0.1)
        })
    }
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}
