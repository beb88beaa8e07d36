//! The curves that `--plot` asks for.

use indexmap::IndexMap;

use crate::compare::scan::{Chart, Plot, Runaway};
use crate::report::chart::{Ink, Lines, Panel, Series};
use crate::report::wording::{differ, in_scenario, labelled};
use crate::report::{Block, Section};
use crate::table::owner;
use crate::words::some_of;

/// With more charts than these, all but the first few are folded away by module.
const MOST_OPEN: usize = 12;
const OPEN_OF_MANY: usize = 3;
const SHOWN_GROWTH: f64 = 20.0;

/// A chart of two runs has W0 and W1.
pub fn section(title: &str, plot: &Plot, of_two_runs: bool) -> Section {
    let several = differ(plot.charts.iter().map(|chart| &chart.scenario));
    let mut section = Section::new(title);
    if plot.charts.iter().any(|chart| chart.is_thinned) {
        section.push("Long curves keep the lowest and the highest value of each short stretch, so every peak shows.");
    }
    let figure = |chart: &Chart, title: String| Block::from(lines(chart, of_two_runs).figure(title));
    let titled = |chart: &Chart| figure(chart, in_scenario(&chart.header.name, &chart.scenario, several));
    if plot.charts.len() <= MOST_OPEN {
        section.blocks.extend(plot.charts.iter().map(titled));
    } else {
        let (first, rest) = plot.charts.split_at(OPEN_OF_MANY);
        section.blocks.extend(first.iter().map(titled));
        let mut groups = IndexMap::<_, Vec<Block>>::new();
        for chart in rest {
            groups
                .entry(in_scenario(owner(&chart.header.name), &chart.scenario, several))
                .or_default()
                .push(titled(chart));
        }
        section.blocks.extend(groups.into_iter().map(|(name, it)| Block::Folded(format!("{name} ({})", it.len()), it)));
    }
    if !plot.left_out.is_empty() {
        let several = several || differ(plot.left_out.iter().map(|(scenario, _)| scenario));
        let names = some_of(plot.left_out.iter().map(|(scenario, name)| in_scenario(name, scenario, several)), 10);
        section.push(format!("Left out to keep this file small: {names}. Narrow --plot, or choose a --scenario."));
    }
    section
}

fn lines(chart: &Chart, of_two_runs: bool) -> Lines {
    let series = chart.traces.iter().map(|(place, trace)| match (of_two_runs, place) {
        (false, _) => Series::line(&chart.header.name, Ink::Blue, &trace.time, &trace.value),
        (true, 0) => Series::broad("reference", Ink::Grey, &trace.time, &trace.value),
        (true, _) => Series::line("updated", Ink::Blue, &trace.time, &trace.value),
    });
    Lines::new("time [s]", labelled("value", chart.header.unit.as_deref()), series.collect())
}

/// Up to where its growth would flatten all that went before, and below that its whole magnitude in powers of ten.
pub fn of_runaway(chart: &Chart, runaway: &Runaway) -> Block {
    let mut start = chart.clone();
    for (_, trace) in &mut start.traces {
        let rows = trace.value.iter().take_while(|value| value.abs() <= SHOWN_GROWTH * runaway.from).count();
        trace.time.truncate(rows);
    }
    let mut lines = lines(&start, false);
    lines.panels[0].y_label += &format!(", until it has grown {SHOWN_GROWTH} times");
    let powers = chart.traces.iter().map(|(_, trace)| {
        let points = trace.time.iter().zip(&trace.value).filter(|(_, value)| **value != 0.0);
        let (time, powers): (Vec<f64>, Vec<f64>) = points.map(|(time, value)| (time, value.abs().log10())).unzip();
        Series::line("power of ten", Ink::Red, &time, &powers)
    });
    lines.panels.push(Panel::new("magnitude, as a power of ten", powers.collect()));
    lines.figure(&chart.header.name).into()
}
