//! How a perturbed run changes a signal on its way to an input.

use serde::{Deserialize, Serialize};

/// What a world does to one signal.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Bend {
    pub(super) low: f64,
    pub(super) high: f64,
    pub(super) lift: f64,
    pub(super) tilt: f64,
}

impl Bend {
    /// Whole numbers stay, since they often stand for a mode, a count or a standstill.
    #[inline]
    pub fn apply(&self, value: f64) -> f64 {
        if value <= self.low || value >= self.high || value.fract() == 0.0 {
            return value;
        }
        let range = self.high - self.low;
        let part = (value - self.low) / range;
        value + range * 4.0 * part * (1.0 - part) * (self.lift + self.tilt * (2.0 * part - 1.0))
    }
}
