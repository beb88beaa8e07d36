//! Spends idle cores on fewer rounds. Before each round the search is rehearsed several times, with guesses in place of
//! the runs not made yet, and the runs that most rehearsals ask for go out beside those that are needed now.
//!
//! The search sees a result only when it does ask, so it decides the same on any number of cores.

use std::collections::BTreeMap;

use super::Strategy;
use super::cache::{RunCache, Stop};
use super::guess::Guesser;
use super::nature::dithered_replays;
use super::screen::swap;
use super::simulator::{Problem, Replay, Request, Simulator};
use super::state::Search;
use super::tuning::{LATER_VOTE, MOST_PER_UPDATE, REHEARSALS, RESERVE, SHORT_PART, WIDE_FROM};
use crate::workflow::Side;

impl<S: Simulator> RunCache<'_, S> {
    /// From now on, rounds take likely runs along. With many cores, every update has gone out alone beside W0 and W1.
    pub(super) fn use_idle_cores(&mut self) -> Result<(), S::Error> {
        if self.problem.width >= WIDE_FROM {
            self.filler = Some(Self::fill_idle_cores);
        }
        if self.problem.runs_all_alone() {
            let alone = |at| self.problem.groups.iter().map(move |group| Request::near(Side::Reference, at, group));
            let mut round: Vec<Request> = (0..self.problem.scenarios.len()).flat_map(alone).collect();
            round.retain(|request| !self.made.contains_key(&request.key()));
            round.truncate(self.simulator.affordable(&round)?);
            if !round.is_empty() {
                self.make(round)?;
            }
        }
        Ok(())
    }

    fn fill_idle_cores(&mut self, round: &mut Vec<Request>) -> Result<(), S::Error> {
        let (problem, needed) = (self.problem, round.len());
        let width = problem.width.min(MOST_PER_UPDATE * (problem.groups.len() + 4) * problem.scenarios.len());
        let mut idle = width as f64 - round.iter().map(|request| load(problem, request)).sum::<f64>();
        if idle <= 0.0 {
            return Ok(());
        }
        let mut wanted = if problem.runs_all_alone() { all_replays(problem) } else { Vec::new() };
        wanted.extend(self.likely_runs()?);
        for request in wanted {
            let (key, load) = (request.key(), load(problem, &request));
            if load <= idle && !self.made.contains_key(&key) && !round.iter().any(|other| other.key() == key) {
                idle -= load;
                round.push(self.with_nearest(&request));
            }
        }
        let reserve = vec![round.clone(); RESERVE].concat();
        if self.simulator.affordable(&reserve)? < reserve.len() {
            round.truncate(needed);
        }
        Ok(())
    }

    /// The runs that rehearsals ask for, the most frequent first.
    fn likely_runs(&mut self) -> Result<Vec<Request>, S::Error> {
        let (problem, mut votes) = (self.problem, BTreeMap::<Request, (f64, Request)>::new());
        for seed in 0..REHEARSALS {
            let mut guesser = Guesser::new(self, seed)?;
            if let Err(Stop::Simulator(Some(error))) =
                Search::new(&mut guesser, problem).decide(&[Strategy::Auto], true)
            {
                return Err(error);
            }
            for (at, request) in guesser.asked.into_iter().enumerate() {
                votes.entry(request.key()).or_insert((0.0, request)).0 += LATER_VOTE.powi(at as i32);
            }
        }
        let mut votes: Vec<(f64, Request)> = votes.into_values().collect();
        votes.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(votes.into_iter().map(|(_, request)| request).collect())
    }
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
            for side in [Side::Reference, Side::Updated] {
                replays.push(swap(scenario, group, side, false));
                if group.is_disjoint(&problem.unconnected) {
                    replays.extend(dithered_replays(scenario, group, side));
                }
            }
        }
    }
    replays.into_iter().map(Request::Replay).collect()
}
