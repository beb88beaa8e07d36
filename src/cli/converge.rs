//! `adioss converge`: whether the workflow's step is short enough.

use super::exit::{Exit, Stop};
use super::flags::StudyFlags;
use super::outputs::Writes;
use crate::converge::{Standing, converge};
use crate::report::Report;

/// Estimates each KPI's coupling error from runs at finer steps, and proposes a step
#[derive(clap::Args)]
#[command(after_help = "Example:\n  adioss converge workflow.yaml")]
pub struct Args {
    #[command(flatten)]
    flags: StudyFlags,
}

pub fn run(Args { flags }: Args) -> Result<Exit, Stop> {
    let workflow = flags.load(Writes::Reports)?;
    let scenarios = workflow.select(&flags.subject.scenarios)?;
    let found = converge(&workflow, &scenarios, &flags.campaign()?)?;
    flags.reporting.publish(Report::of_convergence(&found))?;
    Ok(if found.standing() == Standing::WithinTolerance { Exit::Answered } else { Exit::GateFailed })
}
