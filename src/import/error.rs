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

    pub const MOST_REFUSALS: usize = 30;

    /// The first of these, and the number of the others.
    pub fn first_of(mut refusals: Vec<String>) -> Self {
        if refusals.len() > Self::MOST_REFUSALS {
            let more = refusals.split_off(Self::MOST_REFUSALS).len();
            refusals.push(format!("and {more} more"));
        }
        Self::Refused(refusals)
    }

    pub fn refused(message: String) -> Self {
        Self::Refused(vec![message])
    }
}
