//! Variables that have another unit in the later release. A number in a workflow means something in one unit only.
//!
//! Each side is simulated as it is written. Only what is recorded of it may be converted, so that the two compare.

use std::collections::BTreeSet;

use crate::error::StudyError;
use crate::findings::{UnitHandling, Warning};
use crate::table::Kind;
use crate::workflow::{Output, Scale, Scenario, Workflow};

/// Given an output in both releases and the scale between them: the KPIs and tubes for which it keeps its earlier
/// unit, or `None` if they are written for the later one.
pub type ApprovedUnit<'a> = dyn Fn([&Output; 2], Scale) -> Result<Option<Vec<String>>, StudyError> + 'a;

/// Brings both sides' outputs into one unit. Returns the columns that `old` now has in the unit of `new`.
pub(super) fn reconcile(
    old: &mut Workflow,
    new: &mut Workflow,
    keeps_unit: &ApprovedUnit,
    warnings: &mut Vec<Warning>,
) -> Result<BTreeSet<String>, StudyError> {
    warnings.extend(settings_in_new_units(old, new));
    let mut converted = BTreeSet::new();
    for [before, after] in changed_outputs(old, new) {
        let (column, units) = (&before.column, Box::new([before.measure.clone(), after.measure.clone()]));
        let warn = |handling| warnings.push(Warning::UnitChanged { variable: column.clone(), units, handling });
        let is_real = before.port.kind == Kind::Real && after.port.kind == Kind::Real;
        let scales = [before.measure.conversion(&after.measure), after.measure.conversion(&before.measure)];
        let ([Ok(Some(onward)), Ok(Some(back))], true) = (scales, is_real) else {
            warn(UnitHandling::Inconvertible);
            continue;
        };
        if let Some(input) = [&*old, &*new].into_iter().find_map(|workflow| unconverting_input(workflow, &before)) {
            warn(UnitHandling::FeedsUnconverted(input));
            continue;
        }
        let ends_on_it = |scenario: &Scenario| scenario.until.iter().any(|until| until.columns().contains(column));
        let mut ends = old.plain_scenarios().zip(new.plain_scenarios()).filter(|(it, _)| ends_on_it(it));
        let has_same_end = ends.any(|(before, after)| before.until == after.until);
        drop(ends);
        match keeps_unit([&before, &after], onward)? {
            Some(readers) => {
                convert(new, &before, back);
                warn(UnitHandling::ConvertedBack(readers));
            }
            None if has_same_end => warn(UnitHandling::FeedsUnconverted("until".into())),
            None => {
                convert(old, &after, onward);
                let ends = old.scenarios.iter_mut().zip(&new.scenarios).filter(|(it, _)| ends_on_it(it));
                ends.for_each(|(before, after)| before.until.clone_from(&after.until));
                converted.insert(column.clone());
                warn(UnitHandling::ReferenceConverted);
            }
        }
    }
    Ok(converted)
}

fn changed_outputs(old: &Workflow, new: &Workflow) -> Vec<[Output; 2]> {
    let mut changed = Vec::new();
    for (before, after) in
        old.modules.iter().filter_map(|it| Some((&it.reference, &new.module(&it.name).ok()?.reference)))
    {
        let now: std::collections::HashMap<&String, &Output> =
            after.outputs.iter().map(|it| (&it.column, it)).collect();
        for (old, &new) in before.outputs.iter().filter_map(|old| Some((old, now.get(&old.column)?))) {
            if old.measure.text.is_some() != new.measure.text.is_some() || old.measure.differs_from(&new.measure) {
                changed.push([old.clone(), new.clone()]);
            }
        }
    }
    changed
}

/// Records the column of `like` in that one's unit.
fn convert(workflow: &mut Workflow, like: &Output, scale: Scale) {
    let outputs = workflow.modules.iter_mut().flat_map(|module| module.reference.outputs.iter_mut());
    outputs.filter(|it| it.column == like.column).for_each(|it| (it.scale, it.measure) = (scale, like.measure.clone()));
}

/// An input that would get another number if `output` were recorded in another unit.
fn unconverting_input(workflow: &Workflow, output: &Output) -> Option<String> {
    workflow.modules.iter().find_map(|module| {
        let mut fed = module.reference.inputs.of_column(&output.column);
        fed.find(|input| !input.converts(&output.measure)).map(|input| format!("{}.{}", module.name, input.port.name))
    })
}

/// The inputs with a new unit, and the parameters that have kept their number in a new unit.
fn settings_in_new_units(old: &Workflow, new: &Workflow) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for (before, module) in old.modules.iter().filter_map(|it| Some((&it.reference, new.module(&it.name).ok()?))) {
        if before.source.digest() == module.reference.source.digest() {
            continue;
        }
        let after = module.reference.in_units_of(before);
        let mut warn = |name: &str, is_kept: &dyn Fn() -> bool, handling| {
            let (variable, units) = (format!("{}.{name}", module.name), after.unit_change(name).filter(|_| is_kept()));
            warnings.extend(units.map(|units| Warning::UnitChanged { variable, units: units.into(), handling }));
        };
        for (earlier, scenario) in old.plain_scenarios().zip(new.plain_scenarios()) {
            for value in scenario.parameters.iter().filter(|value| value.module == module.name) {
                warn(&value.variable, &|| earlier.parameters.contains(value), UnitHandling::ParameterUnconverted);
            }
        }
        for set in &after.parameters {
            warn(&set.0, &|| before.parameter(&set.0) == Some(&set.1), UnitHandling::ParameterUnconverted);
        }
        after.inputs.iter().for_each(|it| warn(&it.port.name, &|| true, UnitHandling::Input(it.source.clone())));
    }
    warnings
}
