//! Spends idle cores on fewer rounds: every update alone first, and then the proof, the perturbed pairs and the replays
//! that those runs point to.
//!
//! The search sees a result only when it does ask, so it decides the same on any number of cores.

use itertools::Itertools;

use super::cache::RunCache;
use super::screen::swap;
use super::shares::subsets;
use super::simulator::{Control, Problem, Replay, Reply, Request, Simulator, Trial};
use super::state::union;
use super::tuning::{FEWEST_PAIRS, MOST_FOR_EXACT, NEGLIGIBLE_EFFECT, SCATTER_WORLDS, SHORT_PART, WIDE_FROM};
use crate::engine::Mix;
use crate::workflow::Side;

impl<S: Simulator> RunCache<'_, S> {
    /// From now on, rounds take likely runs along. With many cores, every update has gone out alone beside W0 and W1.
    pub fn use_idle_cores(&mut self) -> Result<(), S::Error> {
        if self.problem.width >= WIDE_FROM {
            self.filler = Some(Self::fill_idle_cores);
        }
        if self.problem.runs_all_alone() {
            let mut round = alone(self.problem);
            round.retain(|request| !self.made.contains_key(&request.key()));
            round.truncate(self.simulator.affordable(&round)?);
            if !round.is_empty() {
                self.make(round)?;
            }
        }
        Ok(())
    }

    /// Whether each of `groups` has run alone in every scenario, seen or not, and has broken no tolerance. No further run
    /// can then find one that does.
    pub fn has_cleared(&mut self, groups: &[Mix]) -> Result<bool, S::Error> {
        for (scenario, group) in (0..self.problem.scenarios.len()).cartesian_product(groups) {
            if self.excess_of_made(scenario, group)?.is_none_or(|excess| excess > 1.0) {
                return Ok(false);
            }
        }
        Ok(self.problem.scenarios.iter().all(|kpis| kpis.bounds.is_empty()))
    }

    fn excess_of_made(&mut self, scenario: usize, mix: &Mix) -> Result<Option<f64>, S::Error> {
        let [reference, trial] = [Mix::new(), mix.clone()].map(|mix| Trial::new(scenario, mix));
        let has_run = matches!(self.made.get(&Request::whole(trial.clone())), Some((_, Reply::Kpis(_))));
        has_run.then(|| Ok(self.measure(&reference, &trial)?.excess)).transpose()
    }

    fn fill_idle_cores(&mut self, round: &mut Vec<Request>) -> Result<(), S::Error> {
        let (problem, needed) = (self.problem, round.len());
        let mut idle = problem.width as f64 - round.iter().map(|request| load(problem, request)).sum::<f64>();
        for request in self.likely_runs(round)? {
            let (key, load) = (request.key(), load(problem, &request));
            if load <= idle && !self.made.contains_key(&key) && !round.iter().any(|other| other.key() == key) {
                idle -= load;
                round.push(self.with_nearest(&request));
            }
        }
        // Runs on a guess must leave as much of the budget as they take.
        let twice = [&round[..], &round[..]].concat();
        if self.simulator.affordable(&twice)? < twice.len() {
            round.truncate(needed);
        }
        Ok(())
    }

    /// What the search is likely to ask for after `round`, the likeliest first.
    fn likely_runs(&mut self, round: &[Request]) -> Result<Vec<Request>, S::Error> {
        let (problem, all) = (self.problem, self.problem.mix_of(Side::Updated));
        let (scenarios, mut lone) = (0..problem.scenarios.len(), Vec::new());
        let (mut failing, mut trials) = (Vec::new(), Vec::new());
        for at in scenarios.clone() {
            for group in problem.groups.iter().chain([&all]) {
                if self.excess_of_made(at, group)?.is_some_and(|excess| excess > 1.0) {
                    if *group == all { failing.push(at) } else { lone.push(Trial::new(at, group.clone())) }
                }
            }
        }
        let set = union(lone.iter().map(|trial| &trial.mix));
        let members: Vec<Mix> = problem.groups.iter().filter(|group| group.is_subset(&set)).cloned().collect();
        let everywhere = |side, mix: Mix| scenarios.clone().map(move |at| Request::near(side, at, &mix));
        // The pairs that test each member, and then those that test what the proof leaves.
        trials.extend(failing.iter().map(|&at| Trial::new(at, Mix::new())));
        trials.extend(lone);
        let remainders =
            failing.iter().flat_map(|&at| [&all - &set, set.clone(), all.clone()].map(|mix| Trial::new(at, mix)));
        let asked = round.iter().filter_map(|request| match request {
            Request::Trial { trial: Trial { scenario, mix, control: Some(Control::World(world)), .. }, .. } => {
                Some((*world, Trial::new(*scenario, mix.clone())))
            }
            _ => None,
        });
        let in_worlds = |trials: &[Trial], worlds: std::ops::RangeInclusive<i32>| -> Vec<Request> {
            let runs = worlds.flat_map(|world| trials.iter().map(move |trial| trial.under(Control::World(world))));
            runs.map(Request::after_reference).collect()
        };
        let first = FEWEST_PAIRS as i32;
        let mut wanted = if problem.runs_all_alone() { all_replays(problem) } else { Vec::new() };
        let mut later = Vec::new();
        for (world, trial) in asked.filter(|(world, _)| *world > 0) {
            let pair = [Trial::new(trial.scenario, Mix::new()), trial];
            wanted.extend(in_worlds(&pair, world..=world + first));
            later.extend(in_worlds(&trials, world..=world + first));
        }
        wanted.extend(everywhere(Side::Reference, set.clone()).chain(everywhere(Side::Updated, &all - &set)));
        wanted.extend(members.iter().flat_map(|group| everywhere(Side::Reference, &set - group)));
        wanted.extend(in_worlds(&trials, 1..=first));
        wanted.extend(alone(problem));
        wanted.extend(scenarios.clone().map(|at| Request::whole(Trial { repeat: 1, ..Trial::new(at, all.clone()) })));
        trials.extend(remainders);
        wanted.extend(
            in_worlds(&trials, 1..=first).into_iter().chain(in_worlds(&trials[..trials.len().min(1)], -1..=-1)),
        );
        wanted.extend(later);
        for larger in self.larger_sets(&set, round)? {
            wanted.extend(everywhere(Side::Reference, larger.clone()).chain(everywhere(Side::Updated, &all - &larger)));
            let members = problem.groups.iter().filter(|group| group.is_subset(&larger));
            wanted.extend(members.flat_map(|group| everywhere(Side::Reference, &larger - group)));
        }
        wanted.extend(in_worlds(&trials, first..=SCATTER_WORLDS));
        let shared = if members.len() <= MOST_FOR_EXACT { subsets(&members) } else { Vec::new() };
        wanted.extend(shared.into_iter().flat_map(|mix| everywhere(Side::Reference, mix)));
        Ok(wanted)
    }

    /// What the set may grow to if the proof misses: a mix of `round` that has it, or itself with the strongest other update.
    fn larger_sets(&mut self, set: &Mix, round: &[Request]) -> Result<Vec<Mix>, S::Error> {
        let (problem, mut others) = (self.problem, Vec::new());
        for (at, group) in (0..problem.scenarios.len()).cartesian_product(&problem.groups) {
            let excess = self.excess_of_made(at, group)?.filter(|excess| *excess > NEGLIGIBLE_EFFECT);
            others.extend(excess.filter(|_| group.is_disjoint(set)).map(|excess| (excess, set | group)));
        }
        let asked = round.iter().filter_map(|request| match request {
            Request::Trial { trial, playback: Some(Side::Reference), .. } if trial.is_plain() => {
                Some(trial.mix.clone())
            }
            _ => None,
        });
        let strongest = others.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, mix)| mix);
        let larger = asked.filter(|mix| !set.is_empty() && mix.len() > set.len() && mix.is_superset(set));
        Ok(larger.take(1).chain(strongest).collect())
    }
}

/// Every update alone, in every scenario.
fn alone(problem: &Problem) -> Vec<Request> {
    let alone = |at| problem.groups.iter().map(move |group| Request::near(Side::Reference, at, group));
    (0..problem.scenarios.len()).flat_map(alone).collect()
}

/// In whole runs.
fn load(problem: &Problem, request: &Request) -> f64 {
    let length = |short: bool| if short { SHORT_PART } else { 1.0 };
    match request {
        Request::Trial { trial, .. } => length(trial.short),
        Request::Replay(replay) => length(replay.short) / problem.groups.len().max(1) as f64,
    }
}

/// Every replay of a single update that the search can ask for.
fn all_replays(problem: &Problem) -> Vec<Request> {
    let mut replays = Vec::new();
    for scenario in 0..problem.scenarios.len() {
        for group in &problem.groups {
            let start = swap(scenario, group, Side::Reference, true);
            replays.extend([Replay { version: Side::Reference, short: false, ..start.clone() }, start]);
            replays.extend([Side::Reference, Side::Updated].map(|side| swap(scenario, group, side, false)));
        }
    }
    replays.into_iter().map(Request::Replay).collect()
}
