//! The verdict in a word and in a sentence.

use std::collections::BTreeSet;

use crate::findings::{Findings, Verdict};
use crate::report::Tone;
use crate::report::wording::capitalised;
use crate::words::{list, significant, some_of};
use crate::workflow::PLATFORM;

pub fn badge(findings: &Findings) -> (String, Tone) {
    let (word, tone) = match findings.verdict {
        Verdict::Explained => ("explained", Tone::Note),
        Verdict::NoDiscrepancy if unmet_requirements(findings).is_empty() => ("no discrepancy", Tone::Good),
        Verdict::NoDiscrepancy => ("no discrepancy", Tone::Caution),
        Verdict::Unconfirmed => ("unconfirmed", Tone::Caution),
        Verdict::Inconclusive => ("inconclusive", Tone::Caution),
        Verdict::Failed => ("a run failed", Tone::Bad),
    };
    match findings.passed {
        Some(true) => ("Passed".into(), Tone::Good),
        Some(false) if matches!(findings.verdict, Verdict::NoDiscrepancy | Verdict::Failed) => {
            ("Failed".into(), Tone::Bad)
        }
        Some(false) => (format!("Failed, {word}"), Tone::Bad),
        None => (capitalised(word), tone),
    }
}

pub fn headline(findings: &Findings) -> String {
    let sentence = match findings.verdict {
        Verdict::Explained => explained(findings),
        Verdict::NoDiscrepancy => no_discrepancy(findings),
        Verdict::Unconfirmed => unconfirmed(findings),
        Verdict::Inconclusive => match &findings.reason {
            Some(reason) => format!("cannot tell, because {reason}"),
            None => "cannot tell which updates are at fault".into(),
        },
        Verdict::Failed => failed(findings),
    };
    match findings.passed {
        Some(true) => format!("The gate passed: {sentence}."),
        Some(false) => format!("The gate failed: {sentence}."),
        None => format!("{}.", capitalised(&sentence)),
    }
}

fn explained(findings: &Findings) -> String {
    let kpis = findings.kpis.iter().filter(|kpi| !kpi.within_tolerance).map(|kpi| &kpi.name);
    let signals = findings.signals.iter().filter(|signal| !signal.within_tolerance).map(|signal| &signal.name);
    let moved: BTreeSet<&String> = kpis.chain(signals).collect();
    let what = if moved.is_empty() { "the change".into() } else { format!("the change in {}", some_of(moved, 3)) };
    let modules: Vec<&String> = findings.culprits.iter().filter(|name| *name != PLATFORM).collect();
    let updates = format!("the update{} of {}", if modules.len() == 1 { "" } else { "s" }, some_of(&modules, 6));
    let settings = "the new solver settings (platform)";
    match (modules.len(), findings.culprits.contains(PLATFORM)) {
        (0, false) => format!("the updates together explain {what}"),
        (0, true) => format!("{settings} explain {what}"),
        (1, false) => format!("{updates} explains {what}"),
        (_, false) => format!("{updates} explain {what}"),
        (_, true) => format!("{updates}, with {settings}, explain{} {what}", if modules.len() == 1 { "s" } else { "" }),
    }
}

fn no_discrepancy(findings: &Findings) -> String {
    let checked = match (findings.kpis.is_empty(), findings.signals.is_empty()) {
        (false, false) => "every KPI and signal",
        (true, false) => "every signal",
        (_, true) => "every KPI",
    };
    let intended = findings.kpis.iter().any(|kpi| !kpi.within_tolerance);
    let holds =
        format!("{checked} stays within its tolerance{}", if intended { " or changes as intended" } else { "" });
    match unmet_requirements(findings) {
        unmet if unmet.is_empty() => holds,
        unmet => format!("{holds}, but the requirements on {} are not met", list(unmet)),
    }
}

fn unmet_requirements(findings: &Findings) -> BTreeSet<&String> {
    findings.kpis.iter().filter(|kpi| !kpi.passes()).map(|kpi| &kpi.name).collect()
}

fn unconfirmed(findings: &Findings) -> String {
    if !findings.culprits.is_empty() {
        format!("the evidence points at {}, but no run has confirmed it", some_of(&findings.culprits, 6))
    } else if findings.detectors.iter().any(|finding| finding.calibrated) {
        "the detectors find no module that behaves differently, which does not prove that there is none".into()
    } else {
        "the evidence allows no answer with a known error rate, so no module is named".into()
    }
}

fn failed(findings: &Findings) -> String {
    let Some(failure) = &findings.failure else { return "a simulation failed".into() };
    let version = failure.version;
    let who = match &failure.module {
        Some(module) => format!("the {version} version of {module}"),
        None => format!("the {version} workflow"),
    };
    if failure.module.is_some() && failure.time.is_none() {
        return format!("{who} does not fit the workflow");
    }
    let when = failure.time.map(|time| format!(" at {} s", significant(time, 9))).unwrap_or_default();
    format!("{who} failed{when} in scenario {}", failure.scenario)
}
