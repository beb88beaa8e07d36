//! Tells an update that moves the results from a rebuild that has only set off the system's scatter.
//!
//! In a system that switches, any change can move a switching instant, and the proof then holds for it. An effect is
//! the update's own if it follows the dose, or lies well beyond the scatter.

use super::cache::{Step, Stop};
use super::nature::Nature;
use super::proof::Miss;
use super::scatter::Samples;
use super::simulator::{Control, Request, Simulator, Trial};
use super::state::{Search, union};
use super::tuning::*;
use crate::compare::distance::Distance;
use crate::engine::Mix;
use crate::findings::Reason;
use crate::workflow::Side;

/// Adding `added` to the mix `low`. Both ends have run.
#[derive(Clone, Debug)]
pub struct Addition {
    pub scenario: usize,
    pub low: Mix,
    pub added: Mix,
    /// Those of `added` whose differences the controls scale.
    pub blended: Mix,
}

impl Addition {
    fn ends(&self) -> [Trial; 2] {
        [self.low.clone(), &self.low | &self.added].map(|mix| Trial::new(self.scenario, mix))
    }

    pub fn request(&self, control: Control) -> Request {
        Request::control(self.scenario, &self.low, control)
    }
}

/// What an addition's effect is down to.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Cause {
    Update,
    Scatter,
    /// It is this many times the typical scatter: too many to dismiss, and too few to accuse. `None` if no control ran.
    Unclear(Option<f64>),
}

