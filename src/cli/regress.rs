//! `adioss regress`: the nightly gate.

use super::exit::{Exit, Stop};
use super::flags::releases::Ship;
use super::flags::{Execution, Reporting, Subject, inputs_of};
use super::gate::{Budget, unattended};
use super::outputs::Writes;
use super::plot::PlotFlag;
use super::tables::Tables;
use crate::bundle;
use crate::commands::keep_approved_files;
use crate::diagnose::News;
use crate::error::StudyError;
use crate::findings::Diagnosis;
use crate::gate::baseline::Baseline;
use crate::gate::regress::{Ruling, regress};
use crate::release::ShipFile;
use crate::report::Report;
use crate::report::findings::Command;
use crate::workflow::read_document;

/// Holds the workflow on disk to its baseline, and diagnoses what fails
#[derive(clap::Args)]
#[command(after_help = "Examples:
  adioss regress workflow.yaml
  adioss regress workflow.yaml --ship next.yaml
  adioss regress workflow.yaml --store /srv/adioss")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    ship: Ship,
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
    let Args { subject, ship, budget, reporting, tables, plot, execution } = &args;
    let store = &execution.store.path(&subject.workflow);
    let kept = keep_approved_files(&subject.workflow, store, &reporting.out);
    unattended(
        "Regression gate",
        &subject.workflow,
        reporting,
        if kept.is_ok() { tables.with_bundles() } else { Writes::Reports },
        inputs_of(&subject.workflow),
        |early| {
            kept?;
            read_document(&subject.workflow)?;
            ship.clear(inputs_of(&subject.workflow).as_deref())?;
            let baseline = Baseline::read(&subject.workflow).map_err(StudyError::from)?;
            let campaign = execution.campaign(&subject.workflow, &reporting.voice)?;
            let ship = ship.file.as_deref().map(|path| ShipFile { path, store });
            let tell = |news: News| {
                bundle::run_ahead(news, &campaign);
                early.hear(news);
            };
            let regression = regress(
                &subject.workflow,
                &subject.scenarios,
                &baseline,
                &campaign,
                budget.terms(&tell),
                Some(&reporting.out),
                ship.as_ref(),
            )?;
            let Diagnosis { findings, pairs, switched, .. } = &regression.diagnosis;
            let written = tables.write(&reporting.out, findings.has_scenarios, pairs, switched)?;
            let report = Report::of(findings, Command::Regress(&regression))
                .and_then(|report| report.with_slowest(&campaign)?.with_tables(written))
                .map_err(Stop::usage)?;
            reporting.publish(Ok(plot.add_to(report, pairs)?))?;
            Ok(match regression.ruling {
                Ruling::Passed => Exit::Answered,
                Ruling::Failed => Exit::GateFailed,
                Ruling::Incomplete => Exit::Usage,
                Ruling::ReferenceFailed => Exit::SimulationFailed,
            })
        },
    )
}
