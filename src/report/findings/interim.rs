//! The report of a command that has not come to its answer. It never passes, and accuses nobody without proof.

use serde_json::json;

use super::colours::Colours;
use super::ranking::{self, Ranking};
use super::rows::{self, KpiRow};
use super::{FailurePlace, checks, details, kpis};
use crate::campaign::Failure;
use crate::compare::{Comparison, PairFailure};
use crate::diagnose::{ExpectedTime, News};
use crate::findings::{Answer, Effect};
use crate::gate::regress::History;
use crate::report::json::{FORMAT, object, objects};
use crate::report::wording::signed;
use crate::report::{Block, JunitCase, Page, Report, ReportError, Tone};
use crate::words::{some_of, with_unit};

/// The most rows or items of one kind in the summary.
const MOST: usize = 20;

/// What is known so far.
#[derive(Default)]
pub struct Interim {
    title: String,
    subject: String,
    is_gate: bool,
    fails: bool,
    comparisons: Vec<Comparison>,
    /// Why some pairs have no comparison.
    failures: Vec<String>,
    expected: Option<ExpectedTime>,
    effects: Vec<Effect>,
    culprits: Vec<String>,
    /// Each delivery, and whether it passes.
    tried: Vec<(String, bool)>,
}

impl Interim {
    pub fn new(title: &str, subject: &str, is_gate: bool) -> Self {
        Self { title: title.into(), subject: subject.into(), is_gate, ..Self::default() }
    }

    pub fn add(&mut self, news: News) {
        match news {
            News::Compared { pairs, fails } => {
                let cause = |failure: &PairFailure| match failure {
                    PairFailure::Stopped(_, failure) => format!("A run failed: {failure:#}."),
                    PairFailure::NoValue(side, error) => format!("In the {side} workflow, {error}."),
                };
                self.comparisons = pairs.iter().flat_map(|pair| pair.result.clone()).collect();
                self.failures = pairs.iter().filter_map(|pair| pair.result.as_ref().err()).map(cause).collect();
                self.fails = fails;
            }
            News::Expected(time) => self.expected = Some(time.clone()),
            News::Alone { effects, .. } => self.effects.extend_from_slice(effects),
            News::Answered(answer) => self.culprits = answer.culprits().keys().cloned().collect(),
            News::Tried { delivery, passes } => self.tried.push((delivery.display().to_string(), passes)),
        }
    }

    pub fn has_results(&self) -> bool {
        !self.comparisons.is_empty() || !self.failures.is_empty()
    }

    /// `stop` is the error that has ended the command, with the run that failed if that is why.
    pub fn report(&self, stop: Option<(&str, Option<&Failure>)>) -> Result<Report, ReportError> {
        let (reason, failure) = stop.unwrap_or(("it is still under way, or was stopped before its end", None));
        let (kpis, tubes) =
            rows::of(&self.comparisons, &Answer::NoDiscrepancy, &self.effects, &Default::default(), &History::new());
        let (ranking, colours) = (&Ranking::new(&kpis, &tubes), &Colours::default());
        let mut summary: Vec<Block> = stop.iter().map(|_| Block::Code(reason.into())).collect();
        summary.extend(self.evidence(ranking));
        let (verdict, headline) = match (self.is_gate, self.fails, stop) {
            (true, true, _) => ("Failed, incomplete", "The gate fails. This report is incomplete."),
            (true, false, Some(_)) => ("No answer", "The gate gave no answer, so it has not passed."),
            (true, false, None) => ("Incomplete", "The gate has no answer yet, so it has not passed."),
            (false, _, Some(_)) => ("No answer", "The search was stopped, and this report is incomplete."),
            (false, _, None) => ("Incomplete", "The search has not ended, and this report is incomplete."),
        };
        let page = Page {
            title: self.title.clone(),
            subject: self.subject.clone(),
            verdict: verdict.into(),
            tone: if self.is_gate { Tone::Bad } else { Tone::Caution },
            headline: headline.into(),
            summary,
            sections: if self.comparisons.is_empty() { Vec::new() } else { details(ranking, &[], colours).into() },
            ..Page::default()
        };
        let tried = self.tried.iter();
        let tried =
            tried.map(|(path, passes)| json!({"path": path, "result": if *passes { "passes" } else { "fails" }}));
        let result = json!({
            "format": FORMAT,
            "complete": false,
            "verdict": if failure.is_some() { "failed" } else { "inconclusive" },
            "passed": self.is_gate.then_some(false),
            "fails": self.fails.then_some(true),
            "reason": reason,
            "failure": object([json!(failure.map(FailurePlace::from))], &[]),
            "culprits": self.culprits,
            "kpis": objects(&kpis),
            "signals": objects(&tubes),
            "deliveries": tried.collect::<Vec<_>>(),
        });
        let verdict = match self.fails {
            true => JunitCase::new("adioss", "verdict", false, format!("{headline}\n{reason}")),
            false => JunitCase::unanswered("adioss", "verdict", reason),
        };
        let failing = kpis.iter().filter(|kpi| self.fails && !kpi.passes()).map(checks::of_kpi);
        Report::new(&object([result], &[]), page, [verdict].into_iter().chain(failing).collect())
    }

    fn evidence(&self, ranking: &Ranking) -> Vec<Block> {
        let (several, mut shown) = (ranking.has_several_scenarios(), ranking::kpis(&ranking.all));
        shown.truncate(MOST);
        let outside = ranking::tubes(&ranking.all).into_iter().filter(|tube| !tube.within_tolerance).take(MOST);
        let mut remarks: Vec<String> = self.failures.iter().take(MOST).cloned().collect();
        remarks.extend(outside.map(|tube| kpis::tube_remark(tube, several)));
        remarks.extend(shown.iter().filter_map(|kpi| moved_alone(kpi)));
        let tried =
            self.tried.iter().map(|(path, passes)| format!("{path} {}.", if *passes { "passes" } else { "fails" }));
        remarks.extend(tried.rev().take(MOST));
        remarks.extend((!self.culprits.is_empty()).then(|| format!("Proven: {}.", some_of(&self.culprits, MOST))));
        let table = kpis::table(&shown, several, &Colours::default());
        let expected = self.expected.as_ref().map(|time| format!("{time}.").into());
        [table.into(), Block::List(remarks)].into_iter().chain(expected).collect()
    }
}

fn moved_alone(kpi: &KpiRow) -> Option<String> {
    let moving = kpi.alone.iter().filter(|(_, change)| !kpi.allows(**change));
    let each =
        |(name, change): (&String, &f64)| format!("{} with {name}", with_unit(signed(*change), kpi.unit.as_deref()));
    let changes: Vec<String> = moving.map(each).collect();
    (!changes.is_empty()).then(|| {
        format!(
            "In single runs, which are no proof, {} in {} moves by {}.",
            kpi.name,
            kpi.scenario,
            some_of(changes, 6)
        )
    })
}
