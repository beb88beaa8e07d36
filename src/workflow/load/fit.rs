//! Checks that the two ends of each connection fit in every version, and warns of inputs that have none.

use std::collections::HashSet;

use itertools::Itertools;

use super::{Loader, at};
use crate::fmu::{Causality, Type};
use crate::table::{INPUTS, Kind, split_name};
use crate::words;
use crate::workflow::computed::Definition;
use crate::workflow::document::Link;
use crate::workflow::yaml::Step;
use crate::workflow::yaml::write::{self, scalar};
use crate::workflow::{Input, Measure, Module, Output, Scale, Side, Workflow};

impl Loader<'_> {
    /// Every version of a source must fit every version of its target, and every source that W1 uses must exist in W1.
    pub(super) fn check_sources(&mut self, at: &[Step], modules: &[Module], target: &Module, sources: &[String]) {
        let in_w1 = &target.version(Side::Updated).inputs;
        let inputs =
            target.versions().flat_map(|(_, version)| sources.iter().flat_map(|it| version.inputs.of_column(it)));
        for input in inputs {
            for source in
                [Side::Reference, Side::Updated].into_iter().filter_map(|side| output(modules, &input.source, side))
            {
                if source.port.kind == Kind::Real && input.port.kind != Kind::Real && input.port.kind != Kind::Text {
                    let (from, to) = (&input.source, format!("{}.{}", target.name, input.port.name));
                    self.error(
                        at,
                        format!("`{from}` is a real number, and `{to}` takes only whole ones; connect like types"),
                    );
                }
                self.check_fit(at, &target.name, input, source.port.kind, &source.measure);
                if source.scale != Scale::IDENTITY && !input.converts(&source.measure) {
                    self.warn(format!(
                        "`{}.{}` takes `{}` as a bare number in {}; that connection will need a `factor` once the update \
                         becomes the reference",
                        target.name, input.port.name, input.source, source.measure
                    ));
                }
            }
            let is_replaced = in_w1.at_port(&input.port.name).any(|other| other.source != input.source);
            if let Some((name, variable)) = split_name(&input.source)
                && let Some(source) = modules.iter().find(|module| module.name == name)
                && in_w1.at_port(&input.port.name).any(|other| other == input)
                && !is_replaced
                && output(modules, &input.source, Side::Updated).is_none()
            {
                self.error(at, lost_port(source, variable, Causality::Output));
            }
        }
    }

    /// Checks the types and the units of one connection.
    pub(super) fn check_fit(&mut self, at: &[Step], module: &str, input: &Input, kind: Kind, measure: &Measure) {
        let (from, to) = (&input.source, format!("{module}.{}", input.port.name));
        let wanted = Measure::of_port(&input.port);
        if (kind == Kind::Text) != (input.port.kind == Kind::Text) {
            return self.error(at, format!("only one of `{from}` and `{to}` is text; connect like types"));
        }
        match input.conversion(measure) {
            Err(cause) => {
                let unconverted = write::link(&Link::scaled(from, &to, input.scale, false));
                let message = format!(
                    "`{from}` is in {measure} and `{to}` is in {wanted}: {cause}; to pass the number as it is, or with \
                     a `factor` of your own, write `{unconverted}`"
                );
                self.error(at, message);
            }
            Ok(scale) if scale != Scale::IDENTITY && input.port.kind != Kind::Real => {
                self.error(
                    at,
                    format!("`{to}` is not a real number, so `{from}` cannot be scaled or converted for it"),
                );
            }
            Ok(_) if let Some(former) = input.former.as_ref().filter(|_| !input.converts(measure)) => {
                self.warn(format!(
                    "`{to}` is in {former}, but in {wanted} after the update; `{from}` is not converted, so both get the \
                     same number"
                ));
            }
            Ok(_) => {
                let is_named = measure.text.is_some() && (wanted.text.is_some() || from.starts_with(INPUTS));
                if input.convert_units && is_named && measure.conversion(&wanted) == Ok(None) {
                    self.warn(format!(
                        "`{from}` ({measure}) goes to `{to}` ({wanted}) as it is: no conversion is known"
                    ));
                }
            }
        }
    }

    pub(super) fn check_unconnected_inputs(&mut self, workflow: &Workflow) {
        const NAMED: usize = 8;
        for module in &workflow.modules {
            for (_, version) in module.versions() {
                let mut given: HashSet<&str> = version.inputs.iter().map(|input| input.port.name.as_str()).collect();
                given.extend(version.parameters.iter().map(|(name, _)| name.as_str()));
                let set = workflow.scenarios.iter().flat_map(|scenario| {
                    scenario.parameters.iter().filter(|it| it.module == module.name).map(|it| &*it.variable).unique()
                });
                let set = set.counts();
                let is_given = |name: &str| {
                    given.contains(name) || set.get(name).copied().unwrap_or(0) == workflow.scenarios.len()
                };
                let loose: Vec<String> =
                    (version.source.description().ports(Causality::Input, &version.parameters).iter())
                        .filter(|port| port.ty != Type::Clock)
                        .filter(|port| {
                            !is_given(&port.name)
                                && !port.name.rsplit_once('[').is_some_and(|(array, _)| is_given(array))
                        })
                        .map(|port| format!("`{}.{}`", module.name, port.name))
                        .collect();
                if !loose.is_empty() && Definition::of(&*version.source).is_some() {
                    let loose = words::some_of(&loose, NAMED);
                    let message = format!("nothing feeds {loose}; add a connection, or a value under `parameters`");
                    self.error(at!["modules", &module.name], message);
                } else if !loose.is_empty() {
                    let state = if loose.len() == 1 {
                        "is unconnected and keeps its start value"
                    } else {
                        "are unconnected and keep their start values"
                    };
                    self.warn(format!(
                        "{} {state}; add a connection, or a value under `parameters`",
                        words::some_of(&loose, NAMED)
                    ));
                }
            }
        }
    }
}

