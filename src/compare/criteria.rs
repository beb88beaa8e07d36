//! The workflow's criteria, which are its KPIs and tubes, applied to two finished runs.

use std::ops::RangeInclusive;

use serde::Serialize;

use super::distance::{TubeTables, fit, in_tolerances, tube_columns};
use super::tube::Fit;
use super::{scan, simulated};
use crate::campaign::Outcome;
use crate::error::StudyError;
use crate::workflow::document::Better;
use crate::workflow::kpi::EvaluationError;
use crate::workflow::{Criteria, Kpi, Side, Signal, Workflow};

/// The KPIs and tubes of one scenario, in the workflow's order.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    pub scenario: String,
    /// Whether that only stands for several others, and so has no curves.
    pub is_combined: bool,
    pub kpis: Vec<KpiResult>,
    pub tubes: Vec<TubeResult>,
}

/// One KPI in one scenario. All values are in the KPI's unit.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct KpiResult {
    pub scenario: String,
    pub name: String,
    pub unit: Option<String>,
    /// The formula, as written in the workflow.
    pub expression: String,
    pub reference: f64,
    pub updated: f64,
    /// How far `updated` may lie from `reference`.
    pub limit: f64,
    /// True also for a larger move in the direction that is `better`.
    pub within_tolerance: bool,
    pub better: Option<Better>,
    /// Whether a search may leave its change unexplained.
    #[serde(skip)]
    pub is_excused: bool,
    pub min: Option<Requirement>,
    pub max: Option<Requirement>,
    pub expect: Option<IntendedChange>,
}

/// A bound on W1's own value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Requirement {
    pub bound: f64,
    pub met: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct IntendedChange {
    pub change: [f64; 2],
    pub reason: String,
    pub met: bool,
    /// The modules that it belongs to, and in a gate's result those that were found to make it.
    pub modules: Vec<String>,
    /// What all else adds to their change, if that is beyond the tolerance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rest: Option<f64>,
}

/// One tolerance tube in one scenario.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct TubeResult {
    pub scenario: String,
    pub name: String,
    pub unit: Option<String>,
    pub within_tolerance: bool,
    /// W1's largest distance from the reference, as a multiple of the limit. Above 1 is outside the tube.
    pub excess: f64,
    /// When that is, in seconds.
    pub time: f64,
    /// The tube's half width there, in the signal's unit.
    pub limit: f64,
    /// The tube's tolerance along the time axis, in seconds.
    pub time_tolerance: f64,
}

/// A finished run gives a KPI or a tube no value.
#[derive(Clone, Debug, thiserror::Error)]
pub enum NoValue {
    #[error("the KPI {name} has no value in the scenario {scenario}: {error}")]
    Kpi { name: String, scenario: String, error: EvaluationError },
    #[error("the signal {name} has no value for some or all of the scenario {scenario}")]
    Tube { name: String, scenario: String },
    #[error("the `until` of {0} holds at the start, so no step is made and nothing can be judged")]
    NoStep(String),
    #[error("the simulator's table of the scenario {scenario} {cause}")]
    Table { scenario: String, cause: String },
    #[error(
        "{scenario} lasts {updated} s, and {reference} s in the reference, so their KPIs do not compare; if any length \
         is right, add a KPI such as `final(time)`"
    )]
    Length { scenario: String, reference: f64, updated: f64 },
}

impl Comparison {
    /// The runs may have different time grids, and need only hold [`Workflow::watched_columns`].
    pub(super) fn of(workflow: &Workflow, runs: [&Outcome; 2]) -> Result<Result<Self, (Side, NoValue)>, StudyError> {
        let scenario = runs[1].run.scenario.clone();
        if let Err(error) = check_has_steps(runs[0]).and_then(|()| check_lengths(workflow, [runs[0]; 2])) {
            return Ok(Err((Side::Reference, error)));
        } else if let Err(error) = check_lengths(workflow, runs) {
            return Ok(Err((Side::Updated, error)));
        }
        let values = match [kpi_values(workflow, runs[0])?, kpi_values(workflow, runs[1])?] {
            [Ok(reference), Ok(updated)] => reference.into_iter().zip(updated),
            [Err(error), _] => return Ok(Err((Side::Reference, error))),
            [_, Err(error)] => return Ok(Err((Side::Updated, error))),
        };
        let Criteria { kpis, signals } = workflow.criteria(&scenario);
        let kpis = kpis.iter().zip(values).map(|(kpi, values)| KpiResult::of(kpi, &scenario, values)).collect();
        let (tables, is_combined) = (tube_columns(&signals, runs)?, !runs[1].members.is_empty());
        let tubes: Result<_, _> = signals.iter().map(|tube| TubeResult::of(tube, &scenario, &tables)).collect();
        Ok(tubes.map(|tubes| Self { scenario, is_combined, kpis, tubes }))
    }

