//! A folder for one module's supplier: its two versions, the inputs that it received, and what each version made of
//! them. Nothing in it names or holds another module.

mod ahead;
mod disclosure;
mod files;
mod outputs;
mod readme;
mod workflow;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::campaign::{Campaign, CampaignError};
use crate::compare::DifferingReplay;
use crate::error::StudyError;
use crate::escape::file_safe;
use crate::findings::{Diagnosis, Warning};
use crate::os::{self, paths::is_within};
use crate::table;
use crate::workflow::computed::Definition;
use crate::workflow::{Document, Mix, Module, Version, Workflow, named_files};
pub use ahead::run_ahead;
use files::{BundleError, DATA, FMUS, FOLDER, INPUTS, MAPS, OUTPUTS, README, UPDATED_WORKFLOW, WORKFLOW};

/// Writes a bundle for each proven culprit, and notes it in the answer. A mere suspect gets none.
pub fn for_culprits(
    workflow: &Workflow,
    diagnosis: &mut Diagnosis,
    campaign: &Campaign,
    out: &Path,
) -> Result<(), StudyError> {
    let Diagnosis { findings, replays, .. } = diagnosis;
    let proven = replays.iter().filter(|replay| findings.answer.culprits().contains_key(&replay.module));
    for (module, folder) in replace(workflow, proven, campaign, out, &mut findings.warnings)? {
        if let Some(culprit) = findings.answer.culprit_mut(&module) {
            culprit.bundle = Some(folder);
        }
    }
    Ok(())
}

/// Formulas are part of the workflow, and so is a module's step: neither is a supplier's to answer for.
fn concerns_supplier(module: &Module) -> bool {
    let [old, new] = module.pair();
    let is_formulas = |version: &Version| Definition::of(&*version.source).is_some_and(|it| it.map().is_none());
    let made_of = |version: &Version| (version.source.digest(), version.parameters.clone(), version.needs.digests());
    let is_only_stepped_otherwise =
        made_of(old) == made_of(new) && (old.step, old.interface, old.solver) != (new.step, new.interface, new.solver);
    old.identity() != new.identity() && !is_formulas(old) && !is_formulas(new) && !is_only_stepped_otherwise
}

/// Puts these bundles in place of those that an earlier command left in `out`, which nobody should send by mistake.
/// Gives their folders by module.
pub fn replace<'a>(
    workflow: &Workflow,
    replays: impl IntoIterator<Item = &'a DifferingReplay>,
    campaign: &Campaign,
    out: &Path,
    warnings: &mut Vec<Warning>,
) -> Result<BTreeMap<String, String>, StudyError> {
    let (root, mut bundles) = (out.join(FOLDER), BTreeMap::new());
    let fmus =
        workflow.modules.iter().flat_map(|module| module.versions()).map(|(_, version)| version.source.path().into());
    if !remove_earlier(out, &fmus.chain(named_files(&workflow.path).into_iter().flatten()).collect::<Vec<_>>()) {
        return Ok(bundles);
    }
    let mut started: Vec<(&DifferingReplay, PathBuf, Result<Inputs, BundleError>)> = Vec::new();
    let is_delivered = |replay: &&DifferingReplay| workflow.module(&replay.module).is_ok_and(concerns_supplier);
    // The first module of each delivery stands for all that got it.
    let (mut own, mut sharing): (Vec<(&DifferingReplay, Workflow)>, Vec<_>) = Default::default();
    for replay in replays.into_iter().filter(is_delivered) {
        match own.iter().find(|(other, _)| have_one_delivery(workflow, [&replay.module, &other.module])) {
            Some((other, _)) => sharing.push((&replay.module, &other.module)),
            None => own.push((replay, with_one_update(workflow, replay))),
        }
    }
    for &(replay, ref workflow) in &own {
        // The suffix keeps a module called `aux` from naming a device on Windows.
        let mut folder = root.join(file_safe(&replay.module) + "-bundle");
        // On some file systems, names that differ only in case are the same folder.
        while started.iter().any(|(_, other, _)| other.as_os_str().eq_ignore_ascii_case(&folder)) {
            folder.as_mut_os_string().push("+");
        }
        let inputs = write_inputs(workflow, replay, &folder, campaign);
        started.push((replay, folder, inputs));
    }
    // One round for all bundles. An error in it comes again when each bundle asks for its own runs.
    let openings =
        started.iter().filter_map(|(replay, _, inputs)| outputs::opening(&inputs.as_ref().ok()?.1, replay).ok());
    _ = campaign.run(&openings.flatten().collect::<Vec<_>>());
    for (replay, folder, inputs) in started {
        match inputs.and_then(|inputs| write_outputs(&inputs, replay, campaign, &folder)) {
            Ok(()) => _ = bundles.insert(replay.module.clone(), folder.display().to_string()),
            Err(error) => {
                remove(&folder);
                match error {
                    BundleError::Study(error)
                        if matches!(*error, StudyError::Campaign(CampaignError::Interrupted(_))) =>
                    {
                        return Err(*error);
                    }
                    error => {
                        warnings.push(Warning::NoBundle { module: replay.module.clone(), error: error.to_string() })
                    }
                }
            }
        }
    }
    for (module, first) in sharing {
        bundles.extend(bundles.get(first).map(|folder| (module.clone(), folder.clone())));
    }
    Ok(bundles)
}

fn have_one_delivery(workflow: &Workflow, names: [&String; 2]) -> bool {
    let delivery = |name: &String| {
        let module = workflow.module(name).ok()?;
        let [old, new] = module.pair().map(|version| version.source.digest());
        (old != new).then_some((old, new, &module.owner))
    };
    delivery(names[0]).is_some() && delivery(names[0]) == delivery(names[1])
}

