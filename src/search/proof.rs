//! The proof: W0 with a set reproduces W1, and W1 without it reproduces W0. Nothing else explains a gap.
//! Both hold within the tolerance, plus the scatter where that has been measured.

use super::cache::Step;
use super::simulator::{Request, Simulator};
use super::state::{Search, union};
use super::tuning::{INTERACTION_PART, NEGLIGIBLE_EFFECT};
use crate::compare::distance::{Distance, in_tolerances};
use crate::engine::Mix;
use crate::findings::Reason;
use crate::workflow::Side;

/// The proving run in which a set failed.
#[derive(Clone, Copy, Debug)]
pub struct Miss {
    pub scenario: usize,
    /// The side that was not reproduced.
    pub side: Side,
    pub excess: f64,
}

/// How W0 with a set would compare with W1 if effects added up. In tolerances.
#[derive(Clone, Copy, Debug)]
pub struct Prediction {
    pub miss: f64,
    /// What is left of the miss after allowing for interactions.
    pub sure_miss: f64,
}

impl<S: Simulator> Search<'_, S> {
    /// The mix that reproduces `side` if `set` explains the gap.
    fn proving_mix(&self, side: Side, set: &Mix) -> Mix {
        match side {
            Side::Updated => set.clone(),
            Side::Reference => &self.all() - set,
        }
    }

    /// The runs of the proof. Neither plays back the side that it has to reproduce, which would hide noise.
    pub(super) fn proof_runs(&self, scenario: usize, set: &Mix) -> [Request; 2] {
        [Request::near(Side::Reference, scenario, set), Request::near(Side::Updated, scenario, &(&self.all() - set))]
    }

    /// How far the two runs of a finished proof lie from W1 and W0.
    pub(super) fn residuals(&mut self, scenario: usize, set: &Mix) -> Result<[Distance; 2], S::Error> {
        let mut residual =
            |side| self.cache.distance(scenario, &self.problem.mix_of(side), &self.proving_mix(side, set));
        Ok([residual(Side::Updated)?, residual(Side::Reference)?])
    }

    /// A proving run that has been made already, and in which `set` fails.
    pub(super) fn known_miss(&mut self, set: &Mix) -> Step<Option<Miss>, S> {
        for scenario in [self.focus].into_iter().chain(self.scenarios()) {
            for side in [Side::Reference, Side::Updated] {
                let proving_mix = self.proving_mix(side, set);
                if self.cache.knows(scenario, &proving_mix) {
                    let target = self.problem.mix_of(side);
                    if (&(&target ^ &proving_mix) - &self.problem.unconnected)
                        .is_subset(&self.scatter[scenario].rebuilds)
                        && !self.scatter[scenario].rebuilds.is_empty()
                    {
                        self.note_scatter(scenario, &target, &proving_mix)?;
                    }
                    let excess = self.scatter[scenario].miss(&self.cache.distance(scenario, &target, &proving_mix)?);
                    if excess > 1.0 {
                        return Ok(Some(Miss { scenario, side, excess }));
                    }
                }
            }
        }
        Ok(None)
    }

    /// Adds up the largest part of `set` that has run and the other members alone. `None` unless all those have run.
    pub(super) fn predict(&mut self, scenario: usize, set: &Mix) -> Step<Option<Prediction>, S> {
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

    /// Puts `set` to the proof, and spends no more on it once it has failed.
    pub(super) fn prove(&mut self, set: &Mix) -> Step<Option<Miss>, S> {
        let [reproduce, revert] = self.proof_runs(self.focus, set);
        let doubtful =
            !self.is_rough() && self.predict(self.focus, set)?.is_some_and(|prediction| prediction.miss > 1.0);
        let stages = [
            if doubtful { vec![reproduce.clone()] } else { Vec::new() },
            vec![reproduce, revert],
            self.scenarios().into_iter().flat_map(|scenario| self.proof_runs(scenario, set)).collect(),
        ];
        for stage in stages {
            if let Some(miss) = self.known_miss(set)? {
                return Ok(Some(miss));
            }
            self.cache.round(stage)?;
        }
        self.known_miss(set)
    }

    /// The most that `group` alone has moved a KPI or a signal, in tolerances.
    pub(super) fn largest_effect(&mut self, group: &Mix) -> Result<f64, S::Error> {
        let mut largest = 0.0_f64;
        for scenario in self.scenarios() {
            largest = largest.max(self.cache.effect(scenario, group)?.map_or(0.0, |effect| effect.size()));
        }
        Ok(largest)
    }

    /// Like [`Search::largest_effect`], but in typical scatters where those are larger. Above 1 it makes a culprit.
    pub(super) fn weight(&mut self, group: &Mix) -> Result<f64, S::Error> {
        let mut largest = 0.0_f64;
        for scenario in self.scenarios() {
            let (effect, samples) = (self.cache.effect(scenario, group)?, &self.scatter[scenario]);
            let own = effect.filter(|_| !group.is_subset(&samples.rebuilds));
            largest = largest.max(own.map_or(0.0, |effect| samples.weight(&effect)));
        }
        Ok(largest)
    }

    /// Adds to the set every update that has broken a tolerance alone. Tells whether there was a new one.
    pub(super) fn add_lone_culprits(&mut self) -> Result<bool, S::Error> {
        let before = self.set.len();
        for group in self.groups_in(&self.rest()) {
            if self.weight(&group)? > 1.0 {
                self.set.extend(group);
            }
        }
        Ok(self.set.len() > before)
    }

    /// Drops from a proven set each member that neither breaks a tolerance alone nor is needed for the proof.
    pub(super) fn keep_culprits(&mut self) -> Step<(), S> {
        self.cache.run(&self.scenarios(), &self.groups_in(&self.set))?;
        'shrink: loop {
            let mut weak = Vec::new();
            for group in self.groups_in(&self.set) {
                let effect = self.weight(&group)?;
                if effect <= 1.0 {
                    weak.push((effect, group));
                }
            }
            weak.sort_by(|a, b| a.0.total_cmp(&b.0));
            let idle = union(weak.iter().filter(|(effect, _)| *effect < NEGLIGIBLE_EFFECT).map(|(_, group)| group));
            for dropped in [idle].into_iter().chain(weak.into_iter().map(|(_, group)| group)) {
                let smaller = &self.set - &dropped;
                if !dropped.is_empty() && self.prove(&smaller)?.is_none() {
                    self.set = smaller;
                    continue 'shrink;
                }
            }
            return Ok(());
        }
    }

    pub(super) fn why_unexplained(&mut self) -> Step<Reason, S> {
        let suspects = self.set.clone();
        let miss = self.known_miss(&suspects)?.filter(|_| !suspects.is_empty());
        Ok(miss.map_or(Reason::NoSuspects, |Miss { side, excess, .. }| Reason::ProofFailed { suspects, side, excess }))
    }
}
