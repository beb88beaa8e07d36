//! Finds each module's updated version.

use std::collections::HashSet;

use super::DraftError;
use super::draft::{Draft, ModuleDraft, UpdateDraft};
use super::versions::{unnumbered, unversioned};
use crate::fmu::{Causality, Fmu, Port};
use crate::os::paths::{file_name, stem};
use crate::table::folded;
use crate::words;

type Key = fn(&Fmu) -> String;

/// What pairs two versions, the most reliable first. A pairing that is only a guess has a reason to show.
const PAIRING_KEYS: [(Key, Option<&str>); 5] = [
    (|fmu| stem(&fmu.path), None),
    (|fmu| folded(unversioned(&stem(&fmu.path))), None),
    (|fmu| folded(unnumbered(&stem(&fmu.path))), Some("their names differ only in a number")),
    (|fmu| fmu.description.model_name.clone(), Some("they have the same model name")),
    (port_names, Some("they have the same ports")),
];

fn port_names(fmu: &Fmu) -> String {
    let ports = [Causality::Input, Causality::Output].map(|causality| fmu.description.ports(causality, &[]));
    let mut names: Vec<String> =
        ports.iter().flatten().map(|port| format!("{} {}", port.causality, port.name)).collect();
    names.sort();
    names.join("\n")
}

fn share_a_port(a: &Fmu, b: &Fmu) -> bool {
    let theirs = port_names(b);
    let theirs: HashSet<&str> = theirs.lines().collect();
    port_names(a).lines().any(|port| theirs.contains(port))
}

/// Pairs the modules with the FMUs of a second folder.
pub fn with_files(draft: &mut Draft, updated: Draft) {
    let Draft { modules: mut unpaired, notes, .. } = updated;
    draft.notes.extend(notes);
    let mut waiting: Vec<&mut ModuleDraft> = draft.modules.iter_mut().collect();
    for (key, guess) in PAIRING_KEYS {
        let keys: Vec<String> = unpaired.iter().map(|new| key(&new.fmu)).collect();
        let mut own_keys = keys.iter();
        unpaired.retain(|new| {
            let Some(own) = own_keys.next() else { return true };
            // Several modules may run one file.
            let files: HashSet<_> =
                waiting.iter().filter(|old| key(&old.fmu) == *own).map(|old| &old.fmu.path).collect();
            if own.is_empty() || files.len() != 1 || keys.iter().filter(|other| *other == own).count() > 1 {
                return true;
            }
            // A guess needs a port in common: exporters call many a model `untitled`.
            let fits = |old: &Fmu| key(old) == *own && (guess.is_none() || share_a_port(old, &new.fmu));
            let olds: Vec<&mut ModuleDraft> = waiting.extract_if(.., |old| fits(&old.fmu)).collect();
            let is_left = olds.is_empty();
            for old in olds {
                let (from, to) = (file_name(&old.fmu.path), file_name(&new.fmu.path));
                if old.fmu.digest == new.fmu.digest {
                    draft.notes.push(format!("{} has no update: {to} has the same bytes as before", old.name));
                    continue;
                }
                draft.notes.extend(guess.map(|guess| format!("{to} is taken for the update of {from}: {guess}")));
                old.update = Some(UpdateDraft { fmu: Some(new.fmu.clone()), ..UpdateDraft::default() });
            }
            is_left
        });
    }
    for new in unpaired {
        let path = new.fmu.path.display();
        draft
            .notes
            .push(format!("{path} is left out: it fits no module; if it updates one, name it under its `update`"));
    }
}

/// Pairs the modules of two systems that differ in their FMUs and parameters alone.
pub fn with_system(draft: &mut Draft, mut updated: Draft) -> Result<(), DraftError> {
    let parts = |draft: &Draft| -> HashSet<String> {
        let modules = draft.modules.iter().map(|module| format!("the component {}", module.name));
        let connections = draft.connections.iter().map(|link| {
            let (factor, offset) = (link.factor.unwrap_or(1.0), link.offset.unwrap_or(0.0));
            let converts = if link.convert_units == Some(false) { ", units kept" } else { "" };
            format!("the connection {} -> {} (factor {factor}, offset {offset}{converts})", link.from, link.to)
        });
        modules.chain(connections).collect()
    };
    let refusal = |part: &String| {
        format!("only one of the two systems has {part}; import the first alone, and write its updates by hand")
    };
    let mut refusals: Vec<String> = parts(draft).symmetric_difference(&parts(&updated)).map(refusal).collect();
    if !refusals.is_empty() {
        refusals.sort();
        return Err(DraftError::Refused(refusals));
    }
    for old in &mut draft.modules {
        let Some(new) = updated.modules.iter().find(|new| new.name == old.name) else { continue };
        let changed = |name: &&String| old.parameters.get(*name) != new.parameters.get(*name);
        let names = old.parameters.keys().chain(new.parameters.keys()).filter(changed);
        let update = UpdateDraft {
            fmu: (old.fmu.digest != new.fmu.digest).then(|| new.fmu.clone()),
            parameters: names.map(|name| (name.clone(), new.parameters.get(name).cloned())).collect(),
            ..UpdateDraft::default()
        };
        old.update = (update.fmu.is_some() || !update.parameters.is_empty()).then_some(update);
        if old.interface != new.interface {
            draft
                .notes
                .push(format!("the two systems run {} through different interfaces; the first's is used", old.name));
        }
        if old.step != new.step {
            draft.notes.push(format!("the two systems give {} different steps; the first's is used", old.name));
        }
    }
    if draft.experiment.step != updated.experiment.step {
        draft.notes.push("the two systems have different steps; the first's is used".into());
    }
    updated.notes.retain(|note| !draft.notes.contains(note));
    draft.notes.append(&mut updated.notes);
    draft.unpacked.append(&mut updated.unpacked);
    Ok(())
}

/// Guesses that a port was renamed, where an update drops one and adds one with a similar name.
pub fn guess_renames(draft: &mut Draft) {
    for module in &mut draft.modules {
        for causality in [Causality::Input, Causality::Output] {
            let Some(new) = module.updated_fmu() else { continue };
            let (olds, news) = (module.ports(causality), new.description.ports(causality, &module.settings()));
            let only_in = |ports: &[Port], other: &[Port]| -> Vec<Port> {
                let others: HashSet<&str> = other.iter().map(|port| port.name.as_str()).collect();
                ports.iter().filter(|port| !others.contains(port.name.as_str())).cloned().collect()
            };
            let (lost, mut added) = (only_in(&olds, &news), only_in(&news, &olds));
            for old in &lost {
                let alike = added.iter().filter(|new| new.kind == old.kind).map(|new| new.name.as_str());
                let Some(successor) = words::nearest(&old.name, alike).map(str::to_owned) else {
                    draft.notes.push(format!("the update of {} has no {causality} `{}`", module.name, old.name));
                    continue;
                };
                added.retain(|new| new.name != successor);
                draft
                    .notes
                    .push(format!("`{successor}` is taken for the new name of `{}`", module.qualified(&old.name)));
                module.update.get_or_insert_default().rename.insert(old.name.clone(), successor);
            }
        }
    }
}
