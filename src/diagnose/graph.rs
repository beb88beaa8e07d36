//! Which modules can influence which, in either version, and which updates go together.

use std::collections::BTreeSet;

use crate::engine::{Mix, PlanError, Run};
use crate::search::{reachable, tied_to};
use crate::table::owner;
use crate::workflow::{Module, PLATFORM, Scenario, Until, Workflow};

pub struct Graph {
    /// Pairs of modules of which the first feeds the second, or has an update that rewires it.
    pub feeds: BTreeSet<(String, String)>,
    /// The modules from which a KPI or a tube can be reached.
    pub relevant: BTreeSet<String>,
    /// The columns that a KPI, a tube or a relevant module reads.
    pub relevant_columns: BTreeSet<String>,
}

impl Graph {
    pub fn of(workflow: &Workflow) -> Self {
        let mut feeds = BTreeSet::new();
        for module in &workflow.modules {
            let sources = module.inputs().flat_map(|input| [Some(owner(&input.source)), input.brought_by.as_deref()]);
            feeds.extend(sources.flatten().map(|source| (source.to_owned(), module.name.clone())));
        }
        let mut relevant_columns: BTreeSet<String> = workflow.watched_columns().into_iter().collect();
        let watched = relevant_columns.iter().map(|column| owner(column).to_owned()).chain([PLATFORM.to_owned()]);
        // Any module may be the one that asks for the end, which every KPI depends on.
        let can_end = workflow.scenarios.iter().any(|scenario| scenario.until == Some(Until::End));
        let watched = watched.chain(workflow.modules.iter().filter(|_| can_end).map(|module| module.name.clone()));
        let relevant = reachable(watched.collect(), feeds.iter().map(|(source, target)| (target, source)));
        let readers = workflow.modules.iter().filter(|module| relevant.contains(&module.name));
        relevant_columns.extend(readers.flat_map(Module::inputs).map(|input| input.source.clone()));
        Self { feeds, relevant, relevant_columns }
    }

    /// The modules that a change of `changed` can reach. One that leads to no KPI counts too: it may fail the run.
    pub fn affected(&self, changed: Mix) -> Mix {
        reachable(changed, self.feeds.iter().map(|(source, target)| (source, target)))
    }
}

/// The updates that change a run of one of `scenarios`, joined as `with` declares.
pub fn groups(workflow: &Workflow, scenarios: &[&Scenario]) -> Result<Vec<Mix>, PlanError> {
    let key = |scenario, mix: &Mix| Run::of(workflow, scenario, mix).map(|run| run.key());
    let references: Vec<_> = scenarios.iter().map(|scenario| key(scenario, &Mix::new())).collect::<Result<_, _>>()?;
    let changes = |name: &String| {
        let alone = Mix::from([name.clone()]);
        scenarios.iter().zip(&references).any(|(scenario, reference)| key(scenario, &alone).ok() != Some(*reference))
    };
    let updates: Vec<String> = workflow.updates().into_iter().map(String::from).filter(changes).collect();
    let declared =
        workflow.modules.iter().flat_map(|module| module.with.iter().map(move |other| (&module.name, other)));

    let mut groups: Vec<Mix> = Vec::new();
    for name in &updates {
        if !groups.iter().any(|group| group.contains(name)) {
            groups
                .push(tied_to(name, declared.clone()).into_iter().filter(|member| updates.contains(member)).collect());
        }
    }
    Ok(groups)
}
