//! `adioss schedule`: writes a switching schedule for use in another tool.

use std::path::{Path, PathBuf};

use super::exit::{Exit, Stop};
use super::flags::Voice;
use crate::schedule::{Design, Order, Schedule, Settings};
use crate::table::{DOE, Header, Kind, TIME, TableError, Texts, Writer};
use crate::words::{count, list, suggest};
use crate::workflow::time::{Grid, Seconds};
use crate::workflow::{self, Document};

/// Writes a schedule of versions, to switch them in another tool and bring the tables to `adioss detect`
#[derive(clap::Args)]
#[command(after_help = "Examples:
  adioss schedule --modules motor,battery,glider --stop 596 --step 0.1 -o schedule.csv
  adioss schedule workflow.yaml --inverse -o inverse.csv

A row holds 1 where the updated version is to compute the step that ends at the row's time.")]
pub struct Args {
    /// A workflow file, which gives what the flags leave out. Its FMUs are not opened
    #[arg(value_name = "W.yaml")]
    workflow: Option<PathBuf>,
    /// The table to write: CSV or Parquet
    #[arg(long, short = 'o', value_name = "TABLE")]
    output: PathBuf,
    /// The modules to switch
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = module, required_unless_present = "workflow")]
    modules: Vec<String>,
    /// The workflow's scenario whose stop time to take
    #[arg(long, value_name = "NAME", requires = "workflow")]
    scenario: Option<String>,
    /// The time of the first row [default: 0]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    start: Option<Seconds>,
    /// The time of the last row
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    stop: Option<Seconds>,
    /// The time between rows
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    step: Option<Seconds>,
    /// How the versions are combined [default: auto]
    #[arg(long, value_enum)]
    design: Option<Design>,
    /// The number of steps for which a combination is held [default: 20]
    #[arg(long, value_name = "STEPS")]
    block: Option<usize>,
    /// The order within one repeat [default: random]
    #[arg(long, value_enum)]
    order: Option<Order>,
    /// The same seed gives the same schedule [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Swap every version, for the inverse run
    #[arg(long)]
    inverse: bool,
    #[command(flatten)]
    voice: Voice,
}

fn module(name: &str) -> Result<String, &'static str> {
    let name = name.trim();
    if name.is_empty() || name.contains('.') { Err("give names without dots, such as motor") } else { Ok(name.into()) }
}

/// Reads a time as a workflow file does, fractions included.
fn seconds(text: &str) -> Result<Seconds, serde_json::Error> {
    serde_json::from_value(text.parse::<f64>().map_or_else(|_| text.into(), Into::into))
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    let document = args.workflow.as_deref().map(workflow::read_document).transpose()?;
    let (grid, steps) = args.grid(document.as_ref())?;
    let written = document.as_ref().and_then(|document| document.doe.clone()).unwrap_or_default();
    let settings = Settings {
        design: args.design.unwrap_or(written.design),
        block: args.block.unwrap_or(written.block),
        order: args.order.unwrap_or(written.order),
        seed: args.seed.unwrap_or(written.seed),
    };
    let mut modules = args.modules;
    if modules.is_empty() {
        let all = document.iter().flat_map(|document| &document.modules);
        modules.extend(all.filter(|(_, module)| module.update.is_some()).map(|(name, _)| name.clone()));
    }
    let drawn = Schedule::draw(&settings, &modules, steps as usize).map_err(Stop::usage)?;
    let schedule = if args.inverse { drawn.inverse() } else { drawn };
    write(&args.output, &schedule, grid, steps)?;

    let (path, blocks) = (args.output.display().to_string(), schedule.blocks.len());
    let summary = serde_json::json!({"format": 1, "table": path, "rows": steps + 1, "blocks": blocks, "doe": settings});
    args.voice.answer(&summary, || {
        let (blocks, steps) = (count(blocks, "block"), count(schedule.block, "step"));
        format!("Wrote {path}: {blocks} of {steps} for {}.", list(&modules))
    })?;
    Ok(Exit::Answered)
}

impl Args {
    fn grid(&self, document: Option<&Document>) -> Result<(Grid, u64), Stop> {
        let time = document.map(|document| &document.time);
        let scenarios = || document.iter().flat_map(|document| &document.scenarios);
        let names = || scenarios().map(|(name, _)| name.as_str());
        let chosen = scenarios().filter(|(name, _)| self.scenario.as_ref().is_none_or(|wanted| wanted == *name));
        let mut stops: Vec<Option<Seconds>> = chosen.map(|(_, scenario)| scenario.stop).collect();
        if let Some(name) = self.scenario.as_ref().filter(|_| stops.is_empty()) {
            return Err(Stop::usage(format!("the workflow has no scenario `{name}`; {}", suggest(name, names()))));
        }
        stops.dedup();
        if stops.len() > 1 && self.stop.is_none() {
            return Err(Stop::usage(format!("{} end at different times; give --scenario or --stop", list(names()))));
        }
        let stop = self.stop.or(stops.pop().flatten()).or(time.and_then(|time| time.stop));
        let (stop, step) = (stop.zip(self.step.or(time.map(|time| time.step))))
            .ok_or_else(|| Stop::usage("give the run's length with --stop and its step with --step"))?;
        Grid::new(self.start.or(time.map(|time| time.start)).unwrap_or_default(), stop, step).map_err(Stop::usage)
    }
}

fn write(path: &Path, schedule: &Schedule, grid: Grid, steps: u64) -> Result<(), TableError> {
    let switch = |module| Header { kind: Kind::Integer, ..Header::real(format!("{DOE}{module}")) };
    let headers: Vec<Header> = [Header::real(TIME)].into_iter().chain(schedule.factors.iter().map(switch)).collect();
    let mut writer = Writer::create(path, &headers)?;
    for row in 0..=steps {
        let switches = schedule.at_row(row as usize).iter().map(|&updated| f64::from(updated));
        writer.row(&Vec::from_iter([grid.time(row)].into_iter().chain(switches)), &Texts::default())?;
    }
    writer.finish()
}
