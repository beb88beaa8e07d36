//! A run of the user's own simulator. To the campaign it is one instance that takes one step.

use std::sync::Arc;

use super::run::{Invocation, Module, Run, Version};
use super::{Mix, PlanError};
use crate::digest::Digest;
use crate::fmu::{Interface, Setup, Solver};
use crate::workflow::document::Simulator;
use crate::workflow::time::{Grid, Rate};
use crate::workflow::{Coupling, Needs, Scenario, Side};

/// The name of that instance.
pub const SIMULATOR: &str = "the simulator";
/// Added to the number of a world's opposite, since a seed has no sign.
const OPPOSITE_SEEDS: u32 = 1000;

impl Invocation {
    pub(super) fn enter_world(&mut self, world: i32) {
        self.seed = world.unsigned_abs() + if world < 0 { OPPOSITE_SEEDS } else { 0 };
    }
}

impl Run {
    pub(super) fn of_simulator(
        written: &Simulator,
        needs: &Arc<Needs>,
        scenario: &Scenario,
        mix: &Mix,
    ) -> Result<Self, PlanError> {
        let (Simulator { command, perturbs, time_limit, .. }, files) = (written.clone(), needs.digests());
        let (name, interface, solver) = (SIMULATOR.to_owned(), Interface::CoSimulation, Solver::default());
        let (parameters, inputs, outputs, start, stop, rollback) = Default::default();
        let setup = Setup { name: name.clone(), interface, parameters, inputs, outputs, start, stop, rollback, solver };
        let digest =
            Digest::of_bytes(&postcard::to_stdvec(&(&command, &files, &needs.named_files)).unwrap_or_default());
        let side = if mix.is_empty() { Side::Reference } else { Side::Updated };
        let version = Version { files, side, needs: needs.clone(), ..Version::without_ports(digest, setup) };
        let (rate, versions) = (Rate::Same, vec![version]);
        let module = Module { name, rate, columns: Vec::new(), versions, switching: None, blend: None, joint: None };
        let (grid, steps) = Grid::new(scenario.start, scenario.stop, scenario.stop)?;
        let (updates, scenario) = (mix.clone(), scenario.name.clone());
        let invocation = Invocation { command, updates, scenario: scenario.clone(), seed: 0, perturbs, time_limit };
        Ok(Self { invocation: Some(invocation), scenario, ..Self::new(grid, steps, Coupling::Jacobi, vec![module]) })
    }
}
