//! `adioss scatter`: how tight a tolerance can be.

use super::exit::{Exit, Stop};
use super::flags::{Execution, Reporting, Subject, inputs_of};
use super::outputs::{self, Writes};
use crate::diagnose::{check_criteria, scatter};
use crate::report::Report;
use crate::workflow::Workflow;

/// Measures how far slight perturbations move each KPI and signal of W0, and proposes tolerances
#[derive(clap::Args)]
#[command(after_help = "Example:\n  adioss scatter workflow.yaml")]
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
    check_criteria(&workflow)?;
    outputs::create(&reporting.out)?;
    let study = scatter::measure(&workflow, &scenarios, &execution.campaign(&subject.workflow, &reporting.voice)?)?;
    reporting.publish(Report::of_scatter(&study))?;
    Ok(if study.scatter.len() + study.unreached.len() == scenarios.len() { Exit::Answered } else { Exit::Inconclusive })
}
