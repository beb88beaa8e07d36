//! `adioss baseline`: approves a workflow.

use super::exit::{Exit, Stop};
use super::flags::{Columns, Execution, Subject, Voice, columns};
use crate::commands;
use crate::report::{gates, sentences};

/// Approves the workflow as it is on disk, as the reference for `adioss regress`
#[derive(clap::Args)]
#[command(after_help = "Examples:
  adioss baseline workflow.yaml
  adioss baseline workflow.yaml --only battery,scenario:wltc
  adioss baseline workflow.yaml --reason \"battery 1.1, as agreed with the supplier\"")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    /// Why this state is approved; it is kept in the baseline
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Approve only these changes, and keep the rest as it was approved
    #[arg(long, value_name = "NAME,…", value_parser = columns)]
    only: Vec<Columns>,
    #[command(flatten)]
    voice: Voice,
    #[command(flatten)]
    execution: Execution,
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    let Subject { workflow, scenarios } = &args.subject;
    let open = || args.execution.campaign(workflow, &args.voice);
    let approval = commands::approve(workflow, scenarios, &args.only.concat(), args.reason, open)?;
    args.voice.warn(sentences::warnings(&approval.warnings));
    args.voice.answer(&gates::baseline::json(&approval), || gates::baseline::text(&approval))?;
    Ok(Exit::Answered)
}
