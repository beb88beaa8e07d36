//! Lays out what only the gates report. A regression is laid out as a diagnosis is.

mod acceptance;

use serde::Serialize;

use super::{Block, Check, Page, Report, ReportError, Tone};
use crate::findings::{FORMAT, Failure, Verdict};

#[derive(Serialize)]
struct Unanswered<'a> {
    format: u32,
    verdict: Verdict,
    passed: bool,
    reason: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<Failure>,
}

impl Report {
    /// The report of a gate that gave no answer. It takes the place of the last one, which may have said "passed".
    pub fn unanswered(title: &str, subject: &str, reason: &str, failure: Option<Failure>) -> Result<Self, ReportError> {
        let page = Page {
            title: title.into(),
            subject: subject.into(),
            verdict: "No answer".into(),
            tone: Tone::Bad,
            headline: "The gate gave no answer, so it has not passed.".into(),
            summary: vec![Block::Code(reason.into())],
            ..Page::default()
        };
        let verdict = if failure.is_some() { Verdict::Failed } else { Verdict::Inconclusive };
        let result = Unanswered { format: FORMAT, verdict, passed: false, reason, failure };
        Self::new(&result, page, vec![Check::unanswered("adioss", "verdict", reason)])
    }
}
