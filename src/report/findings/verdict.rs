//! The verdict in a word and in a sentence.

use std::collections::BTreeSet;

use super::rows::KpiRow;
use super::view::{FailurePlace, View};
use crate::findings::Answer;
use crate::report::Tone;
use crate::report::wording::capitalised;
use crate::words::{list, significant, some_of};
use crate::workflow::{Change, ChangeKind, PLATFORM};

pub fn badge(view: &View) -> (String, Tone) {
    let (word, tone) = match view.answer {
        Answer::Explained { .. } => ("explained", Tone::Note),
        Answer::NoDiscrepancy if unmet_requirements(view).is_empty() => ("no discrepancy", Tone::Good),
        Answer::NoDiscrepancy => ("no discrepancy", Tone::Caution),
        Answer::Unconfirmed { .. } => ("unconfirmed", Tone::Caution),
        Answer::Inconclusive { .. } => ("inconclusive", Tone::Caution),
        Answer::Failed(..) => ("a run failed", Tone::Bad),
    };
    match view.passed() {
        Some(true) => ("Passed".into(), Tone::Good),
        Some(false) if matches!(view.answer, Answer::NoDiscrepancy | Answer::Failed(..)) => {
            ("Failed".into(), Tone::Bad)
        }
        Some(false) => (format!("Failed, {word}"), Tone::Bad),
        None => (capitalised(word), tone),
    }
}

pub fn headline(view: &View) -> String {
    let sentence = match view.answer {
        Answer::Explained { .. } => explained(view),
        Answer::NoDiscrepancy => no_discrepancy(view),
        Answer::Unconfirmed { .. } => unconfirmed(view),
        Answer::Inconclusive { .. } => format!("cannot tell, because {}", view.reason().unwrap_or_default()),
        Answer::Failed(..) => failed(view.failure().unwrap_or_default()) + &because_of(view),
    };
    match view.passed() {
        Some(true) => format!("The gate passed: {sentence}."),
        Some(false) => format!("The gate failed: {sentence}."),
        None => format!("{}.", capitalised(&sentence)),
    }
}

fn explained(view: &View) -> String {
    let kpis = view.kpis.iter().filter(|kpi| view.gate().is_none() || !kpi.is_intended());
    // A change that lies within the scatter is nobody's.
    let kpis = kpis.filter(|kpi| !kpi.within_tolerance && kpi.scatter.is_none_or(|scatter| kpi.gap().abs() > scatter));
    let is_hidden =
        |kpi: &&KpiRow| kpi.crossed_bound().is_some() || kpi.expect.as_ref().is_some_and(|it| it.rest.is_some());
    let kpis = kpis.chain(view.kpis.iter().filter(is_hidden)).map(|kpi| &kpi.name);
    let signals = view
        .tubes
        .iter()
        .filter(|signal| signal.excess > signal.scatter.unwrap_or_default().max(1.0))
        .map(|signal| &signal.name);
    let moved: BTreeSet<&String> = kpis.chain(signals).collect();
    let what = if moved.is_empty() { "the change".into() } else { format!("the change in {}", some_of(moved, 3)) };
    let (culprits, is_plural) = causes(view, view.answer.culprits().keys());
    format!("{culprits} explain{} {what}", if is_plural { "" } else { "s" })
}

/// These changes by their kinds, and whether that is a plural.
fn causes<'a>(view: &View, names: impl IntoIterator<Item = &'a String>) -> (String, bool) {
    let names: Vec<&String> = names.into_iter().collect();
    let kinds = [
        (ChangeKind::Updated, ["the update of", "the updates of"]),
        (ChangeKind::Added, ["the new module", "the new modules"]),
        (ChangeKind::Removed, ["the removal of"; 2]),
        (ChangeKind::Wiring, ["the new source of", "the new sources of"]),
        (ChangeKind::Scenario, ["the revised scenario", "the revised scenarios"]),
        (ChangeKind::Variant, ["the revised variant", "the revised variants"]),
    ];
    let phrase = |(kind, words): (ChangeKind, [&str; 2])| {
        let own = names.iter().filter(|name| view.kind(name) == kind);
        let own: Vec<&str> = own.map(|name| name.strip_prefix(&Change::new(kind, "").name).unwrap_or(name)).collect();
        (!own.is_empty()).then(|| format!("{} {}", words[usize::from(own.len() > 1)], some_of(own, 6)))
    };
    let has_platform = names.iter().any(|name| *name == PLATFORM);
    let phrases: Vec<String> = kinds
        .into_iter()
        .filter_map(phrase)
        .chain(has_platform.then(|| "the new solver settings (platform)".into()))
        .collect();
    let are_removals = names.iter().all(|name| view.kind(name) == ChangeKind::Removed);
    let text = match &phrases[..] {
        [first @ .., last] if !first.is_empty() && phrases.iter().any(|phrase| phrase.contains(" and ")) => {
            format!("{}, and {last}", first.join(", "))
        }
        _ => list(&phrases),
    };
    (text, names.len() > 1 && !are_removals || has_platform)
}

fn no_discrepancy(view: &View) -> String {
    let checked = match (view.kpis.is_empty(), view.tubes.is_empty()) {
        (false, false) => "every KPI and signal",
        (true, false) => "every signal",
        (_, true) => "every KPI",
    };
    let intended = view.kpis.iter().any(|kpi| !kpi.within_tolerance);
    let improves = if view.kpis.iter().any(|kpi| kpi.has_improved()) { " or improves" } else { "" };
    let holds = format!(
        "{checked} stays within its tolerance{improves}{}",
        if intended { " or changes as intended" } else { "" }
    );
    match unmet_requirements(view) {
        unmet if unmet.is_empty() => holds,
        unmet => format!("{holds}, but the requirements on {} are not met", list(unmet)),
    }
}

fn unmet_requirements<'a>(view: &'a View) -> BTreeSet<&'a String> {
    view.kpis.iter().filter(|kpi| !kpi.passes()).map(|kpi| &kpi.name).collect()
}

fn unconfirmed(view: &View) -> String {
    if !view.answer.named().is_empty() {
        format!("the evidence points at {}, but no run has confirmed it", some_of(view.answer.named(), 6))
    } else if view.detectors.iter().any(|finding| finding.calibrated) {
        "the detectors find no module that behaves differently, which does not prove that there is none".into()
    } else {
        "the evidence allows no answer with a known error rate, so no module is named".into()
    }
}

fn because_of(view: &View) -> String {
    match view.answer.named() {
        names if names.is_empty() => String::new(),
        names => format!(", because of {}", causes(view, names).0),
    }
}

fn failed(failure: FailurePlace) -> String {
    let version = failure.version;
    let who = match &failure.module {
        Some(module) if failure.is_version_of_workflow => module.clone(),
        Some(module) => format!("the {version} version of {module}"),
        None => format!("the {version} workflow"),
    };
    if failure.module.is_some() && failure.time.is_none() {
        return format!("{who} does not fit the workflow");
    }
    let when = failure.time.map(|time| format!(" at {} s", significant(time, 9))).unwrap_or_default();
    format!("{who} failed{when} in scenario {}", failure.scenario)
}
