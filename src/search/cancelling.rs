//! Updates whose effects cancel. The proof shows that the rest stay within tolerance together, not that each does.
//!
//! Two that cancel show in any run that has one and not the other, and ⌈log₂ n⌉ runs separate every pair of n updates.
//! Only pairs that could be hiding an effect are separated.

use std::collections::BTreeMap;

use super::cache::Step;
use super::screen::likelier_half;
use super::simulator::{Request, Simulator};
use super::state::{Search, union};
use super::tuning::{BOUNDING_SWING, CALM_SWING, LARGE_REMAINDER};
use crate::engine::Mix;
use crate::findings::Evidence;
use crate::workflow::Side;

/// Gives the mixes to run next in a scenario.
type Plan<T, S> = fn(&mut T, usize) -> Step<Vec<Mix>, S>;

/// What the runs so far say of the updates outside the set.
struct Coverage {
    /// The mixes of them that stayed within tolerance.
    quiet: Vec<Mix>,
    /// Those that were in a run with a small swing, and are thereby cleared.
    calm: Mix,
}

impl<S: Simulator> Search<'_, S> {
    /// Looks for updates outside a proven set that break a tolerance alone. Tells whether it added any.
    pub fn uncover(&mut self) -> Step<bool, S> {
        self.tell_same_from_different()?;
        if self.add_lone_culprits()? {
            return Ok(true);
        }
        if self.cache.has_cleared(&self.groups_in(&self.open()))? {
            return Ok(false);
        }
        if self.has_scatter() {
            // Effects then do not add up, and a run of several updates clears none of them.
            for scenario in self.scenarios() {
                let mut suspects = self.groups_in(&self.open());
                suspects.retain(|group| self.is_suspect(scenario, group));
                self.cache.run(&[scenario], if suspects.len() > 1 { &suspects } else { &[] })?;
            }
            return Ok(self.add_lone_culprits()?);
        }
        let plans: [Plan<Self, S>; 5] = [
            Self::unbounded,
            Self::uncleared_without_suspects,
            Self::separate_uncleared,
            Self::separate_suspects,
            Self::largest_remainder,
        ];
        loop {
            let before = self.cache.results().count();
            for plan in plans {
                let mut mixes = Vec::new();
                for scenario in self.scenarios() {
                    mixes.extend(plan(self, scenario)?.into_iter().map(|mix| (scenario, mix)));
                }
                if self.look_inside(mixes)? {
                    return Ok(true);
                }
            }
            if self.cache.results().count() == before {
                return Ok(false);
            }
        }
    }

    /// W0 and W1 agree. Joins the updates that each break a tolerance alone, since they must then be shipped together.
    pub fn join_compensating(&mut self) -> Step<(), S> {
        // The verdict is known, so it cannot depend on the runs that idle cores have made.
        self.cache.see_all();
        let suspects = |search: &Self| {
            let is_suspect = |group: &&Mix| search.scenarios().into_iter().any(|at| search.is_suspect(at, group));
            search.groups.iter().filter(is_suspect).count()
        };
        if self.groups.len() > 1 && suspects(self) < 2 {
            self.scenarios().into_iter().try_for_each(|at| self.replay_in_full(Side::Reference, at, &self.all()))?;
        }
        if suspects(self) < 2 {
            return Ok(());
        }
        loop {
            self.add_lone_culprits()?;
            if self.groups_in(&self.set).len() > 1 {
                self.judge_members(1.0)?;
            }
            self.cache.run(&self.scenarios(), &[self.rest()])?;
            let rest = self.scenarios().into_iter().map(|scenario| (scenario, self.rest())).collect();
            if (self.set.is_empty() || self.has_scatter() || !self.look_inside(rest)?) && !self.uncover()? {
                break;
            }
        }
        if !self.set.is_empty() {
            self.control_in_full()?;
        }
        let joined = std::mem::take(&mut self.set);
        if self.groups_in(&joined).len() > 1 {
            self.join(joined.clone(), Evidence::Compensating(joined));
        }
        Ok(())
    }

    /// Runs `mixes` on W0 and halves those that break a tolerance, until one update does so alone.
    fn look_inside(&mut self, mut mixes: Vec<(usize, Mix)>) -> Step<bool, S> {
        while !mixes.is_empty() {
            self.cache.round(mixes.iter().map(|(at, mix)| Request::near(Side::Reference, *at, mix)).collect())?;
            if self.add_lone_culprits()? {
                return Ok(true);
            }
            let mut halves = Vec::new();
            for (scenario, mix) in mixes {
                if self.cache.distance(scenario, &Mix::new(), &mix)?.excess <= 1.0 {
                    continue;
                }
                let ranked = self.ranked(scenario, &mix, &Mix::new());
                if ranked.len() > 1 {
                    let likely = likelier_half(&ranked, 1);
                    halves.extend([(scenario, &mix - &likely), (scenario, likely)]);
                }
            }
            mixes = halves;
        }
        Ok(false)
    }

    /// Two plain changes can undo each other along the whole curve, as a change of units does.
    fn separate_suspects(&mut self, scenario: usize) -> Step<Vec<Mix>, S> {
        let suspects = self.groups_in(&self.rest()).into_iter().filter(|group| self.is_suspect(scenario, group));
        let suspects = suspects.flatten().collect();
        let quiet = self.coverage(scenario)?.quiet;
        Ok(self.separating(scenario, &suspects, &quiet))
    }

    /// The updates that have been in no calm run.
    fn uncleared(&mut self, scenario: usize) -> Step<Mix, S> {
        Ok(&self.active(scenario, &self.rest())? - &self.coverage(scenario)?.calm)
    }

    /// A large swing usually comes from a suspect, so one run without the suspects often clears all other updates.
    fn uncleared_without_suspects(&mut self, scenario: usize) -> Step<Vec<Mix>, S> {
        let uncleared = self.uncleared(scenario)?;
        let (suspects, others): (Vec<Mix>, Vec<Mix>) =
            self.groups_in(&uncleared).into_iter().partition(|group| self.is_suspect(scenario, group));
        Ok(if suspects.is_empty() || others.len() < 2 { Vec::new() } else { vec![union(&others)] })
    }

    fn separate_uncleared(&mut self, scenario: usize) -> Step<Vec<Mix>, S> {
        let (uncleared, quiet) = (self.uncleared(scenario)?, self.coverage(scenario)?.quiet);
        Ok(self.separating(scenario, &uncleared, &quiet))
    }

    /// Where parts of the rest move a KPI one way, the other updates must move it back. They run on their own if that
    /// takes more than a tolerance.
    fn largest_remainder(&mut self, scenario: usize) -> Step<Vec<Mix>, S> {
        let (rest, mut parts) = (self.rest(), Vec::new());
        let Some(whole) = self.cache.effect(scenario, &rest)?.filter(|_| !rest.is_empty()) else {
            return Ok(Vec::new());
        };
        for mix in self.cache.mixes(scenario).into_iter().filter(|mix| !mix.is_empty() && mix.is_subset(&rest)) {
            parts.push((self.cache.distance(scenario, &Mix::new(), &mix)?.changes, mix));
        }
        let (mut largest, mut remainder) = (LARGE_REMAINDER, None);
        for (kpi, sign) in (0..self.problem.scenarios[scenario].limits.len()).flat_map(|kpi| [(kpi, 1.0), (kpi, -1.0)])
        {
            let density = |(changes, mix): &(Vec<f64>, Mix)| sign * changes[kpi] / (mix.len() as f64).sqrt();
            parts.sort_by(|a, b| density(b).total_cmp(&density(a)));
            let (mut others, mut back) = (rest.clone(), -sign * whole.changes[kpi]);
            for (changes, mix) in parts.iter().filter(|part| density(part) > 0.0) {
                if mix.is_subset(&others) {
                    (others, back) = (&others - mix, back + sign * changes[kpi]);
                }
            }
            if back > largest {
                (largest, remainder) = (back, Some(others));
            }
        }
        remainder.iter().map(|others| self.active(scenario, others)).collect()
    }

    /// The likeliest update that no run shows to be harmless alone. A small swing shows that of all updates in a mix,
    /// unless a part of them has had a larger one.
    fn unbounded(&mut self, scenario: usize) -> Step<Vec<Mix>, S> {
        let (rest, mut parts) = (self.rest(), Vec::new());
        for mix in self.cache.mixes(scenario).into_iter().filter(|mix| mix.is_subset(&rest)) {
            parts.push((self.cache.distance(scenario, &mix, &rest)?.swing, &rest - &mix));
            parts.push((self.cache.distance(scenario, &Mix::new(), &mix)?.swing, mix));
        }
        let is_bounded = |part: &&Mix| {
            self.groups.contains(part) && self.cache.knows(scenario, part)
                || parts.iter().all(|(swing, inner)| *swing <= BOUNDING_SWING || !inner.is_subset(part))
        };
        let bounded = union(parts.iter().map(|(_, part)| part).filter(is_bounded));
        let open = self.active(scenario, &(&rest - &bounded))?;
        Ok(self.ranked(scenario, &open, &Mix::new()).into_iter().map(|(group, _)| group).take(1).collect())
    }

    fn coverage(&mut self, scenario: usize) -> Step<Coverage, S> {
        let rest = self.rest();
        let mut coverage = Coverage { quiet: Vec::new(), calm: Mix::new() };
        for mix in self.cache.mixes(scenario) {
            let (context, part) = (&mix & &self.set, &mix & &rest);
            if part.is_empty() || !self.cache.knows(scenario, &context) {
                continue;
            }
            let effect = self.cache.distance(scenario, &context, &mix)?;
            if context.is_empty() && effect.swing <= CALM_SWING {
                coverage.calm.extend(part.iter().cloned());
            } else if context.is_empty() && self.cache.distance(scenario, &mix, &rest)?.swing <= CALM_SWING {
                coverage.calm.extend(&rest - &part);
            }
            if effect.excess <= 1.0 || self.groups.contains(&mix) {
                coverage.quiet.push(part);
            }
        }
        Ok(coverage)
    }

    /// The mixes whose runs would separate every pair of `mix` that none of the `quiet` runs has separated.
    fn separating(&self, scenario: usize, mix: &Mix, quiet: &[Mix]) -> Vec<Mix> {
        let mut together: BTreeMap<Vec<bool>, Vec<Mix>> = BTreeMap::new();
        for (group, _) in self.ranked(scenario, mix, &Mix::new()) {
            together.entry(quiet.iter().map(|part| group.is_subset(part)).collect()).or_default().push(group);
        }
        let largest = together.values().map(Vec::len).max().unwrap_or(0);
        let with_bit = |bit: u32| {
            let numbered = together.values().flat_map(|groups| groups.iter().enumerate());
            union(numbered.filter(|(number, _)| number >> bit & 1 == 1).map(|(_, group)| group))
        };
        (0..largest.next_power_of_two().ilog2()).map(with_bit).collect()
    }
}
