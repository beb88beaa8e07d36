//! Variables whose unit has changed since the baseline. A number in the workflow means something in one unit only.
//!
//! Each side is simulated as it is written. Only what is recorded of it may be converted, so that the two compare.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::error::StudyError;
use crate::findings::{UnitHandling, Warning};
use crate::gate::baseline::Baseline;
use crate::table::Kind;
use crate::words;
use crate::workflow::{Output, Workflow};

/// Brings both sides' outputs into the unit that today's KPIs, tubes and `until` are written for.
/// Returns the columns that `approved` now has in today's unit.
pub fn reconcile(
    baseline: &Baseline,
    approved: &mut Workflow,
    today: &mut Workflow,
    warnings: &mut Vec<Warning>,
) -> Result<BTreeSet<String>, StudyError> {
    warnings.extend(follow_settings(baseline, approved, today));
    let mut converted = BTreeSet::new();
    let as_written = [approved.clone(), today.clone()];
    for old in outputs(approved) {
        let differs = |new: &Output| new.measure.text != old.measure.text || old.measure.is_redefined_by(&new.measure);
        let Some(new) = outputs(today).find(|new| new.column == old.column && differs(new)) else {
            continue;
        };
        if old.measure.text.is_some() && new.measure.text.is_some() && !old.measure.differs_from(&new.measure) {
            continue;
        }
        let change = format!("`{}` was approved in {} and is now in {}", old.column, old.measure, new.measure);
        let (variable, units) = (old.column.clone(), Box::new([old.measure.clone(), new.measure.clone()]));
        let warn = |handling| warnings.push(Warning::UnitChanged { variable, units, handling });
        let is_real = old.port.kind == Kind::Real && new.port.kind == Kind::Real;
        let scales = [old.measure.conversion(&new.measure), new.measure.conversion(&old.measure)];
        let ([Ok(Some(onward)), Ok(Some(back))], true) = (scales, is_real) else {
            warn(UnitHandling::Inconvertible);
            continue;
        };
        if let Some(input) = as_written.iter().find_map(|workflow| unconverting_input(workflow, old)) {
            warn(UnitHandling::FeedsUnconverted(input));
            continue;
        }
        let mut readers = baseline.limits.readers(&as_written[1], &old.column, onward);
        let ends = as_written[1].scenarios.iter().filter_map(|scenario| scenario.until.as_ref());
        for until in ends.filter(|until| until.columns().contains(&old.column)).map(ToString::to_string).unique() {
            let group = if baseline.ends_on(&until) { &mut readers.as_approved } else { &mut readers.rewritten };
            group.push(format!("`until: {until}`"));
        }
        let [stale, rewritten, unclear] = [&readers.as_approved, &readers.rewritten, &readers.unclear].map(words::list);
        if !unclear.is_empty() {
            return Err(StudyError::Usage(format!(
                "{change}, and the edited limits of {unclear} could be in either. Give a KPI a new `value` or `unit` too, \
                 and a tube no more than its approved width in the new unit"
            )));
        } else if stale.is_empty() {
            (old.scale, old.measure) = (onward, new.measure.clone());
            converted.insert(old.column.clone());
            warn(UnitHandling::ReferenceConverted);
        } else if rewritten.is_empty() {
            (new.scale, new.measure) = (back, old.measure.clone());
            warn(UnitHandling::ConvertedBack(readers.as_approved));
        } else {
            return Err(StudyError::Usage(format!(
                "{change}. Only {rewritten} has been edited since, and {stale} has not, so there is no one unit to compare \
                 in; rewrite all or none of them for the new unit"
            )));
        }
    }
    Ok(converted)
}

fn outputs(workflow: &mut Workflow) -> impl Iterator<Item = &mut Output> {
    workflow.modules.iter_mut().flat_map(|module| &mut module.reference.outputs)
}

/// An input that would get another number if `output` were recorded in another unit.
fn unconverting_input(workflow: &Workflow, output: &Output) -> Option<String> {
    workflow.modules.iter().find_map(|module| {
        let mut fed = module.reference.inputs.iter().filter(|input| input.source == output.column);
        fed.find(|input| !input.converts(&output.measure)).map(|input| format!("{}.{}", module.name, input.port.name))
    })
}

/// Lets the approved FMUs read scenario parameters that were rewritten for a new unit. Warns of the inputs, and of the
/// parameters that were not.
fn follow_settings(baseline: &Baseline, approved: &mut Workflow, today: &Workflow) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for module in &mut approved.modules {
        let (Ok(now), old) = (today.module(&module.name), &mut module.reference) else { continue };
        let new = now.reference.in_units_of(old);
        let mut warn = |name: &str, handling| {
            let variable = format!("{}.{name}", module.name);
            warnings.extend(new.unit_change(name).map(|units| Warning::UnitChanged {
                variable,
                units: units.into(),
                handling,
            }));
        };
        let overrides = today.scenarios.iter().flat_map(|scenario| &scenario.parameters);
        let shared: Vec<_> = overrides
            .filter(|change| change.module == module.name && new.unit_change(&change.variable).is_some())
            .collect();
        let old_in_new_units = old.in_units_of(&new);
        let is_rewritten = shared.iter().all(|change| {
            !baseline.sets(change)
                && change.value.iter().all(|value| old_in_new_units.inherit(&change.variable, value).is_ok())
        });
        let handling = if is_rewritten { UnitHandling::ParameterInNewUnit } else { UnitHandling::ParameterUnconverted };
        shared.iter().for_each(|change| warn(&change.variable, handling.clone()));
        let kept = new.parameters.iter().filter(|set| old.parameters.contains(set));
        kept.for_each(|(name, _)| warn(name, UnitHandling::ParameterUnconverted));
        new.inputs.iter().for_each(|input| warn(&input.port.name, UnitHandling::Input(input.source.clone())));
        if is_rewritten && !shared.is_empty() {
            *old = old_in_new_units;
        }
    }
    warnings
}
