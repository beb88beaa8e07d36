//! Variables whose unit has changed since the baseline. A number in the workflow means something in one unit only.
//!
//! Each side is simulated as it is written. Only what is recorded of it may be converted, so that the two compare.

use std::collections::BTreeSet;

use crate::error::StudyError;
use crate::gate::baseline::Baseline;
use crate::table::Kind;
use crate::words;
use crate::workflow::{Measure, Output, Workflow};

/// Brings both sides' outputs into the unit that today's KPIs and tubes are written for, and gives `approved` the
/// warnings. Returns the columns that `approved` now has in today's unit.
pub fn reconcile(
    baseline: &Baseline,
    approved: &mut Workflow,
    today: &mut Workflow,
) -> Result<BTreeSet<String>, StudyError> {
    let (mut converted, mut warnings) = (BTreeSet::new(), follow_settings(baseline, approved, today));
    let as_written = [approved.clone(), today.clone()];
    for old in outputs(approved) {
        let Some(new) = outputs(today).find(|new| new.column == old.column && new.measure.text != old.measure.text)
        else {
            continue;
        };
        if old.measure.text.is_some() && new.measure.text.is_some() && !old.measure.differs_from(&new.measure) {
            continue;
        }
        let change = format!("`{}` was approved in {} and is now in {}", old.column, old.measure, new.measure);
        let is_real = old.port.kind == Kind::Real && new.port.kind == Kind::Real;
        let scales = [old.measure.conversion(&new.measure), new.measure.conversion(&old.measure)];
        let ([Ok(Some(onward)), Ok(Some(back))], true) = (scales, is_real) else {
            warnings.push(format!("{change}; the numbers are compared as they are"));
            continue;
        };
        if let Some(input) = as_written.iter().find_map(|workflow| taker_of_bare_number(workflow, old)) {
            warnings.push(format!("{change}; `{input}` gets it unconverted, so the numbers are compared as they are"));
            continue;
        }
        let readers = baseline.limits.readers(&as_written[1], &old.column, onward);
        let [stale, rewritten, unclear] = [&readers.as_approved, &readers.rewritten, &readers.unclear].map(words::list);
        if !unclear.is_empty() {
            return Err(StudyError::Usage(format!(
                "{change}, and the edited limits of {unclear} could be in either. Give a KPI a new `value` or `unit` too, \
                 and a tube no more than its approved width in the new unit"
            )));
        } else if stale.is_empty() {
            (old.scale, old.measure) = (onward, new.measure.clone());
            converted.insert(old.column.clone());
            warnings.push(format!("{change}; the reference is converted"));
        } else if rewritten.is_empty() {
            (new.scale, new.measure) = (back, old.measure.clone());
            warnings.push(format!(
                "{change}; it is converted back for {stale}, which must be rewritten for the new unit before you approve"
            ));
        } else {
            return Err(StudyError::Usage(format!(
                "{change}. Only {rewritten} has been edited since, and {stale} has not, so there is no one unit to compare \
                 in; rewrite all or none of them for the new unit"
            )));
        }
    }
    approved.warnings = warnings;
    Ok(converted)
}

fn outputs(workflow: &mut Workflow) -> impl Iterator<Item = &mut Output> {
    workflow.modules.iter_mut().flat_map(|module| &mut module.reference.outputs)
}

/// An input that would get another number if `output` were recorded in another unit.
fn taker_of_bare_number(workflow: &Workflow, output: &Output) -> Option<String> {
    workflow.modules.iter().find_map(|module| {
        let mut fed = module.reference.inputs.iter().filter(|input| input.source == output.column);
        fed.find(|input| !input.converts(&output.measure)).map(|input| format!("{}.{}", module.name, input.port.name))
    })
}

/// Lets the approved FMUs read scenario parameters that were rewritten for a new unit. Warns of the inputs, and of the
/// parameters that were not.
fn follow_settings(baseline: &Baseline, approved: &mut Workflow, today: &Workflow) -> Vec<String> {
    let mut warnings = Vec::new();
    for module in &mut approved.modules {
        let (Ok(now), old) = (today.module(&module.name), &mut module.reference) else { continue };
        let new = now.reference.in_units_of(old);
        let mut warn = |name: &str, fate: &str| {
            let tell = |[then, now]: [Measure; 2]| {
                format!("`{}.{name}` was approved in {then} and is now in {now}{fate}", module.name)
            };
            warnings.extend(new.unit_change(name).map(tell));
        };
        let overrides = today.scenarios.iter().flat_map(|scenario| &scenario.parameters);
        let shared: Vec<_> = overrides
            .filter(|change| change.module == module.name && new.unit_change(&change.variable).is_some())
            .collect();
        let as_heir = old.in_units_of(&new);
        let is_rewritten = shared.iter().all(|change| {
            !baseline.sets(change) && change.value.iter().all(|value| as_heir.inherit(&change.variable, value).is_ok())
        });
        let same_number = ", but both sides get the same number";
        for change in &shared {
            warn(&change.variable, if is_rewritten { "; the scenarios' values are read in that" } else { same_number });
        }
        new.parameters.iter().filter(|set| old.parameters.contains(set)).for_each(|(name, _)| warn(name, same_number));
        for input in &new.inputs {
            warn(
                &input.port.name,
                &format!(
                    "; see that `{}` declares its unit, and that no KPI or factor assumes the old one",
                    input.source
                ),
            );
        }
        if is_rewritten && !shared.is_empty() {
            *old = as_heir;
        }
    }
    warnings
}
