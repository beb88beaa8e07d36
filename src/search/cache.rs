//! The search's record of runs, so that none is asked for twice.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::simulator::{Problem, Replay, Reply, Request, Simulator, Trial};
use super::tuning::SMOOTH_CURVES;
use crate::compare::Repetition;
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

/// For a step with runs that may fail.
pub fn unless_broken<T, E>(step: Result<T, Stop<E>>) -> Result<Option<T>, Stop<E>> {
    match step {
        Err(Stop::Broken(..)) => Ok(None),
        other => other.map(Some),
    }
}

struct Record {
    kpis: Result<Vec<f64>, Breakdown>,
    playback: Option<Side>,
}

/// Starts the runs that are to go out beside a round.
type Guesser<T, E> = fn(&mut T, &[Request]) -> Result<(), E>;

pub struct RunCache<'a, S: Simulator> {
    pub simulator: &'a mut S,
    pub problem: &'a Problem,
    trials: BTreeMap<Trial, Record>,
    /// `None` where the replay failed.
    replays: BTreeMap<Replay, Option<Mismatch>>,
    distances: BTreeMap<(Trial, Trial), Distance>,
    repetitions: BTreeMap<[Trial; 4], Vec<Repetition>>,
    upsets: BTreeMap<Trial, bool>,
    /// Every run that has been made, by [`Request::key`]. The search sees one only once it has asked for it, so no
    /// decision depends on which were made in advance.
    pub made: BTreeMap<Request, (Request, Reply)>,
    pub guesser: Option<Guesser<Self, S::Error>>,
    /// The runs that have been started on a guess.
    pub guesses: Vec<Request>,
    /// Whether the last round had a whole run.
    pub has_waited: bool,
}

impl<'a, S: Simulator> RunCache<'a, S> {
    pub fn new(simulator: &'a mut S, problem: &'a Problem) -> Self {
        let (trials, replays, distances, mut made) = <(_, _, _, BTreeMap<_, _>)>::default();
        for (scenario, kpis) in problem.scenarios.iter().enumerate() {
            for (side, values) in [(Side::Reference, &kpis.reference), (Side::Updated, &kpis.updated)] {
                let breakdown = kpis.breakdown.clone().filter(|_| side == Side::Updated);
                let request = Request::near(side, scenario, &problem.mix_of(side));
                made.insert(request.key(), (request, breakdown.map_or(Reply::Kpis(values.clone()), Reply::Failed)));
            }
        }
        let (repetitions, upsets, guesser, guesses, has_waited) = Default::default();
        let mut cache = Self {
            simulator,
            problem,
            trials,
            replays,
            distances,
            repetitions,
            upsets,
            made,
            guesser,
            guesses,
            has_waited,
        };
        cache.see_all();
        cache
    }

    /// Runs, in one round, those of `requests` that have not run yet. Fails if one of the trials does.
    pub fn round(&mut self, requests: Vec<Request>) -> Step<(), S> {
        let mut keys = BTreeSet::new();
        let new =
            requests.iter().filter(|request| !self.made.contains_key(&request.key()) && keys.insert(request.key()));
        let mut new: Vec<Request> = new.map(|request| self.with_nearest(request)).collect();
        let affordable = if new.is_empty() { 0 } else { self.simulator.affordable(&new)? };
        let unaffordable = new.split_off(affordable);
        if let Some(start_guesses) = self.guesser.filter(|_| !new.is_empty() && unaffordable.is_empty()) {
            start_guesses(self, &new)?;
        }
        self.make(new)?;
        requests.iter().for_each(|request| self.see(&request.key()));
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
        unless_broken(self.round(requests)).map(drop)
    }

    pub fn make(&mut self, round: Vec<Request>) -> Result<(), S::Error> {
        let replies = if round.is_empty() { Vec::new() } else { self.simulator.run(&round)? };
        self.made.extend(round.into_iter().zip(replies).map(|(request, reply)| (request.key(), (request, reply))));
        Ok(())
    }

    /// `request`, played back from the finished run that leaves the least to simulate.
    pub fn with_nearest(&self, request: &Request) -> Request {
        let mut request = request.clone();
        if let Request::Trial { trial, playback: Some(side), nearer } = &mut request
            && *trial == trial.beside(trial.mix.clone())
        {
            let cost = |mix: &Mix| self.problem.cost(&(mix ^ &trial.mix));
            let can_play_across = |name| self.problem.paces.get(name).is_none_or(|pace| pace.is_finite());
            let runs = self.trials_in(trial.scenario).filter(|(other, record)| {
                let is_beside = other.control == trial.control && other.repeat == 0 && !other.short;
                let is_usable = is_beside && record.kpis.is_ok() && record.playback == Some(*side);
                is_usable && other.mix.symmetric_difference(&trial.mix).all(can_play_across)
            });
            let cheapest = runs.map(|(other, _)| (cost(&other.mix), &other.mix)).min_by(|a, b| a.0.total_cmp(&b.0));
            *nearer = cheapest.filter(|(least, _)| *least < cost(&self.problem.mix_of(*side))).map(|it| it.1.clone());
        }
        request
    }

