//! `adioss baseline`: approves a workflow.

use std::fmt::Write;

use serde::Serialize;

use super::exit::{Exit, Stop};
use super::flags::{Execution, Subject, Voice};
use crate::findings::Cost;
use crate::gate::baseline::{self, Approval, Baseline};
use crate::words;
use crate::workflow::read_document;

/// Approves the workflow as it is on disk, as the reference for `adioss regress`
#[derive(clap::Args)]
#[command(after_help = "Examples:
  adioss baseline workflow.yaml
  adioss baseline workflow.yaml --reason \"battery 1.1, as agreed with the supplier\"")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    /// Why this state is approved; it is kept in the baseline
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Simulate even if the store has the runs, and replace them: for a change outside the files
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    voice: Voice,
    #[command(flatten)]
    execution: Execution,
}

#[derive(Serialize)]
struct Report<'a> {
    file: String,
    #[serde(flatten)]
    baseline: &'a Baseline,
    cost: Cost,
    warnings: &'a [String],
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    let workflow = baseline::load_without_updates(&args.subject.workflow)?;
    let has_updates = read_document(&workflow.path)?.modules.values().any(|module| module.update.is_some());
    let scenarios = workflow.select(&args.subject.scenarios)?;
    let campaign = args.execution.campaign(&workflow.path, &args.voice)?;
    let Approval { baseline, mut warnings } =
        baseline::approve(&workflow, &scenarios, args.reason, args.fresh, &campaign)?;
    if has_updates {
        warnings.push(
            "the `update` keys are set aside: `baseline` and `regress` take each module's own `fmu` and `parameters`"
                .into(),
        );
    }
    args.voice.warn(&warnings);
    let (file, cost) =
        (Baseline::path(&workflow.path).display().to_string(), Cost::so_far(&campaign, &workflow, &scenarios)?);
    let report = Report { file, baseline: &baseline, cost, warnings: &warnings };
    args.voice.answer(&report, || describe(&report))?;
    Ok(Exit::Answered)
}

fn describe(Report { file, baseline, .. }: &Report) -> String {
    let (modules, scenarios) = (baseline.modules.len(), baseline.scenarios.len());
    let mut text =
        format!("Approved {} in {}.\n", words::count(modules, "module"), words::count(scenarios, "scenario"));
    for (scenario, approved) in &baseline.scenarios {
        for (name, kpi) in &approved.kpis {
            let value = words::amount(kpi.value, 10, kpi.unit.as_deref());
            _ = writeln!(text, "  {scenario}: {name} = {value}");
        }
    }
    format!("{text}Commit {file}. The approved FMUs are in the store.")
}
