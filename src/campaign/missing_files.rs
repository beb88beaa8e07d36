//! Finds the files beside the workflow that a failed instance may have looked for in its empty working folder.

use crate::engine::{Fault, FaultKind, Run};
use crate::fmu::Value;
use crate::words;

/// To follow the fault's cause. Empty if the instance's log, parameters, description and library name no such file.
pub fn hint(run: &Run, fault: &Fault, log: &[String]) -> String {
    let slots = run.slots();
    let Some(slot) = slots.get(fault.call.slot).filter(|_| fault.kind != FaultKind::Machine) else {
        return String::new();
    };
    let entries = std::fs::read_dir(&slot.needs.folder).into_iter().flatten().flatten();
    // A folder is named with its slash, and a file with its extension: a bare word occurs by chance.
    let name = |entry: std::fs::DirEntry| {
        let name =
            entry.file_name().into_string().ok().filter(|name| !name.starts_with('.') && !name.ends_with(".fmu"))?;
        if entry.path().is_dir() { Some(name + "/") } else { name.contains('.').then_some(name) }
    };
    let is_declared = |name: &String| slot.files.keys().any(|declared| declared.starts_with(name));
    let mut names: Vec<String> = entries.filter_map(name).filter(|name| !is_declared(name)).collect();
    names.sort();

    let values = slot.setup.parameters.iter().map(|(_, value)| Value::to_string(value));
    let texts: Vec<String> = log.iter().cloned().chain(values).collect();
    let mut named: Vec<&String> = names.iter().filter(|name| texts.iter().any(|text| has_path(text, name))).collect();
    let files: Vec<String> = names.iter().filter(|name| !name.ends_with('/')).cloned().collect();
    if named.is_empty() {
        let fmu = run.sources().find(|source| source.digest() == slot.digest).and_then(|source| source.as_fmu());
        named.extend(fmu.into_iter().flat_map(|fmu| fmu.mentions(&files)));
    }
    if named.is_empty() {
        return String::new();
    }
    format!(
        "; if it reads {} from beside the workflow, list that under the module's `files`, since it runs in an empty folder",
        words::list(named)
    )
}

/// Whether a relative path that starts with `name` occurs in `text`.
fn has_path(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(at, _)| {
        let before = text[..at].trim_end_matches("./");
        !before.ends_with(|letter: char| letter.is_alphanumeric() || "/_-".contains(letter))
    })
}
