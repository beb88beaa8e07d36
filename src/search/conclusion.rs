//! What the search can state when it ends, however it ends. Every piece of evidence rests on runs that were made.

use std::collections::BTreeMap;

use super::addition::Finding;
use super::cache::{Step, Stop};
use super::simulator::{Request, Simulator, Trial};
use super::state::{Search, union};
use crate::engine::Mix;
use crate::findings::{Answer, Culprit, Evidence, MixRun, NextRun, Persistence, Reason, Scatter, Warning};
use crate::workflow::Side;

#[derive(Clone, Debug)]
pub struct Conclusion {
    pub answer: Answer,
    /// The updates in the groups that go together, each with what was shown of it.
    pub groups: Vec<(Mix, Evidence)>,
    /// Of the culprits, and of the updates whose effects are only scatter.
    pub persistence: BTreeMap<String, Persistence>,
    pub unrepeatable: Mix,
    pub runs: Vec<MixRun>,
    /// By scenario, where it has been measured.
    pub scatter: BTreeMap<String, Scatter>,
    pub warnings: Vec<Warning>,
}

impl<S: Simulator> Search<'_, S> {
    /// The answer for a set that has passed the proof and the controls.
    pub fn explained(&mut self) -> Step<Answer, S> {
        let mut culprits = BTreeMap::new();
        for group in self.groups_in(&self.set) {
            let effect = self.largest_effect(&group)?;
            let mut crosses = false;
            for scenario in self.scenarios() {
                crosses |= self.cache.effect(scenario, &group)?.is_some_and(|effect| effect.crosses);
            }
            culprits.extend(group.into_iter().map(|name| (name, Culprit { effect, crosses, ..Culprit::default() })));
        }
        let shares = self.problem.scenarios.iter().enumerate().map(|(scenario, kpis)| {
            (kpis.name.clone(), (0..kpis.limits.len()).map(|kpi| self.shares(scenario, kpi)).collect())
        });
        Ok(Answer::Explained { culprits, shares: shares.collect() })
    }

    pub fn conclude(mut self, outcome: Step<Answer, S>) -> Result<Conclusion, S::Error> {
        let answer = outcome.or_else(|stop| self.inconclusive(stop))?;
        self.cache.see_all();
        let (mut groups, mut persistence) = (Vec::new(), BTreeMap::new());
        for group in self.groups.clone() {
            let evidence = self.evidence(&group, &answer)?;
            let finding = match evidence {
                Evidence::WithinScatter => self.acquittal(&group),
                _ => self.accused.get(&group).filter(|_| group.iter().all(|it| answer.culprits().contains_key(it))),
            };
            persistence
                .extend(finding.iter().flat_map(|it| group.iter().map(|name| (name.clone(), it.evidence.clone()))));
            groups.push((group, evidence));
        }
        let measured = self.problem.scenarios.iter().zip(&self.scatter);
        let scatter = measured.filter_map(|(kpis, scatter)| Some((kpis.name.clone(), scatter.clone()?)));
        Ok(Conclusion {
            answer,
            groups,
            persistence,
            runs: self.runs(),
            scatter: scatter.collect(),
            unrepeatable: self.unrepeatable,
            warnings: self.warnings,
        })
    }

    pub fn runs(&self) -> Vec<MixRun> {
        let runs = self.cache.results().map(|(Trial { scenario, mix, .. }, kpis)| MixRun {
            scenario: self.problem.scenarios[*scenario].name.clone(),
            mix: mix.clone(),
            kpis: kpis.clone(),
        });
        runs.collect()
    }

    fn inconclusive(&mut self, stop: Stop<S::Error>) -> Result<Answer, S::Error> {
        // While scatter is not ruled out, a difference between runs makes nobody a suspect.
        let is_noisy = !self.unrepeatable.is_empty() && !self.controlled;
        let (reason, pending) = match stop {
            Stop::Simulator(error) => return Err(error),
            Stop::Inconclusive(reason) => (reason, Vec::new()),
            Stop::Broken(_, breakdown) => (Reason::MixFails(breakdown.cause), Vec::new()),
            Stop::Budget(due) if is_noisy => (Reason::BudgetSpentBeforeNoise(self.unrepeatable.clone()), due),
            Stop::Budget(due) => (Reason::BudgetSpent, [due, self.likely_runs()].concat()),
        };
        if is_noisy {
            self.set.clear();
        } else if !matches!(reason, Reason::WithinScatter) {
            self.add_lone_culprits()?;
        }
        Ok(Answer::Inconclusive { reason, suspects: self.set.clone(), next: self.not_yet_run(pending) })
    }

    /// The suspects alone, then the proof of them all.
    fn likely_runs(&self) -> Vec<Request> {
        let alone = |group: &Mix| Request::near(Side::Reference, self.focus, group);
        let untried = |group: &&Mix| self.is_suspect(self.focus, group) && !self.cache.knows(self.focus, group);
        let untried: Vec<&Mix> = self.groups.iter().filter(untried).collect();
        let likely = union(untried.iter().copied().chain([&self.set]));
        let proofs = self.scenarios().into_iter().flat_map(|scenario| self.proof_runs(scenario, &likely));
        let others = self.groups.iter().filter(|_| likely.is_empty());
        untried.into_iter().map(alone).chain(proofs).chain(others.map(alone)).collect()
    }

    fn not_yet_run(&self, requests: Vec<Request>) -> Vec<NextRun> {
        let mut next = Vec::new();
        for request in requests {
            let Request::Trial { trial: Trial { scenario, mix, repeat, control, .. }, .. } = request else { continue };
            let repeat = repeat + u32::from(control.is_some());
            let is_new = repeat > 0 || !self.cache.knows(scenario, &mix);
            let run = NextRun { scenario: self.problem.scenarios[scenario].name.clone(), mix, is_repeat: repeat > 0 };
            if is_new && !next.contains(&run) {
                next.push(run);
            }
        }
        next
    }

    fn evidence(&mut self, group: &Mix, answer: &Answer) -> Result<Evidence, S::Error> {
        let is_settled = matches!(answer, Answer::Explained { .. } | Answer::NoDiscrepancy);
        Ok(if group.is_subset(&self.set) {
            let effect = self.largest_effect(group)?;
            if effect > 1.0 && !is_settled { Evidence::MovesAlone(effect) } else { Evidence::None }
        } else if group.len() > 1 {
            self.ties.get(group).cloned().unwrap_or_else(|| Evidence::DeclaredGroup(group.clone()))
        } else if !group.is_disjoint(&self.unrepeatable) {
            Evidence::Unrepeatable
        } else if !(self.problem.is_opaque && is_settled || self.differs(group)?) {
            if self.is_same(group)? { Evidence::SameInReplays } else { Evidence::None }
        } else if group.is_subset(&self.problem.unconnected) {
            Evidence::Unconnected
        } else if self.is_within_scatter(group, answer)? {
            Evidence::WithinScatter
        } else if self.largest_effect(group)? > 1.0 {
            Evidence::MovesAlone(self.largest_effect(group)?)
        } else if is_settled {
            let has_run_alone =
                self.scenarios().into_iter().all(|at| !self.problem.acts_in(at, group) || self.cache.knows(at, group));
            if has_run_alone || self.is_rest(group) { Evidence::Tolerated } else { Evidence::ToleratedTogether }
        } else {
            Evidence::Differs
        })
    }

    /// The test that has found the effect of `group` to be scatter: its own, or that of what the proof leaves.
    fn acquittal(&self, group: &Mix) -> Option<&Finding> {
        let remainders = self.scenarios().into_iter().flat_map(|scenario| {
            [Side::Reference, Side::Updated].map(|side| self.tests.get(&self.remainder(scenario, side, &self.set)))
        });
        self.acquitted
            .get(group)
            .or(self.has_scatter().then(|| remainders.flatten().find(|finding| !finding.persists))?)
    }

    /// An effect of its own beyond a tolerance is scatter only by its own test.
    fn is_within_scatter(&mut self, group: &Mix, answer: &Answer) -> Result<bool, S::Error> {
        let is_proven =
            matches!(answer, Answer::Explained { .. } | Answer::Inconclusive { reason: Reason::WithinScatter, .. });
        let is_in_remainder = is_proven && self.largest_effect(group)? <= 1.0 && self.acquittal(group).is_some();
        Ok((self.unrepeatable.is_empty() || self.controlled) && (is_in_remainder || self.acquitted.contains_key(group)))
    }

    fn differs(&mut self, group: &Mix) -> Result<bool, S::Error> {
        let mut differs = self.differs_in_replay(group);
        if self.unrepeatable.is_empty() && !self.is_same(group)? {
            let is_rest = self.is_rest(group);
            for scenario in self.scenarios() {
                differs |= self.cache.effect(scenario, group)?.is_some_and(|effect| !effect.origins.is_empty());
                let only_update = is_rest && self.cache.knows(scenario, &self.set);
                differs |= only_update && !self.cache.distance(scenario, &self.all(), &self.set)?.origins.is_empty();
            }
        }
        Ok(differs)
    }

    fn is_same(&mut self, group: &Mix) -> Result<bool, S::Error> {
        let mut same = true;
        for scenario in self.scenarios() {
            for side in [Side::Reference, Side::Updated] {
                same = same && self.is_same_on(side, scenario, group)?;
            }
        }
        Ok(same)
    }
}
