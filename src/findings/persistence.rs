//! Whether an effect held in slightly perturbed pairs of runs.

use crate::engine::Mix;

#[derive(Clone, Debug, PartialEq)]
pub enum Persistence {
    /// No perturbation reaches the update, or anything between it and the results.
    Unreached,
    /// The user's own simulator makes no perturbed runs.
    Unperturbed,
    Tested(PairedTest),
}

#[derive(Clone, Debug, PartialEq)]
pub struct PairedTest {
    pub scenario: String,
    /// The two runs of each pair.
    pub mixes: [Mix; 2],
    pub pairing: Pairing,
    /// Each pair's world, and whether the effect held in it.
    pub pairs: Vec<(i32, bool)>,
}

/// What the runs of a pair differ in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pairing {
    /// The update itself.
    Own,
    /// All updates but the culprits.
    Remainder,
    /// In the second run, the update's versions take turns. That has half of any effect but that of other noise. Each
    /// pair has the seed of the turns in place of a world.
    Turns,
}

impl PairedTest {
    pub fn held(&self) -> usize {
        self.pairs.iter().filter(|(_, held)| *held).count()
    }
}
