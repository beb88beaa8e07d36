//! Lays out what `diagnose`, `regress` and `detect` found.

pub mod checks;
pub mod colours;
mod curves;
mod history;
mod interim;
pub mod kpis;
pub mod modules;
mod next_step;
pub mod overview;
mod persistence;
pub mod ranking;
pub mod rows;
mod run_list;
mod runs;
mod scenarios;
pub mod summary;
#[cfg(test)]
mod tests;
mod timeline;
mod verdict;
mod view;

pub use interim::Interim;
pub use view::{Command, FailurePlace, View};

use self::colours::Colours;
use self::curves::Curves;
use self::ranking::Ranking;
use super::{Page, Report, ReportError, Section, detectors, sentences};
use crate::compare::PlottedSignal;
use crate::findings::Findings;

/// The KPIs, tubes and curves: as one section for the scenario that the reader chooses, or as two for all.
pub fn details(ranking: &Ranking, plotted: &[PlottedSignal], colours: &Colours) -> [Section; 2] {
    match ranking.needs_matrix() {
        true => [scenarios::section(ranking, plotted, colours), Section::default()],
        false => [kpis::section(ranking, colours), Curves::choose(plotted, ranking).section(colours)],
    }
}

impl Report {
    pub fn of(findings: &Findings, command: Command) -> Result<Self, ReportError> {
        let view = &View::new(findings, command);
        let (verdict, tone) = verdict::badge(view);
        let ranking = &Ranking::new(&view.kpis, &view.tubes);
        let [results, curves] = details(ranking, &view.plotted, &view.colours);
        let mut sections = vec![
            results,
            modules::culprits(view),
            timeline::section(view, ranking),
            modules::overview(view),
            curves,
            history::section(ranking, view.gate().map(|gate| &gate.changed_tonight)),
            runs::section(view, ranking),
        ];

        let all = view.all_warnings();
        let (notes, warnings) = if view.gate().is_some() {
            sentences::split_for_gate(&all)
        } else {
            (Vec::new(), sentences::warnings(&all))
        };
        let mut summary = summary::blocks(view, ranking, notes);
        let answers = detectors::overview(&view.detectors);
        match command {
            Command::Detect => _ = summary.splice(..0, answers),
            _ => sections.push(Section { title: "The detectors' answers".into(), blocks: answers }),
        }
        sections.extend(detectors::sections(&view.detectors));
        sections.extend([modules::switching(view), modules::files(view)]);
        let page = Page {
            title: if view.gate().is_some() { "Regression gate" } else { "Diagnosis" }.into(),
            subject: view.workflow.clone().unwrap_or_default(),
            verdict,
            tone,
            headline: super::convergence::instability(&findings.instabilities)
                .into_iter()
                .chain([verdict::headline(view)])
                .collect::<Vec<_>>()
                .join(" "),
            summary,
            warnings,
            sections,
        };
        let checks = checks::all(view, &page.headline);
        Self::new(&view.json(&sentences::warnings(&all)), page, checks)
    }
}
