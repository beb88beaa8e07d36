//! KPIs and tubes: their values, their shares and their history.

use std::collections::BTreeSet;

use super::rows::{KpiRow, TubeRow};
use super::view::View;
use crate::engine::Mix;
use crate::report::chart::{Bar, Bars, Figure, Ink, Lines, Series, Waterfall};
use crate::report::wording::{differ, in_scenario, labelled, resolving, signed};
use crate::report::{Block, Cell, Section, Table, Tone, scatter};
use crate::words::{amount, significant, some_of, with_unit};

/// Beyond this many culprits, the table names the largest share and leaves the rest to the waterfalls.
const MOST_SHARE_COLUMNS: usize = 3;

pub fn table(kpis: &[&KpiRow], several_scenarios: bool) -> Table {
    let culprits: BTreeSet<&String> = kpis.iter().flat_map(|kpi| kpi.shares.keys()).collect();
    let fits = culprits.len() <= MOST_SHARE_COLUMNS && culprits.iter().all(|name| name.chars().count() <= 16);
    let mut headers =
        ["KPI", "Scenario", "Reference", "Updated", "Change", "Allowed", "Scatter"].map(String::from).to_vec();
    if fits {
        headers.extend(culprits.iter().map(|name| format!("By {name}")));
    } else {
        headers.push("Largest share".into());
    }
    // Shares that visibly fall short of the change would otherwise look like a slip in the sum.
    let has_rest =
        kpis.iter().any(|kpi| kpi.unexplained.is_some_and(|rest| rest.abs() > 0.01 * kpi.gap().abs().max(kpi.limit)));
    headers.push("All else".into());
    let mut table = Table::new(headers.into_iter().chain(["Result".into()]));
    for kpi in kpis {
        let mut row = vec![
            labelled(&kpi.name, kpi.unit.as_deref()).into(),
            if several_scenarios { kpi.scenario.as_str() } else { "" }.into(),
            Cell::number(value(kpi, kpi.reference)),
            Cell::number(value(kpi, kpi.updated)),
            Cell::number(signed(kpi.gap())),
            Cell::number(format!("±{}", significant(kpi.limit, 3))),
            Cell::number(noticeable_scatter(kpi).map(|size| format!("±{}", significant(size, 2))).unwrap_or_default()),
        ];
        if fits {
            let shares = culprits.iter().map(|&name| kpi.shares.get(name).copied().map(signed));
            row.extend(shares.map(|share| Cell::number(share.unwrap_or_default())));
        } else {
            let largest = by_size(kpi).first().map(|(name, share)| format!("{name} {}", signed(*share)));
            row.push(largest.unwrap_or_default().into());
        }
        row.push(Cell::number(kpi.unexplained.filter(|_| has_rest).map(signed).unwrap_or_default()));
        row.push(match (kpi.passes(), kpi.within_tolerance) {
            (true, true) => Cell::badge("holds", Tone::Good),
            (true, false) => Cell::badge("intended", Tone::Note),
            (false, true) => Cell::badge("off limits", Tone::Bad),
            (false, false) => Cell::badge("moved", Tone::Bad),
        });
        table.row(row);
    }
    table.without_empty_columns()
}

/// Less than a tenth of the tolerance is not worth the reader's time.
fn noticeable_scatter(kpi: &KpiRow) -> Option<f64> {
    kpi.scatter.filter(|scatter| *scatter > kpi.limit / 10.0)
}

