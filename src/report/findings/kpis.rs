//! KPIs and tubes: their values and their shares.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::colours::Colours;
use super::ranking::{self, Ranking, Severity};
use super::rows::{KpiRow, TubeRow};
use super::view::View;
use crate::report::chart::{Bar, Bars, Figure, Ink, Waterfall};
use crate::report::wording::{in_scenario, labelled, percent, resolving, signed, times};
use crate::report::{Block, Cell, Section, Table, scatter};
use crate::words::{amount, significant, some_of, with_unit};

const MOST_CHARTS: usize = 12;
/// Beyond this many culprits, the table names the largest share and a table of their own has all.
const MOST_SHARE_COLUMNS: usize = 3;

pub fn table(kpis: &[&KpiRow], several_scenarios: bool, colours: &Colours) -> Table {
    let culprits: BTreeSet<&String> = kpis.iter().flat_map(|kpi| kpi.shares.keys()).collect();
    let (fits, has_rest) = (has_share_columns(kpis), has_rest(kpis));
    let mut headers =
        ["KPI", "Scenario", "Reference", "Updated", "Change", "In %", "Allowed", "Scatter"].map(Cell::from).to_vec();
    if fits {
        headers.extend(culprits.iter().map(|name| colours.cell(name, format!("By {name}"))));
    } else {
        headers.push("Largest share".into());
    }
    headers.push("All else".into());
    let mut table = Table::new(headers.into_iter().chain(["Result".into()]));
    for kpi in kpis {
        let mut row = vec![
            labelled(&kpi.name, kpi.unit.as_deref()).into(),
            if several_scenarios { kpi.scenario.as_str() } else { "" }.into(),
            Cell::number(value(kpi, kpi.reference)),
            Cell::number(value(kpi, kpi.updated)),
            Cell::number(signed(kpi.gap())),
            Cell::number(percent(kpi.gap(), kpi.reference).unwrap_or_default()),
            Cell::number(format!("±{}", significant(kpi.limit, 3))),
            Cell::number(noticeable_scatter(kpi).map(|size| format!("±{}", significant(size, 2))).unwrap_or_default()),
        ];
        if fits {
            let shares = culprits.iter().map(|&name| kpi.shares.get(name).copied().map(signed));
            row.extend(shares.map(|share| Cell::number(share.unwrap_or_default())));
        } else {
            let largest =
                by_size(kpi).first().map(|(name, share)| colours.cell(name, format!("{name} {}", signed(*share))));
            row.push(largest.unwrap_or_else(|| "".into()));
        }
        row.push(Cell::number(kpi.unexplained.filter(|_| has_rest).map(signed).unwrap_or_default()));
        row.push(badge(Severity::of_kpi(kpi)));
        table.row(row);
    }
    table.without_empty_columns()
}

fn badge(severity: Severity) -> Cell {
    Cell::badge(severity.outcome.word(), severity.outcome.tone())
}

/// Less than a tenth of the tolerance is not worth the reader's time.
fn noticeable_scatter(kpi: &KpiRow) -> Option<f64> {
    kpi.scatter.filter(|scatter| *scatter > kpi.limit / 10.0)
}

fn scatter_figure(kpi: &KpiRow, several_scenarios: bool) -> Option<Figure> {
    noticeable_scatter(kpi).and_then(|_| scatter::figure(kpi, several_scenarios))
}

/// A value of `kpi`, with the digits that show its change.
pub fn value(kpi: &KpiRow, value: f64) -> String {
    resolving(value, kpi.gap().abs().max(kpi.limit / 10.0))
}

/// The shares, largest first.
pub fn by_size(kpi: &KpiRow) -> Vec<(&String, f64)> {
    let mut shares: Vec<_> = kpi.shares.iter().map(|(name, share)| (name, *share)).collect();
    shares.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    shares
}

/// A sentence for a requirement that `kpi` breaks, and one for an intended change.
pub fn remarks(kpi: &KpiRow, several_scenarios: bool) -> Vec<String> {
    limit_remark(kpi, several_scenarios).into_iter().chain(intent_remark(kpi, several_scenarios)).collect()
}

