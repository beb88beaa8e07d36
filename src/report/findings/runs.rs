//! The runs that a verdict rests on, with the command that repeats each.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::kpis;
use super::ranking::{self, Ranking};
use super::rows::KpiRow;
use super::run_list::{ListedRun, Role};
use super::view::View;
use crate::report::{Block, Cell, Section, Table};
use crate::words::{count, some_of};

/// The scenarios whose runs are shown at once, and at all; and the KPIs beside a run.
const MOST_OPEN: usize = 2;
const MOST_SCENARIOS: usize = 100;
const MOST_KPIS: usize = 6;

pub fn section(view: &View, ranking: &Ranking) -> Section {
    let proven = view.is_explained();
    let mut section = Section::new(if proven { "Proof" } else { "Runs" });
    let (main, other): (Vec<&ListedRun>, Vec<&ListedRun>) =
        view.listed_runs.iter().partition(|run| run.role < Role::Alone);
    if proven && !main.is_empty() {
        section.push(
            "The verdict rests on plain runs that anyone with the same files can repeat. Adding the named updates to \
             the reference (W0) reproduces the fully updated workflow (W1), and taking them out of that reproduces \
             the reference, both within every tolerance, or with a remainder that does not hold in perturbed runs.",
        );
    }
    section.blocks.extend(listing(ranking, &main));
    section.blocks.extend(super::persistence::blocks(view, &view.run_list()));
    section.push(Block::Folded(format!("Other runs ({})", other.len()), listing(ranking, &other)));
    if !view.next_runs.is_empty() {
        section.push(Block::Heading("Runs that would settle more".into()));
        section.blocks.extend(listing(ranking, &view.next_runs.iter().collect::<Vec<_>>()));
    }
    section
}

/// By scenario, the worst first.
fn listing(ranking: &Ranking, runs: &[&ListedRun]) -> Vec<Block> {
    let mut scenarios: IndexMap<&str, Vec<&ListedRun>> = IndexMap::new();
    runs.iter().for_each(|run| scenarios.entry(&run.scenario).or_default().push(run));
    scenarios.sort_by_cached_key(|scenario, _| ranking.place(scenario));
    let (mut blocks, mut folded) = (Vec::new(), Vec::new());
    for (index, (scenario, runs)) in scenarios.iter().take(MOST_SCENARIOS).enumerate() {
        let blocks = if index < MOST_OPEN { &mut blocks } else { &mut folded };
        if scenarios.len() > 1 || ranking.has_several_scenarios() {
            blocks.push(Block::Heading(format!("Scenario {scenario}")));
        }
        let kpis = ranking::kpis(ranking.of_scenario(scenario));
        blocks.extend(tables(runs, &kpis[..kpis.len().min(MOST_KPIS)]));
    }
    if scenarios.len() > MOST_SCENARIOS {
        folded.push("report.json has the runs of the other scenarios.".into());
    }
    blocks.push(Block::Folded(count(scenarios.len().saturating_sub(MOST_OPEN), "more scenario"), folded));
    blocks
}

/// A table of numbered runs, and then their commands.
fn tables(runs: &[&ListedRun], kpis: &[&KpiRow]) -> [Block; 2] {
    let names = kpis.iter().map(|kpi| kpi.name.as_str());
    let mut table = Table::new(["Run", "Updated", "What it shows"].into_iter().chain(names));
    let mut commands = Table::new(["Run", "Command that repeats it"]);
    for (index, run) in runs.iter().enumerate() {
        let number = Cell::from((index + 1).to_string());
        let mix = match run.role {
            _ if run.updated.is_empty() => "nothing".into(),
            Role::Updated => "everything".into(),
            _ => some_of(&run.updated, 6),
        };
        let readings: HashMap<&String, _> = run.kpis.iter().map(|reading| (&reading.name, reading.value)).collect();
        let value = |kpi: &&KpiRow| readings.get(&kpi.name).map(|value| kpis::value(kpi, *value)).unwrap_or_default();
        let values = kpis.iter().map(value).map(Cell::number);
        table.row([number.clone(), mix.into(), run.shows.as_str().into()].into_iter().chain(values));
        if let Some(command) = &run.command {
            commands.row([number, Cell::code(command)]);
        }
    }
    [table.without_empty_columns(), commands].map(Block::from)
}
