//! The scatter: how far changes that mean nothing move the KPIs and tubes. It is measured by dithered runs, and by the
//! updates that have turned out to be such changes.

use std::collections::BTreeSet;

use super::cache::{Step, Stop, optional};
use super::simulator::{Control, Problem, Request, Simulator, Trial};
use super::state::Search;
use super::tuning::{
    BEARABLE_SCATTER, CLEAR_OF_DITHER, CLEAR_OF_SCATTER, CROSSING, DITHER_PAIRS, FAINTER, FEWEST_COUNTS, LEAST_SLOPE,
    MIDWAY, MIDWAY_SWING, NEGLIGIBLE_EFFECT, REMAINDER, STRAIGHT,
};
use crate::compare::distance::{Distance, from_tolerances};
use crate::engine::Mix;
use crate::findings::Scatter;

/// What is known of the scatter in one scenario. All sizes are in tolerances.
#[derive(Clone, Debug, Default)]
pub struct Samples {
    distances: Vec<Distance>,
    /// The two runs behind each.
    sources: BTreeSet<(Trial, Trial)>,
    /// The updates that have been shown to move the results no more than a meaningless change does.
    pub rebuilds: Mix,
}

impl Samples {
    pub fn is_empty(&self) -> bool {
        self.distances.is_empty()
    }

    fn sizes(&self, criterion: usize) -> impl Iterator<Item = f64> {
        self.distances.iter().map(move |distance| distance.changes[criterion].abs())
    }

    pub fn largest(&self, criterion: usize) -> f64 {
        self.sizes(criterion).fold(0.0, f64::max)
    }

    /// The root mean square.
    pub fn typical(&self, criterion: usize) -> f64 {
        self.sizes(criterion).fold(0.0, f64::hypot) / (self.distances.len().max(1) as f64).sqrt()
    }

    /// Whether the scatter is large enough to decide a proof.
    pub fn is_rough(&self) -> bool {
        self.distances.iter().any(|distance| distance.excess > BEARABLE_SCATTER)
    }

    /// How far a proving run misses, as a multiple of the tolerance plus the scatter.
    pub fn miss(&self, distance: &Distance) -> f64 {
        self.relative(distance, |criterion| if self.is_rough() { 1.0 + self.largest(criterion) } else { 1.0 })
    }

    /// An effect as a multiple of the tolerance, or of the typical scatter where that is larger.
    pub fn weight(&self, distance: &Distance) -> f64 {
        self.relative(distance, |criterion| self.typical(criterion).max(1.0))
    }

    /// Whether an effect is no more than the typical scatter, or too small to matter, in every KPI and tube.
    pub fn covers(&self, distance: &Distance) -> bool {
        self.relative(distance, |criterion| self.typical(criterion).max(NEGLIGIBLE_EFFECT)) <= 1.0
    }

    fn relative(&self, distance: &Distance, limit: impl Fn(usize) -> f64) -> f64 {
        let crosses = distance.crosses && !self.distances.iter().any(|sample| sample.crosses);
        let parts = distance.changes.iter().enumerate().map(|(criterion, change)| change.abs() / limit(criterion));
        parts.fold(if crosses { CROSSING } else { 0.0 }, f64::max)
    }

    pub fn add(&mut self, source: (Trial, Trial), distance: Distance) {
        if !distance.changes.is_empty() && self.sources.insert(source) {
            self.distances.push(distance);
        }
    }

    /// In the KPIs' units, given their `limits`.
    pub fn measured(&self, limits: &[f64]) -> Option<Scatter> {
        let mut kpis: Vec<f64> = (0..self.distances.first()?.changes.len()).map(|at| self.largest(at)).collect();
        let tubes = kpis.split_off(limits.len());
        let in_unit = |(size, &limit): (f64, &f64)| limit.is_finite().then(|| from_tolerances(size, limit));
        Some(Scatter { kpis: kpis.into_iter().zip(limits).map(in_unit).collect(), tubes })
    }
}

