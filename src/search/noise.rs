//! The noise control. A difference between two mixes means nothing unless a mix repeats itself.

use super::{Lab, Mix, Replay, Request, Search, Step, Stop, Trial, reachable};
use crate::words;
use crate::workflow::Side;

/// The scatter, in tolerances, that a verdict can bear.
const BEARABLE: f64 = 0.2;
/// How often W0 and W1 are repeated to measure their scatter.
const REPEATS: u32 = 3;
/// Signals that swing less than this, in tolerances, hide no noise that matters.
const CALM: f64 = 1.0;

impl<L: Lab> Search<'_, L> {
    /// Repeats the start of W0 and W1. With `screen`, the first replays share the round.
    pub(super) fn control_start(&mut self, screen: bool) -> Step<(), L> {
        let repeats = self.repeats(&[Side::Reference, Side::Updated], 1, true);
        let replays = if screen { self.short_replays() } else { Vec::new() };
        self.run_repeats(&repeats, replays)?;
        self.measure_scatter(BEARABLE)
    }

    /// Checks that every version of every module repeats itself to the end of every scenario.
    pub(super) fn control_in_full(&mut self) -> Step<(), L> {
        self.repeat_in_full()?;
        self.measure_scatter(BEARABLE)
    }

    /// Runs the full control unless the proof has stood in for it. Its two runs simulate both versions of every module
    /// afresh, so whatever noise there is lies within what they miss by.
    pub(super) fn control_proof(&mut self) -> Step<(), L> {
        let mut clear = self.misses == 0;
        for scenario in self.scenarios() {
            clear &= !self.ledger.leans_on(Side::Updated, scenario, &self.set);
            clear &= self.residuals(scenario, &self.set.clone())?.iter().all(|residual| residual.swing <= CALM);
        }
        if !clear {
            return self.control_in_full();
        }
        // A run that was made for another purpose may have played the culprits' reference versions back.
        if self.scenarios().into_iter().any(|scenario| self.ledger.leans_on(Side::Reference, scenario, &self.rest())) {
            self.repeat_references(&self.set.clone(), &[])?;
        }
        self.measure_scatter(BEARABLE)
    }

    /// W0 and W1 agree within tolerance. Checks that this is not by chance.
    pub(super) fn control_agreement(&mut self) -> Step<(), L> {
        let mut swing = 0.0_f64;
        for scenario in self.scenarios() {
            swing = swing.max(self.ledger.distance(scenario, &Mix::new(), &self.all())?.swing);
        }
        if swing > 2.0 * CALM {
            self.repeat_in_full()?;
        }
        self.measure_scatter(1.0)
    }

    /// Repeats W1, and replays the reference versions that W1 lacks.
    fn repeat_in_full(&mut self) -> Step<(), L> {
        if !self.controlled {
            self.repeat_references(&self.all(), &self.repeats(&[Side::Updated], 1, false))?;
            self.controlled = self.unrepeatable.is_empty();
        }
        Ok(())
    }

    /// Replays the reference versions of `mix` on their own inputs in W0, and runs `repeats` beside them.
    fn repeat_references(&mut self, mix: &Mix, repeats: &[Trial]) -> Step<(), L> {
        let mut replays = Vec::new();
        for scenario in self.scenarios() {
            let doubtful = &(mix - &self.problem.inert) - &self.steady_references(scenario)?;
            for unit in self.problem.units.iter().filter(|unit| !unit.is_disjoint(&doubtful)) {
                if !self.is_same_on(Side::Reference, scenario, unit)? {
                    let (version, on) = (Side::Reference, Side::Reference);
                    replays.push(Request::Replay(Replay { scenario, unit: unit.clone(), version, on, short: false }));
                }
            }
        }
        self.run_repeats(repeats, replays)?;
        for (replay, mismatch) in self.ledger.replays() {
            if replay.version == replay.on && mismatch.is_some_and(|mismatch| mismatch.any > 0.0) {
                self.unrepeatable.extend(replay.unit.iter().cloned());
            }
        }
        Ok(())
    }

    /// The modules whose reference versions were simulated afresh in a run that kept to W0's curves.
    fn steady_references(&mut self, scenario: usize) -> Step<Mix, L> {
        let mut steady = Mix::new();
        for mix in self.ledger.mixes(scenario) {
            if self.ledger.leans_on(Side::Reference, scenario, &mix)
                && self.ledger.distance(scenario, &Mix::new(), &mix)?.swing <= BEARABLE
            {
                steady.extend(&reachable(mix.clone(), self.problem.feeds.iter().map(|(from, to)| (from, to))) - &mix);
            }
        }
        Ok(steady)
    }

    /// If a module has failed to repeat itself, measures whether that moves the KPIs by more than `bearable`.
    fn measure_scatter(&mut self, bearable: f64) -> Step<(), L> {
        if self.controlled || self.unrepeatable.is_empty() {
            return Ok(());
        }
        let (mut scatter, mut swing) = (0.0_f64, 0.0_f64);
        for repeat in 1..=REPEATS {
            let repeats = self.repeats(&[Side::Reference, Side::Updated], repeat, false);
            self.run_repeats(&repeats, Vec::new())?;
            for trial in repeats {
                let distance = self.ledger.compare(Trial::new(trial.scenario, trial.mix.clone()), trial)?;
                (scatter, swing) = (scatter.max(distance.excess), swing.max(distance.swing));
            }
            if scatter > bearable {
                return Err(Stop::Inconclusive(format!(
                    "{}, so no difference can be put down to an update; ask for a fixed seed, or widen the tolerances",
                    self.describe_scatter(scatter)
                )));
            }
            if swing < bearable / 10.0 {
                break;
            }
        }
        self.warnings.push(format!("{}, which is too little to matter", self.describe_scatter(scatter)));
        self.controlled = true;
        Ok(())
    }

    fn describe_scatter(&self, scatter: f64) -> String {
        format!(
            "{}: two runs of one workflow differ by {}",
            self.describe_unrepeatable(),
            words::times_tolerance(scatter)
        )
    }

    pub(super) fn describe_unrepeatable(&self) -> String {
        let verb = if self.unrepeatable.len() == 1 { "does not repeat itself" } else { "do not repeat themselves" };
        format!("{} {verb}", words::list(&self.unrepeatable))
    }

    fn repeats(&self, sides: &[Side], repeat: u32, short: bool) -> Vec<Trial> {
        let of_side = |&side| {
            let mix = self.problem.end(side);
            self.scenarios().into_iter().map(move |scenario| Trial { scenario, mix: mix.clone(), repeat, short })
        };
        sides.iter().flat_map(of_side).collect()
    }

    /// Runs `repeats`, and `others` beside them, and notes the modules that depart from their first run.
    fn run_repeats(&mut self, repeats: &[Trial], others: Vec<Request>) -> Step<(), L> {
        let requests = repeats.iter().map(|trial| Request::Trial { trial: trial.clone(), playback: None });
        match self.ledger.round(requests.chain(others).collect()) {
            Err(Stop::Broken(_, breakdown)) => return Err(self.erratic(breakdown)),
            other => other?,
        }
        for trial in repeats {
            let first = Trial::new(trial.scenario, trial.mix.clone());
            self.unrepeatable.extend(self.ledger.compare(first, trial.clone())?.origins);
        }
        Ok(())
    }

    /// The end of a search in which one and the same run both failed and succeeded.
    pub(super) fn erratic(&mut self, breakdown: super::Breakdown) -> Stop<L::Error> {
        self.unrepeatable.extend(breakdown.module);
        Stop::Inconclusive(format!("one and the same run failed once and succeeded once: {}", breakdown.cause))
    }
}
