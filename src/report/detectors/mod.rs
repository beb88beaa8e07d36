//! The plots and tables of the detectors.

mod dmd;
mod nodyn;
mod p_values;

use super::wording::capitalised;
use super::{Block, Section, Table};
use crate::detect::{Evidence, Finding};
use crate::words::some_of;
use dmd::MOST_NAMES;
use p_values::calibration;

/// Each detector's answer, beside the one that the paper's rule gives.
pub fn overview(findings: &[Finding]) -> Vec<Block> {
    let mut table = Table::new(["Detector", "Behave differently", "The paper's rule"]);
    for finding in findings {
        let answer = match (finding.faulty.is_empty(), finding.calibrated) {
            (true, true) => "none found".into(),
            (true, false) => "cannot tell".into(),
            (false, true) => some_of(&finding.faulty, MOST_NAMES),
            (false, false) => format!("at least {}", some_of(&finding.faulty, MOST_NAMES)),
        };
        let published = match finding.published() {
            Some([]) => "none".into(),
            modules => some_of(modules.unwrap_or_default(), MOST_NAMES),
        };
        table.row([capitalised(&finding.method.to_string()), answer, published].map(Into::into));
    }
    let caution = "The paper's rules have no known error rate and often name an innocent module.";
    let has_rule = findings.iter().any(|finding| finding.published().is_some());
    [table.without_empty_columns().into()].into_iter().chain(has_rule.then(|| caution.into())).collect()
}

/// One section for each detector.
pub fn sections(findings: &[Finding]) -> Vec<Section> {
    let section = |finding: &Finding| {
        let mut section = Section::new(format!("Evidence from {}", finding.method));
        match &finding.evidence {
            Evidence::Nodyn(evidence) => nodyn::describe(&mut section, evidence),
            Evidence::MixedDmd(evidence) => dmd::describe(&mut section, finding, evidence),
            Evidence::Wiring {} => {
                section.push(
                    "Each module's outputs are predicted from its inputs and its previous outputs. If the errors follow \
                     the module's own switch, its versions differ.",
                );
                section.push(calibration(finding));
            }
        }
        section
    };
    findings.iter().map(section).collect()
}
