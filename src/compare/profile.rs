//! How large the difference between two versions of an output is, and whether it is only another draw of its noise.

/// Two draws are about equally rough, by their second differences.
const ROUGHNESS_RATIO: f64 = 1.2;
/// Their difference is rougher than either. That of a changed gain or time constant is far smoother.
const LEAST_ROUGHNESS: f64 = 0.5;
/// In standard errors: a difference whose mean lies further from zero is systematic.
const MOST_BIAS: f64 = 3.5;
/// With fewer changes of sign, the mean cannot be tested.
const FEWEST_SIGN_CHANGES: f64 = 20.0;
/// Noise leaves more than this part of its variance unpredicted by its last two values. An oscillation leaves less.
const UNPREDICTED: f64 = 0.05;
/// Noise differs in at least this part of the rows, unless it is rounded to a sensor's steps. Then the difference
/// changes its sign in at least [`RESTLESS_ROWS`] of the rows that have one, which that of a moved switch does not.
const NOISY_ROWS: f64 = 0.7;
const RESTLESS_ROWS: f64 = 0.25;
/// And it has one in at least this part of the rows.
const FEWEST_ROWS: f64 = 0.05;
/// Chaos starts with a difference below this part of the output's peak, and keeps it for [`FAINT_ROWS`] of the run.
const FAINT: f64 = 1e-4;
const FAINT_ROWS: f64 = 0.02;

/// Takes the recorded and the replayed value row by row.
#[derive(Clone, Copy, Debug, Default)]
pub struct Profile {
    rows: f64,
    differing_rows: f64,
    faint_rows: f64,
    /// The last two rows, newest first. Each holds the two values and their difference.
    last: [[f64; 3]; 2],
    peaks: [f64; 3],
    magnitudes: [f64; 3],
    /// The summed sizes of the second differences.
    roughness: [f64; 3],
    /// Of the difference with itself 0, 1 and 2 rows before.
    products: [f64; 3],
    sum: f64,
    /// The difference summed since it last changed sign, and the squares of all earlier such sums.
    stretch: f64,
    stretch_squares: f64,
    sign_changes: f64,
}

impl Profile {
    pub fn add(&mut self, [old, new]: [f64; 2]) {
        let (difference, [before, earlier]) = (new - old, self.last);
        let row = [old, new, difference];
        for at in 0..3 {
            self.peaks[at] = self.peaks[at].max(row[at].abs());
            self.magnitudes[at] += row[at].abs();
            self.products[at] += difference * [difference, before[2], earlier[2]][at];
            if self.rows >= 2.0 {
                self.roughness[at] += (row[at] - 2.0 * before[at] + earlier[at]).abs();
            }
        }
        if difference * self.stretch < 0.0 {
            self.stretch_squares += std::mem::take(&mut self.stretch).powi(2);
            self.sign_changes += 1.0;
        }
        self.stretch += difference;
        self.sum += difference;
        self.differing_rows += f64::from(difference != 0.0);
        self.faint_rows += f64::from(difference != 0.0 && self.peaks[2] < FAINT * self.peaks[0]);
        (self.rows, self.last) = (self.rows + 1.0, [row, before]);
    }

    /// The largest difference, as a part of the largest value.
    pub fn largest(&self) -> f64 {
        part(self.peaks)
    }

    /// The mean size of the difference, as a part of that of the values.
    pub fn mean(&self) -> f64 {
        part(self.magnitudes)
    }

    /// Whether the two look like two draws of one random or chaotic process.
    pub fn is_redrawn(&self) -> bool {
        let [old, new, difference] = self.roughness;
        let is_as_rough = old.max(new) <= ROUGHNESS_RATIO * old.min(new) && difference >= LEAST_ROUGHNESS * old;
        let error = (self.stretch_squares + self.stretch.powi(2)).sqrt();
        let is_unbiased = self.sign_changes >= FEWEST_SIGN_CHANGES && self.sum.abs() <= MOST_BIAS * error;
        let [first, second] = [1, 2].map(|lag| self.products[lag] / self.products[0]);
        let partial = (second - first * first) / (1.0 - first * first);
        let is_restless = self.sign_changes >= RESTLESS_ROWS * self.differing_rows;
        let is_noise = (1.0 - first * first) * (1.0 - partial * partial) > UNPREDICTED
            && self.differing_rows >= self.rows * if is_restless { FEWEST_ROWS } else { NOISY_ROWS };
        let is_chaos = self.faint_rows >= FAINT_ROWS * self.rows;
        is_as_rough && is_unbiased && (is_noise || is_chaos)
    }
}

fn part([old, _, difference]: [f64; 3]) -> f64 {
    if difference == 0.0 { 0.0 } else { difference / old.max(difference) }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn profile(mut row: impl FnMut(f64) -> [f64; 2]) -> Profile {
        let mut profile = Profile::default();
        (0..1000).for_each(|step| profile.add(row(f64::from(step))));
        profile
    }

    #[test]
    fn another_seed_is_told_from_a_bias_a_gain_and_more_noise() {
        for seed in 0..20 {
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            let mut redrawn = |gain: f64, bias: f64, noise: f64, is_reseeded: bool| {
                let row = |time: f64| {
                    let (signal, draws) = (5.0 + (time / 50.0).sin(), [(); 2].map(|()| random.random_range(-0.1..0.1)));
                    [signal + draws[0], gain * (signal + noise * draws[usize::from(is_reseeded)]) + bias]
                };
                profile(row).is_redrawn()
            };
            assert!(redrawn(1.0, 0.0, 1.0, true));
            assert!(!redrawn(1.0, 0.03, 1.0, true) && !redrawn(1.0, 0.0, 1.5, true) && !redrawn(1.05, 0.0, 1.0, false));
        }
    }

    #[test]
    fn chaos_is_told_from_a_changed_frequency() {
        let mut states = [0.3, 0.3 + 1e-14];
        let logistic = |_| {
            states = states.map(|x| 3.9 * x * (1.0 - x));
            states
        };
        assert!(profile(logistic).is_redrawn());
        assert!(!profile(|time| [(0.3 * time).sin(), (0.31 * time).sin()]).is_redrawn());
    }

    #[test]
    fn sizes_are_parts_of_the_recorded_values() {
        let spike = profile(|time| [2.0, if time == 7.0 { 3.0 } else { 2.0 }]);
        assert_eq!([spike.largest(), spike.mean()], [0.5, 0.0005]);
    }
}
