//! What the search knows at any moment. Each of the files beside this one adds one step of the search to it.

use std::collections::{BTreeMap, BTreeSet};

use super::addition::{Addition, Finding};
use super::cache::RunCache;
use super::simulator::{Problem, Simulator};
use crate::engine::Mix;
use crate::findings::{Evidence, Scatter, Warning};
use crate::workflow::Side;

pub struct Search<'a, S: Simulator> {
    pub problem: &'a Problem,
    pub cache: RunCache<'a, S>,
    /// The updates, in the groups that go together. Every mix that is run is a union of these.
    pub groups: Vec<Mix>,
    /// For each group that the search has formed, why it goes together.
    pub ties: BTreeMap<Mix, Evidence>,
    /// The updates that are thought to explain the gap.
    pub set: Mix,
    /// The scenario in which runs are spent on searching. The others only check.
    pub focus: usize,
    /// Whether W0 and W1 have been seen to repeat themselves from start to end.
    pub controlled: bool,
    pub unrepeatable: Mix,
    /// The paired tests so far.
    pub tests: BTreeMap<Addition, Finding>,
    /// The groups whose effects have passed the paired test, and those whose effects are only scatter.
    pub accused: BTreeMap<Mix, Finding>,
    pub acquitted: BTreeMap<Mix, Finding>,
    /// By scenario.
    pub scatter: Vec<Option<Scatter>>,
    pub warnings: Vec<Warning>,
    /// By side and scenario.
    pub swaps: BTreeMap<(Side, usize), Swaps>,
}

/// What the runs have changed of one side. It is worked out once for all updates, of which there may be thousands.
#[derive(Default)]
pub struct Swaps {
    /// It holds for this set, until the search sees more than these runs.
    pub state: (Mix, usize),
    pub known: BTreeSet<Mix>,
    /// Whether a run shows that the updates outside the set change nothing.
    pub is_rest_same: Option<bool>,
}

impl<'a, S: Simulator> Search<'a, S> {
    pub fn new(simulator: &'a mut S, problem: &'a Problem) -> Self {
        Self {
            problem,
            cache: RunCache::new(simulator, problem),
            groups: problem.groups.clone(),
            ties: BTreeMap::new(),
            set: Mix::new(),
            focus: 0,
            controlled: false,
            unrepeatable: Mix::new(),
            tests: BTreeMap::new(),
            accused: BTreeMap::new(),
            acquitted: BTreeMap::new(),
            scatter: vec![None; problem.scenarios.len()],
            warnings: Vec::new(),
            swaps: BTreeMap::new(),
        }
    }

    pub fn scenarios(&self) -> Vec<usize> {
        (0..self.problem.scenarios.len()).collect()
    }

    pub fn all(&self) -> Mix {
        self.problem.mix_of(Side::Updated)
    }

    /// The updates outside the set.
    pub fn rest(&self) -> Mix {
        &self.all() - &self.set
    }

    pub fn is_rest(&self, group: &Mix) -> bool {
        self.groups.len() <= group.len() + self.set.len() && *group == self.rest()
    }

    /// The updates outside the set that have not been acquitted.
    pub fn open(&self) -> Mix {
        &self.rest() - &union(self.acquitted.keys())
    }

    /// Whether an effect has turned out to be scatter.
    pub fn has_scatter(&self) -> bool {
        !self.acquitted.is_empty() || self.tests.values().any(|finding| !finding.persists)
    }

    pub fn groups_in(&self, mix: &Mix) -> Vec<Mix> {
        self.groups.iter().filter(|group| group.is_subset(mix)).cloned().collect()
    }

    /// `names`, and whatever goes together with them.
    pub fn closure(&self, names: &Mix) -> Mix {
        union(self.groups.iter().filter(|group| !group.is_disjoint(names)))
    }
}

pub fn union<'a>(mixes: impl IntoIterator<Item = &'a Mix>) -> Mix {
    mixes.into_iter().flatten().cloned().collect()
}
