//! Early answers: rewrites the reports as evidence comes in, and prints it while the user would otherwise wait.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::time::Instant;

use super::console;
use super::exit::Stop;
use super::flags::Reporting;
use crate::diagnose::News;
use crate::report::Report;
use crate::report::findings::Interim;
use crate::workflow::WorkflowError;

/// In seconds. A shorter command has its whole answer before a part of it has been read.
const PRINTED_FROM: f64 = 1.0;

pub struct Early<'a> {
    reporting: &'a Reporting,
    known: RefCell<Interim>,
    started: Instant,
    is_long: Cell<bool>,
    printed: RefCell<Vec<String>>,
}

impl<'a> Early<'a> {
    pub fn new(title: &str, subject: &Path, is_gate: bool, reporting: &'a Reporting) -> Self {
        let known = RefCell::new(Interim::new(title, &subject.display().to_string(), is_gate));
        Self { reporting, known, started: Instant::now(), is_long: Cell::new(false), printed: RefCell::default() }
    }

    /// A report that cannot be written stops no run: the last one meets the same error.
    pub fn hear(&self, news: News) {
        self.known.borrow_mut().add(news);
        let ahead = if let News::Expected(time) = &news { time.seconds } else { 0.0 };
        self.is_long.set(self.is_long.get() || self.started.elapsed().as_secs_f64() + ahead > PRINTED_FROM);
        if let Some(report) = self.write(None).ok().filter(|_| self.is_long.get()) {
            let lines: Vec<String> = report.text().lines().filter(|line| !line.is_empty()).map(Into::into).collect();
            let before = self.printed.replace(lines.clone());
            let new = lines.iter().filter(|line| !before.contains(line));
            new.for_each(|line| self.reporting.voice.note(&format!("so far: {line}")));
        }
    }

    /// Writes what is known, and the error that has ended the command.
    pub fn write(&self, stop: Option<&Stop>) -> Result<Report, Stop> {
        let reason = stop.map(|stop| (WorkflowError::without_quotes(&stop.message), stop.failure.as_deref()));
        let report = self.known.borrow().report(reason.as_ref().map(|(reason, failure)| (&reason[..], *failure)));
        report.and_then(|report| report.write(&self.reporting.out).map(|_| report)).map_err(Stop::usage)
    }

    /// Keeps the results in the report of a command that ends without an answer.
    pub fn stopped(&self, stop: &Stop, always_reports: bool) {
        let has_results = self.known.borrow().has_results();
        // The error is what matters, and the report that is there already does not pass either.
        if (always_reports || has_results)
            && let Ok(report) = self.write(Some(stop))
            && always_reports
            && self.reporting.voice.json
            && (stop.failure.is_some() || has_results)
        {
            _ = console::verbatim(report.json());
        }
    }
}
