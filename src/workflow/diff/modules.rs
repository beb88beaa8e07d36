//! The modules of two releases: those that came or went, those that were updated, and the inputs with another source.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Found;
use crate::fmu::{Causality, Value};
use crate::table::owner;
use crate::words;
use crate::workflow::module::Ports;
use crate::workflow::{
    ChangeKind, Extrapolation, Input, Module, Output, Override, Scale, Side, Version, When, Workflow,
};

const SIDES: [Side; 2] = [Side::Reference, Side::Updated];

pub(super) fn between(old: &Workflow, new: &Workflow, found: &mut Found) -> Vec<Module> {
    let mut modules = Vec::new();
    for (own, other, side, kind) in
        [(new, old, Side::Updated, ChangeKind::Added), (old, new, Side::Reference, ChangeKind::Removed)]
    {
        for module in own.modules.iter().filter(|module| other.module(&module.name).is_err()) {
            found.add(kind, &module.name, [place_of(module, own, side)]);
            modules.push(Module { only_in: Some(side), ..module.clone() });
        }
    }
    let shared = new.modules.iter().filter_map(|module| Some((old.module(&module.name).ok()?, module)));
    modules.extend(shared.map(|(before, after)| kept(before, after, found)));
    modules
}

/// Where a module stands that only `workflow` has.
fn place_of(module: &Module, workflow: &Workflow, side: Side) -> String {
    let sources: BTreeSet<&str> = module.inputs().map(|input| owner(&input.source)).collect();
    let reads_it = |other: &&Module| other.inputs().any(|input| owner(&input.source) == module.name);
    let readers: BTreeSet<&str> = workflow.modules.iter().filter(reads_it).map(|other| other.name.as_str()).collect();
    let [what, reads, feeds] =
        if side == Side::Updated { ["added", "reads", "feeds"] } else { ["removed", "read", "fed"] };
    let clauses = [(reads, sources), (feeds, readers)].into_iter().filter(|(_, names)| !names.is_empty());
    let clauses: Vec<String> = clauses.map(|(verb, names)| format!("{verb} {}", words::some_of(names, 6))).collect();
    if clauses.is_empty() { what.into() } else { format!("{what}; it {}", clauses.join(", and ")) }
}

