//! Turns a YAML file into a checked [`Workflow`]: versions, wiring, units, scenarios and KPIs.

pub mod acceptance;
mod change;
pub mod computed;
mod criteria;
mod diff;
pub mod distribution;
pub mod document;
mod files;
pub mod kpi;
mod load;
mod measure;
mod module;
mod needs;
mod parameter_file;
mod problem;
mod scenario;
mod side;
pub mod ssv;
pub mod time;
pub mod tolerance;
mod unchecked;
pub mod yaml;

use std::path::PathBuf;

use crate::schedule;
use crate::words;
pub use change::{Change, ChangeKind};
pub use criteria::{Criteria, Kpi, Signal};
pub use document::{Coupling, Document, Expectation, Extrapolation, Handover, Sensitivity};
pub use files::locate;
pub use load::{named_files, read_as_json, read_document, read_yaml};
pub use measure::{Measure, Scale};
pub use module::{Input, Module, Output, Version};
pub use needs::{DataFile, Environment, Needs};
pub use problem::{Problem, WorkflowError};
pub use scenario::{Inputs, Scenario, Until};
pub use side::{Mix, Override, Side, When};
use time::Seconds;
pub use unchecked::Unchecked;

/// The suspect that stands for a change of step, coupling or extrapolation.
pub const PLATFORM: &str = "platform";
/// What no module may be called.
pub const RESERVED: [&str; 4] = ["inputs", "doe", "time", PLATFORM];

/// W0 and W1. Every name in it exists and every connection fits.
#[derive(Clone, Debug)]
pub struct Workflow {
    pub path: PathBuf,
    /// The file as it was written.
    pub document: Document,
    /// What the user's own simulator needs, if it has one. It then has no modules.
    pub simulator: Option<std::sync::Arc<Needs>>,
    pub start: Seconds,
    pub changes: Vec<Change>,
    pub platform: Platform,
    pub updated_platform: Option<Platform>,
    /// Those of both sides.
    pub modules: Vec<Module>,
    /// The order of the modules in W1, where Gauss-Seidel has another there. It comes with the platform.
    pub updated_order: Vec<String>,
    /// Never empty. The combined ones come last.
    pub scenarios: Vec<Scenario>,
    /// With their limits as they are written. [`Workflow::criteria`] gives those of one scenario.
    pub kpis: Vec<Kpi>,
    pub signals: Vec<Signal>,
    pub doe: Option<schedule::Settings>,
    pub sensitivity: Option<Sensitivity>,
    pub warnings: Vec<String>,
    /// The names under an `expect` that are none of this file's. An earlier release may have had them.
    pub foreign_names: Vec<(String, Expectation, Problem)>,
}

/// The solver settings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Platform {
    pub step: Seconds,
    pub coupling: Coupling,
    pub extrapolate: Extrapolation,
}

/// A name on the command line that the workflow does not have.
#[derive(Debug, thiserror::Error)]
#[error("{} has no {what} `{name}`; {hint}", path.display())]
pub struct UnknownName {
    path: PathBuf,
    what: &'static str,
    name: String,
    hint: String,
}

/// An input clock that never ticks. What it drives stands still, so no comparison of two versions can be trusted.
#[derive(Debug, thiserror::Error)]
pub enum UndrivenClock {
    #[error(
        "nothing ticks the clock `{module}.{clock}`, so what it drives stands still and cannot be judged; connect it, \
         or say that it never ticks with `{clock}: false` under the module's `parameters`"
    )]
    Unconnected { module: String, clock: String },
    #[error(
        "the clock `{module}.{clock}` cannot tick, since its FMU has no event mode, so what it drives stands still and \
         cannot be judged; ask the supplier for an export with event mode, or for Model Exchange"
    )]
    NoEventMode { module: String, clock: String },
}

impl Workflow {
    /// Whatever gives a verdict must pass this first. A plain run only warns.
    pub fn check_clocks(&self) -> Result<(), UndrivenClock> {
        for module in &self.modules {
            for (_, version) in module.versions() {
                if let Some(clock) = version.undriven_clocks().next() {
                    let (module, clock) = (module.name.clone(), clock.to_owned());
                    return Err(match version.has_event_mode() {
                        true => UndrivenClock::Unconnected { module, clock },
                        false => UndrivenClock::NoEventMode { module, clock },
                    });
                }
            }
        }
        Ok(())
    }

    /// Refuses an `expect` with a name that the file does not have, unless that `is_known` all the same.
    pub fn check_expected(&self, is_known: impl Fn(&str, &Expectation) -> bool) -> Result<(), WorkflowError> {
        let unknown = self.foreign_names.iter().filter(|(name, expect, _)| !is_known(name, expect));
        let problems: Vec<Problem> = unknown.map(|(.., problem)| problem.clone()).collect();
        let refusal = |problems| WorkflowError {
            path: self.path.clone(),
            text: load::read_text(&self.path).unwrap_or_default(),
            problems,
        };
        if problems.is_empty() { Ok(()) } else { Err(refusal(problems)) }
    }

    pub fn module(&self, name: &str) -> Result<&Module, UnknownName> {
        let found = self.modules.iter().find(|module| module.name == name);
        found.ok_or_else(|| self.unknown("module", name, self.modules.iter().map(|module| module.name.as_str())))
    }

    /// The recorded variable that fills this column on one side.
    pub fn output(&self, column: &str, side: Side) -> Option<&Output> {
        load::output(&self.modules, column, side)
    }

    /// The modules that have an update, changed or not, in the file's order.
    pub fn updated_modules(&self) -> impl Iterator<Item = &Module> {
        self.modules.iter().filter(|module| module.updated.is_some())
    }

    pub fn unknown<'a>(&self, what: &'static str, name: &str, known: impl IntoIterator<Item = &'a str>) -> UnknownName {
        UnknownName { path: self.path.clone(), what, name: name.to_owned(), hint: words::suggest(name, known) }
    }
}
