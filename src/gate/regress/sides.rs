//! W0 from the baseline and W1 from the disk, each a whole workflow of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;

use super::units;
use crate::campaign::store::Store;
use crate::digest::Digest;
use crate::engine::Mix;
use crate::error::StudyError;
use crate::findings::{Answer, Failure, Findings, Warning};
use crate::fmu::Source;
use crate::gate::baseline::{self, ApprovedModule, Baseline, BaselineError};
use crate::table::{INPUTS, split_name};
use crate::workflow::document::{Files, Origin, Update};
use crate::workflow::{Document, Workflow, WorkflowError, locate, read_document};

/// The approved workflow under today's scenarios and KPIs.
pub struct Approved {
    pub workflow: Workflow,
    /// Today's KPIs and tubes that read what the approved workflow does not have.
    pub unreferenced: Vec<String>,
    /// The columns that are converted to today's units.
    pub converted: BTreeSet<String>,
    pub warnings: Vec<Warning>,
}

impl Approved {
    /// Where an output has changed its unit, one side is converted to the other's, and that may be `today`.
    pub fn load(baseline: &Baseline, today: &mut Workflow, store: &Store) -> Result<Self, StudyError> {
        let mut document = Document { doe: None, coupling: baseline.coupling, ..today.document.clone() };
        (document.time.step, document.connections) = (baseline.step, baseline.connections.clone());
        document.modules.clear();
        let mut fmus = BTreeMap::new();
        for module in &baseline.modules {
            let in_use = today.modules.iter().zip(today.document.modules.values());
            let mut in_use =
                in_use.filter_map(|(each, entry)| Some((entry.origin().ok()?, each.reference.source.clone())));
            let unchanged = in_use.find(|(_, fmu)| fmu.digest() == module.hash);
            let (origin, fmu) = unchanged.map_or_else(|| retrieve(module, &today.path, store), Ok)?;
            let written = today.document.modules.get(&module.name);
            let mut entry = module.entry(origin.clone(), data_files(module, today, store)?, written);
            let renamed = written.iter().flat_map(|written| &written.renamed);
            let lacks = |name: &str| fmu.description().variable(name).is_none();
            if let Some((old, _)) = renamed.clone().find(|(old, new)| lacks(old) && lacks(new)) {
                let hint = crate::words::suggest(
                    old,
                    fmu.description().variables.iter().map(|variable| variable.name.as_str()),
                );
                return Err(StudyError::Usage(format!(
                    "`renamed` of {}: the approved FMU has no variable `{old}`; {hint}",
                    module.name
                )));
            }
            let rename: IndexMap<_, _> = renamed
                .filter(|(old, new)| !lacks(old) && lacks(new))
                .map(|(old, new)| (new.clone(), Some(old.clone())))
                .collect();
            // As an update of today's FMU, the approved one has its variables under today's names.
            if let Some(now) = written.and_then(|written| written.origin().ok()).filter(|_| !rename.is_empty()) {
                let parameters = std::mem::take(&mut entry.parameters);
                entry.set_origin(now);
                entry.update = Some(Update { parameters, rename: rename.clone(), ..origin.into() });
            }
            document.modules.insert(module.name.clone(), entry);
            fmus.insert(module.name.as_str(), (fmu, rename));
        }

        let has = |name: &str| {
            let Some((module, variable)) = split_name(name).filter(|_| !name.starts_with(INPUTS)) else { return true };
            let sizes = today.module(module).map_or(&[][..], |module| &module.reference.parameters);
            fmus.get(module).is_some_and(|(fmu, rename)| {
                rename.contains_key(variable.split('[').next().unwrap_or(variable))
                    || fmu.description().locate(variable, sizes).is_some()
            })
        };
        let kpis = today.kpis.iter().filter(|kpi| !kpi.expression.variables().iter().all(|column| has(column)));
        let signals = today.signals.iter().map(|signal| &signal.column).filter(|column| !has(column));
        let mut unreferenced = Vec::new();
        unreferenced.extend(kpis.filter_map(|kpi| document.kpis.shift_remove_entry(&kpi.name)).map(|(name, _)| name));
        unreferenced.extend(signals.filter_map(|name| document.signals.shift_remove_entry(name)).map(|(name, _)| name));
        document.variants.values_mut().for_each(|variant| variant.parameters.retain(|name, _| has(name)));
        // By name, since a pattern may match nothing in the approved FMUs.
        let recorded = today.modules.iter().flat_map(|module| &module.reference.outputs).map(|output| &output.column);
        let is_asked =
            |column: &&String| today.document.record.iter().any(|pattern| crate::words::matches(pattern, column));
        document.record = recorded.filter(is_asked).filter(|column| has(column)).cloned().collect();
        document.scenarios.values_mut().for_each(|scenario| scenario.parameters.retain(|name, _| has(name)));

        // An `expect` may name a module that is new.
        let expectations: Vec<_> = document.kpis.values_mut().map(|kpi| kpi.expect.take()).collect();
        let workflow =
            Workflow::from_document(document, &today.path).map_err(|error| BaselineError::Outdated(error.causes()))?;
        let mut workflow = workflow.with_applied(&workflow.updates().into_iter().map(String::from).collect());
        workflow.kpis.iter_mut().zip(expectations).for_each(|(kpi, expect)| kpi.expect = expect);
        let altered = workflow.modules.iter().map(|module| &module.reference).zip(&baseline.modules).find(
            |(loaded, approved)| loaded.source.digest() != approved.hash || loaded.needs.digests() != approved.files,
        );
        if let Some((_, module)) = altered {
            return Err(lost(module).into());
        }
        let mut warnings = Vec::new();
        let converted = units::reconcile(baseline, &mut workflow, today, &mut warnings)?;
        Ok(Self { workflow, unreferenced, converted, warnings })
    }
}

