//! Updates that hide behind each other. The proof shows that the rest stay within tolerance together, not that each does.
//!
//! Two that cancel give themselves away in any run that has one and not the other, and ⌈log₂ n⌉ runs part every pair
//! of n updates. Only pairs that could be hiding something are parted.

use std::collections::BTreeMap;

use super::explore::likelier_half;
use super::{Distance, Lab, Mix, Request, Search, Step, union};
use crate::workflow::Side;

/// Updates whose signals together swing less than this, in tolerances, can hide effects only if their curves cancel too.
const CALM: f64 = 0.7;
/// In tolerances.
const LOUD_REMAINDER: f64 = 1.2;

/// Whether a group's run gives no reason to look inside it. Where the signals swing widely, several small effects can
/// hide a large one, so less of a net effect is allowed.
fn is_quiet(effect: &Distance) -> bool {
    effect.excess <= if effect.swing > 3.0 { 0.5 } else { 1.0 }
}

/// Gives the groups to run next in a scenario.
type Plan<S, L> = fn(&mut S, usize) -> Step<Vec<Mix>, L>;

/// The updates outside the set, as the runs so far have grouped them.
struct Groupings {
    quiet: Vec<Mix>,
    calm: Mix,
}

impl<L: Lab> Search<'_, L> {
    /// Looks for updates outside a proven set that break a tolerance alone. Tells whether it added any.
    pub(super) fn uncover(&mut self) -> Step<bool, L> {
        self.tell_same_from_different()?;
        let stages: [&[Plan<Self, L>]; 3] =
            [&[Self::part_suspects, Self::gather_restless], &[Self::part_restless], &[Self::loudest_remainder]];
        for stage in stages {
            let mut groups = Vec::new();
            for scenario in self.scenarios() {
                for plan in stage {
                    groups.extend(plan(self, scenario)?.into_iter().map(|group| (scenario, group)));
                }
            }
            if self.look_inside(groups)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Runs `groups` on W0 and halves those that are not quiet, until one update breaks a tolerance alone.
    fn look_inside(&mut self, mut groups: Vec<(usize, Mix)>) -> Step<bool, L> {
        while !groups.is_empty() {
            self.ledger.round(groups.iter().map(|(at, group)| Request::near(Side::Reference, *at, group)).collect())?;
            if self.admit_movers()? {
                return Ok(true);
            }
            let mut halves = Vec::new();
            for (scenario, group) in groups {
                if is_quiet(&self.ledger.distance(scenario, &Mix::new(), &group)?) {
                    continue;
                }
                let ranked = self.ranked(scenario, &group, &Mix::new());
                if ranked.len() > 1 {
                    let likely = likelier_half(&ranked, 1);
                    halves.extend([(scenario, &group - &likely), (scenario, likely)]);
                }
            }
            groups = halves;
        }
        Ok(false)
    }

    fn part_suspects(&mut self, scenario: usize) -> Step<Vec<Mix>, L> {
        let suspects = self.units_in(&self.rest()).into_iter().filter(|unit| self.is_suspect(scenario, unit));
        let suspects = suspects.flatten().collect();
        let quiet = self.groupings(scenario)?.quiet;
        Ok(self.parting(scenario, &suspects, &quiet))
    }

    /// The updates that have been in no calm run.
    fn restless(&mut self, scenario: usize) -> Step<Mix, L> {
        Ok(&self.active(scenario, &self.rest())? - &self.groupings(scenario)?.calm)
    }

    /// The swing is most often a suspect's, and then one run clears all the others.
    fn gather_restless(&mut self, scenario: usize) -> Step<Vec<Mix>, L> {
        let restless = self.restless(scenario)?;
        let (suspects, others): (Vec<Mix>, Vec<Mix>) =
            self.units_in(&restless).into_iter().partition(|unit| self.is_suspect(scenario, unit));
        Ok(if suspects.is_empty() || others.len() < 2 { Vec::new() } else { vec![union(&others)] })
    }

    fn part_restless(&mut self, scenario: usize) -> Step<Vec<Mix>, L> {
        let (restless, quiet) = (self.restless(scenario)?, self.groupings(scenario)?.quiet);
        Ok(self.parting(scenario, &restless, &quiet))
    }

    /// A run of some of the rest also tells what the others add to it. The others are run if that is much.
    fn loudest_remainder(&mut self, scenario: usize) -> Step<Vec<Mix>, L> {
        let rest = self.rest();
        let (mut loudest, mut groups) = (LOUD_REMAINDER, Vec::new());
        for mix in self.ledger.mixes(scenario).into_iter().filter(|mix| mix.is_subset(&rest)) {
            let added = self.ledger.distance(scenario, &mix, &rest)?.excess;
            if added > loudest {
                (loudest, groups) = (added, vec![self.active(scenario, &(&rest - &mix))?]);
            }
        }
        Ok(groups)
    }

    fn groupings(&mut self, scenario: usize) -> Step<Groupings, L> {
        let rest = self.rest();
        let mut groupings = Groupings { quiet: Vec::new(), calm: Mix::new() };
        for mix in self.ledger.mixes(scenario) {
            let (context, part) = (&mix & &self.set, &mix & &rest);
            if part.is_empty() || !self.ledger.knows(scenario, &context) {
                continue;
            }
            let effect = self.ledger.distance(scenario, &context, &mix)?;
            if context.is_empty() && effect.swing <= CALM {
                groupings.calm.extend(part.iter().cloned());
            } else if context.is_empty() && self.ledger.distance(scenario, &mix, &rest)?.swing <= CALM {
                groupings.calm.extend(&rest - &part);
            }
            if is_quiet(&effect) || self.units.contains(&mix) {
                groupings.quiet.push(part);
            }
        }
        Ok(groupings)
    }

    /// The groups whose runs would part every pair of `mix` that none of the `quiet` runs has parted.
    fn parting(&self, scenario: usize, mix: &Mix, quiet: &[Mix]) -> Vec<Mix> {
        let mut together: BTreeMap<Vec<bool>, Vec<Mix>> = BTreeMap::new();
        for (unit, _) in self.ranked(scenario, mix, &Mix::new()) {
            together.entry(quiet.iter().map(|part| unit.is_subset(part)).collect()).or_default().push(unit);
        }
        let largest = together.values().map(Vec::len).max().unwrap_or(0);
        let with_bit = |bit: u32| {
            let numbered = together.values().flat_map(|units| units.iter().enumerate());
            union(numbered.filter(|(number, _)| number >> bit & 1 == 1).map(|(_, unit)| unit))
        };
        (0..largest.next_power_of_two().ilog2()).map(with_bit).collect()
    }
}