/// Each culprit's share of each KPI, where they are too many for the columns of [`table`].
pub fn shares(kpis: &[&KpiRow], several_scenarios: bool, colours: &Colours) -> Option<Table> {
    let kpis: Vec<&KpiRow> = kpis.iter().copied().filter(|kpi| !kpi.shares.is_empty()).collect();
    let culprits: IndexSet<&String> = kpis.iter().flat_map(|kpi| by_size(kpi)).map(|(name, _)| name).collect();
    let title =
        |kpi: &&KpiRow| labelled(&in_scenario(&kpi.name, &kpi.scenario, several_scenarios), kpi.unit.as_deref());
    let mut table = Table::new(["Share of".to_owned()].into_iter().chain(kpis.iter().map(title)));
    let cells = |value: &dyn Fn(&KpiRow) -> Option<f64>| -> Vec<Cell> {
        kpis.iter().map(|kpi| Cell::number(value(kpi).map(signed).unwrap_or_default())).collect()
    };
    for &name in &culprits {
        table.row([colours.cell(name, name)].into_iter().chain(cells(&|kpi| kpi.shares.get(name).copied())));
    }
    if has_rest(&kpis) {
        table.row(["All else".into()].into_iter().chain(cells(&|kpi| kpi.unexplained)));
    }
    (!culprits.is_empty()).then_some(table)
}

/// Whether [`table`] has a column for each culprit.
pub fn has_share_columns(kpis: &[&KpiRow]) -> bool {
    let culprits: BTreeSet<&String> = kpis.iter().flat_map(|kpi| kpi.shares.keys()).collect();
    culprits.len() <= MOST_SHARE_COLUMNS && culprits.iter().all(|name| name.chars().count() <= 16)
}

/// Shares that visibly fall short of the change would otherwise look like a slip in the sum.
fn has_rest(kpis: &[&KpiRow]) -> bool {
    kpis.iter().any(|kpi| kpi.unexplained.is_some_and(|rest| rest.abs() > 0.01 * kpi.gap().abs().max(kpi.limit)))
}

/// `above its maximum of 10`.
pub fn broken_limit(kpi: &KpiRow) -> Option<String> {
    let (key, bound) = kpi.broken_requirement()?;
    let side = if key == "min" { "below its minimum" } else { "above its maximum" };
    Some(format!("{side} of {}", significant(bound, 15)))
}

pub fn limit_remark(kpi: &KpiRow, several_scenarios: bool) -> Option<String> {
    let (_, bound) = kpi.broken_requirement()?;
    let value = with_unit(resolving(kpi.updated, kpi.updated - bound), kpi.unit.as_deref());
    Some(format!("{} is {value}, {}.", in_scenario(&kpi.name, &kpi.scenario, several_scenarios), broken_limit(kpi)?))
}

pub fn intent_remark(kpi: &KpiRow, several_scenarios: bool) -> Option<String> {
    let expect = kpi.expect.as_ref().filter(|expect| !kpi.within_tolerance || expect.rest.is_some())?;
    let (name, unit) = (in_scenario(&kpi.name, &kpi.scenario, several_scenarios), kpi.unit.as_deref());
    let range = with_unit(format!("{} to {}", signed(expect.change[0]), signed(expect.change[1])), unit);
    let (intended, modules) = (format!("the intended {range} ({})", expect.reason), some_of(&expect.modules, 6));
    let by = if modules.is_empty() { String::new() } else { format!(" by {modules}") };
    Some(match expect.rest {
        Some(rest) => format!(
            "The change in {name}{by} is within {intended}, but all else adds {}.",
            with_unit(signed(rest), unit)
        ),
        None if expect.met => format!("The change in {name}{by} is within {intended}."),
        None if !(expect.change[0]..=expect.change[1]).contains(&kpi.gap()) => {
            format!("The change in {name} is outside {intended}.")
        }
        None if modules.is_empty() => format!(
            "The change in {name} has the size of {intended}, but no one change makes it; if several should, name them under `modules`."
        ),
        None => format!("The change in {name} has the size of {intended}, but is not made by {modules}."),
    })
}

pub fn tube_remark(signal: &TubeRow, several_scenarios: bool) -> String {
    format!("{} {}.", in_scenario(&signal.name, &signal.scenario, several_scenarios), tube_result(signal))
}

