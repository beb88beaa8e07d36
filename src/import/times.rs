//! Chooses the start, the stop and the steps of a draft.

use super::draft::{Draft, ModuleDraft};
use crate::fmu::{Capabilities, Experiment, Interface};
use crate::words::significant;
use crate::workflow::time::Seconds;

const DEFAULT_SPAN: f64 = 10.0;
const SHORTEST_SPAN: f64 = 1e-15;
/// How many of the workflow's steps may be needed to make the shortest fixed step.
const MAX_SUBDIVISION: u64 = 100;

/// Takes the source's times where it has them, and else the FMUs'. Every stop is a whole number of steps.
pub fn choose(draft: &mut Draft) {
    let given = draft.experiment;
    let start = start(draft);
    let is_usable = |stop: &f64| stop - start.value() >= SHORTEST_SPAN && Seconds::meant_by(*stop).is_some();
    let longest_table = draft.scenarios.iter().filter_map(|scenario| scenario.end).map(Seconds::value).reduce(f64::max);
    let asked = given.stop.or(longest_table).filter(is_usable);
    let stop = asked.or(defaults(draft, |own| own.stop).filter(is_usable).reduce(f64::max));
    let stop = stop.unwrap_or(start.value() + DEFAULT_SPAN);
    let span = stop - start.value();
    let given_step = given.step.filter(|step| *step <= span).and_then(Seconds::meant_by);
    let step = given_step.or_else(|| guess_step(draft, span)).unwrap_or_default();
    let on_grid = |stop: f64| {
        let steps = ((stop - start.value()) / step.value() + 1e-9).floor().max(1.0);
        start.after(steps as u64, step).unwrap_or(start)
    };

    (draft.start, draft.stop, draft.step) = (start, on_grid(stop), step);
    draft.scenarios.iter_mut().for_each(|scenario| scenario.end = scenario.end.map(|end| on_grid(end.value())));
    if asked.is_none() || given.stop.is_some_and(|given| Seconds::meant_by(given) != Some(draft.stop)) {
        draft.notes.push(format!("the stop time of {} s is a guess; set the one that you need", draft.stop));
    }
    if given_step.is_some() {
        return;
    }
    let mut has_fixed_step = false;
    for module in &mut draft.modules {
        let Some(own) = fixed_step(module) else { continue };
        match own.whole_multiple_of(step) {
            Some(rows) => (has_fixed_step, module.step) = (true, (rows > 1).then_some(own)),
            None => draft.notes.push(format!("{} asks for a fixed step of {own} s, which fits no other", module.name)),
        }
    }
    draft.notes.push(if has_fixed_step {
        format!("the step of {step} s is a guess that fits the FMUs with a fixed step")
    } else {
        format!("the step of {step} s is a guess; halve it once to see that the results hold")
    });
}

/// The source's start time, or else the latest of the FMUs'.
pub fn start(draft: &Draft) -> Seconds {
    let latest = draft.experiment.start.or(defaults(draft, |own| own.start).reduce(f64::max));
    latest.and_then(Seconds::meant_by).unwrap_or_default()
}

/// One part of each FMU's default experiment.
fn defaults(draft: &Draft, part: fn(&Experiment) -> Option<f64>) -> impl Iterator<Item = f64> {
    let parts = draft.modules.iter().filter_map(move |module| part(&module.fmu.description.experiment));
    parts.filter(|value| value.is_finite())
}

fn co_simulation(module: &ModuleDraft) -> Option<&Capabilities> {
    let capabilities = module.fmu.description.capabilities(Interface::CoSimulation);
    capabilities.filter(|_| module.interface != Some(Interface::ModelExchange))
}

/// The default step of an FMU that cannot vary its step. Many such FMUs take no other.
fn fixed_step(module: &ModuleDraft) -> Option<Seconds> {
    co_simulation(module).filter(|capabilities| !capabilities.variable_step)?;
    Seconds::meant_by(module.fmu.description.experiment.step.filter(|step| *step > 0.0)?)
}

/// About the FMUs' shortest step, but a divisor of their fixed steps, or else a multiple of their internal ones.
fn guess_step(draft: &Draft, span: f64) -> Option<Seconds> {
    let shortest = defaults(draft, |own| own.step).filter(|step| *step > 0.0).reduce(f64::min);
    let whole = |ratio: f64| (ratio - 1e-9).ceil().max(1.0);
    let mut fixed: Vec<Seconds> = draft.modules.iter().filter_map(fixed_step).collect();
    fixed.sort_by(|a, b| a.value().total_cmp(&b.value()));
    if let Some(&first) = fixed.first() {
        let is_long_enough = |step: &Seconds| first.whole_multiple_of(*step).is_some_and(|n| n <= MAX_SUBDIVISION);
        let common =
            fixed.iter().fold(first, |step, own| step.common_divisor(*own).filter(is_long_enough).unwrap_or(step));
        return common.over(Seconds::from_decimal(whole(common.value() / shortest?))?);
    }
    let step = shortest.map(round_step).filter(|step| *step <= span).unwrap_or(power_of_ten_below(span / 1000.0));
    let internal = draft.modules.iter().filter_map(|module| co_simulation(module)?.internal_step);
    match internal.filter(|own| *own > 0.0).reduce(f64::max).and_then(Seconds::meant_by) {
        Some(own) => Seconds::ZERO.after(whole(step / own.value()) as u64, own),
        None => Seconds::meant_by(step),
    }
}

/// A step such as 0.0123457 s, which fits no round stop time, becomes 0.01 s.
fn round_step(step: f64) -> f64 {
    let short = significant(step, 4);
    if short == significant(step, 7) { short.parse().unwrap_or(step) } else { power_of_ten_below(step) }
}

fn power_of_ten_below(seconds: f64) -> f64 {
    10f64.powf(seconds.log10().floor())
}
