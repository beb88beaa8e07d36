//! Exact time. Rows sit on a grid of fractions, so no rounding error builds up over a run.

use std::borrow::Cow;
use std::fmt;

use num_integer::gcd;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The most steps that a run may have.
pub const MAX_STEPS: u64 = 10_000_000_000;

/// A table's time within this fraction of a step of a row's time is that time, written with a rounding error.
pub const TABLE_SLACK: f64 = 1e-6;

/// How far a script's floating-point arithmetic takes a time from what it means, as a part of that time.
const ROUNDING: f64 = 4.0 * f64::EPSILON;

/// A time or a duration as the user wrote it: a decimal, or a fraction such as `1/60`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seconds {
    numerator: i128,
    denominator: i128,
}

impl Seconds {
    pub const ZERO: Self = Self { numerator: 0, denominator: 1 };
    pub const ONE: Self = Self { numerator: 1, denominator: 1 };

    /// The decimal with the fewest digits that reads as `value`.
    pub fn from_decimal(value: f64) -> Option<Self> {
        let text = value.to_string();
        let (whole, decimals) = text.split_once('.').unwrap_or((&text, ""));
        Self::reduced(format!("{whole}{decimals}").parse().ok()?, 10_i128.checked_pow(decimals.len() as u32)?)
    }

    /// What another tool meant by `value`: 0.1 by 0.10000000000000001, and 1/60 by 0.016666666666666666.
    pub fn meant_by(value: f64) -> Option<Self> {
        let rounded = |digits: usize| format!("{value:.*e}", digits - 1).parse::<f64>().ok();
        let fraction = |numerator: i32| {
            let fraction = Self::reduced(numerator.into(), (f64::from(numerator) / value).round() as i32 as i128)?;
            ((fraction.value() / value - 1.0).abs() < 1e-13).then_some(fraction)
        };
        let is_long = rounded(9) != rounded(13);
        is_long.then(|| (1..=2000).find_map(fraction)).flatten().or_else(|| Self::from_decimal(rounded(13)?))
    }

    /// This time, `steps` steps later.
    pub fn after(self, steps: u64, step: Self) -> Option<Self> {
        let later = step.numerator.checked_mul(steps.into())?.checked_mul(self.denominator)?;
        let numerator = self.numerator.checked_mul(step.denominator)?.checked_add(later)?;
        Self::reduced(numerator, self.denominator.checked_mul(step.denominator)?)
    }

    /// The longest step of which both are whole multiples.
    pub fn common_divisor(self, other: Self) -> Option<Self> {
        let denominator = (self.denominator / gcd(self.denominator, other.denominator)).checked_mul(other.denominator);
        Self::reduced(gcd(self.numerator, other.numerator), denominator?)
    }

    fn reduced(numerator: i128, denominator: i128) -> Option<Self> {
        let common = gcd(numerator, denominator);
        (denominator > 0).then(|| Self { numerator: numerator / common, denominator: denominator / common })
    }

    pub fn value(self) -> f64 {
        nearest_float(self.numerator, self.denominator)
    }

    pub fn over(self, divisor: Self) -> Option<Self> {
        Self::reduced(
            self.numerator.checked_mul(divisor.denominator)?,
            self.denominator.checked_mul(divisor.numerator)?,
        )
    }

    /// How many times `part` goes into this, if it does so but for the rounding of a division.
    pub fn whole_multiple_of(self, part: Self) -> Option<u64> {
        let ratio = self.over(part)?.value();
        (ratio >= 0.0 && (ratio - ratio.round()).abs() <= ROUNDING * ratio).then_some(ratio.round() as u64)
    }
}

impl Default for Seconds {
    fn default() -> Self {
        Self::ZERO
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if Self::from_decimal(self.value()) == Some(*self) {
            self.value().fmt(f)
        } else {
            write!(f, "{}/{}", self.numerator, self.denominator)
        }
    }
}

impl Serialize for Seconds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match Self::from_decimal(self.value()) {
            Some(decimal) if decimal == *self => serializer.serialize_f64(self.value()),
            _ => serializer.collect_str(self),
        }
    }
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = serde_json::Value::deserialize(deserializer)?;
        let decimal = |text: &str| Self::from_decimal(text.trim().parse().ok()?);
        let seconds = match &written {
            serde_json::Value::String(text) => match text.split_once('/') {
                Some((above, below)) => decimal(above).zip(decimal(below)).and_then(|(above, below)| above.over(below)),
                None => decimal(text),
            },
            other => other.as_f64().and_then(Self::from_decimal),
        };
        let hint = "write seconds as a plain number, such as 0.1, or as a fraction, such as 1/60";
        seconds.ok_or_else(|| de::Error::custom(format!("{written} is not a usable time; {hint}")))
    }
}

