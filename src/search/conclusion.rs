//! What the search can state when it ends, however it ends. Every status is a claim that runs have to bear out.

use std::collections::BTreeMap;

use super::shares::Shares;
use super::{Breakdown, Lab, Mix, Request, Search, Step, Stop, Trial};
use crate::findings::{Status, Verdict};
use crate::words;
use crate::workflow::Side;

/// Follows the names of a group of culprits, in a warning.
pub const JOINT_SHARE: &str = "run only together, so their joint share is split evenly between them";

#[derive(Clone, Debug)]
pub struct Conclusion {
    pub verdict: Verdict,
    pub reason: Option<String>,
    /// The culprits under `explained`, and otherwise the suspects.
    pub set: Mix,
    pub unrepeatable: Mix,
    pub judgements: BTreeMap<String, Judgement>,
    /// By scenario and KPI, under `explained`.
    pub shares: Vec<Vec<Shares>>,
    /// Every mix that was run, with its KPIs.
    pub runs: Vec<(Trial, Result<Vec<f64>, Breakdown>)>,
    /// The runs that the budget did not allow.
    pub next: Vec<Trial>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub status: Status,
    pub evidence: Option<String>,
    /// The update itself and those that go with it.
    pub unit: Mix,
}

impl<L: Lab> Search<'_, L> {
    pub(super) fn conclude(mut self, outcome: Step<Verdict, L>) -> Result<Conclusion, L::Error> {
        let (verdict, reason, next) = match outcome {
            Ok(verdict) => (verdict, None, Vec::new()),
            Err(Stop::Lab(error)) => return Err(error),
            Err(Stop::Inconclusive(reason)) => (Verdict::Inconclusive, Some(reason), Vec::new()),
            Err(Stop::Broken(_, breakdown)) => (Verdict::Inconclusive, Some(breakdown.cause), Vec::new()),
            Err(Stop::Budget(pending)) => (Verdict::Inconclusive, Some(self.why_unfinished()), self.next(pending)),
        };
        let judgements = match self.judge_all(verdict) {
            Ok(judgements) => judgements,
            Err(Stop::Lab(error)) => return Err(error),
            Err(_) => BTreeMap::new(),
        };
        let of_scenario = |scenario: usize| {
            (0..self.problem.scenarios[scenario].limits.len()).map(|kpi| self.shares(scenario, kpi)).collect()
        };
        let explained = verdict == Verdict::Explained;
        let shares = if explained { self.scenarios().into_iter().map(of_scenario).collect() } else { Vec::new() };
        let groups = self.units_in(&self.set).into_iter().filter(|unit| explained && unit.len() > 1);
        self.warnings.extend(groups.map(|group| format!("{} {JOINT_SHARE}", words::list(group))));
        Ok(Conclusion {
            verdict,
            reason,
            runs: self.ledger.results().map(|(trial, kpis)| (trial.clone(), kpis.clone())).collect(),
            set: self.set,
            unrepeatable: self.unrepeatable,
            judgements,
            shares,
            next,
            warnings: self.warnings,
        })
    }

    /// Whether differences between runs may be noise rather than the work of an update.
    fn is_noisy(&self) -> bool {
        !self.unrepeatable.is_empty() && !self.controlled
    }

    fn why_unfinished(&self) -> String {
        if self.is_noisy() {
            return format!("{}, and the budget ran out before its scatter was measured", self.describe_unrepeatable());
        }
        "the budget ran out before the proof was complete".into()
    }

    /// The runs that were due, then the suspects alone, then the proof of them all.
    fn next(&self, pending: Vec<Request>) -> Vec<Trial> {
        let untried = |unit: &&Mix| self.is_suspect(self.focus, unit) && !self.ledger.knows(self.focus, unit);
        let untried: Vec<&Mix> = self.units.iter().filter(untried).collect();
        let mut requests = pending;
        if !self.is_noisy() {
            requests.extend(untried.iter().map(|unit| Request::near(Side::Reference, self.focus, unit)));
            let likely = super::union(untried.into_iter().chain([&self.set]));
            requests.extend(self.scenarios().into_iter().flat_map(|scenario| self.proof_runs(scenario, &likely)));
            if likely.is_empty() {
                requests.extend(self.units.iter().map(|unit| Request::near(Side::Reference, self.focus, unit)));
            }
        }
        let mut next = Vec::new();
        for request in requests {
            if let Request::Trial { trial, .. } = request
                && (trial.repeat > 0 || !self.ledger.knows(trial.scenario, &trial.mix))
                && !next.contains(&trial)
            {
                next.push(trial);
            }
        }
        next
    }

    fn judge_all(&mut self, verdict: Verdict) -> Step<BTreeMap<String, Judgement>, L> {
        if self.is_noisy() {
            self.set.clear();
        } else if verdict == Verdict::Inconclusive {
            self.admit_movers()?;
        }
        let mut judgements = BTreeMap::new();
        for unit in self.units.clone() {
            let (status, evidence) = self.judge(&unit, verdict)?;
            let judgement = Judgement { status, evidence, unit: unit.clone() };
            judgements.extend(unit.into_iter().map(|name| (name, judgement.clone())));
        }
        Ok(judgements)
    }

    fn judge(&mut self, unit: &Mix, verdict: Verdict) -> Step<(Status, Option<String>), L> {
        let effect = self.largest_effect(unit)?;
        let alone = format!("on its own it moves the results by {}", words::times_tolerance(effect));
        if verdict == Verdict::Explained && unit.is_subset(&self.set) {
            let needed = || "it stays within tolerance on its own, but the gap is not explained without it".into();
            return Ok((Status::Culprit, Some(if effect > 1.0 { alone } else { needed() })));
        }
        if unit.is_subset(&self.set) {
            return Ok((Status::Unknown, (effect > 1.0).then_some(alone)));
        }
        if unit.len() > 1 {
            let declared = || format!("the workflow says that {} go together", words::list(unit));
            return Ok((Status::Coupled, Some(self.bonds.get(unit).cloned().unwrap_or_else(declared))));
        }
        if !unit.is_disjoint(&self.unrepeatable) {
            return Ok((Status::Unknown, Some("it gives different outputs on the same inputs".into())));
        }
        if !self.differs(unit)? {
            let same = self.is_same(unit)?;
            let evidence = "both versions give the same outputs on all that it received in W0 and W1";
            return Ok(if same { (Status::Same, Some(evidence.into())) } else { (Status::Unknown, None) });
        }
        let (status, evidence) = match verdict {
            _ if unit.is_subset(&self.problem.inert) => {
                (Status::Harmless, "no connection leads from it to a KPI or a tube")
            }
            Verdict::Explained => (Status::Harmless, "all updates but the culprits together stay within tolerance"),
            Verdict::NoDiscrepancy => (Status::Harmless, "all updates together stay within tolerance"),
            _ => (Status::Unknown, "the runs so far do not show whether that matters"),
        };
        Ok((status, Some(format!("it behaves differently, but {evidence}"))))
    }

    fn differs(&mut self, unit: &Mix) -> Step<bool, L> {
        let mut differs = self.differs_in_replay(unit);
        if self.unrepeatable.is_empty() && !self.is_same(unit)? {
            for scenario in self.scenarios() {
                differs |= self.ledger.effect(scenario, unit)?.is_some_and(|effect| !effect.origins.is_empty());
                let only_update = *unit == self.rest() && self.ledger.knows(scenario, &self.set);
                differs |= only_update && !self.ledger.distance(scenario, &self.all(), &self.set)?.origins.is_empty();
            }
        }
        Ok(differs)
    }

    fn is_same(&mut self, unit: &Mix) -> Step<bool, L> {
        let mut same = true;
        for scenario in self.scenarios() {
            for side in [Side::Reference, Side::Updated] {
                same = same && self.is_same_on(side, scenario, unit)?;
            }
        }
        Ok(same)
    }
}