impl<S: Simulator> Search<'_, S> {
    /// Drops from the set each member whose effects are only scatter. Members that have never moved the results by
    /// more than `least` are left for later. Tells whether it dropped any.
    pub(super) fn dismiss_rebuilds(&mut self, least: f64) -> Step<bool, S> {
        let before = self.set.len();
        // The smallest change comes first: if its effect follows the dose, the response to dither may be smooth too.
        for (group, _) in
            self.ranked(self.focus, &(&self.set - &self.cleared_of_scatter), &Mix::new()).into_iter().rev()
        {
            let additions = self.additions(&group)?;
            let mut is_scatter = additions.first().is_some_and(|(effect, _)| *effect > least);
            // One that is back in the set is needed in a scenario where its effect is small.
            let is_back = self.scatter.iter().any(|samples| group.is_subset(&samples.rebuilds));
            let telling =
                if is_back { f64::MIN_POSITIVE } else { additions.first().map_or(0.0, |first| first.0.min(1.0)) };
            for (effect, addition) in additions {
                if !is_scatter || effect < telling {
                    break;
                }
                is_scatter = self.is_scatter(&addition)?;
                if !is_scatter {
                    self.cleared_of_scatter.extend(group.iter().cloned());
                }
            }
            if is_scatter {
                self.set = &self.set - &group;
            }
        }
        Ok(self.set.len() < before)
    }

    /// Drops from the set each member, however real its change, that has never moved the results by more than their
    /// typical scatter. Tells whether it dropped any.
    pub(super) fn dismiss_faint(&mut self) -> Result<bool, S::Error> {
        for group in if self.is_rough() { self.groups_in(&self.set) } else { Vec::new() } {
            let mut is_faint = true;
            for scenario in self.scenarios() {
                for low in self.cache.mixes(scenario) {
                    if low.is_disjoint(&group) && self.cache.knows(scenario, &(&low | &group)) {
                        is_faint &=
                            self.scatter[scenario].covers(&self.cache.distance(scenario, &low, &(&low | &group))?);
                    }
                }
            }
            if is_faint {
                self.scatter.iter_mut().for_each(|samples| samples.rebuilds.extend(group.iter().cloned()));
                self.set = &self.set - &group;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// For each scenario, the run that best shows what `group` does, with its effect. The largest effect comes first.
    pub(super) fn additions(&mut self, group: &Mix) -> Result<Vec<(f64, Addition)>, S::Error> {
        let mut additions = Vec::new();
        for scenario in self.scenarios() {
            let mut best: Option<(f64, Mix)> = None;
            for low in self.cache.mixes(scenario).into_iter().filter(|low| low.is_disjoint(group)) {
                // The largest of many effects overstates a random one, so the first that breaks a tolerance will do.
                if self.cache.knows(scenario, &(&low | group)) && best.as_ref().is_none_or(|(most, _)| *most <= 1.0) {
                    let effect = self.cache.distance(scenario, &low, &(&low | group))?.excess;
                    best = best.filter(|(most, _)| *most >= effect).or(Some((effect, low)));
                }
            }
            additions.extend(best.map(|(effect, low)| {
                (effect, Addition { scenario, low, added: group.clone(), blended: group.clone() })
            }));
        }
        additions.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(additions)
    }

    fn is_scatter(&mut self, addition: &Addition) -> Step<bool, S> {
        let Addition { scenario, added, .. } = addition;
        if added.is_subset(&self.scatter[*scenario].rebuilds) {
            return Ok(true);
        }
        let nature = self.natures(*scenario, std::slice::from_ref(added))?[0];
        match self.cause(addition, nature)? {
            Cause::Update => {
                self.controlled_for_scatter.extend(added.iter().filter(|_| nature != Nature::Changed).cloned());
                Ok(false)
            }
            Cause::Scatter => {
                self.note_rebuilds(addition)?;
                Ok(true)
            }
            Cause::Unclear(times) => {
                self.control_in_full()?;
                Err(Stop::Inconclusive(Reason::NearScatter { updates: added.clone(), times }))
            }
        }
    }

    fn note_rebuilds(&mut self, Addition { scenario, low, added, .. }: &Addition) -> Result<(), S::Error> {
        self.scatter[*scenario].rebuilds.extend(added.iter().cloned());
        self.note_scatter(*scenario, low, &(low | added))
    }

    /// Whether a failed proof is down to scatter, which is then measured. That spares a bisection among rebuilds.
    pub(super) fn blame_scatter(&mut self, miss: Miss) -> Step<bool, S> {
        let (scenario, set) = (miss.scenario, self.set.clone());
        let low = if miss.side == Side::Reference { Mix::new() } else { set.clone() };
        let mut unsuspected = Mix::new();
        let mut by_suspects = 0.0;
        for group in self.groups_in(&self.rest()) {
            match self.cache.effect(scenario, &group)? {
                _ if !self.is_suspect(scenario, &group) => unsuspected.extend(group),
                Some(effect) => by_suspects += effect.excess,
                None if self.scatter[scenario].is_rough() => {}
                None => return Ok(false),
            }
        }
        if self.scatter[scenario].is_rough() {
            self.dismiss_together(scenario, &low, &self.rest())?;
        } else if miss.excess - by_suspects > 1.0 || unsuspected == self.rest() {
            self.dismiss_together(scenario, &low, &unsuspected)?;
        }
        if !self.scatter[scenario].is_rough() {
            return Ok(false);
        }
        let rebuilt = &low | &(&(&self.scatter[scenario].rebuilds | &self.problem.unconnected) - &set);
        if self.known_miss(&set)?.is_some() {
            self.cache.run(&[scenario], std::slice::from_ref(&rebuilt))?;
            self.note_scatter(scenario, &low, &rebuilt)?;
        }
        if self.known_miss(&set)?.is_some() {
            self.dither(scenario, &Mix::new(), DITHER_PAIRS[0])?;
        }
        Ok(self.known_miss(&set)?.is_none_or(|next| (next.scenario, next.side) != (scenario, miss.side)))
    }

    /// Tests at once all updates of `among` that look like rebuilds.
    pub(super) fn dismiss_together(&mut self, scenario: usize, low: &Mix, among: &Mix) -> Step<(), S> {
        let addition = self.likely_rebuilds(scenario, low, among)?;
        if (&addition.added - &self.problem.unconnected).is_subset(&self.scatter[scenario].rebuilds) {
            return Ok(());
        }
        self.cache.run(&[scenario], &[low | &addition.added])?;
        let is_due = self.scatter[scenario].is_rough() || self.effect_of(&addition)?.excess > 1.0;
        let nature =
            if self.largest_mismatch(scenario, &addition.blended) == 0.0 { Nature::Switching } else { Nature::Tiny };
        if is_due && self.cause(&addition, nature)? == Cause::Scatter {
            self.note_rebuilds(&addition)?;
        }
        Ok(())
    }

    /// The updates of `among` that are tiny or have moved a switch. With those that are known not to matter, they often
    /// make a mix that the proof runs anyway.
    pub(super) fn likely_rebuilds(&mut self, scenario: usize, low: &Mix, among: &Mix) -> Step<Addition, S> {
        let mut groups = self.groups_in(&(&(among - &self.problem.unconnected) - &self.cleared_of_scatter));
        groups.retain(|group| {
            self.replays_of(group).all(|(replay, mismatch)| {
                replay.scenario != scenario || replay.short || mismatch.is_some_and(|it| it.mean <= SWITCHING_MEAN)
            })
        });
        let natures = self.natures(scenario, &groups)?;
        let of = |wanted| {
            union(groups.iter().zip(&natures).filter(|(_, nature)| **nature == wanted).map(|(group, _)| group))
        };
        let known = &self.scatter[scenario].rebuilds | &self.problem.unconnected;
        let added = &union([&of(Nature::Tiny), &of(Nature::Switching), &known]) - low;
        Ok(Addition { scenario, low: low.clone(), added, blended: of(Nature::Tiny) })
    }

    fn effect_of(&mut self, addition: &Addition) -> Result<Distance, S::Error> {
        let [from, to] = addition.ends();
        self.cache.compare(from, to)
    }

    fn cause(&mut self, addition: &Addition, nature: Nature) -> Step<Cause, S> {
        match nature {
            Nature::Changed => return Ok(Cause::Update),
            Nature::Redrawn => return self.against_shuffles(addition),
            // Half of a jump has half of its effect, whatever has set it off.
            Nature::Sensitive
                if !self.differs_in_jumps(addition.scenario, &addition.added)
                    && self.follows_smaller_doses(addition)? =>
            {
                return Ok(Cause::Update);
            }
            Nature::Switching => return Ok(Cause::Scatter),
            Nature::Sensitive => return self.against_dithers(addition, 1.0),
            Nature::Tiny if self.only_rescales(addition)? => return Ok(Cause::Scatter),
            Nature::Tiny | Nature::Magnified | Nature::Small => {}
        }
        // In a system that is known to be rough, a smaller dose of many rebuilds tells nothing.
        let is_sweep = self.scatter[addition.scenario].is_rough() && self.groups_in(&addition.added).len() > 1;
        let grows = self.grows_when_amplified(addition)?;
        if grows == Some(true) || !is_sweep && self.follows_smaller_doses(addition)? {
            Ok(Cause::Update)
        } else if nature == Nature::Magnified || nature == Nature::Tiny && grows.is_some() {
            Ok(Cause::Scatter)
        } else {
            // A difference that is larger than the dither also moves switches further.
            let size = self.largest_mismatch(addition.scenario, &addition.blended) / DITHER;
            let cause = self.against_dithers(addition, size.clamp(1.0, MOST_SCATTER_GROWTH))?;
            // A system that responds smoothly to a tiny difference responds to dither too. One that ignores the dither
            // may have a switch that it has missed.
            let is_unexplained = cause == Cause::Update
                && nature == Nature::Tiny
                && self.first_dither(addition.scenario)? < LEAST_RESPONSE * self.effect_of(addition)?.size();
            Ok(if is_unexplained { Cause::Unclear(None) } else { cause })
        }
    }

    /// Whether an update that is harmless alone only scales the huge effect of others, by no more than any rebuild does.
    fn only_rescales(&mut self, addition: &Addition) -> Step<bool, S> {
        let (effect, Addition { scenario, low, added, .. }) = (self.effect_of(addition)?, addition);
        let others = self.cache.distance(*scenario, &Mix::new(), low)?;
        let is_slight = |(at, own): (usize, &f64)| {
            own.abs() < effect.size().min(1.0) || own.abs() <= REBUILD_SIZE * others.changes[at].abs()
        };
        if low.is_empty() || !effect.changes.iter().enumerate().all(is_slight) {
            return Ok(false);
        }
        self.cache.attempt(vec![Request::near(Side::Reference, *scenario, added)])?;
        Ok(self.cache.effect(*scenario, added)?.is_some_and(|alone| alone.excess <= 1.0))
    }

    /// Has the members that passed their controls judged again, if more has become known of the scatter since.
    pub(super) fn doubt_controlled(&mut self) {
        if self.is_rough() {
            self.cleared_of_scatter = &self.cleared_of_scatter - &self.controlled_for_scatter;
            self.controlled_for_scatter.clear();
        }
    }

    /// Whether half the dose has half the effect. Where the response is bent, or scatter may have given half by chance,
    /// two small doses have to show a slope that accounts for the effect.
    fn follows_smaller_doses(&mut self, addition: &Addition) -> Step<bool, S> {
        let [from, to] = addition.ends();
        let control = |divisor| Control::Divided(addition.blended.clone(), divisor);
        let [half, small, smaller] = [2, SMALL_DOSE, 2 * SMALL_DOSE].map(|divisor| from.under(control(divisor)));
        self.cache.attempt(vec![addition.request(control(2))])?;
        if !self.cache.has_finished(&half) {
            return Ok(false);
        }
        if !self.scatter[addition.scenario].is_rough() && self.is_midway([&from, &half, &to])? {
            return Ok(true);
        }
        let effect = self.effect_of(addition)?;
        if (self.cache.compare(from.clone(), half)?.swing / effect.swing - 0.5).abs() > BENT {
            return Ok(false);
        }
        self.cache.attempt([SMALL_DOSE, 2 * SMALL_DOSE].map(|divisor| addition.request(control(divisor))).into())?;
        if !self.has_slope([&from, &smaller, &small], effect.swing / f64::from(SMALL_DOSE))? {
            return Ok(false);
        }
        let direction = self.cache.compare(from, small)?.changes[effect.worst()] * effect.changes[effect.worst()];
        Ok(direction > 0.0 || effect.size() < REMAINDER * effect.swing)
    }

    /// The factor that makes the differences of an addition's updates stand out from any scatter.
    pub(super) fn amplification(&self, addition: &Addition) -> u32 {
        (AMPLIFIED_SIZE / self.largest_mismatch(addition.scenario, &addition.blended)).min(MOST_FACTOR) as u32
    }

    /// Whether the effect grows in proportion. `None` if no amplified run finishes.
    fn grows_when_amplified(&mut self, addition: &Addition) -> Step<Option<bool>, S> {
        let (effect, [from, _]) = (self.effect_of(addition)?, addition.ends());
        let (factor, samples) = (self.amplification(addition), self.scatter[addition.scenario].clone());
        let least = AMPLIFIED_EFFECT * if samples.is_rough() { 1.0 } else { effect.size().min(1.0) };
        // Among several updates, scatter may have hidden an effect. One alone must answer for what it has moved.
        let is_group = self.groups_in(&addition.added).len() > 1;
        for factor in [factor, factor / GENTLER].into_iter().filter(|&factor| factor >= LEAST_FACTOR) {
            let control = Control::Amplified(addition.blended.clone(), factor);
            self.cache.attempt(vec![addition.request(control.clone())])?;
            if self.cache.has_finished(&from.under(control.clone())) {
                let amplified = self.cache.compare(from.clone(), from.under(control))?;
                let grows = |(criterion, (amplified, measured)): (usize, (&f64, &f64))| {
                    let own = amplified * measured.signum() / f64::from(factor);
                    (is_group || measured.abs() >= effect.size().min(1.0))
                        && own > least.max(AMPLIFIED_PART * measured.abs())
                        && amplified.abs() > ACCUSING_SCATTERS * samples.typical(criterion)
                };
                return Ok(Some(amplified.changes.iter().zip(&effect.changes).enumerate().any(grows)));
            }
        }
        Ok(None)
    }

    /// The effect is taken to be `allowance` times smaller than it is.
    fn against_dithers(&mut self, addition: &Addition, allowance: f64) -> Step<Cause, S> {
        self.against_scatter(addition, allowance, |search, pairs| {
            search.dither(addition.scenario, &addition.low, pairs)?;
            Ok(search.scatter[addition.scenario].clone())
        })
    }

    /// A run that takes turns between the versions has half of a systematic effect. How far it is from that shows what
    /// another draw does.
    fn against_shuffles(&mut self, addition: &Addition) -> Step<Cause, S> {
        let (effect, [from, to]) = (self.effect_of(addition)?, addition.ends());
        let kpis = self.problem.scenarios[addition.scenario].limits.len();
        let mut draws = Vec::new();
        let cause = self.against_scatter(addition, 1.0, |search, pairs| {
            let controls = (0..2 * pairs).map(|seed| Control::Shuffled(addition.added.clone(), seed));
            search.cache.attempt(controls.clone().map(|control| addition.request(control)).collect())?;
            let mut samples = Samples::default();
            for trial in controls.map(|control| from.under(control)) {
                if search.cache.has_finished(&trial) {
                    let mut sample = search.cache.compare(from.clone(), trial.clone())?;
                    draws.push(((from.clone(), trial.clone()), sample.clone()));
                    let remaining = search.cache.compare(trial.clone(), to.clone())?;
                    for (at, change) in sample.changes.iter_mut().enumerate() {
                        *change = if at < kpis {
                            2.0 * *change - effect.changes[at]
                        } else {
                            change.min(remaining.changes[at])
                        };
                    }
                    samples.add((from.clone(), trial), sample);
                }
            }
            Ok(samples)
        })?;
        if cause != Cause::Update {
            draws.into_iter().for_each(|(source, sample)| self.scatter[addition.scenario].add(source, sample));
        }
        Ok(cause)
    }

    /// Compares an effect with more and more pairs of controls, until it is plainly within or beyond their scatter.
    fn against_scatter(
        &mut self,
        addition: &Addition,
        allowance: f64,
        mut measure: impl FnMut(&mut Self, u32) -> Step<Samples, S>,
    ) -> Step<Cause, S> {
        let effect = self.effect_of(addition)?;
        let mut times = None;
        for (pairs, [within, beyond]) in DITHER_PAIRS.into_iter().zip(SCATTER_MULTIPLES) {
            let samples = measure(self, pairs)?;
            let moved = effect.changes.iter().enumerate().filter(|(_, change)| change.abs() >= effect.size().min(1.0));
            let is_matched =
                moved.clone().all(|(criterion, change)| change.abs() <= MATCHED * samples.largest(criterion));
            let multiples = moved.map(|(criterion, change)| change.abs() / (allowance * samples.typical(criterion)));
            times = Some(multiples.fold(0.0, f64::max)).filter(|_| !samples.is_empty());
            match times {
                Some(times) if times <= within || is_matched => return Ok(Cause::Scatter),
                Some(times) if times > beyond => return Ok(Cause::Update),
                Some(_) => {}
                None => break,
            }
        }
        Ok(Cause::Unclear(times))
    }
}
