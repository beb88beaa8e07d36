//! What to do next, with which every answer ends.

use itertools::Itertools;

use super::view::{Command, View};
use crate::escape::shell_word;
use crate::findings::{Answer, Causes, Reason};
use crate::report::Block;
use crate::words::some_of;
use crate::workflow::{ChangeKind, Side};

/// The most rows or items of one kind. The rest is further down the page.
pub(super) const MOST: usize = 10;

pub fn blocks(view: &View) -> Vec<Block> {
    let advice = match &view.answer {
        Answer::NoDiscrepancy if view.passed() == Some(false) => {
            "the approved workflow breaks that requirement too; correct the model or the `min` or `max`".into()
        }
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
        Answer::Inconclusive { reason: Reason::OutsideChange(_) | Reason::ApprovedValuesDrifted, .. } => {
            "look for what else the modules read, such as their `env`, a service or a file that is not under `files`. If \
             the change is intended, approve it with `adioss baseline`"
                .into()
        }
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
        Answer::Inconclusive { reason: Reason::Untestable { .. }, .. } => {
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
        Answer::Inconclusive { .. } if view.gate().is_some() => {
            "deal with the reason above, and run the gate again. If the new results are right, approve them with \
             `adioss baseline`"
                .into()
        }
        Answer::Inconclusive { .. } => {
            "accuse nobody on this evidence; deal with the reason above and diagnose again".into()
        }
        Answer::Failed(_, culprits) if !culprits.is_empty() => {
            let victim = view.failure().and_then(|failure| failure.module).filter(|name| !culprits.contains_key(name));
            let spared = victim.map(|name| format!(". {name} only stops on what it is given, and is not to blame"));
            let (names, spared) = (some_of(culprits.keys(), 6), spared.unwrap_or_default());
            format!(
                "take the failure to whoever changed {names}{spared}. Do not send the report, which shows all modules"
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
    let bundles: Vec<&String> = delivered.filter_map(|(_, culprit)| culprit.bundle.as_ref()).unique().collect();
    let handout = match bundles.len() {
        0 => String::new(),
        _ => format!(" Send each supplier only its own bundle: {}.", some_of(bundles, 6)),
    };
    vec![format!("Next: {advice}.{handout}{}", ways_on(view)).into()]
}

/// How a failed gate comes to pass again.
fn ways_on(view: &View) -> String {
    let Some((workflow, culprit)) = view.workflow.as_ref().zip(view.answer.culprits().keys().next()) else {
        return String::new();
    };
    if view.gate().is_none() || !view.is_explained() {
        return String::new();
    }
    let (workflow, group) = (shell_word(workflow), [culprit].into_iter().chain(&view.modules[culprit].with).join(","));
    let ship = format!(" `adioss regress {workflow} --ship FILE` writes a workflow that passes.");
    let ship = if view.ship.is_none() && view.modules.values().filter(|it| it.change.is_some()).count() > 1 {
        &ship
    } else {
        ""
    };
    format!(
        " Approve a change that is intended with `adioss baseline {workflow} --only {}`, and undo one that is not.{ship}",
        shell_word(&group)
    )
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
        view.answer.culprits().keys().filter(|name| view.kind(name) == ChangeKind::Updated).partition(is_retuned);
    let mut steps = Vec::new();
    let is_architecture = |name: &&String| !matches!(view.kind(name), ChangeKind::Updated | ChangeKind::Platform);
    let others: Vec<&String> = view.answer.culprits().keys().filter(is_architecture).collect();
    if !others.is_empty() {
        steps.push(format!("ask the workflow's author whether the effect of {} is intended", some_of(others, 6)));
    }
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
    if view.answer.culprits().keys().any(|name| view.kind(name) == ChangeKind::Platform) {
        steps.push("check which solver settings are accurate enough, with a still smaller step".into());
    }
    steps.join(", and ")
}
