//! Reads a baseline under today's names for its modules and their variables.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{ApprovedModule, Baseline, Conditions};
use crate::workflow::Workflow;
use crate::workflow::document::{Connection, Link};

impl Baseline {
    /// Also gives each former name with today's.
    pub fn with_names_of(&self, today: &Workflow) -> (Self, Vec<(String, String)>) {
        let (mut baseline, mut renamed) = (self.clone(), Vec::new());
        for module in &mut baseline.modules {
            if let Some(name) = self.successor(module, today) {
                renamed.push((std::mem::replace(&mut module.name, name.clone()), name));
            }
        }
        renamed.iter().for_each(|(old, new)| _ = baseline.rename(&format!("{old}."), &format!("{new}.")));
        // A variable counts as renamed only until an FMU with the new name has been approved.
        let is_as_approved = |name: &String| {
            let approved = baseline.modules.iter().find(|module| module.name == *name);
            approved
                .is_none_or(|approved| today.module(name).is_ok_and(|it| it.reference.source.digest() == approved.hash))
        };
        let entries = today.document.modules.iter().filter(|(name, _)| !is_as_approved(name));
        let variables: Vec<(String, String)> = entries
            .flat_map(|(name, entry)| {
                entry.renamed.iter().map(move |(old, new)| (format!("{name}.{old}"), format!("{name}.{new}")))
            })
            .filter(|(old, _)| !has_variable(today, old))
            .collect();
        for (old, new) in variables {
            if baseline.rename(&old, &new) {
                renamed.push((old, new));
            }
        }
        (baseline, renamed)
    }

    /// Today's name for a module that has lost its own: by `formerly`, or else the one new module with its FMU or its file.
    fn successor(&self, approved: &ApprovedModule, today: &Workflow) -> Option<String> {
        let is_gone = |module: &&ApprovedModule| today.module(&module.name).is_err();
        let entries = today.modules.iter().zip(today.document.modules.values());
        let new: Vec<_> =
            entries.filter(|(module, _)| self.modules.iter().all(|old| old.name != module.name)).collect();
        let declared = new.iter().find(|(_, entry)| entry.formerly.as_ref() == Some(&approved.name));
        let alike = |old: &ApprovedModule| {
            let alike = new.iter().filter(|(module, entry)| {
                entry.formerly.is_none()
                    && (module.reference.source.digest() == old.hash
                        || entry.fmu.as_ref().or(entry.map.as_ref()) == Some(&old.fmu))
            });
            alike.exactly_one().ok().map(|(module, _)| &module.name)
        };
        let rivals = self.modules.iter().filter(is_gone).filter(|old| alike(old) == alike(approved)).count();
        declared
            .map(|(module, _)| &module.name)
            .or(alike(approved).filter(|_| rivals == 1))
            .filter(|_| is_gone(&approved))
            .cloned()
    }

    /// Wherever a variable is named. Tells whether one was.
    fn rename(&mut self, old: &str, new: &str) -> bool {
        let mut was_named = false;
        let mut rewrite = |text: &str| {
            let rewritten = replaced(text, old, new);
            was_named |= rewritten != text;
            rewritten
        };
        for connection in &mut self.connections {
            let Some(link) = connection.link() else { continue };
            *connection = Connection::Long(Link { from: rewrite(&link.from), to: rewrite(&link.to), ..link });
        }
        for scenario in self.scenarios.values_mut() {
            scenario.conditions.rewrite(&mut rewrite);
            scenario.kpis.values_mut().for_each(|kpi| kpi.expression = rewrite(&kpi.expression));
        }
        self.limits.kpis.values_mut().for_each(|kpi| kpi.value = rewrite(&kpi.value));
        rekey(&mut self.limits.signals, &mut rewrite);
        rekey(&mut self.limits.units, &mut rewrite);
        was_named
    }
}

impl Conditions {
    fn rewrite(&mut self, rewrite: &mut impl FnMut(&str) -> String) {
        rekey(&mut self.parameters, rewrite);
        self.until = self.until.as_deref().map(&mut *rewrite);
        self.members.iter_mut().for_each(|member| member.rewrite(rewrite));
    }
}

fn has_variable(today: &Workflow, name: &str) -> bool {
    crate::table::split_name(name)
        .is_some_and(|(module, variable)| today.module(module).is_ok_and(|it| it.reference.has(variable)))
}

fn rekey<T>(map: &mut BTreeMap<String, T>, rewrite: &mut impl FnMut(&str) -> String) {
    *map = std::mem::take(map).into_iter().map(|(key, value)| (rewrite(&key), value)).collect();
}

/// `text` with `new` wherever `old` is a whole name, or with its final dot the start of one.
fn replaced(text: &str, old: &str, new: &str) -> String {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "_.".contains(letter);
    let (mut rewritten, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices(old) {
        let end = at + old.len();
        if !text[..at].ends_with(is_in_name) && (old.ends_with('.') || !text[end..].starts_with(is_in_name)) {
            rewritten.extend([&text[copied..at], new]);
            copied = end;
        }
    }
    rewritten + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::replaced;

    #[test]
    fn only_whole_names_are_replaced() {
        assert_eq!(replaced("max(a.y) - aa.y + b.a.y * a.y2", "a.", "c."), "max(c.y) - aa.y + b.a.y * c.y2");
        assert_eq!(replaced("a.y[1] + a.y2 + a.y.z + a.y", "a.y", "a.x"), "a.x[1] + a.y2 + a.y.z + a.x");
    }
}
