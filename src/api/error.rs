//! The error of the public API.

use std::fmt;

use crate::error::ErrorKind;
use crate::error::StudyError;

/// Why there is no answer. Its text names the file or module, the cause and the remedy.
pub struct Error {
    kind: ErrorKind,
    cause: Box<dyn std::error::Error + Send + Sync>,
}

impl Error {
    /// What it is down to.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(super) fn input(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self { kind: ErrorKind::Input, cause: cause.into() }
    }
}

#[doc(hidden)]
impl<E: Into<StudyError>> From<E> for Error {
    fn from(error: E) -> Self {
        let error = error.into();
        Self { kind: error.kind(), cause: error.into() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)
    }
}

// This is what `?` in `main` shows.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind)
    }
}

impl std::error::Error for Error {}