impl JsonSchema for Seconds {
    fn schema_name() -> Cow<'static, str> {
        "Seconds".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"description": "Seconds, as a number or a fraction such as 1/60", "type": ["number", "string"]})
    }
}

/// Evenly spaced instants: number `k` is at `(start + k * step) / per_second`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grid {
    start: i128,
    step: i128,
    per_second: i128,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum GridError {
    #[error("the step must be greater than 0")]
    Step,
    #[error("the stop time must be later than the start time")]
    Order,
    #[error("the stop time is not a whole number of steps of {step} s after the start; use {below} or {above}")]
    OffGrid { step: Seconds, below: f64, above: f64 },
    #[error("the run would have more than {MAX_STEPS} steps; use a longer step or an earlier stop time")]
    TooLong,
    #[error("the times have too many digits to be kept exact; round them, or write a fraction such as 1/60")]
    Digits,
}

impl Grid {
    /// Far enough below `i128::MAX` to leave room for sub-steps and for [`nearest_float`].
    const LIMIT: i128 = 1 << 100;

    /// The grid from `start` to `stop`, and its number of steps.
    pub fn new(start: Seconds, stop: Seconds, step: Seconds) -> Result<(Self, u64), GridError> {
        if step.numerator <= 0 {
            return Err(GridError::Step);
        }
        let common = |a: i128, b: i128| (a / gcd(a, b)).checked_mul(b).filter(|&multiple| multiple < Self::LIMIT);
        let ticks = |time: Seconds, per_second: i128| {
            let ticks = time.numerator.checked_mul(per_second / time.denominator);
            ticks.filter(|ticks| ticks.abs() < Self::LIMIT).ok_or(GridError::Digits)
        };
        let per_second = common(start.denominator, step.denominator).ok_or(GridError::Digits)?;
        let grid = Self { start: ticks(start, per_second)?, step: ticks(step, per_second)?, per_second };
        let finer = common(per_second, stop.denominator).ok_or(GridError::Digits)?;
        let (length, stride) = (ticks(stop, finer)? - ticks(start, finer)?, ticks(step, finer)?);
        if length <= 0 {
            return Err(GridError::Order);
        }
        // Never more than a table's time may be off, so that far from 0 a part of a step is still refused.
        let rounding = ROUNDING * start.value().abs().max(stop.value().abs()) / step.value();
        let slack = (rounding.min(TABLE_SLACK) * stride as f64) as i128;
        let steps = u64::try_from((length + slack) / stride).ok();
        let steps = steps.filter(|&steps| steps <= MAX_STEPS).ok_or(GridError::TooLong)?;
        if steps == 0 || length - i128::from(steps) * stride > slack {
            return Err(GridError::OffGrid { step, below: grid.time(steps), above: grid.time(steps + 1) });
        }
        Ok((grid, steps))
    }

    #[inline]
    pub fn time(&self, index: u64) -> f64 {
        nearest_float(self.start + i128::from(index) * self.step, self.per_second)
    }

    /// The length of `steps` steps.
    pub fn length(&self, steps: u64) -> f64 {
        nearest_float(i128::from(steps) * self.step, self.per_second)
    }

    /// The grid with each step cut into `parts`, at most [`Rate::LIMIT`].
    pub fn divided(&self, parts: u64) -> Self {
        let parts = i128::from(parts);
        Self { start: self.start * parts, step: self.step, per_second: self.per_second * parts }
    }
}

/// A module's step against the workflow's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rate {
    Same,
    /// One step of the module spans this many rows.
    Slower(u64),
    /// The module takes this many steps per row.
    Faster(u64),
}

impl Rate {
    pub const LIMIT: u64 = 10_000_000;

    pub fn of(module: Option<Seconds>, workflow: Seconds) -> Option<Self> {
        let module = module.unwrap_or(workflow);
        match (module.whole_multiple_of(workflow), workflow.whole_multiple_of(module)) {
            (Some(1), _) => Some(Self::Same),
            (Some(rows @ 2..=Self::LIMIT), _) => Some(Self::Slower(rows)),
            (_, Some(parts @ 2..=Self::LIMIT)) => Some(Self::Faster(parts)),
            _ => None,
        }
    }

    /// The rows from one reading of the module's inputs to the next.
    #[inline]
    pub fn rows(self) -> u64 {
        if let Self::Slower(rows) = self { rows } else { 1 }
    }

    /// The module's steps in a run of `steps`.
    pub fn steps(self, steps: u64) -> u64 {
        match self {
            Self::Same => steps,
            Self::Slower(rows) => steps / rows,
            Self::Faster(parts) => steps * parts,
        }
    }
}

