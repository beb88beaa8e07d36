//! `adioss detect`: runs the detectors on tables from any tool.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::exit::{Exit, Stop};
use super::flags::{Columns, Reporting, columns};
use super::outputs::{self, Writes};
use crate::detect::{Latent, Method, Norm, Options};
use crate::diagnose::from_tables::{Files, examine};
use crate::engine::ReplayKind;
use crate::report::Report;
use crate::report::findings::Command;

/// Names the modules that behave differently, from the tables of a run in which their versions were switched
#[derive(clap::Args)]
#[command(after_help = "Examples:
  adioss detect --switched switched.csv --reference reference.csv
  adioss detect --switched switched.csv --replay replay.csv
  adioss detect --switched a.csv --switched a-inverse.csv --reference r.csv --workflow workflow.yaml")]
pub struct Args {
    /// A switched run, with a `doe.MODULE` column for each module; repeat it to stack cycles or the inverse run
    #[arg(long, value_name = "TABLE", required = true)]
    switched: Vec<PathBuf>,
    /// A run of the reference alone; one for each cycle
    #[arg(long, value_name = "TABLE")]
    reference: Vec<PathBuf>,
    /// The replay of each switched run, in the same order
    #[arg(long, value_name = "TABLE")]
    replay: Vec<PathBuf>,
    /// The workflow file, for its connections. Its FMUs are not opened
    #[arg(long, value_name = "W.yaml")]
    workflow: Option<PathBuf>,
    /// A detector to run; can be repeated [default: auto]
    #[arg(long = "method", value_name = "M", value_enum, value_delimiter = ',')]
    methods: Vec<Choice>,
    /// The columns to judge, separated by commas [default: all outputs]
    #[arg(long, value_name = "A,B", value_parser = columns)]
    signals: Vec<Columns>,
    /// Seeds the redrawn schedules and the autoencoder
    #[arg(long, value_name = "N", default_value_t = Options::default().seed)]
    seed: u64,
    /// How many threads to use [default: the number of cores]
    #[arg(long, short = 'j', value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// How the replay was made [default: read in a way that suits both]
    #[arg(long, value_name = "KIND", value_enum, requires = "replay", help_heading = "NoDyn")]
    replay_kind: Option<ReplayKind>,
    /// The most switches in one term of the regression. From 2 on, they also interact with the inputs
    #[arg(long, value_name = "ORDER", default_value = "1", help_heading = "NoDyn")]
    interactions: NonZeroUsize,

    /// The number of modules in each subset of the ranking
    #[arg(long, value_name = "Q", default_value = "2", help_heading = "MixED-DMD")]
    size: NonZeroUsize,
    /// Rank the smaller subsets too
    #[arg(long, help_heading = "MixED-DMD")]
    up_to: bool,
    /// How residuals are measured
    #[arg(long, value_enum, default_value_t, help_heading = "MixED-DMD")]
    norm: Norm,
    /// The size of the autoencoder's embedding
    #[arg(long, value_name = "none|auto|N", default_value = "none", help_heading = "MixED-DMD")]
    latent: Latent,
    /// Solve every program with Clarabel, which is far slower
    #[arg(long, help_heading = "MixED-DMD")]
    exact: bool,
    /// Give the ranking only, and name no module
    #[arg(long, help_heading = "MixED-DMD")]
    no_calibration: bool,

    #[command(flatten)]
    reporting: Reporting,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum Choice {
    /// All that the tables allow
    Auto,
    /// Needs --replay
    Nodyn,
    /// Needs --reference
    MixedDmd,
    /// Needs --workflow
    Wiring,
}

impl Choice {
    fn method(self) -> Option<Method> {
        match self {
            Self::Auto => None,
            Self::Nodyn => Some(Method::Nodyn),
            Self::MixedDmd => Some(Method::MixedDmd),
            Self::Wiring => Some(Method::Wiring),
        }
    }
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    let options = Options {
        methods: args.methods.iter().map(|choice| choice.method()).collect::<Option<_>>().unwrap_or_default(),
        signals: args.signals.concat(),
        wiring: None,
        replay: args.replay_kind,
        interactions: args.interactions.get(),
        sizes: if args.up_to { 1 } else { args.size.get() }..=args.size.get(),
        norm: args.norm,
        latent: args.latent,
        exact: args.exact,
        calibrate: !args.no_calibration,
        seed: args.seed,
    };
    let files =
        Files { switched: args.switched, reference: args.reference, replay: args.replay, workflow: args.workflow };
    let reporting = args.reporting;
    let inputs = [&files.switched[..], &files.reference, &files.replay, files.workflow.as_slice()].concat();
    outputs::clear(&reporting.out, Writes::Reports, Some(&inputs))?;
    outputs::create(&reporting.out)?;
    let cores = std::thread::available_parallelism().ok();
    let threads = rayon::ThreadPoolBuilder::new().num_threads(args.jobs.min(cores).map_or(0, usize::from));
    let findings = threads.build().map_err(Stop::usage)?.install(|| examine(&files, options))?;
    reporting.publish(Report::of(&findings, Command::Detect))?;
    Ok(Exit::Answered)
}
