//! The worlds of a network in memory, by the rules that adioss applies to FMUs.

use adioss::internals::engine::{Bend, Values, parameter_factor};

use super::memory::spread;
use super::network::{Bits, Network, Recording, Source};

/// In the node's description, the parameters follow its ports.
const PORTS: usize = 8;

/// Each module's output in W0, and last the scenario's input.
pub struct Worlds(Vec<Values>);

impl Worlds {
    pub fn of(reference: &Recording, drive: &[f64]) -> Self {
        let outputs = reference.iter().map(|column| column.iter().map(|outputs| outputs.y).collect());
        let values = |column: Vec<f64>| {
            let mut values = Values::default();
            column.into_iter().for_each(|value| values.add(value));
            values
        };
        Self(outputs.chain([drive.to_vec()]).map(values).collect())
    }

    pub fn bends(&self, world: i32) -> Vec<Option<Bend>> {
        self.0.iter().map(|values| values.bend(world)).collect()
    }

    pub fn is_upset(&self, perturbed: &Recording, modules: Bits) -> bool {
        let values = self.0.iter().zip(Self::of(perturbed, &[]).0).take(perturbed.len());
        values.enumerate().any(|(at, (plain, own))| modules >> at & 1 == 1 && plain.is_upset(&own))
    }

    fn is_fed(&self, network: &Network, module: usize) -> bool {
        let signal = |source: &Source| if let Source::Node(node) = source { *node } else { network.modules.len() };
        network.modules[module].inputs.iter().any(|source| self.0[signal(source)].is_bent())
    }

    /// Whether it gets a bent signal, or is switched in a loop by a module that does.
    fn is_reached(&self, network: &Network, module: usize) -> bool {
        let onward = spread(network, 1 << module, |from, to| (from, to));
        let answers =
            |from: usize| onward >> from & 1 == 1 && self.is_fed(network, from) && self.0[from].is_switching();
        self.is_fed(network, module) || network.sources(module).any(answers)
    }

    /// `network` with the parameters scaled of the modules that get no bent signal.
    pub fn scaled(&self, network: &Network, world: i32) -> Network {
        let mut scaled = network.clone();
        for (at, module) in scaled.modules.iter_mut().enumerate().filter(|(at, _)| !self.is_reached(network, *at)) {
            let [old, new] = module.versions.each_mut().map(|node| node.coefficients());
            for (position, (old, new)) in old.into_iter().zip(new).enumerate() {
                if old.fract() != 0.0 || new.fract() != 0.0 {
                    let factor = parameter_factor(self.0[at].seed(), PORTS + position, world);
                    (*old, *new) = (*old * factor, *new * factor);
                }
            }
        }
        scaled
    }

    /// The modules whose inputs or parameters a world changes.
    pub fn perturbed(&self, network: &Network, world: i32) -> Bits {
        let scaled = self.scaled(network, world);
        let is_perturbed =
            |&at: &usize| self.is_reached(network, at) || scaled.modules[at].versions != network.modules[at].versions;
        (0..network.modules.len()).filter(is_perturbed).fold(0, |bits, at| bits | 1 << at)
    }
}
