//! The runs that a verdict rests on, with the command that repeats each.

use indexmap::{IndexMap, IndexSet};

use super::kpis;
use super::run_list::{ListedRun, Role};
use super::view::View;
use crate::report::{Block, Cell, Section, Table};
use crate::words::{significant, some_of};

pub fn section(view: &View) -> Section {
    let proven = view.is_explained();
    let mut section = Section::new(if proven { "Proof" } else { "Runs" });
    let (main, other): (Vec<&ListedRun>, Vec<&ListedRun>) =
        view.listed_runs.iter().partition(|run| run.role < Role::Alone);
    if proven && !main.is_empty() {
        section.push(
            "The verdict rests on plain runs that anyone with the same files can repeat. Adding the named updates to \
             the reference (W0) reproduces the fully updated workflow (W1), and taking them out of that reproduces \
             the reference, both within every tolerance, plus the scatter where the report gives one.",
        );
    }
    section.blocks.extend(listing(view, &main));
    if !other.is_empty() {
        section.push(Block::Folded(format!("Other runs ({})", other.len()), listing(view, &other)));
    }
    if !view.next_runs.is_empty() {
        section.push(Block::Heading("Runs that would settle more".into()));
        section.blocks.extend(listing(view, &view.next_runs.iter().collect::<Vec<_>>()));
    }
    section
}

/// Per scenario, a table of numbered runs and then their commands.
fn listing(view: &View, runs: &[&ListedRun]) -> Vec<Block> {
    let mut scenarios: IndexMap<&str, Vec<&ListedRun>> = IndexMap::new();
    runs.iter().for_each(|run| scenarios.entry(&run.scenario).or_default().push(run));
    let mut blocks = Vec::new();
    for (scenario, runs) in &scenarios {
        if scenarios.len() > 1 {
            blocks.push(Block::Heading(format!("Scenario {scenario}")));
        }
        let names: IndexSet<&str> = runs.iter().flat_map(|run| &run.kpis).map(|reading| &*reading.name).collect();
        let mut table = Table::new(["Run", "Updated", "What it shows"].into_iter().chain(names.iter().copied()));
        let mut commands = Table::new(["Run", "Command that repeats it"]);
        for (index, run) in runs.iter().enumerate() {
            let number = Cell::from((index + 1).to_string());
            let mix = match run.role {
                _ if run.updated.is_empty() => "nothing".into(),
                Role::Updated => "everything".into(),
                _ => some_of(&run.updated, 6),
            };
            let values = names.iter().map(|name| Cell::number(reading(view, run, name).unwrap_or_default()));
            table.row([number.clone(), mix.into(), run.shows.as_str().into()].into_iter().chain(values));
            if let Some(command) = &run.command {
                commands.row([number, Cell::code(command)]);
            }
        }
        blocks.extend([table, commands].into_iter().filter(|table| !table.rows.is_empty()).map(Block::from));
    }
    blocks
}

fn reading(view: &View, run: &ListedRun, name: &str) -> Option<String> {
    let value = run.kpis.iter().find(|reading| reading.name == name)?.value;
    let kpi = view.kpis.iter().find(|kpi| kpi.name == name && kpi.scenario == run.scenario);
    Some(kpi.map_or_else(|| significant(value, 6), |kpi| kpis::value(kpi, value)))
}
