//! Parameter values, their units, and the transformations on their way.

use std::collections::HashMap;

use roxmltree::Node;

use super::files::XmlPosition;
use crate::fmu::xml::{self, child, children, listed};
use crate::fmu::{Description, Value, Variable};
use crate::table::units::{BASE_SYMBOLS, Unit};
use crate::workflow::{Measure, Scale};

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

fn number(node: Node<'_, '_>, attribute: &str, default: f64) -> Result<f64, String> {
    let Some(text) = node.attribute(attribute) else { return Ok(default) };
    let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| format!("{attribute}=\"{text}\" is not a number; write it with a decimal point"))
}

/// What a connection or a mapping does to a value.
#[derive(Clone)]
pub struct Transformation {
    pub converts_units: bool,
    /// Applied after the units are converted.
    pub scale: Scale,
    /// Booleans, integers or items, as text, and what each becomes.
    pub mapping: Vec<(String, String)>,
}

impl Transformation {
    pub const NONE: Self = Self { converts_units: true, scale: Scale::IDENTITY, mapping: Vec::new() };

    pub fn of(node: Node<'_, '_>) -> Result<Self, String> {
        let scale = match child(node, "LinearTransformation") {
            Some(linear) => Scale { factor: number(linear, "factor", 1.0)?, offset: number(linear, "offset", 0.0)? },
            None => Scale::IDENTITY,
        };
        let tables = node.children().filter(|own| own.tag_name().name().ends_with("MappingTransformation"));
        let pair = |entry: Node<'_, '_>| {
            ["source", "target"].map(|end| entry.attribute(end).unwrap_or_default().to_owned()).into()
        };
        let mapping = tables.flat_map(|table| children(table, "MapEntry")).map(pair).collect();
        Ok(Self {
            converts_units: !node.attribute("suppressUnitConversion").and_then(truth).unwrap_or(false),
            scale,
            mapping,
        })
    }

    /// `value` through the mapping. One that it does not list stays as it is.
    pub fn map(&self, value: &Value) -> Value {
        let like = |text: &str| match value {
            Value::Boolean(_) => truth(text).map(Value::Boolean),
            Value::Integer(_) | Value::Unsigned(_) => whole(text),
            _ => Some(Value::Text(text.to_owned())),
        };
        if let Value::List(elements) = value {
            return Value::List(elements.iter().map(|element| self.map(element)).collect());
        }
        let entry = self.mapping.iter().find(|(source, _)| like(source).as_ref() == Some(value));
        entry.and_then(|(_, target)| like(target)).unwrap_or_else(|| value.clone())
    }
}

/// A parameter of a parameter set, on its way to one variable or connector.
#[derive(Clone)]
pub struct Setting {
    /// A value that cannot be read is an error only if it is used.
    pub value: Result<Value, String>,
    pub measure: Option<Measure>,
    pub transformation: Transformation,
    pub place: XmlPosition,
}

impl Setting {
    pub fn of(parameter: Node<'_, '_>, units: &Units, place: XmlPosition) -> Self {
        let (value, measure) = quantity_of(parameter, units);
        Self { value, measure, transformation: Transformation::NONE, place }
    }
}

/// The values of an SSV file for the variables of their names, in those variables' units.
pub fn parameter_values(text: &str, description: &Description) -> Result<Vec<(String, Value)>, String> {
    let document = xml::parse(text).map_err(|error| error.to_string())?;
    let (set, units) = (document.root_element(), Units::of(document.root_element()));
    let named = listed(set, "Parameters", "Parameter")
        .filter_map(|node| Some((node, description.variable(node.attribute("name")?)?)));
    let entry = |(node, variable): (Node<'_, '_>, &Variable)| {
        let (value, measure) = quantity_of(node, &units);
        let scale =
            measure.unwrap_or_default().conversion(&Measure::of_variable(variable)).map_err(|error| error.to_string());
        let value = scale.and_then(|scale| scale.unwrap_or(Scale::IDENTITY).apply_to(&value?));
        Ok((variable.name.clone(), value.map_err(|cause| format!("cannot set `{}`: {cause}", variable.name))?))
    };
    named.map(entry).collect()
}

fn quantity_of(parameter: Node<'_, '_>, units: &Units) -> (Result<Value, String>, Option<Measure>) {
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
fn truth(text: &str) -> Option<bool> {
    xml::truth(&text.trim().to_lowercase())
}

fn whole(text: &str) -> Option<Value> {
    text.trim().parse().map(Value::Integer).or_else(|_| text.trim().parse().map(Value::Unsigned)).ok()
}
