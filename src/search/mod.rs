//! The search for the updates that explain a gap. It sees a workflow only through [`Simulator`].
//!
//! Replays, detectors and fitted models say where to look. Only [`judge`] decides, from whole runs.

mod addition;
mod ahead;
mod cache;
mod cancelling;
mod conclusion;
mod explore;
mod factorial;
mod failure;
mod fit;
mod inseparable;
mod judge;
mod noise;
mod odds;
mod paired;
mod predict;
mod rehearsal;
mod scatter;
mod screen;
mod shares;
mod simulator;
mod state;
#[cfg(test)]
mod tests;
mod tuning;

use itertools::Itertools;

use cache::{Step, Stop, optional};
pub use conclusion::Conclusion;
pub use factorial::Sides;
pub use failure::search_failure;
pub use scatter::measure_scatter;
pub use shares::shares_of;
pub use simulator::{
    Control, Problem, Replay, Reply, Request, ScenarioKpis, Simulator, Stage, Trial, reachable, runs_all_alone, tied_to,
};
use state::Search;
pub use tuning::SHORT_PART;

use crate::engine::Mix;
use crate::findings::{Answer, Reason};

/// A way to arrive at a set of updates for the proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// Replays, then as few runs as it takes.
    Auto,
    /// The detectors' suspects, as they are.
    Detected,
    /// Every update alone.
    OneAtATime,
    /// A model fitted to a design of whole runs.
    Factorial(Sides),
}

/// Tries `strategies` in turn until one explains the gap. Without `confirm` it stops at the first one's suspects.
pub fn search<S: Simulator>(
    simulator: &mut S,
    problem: &Problem,
    strategies: &[Strategy],
    confirm: bool,
) -> Result<Conclusion, S::Error> {
    let mut search = Search::new(simulator, problem);
    if confirm && strategies == [Strategy::Auto] {
        search.cache.use_idle_cores()?;
    }
    let outcome = search.decide(strategies, confirm);
    search.conclude(outcome)
}

impl<S: Simulator> Search<'_, S> {
    fn decide(&mut self, strategies: &[Strategy], confirm: bool) -> Step<Answer, S> {
        let focus = self.cheapest_failing_scenario()?;
        self.focus = focus.unwrap_or_default();
        if focus.is_none() {
            return self.confirm_agreement(confirm);
        }
        if !confirm {
            let strategy = strategies.first().copied().unwrap_or(Strategy::Auto);
            self.joining_inseparable(|search| search.suspect(strategy))?;
            return Ok(Answer::Unconfirmed { suspects: self.set.clone() });
        }
        self.control_start(strategies.contains(&Strategy::Auto))?;
        for &strategy in strategies {
            if self.joining_inseparable(|search| search.explain(strategy))? {
                self.control_proof()?;
                let rough = self.tests.iter().filter(|(_, it)| !it.persists).map(|(addition, _)| addition.scenario);
                let rough: Vec<usize> = rough.dedup().collect();
                optional(
                    self.measure_scatter(&rough, if self.set.is_empty() { tuning::FEWEST_PAIRS as i32 } else { 1 }),
                )?;
                if self.set.is_empty() {
                    return Err(Stop::Inconclusive(Reason::WithinScatter));
                }
                self.measure_shares()?;
                optional(self.tell_same_from_different())?;
                return self.explained();
            }
        }
        self.control_in_full()?;
        Err(Stop::Inconclusive(self.why_unexplained()?))
    }

    /// Every KPI and tube holds. With `confirm`, looks for updates that cancel.
    fn confirm_agreement(&mut self, confirm: bool) -> Step<Answer, S> {
        optional(self.control_agreement())?;
        if optional(self.tell_same_from_different())? && confirm && self.unrepeatable.is_empty() {
            // Whatever stops this, W0 and W1 agree.
            if let Err(Stop::Simulator(error)) = self.joining_inseparable(Self::join_compensating) {
                return Err(error.into());
            }
            self.set.clear();
        }
        Ok(Answer::NoDiscrepancy)
    }

    /// Puts the suspects of `strategy` in the set, without proof.
    fn suspect(&mut self, strategy: Strategy) -> Step<(), S> {
        match strategy {
            Strategy::Auto => self.set = self.replay_suspects()?,
            Strategy::Detected => self.set = self.closure(&self.problem.hints),
            Strategy::OneAtATime => {
                self.set.clear();
                self.cache.run(&self.scenarios(), &self.groups)?;
                self.add_lone_culprits()?;
            }
            Strategy::Factorial(sides) => self.set = self.fit_design(sides, 0)?,
        }
        Ok(())
    }

    /// Whether `strategy` arrives at a set that passes the proof. All of its members are then culprits.
    fn explain(&mut self, strategy: Strategy) -> Step<bool, S> {
        match strategy {
            Strategy::Auto => self.explain_adaptively(),
            Strategy::Factorial(sides) => self.explain_by_designs(sides),
            Strategy::Detected | Strategy::OneAtATime => {
                self.suspect(strategy)?;
                self.confirm()
            }
        }
    }

    /// Ends with a proven set, since the set of all updates passes the proof, unless acquitted updates matter together.
    fn explain_adaptively(&mut self) -> Step<bool, S> {
        for _ in 0..tuning::MOST_PASSES * (self.groups.len() + 1) {
            self.gather()?;
            if let Some(miss) = self.prove(&self.set.clone())? {
                if !self.pursue(miss)? {
                    break;
                }
            } else if !self.settle()? && !self.uncover()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Proves the set as it stands, or fails.
    fn confirm(&mut self) -> Step<bool, S> {
        loop {
            if self.prove(&self.set.clone())?.is_some() {
                return Ok(false);
            }
            if !self.settle()? {
                return Ok(true);
            }
        }
    }

    /// Takes out of a proven set whatever is no culprit. Tells whether the set has to be proven again.
    fn settle(&mut self) -> Step<bool, S> {
        self.drop_needless()?;
        Ok(self.prove(&self.set.clone())?.is_some() || self.join_cancelling()? || self.judge_members(0.0)?)
    }

    fn cheapest_failing_scenario(&mut self) -> Step<Option<usize>, S> {
        let mut failing = Vec::new();
        for (scenario, kpis) in self.problem.scenarios.iter().enumerate() {
            let excess = self.cache.distance(scenario, &Mix::new(), &self.all())?.excess;
            if excess > 1.0 {
                failing.push((kpis.steps, excess, scenario));
            }
        }
        Ok(failing.into_iter().min_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1))).map(|(.., scenario)| scenario))
    }
}
