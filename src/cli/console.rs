//! The terminal. Answers go to standard output, and everything else to standard error.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex};

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::json;

use super::exit::Stop;
use crate::campaign::Progress;
use crate::escape::{printable, printable_lines};
use crate::os::locked;

/// Names come from workflows and FMUs, and must not steer the terminal.
pub fn answer(text: &str) -> Result<(), Stop> {
    verbatim(&printable_lines(text))
}

/// For what a program reads. A reader that has seen enough, as `head` has, is no error.
pub fn verbatim(text: &str) -> Result<(), Stop> {
    match writeln!(io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Stop::usage(format!("cannot print the answer: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn json(report: &impl Serialize) -> Result<(), Stop> {
    verbatim(&serde_json::to_string_pretty(report).map_err(Stop::usage)?)
}

pub fn error(message: &str) {
    note(&format!("error: {message}"));
}

/// A command may warn early of what its report repeats, so each warning is printed only once.
pub fn warnings<S: AsRef<str>>(warnings: impl IntoIterator<Item = S>) {
    static PRINTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let new = warnings.into_iter().filter(|warning| locked(&PRINTED).insert(warning.as_ref().to_owned()));
    new.for_each(|warning| note(&format!("warning: {}", printable(warning.as_ref()))));
}

pub fn note(text: &str) {
    _ = writeln!(io::stderr(), "{}", printable_lines(text));
}

/// Draws a bar for each round, if there is a terminal to draw on. The Python package asks for lines of JSON instead.
pub fn progress_bar() -> Option<Arc<dyn Fn(Progress) + Send + Sync>> {
    if std::env::var_os("ADIOSS_PROGRESS").is_some_and(|form| form == "json") {
        return Some(Arc::new(|Progress { round, runs, runs_done, steps, steps_done }| {
            let fields =
                json!({"round": round, "runs": runs, "runs_done": runs_done, "steps": steps, "steps_done": steps_done});
            _ = io::stderr().write_all(format!("progress: {fields}\n").as_bytes());
        }));
    }
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3} %, about {eta} left").ok()?;
    let current: Mutex<Option<ProgressBar>> = Mutex::default();
    let show = move |progress: Progress| {
        let mut current = locked(&current);
        if progress.runs_done == progress.runs {
            current.take().inspect(ProgressBar::finish_and_clear);
        } else {
            let bar = current.get_or_insert_with(|| ProgressBar::new(progress.steps).with_style(style.clone()));
            bar.set_message(format!("Round {}: {} of {} runs done", progress.round, progress.runs_done, progress.runs));
            bar.set_position(progress.steps_done);
        }
    };
    io::stderr().is_terminal().then(|| Arc::new(show) as _)
}
