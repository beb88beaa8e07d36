//! What a reader sees first: the counts, the worst case, and all results as a table or a matrix.

use indexmap::IndexMap;

use super::colours::Colours;
use super::kpis;
use super::ranking::{self, Judged, Outcome, Ranking};
use super::rows::KpiRow;
use super::scenarios::MOST_SCENARIOS;
use crate::report::wording::{in_scenario, percent, signed, times};
use crate::report::{Block, Cell, Table, Tone};
use crate::words::{count, list, some_of, with_unit};

const FEW: usize = Ranking::FEW;
/// The columns of KPIs in a terminal and on the page, and the cells on the page.
const BRIEF_COLUMNS: usize = 5;
const MOST_COLUMNS: usize = 100;
const MOST_CELLS: usize = 12_000;

/// The counts and the worst case, unless a few rows say it all. `is_complete` tells whether every scenario could be
/// compared.
pub fn opening(ranking: &Ranking, is_complete: bool) -> Vec<Block> {
    if !ranking.has_several_scenarios() && ranking.all.len() <= FEW {
        return Vec::new();
    }
    let worst = ranking.all.first().and_then(|worst| worst_case(*worst, ranking.has_several_scenarios()));
    [counts(ranking, is_complete)].into_iter().chain(worst).map(Block::Lead).collect()
}

fn counts(ranking: &Ranking, is_complete: bool) -> String {
    let total = ranking.scenarios.len();
    let failing = ranking.scenarios.values().filter(|results| results[0].fails()).count();
    let compared = if is_complete { "" } else { " that could be compared" };
    let scenarios = match failing {
        _ if total == 1 => String::new(),
        0 => format!("All {total} scenarios{compared} pass. "),
        1 => format!("1 of {total} scenarios{compared} fails. "),
        _ => format!("{failing} of {total} scenarios{compared} fail. "),
    };
    let outcomes = [
        (Outcome::Moved, ["moved beyond its tolerance", "moved beyond their tolerance"]),
        (Outcome::OffLimits, ["is off limits", "are off limits"]),
        (Outcome::Intended, ["changed as intended"; 2]),
        (Outcome::Improved, ["has improved", "have improved"]),
        (Outcome::Holds, ["holds", "hold"]),
    ];
    let parts = outcomes.into_iter().filter_map(|(outcome, words)| {
        let number = ranking.all.iter().filter(|result| result.severity().outcome == outcome).count();
        (number > 0).then(|| format!("{number} {}", words[usize::from(number > 1)]))
    });
    format!("{scenarios}Of {} results, {}.", ranking.all.len(), list(parts))
}

fn worst_case(worst: Judged, several: bool) -> Option<String> {
    let (name, severity) = (in_scenario(worst.name(), worst.scenario(), several), worst.severity());
    let label = match severity.outcome {
        Outcome::Moved | Outcome::OffLimits => "Worst case",
        _ if severity.excess == 0.0 => return None,
        Outcome::Intended => "Largest intended change",
        Outcome::Improved => "Largest improvement",
        Outcome::Holds => "Nearest to its tolerance",
    };
    let what = match worst {
        Judged::Tube(tube) => kpis::tube_result(tube),
        Judged::Kpi(kpi) => {
            let [from, to] = [kpi.reference, kpi.updated].map(|value| kpis::value(kpi, value));
            let relative = percent(kpi.gap(), kpi.reference).map(|part| format!(" ({part})")).unwrap_or_default();
            let size = match severity.outcome {
                Outcome::Moved | Outcome::Holds if kpi.limit == 0.0 => Some("where no change is allowed".into()),
                Outcome::Moved | Outcome::Holds => Some(format!("{} times its tolerance", times(severity.excess))),
                Outcome::OffLimits | Outcome::Intended | Outcome::Improved => None,
            };
            let clauses = list(size.into_iter().chain(kpis::broken_limit(kpi)));
            let comma = if clauses.is_empty() { "" } else { ", " };
            format!("goes from {from} to {}{relative}{comma}{clauses}", with_unit(to, kpi.unit.as_deref()))
        }
    };
    Some(format!("{label}: {name} {what}."))
}

/// The matrix, or else a table of the KPIs.
pub fn results(ranking: &Ranking, colours: &Colours) -> Vec<Block> {
    let (all, several) = (ranking::kpis(&ranking.all), ranking.has_several_scenarios());
    let shares = || kpis::shares(&all[..all.len().min(BRIEF_COLUMNS)], several, colours).map(Block::from);
    if ranking.needs_matrix() {
        return matrices(ranking).into_iter().chain(shares()).collect();
    }
    let shown = listed(&all);
    let mut blocks = vec![kpis::table(&shown, several, colours).into()];
    let wide = shown.chunks(BRIEF_COLUMNS).filter(|_| !kpis::has_share_columns(&shown));
    blocks.extend(wide.filter_map(|kpis| kpis::shares(kpis, several, colours)).map(Block::from));
    if shown.len() < all.len() {
        blocks.push(format!("The full report lists {}.", count(all.len() - shown.len(), "more KPI")).into());
    }
    blocks
}

/// All KPIs, or when they are many, the worst of those that need attention.
fn listed<'a>(all: &[&'a KpiRow]) -> Vec<&'a KpiRow> {
    all.iter().copied().filter(|kpi| all.len() <= FEW || !kpi.within_tolerance || !kpi.passes()).take(FEW).collect()
}

