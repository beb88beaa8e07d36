//! `adioss scatter`: how tight a tolerance can be.

use super::exit::{Exit, Stop};
use super::flags::StudyFlags;
use super::outputs::Writes;
use crate::diagnose::{check_criteria, scatter};
use crate::report::Report;

/// Measures how far slight perturbations move each KPI and signal of W0, and proposes tolerances
#[derive(clap::Args)]
#[command(after_help = "Example:\n  adioss scatter workflow.yaml")]
pub struct Args {
    #[command(flatten)]
    flags: StudyFlags,
}

pub fn run(Args { flags }: Args) -> Result<Exit, Stop> {
    let workflow = flags.load(Writes::Reports)?;
    let scenarios = workflow.select(&flags.subject.scenarios)?;
    check_criteria(&workflow)?;
    let study = scatter::measure(&workflow, &scenarios, &flags.campaign()?)?;
    flags.reporting.publish(Report::of_scatter(&study))?;
    Ok(if study.scatter.len() + study.unreached.len() == scenarios.len() { Exit::Answered } else { Exit::Inconclusive })
}
