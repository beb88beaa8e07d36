//! The modules: what changed in the culprits, the status of all, and the files that were run.

use indexmap::IndexSet;

use super::view::View;
use crate::compare::difference::{Behaviour, Condition, Range};
use crate::engine::ReplayKind;
use crate::findings::{Edge, ModuleFindings, Status, Via};
use crate::report::chart::{Graph, Node, Wire};
use crate::report::json::word;
use crate::report::wording::{labelled, signed};
use crate::report::{Block, Cell, Section, Table, Tone};
use crate::words::{count, list, significant, some_of, with_unit};
use crate::workflow::{ChangeKind, Side};

/// The word and the colour of a module. Only a proven culprit is called one.
fn standing(view: &View, name: &String) -> (String, Tone) {
    let status = view.status(name);
    let tone = match status {
        _ if view.unrepeatable.contains(name) => return ("does not repeat".into(), Tone::Caution),
        Status::Culprit => Tone::Bad,
        _ if view.failure().is_some_and(|failure| failure.module.as_ref() == Some(name)) => {
            return ("failed".into(), Tone::Bad);
        }
        _ if view.answer.named().contains(&name) || view.suspects().contains(&name) => {
            return ("suspect".into(), Tone::Caution);
        }
        Status::Same | Status::Harmless => Tone::Good,
        Status::Coupled | Status::WithinScatter => Tone::Note,
        Status::Identical | Status::Unknown => Tone::Quiet,
    };
    (word(status), tone)
}

/// When the outputs start to differ, and under which condition, as a clause.
pub fn onset(behaviour: &Behaviour) -> Option<String> {
    let first = behaviour.outputs.first()?;
    let earliest = behaviour.outputs.iter().filter(|output| output.first_time == first.first_time).count();
    let subject = match earliest - 1 {
        0 => format!("{} first differs", first.name),
        others => format!("{} and {} first differ", first.name, count(others, "more output")),
    };
    let only = behaviour.condition.as_ref().map(|condition| {
        let covers_all = condition.outputs.len() == behaviour.outputs.len();
        let place = if covers_all { String::new() } else { format!(" in {}", some_of(&condition.outputs, 2)) };
        format!("; the difference{place} arises only when {} is {}", condition.signal, range(condition))
    });
    Some(format!("{subject} at {} s{}", significant(first.first_time, 7), only.unwrap_or_default()))
}

fn range(condition: &Condition) -> String {
    let number = |bound: f64| significant(bound, 15);
    let range = match condition.range {
        Range::Above(bound) => format!("above {}", number(bound)),
        Range::Below(bound) => format!("below {}", number(bound)),
        Range::Beyond(0.0) => "not 0".into(),
        Range::Beyond(bound) => format!("beyond ±{}", number(bound)),
        Range::Between([low, high]) => format!("between {} and {}", number(low), number(high)),
    };
    with_unit(range, condition.unit.as_deref())
}

/// The outputs that carry a culprit's effect, and the modules that it passes.
pub fn carriers(via: &Via) -> String {
    let reached: IndexSet<&String> = via.path.iter().map(|(_, to)| to).collect();
    let way = if reached.is_empty() { String::new() } else { format!(", by way of {}", some_of(reached, 6)) };
    format!("{}{way}", some_of(&via.outputs, 6))
}

/// A module's first changes, and the number of the others unless that is one.
pub fn first_changes(module: &ModuleFindings, shown: usize) -> Vec<String> {
    let shown = if module.changes.len() == shown + 1 { shown + 1 } else { shown };
    let others = (module.changes.len() > shown).then(|| count(module.changes.len() - shown, "more change"));
    module.changes.iter().take(shown).cloned().chain(others).collect()
}

