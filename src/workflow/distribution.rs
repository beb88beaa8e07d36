//! The distributions of uncertain parameters.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal};

/// What is known of an uncertain parameter.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Distribution {
    /// `[lowest, highest]`: every value between them is as likely.
    Uniform([f64; 2]),
    /// `[lowest, highest]`, both above zero: every order of magnitude between them is as likely.
    LogUniform([f64; 2]),
    /// `[mean, standard deviation]`.
    Normal([f64; 2]),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DistributionError {
    #[error("both numbers of a distribution must be finite")]
    NotFinite,
    #[error("the range [{0}, {1}] is empty; write the lower bound first, and make the two differ")]
    Empty(f64, f64),
    #[error("a log-uniform range must lie above zero, and this one starts at {0}; use `uniform` for it")]
    NotPositive(f64),
    #[error("the standard deviation is {0}; write `normal: [mean, standard deviation]` with a deviation above zero")]
    NoSpread(f64),
}

impl Distribution {
    pub fn check(&self) -> Result<(), DistributionError> {
        let (Self::Uniform([a, b]) | Self::LogUniform([a, b]) | Self::Normal([a, b])) = *self;
        match self {
            _ if !(b - a).is_finite() => Err(DistributionError::NotFinite),
            Self::Uniform(_) | Self::LogUniform(_) if a >= b => Err(DistributionError::Empty(a, b)),
            Self::LogUniform(_) if a <= 0.0 => Err(DistributionError::NotPositive(a)),
            Self::Normal(_) if b <= 0.0 => Err(DistributionError::NoSpread(b)),
            _ => Ok(()),
        }
    }

    /// The value below which the parameter lies with this `probability`, which is strictly between 0 and 1.
    pub fn quantile(&self, probability: f64) -> f64 {
        match *self {
            Self::Uniform([low, high]) => low + (high - low) * probability,
            Self::LogUniform([low, high]) => (low.ln() + (high.ln() - low.ln()) * probability).exp(),
            Self::Normal([mean, deviation]) => mean + deviation * Normal::standard().inverse_cdf(probability),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_those_of_the_distributions() {
        assert!((Distribution::LogUniform([1.0, 1e4]).quantile(0.25) - 10.0).abs() < 1e-12);
        assert!((Distribution::Normal([10.0, 2.0]).quantile(0.975) - (10.0 + 2.0 * 1.959_963_985)).abs() < 1e-8);
    }

    #[test]
    fn refuses_distributions_that_hold_no_values() {
        assert_eq!(Distribution::Uniform([2.0, 2.0]).check(), Err(DistributionError::Empty(2.0, 2.0)));
        assert_eq!(Distribution::LogUniform([0.0, 2.0]).check(), Err(DistributionError::NotPositive(0.0)));
        assert_eq!(Distribution::Normal([5.0, -1.0]).check(), Err(DistributionError::NoSpread(-1.0)));
        assert_eq!(Distribution::Normal([f64::NAN, 1.0]).check(), Err(DistributionError::NotFinite));
        assert_eq!(Distribution::Normal([5.0, 1.0]).check(), Ok(()));
    }
}
