//! Why no workflow can be drafted.

use std::io;
use std::path::{Path, PathBuf};

use crate::fmu::FmuError;
use crate::table::TableError;

#[derive(Debug, thiserror::Error)]
pub enum DraftError {
    #[error(transparent)]
    Fmu(#[from] FmuError),
    #[error(transparent)]
    Table(#[from] TableError),
    #[error("cannot use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} exists; choose another name with -o, or pass --force to replace it", .0.display())]
    Exists(PathBuf),
    /// One line for each thing that a workflow cannot hold, with its place and remedy.
    #[error("{}", .0.join("\n"))]
    Refused(Vec<String>),
}

impl DraftError {
    pub fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Io { path: path.to_owned(), cause }
    }

    pub fn refused(message: String) -> Self {
        Self::Refused(vec![message])
    }
}

/// The parts of a system that a workflow cannot hold.
#[derive(Default)]
pub struct Refusals {
    shown: Vec<String>,
    others: usize,
}

impl Refusals {
    /// Only the first are worded, since finding their lines takes time.
    pub fn add(&mut self, message: impl FnOnce() -> String) {
        if self.shown.len() < 30 { self.shown.push(message()) } else { self.others += 1 }
    }

    pub fn check(&self) -> Result<(), DraftError> {
        let others = (self.others > 0).then(|| format!("and {} more", self.others));
        let lines: Vec<String> = self.shown.iter().cloned().chain(others).collect();
        if lines.is_empty() { Ok(()) } else { Err(DraftError::Refused(lines)) }
    }
}
