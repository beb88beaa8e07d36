//! A simulator for rehearsals of the search. It answers from the runs that have been made, and guesses the others: the
//! effects of updates add up, give or take an error that its seed draws. No verdict rests on it.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::Xxh3;

use super::cache::RunCache;
use super::screen::swap;
use super::simulator::{Control, Replay, Reply, Request, Simulator, Trial};
use super::tuning::*;
use crate::compare::distance::{Agreement, Distance, Mismatch, from_tolerances, in_tolerances};
use crate::engine::Mix;
use crate::workflow::Side;

pub struct Guesser<'a, 'b, S: Simulator> {
    cache: &'a mut RunCache<'b, S>,
    seed: u64,
    /// By scenario, what each of the problem's groups does to W0.
    effects: Vec<Vec<Distance>>,
    /// The KPIs that it has given for mixes.
    kpis: BTreeMap<Trial, Vec<f64>>,
    /// The requests that it had to guess at.
    pub asked: Vec<Request>,
}

fn scaled(distance: &Distance, factor: f64) -> Distance {
    Distance {
        changes: distance.changes.iter().map(|change| change * factor).collect(),
        excess: distance.excess * factor.abs(),
        swing: distance.swing * factor.abs(),
        ..distance.clone()
    }
}

impl<'a, 'b, S: Simulator> Guesser<'a, 'b, S> {
    pub fn new(cache: &'a mut RunCache<'b, S>, seed: u64) -> Result<Self, S::Error> {
        let (problem, (effects, kpis, asked)) = (cache.problem, Default::default());
        let mut guesser = Self { cache, seed, effects, kpis, asked };
        for scenario in 0..problem.scenarios.len() {
            let (w0, mut effects) = (Trial::new(scenario, Mix::new()), Vec::new());
            let mut left = guesser.cache.measure(&w0, &Trial::new(scenario, problem.mix_of(Side::Updated)))?;
            let mut odds = Vec::new();
            for group in &problem.groups {
                let alone = Trial::new(scenario, group.clone());
                let known = guesser.made(&alone).is_some().then(|| guesser.cache.measure(&w0, &alone)).transpose()?;
                for (left, change) in left.changes.iter_mut().zip(known.iter().flat_map(|known| &known.changes)) {
                    *left -= change;
                }
                let score = guesser.replayed(scenario, group).map_or(1.0, |mismatch| mismatch.score);
                let is_open = known.is_none() && !group.is_subset(&problem.unconnected);
                odds.push(if is_open { score * guesser.factor(GUESSED_SPREAD, group) } else { 0.0 });
                effects.push(known);
            }
            // Updates that have not run alone divide the rest of the gap among them.
            (left.excess, left.swing) = (left.size(), left.size());
            let total: f64 = odds.iter().sum();
            let part = |(known, odds): (Option<Distance>, f64)| {
                known.unwrap_or_else(|| scaled(&left, odds / total.max(f64::MIN_POSITIVE)))
            };
            guesser.effects.push(effects.into_iter().zip(odds).map(part).collect());
        }
        Ok(guesser)
    }

    /// Between -1 and 1, and the same for the same `what` throughout a rehearsal.
    fn draw(&self, what: impl Hash) -> f64 {
        let mut hasher = Xxh3::with_seed(self.seed);
        what.hash(&mut hasher);
        hasher.finish() as i64 as f64 / i64::MAX as f64
    }

    /// Between `1 / most` and `most`.
    fn factor(&self, most: f64, what: impl Hash) -> f64 {
        most.powf(self.draw(what))
    }

    /// How many KPIs and tubes there are.
    fn criteria(&self, scenario: usize) -> usize {
        self.effects[scenario].first().map_or(0, |effect| effect.changes.len())
    }

