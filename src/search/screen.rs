//! Replays of single modules on recorded inputs: which updates behave differently, and which to try first.
//!
//! A score only orders the search. The module with the lowest score may well have the largest effect.

use std::collections::BTreeSet;

use super::cache::Step;
use super::simulator::{Replay, Request, Simulator};
use super::state::{Search, Swaps, union};
use super::tuning::{MISLEADING, SUSPECT_SCORE};
use crate::compare::distance::{Agreement, Mismatch};
use crate::engine::Mix;
use crate::workflow::Side;

impl<S: Simulator> Search<'_, S> {
    /// The replays so far of one version of `group`'s members against the other.
    pub fn replays_of<'s>(&'s self, group: &'s Mix) -> impl Iterator<Item = (&'s Replay, Option<Mismatch>)> {
        self.scenarios().into_iter().flat_map(|scenario| self.replays_in(scenario, group))
    }

    fn replays_in<'s>(
        &'s self,
        scenario: usize,
        group: &'s Mix,
    ) -> impl Iterator<Item = (&'s Replay, Option<Mismatch>)> {
        self.cache.replays_within(scenario, group).filter(|(replay, _)| replay.version != replay.on)
    }

    /// The largest mismatch that a replay of `group` has shown. One that could not run scores 1, the most.
    pub fn score(&self, scenario: usize, group: &Mix) -> f64 {
        let replays = self.replays_in(scenario, group);
        let measured = replays.map(|(_, mismatch)| mismatch.map_or(1.0, |mismatch| mismatch.score));
        let hinted = if group.is_disjoint(&self.problem.hints) { 0.0 } else { self.threshold(scenario) / 2.0 };
        measured.fold(hinted, f64::max).min(1.0)
    }

    fn threshold(&self, scenario: usize) -> f64 {
        let kpis = &self.problem.scenarios[scenario];
        let relative = kpis.limits.iter().zip(&kpis.reference).map(|(limit, value)| limit / value.abs());
        relative.fold(SUSPECT_SCORE, f64::min).max(f64::EPSILON.sqrt())
    }

    pub fn is_suspect(&self, scenario: usize, group: &Mix) -> bool {
        !group.is_subset(&self.problem.unconnected) && self.score(scenario, group) > self.threshold(scenario)
    }

    pub fn differs_in_replay(&self, group: &Mix) -> bool {
        self.replays_of(group)
            .any(|(_, mismatch)| mismatch.is_some_and(|mismatch| mismatch.agreement == Agreement::Different))
    }

    /// Whether, on the same inputs, the versions of `group` differ as two draws of one noise do.
    pub fn draws_other_noise(&mut self, scenario: usize, group: &Mix) -> Step<bool, S> {
        let replay = swap(scenario, group, Side::Reference, false);
        self.cache.round(vec![Request::Replay(replay.clone())])?;
        Ok(self.cache.mismatch(&replay).is_some_and(|mismatch| mismatch.is_redrawn))
    }

    /// Whether both versions of `group` give the same outputs on all that it received in `side` of `scenario`.
    pub fn is_same_on(&mut self, side: Side, scenario: usize, group: &Mix) -> Result<bool, S::Error> {
        if !self.problem.acts_in(scenario, group) {
            return Ok(true);
        }
        let replayed = self.replays_in(scenario, group).any(|(replay, mismatch)| {
            (replay.on, replay.short, &replay.group) == (side, false, group)
                && mismatch.is_some_and(|mismatch| mismatch.agreement != Agreement::Different)
        });
        // The distance between two mixes says nothing about a module that leads to no KPI or tube.
        if replayed || !group.is_disjoint(&self.problem.unconnected) {
            return Ok(replayed);
        }
        let (swaps, seen) = (self.swaps.entry((side, scenario)).or_default(), self.cache.seen());
        if swaps.state.1 != seen || swaps.state.0 != self.set {
            let end = self.problem.mix_of(side);
            let known = self.cache.mixes(scenario).iter().map(|mix| &end ^ mix).collect();
            *swaps = Swaps { state: (self.set.clone(), seen), known, is_rest_same: None };
        }
        let mut is_same = |swap: &Mix| {
            let end = self.problem.mix_of(side);
            self.cache.distance(scenario, &end, &(&end ^ swap)).map(|distance| distance.origins.is_empty())
        };
        if swaps.known.contains(group) && is_same(group)? {
            return Ok(true);
        } else if !group.is_disjoint(&self.set) {
            return Ok(false);
        } else if swaps.is_rest_same.is_none() {
            let rest = &self.problem.mix_of(Side::Updated) - &self.set;
            swaps.is_rest_same = Some(swaps.known.contains(&rest) && is_same(&rest)?);
        }
        Ok(swaps.is_rest_same == Some(true))
    }

    /// The first look at every update: the start of each scenario, on W0's inputs.
    pub fn short_replays(&self) -> Vec<Request> {
        let of_scenario = |at| self.problem.acting_in(at).map(move |group| swap(at, group, Side::Reference, true));
        self.scenarios().into_iter().flat_map(of_scenario).map(Request::Replay).collect()
    }

    /// Replays to the end of `scenario`, on `side`'s inputs, the updates among `mix` that do not stand out yet: a fault
    /// may set in late, or only beside another update.
    pub fn replay_in_full(&mut self, side: Side, scenario: usize, mix: &Mix) -> Step<(), S> {
        let doubtful = |group: &&Mix| {
            group.is_subset(mix) && !group.is_subset(&self.problem.unconnected) && !self.is_suspect(scenario, group)
        };
        let requests =
            self.problem.acting_in(scenario).filter(doubtful).map(|group| swap(scenario, group, side, false));
        self.cache.round(requests.map(Request::Replay).collect())
    }

    /// Replays each update outside the set until it has shown a difference, or has none to show.
    pub fn tell_same_from_different(&mut self) -> Step<(), S> {
        let short = self.short_replays();
        self.cache.round(short)?;
        let declared: BTreeSet<&Mix> = self.problem.groups.iter().collect();
        for side in [Side::Reference, Side::Updated] {
            let mut requests = Vec::new();
            for group in self.groups_in(&self.rest()) {
                let is_open = declared.contains(&group) && !self.differs_in_replay(&group);
                for scenario in self.scenarios() {
                    if is_open && !self.is_same_on(side, scenario, &group)? {
                        requests.push(Request::Replay(swap(scenario, &group, side, false)));
                    }
                }
            }
            self.cache.round(requests)?;
        }
        Ok(())
    }

    /// The updates whose replays stand out.
    pub fn replay_suspects(&mut self) -> Step<Mix, S> {
        let whole = |at| self.problem.acting_in(at).map(move |group| swap(at, group, Side::Reference, false));
        self.cache.round(self.scenarios().into_iter().flat_map(whole).map(Request::Replay).collect())?;
        let scenarios = self.scenarios();
        Ok(union(self.groups.iter().filter(|group| scenarios.iter().any(|&at| self.is_suspect(at, group)))))
    }

    /// The groups of `mix` with their odds of being a culprit, likeliest first. Those in `cleared` are less likely.
    pub fn ranked(&self, scenario: usize, mix: &Mix, cleared: &Mix) -> Vec<(Mix, f64)> {
        let groups = self.groups_in(mix);
        let discount = |group: &Mix| if group.is_subset(cleared) { MISLEADING } else { 1.0 };
        let odds: Vec<f64> = groups.iter().map(|group| discount(group) * self.score(scenario, group)).collect();
        let total = odds.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let even = MISLEADING / groups.len() as f64;
        let weigh = |(group, odds): (Mix, f64)| {
            let weight =
                if group.is_subset(&self.problem.unconnected) { 0.0 } else { even * discount(&group) + odds / total };
            (group, weight)
        };
        let mut ranked: Vec<(Mix, f64)> = groups.into_iter().zip(odds).map(weigh).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }
}