/// The workflow in which the replay's recording was made, with no change left open but the module's.
fn with_one_update(workflow: &Workflow, replay: &DifferingReplay) -> Workflow {
    let made = if replay.on == crate::workflow::Side::Updated { workflow.all_changes() } else { Mix::new() };
    let group = workflow.groups().into_iter().find(|group| group.contains(&replay.module)).unwrap_or_default();
    let is_update = |name: &String| workflow.module(name).is_ok_and(|module| module.updated.is_some());
    workflow.settled(&made, &group.into_iter().filter(is_update).collect())
}

/// The files of the bundles that an earlier command has left in `out`.
pub fn earlier_files(out: &Path) -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(out.join(FOLDER)).into_iter().flatten().filter(|it| it.file_type().is_file());
    files.map(walkdir::DirEntry::into_path).collect()
}

/// Removes the bundles in `out`, unless the command has one of its `inputs` there. Tells whether it did.
pub fn remove_earlier(out: &Path, inputs: &[PathBuf]) -> bool {
    let root = out.join(FOLDER);
    let is_free = !inputs.iter().any(|input| is_within(input, &root));
    let earlier = fs::read_dir(&root).into_iter().flatten().flatten().map(|entry| entry.path());
    earlier.filter(|folder| is_free && readme::is_bundle(folder)).for_each(|folder| remove(&folder));
    is_free
}

/// Removes a bundle's own files, and leaves whatever a user has added.
fn remove(folder: &Path) {
    for file in [WORKFLOW, UPDATED_WORKFLOW, INPUTS, README].iter().chain(&FMUS).chain(&MAPS).chain(&OUTPUTS) {
        _ = fs::remove_file(folder.join(file));
    }
    DATA.iter().for_each(|data| _ = fs::remove_dir_all(folder.join(data)));
    _ = fs::remove_dir(folder);
}

/// A bundle's draft, and the workflow that its files give.
type Inputs<'a> = (workflow::Draft<'a>, Workflow);

fn write_inputs<'a>(
    workflow: &'a Workflow,
    replay: &DifferingReplay,
    folder: &Path,
    campaign: &Campaign,
) -> Result<Inputs<'a>, BundleError> {
    let draft = workflow::Draft::of(workflow, replay, disclosure::Disclosure::of)?;
    write_files(&draft, folder)?;
    // Both versions are run from written files, as the supplier will run them. What it may not have stays in the store.
    let mut complete = folder.to_owned();
    if !draft.disclosure.has_reference {
        complete = campaign.store().scratch_file();
        write_files(&workflow::Draft::of(workflow, replay, disclosure::Disclosure::whole)?, &complete)?;
    }
    let needs = &draft.module.reference.needs;
    let supply = |document: &mut Document| {
        for entry in document.modules.values_mut() {
            (entry.env, entry.seats, entry.sealed) =
                (needs.env.0.clone().into_iter().collect(), needs.seats, needs.sealed);
            entry.host = needs.host.iter().flat_map(|host| host.words.clone()).collect();
        }
    };
    let mut alone = Workflow::load_edited(&complete.join(WORKFLOW), supply).map_err(StudyError::from)?;
    // A host's command starts in the folder of the workflow that names it.
    for version in alone.modules.iter_mut().flat_map(|it| [Some(&mut it.reference), it.updated.as_mut()]).flatten() {
        std::sync::Arc::make_mut(&mut version.needs).host.clone_from(&needs.host);
    }
    Ok((draft, alone))
}

fn write_files(draft: &workflow::Draft, folder: &Path) -> Result<(), BundleError> {
    fs::create_dir_all(folder)?;
    os::files::replace(&folder.join(WORKFLOW), serde_saphyr::to_string(&draft.document)?)?;
    table::write(&folder.join(INPUTS), &draft.inputs).map_err(StudyError::from)?;
    let is_withheld = !draft.disclosure.has_reference;
    if is_withheld {
        os::files::replace(&folder.join(UPDATED_WORKFLOW), serde_saphyr::to_string(&draft.updated_document)?)?;
    }
    for (side, version) in draft.module.pair().into_iter().enumerate().skip(is_withheld.into()) {
        let (file, data) = (folder.join(draft.files[side]), folder.join(DATA[side]));
        match workflow::map_of(version) {
            Some(map) => table::write(&file, &map.table())
                .map_err(StudyError::from)
                .map(|()| os::files::restrict(&file, version.source.path()))??,
            None => version.source.copy_to(&file)?,
        }
        draft.disclosure.files[side].iter().try_for_each(|name| version.needs.files[name].copy_to(&data.join(name)))?;
    }
    Ok(())
}

fn write_outputs(
    (draft, alone): &Inputs,
    replay: &DifferingReplay,
    campaign: &Campaign,
    folder: &Path,
) -> Result<(), BundleError> {
    let mut outputs = outputs::Outputs::of(alone, replay, draft.is_faithful(alone), campaign)?;
    if !draft.disclosure.has_reference {
        let [expected, actual] = &mut outputs.tables;
        let actual = actual.by_name();
        expected.columns.retain(|column| actual.contains_key(column.name()));
    }
    for (file, table) in OUTPUTS.iter().zip(&outputs.tables) {
        table::write(&folder.join(file), table).map_err(StudyError::from)?;
    }
    Ok(os::files::replace(&folder.join(README), readme::text(draft, &outputs))?)
}
