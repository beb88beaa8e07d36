//! A first delivery: the checks that need neither a workflow nor a reference.

use std::path::Path;
use std::time::SystemTime;

use super::checks::{CheckName, Checklist, Finding};
use super::runs::CandidateRuns;
use super::{Acceptance, controls, delivery, experiments, results};
use crate::campaign::{Campaign, Outcome};
use crate::digest::Digest;
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::findings::{Cost, FmuFile, Warning};
use crate::fmu::{Causality, Experiment, Fmu};
use crate::gate::intended::Judged;
use crate::import;
use crate::table::{self, Column, Header, INPUTS, TIME, Table};
use crate::workflow::document::{Connection, Link};
use crate::workflow::{Document, Workflow};

/// Where an input's table starts and goes, as parts of its swing.
const COURSE: [f64; 5] = [0.0, 1.0, 0.25, 0.75, 0.5];
/// An input swings by this part of its start value, or by 1 if that is 0.
const SWING: f64 = 0.1;

/// Makes the checks on the FMU's default experiment.
pub fn accept_first(candidate: &Path, campaign: &Campaign) -> Result<Acceptance, StudyError> {
    let mut checklist = Checklist::for_first_delivery();
    let mut acceptance = Acceptance::new(candidate, Digest::of_file(candidate).ok());
    if let Some(fmu) = delivery::examine_file(candidate, None, &mut checklist) {
        acceptance.candidate = Some(FmuFile::new(candidate, fmu.digest));
        let (workflow, outcome) = first_run(fmu, campaign, &mut acceptance.warnings)?;
        let (module, scenarios) = (&workflow.modules[0], workflow.select(&[])?);
        acceptance.module.clone_from(&module.name);
        if let Some(failure) = outcome.failure {
            checklist.enter(CheckName::Simulation, Finding::Simulation(vec![(failure, false)]));
        } else {
            let judged = Judged::run(&workflow, &[], campaign)?;
            let runs = CandidateRuns { has_reference: false, ..CandidateRuns::replay(&judged, module)? };
            checklist.enter(CheckName::Simulation, results::simulation(&runs));
            controls::make(&runs, SystemTime::now(), &mut checklist)?;
            experiments::make(&workflow, module, campaign, &mut checklist)?;
            acceptance.pairs.extend(runs.cases.into_iter().map(|case| case.pair));
        }
        acceptance.cost = Cost::so_far(campaign, &workflow, &scenarios)?;
    }
    acceptance.conclude(&checklist, campaign)?;
    acceptance.warnings.extend(Warning::relayed(&campaign.warnings()));
    Ok(acceptance)
}

/// With inputs that move, or if the FMU fails on those, which nobody has promised that it takes, at their start values.
fn first_run(fmu: Fmu, campaign: &Campaign, warnings: &mut Vec<Warning>) -> Result<(Workflow, Outcome), StudyError> {
    let path = fmu.path.clone();
    let mut document = import::alone(&fmu, Experiment::default());
    for entry in document.modules.values_mut() {
        (entry.fmu, entry.update) = (Some(delivery::as_written(Path::new("w"), &path)), Some(Default::default()));
    }
    let run = |document: Document| {
        let workflow = Workflow::from_document(document, Path::new("w"))?;
        workflow.check_clocks()?;
        let outcome = campaign.run_checked(&[Run::of(&workflow, &workflow.scenarios[0], &Mix::new())?])?.swap_remove(0);
        Ok::<_, StudyError>((workflow, outcome))
    };
    // Without a workflow, nothing needs it to go on once it asks to stop.
    let run_to_its_end = |mut document: Document| {
        let (workflow, outcome) = run(document.clone())?;
        let stop = document.time.start.after(outcome.rows.saturating_sub(1), document.time.step);
        document.time.stop = stop.filter(|_| outcome.was_ended_early() && outcome.rows > 1);
        if document.time.stop.is_some() { run(document) } else { Ok((workflow, outcome)) }
    };
    let moved = run_to_its_end(with_moving_inputs(&document, &fmu, campaign)?)?;
    let Some(failure) = moved.1.failure.clone() else { return Ok(moved) };
    for entry in document.modules.values_mut() {
        *entry.parameters = triggers(&fmu).map(|clock| (clock.to_owned(), false.into())).collect();
    }
    let steady = run_to_its_end(document)?;
    warnings.extend(steady.1.failure.is_none().then_some(Warning::FailsOnMovingInputs(failure)));
    Ok(steady)
}

/// The input clocks that tick only when they are told to.
fn triggers(fmu: &Fmu) -> impl Iterator<Item = &str> {
    fmu.description.input_clocks().filter(|clock| !clock.is_time_based()).map(|clock| clock.name.as_str())
}

/// Most checks could not fail on outputs that never change.
fn with_moving_inputs(document: &Document, fmu: &Fmu, campaign: &Campaign) -> Result<Document, StudyError> {
    let (start, stop) = (document.time.start.value(), document.time.stop.unwrap_or_default().value());
    let time = (0..COURSE.len()).map(|row| start + (stop - start) * row as f64 / (COURSE.len() - 1) as f64);
    let (mut columns, mut document) =
        (vec![Column { header: Header::real(TIME), cells: time.collect() }], document.clone());
    let module = document.modules.keys().next().cloned().unwrap_or_default();
    let mut feed = |port: &str, cells: Vec<f64>| {
        let name = format!("u{}", columns.len());
        document.connections.push(Connection::Long(Link::plain(format!("{INPUTS}{name}"), format!("{module}.{port}"))));
        columns.push(Column { header: Header::real(name), cells });
    };
    for port in fmu.description.ports(Causality::Input, &[]).into_iter().filter(|port| port.continuous) {
        let Some(variable) = fmu.description.variable(&port.name) else { continue };
        let from = variable.start.as_ref().and_then(|start| start.number()).unwrap_or_default();
        let swing = if from == 0.0 { 1.0 } else { SWING * from };
        let within = |value: f64| value.max(variable.min.unwrap_or(f64::MIN)).min(variable.max.unwrap_or(f64::MAX));
        feed(&port.name, COURSE.map(|part| within(from + part * swing)).into());
    }
    triggers(fmu).for_each(|clock| feed(clock, (0..COURSE.len()).map(|ticks| ticks as f64).collect()));
    if columns.len() > 1 {
        let path = campaign.store().scratch_file().with_extension("csv");
        columns[0].header.name = format!("{TIME} [s]");
        table::write(&path, &Table { columns, ..Table::default() })?;
        experiments::give_table(&mut document, &path);
    }
    Ok(document)
}
