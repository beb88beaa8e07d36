//! What can be seen of an update without running it.

use std::collections::{BTreeSet, HashMap};

use super::cells::{MAX_BYTES, changed_cells};
use super::computed;
use crate::compare::Pair;
use crate::error::StudyError;
use crate::fmu::{self, Aspect, Source, Value};
use crate::workflow::{DataFile, Module, Version, Workflow};

/// One line per change, such as `resistance: 0.1 -> 0.11`. What an engineer can act on comes first: parameters, cells
/// of tables, the solver and the exporter. The names of files come last.
pub fn changes(reference: &Version, updated: &Version) -> Vec<String> {
    changes_with(reference, updated, computed::changes([reference, updated]))
}

/// For a module whose map has changed, [`changes`] with the cells that `pairs` have visited.
pub fn changes_seen_in(
    workflow: &Workflow,
    module: &Module,
    pairs: &[Pair],
) -> Result<Option<Vec<String>>, StudyError> {
    let [reference, updated] = module.pair();
    Ok(computed::visited_changes(workflow, module, pairs)?.map(|cells| changes_with(reference, updated, cells)))
}

/// `computed` are the changes in a map or in formulas.
fn changes_with(reference: &Version, updated: &Version, computed: Vec<String>) -> Vec<String> {
    let (old, new) = (&*reference.source, &*updated.source);
    let shown = |value: Option<&Value>| value.map_or("unset".into(), Value::to_string);
    let parameter = |name: String| {
        let own = updated.own_name(&name).unwrap_or_default();
        let what = if old.description().variable(&name).is_none_or(|it| it.is_parameter())
            || is_set(reference, updated, &name)
        {
            name.clone()
        } else {
            format!("start value of {name}")
        };
        format!("{what}: {} -> {}", shown(reference.value(&name)), shown(updated.value(&own)))
    };
    let mut lines: Vec<String> = changed_parameters(reference, updated).into_iter().map(parameter).collect();
    let file = computed.is_empty().then(|| file(old, new));
    lines.extend(computed.into_iter().chain(data_files(reference, updated)));
    if let Some((old, new)) = old.as_fmu().zip(new.as_fmu()).filter(|(old, new)| old.digest != new.digest) {
        lines.extend(super::lines::changed_files(old, new));
    }

    let mut compare =
        |what: &str, show: fn(&Version) -> String| lines.extend(change(what, &show(reference), &show(updated)));
    compare("interface", |version| version.interface.to_string());
    compare("step", |version| version.step.map_or("the workflow's".into(), |step| format!("{step} s")));
    compare("solver", |version| format!("{:?}", version.solver.method).to_lowercase());
    compare("solver tolerance", |version| {
        version.solver.tolerance.map_or("the default".into(), |own| format!("{own:e}"))
    });
    lines.extend((reference.needs.env.0 != updated.needs.env.0).then(|| "its `env` has other values".to_owned()));
    lines.extend(wiring(reference, updated));

    if old.digest() != new.digest() {
        let mut others: Vec<_> =
            fmu::differences(old, new).into_iter().filter(|found| found.aspect != Aspect::Start).collect();
        others.sort_by_key(|found| found.aspect != Aspect::Metadata);
        let (files, others): (Vec<_>, Vec<_>) = others.into_iter().partition(|found| found.aspect >= Aspect::Resource);
        lines.extend(others.into_iter().map(|found| found.text).chain(file));
        lines.extend(files.into_iter().map(|found| found.text));
    }
    lines
}

/// By the reference's names, the variables that get another value, from the workflow or from the FMU's description.
pub fn changed_parameters(reference: &Version, updated: &Version) -> BTreeSet<String> {
    let former: HashMap<_, _> =
        updated.rename.iter().rev().filter_map(|(old, new)| Some((new.as_ref()?, old))).collect();
    let reference_name = |own: &String| former.get(own).copied().unwrap_or(own).clone();
    let set = reference
        .parameters
        .iter()
        .map(|(name, _)| name.clone())
        .chain(updated.parameters.iter().map(|(own, _)| reference_name(own)));
    let described = reference.source.description().variables.iter().filter(|variable| {
        variable.why_not_settable().is_none() && updated.own_name(&variable.name).is_some_and(|own| updated.has(&own))
    });
    let differs = |name: &String| reference.value(name) != updated.value(&updated.own_name(name).unwrap_or_default());
    set.chain(described.map(|variable| variable.name.clone())).filter(differs).collect()
}

fn is_set(reference: &Version, updated: &Version, name: &str) -> bool {
    reference.parameter(name).or(updated.parameter(name)).is_some()
}

fn data_files(reference: &Version, updated: &Version) -> Vec<String> {
    let [old, new] = [reference, updated].map(|version| &version.needs.files);
    let read = |file: &DataFile| {
        file.path.metadata().ok().filter(|it| it.len() <= MAX_BYTES).and_then(|_| std::fs::read(&file.path).ok())
    };
    let line = |name: &String| match (old.get(name), new.get(name)) {
        (Some(before), Some(after)) if before.digest == after.digest => None,
        (Some(before), Some(after)) => {
            Some(match read(before).zip(read(after)).and_then(|(old, new)| changed_cells(&old, &new)) {
                Some(cells) => format!("{name}: {cells}"),
                None => format!("its file {name} has other contents"),
            })
        }
        (Some(_), None) => Some(format!("it no longer has the file {name}")),
        (None, _) => Some(format!("it has the new file {name}")),
    };
    old.keys().chain(new.keys()).collect::<BTreeSet<_>>().into_iter().filter_map(line).collect()
}

fn change(what: &str, old: &str, new: &str) -> Option<String> {
    (old != new).then(|| format!("{what}: {old} -> {new}"))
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
