//! Physical units, as FMUs declare them and as engineers type them.

mod parse;
mod symbols;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

/// The exponents of kg, m, s, A, K, mol, cd and rad.
pub type Dimension = [i32; 8];

pub const BASE_SYMBOLS: [&str; 8] = ["kg", "m", "s", "A", "K", "mol", "cd", "rad"];
const ANGLE: usize = 7;

/// A value in this unit is `factor * value + offset` in SI units.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    pub dimension: Dimension,
    pub factor: f64,
    pub offset: f64,
    /// Whether it holds the hertz, which counts whole cycles and so never stands for radians per second.
    counts_cycles: bool,
}

/// Why one unit does not convert to another.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum DimensionError {
    #[error("they measure different things ({from} and {to})")]
    Different { from: String, to: String },
    #[error("a frequency counts cycles and an angular speed radians, so a factor of 2π may be meant")]
    TurnsOrRadians,
    #[error("only one of them counts an angle, so a factor such as 2π may or may not apply")]
    Angle,
    #[error("`C` is the coulomb and `F` the farad; write a temperature as `degC` or `degF`")]
    BareDegrees,
    #[error("only one of them is a difference (`relativeQuantity`), so the units' offset may or may not apply")]
    RelativeAndAbsolute,
}

impl Unit {
    const ONE: Self = Self::new([0; 8], 1.0, 0.0);

    pub const fn new(dimension: Dimension, factor: f64, offset: f64) -> Self {
        Self { dimension, factor, offset, counts_cycles: false }
    }

    /// Only a temperature converts otherwise when it is a difference.
    pub fn is_temperature(&self) -> bool {
        self.dimension == [0, 0, 0, 0, 1, 0, 0, 0]
    }

    /// `None` for anything that is unknown or could mean two things.
    pub fn parse(text: &str) -> Option<Self> {
        parse::unit(text)
    }

    /// The length of this unit in seconds, if it is one of time.
    pub fn seconds(&self) -> Option<f64> {
        (self.dimension == symbols::SECOND).then_some(self.factor)
    }

    /// Equal but for the digits that an exporter drops.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_near = |a: f64, b: f64| (a - b).abs() <= 1e-9 * a.abs();
        self.dimension == other.dimension && is_near(self.factor, other.factor) && is_near(self.offset, other.offset)
    }

    /// Whether two definitions of one name may be the same unit: one is rounded, or leaves out its scale or dimension.
    pub fn may_be(&self, other: &Self) -> bool {
        let is_near = |a: f64, b: f64| (a - b).abs() <= 1e-4 * a.abs();
        let is_unscaled = |unit: &Self| unit.factor == 1.0 && unit.offset == 0.0;
        let is_same_scale = is_near(self.factor, other.factor) && is_near(self.offset, other.offset);
        [*self, *other].contains(&Self::ONE)
            || self.dimension[..ANGLE] == other.dimension[..ANGLE]
                && (is_same_scale || is_unscaled(self) || is_unscaled(other))
    }

    /// What a unit called `name` and defined as `self` means. Some exporters define a unit by its dimension alone, or
    /// without its offset, as OpenModelica does `degC`. Then a known name says more, and otherwise the definition holds.
    /// `Hz` and `rad/s` are often both defined as 1/s, and are told apart by their names.
    pub fn called(self, name: &str) -> Self {
        let Some(named) = Self::parse(name) else { return self };
        let is_near = |a: f64, b: f64| (a / b - 1.0).abs() < 1e-6;
        let is_same_scale = is_near(self.factor, named.factor);
        let is_same_quantity = self.dimension[..ANGLE] == named.dimension[..ANGLE];
        let lacks_scale = self.factor == 1.0 && !is_same_scale && (is_same_quantity || self == Self::ONE);
        let lacks_offset = is_same_quantity && is_same_scale && named.offset != 0.0;
        if self.offset == 0.0 && (lacks_scale || lacks_offset) {
            named
        } else if is_same_quantity && is_same_scale && (self.dimension[ANGLE] == 0 || named.counts_cycles) {
            Self { factor: self.factor, offset: self.offset, ..named }
        } else {
            self
        }
    }

    /// Of units with their exponents.
    pub fn product(factors: &[(Self, i32)]) -> Option<Self> {
        let mut product =
            factors.iter().try_fold(Self::ONE, |product, (unit, exponent)| product.times(*unit, *exponent))?;
        // `1/min` may count revolutions, so with a torque or a radius it may or may not bring 2π.
        let turns = factors.iter().filter(|(unit, _)| unit.is_per_minute()).map(|(_, exponent)| exponent).sum::<i32>();
        if turns != 0 && product.is_mechanical() {
            (product.dimension[ANGLE], product.counts_cycles) = (product.dimension[ANGLE] + turns, true);
        }
        Some(product)
    }

    /// The unit of a power, a torque, a force or a speed that has been worked out from an angle, which is in radians.
    pub fn without_angle(mut self) -> Option<Self> {
        self.dimension[ANGLE] = 0;
        (self.is_mechanical() && !self.counts_cycles).then_some(self)
    }

    /// The exponent of the radian.
    pub fn angle(&self) -> i32 {
        self.dimension[ANGLE]
    }

    fn is_mechanical(&self) -> bool {
        matches!(self.dimension[..2], [1, 1 | 2] | [0, 1])
    }

    fn is_per_minute(&self) -> bool {
        self.dimension == symbols::HERTZ && (self.factor * 60.0 - 1.0).abs() < 1e-7
    }

    /// An offset has no meaning in a product: `J/degC` is `J/K`.
    fn times(self, other: Self, exponent: i32) -> Option<Self> {
        let mut dimension = self.dimension;
        for (own, other) in dimension.iter_mut().zip(other.dimension) {
            *own = own.checked_add(other.checked_mul(exponent)?)?;
        }
        let scale = other.factor.powi(exponent.abs());
        let factor = if exponent < 0 { self.factor / scale } else { self.factor * scale };
        let counts_cycles = self.counts_cycles || other.counts_cycles;
        factor.is_normal().then_some(Self { dimension, factor, offset: 0.0, counts_cycles })
    }

    fn si_text(&self) -> String {
        let power = |(symbol, exponent): (&&str, i32)| match exponent {
            0 => None,
            1 => Some((*symbol).to_owned()),
            _ => Some(format!("{symbol}{exponent}")),
        };
        let powers: Vec<String> = BASE_SYMBOLS.iter().zip(self.dimension).filter_map(power).collect();
        if powers.is_empty() { "a pure number".into() } else { powers.join(".") }
    }
}

