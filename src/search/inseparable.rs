//! Updates that go together though nobody said so: one cannot run without another, or undoes it exactly.

use super::cache::{Step, Stop, optional, unless_broken};
use super::screen::shortest_prefix;
use super::simulator::{Request, Simulator, Trial};
use super::state::{Search, union};
use super::tuning::{CANCELLED_PART, OFFSET_PART, OVERSHOOT};
use crate::compare::distance::in_tolerances;
use crate::engine::Mix;
use crate::findings::{Breakdown, Evidence};
use crate::workflow::Side;

impl<S: Simulator> Search<'_, S> {
    /// Repeats `work` until it meets no mix that fails to run, joining the updates that need each other on the way.
    pub fn joining_inseparable<T>(&mut self, mut work: impl FnMut(&mut Self) -> Step<T, S>) -> Step<T, S> {
        loop {
            match work(self) {
                Err(Stop::Broken(trial, breakdown)) => self.join_inseparable(trial, breakdown)?,
                other => return other,
            }
        }
    }

    /// Finds the update that breaks a mix and the one that makes it run again, and joins them. Both exist, since W0
    /// and W1 run.
    fn join_inseparable(&mut self, trial: Trial, breakdown: Breakdown) -> Step<(), S> {
        match self.cache.round(vec![Request::after_reference(Trial { repeat: 1, ..trial.clone() })]) {
            Ok(()) => return Err(self.erratic(breakdown)),
            Err(Stop::Broken(..)) => {}
            Err(stop) => return Err(stop),
        }
        let failing: Mix = breakdown.module.iter().cloned().collect();
        let (broken, breaker) = self.turning_point(trial.scenario, Mix::new(), &trial.mix, &failing, false)?;
        let (_, companion) = self.turning_point(trial.scenario, broken, &self.all(), &(&failing | &breaker), true)?;
        let joined = &breaker | &companion;
        self.join(joined.clone(), Evidence::Inseparable(joined, breakdown.cause));
        Ok(())
    }

    /// Adds the groups of `to` to `from`, those around `near` first, until the mix starts to run (`runs`) or to fail.
    /// Gives that mix and the last group added.
    fn turning_point(&mut self, scenario: usize, from: Mix, to: &Mix, near: &Mix, runs: bool) -> Step<(Mix, Mix), S> {
        let ranked = self.ranked(scenario, &(to - &from), &Mix::new());
        let mut order: Vec<Mix> = ranked.into_iter().map(|(group, _)| group).collect();
        let wired = |group: &Mix| self.problem.feeds(group, near) || self.problem.feeds(near, group);
        order.sort_by_key(|group| (group.is_disjoint(near), !wired(group)));
        let prefix = |length: usize| &from | &union(&order[..length]);
        let length = shortest_prefix::<Stop<S::Error>>(order.len(), |length| {
            Ok(unless_broken(self.cache.run(&[scenario], &[prefix(length)]))?.is_some() == runs)
        })?;
        Ok((prefix(length), union(&order[length.saturating_sub(1)..length])))
    }

    pub fn join(&mut self, joined: Mix, why: Evidence) {
        self.groups.retain(|group| group.is_disjoint(&joined));
        self.set.retain(|name| !joined.contains(name));
        self.acquitted.retain(|group, _| group.is_disjoint(&joined));
        self.groups.push(joined.clone());
        self.ties.insert(joined, why);
    }

    /// Joins a member that moves W0 far beyond W1 with those that undo it, before its size misleads the prediction.
    pub fn join_overshooting(&mut self) -> Step<(), S> {
        let gap = self.cache.distance(self.focus, &Mix::new(), &self.all())?.excess.max(1.0);
        let mut overshooting = Vec::new();
        for group in self.groups_in(&self.set) {
            if self.cache.effect(self.focus, &group)?.is_some_and(|effect| effect.excess > OVERSHOOT * gap) {
                overshooting.push(group);
            }
        }
        let candidates = self.wired_candidates(&overshooting);
        self.join_one_of(candidates).map(drop)
    }

    /// Joins members of the set that together leave W0 as it is. Tells whether it found any.
    pub fn join_cancelling(&mut self) -> Step<bool, S> {
        let members = self.groups_in(&self.set);
        let (mut candidates, adds_up) = (Vec::new(), self.adds_up());
        for candidate in self.wired_candidates(&members) {
            if !adds_up || self.pull_both_ways(&candidate)? {
                candidates.push(candidate);
            }
        }
        for (index, first) in members.iter().enumerate() {
            let opposites = members[..index].iter().filter(|second| self.are_opposite(first, second));
            candidates.extend(opposites.map(|second| first | second));
        }
        // The whole set does not cancel: it explains a gap.
        candidates.retain(|joined| *joined != self.set);
        self.join_one_of(candidates)
    }

    /// Mixes that may cancel: each of `sources` with each member that it feeds, and with the likeliest 2, 3, … of them.
    fn wired_candidates(&self, sources: &[Mix]) -> Vec<Mix> {
        let mut candidates = Vec::new();
        for source in sources {
            let mut fed = self.ranked(self.focus, &(&self.set - source), &Mix::new());
            fed.retain(|(group, _)| self.problem.feeds(source, group));
            let mut growing = source.clone();
            for (group, _) in fed {
                growing.extend(group.iter().cloned());
                candidates.extend([source | &group, growing.clone()]);
            }
        }
        candidates
    }

    /// Whether the effects that the members of `mix` have alone largely offset each other.
    fn pull_both_ways(&mut self, mix: &Mix) -> Result<bool, S::Error> {
        let mut effects = Vec::new();
        for group in self.groups_in(mix) {
            effects.extend(self.cache.effect(self.focus, &group)?);
        }
        let Some(strongest) = effects.iter().max_by(|a, b| a.size().total_cmp(&b.size())) else { return Ok(false) };
        let sum: f64 = effects.iter().map(|effect| effect.changes[strongest.worst()]).sum();
        Ok(sum.abs() < OFFSET_PART * strongest.size())
    }

    /// Whether the effects of two groups on each KPI are near enough to sum to nothing.
    fn are_opposite(&self, first: &Mix, second: &Mix) -> bool {
        self.problem.scenarios.iter().enumerate().all(|(scenario, kpis)| {
            let (Some(first), Some(second)) = (self.cache.kpis(scenario, first), self.cache.kpis(scenario, second))
            else {
                return false;
            };
            let sum = |kpi: usize| first[kpi] + second[kpi] - 2.0 * kpis.reference[kpi];
            kpis.limits.iter().enumerate().all(|(kpi, &limit)| in_tolerances(sum(kpi).abs(), limit) <= 1.0)
        })
    }

    fn join_one_of(&mut self, candidates: Vec<Mix>) -> Step<bool, S> {
        self.cache.attempt(candidates.iter().map(|mix| Request::near(Side::Reference, self.focus, mix)).collect())?;
        // What cancels best has no member too few or too many.
        let mut ranked = Vec::new();
        for joined in candidates {
            ranked.extend(self.cache.effect(self.focus, &joined)?.map(|together| (together.swing, joined)));
        }
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (_, joined) in ranked {
            if self.cancels(self.focus, &joined)? && self.cancels_everywhere(&joined)? {
                self.join(joined.clone(), Evidence::Cancelling(joined));
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn cancels_everywhere(&mut self, joined: &Mix) -> Step<bool, S> {
        let mut cancels = optional(self.cache.run(&self.scenarios(), std::slice::from_ref(joined)))?;
        for scenario in self.scenarios() {
            cancels = cancels
                && (self.cache.distance(scenario, &Mix::new(), joined)?.excess <= 1.0
                    || self.cancels(scenario, joined)?);
        }
        Ok(cancels)
    }

    fn cancels(&mut self, scenario: usize, joined: &Mix) -> Step<bool, S> {
        let Some(together) = self.cache.effect(scenario, joined)? else { return Ok(false) };
        let mut strongest = 0.0_f64;
        for group in self.groups_in(joined) {
            strongest = strongest.max(self.cache.effect(scenario, &group)?.map_or(0.0, |alone| alone.swing));
        }
        let gap = self.cache.distance(scenario, &Mix::new(), &self.all())?.swing;
        Ok(together.swing < CANCELLED_PART[usize::from(strongest > gap)] * strongest)
    }
}
