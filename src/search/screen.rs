//! Replays of single modules on recorded inputs: which updates behave differently, and which to try first.
//!
//! A score only orders the search. The module with the lowest score may well have the largest effect.

use super::{Lab, Mismatch, Mix, Replay, Request, Search, Step, union};
use crate::workflow::Side;

/// A relative difference up to this is rounding.
const ROUNDING: f64 = 1e-12;
/// A score above this makes a suspect, as does one above the finest relative tolerance.
const SUSPECT: f64 = 1e-3;
/// How steeply the odds of being a culprit rise with the score.
const ODDS_EXPONENT: f64 = 0.8;
/// What is left of the odds of an update that was in a run within tolerance.
const CLEARED_ODDS: f64 = 0.05;
/// The part of all odds that is spread evenly, since scores can mislead.
const EVEN_ODDS: f64 = 0.1;

impl<L: Lab> Search<'_, L> {
    /// The replays so far of one version of `unit`'s members against the other.
    fn replays_of<'s>(&'s self, unit: &'s Mix) -> impl Iterator<Item = (&'s Replay, Option<Mismatch>)> {
        self.ledger.replays().filter(|(replay, _)| replay.version != replay.on && replay.unit.is_subset(unit))
    }

    /// The largest mismatch that a replay of `unit` has shown. One that could not run counts as complete.
    pub(super) fn score(&self, scenario: usize, unit: &Mix) -> f64 {
        let replays = self.replays_of(unit).filter(|(replay, _)| replay.scenario == scenario);
        let measured = replays.map(|(_, mismatch)| mismatch.map_or(1.0, |mismatch| mismatch.relevant));
        let hinted = if unit.is_disjoint(&self.problem.hints) { 0.0 } else { self.threshold(scenario) / 2.0 };
        measured.fold(hinted, f64::max).min(1.0)
    }

    fn threshold(&self, scenario: usize) -> f64 {
        let ends = &self.problem.scenarios[scenario];
        let relative = ends.limits.iter().zip(&ends.reference).map(|(limit, value)| limit / value.abs());
        relative.fold(SUSPECT, f64::min).max(ROUNDING)
    }

    pub(super) fn is_suspect(&self, scenario: usize, unit: &Mix) -> bool {
        !unit.is_subset(&self.problem.inert) && self.score(scenario, unit) > self.threshold(scenario)
    }

    pub(super) fn differs_in_replay(&self, unit: &Mix) -> bool {
        self.replays_of(unit).any(|(_, mismatch)| mismatch.is_some_and(|mismatch| mismatch.any > ROUNDING))
    }

    /// Whether both versions of `unit` give the same outputs on all that it received in `side` of `scenario`.
    pub(super) fn is_same_on(&mut self, side: Side, scenario: usize, unit: &Mix) -> Step<bool, L> {
        let replayed = self.replays_of(unit).any(|(replay, mismatch)| {
            (replay.scenario, replay.on, replay.short, &replay.unit) == (scenario, side, false, unit)
                && mismatch.is_some_and(|mismatch| mismatch.any <= ROUNDING)
        });
        // The distance between two mixes says nothing about an inert module.
        if replayed || !unit.is_disjoint(&self.problem.inert) {
            return Ok(replayed);
        }
        let end = self.problem.end(side);
        for mix in [unit.clone(), self.rest()] {
            let swapped = &end ^ &mix;
            if unit.is_subset(&mix)
                && self.ledger.knows(scenario, &swapped)
                && self.ledger.distance(scenario, &end, &swapped)?.origins.is_empty()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The first look at every update: the start of each scenario, on W0's inputs.
    pub(super) fn short_replays(&self) -> Vec<Request> {
        let of_scenario = |at| self.problem.units.iter().map(move |unit| swap(at, unit, Side::Reference, true));
        self.scenarios().into_iter().flat_map(of_scenario).collect()
    }

    /// Replays to the end of `scenario`, on `side`'s inputs, the updates among `mix` that do not stand out yet: a fault
    /// may set in late, or only beside another update.
    pub(super) fn replay_in_full(&mut self, side: Side, scenario: usize, mix: &Mix) -> Step<(), L> {
        let doubtful = |unit: &&Mix| {
            unit.is_subset(mix) && !unit.is_subset(&self.problem.inert) && !self.is_suspect(scenario, unit)
        };
        let requests = self.problem.units.iter().filter(doubtful).map(|unit| swap(scenario, unit, side, false));
        self.ledger.round(requests.collect())
    }

    /// Replays each update outside the set until it has shown a difference, or has none to show.
    pub(super) fn tell_same_from_different(&mut self) -> Step<(), L> {
        let short = self.short_replays();
        self.ledger.round(short)?;
        for side in [Side::Reference, Side::Updated] {
            let mut requests = Vec::new();
            for unit in self.units_in(&self.rest()) {
                for scenario in self.scenarios() {
                    let declared = self.problem.units.contains(&unit);
                    if declared && !self.differs_in_replay(&unit) && !self.is_same_on(side, scenario, &unit)? {
                        requests.push(swap(scenario, &unit, side, false));
                    }
                }
            }
            self.ledger.round(requests)?;
        }
        Ok(())
    }

    /// The updates whose replays stand out.
    pub(super) fn replay_suspects(&mut self) -> Step<Mix, L> {
        let whole = |at| self.problem.units.iter().map(move |unit| swap(at, unit, Side::Reference, false));
        self.ledger.round(self.scenarios().into_iter().flat_map(whole).collect())?;
        let scenarios = self.scenarios();
        Ok(union(self.units.iter().filter(|unit| scenarios.iter().any(|&at| self.is_suspect(at, unit)))))
    }

    /// The units of `mix` with their odds of being a culprit, likeliest first. Those in `cleared` are less likely.
    pub(super) fn ranked(&self, scenario: usize, mix: &Mix, cleared: &Mix) -> Vec<(Mix, f64)> {
        let units = self.units_in(mix);
        let discount = |unit: &Mix| if unit.is_subset(cleared) { CLEARED_ODDS } else { 1.0 };
        let odds: Vec<f64> =
            units.iter().map(|unit| discount(unit) * self.score(scenario, unit).powf(ODDS_EXPONENT)).collect();
        let total = odds.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let even = EVEN_ODDS / units.len() as f64;
        let weigh = |(unit, odds): (Mix, f64)| {
            let weight = if unit.is_subset(&self.problem.inert) { 0.0 } else { even * discount(&unit) + odds / total };
            (unit, weight)
        };
        let mut ranked: Vec<(Mix, f64)> = units.into_iter().zip(odds).map(weigh).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }
}

/// The replay, on `on`'s inputs, of the version that `on` does not have.
fn swap(scenario: usize, unit: &Mix, on: Side, short: bool) -> Request {
    let version = match on {
        Side::Reference => Side::Updated,
        Side::Updated => Side::Reference,
    };
    Request::Replay(Replay { scenario, unit: unit.clone(), version, on, short })
}
