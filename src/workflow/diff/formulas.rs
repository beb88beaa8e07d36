//! Formulas take their units from what feeds them. Where nothing else of theirs differs, they have no change of their
//! own, and follow the change that brings those units.

use std::collections::BTreeSet;

use super::Found;
use crate::table::{INPUTS, owner};
use crate::workflow::document::Origin;
use crate::workflow::{ChangeKind, Input, Measure, Module, Scenario, Side, Version, Workflow};

pub(super) fn follow(sides: [&Workflow; 2], modules: &mut [Module], scenarios: &[Scenario], found: &mut Found) {
    let is_written_alike = |module: &Module| {
        let [old, new] = sides.map(|it| it.document.modules.get(&module.name).and_then(|entry| entry.origin().ok()));
        let [before, after] = module.pair();
        let as_before = Version { source: before.source.clone(), ..after.clone() };
        matches!(old, Some(Origin::Formulas { .. })) && old == new && as_before.identity() == before.identity()
    };
    let mut open: Vec<usize> =
        (0..modules.len()).filter(|&at| modules[at].updated.is_some() && is_written_alike(&modules[at])).collect();
    // Those further upstream first. In a loop, any will do.
    while let Some(&first) = open.first() {
        let causes_of = |at: usize| causes(sides, &modules[at], modules, scenarios);
        let waits =
            |at: &usize| open.iter().any(|&other| other != *at && causes_of(*at).contains(&modules[other].name));
        let at = open.iter().copied().find(|at| !waits(at)).unwrap_or(first);
        let mut causes = causes_of(at);
        open.retain(|&other| other != at);
        causes.retain(|name| *name != modules[at].name && found.changes.contains_key(name));
        let Some(leader) = causes.first() else { continue };
        causes.iter().for_each(|other| found.tie(leader, other));
        let name = modules[at].name.clone();
        found.changes.retain(|_, change| change.name != name || change.kind != ChangeKind::Updated);
        let followers = modules.iter_mut().filter(|it| it.name == name || it.follows.as_ref() == Some(&name));
        followers.for_each(|module| module.follows = Some(leader.clone()));
    }
}

/// The changes by which an input of `module` gets another unit.
fn causes(sides: [&Workflow; 2], module: &Module, modules: &[Module], scenarios: &[Scenario]) -> BTreeSet<String> {
    let arriving = |side: Side, input: &Input| -> Vec<Measure> {
        let workflow = sides[side as usize];
        workflow.plain_scenarios().map(|scenario| workflow.measure(scenario, &input.source)).collect()
    };
    let cause = |input: &Input| match (&input.when, modules.iter().find(|it| it.name == owner(&input.source))) {
        (Some(when), _) => vec![when.change.clone()],
        _ if arriving(Side::Reference, input) == arriving(Side::Updated, input) => Vec::new(),
        (None, Some(source)) => vec![source.change().to_owned()],
        (None, None) => {
            let revisions = scenarios.iter().flat_map(|it| &it.revision).filter(|_| input.source.starts_with(INPUTS));
            revisions.map(|revision| revision.0.clone()).collect()
        }
    };
    module.inputs().flat_map(cause).collect()
}
