//! The few lines under the headline: what moved, who moved it, and what to do next.

use std::collections::BTreeSet;

use super::next_step::MOST;
use super::ranking::{self, Ranking};
use super::view::View;
use super::{kpis, modules, next_step, overview, timeline};
use crate::findings::{Evidence, Shipment, Status};
use crate::report::wording::cost;
use crate::report::{Block, scatter, sentences};
use crate::words::{count, some_of};

/// `notes` qualify a gate's answer.
pub fn blocks(view: &View, ranking: &Ranking, notes: Vec<Block>) -> Vec<Block> {
    let several = view.has_several_scenarios();
    let mut blocks = failure(view);
    blocks.extend(overview::opening(ranking, view.failure().is_none()));
    blocks.extend(notes);
    blocks.extend(overview::results(ranking, &view.colours));

    let mut remarks = overview::remarks(ranking);
    remarks.extend(kpis::cancellation(&ranking::kpis(&ranking.all), several));
    remarks
        .extend(view.answer.culprits().keys().filter_map(|culprit| kpis::only_with_others(view, culprit)).take(MOST));
    remarks.extend(scatter::advice(&view.kpis, &view.tubes, several).into_iter().take(MOST));
    blocks.push(Block::List(remarks));

    blocks.extend(timeline::summary(view, ranking));
    blocks.extend(about_culprits(view, "Tested for scatter:", |name| {
        view.modules.get(name)?.persists.as_ref().map(super::persistence::sentence)
    }));
    blocks.extend(about_culprits(view, "Narrowed down:", |name| {
        view.answer.culprits().get(name)?.causes.as_ref().map(sentences::causes)
    }));
    blocks.extend(about_culprits(view, "Carried by:", |name| {
        view.modules.get(name)?.via.as_ref().map(modules::carriers)
    }));
    blocks.extend(about_culprits(view, "What changed:", |name| {
        Some(modules::first_changes(view.modules.get(name)?, 3).join("; ")).filter(|changes| !changes.is_empty())
    }));
    blocks.extend(about_culprits(view, "On the same inputs:", |name| {
        modules::onset(&view.answer.culprits().get(name)?.behaviour.as_ref()?.behaviour)
    }));
    blocks.extend(others(view).map(Block::Text));
    let reason = view.gate().and_then(|gate| gate.baseline_reason.as_ref());
    blocks.extend(reason.map(|reason| format!("The baseline was approved with the reason: {reason}").into()));
    let accounts: Vec<String> = compared(view).into_iter().chain(view.cost.map(cost)).collect();
    if !accounts.is_empty() {
        blocks.push(accounts.join(" ").into());
    }
    blocks.extend(view.ship.iter().map(|ship| shipment(ship).into()));
    blocks.extend(next_step::blocks(view));
    blocks
}

fn shipment(Shipment { take, hold, file }: &Shipment) -> String {
    match (take.is_empty(), hold.is_empty()) {
        (_, true) => format!("{file} takes all changes, and passes in a plain run."),
        (true, _) => format!("{file} takes no change: none of them passes."),
        _ => format!(
            "{file} takes {}, holds back {}, and passes in a plain run.",
            some_of(take, MOST),
            some_of(hold, MOST)
        ),
    }
}

/// A gate that passes must show that it looked at something.
fn compared(view: &View) -> Option<String> {
    view.gate().and(view.comparisons.first())?;
    let kpis = count(view.kpis.iter().map(|kpi| &kpi.name).collect::<BTreeSet<_>>().len(), "KPI");
    let signals = count(view.tubes.iter().map(|tube| &tube.name).collect::<BTreeSet<_>>().len(), "signal");
    Some(format!("Compared {kpis} and {signals} in {}.", count(view.comparisons.len(), "scenario")))
}

fn failure(view: &View) -> Vec<Block> {
    let Some((failure, reason)) = view.failure().zip(view.reason()) else { return Vec::new() };
    let mut blocks = vec![format!("Cause: {reason}.").into()];
    if !failure.log.is_empty() {
        blocks.extend(["Its last log lines:".into(), Block::Code(failure.log.join("\n"))]);
    }
    blocks
}

/// For each culprit, a line on what `say` has to say of it.
fn about_culprits(view: &View, title: &str, say: impl Fn(&str) -> Option<String>) -> Vec<Block> {
    let line = |name: &String| Some(format!("{name}: {}.", say(name)?));
    let lines: Vec<String> = view.answer.named().into_iter().take(MOST).filter_map(line).collect();
    if lines.is_empty() { Vec::new() } else { vec![title.into(), Block::List(lines)] }
}

/// What is known of the updates that are not accused.
fn others(view: &View) -> Option<String> {
    let with = |status: Status| {
        let others = view.modules.keys().filter(|name| !view.answer.named().contains(name));
        others.filter(|name| view.status(name) == status).collect::<Vec<_>>()
    };
    let is_intended = |name: &&String| view.modules[*name].evidence == Evidence::Intended;
    let (intended, harmless): (Vec<_>, Vec<_>) = with(Status::Harmless).into_iter().partition(is_intended);
    let tolerated = match view.has_intended_change() {
        true => "Different, but within tolerance or as intended",
        // Two of them may cancel.
        _ if harmless.iter().any(|name| view.modules[*name].evidence == Evidence::ToleratedTogether) => {
            "Different, but within tolerance beside the other updates, and not tried alone"
        }
        _ => "Different, but harmless",
    };
    let (unexercised, same) = with(Status::Same).into_iter().partition(|name| view.is_unexercised(name));
    let groups = [
        ("Behaved as before", same),
        ("Changed, but no scenario exercised the change", unexercised),
        ("Within the system's scatter", with(Status::WithinScatter)),
        ("Changed as intended", intended),
        (tolerated, harmless),
        ("To be shipped together with another update", with(Status::Coupled)),
        ("Not needed to explain the change", if view.is_explained() { with(Status::Unknown) } else { Vec::new() }),
        ("Gave different results on the same inputs", view.unrepeatable.iter().collect()),
        ("Suspected, without proof", view.suspects()),
    ];
    let groups = groups.iter().filter(|(_, names)| !names.is_empty());
    let sentences: Vec<String> = groups.map(|(label, names)| format!("{label}: {}.", some_of(names, 6))).collect();
    (!sentences.is_empty()).then(|| sentences.join(" "))
}