pub fn scatter_figure(kpi: &KpiRow, several_scenarios: bool) -> Option<Figure> {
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

/// A sentence for each requirement that `kpi` breaks, and for an intended change.
pub fn remarks(kpi: &KpiRow, several_scenarios: bool) -> Vec<String> {
    let (name, unit) = (in_scenario(&kpi.name, &kpi.scenario, several_scenarios), kpi.unit.as_deref());
    let mut remarks = Vec::new();
    for (requirement, side) in [(kpi.min, "below its minimum"), (kpi.max, "above its maximum")] {
        if let Some(broken) = requirement.filter(|requirement| !requirement.met) {
            let value = with_unit(resolving(kpi.updated, kpi.updated - broken.bound), unit);
            remarks.push(format!("{name} is {value}, {side} of {}.", significant(broken.bound, 15)));
        }
    }
    if let Some(expect) = kpi.expect.as_ref().filter(|expect| !kpi.within_tolerance || expect.rest.is_some()) {
        let range = with_unit(format!("{} to {}", signed(expect.change[0]), signed(expect.change[1])), unit);
        let (intended, modules) = (format!("the intended {range} ({})", expect.reason), some_of(&expect.modules, 6));
        let by = if modules.is_empty() { String::new() } else { format!(" by {modules}") };
        remarks.push(match expect.rest {
            Some(rest) => format!("The change in {name}{by} is within {intended}, but all else adds {}.", with_unit(signed(rest), unit)),
            None if expect.met => format!("The change in {name}{by} is within {intended}."),
            None if !(expect.change[0]..=expect.change[1]).contains(&kpi.gap()) => format!("The change in {name} is outside {intended}."),
            None if modules.is_empty() => format!("The change in {name} has the size of {intended}, but no one module's update makes it; if several should, name them under `modules`."),
            None => format!("The change in {name} has the size of {intended}, but is not made by {modules}."),
        });
    }
    remarks
}

/// Says so when the shares of a KPI pull both ways, which makes its change look smaller than its causes.
pub fn cancellation(kpis: &[KpiRow], several_scenarios: bool) -> Option<String> {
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
    let (time, excess) = (significant(signal.time, 7), resolving(signal.excess, signal.excess));
    match signal.within_tolerance {
        true => format!("stays in its tube of ±{limit}{slack}"),
        false if signal.limit == 0.0 => format!("leaves its tube of ±{limit}{slack} at {time} s"),
        false => format!("leaves its tube of ±{limit}{slack}: at {time} s it is {excess} times that far off"),
    }
}

pub fn section(view: &View) -> Section {
    let several = view.has_several_scenarios();
    let mut section = Section::new("KPIs");
    // A KPI that holds only because its shares cancel deserves a picture as much as one that moved.
    let matters = |kpi: &&KpiRow| {
        !kpi.within_tolerance || !kpi.passes() || kpi.shares.values().any(|share| share.abs() > kpi.limit)
    };
    let split: Vec<&KpiRow> = view.kpis.iter().filter(matters).filter(|kpi| !kpi.shares.is_empty()).collect();
    if !split.is_empty() {
        section.push(
            "Each bar is one culprit's share of the change: its mean effect over every order in which the culprits \
             could be updated. “All else” is what they leave over, as measured. The green band is the tolerance.",
        );
    }
    split.iter().for_each(|kpi| section.push(waterfall(kpi, several)));
    let unshared = view.kpis.iter().filter(|kpi| kpi.shares.is_empty());
    unshared.filter_map(|kpi| scatter_figure(kpi, several)).for_each(|figure| section.push(figure));
    let unsplit = view.kpis.iter().filter(|kpi| kpi.shares.is_empty() && !kpi.within_tolerance);
    unsplit.filter(|kpi| !kpi.alone.is_empty()).for_each(|kpi| section.push(effects_alone(kpi, several)));

    if !view.tubes.is_empty() {
        section.push(tubes(&view.tubes, several));
    }
    if !view.kpis.is_empty() {
        let mut formulas: Vec<_> = view.kpis.iter().map(|kpi| (kpi.name.clone(), kpi.expression.clone())).collect();
        formulas.sort();
        formulas.dedup();
        let all = table(&view.kpis.iter().collect::<Vec<_>>(), several);
        let blocks = vec![all.into(), Block::Facts(formulas)];
        match section.blocks.is_empty() {
            true => section.blocks = blocks,
            false => section.push(Block::Folded("All KPIs and their formulas".into(), blocks)),
        }
    }
    section
}

fn waterfall(kpi: &KpiRow, several_scenarios: bool) -> Figure {
    let ink = |share: f64| if share > 0.0 { Ink::Orange } else { Ink::Blue };
    let mut parts: Vec<_> = by_size(kpi).into_iter().map(|(name, share)| (name.clone(), share, ink(share))).collect();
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

fn effects_alone(kpi: &KpiRow, several_scenarios: bool) -> Figure {
    let bar = |effect: f64, ink| vec![Bar { label: signed(effect), ..Bar::new(effect, ink) }];
    let rows = kpi.alone.iter().map(|(name, &effect)| (name.clone(), bar(effect, Ink::Grey)));
    let rows = rows.chain([("All updates".into(), bar(kpi.gap(), Ink::Dark))]).collect();
    Bars { x_label: labelled("change", kpi.unit.as_deref()), rows, narrow: true, ..Bars::default() }
        .figure(format!("{}: each update alone", in_scenario(&kpi.name, &kpi.scenario, several_scenarios)))
        .note("Single runs, which are neither shares nor proof.")
}

pub fn tubes(signals: &[TubeRow], several_scenarios: bool) -> Table {
    let mut table = Table::new(["Signal", "Scenario", "Tolerance tube", "Updates that suffice to leave it", "Result"]);
    for signal in signals {
        let alone = signal.alone.iter().filter(|(_, excess)| **excess > 1.0).map(|(name, _)| name);
        table.row([
            signal.name.as_str().into(),
            if several_scenarios { signal.scenario.as_str() } else { "" }.into(),
            tube_result(signal).into(),
            some_of(alone, 6).into(),
            if signal.within_tolerance { Cell::badge("holds", Tone::Good) } else { Cell::badge("moved", Tone::Bad) },
        ]);
    }
    table.without_empty_columns()
}

/// Each KPI over the earlier runs of the gate, and this one.
pub fn history(kpis: &[KpiRow], changed_tonight: Option<&Mix>) -> Section {
    const MOST_NIGHTS: usize = 120;
    let several = differ(kpis.iter().map(|kpi| &kpi.scenario));
    let mut section = Section::new("History");
    for kpi in kpis.iter().filter(|kpi| !kpi.history.is_empty()) {
        let nights = &kpi.history[kpi.history.len().saturating_sub(MOST_NIGHTS)..];
        let points = nights.iter().map(|night| (night.reference, night.value, night.passed));
        let points: Vec<_> = points.chain([(kpi.reference, kpi.updated, kpi.passes())]).collect();
        let x: Vec<f64> = (0..points.len()).map(|night| night as f64).collect();
        let column = |pick: fn(&(f64, f64, bool)) -> f64| points.iter().map(pick).collect::<Vec<f64>>();
        let changed = nights.iter().map(|night| &night.changed).chain(changed_tonight);
        let marks: Vec<f64> =
            changed.zip(&points).map(|(modules, night)| if modules.is_empty() { f64::NAN } else { night.0 }).collect();
        let mut series = vec![
            Series::dashed("baseline", Ink::Grey, &x, &column(|night| night.0)),
            Series::line("", Ink::Dark, &x, &column(|night| night.1)),
            Series::dots("passed", Ink::Blue, &x, &column(|night| if night.2 { night.1 } else { f64::NAN })),
            Series::dots("failed", Ink::Orange, &x, &column(|night| if night.2 { f64::NAN } else { night.1 })),
        ];
        let marks =
            marks.iter().any(|mark| !mark.is_nan()).then(|| Series::dots("a module changed", Ink::Purple, &x, &marks));
        series.splice(2..2, marks);
        let stride = nights.len().div_ceil(4);
        let dates = nights.iter().enumerate().rev().skip(stride - 1).step_by(stride);
        let x_ticks = dates.map(|(index, night)| (index as f64, night.date.chars().take(10).collect()));
        let x_ticks = x_ticks.chain([(nights.len() as f64, "now".into())]).collect();
        let chart = Lines { x_ticks, ..Lines::new("", kpi.unit.clone().unwrap_or_default(), series).narrow() };
        section.push(chart.figure(in_scenario(&kpi.name, &kpi.scenario, several)));
    }
    let nights = kpis.iter().flat_map(|kpi| kpi.history.iter().rev().take(MOST_NIGHTS));
    let nights: BTreeSet<(&str, &Mix)> = nights.map(|night| (night.date.as_str(), &night.changed)).collect();
    let mut table = Table::new(["Night", "Changed since the night before"]);
    let tonight = changed_tonight.filter(|_| !nights.is_empty()).map(|modules| ("now", modules));
    for (date, modules) in
        tonight.into_iter().chain(nights.into_iter().rev()).filter(|(_, modules)| !modules.is_empty())
    {
        table.row([date.into(), some_of(modules, 20).into()]);
    }
    section.blocks.extend((!table.rows.is_empty()).then(|| table.into()));
    section
}
