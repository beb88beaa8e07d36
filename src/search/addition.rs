//! The step from one mix to a larger one, and what its paired test has found.

use super::simulator::{Control, Trial};
use crate::engine::Mix;
use crate::findings::Persistence;

/// Going from one mix to another that has more updates. Both have run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Addition {
    pub scenario: usize,
    pub mixes: [Mix; 2],
}

impl Addition {
    pub fn of(scenario: usize, low: &Mix, added: &Mix) -> Self {
        Self { scenario, mixes: [low.clone(), low | added] }
    }

    pub fn added(&self) -> Mix {
        &self.mixes[1] - &self.mixes[0]
    }

    pub fn plain(&self) -> [Trial; 2] {
        self.mixes.clone().map(|mix| Trial::new(self.scenario, mix))
    }

    pub fn in_world(&self, world: i32) -> [Trial; 2] {
        self.plain().map(|trial| trial.under(Control::World(world)))
    }
}

/// How a test has ended.
#[derive(Clone, Debug)]
pub struct Finding {
    pub persists: bool,
    pub evidence: Persistence,
}
