//! A signal's unit, and the scale that takes it to another.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::fmu::{Port, Value, Variable};
use crate::table::units::{self, DimensionError, Unit};

/// `factor * value + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    pub factor: f64,
    pub offset: f64,
}

impl Scale {
    pub const IDENTITY: Self = Self { factor: 1.0, offset: 0.0 };

    #[inline]
    pub fn apply(self, value: f64) -> f64 {
        self.factor * value + self.offset
    }

    pub fn then(self, next: Self) -> Self {
        Self { factor: next.factor * self.factor, offset: next.apply(self.offset) }
    }

    /// Scales a number or an array, and rounds to 15 digits, so that -40 degC meets a `min` of 233.15 K.
    pub fn apply_to(self, value: &Value) -> Result<Value, String> {
        match value {
            _ if self == Self::IDENTITY => Ok(value.clone()),
            Value::List(elements) => {
                elements.iter().map(|element| self.apply_to(element)).collect::<Result<_, _>>().map(Value::List)
            }
            _ => value
                .number()
                .map(|number| Value::Real(format!("{:.14e}", self.apply(number)).parse().unwrap_or(f64::NAN)))
                .ok_or_else(|| format!("{value} cannot be scaled")),
        }
    }
}

/// What is known of a signal's unit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measure {
    pub text: Option<String>,
    unit: Option<Unit>,
    /// Whether `unit` is its file's own definition, and not just what the name commonly means.
    is_defined: bool,
    /// Whether it is a difference. Only an FMU says so; a table or an SSP connector leaves it open.
    relative: Option<bool>,
    /// Whether it is a product of declared units, in which an angle may be left over.
    is_product: bool,
}

impl Measure {
    pub fn of_port(port: &Port) -> Self {
        Self { relative: Some(port.relative), ..Self::declared(port.unit.clone(), port.base_unit.as_ref()) }
    }

    pub fn of_variable(variable: &Variable) -> Self {
        Self { relative: Some(variable.relative), ..Self::declared(variable.unit.clone(), variable.base_unit.as_ref()) }
    }

    /// A unit that its file may define itself.
    pub fn declared(text: Option<String>, base: Option<&Unit>) -> Self {
        let named = Self::of_text(text);
        Self { unit: base.copied().or(named.unit), is_defined: base.is_some(), ..named }
    }

    pub fn of_text(text: Option<String>) -> Self {
        let text = text.filter(|text| !text.trim().is_empty());
        Self { unit: text.as_deref().and_then(Unit::parse), text, ..Self::default() }
    }

    pub fn seconds() -> Self {
        Self::of_text(Some("s".into()))
    }

    /// Of units with their exponents. That of none is a pure number.
    pub fn product(factors: &[(Self, i32)]) -> Self {
        if let [(only, 1)] = factors {
            return only.clone();
        }
        let power = |(unit, exponent): &(Self, i32)| {
            let name = unit.to_string();
            let name = if name.chars().all(|it| it.is_alphabetic() || it == '%') { name } else { format!("({name})") };
            if exponent.abs() == 1 { name } else { format!("{name}{}", exponent.abs()) }
        };
        let above = factors.iter().filter(|(_, exponent)| *exponent > 0).map(power).join(".");
        let below = factors.iter().filter(|(_, exponent)| *exponent < 0).map(power);
        let text = [if above.is_empty() { "1".into() } else { above }].into_iter().chain(below).join("/");
        let units: Option<Vec<_>> = factors.iter().map(|(own, exponent)| Some((own.unit?, *exponent))).collect();
        let unit = units.and_then(|units| Unit::product(&units));
        Self { text: Some(text), unit, is_defined: true, relative: None, is_product: true }
    }

    /// A name under which a port takes its numbers unchanged. That of a product cancels an angle that is left over.
    pub fn port_name(&self) -> Option<String> {
        let left_over =
            self.unit.filter(|unit| self.is_product && unit.without_angle().is_some()).map_or(0, |unit| unit.angle());
        self.text.as_ref().map(|text| if left_over == 0 { text.clone() } else { format!("{text}/rad{left_over}") })
    }

    pub fn unit(&self) -> Option<Unit> {
        self.unit
    }

    /// Whether it is known to have no dimension.
    pub fn is_pure(&self) -> bool {
        self.unit.is_some_and(|unit| unit.dimension == [0; 8])
    }

    pub fn is_difference(&self) -> bool {
        self.relative == Some(true)
    }

    /// Whether a difference in it may convert otherwise than an absolute value.
    pub fn may_have_offset(&self) -> bool {
        self.unit.is_some_and(|unit| unit.is_temperature() || unit.offset != 0.0)
    }

    /// As the unit of a difference, or of an absolute value.
    pub fn with_role(self, is_difference: bool) -> Self {
        Self { relative: Some(is_difference), ..self }
    }

    pub fn without_role(self) -> Self {
        Self { relative: None, ..self }
    }

