//! A workflow at other steps, and the steps that it can take.

use itertools::Itertools;

use crate::engine::{Mix, Run};
use crate::workflow::time::{Rate, Seconds};
use crate::workflow::{Extrapolation, Scenario, Version, Workflow};

/// How many finer steps are run. Three give an order, and with the workflow's own they test it.
pub const FINER: usize = 3;
/// The longer steps that are tried, as multiples.
const LONGER: [[u64; 2]; 2] = [[2, 3], [4, 5]];
/// No step is proposed that is more times shorter than this.
const MOST_PARTS: f64 = 1e4;

pub struct Steps<'a> {
    pub workflow: &'a Workflow,
    pub scenarios: &'a [&'a Scenario],
}

/// `step` times `above`, divided by `below`.
fn scaled(step: Seconds, above: u64, below: u64) -> Option<Seconds> {
    Seconds::ZERO.after(above, step)?.over(Seconds::from_decimal(below as f64)?)
}

/// The step below which a version does not go: its own, or that of its FMU's solver.
pub fn kept_step(version: &Version) -> Option<Seconds> {
    let internal =
        || version.capabilities()?.internal_step.or(version.source.description().fixed_step(version.interface));
    version.step.or_else(|| Seconds::meant_by(internal()?))
}

impl Steps<'_> {
    fn own(&self) -> Seconds {
        self.workflow.platform.step
    }

    /// The workflow with W0 at `step`, and W1's step in proportion. `None` if the modules or the times do not fit that.
    pub fn at(&self, step: Seconds, extrapolate: Option<Extrapolation>) -> Option<Workflow> {
        let (mut workflow, ratio) = (self.workflow.clone(), self.own().over(step)?);
        for platform in workflow.updated_platform.iter_mut().chain([&mut workflow.platform]) {
            platform.step = platform.step.over(ratio)?;
            platform.extrapolate = extrapolate.unwrap_or(platform.extrapolate);
        }
        let versions = workflow.modules.iter_mut().flat_map(|it| it.updated.iter_mut().chain([&mut it.reference]));
        for version in versions.filter(|version| version.step.is_none() && step != self.own()) {
            // One that does not fit the workflow's own step says nothing about the others.
            let Some(kept) = kept_step(version).filter(|kept| Rate::of(Some(*kept), self.own()).is_some()) else {
                continue;
            };
            let kept = if kept.value() > self.own().value() { self.own() } else { kept };
            version.step = matches!(Rate::of(Some(kept), step)?, Rate::Slower(_)).then_some(kept);
        }
        let mixes = [Mix::new(), workflow.all_changes()];
        let fits = |(scenario, mix): (&&Scenario, &Mix)| Run::of(&workflow, scenario, mix).is_ok();
        self.scenarios.iter().cartesian_product(&mixes).all(fits).then_some(workflow)
    }

    fn fitting(&self, above: u64, below: u64) -> Option<Seconds> {
        scaled(self.own(), above, below).filter(|step| self.at(*step, None).is_some())
    }

    /// The workflow's step and [`FINER`] more, each at most half of the last.
    pub fn finer(&self) -> Option<Vec<Seconds>> {
        let (mut steps, mut parts) = (vec![self.own()], 1);
        for _ in 0..FINER {
            let (next, step) = (2 * parts..=16 * parts).find_map(|parts| Some((parts, self.fitting(1, parts)?)))?;
            steps.push(step);
            parts = next;
        }
        Some(steps)
    }

    /// The longer steps that fit the modules, the longest first.
    pub fn longer(&self) -> Vec<Seconds> {
        LONGER.iter().rev().filter_map(|choices| choices.iter().find_map(|&times| self.fitting(times, 1))).collect()
    }

    /// A round step of at most `seconds`, or else a part of `finest`.
    pub fn below(&self, seconds: f64, finest: Seconds) -> Option<Seconds> {
        if seconds.is_nan() || seconds * MOST_PARTS < self.own().value() {
            return None;
        }
        let decade = seconds.log10().floor() as i32;
        let round = [5.0, 4.0, 2.5, 2.0, 1.0].map(|digits| Seconds::meant_by(digits * 10_f64.powi(decade)));
        let least = (finest.value() / seconds).ceil() as u64;
        let parts = (least..=2 * least).take(100).map(|parts| scaled(finest, 1, parts));
        round.into_iter().chain(parts).flatten().find(|step| step.value() <= seconds && self.at(*step, None).is_some())
    }
}
