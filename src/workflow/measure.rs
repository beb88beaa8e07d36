//! A signal's unit, and the scale that takes it to another.

use std::fmt;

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

    /// A number, or each of an array, on this scale. It is the decimal that was meant: -40 degC must meet a `min` of 233.15 K.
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
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Measure {
    pub text: Option<String>,
    unit: Option<Unit>,
    relative: bool,
}

impl Measure {
    pub fn of_port(port: &Port) -> Self {
        Self { relative: port.relative, ..Self::declared(port.unit.clone(), port.base_unit.as_ref()) }
    }

    pub fn of_variable(variable: &Variable) -> Self {
        Self { relative: variable.relative, ..Self::declared(variable.unit.clone(), variable.base_unit.as_ref()) }
    }

    /// A unit that its file may define itself.
    pub fn declared(text: Option<String>, base: Option<&Unit>) -> Self {
        let named = Self::of_text(text);
        Self { unit: base.copied().or(named.unit), ..named }
    }

    pub fn of_text(text: Option<String>) -> Self {
        let text = text.filter(|text| !text.trim().is_empty());
        Self { unit: text.as_deref().and_then(Unit::parse), text, relative: false }
    }

    /// The conversion to `target`, or `None` when either unit is absent or unknown.
    pub fn conversion(&self, target: &Self) -> Result<Option<Scale>, DimensionError> {
        match (&self.unit, &target.unit) {
            _ if self.text.is_some() && self.text == target.text => Ok(Some(Scale::IDENTITY)),
            (Some(from), Some(to)) => {
                let (factor, offset) = units::conversion(from, to, self.relative || target.relative)?;
                Ok(Some(Scale { factor, offset }))
            }
            _ => Ok(None),
        }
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
