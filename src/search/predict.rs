//! What the runs so far suggest: how a set would do in the proof, and whether a miss may be scatter.

use super::addition::Addition;
use super::cache::{Step, unless_broken};
use super::judge::Miss;
use super::simulator::Simulator;
use super::state::Search;
use super::tuning::{INTERACTION_PART, NEGLIGIBLE_EFFECT, SMOOTH_CURVES};
use crate::compare::distance::in_tolerances;
use crate::engine::{Mix, WORLD_SERIES};

/// How W0 with a set would compare with W1 if effects added up. In tolerances.
#[derive(Clone, Copy, Debug)]
pub struct Prediction {
    pub miss: f64,
    /// What is left of the miss after allowing for interactions.
    pub sure_miss: f64,
}

impl<S: Simulator> Search<'_, S> {
    /// Adds up the largest part of `set` that has run and the other members alone. `None` unless all those have run.
    pub fn predict(&mut self, scenario: usize, set: &Mix) -> Step<Option<Prediction>, S> {
        let known = self.cache.mixes(scenario).into_iter().filter(|mix| mix.is_subset(set));
        let base = known.max_by_key(Mix::len).unwrap_or_default();
        let mut parts = self.groups_in(&(set - &base));
        let mut unreached = self.cache.distance(scenario, &self.all(), &base)?.excess;
        if parts.is_empty() {
            return Ok(Some(Prediction { miss: unreached, sure_miss: unreached }));
        }
        for part in &parts {
            let Some(effect) = self.cache.effect(scenario, part)? else { return Ok(None) };
            unreached -= effect.excess;
        }
        parts.push(base);
        // A tube's excess has no sign, so the parts' summed excesses are only an upper bound.
        let mut prediction = Prediction { miss: unreached, sure_miss: unreached / (1.0 + INTERACTION_PART) };
        let kpis = &self.problem.scenarios[scenario];
        for (kpi, &limit) in kpis.limits.iter().enumerate() {
            let values = parts.iter().filter_map(|part| self.cache.kpis(scenario, part));
            let effects: Vec<f64> = values.map(|values| values[kpi] - kpis.reference[kpi]).collect();
            let miss = (kpis.updated[kpi] - kpis.reference[kpi] - effects.iter().sum::<f64>()).abs();
            let allowance = INTERACTION_PART * effects.iter().map(|effect| effect.abs()).sum::<f64>();
            prediction.miss = prediction.miss.max(in_tolerances(miss, limit));
            prediction.sure_miss = prediction.sure_miss.max(in_tolerances(miss - allowance, limit));
        }
        Ok(Some(prediction))
    }

    /// The most that `group` alone has moved a KPI or a signal, in tolerances.
    pub fn largest_effect(&mut self, group: &Mix) -> Result<f64, S::Error> {
        let mut largest = 0.0_f64;
        for scenario in self.scenarios() {
            largest = largest.max(self.cache.effect(scenario, group)?.map_or(0.0, |effect| effect.size()));
        }
        Ok(largest)
    }

    /// Like [`Search::largest_effect`], and above 1 also if it breaks a `min` or `max`.
    pub fn largest_excess(&mut self, group: &Mix) -> Result<f64, S::Error> {
        let mut largest = 0.0_f64;
        for scenario in self.scenarios() {
            largest = largest.max(self.cache.effect(scenario, group)?.map_or(0.0, |effect| effect.excess));
        }
        Ok(largest)
    }

    /// Adds to the set every update that has broken a tolerance alone. Tells whether there was a new one.
    pub fn add_lone_culprits(&mut self) -> Result<bool, S::Error> {
        let before = self.set.len();
        for group in self.groups_in(&self.open()) {
            if self.largest_excess(&group)? > 1.0 {
                self.set.extend(group);
            }
        }
        Ok(self.set.len() > before)
    }

    /// How far an effect changes in the first world, in tolerances, where its curves do not repeat. It takes the first
    /// member of the set that breaks a tolerance alone, whose test needs that pair anyway, or else the gap.
    pub fn roughness(&mut self, scenario: usize) -> Step<f64, S> {
        let mut probe = Addition::of(scenario, &Mix::new(), &self.all());
        for (group, _) in self.ranked(scenario, &self.set, &Mix::new()).into_iter().rev() {
            if self.cache.effect(scenario, &group)?.is_some_and(|effect| effect.excess > 1.0) {
                probe.mixes[1] = group;
            }
        }
        if !self.cache.simulator.reaches(scenario, WORLD_SERIES[0], &probe.added()) {
            return Ok(0.0);
        }
        let pair = probe.in_world(self.series(scenario)?[0]);
        let repetitions = unless_broken(self.repeat(&probe, &pair))?.unwrap_or_default();
        let changes = repetitions.into_iter().zip(self.effect_of(&probe)?.changes);
        let rough = changes.filter(|(repetition, _)| repetition.curves > SMOOTH_CURVES);
        Ok(rough.map(|(repetition, change)| (repetition.change - change).abs()).fold(0.0, f64::max))
    }

    pub fn may_be_scatter(&mut self, miss: Miss) -> Step<bool, S> {
        Ok(self.has_scatter() || self.roughness(miss.scenario)? > NEGLIGIBLE_EFFECT * miss.excess)
    }
}
