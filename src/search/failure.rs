//! The updates that make W1 fail. The module that stops is often only fed by one of them.
//!
//! They are proven like culprits: W0 with them fails, and W1 without them runs to its end.

use super::cache::{Step, Stop};
use super::screen::shortest_prefix;
use super::simulator::{Problem, Request, Simulator, reachable};
use super::state::{Search, union};
use crate::engine::Mix;
use crate::findings::{Breakdown, MixRun};
use crate::workflow::Side;

/// Gives the updates, or none if the budget runs out before the proof, and the runs that were made.
pub fn search_failure<S: Simulator>(simulator: &mut S, problem: &Problem) -> Result<(Mix, Vec<MixRun>), S::Error> {
    let mut search = Search::new(simulator, problem);
    let culprits = match search.explain_failures() {
        Ok(culprits) => culprits,
        Err(Stop::Simulator(error)) => return Err(error),
        Err(_) => Mix::new(),
    };
    Ok((culprits, search.runs()))
}

impl<S: Simulator> Search<'_, S> {
    fn explain_failures(&mut self) -> Step<Mix, S> {
        if self.groups.len() > 1 {
            self.cache.round(self.short_replays())?;
        }
        // One failure can hide another, so the search goes on until what is left of W1 runs.
        let mut causes: Vec<Mix> = Vec::new();
        while let Some((scenario, breakdown)) = self.first_breakdown(&(&self.all() - &union(&causes)))? {
            causes.push(self.smallest_failing(scenario, &(&self.all() - &union(&causes)), &breakdown)?);
        }
        // An update that fails only without its companion is not why W1 fails.
        for index in (0..causes.len()).rev() {
            let others = union(causes.iter().take(index).chain(causes.iter().skip(index + 1)));
            if self.first_breakdown(&(&self.all() - &others))?.is_none() {
                causes.remove(index);
            }
        }
        Ok(union(&causes))
    }

    fn first_breakdown(&mut self, mix: &Mix) -> Step<Option<(usize, Breakdown)>, S> {
        match self.cache.run(&self.scenarios(), std::slice::from_ref(mix)) {
            Ok(()) => Ok(None),
            Err(Stop::Broken(trial, breakdown)) => Ok(Some((trial.scenario, breakdown))),
            Err(stop) => Err(stop),
        }
    }

    fn fails_like(&mut self, scenario: usize, mix: &Mix, like: &Breakdown) -> Step<bool, S> {
        match self.cache.run(&[scenario], std::slice::from_ref(mix)) {
            Ok(()) => Ok(false),
            Err(Stop::Broken(_, breakdown)) => Ok(breakdown.module == like.module),
            Err(stop) => Err(stop),
        }
    }

    /// A part of the failing mix `pool` that fails in the same module, and of which no member can be left out.
    fn smallest_failing(&mut self, scenario: usize, pool: &Mix, like: &Breakdown) -> Step<Mix, S> {
        let upstream = reachable(like.module.iter().cloned().collect(), self.problem.feeds.iter().map(|(a, b)| (b, a)));
        let mut order: Vec<Mix> =
            self.ranked(scenario, pool, &Mix::new()).into_iter().map(|(group, _)| group).collect();
        if self.problem.runs_all_alone() {
            self.cache.attempt(order.iter().map(|group| Request::near(Side::Reference, scenario, group)).collect())?;
        }
        let has_failed = |group: &Mix| self.cache.results().any(|(it, kpis)| it.mix == *group && kpis.is_err());
        order.sort_by_key(|group| (!has_failed(group), group.is_disjoint(&upstream)));
        let mut needed: Vec<Mix> = Vec::new();
        // `needed` with all of `order` is known to fail. The last of the shortest such prefix is needed too.
        while !order.is_empty() && !self.fails_like(scenario, &union(&needed), like)? {
            let fails = |length| self.fails_like(scenario, &union(needed.iter().chain(&order[..length])), like);
            order.truncate(shortest_prefix(order.len(), fails)?);
            needed.extend(order.pop());
        }
        let mut failing = union(&needed);
        for group in needed {
            if self.fails_like(scenario, &(&failing - &group), like)? {
                failing = &failing - &group;
            }
        }
        Ok(failing)
    }
}
