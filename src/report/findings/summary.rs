//! The few lines under the headline: what moved, who moved it, and what to do next.

use std::collections::BTreeSet;

use super::{has_several_scenarios, in_scenario, kpis, modules};
use crate::findings::{Cost, Findings, Kpi, Module, Status, Verdict};
use crate::report::Block;
use crate::words::{count, significant, some_of};
use crate::workflow::{PLATFORM, Side};

/// The most rows or items of one kind. The rest is further down the page.
const MOST: usize = 10;

pub fn blocks(findings: &Findings) -> Vec<Block> {
    let several = has_several_scenarios(findings);
    let mut blocks = failure(findings);
    let shown = shown_kpis(findings);
    if !shown.is_empty() {
        blocks.push(kpis::table(&shown, several).into());
    }
    if shown.len() < findings.kpis.len() {
        let rest = findings.kpis.len() - shown.len();
        blocks.push(format!("The full report lists {}.", count(rest, "more KPI value")).into());
    }

    let mut remarks: Vec<String> = shown.iter().flat_map(|kpi| kpis::remarks(kpi, several)).collect();
    remarks.extend(kpis::cancellation(&findings.kpis, several));
    let proven = findings.culprits.iter().filter(|_| findings.verdict == Verdict::Explained);
    remarks.extend(proven.filter_map(|culprit| kpis::only_with_others(findings, culprit)).take(MOST));
    let outside = findings.signals.iter().filter(|signal| !signal.within_tolerance);
    remarks.extend(outside.clone().take(MOST).map(|signal| {
        format!("{} {}.", in_scenario(&signal.name, &signal.scenario, several), kpis::tube_result(signal))
    }));
    if outside.clone().count() > MOST {
        remarks.push(format!("The full report lists {} outside their tubes.", outside.count()));
    }
    if !remarks.is_empty() {
        blocks.push(Block::List(remarks));
    }

    blocks.extend(about_culprits(findings, "What changed:", |module| {
        (!module.changes.is_empty()).then(|| modules::first_changes(module, 3).join("; "))
    }));
    blocks.extend(about_culprits(findings, "On the same inputs:", |module| {
        modules::onset(&module.behaviour.as_ref()?.behaviour)
    }));
    blocks.extend(others(findings).map(Block::Text));
    blocks.extend(
        findings
            .baseline_reason
            .iter()
            .map(|reason| format!("The baseline was approved with the reason: {reason}").into()),
    );
    blocks.extend(next_step(findings));
    let accounts: Vec<String> = compared(findings).into_iter().chain(findings.cost.map(cost)).collect();
    if !accounts.is_empty() {
        blocks.push(accounts.join(" ").into());
    }
    blocks
}

/// A gate that passes must show that it looked at something.
fn compared(findings: &Findings) -> Option<String> {
    let kpis = findings.kpis.iter().map(|kpi| (&kpi.name, &kpi.scenario));
    let signals = findings.signals.iter().map(|signal| (&signal.name, &signal.scenario));
    let (kpis, mut scenarios): (BTreeSet<_>, BTreeSet<_>) = kpis.unzip();
    let (signals, more): (BTreeSet<_>, BTreeSet<_>) = signals.unzip();
    scenarios.extend(more);
    let [kpis, signals] = [count(kpis.len(), "KPI"), count(signals.len(), "signal")];
    let sentence = format!("Compared {kpis} and {signals} in {}.", count(scenarios.len(), "scenario"));
    (findings.passed.is_some() && !scenarios.is_empty()).then_some(sentence)
}

pub fn cost(cost: Cost) -> String {
    let runs = significant(cost.runs, 3);
    match runs.as_str() {
        "0" => "Cost: nothing was simulated anew.".into(),
        "1" => "Cost: 1 run of the workflow.".into(),
        _ => format!("Cost: {runs} runs of the workflow, in {}.", count(cost.rounds, "round")),
    }
}

fn failure(findings: &Findings) -> Vec<Block> {
    let mut blocks = Vec::new();
    if let (Verdict::Failed, Some(reason)) = (findings.verdict, &findings.reason) {
        blocks.push(format!("Cause: {reason}.").into());
    }
    if let Some(failure) = findings.failure.as_ref().filter(|failure| !failure.log.is_empty()) {
        blocks.extend(["Its last log lines:".into(), Block::Code(failure.log.join("\n"))]);
    }
    blocks
}

/// All KPIs, or when they are many, those that need attention.
fn shown_kpis(findings: &Findings) -> Vec<&Kpi> {
    let few = findings.kpis.len() <= MOST;
    let mut shown: Vec<&Kpi> =
        findings.kpis.iter().filter(|kpi| few || !kpi.within_tolerance || !kpi.passes()).collect();
    if shown.len() > MOST {
        shown.sort_by_key(|kpi| kpi.passes());
        shown.truncate(MOST);
    }
    shown
}

/// For each culprit, a line on what `say` has to say of it.
fn about_culprits(findings: &Findings, title: &str, say: fn(&Module) -> Option<String>) -> Vec<Block> {
    let line = |name: &String| Some(format!("{name}: {}.", say(findings.modules.get(name)?)?));
    let lines: Vec<String> = findings.culprits.iter().take(MOST).filter_map(line).collect();
    if lines.is_empty() { Vec::new() } else { vec![title.into(), Block::List(lines)] }
}

