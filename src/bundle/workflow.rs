//! The workflow that runs one module alone, and the table that feeds it.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::{Map, Value as Json, json};

use super::disclosure::Disclosure;
use super::files::{BundleError, DATA, FMUS, INPUTS, MAPS};
use crate::compare::DifferingReplay;
use crate::error::StudyError;
use crate::fmu::{Port, Solver, TICKS, Type, Value};
use crate::table::{Column, Header, Kind, TIME, Table, folded, split_name};
use crate::workflow::computed::{Definition, Map as Lookup};
use crate::workflow::document::FORMAT;
use crate::workflow::{Extrapolation, Mix, Module, Output, Side, Until, Version, Workflow};

type Parameters = Vec<(String, Value)>;

pub struct Draft<'a> {
    pub module: &'a Module,
    pub disclosure: Disclosure,
    /// What the reference version and the updated one are made from.
    pub files: [&'static str; 2],
    pub document: Json,
    /// With the updated version alone.
    pub updated_document: Json,
    pub inputs: Table,
    /// Of each version, with the scenario's.
    parameters: [Parameters; 2],
    /// Whether the table gives both versions just what they got in the replay.
    has_same_inputs: bool,
}

/// One column of the table, and the input that it feeds in each version.
struct Feed<'a> {
    old: Option<&'a Port>,
    new: Option<&'a Port>,
}

