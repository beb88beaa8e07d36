//! The values and units of an SSV file, the parameter set of the SSP standard.

use std::collections::HashMap;

use roxmltree::Node;

use super::Measure;
use crate::fmu::Value;
use crate::fmu::xml::{self, child, children, listed};
use crate::table::units::{BASE_SYMBOLS, Unit};

/// The units that a file defines.
#[derive(Clone, Default)]
pub struct Units(HashMap<String, Unit>);

impl Units {
    pub fn of(node: Node<'_, '_>) -> Self {
        Self::default().and_those_of(node)
    }

    pub fn and_those_of(mut self, node: Node<'_, '_>) -> Self {
        let defined = |unit: Node<'_, '_>| {
            let base = child(unit, "BaseUnit")?;
            let dimension = BASE_SYMBOLS.map(|symbol| number(base, symbol, 0.0).map_or(0, |exponent| exponent as i32));
            let (factor, offset) =
                (number(base, "factor", 1.0).ok().filter(|factor| *factor != 0.0)?, number(base, "offset", 0.0).ok()?);
            let name = unit.attribute("name")?;
            Some((name.to_owned(), Unit::new(dimension, factor, offset).called(name)))
        };
        self.0.extend(listed(node, "Units", "Unit").filter_map(defined));
        self
    }

    pub fn measure(&self, name: Option<&str>) -> Option<Measure> {
        let name = name.filter(|name| !name.trim().is_empty())?;
        let bare = name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name);
        Some(Measure::declared(Some(bare.to_owned()), self.0.get(name)))
    }
}

pub fn number(node: Node<'_, '_>, attribute: &str, default: f64) -> Result<f64, String> {
    let Some(text) = node.attribute(attribute) else { return Ok(default) };
    let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| format!("{attribute}=\"{text}\" is not a number; write it with a decimal point"))
}

/// A parameter's value, or why that cannot be read, and its unit.
pub fn quantity_of(parameter: Node<'_, '_>, units: &Units) -> (Result<Value, String>, Option<Measure>) {
    let typed = parameter
        .children()
        .find(|own| own.is_element() && !matches!(own.tag_name().name(), "Annotations" | "Dimension"));
    let is_array = child(parameter, "Dimension").is_some();
    let value = typed.map_or_else(|| Err("it has no value".into()), |typed| value_of(typed, is_array));
    (value, units.measure(typed.and_then(|typed| typed.attribute("unit"))))
}

fn value_of(typed: Node<'_, '_>, is_array: bool) -> Result<Value, String> {
    let kind = typed.tag_name().name();
    let is_text = matches!(kind, "String" | "Enumeration" | "Binary");
    let texts: Vec<&str> = match typed.attribute("value") {
        Some(text) if is_text => vec![text],
        Some(text) => text.split_whitespace().collect(),
        None => children(typed, "Value").filter_map(|element| element.attribute("value")).collect(),
    };
    let element = |text: &&str| {
        let value = match kind {
            _ if is_text => Some(Value::Text((*text).to_owned())),
            "Real" | "Float64" | "Float32" => text.parse().ok().map(Value::Real),
            "Boolean" => truth(text).map(Value::Boolean),
            _ => whole(text),
        };
        value.ok_or_else(|| format!("`{text}` is no {kind}"))
    };
    let mut elements: Vec<Value> = texts.iter().map(element).collect::<Result<_, _>>()?;
    match elements.len() {
        0 => Err("it has no value".into()),
        1 if !is_array => Ok(elements.remove(0)),
        _ => Ok(Value::List(elements)),
    }
}

/// Hand-written parameter files also have `True`.
pub fn truth(text: &str) -> Option<bool> {
    xml::truth(&text.trim().to_lowercase())
}

pub fn whole(text: &str) -> Option<Value> {
    text.trim().parse().map(Value::Integer).or_else(|_| text.trim().parse().map(Value::Unsigned)).ok()
}
