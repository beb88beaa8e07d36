//! Foresees the runs that the search will ask for: it goes through the search again, with a guess for each run that is
//! not made yet. A wrong guess wastes idle cores, and can change no answer.

use std::collections::BTreeMap;

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Strategy;
use super::cache::{RunCache, Stop};
use super::screen::swap;
use super::simulator::{Control, Replay, Reply, Request, Simulator, Trial};
use super::state::Search;
use super::tuning::{STRONGEST_INTERACTION, SUSPECT_SCORE, WIDEST_SCATTER};
use crate::compare::Repetition;
use crate::compare::distance::{Agreement, Distance, Mismatch, from_tolerances};
use crate::engine::Mix;
use crate::workflow::Side;

/// The first `most` runs that are not made and that the search asks for. Number 0 takes the effects to add up exactly.
/// The others each draw their own departures from that.
pub fn rehearse<S: Simulator>(real: &mut RunCache<S>, number: u64, most: usize) -> Result<Vec<Request>, S::Error> {
    let (problem, made, mut random) = (real.problem, real.made.clone(), ChaCha8Rng::seed_from_u64(number));
    let doubt = if number == 0 { 0.0 } else { random.random::<f64>() };
    let is_rough = real.has_seen_rough_curves().unwrap_or(number % 2 == 1);
    let mut rehearsal = Rehearsal {
        real,
        random,
        doubt,
        alone: Vec::new(),
        scatter: Vec::new(),
        guessed: BTreeMap::new(),
        asked: Vec::new(),
        most,
    };
    rehearsal.alone = (0..problem.scenarios.len()).map(|at| rehearsal.effects_alone(at)).collect::<Result<_, _>>()?;
    if is_rough {
        rehearsal.scatter =
            (0..problem.scenarios.len()).map(|at| rehearsal.draw_scatter(at)).collect::<Result<_, _>>()?;
    }
    let mut search = Search::new(&mut rehearsal, problem);
    search.cache.made = made;
    match search.decide(&[Strategy::Auto], true) {
        Err(Stop::Simulator(error)) => Err(error),
        _ => Ok(rehearsal.asked),
    }
}

struct Rehearsal<'r, 'a, S: Simulator> {
    real: &'r mut RunCache<'a, S>,
    random: ChaCha8Rng,
    /// From 0 to 1: how far its guesses stray.
    doubt: f64,
    /// By scenario, and then by KPI or tube. Empty if it takes the system to be smooth.
    scatter: Vec<Vec<f64>>,
    /// By scenario, what each group does to W0, known or guessed.
    alone: Vec<Vec<Distance>>,
    /// What each guessed trial changes of W0.
    guessed: BTreeMap<Trial, Vec<f64>>,
    asked: Vec<Request>,
    most: usize,
}

impl<S: Simulator> Rehearsal<'_, '_, S> {
    fn effect(&mut self, trial: &Trial) -> Result<Distance, S::Error> {
        self.real.measure(&Trial::new(trial.scenario, Mix::new()), trial)
    }

    fn short_replay(&self, scenario: usize, group: &Mix) -> Option<Mismatch> {
        match self.real.made.get(&Request::Replay(swap(scenario, group, Side::Reference, true))) {
            Some((_, Reply::Replayed(mismatch))) => Some(*mismatch),
            _ => None,
        }
    }

    /// The groups that have not run alone share what the others leave of the gap, by their replays' scores.
    fn effects_alone(&mut self, scenario: usize) -> Result<Vec<Distance>, S::Error> {
        let problem = self.real.problem;
        let (mut left, mut known) = (self.effect(&Trial::new(scenario, problem.mix_of(Side::Updated)))?, Vec::new());
        for group in &problem.groups {
            let trial = Trial::new(scenario, group.clone());
            known.push(match self.real.has_made(&trial) {
                true => Ok(self.effect(&trial)?),
                false => Err(self.short_replay(scenario, group).map_or(1.0, |replay| replay.score)),
            });
        }
        known.iter().flatten().for_each(|effect| add(&mut left.changes, &effect.changes, -1.0));
        let scores = known.iter().filter_map(|it| it.as_ref().err()).sum::<f64>().max(f64::MIN_POSITIVE);
        let share = |score: f64| {
            let changes = left.changes.iter().map(|change| change * score / scores).collect();
            Distance { changes, swing: left.swing * score / scores, ..left.clone() }
        };
        Ok(known.into_iter().map(|effect| effect.unwrap_or_else(share)).collect())
    }

