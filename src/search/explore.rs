//! Finding the members of the set: likely updates alone, unlikely ones together, and bisection where those move W0.

use super::addition::Addition;
use super::cache::Step;
use super::judge::Miss;
use super::screen::likelier_half;
use super::simulator::Simulator;
use super::state::Search;
use super::tuning::*;
use crate::engine::Mix;
use crate::workflow::Side;

impl<S: Simulator> Search<'_, S> {
    /// Adds updates that break a tolerance alone, for as long as the set plainly falls short of the gap.
    pub fn gather(&mut self) -> Step<(), S> {
        let mut probed = Mix::new();
        let mut fruitless = 0;
        if self.problem.is_opaque && self.groups.len() <= MOST_TRIED_ALONE {
            self.cache.run(&[self.focus], &self.groups)?;
        }
        self.add_lone_culprits()?;
        while fruitless < FRUITLESS_PROBES {
            self.join_overshooting()?;
            let excess = self.predict(self.focus, &self.set.clone())?.map_or(0.0, |prediction| prediction.sure_miss);
            if excess <= 1.0 {
                break;
            }
            let is_short = self.set.is_empty() || excess > self.roughness(self.focus)? / HOLDING_PART;
            let open = &(&(&self.open() - &self.cleared(self.focus)?) - &probed) - &self.problem.unconnected;
            if is_short && !self.groups_in(&open).iter().any(|group| self.is_suspect(self.focus, group)) {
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
        if self.groups_in(&self.set).len() > 1 && (self.has_scatter() || self.roughness(self.focus)? > BEARABLE_NOISE) {
            self.judge_members(1.0)?;
        }
        Ok(())
    }

    /// `mix` without the updates that cannot move W0 on their own.
    pub fn active(&mut self, scenario: usize, mix: &Mix) -> Step<Mix, S> {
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
        let half = likelier_half(&self.ranked(scenario, open, &Mix::new()), least);
        self.cache.run(&[scenario], std::slice::from_ref(&half))?;
        if self.cache.distance(scenario, &Mix::new(), &half)?.excess <= 1.0 {
            return Ok(half);
        }
        Ok(self.locate(scenario, Mix::new(), half)?.0)
    }

    /// Bisects between two mixes that have run, for the group that makes most of their difference. Gives it with the
    /// step that it makes, in tolerances, and runs it alone.
    pub fn locate(&mut self, scenario: usize, mut low: Mix, mut high: Mix) -> Step<(Mix, f64), S> {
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

    /// Adds at least one update to a set that has failed the proof. Tells whether it found one.
    pub fn pursue(&mut self, miss: Miss) -> Step<bool, S> {
        let (scenario, rest) = (miss.scenario, self.rest());
        self.focus = scenario;
        if self.has_scatter() {
            return self.pursue_under_scatter(miss);
        }
        if let Some(group) = self.best_known_addition(scenario)? {
            self.set.extend(group);
            return Ok(true);
        }
        let (low, high, inputs) = match miss.side {
            Side::Reference => (Mix::new(), self.rest(), Side::Reference),
            Side::Updated => (self.set.clone(), self.all(), Side::Updated),
        };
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
        Ok(true)
    }

    /// The miss has passed the paired test, and single plain runs mislead. So each update that may be its cause is judged
    /// in the place of the miss, the likeliest first, also one that was acquitted in another place.
    fn pursue_under_scatter(&mut self, miss: Miss) -> Step<bool, S> {
        let (scenario, acquitted) = (miss.scenario, self.acquitted.len());
        let [low, _] = self.remainder(scenario, miss.side, &self.set).mixes;
        self.replay_in_full(miss.side, scenario, &self.rest())?;
        for (group, _) in self.ranked(scenario, &(&self.rest() - &self.problem.unconnected), &Mix::new()) {
            let addition = Addition::of(scenario, &low, &group);
            self.cache.run(&[scenario], &addition.mixes)?;
            if self.effect_of(&addition)?.excess > HOLDING_PART && self.judge(&addition)?
                || self.acquitted.len() > acquitted && self.prove(&self.set.clone())?.is_none()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Among the updates that have run alone, the one that would close most of the miss of `set`, if that settles it or there is
    /// no other update left to try.
    fn best_known_addition(&mut self, scenario: usize) -> Step<Option<Mix>, S> {
        let set = &self.set.clone();
        let Some(now) = self.predict(scenario, set)? else { return Ok(None) };
        let (mut best, mut all_known) = (None::<(f64, Mix)>, true);
        let active = self.active(scenario, &self.open())?;
        for group in self.groups_in(&active) {
            all_known &= self.cache.knows(scenario, &group);
            if let Some(prediction) = self.predict(scenario, &(set | &group))?
                && best.as_ref().is_none_or(|(least, _)| prediction.miss < *least)
            {
                best = Some((prediction.miss, group));
            }
        }
        let helps = |after: f64| {
            (now.miss > 1.0 || all_known) && after < now.miss - NEGLIGIBLE_EFFECT && (all_known || after <= 1.0)
        };
        Ok(best.filter(|(after, _)| helps(*after)).map(|(_, group)| group))
    }
}
