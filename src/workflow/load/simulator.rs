//! Checks a workflow that runs the user's own simulator. Its columns and times are known only from its tables.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

use super::{Loader, at};
use crate::digest::Digest;
use crate::os::paths::folder_of;
use crate::workflow::time::Seconds;
use crate::workflow::{Change, ChangeKind, Needs, PLATFORM, Scenario, Workflow, document};

/// The keys of a file, and of a scenario, that have a meaning beside `simulator`.
const KEYS: [&str; 5] = ["format", "simulator", "scenarios", "kpis", "signals"];
const SCENARIO_KEYS: [&str; 1] = ["phases"];

impl Loader<'_> {
    pub(super) fn simulator(&mut self, workflow: &mut Workflow, written: &document::Simulator) {
        let scenarios = workflow.document.scenario_entries();
        for key in self.root.into_iter().flat_map(|root| root.keys()).filter(|key| !KEYS.contains(key)) {
            self.error(
                at![key],
                format!("`{key}` is for a workflow of FMUs, and this one has a `simulator`; remove it"),
            );
        }
        for name in scenarios.keys() {
            let entry = self.root.and_then(|root| root.child("scenarios")?.child(name));
            for key in entry.iter().flat_map(|entry| entry.keys()).filter(|key| !SCENARIO_KEYS.contains(key)) {
                let message =
                    format!("a simulator gets only its scenario's name; remove `{key}`, and let the command set it");
                self.error(at!["scenarios", name, key], message);
            }
        }
        let mut needs = Needs { seats: written.seats, sealed: written.sealed, ..Needs::default() };
        (needs.env, needs.folder) = (self.env(at!["simulator", "env"], &written.env), folder_of(self.path).to_owned());
        let problems = self.problems.len();
        self.add_files(at!["simulator", "files"], &mut needs.files, &written.files);
        let named = written.command.iter().map(Path::new).filter(|word| word.is_absolute() && word.is_file());
        needs.named_files = named.filter_map(|file| Digest::of_file(file).ok()).collect();
        let fault = command_fault(&written.command, &needs).filter(|_| self.problems.len() == problems);
        fault.into_iter().for_each(|message| self.error(at!["simulator", "command"], message));
        for (index, name) in written.updates.iter().enumerate() {
            let is_unfit = name.trim() != name || name.contains([',', ':']) || name.contains(char::is_control);
            if is_unfit || ["", "all", PLATFORM].contains(&name.as_str()) {
                let message = format!("{name:?} cannot name an update; use another name, without commas or colons");
                self.error(at!["simulator", "updates", index], message);
            } else if written.updates[..index].contains(name) {
                self.error(
                    at!["simulator", "updates", index],
                    format!("the update {name} is listed twice; remove one"),
                );
            }
        }
        workflow.changes = written.updates.iter().map(|name| Change::new(ChangeKind::Updated, name)).collect();
        // A run of it counts as one step.
        (workflow.platform.step, workflow.simulator) = (Seconds::ONE, Some(Arc::new(needs)));
        let scenario = |name| Scenario { name, stop: Seconds::ONE, ..Scenario::default() };
        workflow.scenarios = scenarios.into_keys().map(scenario).collect();
    }
}

fn command_fault(command: &[String], needs: &Needs) -> Option<String> {
    let program = command.first().map_or("", String::as_str);
    let is_copied = |word: &str| needs.files.contains_key(word.replace('\\', "/").trim_start_matches("./"));
    let is_whole_line = program.contains(' ') && !is_copied(program) && !Path::new(program).exists();
    if program.is_empty() || is_whole_line || command.iter().any(|word| word.contains('\0')) {
        return Some("`command` is a program and each of its arguments, as in `[python, simulate.py]`".into());
    }
    let is_beside = |word: &str| needs.folder.join(word).is_file() || word == program && word.contains(['/', '\\']);
    let lacking = command.iter().filter(|word| Path::new(word).is_relative() && is_beside(word) && !is_copied(word));
    let lacking = lacking.map(|word| format!("`{word}`")).join(" and ");
    (!lacking.is_empty())
        .then(|| format!("the command starts in a private folder, which lacks {lacking}; add that to `files`"))
}
