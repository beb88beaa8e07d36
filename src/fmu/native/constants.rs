//! The inputs that no connection feeds, with the values that they are to keep.

use std::collections::HashSet;

use crate::fmu::{Causality, Description, Setup, Type, Value, Variable};

/// Those that the setup gives a value. One that belongs to a clock cannot be touched between its ticks, and is left out.
pub fn given(description: &Description, setup: &Setup) -> Vec<(String, Value)> {
    let connected = identities(description, setup, &setup.inputs);
    let is_constant = |name: &str| {
        let found = description.locate(name, &setup.parameters);
        found.is_some_and(|(it, _)| is_plain_input(it) && !connected.contains(&(it.ty, it.reference)))
    };
    setup.parameters.iter().filter(|(name, _)| is_constant(name)).cloned().collect()
}

/// The other numeric ones, at the start values of the description. The binary may have others.
pub fn open(description: &Description, setup: &Setup) -> Vec<(String, Value)> {
    let taken =
        identities(description, setup, setup.inputs.iter().chain(setup.parameters.iter().map(|(name, _)| name)));
    let is_open = |it: &&Variable| {
        is_plain_input(it) && !matches!(it.ty, Type::String | Type::Binary) && !taken.contains(&(it.ty, it.reference))
    };
    let start = |it: &Variable| {
        let elements = (0..description.length(it, &setup.parameters)).map(|element| it.start_of(element).cloned());
        let start = if it.shape.is_empty() { it.start.clone()? } else { Value::List(elements.collect::<Option<_>>()?) };
        Some((it.name.clone(), description.accept(&it.name, &start, &setup.parameters).ok()?))
    };
    description.variables.iter().filter(is_open).filter_map(start).collect()
}

fn is_plain_input(variable: &Variable) -> bool {
    variable.causality == Causality::Input && variable.ty != Type::Clock && variable.clocks.is_empty()
}

/// What the aliases of each of these variables have in common.
fn identities<'n>(
    description: &Description,
    setup: &Setup,
    names: impl IntoIterator<Item = &'n String>,
) -> HashSet<(Type, u32)> {
    let found = names.into_iter().filter_map(|name| description.locate(name, &setup.parameters));
    found.map(|(variable, _)| (variable.ty, variable.reference)).collect()
}
