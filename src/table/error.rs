//! What can go wrong with a table's file.

use std::io;
use std::path::{Path, PathBuf};

use crate::escape::blanked;

#[derive(Debug, thiserror::Error)]
pub enum TableError {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    /// The file's content or name is wrong. The message has the place, the cause and the remedy.
    #[error("{}{separator}{message}", path.display(), separator = if *located { ", " } else { ": " })]
    Invalid { path: PathBuf, located: bool, message: String },
}

/// A fault in a file's content, without the file's name.
#[derive(Debug)]
pub(super) struct ContentError {
    place: Option<String>,
    message: String,
}

impl ContentError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { place: None, message: message.into() }
    }

    /// `place` is a line or row, as the user's editor counts it.
    pub fn at(place: impl Into<String>, message: impl Into<String>) -> Self {
        Self { place: Some(place.into()), message: message.into() }
    }

    pub fn in_file(self, path: &Path) -> TableError {
        let located = self.place.is_some();
        let message = self.place.map(|place| format!("{place}: {}", self.message)).unwrap_or(self.message);
        TableError::Invalid { path: path.to_owned(), located, message }
    }
}

/// The start of a cell, fit for a message.
pub(super) fn excerpt(cell: &str) -> String {
    const SHOWN: usize = 40;
    blanked(cell, SHOWN) + if cell.chars().nth(SHOWN).is_some() { "…" } else { "" }
}
