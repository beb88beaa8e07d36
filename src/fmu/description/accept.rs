//! Fits a workflow's value to a variable, or says why it does not fit.

use super::{Description, Type, Variable};
use crate::fmu::Value;
use crate::words;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct ValueError(pub String);

impl Description {
    /// The value in the type of the variable or array element `name`. `parameters` size the arrays.
    pub fn accept(&self, name: &str, value: &Value, parameters: &[(String, Value)]) -> Result<Value, ValueError> {
        match self.locate(name, parameters) {
            Some((variable, Some(_))) => variable.accept_scalar(value),
            Some((variable, None)) => variable.accept_sized(value, &self.sizes(variable, parameters)),
            None => Err(ValueError("the FMU has no such variable".into())),
        }
    }
}

impl Variable {
    fn accept_sized(&self, value: &Value, sizes: &[usize]) -> Result<Value, ValueError> {
        if sizes.is_empty() {
            return self.accept_scalar(value);
        }
        let total = sizes.iter().copied().fold(1, usize::saturating_mul);
        let mut flat = Vec::new();
        let fits = flatten(value, sizes, &mut flat) || {
            flat.clear();
            flatten(value, &[total], &mut flat)
        };
        if !fits {
            let shape = sizes.iter().map(usize::to_string).collect::<Vec<_>>().join("x");
            let values = words::count(total, "value");
            return Err(ValueError(format!(
                "it is an array of shape {shape}, so it takes a list of {values} in row order, not {value}"
            )));
        }
        flat.into_iter().map(|element| self.accept_scalar(element)).collect::<Result<_, _>>().map(Value::List)
    }

    fn accept_scalar(&self, value: &Value) -> Result<Value, ValueError> {
        let fitted = self.convert(value).map_err(|wanted| ValueError(format!("it takes {wanted}, not {value}")))?;
        // Some exporters give a start value outside the range that they declare.
        let is_start = self.start.as_ref().is_some_and(|start| start.elements().contains(&fitted));
        match (fitted.number().filter(|_| !is_start), self.min, self.max) {
            (Some(number), Some(min), _) if number < min => {
                Err(ValueError(format!("{value} is below the FMU's minimum of {}", Value::Real(min))))
            }
            (Some(number), _, Some(max)) if number > max => {
                Err(ValueError(format!("{value} is above the FMU's maximum of {}", Value::Real(max))))
            }
            _ => Ok(fitted),
        }
    }

    /// The value in this variable's type, or else what would be taken.
    fn convert(&self, value: &Value) -> Result<Value, String> {
        match (self.ty, value) {
            (Type::Float64 | Type::Float32, _) => {
                let number = value.number().filter(|number| !number.is_nan() && !matches!(value, Value::Boolean(_)));
                match number.ok_or("a number")? {
                    number if self.ty == Type::Float32 && number.is_finite() && (number as f32).is_infinite() => {
                        Err("a number that fits in 32 bits".into())
                    }
                    number => Ok(Value::Real(number)),
                }
            }
            (Type::Boolean | Type::Clock, Value::Boolean(_)) => Ok(value.clone()),
            (Type::Clock, _) => match value.whole().and_then(|ticks| u32::try_from(ticks).ok()) {
                Some(ticks) => Ok(Value::Integer(ticks.into())),
                None => Err("a running count of ticks".into()),
            },
            (Type::Boolean, _) => match value.whole() {
                Some(whole @ 0..=1) => Ok(Value::Boolean(whole == 1)),
                _ => Err("true or false".into()),
            },
            (Type::String, Value::Text(text)) if !text.contains('\0') => Ok(value.clone()),
            (Type::String, _) => Err("a text in quotes, without a zero character".into()),
            (Type::Binary, Value::Text(hex)) if hex.len() % 2 == 0 && hex.bytes().all(|b| b.is_ascii_hexdigit()) => {
                Ok(Value::Text(hex.to_ascii_lowercase()))
            }
            (Type::Binary, _) => Err("pairs of hexadecimal digits in quotes".into()),
            (Type::Enumeration, _) if !self.items.is_empty() => {
                let is_meant = |(name, number): &&(String, i64)| {
                    matches!(value, Value::Text(text) if text == name) || value.whole() == Some((*number).into())
                };
                self.items.iter().find(is_meant).map(|(_, number)| Value::Integer(*number)).ok_or_else(|| {
                    let items = self.items.iter().map(|(name, number)| format!("`{name}` ({number})"));
                    format!("one of {}", words::list(items))
                })
            }
            (integer, _) => {
                let (low, high) = integer.range().unwrap_or_default();
                match value.whole().filter(|whole| (low..=high).contains(whole)) {
                    Some(whole) if integer == Type::UInt64 => Ok(Value::Unsigned(whole as u64)),
                    Some(whole) => Ok(Value::Integer(whole as i64)),
                    None => Err(format!("a whole number from {low} to {high}")),
                }
            }
        }
    }
}

/// Appends the scalars of `value` to `flat`, and says whether it is nested to these sizes.
fn flatten<'a>(value: &'a Value, sizes: &[usize], flat: &mut Vec<&'a Value>) -> bool {
    match (value, sizes.split_first()) {
        (Value::List(elements), Some((size, inner))) => {
            *size == elements.len() && elements.iter().all(|element| flatten(element, inner, flat))
        }
        (Value::List(_), None) | (_, Some(_)) => false,
        (scalar, None) => {
            flat.push(scalar);
            true
        }
    }
}
