//! The proof: W0 with a set reproduces W1, and W1 without it reproduces W0. Nothing else explains a gap.

use super::{Distance, Lab, Mix, Request, Search, Step, union};
use crate::words;
use crate::workflow::Side;

/// The run that a set failed by.
#[derive(Clone, Copy, Debug)]
pub struct Miss {
    pub scenario: usize,
    /// The side that was not reproduced.
    pub side: Side,
    pub excess: f64,
}

impl<L: Lab> Search<'_, L> {
    /// The mix that reproduces `side` if `set` explains the gap.
    fn witness(&self, side: Side, set: &Mix) -> Mix {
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
    pub(super) fn residuals(&mut self, scenario: usize, set: &Mix) -> Step<[Distance; 2], L> {
        let mut residual = |side| self.ledger.distance(scenario, &self.problem.end(side), &self.witness(side, set));
        Ok([residual(Side::Updated)?, residual(Side::Reference)?])
    }

    /// The failure of `set` among the runs that are there already.
    fn known_miss(&mut self, set: &Mix) -> Step<Option<Miss>, L> {
        for scenario in [self.focus].into_iter().chain(self.scenarios()) {
            for side in [Side::Reference, Side::Updated] {
                let witness = self.witness(side, set);
                if self.ledger.knows(scenario, &witness) {
                    let excess = self.ledger.distance(scenario, &self.problem.end(side), &witness)?.excess;
                    if excess > 1.0 {
                        return Ok(Some(Miss { scenario, side, excess }));
                    }
                }
            }
        }
        Ok(None)
    }

    /// Puts `set` to the proof, and spends no more on it once it has failed.
    pub(super) fn prove(&mut self, set: &Mix) -> Step<Option<Miss>, L> {
        let [reproduce, revert] = self.proof_runs(self.focus, set);
        let doubtful = self.forecast(self.focus, set)?.is_some_and(|forecast| forecast.miss > 1.0);
        let stages = [
            if doubtful { vec![reproduce.clone()] } else { Vec::new() },
            vec![reproduce, revert],
            self.scenarios().into_iter().flat_map(|scenario| self.proof_runs(scenario, set)).collect(),
        ];
        for stage in stages {
            if let Some(miss) = self.known_miss(set)? {
                return Ok(Some(miss));
            }
            self.ledger.round(stage)?;
        }
        self.known_miss(set)
    }

    /// The most that `unit` alone has moved a KPI or a signal, in tolerances.
    pub(super) fn largest_effect(&mut self, unit: &Mix) -> Step<f64, L> {
        let mut largest = 0.0_f64;
        for scenario in self.scenarios() {
            largest = largest.max(self.ledger.effect(scenario, unit)?.map_or(0.0, |effect| effect.excess));
        }
        Ok(largest)
    }

    /// Adds to the set every update that has broken a tolerance alone. Tells whether there was a new one.
    pub(super) fn admit_movers(&mut self) -> Step<bool, L> {
        let before = self.set.len();
        for unit in self.units_in(&self.rest()) {
            if self.largest_effect(&unit)? > 1.0 {
                self.set.extend(unit);
            }
        }
        Ok(self.set.len() > before)
    }

    /// Drops from a proven set each member that neither breaks a tolerance alone nor is needed for the proof.
    pub(super) fn keep_culprits(&mut self) -> Step<(), L> {
        self.ledger.run(&self.scenarios(), &self.units_in(&self.set))?;
        'shrink: loop {
            let mut weak = Vec::new();
            for unit in self.units_in(&self.set) {
                let effect = self.largest_effect(&unit)?;
                if effect <= 1.0 {
                    weak.push((effect, unit));
                }
            }
            weak.sort_by(|a, b| a.0.total_cmp(&b.0));
            let idle = union(weak.iter().filter(|(effect, _)| *effect < 0.1).map(|(_, unit)| unit));
            for dropped in [idle].into_iter().chain(weak.into_iter().map(|(_, unit)| unit)) {
                let smaller = &self.set - &dropped;
                if !dropped.is_empty() && self.prove(&smaller)?.is_none() {
                    self.set = smaller;
                    continue 'shrink;
                }
            }
            return Ok(());
        }
    }

    pub(super) fn why_unexplained(&mut self) -> Step<String, L> {
        let mend = "`--method auto` searches further";
        let Some(miss) = self.known_miss(&self.set.clone())?.filter(|_| !self.set.is_empty()) else {
            return Ok(format!("the chosen method found no update that accounts for the gap; {mend}"));
        };
        let (names, times) = (words::list(&self.set), words::times_tolerance(miss.excess));
        let run = match miss.side {
            Side::Updated => format!("W0 with {names} updated misses W1"),
            Side::Reference => format!("W1 with {names} reverted misses W0"),
        };
        Ok(format!("the suspects do not explain the gap: {run} by {times}; {mend}"))
    }
}
