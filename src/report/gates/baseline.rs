//! What `adioss baseline` says, as JSON and as text.

use serde_json::{Value, json};

use crate::gate::baseline::Approval;
use crate::report::json::merged;
use crate::report::sentences;
use crate::words::{amount, count};

pub fn json(Approval { file, baseline, cost, warnings, .. }: &Approval) -> Value {
    let rest = json!({"cost": cost, "warnings": sentences::warnings(warnings)});
    merged([json!({"file": file}), json!(baseline), rest]).collect()
}

pub fn text(Approval { file, baseline, instabilities, .. }: &Approval) -> String {
    let (modules, scenarios) = (count(baseline.modules.len(), "module"), count(baseline.scenarios.len(), "scenario"));
    let mut text =
        crate::report::convergence::instability(instabilities).map(|caution| caution + "\n").unwrap_or_default();
    text += &format!("Approved {modules} in {scenarios}.\n");
    for (scenario, approved) in &baseline.scenarios {
        for (name, kpi) in &approved.kpis {
            text += &format!("  {scenario}: {name} = {}\n", amount(kpi.value, 10, kpi.unit.as_deref()));
        }
    }
    format!("{text}Commit {file}. The approved FMUs are in the store.")
}
