//! The changes between two releases, as `adioss check` lists them.

use serde_json::{Value, json};

use super::json::{object, word};
use super::sentences;
use crate::findings::{Answer, Findings, ModuleFindings, Warning};
use crate::release::Releases;
use crate::words::{list, some_of};

/// Each with the changes that it cannot stand apart from.
fn described(releases: &Releases) -> Vec<(String, ModuleFindings)> {
    let workflow = &releases.workflow;
    let mut findings = Findings::outline(workflow, &workflow.all_changes(), Answer::NoDiscrepancy);
    releases.complete(&mut findings);
    workflow.changes.iter().filter_map(|change| findings.modules.remove_entry(&change.name)).collect()
}

pub fn lines(releases: &Releases) -> Vec<String> {
    let changes = described(releases);
    let width = changes.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let line = |(name, change): &(String, ModuleFindings)| {
        let kind = change.change.map(word).unwrap_or_default();
        let shown: Vec<&str> =
            change.changes.iter().map(|line| line.trim_start_matches(&format!("{kind}; "))).collect();
        let details = if shown.len() > 3 {
            format!("{}; {}", shown[..2].join("; "), some_of(&shown[2..], 0))
        } else {
            shown.join("; ")
        };
        let with = if change.with.is_empty() { String::new() } else { format!(" (only with {})", list(&change.with)) };
        format!("  {name:<width$}  {kind:<8}  {details}{with}")
    };
    changes.iter().map(line).collect()
}

pub fn json(releases: &Releases) -> Value {
    let entry = |(name, it): (String, ModuleFindings)| {
        object([json!({"name": name, "kind": it.change, "with": it.with, "changes": it.changes})], &[])
    };
    described(releases).into_iter().map(entry).collect()
}

pub fn warnings(releases: &Releases) -> Vec<String> {
    let left_out = Some(releases.unreferenced.clone()).filter(|names| !names.is_empty()).map(Warning::NoReference);
    sentences::warnings(&releases.warnings.iter().cloned().chain(left_out).collect::<Vec<_>>())
}
