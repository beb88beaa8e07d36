//! Which inputs of a run are extrapolated, and how.

use std::collections::HashMap;

use super::{Aim, Trend};
use crate::engine::run::Wire;
use crate::fmu::{Causality, Port, Variable};
use crate::table::Kind;
use crate::workflow::computed::Definition;
use crate::workflow::time::Rate;
use crate::workflow::{Coupling, Extrapolation, Input, Mix, Module, Output, Platform, Scale, Version, Workflow};

pub(in crate::engine) struct TrendPlanner<'a> {
    platform: Platform,
    /// Each module's place in the order.
    places: HashMap<&'a str, usize>,
    /// By column, with the place and the version of its module.
    sources: HashMap<&'a str, (usize, &'a Version, &'a Output)>,
}

impl<'a> TrendPlanner<'a> {
    pub fn new(workflow: &'a Workflow, mix: &Mix) -> Self {
        let (mut places, mut sources) = (HashMap::new(), HashMap::new());
        for (place, module) in workflow.modules_in(mix).into_iter().enumerate() {
            let version = module.version(module.side_in(mix));
            places.insert(module.name.as_str(), place);
            sources.extend(version.outputs.iter().map(|output| (output.column.as_str(), (place, version, output))));
        }
        Self { platform: workflow.platform_in(mix), places, sources }
    }

    /// `feeds` has one wire for each of `inputs`.
    pub fn trends(&self, module: &Module, version: &Version, inputs: &[&Input], feeds: &[Wire]) -> Vec<Trend> {
        let place = self.places.get(module.name.as_str()).copied().unwrap_or_default();
        let both = inputs.iter().zip(feeds).enumerate();
        both.filter_map(|(position, (input, feed))| self.trend(place, version, position, input, feed.scale)).collect()
    }

    fn trend(&self, place: usize, version: &Version, position: usize, input: &Input, scale: Scale) -> Option<Trend> {
        if input.extrapolate.unwrap_or(self.platform.extrapolate) == Extrapolation::Hold {
            return None;
        }
        let own = real_variable(version, &input.port).filter(|variable| variable.causality == Causality::Input)?;
        let own_limits = limits(own, Scale::IDENTITY);
        let (mut ahead, mut both) = (0.0, own_limits);
        match self.sources.get(input.source.as_str()) {
            Some(&(source_place, source, output)) => {
                let [low, high] = limits(real_variable(source, &output.port)?, output.scale.then(scale));
                both = [both[0].max(low), both[1].min(high)];
                if self.platform.coupling == Coupling::GaussSeidel && source_place < place && self.rows(source) == 1 {
                    ahead = 1.0 / self.rows(version) as f64;
                }
            }
            // A table holds its values for a discrete input.
            None if !input.port.continuous && input.extrapolate.is_none() => return None,
            None => {}
        }
        let is_ramp = ahead == 0.0 && both == own_limits;
        let aim = match Definition::of(&*version.source) {
            Some(_) => Aim::End,
            None if is_ramp && input.port.continuous && version.interpolates_inputs() => Aim::Slope,
            None => Aim::Middle,
        };
        Some(Trend { input: position, aim, ahead, limits: both, is_ramp })
    }

    fn rows(&self, version: &Version) -> u64 {
        Rate::of(version.step, self.platform.step).map_or(1, Rate::rows)
    }
}

/// The port's variable, if that is real and waits for no clock. Many FMUs call all their ports `discrete`.
fn real_variable<'v>(version: &'v Version, port: &Port) -> Option<&'v Variable> {
    let (variable, _) = version.source.description().locate(&port.name, &version.parameters)?;
    (port.kind == Kind::Real && variable.clocks.is_empty()).then_some(variable)
}

fn limits(variable: &Variable, scale: Scale) -> [f64; 2] {
    let declared = [variable.min.unwrap_or(f64::NEG_INFINITY), variable.max.unwrap_or(f64::INFINITY)];
    let [one, other] = declared.map(|limit| scale.apply(limit));
    if scale.factor < 0.0 { [other, one] } else { [one, other] }
}
