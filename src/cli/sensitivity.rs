//! `adioss sensitivity`: which uncertain parameter drives a KPI or a curve.

use super::exit::{Exit, Stop};
use super::flags::{Execution, Reporting, Subject, inputs_of};
use super::outputs::{self, SAMPLES, Writes};
use crate::report::Report;
use crate::sensitivity::Study;
use crate::table;
use crate::workflow::Workflow;

/// Says which uncertain parameters drive the KPIs and whole curves of W0, by Sobol' indices
#[derive(clap::Args)]
#[command(after_help = "Example:
  adioss sensitivity workflow.yaml

with this in the workflow:
  sensitivity:
    parameters:
      battery.capacity: {uniform: [90, 130]}
      battery.resistance: {normal: [0.1, 0.01]}
    outputs: [battery.soc]
    samples: 1024")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    execution: Execution,
}

pub fn run(Args { subject, reporting, execution }: Args) -> Result<Exit, Stop> {
    outputs::clear(&reporting.out, Writes::Samples, inputs_of(&subject.workflow).as_deref())?;
    let workflow = Workflow::load(&subject.workflow)?;
    let (scenarios, study) = (workflow.select(&subject.scenarios)?, Study::new(&workflow)?);
    outputs::create(&reporting.out)?;
    let found = study.run(&scenarios, &execution.campaign(&subject.workflow, &reporting.voice)?)?;

    table::write(&reporting.out.join(SAMPLES), &found.table)?;
    outputs::written::remember(&reporting.out.join(SAMPLES))?;
    reporting.publish(Report::of_sensitivity(&found))?;
    Ok(if found.failures.is_empty() { Exit::Answered } else { Exit::SimulationFailed })
}
