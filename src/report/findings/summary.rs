//! The few lines under the headline: what moved, who moved it, and what to do next.

use std::collections::BTreeSet;

use super::ranking::{self, Ranking};
use super::view::{Command, View};
use super::{kpis, modules, overview};
use crate::findings::{Answer, Causes, Cost, Evidence, Reason, Status};
use crate::report::{Block, scatter, sentences};
use crate::words::{count, duration, some_of};
use crate::workflow::{PLATFORM, Side};

/// The most rows or items of one kind. The rest is further down the page.
const MOST: usize = 10;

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
    if !remarks.is_empty() {
        blocks.push(Block::List(remarks));
    }

    blocks.extend(about_culprits(view, "Tested for scatter:", |name| {
        view.modules.get(name)?.persists.as_ref().map(super::persistence::sentence)
    }));
    blocks.extend(about_culprits(view, "Narrowed down:", |name| {
        view.answer.culprits().get(name)?.causes.as_ref().map(sentences::causes)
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
    blocks.extend(next_step(view));
    let accounts: Vec<String> = compared(view).into_iter().chain(view.cost.map(cost)).collect();
    if !accounts.is_empty() {
        blocks.push(accounts.join(" ").into());
    }
    blocks
}

/// A gate that passes must show that it looked at something.
fn compared(view: &View) -> Option<String> {
    view.gate().and(view.comparisons.first())?;
    let kpis = count(view.kpis.iter().map(|kpi| &kpi.name).collect::<BTreeSet<_>>().len(), "KPI");
    let signals = count(view.tubes.iter().map(|tube| &tube.name).collect::<BTreeSet<_>>().len(), "signal");
    Some(format!("Compared {kpis} and {signals} in {}.", count(view.comparisons.len(), "scenario")))
}

pub fn cost(cost: Cost) -> String {
    let whole = cost.runs.round();
    let runs = match cost.runs {
        0.0 => return "Cost: nothing was simulated anew.".into(),
        ..1.0 => "less than 1 run".into(),
        runs => format!("{}{}", if runs == whole { "" } else { "about " }, count(whole as usize, "run")),
    };
    format!("Cost: {runs} of the workflow, in {}.", duration(cost.seconds))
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

fn next_step(view: &View) -> Vec<Block> {
    let advice = match &view.answer {
        Answer::NoDiscrepancy => return Vec::new(),
        Answer::Explained { .. } => after_explained(view),
        Answer::Unconfirmed { suspects } if matches!(view.command, Command::Detect) => {
            if suspects.is_empty() {
                return Vec::new();
            }
            "run the reference with only the suspected updates, and compare it with the fully updated workflow. \
             A detector sees that a module differs, and cannot tell whether that matters"
                .into()
        }
        Answer::Unconfirmed { .. } => "run `adioss diagnose` without --no-confirm, before accusing anyone".into(),
        Answer::Inconclusive { reason: Reason::OutsideChange(_), .. } => return Vec::new(),
        Answer::Inconclusive { .. } if !view.unrepeatable.is_empty() => format!(
            "ask for a version of {} that repeats itself (a fixed random seed, no clock or network), or widen the \
             tolerances beyond its scatter",
            some_of(&view.unrepeatable, 6)
        ),
        Answer::Inconclusive { reason: Reason::WithinScatter, .. } => {
            "accuse nobody. Take KPIs that depend less on single switching instants, or widen the tolerances beyond the \
             scatter, which `adioss scatter` measures for each KPI"
                .into()
        }
        Answer::Inconclusive { reason: Reason::NearScatter { .. }, .. } => {
            "judge the suspects by their plain runs, or see with `adioss run --world 1` why the model does not bear a \
             slight perturbation"
                .into()
        }
        Answer::Inconclusive { .. } if !view.next_runs.is_empty() => {
            let advice = "Next: diagnose again with a larger --budget. Finished runs are kept, and these come next:";
            let runs = view.next_runs.iter().take(MOST).map(|run| {
                let mix = if run.updated.is_empty() { "nothing".into() } else { some_of(&run.updated, 6) };
                format!("With {mix} updated, in {}: {}.", run.scenario, run.shows)
            });
            return vec![advice.into(), Block::List(runs.collect())];
        }
        Answer::Inconclusive { .. } if view.gate().is_some() => return Vec::new(),
        Answer::Inconclusive { .. } => {
            "accuse nobody on this evidence; deal with the reason above and diagnose again".into()
        }
        Answer::Failed(_, culprits) if !culprits.is_empty() => {
            let victim = view.failure().and_then(|failure| failure.module).filter(|name| !culprits.contains_key(name));
            let spared = victim.map(|name| format!(". {name} only stops on what it is given, and is not to blame"));
            let (names, spared) = (some_of(culprits.keys(), 6), spared.unwrap_or_default());
            format!(
                "take the failure to whoever updated {names}{spared}. Do not send the report, which shows all modules"
            )
        }
        Answer::Failed(..) => match view.failure() {
            Some(failure) if failure.version == Side::Reference => {
                "make the reference run to its end, because nothing can be compared without it".into()
            }
            Some(failure) if failure.module.is_some() => {
                "check the inputs and parameters that this module gets, then tell its supplier the cause above. Do not \
                 send the report, which shows all modules"
                    .into()
            }
            _ => "fix the cause above and run again".into(),
        },
    };
    let delivered = view.answer.culprits().iter().filter(|(name, _)| !is_the_workflows(view, name));
    let bundles: Vec<&String> = delivered.filter_map(|(_, culprit)| culprit.bundle.as_ref()).collect();
    let handout = match bundles.len() {
        0 => String::new(),
        _ => format!(" Send each supplier only its own bundle: {}.", some_of(bundles, 6)),
    };
    vec![format!("Next: {advice}.{handout}").into()]
}

/// If so, the workflow's author changed its settings, and no supplier is involved.
fn is_the_workflows(view: &View, culprit: &str) -> bool {
    let files = view.modules.get(culprit).and_then(|module| module.reference.as_ref().zip(module.updated.as_ref()));
    let causes = view.answer.culprits().get(culprit).and_then(|culprit| culprit.causes.as_ref());
    files.is_some_and(|(old, new)| old.hash == new.hash)
        || matches!(causes, Some(Causes::Proven { are_in_workflow: true, .. }))
}

fn after_explained(view: &View) -> String {
    let is_retuned = |name: &&String| is_the_workflows(view, name);
    let (retuned, modules): (Vec<&String>, Vec<&String>) =
        view.answer.culprits().keys().filter(|name| *name != PLATFORM).partition(is_retuned);
    let mut steps = Vec::new();
    if !retuned.is_empty() {
        steps.push(format!(
            "check whether the workflow's new settings or files for {} are intended",
            some_of(&retuned, 6)
        ));
    }
    if !modules.is_empty() {
        let suppliers = if modules.len() == 1 { "supplier" } else { "suppliers" };
        let with_owner = |name: &&String| match view.modules.get(*name).and_then(|module| module.owner.as_ref()) {
            Some(owner) => format!("{name} ({owner})"),
            None => (*name).clone(),
        };
        let modules: Vec<String> = modules.iter().map(with_owner).collect();
        steps.push(format!("ask the {suppliers} of {} whether the change is intended", some_of(&modules, 6)));
    }
    if view.answer.culprits().contains_key(PLATFORM) {
        steps.push("check which solver settings are accurate enough, with a still smaller step".into());
    }
    steps.join(", and ")
}
