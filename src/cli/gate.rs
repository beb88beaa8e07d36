//! What the gates share: nobody watches them, so the last report must always be true.

use std::path::Path;

use super::console;
use super::exit::{Exit, Stop};
use super::flags::Reporting;
use crate::campaign::Failure;
use crate::report::Report;

/// Runs a gate so that an earlier report, which may say "passed", never outlives it: not after an error, and not after
/// a kill.
pub fn unattended(
    title: &str,
    subject: &Path,
    reporting: &Reporting,
    gate: impl FnOnce() -> Result<Exit, Stop>,
) -> Result<Exit, Stop> {
    let write = |reason: &str, failure: Option<&Failure>| {
        let report = Report::unanswered(title, &subject.display().to_string(), reason, failure)?;
        report.write(&reporting.out).map(|_| report)
    };
    reporting.prepare()?;
    write("it is still under way, or was stopped before its end", None).map_err(Stop::usage)?;
    gate().inspect_err(|stop| {
        // The error is what matters, and the report that is there already does not pass either.
        if let Ok(report) = write(&stop.message, stop.failure.as_deref())
            && reporting.voice.json
            && stop.failure.is_some()
        {
            _ = console::verbatim(report.json());
        }
    })
}
