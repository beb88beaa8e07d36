//! Mistakes in a workflow, each with its place in the file.

use std::fmt;
use std::path::PathBuf;

use crate::escape::blanked;

/// A position in a text file, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub line: usize,
    pub column: usize,
}

/// A cause and its hint.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub place: Option<Place>,
    pub message: String,
}

/// Every mistake that was found in one workflow file.
#[derive(Debug, thiserror::Error)]
pub struct WorkflowError {
    pub path: PathBuf,
    /// The file's text, to quote from.
    pub text: String,
    pub problems: Vec<Problem>,
}

impl Problem {
    /// `file:line:column: message`, which editors and terminals can follow.
    pub fn located(&self, path: &std::path::Path) -> String {
        let place = self.place.map(|place| format!(":{}:{}", place.line, place.column)).unwrap_or_default();
        format!("{}{place}: {}", path.display(), self.message)
    }
}

impl WorkflowError {
    /// The mistakes in one line, without their places: for a document that has been changed since it was read.
    pub fn causes(&self) -> String {
        self.problems.iter().map(|problem| problem.message.as_str()).collect::<Vec<_>>().join("; and ")
    }

    /// A message without the lines that it quotes from a workflow, where a value of `env` may stand.
    pub fn without_quotes(message: &str) -> String {
        let is_quote =
            |line: &&str| line.trim_start().trim_start_matches(char::is_numeric).trim_start().starts_with("| ");
        message.lines().filter(|line| !is_quote(line)).collect::<Vec<_>>().join("\n")
    }
}

impl fmt::Display for WorkflowError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const QUOTED_WIDTH: usize = 160;
        if self.problems.len() > 1 {
            writeln!(f, "{} has {} mistakes\n", self.path.display(), self.problems.len())?;
        }
        for (index, problem) in self.problems.iter().enumerate() {
            write!(f, "{}{}", if index > 0 { "\n\n" } else { "" }, problem.located(&self.path))?;
            let Some(place) = problem.place else { continue };
            let Some(line) = self.text.lines().nth(place.line.saturating_sub(1)) else { continue };
            let skipped = place.column.saturating_sub(QUOTED_WIDTH - 40);
            let shown = blanked(&line.chars().skip(skipped).collect::<String>(), QUOTED_WIDTH);
            write!(f, "\n{:>5} | {shown}\n      | {:>column$}", place.line, "^", column = place.column - skipped)?;
        }
        Ok(())
    }
}
