//! The one place that decides who is accused, whose effect is only scatter, and whether a proof holds.
//!
//! The proof: W0 with a set reproduces W1, and W1 without it reproduces W0. What it leaves over counts, and a member of
//! the set is a culprit, only if that effect passes the paired test.

use super::addition::{Addition, Finding};
use super::cache::Step;
use super::simulator::{Request, Simulator};
use super::state::{Search, union};
use super::tuning::{HOLDING_PART, NEGLIGIBLE_EFFECT};
use crate::compare::distance::Distance;
use crate::engine::Mix;
use crate::findings::{Pairing, Persistence, Reason};
use crate::workflow::Side;

/// The proving run in which a set failed.
#[derive(Clone, Copy, Debug)]
pub struct Miss {
    pub scenario: usize,
    /// The side that was not reproduced.
    pub side: Side,
    pub excess: f64,
}

impl<S: Simulator> Search<'_, S> {
    /// What the updates outside `set` add in the proving run that has to reproduce `side`.
    pub fn remainder(&self, scenario: usize, side: Side, set: &Mix) -> Addition {
        let mixes = if side == Side::Updated { [set.clone(), self.all()] } else { [Mix::new(), &self.all() - set] };
        Addition { scenario, mixes }
    }

    /// The runs of the proof. Neither plays back the side that it has to reproduce, which would hide noise.
    pub fn proof_runs(&self, scenario: usize, set: &Mix) -> [Request; 2] {
        [Request::near(Side::Reference, scenario, set), Request::near(Side::Updated, scenario, &(&self.all() - set))]
    }

    /// How far the two runs of a finished proof lie from W1 and W0.
    pub fn residuals(&mut self, scenario: usize, set: &Mix) -> Result<[Distance; 2], S::Error> {
        let all = self.all();
        Ok([self.cache.distance(scenario, &all, set)?, self.cache.distance(scenario, &Mix::new(), &(&all - set))?])
    }

    /// A proving run that has been made already, and in which `set` fails by more than is known to be scatter.
    pub fn known_miss(&mut self, set: &Mix) -> Step<Option<Miss>, S> {
        for scenario in [self.focus].into_iter().chain(self.scenarios()) {
            for (side, mix) in [(Side::Reference, &self.all() - set), (Side::Updated, set.clone())] {
                let is_excused = self.tests.get(&self.remainder(scenario, side, set)).is_some_and(|it| !it.persists);
                if self.cache.knows(scenario, &mix) && !is_excused {
                    let excess = self.cache.distance(scenario, &self.problem.mix_of(side), &mix)?.excess;
                    if excess > 1.0 {
                        return Ok(Some(Miss { scenario, side, excess }));
                    }
                }
            }
        }
        Ok(None)
    }

    /// Puts `set` to the proof, and spends no more on it once it has failed. A miss is tested where it may be scatter.
    /// Elsewhere it is cheaper to look for its cause, which is then tested itself.
    pub fn prove(&mut self, set: &Mix) -> Step<Option<Miss>, S> {
        let [reproduce, revert] = self.proof_runs(self.focus, set);
        let doubtful = self.predict(self.focus, set)?.is_some_and(|prediction| prediction.miss > 1.0);
        let stages = [
            Vec::new(),
            if doubtful { vec![reproduce.clone()] } else { Vec::new() },
            vec![reproduce, revert],
            self.scenarios().into_iter().flat_map(|scenario| self.proof_runs(scenario, set)).collect(),
        ];
        for stage in stages {
            self.cache.round(stage)?;
            while let Some(miss) = self.known_miss(set)? {
                if !self.may_be_scatter(miss)? || self.remainder_persists(miss, set)? {
                    return Ok(Some(miss));
                }
            }
        }
        Ok(None)
    }

    /// What acquitted updates have been found to do needs no second test. Those that only draw other noise have the same
    /// effect in every world, so both runs of a pair have them.
    fn remainder_persists(&mut self, miss: Miss, set: &Mix) -> Step<bool, S> {
        let whole = self.remainder(miss.scenario, miss.side, set);
        let mut left = whole.clone();
        let mut finding = None;
        for (group, acquittal) in self.acquitted.clone().into_iter().filter(|(group, _)| group.is_disjoint(set)) {
            let step = Addition::of(miss.scenario, &left.mixes[0], &group);
            let by_turns = matches!(&acquittal.evidence, Persistence::Tested(test) if test.pairing == Pairing::Turns);
            if finding.is_none() && (by_turns || self.tests.contains_key(&step)) {
                let further = Addition { mixes: [step.mixes[1].clone(), whole.mixes[1].clone()], ..whole };
                self.cache.run(&[miss.scenario], &further.mixes)?;
                finding = (self.effect_of(&further)?.excess <= 1.0).then_some(acquittal);
                left = if by_turns { further } else { left };
            }
        }
        let finding = finding.map_or_else(|| self.tested(&left, Pairing::Remainder), Ok)?;
        let persists = finding.persists;
        self.tests.extend((!persists).then_some((whole, finding)));
        Ok(persists)
    }

    /// No addition is tested twice.
    fn tested(&mut self, addition: &Addition, pairing: Pairing) -> Step<Finding, S> {
        if let Some(known) = self.tests.get(addition) {
            return Ok(known.clone());
        }
        let finding = self.test(addition, pairing)?;
        self.tests.insert(addition.clone(), finding.clone());
        Ok(finding)
    }

    /// Tests the members of the set that have moved the results by more than `least`, and drops those whose effects are
    /// only scatter. Tells whether it dropped any.
    pub fn judge_members(&mut self, least: f64) -> Step<bool, S> {
        let before = self.set.len();
        for group in self.groups_in(&self.set) {
            for addition in self.additions(&group, least)? {
                if self.accused.contains_key(&group) || self.judge(&addition)? {
                    break;
                }
            }
        }
        Ok(self.set.len() < before)
    }

    /// Accuses a group if this effect of it persists, and else acquits it, until another effect does.
    pub fn judge(&mut self, addition: &Addition) -> Step<bool, S> {
        let group = addition.added();
        // Another seed has the same effect in every world.
        let in_turns = self.draws_other_noise(addition.scenario, &group)?.then(|| self.test(addition, Pairing::Turns));
        let finding = match in_turns.transpose()? {
            Some(finding) if !finding.persists => finding,
            _ => self.tested(addition, Pairing::Own)?,
        };
        let persists = finding.persists;
        if persists {
            self.set.extend(group.iter().cloned());
            self.acquitted.remove(&group);
            self.accused.insert(group, finding);
        } else {
            self.set = &self.set - &group;
            self.acquitted.entry(group).or_insert(finding);
        }
        Ok(persists)
    }

    /// Where `group` breaks a tolerance alone, the largest effect first. Failing that, its largest effect above `least`.
    fn additions(&mut self, group: &Mix, least: f64) -> Result<Vec<Addition>, S::Error> {
        let mut all = Vec::new();
        for scenario in self.scenarios().into_iter().filter(|&at| self.problem.acts_in(at, group)) {
            for low in self.cache.mixes(scenario).into_iter().filter(|low| low.is_disjoint(group)) {
                let addition = Addition::of(scenario, &low, group);
                if self.cache.knows(scenario, &addition.mixes[1]) {
                    all.push((self.effect_of(&addition)?.excess, addition));
                }
            }
        }
        all.retain(|(effect, _)| *effect > least);
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (alone, others): (Vec<_>, _) =
            all.into_iter().partition(|(effect, it)| *effect > 1.0 && it.mixes[0].is_empty());
        let count = alone.len().max(1);
        Ok(alone.into_iter().chain(others).take(count).map(|(_, addition)| addition).collect())
    }

    /// Drops from a proven set each member that neither breaks a tolerance alone nor is needed for the proof.
    pub fn drop_needless(&mut self) -> Step<(), S> {
        self.cache.run_each(&self.scenarios(), &self.groups_in(&self.set), Mix::clone)?;
        // Under scatter, a proof can hold or fail by chance, and shows no need for a member that does next to nothing.
        for group in if self.has_scatter() { self.groups_in(&self.set) } else { Vec::new() } {
            if self.additions(&group, HOLDING_PART)?.is_empty() {
                self.set = &self.set - &group;
            }
        }
        'shrink: loop {
            let mut weak = Vec::new();
            for group in self.groups_in(&self.set) {
                let effect = self.largest_excess(&group)?;
                weak.extend((effect <= 1.0).then_some((effect, group)));
            }
            weak.sort_by(|a, b| a.0.total_cmp(&b.0));
            let idle = union(weak.iter().filter(|(effect, _)| *effect < NEGLIGIBLE_EFFECT).map(|(_, group)| group));
            for dropped in [idle].into_iter().chain(weak.into_iter().map(|(_, group)| group)) {
                let smaller = &self.set - &dropped;
                if !dropped.is_empty() && self.prove(&smaller)?.is_none() {
                    self.set = smaller;
                    continue 'shrink;
                }
            }
            return Ok(());
        }
    }

    pub fn why_unexplained(&mut self) -> Step<Reason, S> {
        let suspects = self.set.clone();
        let miss = self.known_miss(&suspects)?.filter(|_| !suspects.is_empty());
        Ok(miss.map_or(Reason::NoSuspects, |Miss { side, excess, .. }| Reason::ProofFailed { suspects, side, excess }))
    }
}
