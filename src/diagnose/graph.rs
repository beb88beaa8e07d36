//! Which modules can influence which, in either version, and which updates go together.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::{Mix, PlanError, Run};
use crate::fmu::TICKS;
use crate::search::reachable;
use crate::table::owner;
use crate::workflow::{ChangeKind, Module, PLATFORM, Scenario, Until, Workflow};

pub struct Graph {
    /// Pairs of which the first feeds the second, or is a change that rewires it or sets its parameters.
    pub feeds: BTreeSet<(String, String)>,
    /// The modules from which a KPI or a tube can be reached.
    pub relevant: BTreeSet<String>,
    /// The columns that a KPI, a tube or a relevant module reads.
    pub relevant_columns: BTreeSet<String>,
}

impl Graph {
    pub fn of(workflow: &Workflow) -> Self {
        // A simulator's update may change anything, like another step.
        let opaque = workflow.changes.iter().filter(|_| workflow.simulator.is_some());
        let mut feeds: BTreeSet<_> = opaque.map(|change| (change.name.clone(), PLATFORM.to_owned())).collect();
        for module in &workflow.modules {
            let conditions = module.inputs().map(|input| &input.when).chain(module.stand_ins.iter().map(|it| &it.when));
            let changes = conditions.flatten().map(|when| when.change.as_str());
            let sources = module.inputs().map(|input| owner(&input.source)).chain(changes);
            feeds.extend(sources.map(|source| (source.to_owned(), module.name.clone())));
        }
        for scenario in workflow.plain_scenarios() {
            let values = scenario.parameters.iter().filter_map(|it| Some((&it.when.as_ref()?.change, &it.module)));
            // Another table or another end leaves nothing as it was, like another step.
            let revised = scenario.revision.iter().map(|revision| revision.0.clone());
            feeds.extend(values.map(|(change, module)| (change.clone(), module.clone())));
            feeds.extend(revised.map(|change| (change, PLATFORM.to_owned())));
        }
        let mut relevant_columns: BTreeSet<String> = workflow.watched_columns().into_iter().collect();
        let watched = relevant_columns.iter().map(|column| owner(column).to_owned()).chain([PLATFORM.to_owned()]);
        // Any module may be the one that asks for the end, which every KPI depends on.
        let can_end = [Mix::new(), workflow.all_changes()]
            .iter()
            .any(|mix| workflow.scenarios.iter().any(|scenario| scenario.course(mix).until == Some(Until::End)));
        let watched = watched.chain(workflow.modules.iter().filter(|_| can_end).map(|module| module.name.clone()));
        let relevant = reachable(watched.collect(), feeds.iter().map(|(source, target)| (target, source)));
        let readers = workflow.modules.iter().filter(|module| relevant.contains(&module.name));
        relevant_columns.extend(readers.flat_map(Module::inputs).map(|input| input.source.clone()));
        relevant_columns.extend(relevant_columns.iter().map(|column| column.clone() + TICKS).collect::<Vec<_>>());
        Self { feeds, relevant, relevant_columns }
    }

    /// The modules that a change of `changed` can reach. One that leads to no KPI counts too: it may fail the run.
    pub fn affected(&self, changed: Mix) -> Mix {
        reachable(changed, self.feeds.iter().map(|(source, target)| (source, target)))
    }
}

/// The changes of a scenario or a variant, each with the places of the only `scenarios` that it can alter.
pub fn confined(workflow: &Workflow, scenarios: &[&Scenario]) -> BTreeMap<String, BTreeSet<usize>> {
    let own = workflow.changes.iter().filter(|it| matches!(it.kind, ChangeKind::Scenario | ChangeKind::Variant));
    let mut confined: BTreeMap<_, _> = own.map(|change| (change.name.clone(), BTreeSet::new())).collect();
    for (place, part) in scenarios.iter().enumerate().flat_map(|(at, it)| it.parts().iter().map(move |it| (at, it))) {
        let values = part.parameters.iter().filter_map(|value| Some(&value.when.as_ref()?.change));
        for change in values.chain(part.revision.iter().map(|revision| &revision.0)) {
            confined.get_mut(change).map(|places| places.insert(place));
        }
    }
    confined
}

/// The changes that alter a run of one of `scenarios`, in their groups.
pub fn groups(workflow: &Workflow, scenarios: &[&Scenario]) -> Result<Vec<Mix>, PlanError> {
    let key = |place: usize, mix: &Mix| Run::of(workflow, scenarios[place], mix).map(|run| run.key());
    let (all, confined) = (workflow.all_changes(), confined(workflow, scenarios));
    let everywhere: BTreeSet<usize> = (0..scenarios.len()).collect();
    let ends = everywhere.iter().map(|&place| Ok([Some(key(place, &Mix::new())?), key(place, &all).ok()]));
    let ends = ends.collect::<Result<Vec<_>, PlanError>>()?;
    let is_void = |name: &String| {
        let alone = Mix::from([name.clone()]);
        confined.get(name).unwrap_or(&everywhere).iter().all(|&place| {
            key(place, &alone).ok() == ends[place][0] && key(place, &(&all - &alone)).ok() == ends[place][1]
        })
    };
    let altering = workflow.groups().into_iter().map(|group| group.into_iter().filter(|name| !is_void(name)).collect());
    Ok(altering.filter(|group: &Mix| !group.is_empty()).collect())
}
