//! The scatter beside the tolerances, and the report of `adioss scatter`.

use serde_json::json;

use super::chart::{Bar, Bars, Figure, Ink};
use super::findings::rows::{self, KpiRow, Row, TubeRow};
use super::json::{FORMAT, object};
use super::wording::{cost, differ, in_scenario, labelled, signed};
use super::{Block, Cell, JunitCase, Page, Report, ReportError, Section, Table, Tone, sentences};
use crate::diagnose::scatter::ScatterStudy;
use crate::findings::Answer;
use crate::gate::regress::History;
use crate::words::{amount, list, significant, some_of};

/// For each KPI and tube whose tolerance is too tight, sentences with one that would do, and what that would let pass.
pub fn advice(kpis: &[KpiRow], tubes: &[TubeRow], several: bool) -> Vec<String> {
    let of_kpi = |kpi: &KpiRow| {
        let (name, unit) = (in_scenario(&kpi.name, &kpi.scenario, several), kpi.unit.as_deref());
        let [scatter, proposed] = [kpi.scatter?, kpi.proposed_tolerance?].map(|value| amount(value, 2, unit));
        let times = widening(kpi.proposed_tolerance, kpi.limit).map(|times| significant(times, 2));
        let wider = times.map(|times| format!(" It is {times} times as wide.")).unwrap_or_default();
        let part = Some(100.0 * kpi.proposed_tolerance? / kpi.reference.abs()).filter(|part| part.is_finite());
        let part = part.map(|part| format!(", or {} % of its value,", significant(part, 2))).unwrap_or_default();
        Some(format!(
            "Slight perturbations move {name} by up to {scatter}. A tolerance of {proposed} would do.{wider} Real \
             changes below {proposed}{part} will then pass."
        ))
    };
    let of_tube = |tube: &TubeRow| {
        let name = in_scenario(&tube.name, &tube.scenario, several);
        let [scatter, proposed] = [tube.scatter?, tube.proposed_tolerance?].map(|value| significant(value, 2));
        Some(match tube.limit {
            0.0 => format!("Slight perturbations move {name}, whose tube has no width."),
            _ => format!(
                "Slight perturbations move {name} by up to {scatter} times its tube's limit. A tube {proposed} times as \
                 wide would do, and real changes within it will then pass. Where switching instants move, try a \
                 tolerance in `time` first."
            ),
        })
    };
    kpis.iter().filter_map(of_kpi).chain(tubes.iter().filter_map(of_tube)).collect()
}

/// How many times as wide as `limit` the proposed tolerance is.
fn widening(proposed: Option<f64>, limit: f64) -> Option<f64> {
    Some(proposed? / limit).filter(|times| times.is_finite())
}

/// What so many perturbed runs show, and what they do not. They come in opposite pairs.
fn reach(runs: usize) -> String {
    format!(
        "The scatter is the most that {runs} slightly perturbed runs of W0 moved a result, apart from a smooth response. \
         A further pair of runs goes beyond it about 1 time in {}. They do not show a switch that only rarely moves, or \
         what another solver or random seed would do.",
        runs / 2 + 1
    )
}

/// The scatter beside the tolerance, and beside the change if there is one.
pub fn figure(kpi: &KpiRow, several: bool) -> Option<Figure> {
    let row = |name: &str, value: f64, ink| (name.to_owned(), vec![Bar::new(value, ink)]);
    let mut rows = vec![row("Tolerance", kpi.limit, Ink::Green), row("Scatter", kpi.scatter?, Ink::Purple)];
    let change = Bar { label: signed(kpi.gap()), ..Bar::new(kpi.gap().abs(), Ink::Dark) };
    rows.extend((kpi.gap() != 0.0).then(|| ("Change".into(), vec![change])));
    rows.extend(kpi.proposed_tolerance.map(|proposed| row("Would do", proposed, Ink::Grey)));
    let bars = Bars { x_label: labelled("size", kpi.unit.as_deref()), rows, narrow: true, ..Bars::default() };
    Some(bars.figure(format!("{}: scatter and tolerance", in_scenario(&kpi.name, &kpi.scenario, several))))
}

