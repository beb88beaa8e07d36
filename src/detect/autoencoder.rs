//! A small seeded autoencoder.
//!
//! Each half is a linear map plus a network with one hidden layer. The linear maps start as the principal components
//! and the networks at zero, so that training begins at the best linear embedding and only adds the nonlinear part.

use std::ops::RangeInclusive;

use nalgebra::DMatrix;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

type Matrix = DMatrix<f64>;

/// A reconstruction is good when it loses no more than this share of the variance.
pub const GOOD_ERROR: f64 = 0.01;
const HIDDEN: usize = 24;
const BATCH: usize = 64;
const TRAINING_STEPS: i32 = 600;
const LEARNING_RATE: f64 = 0.01;
/// One stretch of rows in this many is held out. Single rows would say little, since neighbours are nearly equal.
const HELD_OUT: usize = 8;
const STRETCHES: usize = 160;

/// `x linear + tanh(x inner) outer`, where `x` has gained a column of ones.
#[derive(Clone)]
struct Half {
    linear: Matrix,
    inner: Matrix,
    outer: Matrix,
}

/// What a half computed on the way, which its gradient needs.
struct Pass {
    input: Matrix,
    hidden: Matrix,
    output: Matrix,
}

#[derive(Clone)]
pub struct Autoencoder {
    encoder: Half,
    decoder: Half,
}

impl Autoencoder {
    /// Trains on standardised rows, for growing sizes until one reconstructs well. Gives the last one, and each size
    /// that was tried with its error on held-out rows.
    pub fn smallest(rows: &Matrix, sizes: RangeInclusive<usize>, seed: u64) -> (Self, Vec<(usize, f64)>) {
        let stretch = rows.nrows().div_ceil(STRETCHES);
        let (held, kept): (Vec<usize>, Vec<usize>) =
            (0..rows.nrows()).partition(|row| row / stretch % HELD_OUT == HELD_OUT / 2);
        let (held, kept) = (rows.select_rows(&held), rows.select_rows(&kept));
        let components = principal_components(&kept);
        let (mut size, mut errors) = (*sizes.start(), Vec::new());
        loop {
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            let linear = Self::linear(&components[..size], &mut random);
            let trained = linear.clone().trained(&kept, &mut random);
            let (plain, bent) = (linear.error(&held), trained.error(&held));
            let (best, error) = if bent < plain { (trained, bent) } else { (linear, plain) };
            errors.push((size, error));
            if error <= GOOD_ERROR || size >= *sizes.end() {
                return (best, errors);
            }
            size = (size + 1 + size / 8).min(*sizes.end());
        }
    }

    pub fn encode(&self, rows: &Matrix) -> Matrix {
        self.encoder.forward(rows).output
    }

    pub fn decode(&self, codes: &Matrix) -> Matrix {
        self.decoder.forward(codes).output
    }

    /// The mean squared error, which for standardised rows is the share of the variance that is lost.
    fn error(&self, rows: &Matrix) -> f64 {
        (self.decode(&self.encode(rows)) - rows).norm_squared() / rows.len() as f64
    }

    /// The embedding on the given components, with codes of deviation 1.
    fn linear(components: &[(f64, Vec<f64>)], random: &mut ChaCha8Rng) -> Self {
        let (width, size) = (components[0].1.len(), components.len());
        let entry =
            |variable: usize, code: usize, power: i32| components[code].1[variable] * components[code].0.powi(power);
        Self {
            encoder: Half::new(Matrix::from_fn(width, size, |variable, code| entry(variable, code, -1)), random),
            decoder: Half::new(Matrix::from_fn(size, width, |code, variable| entry(variable, code, 1)), random),
        }
    }

    /// Adam on random batches, with a rate that falls to zero.
    fn trained(mut self, rows: &Matrix, random: &mut ChaCha8Rng) -> Self {
        const MEMORY: (f64, f64) = (0.9, 0.99);
        let mut averages: Vec<Vec<(f64, f64)>> =
            self.weights().map(|weights| vec![(0.0, 0.0); weights.len()]).collect();
        for step in 1..=TRAINING_STEPS {
            let picks: Vec<usize> = (0..BATCH).map(|_| random.random_range(0..rows.nrows())).collect();
            let gradients = self.gradients(&rows.select_rows(&picks));
            let unbiased = (1.0 - MEMORY.1.powi(step)).sqrt() / (1.0 - MEMORY.0.powi(step));
            let rate = LEARNING_RATE * unbiased * (1.0 - f64::from(step - 1) / f64::from(TRAINING_STEPS));
            for ((weights, gradient), averages) in self.weights().zip(&gradients).zip(&mut averages) {
                for ((weight, slope), (mean, square)) in
                    weights.as_mut_slice().iter_mut().zip(gradient.as_slice()).zip(averages)
                {
                    *mean += (1.0 - MEMORY.0) * (slope - *mean);
                    *square += (1.0 - MEMORY.1) * (slope * slope - *square);
                    *weight -= rate * *mean / (square.sqrt() + 1e-8);
                }
            }
        }
        self
    }

