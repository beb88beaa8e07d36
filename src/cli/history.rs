//! `adioss history`: the KPIs over the nights.

use std::path::PathBuf;

use super::exit::{Exit, Stop};
use super::flags::{Reporting, StoreFlag, inputs_of};
use super::outputs::{self, Writes, written};
use crate::campaign::store::StoreError;
use crate::error::StudyError;
use crate::gate::baseline::{Baseline, BaselineError};
use crate::gate::history::{self, Timeline};
use crate::os::files;
use crate::report::gates::history::{CSV_FILE, csv, report};
use crate::workflow::read_document;

/// Shows the KPIs over the nights, the approvals and what changed, as a page and as CSV
#[derive(clap::Args)]
#[command(after_help = "Examples:
  adioss history workflow.yaml
  adioss history workflow.yaml --store /srv/adioss --out history")]
pub struct Args {
    /// The workflow file
    #[arg(value_name = "W.yaml")]
    workflow: PathBuf,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    store: StoreFlag,
}

pub fn run(Args { workflow, reporting, store }: Args) -> Result<Exit, Stop> {
    let (inputs, table, store) = (inputs_of(&workflow), reporting.out.join(CSV_FILE), store.path(&workflow));
    outputs::check(&table, inputs.as_deref().unwrap_or_default())?;
    outputs::clear(&reporting.out, Writes::Reports, inputs.as_deref())?;
    read_document(&workflow)?;
    let approved = match Baseline::read(&workflow) {
        Err(BaselineError::Missing(_)) => None,
        read => Some(read.map_err(StudyError::from)?.for_history()),
    };
    let timeline = match history::timeline(&store, &workflow, approved.as_ref()) {
        Err(StoreError::Absent(_)) => Timeline::default(),
        read => read.map_err(Stop::usage)?,
    };
    if timeline.events.is_empty() {
        return Err(Stop::usage(format!(
            "{} has no history of {}; `adioss baseline` and `adioss regress` record it, so name their store with --store",
            store.display(),
            workflow.display()
        )));
    }
    outputs::create(&reporting.out)?;
    let unwritten =
        |error| Stop::usage(format!("cannot write {}: {error}; close it, or choose another --out", table.display()));
    files::replace(&table, csv(&timeline)).map_err(unwritten)?;
    written::remember(&table)?;
    reporting.publish(report(&workflow.display().to_string(), &timeline))?;
    if !reporting.voice.json {
        super::console::answer(&format!("Table: {}", table.display()))?;
    }
    Ok(Exit::Answered)
}
