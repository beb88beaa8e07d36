//! The search's record of runs, so that none is asked for twice.

use std::collections::BTreeMap;

use super::simulator::{Answer, Breakdown, Distance, Lab, Mismatch, Mix, Problem, Replay, Request, Trial};
use crate::workflow::Side;

/// Why the search cannot go on as it meant to.
#[derive(Debug)]
pub enum Stop<E> {
    /// The budget does not allow these.
    Budget(Vec<Request>),
    /// This mix does not run.
    Broken(Trial, Breakdown),
    /// No verdict can be reached, for this reason.
    Inconclusive(String),
    Lab(E),
}

pub type Step<T, L> = Result<T, Stop<<L as Lab>::Error>>;

/// Turns a step that the verdict can do without into whether it was done.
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

pub struct Ledger<'a, L> {
    lab: &'a mut L,
    trials: BTreeMap<Trial, Record>,
    /// `None` where the replay failed.
    replays: BTreeMap<Replay, Option<Mismatch>>,
    distances: BTreeMap<(Trial, Trial), Distance>,
}

impl<'a, L: Lab> Ledger<'a, L> {
    pub fn new(lab: &'a mut L, problem: &Problem) -> Self {
        let mut trials = BTreeMap::new();
        for (scenario, ends) in problem.scenarios.iter().enumerate() {
            for (side, kpis) in [(Side::Reference, &ends.reference), (Side::Updated, &ends.updated)] {
                let record = Record { kpis: Ok(kpis.clone()), playback: Some(side) };
                trials.insert(Trial::new(scenario, problem.end(side)), record);
            }
        }
        Self { lab, trials, replays: BTreeMap::new(), distances: BTreeMap::new() }
    }

    /// Runs, in one round, those of `requests` that have not run yet. Fails if one of the trials does.
    pub fn round(&mut self, requests: Vec<Request>) -> Step<(), L> {
        let mut new: Vec<Request> = Vec::new();
        for request in &requests {
            if !self.has(request) && !new.iter().any(|other| other.is_same_run(request)) {
                new.push(request.clone());
            }
        }
        let affordable = if new.is_empty() { 0 } else { self.lab.affordable(&new).map_err(Stop::Lab)? };
        let unaffordable = new.split_off(affordable);
        if !new.is_empty() {
            let answers = self.lab.run(&new).map_err(Stop::Lab)?;
            new.into_iter().zip(answers).for_each(|(request, answer)| self.enter(request, answer));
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
    pub fn run(&mut self, scenarios: &[usize], mixes: &[Mix]) -> Step<(), L> {
        let requests = |mix: &Mix| scenarios.iter().map(|&at| Request::near(Side::Reference, at, mix)).collect();
        self.round(mixes.iter().flat_map::<Vec<_>, _>(requests).collect())
    }

    fn has(&self, request: &Request) -> bool {
        match request {
            Request::Trial { trial, .. } => self.trials.contains_key(trial),
            Request::Replay(replay) => self.replays.contains_key(replay),
        }
    }

    fn enter(&mut self, request: Request, answer: Answer) {
        match (request, answer) {
            (Request::Replay(replay), Answer::Replayed(mismatch)) => _ = self.replays.insert(replay, Some(mismatch)),
            (Request::Replay(replay), _) => _ = self.replays.insert(replay, None),
            (Request::Trial { trial, playback }, answer) => {
                let kpis = match answer {
                    Answer::Kpis(values) => Ok(values),
                    Answer::Failed(breakdown) => Err(breakdown),
                    Answer::Replayed(_) => Ok(Vec::new()),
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
    pub fn leans_on(&self, side: Side, scenario: usize, mix: &Mix) -> bool {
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

    pub fn compare(&mut self, from: Trial, to: Trial) -> Step<Distance, L> {
        if from == to {
            return Ok(Distance::default());
        }
        let key = (from, to);
        if let Some(distance) = self.distances.get(&key) {
            return Ok(distance.clone());
        }
        let distance = self.lab.distance(&key.0, &key.1).map_err(Stop::Lab)?;
        self.distances.insert(key, distance.clone());
        Ok(distance)
    }

    /// The distance between two mixes that have run.
    pub fn distance(&mut self, scenario: usize, from: &Mix, to: &Mix) -> Step<Distance, L> {
        self.compare(Trial::new(scenario, from.clone()), Trial::new(scenario, to.clone()))
    }

    /// What `mix` does to W0, if it has run.
    pub fn effect(&mut self, scenario: usize, mix: &Mix) -> Step<Option<Distance>, L> {
        self.knows(scenario, mix).then(|| self.distance(scenario, &Mix::new(), mix)).transpose()
    }
}

impl Request {
    /// A whole run of `mix`, which may play back what it shares with `side`.
    pub fn near(side: Side, scenario: usize, mix: &Mix) -> Self {
        Self::Trial { trial: Trial::new(scenario, mix.clone()), playback: Some(side) }
    }

    fn is_same_run(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Trial { trial, .. }, Self::Trial { trial: other, .. }) => trial == other,
            (Self::Replay(replay), Self::Replay(other)) => replay == other,
            _ => false,
        }
    }
}
