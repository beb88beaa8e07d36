//! `adioss diagnose`: names the updates that moved a KPI.

use super::exit::{Exit, Stop};
use super::flags::{Execution, Reporting, Subject};
use super::tables::write_tables;
use crate::bundle;
use crate::diagnose::{self, Diagnosis, Method, Options};
use crate::findings::Verdict;
use crate::report::Report;
use crate::search::Sides;
use crate::workflow::Workflow;

/// Names the updates that moved a KPI or a signal, proves it, and gives each its share
#[derive(clap::Args)]
#[command(after_help = "Examples:
  adioss diagnose workflow.yaml
  adioss diagnose workflow.yaml --scenario us06 --budget 8
  adioss diagnose workflow.yaml --method nodyn --method mixed-dmd --no-confirm")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    /// How to find suspects; can be repeated [default: auto]
    #[arg(long = "method", value_name = "M", value_enum, value_delimiter = ',')]
    methods: Vec<Method>,
    /// Stop at the suspects, without the runs that prove them
    #[arg(long)]
    no_confirm: bool,
    /// The most to simulate, in runs of W0. Runs from the store are free
    #[arg(long, value_name = "RUNS", value_parser = runs, allow_negative_numbers = true)]
    budget: Option<f64>,
    /// Where the design of `--method factorial` starts from
    #[arg(long, value_enum, default_value_t)]
    side: Sides,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    execution: Execution,
}

fn runs(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|runs: &f64| runs.is_finite() && *runs >= 0.0).ok_or("give a number of runs, such as 8")
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    let Args { subject, methods, no_confirm, budget, side, reporting, execution } = args;
    let options = Options { methods, confirm: !no_confirm, budget, sides: side, ..Options::default() };
    diagnose(&subject, &options, &reporting, &execution)
}

/// Diagnoses a workflow file, writes the reports and the tables, and prints the answer.
pub fn diagnose(
    subject: &Subject,
    options: &Options,
    reporting: &Reporting,
    execution: &Execution,
) -> Result<Exit, Stop> {
    let workflow = Workflow::load(&subject.workflow)?;
    let scenarios = workflow.select(&subject.scenarios)?;
    diagnose::check(&workflow, &scenarios, options)?;
    reporting.prepare()?;
    reporting.voice.warn(&workflow.warnings);
    let campaign = execution.campaign(&workflow.path, &reporting.voice)?;
    let mut diagnosis = diagnose::diagnose(&workflow, &scenarios, options, &campaign)?;
    bundle::for_culprits(&workflow, &scenarios, &campaign, options.budget, &mut diagnosis, &reporting.out)?;
    let Diagnosis { findings, tables, .. } = diagnosis;
    let warnings = findings.warnings.iter().filter(|warning| !workflow.warnings.contains(warning));
    reporting.voice.warn(warnings);
    write_tables(&reporting.out, &workflow, &tables)?;
    reporting.publish(&Report::of(&findings).map_err(Stop::usage)?)?;
    Ok(match findings.verdict {
        Verdict::Explained | Verdict::NoDiscrepancy | Verdict::Unconfirmed => Exit::Answered,
        Verdict::Inconclusive => Exit::Inconclusive,
        Verdict::Failed => Exit::SimulationFailed,
    })
}
