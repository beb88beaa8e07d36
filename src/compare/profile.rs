//! Whether the difference between two versions of an output looks like another draw of its noise.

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
/// In noise, at least this part of the steps reverse the step before. If a sensor rounds it, the difference is a series
/// of pulses, of which at least this part have the sign of the pulse before. Those of a moved switch alternate.
const RESTLESS: f64 = 0.25;
/// Two draws differ in at least this part of the rows.
const FEWEST_ROWS: f64 = 0.05;

/// Takes the recorded and the replayed value row by row.
#[derive(Clone, Copy, Debug, Default)]
pub struct Profile {
    rows: f64,
    differing_rows: f64,
    /// The last two rows, newest first. Each holds the two values and their difference.
    last: [[f64; 3]; 2],
    /// The summed sizes of the second differences.
    roughness: [f64; 3],
    /// Of the difference with itself 0, 1 and 2 rows before.
    products: [f64; 3],
    sum: f64,
    /// The difference summed since it last changed sign, and the squares of all earlier such sums.
    stretch: f64,
    stretch_squares: f64,
    sign_changes: f64,
    /// The last step of the difference that was not zero, how many there have been, and how many have turned round.
    step: f64,
    steps: f64,
    reversals: f64,
    /// How often it has left zero, and how often with the sign that it had before.
    blips: f64,
    like_blips: f64,
}

impl Profile {
    pub fn add(&mut self, [old, new]: [f64; 2]) {
        let (difference, [before, earlier]) = (new - old, self.last);
        let row = [old, new, difference];
        for at in 0..3 {
            self.products[at] += difference * [difference, before[2], earlier[2]][at];
            if self.rows >= 2.0 {
                self.roughness[at] += (row[at] - 2.0 * before[at] + earlier[at]).abs();
            }
        }
        if difference != before[2] {
            self.reversals += f64::from((difference - before[2]) * self.step < 0.0);
            (self.step, self.steps) = (difference - before[2], self.steps + 1.0);
        }
        if before[2] == 0.0 && difference * self.stretch != 0.0 {
            self.blips += 1.0;
            self.like_blips += f64::from(difference * self.stretch > 0.0);
        }
        if difference * self.stretch < 0.0 {
            self.stretch_squares += std::mem::take(&mut self.stretch).powi(2);
            self.sign_changes += 1.0;
        }
        self.stretch += difference;
        self.sum += difference;
        self.differing_rows += f64::from(difference != 0.0);
        (self.rows, self.last) = (self.rows + 1.0, [row, before]);
    }

    /// Whether the two look like two draws of one random process.
    pub fn is_redrawn(&self) -> bool {
        let [old, new, difference] = self.roughness;
        let is_as_rough = old.max(new) <= ROUGHNESS_RATIO * old.min(new) && difference >= LEAST_ROUGHNESS * old;
        let error = (self.stretch_squares + self.stretch.powi(2)).sqrt();
        let is_unbiased = self.sign_changes >= FEWEST_SIGN_CHANGES && self.sum.abs() <= MOST_BIAS * error;
        let [first, second] = [1, 2].map(|lag| self.products[lag] / self.products[0]);
        let partial = (second - first * first) / (1.0 - first * first);
        let is_restless = self.reversals >= RESTLESS * self.steps
            && (self.blips < FEWEST_SIGN_CHANGES || self.like_blips >= RESTLESS * self.blips);
        let is_noise = (1.0 - first * first) * (1.0 - partial * partial) > UNPREDICTED
            && self.differing_rows >= self.rows * FEWEST_ROWS;
        is_as_rough && is_unbiased && is_noise && is_restless
    }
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
    fn a_changed_frequency_is_no_noise() {
        let waves: [fn(f64) -> f64; 3] = [f64::sin, |phase| phase.sin().signum(), |phase| (phase / 6.0).fract()];
        for (wave, pace) in waves.into_iter().flat_map(|wave| [0.301, 0.303, 0.31].map(|pace| (wave, pace))) {
            assert!(!profile(|time| [wave(0.3 * time), wave(pace * time)]).is_redrawn(), "{pace}");
        }
    }
}
