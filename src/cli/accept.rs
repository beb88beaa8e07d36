//! `adioss accept`: the gate for a supplier's delivery.

use std::path::PathBuf;

use super::exit::{Exit, Stop};
use super::flags::{Execution, Reporting, Subject};
use super::gate::unattended;
use super::tables::write_tables;
use crate::error::StudyError;
use crate::gate::accept::{self, Request, Verdict};
use crate::report::Report;

/// Accepts or rejects a new FMU for one module
#[derive(clap::Args)]
#[command(after_help = "Example:\n  adioss accept workflow.yaml --module motor --candidate inbox/motor-1.1.fmu")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    /// The module that the FMU is for
    #[arg(long, value_name = "M")]
    module: String,
    /// The delivered file. It takes the place of `fmu` in the module's `update`, whose other keys still apply
    #[arg(long, value_name = "NEW.fmu")]
    candidate: PathBuf,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    execution: Execution,
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    let Args { subject, module, candidate, reporting, execution } = &args;
    unattended("Supplier acceptance", &subject.workflow, reporting, |failure| {
        let request = Request::new(&subject.workflow, module, candidate, &subject.scenarios)?;
        let campaign = execution.campaign(&subject.workflow, &reporting.voice)?;
        let acceptance = accept::accept(&request, &campaign, &reporting.out).inspect_err(|error| {
            if let StudyError::Failed(of_reference) = error {
                *failure = Some(*of_reference.clone());
            }
        })?;
        reporting.voice.warn(&acceptance.warnings);
        write_tables(&reporting.out, &request.workflow, &acceptance.tables)?;
        reporting.publish(&Report::of_acceptance(&acceptance).map_err(Stop::usage)?)?;
        Ok(if acceptance.verdict == Verdict::Accepted { Exit::Answered } else { Exit::GateFailed })
    })
}
