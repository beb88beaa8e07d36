//! `adioss store`: how large a store is, and making it smaller.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use indicatif::DecimalBytes;
use serde::Serialize;

use super::exit::{Exit, Stop};
use super::flags::{StoreFlag, Voice};
use crate::campaign::store::{self, Amount, Pruning, Survey};
use crate::words;

/// Shows the size of the store, and frees space in it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  adioss store workflow.yaml
  adioss store workflow.yaml --prune --older-than 30 --max-size 20GB --dry-run")]
pub struct Args {
    /// The workflow whose store is meant [default: one in this folder]
    #[arg(value_name = "W.yaml")]
    workflow: Option<PathBuf>,
    /// Remove stored runs and files: all, or as the limits below say. What a baseline names always stays
    #[arg(long)]
    prune: bool,
    /// Remove what has not been used for this many days
    #[arg(long, value_name = "DAYS", value_parser = days, requires = "prune")]
    older_than: Option<Duration>,
    /// Remove what was used longest ago, down to this size, such as 500MB or 20GB
    #[arg(long, value_name = "SIZE", value_parser = size, requires = "prune")]
    max_size: Option<u64>,
    /// Stop keeping the files that this baseline no longer names; can be repeated
    #[arg(long, value_name = "BASELINE", requires = "prune")]
    unpin: Vec<String>,
    /// Say what would be removed, and remove nothing
    #[arg(long, requires = "prune")]
    dry_run: bool,
    #[command(flatten)]
    store: StoreFlag,
    #[command(flatten)]
    voice: Voice,
}

#[derive(Serialize)]
struct Report<'a> {
    format: u32,
    dry_run: bool,
    #[serde(flatten)]
    survey: &'a Survey,
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    if let Some(workflow) = args.workflow.as_ref().filter(|workflow| !workflow.is_file()) {
        return Err(Stop::usage(format!("{} is no workflow file; name a store with --store", workflow.display())));
    }
    let root = args.store.path(&args.workflow.unwrap_or_default());
    let Args { older_than, max_size, unpin, dry_run, .. } = args;
    let pruning = args.prune.then_some(Pruning { older_than, max_size, unpin, dry_run });
    let survey = store::survey(&root, pruning.as_ref()).map_err(Stop::usage)?;
    if max_size.is_some_and(|most| survey.total.bytes > most) {
        args.voice.warn(["the store stays above --max-size: the rest is protected"]);
    }
    args.voice.answer(&Report { format: 1, dry_run, survey: &survey }, || describe(&survey, dry_run))?;
    Ok(Exit::Answered)
}

fn describe(survey: &Survey, dry_run: bool) -> String {
    let in_words = |amount: Amount| format!("{} in {}", DecimalBytes(amount.bytes), words::count(amount.files, "file"));
    let (removes, holds) = if dry_run { ("Would remove", "would hold") } else { ("Removed", "holds") };
    let mut text = survey.removed.map(|removed| format!("{removes} {}.\n", in_words(removed))).unwrap_or_default();
    _ = writeln!(text, "The store at {} {holds} {}.", survey.path.display(), in_words(survey.total));
    let parts =
        [("runs", survey.runs), ("FMUs", survey.fmus), ("input tables", survey.inputs), ("other", survey.other)];
    for (name, Amount { files, bytes }) in parts {
        _ = writeln!(text, "  {name:<12} {files:>7} {:>11}", DecimalBytes(bytes).to_string());
    }
    if survey.protected.files > 0 || !survey.baselines.is_empty() {
        let whom = if survey.baselines.is_empty() { "cluster jobs".into() } else { words::list(&survey.baselines) };
        _ = writeln!(text, "Kept for {whom}: {}.", in_words(survey.protected));
    }
    text
}

fn days(text: &str) -> Result<Duration, String> {
    let days = text.strip_suffix('d').unwrap_or(text).parse::<f64>().ok();
    days.and_then(|days| Duration::try_from_secs_f64(days * 86_400.0).ok()).ok_or("give a number of days".into())
}

/// A bare number is refused: whoever means gigabytes by it would lose the whole store.
fn size(text: &str) -> Result<u64, String> {
    let (number, unit) = text.split_at(text.find(|letter: char| letter.is_alphabetic()).unwrap_or(text.len()));
    let unit = unit.to_lowercase();
    let is_unit = |prefix: &&str| ["", "b", "ib"].iter().any(|end| unit == format!("{prefix}{end}"));
    let power = if unit == "b" { Some(0) } else { ["k", "m", "g", "t"].iter().position(is_unit).map(|at| at + 1) };
    let base: f64 = if unit.ends_with("ib") { 1024.0 } else { 1000.0 };
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number >= 0.0 => Ok((number * base.powi(power as i32)) as u64),
        _ => Err("give a size with its unit, such as 500MB or 20GB".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_needs_its_unit() {
        let sizes = ["7B", "500MB", "1.5 g", "2KiB", "1tb"].map(size);
        assert_eq!(sizes, [7, 500_000_000, 1_500_000_000, 2048, 1_000_000_000_000].map(Ok));
        assert!(["20", "GB", "-1GB", "1,5GB", "3 parsecs", "1ib", ""].map(size).iter().all(Result::is_err));
    }
}
