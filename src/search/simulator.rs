//! All that the search knows of a workflow: a description, and a laboratory that runs mixes and replays.

use std::collections::BTreeSet;

use crate::workflow::Side;

pub use crate::engine::Mix;

/// The share of a scenario's steps that a short run covers.
pub const SHORT: f64 = 0.1;

/// What is known once W0 and W1 have run.
#[derive(Clone, Debug, Default)]
pub struct Problem {
    /// The updates that change something. Those declared to go together form one unit.
    pub units: Vec<Mix>,
    pub scenarios: Vec<Ends>,
    /// Pairs of modules of which the first feeds the second.
    pub feeds: BTreeSet<(String, String)>,
    /// The updates from which no connection leads to a KPI or a tube.
    pub inert: Mix,
    /// The updates that a detector found faulty.
    pub hints: Mix,
}

impl Problem {
    /// The mix of W0 or W1.
    pub fn end(&self, side: Side) -> Mix {
        match side {
            Side::Reference => Mix::new(),
            Side::Updated => self.units.iter().flatten().cloned().collect(),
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
pub struct Ends {
    pub steps: usize,
    pub reference: Vec<f64>,
    pub updated: Vec<f64>,
    /// The tolerances, in the KPIs' units.
    pub limits: Vec<f64>,
}

/// `difference` as a multiple of `limit`. A limit of zero gives huge numbers that still keep their order.
pub fn in_tolerances(difference: f64, limit: f64) -> f64 {
    difference / limit.max(1e-150)
}

/// One closed-loop run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Trial {
    pub scenario: usize,
    pub mix: Mix,
    /// Tells a control from the run that it repeats.
    pub repeat: u32,
    pub short: bool,
}

impl Trial {
    pub fn new(scenario: usize, mix: Mix) -> Self {
        Self { scenario, mix, repeat: 0, short: false }
    }
}

/// One unit alone, fed with the inputs that it received in W0 or W1 and compared with its outputs there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Replay {
    pub scenario: usize,
    pub unit: Mix,
    pub version: Side,
    pub on: Side,
    pub short: bool,
}

#[derive(Clone, Debug)]
pub enum Request {
    /// With `playback`, the laboratory may take from that side's recording whatever the mix cannot change.
    Trial {
        trial: Trial,
        playback: Option<Side>,
    },
    Replay(Replay),
}

#[derive(Clone, Debug)]
pub enum Answer {
    /// The KPIs' values. A short run has none.
    Kpis(Vec<f64>),
    Replayed(Mismatch),
    Failed(Breakdown),
}

/// How a replay differs from the recording, by the RMS difference of the output that differs most.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mismatch {
    /// Among the outputs that lead to a KPI or a tube, and relative to how much the output varies.
    pub relevant: f64,
    /// Among all outputs, and relative to the output's size.
    pub any: f64,
}

/// Why a run gave no result.
#[derive(Clone, Debug)]
pub struct Breakdown {
    pub module: Option<String>,
    pub cause: String,
}

/// How far one run lies from another, over the rows that both have.
#[derive(Clone, Debug, Default)]
pub struct Distance {
    /// The worst KPI difference or tube deviation, in tolerances. Up to 1, one run reproduces the other.
    pub excess: f64,
    /// In tolerances, how far the KPIs could have moved had the differences in the signals under them all pulled one
    /// way. It is large where effects cancel in a KPI, and where a module is noisy.
    pub swing: f64,
    /// The modules whose outputs differ before their inputs do. Empty when the runs agree bit for bit.
    pub origins: Mix,
}

/// Runs things for the search, and keeps its budget. It already holds W0 and W1.
pub trait Lab {
    type Error;

    /// How many of `requests`, counted from the first, the budget allows.
    fn affordable(&mut self, requests: &[Request]) -> Result<usize, Self::Error>;

    /// Runs one round.
    fn run(&mut self, requests: &[Request]) -> Result<Vec<Answer>, Self::Error>;

    /// Compares two trials that have run. Tubes lie around `from`.
    fn distance(&mut self, from: &Trial, to: &Trial) -> Result<Distance, Self::Error>;
}
