//! Loads the earlier release so that it compares with the later: for its scenarios, recording what it records, and
//! under its names.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{Former, Names};
use crate::error::StudyError;
use crate::fmu::Causality;
use crate::table::{INPUTS, TIME, owner, split_name};
use crate::workflow::document::{self, Parameters};
use crate::workflow::tolerance::Tolerance;
use crate::workflow::{Document, Scenario, Until, Workflow};

pub(super) fn load(former: Former, names: &Names, new: &Workflow) -> Result<Workflow, StudyError> {
    let Former { mut document, sources, has_machine_keys, .. } = former;
    let sources: HashMap<String, _> = document.modules.keys().cloned().zip(sources).collect();
    let has = |column: &str| {
        split_name(column).is_some_and(|(module, variable)| {
            let sizes = new.module(&names.module(module)).map_or(&[][..], |module| &module.reference.parameters);
            sources.get(module).is_some_and(|source| source.description().locate(variable, sizes).is_some())
        })
    };
    let known = |values: document::Settings| -> Parameters {
        values.into_iter().filter(|(key, _)| has(key)).collect::<document::Settings>().into()
    };
    // Both sides run a scenario or a variant that only the later release has.
    let borrowed =
        |values: &Parameters| known(values.iter().map(|(key, it)| (names.former(key), it.clone())).collect());
    let own = document.scenario_entries();
    let scenario = |(name, entry): (String, document::Scenario)| {
        let entry = match own.get(names.former_scenario(&name)) {
            Some(own) => document::Scenario { parameters: known((*own.parameters).clone()), ..own.clone() },
            None => {
                let until = entry.until.as_deref().map(|until| names.former(until));
                document::Scenario { parameters: borrowed(&entry.parameters), until, ..entry }
            }
        };
        (name, entry)
    };
    document.scenarios = new.document.scenario_entries().into_iter().map(scenario).collect();
    let variant = |(name, entry): (&String, &document::Variant)| {
        let own = document.variants.get(name).map(|own| known((*own.parameters).clone()));
        (name.clone(), document::Variant { parameters: own.unwrap_or_else(|| borrowed(&entry.parameters)) })
    };
    document.variants = new.document.variants.iter().map(variant).collect();

    let recorded = new.modules.iter().flat_map(|module| &module.reference.outputs);
    let recorded = recorded.filter(|output| output.port.causality != Causality::Output);
    document.record = recorded.map(|output| names.former(&output.column)).filter(|column| has(column)).collect();
    (document.kpis, document.signals, document.doe, document.sensitivity) = Default::default();
    for (name, entry) in document.modules.iter_mut().filter(|_| !has_machine_keys) {
        let Some(today) = new.document.modules.get(&names.module(name)).cloned() else { continue };
        (entry.seats, entry.sealed) = (today.seats, today.sealed);
        if entry.fmu.is_some() {
            (entry.env, entry.host) = (today.env, today.host);
        }
    }

    // Of a wide table, only the columns that something reads are loaded. The earlier tables may lack those.
    let reading_tables = Document { signals: table_readers(new), ..document.clone() };
    let loaded = Workflow::from_document(reading_tables, &new.path);
    let loaded = loaded.or_else(|_| Workflow::from_document(document, &new.path)).map_err(|error| {
        StudyError::Usage(format!(
            "the earlier workflow cannot run the scenarios of {}, so there is no reference: {}. Undo that change, or \
             where it is meant, approve today's workflow with `adioss baseline`",
            new.path.display(),
            error.causes()
        ))
    })?;
    Ok(renamed(loaded, names))
}

/// A tube for each column of a table that a KPI or a tube of `workflow` reads.
fn table_readers(workflow: &Workflow) -> IndexMap<String, document::Signal> {
    let mut readers: IndexMap<String, document::Signal> = IndexMap::new();
    for scenario in workflow.plain_scenarios() {
        for column in read_in(workflow, scenario).into_iter().filter(|(_, column)| column.starts_with(INPUTS)) {
            let (tolerance, (time, scenarios, by_scenario)) = (Tolerance { abs: 0.0, rel: 0.0 }, Default::default());
            let reader =
                readers.entry(column.1).or_insert(document::Signal { tolerance, time, scenarios, by_scenario });
            reader.scenarios.push(scenario.name.clone());
        }
    }
    readers
}

/// Each KPI and tube of a scenario by its name, with each column that it reads.
fn read_in(workflow: &Workflow, scenario: &Scenario) -> Vec<(String, String)> {
    let criteria = workflow.criteria(&scenario.name);
    let kpis = criteria
        .kpis
        .iter()
        .flat_map(|kpi| kpi.expression.variables().iter().map(|column| (kpi.name.clone(), column.clone())));
    kpis.chain(criteria.signals.iter().map(|tube| (tube.column.clone(), tube.column.clone()))).collect()
}

fn renamed(mut workflow: Workflow, names: &Names) -> Workflow {
    for module in &mut workflow.modules {
        module.name = names.module(&module.name);
        let version = &mut module.reference;
        version.rename = names.variables_of(&module.name).collect();
        version.inputs.iter_mut().for_each(|input| input.source = names.today(&input.source));
        version.outputs.iter_mut().for_each(|output| output.column = names.today(&output.column));
    }
    for scenario in &mut workflow.scenarios {
        if let Some(Until::Holds(condition, _)) = &mut scenario.until {
            *condition = names.today(condition);
        }
        for value in &mut scenario.parameters {
            let column = names.today(&format!("{}.{}", value.module, value.variable));
            let (module, variable) = split_name(&column).unwrap_or_default();
            (value.module, value.variable) = (module.to_owned(), variable.to_owned());
        }
    }
    let entries = std::mem::take(&mut workflow.document.modules).into_iter();
    workflow.document.modules = entries.map(|(name, entry)| (names.module(&name), entry)).collect();
    workflow
}

/// Takes from `new` the KPIs and tubes that read what `old` does not have, and gives their names.
pub(super) fn drop_unreferenced(old: &Workflow, new: &mut Workflow) -> Vec<String> {
    let has = |scenario: &Scenario, column: &str| match old.module(owner(column)) {
        Ok(module) => module.reference.outputs.of_column(column).next().is_some(),
        Err(_) => column == TIME || scenario.inputs.iter().any(|inputs| inputs.column(column).is_some()),
    };
    let mut lacking = std::collections::HashSet::new();
    for (before, scenario) in old.plain_scenarios().zip(new.plain_scenarios()) {
        lacking.extend(read_in(new, scenario).into_iter().filter(|(_, column)| !has(before, column)));
    }
    let lacks = |name: &String, column: &String| lacking.contains(&(name.clone(), column.clone()));
    let kpis = new.kpis.extract_if(.., |kpi| {
        let is_across = !kpi.expression.scenarios().is_empty();
        let is_lacking = |column| lacks(&kpi.name, column) || is_across && lacking.iter().any(|it| it.1 == *column);
        kpi.expression.variables().iter().any(is_lacking)
    });
    let mut names: Vec<String> = kpis.map(|kpi| kpi.name).collect();
    names.extend(new.signals.extract_if(.., |tube| lacks(&tube.column, &tube.column)).map(|tube| tube.column));
    names
}
