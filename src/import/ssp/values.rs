//! Parameter values, their units, and the transformations on their way.

use roxmltree::Node;

use super::files::XmlPosition;
use crate::fmu::xml::{self, child, children, listed};
use crate::fmu::{Description, Value, Variable};
pub use crate::workflow::ssv::Units;
use crate::workflow::ssv::{number, quantity_of, truth, whole};
use crate::workflow::{Measure, Scale};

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