    /// What the worlds have been seen to do. Until then, between the effect of a middling update and a part of the gap.
    fn draw_scatter(&mut self, scenario: usize) -> Result<Vec<f64>, S::Error> {
        let mut moves = Vec::new();
        for trial in
            self.made(scenario).filter(|it| matches!(it.control, Some(Control::World(_)))).cloned().collect_vec()
        {
            let plain = Trial::new(scenario, trial.mix.clone());
            if self.real.has_made(&plain) {
                moves.push(self.real.measure(&plain, &trial)?.changes);
            }
        }
        let gap = self.effect(&Trial::new(scenario, self.real.problem.mix_of(Side::Updated)))?.changes;
        let draw = |(at, gap): (usize, f64)| {
            let sizes = self.alone[scenario].iter().map(|effect| effect.changes[at].abs()).sorted_by(f64::total_cmp);
            let middling = sizes.clone().nth(sizes.len() / 2).unwrap_or_default();
            let seen = moves.iter().map(|changes| changes[at].abs()).reduce(f64::max);
            let unseen = middling.max(WIDEST_SCATTER * self.doubt.powi(2) * gap.abs().max(1.0));
            seen.unwrap_or(unseen) * (0.5 + 2.0 * self.doubt)
        };
        Ok(gap.into_iter().enumerate().map(draw).collect())
    }

    /// The whole trials that have run to their end.
    fn made(&self, scenario: usize) -> impl Iterator<Item = &Trial> {
        self.real.made.iter().filter_map(move |made| match made {
            (Request::Trial { trial, .. }, (_, Reply::Kpis(_))) if trial.scenario == scenario && !trial.short => {
                Some(trial)
            }
            _ => None,
        })
    }

    /// Of the groups in `mix`.
    fn parts<'s>(&'s self, scenario: usize, mix: &'s Mix) -> impl Iterator<Item = &'s Distance> {
        let groups = self.real.problem.groups.iter().zip(&self.alone[scenario]);
        groups.filter(|(group, _)| group.is_subset(mix)).map(|(_, effect)| effect)
    }

    fn changes(&mut self, trial: &Trial) -> Result<Vec<f64>, S::Error> {
        self.guessed.get(trial).cloned().map_or_else(|| Ok(self.effect(trial)?.changes), Ok)
    }

    /// Starts from the most similar mix that has run, and adds the effects of the updates in which the two differ.
    fn guess(&mut self, trial: &Trial) -> Result<Vec<f64>, S::Error> {
        let (scenario, mut mix) = (trial.scenario, trial.mix.clone());
        if let Some(Control::Turns(added, _)) = &trial.control
            && self.random.random()
        {
            mix.extend(added.iter().cloned());
        }
        let apart = |other: &Mix| self.parts(scenario, &(other ^ &mix)).map(Distance::size).sum::<f64>();
        let ran = self.made(scenario).chain(self.guessed.keys()).filter(|it| it.scenario == scenario && it.is_plain());
        let nearest = ran.map(|other| (apart(&other.mix), other)).min_by(|a, b| a.0.total_cmp(&b.0));
        let nearest = nearest.map_or_else(|| Trial::new(scenario, Mix::new()), |(_, other)| other.clone());
        let mut changes = self.changes(&nearest)?;
        for (at, change) in changes.iter_mut().enumerate() {
            let scatter = self.scatter.get(scenario).filter(|_| trial.repeat == 0).map_or(0.0, |scatter| scatter[at]);
            // An effect within the scatter is an accident, which no other mix or world repeats.
            let real = |effect: &Distance| Some(effect.changes[at]).filter(|change| change.abs() > 2.0 * scatter);
            let [added, taken] = [&mix - &nearest.mix, &nearest.mix - &mix]
                .map(|part| self.parts(scenario, &part).filter_map(real).collect::<Vec<f64>>());
            let moved: f64 = added.iter().chain(&taken).map(|change| change.abs()).sum();
            if trial.control.is_some() && self.parts(scenario, &mix).all(|effect| real(effect).is_none()) {
                *change = 0.0;
            }
            let stray = (scatter + STRONGEST_INTERACTION * self.doubt * moved) * self.random.random_range(-1.0..1.0);
            *change += added.iter().sum::<f64>() - taken.iter().sum::<f64>() + stray;
        }
        Ok(changes)
    }

