//! What differs on the outside between two FMUs. None of it proves that they behave differently, or the same.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::archive::Entry;
use super::error::DESCRIPTION;
use super::file::{UNUSED, is_unused};
use super::{Causality, Description, Interface, Source, Variable};
use crate::words;

/// How many names of one kind are spelled out.
const NAMED: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Aspect {
    Port,
    Type,
    Unit,
    Parameter,
    Start,
    Capability,
    Platform,
    Metadata,
    State,
    Resource,
    Binary,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    pub aspect: Aspect,
    /// The port or parameter that it is about, by its old name if it has one.
    pub variable: Option<String>,
    pub text: String,
    /// Whether something that worked with the old FMU may not work with the new one.
    pub breaks_interface: bool,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The differences from `old` to `new`, ordered by aspect. Variables are matched by name.
pub fn differences(old: &dyn Source, new: &dyn Source) -> Vec<Difference> {
    let mut found = Found::default();
    found.variables(old.description(), new.description());
    found.variable = None;
    found.origin(old.description(), new.description());
    found.capabilities(old.description(), new.description());
    if let Some((old, new)) = old.as_fmu().zip(new.as_fmu()) {
        let platforms = [old, new].map(|fmu| fmu.platforms().into_iter().map(as_tuple).collect());
        found.sets(Aspect::Platform, true, platforms, |names| format!("the binary for {names}"));
        found.files(&old.entries, &new.entries);
    }
    found.differences.sort_by_key(|difference| difference.aspect);
    found.differences
}

#[derive(Default)]
struct Found {
    differences: Vec<Difference>,
    /// The variable that is being compared.
    variable: Option<String>,
}

impl Found {
    fn note(&mut self, aspect: Aspect, breaks_interface: bool, text: String) {
        self.differences.push(Difference { aspect, variable: self.variable.clone(), text, breaks_interface });
    }

    fn compare(&mut self, aspect: Aspect, breaks: bool, what: &str, pair: [Option<impl ToString>; 2]) {
        let [old, new] = pair.map(|value| value.map_or("none".into(), |value| value.to_string()));
        if old != new {
            self.note(aspect, breaks, format!("{what}: {old} -> {new}"));
        }
    }

    /// Notes what has left and what has joined a set of names. Only a loss can break anything.
    fn sets(&mut self, aspect: Aspect, loss_breaks: bool, mut pair: [Vec<&str>; 2], phrase: impl Fn(String) -> String) {
        for names in &mut pair {
            names.sort_unstable();
            names.dedup();
        }
        let [old, new] = &pair;
        for (from, to, change, breaks) in [(old, new, "removed", loss_breaks), (new, old, "added", false)] {
            let names: Vec<&str> = from.iter().copied().filter(|name| to.binary_search(name).is_err()).collect();
            if !names.is_empty() {
                self.note(aspect, breaks, format!("{change} {}", phrase(words::some_of(&names, NAMED))));
            }
        }
    }

    fn variables(&mut self, old: &Description, new: &Description) {
        let aspect = |variable: &Variable| match variable.causality {
            Causality::Input | Causality::Output => Some(Aspect::Port),
            _ => variable.is_parameter().then_some(Aspect::Parameter),
        };
        for (variable, aspect) in old.variables.iter().filter_map(|variable| Some((variable, aspect(variable)?))) {
            let Variable { name, causality, .. } = variable;
            self.variable = Some(name.clone());
            match new.variable(name) {
                Some(other) if other.causality == *causality => self.variable([variable, other], [old, new], aspect),
                Some(other) => self.note(aspect, true, format!("{name}: {causality} -> {}", other.causality)),
                None => self.note(aspect, true, format!("removed the {causality} {name}")),
            }
        }
        for variable in &new.variables {
            if let Some(added) = aspect(variable).filter(|_| old.variable(&variable.name).and_then(aspect).is_none()) {
                self.variable = Some(variable.name.clone());
                // Nothing feeds a new input.
                let breaks = variable.causality == Causality::Input;
                self.note(added, breaks, format!("added the {} {}", variable.causality, variable.name));
            }
        }
    }

    fn variable(&mut self, pair: [&Variable; 2], descriptions: [&Description; 2], aspect: Aspect) {
        let [old, new] = pair;
        let name = &old.name;
        let types = [0, 1].map(|side| Some(descriptions[side].type_text(pair[side])));
        self.compare(Aspect::Type, true, &format!("type of {name}"), types);
        let items = pair.map(|v| Some(words::list(v.items.iter().map(|(item, value)| format!("{item} = {value}")))));
        let loses_item = old.items != new.items && old.items.iter().any(|item| !new.items.contains(item));
        self.compare(Aspect::Type, loses_item, &format!("items of {name}"), items);
        let is_alike = old.base_unit.zip(new.base_unit).map(|(old, new)| old.is_like(&new));
        // Another spelling of one unit breaks nothing, and neither does a unit where there was none.
        let is_same_unit = old.unit.is_none() || is_alike == Some(true);
        self.compare(Aspect::Unit, !is_same_unit, &format!("unit of {name}"), pair.map(|v| v.unit.as_ref()));
        if old.unit == new.unit && (is_alike == Some(false) || old.relative != new.relative) {
            self.note(Aspect::Unit, true, format!("the unit of {name} has the same name and another definition"));
        }
        let loses_tuning = old.is_tunable() && !new.is_tunable();
        self.compare(aspect, loses_tuning, &format!("variability of {name}"), pair.map(|v| Some(v.variability)));
        if old.start != new.start {
            let what = if old.is_parameter() { name.clone() } else { format!("start value of {name}") };
            self.compare(Aspect::Start, false, &what, pair.map(|variable| variable.start.as_ref()));
        }
    }

    fn origin(&mut self, old: &Description, new: &Description) {
        let pair = [old, new];
        self.compare(Aspect::Metadata, false, "solver tolerance", pair.map(|side| side.experiment.tolerance));
        self.compare(Aspect::Metadata, false, "exporter", pair.map(|side| side.exporter.as_ref()));
        self.compare(Aspect::Metadata, false, "author", pair.map(|side| side.author.as_ref()));
        self.compare(Aspect::Metadata, false, "FMI version", pair.map(|side| Some(&side.version)));
        self.compare(Aspect::Metadata, false, "model name", pair.map(|side| Some(&side.model_name)));
        self.compare(Aspect::Metadata, false, "model version", pair.map(|side| side.model_version.as_ref()));
        let states = pair.map(|side| side.state_names(&[]));
        let states = [0, 1].map(|side| states[side].iter().map(String::as_str).collect());
        self.sets(Aspect::State, false, states, |names| format!("states: {names}"));
    }

    fn capabilities(&mut self, old: &Description, new: &Description) {
        for interface in Interface::ALL {
            match (old.capabilities(interface), new.capabilities(interface)) {
                (Some(old), Some(new)) => {
                    for (before, after) in
                        old.claims().into_iter().zip(new.claims()).filter(|(a, b)| a.holds != b.holds)
                    {
                        let text =
                            format!("{interface}: {} {}", if after.holds { "now" } else { "no longer" }, after.text);
                        self.note(Aspect::Capability, before.favourable == Some(before.holds), text);
                    }
                    self.compare(Aspect::Capability, false, "internal step", [old.internal_step, new.internal_step]);
                }
                (Some(_), None) => self.note(Aspect::Capability, true, format!("removed {interface}")),
                (None, Some(_)) => self.note(Aspect::Capability, false, format!("added {interface}")),
                (None, None) => {}
            }
        }
    }

    fn files(&mut self, old: &[Entry], new: &[Entry]) {
        for (aspect, noun) in [(Aspect::Binary, "binaries"), (Aspect::Resource, "other files")] {
            let is_meant = |name: &str| {
                name != DESCRIPTION && !is_unused(name) && name.starts_with("binaries/") == (aspect == Aspect::Binary)
            };
            let [old, new] = [old, new].map(|entries| contents(entries, is_meant));
            let changed: Vec<&str> =
                old.keys().copied().filter(|name| new.get(name).is_some_and(|now| *now != old[name])).collect();
            if !changed.is_empty() {
                self.note(aspect, false, format!("changed {}", words::some_of(&changed, NAMED)));
            }
            self.sets(aspect, false, [&old, &new].map(|files| files.keys().copied().collect()), |names| {
                format!("{noun}: {names}")
            });
        }
        // Generated code has dozens of files, whose names tell a reader nothing.
        for folder in UNUSED {
            let [old, new] = [old, new].map(|entries| contents(entries, |name| name.starts_with(folder)));
            if old != new {
                self.note(Aspect::Resource, false, format!("changed its {}", folder.trim_end_matches('/')));
            }
        }
    }
}

/// One name for a platform, since a move from FMI 2 to 3 renames the folders.
fn as_tuple(folder: &str) -> &str {
    match folder {
        "linux64" => "x86_64-linux",
        "linux32" => "x86-linux",
        "win64" => "x86_64-windows",
        "win32" => "x86-windows",
        "darwin64" => "x86_64-darwin",
        tuple => tuple,
    }
}

/// The size and the checksum of each wanted file.
fn contents(entries: &[Entry], is_wanted: impl Fn(&str) -> bool) -> BTreeMap<&str, (u64, u32)> {
    let wanted = entries.iter().filter(|entry| is_wanted(&entry.name));
    wanted.map(|entry| (entry.name.as_str(), (entry.size, entry.checksum))).collect()
}
