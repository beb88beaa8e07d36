//! `adioss check`: every mistake at once, and what a diagnosis will cost.

use std::num::NonZeroUsize;

use indexmap::IndexSet;
use serde_json::json;

use super::exit::{Exit, Stop};
use super::flags::releases::Sides;
use super::flags::{StoreFlag, Voice};
use crate::campaign::{Campaign, Executor, Settings};
use crate::diagnose::switched;
use crate::diagnose::{self, Options};
use crate::engine::{self, Run};
use crate::error::StudyError;
use crate::gate::check_expectations;
use crate::report::{changes, sentences};
use crate::words;
use crate::workflow::{Handover, Problem, Scenario, Unchecked, Workflow, WorkflowError};

/// Reports every mistake in a workflow at once, and what a diagnosis will cost
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  adioss check workflow.yaml\n  adioss check old.yaml new.yaml\n  adioss check workflow.yaml --from v4.2"
)]
pub struct Args {
    #[command(flatten)]
    sides: Sides,
    #[command(flatten)]
    voice: Voice,
    #[command(flatten)]
    store: StoreFlag,
    /// How many runs will go at once, for the expected time [default: the number of cores]
    #[arg(long, short = 'j', value_name = "N", help_heading = "Execution")]
    jobs: Option<NonZeroUsize>,
    /// Only print the file as JSON, for the Python package
    #[arg(long, hide = true)]
    as_written: bool,
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    if args.as_written {
        return super::console::json(&crate::workflow::read_as_json(args.sides.path())?).map(|()| Exit::Answered);
    }
    let releases = args.sides.load().map_err(|error| match error {
        StudyError::Workflow(error) => refuse(&args.voice, error),
        other => other.into(),
    })?;
    let workflow = &releases.workflow;
    if !args.sides.are_releases() {
        check_expectations(workflow).map_err(|error| refuse(&args.voice, error))?;
    }
    let scenarios = workflow.select(&args.sides.subject.scenarios)?;
    let problems = switching_problems(workflow, &scenarios);
    if !problems.is_empty() {
        return Err(refuse(&args.voice, WorkflowError { path: workflow.path.clone(), text: String::new(), problems }));
    }
    let mut warnings = [workflow.warnings.clone(), changes::warnings(&releases)].concat();
    let mut lines = vec![format!(
        "{} is sound: {}, {}, {}, {} and {}.",
        workflow.path.display(),
        match workflow.simulator {
            Some(_) => "a simulator".into(),
            None => words::count(workflow.modules_in(&workflow.all_changes()).len(), "module"),
        },
        words::count(workflow.changes.len(), if args.sides.are_releases() { "change" } else { "update" }),
        words::count(scenarios.iter().filter(|scenario| !scenario.is_combined()).count(), "scenario"),
        words::count(workflow.kpis.len(), "KPI"),
        words::count(workflow.signals.len(), "tube"),
    )];
    lines.extend(changes::lines(&releases).into_iter().filter(|_| args.sides.are_releases()));
    let runs = engine::reference_runs(workflow, &scenarios)?;
    let steps: u64 = runs.iter().map(Run::fmu_steps).sum();
    let at_most = if runs.iter().any(|run| run.must_end) { "at most " } else { "" };
    lines.extend(workflow.simulator.is_none().then(|| format!("One run of W0 is {at_most}{steps} FMU steps.")));
    let mut cost = json!({"steps_per_run": steps});
    // A workflow for `run`, the gates or a sensitivity study needs no update.
    if !workflow.updates().is_empty() {
        warnings.extend(diagnose::check(workflow, &[], &Options::default()).err().map(|lack| lack.to_string()));
        let expected = diagnose::expected_cost(workflow, &scenarios)?;
        lines.push(format!("{expected}."));
        cost["expected_runs"] = json!(expected);
    }
    let settings = Settings::new(args.store.path(&workflow.path), Executor::InProcess);
    let seats = workflow.modules.iter().filter_map(|module| module.seats());
    let jobs = seats.fold(args.jobs.map_or(settings.jobs, usize::from), usize::min);
    // A check makes no store, and does without one that it cannot open.
    let campaign = settings.store.is_dir().then(|| Campaign::open(settings).ok()).flatten();
    match campaign.map(|campaign| diagnose::expected_time(workflow, &scenarios, &campaign, jobs)).transpose()?.flatten()
    {
        Some(time) => {
            lines.extend(sentences::expected_time(&time, !workflow.updates().is_empty()));
            cost["expected_time"] = json!(time);
        }
        None if workflow.updates().is_empty() => {}
        None => lines.push("Its time can be told once `adioss run` has put W0 into the store.".into()),
    }
    let unchecked = workflow.unchecked_connections();
    lines.extend((!unchecked.is_empty()).then(|| "The units of these connections could not be checked:".into()));
    lines.extend(unchecked.iter().map(|Unchecked { from, to, reason }| format!("  {from} -> {to}: {reason}")));
    args.voice.warn(&warnings);
    let report = json!({"format": 1, "errors": [], "warnings": warnings, "changes": changes::json(&releases), "unchecked_connections": unchecked, "cost": cost});
    args.voice.answer(&report, || lines.join("\n"))?;
    Ok(Exit::Answered)
}

/// What would stop a switched run, though it does not keep the workflow from other uses.
fn switching_problems(workflow: &Workflow, scenarios: &[&Scenario]) -> Vec<Problem> {
    let is_meant = workflow.doe.is_some() || workflow.modules.iter().any(|module| module.handover != Handover::Auto);
    let switched =
        scenarios.iter().filter(|it| is_meant && !it.is_combined() && workflow.updated_modules().next().is_some());
    let causes: IndexSet<String> =
        switched.filter_map(|scenario| Some(switched::check(workflow, scenario).err()?.to_string())).collect();
    let file = format!("{}: ", workflow.path.display());
    causes.iter().map(|cause| Problem { place: None, message: cause.trim_start_matches(&file).to_owned() }).collect()
}

fn refuse(voice: &Voice, error: WorkflowError) -> Stop {
    let describe = |Problem { place, message }: &Problem| json!({"file": error.path.to_string_lossy(), "line": place.map(|p| p.line), "column": place.map(|p| p.column), "message": message});
    let report = json!({"format": 1, "errors": error.problems.iter().map(describe).collect::<Vec<_>>()});
    let printed = if voice.json { super::console::json(&report) } else { Ok(()) };
    printed.err().unwrap_or_else(|| error.into())
}
