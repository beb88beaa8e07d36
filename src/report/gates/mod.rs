//! Lays out what only the gates report. A regression is laid out as a diagnosis is.

mod acceptance;
pub mod baseline;
mod bisection;
mod details;
pub mod history;

use serde_json::json;

use super::findings::FailurePlace;
use super::json::{FORMAT, object};
use super::{Block, JunitCase, Page, Report, ReportError, Tone};
use crate::campaign::Failure;

impl Report {
    /// The report of a gate that gave no answer. It takes the place of the last one, which may have said "passed".
    pub fn unanswered(
        title: &str,
        subject: &str,
        reason: &str,
        failure: Option<&Failure>,
    ) -> Result<Self, ReportError> {
        let page = Page {
            title: title.into(),
            subject: subject.into(),
            verdict: "No answer".into(),
            tone: Tone::Bad,
            headline: "The gate gave no answer, so it has not passed.".into(),
            summary: vec![Block::Code(reason.into())],
            ..Page::default()
        };
        let result = json!({
            "format": FORMAT,
            "verdict": if failure.is_some() { "failed" } else { "inconclusive" },
            "passed": false,
            "reason": reason,
            "failure": object([json!(failure.map(FailurePlace::from))], &[]),
        });
        Self::new(&object([result], &[]), page, vec![JunitCase::unanswered("adioss", "verdict", reason)])
    }
}
