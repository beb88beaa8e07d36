//! Finding the members of the set: likely updates alone, unlikely ones in groups, and bisection where a group moves.

use super::proof::Miss;
use super::{Lab, Mix, Search, Step, in_tolerances, union};
use crate::workflow::Side;

/// How much of their summed effects updates commonly gain or lose by acting together.
const INTERACTION: f64 = 0.1;
/// Suspects whose scores lie within this factor of the highest are run side by side, if they are few.
const PEER_FACTOR: f64 = 2.0;
const PEERS: usize = 3;
/// After this many probes in a row that find nothing, the culprit probably does not act alone.
const FRUITLESS_PROBES: usize = 3;
/// After this many failed proofs, noise must be ruled out before more runs are spent.
const MISSES_BEFORE_CONTROL: usize = 2;
/// Likewise when this many updates seem to matter, as all do under noise.
const MOVERS_BEFORE_CONTROL: usize = 5;

/// How W0 with a set would compare with W1 if effects added up. In tolerances.
#[derive(Clone, Copy, Debug)]
pub struct Forecast {
    pub miss: f64,
    /// What is left of the miss after allowing for interactions.
    pub sure_miss: f64,
}

impl<L: Lab> Search<'_, L> {
    /// Builds on the largest part of `set` that has run, and on the other members alone, if they have.
    pub(super) fn forecast(&mut self, scenario: usize, set: &Mix) -> Step<Option<Forecast>, L> {
        let known = self.ledger.mixes(scenario).into_iter().filter(|mix| mix.is_subset(set));
        let base = known.max_by_key(Mix::len).unwrap_or_default();
        let mut parts = self.units_in(&(set - &base));
        let mut unreached = self.ledger.distance(scenario, &self.all(), &base)?.excess;
        if parts.is_empty() {
            return Ok(Some(Forecast { miss: unreached, sure_miss: unreached }));
        }
        for part in &parts {
            let Some(effect) = self.ledger.effect(scenario, part)? else { return Ok(None) };
            unreached -= effect.excess;
        }
        parts.push(base);
        // Tubes have no sign, so all that is known of them is how far the parts can reach at most.
        let mut forecast = Forecast { miss: unreached, sure_miss: unreached / (1.0 + INTERACTION) };
        let ends = &self.problem.scenarios[scenario];
        for (kpi, &limit) in ends.limits.iter().enumerate() {
            let values = parts.iter().filter_map(|part| self.ledger.kpis(scenario, part));
            let effects: Vec<f64> = values.map(|values| values[kpi] - ends.reference[kpi]).collect();
            let miss = (ends.updated[kpi] - ends.reference[kpi] - effects.iter().sum::<f64>()).abs();
            let allowance = INTERACTION * effects.iter().map(|effect| effect.abs()).sum::<f64>();
            forecast.miss = forecast.miss.max(in_tolerances(miss, limit));
            forecast.sure_miss = forecast.sure_miss.max(in_tolerances(miss - allowance, limit));
        }
        Ok(Some(forecast))
    }

    /// Adds updates that break a tolerance alone, for as long as the set plainly falls short of the gap.
    pub(super) fn gather(&mut self) -> Step<(), L> {
        let mut probed = Mix::new();
        let mut fruitless = 0;
        self.admit_movers()?;
        while fruitless < FRUITLESS_PROBES {
            if self.units_in(&self.set).len() >= MOVERS_BEFORE_CONTROL {
                self.control_in_full()?;
            }
            self.join_overshooting()?;
            if self.forecast(self.focus, &self.set.clone())?.is_none_or(|forecast| forecast.sure_miss <= 1.0) {
                break;
            }
            let open = &(&(&self.rest() - &self.cleared(self.focus)?) - &probed) - &self.problem.inert;
            if !self.units_in(&open).iter().any(|unit| self.is_suspect(self.focus, unit)) {
                self.replay_in_full(Side::Reference, self.focus, &open)?;
            }
            let open = self.active(self.focus, &open)?;
            if open.is_empty() {
                break;
            }
            probed.extend(self.probe(&open, 1 << fruitless)?);
            fruitless = if self.admit_movers()? { 0 } else { fruitless + 1 };
        }
        Ok(())
    }

    /// `mix` without the updates that cannot move W0 on their own.
    pub(super) fn active(&mut self, scenario: usize, mix: &Mix) -> Step<Mix, L> {
        let mut active = Mix::new();
        for unit in self.units_in(mix) {
            if !unit.is_subset(&self.problem.inert) && !self.is_same_on(Side::Reference, scenario, &unit)? {
                active.extend(unit);
            }
        }
        Ok(active)
    }

    /// The updates that were in a mix that left W0 within tolerance.
    fn cleared(&mut self, scenario: usize) -> Step<Mix, L> {
        let mut cleared = Mix::new();
        for mix in self.ledger.mixes(scenario) {
            if self.ledger.distance(scenario, &Mix::new(), &mix)?.excess <= 1.0 {
                cleared.extend(mix);
            }
        }
        Ok(cleared)
    }

    /// Tries the likeliest updates of `open` on W0, `least` of them or more. Gives those that are done with.
    fn probe(&mut self, open: &Mix, least: usize) -> Step<Mix, L> {
        let scenario = self.focus;
        let ranked = self.ranked(scenario, open, &Mix::new());
        let top = ranked.first().map_or(0.0, |(unit, _)| self.score(scenario, unit));
        let is_peer = |unit: &&Mix| self.is_suspect(scenario, unit) && self.score(scenario, unit) * PEER_FACTOR >= top;
        let peers: Vec<Mix> = ranked.iter().map(|(unit, _)| unit).filter(is_peer).cloned().collect();
        if (least..=PEERS).contains(&peers.len()) {
            self.ledger.run(&[scenario], &peers)?;
            return Ok(union(&peers));
        }
        let group = likelier_half(&ranked, least);
        self.ledger.run(&[scenario], std::slice::from_ref(&group))?;
        if self.ledger.distance(scenario, &Mix::new(), &group)?.excess <= 1.0 {
            return Ok(group);
        }
        Ok(self.locate(scenario, Mix::new(), group)?.0)
    }

    /// Bisects between two mixes that have run, for the unit that makes most of their difference. Gives it with the
    /// step that it makes, in tolerances, and runs it alone.
    pub(super) fn locate(&mut self, scenario: usize, mut low: Mix, mut high: Mix) -> Step<(Mix, f64), L> {
        let cleared = self.cleared(scenario)?;
        // The least cut doubles with each wrong guess, so misleading odds cost a logarithmic number of runs.
        let mut least = 1;
        loop {
            let ranked = self.ranked(scenario, &(&high - &low), &cleared);
            if ranked.len() <= 1 {
                let unit = &high - &low;
                self.ledger.run(&[scenario], std::slice::from_ref(&unit))?;
                return Ok((unit, self.ledger.distance(scenario, &low, &high)?.excess));
            }
            let middle = &low | &likelier_half(&ranked, least);
            self.ledger.run(&[scenario], std::slice::from_ref(&middle))?;
            let first = self.ledger.distance(scenario, &low, &middle)?.excess;
            let second = self.ledger.distance(scenario, &middle, &high)?.excess;
            if first >= second { high = middle } else { (low, least) = (middle, 2 * least) }
        }
    }

    /// Adds at least one update to a set that has failed the proof.
    pub(super) fn pursue(&mut self, miss: Miss) -> Step<(), L> {
        let (scenario, rest) = (miss.scenario, self.rest());
        self.misses += 1;
        if self.misses >= MISSES_BEFORE_CONTROL {
            self.control_in_full()?;
        }
        self.focus = scenario;
        if let Some(unit) = self.best_known_addition(miss)? {
            self.set.extend(unit);
            return Ok(());
        }
        let (low, high, inputs) = match miss.side {
            Side::Reference => (Mix::new(), rest.clone(), Side::Reference),
            Side::Updated => (self.set.clone(), self.all(), Side::Updated),
        };
        let open = &rest - &self.cleared(scenario)?;
        if !self.units_in(&open).iter().any(|unit| self.is_suspect(scenario, unit)) {
            self.replay_in_full(inputs, scenario, &rest)?;
        }
        let (unit, step) = self.locate(scenario, low, high)?;
        if step <= 1.0 && miss.excess - step > 2.0 {
            // Many small effects add up: bisecting for each would cost more than trying all.
            let active = self.active(scenario, &rest)?;
            self.ledger.run(&[scenario], &self.units_in(&active))?;
        }
        self.set.extend(unit);
        Ok(())
    }

    /// Among the updates that have run alone, the one that would close most of a miss, if that settles it or there is
    /// no other update left to try.
    fn best_known_addition(&mut self, miss: Miss) -> Step<Option<Mix>, L> {
        let Some(now) = self.forecast(miss.scenario, &self.set.clone())? else { return Ok(None) };
        let (mut best, mut all_known) = (None::<(f64, Mix)>, true);
        let active = self.active(miss.scenario, &self.rest())?;
        for unit in self.units_in(&active) {
            all_known &= self.ledger.knows(miss.scenario, &unit);
            if let Some(forecast) = self.forecast(miss.scenario, &(&self.set | &unit))?
                && best.as_ref().is_none_or(|(least, _)| forecast.miss < *least)
            {
                best = Some((forecast.miss, unit));
            }
        }
        let helps = |after: f64| now.miss > 1.0 && after < now.miss - 0.2 && (all_known || after <= 1.0);
        Ok(best.filter(|(after, _)| helps(*after)).map(|(_, unit)| unit))
    }
}

/// The first units, which hold the nearest to half of the odds: `least` or more, if that is no more than half of them.
pub fn likelier_half(ranked: &[(Mix, f64)], least: usize) -> Mix {
    let half = ranked.iter().map(|(_, odds)| odds).sum::<f64>() / 2.0;
    let mut before = 0.0;
    let within = ranked.iter().take_while(|(_, odds)| {
        before += odds;
        before - odds / 2.0 <= half
    });
    let count = within.count().max(least.min(ranked.len() / 2)).min(ranked.len().saturating_sub(1)).max(1);
    union(ranked.iter().take(count).map(|(unit, _)| unit))
}