pub fn output<'m>(modules: &'m [Module], column: &str, side: Side) -> Option<&'m Output> {
    let (name, _) = split_name(column)?;
    modules.iter().find(|module| module.name == name)?.version(side).outputs.of_column(column).next()
}

/// The message for a port that is in use, and that the updated FMU lacks or has with another causality.
pub(super) fn lost_port(module: &Module, variable: &str, causality: Causality) -> String {
    let new = module.version(Side::Updated);
    let own_name = new.own_name(variable).unwrap_or_else(|| variable.to_owned());
    let [model, other] = module.pair().map(|version| &version.source.description().model_name);
    let cause = match new.source.description().locate(&own_name, &new.parameters) {
        Some((found, _)) if found.causality != causality => {
            format!("changes `{variable}` from {causality} to {}", found.causality)
        }
        _ if model != other => format!("(it is the model {other}, not {model}) has no {causality} `{variable}`"),
        _ => format!("has no {causality} `{variable}`"),
    };
    let ports = new.source.description().ports(causality, &new.parameters);
    let is_new = |name: &&str| {
        let old = module.reference.source.description().port(name, &module.reference.parameters);
        old.is_none_or(|old| old.causality != causality)
    };
    let added: Vec<&str> = ports.iter().map(|port| port.name.as_str()).filter(is_new).collect();
    let rename = |to: &str| format!("`rename: {{{}: {to}}}`", scalar(variable));
    let renamed = rename(&scalar(words::nearest(variable, added.iter().copied()).unwrap_or("NEW_NAME")));
    let hint = match (causality == Causality::Input, added.is_empty()) {
        (true, true) => format!("under its `update`, write {} to run it without that input", rename("null")),
        (true, false) => format!("under its `update`, write {renamed}, or {} if it does without", rename("null")),
        (false, _) => format!("under its `update`, write {renamed}"),
    };
    format!("the updated FMU of {} {cause}; {hint}", module.name)
}
