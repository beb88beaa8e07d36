//! Lays out what `diagnose`, `regress` and `detect` found.

pub mod checks;
pub mod curves;
pub mod kpis;
pub mod modules;
mod runs;
pub mod summary;
#[cfg(test)]
mod tests;
mod verdict;

use super::wording::{differ, in_scenario};
use super::{Page, Report, ReportError, detectors};
use crate::findings::Findings;

impl Report {
    /// The report of a diagnosis.
    pub fn of(findings: &Findings) -> Result<Self, ReportError> {
        let (verdict, tone) = verdict::badge(findings);
        let mut sections = vec![
            kpis::section(findings),
            modules::culprits(findings),
            modules::overview(findings),
            curves::section(&findings.curves, &findings.kpis, &findings.signals),
            kpis::history(&findings.kpis),
            runs::section(findings),
        ];

        let mut summary = summary::blocks(findings);
        let answers = detectors::overview(&findings.detectors);
        // Without runs, the detectors' answers are all that there is to say.
        if findings.cost.is_none() {
            summary.splice(..0, answers);
        } else {
            sections.push(super::Section { title: "The detectors' answers".into(), blocks: answers });
        }
        sections.extend(detectors::sections(&findings.detectors));
        sections.extend([modules::switching(findings), modules::files(findings)]);
        let page = Page {
            title: if findings.passed.is_some() { "Regression gate" } else { "Diagnosis" }.into(),
            subject: findings.workflow.clone().unwrap_or_default(),
            verdict,
            tone,
            headline: verdict::headline(findings),
            summary,
            warnings: findings.warnings.clone(),
            sections,
        };
        let checks = checks::all(findings, &page.headline);
        Self::new(findings, page, checks)
    }
}

fn has_several_scenarios(findings: &Findings) -> bool {
    let kpis = findings.kpis.iter().map(|kpi| &kpi.scenario);
    differ(kpis.chain(findings.signals.iter().map(|signal| &signal.scenario)))
}
