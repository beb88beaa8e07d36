//! `adioss regress`: the nightly gate.

use super::exit::{Exit, Stop};
use super::flags::{Execution, Reporting, Subject};
use super::gate::unattended;
use super::tables::write_tables;
use crate::error::StudyError;
use crate::gate::baseline::Baseline;
use crate::gate::regress::{self, Regression, Request, Ruling};
use crate::report::Report;
use crate::workflow::read_document;

/// Holds the workflow on disk to its baseline, and diagnoses what fails
#[derive(clap::Args)]
#[command(after_help = "Examples:
  adioss regress workflow.yaml
  adioss regress workflow.yaml --fresh --store /srv/adioss")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    /// Simulate again and compare with the stored results: this catches a change outside the files
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    execution: Execution,
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    let Args { subject, fresh, reporting, execution } = &args;
    unattended("Regression gate", &subject.workflow, reporting, |_| {
        read_document(&subject.workflow)?;
        let baseline = Baseline::read(&subject.workflow).map_err(StudyError::from)?;
        let campaign = execution.campaign(&subject.workflow, &reporting.voice)?;
        let request =
            Request { workflow: &subject.workflow, scenarios: &subject.scenarios, fresh: *fresh, out: &reporting.out };
        let Regression { ruling, diagnosis, workflow } = regress::regress(&request, &baseline, &campaign)?;
        reporting.voice.warn(&diagnosis.findings.warnings);
        workflow.iter().try_for_each(|workflow| write_tables(&reporting.out, workflow, &diagnosis.tables))?;
        reporting.publish(&Report::of(&diagnosis.findings).map_err(Stop::usage)?)?;
        Ok(match ruling {
            Ruling::Passed => Exit::Answered,
            Ruling::Failed => Exit::GateFailed,
            Ruling::Incomplete => Exit::Usage,
            Ruling::ReferenceFailed => Exit::SimulationFailed,
        })
    })
}
