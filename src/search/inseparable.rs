//! Updates that go together though nobody said so: one cannot run without another, or undoes it exactly.

use super::{Breakdown, Lab, Mix, Request, Search, Step, Stop, Trial, in_tolerances, optional, union};
use crate::words;
use crate::workflow::Side;

/// Updates cancel exactly when, together, they leave this little of what the strongest does alone.
const EXACTLY: f64 = 5e-3;
/// An update that alone moves W0 this many times further than W1 lies is being undone by another.
const OVERSHOOT: f64 = 3.0;

impl<L: Lab> Search<'_, L> {
    /// Repeats `work` until it meets no mix that fails to run, joining the updates that need each other on the way.
    pub(super) fn mending<T>(&mut self, mut work: impl FnMut(&mut Self) -> Step<T, L>) -> Step<T, L> {
        loop {
            match work(self) {
                Err(Stop::Broken(trial, breakdown)) => self.mend(trial, breakdown)?,
                other => return other,
            }
        }
    }

    /// Finds the update that breaks a mix and the one that mends it, and joins them. W0 and W1 both run, so both exist.
    fn mend(&mut self, trial: Trial, breakdown: Breakdown) -> Step<(), L> {
        let again = Request::Trial { trial: Trial { repeat: 1, ..trial.clone() }, playback: Some(Side::Reference) };
        match self.ledger.round(vec![again]) {
            Ok(()) => return Err(self.erratic(breakdown)),
            Err(Stop::Broken(..)) => {}
            Err(stop) => return Err(stop),
        }
        let failing: Mix = breakdown.module.iter().cloned().collect();
        let (broken, breaker) = self.turning_point(trial.scenario, Mix::new(), &trial.mix, &failing, false)?;
        let (_, mender) = self.turning_point(trial.scenario, broken, &self.all(), &(&failing | &breaker), true)?;
        let group = &breaker | &mender;
        self.join(group.clone(), format!("{} do not run apart ({})", words::list(&group), breakdown.cause));
        Ok(())
    }

    /// Adds units to `from`, those around `near` first, until whether it runs has turned to `runs`, as it has in `to`.
    /// Gives that mix and the last unit added.
    fn turning_point(&mut self, scenario: usize, from: Mix, to: &Mix, near: &Mix, runs: bool) -> Step<(Mix, Mix), L> {
        let ranked = self.ranked(scenario, &(to - &from), &Mix::new());
        let mut order: Vec<Mix> = ranked.into_iter().map(|(unit, _)| unit).collect();
        let wired = |unit: &Mix| self.problem.feeds(unit, near) || self.problem.feeds(near, unit);
        order.sort_by_key(|unit| (unit.is_disjoint(near), !wired(unit)));
        let prefix = |length: usize| &from | &union(&order[..length]);
        let (mut before, mut after) = (0, order.len());
        while after - before > 1 {
            let length = (2 * before).clamp(1, before.midpoint(after));
            let ran = match self.ledger.run(&[scenario], &[prefix(length)]) {
                Ok(()) => true,
                Err(Stop::Broken(..)) => false,
                Err(stop) => return Err(stop),
            };
            if ran == runs { after = length } else { before = length }
        }
        Ok((prefix(after), union(&order[before..after])))
    }

    fn join(&mut self, group: Mix, why: String) {
        self.units.retain(|unit| unit.is_disjoint(&group));
        self.set.retain(|name| !group.contains(name));
        self.units.push(group.clone());
        self.bonds.insert(group, why);
    }

    /// Joins a member that moves W0 far beyond W1 with those that undo it, before its size misleads the forecast.
    pub(super) fn join_overshooting(&mut self) -> Step<(), L> {
        let gap = self.ledger.distance(self.focus, &Mix::new(), &self.all())?.excess.max(1.0);
        let mut overshooting = Vec::new();
        for unit in self.units_in(&self.set) {
            if self.ledger.effect(self.focus, &unit)?.is_some_and(|effect| effect.excess > OVERSHOOT * gap) {
                overshooting.push(unit);
            }
        }
        let groups = self.wired_groups(&overshooting);
        self.join_one_of(groups).map(drop)
    }

    /// Joins members of the set that together leave W0 as it is. Tells whether it found any.
    pub(super) fn join_cancelling(&mut self) -> Step<bool, L> {
        let members = self.units_in(&self.set);
        let mut groups = if self.adds_up() { Vec::new() } else { self.wired_groups(&members) };
        for (index, first) in members.iter().enumerate() {
            let opposites = members[..index].iter().filter(|second| self.are_opposite(first, second));
            groups.extend(opposites.map(|second| first | second));
        }
        // The whole set does not cancel: it explains a gap.
        groups.retain(|group| *group != self.set);
        self.join_one_of(groups)
    }

    /// Each of `sources` with one member of the set that it feeds, and with those whose replays stand out most.
    fn wired_groups(&self, sources: &[Mix]) -> Vec<Mix> {
        let mut groups = Vec::new();
        for source in sources {
            let mut fed = self.ranked(self.focus, &(&self.set - source), &Mix::new());
            fed.retain(|(unit, _)| self.problem.feeds(source, unit));
            let mut growing = source.clone();
            for (unit, _) in fed {
                growing.extend(unit.iter().cloned());
                groups.extend([source | &unit, growing.clone()]);
            }
        }
        groups
    }

    /// Whether the effects of two units on each KPI are near enough to sum to nothing.
    fn are_opposite(&self, first: &Mix, second: &Mix) -> bool {
        self.problem.scenarios.iter().enumerate().all(|(scenario, ends)| {
            let (Some(first), Some(second)) = (self.ledger.kpis(scenario, first), self.ledger.kpis(scenario, second))
            else {
                return false;
            };
            let sum = |kpi: usize| first[kpi] + second[kpi] - 2.0 * ends.reference[kpi];
            ends.limits.iter().enumerate().all(|(kpi, &limit)| in_tolerances(sum(kpi).abs(), limit) <= 1.0)
        })
    }

    fn join_one_of(&mut self, groups: Vec<Mix>) -> Step<bool, L> {
        match self.ledger.run(&[self.focus], &groups) {
            Err(Stop::Broken(..)) => {}
            other => other?,
        }
        for group in groups {
            if self.cancels(self.focus, &group)? && self.cancels_everywhere(&group)? {
                let why =
                    format!("{} undo each other: together they leave W0's curves as they are", words::list(&group));
                self.join(group, why);
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn cancels_everywhere(&mut self, group: &Mix) -> Step<bool, L> {
        let mut cancels = optional(self.ledger.run(&self.scenarios(), std::slice::from_ref(group)))?;
        for scenario in self.scenarios() {
            cancels = cancels && self.ledger.distance(scenario, &Mix::new(), group)?.excess <= 1.0;
        }
        Ok(cancels)
    }

    fn cancels(&mut self, scenario: usize, group: &Mix) -> Step<bool, L> {
        let Some(together) = self.ledger.effect(scenario, group)? else { return Ok(false) };
        let mut strongest = 0.0_f64;
        for unit in self.units_in(group) {
            strongest = strongest.max(self.ledger.effect(scenario, &unit)?.map_or(0.0, |alone| alone.swing));
        }
        Ok(together.swing < EXACTLY * strongest)
    }
}
