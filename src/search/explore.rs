//! Finding the members of the set: likely updates alone, unlikely ones together, and bisection where those move W0.

use super::cache::Step;
use super::proof::Miss;
use super::screen::likelier_half;
use super::simulator::Simulator;
use super::state::{Search, union};
use super::tuning::*;
use crate::engine::Mix;
use crate::workflow::Side;

impl<S: Simulator> Search<'_, S> {
    /// Adds updates that break a tolerance alone, for as long as the set plainly falls short of the gap.
    pub(super) fn gather(&mut self) -> Step<(), S> {
        let mut probed = Mix::new();
        let mut fruitless = 0;
        self.add_lone_culprits()?;
        while fruitless < FRUITLESS_PROBES {
            if self.groups_in(&self.set).len() >= CULPRITS_BEFORE_CONTROL {
                self.control_in_full()?;
            }
            self.dismiss_rebuilds(1.0)?;
            if self.scatter[self.focus].is_rough() {
                return self.gather_under_scatter();
            }
            self.join_overshooting()?;
            if self.predict(self.focus, &self.set.clone())?.is_none_or(|prediction| prediction.sure_miss <= 1.0) {
                break;
            }
            let open = &(&(&self.rest() - &self.cleared(self.focus)?) - &probed) - &self.problem.unconnected;
            if !self.groups_in(&open).iter().any(|group| self.is_suspect(self.focus, group)) {
                self.replay_in_full(Side::Reference, self.focus, &open)?;
            }
            let open = self.active(self.focus, &open)?;
            // Whether the others matter or only scatter is found out best from the proof's miss.
            if !self.groups_in(&open).iter().any(|group| self.is_suspect(self.focus, group)) {
                break;
            }
            probed.extend(self.probe(&open, 1 << fruitless)?);
            fruitless = if self.add_lone_culprits()? { 0 } else { fruitless + 1 };
        }
        self.dismiss_rebuilds(1.0).map(drop)
    }

    /// Under scatter, effects do not add up and a group test clears nobody. So every update that is not known to be a
    /// rebuild runs alone.
    pub(super) fn gather_under_scatter(&mut self) -> Step<(), S> {
        for scenario in self.scenarios() {
            if self.scatter[scenario].is_rough() {
                self.dismiss_together(scenario, &Mix::new(), &self.rest())?;
                let open = self.active(scenario, &(&self.rest() - &self.scatter[scenario].rebuilds))?;
                self.cache.run(&[scenario], &self.groups_in(&open))?;
            }
        }
        self.add_lone_culprits()?;
        self.dismiss_rebuilds(1.0).map(drop)
    }

    /// `mix` without the updates that cannot move W0 on their own.
    pub(super) fn active(&mut self, scenario: usize, mix: &Mix) -> Step<Mix, S> {
        let mut active = Mix::new();
        for group in self.groups_in(mix) {
            if !group.is_subset(&self.problem.unconnected) && !self.is_same_on(Side::Reference, scenario, &group)? {
                active.extend(group);
            }
        }
        Ok(active)
    }

    /// The updates that were in a mix that left W0 within tolerance.
    fn cleared(&mut self, scenario: usize) -> Step<Mix, S> {
        let mut cleared = Mix::new();
        for mix in self.cache.mixes(scenario) {
            if self.cache.distance(scenario, &Mix::new(), &mix)?.excess <= 1.0 {
                cleared.extend(mix);
            }
        }
        Ok(cleared)
    }

    /// Tries the likeliest updates of `open` on W0, `least` of them or more. Gives those that need no further probe.
    fn probe(&mut self, open: &Mix, least: usize) -> Step<Mix, S> {
        let scenario = self.focus;
        let ranked = self.ranked(scenario, open, &Mix::new());
        let top = ranked.first().map_or(0.0, |(group, _)| self.score(scenario, group));
        let is_peer =
            |group: &&Mix| self.is_suspect(scenario, group) && self.score(scenario, group) * PEER_FACTOR >= top;
        let peers: Vec<Mix> = ranked.iter().map(|(group, _)| group).filter(is_peer).cloned().collect();
        if (least..=MOST_PEERS).contains(&peers.len()) {
            self.cache.run(&[scenario], &peers)?;
            return Ok(union(&peers));
        }
        let half = likelier_half(&ranked, least);
        self.cache.run(&[scenario], std::slice::from_ref(&half))?;
        if self.cache.distance(scenario, &Mix::new(), &half)?.excess <= 1.0 {
            return Ok(half);
        }
        Ok(self.locate(scenario, Mix::new(), half)?.0)
    }

    /// Bisects between two mixes that have run, for the group that makes most of their difference. Gives it with the
    /// step that it makes, in tolerances, and runs it alone.
    pub(super) fn locate(&mut self, scenario: usize, mut low: Mix, mut high: Mix) -> Step<(Mix, f64), S> {
        let cleared = self.cleared(scenario)?;
        // The fewest groups that a step takes doubles with each wrong guess, so misleading odds cost a logarithmic
        // number of runs.
        let mut least = 1;
        loop {
            let ranked = self.ranked(scenario, &(&high - &low), &cleared);
            if ranked.len() <= 1 {
                let group = &high - &low;
                self.cache.run(&[scenario], std::slice::from_ref(&group))?;
                return Ok((group, self.cache.distance(scenario, &low, &high)?.excess));
            }
            let middle = &low | &likelier_half(&ranked, least);
            self.cache.run(&[scenario], std::slice::from_ref(&middle))?;
            let first = self.cache.distance(scenario, &low, &middle)?.excess;
            let second = self.cache.distance(scenario, &middle, &high)?.excess;
            if first >= second { high = middle } else { (low, least) = (middle, 2 * least) }
        }
    }

    /// Adds at least one update to a set that has failed the proof, unless the miss is scatter.
    pub(super) fn pursue(&mut self, miss: Miss) -> Step<(), S> {
        let (scenario, rest) = (miss.scenario, self.rest());
        self.misses += 1;
        if self.misses >= MISSES_BEFORE_CONTROL {
            self.control_in_full()?;
        }
        self.focus = scenario;
        if self.blame_scatter(miss)? {
            return Ok(());
        }
        let rebuilds = &self.scatter[scenario].rebuilds & &rest;
        if let Some(group) = self.best_known_addition(scenario)?.filter(|_| rebuilds.is_empty()) {
            self.set.extend(group);
            return Ok(());
        }
        let (low, high, inputs) = match miss.side {
            Side::Reference => (Mix::new(), rest.clone(), Side::Reference),
            Side::Updated => (self.set.clone(), self.all(), Side::Updated),
        };
        let low = &low | &rebuilds;
        self.cache.run(&[scenario], std::slice::from_ref(&low))?;
        let open = &rest - &self.cleared(scenario)?;
        if !self.groups_in(&open).iter().any(|group| self.is_suspect(scenario, group)) {
            self.replay_in_full(inputs, scenario, &rest)?;
        }
        let (group, step) = self.locate(scenario, low, high)?;
        if step <= 1.0 && miss.excess - step > MANY_SMALL_EFFECTS {
            let active = self.active(scenario, &rest)?;
            self.cache.run(&[scenario], &self.groups_in(&active))?;
        }
        self.set.extend(group);
        Ok(())
    }

    /// Among the updates that have run alone, the one that would close most of the miss of `set`, if that settles it or there is
    /// no other update left to try.
    fn best_known_addition(&mut self, scenario: usize) -> Step<Option<Mix>, S> {
        let set = &self.set.clone();
        let Some(now) = self.predict(scenario, set)? else { return Ok(None) };
        let (mut best, mut all_known) = (None::<(f64, Mix)>, true);
        let active = self.active(scenario, &(&(&self.all() - set) - &self.scatter[scenario].rebuilds))?;
        for group in self.groups_in(&active) {
            all_known &= self.cache.knows(scenario, &group);
            if let Some(prediction) = self.predict(scenario, &(set | &group))?
                && best.as_ref().is_none_or(|(least, _)| prediction.miss < *least)
            {
                best = Some((prediction.miss, group));
            }
        }
        let helps =
            |after: f64| (now.miss > 1.0 || all_known) && after < now.miss - LEAST_GAIN && (all_known || after <= 1.0);
        Ok(best.filter(|(after, _)| helps(*after)).map(|(_, group)| group))
    }
}
