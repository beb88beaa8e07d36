//! W1 against W0, by KPIs and tubes. Gates use this without a search.

use crate::campaign::Outcome;
use crate::compare::scan;
use crate::compare::tube::{Curve, Fit, Tube};
use crate::error::StudyError;
use crate::findings::{Expectation, Kpi, Requirement, Signal};
use crate::table::{Column, Table};
use crate::workflow::{self, Side, Workflow};

#[derive(Debug, thiserror::Error)]
pub enum GateError {
    /// A run's table gives no value for a KPI or a tube.
    #[error("{cause}")]
    Unmeasurable { side: Side, cause: String },
    #[error(transparent)]
    Study(#[from] StudyError),
}

/// The KPIs and tubes of one scenario, in the workflow's order.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    pub kpis: Vec<Kpi>,
    pub signals: Vec<Signal>,
}

impl Comparison {
    /// Judges two finished runs of one scenario by `workflow`'s KPIs and tubes. They may have different time grids, and
    /// need only hold [`Workflow::watched_columns`].
    pub fn of(workflow: &Workflow, reference: &Outcome, updated: &Outcome) -> Result<Self, GateError> {
        let scenario = &updated.run.scenario;
        let values =
            |side, outcome| kpi_values(workflow, outcome)?.map_err(|cause| GateError::Unmeasurable { side, cause });
        let pairs = values(Side::Reference, reference)?.into_iter().zip(values(Side::Updated, updated)?);
        let kpis = workflow.kpis.iter().zip(pairs).map(|(kpi, values)| judge_kpi(kpi, scenario, values)).collect();
        let tables = [tube_columns(workflow, reference)?, tube_columns(workflow, updated)?];
        let signals = workflow.signals.iter().map(|signal| judge_signal(signal, scenario, &tables));
        Ok(Self { kpis, signals: signals.collect::<Result<_, _>>()? })
    }
}

/// The workflow's KPIs in a run, read in constant memory, or why one of them has no value.
pub fn kpi_values(workflow: &Workflow, outcome: &Outcome) -> Result<Result<Vec<f64>, String>, StudyError> {
    let scenario = &outcome.run.scenario;
    let values = workflow.kpis.iter().zip(scan::kpi_values(outcome, &workflow.kpis)?).map(|(kpi, value)| {
        value.map_err(|error| format!("the KPI {} has no value in the scenario {scenario}: {error}", kpi.name))
    });
    Ok(values.collect())
}

/// One KPI's gate, given its values in W0 and W1.
pub fn judge_kpi(kpi: &workflow::Kpi, scenario: &str, (reference, updated): (f64, f64)) -> Kpi {
    let (gap, limit) = (updated - reference, kpi.tolerance.limit(reference));
    Kpi {
        scenario: scenario.to_owned(),
        name: kpi.name.clone(),
        unit: kpi.unit.clone(),
        expression: kpi.expression.text().to_owned(),
        reference,
        updated,
        limit,
        within_tolerance: gap.abs() <= limit,
        min: kpi.min.map(|bound| Requirement { bound, met: updated >= bound }),
        max: kpi.max.map(|bound| Requirement { bound, met: updated <= bound }),
        expect: kpi.expect.as_ref().map(|expect| {
            // Loading has refused a change that has no amount.
            let change = expect.change.each_ref().map(|change| change.amount(reference).unwrap_or(f64::NAN));
            Expectation { change, reason: expect.reason.clone(), met: (change[0]..=change[1]).contains(&gap) }
        }),
        ..Kpi::default()
    }
}

/// The time and the columns that have a tube.
pub(super) fn tube_columns(workflow: &Workflow, outcome: &Outcome) -> Result<Table, StudyError> {
    let names: Vec<&String> = workflow.signals.iter().map(|signal| &signal.column).collect();
    if names.is_empty() { Ok(Table::default()) } else { Ok(outcome.columns(&names)?) }
}

/// How the second of `tables` fits the tube around the first, with `time` seconds of play.
pub(super) fn fit(signal: &workflow::Signal, time: f64, tables: &[Table; 2]) -> Fit {
    let [Some(reference), Some(actual)] = tables.each_ref().map(|table| table.numbers(&signal.column)) else {
        return Fit::Empty;
    };
    let tube = Tube { tolerance: signal.tolerance, time };
    tube.check(Curve { time: tables[0].time(), values: &reference }, Curve { time: tables[1].time(), values: &actual })
}

fn judge_signal(signal: &workflow::Signal, scenario: &str, tables: &[Table; 2]) -> Result<Signal, GateError> {
    let reference: Option<&Column> = tables[0].column(&signal.column);
    let Fit::Measured(deviation) = fit(signal, signal.time, tables) else {
        return Err(GateError::Unmeasurable {
            side: if reference.is_none() { Side::Reference } else { Side::Updated },
            cause: format!("the signal {} has no value for some or all of the scenario {scenario}", signal.column),
        });
    };
    Ok(Signal {
        scenario: scenario.to_owned(),
        name: signal.column.clone(),
        unit: reference.and_then(|column| column.header.unit.clone()),
        within_tolerance: deviation.excess <= 1.0,
        // JSON has no infinity, which a limit of zero gives.
        excess: deviation.excess.min(f64::MAX),
        time: deviation.time,
        limit: deviation.limit,
        time_tolerance: signal.time,
        ..Signal::default()
    })
}
