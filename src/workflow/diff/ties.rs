//! Finds the changes that cannot stand apart, so that every set of groups has all that its connections read.

use super::Found;
use crate::table::{INPUTS, Kind, owner};
use crate::workflow::time::{Grid, Rate};
use crate::workflow::{Input, Mix, Module, Output, PLATFORM, Scenario, Side, Until, Workflow};

pub(super) fn add(workflow: &Workflow, found: &mut Found) {
    let all: Mix = found.changes.keys().cloned().collect();
    let mix = |side| if side == Side::Updated { all.clone() } else { Mix::new() };
    for side in [Side::Reference, Side::Updated] {
        let (own, other) = (mix(side), mix(side.other()));
        let other_step = workflow.platform_in(&other).step;
        for module in workflow.modules_in(&own) {
            let version = module.version(side);
            for input in version.inputs.iter().filter(|input| input.when.as_ref().is_none_or(|it| it.side == side)) {
                let holder = input.when.as_ref().map_or(module.change(), |when| &when.change);
                removers(workflow, &input.source, Some(input), side, &other).for_each(|it| found.tie(holder, it));
            }
            // A clock and the inputs that belong to it are rewired together.
            let description = version.source.description();
            for input in &version.inputs {
                let Some((when, (variable, _))) =
                    input.when.as_ref().zip(description.locate(&input.port.name, &version.parameters))
                else {
                    continue;
                };
                let is_its_clock =
                    |it: &&Input| variable.clocks.iter().any(|&at| description.variables[at].name == it.port.name);
                let clocks = version.inputs.iter().filter(is_its_clock).flat_map(|clock| &clock.when);
                clocks.for_each(|other| found.tie(&when.change, &other.change));
            }
            if Rate::of(version.step, other_step).is_none() {
                found.tie(module.change(), PLATFORM);
            }
        }
        for scenario in workflow.plain_scenarios() {
            let (Some((change, _)), course) = (scenario.revision.as_deref(), scenario.course(&own)) else { continue };
            for column in course.until.iter().flat_map(Until::columns) {
                let removers = removers(workflow, &column, None, side, &other).filter(|_| !column.starts_with(INPUTS));
                removers.for_each(|remover| found.tie(change, remover));
            }
            if Grid::new(course.start, course.stop, other_step).is_err() {
                found.tie(change, PLATFORM);
            }
        }
    }
}

/// The changes on whose other side `column` is missing, or does not fit `input`.
fn removers<'a>(
    workflow: &'a Workflow,
    column: &str,
    input: Option<&Input>,
    side: Side,
    other: &Mix,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let fits = |output: &Output| {
        let takes_kind = |input: &Input| {
            input.port.kind == output.port.kind || { input.port.kind == Kind::Real && output.port.kind != Kind::Text }
        };
        input.is_none_or(|input| takes_kind(input) && input.conversion(&output.measure).is_ok())
    };
    let module = workflow.module(owner(column)).ok().filter(|module| {
        let mut outputs = module.version(side.other()).outputs.of_column(column);
        let is_as_before = |output: &Output| module.version(side).outputs.of_column(column).any(|own| own == output);
        module.only_in.is_some() || !outputs.any(|output| is_as_before(output) || fits(output))
    });
    let lacks_it = |scenario: &&Scenario| {
        let course = scenario.course(other);
        course.wider.as_ref().or(course.inputs.as_ref()).is_none_or(|inputs| inputs.column(column).is_none())
    };
    let tables = workflow.plain_scenarios().filter(|_| column.starts_with(INPUTS)).filter(lacks_it);
    let tables = tables.filter_map(|scenario| Some(scenario.revision.as_deref()?.0.as_str()));
    module.map(Module::change).into_iter().chain(tables).collect::<Vec<_>>().into_iter()
}
