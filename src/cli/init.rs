//! `adioss init`: a first workflow from folders of FMUs, from SSP or from OSP.

use std::path::PathBuf;

use serde_json::json;

use super::exit::{Exit, Stop};
use super::flags::Voice;
use crate::escape::printable;
use crate::import;
use crate::words::count;
use crate::workflow::Workflow;

/// Drafts a workflow from one or two folders of FMUs, an .ssp, an .ssd or an OspSystemStructure.xml
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  adioss init released delivered -o workflow.yaml\n  adioss init system.ssp -o workflow.yaml"
)]
pub struct Args {
    /// A folder with the reference FMUs, an .ssp, an .ssd or an OspSystemStructure.xml
    source: PathBuf,
    /// A folder with the updated FMUs, or the updated system
    updated: Option<PathBuf>,
    /// The workflow file to write
    #[arg(long, short = 'o', value_name = "W.yaml", default_value = "workflow.yaml")]
    output: PathBuf,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    voice: Voice,
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    let draft = import::draft(&args.source, args.updated.as_deref()).map_err(Stop::usage)?;
    import::write(&draft, &args.output, args.force).map_err(Stop::usage)?;
    // The draft is kept even if it cannot run yet, as when an FMU has no binary for this platform.
    let (warnings, mistakes) = match Workflow::load(&args.output) {
        Ok(workflow) => (workflow.warnings, Vec::new()),
        Err(error) => (Vec::new(), error.problems.iter().map(|problem| problem.located(&error.path)).collect()),
    };
    args.voice.warn(&warnings);
    let path = args.output.display().to_string();
    let [modules, updates, connections] = draft.size();
    let report = json!({
        "format": 1, "workflow": path, "modules": modules, "updates": updates, "connections": connections,
        "guesses": draft.notes, "errors": mistakes, "warnings": warnings,
    });
    args.voice.answer(&report, || {
        let parts = [count(modules, "module"), count(updates, "update"), count(connections, "connection")];
        let mut text = format!("Wrote {path}: {}.\n", parts.join(", "));
        for (title, lines) in [("Please check", &draft.notes), ("It does not run yet", &mistakes)] {
            text.extend(lines.first().map(|_| format!("\n{title}:\n")));
            text.extend(lines.iter().map(|line| format!("- {}\n", printable(line))));
        }
        text + &format!("\nThen: adioss check {path}")
    })?;
    Ok(Exit::Answered)
}
