//! The one rule for whether two versions of a column differ only by rounding.

use crate::table::Kind;

/// As parts of a column's largest value: what rounding accounts for in double and in single precision.
const DOUBLE: f64 = 1e-11;
const SINGLE: f64 = 4.0 * f32::EPSILON as f64;
/// However large the second version's values are, no more than this part of the first's counts as rounding.
const MOST: f64 = 1e-6;

/// Takes the two versions row by row, and then tells how large a difference is only rounding.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rounding([Precision; 2]);

/// Many exporters compute in single precision, and pass the result on as a double.
#[derive(Clone, Copy, Debug, Default)]
struct Precision {
    largest: f64,
    needs_double: bool,
    /// Round numbers such as 0.5 fit single precision too, and show nothing.
    fills_single: bool,
}

impl Rounding {
    pub fn add(&mut self, values: [f64; 2]) {
        for (precision, value) in self.0.iter_mut().zip(values).filter(|(_, value)| value.is_finite()) {
            precision.largest = precision.largest.max(value.abs());
            precision.needs_double |= f64::from(value as f32) != value;
            precision.fills_single |= value.fract() != 0.0 && (value as f32).to_bits() & 0xf != 0;
        }
    }

    /// Only reals are rounded.
    pub fn limit(&self, kind: Kind) -> f64 {
        let part = |each: Precision| if each.fills_single && !each.needs_double { SINGLE } else { DOUBLE };
        let [first, second] = self.0.map(|each| each.largest * part(each));
        if kind == Kind::Real { first.max(second).min(MOST * self.0[0].largest) } else { 0.0 }
    }
}
