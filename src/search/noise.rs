//! The noise control. A difference between two mixes means nothing unless a mix repeats itself.

use super::cache::{Step, Stop};
use super::screen::swap;
use super::simulator::{Replay, Request, Simulator, Trial, reachable};
use super::state::Search;
use super::tuning::{AGREEMENT_SWING, BEARABLE_NOISE, NOISE_REPEATS};
use crate::compare::distance::Agreement;
use crate::engine::{Mix, WORLD_SERIES};
use crate::findings::{Breakdown, Reason, Warning};
use crate::workflow::Side;

impl<S: Simulator> Search<'_, S> {
    /// Repeats the start of W0 and W1. With `screen`, the first replays share the round.
    pub fn control_start(&mut self, screen: bool) -> Step<(), S> {
        // A whole repeat is dear, and an effect that holds in perturbed runs is no noise.
        if self.problem.is_opaque {
            let has_worlds = self.cache.simulator.reaches(self.focus, WORLD_SERIES[0], &Mix::new());
            return if has_worlds { Ok(()) } else { self.control_in_full() };
        }
        let repeats = self.repeats(&[Side::Reference, Side::Updated], 1, true);
        let replays = if screen { self.short_replays() } else { Vec::new() };
        self.run_repeats(&repeats, replays)?;
        self.measure_noise(BEARABLE_NOISE)
    }

    /// Checks that every version of every module repeats itself to the end of every scenario.
    pub fn control_in_full(&mut self) -> Step<(), S> {
        self.repeat_in_full()?;
        self.measure_noise(BEARABLE_NOISE)
    }

    /// Runs the full control unless the proof makes it needless. The proving runs simulate both versions of every
    /// module anew, so if they follow W0's and W1's curves closely, there is no noise that matters.
    pub fn control_proof(&mut self) -> Step<(), S> {
        let mut clear = !self.has_scatter();
        for scenario in self.scenarios() {
            clear &= !self.cache.plays_back(Side::Updated, scenario, &self.set);
            clear &=
                self.residuals(scenario, &self.set.clone())?.iter().all(|residual| residual.swing <= AGREEMENT_SWING);
        }
        if !clear {
            return self.control_in_full();
        }
        // A run that was made for another purpose may have played the culprits' reference versions back.
        if self.scenarios().into_iter().any(|scenario| self.cache.plays_back(Side::Reference, scenario, &self.rest())) {
            self.repeat_references(&self.set.clone(), &[])?;
        }
        self.measure_noise(BEARABLE_NOISE)
    }

    /// W0 and W1 agree within tolerance. Checks that this is not by chance.
    pub fn control_agreement(&mut self) -> Step<(), S> {
        let mut swing = 0.0_f64;
        for scenario in self.scenarios() {
            swing = swing.max(self.cache.distance(scenario, &Mix::new(), &self.all())?.swing);
        }
        if swing > AGREEMENT_SWING {
            self.repeat_in_full()?;
        }
        self.measure_noise(1.0)
    }

    /// Repeats W1, and replays the reference versions that W1 lacks, or else repeats W0.
    fn repeat_in_full(&mut self) -> Step<(), S> {
        if !self.controlled {
            let sides = &[Side::Reference, Side::Updated][usize::from(!self.problem.is_opaque)..];
            self.repeat_references(&self.all(), &self.repeats(sides, 1, false))?;
            self.controlled = self.unrepeatable.is_empty();
        }
        Ok(())
    }

    /// Replays the reference versions of `mix` on their own inputs in W0, and runs `repeats` beside them.
    fn repeat_references(&mut self, mix: &Mix, repeats: &[Trial]) -> Step<(), S> {
        let mut replays = Vec::new();
        for scenario in self.scenarios() {
            let doubtful = &(mix - &self.problem.unconnected) - &self.steady_references(scenario)?;
            for group in self.problem.groups.iter().filter(|group| !group.is_disjoint(&doubtful)) {
                if !self.is_same_on(Side::Reference, scenario, group)? {
                    let own = Replay { version: Side::Reference, ..swap(scenario, group, Side::Reference, false) };
                    replays.push(Request::Replay(own));
                }
            }
        }
        self.run_repeats(repeats, replays)?;
        for (replay, mismatch) in self.cache.replays() {
            if replay.version == replay.on && mismatch.is_some_and(|mismatch| mismatch.agreement != Agreement::Exact) {
                self.unrepeatable.extend(replay.group.iter().cloned());
            }
        }
        Ok(())
    }

    /// The modules whose reference versions were simulated afresh in a run that kept to W0's curves.
    fn steady_references(&mut self, scenario: usize) -> Step<Mix, S> {
        let mut steady = Mix::new();
        for mix in self.cache.mixes(scenario) {
            if self.cache.plays_back(Side::Reference, scenario, &mix)
                && self.cache.distance(scenario, &Mix::new(), &mix)?.swing <= BEARABLE_NOISE
            {
                steady.extend(&reachable(mix.clone(), self.problem.feeds.iter().map(|(from, to)| (from, to))) - &mix);
            }
        }
        Ok(steady)
    }

    /// If a module has failed to repeat itself, measures whether that moves the KPIs by more than `bearable`.
    fn measure_noise(&mut self, bearable: f64) -> Step<(), S> {
        if self.controlled || self.unrepeatable.is_empty() {
            return Ok(());
        }
        let (mut scatter, mut swing) = (0.0_f64, 0.0_f64);
        for repeat in 1..=NOISE_REPEATS {
            let repeats = self.repeats(&[Side::Reference, Side::Updated], repeat, false);
            self.run_repeats(&repeats, Vec::new())?;
            for trial in repeats {
                let distance = self.cache.compare(Trial::new(trial.scenario, trial.mix.clone()), trial)?;
                (scatter, swing) = (scatter.max(distance.excess), swing.max(distance.swing));
            }
            if scatter > bearable {
                return Err(Stop::Inconclusive(Reason::Noise { modules: self.unrepeatable.clone(), excess: scatter }));
            }
            if swing < bearable / 10.0 {
                break;
            }
        }
        self.warnings.push(Warning::SmallNoise { modules: self.unrepeatable.clone(), excess: scatter });
        self.controlled = true;
        Ok(())
    }

    fn repeats(&self, sides: &[Side], repeat: u32, short: bool) -> Vec<Trial> {
        let of_side = |&side| {
            let mix = self.problem.mix_of(side);
            self.scenarios().into_iter().map(move |scenario| Trial {
                repeat,
                short,
                ..Trial::new(scenario, mix.clone())
            })
        };
        sides.iter().flat_map(of_side).collect()
    }

    /// Runs `repeats`, and `others` beside them, and notes the modules that depart from their first run.
    fn run_repeats(&mut self, repeats: &[Trial], others: Vec<Request>) -> Step<(), S> {
        let requests = repeats.iter().map(|trial| Request::whole(trial.clone()));
        match self.cache.round(requests.chain(others).collect()) {
            Err(Stop::Broken(_, breakdown)) => return Err(self.erratic(breakdown)),
            other => other?,
        }
        for trial in repeats {
            let first = Trial::new(trial.scenario, trial.mix.clone());
            self.unrepeatable.extend(self.cache.compare(first, trial.clone())?.origins);
        }
        Ok(())
    }

    /// The end of a search in which one and the same run both failed and succeeded.
    pub fn erratic(&mut self, breakdown: Breakdown) -> Stop<S::Error> {
        self.unrepeatable.extend(breakdown.module);
        Stop::Inconclusive(Reason::Erratic(breakdown.cause))
    }
}
