//! Lays out what `diagnose`, `regress` and `detect` found.

pub mod checks;
pub mod curves;
pub mod kpis;
pub mod modules;
pub mod rows;
mod run_list;
mod runs;
pub mod summary;
#[cfg(test)]
mod tests;
mod verdict;
mod view;

pub use view::{Command, FailurePlace, View};

use super::{Page, Report, ReportError, Section, detectors, sentences};
use crate::findings::Findings;

impl Report {
    pub fn of(findings: &Findings, command: Command) -> Result<Self, ReportError> {
        let view = &View::new(findings, command);
        let (verdict, tone) = verdict::badge(view);
        let mut sections = vec![
            kpis::section(view),
            modules::culprits(view),
            modules::overview(view),
            curves::section(&view.plotted, &view.kpis, &view.tubes),
            kpis::history(&view.kpis, view.gate().map(|gate| &gate.changed_tonight)),
            runs::section(view),
        ];

        let mut summary = summary::blocks(view);
        let answers = detectors::overview(&view.detectors);
        match command {
            Command::Detect => _ = summary.splice(..0, answers),
            _ => sections.push(Section { title: "The detectors' answers".into(), blocks: answers }),
        }
        sections.extend(detectors::sections(&view.detectors));
        sections.extend([modules::switching(view), modules::files(view)]);
        let all = view.all_warnings();
        let (notes, warnings) = if view.gate().is_some() {
            sentences::split_for_gate(&all)
        } else {
            (Vec::new(), sentences::warnings(&all))
        };
        summary.splice(..0, notes);
        let page = Page {
            title: if view.gate().is_some() { "Regression gate" } else { "Diagnosis" }.into(),
            subject: view.workflow.clone().unwrap_or_default(),
            verdict,
            tone,
            headline: verdict::headline(view),
            summary,
            warnings,
            sections,
        };
        let checks = checks::all(view, &page.headline);
        Self::new(&view.json(&sentences::warnings(&all)), page, checks)
    }
}