impl Report {
    pub fn of_scatter(study: &ScatterStudy) -> Result<Self, ReportError> {
        let (kpis, tubes) = rows::of(&study.comparisons, &Answer::NoDiscrepancy, &[], &study.scatter, &History::new());
        let scenarios = study.comparisons.iter().map(|comparison| &comparison.scenario);
        let several = differ(scenarios.clone());
        let unmeasured: Vec<&String> = scenarios.filter(|name| !study.scatter.contains_key(*name)).collect();
        let mut lines = Vec::new();
        lines.extend(kpis.iter().map(|kpi| Line::of(kpi, &kpi.name, &kpi.scenario, kpi.unit.as_deref(), kpi.limit)));
        lines.extend(tubes.iter().map(|tube| Line::of(tube, &tube.name, &tube.scenario, Some("tube limits"), 1.0)));
        let tight = lines.iter().filter(|line| line.proposed.is_some());
        let tight: Vec<String> = tight.map(|line| in_scenario(line.name, line.scenario, several)).collect();
        let (verdict, tone, headline) = if !unmeasured.is_empty() {
            let cause = match unmeasured.iter().all(|name| study.unreached.contains(name)) {
                true if study.has_simulator => {
                    "nothing is perturbed: that takes `perturbs: true` and a command that honours ADIOSS_SEED"
                }
                true => {
                    "no perturbation reaches the results: no real signal varies, and no real parameter is fractional"
                }
                false => "the model does not bear the perturbed runs",
            };
            ("Inconclusive", Tone::Caution, format!("Cannot tell, because in {} {cause}.", list(unmeasured)))
        } else if tight.is_empty() {
            (
                "Tolerances suffice",
                Tone::Good,
                "Every tolerance lies well above the scatter that the perturbed runs show.".into(),
            )
        } else {
            (
                "Too tight",
                Tone::Caution,
                format!("The tolerance is too tight for the scatter of {}.", some_of(tight, 3)),
            )
        };
        let mut summary = vec![table(&lines, several).into(), Block::List(advice(&kpis, &tubes, several))];
        summary.extend(study.scatter.values().map(|scatter| scatter.runs).min().map(|runs| reach(runs).into()));
        summary.push(cost(study.cost).into());
        let mut section = Section::new("Scatter");
        section.push(
            "A perturbed run moves each real signal by about 0.1 % of its range. In a module that gets no such signal, \
             it scales the real parameters by up to 0.1 %. `adioss run --world N` makes such a run.",
        );
        section.blocks.extend(kpis.iter().filter_map(|kpi| figure(kpi, several)).map(Block::from));
        let (warnings, subject, title) =
            (sentences::warnings(&study.warnings), study.workflow.clone(), "Scatter".into());
        let entries = |lines: &[Line]| lines.iter().map(Line::json).collect::<Vec<_>>();
        let (of_kpis, of_tubes) = lines.split_at(kpis.len());
        let report = json!({
            "format": FORMAT,
            "workflow": study.workflow,
            "kpis": entries(of_kpis),
            "signals": entries(of_tubes),
            "cost": study.cost,
            "warnings": warnings,
        });
        let page = Page {
            title,
            subject,
            verdict: verdict.into(),
            tone,
            headline,
            summary,
            warnings,
            sections: vec![section],
        };
        Self::new(&report, page, lines.iter().map(Line::test_case).collect())
    }
}

/// A KPI or a tube in one scenario. The numbers are in `unit`.
struct Line<'a> {
    name: &'a str,
    scenario: &'a str,
    unit: Option<&'a str>,
    limit: f64,
    scatter: Option<f64>,
    proposed: Option<f64>,
}

impl<'a> Line<'a> {
    fn of<T>(row: &Row<T>, name: &'a str, scenario: &'a str, unit: Option<&'a str>, limit: f64) -> Self {
        Self { name, scenario, unit, limit, scatter: row.scatter, proposed: row.proposed_tolerance }
    }

    fn json(&self) -> serde_json::Value {
        let Self { name, scenario, unit, limit, scatter, proposed } = self;
        let entries = json!({
            "scenario": scenario, "name": name, "unit": unit, "limit": limit, "scatter": scatter,
            "proposed_tolerance": proposed, "times_as_wide": widening(*proposed, *limit),
        });
        object([entries], &[])
    }

    fn test_case(&self) -> JunitCase {
        let name = format!("scatter of {}", self.name);
        let Some(scatter) = self.scatter else { return JunitCase::unanswered(self.scenario, name, "not measured") };
        let [scatter, limit] = [scatter, self.limit].map(|value| amount(value, 3, self.unit));
        JunitCase::new(self.scenario, name, self.proposed.is_none(), format!("{scatter}, where ±{limit} is allowed"))
    }
}

fn table(lines: &[Line], several: bool) -> Table {
    let mut table =
        Table::new(["KPI or signal", "Scenario", "Allowed", "Scatter", "Would do", "Times as wide", "Result"]);
    let number = |value: Option<f64>| Cell::rounded(value, 3);
    for line in lines {
        table.row([
            labelled(line.name, line.unit).into(),
            if several { line.scenario } else { "" }.into(),
            number(Some(line.limit)),
            number(line.scatter),
            number(line.proposed),
            number(widening(line.proposed, line.limit)),
            match (line.scatter, line.proposed) {
                (None, _) => Cell::badge("not measured", Tone::Quiet),
                (_, None) => Cell::badge("suffices", Tone::Good),
                _ => Cell::badge("too tight", Tone::Caution),
            },
        ]);
    }
    table.without_empty_columns()
}
