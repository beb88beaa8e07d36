//! `adioss sweep`: many runs with other parameters, into one table.

use std::path::PathBuf;

use serde_json::json;

use super::exit::{Exit, Stop};
use super::flags::{Columns, Execution, Subject, Voice, columns, inputs_of};
use super::outputs;
use super::run::what_if::{self, WhatIf};
use crate::findings::Cost;
use crate::sweep::{self, Sweep};
use crate::table::Writer;
use crate::{commands, words};

/// Runs the workflow at many points of its parameters, and writes one table of the results
#[derive(clap::Args)]
#[command(after_help = "Examples:
  adioss sweep workflow.yaml points.yaml -o kpis.csv
  adioss sweep workflow.yaml points.yaml --signals 'battery.*' -o curves.parquet

with this in points.yaml:
  - {glider.mass: 1300, battery.capacity: 90}
  - {glider.mass: 1900, battery.capacity: 130}

The column `point` counts them from 0. The column `failure` says why a run stopped.")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    /// A list of points in YAML or JSON, each with a value for every parameter that varies
    #[arg(value_name = "POINTS.yaml")]
    points: PathBuf,
    /// The table to write, .csv, .tsv or .parquet. It has a row for each point and scenario
    #[arg(short, long, value_name = "TABLE")]
    output: PathBuf,
    /// Write these signals over time in place of the KPIs; `*` stands for any text
    #[arg(long, value_name = "A,B", value_parser = columns)]
    signals: Vec<Columns>,
    /// The changes to make, or `all` for W1
    #[arg(long, value_name = "a,b", value_delimiter = ',')]
    update: Vec<String>,
    #[command(flatten)]
    voice: Voice,
    #[command(flatten)]
    execution: Execution,
}

pub fn run(Args { subject, points: file, output, signals, update, voice, execution }: Args) -> Result<Exit, Stop> {
    let (points, signals) = (sweep::read_points(&file)?, signals.concat());
    // With the first point set, the loader checks the names, and knows which inputs have a value.
    let first = WhatIf::setting(points[0].clone().into_iter().collect());
    let workflow = first.load(&subject.workflow, &signals, ["point 0", "--signals"])?;
    if let Some(name) = points[0].keys().find(|name| what_if::is_structural(&workflow, name)) {
        return Err(Stop::usage(format!("`{name}` changes the ports, so a sweep cannot vary it; use `run --set`")));
    }
    let (scenarios, mix) =
        (workflow.select(&subject.scenarios)?, commands::mix(&workflow, update.iter().map(|it| &**it))?);
    let sweep = Sweep::new(&workflow, &points, &scenarios, &mix, &signals)?;
    Writer::check_name(&output)?;
    execution.fmu_log.iter().try_for_each(|log| outputs::check(log, std::slice::from_ref(&file)))?;
    outputs::check(&output, &[inputs_of(&subject.workflow).unwrap_or_default(), vec![file]].concat())?;
    voice.warn(&workflow.warnings);
    let campaign = execution.campaign(&workflow.path, &voice)?;
    let swept = sweep.run(&campaign, &output)?;
    voice.warn(&swept.warnings);
    let (cost, warnings) =
        (Cost::so_far(&campaign, &workflow, &scenarios)?, [&workflow.warnings[..], &swept.warnings].concat());
    let report =
        json!({"format": 1, "points": points.len(), "failures": swept.failures, "cost": cost, "warnings": warnings});
    voice.answer(&report, || format!("Wrote {} to {}.", words::count(points.len(), "point"), output.display()))?;
    let Some(first) = swept.failures.first() else { return Ok(Exit::Answered) };
    let runs = words::count(swept.failures.len(), "run");
    let message = format!("{runs} failed, first at point {}: {:#}", first.point, first.failure);
    Err(Stop { exit: Exit::SimulationFailed, ..Stop::usage(message) })
}
