//! Variables as scalar ports: an array `x` gives `x[1]`, `x[2]`, or `x[1,1]`, `x[1,2]` in row order.
//!
//! A clock is a port too. Its value is the number of its ticks so far.

use super::{Causality, Description, Dimension, Type, Variable};
use crate::fmu::Value;
use crate::table::Kind;
use crate::table::units::Unit;

/// The most elements that one array may have.
pub const MAX_ELEMENTS: usize = 10_000_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    pub name: String,
    pub causality: Causality,
    pub ty: Type,
    pub kind: Kind,
    pub unit: Option<String>,
    pub base_unit: Option<Unit>,
    pub relative: bool,
    /// Whether a table that feeds it is interpolated, and not held.
    pub continuous: bool,
    pub start: Option<Value>,
}

impl Description {
    /// The scalar ports of one causality, in the FMU's order. `parameters` may resize arrays.
    pub fn ports(&self, causality: Causality, parameters: &[(String, Value)]) -> Vec<Port> {
        let mut ports = Vec::new();
        for variable in self.variables.iter().filter(|v| v.causality == causality && !v.is_time_based()) {
            let names = self.scalar_names(variable, parameters);
            ports.extend(names.into_iter().enumerate().map(|(element, name)| variable.port(name, element)));
        }
        ports
    }

    /// The scalar port of this name, of any causality. It may be an alias or an element of an array.
    pub fn port(&self, name: &str, parameters: &[(String, Value)]) -> Option<Port> {
        let (variable, element) = self.locate(name, parameters)?;
        let is_scalar = element.is_some() || variable.shape.is_empty();
        is_scalar.then(|| variable.port(name.into(), element.unwrap_or(0)))
    }

    /// The name of the OSMP message that `name` is a part of, or else `name`.
    pub fn whole_name<'a>(&'a self, name: &'a str) -> &'a str {
        let address = self.variable(name).and_then(|part| part.address);
        let is_message = |it: &&Variable| it.address == address && address.is_some_and(|[low, ..]| it.reference == low);
        address.and_then(|_| self.variables.iter().find(is_message)).map_or(name, |message| &message.name)
    }

    /// The variable of this name, or the array that has an element of this name and that element's place in it.
    pub fn locate(&self, name: &str, parameters: &[(String, Value)]) -> Option<(&Variable, Option<usize>)> {
        if let Some(variable) = self.variable(name) {
            return Some((variable, None));
        }
        let (array, indices) = name.strip_suffix(']')?.rsplit_once('[')?;
        let variable = self.variable(array)?;
        let sizes = self.sizes(variable, parameters);
        if indices.split(',').count() != sizes.len() {
            return None;
        }
        let element = indices.split(',').zip(sizes).try_fold(0_usize, |element, (index, size)| {
            let index = index.trim().parse::<usize>().ok().filter(|index| (1..=size).contains(index))?;
            element.checked_mul(size)?.checked_add(index - 1)
        })?;
        Some((variable, Some(element)))
    }

    pub fn sizes(&self, variable: &Variable, parameters: &[(String, Value)]) -> Vec<usize> {
        let size = |dimension: &Dimension| match *dimension {
            Dimension::Fixed(size) => Some(size.into()),
            Dimension::Variable(index) => {
                let sizer = self.variables.get(index)?;
                let given = parameters.iter().rfind(|(name, _)| self.by_name.get(name) == Some(&index));
                given.map(|(_, value)| value).or(sizer.start.as_ref())?.whole()
            }
        };
        variable
            .shape
            .iter()
            .map(|dimension| size(dimension).and_then(|size| size.try_into().ok()).unwrap_or(0))
            .collect()
    }

    /// The number of scalars in a variable.
    pub fn length(&self, variable: &Variable, parameters: &[(String, Value)]) -> usize {
        self.sizes(variable, parameters).into_iter().fold(1, usize::saturating_mul)
    }

    /// The names of a variable's scalars. An array past [`MAX_ELEMENTS`] has none, and cannot be instantiated.
    pub(in crate::fmu) fn scalar_names(&self, variable: &Variable, parameters: &[(String, Value)]) -> Vec<String> {
        if variable.shape.is_empty() {
            return vec![variable.name.clone()];
        }
        let sizes = self.sizes(variable, parameters);
        let name = |mut element: usize| {
            let mut indices = Vec::new();
            for size in sizes.iter().rev() {
                indices.insert(0, (element % size + 1).to_string());
                element /= size;
            }
            format!("{}[{}]", variable.name, indices.join(","))
        };
        let length = self.length(variable, parameters);
        if length > MAX_ELEMENTS { Vec::new() } else { (0..length).map(name).collect() }
    }
}

impl Variable {
    /// One element's start value. A single value stands for all elements.
    pub(in crate::fmu) fn start_of(&self, element: usize) -> Option<&Value> {
        match self.start.as_ref()?.elements() {
            [all] => Some(all),
            each => each.get(element),
        }
    }

    fn port(&self, name: String, element: usize) -> Port {
        Port {
            name,
            causality: self.causality,
            ty: self.ty,
            kind: self.ty.kind(),
            unit: self.unit.clone(),
            base_unit: self.base_unit,
            relative: self.relative,
            continuous: self.is_continuous(),
            start: self.start_of(element).cloned(),
        }
    }
}
