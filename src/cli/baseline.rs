//! `adioss baseline`: approves a workflow.

use super::exit::{Exit, Stop};
use super::flags::{Execution, Subject, Voice};
use crate::gate::baseline;
use crate::report::{gates, sentences};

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
    #[command(flatten)]
    voice: Voice,
    #[command(flatten)]
    execution: Execution,
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    let workflow = baseline::load_without_updates(&args.subject.workflow)?;
    let scenarios = workflow.select(&args.subject.scenarios)?;
    let campaign = args.execution.campaign(&workflow.path, &args.voice)?;
    let approval = baseline::approve(&workflow, &scenarios, args.reason, &campaign)?;
    args.voice.warn(sentences::warnings(&approval.warnings));
    args.voice.answer(&gates::baseline::json(&approval), || gates::baseline::text(&approval))?;
    Ok(Exit::Answered)
}
