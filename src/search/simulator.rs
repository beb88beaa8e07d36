//! All that the search knows of a workflow: a description, and a simulator that runs mixes and replays.

use std::collections::BTreeSet;

use crate::compare::distance::{Distance, Mismatch};
use crate::engine::Mix;
use crate::findings::Breakdown;
use crate::workflow::Side;

/// What is known once W0 and W1 have run.
#[derive(Clone, Debug, Default)]
pub struct Problem {
    /// The updates that change something. Those declared to go together form one group.
    pub groups: Vec<Mix>,
    pub scenarios: Vec<ScenarioKpis>,
    /// Pairs of modules of which the first feeds the second.
    pub feeds: BTreeSet<(String, String)>,
    /// The updates from which no connection leads to a KPI or a tube.
    pub unconnected: Mix,
    /// The updates that a detector found faulty.
    pub hints: Mix,
}

impl Problem {
    /// The mix of W0 or W1.
    pub fn mix_of(&self, side: Side) -> Mix {
        match side {
            Side::Reference => Mix::new(),
            Side::Updated => self.groups.iter().flatten().cloned().collect(),
        }
    }

    /// Whether a module of `from` feeds a module of `to`.
    pub fn feeds(&self, from: &Mix, to: &Mix) -> bool {
        self.feeds.iter().any(|(source, target)| from.contains(source) && to.contains(target))
    }
}

/// `reached`, and every name that `steps` lead to from there.
pub fn reachable<'a>(mut reached: Mix, steps: impl Iterator<Item = (&'a String, &'a String)> + Clone) -> Mix {
    let mut frontier: Vec<String> = reached.iter().cloned().collect();
    while let Some(name) = frontier.pop() {
        for (_, next) in steps.clone().filter(|(from, _)| **from == name) {
            if reached.insert(next.clone()) {
                frontier.push(next.clone());
            }
        }
    }
    reached
}

/// `name`, and every name that a chain of `ties` joins it to, in either direction.
pub fn tied_to<'a>(name: &str, ties: impl Iterator<Item = (&'a String, &'a String)> + Clone) -> Mix {
    reachable(Mix::from([name.to_owned()]), ties.clone().chain(ties.map(|(one, other)| (other, one))))
}

/// The KPIs of one scenario in W0 and W1.
#[derive(Clone, Debug, Default)]
pub struct ScenarioKpis {
    pub name: String,
    pub steps: usize,
    pub reference: Vec<f64>,
    pub updated: Vec<f64>,
    /// The tolerances, in the KPIs' units. A change that needs no explanation has an infinite one.
    pub limits: Vec<f64>,
}

/// One closed-loop run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Trial {
    pub scenario: usize,
    pub mix: Mix,
    /// 0 for the first run of a mix, and higher for the controls that repeat it.
    pub repeat: u32,
    pub short: bool,
}

impl Trial {
    pub fn new(scenario: usize, mix: Mix) -> Self {
        Self { scenario, mix, repeat: 0, short: false }
    }
}

/// One group alone, fed with the inputs that it received in W0 or W1 and compared with its outputs there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Replay {
    pub scenario: usize,
    pub group: Mix,
    pub version: Side,
    pub on: Side,
    pub short: bool,
}

#[derive(Clone, Debug)]
pub enum Request {
    /// With `playback`, the simulator may take from that side's recording whatever the mix cannot change.
    Trial {
        trial: Trial,
        playback: Option<Side>,
    },
    Replay(Replay),
}

impl Request {
    /// A whole run of `mix`, which may play back what it shares with `side`.
    pub fn near(side: Side, scenario: usize, mix: &Mix) -> Self {
        Self::Trial { trial: Trial::new(scenario, mix.clone()), playback: Some(side) }
    }

    pub(super) fn is_same_run(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Trial { trial, .. }, Self::Trial { trial: other, .. }) => trial == other,
            (Self::Replay(replay), Self::Replay(other)) => replay == other,
            _ => false,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Reply {
    /// The KPIs' values. A short run has none.
    Kpis(Vec<f64>),
    Replayed(Mismatch),
    Failed(Breakdown),
}

/// Makes the runs that the search asks for, and keeps its budget. It already holds W0 and W1.
pub trait Simulator {
    type Error;

    /// How many of `requests`, counted from the first, the budget allows.
    fn affordable(&mut self, requests: &[Request]) -> Result<usize, Self::Error>;

    /// Runs one round.
    fn run(&mut self, requests: &[Request]) -> Result<Vec<Reply>, Self::Error>;

    /// Compares two trials that have run. Tubes lie around `from`.
    fn distance(&mut self, from: &Trial, to: &Trial) -> Result<Distance, Self::Error>;
}
