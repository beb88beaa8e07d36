//! `adioss run`: one mix of versions, or a switched run, into a table or a page.

mod page;
pub mod what_if;

use std::path::{Path, PathBuf};

use itertools::Itertools;

use self::what_if::WhatIf;
use super::exit::{Exit, Stop};
use super::flags::releases::Sides;
use super::flags::{Columns, Execution, Voice, columns};
use super::outputs::{self, Writes};
use crate::campaign::{Campaign, CampaignError, Outcome};
use crate::commands;
use crate::compare::scan::{self, KpiValue, Part};
use crate::compare::worlds::ScenarioWorlds;
use crate::diagnose::switched::{self, Variant};
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::findings::Cost;
use crate::report::run::{RunReport, Setup};
use crate::table::Writer;
use crate::words;
use crate::workflow::{Kpi, Scenario, Workflow};

/// Runs W0, a mix of versions or a switched run, and prints its KPIs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  adioss run workflow.yaml -o w0.csv
  adioss run workflow.yaml --set glider.mass=1800 --step 0.05 --plot 'battery.*'
  adioss run workflow.yaml --update battery,motor -o mix.parquet
  adioss run workflow.yaml --doe -o switched.csv --replay replay.csv")]
#[command(group(clap::ArgGroup::new("switched").args(["doe", "doe_inverse"]).conflicts_with("update")))]
pub struct Args {
    #[command(flatten)]
    sides: Sides,
    /// The table to write, .csv, .tsv or .parquet. Without it, only the KPIs are computed
    #[arg(short, long, value_name = "TABLE")]
    output: Option<PathBuf>,
    /// The changes to make, or `all` for W1
    #[arg(long, value_name = "a,b", value_delimiter = ',')]
    update: Vec<String>,
    #[command(flatten)]
    what_if: WhatIf,
    /// Perturb the run slightly, as the paired test does in its world with this number
    #[arg(long, value_name = "N", allow_negative_numbers = true, conflicts_with = "switched")]
    world: Option<i32>,
    /// Switch between the versions on the workflow's schedule
    #[arg(long)]
    doe: bool,
    /// The same with every version swapped
    #[arg(long)]
    doe_inverse: bool,
    /// Also write what the reference versions give on the switched run's inputs
    #[arg(long, value_name = "TABLE", requires = "switched")]
    replay: Option<PathBuf>,
    /// Draws these signals in report.html; `*` stands for any text. Can be repeated
    #[arg(long, value_name = "PATTERN", value_parser = columns, help_heading = "Output")]
    plot: Vec<Columns>,
    /// Also write the reports into this folder [default with --plot: adioss-out]
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    out: Option<PathBuf>,
    #[command(flatten)]
    voice: Voice,
    #[command(flatten)]
    execution: Execution,
}

pub fn run(mut args: Args) -> Result<Exit, Stop> {
    let plotted = args.plot.concat();
    args.out = args.out.or((!plotted.is_empty()).then(|| "adioss-out".into()));
    let inputs = args.sides.inputs();
    args.out.iter().try_for_each(|out| outputs::clear(out, Writes::Reports, inputs.as_deref()))?;
    // A revision's files last as long as this.
    let releases = args.sides.are_releases().then(|| args.sides.load()).transpose()?;
    let workflow = match &releases {
        Some(releases) => releases.workflow.clone(),
        None => args.what_if.load(args.sides.path(), &plotted, ["--set", "--plot"])?,
    };
    let scenarios = workflow.select(&args.sides.subject.scenarios)?;
    let mix = commands::mix(&workflow, args.update.iter().map(String::as_str))?;
    page::check_patterns(&workflow, &scenarios, &mix, &plotted)?;
    check_destinations(&args, &inputs.unwrap_or_default(), &scenarios)?;
    args.out.iter().try_for_each(|out| outputs::create(out))?;
    args.voice.warn(&workflow.warnings);
    let campaign = args.execution.campaign(&workflow.path, &args.voice)?;
    let mut report = RunReport::default();
    report.warnings.clone_from(&workflow.warnings);
    let outcomes = match simulate(&args, &workflow, &scenarios, &mix, &campaign, &mut report) {
        Err(StudyError::Campaign(CampaignError::Interrupted(Some(partial)))) => {
            let kept =
                if is_requested_run(&args, &partial) { write_tables(&args, &partial, &[])?.0 } else { String::new() };
            return Err(Stop { exit: Exit::Interrupted, message: format!("interrupted. {kept}"), failure: None });
        }
        other => other?,
    };
    let mut text = String::new();
    for outcome in &outcomes {
        let kpis = workflow.criteria(&outcome.run.scenario).kpis;
        let (written, values) = write_tables(&args, outcome, &kpis)?;
        text += &written;
        report.add(outcome, kpis, values);
    }
    let curves =
        args.out.as_ref().map(|_| page::curves(&workflow, &mix, &outcomes, &plotted, &campaign)).transpose()?;
    let (plot, runaways) = curves.unwrap_or_default();
    report.runaways = runaways;
    report.warnings.extend(campaign.warnings());
    args.voice.warn(&report.warnings);
    let json = report.json(Cost::so_far(&campaign, &workflow, &scenarios)?.runs);
    let mut text = report.text(text, scenarios.len() > 1);
    if let Some(folder) = &args.out {
        let switching = (args.doe || args.doe_inverse).then(|| "the versions switched on the schedule".to_owned());
        let changes = switching.into_iter().chain(args.what_if.changes()).collect();
        let whole = report.with_page(&json, &Setup { workflow: &workflow, mix: &mix, changes }, plot);
        let page = whole.and_then(|whole| whole.write(folder)).map_err(Stop::usage)?;
        text = format!("{}\n\nReport: {}", text.trim_end(), page.display()).trim_start().into();
    }
    args.voice.answer(&json, || text)?;
    report.failure.map_or(Ok(Exit::Answered), |failure| Err(StudyError::Failed(Box::new(failure)).into()))
}

