//! The report of `adioss accept`.

use serde_json::{Value, json};

use super::details::{brief, detail, fault};
use crate::findings::Answer;
use crate::gate::accept::{Acceptance, Check, CheckResult, Decision};
use crate::gate::regress::History;
use crate::report::findings::colours::Colours;
use crate::report::findings::ranking::Ranking;
use crate::report::findings::rows::{self, KpiRow, TubeRow};
use crate::report::findings::{checks, details, kpis, modules, overview};
use crate::report::json::{FORMAT, object, objects, word};
use crate::report::wording::{capitalised, cost};
use crate::report::{Block, Cell, JunitCase, Page, Report, ReportError, Section, Table, Tone, scatter, sentences};
use crate::words::{count, list};

impl Report {
    pub fn of_acceptance(acceptance: &Acceptance) -> Result<Self, ReportError> {
        let comparisons = acceptance.pairs.iter().flat_map(|pair| &pair.result);
        let (kpis, tubes) = rows::of(comparisons, &Answer::NoDiscrepancy, &[], &acceptance.scatter, &History::new());
        let is_accepted = acceptance.is_accepted();
        let has_warnings = acceptance.checks.iter().any(Check::objects);
        let (notes, warnings) = sentences::split_for_gate(&acceptance.warnings);
        let (ranking, colours) = (&Ranking::new(&kpis, &tubes), &Colours::new([&acceptance.module], &[]));
        let is_complete = acceptance.pairs.iter().all(|pair| pair.result.is_ok());
        let mut advice =
            if ranking.needs_matrix() { overview::remarks(ranking) } else { intentions(&kpis, acceptance) };
        advice.extend(scatter::advice(&kpis, &tubes, acceptance.pairs.len() > 1).into_iter().take(Ranking::FEW));
        let matrix = if ranking.needs_matrix() { overview::results(ranking, colours) } else { Vec::new() };
        let [results, curves] = details(ranking, &acceptance.plotted, colours);
        let mut sections =
            vec![all_checks(acceptance), results, replays(acceptance, ranking), curves, files(acceptance)];
        if ranking.needs_matrix() {
            sections.swap(0, 1);
        }
        let page = Page {
            title: "Supplier acceptance".into(),
            subject: acceptance
                .workflow
                .iter()
                .fold(acceptance.module.clone(), |module, file| format!("{module} in {file}")),
            verdict: capitalised(verdict(acceptance)),
            tone: match (is_accepted, has_warnings) {
                (true, false) => Tone::Good,
                (true, true) => Tone::Caution,
                (false, _) if acceptance.doubt.is_some() => Tone::Caution,
                (false, _) => Tone::Bad,
            },
            headline: headline(acceptance),
            summary: [overview::opening(ranking, is_complete), notes, matrix, summary(acceptance, advice)].concat(),
            warnings,
            sections,
        };
        let cases = acceptance.checks.iter().map(|check| test_case(check, detail(check, acceptance)));
        let cases = cases.chain(kpis.iter().map(checks::of_kpi)).collect();
        Self::new(&json(acceptance, &kpis, &tubes, &sentences::warnings(&acceptance.warnings)), page, cases)
    }
}

/// A KPI that an `expect` lets through must not pass in silence.
fn intentions(rows: &[KpiRow], acceptance: &Acceptance) -> Vec<String> {
    rows.iter().filter_map(|kpi| kpis::intent_remark(kpi, acceptance.pairs.len() > 1)).collect()
}

fn verdict(acceptance: &Acceptance) -> &'static str {
    match acceptance.decision() {
        Decision::Accepted => "accepted",
        Decision::Rejected => "rejected",
        Decision::Inconclusive => "inconclusive",
    }
}

fn json(acceptance: &Acceptance, kpis: &[KpiRow], tubes: &[TubeRow], warnings: &[String]) -> Value {
    let checks = acceptance.checks.iter().map(|check| {
        let (passed, detail, made) = (check.passed(), detail(check, acceptance), check.was_made());
        json!({"name": check.name, "passed": passed, "detail": detail, "made": made, "applies": check.applies(), "level": check.level})
    });
    let report = json!({
        "format": FORMAT,
        "verdict": verdict(acceptance),
        "reason": acceptance.doubt.as_ref().map(sentences::reason),
        "date": acceptance.date,
        "checks": checks.collect::<Value>(),
        "skipped": acceptance.skipped,
        "kpis": objects(kpis),
        "signals": objects(tubes),
        "workflow": acceptance.workflow,
        "module": acceptance.module,
        "owner": acceptance.owner,
        "reference": acceptance.reference,
        "candidate": acceptance.candidate,
        "changes": acceptance.changes,
        "replays": acceptance.replays,
        "bundle": acceptance.bundle,
        "cost": acceptance.cost,
        "warnings": warnings,
    });
    object([report], &["kpis", "candidate", "warnings"])
}

