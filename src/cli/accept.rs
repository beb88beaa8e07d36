//! `adioss accept`: the gate for a supplier's delivery.

use std::path::PathBuf;

use super::exit::{Exit, Stop};
use super::flags::{Execution, Reporting, Subject, inputs_of};
use super::gate::unattended;
use super::outputs::{self, Writes};
use super::tables::write_tables;
use crate::gate::accept::{self, Delivery};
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
    let inputs = inputs_of(&subject.workflow).map(|inputs| [inputs, vec![candidate.clone()]].concat());
    unattended("Supplier acceptance", &subject.workflow, reporting, Writes::TablesAndBundles, inputs, || {
        let delivery = Delivery::new(&subject.workflow, module, candidate, &subject.scenarios)?;
        execution.fmu_log.iter().try_for_each(|log| outputs::check(log, std::slice::from_ref(candidate)))?;
        let campaign = execution.campaign(&subject.workflow, &reporting.voice)?;
        let acceptance = accept::accept(&delivery, &campaign, &reporting.out)?;
        write_tables(&reporting.out, delivery.workflow.scenarios.len() > 1, &acceptance.pairs, &[])?;
        reporting.publish(Report::of_acceptance(&acceptance))?;
        Ok(match acceptance.doubt {
            Some(_) => Exit::Inconclusive,
            None if acceptance.is_accepted() => Exit::Answered,
            None => Exit::GateFailed,
        })
    })
}
