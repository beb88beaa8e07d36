//! Runs the reference experiments that a delivery ships, and compares its outputs with the shipped results.

use std::path::Path;

use super::checks::{CheckName, Checklist, ExperimentFault, Finding};
use super::delivery::as_written;
use crate::campaign::{Campaign, Outcome};
use crate::compare::tables::convert;
use crate::compare::tube::{Curve, Fit, Tube, rounding_of};
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::fmu::{Experiment, Fmu, Interface};
use crate::import::{self, Shipped};
use crate::table::{self, Column, INPUTS, Kind, Table};
use crate::workflow::document::{self, Connection, DEFAULT_SCENARIO, Document, Link};
use crate::workflow::tolerance::Tolerance;
use crate::workflow::{Module, Side, Workflow};

/// An experiment that is ready to run, with its shipped results.
struct Prepared {
    run: Run,
    module: String,
    results: Option<Table>,
}

pub fn make(
    workflow: &Workflow,
    module: &Module,
    campaign: &Campaign,
    checklist: &mut Checklist,
) -> Result<(), StudyError> {
    let version = module.version(Side::Updated);
    let Some(fmu) = version.source.as_fmu().filter(|_| checklist.wants(CheckName::Experiments)) else { return Ok(()) };
    let shipped = import::shipped_experiments(fmu);
    if shipped.is_empty() {
        return Ok(());
    }
    let prepare = |shipped: &Result<Shipped, String>| prepare(workflow, module, fmu, shipped.as_ref()?, campaign);
    let prepared: Vec<Result<Prepared, String>> = shipped.iter().map(|(_, shipped)| prepare(shipped)).collect();
    let runs: Vec<Run> = prepared.iter().flatten().map(|prepared| prepared.run.clone()).collect();
    let (mut outcomes, mut found, mut is_sure) = (campaign.run_checked(&runs)?.into_iter(), Vec::new(), false);
    for ((name, shipped), prepared) in shipped.into_iter().zip(prepared) {
        let faults = match prepared.map(|prepared| (prepared, outcomes.next())) {
            Ok((prepared, Some(outcome))) => {
                let faults = prepared.judge(&outcome, workflow.document.accept.experiment_tolerance)?;
                is_sure |= faults.iter().any(|fault| !matches!(fault, ExperimentFault::Unusable(_)))
                    && shipped.is_ok_and(|shipped| !shipped.is_assumed);
                faults
            }
            other => other.err().map(ExperimentFault::Unusable).into_iter().collect(),
        };
        found.push((name, faults));
    }
    // Under Model Exchange the shipped results are those of another solver.
    if !is_sure || version.interface == Interface::ModelExchange {
        checklist.only_warn(CheckName::Experiments);
    }
    checklist.enter(CheckName::Experiments, Finding::Experiments(found));
    Ok(())
}

fn prepare(
    workflow: &Workflow,
    module: &Module,
    fmu: &Fmu,
    shipped: &Shipped,
    campaign: &Campaign,
) -> Result<Prepared, String> {
    let file = campaign.store().scratch_file().with_extension("parquet");
    let table = |bytes: &Vec<u8>| -> Result<Table, String> {
        std::fs::write(&file, bytes).map_err(|error| error.to_string())?;
        table::read(&file).map_err(|error| error.to_string().replace(&*file.to_string_lossy(), "a table"))
    };
    let (stimuli, mut results) =
        (shipped.stimuli.as_ref().map(table).transpose()?, shipped.results.as_ref().map(table).transpose()?);
    if let Some((results, stimuli)) = results.as_mut().zip(stimuli.as_ref()) {
        results.columns.retain(|column| stimuli.names().skip(1).all(|input| input != column.name()));
    }
    let (times, own) = (results.as_ref().map_or(&[][..], Table::time), &fmu.description.experiment);
    let spacing = times.windows(2).map(|pair| pair[1] - pair[0]).filter(|step| *step > 0.0).reduce(f64::max);
    let experiment = Experiment {
        start: shipped.times.start.or(times.first().copied()),
        stop: times.last().copied().into_iter().chain(shipped.times.stop).reduce(f64::max),
        step: shipped.times.step.or(own.step).or(spacing),
        tolerance: None,
    };
    let stop = experiment.stop;
    let mut document = import::alone(fmu, experiment);
    let name = document.modules.keys().next().cloned().unwrap_or_default();
    // What it needs of the machine is as in the workflow.
    let (written, version) = (workflow.document.modules.get(&module.name), module.version(Side::Updated));
    for entry in document.modules.values_mut() {
        entry.fmu = Some(as_written(&workflow.path, &fmu.path));
        *entry.parameters = shipped.parameters.iter().map(|(name, value)| (name.clone(), value.to_json())).collect();
        (entry.interface, entry.solver.tolerance, entry.seats) =
            (Some(version.interface), shipped.times.tolerance, version.needs.seats);
        entry.env = written.map(|written| written.env.clone()).unwrap_or_default();
        entry.host = written.map(|written| written.host.clone()).unwrap_or_default();
        entry.files.0 = version
            .needs
            .files
            .iter()
            .map(|(name, file)| (name.clone(), Some(as_written(&workflow.path, &file.path))))
            .collect();
    }
    // Results may hold states and other variables that are no outputs.
    let is_number = |name: &&str| fmu.description.port(name, &[]).is_some_and(|port| port.kind != Kind::Text);
    let recorded = results.iter().flat_map(|results| results.names().skip(1)).filter(is_number);
    document.record = recorded.map(|variable| format!("{name}.{variable}")).collect();
    if let Some(mut stimuli) = stimuli {
        hold_until(&mut stimuli, stop);
        table::write(&file, &stimuli).map_err(|error| error.to_string())?;
        let link = |input: &str| Connection::Long(Link::plain(format!("{INPUTS}{input}"), format!("{name}.{input}")));
        document.connections = stimuli.names().skip(1).map(link).collect();
        give_table(&mut document, &file);
    }
    let alone = Workflow::from_document(document, &workflow.path).map_err(|error| error.causes())?;
    let mut run = Run::of(&alone, &alone.scenarios[0], &Mix::new()).map_err(|error| error.to_string())?;
    run.scenario = "of the experiment".into();
    Ok(Prepared { run, module: name, results })
}

