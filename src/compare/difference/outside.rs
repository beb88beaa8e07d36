//! What can be seen of an update without running it.

use std::collections::BTreeSet;

use crate::fmu::{self, Aspect, Source, Value};
use crate::workflow::Version;

/// One line per change, such as `resistance: 0.1 -> 0.11`: the parameters, the file and what is in it, then how the
/// module is run.
pub fn changes(reference: &Version, updated: &Version) -> Vec<String> {
    let reference_name = |own: &'_ String| {
        let renamed = updated.rename.iter().find(|(_, new)| new.as_ref() == Some(own));
        renamed.map_or(own, |(old, _)| old).clone()
    };
    let set_before = reference.parameters.iter().map(|(name, _)| name.clone());
    let set: BTreeSet<String> =
        set_before.chain(updated.parameters.iter().map(|(own, _)| reference_name(own))).collect();
    let parameter = |name: &String| {
        change(name, &value(reference, name), &value(updated, &updated.own_name(name).unwrap_or_default()))
    };
    let mut lines: Vec<String> = set.iter().filter_map(parameter).collect();
    let [old, new] = [reference, updated].map(|version| version.needs.digests());
    for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        lines.extend(match (old.get(name), new.get(name)) {
            (Some(before), Some(after)) => (before != after).then(|| format!("its file {name} has other contents")),
            (Some(_), None) => Some(format!("it no longer has the file {name}")),
            (None, _) => Some(format!("it has the new file {name}")),
        });
    }

    if reference.source.digest() != updated.source.digest() {
        let differences = fmu::differences(&*reference.source, &*updated.source).into_iter();
        let (starts, others): (Vec<_>, Vec<_>) = differences.partition(|found| found.aspect == Aspect::Start);
        // A new default has no effect where the workflow sets the value.
        let starts = starts.into_iter().filter(|found| found.variable.as_ref().is_none_or(|name| !set.contains(name)));
        lines.extend(starts.map(|found| found.text));
        lines.push(file(&*reference.source, &*updated.source));
        lines.extend(others.into_iter().map(|found| found.text));
    }

    let mut compare =
        |what: &str, show: fn(&Version) -> String| lines.extend(change(what, &show(reference), &show(updated)));
    compare("interface", |version| version.interface.to_string());
    compare("step", |version| version.step.map_or("the workflow's".into(), |step| format!("{step} s")));
    compare("solver", |version| format!("{:?}", version.solver.method).to_lowercase());
    compare("solver tolerance", |version| {
        version.solver.tolerance.map_or("the default".into(), |own| format!("{own:e}"))
    });
    lines.extend(wiring(reference, updated));
    lines
}

fn change(what: &str, old: &str, new: &str) -> Option<String> {
    (old != new).then(|| format!("{what}: {old} -> {new}"))
}

/// The value that applies: the workflow's, or else the FMU's own.
fn value(version: &Version, name: &str) -> String {
    let set = version.parameters.iter().find(|(other, _)| other == name).map(|(_, value)| value);
    set.or_else(|| version.source.description().variable(name)?.start.as_ref()).map_or("unset".into(), Value::to_string)
}

fn file(old: &dyn Source, new: &dyn Source) -> String {
    // The store names a baseline's copy by its hash.
    let is_stored = old.path().file_stem().is_some_and(|stem| *stem == *old.digest().to_string());
    match (old.path().file_name(), new.path().file_name()) {
        _ if is_stored || old.path() == new.path() => format!("file: {} has other contents", new.path().display()),
        (Some(old), Some(new)) if old != new => format!("file: {} -> {}", old.display(), new.display()),
        _ => format!("file: {} -> {}", old.path().display(), new.path().display()),
    }
}

fn wiring(reference: &Version, updated: &Version) -> Vec<String> {
    let sources = |version: &Version| version.inputs.iter().map(|input| input.source.clone()).collect::<BTreeSet<_>>();
    let (old, new) = (sources(reference), sources(updated));
    let added = new.difference(&old).map(|source| format!("now reads {source}"));
    added.chain(old.difference(&new).map(|source| format!("no longer reads {source}"))).collect()
}
