//! The report of `adioss accept`.

use crate::gate::accept::{Acceptance, Check, Verdict};
use crate::report::findings::{checks, curves, kpis, modules, summary};
use crate::report::wording::{capitalised, differ};
use crate::report::{self, Block, Cell, Page, Report, ReportError, Section, Table, Tone};
use crate::words::{count, list};

impl Report {
    pub fn of_acceptance(acceptance: &Acceptance) -> Result<Self, ReportError> {
        let is_accepted = acceptance.verdict == Verdict::Accepted;
        let has_warnings = acceptance.checks.iter().any(|check| !check.passed);
        let page = Page {
            title: "Supplier acceptance".into(),
            subject: format!("{} in {}", acceptance.module, acceptance.workflow),
            verdict: if is_accepted { "Accepted" } else { "Rejected" }.into(),
            tone: match (is_accepted, has_warnings) {
                (true, false) => Tone::Good,
                (true, true) => Tone::Caution,
                (false, _) => Tone::Bad,
            },
            headline: headline(acceptance),
            summary: summary(acceptance),
            warnings: acceptance.warnings.clone(),
            sections: vec![
                all_checks(acceptance),
                closed_loop(acceptance),
                replays(acceptance),
                curves::section(&acceptance.curves, &acceptance.kpis, &acceptance.signals),
                files(acceptance),
            ],
        };
        let cases = acceptance.checks.iter().map(test_case).chain(acceptance.kpis.iter().map(checks::of_kpi));
        Self::new(acceptance, page, cases.collect())
    }
}

fn headline(acceptance: &Acceptance) -> String {
    let names = |pick: fn(&Check) -> bool| -> Vec<&str> {
        acceptance.checks.iter().filter(|check| pick(check)).map(|check| check.name.word()).collect()
    };
    let (failed, unmade, warned) =
        (names(|check| check.rejects() && check.made), names(Check::rejects), names(|check| !check.passed));
    let checks = |names: Vec<&str>| format!("the check{} {}", if names.len() == 1 { "" } else { "s" }, list(names));
    let outcome = if !failed.is_empty() {
        format!("rejected: it fails {}", checks(failed))
    } else if !unmade.is_empty() {
        format!("rejected: {} could not be made", checks(unmade))
    } else if !warned.is_empty() {
        format!("accepted, with a warning from {}", checks(warned))
    } else {
        format!("accepted: it passes all {}", count(acceptance.checks.len(), "check"))
    };
    format!("The new FMU for {} is {outcome}.", acceptance.module)
}

fn result(check: &Check) -> Cell {
    match check {
        Check { passed: true, .. } => Cell::badge("passed", Tone::Good),
        Check { made: false, .. } => Cell::badge("not checked", Tone::Quiet),
        _ if check.rejects() => Cell::badge("failed", Tone::Bad),
        _ => Cell::badge("warning", Tone::Caution),
    }
}

fn summary(acceptance: &Acceptance) -> Vec<Block> {
    let mut blocks = Vec::new();
    let (mut faults, unmade): (Vec<&Check>, Vec<&Check>) =
        acceptance.checks.iter().filter(|check| !check.passed).partition(|check| check.made);
    faults.sort_by_key(|check| !check.rejects());
    let fault = |check: &&Check| format!("{} ({}): {}.", check.name.word(), result(check).text, check.detail);
    let mut lines: Vec<String> = faults.iter().map(fault).collect();
    for alike in unmade.chunk_by(|one, other| one.detail == other.detail) {
        lines.push(format!("{}: {}.", list(alike.iter().map(|check| check.name.word())), alike[0].detail));
    }
    blocks.extend((!lines.is_empty()).then_some(Block::List(lines)));

    let passed: Vec<&str> =
        acceptance.checks.iter().filter(|check| check.passed).map(|check| check.name.word()).collect();
    let skipped: Vec<&str> = acceptance.skipped.iter().map(|name| name.word()).collect();
    let groups = [("Passed", passed), ("Skipped, as the workflow asks", skipped)];
    let groups = groups.into_iter().filter(|(_, names)| !names.is_empty());
    blocks.extend(groups.map(|(label, names)| format!("{label}: {}.", list(names)).into()));
    blocks.extend(acceptance.bundle.as_ref().map(|folder| format!("For the supplier: {folder}").into()));
    blocks.extend((!acceptance.tables.is_empty()).then(|| summary::cost(acceptance.cost).into()));
    blocks
}

fn all_checks(acceptance: &Acceptance) -> Section {
    let mut table = Table::new(["Check", "Result", "Detail"]);
    for check in &acceptance.checks {
        table.row([check.name.word().into(), result(check), format!("{}.", check.detail).into()]);
    }
    Section { title: "Checks".into(), blocks: vec![table.into()] }
}

fn closed_loop(Acceptance { kpis, signals, .. }: &Acceptance) -> Section {
    let several = differ(kpis.iter().map(|kpi| &kpi.scenario).chain(signals.iter().map(|signal| &signal.scenario)));
    let mut section = Section::new("In the whole workflow");
    if !kpis.is_empty() {
        section.push(kpis::table(&kpis.iter().collect::<Vec<_>>(), several));
    }
    let remarks: Vec<String> = kpis.iter().flat_map(|kpi| kpis::remarks(kpi, several)).collect();
    section.blocks.extend((!remarks.is_empty()).then_some(Block::List(remarks)));
    if !signals.is_empty() {
        section.push(kpis::tubes(signals, several));
    }
    section
}

fn replays(acceptance: &Acceptance) -> Section {
    let mut section = Section::new("On the same inputs");
    for replayed in &acceptance.replays {
        section.push(Block::Heading(format!("Scenario {}", replayed.scenario)));
        section.blocks.extend(modules::onset(&replayed.behaviour).map(|onset| format!("{onset}.").into()));
        section.push(modules::divergences(&replayed.behaviour));
    }
    section
}

fn files(acceptance: &Acceptance) -> Section {
    let mut section = Section::new("Files");
    let mut table = Table::new(["Version", "File and its BLAKE3 hash"]);
    for (version, file) in [("reference", &acceptance.reference), ("candidate", &acceptance.candidate)] {
        file.iter().for_each(|file| table.row([version.into(), Cell::code(format!("{}\n{}", file.path, file.hash))]));
    }
    section.push(table);
    let facts =
        [("owner", acceptance.owner.clone().unwrap_or_default()), ("what changed", acceptance.changes.join("\n"))];
    let facts = facts.into_iter().filter(|(_, value)| !value.is_empty());
    section.push(Block::Facts(facts.map(|(label, value)| (capitalised(label), value)).collect()));
    section
}

/// A CI server shows a failure or an error exactly when the delivery is rejected.
fn test_case(check: &Check) -> report::Check {
    let (suite, name, detail) = ("acceptance", check.name.word(), check.detail.as_str());
    match check {
        Check { passed: false, .. } if !check.rejects() => {
            report::Check::skipped(suite, name, format!("warning: {detail}"))
        }
        Check { made: false, .. } => report::Check::unanswered(suite, name, detail),
        Check { passed, .. } => report::Check::new(suite, name, *passed, detail),
    }
}