    /// How many runs the search has seen.
    pub fn seen(&self) -> usize {
        self.trials.len()
    }

    fn trials_in(&self, scenario: usize) -> impl Iterator<Item = (&Trial, &Record)> {
        self.trials.range(Trial::new(scenario, Mix::new())..Trial::new(scenario + 1, Mix::new()))
    }

    /// Runs W0 with each of `mixes` in each of `scenarios`.
    pub fn run(&mut self, scenarios: &[usize], mixes: &[Mix]) -> Step<(), S> {
        let requests = |mix: &Mix| scenarios.iter().map(|&at| Request::near(Side::Reference, at, mix)).collect();
        self.round(mixes.iter().flat_map::<Vec<_>, _>(requests).collect())
    }

    /// Runs `mix_of` each of `groups` in those of `scenarios` that the group can alter.
    pub fn run_each(&mut self, scenarios: &[usize], groups: &[Mix], mix_of: impl Fn(&Mix) -> Mix) -> Step<(), S> {
        let mut requests = Vec::new();
        for group in groups {
            let altered = scenarios.iter().filter(|&&at| self.problem.acts_in(at, group));
            requests.extend(altered.map(|&at| Request::near(Side::Reference, at, &mix_of(group))));
        }
        self.round(requests)
    }

    /// Shows the runs that were made in advance and never asked for, once there is nothing left to decide.
    pub fn see_all(&mut self) {
        self.made.keys().cloned().collect::<Vec<_>>().iter().for_each(|key| self.see(key));
    }

    fn see(&mut self, key: &Request) {
        let Some((request, reply)) = self.made.get(key).cloned() else { return };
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

    pub fn value(&self, trial: &Trial, kpi: usize) -> Option<f64> {
        self.trials.get(trial)?.kpis.as_ref().ok()?.get(kpi).copied()
    }

    pub fn knows(&self, scenario: usize, mix: &Mix) -> bool {
        self.kpis(scenario, mix).is_some()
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
        let ran = self.trials_in(scenario).filter(|(trial, record)| trial.is_plain() && record.kpis.is_ok());
        ran.map(|(trial, _)| trial.mix.clone()).collect()
    }

    pub fn replays(&self) -> impl Iterator<Item = (&Replay, Option<Mismatch>)> {
        self.replays.iter().map(|(replay, mismatch)| (replay, *mismatch))
    }

    /// Those of members of `group` in one scenario.
    pub fn replays_within<'s>(
        &'s self,
        scenario: usize,
        group: &'s Mix,
    ) -> impl Iterator<Item = (&'s Replay, Option<Mismatch>)> {
        let starting_with = move |name: &'s String| {
            let (group, side) = (Mix::from([name.clone()]), Side::Reference);
            let later = self.replays.range(Replay { scenario, group, version: side, on: side, short: false }..);
            later.take_while(move |(replay, _)| replay.scenario == scenario && replay.group.first() == Some(name))
        };
        let within = group.iter().flat_map(starting_with).filter(|(replay, _)| replay.group.is_subset(group));
        within.map(|(replay, mismatch)| (replay, *mismatch))
    }

    /// The distance between two runs that have been made, seen or not, without regard to a `min` or `max`.
    pub fn measure(&mut self, from: &Trial, to: &Trial) -> Result<Distance, S::Error> {
        Ok(match self.distances.entry((from.clone(), to.clone())) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => new.insert(self.simulator.distance(from, to)?).clone(),
        })
    }

    pub fn repetitions(&mut self, trials: [&Trial; 4]) -> Result<Vec<Repetition>, S::Error> {
        Ok(match self.repetitions.entry(trials.map(Trial::clone)) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => new.insert(self.simulator.repetitions(trials)?).clone(),
        })
    }

    /// `None` until a pair of runs has been repeated.
    pub fn has_seen_rough_curves(&self) -> Option<bool> {
        self.repetitions.values().flatten().filter(|it| it.curves.is_finite()).map(|it| it.curves > SMOOTH_CURVES).max()
    }

    pub fn is_upset(&mut self, trial: &Trial) -> Result<bool, S::Error> {
        Ok(match self.upsets.entry(trial.clone()) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(self.simulator.is_upset(trial)?),
        })
    }

    pub fn compare(&mut self, from: Trial, to: Trial) -> Result<Distance, S::Error> {
        if from == to {
            return Ok(Distance::default());
        }
        let mut distance = self.measure(&from, &to)?;
        distance.crosses = !self.crossed(&from, &to).is_empty();
        if distance.crosses {
            distance.excess = distance.excess.max(1.0_f64.next_up());
        }
        Ok(distance)
    }

    /// The KPIs in which two runs lie on either side of a `min` or `max` that W0 meets and W1 breaks.
    pub fn crossed(&self, from: &Trial, to: &Trial) -> Vec<usize> {
        let crossed = self.problem.scenarios[from.scenario].bounds.iter().filter(|(kpi, allowed)| {
            let values = self.value(from, *kpi).zip(self.value(to, *kpi));
            values.is_some_and(|(a, b)| allowed.contains(&a) != allowed.contains(&b))
        });
        crossed.map(|(kpi, _)| *kpi).collect()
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
