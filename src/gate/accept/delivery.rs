//! The candidate as a file, and the workflow with it in place. No native code runs here.

use std::path::Path;

use indexmap::IndexSet;

use super::checks::{CheckName, Checklist, Finding};
use crate::engine::Mix;
use crate::error::StudyError;
use crate::fmu::{self, Aspect, Difference, Fmu, Source, examples};
use crate::gate::intended;
use crate::os::paths::has_extension;
use crate::search::tied_to;
use crate::words;
use crate::workflow::document::{self, Origin, Update};
use crate::workflow::{Document, Measure, Module, Workflow, WorkflowError, locate, read_document};

/// Makes the checks that need no run. Gives W0 with the candidate as an update, unless that cannot be run.
pub fn examine(
    reference: &Workflow,
    module: &Module,
    candidate: &Path,
    checklist: &mut Checklist,
) -> Result<Option<Workflow>, StudyError> {
    let document = read_document(&reference.path)?;
    let group = group_of(&document, &module.name);
    // Another module's missing file is the user's mistake, and not this supplier's.
    let companions = document.modules.iter().filter(|(name, _)| group.contains(*name) && **name != module.name);
    for file in companions.filter_map(|(_, entry)| entry.update.as_ref()?.fmu.as_ref()) {
        Fmu::open(&locate(&reference.path, file)).map_err(|error| StudyError::Usage(error.to_string()))?;
    }
    let entry = document.modules.get(&module.name);
    let Some(fmu) = examine_file(candidate, entry, checklist) else {
        return Ok(None);
    };
    let workflow = with_candidate(&reference.path, &module.name, candidate, None);
    // Only a workflow that has loaded holds the values of parameter files.
    let entry = workflow.as_ref().map_or(&document, |workflow| &workflow.document).modules.get(&module.name);
    let update = entry.and_then(|entry| entry.update.clone()).unwrap_or_default();

    let (old, new) = (&*module.reference.source, &fmu);
    let breaking = fmu::differences(old, new).into_iter().filter(|difference| difference.breaks_interface);
    let (losses, breaks): (Vec<_>, Vec<_>) =
        breaking.partition(|difference| matches!(difference.aspect, Aspect::Capability | Aspect::Platform));
    let losses = losses.iter().map(ToString::to_string).collect();
    checklist.enter(CheckName::Capabilities, Finding::Described(losses));
    let undeclared = breaks.iter().filter(|difference| !is_declared(difference, module, &update));
    // What stops the workflow comes first, since those messages say how to fix it.
    let misfits = workflow.as_ref().err().into_iter().flat_map(|error| &error.problems);
    let mut faults: IndexSet<String> = misfits.map(|problem| problem.message.clone()).collect();
    faults.extend(undeclared.map(ToString::to_string).chain(renamed_faults(&update, old, new)));
    checklist.enter(CheckName::Interface, Finding::Described(faults.into_iter().collect()));
    Ok(workflow.ok())
}

/// Makes the checks of the file alone. Gives the FMU, unless it cannot be run.
pub fn examine_file(candidate: &Path, entry: Option<&document::Module>, checklist: &mut Checklist) -> Option<Fmu> {
    let (interface, has_host) = entry.map_or((None, false), |entry| (entry.interface, !entry.host.is_empty()));
    let usable = Fmu::open(candidate).and_then(|fmu| Ok((fmu.choose_for(interface, has_host)?, fmu)));
    let found = usable.as_ref().map(|(interface, fmu)| (fmu.description.version.clone(), *interface));
    checklist.enter(CheckName::Archive, Finding::Archive(found.map_err(|error| error.problem.to_string())));
    let (_, fmu) = usable.ok()?;
    checklist.enter(CheckName::Standard, Finding::Described(fmu::lint(&fmu).iter().map(ToString::to_string).collect()));
    Some(fmu)
}