/// Measures the scatter of W0 in each scenario, in one round. A scenario in which no dithered run finishes has none.
pub fn measure_scatter<S: Simulator>(simulator: &mut S, problem: &Problem) -> Result<Vec<Option<Scatter>>, S::Error> {
    let (mut search, w0) = (Search::new(simulator, problem), Mix::new());
    let runs = search.scenarios().into_iter().flat_map(|scenario| dithered_runs(scenario, &w0, DITHER_PAIRS[2]));
    let measured = optional(search.cache.round(runs.collect())).and_then(|_| {
        search.scenarios().into_iter().try_for_each(|scenario| search.dither(scenario, &w0, DITHER_PAIRS[2]))
    });
    if let Err(Stop::Simulator(error)) = measured {
        return Err(error);
    }
    Ok(search.scatter.iter().zip(&problem.scenarios).map(|(samples, kpis)| samples.measured(&kpis.limits)).collect())
}

/// The first `pairs` pairs of dithered runs of `mix`.
pub fn dithered_runs(scenario: usize, mix: &Mix, pairs: u32) -> Vec<Request> {
    (0..2 * pairs).map(|seed| Request::control(scenario, mix, Control::Dithered(seed))).collect()
}

impl<S: Simulator> Search<'_, S> {
    /// Runs `mix` under `pairs` pairs of opposite dithers, and adds them to the scatter.
    ///
    /// Where a pair moves the results by equal and opposite amounts, the system has responded smoothly. That is
    /// sensitivity and no scatter, so only what the two leave over counts, and only while that is too little to
    /// come from a bend in the response.
    pub(super) fn dither(&mut self, scenario: usize, mix: &Mix, pairs: u32) -> Step<(), S> {
        self.cache.attempt(dithered_runs(scenario, mix, pairs))?;
        let plain = Trial::new(scenario, mix.clone());
        for pair in 0..pairs {
            let trials = [0, 1].map(|side| plain.under(Control::Dithered(2 * pair + side)));
            let mut samples = Vec::new();
            for trial in trials.into_iter().filter(|trial| self.cache.has_finished(trial)).collect::<Vec<_>>() {
                samples.push((self.cache.compare(plain.clone(), trial.clone())?, trial));
            }
            if let [(up, first), (down, second)] = samples.as_mut_slice()
                && (self.is_midway([first, &plain, second])?
                    || up.excess.max(down.excess) > BEARABLE_SCATTER
                        && self.is_bent(&plain, pair, up.swing.max(down.swing))?)
            {
                for (up, down) in up.changes.iter_mut().zip(&mut down.changes) {
                    *up = ((up.abs() - down.abs()).abs() / 2.0).min(NEGLIGIBLE_EFFECT);
                    *down = *up;
                }
                (up.excess, down.excess, up.crosses, down.crosses) = (up.size(), down.size(), false, false);
            }
            samples.into_iter().for_each(|(sample, trial)| self.scatter[scenario].add((plain.clone(), trial), sample));
        }
        Ok(())
    }

    /// Whether a pair of dithers has given `swing` by a smooth response that is strongly bent, as a far fainter pair shows.
    fn is_bent(&mut self, plain: &Trial, pair: u32, swing: f64) -> Step<bool, S> {
        if self.scatter[plain.scenario].is_rough() || self.controlled_for_scatter.is_empty() {
            return Ok(false);
        }
        let controls = [0, 1].map(|side| Control::FaintlyDithered(2 * pair + side));
        self.cache
            .attempt(controls.clone().map(|control| Request::control(plain.scenario, &plain.mix, control)).into())?;
        let [up, down] = controls.map(|control| plain.under(control));
        self.has_slope([&up, plain, &down], 2.0 * swing / FAINTER)
    }

    /// Whether three runs lie on a straight line that is steep enough to give about `swing` between its ends. Between two
    /// switches a system responds smoothly too, but far less than the switches make it seem.
    pub(super) fn has_slope(&mut self, runs: [&Trial; 3], swing: f64) -> Step<bool, S> {
        Ok(runs.iter().all(|run| self.cache.has_finished(run))
            && self.is_midway(runs)?
            && self.cache.compare(runs[0].clone(), runs[2].clone())?.swing >= LEAST_SLOPE * swing)
    }

    /// Whether the second run lies halfway on the straight line between the other two: in its curves, and in the KPI or
    /// tube in which those differ most.
    pub(super) fn is_midway(&mut self, [from, middle, to]: [&Trial; 3]) -> Result<bool, S::Error> {
        let whole = self.cache.compare(from.clone(), to.clone())?;
        // A count that moves by two is often halfway by chance.
        let count = |trial| self.cache.value(trial, whole.worst()).filter(|value| value.fract() == 0.0);
        if let [Some(from), Some(_), Some(to)] = [from, middle, to].map(count)
            && (1.0..FEWEST_COUNTS).contains(&(to - from).abs())
        {
            return Ok(false);
        }
        let halves =
            [self.cache.compare(from.clone(), middle.clone())?, self.cache.compare(middle.clone(), to.clone())?];
        let halves_up = |size: &dyn Fn(&Distance) -> f64, slack: f64| {
            let parts = halves.each_ref().map(|half| size(half) / size(&whole));
            parts.iter().all(|part| (part - 0.5).abs() <= slack) && parts[0] + parts[1] <= STRAIGHT
        };
        if whole.size() < REMAINDER * whole.swing && halves_up(&|distance| distance.swing, MIDWAY) {
            return Ok(true);
        }
        Ok(halves_up(&|distance| distance.swing, MIDWAY_SWING)
            && whole.size() > 0.0
            && halves_up(&|distance| distance.changes[whole.worst()], MIDWAY))
    }

    /// Adds to the scatter the distance between two mixes that differ only in rebuilds.
    pub(super) fn note_scatter(&mut self, scenario: usize, from: &Mix, to: &Mix) -> Result<(), S::Error> {
        let distance = self.cache.distance(scenario, from, to)?;
        let ends = (Trial::new(scenario, from.min(to).clone()), Trial::new(scenario, from.max(to).clone()));
        self.scatter[scenario].add(ends, distance);
        Ok(())
    }

    pub(super) fn is_rough(&self) -> bool {
        self.scatter.iter().any(Samples::is_rough)
    }

    fn gap(&mut self, scenario: usize) -> Result<f64, S::Error> {
        Ok(self.cache.distance(scenario, &Mix::new(), &self.all())?.excess)
    }

    /// How far one dithered run moves W0's curves, as a swing.
    pub(super) fn first_dither(&mut self, scenario: usize) -> Step<f64, S> {
        let (w0, control) = (Trial::new(scenario, Mix::new()), Control::Dithered(0));
        self.cache.attempt(vec![Request::control(scenario, &w0.mix, control.clone())])?;
        let dithered = w0.under(control);
        Ok(if self.cache.has_finished(&dithered) { self.cache.compare(w0, dithered)?.swing } else { f64::INFINITY })
    }

    /// Measures the scatter that the members of a proven set have to exceed. Tells whether that may change the set.
    ///
    /// A proof that holds although other updates behave differently has been such a measurement already.
    pub(super) fn control_scatter(&mut self) -> Step<bool, S> {
        let mut has_grown = false;
        for scenario in self.scenarios() {
            let others = self.groups_in(&(&self.rest() - &self.problem.unconnected));
            let is_tested = others.iter().any(|group| self.score(scenario, group) > 0.0);
            let samples = &self.scatter[scenario];
            let (before, is_rough) = (samples.distances.len(), samples.is_rough());
            let mut least = f64::INFINITY;
            for group in self.groups_in(&(&self.set - &self.controlled_for_scatter)) {
                let effect = self.cache.effect(scenario, &group)?.unwrap_or_default();
                least = if effect.excess > 1.0 { least.min(self.scatter[scenario].weight(&effect)) } else { least };
            }
            let is_due = match is_rough {
                _ if self.gap(scenario)? <= 1.0 || self.set.is_subset(&self.controlled_for_scatter) => false,
                true => least < CLEAR_OF_SCATTER,
                false => !is_tested && CLEAR_OF_DITHER * self.first_dither(scenario)? > least.min(self.gap(scenario)?),
            };
            if is_due {
                self.dither(scenario, &Mix::new(), DITHER_PAIRS[0])?;
            }
            has_grown |= self.scatter[scenario].distances.len() > before && self.scatter[scenario].is_rough();
        }
        Ok(has_grown)
    }
}
