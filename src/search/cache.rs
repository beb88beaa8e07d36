//! The search's record of runs, so that none is asked for twice.

use std::collections::BTreeMap;

use super::simulator::{Problem, Replay, Reply, Request, Simulator, Trial, reachable};
use super::tuning::{CROSSING, SHORT_PART};
use crate::compare::distance::{Distance, Mismatch};
use crate::engine::Mix;
use crate::findings::{Breakdown, Reason};
use crate::workflow::{PLATFORM, Side};

/// Why the search cannot go on as it meant to.
#[derive(Debug)]
pub enum Stop<E> {
    /// The budget does not allow these.
    Budget(Vec<Request>),
    /// This mix does not run.
    Broken(Trial, Breakdown),
    Inconclusive(Reason),
    Simulator(E),
}

impl<E> From<E> for Stop<E> {
    fn from(error: E) -> Self {
        Self::Simulator(error)
    }
}

pub type Step<T, S> = Result<T, Stop<<S as Simulator>::Error>>;

/// For a step that the answer can do without: whether it was done. A spent budget or a failed mix is then no error.
pub fn optional<E>(step: Result<(), Stop<E>>) -> Result<bool, Stop<E>> {
    match step {
        Ok(()) => Ok(true),
        Err(Stop::Budget(_) | Stop::Broken(..)) => Ok(false),
        Err(stop) => Err(stop),
    }
}

struct Record {
    kpis: Result<Vec<f64>, Breakdown>,
    playback: Option<Side>,
}

pub struct RunCache<'a, S> {
    simulator: &'a mut S,
    problem: &'a Problem,
    trials: BTreeMap<Trial, Record>,
    /// `None` where the replay failed.
    replays: BTreeMap<Replay, Option<Mismatch>>,
    distances: BTreeMap<(Trial, Trial), Distance>,
    /// The runs to put on idle cores, and those made that way which the search has not asked for yet.
    expected: Vec<Request>,
    early: Vec<(Request, Reply)>,
}

impl<'a, S: Simulator> RunCache<'a, S> {
    pub fn new(simulator: &'a mut S, problem: &'a Problem) -> Self {
        let mut trials = BTreeMap::new();
        for (scenario, kpis) in problem.scenarios.iter().enumerate() {
            for (side, values) in [(Side::Reference, &kpis.reference), (Side::Updated, &kpis.updated)] {
                let breakdown = kpis.breakdown.clone().filter(|_| side == Side::Updated);
                let record = Record { kpis: breakdown.map_or(Ok(values.clone()), Err), playback: Some(side) };
                trials.insert(Trial::new(scenario, problem.mix_of(side)), record);
            }
        }
        let (expected, early) = Default::default();
        Self { simulator, problem, trials, replays: BTreeMap::new(), distances: BTreeMap::new(), expected, early }
    }

    /// Runs, in one round, those of `requests` that have not run yet. Fails if one of the trials does.
    pub fn round(&mut self, requests: Vec<Request>) -> Step<(), S> {
        let mut new: Vec<Request> = Vec::new();
        for request in &requests {
            if let Some(at) = self.early.iter().position(|(other, _)| other.is_same_run(request)) {
                let (request, reply) = self.early.swap_remove(at);
                self.enter(request, reply);
            }
            if !self.has(request) && !new.iter().any(|other| other.is_same_run(request)) {
                new.push(self.with_nearest(request));
            }
        }
        let affordable = if new.is_empty() { 0 } else { self.simulator.affordable(&new)? };
        let unaffordable = new.split_off(affordable);
        if !new.is_empty() {
            let needed = new.len();
            self.fill_idle_cores(&mut new)?;
            let mut replies = new.clone().into_iter().zip(self.simulator.run(&new)?);
            replies.by_ref().take(needed).for_each(|(request, reply)| self.enter(request, reply));
            self.early.extend(replies);
        }
        if !unaffordable.is_empty() {
            return Err(Stop::Budget(unaffordable));
        }
        for request in requests {
            if let Request::Trial { trial, .. } = request
                && let Some(Record { kpis: Err(breakdown), .. }) = self.trials.get(&trial)
            {
                return Err(Stop::Broken(trial, breakdown.clone()));
            }
        }
        Ok(())
    }

    /// Like [`RunCache::round`], for runs that may fail.
    pub fn attempt(&mut self, requests: Vec<Request>) -> Step<(), S> {
        match self.round(requests) {
            Err(Stop::Broken(..)) => Ok(()),
            other => other,
        }
    }

    /// From now on, rounds take as many of `requests` along as there are idle cores.
    pub fn expect(&mut self, requests: Vec<Request>) {
        self.expected = requests;
    }

    /// `request`, played back from the finished run that leaves the fewest modules to simulate.
    fn with_nearest(&self, request: &Request) -> Request {
        let mut request = request.clone();
        if let Request::Trial { trial, playback: Some(side), nearer } = &mut request
            && trial.is_plain()
        {
            let feeds = self.problem.feeds.iter().map(|(from, to)| (from, to));
            let live = |mix: &Mix| reachable(mix ^ &trial.mix, feeds.clone()).len();
            let mixes =
                self.mixes(trial.scenario).into_iter().filter(|mix| self.plays_back(*side, trial.scenario, mix));
            let same_platform = mixes.filter(|mix| mix.contains(PLATFORM) == trial.mix.contains(PLATFORM));
            *nearer = same_platform.min_by_key(live).filter(|mix| live(mix) < live(&self.problem.mix_of(*side)));
        }
        request
    }