/// The workflow whose only update is `candidate`, with the other keys of the module's `update` and the updates tied to it.
/// `reference` takes the place of the module's own file.
pub fn with_candidate(
    path: &Path,
    module: &str,
    candidate: &Path,
    reference: Option<&Origin>,
) -> Result<Workflow, WorkflowError> {
    let group = group_of(&read_document(path)?, module);
    let mut workflow = Workflow::load_edited(path, |document| {
        document.keep_updates(&group);
        let (file, is_map) = (Some(as_written(path, candidate)), is_map(document, module, candidate));
        let Some(entry) = document.modules.get_mut(module) else { return };
        let update = entry.update.get_or_insert_default();
        (update.fmu, update.map) = if is_map { (None, file) } else { (file, None) };
        update.formulas.clear();
        if let Some(reference) = reference {
            // A map's keys then have to come with the candidate.
            let own = entry.after(entry.update.as_ref().unwrap_or(&Update::default()));
            entry.update.iter_mut().for_each(|it| {
                (it.inputs, it.output, it.units) = (own.inputs.clone(), own.output.clone(), own.units.clone())
            });
            entry.set_origin(reference.clone());
        }
    })?;
    intended::drop_spent(&mut workflow);
    Ok(workflow)
}

/// Whether the candidate for this module is a map, as the module is.
pub(super) fn is_map(document: &Document, module: &str, candidate: &Path) -> bool {
    document.modules.get(module).is_some_and(|entry| entry.map.is_some()) && !has_extension(candidate, &["fmu"])
}

/// The module, and the updates that `with` ties to its own from either side.
fn group_of(document: &Document, module: &str) -> Mix {
    let updates = document.modules.iter().filter_map(|(name, entry)| Some((name, entry.update.as_ref()?)));
    tied_to(module, updates.flat_map(|(name, update)| update.with.iter().map(move |other| (name, other))))
}

/// A path of the command line as the workflow file would have to give it.
pub(super) fn as_written(workflow: &Path, candidate: &Path) -> String {
    let is_alike = examples::name_in(candidate).is_some() || workflow.parent() == Some(Path::new(""));
    let absolute = std::path::absolute(candidate).ok().filter(|_| !is_alike);
    absolute.as_deref().unwrap_or(candidate).to_string_lossy().into_owned()
}

/// Whether the workflow's `update` provides for a variable that has gone or for an input that has come.
fn is_declared(difference: &Difference, module: &Module, update: &Update) -> bool {
    let Some(variable) = difference.variable.as_deref() else { return false };
    let is_it = |name: &str| name.strip_prefix(variable).is_some_and(|rest| rest.is_empty() || rest.starts_with('['));
    if module.reference.has(variable) {
        let is_unset = update.parameters.get(variable).is_some_and(|value| value.is_null());
        return update.rename.contains_key(variable) || is_unset;
    }
    module.updated.iter().flat_map(|new| &new.inputs).any(|input| is_it(&input.port.name))
        || update.rename.values().flatten().chain(update.parameters.keys()).any(|name| is_it(name))
}

/// A variable may change its name, but not its type or its unit along with it. Renaming it to itself agrees to a unit.
fn renamed_faults(update: &Update, old: &dyn Source, new: &dyn Source) -> Vec<String> {
    let pairs = update.rename.iter().filter_map(|(before, after)| {
        Some((old.description().variable(before)?, new.description().variable(after.as_ref()?)?))
    });
    let faults = pairs.filter_map(|(before, after)| {
        let [from, to] = [before, after].map(Measure::of_variable);
        let is_agreed = before.name == after.name && matches!(from.conversion(&to), Ok(Some(_)));
        let unit = before.unit.is_some() && before.unit != after.unit && !is_agreed;
        let changed =
            [("type", before.ty != after.ty), ("unit", unit), ("causality", before.causality != after.causality)];
        let changed: Vec<&str> = changed.into_iter().filter(|(_, changed)| *changed).map(|(what, _)| what).collect();
        (!changed.is_empty())
            .then(|| format!("{} has another {} than {} had", after.name, words::list(changed), before.name))
    });
    faults.collect()
}