/// The `(factor, offset)` that turn a value in `from` into one in `to`. A `relative` quantity, such as a difference of
/// temperatures, has no offset.
///
/// Exporters disagree on whether to count the radian as a dimension, so it is left out of the comparison. Another
/// angle that only one side counts, as in `cm3/rev` and `cm3`, is refused.
pub fn conversion(from: &Unit, to: &Unit, relative: bool) -> Result<(f64, f64), DimensionError> {
    if from.dimension[..ANGLE] != to.dimension[..ANGLE] {
        let is_like = |symbol| {
            symbols::lookup(symbol).is_some_and(|unit| [from.dimension, to.dimension].contains(&unit.dimension))
        };
        if is_like("K") && (is_like("C") || is_like("F")) {
            return Err(DimensionError::BareDegrees);
        }
        return Err(DimensionError::Different { from: from.si_text(), to: to.si_text() });
    }
    if (from.counts_cycles || to.counts_cycles) && from.dimension[ANGLE] != to.dimension[ANGLE] {
        return Err(DimensionError::TurnsOrRadians);
    }
    let factor = from.factor / to.factor;
    // Two spellings of one unit must leave every bit alone, also when an exporter rounded its factor to single precision.
    let factor = if (factor - 1.0).abs() < 1e-7 { 1.0 } else { factor };
    let is_rate = from.dimension[..ANGLE] == symbols::HERTZ[..ANGLE];
    if is_rate && from.dimension[ANGLE] != to.dimension[ANGLE] {
        return rate_conversion(from, to, factor).map(|factor| (factor, 0.0));
    }
    let is_decimal = (factor.log10() - factor.log10().round()).abs() < 1e-7;
    let is_turn = |unit: &Unit| unit.dimension[ANGLE] != 0 && (unit.factor / std::f64::consts::TAU - 1.0).abs() < 1e-7;
    let is_plain_angle = from.dimension[..ANGLE] == [0; ANGLE] && !is_turn(from) && !is_turn(to);
    if from.dimension[ANGLE] != to.dimension[ANGLE] && !is_decimal && !is_plain_angle {
        return Err(DimensionError::Angle);
    }
    Ok((factor, if relative { 0.0 } else { (from.offset - to.offset) / to.factor }))
}

/// Between an angular speed and a plain rate. `1/min` on a shaft counts revolutions, and `1/s` beside `rad/s` is the
/// same unit with the radian left out.
fn rate_conversion(from: &Unit, to: &Unit, factor: f64) -> Result<f64, DimensionError> {
    let from_is_plain = from.dimension[ANGLE] == 0;
    let plain = if from_is_plain { from } else { to };
    if plain.is_per_minute() {
        let factor = if from_is_plain { factor * std::f64::consts::TAU } else { factor / std::f64::consts::TAU };
        return Ok(if (factor - 1.0).abs() < 1e-7 { 1.0 } else { factor });
    }
    // A factor that holds π already counts radians: FMUs declare rpm as 0.1047 per second.
    let counts_radians =
        [std::f64::consts::TAU / 60.0, 1f64.to_radians()].iter().any(|f| (plain.factor / f - 1.0).abs() < 1e-7);
    if factor == 1.0 || counts_radians { Ok(factor) } else { Err(DimensionError::TurnsOrRadians) }
}
