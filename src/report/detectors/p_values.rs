//! A detector's p-values, by module.

use crate::detect::{Finding, SIGNIFICANCE, level};
use crate::report::Block;
use crate::report::chart::{Bar, Bars, Ink};
use crate::words::significant;

/// The p-values from redrawing the schedule, or that there are none.
pub fn calibration(finding: &Finding) -> Block {
    if !finding.calibrated {
        return "It was not calibrated, so it names no module.".into();
    }
    let row = |(module, p_value): (&String, &f64)| {
        let ink = if finding.faulty.contains(module) { Ink::Dark } else { Ink::Grey };
        let label = format!("p = {}", significant(*p_value, 2));
        (module.clone(), vec![Bar { label, ..Bar::new(0.0 - p_value.log10(), ink) }])
    };
    let bars = Bars {
        x_label: "strength of the evidence, −log₁₀ p".into(),
        rows: finding.p_values.iter().map(row).collect(),
        legend: vec![("named".into(), Ink::Dark), ("not named".into(), Ink::Grey)],
        marker: Some(("named from here on".into(), -level(finding.p_values.len()).log10())),
        narrow: false,
    };
    bars.figure("Evidence against each module")
        .note(format!(
            "p is the share of redrawn schedules that fit the errors as well as the real one. The chance of naming any \
         innocent module is at most {} %.",
            100.0 * SIGNIFICANCE
        ))
        .into()
}