/// Each output that differs, with when it starts to and by how much.
pub fn divergences(behaviour: &Behaviour) -> Table {
    let mut table = Table::new(["Output", "First differs at [s]", "Largest difference", "At [s]"]);
    for output in &behaviour.outputs {
        table.row([
            labelled(&output.name, output.unit.as_deref()).into(),
            Cell::number(significant(output.first_time, 7)),
            Cell::number(signed(output.largest)),
            Cell::number(significant(output.largest_time, 7)),
        ]);
    }
    table
}

pub fn culprits(view: &View) -> Section {
    let mut section = Section::new(if view.answer.culprits().is_empty() { "Suspects" } else { "Culprits" });
    for (name, module) in view.modules.iter().filter(|(name, _)| view.answer.named().contains(name)) {
        let culprit = view.answer.culprits().get(name);
        let replayed = culprit.and_then(|culprit| culprit.behaviour.as_ref());
        let on_same_inputs =
            replayed.and_then(|it| Some(format!("{} (scenario {})", onset(&it.behaviour)?, it.scenario)));
        let facts = [
            ("Owner", module.owner.clone()),
            ("Evidence", view.evidence(name)),
            (
                "Narrowed down",
                culprit.and_then(|culprit| culprit.causes.as_ref()).map(crate::report::sentences::causes),
            ),
            ("Carried by", module.via.as_ref().map(carriers)),
            ("What changed", Some(first_changes(module, 40).join("\n"))),
            ("On the same inputs", on_same_inputs),
            ("Ships with", Some(list(&module.with))),
            ("For its supplier", culprit.and_then(|culprit| culprit.bundle.clone())),
        ];
        let facts = facts.into_iter().filter_map(|(label, value)| Some((label.to_owned(), value?)));
        let facts: Vec<_> = facts.filter(|(_, value)| !value.is_empty()).collect();
        if !facts.is_empty() {
            section.blocks.extend([Block::ModuleHeading(view.colours.cell(name, name)), Block::Facts(facts)]);
        }
        match replayed.map(|replayed| divergences(&replayed.behaviour)) {
            Some(table) if table.rows.len() > 8 => {
                section
                    .push(Block::Folded(format!("The {} outputs that differ", table.rows.len()), vec![table.into()]));
            }
            Some(table) => section.push(table),
            None => {}
        }
    }
    section
}

pub fn overview(view: &View) -> Section {
    let has_others = view.modules.keys().any(|name| name.contains(':'));
    let mut section = Section::new(if has_others { "Modules and changes" } else { "Modules" });
    if !view.edges.is_empty() {
        let mut note =
            "Signals flow down the middle and the right, and back up on the left. Point at a wire for its names."
                .to_owned();
        if view.edges.iter().any(|edge| edge.only_in.is_some()) {
            note += " What only W1 has is drawn thick and green, and what only W0 has dashed.";
        }
        if view.modules.values().any(|module| module.via.as_ref().is_some_and(|via| !via.path.is_empty())) {
            note += " The shortest way from a culprit's outputs to what has moved is drawn in its colour.";
        }
        section.push(graph(view).figure("The workflow").note(note));
    }
    let mut table = Table::new([
        if has_others { "Module or change" } else { "Module" },
        "Status",
        "Why",
        "What changed",
        "Ships with",
        "Owner",
    ]);
    for (name, module) in &view.modules {
        let (word, tone) = standing(view, name);
        let plain = match view.status(name) {
            Status::Identical => "the same file and parameters",
            Status::Same => "behaved the same on these scenarios",
            _ => "",
        };
        table.row([
            view.colours.cell(name, name),
            Cell::badge(word, tone),
            view.evidence(name).unwrap_or(plain.into()).into(),
            first_changes(module, 3).join("\n").into(),
            list(&module.with).into(),
            module.owner.clone().unwrap_or_default().into(),
        ]);
    }
    section.push(table.without_empty_columns());
    section
}

