//! Sobol' samples of uncertain parameters.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sobol::Sobol;
use sobol::params::JoeKuoD6;

use crate::workflow::distribution::Distribution;

/// The most parameters of one design: each takes two of the Sobol' sequence's thousand dimensions.
pub const MOST_PARAMETERS: usize = 500;

/// Saltelli's design: for each base sample, two independent points A and B, then for each parameter, A with that
/// parameter taken from B. The first samples stay the same when more are asked for, so their runs are reused.
///
/// Gives `None` for more than [`MOST_PARAMETERS`], or for none.
pub fn saltelli(distributions: &[Distribution], samples: usize) -> Option<Vec<Vec<Vec<f64>>>> {
    let count = distributions.len();
    if !(1..=MOST_PARAMETERS).contains(&count) {
        return None;
    }
    let points = sobol_points(2 * count).take(samples);
    let group = |point: Vec<f64>| {
        let values: Vec<f64> =
            point.iter().zip(distributions.iter().cycle()).map(|(&p, law)| law.quantile(p)).collect();
        let (a, b) = values.split_at(count);
        let crossed = (0..count).map(|index| [&a[..index], &[b[index]], &a[index + 1..]].concat());
        [a.to_vec(), b.to_vec()].into_iter().chain(crossed).collect()
    };
    Some(points.map(group).collect())
}

/// Joe and Kuo's Sobol' sequence with a fixed digital shift. The plain sequence starts at a corner, where a normal
/// distribution has no value, and skipping that point would spoil the balance of the first 2^k.
fn sobol_points(dimensions: usize) -> impl Iterator<Item = Vec<f64>> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let shifts: Vec<u32> = (0..dimensions).map(|_| random.random()).collect();
    let fraction = |(digits, shift): (u32, &u32)| (f64::from(digits ^ shift) + 0.5) / 2f64.powi(32);
    Sobol::<u32>::new(dimensions, &JoeKuoD6::standard())
        .map(move |point| point.into_iter().zip(&shifts).map(fraction).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_points_are_those_of_joe_and_kuo_but_for_the_shift() {
        let eighths: Vec<Vec<u8>> =
            sobol_points(4).take(5).map(|point| point.iter().map(|p| (8.0 * p) as u8).collect()).collect();
        let unshifted: Vec<u8> = eighths[4].iter().zip(&eighths[0]).map(|(digits, shift)| digits ^ shift).collect();
        // SciPy's fifth point is (0.375, 0.375, 0.625, 0.875).
        assert_eq!(unshifted, [3, 3, 5, 7]);
    }

    #[test]
    fn samples_fill_each_range_evenly_and_cross_one_parameter_at_a_time() {
        let laws = [Distribution::Uniform([0.0, 16.0]), Distribution::Uniform([100.0, 116.0])];
        let design = saltelli(&laws, 16).unwrap();
        let mut cells: Vec<usize> = design.iter().map(|sample| sample[1][1] as usize).collect();
        cells.sort_unstable();
        assert!(cells.into_iter().eq(100..116));
        let (a, b) = (&design[3][0], &design[3][1]);
        assert_eq!(design[3][2..], [[b[0], a[1]], [a[0], b[1]]]);
        assert_eq!(saltelli(&laws, 5).unwrap(), design[..5]);
    }
}
