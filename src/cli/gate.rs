//! What the gates share: nobody watches them, so the last report must always be true.

use std::path::{Path, PathBuf};

use super::console;
use super::exit::{Exit, Stop};
use super::flags::Reporting;
use super::outputs::{self, Writes};
use crate::campaign::Failure;
use crate::report::Report;
use crate::workflow::WorkflowError;

/// Runs a gate so that an earlier report, which may say "passed", never outlives it: not after an error, and not after
/// a kill.
pub fn unattended(
    title: &str,
    subject: &Path,
    reporting: &Reporting,
    writes: Writes,
    inputs: Option<Vec<PathBuf>>,
    gate: impl FnOnce() -> Result<Exit, Stop>,
) -> Result<Exit, Stop> {
    let write = |reason: &str, failure: Option<&Failure>| {
        let report = Report::unanswered(title, &subject.display().to_string(), reason, failure)?;
        report.write(&reporting.out).map(|_| report)
    };
    outputs::clear(&reporting.out, writes, inputs.as_deref())?;
    outputs::create(&reporting.out)?;
    write("it is still under way, or was stopped before its end", None).map_err(Stop::usage)?;
    gate().inspect_err(|stop| {
        // The error is what matters, and the report that is there already does not pass either.
        if let Ok(report) = write(&WorkflowError::without_quotes(&stop.message), stop.failure.as_deref())
            && reporting.voice.json
            && stop.failure.is_some()
        {
            _ = console::verbatim(report.json());
        }
    })
}
