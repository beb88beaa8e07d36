//! Finds the outputs that carry a culprit's effect. Both versions run side by side on the same inputs, and each output
//! is taken from one of them.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use itertools::Itertools;

use super::Context;
use super::case::Case;
use super::graph::Graph;
use crate::campaign::Outcome;
use crate::compare::Pair;
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::findings::Via;
use crate::table::owner;
use crate::workflow::{Module, Side, Workflow};

/// Each output that differs and is read costs a run, so a module with more of them gets no answer.
const MOST_OUTPUTS: usize = 24;

type Outputs = BTreeSet<String>;

/// `None` unless runs prove them.
pub fn find(context: &Context, module: &Module, cases: &[Case]) -> Result<Option<Via>, StudyError> {
    let workflow = context.workflow;
    let [old, new] = module.pair().map(|it| it.outputs.iter().map(|output| output.column.clone()).collect::<Outputs>());
    let read = &(&old & &new) & &Graph::of(workflow).relevant_columns;
    let is_alone = context.groups.contains(&Mix::from([module.name.clone()]));
    if !is_alone || read.len() > MOST_OUTPUTS || (read.len() > 1 && module.seats() == Some(1)) {
        return Ok(None);
    }
    let mut outputs = Outputs::new();
    for case in cases {
        // The only output that anything reads needs no proof.
        let found =
            if read.len() == 1 && old == new { Some(read.clone()) } else { carriers(context, module, case, &read)? };
        let Some(found) = found else { return Ok(None) };
        outputs.extend(found);
    }
    let targets = cases.iter().flat_map(|case| moved_columns(workflow, &case.pair)).collect();
    Ok((!outputs.is_empty()).then(|| Via { path: path(workflow, &outputs, &targets), outputs }))
}

/// The columns under the KPIs and tubes that do not hold.
fn moved_columns(workflow: &Workflow, pair: &Pair) -> Vec<String> {
    let Ok(result) = &pair.result else { return Vec::new() };
    let kpis = workflow.criteria(pair.scenario()).kpis.into_iter().zip(&result.kpis);
    let kpis = kpis.filter(|(_, it)| !it.within_tolerance || it.crossed_bound().is_some());
    let tubes = result.tubes.iter().filter(|tube| !tube.within_tolerance).map(|tube| tube.name.clone());
    kpis.flat_map(|(kpi, _)| kpi.expression.variables().to_vec()).chain(tubes).collect()
}

/// The fewest of `read`, by their effects alone, that pass the proof.
fn carriers(context: &Context, module: &Module, case: &Case, read: &Outputs) -> Result<Option<Outputs>, StudyError> {
    let (workflow, Case { scenario, others, pair, allowed }) = (context.workflow, case);
    let distance = |from: &Outcome, to: &Outcome| -> Result<f64, StudyError> {
        Ok(Pair::judge(workflow, from, to)?.result.map_or(f64::MAX, |result| result.excess().min(f64::MAX)))
    };
    let run = |sets: &[Outputs]| -> Result<Vec<Outcome>, StudyError> {
        let plan = |set| Run::of(&side_by_side(workflow, module, others, set), scenario, &Mix::new());
        let runs: Vec<Run> =
            sets.iter().map(plan).map_ok(|run| run.recording(&workflow.watched_columns())).try_collect()?;
        Ok(context.campaign.run(&runs)?)
    };
    let singles: Vec<Outputs> = read.iter().map(|output| Outputs::from([output.clone()])).collect();
    let effects: Vec<f64> = run(&singles)?.iter().map(|alone| distance(&pair.reference, alone)).try_collect()?;
    let ranked = read.iter().zip(effects).sorted_by(|a, b| b.1.total_cmp(&a.1)).map(|(output, _)| output);
    let is_proven = |set: &Outputs| -> Result<bool, StudyError> {
        let proof = run(&[set.clone(), read - set])?;
        Ok(distance(&pair.updated, &proof[0])? <= *allowed && distance(&pair.reference, &proof[1])? <= *allowed)
    };
    let mut set = Outputs::new();
    for output in ranked {
        set.insert(output.clone());
        if is_proven(&set)? {
            // One that matters only beside another may have come after some that do not matter.
            for spare in set.clone().into_iter().filter(|spare| spare != output) {
                let fewer = &set - &Outputs::from([spare]);
                set = if is_proven(&fewer)? { fewer } else { set };
            }
            return Ok(Some(set));
        }
    }
    Ok(None)
}

/// W0 with the changes in `others`, where `outputs` come from the new version of `module`.
fn side_by_side(workflow: &Workflow, module: &Module, others: &Mix, outputs: &Outputs) -> Workflow {
    let name = Mix::from([module.name.clone()]);
    let mut both = workflow.settled(others, &name);
    let place = both.modules.iter().position(|other| other.name == module.name).unwrap_or_default();
    let mut new =
        Module { reference: both.modules[place].version(Side::Updated).clone(), ..both.modules[place].clone() };
    new.reference.outputs.retain(|output| outputs.contains(&output.column));
    both.modules[place].reference.outputs.retain(|output| !outputs.contains(&output.column));
    both.modules.insert(place + 1, Module { updated: None, ..new });
    both
}

/// The steps on the shortest ways from `outputs` to each module with one of `targets`.
fn path(workflow: &Workflow, outputs: &Outputs, targets: &Outputs) -> Vec<(String, String)> {
    let mut before: IndexMap<&str, &str> = IndexMap::new();
    let mut front: BTreeSet<&str> = BTreeSet::new();
    for hop in 0.. {
        let is_carried =
            |source: &String| if hop == 0 { outputs.contains(source) } else { front.contains(owner(source)) };
        let reached = workflow.modules.iter().filter(|module| !before.contains_key(module.name.as_str()));
        let reached: Vec<(&str, &str)> = reached
            .filter_map(|it| {
                Some((it.name.as_str(), owner(&it.inputs().find(|input| is_carried(&input.source))?.source)))
            })
            .collect();
        if reached.is_empty() {
            break;
        }
        front = reached.iter().map(|(module, _)| *module).collect();
        before.extend(reached);
    }
    let culprit = outputs.first().map_or("", |output| owner(output));
    let mut steps = BTreeSet::new();
    for mut module in targets.difference(outputs).map(|target| owner(target)) {
        while let Some(&source) = before.get(module) {
            if !steps.insert((source.to_owned(), module.to_owned())) || source == culprit {
                break;
            }
            module = source;
        }
    }
    steps.into_iter().sorted_by_key(|(_, to)| before.get_index_of(to.as_str())).collect()
}