/// Says so when the shares of a KPI pull both ways, which makes its change look smaller than its causes.
pub fn cancellation(kpis: &[&KpiRow], several_scenarios: bool) -> Option<String> {
    let mut opposed = kpis.iter().filter_map(|kpi| Some((kpi, opposed_shares(kpi)?)));
    let (kpi, ways) = opposed.next()?;
    let name = |kpi: &KpiRow| in_scenario(&kpi.name, &kpi.scenario, several_scenarios);
    let others: Vec<String> = opposed.map(|(kpi, _)| name(kpi)).collect();
    let also = if others.is_empty() { String::new() } else { format!(" They also do in {}.", some_of(others, 3)) };
    Some(format!("The shares of {} partly cancel: {ways}.{also}", name(kpi)))
}

fn opposed_shares(kpi: &KpiRow) -> Option<String> {
    let shares = by_size(kpi);
    let noticeable = (kpi.limit / 2.0).max(shares.first()?.1.abs() / 20.0);
    let sign = shares.first()?.1.signum();
    let way = |sign: f64| {
        let side: Vec<_> = shares.iter().filter(|(_, share)| share * sign > 0.0).collect();
        let size = side.iter().map(|(_, share)| share.abs()).sum::<f64>();
        let verb = format!("{}{}", if sign > 0.0 { "raise" } else { "lower" }, if side.len() == 1 { "s" } else { "" });
        let amount = amount(size, 3, kpi.unit.as_deref());
        (size > noticeable).then(|| format!("{} {verb} it by {amount}", some_of(side.iter().map(|share| share.0), 3)))
    };
    Some(format!("{}, while {}", way(sign)?, way(-sign)?))
}

/// Says so of a culprit that breaks no tolerance on its own, and for which KPI it is needed.
pub fn only_with_others(view: &View, culprit: &str) -> Option<String> {
    let effects: Vec<(&KpiRow, f64)> =
        view.kpis.iter().filter_map(|kpi| Some((kpi, *kpi.alone.get(culprit)?))).collect();
    let crosses = view.answer.culprits().get(culprit).is_some_and(|culprit| culprit.crosses);
    let excesses = view.tubes.iter().filter_map(|signal| signal.alone.get(culprit));
    if crosses
        || effects.iter().any(|(kpi, effect)| effect.abs() > kpi.limit)
        || excesses.into_iter().any(|excess| *excess > 1.0)
    {
        return None;
    }
    let (kpi, _) = effects.iter().max_by(|a, b| (a.1.abs() / a.0.limit).total_cmp(&(b.1.abs() / b.0.limit)))?;
    Some(format!(
        "On its own, {culprit} stays within every tolerance, and comes nearest in {}. It matters only together with other updates.",
        in_scenario(&kpi.name, &kpi.scenario, view.has_several_scenarios())
    ))
}

/// What a signal does in its tube, to follow its name.
pub fn tube_result(signal: &TubeRow) -> String {
    let limit = amount(signal.limit, 3, signal.unit.as_deref());
    let slack = match signal.time_tolerance {
        0.0 => String::new(),
        time => format!(" and ±{} s", significant(time, 3)),
    };
    let (time, excess) = (significant(signal.time, 7), times(signal.excess));
    match signal.within_tolerance {
        true => format!("stays in its tube of ±{limit}{slack}"),
        false if signal.limit == 0.0 => format!("leaves its tube of ±{limit}{slack} at {time} s"),
        false => format!("leaves its tube of ±{limit}{slack}: at {time} s it is {excess} times that far off"),
    }
}

/// All scenarios at once.
pub fn section(ranking: &Ranking, colours: &Colours) -> Section {
    let several = ranking.has_several_scenarios();
    let (kpis, signals) = (ranking::kpis(&ranking.all), ranking::tubes(&ranking.all));
    let mut section = Section { title: "KPIs".into(), blocks: charts(&kpis, several, colours, MOST_CHARTS) };
    if !signals.is_empty() {
        section.push(tubes(&signals, several));
    }
    if !kpis.is_empty() {
        let remarks = Block::List(kpis.iter().flat_map(|kpi| remarks(kpi, several)).collect());
        let blocks = vec![table(&kpis, several, colours).into(), remarks, Block::Facts(formulas(&kpis))];
        match section.blocks.is_empty() {
            true => section.blocks = blocks,
            false => section.push(Block::Folded("All KPIs and their formulas".into(), blocks)),
        }
    }
    section
}

pub fn formulas(kpis: &[&KpiRow]) -> Vec<(String, String)> {
    let formulas: BTreeSet<_> = kpis.iter().map(|kpi| (kpi.name.clone(), kpi.expression.clone())).collect();
    formulas.into_iter().collect()
}

