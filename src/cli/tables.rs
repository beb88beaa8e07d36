//! The tables that go into the folder of reports.

use std::path::Path;

use serde_json::{Value, json};

use super::exit::Stop;
use super::outputs::{Writes, written};
use crate::campaign::Outcome;
use crate::compare::Pair;
use crate::compare::scan::{Part, scan};
use crate::escape::file_safe;

#[derive(clap::Args, Clone, Copy)]
#[command(about = None, long_about = None, next_help_heading = "Output")]
pub struct Tables {
    /// Also write the whole tables of W0, W1 and any switched run into that folder, as CSV
    #[arg(long)]
    tables: bool,
}

impl Tables {
    pub fn with_bundles(self) -> Writes {
        if self.tables { Writes::TablesAndBundles } else { Writes::Bundles }
    }

    /// If they are wanted, writes `reference.csv`, `updated.csv`, `switched.csv` and `replay.csv`, each after its
    /// scenario's name if the workflow `has_scenarios`. Gives their entries for the report.
    pub fn write(
        self,
        folder: &Path,
        has_scenarios: bool,
        pairs: &[Pair],
        switched: &[Outcome],
    ) -> Result<Vec<Value>, Stop> {
        let mut entries = Vec::new();
        let plain = pairs
            .iter()
            .flat_map(|pair| [("reference", &pair.reference, Part::Run), ("updated", &pair.updated, Part::Run)]);
        let switched = switched.iter().flat_map(|run| [("switched", run, Part::Run), ("replay", run, Part::Replay)]);
        for (name, outcome, part) in plain.chain(switched).filter(|_| self.tables) {
            let prefix = if has_scenarios { file_safe(&outcome.run.scenario) + "." } else { String::new() };
            let file = folder.join(format!("{prefix}{name}.csv"));
            scan(outcome, &[(part, &file)], &[])?;
            written::remember(&file)?;
            entries.push(json!({"scenario": outcome.run.scenario, "name": name, "file": file.to_string_lossy()}));
        }
        Ok(entries)
    }
}
