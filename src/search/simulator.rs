//! All that the search knows of a workflow: a description, and a simulator that runs mixes and replays.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use itertools::Itertools;

use super::tuning::WIDE_FROM;
pub use crate::campaign::Stage;
use crate::compare::Repetition;
use crate::compare::distance::{Distance, Mismatch};
use crate::engine::Mix;
use crate::findings::Breakdown;
use crate::graph;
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
    /// The changes that alter only some scenarios, each with those.
    pub confined: BTreeMap<String, BTreeSet<usize>>,
    /// The updates that a detector found faulty.
    pub hints: Mix,
    /// How many steps a module takes for each of the workflow's, where that is not one. It is infinite for a change
    /// across which nothing can be played back.
    pub paces: BTreeMap<String, f64>,
    /// How many runs can go at once.
    pub width: usize,
    /// Whether there are only whole runs: no replays, and no short ones.
    pub is_opaque: bool,
}

impl Problem {
    /// The mix of W0 or W1.
    pub fn mix_of(&self, side: Side) -> Mix {
        match side {
            Side::Reference => Mix::new(),
            Side::Updated => self.groups.iter().flatten().cloned().collect(),
        }
    }

    /// Whether `group` can alter the runs of `scenario`.
    pub fn acts_in(&self, scenario: usize, group: &Mix) -> bool {
        group.iter().any(|name| self.confined.get(name).is_none_or(|scenarios| scenarios.contains(&scenario)))
    }

    /// The groups that can.
    pub fn acting_in(&self, scenario: usize) -> impl Iterator<Item = &Mix> {
        self.groups.iter().filter(move |group| self.acts_in(scenario, group))
    }

    pub fn runs_all_alone(&self) -> bool {
        runs_all_alone(self.groups.len(), self.scenarios.len(), self.width)
    }

    /// What it costs to simulate all that the updates in `mix` can change.
    pub fn cost(&self, mix: &Mix) -> f64 {
        let live = reachable(mix.clone(), self.feeds.iter().map(|(from, to)| (from, to)));
        live.iter().map(|module| self.paces.get(module).unwrap_or(&1.0)).sum()
    }

    /// Whether a module of `from` feeds a module of `to`.
    pub fn feeds(&self, from: &Mix, to: &Mix) -> bool {
        self.feeds.iter().any(|(source, target)| from.contains(source) && to.contains(target))
    }
}

/// Whether so many runs can go at once that every update runs alone beside W0 and W1, in the time of two runs at most.
pub fn runs_all_alone(updates: usize, scenarios: usize, width: usize) -> bool {
    width >= WIDE_FROM && (updates + 2) * scenarios <= width.saturating_mul(2)
}

/// `reached`, and every name that `steps` lead to from there.
pub fn reachable<'a>(reached: Mix, steps: impl Iterator<Item = (&'a String, &'a String)>) -> Mix {
    let next = steps.into_group_map();
    graph::reachable(reached, |name| next.get(name).into_iter().flatten().map(|&name| name.clone()))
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
    /// Each KPI whose `min` or `max` W0 meets and W1 breaks, by its index, with the values that this allows.
    pub bounds: Vec<(usize, RangeInclusive<f64>)>,
    /// Why W1 has no KPIs.
    pub breakdown: Option<Breakdown>,
}

/// One closed-loop run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Trial {
    pub scenario: usize,
    pub mix: Mix,
    /// 0 for the first run of a mix, and higher for the controls that repeat it.
    pub repeat: u32,
    pub short: bool,
    pub control: Option<Control>,
}

/// A change to a mix that must not matter to an effect that is real.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Control {
    /// The slight perturbation with this number.
    World(i32),
    /// These further updates send on each version's outputs in turns, in the order that this seed draws.
    Turns(Mix, u32),
}

impl Trial {
    pub fn new(scenario: usize, mix: Mix) -> Self {
        Self { scenario, mix, repeat: 0, short: false, control: None }
    }

    pub fn under(&self, control: Control) -> Self {
        Self { control: Some(control), ..self.clone() }
    }

    /// The run of `mix` from which it can play modules back: one in the same world.
    pub fn beside(&self, mix: Mix) -> Self {
        let control = self.control.clone().filter(|control| matches!(control, Control::World(_)));
        Self { control, ..Self::new(self.scenario, mix) }
    }

    /// Whether it is the whole first run of its mix, as `adioss run` would make it.
    pub fn is_plain(&self) -> bool {
        self.repeat == 0 && !self.short && self.control.is_none()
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

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Request {
    /// With `playback`, the simulator may take from that side's recording whatever the mix cannot change.
    Trial {
        trial: Trial,
        playback: Option<Side>,
        /// Or from the run of this mix, which shares more with it, and has played back the same side.
        nearer: Option<Mix>,
    },
    Replay(Replay),
}

impl Request {
    /// A whole run of `mix`, which may play back what it shares with `side`.
    pub fn near(side: Side, scenario: usize, mix: &Mix) -> Self {
        Self::Trial { trial: Trial::new(scenario, mix.clone()), playback: Some(side), nearer: None }
    }

    /// A run that may play back what it shares with W0 in its world.
    pub fn after_reference(trial: Trial) -> Self {
        Self::Trial { trial, playback: Some(Side::Reference), nearer: None }
    }

    /// A run in which every module is simulated.
    pub fn whole(trial: Trial) -> Self {
        Self::Trial { trial, playback: None, nearer: None }
    }

    /// The same for all requests that ask for one run, whatever they play back.
    pub fn key(&self) -> Self {
        match self {
            Self::Trial { trial, .. } => Self::whole(trial.clone()),
            Self::Replay(_) => self.clone(),
        }
    }

    pub(super) fn without_nearer(&self) -> Self {
        match self.clone() {
            Self::Trial { trial, playback, .. } => Self::Trial { trial, playback, nearer: None },
            replay => replay,
        }
    }

    pub fn is_short(&self) -> bool {
        let (Self::Trial { trial: Trial { short, .. }, .. } | Self::Replay(Replay { short, .. })) = self;
        *short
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

    /// Starts as many of `guesses` as leave room for `needed`, and does not wait. [`Simulator::run`] gives their replies.
    fn start(&mut self, _guesses: &[Request], _needed: &[Request]) {}

    fn stage(&self, _request: &Request) -> Stage {
        Stage::New
    }

    /// Compares two trials that have run. Tubes lie around `from`.
    fn distance(&mut self, from: &Trial, to: &Trial) -> Result<Distance, Self::Error>;

    /// What the second of two pairs of trials shows of the first pair's difference, in each KPI and then each tube.
    fn repetitions(&mut self, trials: [&Trial; 4]) -> Result<Vec<Repetition>, Self::Error>;

    /// Whether a finished run of W0 in a world shows that the world is no slight perturbation for this system.
    fn is_upset(&mut self, trial: &Trial) -> Result<bool, Self::Error>;

    /// Whether a world perturbs one of `updates`, or anything between them and the results. Without updates: any result.
    fn reaches(&self, scenario: usize, world: i32, updates: &Mix) -> bool;
}