impl<'a> Draft<'a> {
    pub fn of(
        workflow: &'a Workflow,
        replay: &DifferingReplay,
        disclose: fn(&Module) -> Disclosure,
    ) -> Result<Self, BundleError> {
        let module = workflow.module(&replay.module).map_err(StudyError::from)?;
        let scenario = workflow.scenario(&replay.outcome.run.scenario).map_err(StudyError::from)?;
        let ([old, new], disclosure) = (module.pair(), disclose(module));
        // They were applied without fault when the replay's runs were planned.
        let parameters = [Mix::new(), workflow.all_changes()]
            .map(|mix| module.parameters_in(&mix, scenario, &[]).unwrap_or_default());
        let mut feeds = feeds(old, new, &workflow.all_changes());
        let mut shown = parameters.clone();
        let mut rename = new.rename.clone();
        if !disclosure.has_reference {
            feeds.retain(|feed| feed.new.is_some());
            shown[0].clear();
            rename.retain(|_, name| name.is_some());
        }
        // One value for each row does not say what such a version gets in between, so it extrapolates by itself.
        let is_faster =
            |version: &Version| version.step.is_some_and(|own| own.value() < workflow.platform.step.value());
        let follows_ramps = [old, new].into_iter().any(|version| version.interpolates_inputs() || is_faster(version));
        let ramps = [Side::Reference, Side::Updated]
            .map(|side| if follows_ramps { replay.pair.outcome(side).run.ramps(&module.name) } else { Vec::new() });
        let (inputs, columns) = table(&feeds, replay, &ramps)?;

        let (mut connections, mut brought, mut own) = (Vec::new(), Vec::new(), Vec::new());
        for (feed, (column, is_ramp)) in feeds.iter().zip(columns) {
            let connection = |port: &Port| {
                let (from, to) =
                    (format!("{}{column}", crate::table::INPUTS), format!("{}.{}", module.name, port.name));
                if is_ramp {
                    json!({"from": from, "to": to, "extrapolate": Extrapolation::Linear})
                } else {
                    json!(format!("{from} -> {to}"))
                }
            };
            connections.extend(feed.old.map(connection));
            own.extend(feed.new.map(connection));
            brought.extend(feed.new.filter(|_| feed.old.is_none()).map(connection));
            rename.extend(feed.old.filter(|_| feed.new.is_none()).map(|port| (port.name.clone(), None)));
        }
        let files = |side: usize| -> Map<String, Json> {
            disclosure.files[side].iter().map(|name| (name.clone(), json!(format!("{}/{name}", DATA[side])))).collect()
        };
        let mut updated_files = files(1);
        disclosure.files[0].iter().for_each(|name| _ = updated_files.entry(name).or_insert(Json::Null));
        let sources = [0, 1].map(|side| if map_of([old, new][side]).is_some() { MAPS[side] } else { FMUS[side] });
        let with_source = |side: usize, mut entry: Json| {
            let map = map_of([old, new][side]);
            entry[if map.is_some() { "map" } else { "fmu" }] = json!(sources[side]);
            entry["inputs"] = json!(
                map.filter(|_| side == 1 || disclosure.has_reference).map(|map| map
                    .inputs
                    .iter()
                    .map(|axis| &axis.name)
                    .collect::<Vec<_>>())
            );
            without_empty(entry)
        };
        let platform = workflow.platform;
        let update = json!({
            "files": updated_files,
            "parameters": updated_parameters([old, new], &shown),
            "step": (new.step != old.step).then_some(new.step.unwrap_or(platform.step)),
            "interface": (new.interface != old.interface).then_some(new.interface),
            "solver": (new.solver != old.solver).then_some(new.solver),
            "rename": rename,
            "connections": brought,
        });
        let entry = json!({
            "files": files(0),
            "parameters": shown[0].iter().map(|(name, value)| (name.clone(), value.to_json())).collect::<Map<_, _>>(),
            "step": old.step,
            "interface": old.interface,
            "solver": (old.solver != Solver::default()).then_some(old.solver),
            "isolate": old.isolate.then_some(true),
            "omit": new.omit,
            "update": with_source(1, update),
        });
        let recording = replay.pair.outcome(replay.on);
        let end = recording.ended_by().and_then(|_| scenario.start.after(recording.rows - 1, platform.step));
        let ends_itself = scenario.until == Some(Until::End) && recording.ended_by() == Some(&module.name);
        let shared = old.outputs.iter().filter(|output| new.outputs.of_column(&output.column).next().is_some());
        let numeric = shared.filter(|output| output.port.kind != Kind::Text);
        // Its binary data, and the ticks that it sent, are among its results.
        let sent: Vec<&str> = recording.run.outputs().filter_map(|it| it.name.strip_suffix(TICKS)).collect();
        let record = |version: &Version| -> Vec<String> {
            let name = |output: &Output| format!("{}.{}", module.name, output.port.name);
            let binary = version.outputs.iter().filter(|output| output.port.ty == Type::Binary).map(name);
            let ticked = version.outputs.iter().filter(|output| sent.contains(&output.column.as_str()));
            binary.chain(ticked.map(|output| name(output) + TICKS)).collect()
        };
        let document = without_empty(json!({
            "format": FORMAT,
            "record": record(old),
            "time": {"start": scenario.start, "stop": end.unwrap_or(scenario.stop), "step": platform.step},
            "modules": {&module.name: with_source(0, entry)},
            "connections": connections,
            "scenarios": {"recorded": without_empty(json!({"inputs": INPUTS, "until": ends_itself.then_some("end")}))},
            "signals": numeric.map(|output| (format!("{}.{}", module.name, output.port.name), json!({"tolerance": 0}))).collect::<Map<_, _>>(),
        }));
        let alone = json!({
            "files": files(1),
            "parameters": parameters[1].iter().map(|(name, value)| (name.clone(), value.to_json())).collect::<Map<_, _>>(),
            "step": new.step,
            "interface": new.interface,
            "solver": (new.solver != Solver::default()).then_some(new.solver),
            "omit": new.omit,
        });
        let updated_document = without_empty(json!({
            "format": FORMAT,
            "time": document["time"],
            "modules": {&module.name: with_source(1, alone)},
            "connections": own,
            "record": record(new),
            "scenarios": document["scenarios"],
        }));

        let feeds_itself = [old, new]
            .iter()
            .flat_map(|version| &version.inputs)
            .any(|input| split_name(&input.source).is_some_and(|(source, _)| source == module.name));
        let is_alike = |feed: &Feed| feed.old.zip(feed.new).is_some_and(|(old, new)| old.unit == new.unit);
        let has_same_inputs = feeds.iter().all(is_alike) && !feeds_itself && replay.outcome.run.slots().len() == 1;
        Ok(Self { module, disclosure, files: sources, document, updated_document, inputs, parameters, has_same_inputs })
    }

    /// Whether the workflow that was read back sets both versions up as the replay did.
    pub fn is_faithful(&self, alone: &Workflow) -> bool {
        let settings = |version: &Version| (version.interface, version.solver, version.step, version.outputs.clone());
        let mut pairs =
            self.module.pair().into_iter().zip(&self.parameters).zip(alone.modules.iter().flat_map(Module::pair));
        self.has_same_inputs
            && pairs
                .all(|((ours, parameters), read)| *parameters == read.parameters && settings(ours) == settings(read))
    }
}

pub fn map_of(version: &Version) -> Option<&Lookup> {
    Definition::of(&*version.source)?.map()
}

