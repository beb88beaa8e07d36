//! `adioss diagnose`: names the updates that moved a KPI.

use super::early::Early;
use super::exit::{Exit, Stop};
use super::flags::releases::{self, Ship};
use super::flags::{Execution, Reporting, number_of};
use super::outputs;
use super::tables::Tables;
use crate::commands::{Question, keep_approved_files};
use crate::diagnose::{News, Options};
use crate::findings::{Answer, Diagnosis, Method};
use crate::release::ShipFile;
use crate::report::Report;
use crate::report::findings::Command;
use crate::search::Sides;

/// Names the changes that moved a KPI or a signal, proves it, and gives each its share
#[derive(clap::Args)]
#[command(after_help = "Examples:
  adioss diagnose workflow.yaml
  adioss diagnose old.yaml new.yaml --ship next.yaml
  adioss diagnose workflow.yaml --from v4.2
  adioss diagnose workflow.yaml --scenario us06 --budget 8
  adioss diagnose workflow.yaml --method nodyn --method mixed-dmd --no-confirm")]
pub struct Args {
    #[command(flatten)]
    sides: releases::Sides,
    /// How to find suspects; can be repeated
    #[arg(long = "method", value_name = "M", value_enum, value_delimiter = ',', default_value = "auto")]
    methods: Vec<Method>,
    /// Stop at the suspects, without the runs that prove them
    #[arg(long)]
    no_confirm: bool,
    /// Also find which of a culprit's changed parameters and data files did it
    #[arg(long, conflicts_with = "no_confirm")]
    narrow: bool,
    /// The most to simulate, in runs of W0.
    #[arg(long, value_name = "RUNS", value_parser = number_of("runs"), allow_negative_numbers = true)]
    budget: Option<f64>,
    /// Where the design of `--method factorial` starts from
    #[arg(long, value_enum, default_value_t)]
    side: Sides,
    #[command(flatten)]
    ship: Ship,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    tables: Tables,
    #[command(flatten)]
    execution: Execution,
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    let Args { sides, methods, no_confirm, narrow, budget, side, ship, reporting, tables, execution } = args;
    let options = Options { methods: methods.into_iter().collect(), confirm: !no_confirm, narrow, budget, sides: side };
    diagnose(&sides, &options, &ship, &reporting, tables, &execution)
}

/// Diagnoses a workflow file, writes the reports, and prints the answer.
pub fn diagnose(
    sides: &releases::Sides,
    options: &Options,
    ship: &Ship,
    reporting: &Reporting,
    tables: Tables,
    execution: &Execution,
) -> Result<Exit, Stop> {
    let early = Early::new("Diagnosis", sides.path(), false, reporting);
    answer(sides, options, ship, reporting, tables, execution, &early).inspect_err(|stop| early.stopped(stop, false))
}

fn answer(
    sides: &releases::Sides,
    options: &Options,
    ship: &Ship,
    reporting: &Reporting,
    tables: Tables,
    execution: &Execution,
    early: &Early,
) -> Result<Exit, Stop> {
    let (inputs, store) = (sides.inputs(), &execution.store.path(sides.path()));
    keep_approved_files(sides.path(), store, &reporting.out)?;
    outputs::clear(&reporting.out, tables.with_bundles(), inputs.as_deref())?;
    ship.clear(inputs.as_deref())?;
    let releases = sides.load()?;
    let (workflow, question) =
        (&releases.workflow, Question::new(&releases, sides.words(), &sides.subject.scenarios, options)?);
    outputs::create(&reporting.out)?;
    reporting.voice.warn(&workflow.warnings);
    let campaign = execution.campaign(&workflow.path, &reporting.voice)?;
    let ship = ship.file.as_deref().map(|path| ShipFile { path, store });
    let Diagnosis { findings, pairs, switched, .. } =
        question.answer(&campaign, &|news: News| early.hear(news), Some(&reporting.out), ship.as_ref())?;
    let report = Report::of(&findings, Command::Diagnose).and_then(|report| report.with_slowest(&campaign));
    let written = tables.write(&reporting.out, findings.has_scenarios, &pairs, &switched)?;
    reporting.publish(report.and_then(|report| report.with_tables(written)))?;
    Ok(match findings.answer {
        Answer::Explained { .. } | Answer::NoDiscrepancy | Answer::Unconfirmed { .. } => Exit::Answered,
        Answer::Inconclusive { .. } => Exit::Inconclusive,
        Answer::Failed(..) => Exit::SimulationFailed,
    })
}