    pub fn kpi(&self, name: &str) -> Option<&KpiResult> {
        self.kpis.iter().find(|kpi| kpi.name == name)
    }

    /// Whether every KPI and tube is within its tolerance.
    pub fn holds(&self) -> bool {
        self.kpis.iter().all(|kpi| kpi.within_tolerance) && self.tubes.iter().all(|tube| tube.within_tolerance)
    }

    /// Whether there is something to explain: a KPI or tube does not hold, or W1 breaks a requirement that W0 meets.
    pub fn has_discrepancy(&self) -> bool {
        !self.holds() || self.kpis.iter().any(|kpi| kpi.crossed_bound().is_some())
    }

    /// With the intended changes marked as needing no explanation.
    pub fn without_intended(mut self) -> Self {
        self.kpis.iter_mut().filter(|kpi| kpi.is_intended()).for_each(KpiResult::excuse);
        self
    }

    /// The largest change of a KPI or tube, in tolerances.
    pub fn excess(&self) -> f64 {
        let kpis = self.kpis.iter().map(|kpi| in_tolerances(kpi.gap().abs(), kpi.limit_to_explain()));
        kpis.chain(self.tubes.iter().map(|tube| tube.excess)).fold(0.0, f64::max)
    }

    /// Whether the two runs lie within this part of every tolerance and tube.
    pub fn is_within(&self, part: f64) -> bool {
        self.kpis.iter().all(|kpi| kpi.gap().abs() <= part * kpi.limit)
            && self.tubes.iter().all(|tube| tube.excess <= part)
    }

    /// Whether something has moved that was not meant to. A `min` or `max` that W0 breaks too can fail without that.
    pub fn has_unintended_change(&self) -> bool {
        self.kpis.iter().any(|kpi| !kpi.has_allowed_change() || kpi.crossed_bound().is_some())
            || self.tubes.iter().any(|tube| !tube.within_tolerance)
    }
}

impl KpiResult {
    pub fn of(kpi: &Kpi, scenario: &str, (reference, updated): (f64, f64)) -> Self {
        let (gap, limit) = (updated - reference, kpi.tolerance.limit(reference));
        let is_better = kpi.better.is_some_and(|better| better.is(gap));
        Self {
            scenario: scenario.to_owned(),
            name: kpi.name.clone(),
            unit: kpi.unit.clone(),
            expression: kpi.expression.text().to_owned(),
            reference,
            updated,
            limit,
            within_tolerance: gap.abs() <= limit || is_better,
            better: kpi.better,
            is_excused: gap.abs() > limit && is_better,
            min: kpi.min.map(|bound| Requirement { bound, met: updated >= bound }),
            max: kpi.max.map(|bound| Requirement { bound, met: updated <= bound }),
            expect: kpi.expect.as_ref().map(|expect| {
                // Loading has refused a change that has no amount.
                let change = expect.change.each_ref().map(|change| change.amount(reference).unwrap_or(f64::NAN));
                let (reason, modules, met) =
                    (expect.reason.clone(), expect.modules.clone(), (change[0]..=change[1]).contains(&gap));
                IntendedChange { change, reason, met, modules, rest: None }
            }),
        }
    }

    /// Updated minus reference.
    pub fn gap(&self) -> f64 {
        self.updated - self.reference
    }

    /// Whether it would hold with this gap.
    pub fn allows(&self, gap: f64) -> bool {
        gap.abs() <= self.limit || self.better.is_some_and(|better| better.is(gap))
    }

    /// Whether it has moved beyond its tolerance, for the better.
    pub fn has_improved(&self) -> bool {
        self.gap().abs() > self.limit && self.allows(self.gap())
    }

    /// Whether it is out of tolerance, by as much as its `expect` says.
    pub fn is_intended(&self) -> bool {
        !self.within_tolerance && self.expect.as_ref().is_some_and(|expect| expect.met)
    }

