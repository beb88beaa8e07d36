//! Variables whose unit has changed since the baseline. A limit means something in one unit only.

use std::collections::BTreeSet;

use crate::study::StudyError;
use crate::study::baseline::Baseline;
use crate::table::Kind;
use crate::words;
use crate::workflow::{Output, Version, Workflow};

/// Brings both sides' outputs into the unit that today's KPIs and tubes are written for, and gives `approved` the
/// warnings. Returns the columns that `approved` now has in today's unit.
pub fn reconcile(
    baseline: &Baseline,
    approved: &mut Workflow,
    today: &mut Workflow,
) -> Result<BTreeSet<String>, StudyError> {
    let (mut converted, mut warnings, as_written) =
        (BTreeSet::new(), misread_parameters(approved, today), today.clone());
    for old in outputs(approved) {
        let Some(new) = outputs(today).find(|new| new.column == old.column && new.measure.text != old.measure.text)
        else {
            continue;
        };
        let change = format!("`{}` was approved in {} and is now in {}", old.column, old.measure, new.measure);
        if old.measure.text.is_some() && new.measure.text.is_some() && !old.measure.differs_from(&new.measure) {
            continue;
        }
        let readers = baseline.limits.readers(&as_written, &old.column);
        let [stale, rewritten, unclear] = [&readers.as_approved, &readers.rewritten, &readers.unclear].map(words::list);
        if !unclear.is_empty() && old.measure.conversion(&new.measure).is_ok_and(|scale| scale.is_some()) {
            return Err(StudyError::Usage(format!(
                "{change}. The limits of {unclear} have been edited, but neither `value` nor `unit`, so they could be in \
                 either; rewrite one of those for the new unit too"
            )));
        } else if stale.is_empty() && convert(old, new) {
            converted.insert(old.column.clone());
            warnings.push(format!("{change}; the reference is converted"));
        } else if !convert(new, old) {
            warnings.push(format!("{change}; the numbers are compared as they are"));
        } else if rewritten.is_empty() {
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

/// Records `output` in the unit of `target`, if that can be done.
fn convert(output: &mut Output, target: &Output) -> bool {
    let scale = output.measure.conversion(&target.measure).ok().flatten().filter(|_| output.port.kind == Kind::Real);
    scale.map(|scale| (output.scale, output.measure) = (scale, target.measure.clone())).is_some()
}

/// Today's FMU gets today's numbers as they are written, which may have been meant for the approved one.
fn misread_parameters(approved: &Workflow, today: &Workflow) -> Vec<String> {
    let mut warnings = Vec::new();
    for (old, module) in
        today.modules.iter().filter_map(|module| Some((&approved.module(&module.name).ok()?.reference, module)))
    {
        let new = Version { predecessor: Some(old.fmu.clone()), ..module.reference.clone() };
        let unedited = new.parameters.iter().filter(|set| old.parameters.contains(set)).map(|(name, _)| name);
        let scenarios = today.scenarios.iter().flat_map(|scenario| &scenario.parameters);
        let shared = scenarios.filter(|change| change.module == module.name).map(|change| &change.variable);
        for name in unedited.chain(shared) {
            warnings.extend(new.unit_change(name).map(|[then, now]| {
                format!(
                    "`{}.{name}` was approved in {then} and is now in {now}, but both sides get the same number",
                    module.name
                )
            }));
        }
    }
    warnings
}
