//! The terminal. Answers go to standard output, and everything else to standard error.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::Mutex;

use serde::Serialize;

use super::exit::Stop;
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