/// The fraction, rounded once.
#[inline]
fn nearest_float(numerator: i128, denominator: i128) -> f64 {
    const EXACT: u128 = 1 << f64::MANTISSA_DIGITS;
    if numerator.unsigned_abs() <= EXACT && denominator as u128 <= EXACT {
        return numerator as i64 as f64 / denominator as i64 as f64;
    }
    let (dividend, divisor) = (numerator.unsigned_abs(), denominator as u128);
    let (mut quotient, mut remainder, mut exponent) = (dividend / divisor, dividend % divisor, 0);
    while remainder != 0 && quotient < 4 * EXACT {
        remainder *= 2;
        quotient = 2 * quotient + u128::from(remainder >= divisor);
        remainder %= divisor;
        exponent -= 1;
    }
    // The lowest bit lies beyond the precision of an `f64`, where it only breaks what would look like a tie.
    let magnitude = (quotient | u128::from(remainder != 0)) as f64 * 2_f64.powi(exponent);
    if numerator < 0 { -magnitude } else { magnitude }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn seconds(text: &str) -> Seconds {
        serde_json::from_value(text.into()).unwrap()
    }

    fn grid(start: &str, stop: &str, step: &str) -> Result<(Grid, u64), GridError> {
        Grid::new(seconds(start), seconds(stop), seconds(step))
    }

    #[test]
    fn rows_are_rounded_once() {
        let (tenths, steps) = grid("0", "596", "0.1").unwrap();
        assert_eq!((tenths.time(3), steps), (0.3, 5960));
        assert_eq!(grid("0", "1800", "0.04").unwrap().0.time(6399), 255.96);
        assert_eq!(grid("-0.2", "1", "1/60").unwrap().0.time(42), 0.5);
        assert_eq!(tenths.divided(4).time(7), 0.175);
    }

    #[test]
    fn another_tools_number_is_the_decimal_or_fraction_that_it_stands_for() {
        for (value, meant) in
            [(0.1 + 0.2, "0.3"), (0.0166667, "0.0166667"), (1001.0 / 30000.0, "1001/30000"), (-2.5, "-2.5")]
        {
            assert_eq!(Seconds::meant_by(value), Some(seconds(meant)));
        }
        for rate in 1..2000 {
            assert_eq!(Seconds::meant_by(1.0 / f64::from(rate)), Some(seconds(&format!("1/{rate}"))));
        }
        assert_eq!(Seconds::meant_by(f64::NAN), None);
    }

    #[test]
    fn a_step_that_was_divided_out_in_floating_point_fits() {
        let written = |value: f64| Seconds::from_decimal(value).unwrap();
        for (stop, steps) in itertools::iproduct!([0.45, 596.3, std::f64::consts::PI], 1..300_u32) {
            let step = stop / f64::from(steps);
            assert_eq!(Grid::new(Seconds::ZERO, written(stop), written(step)).map(|it| it.1), Ok(steps.into()));
            assert_eq!(Rate::of(Some(written(3.0 * step)), written(step)), Some(Rate::Slower(3)));
        }
        assert!(matches!(grid("0", "1", "0.0166667"), Err(GridError::OffGrid { .. })));
        assert!(matches!(grid("1e15", "1000000000000001.5", "1"), Err(GridError::OffGrid { .. })));
    }

    #[test]
    fn bad_grids_are_refused() {
        let off_grid = GridError::OffGrid { step: seconds("0.3"), below: 0.9, above: 1.2 };
        assert_eq!(grid("0", "1", "0.3"), Err(off_grid));
        assert_eq!(grid("0", "1", "0"), Err(GridError::Step));
        assert_eq!(grid("1", "1", "0.1"), Err(GridError::Order));
        assert_eq!(grid("0", "1000", "1e-12"), Err(GridError::TooLong));
        assert_eq!(grid("0", "1e30", "1e-30"), Err(GridError::Digits));
    }

    #[test]
    fn long_fractions_round_as_the_decimal_parser_does() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for _ in 0..5000 {
            let numerator = i128::from(random.random::<i64>()) << random.random_range(0..30);
            let decimals = random.random_range(0..30);
            let expected: f64 = format!("{numerator}e-{decimals}").parse().unwrap();
            assert_eq!(nearest_float(numerator, 10_i128.pow(decimals)), expected);
        }
    }

    #[test]
    fn a_module_step_is_a_multiple_or_a_divisor() {
        let rates =
            ["0.1", "0.3", "0.025", "0.15", "0", "-0.1"].map(|step| Rate::of(Some(seconds(step)), seconds("0.1")));
        assert_eq!(rates, [Some(Rate::Same), Some(Rate::Slower(3)), Some(Rate::Faster(4)), None, None, None]);
    }
}
