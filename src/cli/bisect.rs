//! `adioss bisect`: the first of a module's deliveries that fails.

use std::path::PathBuf;

use super::early::Early;
use super::exit::{Exit, Stop};
use super::flags::{Execution, Reporting, Subject, inputs_of};
use super::gate::Budget;
use super::outputs::{self, Writes};
use crate::diagnose::News;
use crate::gate::bisect::Series;
use crate::report::Report;

/// Finds the first of a module's deliveries that moves a KPI or a signal
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  adioss bisect workflow.yaml --module motor inbox/motor-1.1.fmu inbox/motor-1.2.fmu"
)]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    /// The module that the deliveries are for
    #[arg(long, value_name = "M")]
    module: String,
    /// The FMUs or maps, by their versions or else oldest first. Each is compared with the approved one, or without a
    /// baseline with the workflow's own
    #[arg(value_name = "FMU", required = true)]
    deliveries: Vec<PathBuf>,
    #[command(flatten)]
    budget: Budget,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    execution: Execution,
}

pub fn run(Args { subject, module, deliveries, budget, reporting, execution }: Args) -> Result<Exit, Stop> {
    let inputs = inputs_of(&subject.workflow).map(|inputs| [inputs, deliveries.clone()].concat());
    outputs::clear(&reporting.out, Writes::Reports, inputs.as_deref())?;
    execution.fmu_log.iter().try_for_each(|log| outputs::check(log, &deliveries))?;
    let series = Series::new(&subject.workflow, &module, &deliveries, &subject.scenarios)?;
    outputs::create(&reporting.out)?;
    let campaign = execution.campaign(&subject.workflow, &reporting.voice)?;
    let early = Early::new("Bisection", &subject.workflow, false, &reporting);
    let bisection = series.bisect(&campaign, budget.terms(&|news: News| early.hear(news)));
    let bisection = bisection.map_err(Stop::from).inspect_err(|stop| early.stopped(stop, false))?;
    reporting.publish(Report::of_bisection(&bisection).and_then(|report| report.with_slowest(&campaign)))?;
    Ok(if bisection.is_conclusive() { Exit::Answered } else { Exit::Inconclusive })
}