    /// The KPIs of a trial that has been made and has finished.
    fn made(&self, trial: &Trial) -> Option<&Vec<f64>> {
        if let (_, Reply::Kpis(kpis)) = self.cache.made.get(&Request::whole(trial.clone()))? {
            Some(kpis)
        } else {
            None
        }
    }

    fn replayed(&self, scenario: usize, group: &Mix) -> Option<Mismatch> {
        let reply = |short| self.cache.made.get(&Request::Replay(swap(scenario, group, Side::Reference, short)));
        if let (_, Reply::Replayed(mismatch)) = reply(false).or(reply(true))? { Some(*mismatch) } else { None }
    }

    /// The effects of the updates that only one of two mixes has, with 1 for the second's and -1 for the first's.
    fn steps<'s>(&'s self, scenario: usize, [from, to]: [&'s Mix; 2]) -> impl Iterator<Item = (f64, &'s Distance)> {
        let sign = move |group: &Mix| f64::from(!group.is_disjoint(to)) - f64::from(!group.is_disjoint(from));
        self.cache.problem.groups.iter().map(sign).zip(&self.effects[scenario]).filter(|(sign, _)| *sign != 0.0)
    }

    /// Starts from the nearest mix that has run.
    fn guess_kpis(&self, Trial { scenario, mix, .. }: &Trial) -> Vec<f64> {
        let apart = |other: &Mix| self.steps(*scenario, [other, mix]).map(|(_, effect)| effect.swing).sum::<f64>();
        let made = self.cache.made.values().filter_map(|made| match made {
            (Request::Trial { trial, .. }, Reply::Kpis(kpis)) if trial.is_plain() && trial.scenario == *scenario => {
                Some((apart(&trial.mix), &trial.mix, kpis))
            }
            _ => None,
        });
        let Some((apart, nearest, kpis)) = made.min_by(|a, b| a.0.total_cmp(&b.0)) else { return Vec::new() };
        let limits = self.cache.problem.scenarios[*scenario].limits.iter();
        let guess = |(kpi, (value, &limit)): (usize, (&f64, &f64))| {
            let sum: f64 = self.steps(*scenario, [nearest, mix]).map(|(sign, effect)| sign * effect.changes[kpi]).sum();
            let change = sum + GUESS_ERROR * apart * self.draw((mix, kpi)) * self.draw("errors");
            value + if limit.is_finite() { from_tolerances(change, limit) } else { 0.0 }
        };
        kpis.iter().zip(limits).enumerate().map(guess).collect()
    }

    /// An update differs about as much as it moves the results, and no version differs from itself.
    fn guess_replay(&self, replay: &Replay) -> Mismatch {
        if replay.version == replay.on {
            return Mismatch::default();
        }
        let swing: f64 = self.steps(replay.scenario, [&Mix::new(), &replay.group]).map(|(_, it)| it.swing).sum();
        let size = swing * SUSPECT_SCORES[1] * self.factor(GUESSED_SPREAD, ("replay", &replay.group));
        let guess =
            Mismatch { score: size, agreement: Agreement::Different, largest: size, mean: size, ..Mismatch::default() };
        self.replayed(replay.scenario, &replay.group).unwrap_or(guess)
    }

    fn between_mixes(&mut self, from: &Trial, to: &Trial) -> Result<Distance, S::Error> {
        if self.made(from).is_some() && self.made(to).is_some() {
            return self.cache.measure(from, to);
        }
        let steps = || self.steps(from.scenario, [&from.mix, &to.mix]).map(|(_, effect)| effect);
        // Curves differ by something between the largest of their parts and the sum.
        let combined = |size: &dyn Fn(&Distance) -> f64| {
            let (largest, sum) =
                steps().map(size).fold((0.0_f64, 0.0), |(most, sum), size| (most.max(size), sum + size));
            (largest + (sum - largest) * self.draw((&from.mix, &to.mix)).powi(2))
                * self.factor(1.0 + GUESS_ERROR, [&to.mix, &from.mix])
        };
        let kpis = |trial| self.made(trial).or(self.kpis.get(trial)).cloned().unwrap_or_else(|| self.guess_kpis(trial));
        let limits = &self.cache.problem.scenarios[from.scenario].limits;
        let changes =
            kpis(from).into_iter().zip(kpis(to)).zip(limits).map(|((a, b), &limit)| in_tolerances(b - a, limit));
        let tubes = (limits.len()..self.criteria(from.scenario)).map(|at| combined(&|it| it.changes[at].abs()));
        let origins = steps().flat_map(|effect| effect.origins.iter().cloned()).collect();
        let distance = Distance { changes: changes.chain(tubes).collect(), origins, ..Distance::default() };
        Ok(Distance { excess: distance.size(), swing: combined(&|it| it.swing).max(distance.size()), ..distance })
    }

