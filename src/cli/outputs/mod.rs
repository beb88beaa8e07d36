//! Clears the way for a command's outputs, none of which may replace one of its inputs.

pub mod written;

use std::path::{Path, PathBuf};

use super::exit::Stop;
use crate::os::files;
use crate::os::paths::{file_name, is_within};
use crate::{bundle, report};

/// What a command puts into `--out` beside its reports.
#[derive(Clone, Copy, PartialEq)]
pub enum Writes {
    Reports,
    Samples,
    Bundles,
    TablesAndBundles,
}

pub const SAMPLES: &str = "samples.csv";

/// Whether `--tables` may give a file this name.
fn is_table_name(file: &str) -> bool {
    let stem = file.strip_suffix(".csv").and_then(|stem| stem.rsplit('.').next());
    stem.is_some_and(|stem| ["reference", "updated", "switched", "replay"].contains(&stem))
}

/// Refuses an `output` that is one of `inputs`, or lies in one that is a folder.
pub fn check(output: &Path, inputs: &[PathBuf]) -> Result<(), Stop> {
    let existing = std::path::absolute(output)
        .ok()
        .and_then(|path| path.ancestors().find(|path| path.exists()).map(Path::to_owned));
    match inputs.iter().find(|input| existing.as_ref().is_some_and(|existing| is_within(existing, input))) {
        Some(input) => Err(Stop::usage(format!(
            "writing to {} would change {}, which this command reads; write somewhere else",
            output.display(),
            input.display()
        ))),
        None => Ok(()),
    }
}

/// Removes an earlier command's answer from the folder, so that none outlives a command that fails.
///
/// There are no `inputs` for a workflow that cannot be read.
pub fn clear(out: &Path, writes: Writes, inputs: Option<&[PathBuf]>) -> Result<(), Stop> {
    let is_output = |path: &PathBuf| {
        let name = file_name(path);
        report::FILES.contains(&name.as_str())
            || writes == Writes::Samples && name == SAMPLES
            || writes == Writes::TablesAndBundles && is_table_name(&name)
    };
    let present = std::fs::read_dir(out).into_iter().flatten().flatten().map(|entry| entry.path());
    let checked =
        present.filter(is_output).chain([out.to_owned()]).try_for_each(|path| check(&path, inputs.unwrap_or_default()));
    let reports = report::FILES.map(|name| out.join(name));
    for report in reports.iter().filter(|report| report.is_file() && check(report, inputs.unwrap_or_default()).is_ok())
    {
        _ = std::fs::remove_file(report);
    }
    checked?;
    files::remove_drafts(out);
    inputs.into_iter().try_for_each(|inputs| remove_tables(out, writes, inputs))?;
    if let Some(inputs) = inputs.filter(|_| matches!(writes, Writes::Bundles | Writes::TablesAndBundles)) {
        bundle::remove_earlier(out, inputs);
    }
    Ok(())
}

/// A command that reads one of the tables, as `detect` and `compare` may, reports on them and leaves them all.
fn remove_tables(out: &Path, writes: Writes, inputs: &[PathBuf]) -> Result<(), Stop> {
    let (unread, read): (Vec<_>, Vec<_>) = written::tables(out).into_iter().partition(|it| check(it, inputs).is_ok());
    for table in unread.iter().filter(|_| read.is_empty() || writes != Writes::Reports) {
        let failed = |error| {
            Stop::usage(format!("cannot remove {}: {error}; close it, or choose another --out", table.display()))
        };
        std::fs::remove_file(table).map_err(failed)?;
    }
    if read.is_empty() {
        written::forget(out);
    }
    Ok(())
}

/// Makes the folder before any run is spent on a report that cannot be written.
pub fn create(out: &Path) -> Result<(), Stop> {
    let failed = |error| Stop::usage(format!("cannot write to {}: {error}; choose another --out", out.display()));
    std::fs::create_dir_all(out).and_then(|()| tempfile::tempfile_in(out)).map(drop).map_err(failed)
}
