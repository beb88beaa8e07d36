//! The value of a parameter, as a workflow gives it and as an FMU holds it.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::table::{Kind, Texts};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Real(f64),
    /// Also an enumeration.
    Integer(i64),
    Unsigned(u64),
    Boolean(bool),
    /// Also binary data, as hexadecimal digits.
    Text(String),
    /// An array. Once a variable has accepted it, it is flat and in row order.
    List(Vec<Value>),
}

impl Value {
    /// The value as a number, if it is one. A Boolean is 0 or 1.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Real(real) => Some(real),
            Self::Integer(integer) => Some(integer as f64),
            Self::Unsigned(unsigned) => Some(unsigned as f64),
            Self::Boolean(truth) => Some(f64::from(u8::from(truth))),
            // As `to_json` writes it.
            Self::Text(ref text) if text == "inf" || text == "-inf" => text.parse().ok(),
            Self::Text(_) | Self::List(_) => None,
        }
    }

    /// The exact value, if it is a whole number.
    pub(super) fn whole(&self) -> Option<i128> {
        match *self {
            Self::Integer(integer) => Some(integer.into()),
            Self::Unsigned(unsigned) => Some(unsigned.into()),
            Self::Real(real) if real.fract() == 0.0 => Some(real as i128),
            _ => None,
        }
    }

    /// The elements of a flat list, or else the value itself.
    pub fn elements(&self) -> &[Self] {
        match self {
            Self::List(elements) => elements,
            scalar => std::slice::from_ref(scalar),
        }
    }

    /// A scalar as a cell of a column of this kind.
    pub fn cell(&self, kind: Kind, texts: &mut Texts) -> f64 {
        match (self, kind, self.whole()) {
            (Self::Text(text), ..) => texts.cell(text),
            (_, Kind::Int64 | Kind::UInt64, Some(whole)) => f64::from_bits(whole as u64),
            _ => kind.cell(self.number().unwrap_or(0.0)),
        }
    }

    /// A value as a workflow file gives it, which is `None` for `null`.
    pub fn from_json(written: &Json) -> Result<Option<Self>, String> {
        Ok(Some(match written {
            Json::Null => return Ok(None),
            Json::Bool(flag) => Self::Boolean(*flag),
            Json::String(text) => Self::Text(text.clone()),
            Json::Number(number) => (number.as_i64().map(Self::Integer).or(number.as_u64().map(Self::Unsigned)))
                .unwrap_or(Self::Real(number.as_f64().unwrap_or_default())),
            Json::Array(items) => {
                let element =
                    |item| Self::from_json(item)?.ok_or("a list cannot hold `null`; give every element".to_owned());
                Self::List(items.iter().map(element).collect::<Result<_, _>>()?)
            }
            Json::Object(_) => {
                return Err("it takes a value, not a mapping; write a nested name with dots, as `bus.x: 1`".into());
            }
        }))
    }

    /// JSON has no infinity, so that becomes text.
    pub fn to_json(&self) -> Json {
        match self {
            Self::Real(real) if real.is_finite() => (*real).into(),
            Self::Real(_) => self.to_string().into(),
            Self::Integer(integer) => (*integer).into(),
            Self::Unsigned(unsigned) => (*unsigned).into(),
            Self::Boolean(truth) => (*truth).into(),
            Self::Text(text) => text.as_str().into(),
            Self::List(elements) => elements.iter().map(Self::to_json).collect(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Real(real) if *real != 0.0 && !(1e-5..1e16).contains(&real.abs()) => write!(f, "{real:e}"),
            Self::Real(real) => real.fmt(f),
            Self::Integer(integer) => integer.fmt(f),
            Self::Unsigned(unsigned) => unsigned.fmt(f),
            Self::Boolean(truth) => truth.fmt(f),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::List(elements) => {
                write!(f, "[{}]", elements.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
        }
    }
}
