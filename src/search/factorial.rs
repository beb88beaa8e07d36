//! The paper's design of experiments over whole runs (its section 2.2): run a design, fit a model, try the smallest set
//! that the model says explains the gap, and add experiments when that misses.

use std::collections::BTreeSet;

use nalgebra::DMatrix;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::cache::Step;
use super::fit::Model;
use super::simulator::Simulator;
use super::state::{Search, union};
use super::tuning::{FIT_PRECISION, MOST_DESIGNS};
use crate::compare::distance::in_tolerances;
use crate::engine::Mix;
use crate::table::largest_magnitude;

/// The side that a design starts from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sides {
    Reference,
    Updated,
    #[default]
    Both,
}

impl<S: Simulator> Search<'_, S> {
    pub fn explain_by_designs(&mut self, sides: Sides) -> Step<bool, S> {
        for design in 0..MOST_DESIGNS {
            self.set = self.fit_design(sides, design)?;
            if self.confirm()? {
                return Ok(true);
            }
            self.control_in_full()?;
        }
        Ok(false)
    }

    /// Runs design number `design`, and gives the set that a model of all runs so far points to.
    pub fn fit_design(&mut self, sides: Sides, design: u64) -> Step<Mix, S> {
        let factors: Vec<Mix> =
            self.groups.iter().filter(|group| !group.is_subset(&self.problem.unconnected)).cloned().collect();
        let mut mixes = Vec::new();
        for row in rows(factors.len(), design) {
            let changed = union(factors.iter().zip(row).filter(|(_, on)| *on).map(|(group, _)| group));
            if sides != Sides::Reference {
                mixes.push(&self.all() - &changed);
            }
            if sides != Sides::Updated {
                mixes.push(changed);
            }
        }
        self.cache.run(&self.scenarios(), &mixes)?;
        let models = self.scenarios().into_iter().map(|scenario| self.model(scenario, &factors));
        let models = models.collect::<Step<Vec<Model>, S>>()?;
        Ok(union(smallest_set(&models).into_iter().map(|factor| &factors[factor])))
    }

    /// The responses are the KPIs' changes and, for what tubes add to them, the distance from W0, all in tolerances.
    fn model(&mut self, scenario: usize, factors: &[Mix]) -> Step<Model, S> {
        let kpis = &self.problem.scenarios[scenario];
        let (mut design, mut responses, mut tubes_matter) = (Vec::new(), Vec::new(), false);
        for mix in self.cache.mixes(scenario) {
            let excess = self.cache.distance(scenario, &Mix::new(), &mix)?.excess;
            let values = self.cache.kpis(scenario, &mix).unwrap_or_default().iter().enumerate();
            let changes: Vec<f64> =
                values.map(|(kpi, value)| in_tolerances(value - kpis.reference[kpi], kpis.limits[kpi])).collect();
            tubes_matter |= largest_magnitude(&changes).max(1.0) < excess;
            design.push(factors.iter().map(|group| group.is_subset(&mix)).collect());
            responses.extend(changes.into_iter().chain([excess]));
        }
        let kpis = kpis.limits.len();
        let responses = DMatrix::from_row_slice(design.len(), kpis + 1, &responses);
        Ok(Model::fit(&design, &responses.columns(0, kpis + usize::from(tubes_matter)).into(), FIT_PRECISION))
    }
}

/// First the smallest two-level orthogonal array for `factors`, then as many random rows again each time.
fn rows(factors: usize, design: u64) -> Vec<Vec<bool>> {
    let runs = (factors + 1).next_power_of_two();
    if design == 0 {
        return (0..runs)
            .map(|run| (1..=factors).map(|factor| (run & factor).count_ones() % 2 == 1).collect())
            .collect();
    }
    let mut random = ChaCha8Rng::seed_from_u64(design);
    (0..runs).map(|_| (0..factors).map(|_| random.random()).collect()).collect()
}

/// Leaves out, one by one, each factor that by the models neither matters alone nor is needed to explain the gap.
fn smallest_set(models: &[Model]) -> BTreeSet<usize> {
    let all: BTreeSet<usize> = models.iter().flat_map(Model::factors).collect();
    let none = BTreeSet::new();
    let distance = |from: &_, to: &_| models.iter().map(|model| model.distance(from, to)).fold(0.0, f64::max);
    let mut weak: Vec<(f64, usize)> =
        all.iter().map(|&factor| (distance(&none, &BTreeSet::from([factor])), factor)).collect();
    weak.retain(|(effect, _)| *effect <= 1.0);
    weak.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut set = all.clone();
    for (_, factor) in weak {
        set.remove(&factor);
        if distance(&all, &set).max(distance(&none, &(&all - &set))) > 1.0 - FIT_PRECISION {
            set.insert(factor);
        }
    }
    set
}
