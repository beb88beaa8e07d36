//! The flags that several commands share.

pub mod releases;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::console;
use super::exit::{Stop, on_signals};
use super::outputs::{self, Writes};
use super::slurm::SlurmFlags;
use crate::campaign::{self, Campaign, Executor};
use crate::gate::baseline::Baseline;
use crate::os::Launcher;
use crate::report::{Report, ReportError};
use crate::workflow::{Workflow, named_files};

/// Where the store is.
#[derive(clap::Args, Clone, Default)]
pub struct StoreFlag {
    /// Where runs and FMU files are kept [default: .adioss beside the workflow]
    #[arg(long, value_name = "DIR", help_heading = "Execution")]
    pub store: Option<PathBuf>,
}

impl StoreFlag {
    pub fn path(&self, workflow: &Path) -> PathBuf {
        self.store.clone().unwrap_or_else(|| campaign::default_store(workflow))
    }
}

/// How runs get done.
#[derive(clap::Args, Clone, Default)]
#[command(about = None, long_about = None, next_help_heading = "Execution")]
pub struct Execution {
    #[command(flatten)]
    pub store: StoreFlag,
    /// How many runs go at once [default: the number of cores; no limit under Slurm]
    #[arg(long, short = 'j', value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Where runs are executed
    #[arg(long, value_enum, default_value_t)]
    pub executor: Place,
    /// How long one call into an FMU may take [default: 600]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// The interval of a run's checkpoints: the most work that a kill costs [default: 600]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub checkpoint: Option<Duration>,
    /// Take no run from the store, not even of sealed modules
    #[arg(long)]
    pub fresh: bool,
    /// Write every message of every FMU to this file. No run is then taken from the store
    #[arg(long, value_name = "FILE")]
    pub fmu_log: Option<PathBuf>,
    #[command(flatten)]
    pub slurm: SlurmFlags,
}

#[derive(clap::ValueEnum, Clone, Copy, Default, PartialEq)]
pub enum Place {
    #[default]
    Local,
    Slurm,
}

fn seconds(text: &str) -> Result<Duration, String> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a number of seconds above 0".into())
}

pub fn number_of(unit: &'static str) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
        number.ok_or(format!("give a number of {unit} that is not negative"))
    }
}

impl Execution {
    /// A campaign for this workflow file, which Ctrl-C winds up in order.
    pub fn campaign(&self, workflow: &Path, voice: &Voice) -> Result<Campaign, Stop> {
        if let Some(log) = &self.fmu_log {
            outputs::check(log, &inputs_of(workflow).unwrap_or_default())?;
        }
        let launcher =
            Launcher::this_program().map_err(|error| Stop::usage(format!("cannot find adioss itself: {error}")))?;
        let executor = match self.executor {
            Place::Local => Executor::Workers(launcher),
            Place::Slurm => Executor::Slurm(launcher, self.slurm.settings(self.jobs, voice.quiet)),
        };
        let mut settings = campaign::Settings::new(self.store.path(workflow), executor);
        settings.jobs = self.jobs.map_or(settings.jobs, usize::from);
        settings.timeout = self.timeout.unwrap_or(settings.timeout);
        settings.checkpoint = self.checkpoint.unwrap_or(settings.checkpoint);
        settings.progress = (!voice.quiet).then(super::progress::display);
        settings.fresh = self.fresh;
        settings.fmu_log.clone_from(&self.fmu_log);
        // Jobs on a cluster outlive a lost terminal, and the same command reattaches to them.
        settings.interrupt = on_signals(self.executor == Place::Local)?;
        Ok(Campaign::open(settings)?)
    }
}

/// All that a command on this workflow reads, or `None` if the workflow cannot be read.
pub fn inputs_of(workflow: &Path) -> Option<Vec<PathBuf>> {
    Some([named_files(workflow)?, vec![Baseline::path(workflow)]].concat())
}

/// What is printed.
#[derive(clap::Args, Clone, Default)]
#[command(about = None, long_about = None, next_help_heading = "Output")]
pub struct Voice {
    /// Print the report as JSON, alone on standard output
    #[arg(long)]
    pub json: bool,
    /// Print no progress and no warnings
    #[arg(long, short = 'q')]
    pub quiet: bool,
}

impl Voice {
    /// Prints the report as JSON, or else `text`.
    pub fn answer(&self, report: &impl Serialize, text: impl FnOnce() -> String) -> Result<(), Stop> {
        if self.json { console::json(report) } else { console::answer(&text()) }
    }

    pub fn warn<S: AsRef<str>>(&self, warnings: impl IntoIterator<Item = S>) {
        console::warnings(warnings.into_iter().filter(|_| !self.quiet));
    }

    /// A remark that is not the answer.
    pub fn note(&self, text: &str) {
        if !self.quiet {
            console::note(text);
        }
    }
}

/// What is printed, and where the reports go.
#[derive(clap::Args, Clone)]
#[command(about = None, long_about = None, next_help_heading = "Output")]
pub struct Reporting {
    /// The folder for the reports
    #[arg(long, value_name = "DIR", default_value = "adioss-out")]
    pub out: PathBuf,
    #[command(flatten)]
    pub voice: Voice,
}

impl Reporting {
    /// Writes the reports into the folder, and prints the warnings and the answer.
    pub fn publish(&self, report: Result<Report, ReportError>) -> Result<(), Stop> {
        let report = report.map_err(Stop::usage)?;
        self.voice.warn(report.warnings());
        let page = report.write(&self.out).map_err(Stop::usage)?;
        if self.voice.json {
            return console::verbatim(report.json());
        }
        console::answer(&format!("{}\n\nReport: {}", report.text().trim_end(), page.display()))
    }
}

/// A workflow file and the scenarios to take from it.
#[derive(clap::Args, Clone)]
#[command(about = None, long_about = None)]
pub struct Subject {
    /// The workflow file
    #[arg(value_name = "W.yaml")]
    pub workflow: PathBuf,
    /// Only this scenario; can be repeated
    #[arg(long = "scenario", value_name = "NAME")]
    pub scenarios: Vec<String>,
}

/// What the commands share that study one workflow and write reports.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct StudyFlags {
    #[command(flatten)]
    pub subject: Subject,
    #[command(flatten)]
    pub reporting: Reporting,
    #[command(flatten)]
    execution: Execution,
}

impl StudyFlags {
    /// Removes the earlier reports, and loads the workflow.
    pub fn load(&self, writes: Writes) -> Result<Workflow, Stop> {
        outputs::clear(&self.reporting.out, writes, inputs_of(&self.subject.workflow).as_deref())?;
        Ok(Workflow::load(&self.subject.workflow)?)
    }

    /// Also makes the folder of reports, so that no run is spent on a result that cannot be written.
    pub fn campaign(&self) -> Result<Campaign, Stop> {
        outputs::create(&self.reporting.out)?;
        self.execution.campaign(&self.subject.workflow, &self.reporting.voice)
    }
}

/// The value of one `--signals`.
pub type Columns = Vec<String>;

/// Splits at commas, except those in an index such as `x[1,2]`.
pub fn columns(text: &str) -> Result<Columns, &'static str> {
    let mut depth = 0;
    let separates = |letter| {
        depth += i32::from(matches!(letter, '[' | '(')) - i32::from(matches!(letter, ']' | ')'));
        letter == ',' && depth <= 0
    };
    let names: Columns = text.split(separates).map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect();
    if names.is_empty() { Err("give at least one column") } else { Ok(names) }
}
