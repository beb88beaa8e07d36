//! Each KPI over the runs of the gate.

use std::collections::BTreeSet;

use super::ranking::{self, Ranking};
use crate::engine::Mix;
use crate::report::chart::{Ink, Lines, Series};
use crate::report::wording::in_scenario;
use crate::report::{Section, Table};
use crate::words::some_of;

const MOST_NIGHTS: usize = 120;
const MOST_CHARTS: usize = 12;

/// The earlier runs, and this one.
pub fn section(ranking: &Ranking, changed_tonight: Option<&Mix>) -> Section {
    let several = ranking.has_several_scenarios();
    let mut kpis = ranking::kpis(&ranking.all);
    kpis.retain(|kpi| !kpi.history.is_empty());
    let mut section = Section::new("History");
    if kpis.len() > MOST_CHARTS {
        section
            .push(format!("These are tonight's worst {MOST_CHARTS} of {} results. report.json has all.", kpis.len()));
    }
    for kpi in kpis.iter().take(MOST_CHARTS) {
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
            Series::dots("passed", Ink::Dark, &x, &column(|night| if night.2 { night.1 } else { f64::NAN })),
            Series::dots("failed", Ink::Red, &x, &column(|night| if night.2 { f64::NAN } else { night.1 })),
        ];
        let marks =
            marks.iter().any(|mark| !mark.is_nan()).then(|| Series::dots("a module changed", Ink::Grey, &x, &marks));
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
    section.push(table);
    section
}
