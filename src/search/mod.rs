//! The search for the updates that explain a gap. It sees a workflow only through [`Lab`].
//!
//! Replays, detectors and regressions say where to look. Only [`proof`] decides, from plain runs.

mod cache;
mod cancelling;
mod conclusion;
mod explore;
mod factorial;
mod fit;
mod inseparable;
mod noise;
mod proof;
mod screen;
mod shares;
mod simulator;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use cache::{Ledger, Step, Stop, optional};
pub use conclusion::{Conclusion, JOINT_SHARE};
pub use factorial::Sides;
pub use simulator::{
    Answer, Breakdown, Distance, Ends, Lab, Mismatch, Mix, Problem, Replay, Request, SHORT, Trial, in_tolerances,
    reachable, tied_to,
};

use crate::findings::Verdict;
use crate::workflow::Side;

/// A way to arrive at a set of updates for the proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// Replays, then as few runs as it takes.
    Auto,
    /// The detectors' suspects, as they are.
    Detected,
    /// Every update alone.
    OneAtATime,
    /// A regression on a design of whole runs.
    Factorial(Sides),
}

/// Tries `strategies` in turn until one explains the gap. Without `confirm` it stops at the first one's suspects.
pub fn search<L: Lab>(
    lab: &mut L,
    problem: &Problem,
    strategies: &[Strategy],
    confirm: bool,
) -> Result<Conclusion, L::Error> {
    let mut search = Search::new(lab, problem);
    let outcome = search.decide(strategies, confirm);
    search.conclude(outcome)
}

struct Search<'a, L> {
    problem: &'a Problem,
    ledger: Ledger<'a, L>,
    /// The updates, in the groups that go together. Every mix that is run is a union of these.
    units: Vec<Mix>,
    /// Why each group that the search itself formed goes together.
    bonds: BTreeMap<Mix, String>,
    /// The updates that are thought to explain the gap.
    set: Mix,
    /// The scenario in which runs are spent on searching. The others only check.
    focus: usize,
    /// How many sets have failed the proof.
    misses: usize,
    /// Whether W0 and W1 have been seen to repeat themselves from start to end.
    controlled: bool,
    unrepeatable: Mix,
    warnings: Vec<String>,
}

impl<'a, L: Lab> Search<'a, L> {
    fn new(lab: &'a mut L, problem: &'a Problem) -> Self {
        Self {
            problem,
            ledger: Ledger::new(lab, problem),
            units: problem.units.clone(),
            bonds: BTreeMap::new(),
            set: Mix::new(),
            focus: 0,
            misses: 0,
            controlled: false,
            unrepeatable: Mix::new(),
            warnings: Vec::new(),
        }
    }

    fn decide(&mut self, strategies: &[Strategy], confirm: bool) -> Step<Verdict, L> {
        let Some(focus) = self.cheapest_failing_scenario()? else {
            optional(self.control_agreement())?;
            optional(self.tell_same_from_different())?;
            return Ok(Verdict::NoDiscrepancy);
        };
        self.focus = focus;
        if !confirm {
            let strategy = strategies.first().copied().unwrap_or(Strategy::Auto);
            self.mending(|search| search.suspect(strategy))?;
            return Ok(Verdict::Unconfirmed);
        }
        self.control_start(strategies.contains(&Strategy::Auto))?;
        for &strategy in strategies {
            if self.mending(|search| search.explain(strategy))? {
                self.control_proof()?;
                self.measure_shares()?;
                optional(self.tell_same_from_different())?;
                return Ok(Verdict::Explained);
            }
        }
        self.control_in_full()?;
        Err(Stop::Inconclusive(self.why_unexplained()?))
    }

    /// Puts the suspects of `strategy` in the set, without proof.
    fn suspect(&mut self, strategy: Strategy) -> Step<(), L> {
        match strategy {
            Strategy::Auto => self.set = self.replay_suspects()?,
            Strategy::Detected => self.set = self.closure(&self.problem.hints),
            Strategy::OneAtATime => {
                self.set.clear();
                self.ledger.run(&self.scenarios(), &self.units)?;
                self.admit_movers()?;
            }
            Strategy::Factorial(sides) => self.set = self.fit_design(sides, 0)?,
        }
        Ok(())
    }

    /// Whether `strategy` arrives at a set that passes the proof. All of its members are then culprits.
    fn explain(&mut self, strategy: Strategy) -> Step<bool, L> {
        match strategy {
            Strategy::Auto => self.explain_adaptively().map(|()| true),
            Strategy::Factorial(sides) => self.explain_by_designs(sides),
            Strategy::Detected | Strategy::OneAtATime => {
                self.suspect(strategy)?;
                self.confirm()
            }
        }
    }

    /// Ends with a proven set: at the latest, that of all updates.
    fn explain_adaptively(&mut self) -> Step<(), L> {
        loop {
            self.gather()?;
            if let Some(miss) = self.prove(&self.set.clone())? {
                self.pursue(miss)?;
                continue;
            }
            self.keep_culprits()?;
            if !self.join_cancelling()? && !self.uncover()? {
                return Ok(());
            }
        }
    }

    /// Proves the set as it stands, or fails.
    fn confirm(&mut self) -> Step<bool, L> {
        loop {
            if self.prove(&self.set.clone())?.is_some() {
                return Ok(false);
            }
            self.keep_culprits()?;
            if !self.join_cancelling()? {
                return Ok(true);
            }
        }
    }

    fn cheapest_failing_scenario(&mut self) -> Step<Option<usize>, L> {
        let mut failing = Vec::new();
        for (scenario, ends) in self.problem.scenarios.iter().enumerate() {
            let excess = self.ledger.distance(scenario, &Mix::new(), &self.all())?.excess;
            if excess > 1.0 {
                failing.push((ends.steps, excess, scenario));
            }
        }
        Ok(failing.into_iter().min_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1))).map(|(.., scenario)| scenario))
    }

    fn scenarios(&self) -> Vec<usize> {
        (0..self.problem.scenarios.len()).collect()
    }

    fn all(&self) -> Mix {
        self.problem.end(Side::Updated)
    }

    /// The updates outside the set.
    fn rest(&self) -> Mix {
        &self.all() - &self.set
    }

    fn units_in(&self, mix: &Mix) -> Vec<Mix> {
        self.units.iter().filter(|unit| unit.is_subset(mix)).cloned().collect()
    }

    /// `names`, and whatever goes together with them.
    fn closure(&self, names: &Mix) -> Mix {
        union(self.units.iter().filter(|unit| !unit.is_disjoint(names)))
    }
}

fn union<'a>(mixes: impl IntoIterator<Item = &'a Mix>) -> Mix {
    mixes.into_iter().flatten().cloned().collect()
}
