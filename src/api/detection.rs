//! Detectors on tables from anywhere.

use std::collections::BTreeMap;
use std::path::Path;

use super::error::Error;
use super::table::Table;
use crate::detect;
use crate::diagnose::from_tables;
use crate::report::sentences;
use crate::workflow;

/// A way to tell from a switched run which modules behave differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detector {
    /// Compares the switched run with its replay, which it needs.
    Nodyn,
    /// Fits linear dynamics with one correction per module. It needs a reference run.
    MixedDmd,
    /// Tests each module's outputs against its inputs. It needs the wiring, and a schedule in random order.
    Wiring,
}

/// The tables of one or more switched runs, and what is known beside them.
#[derive(Clone, Debug, Default)]
pub struct Experiment<'a> {
    tables: detect::Tables<'a>,
    options: detect::Options,
    workflow: Option<workflow::Document>,
}

/// What a detector found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Detection {
    /// The modules that behave differently, sorted. That says nothing of how much it matters.
    pub faulty: Vec<String>,
    /// When false, the tables allow no answer with a known error rate: no module is cleared, and a warning says why.
    pub calibrated: bool,
    /// By module. NoDyn's are those of the paper's regression, which can be small for a sound module: judge by `faulty`.
    pub p_values: BTreeMap<String, f64>,
    /// What limited the answer.
    pub warnings: Vec<String>,
    json: String,
}

impl Detection {
    /// All of the detector's evidence, as an entry of `detectors` in `report.json`.
    pub fn json(&self) -> &str {
        &self.json
    }
}

impl<'a> Experiment<'a> {
    /// An experiment without tables.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a run in which versions were switched. Several are stacked.
    #[must_use]
    pub fn switched(mut self, table: &'a Table) -> Self {
        self.tables.switched.push(table.named());
        self
    }

    /// Adds a run of the reference alone.
    #[must_use]
    pub fn reference(mut self, table: &'a Table) -> Self {
        self.tables.reference.push(table.named());
        self
    }

    /// Adds the replay of a switched run, in the order of those.
    #[must_use]
    pub fn replay(mut self, table: &'a Table) -> Self {
        self.tables.replay.push(table.named());
        self
    }

    /// Judges only these columns.
    #[must_use]
    pub fn signals<S: Into<String>>(mut self, columns: impl IntoIterator<Item = S>) -> Self {
        self.options.signals = columns.into_iter().map(Into::into).collect();
        self
    }

    /// Takes the wiring from a workflow file, whose FMUs need not be at hand.
    ///
    /// # Errors
    /// When the file is no workflow.
    pub fn wiring(mut self, workflow: impl AsRef<Path>) -> Result<Self, Error> {
        self.workflow = Some(workflow::read_document(workflow.as_ref()).map_err(Error::input)?);
        Ok(self)
    }

    /// Runs one detector.
    ///
    /// # Errors
    /// When a table that it needs is missing, the tables and the wiring do not belong together, or they hold nothing to judge.
    pub fn detect(&self, detector: Detector) -> Result<Detection, Error> {
        let mut options = self.options.clone();
        options.methods = vec![match detector {
            Detector::Nodyn => detect::Method::Nodyn,
            Detector::MixedDmd => detect::Method::MixedDmd,
            Detector::Wiring => detect::Method::Wiring,
        }];
        let (mut found, warnings) = from_tables::judge(&self.tables, self.workflow.as_ref(), options)?;
        let warnings = sentences::warnings(&warnings);
        let finding = found.findings.pop().ok_or_else(|| Error::input(warnings.join("; ")))?;
        let json = serde_json::to_string_pretty(&finding).map_err(Error::input)?;
        let detect::Finding { faulty, calibrated, p_values, .. } = finding;
        Ok(Detection { faulty, calibrated, p_values, warnings, json })
    }
}
