//! Sobol' indices from Saltelli's design, by the estimators of Saltelli (2010) and Jansen (1999).

use crate::table::largest_magnitude;

/// A 95 % interval reaches this many standard errors each way.
const COVERAGE: f64 = 1.96;

/// One index with its 95 % confidence interval.
#[derive(Clone, Copy, Debug)]
pub struct Index {
    pub value: f64,
    pub interval: [f64; 2],
}

/// Each parameter's two indices.
#[derive(Clone, Debug)]
pub struct Indices {
    /// The share of the variance that the parameter causes on its own.
    pub first: Vec<Index>,
    /// The share that it takes any part in.
    pub total: Vec<Index>,
}

/// A running mean of curves, which is exact when they are all the same.
#[derive(Default)]
pub struct Mean {
    values: Vec<f64>,
    count: f64,
}

impl Mean {
    pub fn add(&mut self, curve: &[f64]) {
        self.values.resize(curve.len(), 0.0);
        self.count += 1.0;
        self.values.iter_mut().zip(curve).for_each(|(mean, value)| *mean += (value - *mean) / self.count);
    }
}

/// The terms of one ratio: summed over the samples at each instant, and over the instants for each sample.
#[derive(Clone)]
struct Terms {
    by_instant: Vec<f64>,
    by_sample: Vec<f64>,
}

impl Terms {
    fn add(&mut self, terms: impl Iterator<Item = f64>) {
        let mut sum = 0.0;
        for (total, term) in self.by_instant.iter_mut().zip(terms) {
            *total += term;
            sum += term;
        }
        self.by_sample.push(sum);
    }
}

/// Takes the samples one at a time, so that thousands of long curves need never be in memory together.
pub struct Estimator {
    mean: Vec<f64>,
    variance: Terms,
    first: Vec<Terms>,
    total: Vec<Terms>,
}

impl Estimator {
    /// `mean` is that of the curves at every A and B.
    pub fn new(mean: Mean, parameters: usize) -> Self {
        let terms = Terms { by_instant: vec![0.0; mean.values.len()], by_sample: Vec::new() };
        Self {
            mean: mean.values,
            first: vec![terms.clone(); parameters],
            total: vec![terms.clone(); parameters],
            variance: terms,
        }
    }

    /// Adds one sample's curves: at A, at B, then at each crossed point.
    pub fn add(&mut self, sample: &[impl AsRef<[f64]>]) {
        let [a, b, crossed @ ..] = sample else { return };
        let (a, b) = (a.as_ref(), b.as_ref());
        let centred = a.iter().zip(b).zip(&self.mean).map(|((a, b), mean)| (a - mean, b - mean));
        self.variance.add(centred.clone().map(|(a, b)| (a * a + b * b) / 2.0));
        for ((first, total), crossed) in self.first.iter_mut().zip(&mut self.total).zip(crossed) {
            let effects = crossed.as_ref().iter().zip(a).map(|(crossed, a)| crossed - a);
            first.add(effects.clone().zip(centred.clone()).map(|(effect, (_, b))| b * effect));
            total.add(effects.map(|effect| effect * effect / 2.0));
        }
    }

    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The standard deviation at each instant.
    pub fn deviation(&self) -> Vec<f64> {
        self.variance.by_instant.iter().map(|sum| (sum / self.variance.by_sample.len() as f64).sqrt()).collect()
    }

    /// Whether each instant varies by more than rounding.
    fn varies(&self) -> Vec<bool> {
        let size = largest_magnitude(&self.mean);
        self.deviation().into_iter().map(|deviation| deviation > 1e-13 * size).collect()
    }

    /// The indices of the whole curve. `None` when nothing varies.
    pub fn indices(&self) -> Option<Indices> {
        let variances = &self.variance.by_sample;
        let (variance, count) = (variances.iter().sum::<f64>(), variances.len() as f64);
        // The delta method for a ratio of means. It takes the samples as independent, and Sobol' points do better.
        let index = |terms: &Terms| {
            let value = terms.by_sample.iter().sum::<f64>() / variance;
            let misses =
                terms.by_sample.iter().zip(variances).map(|(term, own)| ((term - value * own) / variance).powi(2));
            let reach = COVERAGE * (misses.sum::<f64>() * count / (count - 1.0)).sqrt();
            Index { value, interval: [value - reach, value + reach] }
        };
        let indices =
            || Indices { first: self.first.iter().map(index).collect(), total: self.total.iter().map(index).collect() };
        self.varies().contains(&true).then(indices)
    }

    /// For each parameter, its first-order and its total index at each instant. NaN where nothing varies.
    pub fn over_time(&self) -> Vec<[Vec<f64>; 2]> {
        let varies = self.varies();
        let ratios = |terms: &Terms| {
            let ratios = terms.by_instant.iter().zip(&self.variance.by_instant).map(|(term, variance)| term / variance);
            ratios.zip(&varies).map(|(ratio, &varies)| if varies { ratio } else { f64::NAN }).collect()
        };
        self.first.iter().zip(&self.total).map(|(first, total)| [ratios(first), ratios(total)]).collect()
    }

