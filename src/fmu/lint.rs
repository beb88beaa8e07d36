//! Where an FMU departs from the standard. A run works around these; acceptance reports them.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::violation::{Rule, Violation};
use super::{Causality, Description, Fmu, Initial, Standard, Type, Variability, Variable};
use crate::os::platform;
use crate::table::Kind;

/// Every violation that the archive and the description show, ordered by rule.
pub fn lint(fmu: &Fmu) -> Vec<Violation> {
    let description = &fmu.description;
    let mut found = description.flaws.clone();
    found.extend(archive(fmu));
    for variable in &description.variables {
        // FMI 1 has no rules on which of them go together.
        let misfit = combination(variable).filter(|_| description.standard != Standard::Fmi1);
        let faults = misfit.map(|detail| (Rule::Combination, detail)).into_iter();
        let faults = faults.chain(start(description, variable));
        found.extend(faults.map(|(rule, detail)| Violation::of(rule, &variable.name, detail)));
    }
    found.extend(shared_references(description));
    found.extend(structure(description));
    found.sort_by_key(|violation| violation.rule);
    found
}

/// The first violation of each rule that bears on a run, with the number of others like it.
pub fn run_warnings(fmu: &Fmu) -> Vec<String> {
    let mut by_rule: BTreeMap<Rule, (Violation, usize)> = BTreeMap::new();
    for violation in lint(fmu).into_iter().filter(|violation| violation.rule.affects_runs()) {
        by_rule.entry(violation.rule).and_modify(|(_, others)| *others += 1).or_insert((violation, 0));
    }
    let line = |(first, others): (Violation, usize)| match others {
        0 => first.to_string(),
        _ => format!("{first}, and {others} more like it"),
    };
    by_rule.into_values().map(line).collect()
}

fn archive(fmu: &Fmu) -> Vec<Violation> {
    let misspelt = fmu.entries.iter().filter(|entry| entry.misspelt).map(|entry| {
        Violation::general(Rule::EntryName, format!("`{}` is stored with backslashes or a prefix", entry.name))
    });
    let misnamed = fmu.interfaces().into_iter().filter_map(|interface| {
        let identifier = &fmu.description.capabilities(interface)?.identifier;
        let library = &fmu.library(interface)?.name;
        let detail = format!("the library for {interface} is `{library}`, but the identifier is `{identifier}`");
        let is_named = library.ends_with(&format!("/{identifier}{}", platform::LIBRARY_SUFFIX));
        (!is_named).then(|| Violation::general(Rule::LibraryName, detail))
    });
    misspelt.chain(misnamed).collect()
}

fn combination(variable: &Variable) -> Option<String> {
    use {Causality as C, Variability as V};
    let Variable { causality, variability, initial, ty, .. } = *variable;
    let is_allowed = match causality {
        C::Parameter | C::StructuralParameter | C::CalculatedParameter => matches!(variability, V::Fixed | V::Tunable),
        C::Input => matches!(variability, V::Discrete | V::Continuous),
        C::Output => matches!(variability, V::Constant | V::Discrete | V::Continuous),
        C::Independent => variability == V::Continuous,
        C::Local => true,
    };
    if !is_allowed {
        return Some(format!("causality=\"{causality}\" does not go with variability=\"{variability}\""));
    }
    if variability == V::Continuous && ty.kind() != Kind::Real {
        return Some(format!("a variable of type {ty} cannot be continuous"));
    }
    let initial = initial?;
    let is_allowed = match (causality, variability) {
        (C::Independent, _) => false,
        (C::Parameter | C::StructuralParameter, _) | (_, V::Constant) => initial == Initial::Exact,
        (_, V::Fixed | V::Tunable) => initial != Initial::Exact,
        _ => true,
    };
    (!is_allowed).then(|| {
        format!("initial=\"{initial}\" does not go with causality=\"{causality}\" and variability=\"{variability}\"")
    })
}

fn start(description: &Description, variable: &Variable) -> Option<(Rule, String)> {
    let is_needed = variable.causality == Causality::Input
        || variable.is_parameter()
        || matches!(variable.initial, Some(Initial::Exact | Initial::Approx));
    let length = description.length(variable, &[]);
    let Some(start) = &variable.start else {
        let is_missing = is_needed && variable.ty != Type::Clock && length > 0;
        return is_missing.then(|| (Rule::StartMissing, "it has no start value".into()));
    };
    if !is_needed {
        return Some((Rule::StartForbidden, "it is calculated, but has a start value".into()));
    }
    let given = start.elements().len();
    if given != 1 && given != length {
        return Some((Rule::StartFits, format!("it has {given} start values for {length} elements")));
    }
    let is_outside =
        |number: f64| variable.min.is_some_and(|min| number < min) || variable.max.is_some_and(|max| number > max);
    let outside = start.elements().iter().find(|value| value.number().is_some_and(is_outside))?;
    Some((Rule::StartFits, format!("its start value {outside} is outside its own minimum and maximum")))
}

/// FMI 2 makes aliases by sharing a value reference, which FMI 3 forbids.
fn shared_references(description: &Description) -> Vec<Violation> {
    let mut owners = HashMap::new();
    let variables = description.variables.iter().filter(|_| description.standard == Standard::Fmi3);
    variables
        .filter_map(|variable| {
            let other = owners.insert(variable.reference, &variable.name)?;
            Some(Violation::of(
                Rule::UniqueReference,
                &variable.name,
                format!("`{other}` has the same value reference"),
            ))
        })
        .collect()
}

fn structure(description: &Description) -> Vec<Violation> {
    let listed: HashSet<usize> = description.listed_outputs.iter().copied().collect();
    let outputs = description.variables.iter().enumerate().filter_map(|(index, variable)| {
        match (variable.causality == Causality::Output, listed.contains(&index)) {
            (true, false) => Some((variable, "it is an output, but is not listed as one")),
            (false, true) if variable.address.is_none() => Some((variable, "it is listed as an output, but is none")),
            _ => None,
        }
    });
    let derivatives = (description.derivatives.iter().map(|&index| &description.variables[index]))
        .filter(|variable| variable.derivative_of.is_none())
        .map(|variable| (variable, "it is listed as a derivative, but names no state"));
    outputs
        .chain(derivatives)
        .map(|(variable, detail)| Violation::of(Rule::Structure, &variable.name, detail))
        .collect()
}
