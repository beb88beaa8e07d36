//! When the shares arise: over time, and in each phase.

use std::collections::HashMap;

use itertools::Itertools;

use super::ranking::{self, Ranking};
use super::rows::KpiRow;
use super::view::View;
use crate::findings::Timeline;
use crate::report::chart::{Ink, Lines, Panel, Series};
use crate::report::wording::{in_scenario, labelled, signed};
use crate::report::{Block, Cell, Section, Table};

/// How many KPIs get a chart, and how many a table of their phases in the summary.
const MOST_CHARTS: usize = 8;
const MOST_IN_SUMMARY: usize = 2;

/// The KPIs that have moved, the worst first.
fn moved<'a>(view: &'a View, ranking: &Ranking<'a>) -> impl Iterator<Item = (&'a KpiRow, &'a Timeline)> {
    let kpis = ranking::kpis(&ranking.all).into_iter().filter(|kpi| !kpi.within_tolerance || !kpi.passes());
    let timelines: HashMap<_, _> = view.timelines.iter().map(|it| ((&it.scenario, &it.kpi), it)).collect();
    kpis.filter_map(move |kpi| Some((kpi, *timelines.get(&(&kpi.scenario, &kpi.name))?)))
}

pub fn summary<'a>(view: &'a View, ranking: &Ranking<'a>) -> Vec<Block> {
    let tables = moved(view, ranking).filter_map(|(kpi, timeline)| phases(view, kpi, timeline));
    tables.take(MOST_IN_SUMMARY).map(|table| Block::Brief(vec![table.into()])).collect()
}

pub fn section<'a>(view: &'a View, ranking: &Ranking<'a>) -> Section {
    let mut section = Section::new("When the shares arise");
    for (kpi, timeline) in moved(view, ranking).take(MOST_CHARTS) {
        let line = |(name, values): (&String, &Vec<f64>)| {
            Series::line(name, view.colours.of(name).unwrap_or(Ink::Grey), &timeline.times, values)
        };
        let panel =
            Panel::new(labelled("share so far", kpi.unit.as_deref()), timeline.shares.iter().map(line).collect());
        let chart = Lines { x_label: "time [s]".into(), panels: vec![panel], ..Lines::default() };
        let title = in_scenario(&kpi.name, &kpi.scenario, view.has_several_scenarios());
        section.push(
            chart.figure(title).note("Each line ends at that culprit's share, and is steep where the share arises."),
        );
        section.blocks.extend(phases(view, kpi, timeline).map(Block::from));
    }
    section
}

fn phases(view: &View, kpi: &KpiRow, timeline: &Timeline) -> Option<Table> {
    let name = labelled(&in_scenario(&kpi.name, &kpi.scenario, view.has_several_scenarios()), kpi.unit.as_deref());
    let mut table = Table::new([format!("Share of {name}")].into_iter().chain(timeline.phases.keys().cloned()));
    for culprit in super::kpis::by_size(kpi).into_iter().map(|(name, _)| name).collect_vec() {
        let shares = timeline
            .phases
            .values()
            .map(|shares| Cell::number(shares.get(culprit).copied().map(signed).unwrap_or_default()));
        table.row([view.colours.cell(culprit, culprit)].into_iter().chain(shares));
    }
    (!timeline.phases.is_empty()).then_some(table)
}