/// Replays the other side's version of `group` on the inputs that it received on the side `on`.
pub fn swap(scenario: usize, group: &Mix, on: Side, short: bool) -> Replay {
    let version = if on == Side::Reference { Side::Updated } else { Side::Reference };
    Replay { scenario, group: group.clone(), version, on, short }
}

/// The likeliest groups that together hold about half of the odds. It takes at least `least`, up to half of the groups.
pub fn likelier_half(ranked: &[(Mix, f64)], least: usize) -> Mix {
    let half = ranked.iter().map(|(_, odds)| odds).sum::<f64>() / 2.0;
    let mut before = 0.0;
    let within = ranked.iter().take_while(|(_, odds)| {
        before += odds;
        before - odds / 2.0 <= half
    });
    let count = within.count().max(least.min(ranked.len() / 2)).min(ranked.len().saturating_sub(1)).max(1);
    union(ranked.iter().take(count).map(|(group, _)| group))
}

/// The length of the shortest prefix that `suffices`, given that the whole does and none does not. Short ones go first.
pub fn shortest_prefix<E>(whole: usize, mut suffices: impl FnMut(usize) -> Result<bool, E>) -> Result<usize, E> {
    let (mut before, mut after) = (0, whole);
    while after - before > 1 {
        let length = (2 * before).clamp(1, before.midpoint(after));
        if suffices(length)? { after = length } else { before = length }
    }
    Ok(after)
}
