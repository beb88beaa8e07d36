//! `adioss converge`: whether the workflow's step is short enough.

use super::exit::{Exit, Stop};
use super::flags::{Execution, Reporting, Subject, inputs_of};
use super::outputs::{self, Writes};
use crate::converge::{Standing, converge};
use crate::report::Report;
use crate::workflow::Workflow;

/// Estimates each KPI's coupling error from runs at finer steps, and proposes a step
#[derive(clap::Args)]
#[command(after_help = "Example:\n  adioss converge workflow.yaml")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    execution: Execution,
}

pub fn run(Args { subject, reporting, execution }: Args) -> Result<Exit, Stop> {
    outputs::clear(&reporting.out, Writes::Reports, inputs_of(&subject.workflow).as_deref())?;
    let workflow = Workflow::load(&subject.workflow)?;
    let scenarios = workflow.select(&subject.scenarios)?;
    outputs::create(&reporting.out)?;
    let found = converge(&workflow, &scenarios, &execution.campaign(&subject.workflow, &reporting.voice)?)?;
    reporting.publish(Report::of_convergence(&found))?;
    Ok(if found.standing() == Standing::WithinTolerance { Exit::Answered } else { Exit::GateFailed })
}