/// The approved source, from the store or else from where it was, with what to write in a workflow.
fn retrieve(
    module: &ApprovedModule,
    workflow: &Path,
    store: &Store,
) -> Result<(Origin, Arc<dyn Source>), BaselineError> {
    let origins = [Origin::Fmu(store.fmu_path(module.hash).to_string_lossy().into_owned()), module.origin()];
    let open = |origin: Origin| {
        let source = origin.open(workflow).ok().filter(|source| source.digest() == module.hash)?;
        Some((origin, source))
    };
    origins.into_iter().find_map(open).ok_or_else(|| lost(module))
}

/// Where the approved data files are: among today's, or else in the store.
fn data_files(module: &ApprovedModule, today: &Workflow, store: &Store) -> Result<Files, BaselineError> {
    let find = |(name, &hash): (&String, &Digest)| {
        let mut in_use = today.modules.iter().flat_map(|module| module.reference.needs.files.values());
        let unchanged = in_use.find(|file| file.digest == hash).and_then(|file| std::path::absolute(&file.path).ok());
        let stored = || Some(store.file_path(hash)).filter(|path| Digest::of_file(path).ok() == Some(hash));
        match unchanged.or_else(stored) {
            Some(path) => Ok((name.clone(), Some(path.to_string_lossy().into_owned()))),
            None => {
                Err(BaselineError::Lost { kind: "data file", module: module.name.clone(), file: name.clone(), hash })
            }
        }
    };
    module.files.iter().map(find).collect::<Result<_, _>>().map(Files)
}

fn lost(module: &ApprovedModule) -> BaselineError {
    let kind = if module.origin().key() == "fmu" { "FMU" } else { "map" };
    BaselineError::Lost { kind, module: module.name.clone(), file: module.fmu.clone(), hash: module.hash }
}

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
    let replaced = replaced.map(|module| Ok((&module.name, retrieve(module, path, store)?.0)));
    let replaced = replaced.collect::<Result<Vec<_>, BaselineError>>()?;
    for restored in replaced.chunks(1).chain((replaced.len() > 1).then_some(replaced.as_slice())) {
        let restore = |document: &mut Document| {
            baseline::keep_updates(document, &Mix::new());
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
