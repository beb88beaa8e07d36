//! Findings as test cases: the verdict, then one per KPI and tube in each scenario.

use super::kpis;
use crate::findings::{Findings, Kpi, Verdict};
use crate::report::Check;
use crate::report::wording::signed;
use crate::words::{significant, with_unit};

pub fn all(findings: &Findings, headline: &str) -> Vec<Check> {
    let mut detail = vec![headline.to_owned()];
    if findings.verdict == Verdict::Failed {
        detail.extend(findings.reason.clone());
        detail.extend(findings.failure.iter().flat_map(|failure| failure.log.clone()));
    }
    let detail = detail.join("\n");
    let answered = |passed: bool| Check::new("adioss", "verdict", passed, &detail);
    let verdict = match (findings.passed, findings.verdict) {
        (Some(passed), _) => answered(passed),
        (None, Verdict::Inconclusive | Verdict::Failed) => Check::unanswered("adioss", "verdict", &detail),
        (None, Verdict::NoDiscrepancy) => answered(true),
        (None, Verdict::Explained) => answered(false),
        (None, Verdict::Unconfirmed) if !findings.culprits.is_empty() => answered(false),
        (None, Verdict::Unconfirmed) if findings.detectors.iter().any(|finding| finding.calibrated) => answered(true),
        (None, Verdict::Unconfirmed) => Check::unanswered("adioss", "verdict", &detail),
    };
    let tubes = findings.signals.iter().map(|signal| {
        let detail = format!("{} {}.", signal.name, kpis::tube_result(signal));
        Check::new(&signal.scenario, format!("signal {}", signal.name), signal.within_tolerance, detail)
    });
    [verdict].into_iter().chain(findings.kpis.iter().map(of_kpi)).chain(tubes).collect()
}

pub fn of_kpi(kpi: &Kpi) -> Check {
    let amount = |value: f64| with_unit(signed(value), kpi.unit.as_deref());
    let mut lines = kpis::remarks(kpi, false);
    lines.push(format!(
        "{} went from {} to {}: {}, where ±{} is allowed.",
        kpi.name,
        kpis::value(kpi, kpi.reference),
        kpis::value(kpi, kpi.updated),
        amount(kpi.gap()),
        significant(kpi.limit, 3)
    ));
    lines.extend(kpis::by_size(kpi).into_iter().map(|(name, share)| format!("Share of {name}: {}", amount(share))));
    Check::new(&kpi.scenario, format!("kpi {}", kpi.name), kpi.passes(), lines.join("\n"))
}
