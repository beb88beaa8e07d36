//! The report of `adioss bisect`.

use serde_json::{Value, json};

use crate::escape::blanked;
use crate::findings::Answer;
use crate::gate::bisect::{Bisection, Tried};
use crate::gate::regress::History;
use crate::report::findings::colours::Colours;
use crate::report::findings::ranking::{self, Ranking};
use crate::report::findings::{kpis, rows};
use crate::report::json::{FORMAT, object, objects};
use crate::report::wording::cost;
use crate::report::{Block, Cell, JunitCase, Page, Report, ReportError, Table, Tone, sentences};
use crate::words::{count, some_of};

/// The most rows or items of one kind.
const MOST: usize = 10;

impl Report {
    pub fn of_bisection(bisection: &Bisection) -> Result<Self, ReportError> {
        let Bisection { module, deliveries, last_passing, first_failing, doubt, .. } = bisection;
        let name = |at: usize| deliveries[at].0.display().to_string();
        let failing = first_failing.iter().flat_map(|&at| deliveries[at].1.comparisons());
        let (kpis, tubes) = rows::of(failing, &Answer::NoDiscrepancy, &[], &Default::default(), &History::new());
        // Between the two, none has run.
        let unknown: Vec<String> =
            (last_passing.map_or(0, |at| at + 1)..first_failing.unwrap_or(deliveries.len())).map(name).collect();
        let (verdict, tone, headline) = match (first_failing.map(name), doubt) {
            (Some(first), Some(reason)) => (
                "inconclusive",
                Tone::Caution,
                format!(
                    "Cannot tell whether {first} is the first delivery that fails, because {}.",
                    sentences::reason(reason)
                ),
            ),
            (Some(first), None) => {
                ("found", Tone::Note, format!("The first delivery of {module} that fails is {first}."))
            }
            (None, _) if last_passing.is_none() => {
                ("inconclusive", Tone::Caution, format!("Cannot tell, because no delivery of {module} runs."))
            }
            (None, _) => (
                "none fails",
                Tone::Good,
                format!("The latest delivery of {module} that runs passes, and so does every other that was tried."),
            ),
        };
        let mut summary: Vec<Block> = vec![table(bisection).into()];
        let ranking = Ranking::new(&kpis, &tubes);
        let several = ranking.has_several_scenarios();
        let moved: Vec<_> = ranking::kpis(&ranking.all).into_iter().filter(|kpi| !kpi.passes()).take(MOST).collect();
        summary.push(kpis::table(&moved, several, &Colours::default()).into());
        let outside = ranking::tubes(&ranking.all).into_iter().filter(|tube| !tube.within_tolerance).take(MOST);
        let mut remarks: Vec<String> = outside.map(|tube| kpis::tube_remark(tube, several)).collect();
        remarks.extend(last_passing.filter(|_| bisection.is_gradual).map(|at| {
            format!(
                "The drift was gradual: {} had moved the results already, so earlier deliveries share the cause.",
                name(at)
            )
        }));
        remarks.extend((!unknown.is_empty()).then(|| {
            format!(
                "Passed over, since they do not run: {}. The change may have come with one of those.",
                some_of(&unknown, MOST)
            )
        }));
        let first = first_failing.unwrap_or(deliveries.len());
        let later = (first..deliveries.len())
            .filter(|&at| deliveries[at].1.passes() == Some(true))
            .map(name)
            .collect::<Vec<_>>();
        remarks.extend((!later.is_empty()).then(|| {
            format!(
                "Later deliveries pass again: {}. An earlier one that was not tried may fail too.",
                some_of(later, MOST)
            )
        }));
        summary.push(Block::List(remarks));
        if !bisection.changes.is_empty() {
            let reference = if bisection.starts_from_approved { "the approved FMU" } else { "the workflow's own FMU" };
            let since = last_passing.map_or(reference.into(), name);
            summary.extend([
                format!("What changed since {since}:").into(),
                Block::List(bisection.changes.iter().take(MOST).cloned().collect()),
            ]);
        }
        let tried = deliveries.iter().filter(|(_, tried)| !matches!(tried, Tried::No)).count();
        summary.push(format!("Tried {tried} of {}. {}", count(deliveries.len(), "file"), cost(bisection.cost)).into());

        let warnings = sentences::warnings(&bisection.warnings);
        let delivery = |(path, tried): &(std::path::PathBuf, Tried)| {
            let error = tried.error();
            object(
                [
                    json!({"path": path.to_string_lossy(), "result": result(tried).text, "excess": tried.excess(), "error": error}),
                ],
                &[],
            )
        };
        let report = json!({
            "format": FORMAT,
            "verdict": verdict.replace(' ', "-"),
            "reason": doubt.as_ref().map(sentences::reason),
            "first_failing": first_failing.filter(|_| doubt.is_none()).map(name),
            "last_passing": last_passing.map(name),
            "passed_over": unknown,
            "starts_from": if bisection.starts_from_approved { "baseline" } else { "workflow" },
            "gradual": bisection.is_gradual,
            "deliveries": deliveries.iter().map(delivery).collect::<Value>(),
            "kpis": objects(&kpis),
            "signals": objects(&tubes),
            "changes": bisection.changes,
            "workflow": bisection.workflow,
            "module": module,
            "cost": bisection.cost,
            "warnings": warnings,
        });
        let case = match verdict {
            "inconclusive" => JunitCase::unanswered("adioss", "verdict", &headline),
            _ => JunitCase::new("adioss", "verdict", first_failing.is_none(), &headline),
        };
        let (title, subject) = ("Bisection".into(), format!("{module} in {}", bisection.workflow));
        let page = Page {
            title,
            subject,
            verdict: crate::report::wording::capitalised(verdict),
            tone,
            headline,
            summary,
            warnings,
            sections: Vec::new(),
        };
        Self::new(&object([report], &["first_failing", "warnings"]), page, vec![case])
    }
}

fn result(tried: &Tried) -> Cell {
    match (tried, tried.passes()) {
        (_, Some(true)) => Cell::badge("passes", Tone::Good),
        (_, Some(false)) => Cell::badge("fails", Tone::Bad),
        (Tried::No, _) => Cell::badge("not tried", Tone::Quiet),
        _ => Cell::badge("does not run", Tone::Caution),
    }
}

fn table(bisection: &Bisection) -> Table {
    let mut table = Table::new(["Delivery", "Result", "Largest change [tolerances]", "Why"]);
    for (path, tried) in bisection.deliveries.iter().filter(|(_, tried)| !matches!(tried, Tried::No)) {
        let excess = Cell::rounded(tried.excess(), 3);
        let error = blanked(&tried.error().unwrap_or_default(), 160);
        table.row([path.display().to_string().into(), result(tried), excess, error.into()]);
    }
    table.without_empty_columns()
}