fn graph(view: &View) -> Graph {
    let is_module =
        |name: &&String| matches!(view.kind(name), ChangeKind::Updated | ChangeKind::Added | ChangeKind::Removed);
    // Sources that are no module, such as `inputs`, go first.
    let sources = view.edges.iter().map(|edge| &edge.from).filter(|name| !view.modules.contains_key(*name));
    let mut names: IndexSet<&String> = sources.chain(view.modules.keys().filter(is_module)).collect();
    let carried = |edge: &Edge| {
        let is_on_path = |via: &Via| via.path.iter().any(|(from, to)| *from == edge.from && *to == edge.to);
        view.colours.of(view.modules.iter().find(|(_, module)| module.via.as_ref().is_some_and(is_on_path))?.0)
    };
    let wires = view.edges.iter().map(|edge| Wire {
        from: names.insert_full(&edge.from).0,
        to: names.insert_full(&edge.to).0,
        tip: format!("{} → {}: {}{}", edge.from, edge.to, some_of(&edge.signals, 12), only(edge.only_in)),
        only_in: edge.only_in,
        ink: carried(edge),
    });
    let wires = wires.collect();
    let nodes = names.into_iter().map(|name| {
        let (status, tone) = if view.modules.contains_key(name) { standing(view, name) } else { Default::default() };
        let (only_in, status) = match view.kind(name) {
            ChangeKind::Added => (Some(Side::Updated), format!("added, {status}")),
            ChangeKind::Removed => (Some(Side::Reference), format!("removed, {status}")),
            _ => (None, status),
        };
        Node { name: name.clone(), status, tone, ink: view.colours.of(name), only_in }
    });
    Graph { nodes: nodes.collect(), wires }
}

fn only(side: Option<Side>) -> &'static str {
    side.map_or("", |side| if side == Side::Updated { " (only in W1)" } else { " (only in W0)" })
}

/// How the run that the detectors read passed between versions.
pub fn switching(view: &View) -> Section {
    let mut section = Section::new("Switching");
    let mut table = Table::new(["Module", "Handover", "Largest jumps at a switch", "Notes"]);
    for (name, module) in &view.modules {
        let Some(handover) = &module.handover else { continue };
        let jumps = module.jumps.iter().filter(|(_, jump)| **jump != 0.0);
        let jumps = some_of(jumps.map(|(output, jump)| format!("{output} {}", significant(*jump, 3))), 12);
        table.row([name.clone(), handover.to_string(), jumps, module.handover_notes.join("\n")].map(Cell::from));
    }
    if !table.rows.is_empty() {
        section.push(
            "The detectors read one run in which the modules switch between their versions. With “parameters” one \
             instance is retuned, with “states” the state is copied across, and with “twin” both versions run side by \
             side. No share or proof comes from that run.",
        );
        section.push(table.without_empty_columns());
    }
    section.blocks.extend(view.replay.map(|kind| {
        Block::from(match kind {
            ReplayKind::OneStep => {
                "The replay is one-step: each row is one step of the whole reference from the switched run's state."
            }
            ReplayKind::PerModule => {
                "The replay is per-module: each reference version was given the inputs that its module really received."
            }
        })
    }));
    section
}

pub fn files(view: &View) -> Section {
    let mut table = Table::new(["Module", "Version", "File and its BLAKE3 hash"]);
    for (name, module) in &view.modules {
        let [old, new] =
            [&module.reference, &module.updated].map(|file| file.as_ref().map(|file| (&file.path, &file.hash)));
        let one_file = new == old || new.is_none() && module.change != Some(ChangeKind::Removed);
        let versions = match one_file {
            true => [("both", &module.reference), ("", &None)],
            false => [("reference", &module.reference), ("updated", &module.updated)],
        };
        for (version, file) in versions.into_iter().filter_map(|(version, file)| Some((version, file.as_ref()?))) {
            let note = if file.approved { ", as approved" } else { "" };
            table.row([
                name.as_str().into(),
                version.into(),
                Cell::code(format!("{}{note}\n{}", file.path, file.hash)),
            ]);
        }
    }
    Section { title: "Files".into(), blocks: vec![table.into()] }
}
