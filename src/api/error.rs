//! The error of the public API.

use std::fmt;

use crate::error::Blame;
use crate::error::StudyError;

/// Why there is no answer. Its text names the file or module, the cause and the mend.
pub struct Error {
    kind: ErrorKind,
    cause: Box<dyn std::error::Error + Send + Sync>,
}

/// What an [`Error`] is down to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file, a name or an option is wrong, or a file cannot be written.
    Input,
    /// A simulation that the question needs has failed.
    Simulation,
    /// A control failed, or the machine did.
    Inconclusive,
}

impl Error {
    /// What it is down to.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(super) fn input(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self { kind: ErrorKind::Input, cause: cause.into() }
    }

    pub(super) fn of_study(error: impl Into<StudyError>) -> Self {
        let error = error.into();
        let kind = match error.blame() {
            Blame::Input => ErrorKind::Input,
            Blame::Simulation => ErrorKind::Simulation,
            Blame::Doubt | Blame::Interrupt => ErrorKind::Inconclusive,
        };
        Self { kind, cause: error.into() }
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
