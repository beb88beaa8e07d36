//! A folder for one module's supplier: its two versions, the inputs that it received, and what each version made of
//! them. Nothing in it names or holds another module.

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
use crate::workflow::{Document, Module, Version, Workflow, named_files};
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
    !is_formulas(old) && !is_formulas(new) && !is_only_stepped_otherwise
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
    let concerns_supplier = |replay: &&DifferingReplay| workflow.module(&replay.module).is_ok_and(concerns_supplier);
    for replay in replays.into_iter().filter(concerns_supplier) {
        // The suffix keeps a module called `aux` from naming a device on Windows.
        let mut folder = root.join(file_safe(&replay.module) + "-bundle");
        // On some file systems, names that differ only in case are the same folder.
        while started.iter().any(|(_, other, _)| other.as_os_str().eq_ignore_ascii_case(&folder)) {
            folder.as_mut_os_string().push("+");
        }
        let inputs = write_inputs(workflow, replay, &folder);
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
                if let BundleError::Study(interrupted @ StudyError::Campaign(CampaignError::Interrupted(_))) = error {
                    return Err(interrupted);
                }
                warnings.push(Warning::NoBundle { module: replay.module.clone(), error: error.to_string() });
            }
        }
    }
    Ok(bundles)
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
) -> Result<Inputs<'a>, BundleError> {
    let draft = workflow::Draft::of(workflow, replay)?;
    fs::create_dir_all(folder)?;
    os::files::replace(&folder.join(WORKFLOW), serde_saphyr::to_string(&draft.document)?)?;
    table::write(&folder.join(INPUTS), &draft.inputs).map_err(StudyError::from)?;
    let is_withheld = draft.withholds_reference();
    if is_withheld {
        os::files::replace(&folder.join(UPDATED_WORKFLOW), serde_saphyr::to_string(&draft.updated_document)?)?;
    }
    for ((version, fmu), data) in draft.module.pair().into_iter().zip(draft.files).zip(DATA).skip(is_withheld.into()) {
        match workflow::map_of(version) {
            Some(map) => table::write(&folder.join(fmu), &map.table())
                .map_err(StudyError::from)
                .map(|()| os::files::restrict(&folder.join(fmu), version.source.path()))??,
            None => version.source.copy_to(&folder.join(fmu))?,
        }
        version.needs.files.iter().try_for_each(|(name, file)| file.copy_to(&folder.join(data).join(name)))?;
    }
    // Load the written files, as the supplier will, who has an environment of its own.
    let Version { source, needs, .. } = &draft.module.reference;
    let whole = |path: &Path| std::path::absolute(path).unwrap_or_default().to_string_lossy().into_owned();
    let supply = |document: &mut Document| {
        for entry in document.modules.values_mut() {
            if is_withheld {
                entry.fmu = Some(whole(source.path()));
                entry.files.0 =
                    needs.files.iter().map(|(name, file)| (name.clone(), Some(whole(&file.path)))).collect();
            }
            (entry.env, entry.seats, entry.sealed) =
                (needs.env.0.clone().into_iter().collect(), needs.seats, needs.sealed);
            entry.host = needs.host.iter().flat_map(|host| host.words.clone()).collect();
        }
    };
    let mut alone = Workflow::load_edited(&folder.join(WORKFLOW), supply).map_err(StudyError::from)?;
    // A host's command starts in the folder of the workflow that names it.
    for version in alone.modules.iter_mut().flat_map(|it| [Some(&mut it.reference), it.updated.as_mut()]).flatten() {
        std::sync::Arc::make_mut(&mut version.needs).host.clone_from(&needs.host);
    }
    Ok((draft, alone))
}

fn write_outputs(
    (draft, alone): &Inputs,
    replay: &DifferingReplay,
    campaign: &Campaign,
    folder: &Path,
) -> Result<(), BundleError> {
    let outputs = outputs::Outputs::of(alone, replay, draft.is_faithful(alone), campaign)?;
    for (file, table) in OUTPUTS.iter().zip(&outputs.tables) {
        table::write(&folder.join(file), table).map_err(StudyError::from)?;
    }
    Ok(os::files::replace(&folder.join(README), readme::text(draft, &outputs))?)
}