    /// Whether its name says all that is known of it.
    pub fn is_told_by_name(&self) -> bool {
        let named = Self::of_text(self.text.clone()).unit;
        let is_alike = self.unit.zip(named).map_or(self.unit == named, |(own, named)| own.is_like(&named));
        is_alike && !self.is_product && !self.is_difference()
    }

    /// This unit, for a value that comes from `source`: a difference stays one.
    pub fn fed_by(self, source: Option<&Self>) -> Self {
        Self { relative: self.relative.or(source.and_then(|source| source.relative)), ..self }
    }

    /// The conversion to `target`, or `None` when either unit is absent or unknown.
    pub fn conversion(&self, target: &Self) -> Result<Option<Scale>, DimensionError> {
        let is_same_name = self.text.is_some() && self.text == target.text;
        let Some((from, to)) = self.unit.zip(target.unit) else { return Ok(is_same_name.then_some(Scale::IDENTITY)) };
        if is_same_name && (!self.is_defined || !target.is_defined || from.may_be(&to)) {
            return Ok(Some(Scale::IDENTITY));
        }
        let relative = [self.relative, target.relative];
        let convert = |from, to| units::conversion(&from, &to, relative.contains(&Some(true)));
        let plain = |measure: &Self, unit: Unit| unit.without_angle().filter(|_| measure.is_product).unwrap_or(unit);
        let (factor, offset) = match convert(from, to) {
            Err(DimensionError::Angle) => convert(plain(self, from), plain(target, to)),
            other => other,
        }?;
        if relative.contains(&Some(true)) && relative.contains(&Some(false)) && from.offset != to.offset {
            return Err(DimensionError::RelativeAndAbsolute);
        }
        Ok(Some(Scale { factor, offset }))
    }

    /// Whether both are declared, and one number means something else in each, as far as is known.
    pub fn differs_from(&self, other: &Self) -> bool {
        self.text.is_some() && other.text.is_some() && self.conversion(other) != Ok(Some(Scale::IDENTITY))
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text.as_deref().unwrap_or("no unit"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(name: &str) -> Measure {
        Measure::of_text(Some(name.into()))
    }

    /// `name`, which its file defines as `factor` times the unit `base`.
    fn defined(name: &str, factor: f64, base: &str) -> Measure {
        let base = Unit::parse(base).unwrap();
        let unit = Unit::new(base.dimension, factor * base.factor, base.offset);
        Measure::declared(Some(name.into()), Some(&unit.called(name)))
    }

    fn convert(value: f64, from: &Measure, to: &Measure) -> Result<f64, DimensionError> {
        from.conversion(to).map(|scale| scale.unwrap().apply(value))
    }

    #[test]
    fn two_definitions_of_one_name_are_two_units() {
        assert_eq!(convert(28.0, &defined("ton", 2000.0, "kg"), &defined("ton", 1000.0, "kg")), Ok(56.0));
        assert!(convert(1.0, &defined("C", 1.0, "A.s"), &defined("C", 1.0, "degC")).is_err());
    }

    #[test]
    fn a_rounded_or_missing_definition_is_the_same_unit() {
        for (from, to) in [
            (defined("kmh", 0.27778, "m/s"), defined("kmh", 1.0 / 3.6, "m/s")),
            (defined("gal", 1.0, "m3"), defined("gal", 3.785, "l")),
            (defined("gal", 1.0, "1"), defined("gal", 3.785, "l")),
            (defined("Hz", 1.0, "rev/s"), defined("Hz", 1.0, "1/s")),
            (named("gal"), defined("gal", 3.785, "l")),
            (named("g"), defined("g", 9.81, "m/s2")),
        ] {
            assert_eq!([convert(3.0, &from, &to), convert(3.0, &to, &from)], [Ok(3.0), Ok(3.0)], "{from}");
        }
    }

    #[test]
    fn hertz_is_no_angular_speed_even_if_both_are_defined_alike() {
        let [hertz, radians] = ["Hz", "rad/s"].map(|name| defined(name, 1.0, "1/s"));
        assert_eq!(convert(50.0, &hertz, &radians), Err(DimensionError::TurnsOrRadians));
    }

    #[test]
    fn a_difference_and_an_absolute_value_do_not_convert_across_an_offset() {
        let of = |name, relative| Measure { relative: Some(relative), ..named(name) };
        for (from, to) in [(false, true), (true, false)] {
            assert_eq!(convert(20.0, &of("degC", from), &of("K", to)), Err(DimensionError::RelativeAndAbsolute));
        }
        assert_eq!(convert(20.0, &of("degC", true), &of("K", true)), Ok(20.0));
        assert_eq!(convert(20.0, &of("degC", false), &of("K", false)), Ok(293.15));
        assert_eq!(convert(20.0, &named("degC"), &of("K", true)), Ok(20.0));
        assert_eq!(convert(2.0, &of("bar", false), &of("Pa", true)), Ok(2e5));
    }
}