/// The first `most` charts of the shares, or of what is known in their place.
pub fn charts(kpis: &[&KpiRow], several: bool, colours: &Colours, most: usize) -> Vec<Block> {
    // A KPI that holds only because its shares cancel deserves a picture as much as one that moved.
    let matters = |kpi: &&KpiRow| {
        !kpi.within_tolerance || !kpi.passes() || kpi.shares.values().any(|share| share.abs() > kpi.limit)
    };
    let (unsplit, mut split): (Vec<&KpiRow>, Vec<&KpiRow>) = kpis.iter().partition(|kpi| kpi.shares.is_empty());
    split.retain(matters);
    let key = (!split.is_empty() && most > 0).then_some(
        "Each bar is one culprit's share of the change: its mean effect over every order in which the culprits \
         could be updated. “All else” is what they leave over, as measured. The green band is the tolerance.",
    );
    let tried_alone = unsplit.iter().filter(|kpi| !kpi.within_tolerance && !kpi.alone.is_empty());
    let figures = (split.iter().map(|kpi| waterfall(kpi, several, colours)))
        .chain(unsplit.iter().filter_map(|kpi| scatter_figure(kpi, several)))
        .chain(tried_alone.map(|kpi| effects_alone(kpi, several, colours)));
    key.map(Block::from).into_iter().chain(figures.take(most).map(Block::from)).collect()
}

fn waterfall(kpi: &KpiRow, several_scenarios: bool, colours: &Colours) -> Figure {
    let ink = |module: &str| colours.of(module).unwrap_or(Ink::Grey);
    let mut parts: Vec<_> = by_size(kpi).into_iter().map(|(name, share)| (name.clone(), share, ink(name))).collect();
    parts.extend(kpi.unexplained.map(|rest| ("All else".into(), rest, Ink::Grey)));
    let chart = Waterfall {
        x_label: labelled("change", kpi.unit.as_deref()),
        parts,
        total: ("Total".into(), kpi.gap()),
        tolerance: kpi.limit,
        scatter: noticeable_scatter(kpi),
    };
    let values = with_unit(format!("{} → {}", value(kpi, kpi.reference), value(kpi, kpi.updated)), kpi.unit.as_deref());
    let figure = chart.figure(format!("{}: {values}", in_scenario(&kpi.name, &kpi.scenario, several_scenarios)));
    match kpi.shares_are {
        Some("estimated") if !kpi.share_bounds.is_empty() => {
            let ranges = kpi
                .share_bounds
                .iter()
                .map(|(name, [low, high])| format!("{name} {} to {}", signed(*low), signed(*high)));
            figure.note(format!("Estimated shares. Added first and last, the culprits give: {}.", some_of(ranges, 12)))
        }
        Some("estimated") => figure.note("Estimated shares: not every mix of the culprits was run."),
        Some(_) => figure.note("Exact shares."),
        None => figure,
    }
}

fn effects_alone(kpi: &KpiRow, several_scenarios: bool, colours: &Colours) -> Figure {
    let bar = |effect: f64, ink| vec![Bar { label: signed(effect), ..Bar::new(effect, ink) }];
    let rows =
        kpi.alone.iter().map(|(name, &effect)| (name.clone(), bar(effect, colours.of(name).unwrap_or(Ink::Grey))));
    let rows = rows.chain([("All updates".into(), bar(kpi.gap(), Ink::Dark))]).collect();
    Bars { x_label: labelled("change", kpi.unit.as_deref()), rows, narrow: true, ..Bars::default() }
        .figure(format!("{}: each update alone", in_scenario(&kpi.name, &kpi.scenario, several_scenarios)))
        .note("Single runs, which are neither shares nor proof.")
}

pub fn tubes(signals: &[&TubeRow], several_scenarios: bool) -> Table {
    let mut table = Table::new(["Signal", "Scenario", "Tolerance tube", "Updates that suffice to leave it", "Result"]);
    for signal in signals {
        let alone = signal.alone.iter().filter(|(_, excess)| **excess > 1.0).map(|(name, _)| name);
        table.row([
            signal.name.as_str().into(),
            if several_scenarios { signal.scenario.as_str() } else { "" }.into(),
            tube_result(signal).into(),
            some_of(alone, 6).into(),
            badge(Severity::of_tube(signal)),
        ]);
    }
    table.without_empty_columns()
}
