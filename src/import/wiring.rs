//! Connects inputs to outputs by their names, where exactly one output fits.

use std::collections::HashMap;

use super::draft::{Draft, ModuleDraft};
use crate::fmu::{Causality, Port};
use crate::table::{Kind, folded};
use crate::words;
use crate::workflow::Measure;
use crate::workflow::document::Link;

const DIRECTIONS: [&str; 4] = ["input", "output", "in", "out"];

/// The outputs under each form of their names, the strictest form first.
struct Outputs<'a>([HashMap<String, Vec<(&'a ModuleDraft, Port)>>; 4]);

enum Choice {
    One {
        from: String,
        is_exact: bool,
    },
    /// No source, or the outputs between which the user must choose.
    Open(Vec<String>),
}

pub fn by_name(draft: &mut Draft) {
    let fed = super::terminals::join(draft);
    let outputs = Outputs::of(&draft.modules);
    let mut for_updates = Vec::new();
    for (index, module) in draft.modules.iter().enumerate() {
        let renamed =
            |port: &Port| module.update.iter().any(|update| update.rename.values().any(|new| *new == port.name));
        let mut added =
            module.updated_fmu().map(|new| new.description.ports(Causality::Input, &[])).unwrap_or_default();
        added.retain(|port| module.fmu.description.port(&port.name, &[]).is_none() && !renamed(port));
        let inputs = module.ports(Causality::Input).into_iter().map(|port| (port, false));
        for (port, is_added) in inputs.chain(added.into_iter().map(|port| (port, true))) {
            let to = module.qualified(&port.name);
            if fed.contains(&to) || to.rsplit_once('[').is_some_and(|(array, _)| fed.contains(array)) {
                continue;
            }
            match outputs.source(module, &port, &mut draft.notes) {
                Choice::One { from, is_exact } => {
                    if !is_exact {
                        draft.notes.push(format!("`{from}` is wired to `{to}`, since their names are alike"));
                    }
                    if is_added {
                        for_updates.push((index, Link::plain(from, to)))
                    } else {
                        draft.connections.push(Link::plain(from, to))
                    }
                }
                Choice::Open(_) if is_added => {
                    draft.notes.push(format!("nothing feeds `{to}`, which the update brings"))
                }
                Choice::Open(sources) => _ = draft.unconnected.insert(to, sources),
            }
        }
    }
    for (index, link) in for_updates {
        draft.modules[index].update.get_or_insert_default().connections.push(link);
    }
    if !draft.connections.is_empty() {
        draft.notes.push("the connections go by the ports' names alone; check them".into());
    }
}

impl<'a> Outputs<'a> {
    fn of(modules: &'a [ModuleDraft]) -> Self {
        let mut forms: [HashMap<_, Vec<_>>; 4] = Default::default();
        for module in modules {
            for port in module.ports(Causality::Output) {
                let plain = without_direction(&port.name);
                let keys =
                    [port.name.clone(), folded(&port.name), plain.clone(), without_direction(&module.name) + &plain];
                for (form, key) in forms.iter_mut().zip(keys) {
                    form.entry(key).or_default().push((module, port.clone()));
                }
            }
        }
        Self(forms)
    }

    fn source(&self, module: &ModuleDraft, input: &Port, notes: &mut Vec<String>) -> Choice {
        let plain = without_direction(&input.name);
        let keys = [input.name.clone(), folded(&input.name), plain.clone(), plain];
        let to = module.qualified(&input.name);
        for (strictness, (form, key)) in self.0.iter().zip(keys).enumerate().filter(|(_, (_, key))| !key.is_empty()) {
            let others = form.get(&key).into_iter().flatten().filter(|(owner, _)| owner.name != module.name);
            let (fitting, unfit): (Vec<_>, Vec<_>) = others.partition(|(_, output)| fits(output, input));
            let names = |found: Vec<&(&ModuleDraft, Port)>| -> Vec<String> {
                found.iter().map(|(owner, output)| owner.qualified(&output.name)).collect()
            };
            let (mut fitting, unfit) = (names(fitting), names(unfit));
            if fitting.len() == 1 {
                return Choice::One { from: fitting.remove(0), is_exact: strictness == 0 };
            }
            let quoted = |names: &[String]| words::some_of(names.iter().map(|name| format!("`{name}`")), 5);
            if !fitting.is_empty() {
                notes.push(format!("`{to}` is not wired, since each of {} fits; choose one", quoted(&fitting)));
                return Choice::Open(fitting);
            }
            if !unfit.is_empty() {
                notes.push(format!("`{to}` is not wired to {}: their types or units differ", quoted(&unfit)));
                break;
            }
        }
        Choice::Open(Vec::new())
    }
}

fn fits(output: &Port, input: &Port) -> bool {
    let types_fit =
        output.kind == input.kind || ![output.kind, input.kind].contains(&Kind::Text) && output.kind != Kind::Real;
    types_fit && Measure::of_port(output).conversion(&Measure::of_port(input)).is_ok()
}

/// The words of a name, run together in lower case, without an `in` or `out` at either end.
pub fn without_direction(name: &str) -> String {
    let mut spaced = String::new();
    for character in name.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(character);
    }
    let lower = spaced.to_lowercase();
    let words: Vec<&str> = lower.split([' ', '_', '.', '-']).filter(|word| !word.is_empty()).collect();
    match &words[..] {
        [direction, rest @ ..] | [rest @ .., direction] if DIRECTIONS.contains(direction) => rest.concat(),
        all => all.concat(),
    }
}
