//! Every sentence about a result, rendered as terminal text, JSON, HTML, JUnit and Markdown.
//!
//! A result is first laid out as a [`Page`] of [`Block`]s that hold plain text. One renderer per format then
//! does all the escaping, so no name can turn into markup.

pub mod changes;
pub mod chart;
pub mod comparison;
mod convergence;
pub mod detectors;
pub mod findings;
pub mod gates;
mod html;
pub mod inspection;
mod json;
mod junit;
mod markdown;
mod page;
pub mod run;
mod scatter;
mod sensitivity;
pub mod sentences;
mod terminal;
pub mod wording;

use std::path::{Path, PathBuf};
use std::{fs, io};

pub use junit::JunitCase;
pub use page::{Block, Cell, Page, Section, Table, Tone};
use serde::Serialize;

use crate::os::files;

/// The file that people open.
pub const PAGE_FILE: &str = "report.html";
/// What [`Report::write`] writes.
pub const FILES: [&str; 4] = ["report.json", "junit.xml", "summary.md", PAGE_FILE];

#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error("cannot write {}: {source}; free some space, or choose another folder with --out", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("cannot render the report as JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("cannot render the report as HTML: {0}")]
    Html(#[from] minijinja::Error),
    #[error("cannot render the report as JUnit: {0}")]
    Junit(#[from] quick_junit::SerializeError),
}

/// One result, ready for every format.
pub struct Report {
    json: String,
    page: Page,
    checks: Vec<JunitCase>,
}

impl Report {
    /// `result` becomes the JSON, `page` the HTML, the Markdown and the terminal text, and `checks` the JUnit file.
    pub fn new(result: &impl Serialize, page: Page, checks: Vec<JunitCase>) -> Result<Self, ReportError> {
        Ok(Self { json: serde_json::to_string_pretty(result)? + "\n", page: page.without_empty_blocks(), checks })
    }

    pub fn json(&self) -> &str {
        &self.json
    }

    pub fn warnings(&self) -> &[String] {
        &self.page.warnings
    }

    /// For the terminal and the page.
    pub fn warn(&mut self, warning: String) {
        self.page.warnings.push(warning);
    }

    /// Lists in the JSON the tables that were written beside the report, if there are any.
    pub fn with_tables(self, tables: Vec<serde_json::Value>) -> Result<Self, ReportError> {
        if tables.is_empty() {
            return Ok(self);
        }
        let mut result: serde_json::Value = serde_json::from_str(&self.json)?;
        result["tables"] = tables.into();
        Self::new(&result, self.page, self.checks)
    }

    pub fn add_section(&mut self, section: Section) {
        self.page.sections.insert(0, section);
    }

    /// The headline and the summary, for a terminal.
    pub fn text(&self) -> String {
        terminal::render(&self.page)
    }

    /// Writes `report.json`, `report.html`, `junit.xml` and `summary.md` into `folder`, and gives the page's path.
    pub fn write(&self, folder: &Path) -> Result<PathBuf, ReportError> {
        let contents = [
            &self.json,
            &junit::render(&self.page.title, &self.checks)?,
            &markdown::render(&self.page),
            &html::render(&self.page)?,
        ];
        fs::create_dir_all(folder).map_err(|source| ReportError::Write { path: folder.into(), source })?;
        for (name, content) in FILES.into_iter().zip(contents) {
            let path = folder.join(name);
            files::replace(&path, content).map_err(|source| ReportError::Write { path, source })?;
        }
        Ok(folder.join(PAGE_FILE))
    }
}