    /// A replay is taken to go on as it began, unless the update's effect shows that it must differ more later.
    fn guess_replay(&mut self, replay: &Replay) -> Mismatch {
        let effect = self.parts(replay.scenario, &replay.group).next().cloned().unwrap_or_default();
        if replay.version == replay.on || effect.origins.is_empty() {
            return Mismatch::default();
        }
        let score = (SUSPECT_SCORE * effect.swing).min(1.0);
        let start =
            self.short_replay(replay.scenario, &replay.group).unwrap_or(Mismatch { score, ..Mismatch::default() });
        let is_late = self.scatter.is_empty() && effect.size() > 1.0 && start.score < SUSPECT_SCORE;
        let score =
            if is_late { score } else { start.score } * 10.0_f64.powf(self.doubt * self.random.random_range(-1.0..1.0));
        Mismatch { score, agreement: Agreement::Different, ..start }
    }
}

fn add(sums: &mut [f64], changes: &[f64], sign: f64) {
    sums.iter_mut().zip(changes).for_each(|(sum, change)| *sum += sign * change);
}

impl<S: Simulator> Simulator for Rehearsal<'_, '_, S> {
    type Error = S::Error;

    fn affordable(&mut self, requests: &[Request]) -> Result<usize, S::Error> {
        Ok(requests.len().min(self.most - self.asked.len()))
    }

    fn run(&mut self, requests: &[Request]) -> Result<Vec<Reply>, S::Error> {
        self.asked.extend(requests.iter().map(Request::without_nearer));
        let reply = |request: &Request| match request {
            Request::Replay(_) if self.real.problem.is_opaque => Ok(Reply::Replayed(Mismatch::STOPPED)),
            Request::Replay(replay) => Ok(Reply::Replayed(self.guess_replay(replay))),
            Request::Trial { trial, .. } => {
                let (changes, kpis) = (self.guess(trial)?, &self.real.problem.scenarios[trial.scenario]);
                let moves =
                    changes.iter().zip(&kpis.limits).map(|(&it, &limit)| from_tolerances(it, limit.min(f64::MAX)));
                let values = moves.zip(&kpis.reference).map(|(moved, reference)| reference + moved).collect();
                self.guessed.insert(trial.clone(), changes);
                Ok(Reply::Kpis(values))
            }
        };
        requests.iter().map(reply).collect()
    }

    fn distance(&mut self, from: &Trial, to: &Trial) -> Result<Distance, S::Error> {
        if self.real.has_made(from) && self.real.has_made(to) {
            return self.real.measure(from, to);
        }
        let (mut distance, between) =
            (Distance { changes: self.changes(to)?, ..Distance::default() }, &from.mix ^ &to.mix);
        add(&mut distance.changes, &self.changes(from)?, -1.0);
        let tubes = &mut distance.changes[self.real.problem.scenarios[to.scenario].limits.len()..];
        tubes.iter_mut().for_each(|excess| *excess = excess.abs());
        let swing: f64 = self.parts(to.scenario, &between).map(|effect| effect.swing).sum();
        distance.origins = self.parts(to.scenario, &between).flat_map(|effect| effect.origins.clone()).collect();
        let swing = swing * (1.0 - self.doubt * self.random.random::<f64>());
        Ok(Distance { excess: distance.size(), swing: swing.max(distance.size()), ..distance })
    }

    fn repetitions(&mut self, trials: [&Trial; 4]) -> Result<Vec<Repetition>, S::Error> {
        if trials.iter().all(|trial| self.real.has_made(trial)) {
            return self.real.repetitions(trials);
        }
        let curves = if self.scatter.is_empty() { 0.0 } else { 1.0 };
        let changes = self.distance(trials[2], trials[3])?.changes;
        Ok(changes.into_iter().map(|change| Repetition { change, curves }).collect())
    }

    fn is_upset(&mut self, trial: &Trial) -> Result<bool, S::Error> {
        Ok(self.real.has_made(trial) && self.real.is_upset(trial)?)
    }

    fn reaches(&self, scenario: usize, world: i32, updates: &Mix) -> bool {
        self.real.simulator.reaches(scenario, world, updates)
    }
}
