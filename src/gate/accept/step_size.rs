//! What halving the module's step does to its outputs, on the same inputs.

use super::bench::{Bench, Case};
use super::checks::{Finding, verdict};
use crate::campaign::Outcome;
use crate::compare::difference::{self, Divergence};
use crate::engine::Run;
use crate::error::StudyError;
use crate::table::{Kind, Table, largest_magnitude};
use crate::words::amount;
use crate::workflow::time::{Rate, Seconds};
use crate::workflow::{Side, Workflow};

/// A candidate is not faulted for an effect that is at most this many times the reference's.
const LIKE_THE_REFERENCE: f64 = 2.0;

pub struct Halving<'b> {
    bench: &'b Bench<'b>,
    case: &'b Case<'b>,
    /// The bench's, with the module at the shorter step.
    workflow: Workflow,
    steps: [Seconds; 2],
}

impl<'b> Halving<'b> {
    /// Fails with the reason why the step cannot be halved.
    pub fn new(bench: &'b Bench<'b>, case: &'b Case<'b>) -> Result<Self, String> {
        let (version, platform) = (bench.module.version(Side::Updated), Self::platform_step(bench));
        let step = version.step.unwrap_or(platform);
        let half = Seconds::from_decimal(2.0).and_then(|two| step.over(two));
        // Half of an odd multiple of the workflow's step does not fit the rows.
        let half = half.filter(|half| Rate::of(Some(*half), platform).is_some()).unwrap_or(platform);
        let internal = version.capabilities().and_then(|claims| claims.internal_step);
        if half.value() >= step.value() || internal.is_some_and(|internal| half.value() < internal) {
            return Err(format!("it cannot take half of its step of {step} s"));
        }
        let mut workflow = bench.workflow.clone();
        for module in workflow.modules.iter_mut().filter(|module| module.name == bench.module.name) {
            module.updated.iter_mut().chain([&mut module.reference]).for_each(|version| version.step = Some(half));
        }
        Ok(Self { bench, case, workflow, steps: [step, half] })
    }

    fn platform_step(bench: &Bench) -> Seconds {
        bench.workflow.updated_platform.unwrap_or(bench.workflow.platform).step
    }

    pub fn rows_per_step(bench: &Bench) -> u64 {
        Rate::of(bench.module.version(Side::Updated).step, Self::platform_step(bench)).map_or(1, Rate::rows)
    }

    pub fn plan(&self) -> Option<Run> {
        self.bench.plan(&self.workflow, self.case)
    }

    pub fn judge(&self, plain: &Outcome, halved: &Outcome) -> Result<Finding, StudyError> {
        let way = format!("with a step of {} s in place of {} s", self.steps[1], self.steps[0]);
        if let Some(failure) = &halved.failure {
            return Ok(Finding::Failed(format!("{way}, {}", failure.as_clause())));
        }
        let tolerance = self.bench.workflow.document.accept.step_tolerance;
        let mut beyond = self.effects(plain, halved)?;
        beyond.retain(|(effect, size)| effect.largest.abs() > tolerance.limit(*size));
        if beyond.is_empty() {
            return Ok(Finding::Passed(format!("{way}, no output moves by more than {tolerance}")));
        }
        let reference =
            self.bench.run_some(vec![self.bench.plan_reference(&self.workflow, self.case)])?.pop().flatten();
        let reference = reference.filter(|halved| halved.failure.is_none());
        let known = reference.map(|halved| self.effects(&self.case.ends[0], &halved)).transpose()?.unwrap_or_default();
        let faults = beyond.iter().filter_map(|(Divergence { name, unit, largest, largest_time, .. }, _)| {
            let before = known.iter().find(|(old, _)| old.name == *name).map_or(0.0, |(old, _)| old.largest.abs());
            (largest.abs() > LIKE_THE_REFERENCE * before).then(|| {
                let [now, before] = [largest.abs(), before].map(|value| amount(value, 3, unit.as_deref()));
                let scenario = &self.case.scenario.name;
                format!("{way}, {name} moves by {now} at {largest_time} s of {scenario}, the reference's by {before}")
            })
        });
        Ok(verdict(
            faults.collect(),
            format!("{way}, its outputs move by more than {tolerance}, as the reference's do"),
        ))
    }

    /// Each real output that moves, with its largest value. Only the rows at which both runs end a step count.
    fn effects(&self, plain: &Outcome, halved: &Outcome) -> Result<Vec<(Divergence, f64)>, StudyError> {
        let read = |outcome: &Outcome| {
            let mut table = outcome.columns(&self.bench.columns())?;
            table.columns.retain(|column| column.header.kind == Kind::Real);
            for column in &mut table.columns {
                column.cells = column.cells.iter().copied().step_by(Self::rows_per_step(self.bench) as usize).collect();
            }
            Ok::<_, StudyError>(table)
        };
        let plain = read(plain)?;
        let size = |name: &str| plain.numbers(name).map_or(0.0, |values| largest_magnitude(&values));
        let moved = difference::behaviour(&plain, &read(halved)?, &Table::default()).outputs.into_iter();
        Ok(moved
            .map(|effect| {
                let size = size(&effect.name);
                (effect, size)
            })
            .collect())
    }
}
