//! `adioss sensitivity`: which uncertain parameter drives a KPI or a curve.

use super::exit::{Exit, Stop};
use super::flags::StudyFlags;
use super::outputs::{self, SAMPLES, Writes};
use crate::report::Report;
use crate::sensitivity::Study;
use crate::table;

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
    flags: StudyFlags,
}

pub fn run(Args { flags }: Args) -> Result<Exit, Stop> {
    let workflow = flags.load(Writes::Samples)?;
    let (scenarios, study) = (workflow.select(&flags.subject.scenarios)?, Study::new(&workflow)?);
    let found = study.run(&scenarios, &flags.campaign()?)?;

    table::write(&flags.reporting.out.join(SAMPLES), &found.table)?;
    outputs::written::remember(&flags.reporting.out.join(SAMPLES))?;
    flags.reporting.publish(Report::of_sensitivity(&found))?;
    Ok(if found.failures.is_empty() { Exit::Answered } else { Exit::SimulationFailed })
}