/// Makes `file` the table of the only scenario.
pub fn give_table(document: &mut Document, file: &Path) {
    let inputs = Some(document::Inputs::File(file.to_string_lossy().into_owned()));
    document.scenarios.insert(DEFAULT_SCENARIO.into(), document::Scenario { inputs, ..Default::default() });
}

/// Stimuli keep their last values to the end of the experiment.
fn hold_until(stimuli: &mut Table, stop: Option<f64>) {
    let last = stimuli.rows() - 1;
    let Some(stop) = stop.filter(|stop| *stop > stimuli.time()[last]) else { return };
    stimuli.columns.iter_mut().for_each(|column| column.cells.push(column.cells[last]));
    stimuli.columns[0].cells[last + 1] = stop;
}

impl Prepared {
    fn judge(&self, outcome: &Outcome, tolerance: Tolerance) -> Result<Vec<ExperimentFault>, StudyError> {
        let (None, Some(shipped)) = (&outcome.failure, &self.results) else {
            return Ok(outcome.failure.clone().map(ExperimentFault::Stopped).into_iter().collect());
        };
        let actual = outcome.table()?;
        let delay = allowed_delay(shipped.time(), actual.time());
        let fault = |expected: &Column| {
            let output = expected.name();
            let unusable = |cause: &str| Some(ExperimentFault::Unusable(format!("for `{output}`, {cause}")));
            let Some(mut given) = actual.column(&format!("{}.{output}", self.module)).cloned() else {
                return unusable("the FMU has no such variable");
            };
            if [expected, &given].iter().any(|column| column.header.kind == Kind::Text) {
                return unusable("the values are text");
            }
            if convert(&mut given, expected.header.unit.as_deref()).is_err() {
                return unusable("the shipped unit does not fit the FMU's");
            }
            let [wanted, values] = [expected, &given].map(Column::numbers);
            let tolerance = Tolerance { abs: tolerance.limit(table::largest_magnitude(&wanted)), rel: 0.0 };
            let curves =
                [(shipped, &wanted), (&actual, &values)].map(|(table, values)| Curve { time: table.time(), values });
            match (Tube { tolerance, time: delay }).check_samples(curves[0], curves[1]) {
                fit if fit.passes() => None,
                Fit::Measured(worst) => Some(ExperimentFault::Differs {
                    output: output.into(),
                    time: worst.time,
                    shipped: worst.reference,
                    actual: worst.actual,
                }),
                _ => unusable("not every value is a finite number"),
            }
        };
        Ok(match &shipped.columns[1..] {
            [] => vec![ExperimentFault::Unusable("its results have no column besides the time and the inputs".into())],
            columns => columns.iter().filter_map(fault).collect(),
        })
    }
}

/// One step, since tools differ in whether a row is read before or after its inputs are set. Where the shipped results
/// have rows between the run's, as at events, it is counted from the run's next row.
fn allowed_delay(shipped: &[f64], run: &[f64]) -> f64 {
    let (step, slack) = (run.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f64::max), rounding_of(run));
    let to_next_row = |&time: &f64| Some(run.get(run.partition_point(|&row| row < time - slack))? - time);
    step + shipped.iter().filter_map(to_next_row).filter(|wait| *wait > slack).fold(0.0, f64::max)
}
