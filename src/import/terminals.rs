//! Joins the terminals of a folder's FMUs, where it is clear which belong together.

use std::collections::HashSet;

use super::draft::Draft;
use crate::fmu::{Terminal, TerminalEnd};
use crate::table::folded;
use crate::words;

struct End<'a> {
    end: TerminalEnd<'a>,
    name: String,
    is_of_bus: bool,
}

/// Gives the inputs that the terminals feed.
pub fn join(draft: &mut Draft) -> HashSet<String> {
    let read: Vec<Vec<Terminal>> = draft.modules.iter().map(|it| it.fmu.terminals().unwrap_or_default()).collect();
    let mut open: Vec<End> = Vec::new();
    for (module, terminals) in draft.modules.iter().zip(&read) {
        for terminal in terminals.iter().filter(|terminal| !terminal.is_group()) {
            let name = module.qualified(&terminal.name);
            // One that lies in another is joined with that.
            if !open.iter().any(|outer| name.starts_with(&format!("{}.", outer.name))) {
                let end = TerminalEnd { module: &module.name, description: &module.fmu.description, terminal };
                open.push(End { end, name, is_of_bus: module.fmu.is_bus() });
            }
        }
    }
    let (mut fed, mut left) = (HashSet::new(), Vec::new());
    // The nodes come first, since a bus has several terminals that fit each.
    open.sort_by_key(|it| it.is_of_bus);
    while !open.is_empty() {
        let one = open.remove(0);
        let is_mutual = |at: &usize| {
            let rivals = open.iter().chain(&left).chain([&one]);
            open[*at].is_of_bus || partner(&open[*at], rivals.clone()).is_some_and(|it| it + 1 == rivals.count())
        };
        let Some(other) = partner(&one, open.iter()).filter(is_mutual).map(|at| open.remove(at)) else {
            left.push(one);
            continue;
        };
        fed.extend(one.end.join(other.end).into_iter().flatten().map(|link| link.to));
        draft.terminals.push([one.name, other.name]);
    }
    if !draft.terminals.is_empty() {
        draft.notes.push("terminals are joined where their members match; check them".into());
    }
    if !left.is_empty() {
        let names = words::some_of(left.iter().map(|it| format!("`{}`", it.name)), 8);
        draft.notes.push(format!("no single terminal fits {names}; join two with `one.terminal <-> other.terminal`"));
    }
    fed
}

/// The position of the one terminal among `others` that is meant for `one`. A node goes to a bus if one fits.
fn partner<'a>(one: &End, others: impl Iterator<Item = &'a End<'a>>) -> Option<usize> {
    let fits = |other: &End| other.end.module != one.end.module && one.end.join(other.end).is_ok();
    let mut found: Vec<(usize, &End)> = others.enumerate().filter(|(_, other)| fits(other)).collect();
    let is_named =
        |it: &End| [one.end.module, &one.end.terminal.name].map(folded).contains(&folded(&it.end.terminal.name));
    for is_likelier in [&(|it: &End| it.is_of_bus) as &dyn Fn(&End) -> bool, &is_named] {
        if found.iter().any(|(_, it)| is_likelier(it)) {
            found.retain(|(_, it)| is_likelier(it));
        }
    }
    let (at, first) = *found.first()?;
    (found.len() == 1 || found.iter().all(|(_, it)| it.is_of_bus && it.end.module == first.end.module)).then_some(at)
}
