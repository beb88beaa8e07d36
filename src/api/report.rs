//! A result in words, as JSON and as files.

use std::fmt;
use std::path::{Path, PathBuf};

use super::error::Error;
use crate::report::{self, ReportError};

/// All that the command would report. It displays as the lines that the command prints, without the warnings.
pub struct Report(report::Report);

impl Report {
    pub(super) fn new(report: Result<report::Report, ReportError>) -> Result<Self, Error> {
        report.map(Self).map_err(Error::input)
    }

    /// What limits the answer, or may not be meant. Show them with it.
    pub fn warnings(&self) -> &[String] {
        self.0.warnings()
    }

    /// Everything that was found, as `report.json` has it.
    pub fn json(&self) -> &str {
        self.0.json()
    }

    /// Writes `report.html`, `report.json`, `junit.xml` and `summary.md`, and gives the path of the first.
    ///
    /// # Errors
    /// When the folder cannot be made or written to.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<PathBuf, Error> {
        self.0.write(folder.as_ref()).map_err(Error::input)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.text().trim_end())
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Report").finish_non_exhaustive()
    }
}
