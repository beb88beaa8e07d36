//! Makes one workflow of two releases. Its empty mix is the one and its full mix the other, by construction: whatever
//! only one of them has is put under the change that it belongs to.

mod formulas;
mod modules;
mod scenarios;
mod ties;

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{Change, ChangeKind, Coupling, Module, Workflow};

/// The changes that have been found so far.
#[derive(Default)]
struct Found {
    changes: IndexMap<String, Change>,
    /// By module and input: the change that gives the input another source.
    rerouted: HashMap<(String, String), String>,
}

impl Found {
    /// Gives the change's name.
    fn add(&mut self, kind: ChangeKind, subject: &str, details: impl IntoIterator<Item = String>) -> String {
        let new = Change::new(kind, subject);
        let change = self.changes.entry(new.name.clone()).or_insert(new);
        change.details.extend(details);
        change.name.clone()
    }

    fn tie(&mut self, one: &str, other: &str) {
        if one != other && self.changes.contains_key(other) {
            self.changes.entry(one.to_owned()).and_modify(|change| _ = change.with.insert(other.to_owned()));
        }
    }
}

impl Workflow {
    /// Neither has changes of its own. Both have the same scenarios, and the same names for the modules and variables
    /// that they share. `new` gives the KPIs and tubes.
    pub fn between(old: &Self, new: &Self) -> Self {
        let mut found = Found::default();
        let mut modules = modules::between(old, new, &mut found);
        let scenarios = scenarios::between(old, new, &modules, &mut found);
        formulas::follow([old, new], &mut modules, &scenarios, &mut found);

        // Only Gauss-Seidel depends on the order.
        let is_ordered = |workflow: &Self| workflow.platform.coupling == Coupling::GaussSeidel;
        let orders = [merged_order(old, new), merged_order(new, old)];
        let shared = |order: &[String]| -> Vec<String> {
            order.iter().filter(|name| old.module(name).is_ok() && new.module(name).is_ok()).cloned().collect()
        };
        let is_reordered = is_ordered(old) && is_ordered(new) && shared(&orders[0]) != shared(&orders[1]);
        let order = &orders[usize::from(!is_ordered(old))];
        modules.sort_by_cached_key(|module| order.iter().position(|name| *name == module.name));
        let updated_platform = Some(new.platform).filter(|platform| *platform != old.platform || is_reordered);
        if updated_platform.is_some() {
            let order =
                is_reordered.then(|| format!("the modules step in the order {}", shared(&orders[1]).join(", ")));
            let details = Change::of_platform(old.platform, new.platform).details;
            found.add(ChangeKind::Platform, "", details.into_iter().chain(order));
        }
        let mut workflow = Self {
            platform: old.platform,
            updated_platform,
            updated_order: if is_reordered { orders[1].clone() } else { Vec::new() },
            modules,
            scenarios,
            ..new.clone()
        };
        ties::add(&workflow, &mut found);
        workflow.changes = found.changes.into_values().collect();
        let can_switch = workflow.keeps_architecture();
        workflow.doe.take_if(|_| !can_switch);
        workflow
    }
}

/// The modules of `first` in their order. One that only `second` has follows the module that it follows there.
fn merged_order(first: &Workflow, second: &Workflow) -> Vec<String> {
    let mut order: Vec<String> = first.modules.iter().map(|module| module.name.clone()).collect();
    let mut place = 0;
    for Module { name, .. } in &second.modules {
        place = 1 + order.iter().position(|other| other == name).unwrap_or_else(|| {
            order.insert(place, name.clone());
            place
        });
    }
    order
}
