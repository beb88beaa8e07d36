//! The answer of a diagnosis.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use super::error::Error;
use super::report::Report;
use super::statuses::{Status, Verdict};
use crate::findings::{Causes, Findings};
use crate::report;
use crate::report::findings::rows::{KpiRow, TubeRow};
use crate::report::findings::{Command, View};

/// The answer, and what it rests on. It displays as the lines that the command prints, without the warnings.
pub struct Diagnosis {
    findings: Findings,
    reason: Option<String>,
    kpis: Vec<KpiRow>,
    tubes: Vec<TubeRow>,
    report: Report,
}

/// One KPI in one scenario.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Kpi {
    /// The scenario's name.
    pub scenario: String,
    /// The KPI's name.
    pub name: String,
    /// Its value in W0.
    pub reference: f64,
    /// Its value in W1.
    pub updated: f64,
    /// Whether the two are within the KPI's tolerance.
    pub within_tolerance: bool,
    /// Each culprit's part of the gap, updated minus reference, in the KPI's unit.
    pub shares: BTreeMap<String, f64>,
    /// What the shares leave of the gap, as measured. Only an explained gap has it.
    pub unexplained: Option<f64>,
    /// The most that meaningless changes have moved it, if the diagnosis had to measure that.
    pub scatter: Option<f64>,
}

/// One signal's tube in one scenario.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tube {
    /// The scenario's name.
    pub scenario: String,
    /// The signal's name.
    pub name: String,
    /// Whether W1 stays in the tube around W0.
    pub within_tolerance: bool,
    /// W1's largest distance from W0, as a multiple of the tube's half width.
    pub excess: f64,
    /// When that is, in seconds.
    pub time: f64,
}

impl Diagnosis {
    pub(super) fn new(findings: &Findings, command: Command) -> Result<Self, Error> {
        let (view, report) = (View::new(findings, command), Report::new(report::Report::of(findings, command))?);
        Ok(Self { findings: findings.clone(), reason: view.reason(), kpis: view.kpis, tubes: view.tubes, report })
    }

    /// The kind of answer.
    pub fn verdict(&self) -> Verdict {
        Verdict::of(&self.findings.answer)
    }

    /// Why the verdict is inconclusive or failed.
    pub fn reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }

    /// The culprits' names, sorted. Under [`Verdict::Failed`] they are the updates that make W1 fail.
    pub fn culprits(&self) -> impl Iterator<Item = &str> {
        self.findings.answer.named().into_iter().map(String::as_str)
    }

    /// Each KPI in each scenario.
    pub fn kpis(&self) -> impl Iterator<Item = Kpi> {
        self.kpis.iter().map(|kpi| Kpi {
            scenario: kpi.scenario.clone(),
            name: kpi.name.clone(),
            reference: kpi.reference,
            updated: kpi.updated,
            within_tolerance: kpi.within_tolerance,
            shares: kpi.shares.clone(),
            unexplained: kpi.unexplained,
            scatter: kpi.scatter,
        })
    }

    /// Each tube in each scenario.
    pub fn tubes(&self) -> impl Iterator<Item = Tube> {
        self.tubes.iter().map(|tube| Tube {
            scenario: tube.scenario.clone(),
            name: tube.name.clone(),
            within_tolerance: tube.within_tolerance,
            excess: tube.excess,
            time: tube.time,
        })
    }

    /// Each module and other change by its name, with what has been shown of it.
    pub fn statuses(&self) -> impl Iterator<Item = (&str, Status)> {
        self.findings.modules.keys().map(|name| (name.as_str(), Status::of(self.findings.status(name))))
    }

    /// The parameters and files that are proven to cause a culprit's effect, under
    /// [`Options::narrow`](crate::Options::narrow).
    pub fn causes(&self, culprit: &str) -> Option<&BTreeSet<String>> {
        match self.findings.answer.culprits().get(culprit)?.causes.as_ref()? {
            Causes::Proven { causes, .. } => Some(causes),
            _ => None,
        }
    }

    /// The folder for a culprit's supplier, under [`Options::bundles`](crate::Options::bundles).
    pub fn bundle(&self, culprit: &str) -> Option<&Path> {
        self.findings.answer.culprits().get(culprit)?.bundle.as_ref().map(Path::new)
    }

    /// What limits the answer, or may not be meant. Show them with it.
    pub fn warnings(&self) -> &[String] {
        self.report.warnings()
    }

    /// Everything that was found, as `report.json` has it.
    pub fn json(&self) -> &str {
        self.report.json()
    }

    /// Writes `report.html`, `report.json`, `junit.xml` and `summary.md`, and gives the path of the first.
    ///
    /// # Errors
    /// When the folder cannot be made or written to.
    pub fn write_reports(&self, folder: impl AsRef<Path>) -> Result<PathBuf, Error> {
        self.report.write(folder)
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.report, f)
    }
}

impl fmt::Debug for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Diagnosis")
            .field("verdict", &self.verdict())
            .field("culprits", &self.findings.answer.named())
            .finish_non_exhaustive()
    }
}
