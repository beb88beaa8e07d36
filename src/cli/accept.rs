//! `adioss accept`: the gate for a supplier's delivery.

use std::path::PathBuf;

use super::exit::{Exit, Stop};
use super::flags::{Execution, Reporting, inputs_of};
use super::gate::{Budget, unattended};
use super::outputs::{self, Writes};
use super::plot::PlotFlag;
use super::tables::Tables;
use crate::commands;
use crate::diagnose::News;
use crate::gate::accept::{self, Decision, Delivery};
use crate::report::Report;

/// Accepts or rejects a new FMU for one module, or without a workflow a first delivery
#[derive(clap::Args)]
#[command(after_help = "Examples:
  adioss accept workflow.yaml --module motor --candidate inbox/motor-1.1.fmu
  adioss accept --candidate inbox/motor-1.0.fmu")]
pub struct Args {
    /// The workflow file. Without it, only the checks that need no reference are made
    #[arg(value_name = "W.yaml", requires = "module")]
    workflow: Option<PathBuf>,
    /// Only this scenario; can be repeated
    #[arg(long = "scenario", value_name = "NAME", requires = "workflow")]
    scenarios: Vec<String>,
    /// The module that the FMU is for
    #[arg(long, value_name = "M", requires = "workflow")]
    module: Option<String>,
    /// The delivered file. It takes the place of `fmu` in the module's `update`, whose other keys still apply
    #[arg(long, value_name = "NEW.fmu")]
    candidate: PathBuf,
    #[command(flatten)]
    budget: Budget,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    tables: Tables,
    #[command(flatten)]
    plot: PlotFlag,
    #[command(flatten)]
    execution: Execution,
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    let Args { workflow, scenarios, module, candidate, budget, reporting, tables, plot, execution } = &args;
    let inputs = workflow
        .as_deref()
        .map_or(Some(Vec::new()), inputs_of)
        .map(|inputs| [inputs, vec![candidate.clone()]].concat());
    let kept = workflow.iter().try_for_each(|workflow| {
        commands::keep_approved_files(workflow, &execution.store.path(workflow), &reporting.out)
    });
    unattended(
        "Supplier acceptance",
        workflow.as_ref().unwrap_or(candidate),
        reporting,
        if kept.is_ok() { tables.with_bundles() } else { Writes::Reports },
        inputs,
        |early| {
            kept?;
            execution.fmu_log.iter().try_for_each(|log| outputs::check(log, std::slice::from_ref(candidate)))?;
            let (acceptance, written) = if let Some((workflow, module)) = workflow.as_ref().zip(module.as_ref()) {
                let delivery = Delivery::new(workflow, module, candidate, scenarios)?;
                let (campaign, tell) = (execution.campaign(workflow, &reporting.voice)?, |news: News| early.hear(news));
                let acceptance = accept::accept(&delivery, &campaign, budget.terms(&tell), Some(&reporting.out))?;
                let written =
                    tables.write(&reporting.out, delivery.workflow.scenarios.len() > 1, &acceptance.pairs, &[])?;
                (acceptance, written)
            } else {
                (
                    commands::accept_first(candidate, |workflow| execution.campaign(workflow, &reporting.voice))?,
                    Vec::new(),
                )
            };
            let report =
                Report::of_acceptance(&acceptance).and_then(|it| it.with_tables(written)).map_err(Stop::usage)?;
            reporting.publish(Ok(plot.add_to(report, &acceptance.pairs)?))?;
            Ok(match acceptance.decision() {
                Decision::Accepted => Exit::Answered,
                Decision::Rejected => Exit::GateFailed,
                Decision::Inconclusive => Exit::Inconclusive,
            })
        },
    )
}