/// What the update sets otherwise, and `null` for what only the reference sets.
fn updated_parameters([old, new]: [&Version; 2], [before, after]: &[Parameters; 2]) -> Map<String, Json> {
    let inherited: IndexMap<String, &Value> =
        before.iter().filter_map(|(name, value)| Some((new.own_name(name)?, value))).collect();
    let kept: HashSet<&String> = after.iter().map(|(name, _)| name).collect();
    let unset = inherited.iter().filter(|(name, _)| !kept.contains(name));
    // An equal number in another unit would be converted, unless the update states it.
    let successor = new.in_units_of(old);
    let converted = before.iter().filter(|(name, _)| successor.unit_change(name).is_some());
    let converted: HashSet<String> = converted.filter_map(|(name, _)| new.own_name(name)).collect();
    let set = after.iter().filter(|(name, value)| inherited.get(name) != Some(&value) || converted.contains(name));
    unset
        .map(|(name, _)| (name.clone(), Json::Null))
        .chain(set.map(|(name, value)| (name.clone(), value.to_json())))
        .collect()
}

fn feeds<'a>(old: &'a Version, new: &'a Version, updates: &Mix) -> Vec<Feed<'a>> {
    let mut unmatched: IndexMap<&str, &Port> =
        new.inputs_in(updates).map(|input| (input.port.name.as_str(), &input.port)).collect();
    let mut feeds = Vec::new();
    for port in old.inputs_in(&Mix::new()).map(|input| &input.port) {
        let successor = new.own_name(&port.name).and_then(|name| unmatched.shift_remove(name.as_str()));
        feeds.push(Feed { old: Some(port), new: successor });
    }
    feeds.extend(unmatched.into_values().map(|port| Feed { old: None, new: Some(port) }));
    feeds
}

/// The inputs of the replay's recording. An input that only the other version has comes from the other run.
/// Also gives the name by which a workflow reads each column, and whether its input is among the `ramps`. The table
/// then has the held values, which the workflow extrapolates.
fn table<'a>(
    feeds: &[Feed<'a>],
    replay: &DifferingReplay,
    ramps: &[Vec<&str>; 2],
) -> Result<(Table, Vec<(String, bool)>), BundleError> {
    let received = |side: Side| {
        replay.pair.outcome(side).received_but_held(&replay.module, &ramps[side as usize]).map_err(StudyError::from)
    };
    let is_on_reference = replay.on == Side::Reference;
    let sides = |feed: &Feed<'a>| if is_on_reference { (feed.old, feed.new) } else { (feed.new, feed.old) };
    let recorded = received(replay.on)?;
    let other = match feeds.iter().any(|feed| sides(feed).0.is_none()) {
        true => received(if is_on_reference { Side::Updated } else { Side::Reference })?,
        false => Table::default(),
    };
    let mut table = Table { columns: recorded.columns[..1].to_vec(), texts: recorded.texts.clone() };
    table.texts.merge(&other.texts);
    // An input may be called `time`.
    let ports =
        [&recorded, &other].map(|it| it.columns.iter().skip(1).map(|it| (it.name(), it)).collect::<IndexMap<_, _>>());
    let mut names = Vec::new();
    for (own, counterpart) in feeds.iter().map(sides) {
        let (source, ports) = if own.is_some() { (&recorded, &ports[0]) } else { (&other, &ports[1]) };
        let Some(port) = own.or(counterpart) else { continue };
        let column = ports.get(port.name.as_str()).filter(|_| source.time() == recorded.time());
        let column = column.ok_or_else(|| BundleError::Unrecorded(port.name.clone()))?;
        let name = if folded(&port.name) == TIME { format!("{} input", port.name) } else { port.name.clone() };
        // With its unit in the title, the column is converted for a version that wants another.
        let unit = port.unit.as_ref().filter(|_| counterpart.is_some_and(|other| other.unit != port.unit));
        let title = unit.map_or_else(|| name.clone(), |unit| format!("{name} [{unit}]"));
        table
            .columns
            .push(Column { header: Header { name: title, ..column.header.clone() }, cells: column.cells.clone() });
        let ticks = source.column(&(port.name.clone() + TICKS)).into_iter().cloned();
        table
            .columns
            .extend(ticks.map(|it| Column { header: Header { name: name.clone() + TICKS, ..it.header }, ..it }));
        let side = if own.is_some() { replay.on } else { replay.on.other() };
        names.push((name, ramps[side as usize].contains(&port.name.as_str())));
    }
    Ok((table, names))
}

fn without_empty(mut mapping: Json) -> Json {
    if let Some(entries) = mapping.as_object_mut() {
        entries.retain(|_, value| ![Json::Null, json!({}), json!([])].contains(value));
    }
    mapping
}
