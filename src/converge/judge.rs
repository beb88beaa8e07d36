//! What the runs at several steps say of one KPI.

use serde::Serialize;

use super::estimate::{Estimate, Point};
use crate::workflow::Kpi;

/// Another step than the workflow's is proposed only if its error is within this part of the tolerance.
const MARGIN: f64 = 0.8;
/// Runs that differ by less than this part of the tolerance need not show an order.
const NEGLIGIBLE: f64 = 0.25;
/// Scatter of this part of a difference may account for it, since few runs measure the scatter.
const HIDING: f64 = 0.1;

/// A KPI's value at each of some steps, the longest first. A run that failed has none.
pub type Series = Vec<(f64, Option<f64>)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    WithinTolerance,
    /// The finer runs differ no more than perturbed runs at one step do.
    HiddenByScatter,
    NotConverging,
    TooLarge,
    /// W0 gives no value at the workflow's step, and does at finer ones.
    Fails,
}

/// W1 minus W0.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Gap {
    pub at_step: f64,
    pub converged: f64,
    /// Of a gap beyond the tolerance: whether it stays beyond it, on the same side.
    pub survives: Option<bool>,
    /// Whether a gap within the tolerance goes beyond it.
    pub appears: bool,
}

/// One KPI in one scenario. All values are in its unit.
#[derive(Clone, Debug, Serialize)]
pub struct KpiError {
    pub scenario: String,
    pub name: String,
    pub unit: Option<String>,
    pub value: Option<f64>,
    /// The estimate for a step of zero.
    pub converged: Option<f64>,
    /// How far `value` is from that.
    pub error: Option<f64>,
    pub order: Option<f64>,
    /// The tolerance.
    pub limit: f64,
    pub standing: Standing,
    pub scatter: Option<f64>,
    pub gap: Option<Gap>,
    /// At every step that was run.
    pub values: Series,
    #[serde(skip)]
    estimate: Estimate,
}

/// The finest runs, as far as all of them have a value.
fn points(series: &[(f64, Option<f64>)]) -> Vec<Point> {
    let mut points: Vec<Point> = series.iter().rev().map_while(|&(step, value)| Some((step, value?))).collect();
    points.reverse();
    points
}

impl KpiError {
    /// The workflow's step is at the place `own` in `values`. `None` if the finer runs lack a value.
    pub(super) fn of(kpi: &Kpi, scenario: &str, values: Series, own: usize) -> Option<Self> {
        let (estimate, value) = (Estimate::of(&points(&values[own..]))?, values[own].1);
        let limit = kpi.tolerance.limit(estimate.limit);
        let is_known = estimate.settles || estimate.doubt <= NEGLIGIBLE * limit;
        let error = value.filter(|_| is_known).map(|value| (value - estimate.limit).abs());
        let standing = match error {
            _ if value.is_none() => Standing::Fails,
            None => Standing::NotConverging,
            Some(error) if error + estimate.doubt <= limit => Standing::WithinTolerance,
            Some(error) if error > limit => Standing::TooLarge,
            Some(_) => Standing::NotConverging,
        };
        Some(Self {
            scenario: scenario.to_owned(),
            name: kpi.name.clone(),
            unit: kpi.unit.clone(),
            value,
            converged: is_known.then_some(estimate.limit),
            error,
            order: estimate.order,
            limit,
            standing,
            scatter: None,
            gap: None,
            values,
            estimate,
        })
    }

    /// Whether only perturbed runs can tell an error from scatter.
    pub(super) fn needs_scatter(&self) -> bool {
        !self.estimate.is_confirmed && !matches!(self.standing, Standing::WithinTolerance | Standing::Fails)
    }

    pub(super) fn add_scatter(&mut self, scatter: f64) {
        self.scatter = Some(scatter);
        let Some(off) = self.value.map(|value| (value - self.estimate.limit).abs()) else { return };
        let noise = scatter / HIDING;
        if noise >= self.estimate.doubt.max(off) {
            (self.standing, self.error, self.converged) = (Standing::HiddenByScatter, None, None);
        } else if noise >= self.estimate.doubt && off > self.limit {
            (self.standing, self.error, self.converged) = (Standing::TooLarge, Some(off), Some(self.estimate.limit));
        }
    }

    /// `updated` has W1's values at the workflow's step and the finer ones.
    pub(super) fn add_gap(&mut self, updated: &Series) {
        let own = &self.values[self.values.len() - updated.len()..];
        let gaps: Series =
            own.iter().zip(updated).map(|(old, new)| (old.0, new.1.zip(old.1).map(|(a, b)| a - b))).collect();
        let estimate = Estimate::of(&points(&gaps));
        self.gap = gaps[0].1.zip(estimate).map(|(at_step, Estimate { limit: converged, doubt, .. })| {
            let (is_large, is_clear) = (at_step.abs() > self.limit, (converged.abs() - self.limit).abs() >= doubt);
            let stays_large = converged.abs() > self.limit;
            Gap {
                at_step,
                converged,
                survives: (is_large && is_clear).then_some(stays_large && at_step * converged > 0.0),
                appears: !is_large && is_clear && stays_large,
            }
        });
    }

    /// The longest step of `series` that will do, as all its finer ones do.
    pub(super) fn longest_run(&self, series: &Series, own: Option<f64>) -> Option<f64> {
        let converged = self.converged?;
        let will_do = |&&(_, value): &&(f64, Option<f64>)| {
            value.is_some_and(|value| (value - converged).abs() + self.estimate.unproven <= MARGIN * self.limit)
        };
        if self.standing == Standing::WithinTolerance && own.is_some() {
            let longer = series.iter().rev().filter(|(step, _)| Some(*step) > own);
            return longer.take_while(will_do).last().map(|(step, _)| *step).or(own);
        }
        series.iter().rev().take_while(will_do).last().map(|(step, _)| *step)
    }

    /// The longest step that will do, by the order, where even the finest run will not.
    pub(super) fn longest_by_order(&self) -> Option<f64> {
        let &(step, value) = self.values.last()?;
        let error = (value? - self.converged?).abs().max(self.estimate.unproven);
        // An error of a lower order may still show at finer steps.
        let order = self.order.unwrap_or(1.0).min(if self.estimate.is_confirmed { 2.0 } else { 1.0 });
        Some(step * (MARGIN * self.limit / error).min(0.5).powf(1.0 / order))
    }
}
