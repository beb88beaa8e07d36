//! One FMU, in this process or in one of its own, behind the version-neutral [`Model`].

pub mod archive;
mod co_simulation;
mod description;
mod differences;
mod events;
pub mod examples;
mod file;
pub mod host;
mod isolation;
mod lint;
mod model;
mod model_exchange;
mod native;
mod running;
mod solver;
mod value;
pub mod xml;

use std::path::Path;
use std::sync::Arc;

pub use description::{
    Capabilities, Causality, Description, Experiment, Initial, Interface, IntervalVariability, Port, Standard, Timing,
    Type, ValueError, Variability, Variable,
};
pub use differences::{Aspect, Difference, differences};
pub use file::{Fmu, FmuError, Problem};
pub use isolation::needs_own_process;
#[cfg(feature = "internals")]
pub use lint::Rule;
pub use lint::{Violation, lint};
pub use model::{Log, Method, Model, ModelError, Progress, Setup, Severity, Solver, Span, States};
pub use running::Running;
pub use value::Value;

use crate::os::Launcher;
use native::Unpacked;

/// Makes an instance of the FMU that was unpacked into `unpacked`, in a process of its own if a launcher is given.
pub fn instantiate(
    fmu: &Fmu,
    unpacked: &Path,
    setup: &Setup,
    log: Arc<dyn Log>,
    own_process: Option<&Launcher>,
) -> Result<Running, ModelError> {
    let library = fmu.library(setup.interface);
    let library = library.ok_or_else(|| ModelError::Unsupported(format!("run as {} here", setup.interface)))?;
    let fmu = Unpacked { description: &fmu.description, folder: unpacked, library: &library.name };
    match own_process {
        Some(launcher) => Ok(Running::Other(Box::new(host::Remote::new(launcher, &fmu, setup, log)?))),
        None => in_this_process(&fmu, setup, log),
    }
}

fn in_this_process(fmu: &Unpacked, setup: &Setup, log: Arc<dyn Log>) -> Result<Running, ModelError> {
    Ok(match setup.interface {
        Interface::CoSimulation => Running::CoSimulation(Box::new(co_simulation::CoSimulation::new(fmu, setup, log)?)),
        Interface::ModelExchange => Running::Other(Box::new(model_exchange::ModelExchange::new(fmu, setup, log)?)),
    })
}
