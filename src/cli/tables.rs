//! The tables that go into the folder of reports.

use std::path::Path;

use super::exit::Stop;
use crate::campaign::Outcome;
use crate::compare::scan::{self, Part};
use crate::diagnose::Kept;
use crate::escape::file_safe;
use crate::workflow::Workflow;

/// Writes `reference.csv`, `updated.csv`, `switched.csv` and `replay.csv`, each after its scenario's name if the
/// workflow has several.
pub fn write_tables(folder: &Path, workflow: &Workflow, kept: &[(Kept, Outcome)]) -> Result<(), Stop> {
    for (kind, outcome) in kept {
        let parts: &[(&str, Part)] = match kind {
            Kept::Reference => &[("reference", Part::Run)],
            Kept::Updated => &[("updated", Part::Run)],
            Kept::Switched => &[("switched", Part::Run), ("replay", Part::Replay)],
        };
        let prefix = if workflow.scenarios.len() > 1 { file_safe(&outcome.run.scenario) + "." } else { String::new() };
        for (name, part) in parts {
            scan::export(outcome, *part, &folder.join(format!("{prefix}{name}.csv")))?;
        }
    }
    Ok(())
}