/// What is known of the updates that are not accused.
fn others(findings: &Findings) -> Option<String> {
    let with = |status: Status| {
        let modules = findings.modules.iter().filter(|(name, _)| !findings.culprits.contains(*name));
        modules.filter(|(_, module)| module.status == status).map(|(name, _)| name).collect::<Vec<_>>()
    };
    let settled = findings.verdict == Verdict::Explained;
    let harmless = with(Status::Harmless);
    // Only the proof's run, or W1, has shown that. Two of them may cancel.
    let tolerated = if harmless.len() > 1 {
        "Different, but within tolerance if shipped together"
    } else {
        "Different, but harmless"
    };
    let groups = [
        ("Behaved as before", with(Status::Same)),
        (tolerated, harmless),
        ("To be shipped together with another update", with(Status::Coupled)),
        ("Not needed to explain the change", if settled { with(Status::Unknown) } else { Vec::new() }),
        ("Gave different results on the same inputs", findings.unrepeatable.iter().collect()),
        ("Suspected, without proof", findings.suspects.iter().collect()),
    ];
    let groups = groups.iter().filter(|(_, names)| !names.is_empty());
    let sentences: Vec<String> = groups.map(|(label, names)| format!("{label}: {}.", some_of(names, 6))).collect();
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

fn next_step(findings: &Findings) -> Vec<Block> {
    let advice = match findings.verdict {
        _ if findings.passed == Some(true) => return Vec::new(),
        Verdict::NoDiscrepancy => return Vec::new(),
        Verdict::Explained => after_explained(findings),
        Verdict::Unconfirmed if findings.culprits.is_empty() && findings.cost.is_none() => return Vec::new(),
        Verdict::Unconfirmed if findings.kpis.is_empty() && findings.cost.is_none() => {
            "run the reference with only the suspected updates, and compare it with the fully updated workflow. \
             A detector sees that a module differs, and cannot tell whether that matters"
                .into()
        }
        Verdict::Unconfirmed => "run `adioss diagnose` without --no-confirm, before accusing anyone".into(),
        Verdict::Inconclusive if !findings.unrepeatable.is_empty() => format!(
            "ask for a version of {} that repeats itself (a fixed random seed, no clock or network), or widen the \
             tolerances beyond its scatter",
            some_of(&findings.unrepeatable, 6)
        ),
        Verdict::Inconclusive if !findings.next_runs.is_empty() => {
            let advice = "Next: diagnose again with a larger --budget. Finished runs are kept, and these come next:";
            let runs = findings.next_runs.iter().take(MOST).map(|run| {
                let mix = if run.updated.is_empty() { "nothing".into() } else { some_of(&run.updated, 6) };
                format!("With {mix} updated, in {}: {}.", run.scenario, run.shows)
            });
            return vec![advice.into(), Block::List(runs.collect())];
        }
        Verdict::Inconclusive if findings.passed.is_some() => return Vec::new(),
        Verdict::Inconclusive => "accuse nobody on this evidence; deal with the reason above and diagnose again".into(),
        Verdict::Failed => match &findings.failure {
            Some(failure) if failure.version == Side::Reference => {
                "make the reference run to its end, because nothing can be compared without it".into()
            }
            Some(failure) if failure.module.is_some() => {
                "check the inputs and parameters that this module gets, then tell its supplier the cause above. Do not \
                 send the report, which shows all modules"
                    .into()
            }
            _ => "mend the cause above and run again".into(),
        },
    };
    let delivered = findings.modules.values().filter(|module| !keeps_its_file(module));
    let bundles: Vec<&String> = delivered.filter_map(|module| module.bundle.as_ref()).collect();
    let handout = match bundles.len() {
        0 => String::new(),
        _ => format!(" Send each supplier only its own bundle: {}.", some_of(bundles, 6)),
    };
    vec![format!("Next: {advice}.{handout}").into()]
}

/// Then its update is the workflow's doing, and no supplier's.
fn keeps_its_file(module: &Module) -> bool {
    module.reference.as_ref().zip(module.updated.as_ref()).is_some_and(|(old, new)| old.hash == new.hash)
}

fn after_explained(findings: &Findings) -> String {
    let is_retuned = |name: &&String| findings.modules.get(*name).is_some_and(keeps_its_file);
    let (retuned, modules): (Vec<&String>, Vec<&String>) =
        findings.culprits.iter().filter(|name| *name != PLATFORM).partition(is_retuned);
    let mut steps = Vec::new();
    if !retuned.is_empty() {
        steps.push(format!("check whether the workflow's new settings for {} are intended", some_of(&retuned, 6)));
    }
    if !modules.is_empty() {
        let suppliers = if modules.len() == 1 { "supplier" } else { "suppliers" };
        let with_owner = |name: &&String| match findings.modules.get(*name).and_then(|module| module.owner.as_ref()) {
            Some(owner) => format!("{name} ({owner})"),
            None => (*name).clone(),
        };
        let modules: Vec<String> = modules.iter().map(with_owner).collect();
        steps.push(format!("ask the {suppliers} of {} whether the change is intended", some_of(&modules, 6)));
    }
    if findings.culprits.contains(PLATFORM) {
        steps.push("check which solver settings are accurate enough, with a still smaller step".into());
    }
    if steps.is_empty() { "look at the runs in the full report".into() } else { steps.join(", and ") }
}
