//! The rule of the paired test: from what perturbed pairs of runs show of an effect to whether it is an accident.
//!
//! An accident is an effect that in a fresh world is as likely to go one way as the other, and the less likely the
//! larger. It then lands within a part r of the plain effect with a chance of at most r / (1 + r), and on its side with
//! at most a half.

use super::tuning::{ACCIDENT_CHANCE, FEWEST_PAIRS, MISSES_TO_ACQUIT};

/// What one perturbed pair shows of an effect.
#[derive(Clone, Copy, Debug)]
pub struct Showing {
    pub holds: bool,
    /// How far it lies from the plain effect, as a part of that.
    pub apart: f64,
}

/// The chance that an accident holds in as many of the pairs as this effect has, and as closely.
pub fn chance(pairs: &[Showing]) -> f64 {
    let held = pairs.iter().filter(|pair| pair.holds);
    let apart = held.clone().map(|pair| pair.apart.min(1.0)).fold(0.0, f64::max);
    let (each, all) = (apart / (1.0 + apart), pairs.len());
    let ways = |count: usize| (0..count).map(|at| (all - at) as f64 / (at + 1) as f64).product::<f64>();
    let exactly = |count: usize| ways(count) * each.powi(count as i32) * (1.0 - each).powi((all - count) as i32);
    (held.count()..=all).map(exactly).sum()
}

/// Whether the effect persists. `None` while the pairs do not decide, which is never after more than twelve.
pub fn persists(pairs: &[Showing]) -> Option<bool> {
    let held = pairs.iter().filter(|pair| pair.holds).count();
    if pairs.len() - held >= MISSES_TO_ACQUIT {
        return Some(false);
    }
    (held >= FEWEST_PAIRS && chance(pairs) <= ACCIDENT_CHANCE).then_some(true)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    /// Of 100,000 effects of 1, the part that is accused. `draw` gives the effect in a fresh world.
    fn accused(draw: impl Fn(&mut ChaCha8Rng) -> f64) -> f64 {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let is_accused = |_: &u32| {
            let mut pairs = Vec::new();
            while persists(&pairs).is_none() {
                let effect = draw(&mut random);
                pairs.push(Showing { holds: effect > 0.0, apart: (effect - 1.0).abs() });
            }
            assert!(pairs.len() <= 12);
            persists(&pairs) == Some(true)
        };
        (0..100_000).filter(is_accused).count() as f64 / 1e5
    }

    /// Noise that is symmetric and unimodal is a mixture of such ranges.
    #[test]
    fn an_accident_is_accused_less_than_once_in_40_times() {
        for range in [0.5, 1.0, 1.07, 1.2, 1.3, 1.4, 2.0, 10.0] {
            let part = accused(|random| random.random_range(-range..range));
            assert!(part < 0.025, "{range}: {part}");
        }
    }

    #[test]
    fn an_effect_that_holds_in_98_worlds_of_100_is_acquitted_less_than_once_in_40_times() {
        let part = 1.0 - accused(|random| if random.random_bool(0.98) { 5.0 } else { -1.0 });
        // It is accused if it holds in the first eight pairs, or misses one of those and holds in eleven of twelve.
        let expected = 1.0 - 0.98_f64.powi(8) - 8.0 * 0.02 * 0.98_f64.powi(11);
        assert!(part < 0.025 && (part - expected).abs() < 0.002, "{part}");
    }

    #[test]
    fn signs_alone_take_eight_pairs_and_close_sizes_two() {
        let needed = |apart| (1..).find(|&count| persists(&vec![Showing { holds: true, apart }; count]).is_some());
        assert_eq!([5.0, 0.15, 0.05, 0.0].map(needed), [8, 3, 2, 2].map(Some));
    }
}