    /// The estimator of one number per run, given sample by sample.
    pub fn of_numbers(samples: &[Vec<f64>], parameters: usize) -> Self {
        let mut mean = Mean::default();
        samples.iter().flat_map(|sample| sample.iter().take(2)).for_each(|&value| mean.add(&[value]));
        let mut estimator = Self::new(mean, parameters);
        samples.iter().for_each(|sample| estimator.add(sample.as_chunks::<1>().0));
        estimator
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::sensitivity::samples::saltelli;
    use crate::workflow::distribution::Distribution;

    const ISHIGAMI: [[f64; 3]; 2] = [[0.3139, 0.4424, 0.0], [0.5576, 0.4424, 0.2437]];

    fn ishigami(x: &[f64]) -> f64 {
        x[0].sin() + 7.0 * x[1].sin().powi(2) + 0.1 * x[2].powi(4) * x[0].sin()
    }

    fn estimate(design: &[Vec<Vec<f64>>], model: impl Fn(&[f64]) -> f64) -> Option<Indices> {
        let samples: Vec<Vec<f64>> = design.iter().map(|sample| sample.iter().map(|x| model(x)).collect()).collect();
        Estimator::of_numbers(&samples, design[0][0].len()).indices()
    }

    fn assert_near(indices: &Indices, [first, total]: [[f64; 3]; 2], tolerance: f64) {
        let mut pairs = indices.first.iter().zip(first).chain(indices.total.iter().zip(total));
        assert!(pairs.all(|(index, exact)| (index.value - exact).abs() < tolerance), "{indices:?}");
    }

    #[test]
    fn ishigami_indices_are_the_analytic_ones_whatever_the_offset() {
        for (samples, tolerance) in [(1024, 0.03), (4096, 0.005)] {
            let design = saltelli(&[Distribution::Uniform([-PI, PI]); 3], samples).unwrap();
            assert_near(&estimate(&design, ishigami).unwrap(), ISHIGAMI, tolerance);
            assert_near(&estimate(&design, |x| 1e9 + ishigami(x)).unwrap(), ISHIGAMI, tolerance);
        }
    }

    #[test]
    fn a_whole_curve_weighs_its_instants_by_their_variance() {
        let line = |x: &Vec<f64>| (0..=100).map(|k| x[0] + 2.0 * x[1] * f64::from(k) / 100.0).collect::<Vec<f64>>();
        let design = saltelli(&[Distribution::Uniform([0.0, 1.0]); 3], 1024).unwrap();
        let mut mean = Mean::default();
        design.iter().flat_map(|sample| &sample[..2]).for_each(|x| mean.add(&line(x)));
        let mut estimator = Estimator::new(mean, 3);
        design.iter().for_each(|sample| estimator.add(&sample.iter().map(line).collect::<Vec<_>>()));
        assert_near(&estimator.indices().unwrap(), [[0.42735, 0.57265, 0.0]; 2], 0.002);
        let [first, _] = &estimator.over_time()[1];
        assert!(first[0] == 0.0 && (first[50] - 0.5).abs() < 0.01 && (first[100] - 0.8).abs() < 0.01);
    }

    #[test]
    fn normal_and_log_uniform_parameters_give_their_variance_shares() {
        // The variances are 4, 1 and, for the logarithm of a log-uniform, 6² / 12 = 3.
        let laws =
            [Distribution::Normal([7.0, 2.0]), Distribution::Normal([0.0, 1.0]), Distribution::LogUniform([1e-3, 1e3])];
        let indices = estimate(&saltelli(&laws, 2048).unwrap(), |x| x[0] + x[1] + x[2].log10()).unwrap();
        assert_near(&indices, [[0.5, 0.125, 0.375]; 2], 0.01);
    }

    #[test]
    fn intervals_cover_the_truth_95_times_in_100_on_independent_samples() {
        let mut random = ChaCha8Rng::seed_from_u64(7);
        let mut sample = || {
            let [a, b]: [[f64; 3]; 2] = [(); 2].map(|()| [(); 3].map(|()| random.random_range(-PI..PI)));
            [a, b, [b[0], a[1], a[2]], [a[0], b[1], a[2]], [a[0], a[1], b[2]]].map(Vec::from).to_vec()
        };
        let mut covered = 0;
        for _ in 0..200 {
            let indices = estimate(&(0..256).map(|_| sample()).collect::<Vec<_>>(), ishigami).unwrap();
            let pairs = indices.first.iter().chain(&indices.total).zip(ISHIGAMI.as_flattened());
            covered += pairs.filter(|(index, exact)| (index.interval[0]..index.interval[1]).contains(exact)).count();
        }
        assert!((1110..=1170).contains(&covered), "{covered} of 1200");
    }

    #[test]
    fn a_constant_has_no_indices_even_with_rounding_noise() {
        let design = saltelli(&[Distribution::Uniform([1.0, 2.0]); 2], 64).unwrap();
        assert!(estimate(&design, |_| 0.0).is_none());
        assert!(estimate(&design, |x| (0.1 + x[0]) - x[0]).is_none());
    }
}