    /// False if the KPI holds only because another change cancels the intended one.
    fn has_allowed_change(&self) -> bool {
        self.within_tolerance && self.expect.as_ref().is_none_or(|expect| expect.rest.is_none()) || self.is_intended()
    }

    /// Marks its change as one that needs no explanation.
    pub fn excuse(&mut self) {
        (self.is_excused, self.within_tolerance) = (true, true);
    }

    /// The gap beyond which a search has something to explain.
    pub fn limit_to_explain(&self) -> f64 {
        if self.is_excused { f64::INFINITY } else { self.limit }
    }

    /// The key and the bound of a `min` or `max` that W1 breaks.
    pub fn broken_requirement(&self) -> Option<(&'static str, f64)> {
        let mut requirements = [("min", self.min), ("max", self.max)].into_iter();
        requirements.find_map(|(key, requirement)| Some((key, requirement.filter(|each| !each.met)?.bound)))
    }

    /// The values that a `min` or `max` allows, if W0 meets it and W1 breaks it.
    pub fn crossed_bound(&self) -> Option<RangeInclusive<f64>> {
        let allowed = match self.broken_requirement()? {
            ("min", bound) => bound..=f64::INFINITY,
            (_, bound) => f64::NEG_INFINITY..=bound,
        };
        allowed.contains(&self.reference).then_some(allowed)
    }

    /// Whether a gate lets it through: the change is tolerated or intended, and W1 meets its requirements.
    pub fn passes(&self) -> bool {
        self.has_allowed_change() && self.broken_requirement().is_none()
    }
}

impl TubeResult {
    fn of(tube: &Signal, scenario: &str, tables: &TubeTables) -> Result<Self, (Side, NoValue)> {
        let (name, scenario, reference) =
            (tube.column.clone(), scenario.to_owned(), tables.columns[0].get(&tube.column));
        let Fit::Measured(deviation) = fit(tube, tube.time, tables) else {
            let side = if reference.is_none() { Side::Reference } else { Side::Updated };
            return Err((side, NoValue::Tube { name, scenario }));
        };
        Ok(Self {
            scenario,
            name,
            unit: reference.and_then(|column| column.header.unit.clone()),
            within_tolerance: deviation.excess <= 1.0,
            // JSON has no infinity, which a limit of zero gives.
            excess: deviation.excess.min(f64::MAX),
            time: deviation.time,
            limit: deviation.limit,
            time_tolerance: tube.time,
        })
    }
}

/// Refuses a run of W0 that its `until` has ended in the first row.
pub fn check_has_steps(reference: &Outcome) -> Result<(), NoValue> {
    let empty = reference.parts().iter().find(|part| part.rows < 2 && part.run.until.is_some());
    empty.map_or(Ok(()), |part| Err(NoValue::NoStep(part.run.scenario.clone())))
}

/// Under `until`, a run must last between half and twice as long as W0, unless a KPI judges when it ends.
pub fn check_lengths(workflow: &Workflow, [reference, updated]: [&Outcome; 2]) -> Result<(), NoValue> {
    for (reference, updated) in reference.parts().iter().zip(updated.parts()).filter(|_| workflow.simulator.is_some()) {
        if let Some(cause) = simulated::flaw(workflow, [reference, updated]) {
            return Err(NoValue::Table { scenario: updated.run.scenario.clone(), cause });
        }
    }
    for runs in reference.parts().iter().zip(updated.parts()).filter(|(_, updated)| updated.run.until.is_some()) {
        let [reference, updated] = [runs.0, runs.1].map(|it| it.run.grid.length(it.rows.saturating_sub(1)));
        let scenario = runs.1.run.scenario.clone();
        let reads_end = || workflow.criteria(&scenario).kpis.iter().any(|kpi| kpi.expression.reads_end_time());
        if !(reference / 2.0..=reference * 2.0).contains(&updated) && !reads_end() {
            return Err(NoValue::Length { scenario, reference, updated });
        }
    }
    Ok(())
}

/// The KPIs of the run's scenario, read in constant memory.
pub fn kpi_values(workflow: &Workflow, outcome: &Outcome) -> Result<Result<Vec<f64>, NoValue>, StudyError> {
    let kpis = workflow.criteria(&outcome.run.scenario).kpis;
    let values = kpis.iter().zip(scan::scan(outcome, &[], &kpis)?).map(|(kpi, value)| {
        value.map_err(|error| NoValue::Kpi { name: kpi.name.clone(), scenario: outcome.run.scenario.clone(), error })
    });
    Ok(values.collect())
}
