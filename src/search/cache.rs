//! The search's record of runs, so that none is asked for twice.

use std::collections::BTreeMap;

use super::simulator::{Problem, Replay, Reply, Request, Simulator, Trial};
use crate::compare::distance::{Distance, Mismatch};
use crate::engine::Mix;
use crate::findings::{Breakdown, Reason};
use crate::workflow::Side;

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
    trials: BTreeMap<Trial, Record>,
    /// `None` where the replay failed.
    replays: BTreeMap<Replay, Option<Mismatch>>,
    distances: BTreeMap<(Trial, Trial), Distance>,
}

impl<'a, S: Simulator> RunCache<'a, S> {
    pub fn new(simulator: &'a mut S, problem: &Problem) -> Self {
        let mut trials = BTreeMap::new();
        for (scenario, kpis) in problem.scenarios.iter().enumerate() {
            for (side, values) in [(Side::Reference, &kpis.reference), (Side::Updated, &kpis.updated)] {
                let record = Record { kpis: Ok(values.clone()), playback: Some(side) };
                trials.insert(Trial::new(scenario, problem.mix_of(side)), record);
            }
        }
        Self { simulator, trials, replays: BTreeMap::new(), distances: BTreeMap::new() }
    }

    /// Runs, in one round, those of `requests` that have not run yet. Fails if one of the trials does.
    pub fn round(&mut self, requests: Vec<Request>) -> Step<(), S> {
        let mut new: Vec<Request> = Vec::new();
        for request in &requests {
            if !self.has(request) && !new.iter().any(|other| other.is_same_run(request)) {
                new.push(request.clone());
            }
        }
        let affordable = if new.is_empty() { 0 } else { self.simulator.affordable(&new)? };
        let unaffordable = new.split_off(affordable);
        if !new.is_empty() {
            let replies = self.simulator.run(&new)?;
            new.into_iter().zip(replies).for_each(|(request, reply)| self.enter(request, reply));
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
            (Request::Trial { trial, playback }, reply) => {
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

    /// Whether the run of `mix` is that side's recording, or took signals from it.
    pub fn plays_back(&self, side: Side, scenario: usize, mix: &Mix) -> bool {
        self.trials.get(&Trial::new(scenario, mix.clone())).is_some_and(|record| record.playback == Some(side))
    }

    /// Every whole run of a mix, without the repeats.
    pub fn results(&self) -> impl Iterator<Item = (&Trial, &Result<Vec<f64>, Breakdown>)> {
        let plain = self.trials.iter().filter(|(trial, _)| trial.repeat == 0 && !trial.short);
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
        let distance = self.simulator.distance(&key.0, &key.1)?;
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