/// Refuses, before any run is spent, what could not be written or would overwrite an input.
fn check_destinations(args: &Args, inputs: &[PathBuf], scenarios: &[&Scenario]) -> Result<(), Stop> {
    if ![&args.output, &args.replay, &args.execution.fmu_log].into_iter().flatten().all_unique() {
        return Err(Stop::usage("two of -o, --replay and --fmu-log name the same file; give each its own"));
    }
    for path in args.output.iter().chain(&args.replay) {
        Writer::check_name(path)?;
        if scenarios.len() > 1 {
            let names =
                words::some_of(scenarios.iter().filter(|it| !it.is_combined()).map(|scenario| &scenario.name), 8);
            return Err(Stop::usage(format!("a table holds one scenario; choose among {names} with --scenario")));
        }
        outputs::check(path, inputs)?;
    }
    Ok(())
}

fn simulate(
    args: &Args,
    workflow: &Workflow,
    scenarios: &[&Scenario],
    mix: &Mix,
    campaign: &Campaign,
    report: &mut RunReport,
) -> Result<Vec<Outcome>, StudyError> {
    if args.doe || args.doe_inverse {
        let variant = Variant { inverse: args.doe_inverse, replay: args.replay.is_some() };
        let run = |scenario: &&Scenario| {
            let switched = switched::run(workflow, scenario, campaign, variant)?;
            report.add_switching(&switched);
            Ok(switched.outcome)
        };
        return scenarios.iter().filter(|scenario| !scenario.is_combined()).map(run).collect();
    }
    let plan = |scenario: &&Scenario| {
        let mut run = Run::of(workflow, scenario, mix)?;
        if let Some(world) = args.world.filter(|world| *world != 0) {
            run = ScenarioWorlds::measure(workflow, scenario, campaign)?.perturb(run, world);
        }
        let needs_all = args.output.is_some() || campaign.has_table(&run);
        let plotted = run.parts().iter().flat_map(|part| scan::columns(&part.headers(), &args.plot.concat()));
        let columns: Vec<String> =
            workflow.watched_columns().into_iter().chain(plotted).chain(run.feedback_columns()).unique().collect();
        Ok(if needs_all { run } else { run.recording(&columns) })
    };
    let runs = scenarios.iter().map(plan).collect::<Result<Vec<_>, StudyError>>()?;
    Ok(campaign.run_checked(&runs)?)
}

/// As opposed to a control that went before it.
fn is_requested_run(args: &Args, outcome: &Outcome) -> bool {
    !(args.doe || args.doe_inverse) || (outcome.run.recorded().is_none() && outcome.run.is_switched())
}

/// Gives the lines that say what was written, and the KPIs' values from the same pass over the rows.
fn write_tables(args: &Args, outcome: &Outcome, kpis: &[Kpi]) -> Result<(String, Vec<KpiValue>), Stop> {
    let asked = [(Part::Run, &args.output), (Part::Replay, &args.replay)];
    let asked: Vec<(Part, &Path)> = asked.iter().filter_map(|(part, path)| Some((*part, path.as_deref()?))).collect();
    let values = scan::scan(outcome, &asked, kpis)?;
    let (rows, so_far) =
        (words::count(outcome.rows as usize, "row"), if outcome.failure.is_some() { " so far" } else { "" });
    let line = |(_, path): &(Part, &Path)| format!("Wrote the {rows}{so_far} to {}.\n", path.display());
    Ok((asked.iter().map(line).collect(), values))
}
