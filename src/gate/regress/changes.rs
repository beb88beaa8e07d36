//! What has changed since the baseline, as one workflow with updates that can be diagnosed.

use std::collections::BTreeMap;

use crate::digest::Digest;
use crate::engine::Mix;
use crate::findings::{Evidence, Findings, Structure, Warning};
use crate::gate::baseline::Baseline;
use crate::workflow::{Input, Module, PLATFORM, Scale, Version, Workflow};

pub struct Changes {
    /// The approved versions as references and today's as updates. New connections count as an update of the module
    /// that they feed. A module that only one side has runs on both, with nothing reading it on the other.
    pub workflow: Workflow,
    /// The modules with another FMU, other data files, other parameters or other settings, and `platform`.
    pub updated: Mix,
    pub structure: Structure,
}

impl Changes {
    pub fn between(approved: &Workflow, today: &Workflow) -> Self {
        let workflow = Workflow {
            platform: approved.platform,
            updated_platform: Some(today.platform).filter(|platform| *platform != approved.platform),
            kpis: approved.kpis.clone(),
            signals: approved.signals.clone(),
            ..today.clone()
        };
        let [mut updated, mut rewired, mut added, mut removed] = <[Mix; 4]>::default();
        updated.extend(workflow.updated_platform.map(|_| PLATFORM.to_owned()));
        let mut modules = today.modules.clone();
        for module in &mut modules {
            let Ok(Module { reference: old, .. }) = approved.module(&module.name) else {
                added.insert(module.name.clone());
                continue;
            };
            let mut new = std::mem::replace(&mut module.reference, old.clone());
            new.rename = old.rename.iter().filter_map(|(now, then)| Some((then.clone()?, Some(now.clone())))).collect();
            updated.extend((identity(old) != identity(&new)).then(|| module.name.clone()));
            rewired.extend((sources(old, &new) != sources(&new, &new)).then(|| module.name.clone()));
            module.updated = Some(new).filter(|_| updated.contains(&module.name) || rewired.contains(&module.name));
        }
        let mut place = 0;
        for module in &approved.modules {
            place = modules.iter().position(|other| other.name == module.name).unwrap_or_else(|| {
                removed.insert(module.name.clone());
                modules.insert(place, module.clone());
                place
            }) + 1;
        }
        let order = modules.iter().map(|module| &module.name).filter(|name| !added.contains(*name));
        let is_reordered = !order.eq(approved.modules.iter().map(|module| &module.name));
        let structure = Structure { added, removed, rewired, is_reordered };
        Self { workflow: Workflow { modules, ..workflow }, updated, structure }
    }

    pub fn all(&self) -> Mix {
        &self.updated | &self.structure.rewired
    }

    /// Says in the findings what changed, whether the gate passes or not.
    pub fn annotate(&self, findings: &mut Findings, baseline: &Baseline) {
        let Structure { added, removed, .. } = &self.structure;
        for (names, change) in [(added, "added since the baseline"), (removed, "no longer in the workflow")] {
            for name in names {
                let module = findings.modules.entry(name.clone()).or_default();
                (module.evidence, module.changes) = (Evidence::None, vec![change.to_owned()]);
            }
        }
        for approved in &baseline.modules {
            let file = findings.modules.get_mut(&approved.name).and_then(|module| module.reference.as_mut());
            file.into_iter().for_each(|file| (file.path, file.approved) = (approved.fmu.clone(), true));
        }
        findings.warnings.extend((!self.updated.is_empty()).then(|| Warning::Updated(self.updated.clone())));
        findings.warnings.extend(self.structure.has_changed().then(|| Warning::Restructured(self.structure.clone())));
    }
}

/// Equal for two versions with the same FMU, data files, parameters and settings.
pub fn identity(version: &Version) -> Digest {
    let Version { source, needs, parameters, interface, solver, step, isolate, .. } = version;
    let parts = (source.digest(), needs.digests(), parameters, interface, solver, step, isolate);
    Digest::of_bytes(&postcard::to_stdvec(&parts).unwrap_or_default())
}

/// What feeds each input, by today's name for that.
fn sources<'a>(version: &'a Version, today: &Version) -> BTreeMap<String, (&'a str, Scale, bool)> {
    let feed = |input: &'a Input| {
        (
            today.own_name(&input.port.name).unwrap_or_default(),
            (input.source.as_str(), input.scale, input.convert_units),
        )
    };
    version.inputs.iter().map(feed).collect()
}