    fn fill_idle_cores(&mut self, round: &mut Vec<Request>) -> Result<(), S::Error> {
        let length = |short: bool| if short { SHORT_PART } else { 1.0 };
        let load = |request: &Request| match request {
            Request::Trial { trial, .. } => length(trial.short),
            Request::Replay(replay) => length(replay.short) / self.problem.groups.len().max(1) as f64,
        };
        let (needed, mut idle) = (round.len(), self.problem.width as f64 - round.iter().map(load).sum::<f64>());
        for request in &self.expected {
            let mut made = round.iter().chain(self.early.iter().map(|(other, _)| other));
            if load(request) <= idle && !self.has(request) && !made.any(|other| other.is_same_run(request)) {
                idle -= load(request);
                round.push(self.with_nearest(request));
            }
        }
        if round.len() > needed {
            round.truncate(self.simulator.affordable(round)?.max(needed));
        }
        Ok(())
    }

    /// Runs W0 with each of `mixes` in each of `scenarios`.
    pub fn run(&mut self, scenarios: &[usize], mixes: &[Mix]) -> Step<(), S> {
        let requests = |mix: &Mix| scenarios.iter().map(|&at| Request::near(Side::Reference, at, mix)).collect();
        self.round(mixes.iter().flat_map::<Vec<_>, _>(requests).collect())
    }

    fn has(&self, request: &Request) -> bool {
        match request {
            Request::Trial { trial, .. } => self.trials.contains_key(trial),
            Request::Replay(replay) => self.replays.contains_key(replay),
        }
    }

    fn enter(&mut self, request: Request, reply: Reply) {
        match (request, reply) {
            (Request::Replay(replay), Reply::Replayed(mismatch)) => _ = self.replays.insert(replay, Some(mismatch)),
            (Request::Replay(replay), _) => _ = self.replays.insert(replay, None),
            (Request::Trial { trial, playback, .. }, reply) => {
                let kpis = match reply {
                    Reply::Kpis(values) => Ok(values),
                    Reply::Failed(breakdown) => Err(breakdown),
                    Reply::Replayed(_) => Ok(Vec::new()),
                };
                self.trials.insert(trial, Record { kpis, playback });
            }
        }
    }

    /// The KPIs of a mix that has run to its end.
    pub fn kpis(&self, scenario: usize, mix: &Mix) -> Option<&[f64]> {
        self.trials.get(&Trial::new(scenario, mix.clone()))?.kpis.as_deref().ok()
    }

    pub fn knows(&self, scenario: usize, mix: &Mix) -> bool {
        self.kpis(scenario, mix).is_some()
    }

    pub fn has_finished(&self, trial: &Trial) -> bool {
        self.trials.get(trial).is_some_and(|record| record.kpis.is_ok())
    }

    pub fn has_failed(&self, scenario: usize, mix: &Mix) -> bool {
        self.trials.get(&Trial::new(scenario, mix.clone())).is_some_and(|record| record.kpis.is_err())
    }

    /// `None` unless the replay has run.
    pub fn mismatch(&self, replay: &Replay) -> Option<Mismatch> {
        *self.replays.get(replay)?
    }

    /// Whether the run of `mix` is that side's recording, or took signals from it.
    pub fn plays_back(&self, side: Side, scenario: usize, mix: &Mix) -> bool {
        self.trials.get(&Trial::new(scenario, mix.clone())).is_some_and(|record| record.playback == Some(side))
    }

    /// Every whole run of a mix, without the repeats and controls.
    pub fn results(&self) -> impl Iterator<Item = (&Trial, &Result<Vec<f64>, Breakdown>)> {
        let plain = self.trials.iter().filter(|(trial, _)| trial.is_plain());
        plain.map(|(trial, record)| (trial, &record.kpis))
    }

    /// The mixes that have run to their end in `scenario`.
    pub fn mixes(&self, scenario: usize) -> Vec<Mix> {
        let ran = self.results().filter(|(trial, kpis)| trial.scenario == scenario && kpis.is_ok());
        ran.map(|(trial, _)| trial.mix.clone()).collect()
    }

    pub fn replays(&self) -> impl Iterator<Item = (&Replay, Option<Mismatch>)> {
        self.replays.iter().map(|(replay, mismatch)| (replay, *mismatch))
    }

    pub fn compare(&mut self, from: Trial, to: Trial) -> Result<Distance, S::Error> {
        if from == to {
            return Ok(Distance::default());
        }
        let key = (from, to);
        if let Some(distance) = self.distances.get(&key) {
            return Ok(distance.clone());
        }
        let mut distance = self.simulator.distance(&key.0, &key.1)?;
        let value = |trial: &Trial, kpi: usize| self.trials.get(trial)?.kpis.as_ref().ok()?.get(kpi);
        distance.crosses = self.problem.scenarios[key.0.scenario].bounds.iter().any(|(kpi, allowed)| {
            value(&key.0, *kpi)
                .zip(value(&key.1, *kpi))
                .is_some_and(|(a, b)| allowed.contains(a) != allowed.contains(b))
        });
        if distance.crosses {
            distance.excess = distance.excess.max(CROSSING);
        }
        self.distances.insert(key, distance.clone());
        Ok(distance)
    }

    /// The distance between two mixes that have run.
    pub fn distance(&mut self, scenario: usize, from: &Mix, to: &Mix) -> Result<Distance, S::Error> {
        self.compare(Trial::new(scenario, from.clone()), Trial::new(scenario, to.clone()))
    }

    /// What `mix` does to W0, if it has run.
    pub fn effect(&mut self, scenario: usize, mix: &Mix) -> Result<Option<Distance>, S::Error> {
        self.knows(scenario, mix).then(|| self.distance(scenario, &Mix::new(), mix)).transpose()
    }
}
