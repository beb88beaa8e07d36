//! Compares the values that an instance has after initialisation with those that it should have.

use std::collections::HashSet;

use super::instance::Instance;
use super::{EngineError, Warning};
use crate::fmu::{Causality, Description, Initial, ModelError, Setup, Value, Variable};

/// How many parameters that the workflow does not set are compared with the description. Each costs a call.
const CHECKED_DEFAULTS: usize = 200;
/// A description often gives a start value with only six digits.
const WRITTEN_DIGITS: f64 = 1e-5;

/// Fails if the instance did not take a value that it was given. Warns of defaults that are not the described ones.
pub(super) fn read_back(instance: &mut Instance) -> Result<Vec<Warning>, EngineError> {
    let (description, setup) = (instance.description, instance.setup());
    let (slot, mut warnings) = (instance.counter.call.slot, Vec::new());
    let mut warn = |topic: &str, text| warnings.push(Warning { slot, topic: topic.into(), text });
    let connected: HashSet<&String> = setup.inputs.iter().collect();
    for (name, given) in &setup.parameters {
        let Some((variable, _)) = description.locate(name, &setup.parameters) else { continue };
        if !keeps_its_value(variable) || connected.contains(name) {
            continue;
        }
        let Some(actual) = read(instance, name)? else {
            warn(name, format!("does not let `{name}` be read back, so whether it took the value is unknown"));
            continue;
        };
        let replaced = replaced_elements(description, setup, name, variable);
        let mut pairs = actual.elements().iter().zip(given.elements()).enumerate();
        if pairs.any(|(element, (actual, given))| !replaced.contains(&element) && !is_rounded(actual, given)) {
            let cause = format!(
                "did not take the value {given} for `{name}`, and uses {actual}; remove or correct the value, or ask \
                 the supplier how to set it"
            );
            return Err(instance.fault(setup.start, cause));
        }
    }
    let given = setup.parameters.iter().map(|(name, _)| name).chain(&setup.inputs);
    let given: HashSet<u32> = given.filter_map(|name| Some(description.variable(name)?.reference)).collect();
    let defaults = description
        .variables
        .iter()
        .filter(|v| v.causality == Causality::Parameter && v.shape.is_empty() && v.clocks.is_empty());
    for variable in defaults.take(CHECKED_DEFAULTS).filter(|variable| !given.contains(&variable.reference)) {
        let (name, Some(described)) = (&variable.name, &variable.start) else { continue };
        if let Some(actual) = read(instance, name)?.filter(|actual| !is_within(actual, described, WRITTEN_DIGITS)) {
            warn(name, format!("uses {actual} for `{name}`, though its description says {described}"));
        }
    }
    warnings.truncate(3);
    Ok(warnings)
}

/// `None` if the FMU declines.
fn read(instance: &mut Instance, name: &str) -> Result<Option<Value>, EngineError> {
    instance.call(instance.setup().start, |model| match model.get(name) {
        Err(ModelError::Status { .. } | ModelError::Load(_)) => Ok(None),
        other => other.map(Some),
    })
}

/// Not so a guess, nor a discrete state, which the FMU's first event may already have changed. An input that has lost
/// its value is set again.
fn keeps_its_value(variable: &Variable) -> bool {
    let is_exact_state = variable.is_continuous() && variable.initial == Some(Initial::Exact);
    variable.clocks.is_empty() && (variable.is_parameter() || is_exact_state)
}

/// Of an array that `name` sets whole, the elements that have a value or a connection of their own.
fn replaced_elements(description: &Description, setup: &Setup, name: &str, array: &Variable) -> HashSet<usize> {
    if array.shape.is_empty() || description.variable(name).is_none() {
        return HashSet::new();
    }
    let others = setup.parameters.iter().map(|(other, _)| other).chain(&setup.inputs);
    let located = others.filter_map(|other| description.locate(other, &setup.parameters));
    located.filter(|(variable, _)| variable.name == array.name).filter_map(|(_, element)| element).collect()
}

/// FMI 2 has one real type, also for what a model keeps in 32 bits. A few last bits go in a change of unit and back.
fn is_rounded(actual: &Value, given: &Value) -> bool {
    let narrowed = |given: &f64| *actual == Value::Real(f64::from(*given as f32));
    is_within(actual, given, 4.0 * f64::EPSILON) || matches!(given, Value::Real(given) if narrowed(given))
}

fn is_within(actual: &Value, expected: &Value, share: f64) -> bool {
    match (actual, expected) {
        (Value::Real(a), Value::Real(b)) => a == b || (a - b).abs() <= share * a.abs().min(b.abs()),
        _ => actual == expected,
    }
}
