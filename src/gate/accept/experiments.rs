//! Runs the reference experiments that a delivery ships, and compares its outputs with the shipped results.

use std::path::PathBuf;

use super::checks::{CheckName, Checklist, ExperimentFault, Finding};
use super::delivery::as_written;
use crate::campaign::{Campaign, Outcome};
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::fmu::{Experiment, Fmu, Interface};
use crate::import::{self, Shipped};
use crate::table::{self, Column, INPUTS, Kind, Table};
use crate::workflow::document::{self, Connection, Link};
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
    let table = |bytes: &Vec<u8>| -> Result<(PathBuf, Table), String> {
        let path = campaign.store().scratch_file().with_extension("csv");
        std::fs::write(&path, bytes).map_err(|error| error.to_string())?;
        let table =
            table::read(&path).map_err(|error| error.to_string().replace(&*path.to_string_lossy(), "a table"))?;
        Ok((path, table))
    };
    let (stimuli, results) =
        (shipped.stimuli.as_ref().map(table).transpose()?, shipped.results.as_ref().map(table).transpose()?);
    let (times, own) = (results.as_ref().map_or(&[][..], |(_, results)| results.time()), &fmu.description.experiment);
    let spacing = times.windows(2).map(|pair| pair[1] - pair[0]).filter(|step| *step > 0.0).reduce(f64::max);
    let experiment = Experiment {
        start: shipped.times.start.or(times.first().copied()),
        stop: times.last().copied().or(shipped.times.stop),
        step: shipped.times.step.or(own.step).or(spacing),
        tolerance: None,
    };
    let mut document = import::alone(fmu, experiment)?;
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
    if let Some((path, stimuli)) = &stimuli {
        let link = |input: &str| Connection::Long(Link::plain(format!("{INPUTS}{input}"), format!("{name}.{input}")));
        document.connections = stimuli.names().skip(1).map(link).collect();
        let inputs = Some(document::Inputs::File(path.to_string_lossy().into_owned()));
        document.scenarios.insert("default".into(), document::Scenario { inputs, ..Default::default() });
    }
    let alone = Workflow::from_document(document, &workflow.path).map_err(|error| error.causes())?;
    let mut run = Run::of(&alone, &alone.scenarios[0], &Mix::new()).map_err(|error| error.to_string())?;
    run.scenario = "of the experiment".into();
    Ok(Prepared { run, module: name, results: results.map(|(_, results)| results) })
}

impl Prepared {
    fn judge(&self, outcome: &Outcome, tolerance: Tolerance) -> Result<Vec<ExperimentFault>, StudyError> {
        let (None, Some(shipped)) = (&outcome.failure, &self.results) else {
            return Ok(outcome.failure.clone().map(ExperimentFault::Stopped).into_iter().collect());
        };
        let actual = outcome.table()?;
        let own = |column| Some((column, actual.column(&format!("{}.{}", self.module, Column::name(column)))?));
        let pairs: Vec<(&Column, &Column)> = shipped.columns.iter().skip(1).filter_map(own).collect();
        let numeric: Vec<_> = pairs
            .into_iter()
            .filter(|pair| [pair.0, pair.1].iter().all(|column| column.header.kind != Kind::Text))
            .collect();
        if numeric.is_empty() {
            return Ok(vec![ExperimentFault::Unusable("its results have no numeric column that is an output".into())]);
        }
        let fault = |(expected, given): (&Column, &Column)| {
            let [shipped_values, values] = [expected, given].map(Column::numbers);
            let limit = tolerance.limit(shipped_values.iter().fold(0.0, |most, value| value.abs().max(most)));
            let mut points = shipped.time().iter().zip(shipped_values.iter());
            points.find_map(|(&time, &wanted)| {
                let nearby = &values[rows_around(actual.time(), time)];
                let [low, high] = [f64::min, f64::max].map(|pick| nearby.iter().copied().fold(f64::NAN, pick));
                let nearest = wanted.max(low).min(high);
                ((nearest - wanted).abs() > limit).then(|| ExperimentFault::Differs {
                    output: expected.name().into(),
                    time,
                    shipped: wanted,
                    actual: nearest,
                })
            })
        };
        Ok(numeric.into_iter().filter_map(fault).collect())
    }
}

/// One step to either side, since tools differ in whether a row is read before or after its inputs are set.
fn rows_around(times: &[f64], time: f64) -> std::ops::RangeInclusive<usize> {
    let half_step = (times[times.len() - 1] - times[0]) / (2 * times.len()) as f64;
    let nearest = times.partition_point(|own| *own < time - half_step).min(times.len() - 1);
    nearest.saturating_sub(1)..=(nearest + 1).min(times.len() - 1)
}