    fn weights(&mut self) -> impl Iterator<Item = &mut Matrix> {
        let halves = [&mut self.encoder, &mut self.decoder].into_iter();
        halves.flat_map(|half| [&mut half.linear, &mut half.inner, &mut half.outer])
    }

    /// The slopes of [`Self::error`], in the order of [`Self::weights`].
    fn gradients(&self, rows: &Matrix) -> Vec<Matrix> {
        let encoded = self.encoder.forward(rows);
        let decoded = self.decoder.forward(&encoded.output);
        let slopes = (&decoded.output - rows) * (2.0 / rows.len() as f64);
        let (decoder, slopes) = self.decoder.backward(&decoded, &slopes);
        let (encoder, _) = self.encoder.backward(&encoded, &slopes);
        encoder.into_iter().chain(decoder).collect()
    }
}

impl Half {
    fn new(linear: Matrix, random: &mut ChaCha8Rng) -> Self {
        let (inputs, outputs) = linear.shape();
        let reach = (3.0 / (inputs + 1) as f64).sqrt();
        Self {
            linear: linear.insert_row(inputs, 0.0),
            inner: Matrix::from_fn(inputs + 1, HIDDEN, |_, _| random.random_range(-reach..reach)),
            outer: Matrix::zeros(HIDDEN, outputs),
        }
    }

    fn forward(&self, rows: &Matrix) -> Pass {
        let input = rows.clone().insert_column(rows.ncols(), 1.0);
        let hidden = (&input * &self.inner).map(f64::tanh);
        let output = &input * &self.linear + &hidden * &self.outer;
        Pass { input, hidden, output }
    }

    /// From the slopes at the output, those of the weights and those at the input.
    fn backward(&self, pass: &Pass, slopes: &Matrix) -> ([Matrix; 3], Matrix) {
        let hidden =
            (slopes * self.outer.transpose()).zip_map(&pass.hidden, |slope, value| slope * (1.0 - value * value));
        let input = slopes * self.linear.transpose() + &hidden * self.inner.transpose();
        let across = pass.input.transpose();
        let weights = [&across * slopes, across * hidden, pass.hidden.transpose() * slopes];
        (weights, input.remove_column(pass.input.ncols() - 1))
    }
}

/// Each component's deviation and direction, largest first.
fn principal_components(rows: &Matrix) -> Vec<(f64, Vec<f64>)> {
    let eigen = (rows.transpose() * rows / rows.nrows() as f64).symmetric_eigen();
    let mut components: Vec<(f64, Vec<f64>)> = (eigen.eigenvalues.iter().zip(eigen.eigenvectors.column_iter()))
        .map(|(variance, direction)| (variance.max(1e-6).sqrt(), direction.iter().copied().collect()))
        .collect();
    components.sort_by(|a, b| b.0.total_cmp(&a.0));
    components
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A parabola in three dimensions: one variable describes it, but a linear embedding needs two.
    fn parabola() -> Matrix {
        Matrix::from_fn(400, 3, |row, variable| {
            let along = 2f64.sqrt() * (row as f64 * 0.37).sin();
            [along, -along, 2f64.sqrt() * (along * along - 1.0)][variable]
        })
    }

    #[test]
    fn finds_the_one_variable_of_a_curve() {
        let rows = parabola();
        let (autoencoder, errors) = Autoencoder::smallest(&rows, 1..=3, 1);
        assert_eq!(errors.len(), 1, "{errors:?}");
        assert!(autoencoder.error(&rows) < GOOD_ERROR);
    }

    #[test]
    fn gradients_match_finite_differences() {
        let rows = parabola().rows(0, 9).into_owned();
        let mut random = ChaCha8Rng::seed_from_u64(3);
        let mut autoencoder = Autoencoder::linear(&principal_components(&rows)[..2], &mut random);
        autoencoder.weights().flatten().for_each(|weight| *weight += random.random_range(-0.3..0.3));
        for (index, gradient) in autoencoder.gradients(&rows).iter().enumerate() {
            let error_at = |shift: f64| {
                let mut shifted = autoencoder.clone();
                shifted.weights().nth(index).unwrap()[1] += shift;
                shifted.error(&rows)
            };
            assert!(((error_at(1e-6) - error_at(-1e-6)) / 2e-6 - gradient[1]).abs() < 1e-7);
        }
    }
}
