//! The scenarios and variants of two releases.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::Found;
use crate::fmu::Value;
use crate::table::{Column, INPUTS, Table};
use crate::words;
use crate::workflow::{ChangeKind, Inputs, Measure, Module, Override, Scenario, Side, When, Workflow};

pub(super) fn between(old: &Workflow, new: &Workflow, modules: &[Module], found: &mut Found) -> Vec<Scenario> {
    // All variants share a scenario's table.
    let mut courses: HashMap<&str, Scenario> = HashMap::new();
    let mut scenarios = Vec::new();
    for (before, after) in old.plain_scenarios().zip(new.plain_scenarios()) {
        let (variant, own) = new.variant_and_scenario(&after.name);
        let course = courses.entry(own).or_insert_with(|| course(own, before, after, found));
        let of = |is_of_variant: bool| -> [Vec<&Override>; 2] {
            [before, after]
                .map(|it| it.parameters.iter().filter(|value| value.is_of_variant == is_of_variant).collect())
        };
        let mut parameters = values(ChangeKind::Variant, variant.unwrap_or_default(), of(true), modules, found);
        parameters.extend(values(ChangeKind::Scenario, own, of(false), modules, found));
        scenarios.push(Scenario { name: after.name.clone(), parameters, ..course.clone() });
    }
    for change in found.changes.values_mut() {
        change.details = std::mem::take(&mut change.details).into_iter().unique().collect();
    }
    let member = |member: &Scenario| scenarios.iter().find(|it| it.name == member.name).cloned();
    let combined = new.scenarios.iter().filter(|scenario| scenario.is_combined());
    let combined: Vec<Scenario> =
        combined.map(|it| Scenario { members: it.members.iter().filter_map(member).collect(), ..it.clone() }).collect();
    [scenarios, combined].concat()
}

/// The old release's table and times, with the new one's as their revision if those differ.
fn course(name: &str, old: &Scenario, new: &Scenario, found: &mut Found) -> Scenario {
    let line = |key: &str, [old, new]: [String; 2]| (old != new).then(|| format!("{key}: {old} -> {new}"));
    let [before, after] = [old, new].map(|scenario| scenario.inputs.as_ref().map(as_written));
    let details = [
        table_change(before.as_deref(), after.as_deref()),
        line("start", [old, new].map(|it| it.start.to_string())),
        line("stop", [old, new].map(|it| it.stop.to_string())),
        line("until", [old, new].map(|it| it.until.as_ref().map_or("none".into(), ToString::to_string))),
        line("repeat", [old, new].map(|it| it.repeats.to_string())),
    ];
    let side = |scenario: &Scenario, own: &Option<Arc<Inputs>>, other: &Option<Arc<Inputs>>| Scenario {
        inputs: own.clone(),
        wider: own.as_deref().zip(other.as_deref()).and_then(|(own, other)| widened(own, other)),
        parameters: Vec::new(),
        ..scenario.clone()
    };
    if details.iter().all(Option::is_none) {
        return side(new, &after, &None);
    }
    let change = found.add(ChangeKind::Scenario, name, details.into_iter().flatten());
    Scenario { revision: Some(Box::new((change, side(new, &after, &before)))), ..side(old, &before, &after) }
}

/// A column without a unit gives its bare numbers to every version, as it does in its own release.
fn as_written(inputs: &Arc<Inputs>) -> Arc<Inputs> {
    let columns = inputs.table.columns.iter().zip(&inputs.measures);
    let measures: Vec<Measure> = columns
        .map(|(column, measure)| column.header.unit.as_ref().map(|_| measure.clone()).unwrap_or_default())
        .collect();
    if measures == inputs.measures { inputs.clone() } else { Arc::new(Inputs { measures, ..Inputs::clone(inputs) }) }
}

