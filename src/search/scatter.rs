//! The scatter: how far the worlds move W0's KPIs and tubes, apart from a smooth response. It decides nothing.

use super::cache::{Step, Stop, unless_broken};
use super::simulator::{Control, Problem, Request, Simulator, Trial};
use super::state::Search;
use super::tuning::SCATTER_WORLDS;
use crate::compare::distance::from_tolerances;
use crate::engine::{Mix, WORLD_SERIES};
use crate::findings::Scatter;

/// Measures the scatter of each scenario. One that no world reaches, or that fails in all, has none.
pub fn measure_scatter<S: Simulator>(simulator: &mut S, problem: &Problem) -> Result<Vec<Option<Scatter>>, S::Error> {
    let mut search = Search::new(simulator, problem);
    if let Err(Stop::Simulator(error)) = search.measure_scatter(&search.scenarios(), SCATTER_WORLDS) {
        return Err(error);
    }
    Ok(search.scatter)
}

impl<S: Simulator> Search<'_, S> {
    /// Runs W0 in `count` worlds and in their opposites.
    pub fn measure_scatter(&mut self, scenarios: &[usize], count: i32) -> Step<(), S> {
        for first in WORLD_SERIES {
            let mut open = scenarios.to_vec();
            open.retain(|&at| self.scatter[at].is_none() && self.cache.simulator.reaches(at, first, &Mix::new()));
            let worlds = (first..first + count).flat_map(|world| [world, -world]);
            let run = |at, world| Request::after_reference(Trial::new(at, Mix::new()).under(Control::World(world)));
            self.cache
                .attempt(open.iter().flat_map(|&at| worlds.clone().map(move |world| run(at, world))).collect())?;
            for scenario in open {
                self.scatter[scenario] = self.scatter_in(scenario, first..first + count)?;
            }
        }
        Ok(())
    }

    /// Where opposite worlds move a result by opposite amounts, that is sensitivity, and only what they leave counts.
    fn scatter_in(&mut self, scenario: usize, worlds: std::ops::Range<i32>) -> Step<Option<Scatter>, S> {
        let (plain, limits) = (Trial::new(scenario, Mix::new()), &self.problem.scenarios[scenario].limits);
        let (mut sizes, mut runs) = (Vec::<f64>::new(), 0);
        for world in worlds {
            let trials = [world, -world].map(|world| plain.under(Control::World(world)));
            if [world, -world].into_iter().try_fold(false, |is_unfit, world| {
                Ok::<_, Stop<_>>(is_unfit || unless_broken(self.is_slight(scenario, world))? != Some(true))
            })? {
                continue;
            }
            runs += trials.len();
            for [own, opposite] in [[&trials[0], &trials[1]], [&trials[1], &trials[0]]] {
                let moves = self.cache.compare(plain.clone(), own.clone())?.changes;
                let back = self.cache.repetitions([&plain, own, &plain, opposite])?;
                sizes.resize(moves.len(), 0.0);
                for ((size, moved), back) in sizes.iter_mut().zip(moves).zip(back) {
                    *size = size.max(moved.abs().min((moved + back.change).abs()));
                }
            }
        }
        let tubes = sizes.split_off(limits.len().min(sizes.len()));
        let in_unit = |(size, &limit): (f64, &f64)| limit.is_finite().then(|| from_tolerances(size, limit));
        Ok((runs > 0).then(|| Scatter { kpis: sizes.into_iter().zip(limits).map(in_unit).collect(), tubes, runs }))
    }
}
