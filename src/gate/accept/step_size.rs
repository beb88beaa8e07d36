//! What halving the module's step does to its outputs, on the same inputs.

use std::collections::HashMap;

use super::checks::{Finding, Obstacle, StepEffect};
use super::runs::{CandidateRuns, ScenarioRuns};
use crate::campaign::Outcome;
use crate::compare::difference::{Divergence, divergences};
use crate::engine::Run;
use crate::error::StudyError;
use crate::table::{Kind, largest_magnitude};
use crate::workflow::time::{Rate, Seconds};
use crate::workflow::{Side, Workflow};

/// A candidate is not faulted for an effect that is at most this many times the reference's.
const LIKE_THE_REFERENCE: f64 = 2.0;

pub struct Halving<'b> {
    runs: &'b CandidateRuns<'b>,
    case: &'b ScenarioRuns<'b>,
    /// The workflow with the module at the shorter step.
    workflow: Workflow,
    steps: [Seconds; 2],
}

impl<'b> Halving<'b> {
    pub fn new(runs: &'b CandidateRuns<'b>, case: &'b ScenarioRuns<'b>) -> Result<Self, Obstacle> {
        let (version, platform) = (runs.module.version(Side::Updated), Self::platform_step(runs));
        let step = version.step.unwrap_or(platform);
        let half = Seconds::from_decimal(2.0).and_then(|two| step.over(two));
        // Half of an odd multiple of the workflow's step does not fit the rows.
        let half = half.filter(|half| Rate::of(Some(*half), platform).is_some()).unwrap_or(platform);
        let internal = version.capabilities().and_then(|claims| claims.internal_step);
        let internal = internal.or(version.source.description().fixed_step(version.interface));
        if half.value() >= step.value() || internal.is_some_and(|internal| half.value() < internal) {
            return Err(Obstacle::StepTooShort(step));
        }
        let mut workflow = runs.workflow.clone();
        for module in workflow.modules.iter_mut().filter(|module| module.name == runs.module.name) {
            module.updated.iter_mut().chain([&mut module.reference]).for_each(|version| version.step = Some(half));
        }
        Ok(Self { runs, case, workflow, steps: [step, half] })
    }

    fn platform_step(runs: &CandidateRuns) -> Seconds {
        runs.workflow.updated_platform.unwrap_or(runs.workflow.platform).step
    }

    pub fn rows_per_step(runs: &CandidateRuns) -> u64 {
        Rate::of(runs.module.version(Side::Updated).step, Self::platform_step(runs)).map_or(1, Rate::rows)
    }

    pub fn plan(&self) -> Option<Run> {
        self.runs.plan(&self.workflow, self.case)
    }

    pub fn judge(&self, plain: &Outcome, halved: &Outcome) -> Result<Finding, StudyError> {
        let (steps, tolerance) = (self.steps, self.runs.workflow.document.accept.step_tolerance);
        let finding = |effect| Ok(Finding::StepSize { steps, tolerance, effect });
        if let Some(failure) = &halved.failure {
            return finding(StepEffect::Stopped(failure.clone()));
        }
        let mut beyond = self.effects(plain, halved)?;
        beyond.retain(|(effect, size)| effect.largest.abs() > tolerance.limit(*size));
        if beyond.is_empty() {
            return finding(StepEffect::WithinTolerance);
        }
        let reference = self
            .runs
            .run_some(vec![self.runs.plan_reference(&self.workflow, self.case).filter(|_| self.runs.has_reference)])?
            .pop()
            .flatten();
        let reference = reference.filter(|halved| halved.failure.is_none());
        let known =
            reference.map(|halved| self.effects(&self.case.pair.reference, &halved)).transpose()?.unwrap_or_default();
        let known: HashMap<String, f64> = known.into_iter().map(|(old, _)| (old.name, old.largest.abs())).collect();
        let outputs = beyond.into_iter().filter_map(|(effect, _)| {
            let before = known.get(&effect.name).copied().unwrap_or(0.0);
            (effect.largest.abs() > LIKE_THE_REFERENCE * before).then_some((effect, before))
        });
        finding(StepEffect::Large { scenario: self.case.scenario.name.clone(), outputs: outputs.collect() })
    }

    /// Each real output that moves, with its largest value. Only the rows at which both runs end a step count.
    fn effects(&self, plain: &Outcome, halved: &Outcome) -> Result<Vec<(Divergence, f64)>, StudyError> {
        let read = |outcome: &Outcome| {
            let mut table = outcome.columns(&self.runs.columns())?;
            table.columns.retain(|column| column.header.kind == Kind::Real);
            for column in &mut table.columns {
                column.cells = column.cells.iter().copied().step_by(Self::rows_per_step(self.runs) as usize).collect();
            }
            Ok::<_, StudyError>(table)
        };
        let plain = read(plain)?;
        let columns = plain.by_name();
        let size = |name: &str| columns.get(name).map_or(0.0, |column| largest_magnitude(&column.cells));
        let moved = divergences(&plain, &read(halved)?, 0);
        Ok(moved.iter().map(|effect| (effect.clone(), size(&effect.name))).collect())
    }
}