    /// Places two trials on the line from `low` to the full dose of what `control` changes.
    fn under_control(&mut self, low: &Trial, control: &Control, ends: [&Trial; 2]) -> Result<Distance, S::Error> {
        let blended = control.blend().map(|(updates, _)| updates);
        let whole = match blended {
            Some(updates) => self.between_mixes(low, &Trial::new(low.scenario, &low.mix | updates))?,
            None => {
                let size = self.factor(GUESSED_SPREAD, "dither");
                let changes = vec![size; self.criteria(low.scenario)];
                Distance { changes, excess: size, swing: size, ..Distance::default() }
            }
        };
        let is_smooth = self.draw(("smooth", blended)).abs() < GUESSED_SMOOTH;
        let [from, to] = ends.map(|trial| match &trial.control {
            None => f64::from(trial.mix != low.mix),
            Some(Control::Amplified(_, factor)) if is_smooth => f64::from(*factor),
            Some(Control::Divided(_, divisor)) if is_smooth => f64::from(*divisor).recip(),
            Some(Control::Dithered(seed)) if is_smooth => f64::from(seed % 2) * 2.0 - 1.0,
            Some(control) => self.draw(control) + if blended.is_some() { 0.5 } else { 0.0 },
        });
        Ok(scaled(&whole, to - from))
    }
}

impl<S: Simulator> Simulator for Guesser<'_, '_, S> {
    /// `None` ends a rehearsal that has guessed enough.
    type Error = Option<S::Error>;
    const PLAYS_BACK: bool = false;

    fn affordable(&mut self, requests: &[Request]) -> Result<usize, Self::Error> {
        let guessed = self.asked.iter().filter(|request| matches!(request, Request::Trial { .. }));
        if guessed.count() < MOST_GUESSES { Ok(requests.len()) } else { Err(None) }
    }

    fn run(&mut self, requests: &[Request]) -> Result<Vec<Reply>, Self::Error> {
        let reply = |request: &Request| {
            if let Some((_, reply)) = self.cache.made.get(&request.key()) {
                return reply.clone();
            }
            self.asked.push(request.clone());
            match request {
                Request::Replay(replay) => Reply::Replayed(self.guess_replay(replay)),
                Request::Trial { trial, .. } => {
                    let kpis = self.guess_kpis(trial);
                    self.kpis.insert(trial.clone(), kpis.clone());
                    Reply::Kpis(kpis)
                }
            }
        };
        Ok(requests.iter().map(reply).collect())
    }

    fn distance(&mut self, from: &Trial, to: &Trial) -> Result<Distance, Self::Error> {
        let controlled = [from, to].into_iter().find_map(|trial| Some((trial, trial.control.as_ref()?)));
        Ok(match controlled {
            _ if self.made(from).is_some() && self.made(to).is_some() => self.cache.measure(from, to)?,
            Some((trial, control)) => {
                self.under_control(&Trial::new(trial.scenario, trial.mix.clone()), control, [from, to])?
            }
            None if to.repeat > 0 => Distance::default(),
            None => self.between_mixes(from, to)?,
        })
    }
}