fn headline(acceptance: &Acceptance) -> String {
    let names = |pick: fn(&Check) -> bool| -> Vec<String> {
        acceptance.checks.iter().filter(|check| pick(check)).map(|check| word(check.name)).collect()
    };
    let faults = |pick: fn(&Check) -> bool| -> Vec<&str> {
        acceptance.checks.iter().filter(|check| pick(check) && check.was_made()).map(fault).collect()
    };
    let (failed, warned) = (faults(Check::rejects), faults(Check::objects));
    let outcome = if let Some(doubt) = &acceptance.doubt {
        format!("neither accepted nor rejected: {}", sentences::reason(doubt))
    } else if !failed.is_empty() {
        format!("rejected: it {}", list(failed))
    } else if !names(Check::rejects).is_empty() {
        format!("rejected: {} could not be made", count(names(Check::rejects).len(), "required check"))
    } else if !warned.is_empty() {
        format!("accepted, although it {}", list(warned))
    } else if !names(Check::objects).is_empty() {
        format!("accepted, although {} could not be made", count(names(Check::objects).len(), "check"))
    } else {
        format!("accepted: it passes all {}", count(names(Check::passed).len(), "check"))
    };
    format!("The new FMU for {} is {outcome}.", acceptance.module)
}

fn result(check: &Check) -> Cell {
    match check.result() {
        CheckResult::Passed => Cell::badge("passed", Tone::Good),
        CheckResult::NotApplicable => Cell::badge("does not apply", Tone::Quiet),
        CheckResult::NotMade => Cell::badge("not checked", Tone::Quiet),
        CheckResult::Failed => Cell::badge("failed", Tone::Bad),
        CheckResult::Warning => Cell::badge("warning", Tone::Caution),
    }
}

fn summary(acceptance: &Acceptance, advice: Vec<String>) -> Vec<Block> {
    let (mut faults, unmade): (Vec<&Check>, Vec<&Check>) =
        acceptance.checks.iter().filter(|check| check.objects()).partition(|check| check.was_made());
    faults.sort_by_key(|check| !check.rejects());
    let line = |check: &&Check| format!("{} ({}): {}.", word(check.name), result(check).text, brief(check, acceptance));
    let mut lines: Vec<String> = faults.iter().map(line).collect();
    for alike in unmade.chunk_by(|one, other| detail(one, acceptance) == detail(other, acceptance)) {
        lines.push(format!("{}: {}.", list(alike.iter().map(|check| word(check.name))), detail(alike[0], acceptance)));
    }
    lines.extend(advice);
    let mut blocks = vec![Block::List(lines)];

    let passed: Vec<String> =
        acceptance.checks.iter().filter(|check| check.passed()).map(|check| word(check.name)).collect();
    let skipped: Vec<String> = acceptance.skipped.iter().map(word).collect();
    let inapplicable =
        acceptance.checks.iter().filter(|check| !check.applies()).map(|check| word(check.name)).collect();
    let groups = [("Passed", passed), ("Not applicable", inapplicable), ("Skipped, as the workflow asks", skipped)];
    let groups = groups.into_iter().filter(|(_, names)| !names.is_empty());
    blocks.extend(groups.map(|(label, names)| format!("{label}: {}.", list(names)).into()));
    let file = acceptance
        .candidate
        .iter()
        .map(|file| format!("Checked at {}: {}, with the BLAKE3 hash {}.", acceptance.date, file.path, file.hash));
    blocks.extend(file.map(Block::from));
    blocks.extend(acceptance.bundle.as_ref().map(|folder| format!("For the supplier: {folder}").into()));
    blocks.extend((!acceptance.pairs.is_empty()).then(|| cost(acceptance.cost).into()));
    blocks
}

fn all_checks(acceptance: &Acceptance) -> Section {
    let mut table = Table::new(["Check", "Result", "Detail"]);
    for check in &acceptance.checks {
        table.row([word(check.name).into(), result(check), format!("{}.", detail(check, acceptance)).into()]);
    }
    Section { title: "Checks".into(), blocks: vec![table.into()] }
}

fn replays(acceptance: &Acceptance, ranking: &Ranking) -> Section {
    const MOST_OPEN: usize = 2;
    const MOST_SCENARIOS: usize = 30;
    let mut replays: Vec<_> = acceptance.replays.iter().collect();
    replays.sort_by_key(|replayed| ranking.place(&replayed.scenario));
    let (mut section, mut folded) = (Section::new("On the same inputs"), Vec::new());
    for (index, replayed) in replays.iter().take(MOST_SCENARIOS).enumerate() {
        let blocks = if index < MOST_OPEN { &mut section.blocks } else { &mut folded };
        blocks.push(Block::Heading(format!("Scenario {}", replayed.scenario)));
        blocks.extend(modules::onset(&replayed.behaviour).map(|onset| format!("{onset}.").into()));
        blocks.push(modules::divergences(&replayed.behaviour).into());
    }
    if replays.len() > MOST_SCENARIOS {
        folded.push("report.json has the other scenarios.".into());
    }
    section.push(Block::Folded(count(replays.len().saturating_sub(MOST_OPEN), "more scenario"), folded));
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
        [("Owner", acceptance.owner.clone().unwrap_or_default()), ("What changed", acceptance.changes.join("\n"))];
    let facts = facts.into_iter().filter(|(_, value)| !value.is_empty());
    section.push(Block::Facts(facts.map(|(label, value)| (label.into(), value)).collect()));
    section
}

/// A CI server shows a failure or an error exactly when the delivery is rejected.
fn test_case(check: &Check, detail: String) -> JunitCase {
    let (suite, name) = ("acceptance", word(check.name));
    match (check.rejects(), check.was_made()) {
        _ if !check.applies() => JunitCase::skipped(suite, name, detail),
        (false, _) if !check.passed() => JunitCase::skipped(suite, name, format!("warning: {detail}")),
        (_, false) => JunitCase::unanswered(suite, name, detail),
        _ => JunitCase::new(suite, name, check.passed(), detail),
    }
}
