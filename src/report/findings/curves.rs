//! The reference and updated curves, with their difference.

use indexmap::IndexMap;

use super::kpis;
use super::rows::{KpiRow, TubeRow};
use crate::compare::PlottedSignal;
use crate::report::chart::{Figure, Ink, Lines, Panel, Series};
use crate::report::wording::{differ, in_scenario, labelled};
use crate::report::{Block, Section};
use crate::words::some_of;

/// Curves beyond these are folded away, by scenario.
const MOST_OPEN: usize = 3;
/// A curve takes up to 200 kB, and the page has to fit in an email.
const MOST_DRAWN: usize = 30;

pub fn section(curves: &[PlottedSignal], kpis: &[KpiRow], signals: &[TubeRow]) -> Section {
    let several = differ(curves.iter().map(|curve| &curve.scenario));
    let name = |curve: &PlottedSignal| in_scenario(&curve.name, &curve.scenario, several);
    let tube = |curve: &PlottedSignal| signals.iter().find(|s| s.name == curve.name && s.scenario == curve.scenario);
    let moved = |curve: &PlottedSignal| kpis.iter().any(|kpi| kpi.scenario == curve.scenario && !kpi.within_tolerance);

    let (mut different, same): (Vec<&PlottedSignal>, Vec<&PlottedSignal>) =
        curves.iter().partition(|curve| curve.difference.value.iter().any(|gap| *gap != 0.0));
    different.sort_by_key(|curve| (tube(curve).is_none_or(|tube| tube.within_tolerance), !moved(curve)));

    let mut section = Section::new("Curves");
    let mut folded: IndexMap<&str, Vec<Block>> = IndexMap::new();
    for (index, curve) in different.iter().take(MOST_DRAWN).enumerate() {
        let note = tube(curve).map(|tube| format!("It {}.", kpis::tube_result(tube)));
        let figure = figure(curve, name(curve)).note(note.unwrap_or_default());
        if index < MOST_OPEN { &mut section.blocks } else { folded.entry(&curve.scenario).or_default() }
            .push(figure.into());
    }
    for (scenario, blocks) in folded {
        section.push(Block::Folded(
            format!("{} ({})", in_scenario("More curves", scenario, several), blocks.len()),
            blocks,
        ));
    }
    if different.len() > MOST_DRAWN {
        let names = some_of(different[MOST_DRAWN..].iter().map(|curve| name(curve)), 20);
        section.push(format!("These also differ, and are left out to keep this file small: {names}."));
    }
    if !same.is_empty() {
        section.push(format!("Exactly the same in both versions: {}.", some_of(same.into_iter().map(name), 20)));
    }
    section
}

pub fn figure(curve: &PlottedSignal, title: String) -> Figure {
    let unit = curve.unit.as_deref();
    let versions = vec![
        Series::broad("reference", Ink::Blue, &curve.reference.time, &curve.reference.value),
        Series::line("updated", Ink::Orange, &curve.updated.time, &curve.updated.value),
    ];
    let difference = Series::line("difference", Ink::Dark, &curve.difference.time, &curve.difference.value);
    let panels = vec![
        Panel::new(labelled("value", unit), versions),
        Panel::new(labelled("updated minus reference", unit), vec![difference]),
    ];
    Lines { x_label: "time [s]".into(), panels, ..Lines::default() }.figure(title)
}