/// `own` with the columns that only `other` has, where the two have the same times.
fn widened(own: &Inputs, other: &Inputs) -> Option<Arc<Inputs>> {
    let columns = other.table.columns.iter().zip(&other.measures).skip(1);
    let (columns, measures): (Vec<&Column>, Vec<&Measure>) =
        columns.filter(|(column, _)| own.column(column.name()).is_none()).unzip();
    if columns.is_empty() || own.table.time() != other.table.time() {
        return None;
    }
    let mut table = own.table.clone();
    table.columns.extend(columns.into_iter().cloned());
    table.texts.merge(&other.table.texts);
    Some(Arc::new(Inputs::new(own.path.clone(), table, own.measures.iter().chain(measures).cloned().collect())))
}

fn table_change(old: Option<&Inputs>, new: Option<&Inputs>) -> Option<String> {
    let (old, new) = match (old, new) {
        (Some(old), Some(new)) => (&old.table, &new.table),
        (None, None) => return None,
        (None, _) => return Some("it has a table now".into()),
        (_, None) => return Some("it has no table any more".into()),
    };
    let bits = |column: &Column| column.cells.iter().map(|cell| cell.to_bits()).collect::<Vec<_>>();
    let bare = |column: &Column| column.name().trim_start_matches(INPUTS).to_owned();
    let [mut revised, mut added] = [Vec::new(), Vec::new()];
    let [before, after] = [old, new].map(Table::by_name);
    for column in new.columns.iter().skip(1) {
        match before.get(column.name()) {
            Some(other) if other.header == column.header && bits(other) == bits(column) => {}
            Some(_) => revised.push(bare(column)),
            None => added.push(bare(column)),
        }
    }
    let gone = old.columns.iter().skip(1).filter(|column| !after.contains_key(column.name())).map(bare).collect();
    let lists = [("other values in", revised), ("a new column", added), ("no column", gone)];
    let lists = lists.into_iter().filter(|(_, names)| !names.is_empty());
    let times = (old.time() != new.time()).then(|| "other times".to_owned());
    let parts: Vec<String> =
        times.into_iter().chain(lists.map(|(what, names)| format!("{what} {}", words::some_of(names, 6)))).collect();
    (!parts.is_empty()).then(|| format!("its table has {}", parts.join(", ")))
}

/// The parameters of one scenario or variant, each under the change that it belongs to unless both releases have it.
fn values(
    kind: ChangeKind,
    name: &str,
    sides: [Vec<&Override>; 2],
    modules: &[Module],
    found: &mut Found,
) -> Vec<Override> {
    let by_name: [HashMap<(&str, &str), &Option<Value>>; 2] = sides
        .each_ref()
        .map(|side| side.iter().map(|it| ((it.module.as_str(), it.variable.as_str()), &it.value)).collect());
    let mut values = Vec::new();
    for (side, value) in [Side::Reference, Side::Updated]
        .into_iter()
        .zip(&sides)
        .flat_map(|(side, own)| own.iter().map(move |&value| (side, value)))
    {
        let both = by_name.each_ref().map(|side| side.get(&(value.module.as_str(), value.variable.as_str())).copied());
        if both[0] == both[1] {
            values.extend((side == Side::Updated).then(|| value.clone()));
            continue;
        }
        let change = owner(value, modules, found).unwrap_or_else(|| {
            let [old, new] = both.map(|it| it.and_then(Option::as_ref).map_or("unset".into(), Value::to_string));
            found.add(kind, name, [format!("{}.{}: {old} -> {new}", value.module, value.variable)])
        });
        values.push(Override { when: Some(When { change, side }), ..value.clone() });
    }
    values
}

/// The change that a value follows, where it stands in for a connection, or suits only one side of its module.
fn owner(value: &Override, modules: &[Module], found: &Found) -> Option<String> {
    let module = modules.iter().find(|module| module.name == value.module)?;
    let [old, new] = module.pair().map(|version| {
        let own = version.own_name(&value.variable)?;
        Some(Measure::of_variable(version.source.description().locate(&own, &version.parameters)?.0))
    });
    let suits_both = module.only_in.is_none() && old.zip(new).is_some_and(|(old, new)| !old.differs_from(&new));
    let rerouted = found.rerouted.get(&(value.module.clone(), value.variable.clone()));
    rerouted.cloned().or((!suits_both).then(|| module.change().to_owned()))
}
