//! A replaced FMU with which the workflow no longer loads fails the gate.

use std::path::Path;

use crate::campaign::store::Store;
use crate::engine::Mix;
use crate::error::StudyError;
use crate::findings::{Answer, Failure, Findings};
use crate::gate::baseline::{ApprovedModule, Baseline, BaselineError};
use crate::workflow::{Document, Workflow, WorkflowError, locate, read_document};

/// Today's workflow does not load. If it does with the approved FMUs, then a replaced FMU is at fault and the gate
/// has failed. Otherwise the mistake is in the workflow file.
pub fn blame_replaced_fmus(
    baseline: &Baseline,
    path: &Path,
    scenarios: &[String],
    store: &Store,
    error: WorkflowError,
) -> Result<Findings, StudyError> {
    let Ok(document) = read_document(path) else { return Err(error.into()) };
    let is_replaced = |module: &&ApprovedModule| {
        let Some(origin) = document.modules.get(&module.name).and_then(|entry| entry.origin().ok()) else {
            return false;
        };
        origin.file().is_some_and(|file| locate(path, file).exists())
            && origin.open(path).ok().map(|source| source.digest()) != Some(module.hash)
    };
    let replaced = baseline.modules.iter().filter(is_replaced);
    let replaced = replaced.map(|module| Ok((&module.name, module.retrieve(path, store)?.0)));
    let replaced = replaced.collect::<Result<Vec<_>, BaselineError>>()?;
    for restored in replaced.chunks(1).chain((replaced.len() > 1).then_some(replaced.as_slice())) {
        let restore = |document: &mut Document| {
            document.keep_updates(&Mix::new());
            for (name, origin) in restored {
                document.modules.entry((*name).clone()).and_modify(|entry| entry.set_origin(origin.clone()));
            }
        };
        let Ok(workflow) = Workflow::load_edited(path, restore) else { continue };
        let scenario = workflow.select(scenarios)?.first().map(|scenario| scenario.name.clone()).unwrap_or_default();
        let modules = restored.iter().map(|(name, _)| (*name).clone()).collect();
        let answer = Answer::failed(Failure::Misfit { modules, scenario, problems: error.causes() });
        let updates: Mix = replaced.iter().map(|(name, _)| (*name).clone()).collect();
        let mut findings = Findings::outline(&workflow, &updates, answer);
        for name in updates {
            findings.modules.entry(name).or_default().changes = vec!["its FMU is not the approved one".into()];
        }
        return Ok(findings);
    }
    Err(error.into())
}
