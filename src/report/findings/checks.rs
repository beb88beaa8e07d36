//! Findings as test cases: the verdict, then one per KPI and tube in each scenario.

use super::kpis;
use super::rows::KpiRow;
use super::view::View;
use crate::findings::Answer;
use crate::report::JunitCase;
use crate::report::wording::signed;
use crate::words::{significant, with_unit};

pub fn all(view: &View, headline: &str) -> Vec<JunitCase> {
    let mut detail = vec![headline.to_owned()];
    if let Some(failure) = view.failure() {
        detail.extend(view.reason().into_iter().chain(failure.log));
    }
    let passed = view.passed().or(match &view.answer {
        Answer::NoDiscrepancy => Some(true),
        answer if !answer.named().is_empty() => Some(false),
        Answer::Unconfirmed { .. } if view.detectors.iter().any(|finding| finding.calibrated) => Some(true),
        _ => None,
    });
    let verdict = match passed {
        Some(passed) => JunitCase::new("adioss", "verdict", passed, detail.join("\n")),
        None => JunitCase::unanswered("adioss", "verdict", detail.join("\n")),
    };
    let tubes = view.tubes.iter().map(|signal| {
        let detail = format!("{} {}.", signal.name, kpis::tube_result(signal));
        JunitCase::new(&signal.scenario, format!("signal {}", signal.name), signal.within_tolerance, detail)
    });
    [verdict].into_iter().chain(view.kpis.iter().map(of_kpi)).chain(tubes).collect()
}

pub fn of_kpi(kpi: &KpiRow) -> JunitCase {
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
    JunitCase::new(&kpi.scenario, format!("kpi {}", kpi.name), kpi.passes(), lines.join("\n"))
}