/// A module that both releases have. Its variables go by the new release's names.
fn kept(before: &Module, after: &Module, found: &mut Found) -> Module {
    let (name, mut versions) = (&after.name, [&before.reference, &after.reference].map(Version::clone));
    let renamed = before.reference.rename.iter().filter_map(|(now, then)| Some((then.clone()?, Some(now.clone()))));
    versions[1].rename = renamed.collect();
    let naming = versions[1].clone();
    let today = |own: &str| naming.own_name(own).unwrap_or_default();

    let feeds: [BTreeMap<String, Input>; 2] =
        versions.each_ref().map(|it| it.inputs.iter().map(|input| (today(&input.port.name), input.clone())).collect());
    let mut rerouted = [Ports::default(), Ports::default()];
    for port in feeds.iter().flat_map(BTreeMap::keys).collect::<BTreeSet<_>>() {
        let both = feeds.each_ref().map(|feeds| feeds.get(port));
        // A port that only one version has comes and goes with that version.
        let [Some(old_port), Some(new_port)] = versions.each_ref().map(|version| input_port(version, port)) else {
            continue;
        };
        if both[0].map(source) == both[1].map(source) {
            continue;
        }
        let change = change_of(name, port, both, found);
        for (own, port) in rerouted.iter_mut().zip([old_port, new_port]) {
            for (side, input) in SIDES.into_iter().zip(both) {
                let when = Some(When { change: change.clone(), side });
                own.extend(input.map(|input| Input { port: port.clone(), when, ..input.clone() }));
            }
        }
        // A value for a whole array stands in for its elements.
        let array = port.rsplit_once('[').map(|(array, _)| array);
        for variable in array.into_iter().chain([port.as_str()]) {
            found.rerouted.insert((name.clone(), variable.to_owned()), change.clone());
        }
    }

    let values: [HashMap<String, Value>; 2] =
        versions.each_ref().map(|it| it.parameters.iter().map(|(own, value)| (today(own), value.clone())).collect());
    let change_at = |own: &str| found.rerouted.get(&(name.clone(), today(own)));
    let mut stand_ins = Vec::new();
    for ((version, side), rerouted) in versions.iter_mut().zip(SIDES).zip(rerouted) {
        let is_rerouted = |input: &Input| rerouted.at_port(&input.port.name).next().is_some();
        version.inputs.retain(|input| !is_rerouted(input));
        version.inputs.extend(rerouted.iter().cloned());
        version.parameters.retain(|(own, value)| {
            let variable = today(own);
            let Some(change) = change_at(own).filter(|_| values[0].get(&variable) != values[1].get(&variable)) else {
                return true;
            };
            let when = Some(When { change: change.clone(), side });
            stand_ins.push(Override {
                module: name.clone(),
                variable,
                value: Some(value.clone()),
                when,
                is_of_variant: false,
            });
            false
        });
    }

    let [old, mut new] = versions;
    let is_alike = |output: &Output| new.outputs.of_column(&output.column).all(|other| other == output);
    let has_same_units = old.source.as_fmu().is_some() || old.outputs.iter().all(is_alike);
    if old.identity() != new.identity() || old.needs.env.0 != new.needs.env.0 || !has_same_units {
        found.add(ChangeKind::Updated, name, []);
        return Module { reference: old, updated: Some(new), stand_ins, ..after.clone() };
    }
    // The old release's `until` may read a variable that the new one does not record.
    let is_lacking = |it: &&Output| new.outputs.of_column(&it.column).next().is_none() && !new.omits(&it.port.name);
    let lacking: Vec<Output> = old.outputs.iter().filter(is_lacking).cloned().collect();
    new.outputs.extend(lacking);
    Module { reference: new, stand_ins, ..after.clone() }
}

fn input_port(version: &Version, name: &str) -> Option<crate::fmu::Port> {
    let (description, own) = (version.source.description(), version.own_name(name)?);
    let (variable, _) = description.locate(&own, &version.parameters)?;
    description
        .port(&own, &version.parameters)
        .filter(|_| variable.causality == Causality::Input || variable.is_tunable())
}

fn source(input: &Input) -> (&str, Scale, bool, Option<Extrapolation>) {
    (&input.source, input.scale, input.convert_units, input.extrapolate)
}

/// The change that gives an input another source: that of a module which came or went, or else one of its own.
fn change_of(module: &str, port: &str, feeds: [Option<&Input>; 2], found: &mut Found) -> String {
    let has_come_or_gone = |name: &&str| {
        found.changes.get(*name).is_some_and(|change| matches!(change.kind, ChangeKind::Added | ChangeKind::Removed))
    };
    let owners: Vec<&str> = feeds.iter().flatten().map(|input| owner(&input.source)).filter(has_come_or_gone).collect();
    if let [first, rest @ ..] = &owners[..] {
        rest.iter().for_each(|other| found.tie(first, other));
        return (*first).to_owned();
    }
    let [old, new] = feeds.map(|input| {
        let Some(Input { source, scale, convert_units, extrapolate, .. }) = input else {
            return "no connection".to_owned();
        };
        let factor = if scale.factor == 1.0 { String::new() } else { format!("{} * ", scale.factor) };
        let offset = if scale.offset == 0.0 { String::new() } else { format!(" {:+}", scale.offset) };
        let extrapolate = extrapolate.map(|how| format!(", extrapolate: {how}")).unwrap_or_default();
        format!("{factor}{source}{offset}{}{extrapolate}", if *convert_units { "" } else { ", unconverted" })
    });
    found.add(ChangeKind::Wiring, &format!("{module}.{port}"), [format!("source: {old} -> {new}")])
}