/// What the numbers do not say: broken limits, intended changes and tubes. Beside a matrix, each is said only of its
/// worst scenario.
pub fn remarks(ranking: &Ranking) -> Vec<String> {
    let several = ranking.has_several_scenarios();
    let mut alike: IndexMap<(&str, &str, usize), (String, usize)> = IndexMap::new();
    for &result in &ranking.all {
        let sentences = match result {
            Judged::Kpi(kpi) => [kpis::limit_remark(kpi, several), kpis::intent_remark(kpi, several), None],
            Judged::Tube(tube) => [None, None, (!tube.within_tolerance).then(|| kpis::tube_remark(tube, several))],
        };
        let scenario = if ranking.needs_matrix() { "" } else { result.scenario() };
        for (kind, sentence) in sentences.into_iter().enumerate().filter_map(|(kind, it)| Some((kind, it?))) {
            alike.entry((result.name(), scenario, kind)).or_insert((sentence, 0)).1 += 1;
        }
    }
    let left_out = alike.len().saturating_sub(2 * FEW);
    let lines = alike.into_iter().take(2 * FEW).map(|((.., kind), (sentence, scenarios))| {
        let also = ["It is off limits", "A change is expected", "It leaves it"][kind];
        if scenarios == 1 {
            sentence
        } else {
            format!("{sentence} {also} in {}.", count(scenarios - 1, "more scenario"))
        }
    });
    lines.chain((left_out > 0).then(|| format!("The full report has {left_out} more."))).collect()
}

/// One KPI or tube, in all scenarios that have it. A KPI may have the name of a signal.
type Columns<'a> = IndexMap<(&'a str, bool), Vec<Judged<'a>>>;

fn column_of<'a>(result: Judged<'a>) -> (&'a str, bool) {
    (result.name(), matches!(result, Judged::Tube(_)))
}

fn matrices(ranking: &Ranking) -> Vec<Block> {
    let mut columns = Columns::new();
    ranking.all.iter().for_each(|&result| columns.entry(column_of(result)).or_default().push(result));
    let has_tubes = columns.keys().any(|(_, is_tube)| *is_tube);
    let tubes = if has_tubes { ", or a signal's distance as a multiple of its tube" } else { "" };
    let key = format!("The worst come first. A cell gives a KPI's change{tubes}, and ! marks one that fails.");
    let part = |rows: usize, width: usize, rest_is_in: &str| {
        let rest = [(ranking.scenarios.len(), rows, "more scenario"), (columns.len(), width, "more column")];
        let rest = rest.into_iter().filter(|(all, shown, _)| all > shown);
        let rest = some_of(rest.map(|(all, shown, noun)| count(all - shown, noun)), 2);
        let rest = if rest.is_empty() { rest } else { format!(" {rest_is_in} has {rest}.") };
        (matrix(ranking, &columns, rows, width), rest)
    };
    let (brief, rest) = part(FEW, BRIEF_COLUMNS, "The full report");
    let brief = Block::Brief(vec![brief.into(), format!("{key}{rest}").into()]);
    let width = columns.len().min(MOST_COLUMNS);
    let (whole, rest) = part(MOST_CELLS / (width + 2), width, "report.json");
    vec![brief, Block::Matrix(whole, format!("{key} Choose a scenario for its details.{rest}"))]
}

fn matrix(ranking: &Ranking, columns: &Columns, rows: usize, width: usize) -> Table {
    let shown = || columns.iter().take(width);
    let names = shown().map(|((name, _), _)| *name);
    let mut table = Table::new(["Scenario", "Worst"].into_iter().chain(names));
    let failing = |results: &Vec<Judged>| {
        Cell::number(format!("{} of {}", results.iter().filter(|result| result.fails()).count(), results.len()))
    };
    table.row(["Fails in".into(), Cell::number("")].into_iter().chain(shown().map(|(_, results)| failing(results))));
    for (place, (scenario, results)) in ranking.scenarios.iter().take(rows).enumerate() {
        let mut cells = vec![Cell::number(""); width.min(columns.len())];
        for &result in results {
            if let Some(slot) = columns.get_index_of(&column_of(result)).and_then(|at| cells.get_mut(at)) {
                *slot = cell(result);
            }
        }
        let name = Cell { link: (place < MOST_SCENARIOS).then_some(place + 1), ..Cell::from(*scenario) };
        table.row([name, Cell::number(worst(results[0]))].into_iter().chain(cells));
    }
    table
}

fn worst(result: Judged) -> String {
    let severity = result.severity();
    match (severity.outcome, result) {
        (Outcome::Moved, Judged::Kpi(kpi)) if kpi.limit > 0.0 => format!("{}× tolerance", times(severity.excess)),
        (Outcome::Moved, Judged::Tube(tube)) if tube.limit > 0.0 => format!("{}× tolerance", times(severity.excess)),
        (outcome, _) => outcome.word().into(),
    }
}

fn cell(result: Judged) -> Cell {
    let outcome = result.severity().outcome;
    let text = match result {
        Judged::Kpi(kpi) => {
            percent(kpi.gap(), kpi.reference).unwrap_or_else(|| with_unit(signed(kpi.gap()), kpi.unit.as_deref()))
        }
        Judged::Tube(tube) if tube.limit == 0.0 && outcome.fails() => "outside".into(),
        Judged::Tube(tube) => format!("{}×", times(tube.excess)),
    };
    let tone = if outcome == Outcome::Holds { Tone::Quiet } else { outcome.tone() };
    Cell { tone, ..Cell::number(if outcome.fails() { format!("! {text}") } else { text }) }
}
