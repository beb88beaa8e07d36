//! Spends idle cores on fewer rounds: every update alone first, and then whatever rehearsals of the search ask for.
//!
//! The search sees a result only when it does ask, so it decides the same on any number of cores.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::cache::RunCache;
use super::rehearsal::rehearse;
use super::screen::swap;
use super::simulator::{Problem, Replay, Reply, Request, Simulator, Stage, Trial};
use super::tuning::{MOST_GUESSES, MOST_REHEARSALS, WIDE_FROM};
use crate::engine::Mix;
use crate::workflow::Side;

impl<S: Simulator> RunCache<'_, S> {
    /// From now on, rounds take likely runs along. With many cores, every update has gone out alone beside W0 and W1.
    pub fn use_idle_cores(&mut self) -> Result<(), S::Error> {
        if self.problem.width >= WIDE_FROM {
            self.guesser = Some(Self::start_guesses);
        }
        if self.problem.runs_all_alone() {
            let alone = (0..self.problem.scenarios.len()).cartesian_product(&self.problem.groups);
            let mut round: Vec<Request> = alone.map(|(at, group)| Request::near(Side::Reference, at, group)).collect();
            round.retain(|request| !self.made.contains_key(&request.key()));
            round.truncate(self.simulator.affordable(&round)?);
            self.make(round)?;
        }
        Ok(())
    }

    /// Whether each of `groups` has run alone in every scenario, seen or not, and has broken no tolerance. No further run
    /// can then find one that does.
    pub fn has_cleared(&mut self, groups: &[Mix]) -> Result<bool, S::Error> {
        for (scenario, group) in (0..self.problem.scenarios.len()).cartesian_product(groups) {
            let [reference, trial] = [Mix::new(), group.clone()].map(|mix| Trial::new(scenario, mix));
            if !self.has_made(&trial) || self.measure(&reference, &trial)?.excess > 1.0 {
                return Ok(false);
            }
        }
        Ok(self.problem.scenarios.iter().all(|kpis| kpis.bounds.is_empty()))
    }

    /// Whether a trial has run to its end, seen or not.
    pub fn has_made(&self, trial: &Trial) -> bool {
        matches!(self.made.get(&Request::whole(trial.clone())), Some((_, Reply::Kpis(_))))
    }

    /// Fills the cores that `needed` leaves idle. Short runs end early in their round, and more guesses then follow.
    fn start_guesses(&mut self, needed: &[Request]) -> Result<(), S::Error> {
        let is_short = needed.iter().all(Request::is_short);
        let is_same_round = !std::mem::replace(&mut self.has_waited, !is_short) && !self.guesses.is_empty();
        let new: Vec<Request> = needed.iter().filter(|it| self.simulator.stage(it) == Stage::New).cloned().collect();
        if new.is_empty() && !is_same_round {
            return Ok(());
        }
        self.guesses.retain(|guess| !self.made.contains_key(&guess.key()));
        let (simulator, is_needed) = (&self.simulator, |it: &Request| needed.iter().any(|own| own.key() == it.key()));
        let is_ready = |it: &mut Request| !is_same_round && !is_needed(it) && simulator.stage(it) == Stage::Ready;
        let ready = self.guesses.extract_if(.., is_ready).collect();
        self.make(ready)?;

        let busy = new.len() + self.guesses.iter().filter(|it| self.simulator.stage(it) == Stage::UnderWay).count();
        let idle = self.problem.width.saturating_sub(busy).min(MOST_GUESSES * self.problem.scenarios.len());
        let (idle, rehearsals) = if is_short { (idle / 2, 1) } else { (idle, idle.div_ceil(2).min(MOST_REHEARSALS)) };
        let mut votes: BTreeMap<Request, (usize, usize, Request)> = BTreeMap::new();
        for number in 0..rehearsals {
            for (place, request) in rehearse(self, number as u64, idle + busy + needed.len())?.into_iter().enumerate() {
                votes.entry(request.key()).or_insert((0, place, request)).0 += 1 + usize::from(number == 0);
            }
        }
        // Replays are cheap, and tell the next rehearsals much.
        for replay in all_replays(self.problem).filter(|it| !is_short && !self.made.contains_key(it)) {
            votes.entry(replay.clone()).or_insert((0, usize::MAX, replay)).0 += 1;
        }
        self.guesses.iter().chain(needed).for_each(|request| _ = votes.remove(&request.key()));
        let likely = votes.into_values().sorted_by_key(|(votes, place, _)| (Reverse(*votes), *place)).take(idle);
        let guesses: Vec<Request> = likely.map(|(.., request)| self.with_nearest(&request)).collect();
        self.simulator.start(&guesses, &new);
        self.guesses.extend(guesses.into_iter().filter(|guess| self.simulator.stage(guess) != Stage::New));
        Ok(())
    }
}

/// Every whole replay of a single update that the search can ask for.
fn all_replays(problem: &Problem) -> impl Iterator<Item = Request> {
    let groups = problem.groups.iter().filter(|_| !problem.is_opaque);
    (0..problem.scenarios.len()).cartesian_product(groups).flat_map(|(scenario, group)| {
        let [old, new] = [Side::Reference, Side::Updated].map(|side| swap(scenario, group, side, false));
        [Replay { version: Side::Reference, ..old.clone() }, old, new].map(Request::Replay)
    })
}
