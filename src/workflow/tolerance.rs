//! How far a value may lie from its reference.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::words;

/// An absolute part in the value's unit and a fraction of the reference value, which add.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Tolerance {
    pub abs: f64,
    /// 0.001 for 0.1 %.
    pub rel: f64,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "`{0}` is not a tolerance; write a number that is not negative, with a decimal point and no unit (0.5), a \
     percentage (0.1%), or both (0.5 + 0.1%)"
)]
pub struct ToleranceError(String);

impl Tolerance {
    /// The largest deviation from `reference` that passes.
    pub fn limit(&self, reference: f64) -> f64 {
        self.abs + self.rel * reference.abs()
    }
}

/// One part, as written.
#[derive(Clone, Copy)]
enum Amount {
    Plain(f64),
    /// Already a fraction.
    Percentage(f64),
}

impl Amount {
    fn parse(text: &str) -> Option<Self> {
        let valid = |number: f64| (number.is_finite() && number >= 0.0).then_some(number.abs());
        let text = text.trim();
        let Some(percent) = text.strip_suffix('%').map(str::trim_end) else {
            return valid(text.parse().ok()?).map(Self::Plain);
        };
        // Shifting the point rounds once, where a division by 100 rounds twice.
        let fraction = format!("{percent}e-2").parse().or_else(|_| percent.parse().map(|p: f64| p / 100.0));
        valid(fraction.ok()?).map(Self::Percentage)
    }
}

impl FromStr for Tolerance {
    type Err = ToleranceError;

    /// Reads `0.5`, `0.1%`, `0.5 + 0.1%` and the workflow's `{abs: 0.5, rel: 0.1%}`.
    fn from_str(text: &str) -> Result<Self, ToleranceError> {
        let refusal = || ToleranceError(text.to_owned());
        if text.trim_start().starts_with('{') {
            return super::yaml::value(text).ok_or_else(refusal);
        }
        match Amount::parse(text) {
            Some(Amount::Plain(abs)) => return Ok(Self { abs, rel: 0.0 }),
            Some(Amount::Percentage(rel)) => return Ok(Self { abs: 0.0, rel }),
            None => {}
        }
        let sum = |(plus, _)| match (Amount::parse(&text[..plus])?, Amount::parse(&text[plus + 1..])?) {
            (Amount::Plain(abs), Amount::Percentage(rel)) | (Amount::Percentage(rel), Amount::Plain(abs)) => {
                Some(Self { abs, rel })
            }
            _ => None,
        };
        text.match_indices('+').take(3).find_map(sum).ok_or_else(refusal)
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (abs, percent) = (words::significant(self.abs, 12), words::significant(self.rel * 100.0, 12));
        match (self.abs > 0.0, self.rel > 0.0) {
            (true, true) => write!(formatter, "{abs} + {percent}%"),
            (false, true) => write!(formatter, "{percent}%"),
            (_, false) => write!(formatter, "{abs}"),
        }
    }
}

impl<'de> Deserialize<'de> for Tolerance {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            deserializer.deserialize_any(Written)
        } else {
            <(f64, f64)>::deserialize(deserializer).map(|(abs, rel)| Self { abs, rel })
        }
    }
}

/// Reads any of the forms of a workflow file.
struct Written;

impl<'de> Visitor<'de> for Written {
    type Value = Tolerance;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a tolerance such as 0.5, 0.1% or {abs: 0.5, rel: 0.1%}")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Tolerance, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Tolerance, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Tolerance, E> {
        self.visit_f64(number as f64)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Tolerance, E> {
        self.visit_f64(number as f64)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Tolerance, A::Error> {
        let (mut abs, mut rel) = (None, None);
        while let Some(key) = map.next_key::<String>()? {
            if key != "abs" && key != "rel" {
                return Err(de::Error::unknown_field(&key, &["abs", "rel"]));
            }
            let part: Tolerance = map.next_value()?;
            if key == "rel" {
                // A plain number under `rel` is a fraction.
                rel = Some(part.abs + part.rel);
            } else if part.rel == 0.0 {
                abs = Some(part.abs);
            } else {
                return Err(de::Error::custom("`abs` is a number in the value's unit; a percentage goes under `rel`"));
            }
        }
        if abs.is_none() && rel.is_none() {
            return Err(de::Error::custom("the tolerance is empty; give `abs`, `rel` or both"));
        }
        Ok(Tolerance { abs: abs.unwrap_or(0.0), rel: rel.unwrap_or(0.0) })
    }
}

impl JsonSchema for Tolerance {
    fn schema_name() -> Cow<'static, str> {
        "Tolerance".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let number = json_schema!({"type": "number", "minimum": 0});
        let text = json_schema!({"type": "string", "pattern": "^[0-9.eE+% -]+$"});
        json_schema!({
            "description": "A number in the value's unit, a percentage of the reference value, or both, which add.",
            "anyOf": [number, text, {
                "type": "object",
                "properties": {"abs": {"anyOf": [number, text]}, "rel": {"anyOf": [number, text]}},
                "additionalProperties": false,
                "minProperties": 1
            }]
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_written_form() {
        for (text, abs, rel) in [
            ("2", 2.0, 0.0),
            ("1e-6", 1e-6, 0.0),
            ("0.1%", 0.0, 0.001),
            ("0.7 %", 0.0, 0.007),
            ("1e+1 + 1e+1%", 10.0, 0.1),
            ("{abs: 0.1, rel: 0.2%}", 0.1, 0.002),
            ("{rel: 0.01}", 0.0, 0.01),
        ] {
            let expected = Tolerance { abs, rel };
            assert_eq!(text.parse(), Ok(expected), "{text}");
            assert_eq!(serde_saphyr::from_str::<Tolerance>(text).unwrap(), expected, "{text}");
            assert_eq!(expected.to_string().parse(), Ok(expected), "{text}");
        }
    }

    #[test]
    fn refuses_what_would_pass_everything_or_nothing() {
        for text in ["-1", "-1%", "nan", ".inf", "inf%", "0,5", "%", "{}", "{abs: 1%}", "{ab: 1}", "1 + 2", "2 kWh"] {
            assert!(text.parse::<Tolerance>().is_err(), "{text}");
            assert!(serde_saphyr::from_str::<Tolerance>(text).is_err(), "{text}");
        }
    }

    #[test]
    fn the_parts_add() {
        assert_eq!(Tolerance { abs: 0.5, rel: 0.25 }.limit(-8.0), 2.5);
    }

    #[test]
    fn survives_json_and_postcard() {
        let tolerance = Tolerance { abs: 0.1, rel: 0.002 };
        assert_eq!(serde_json::from_value::<Tolerance>(serde_json::json!(tolerance)).unwrap(), tolerance);
        assert_eq!(postcard::from_bytes::<Tolerance>(&postcard::to_stdvec(&tolerance).unwrap()).unwrap(), tolerance);
    }
}
