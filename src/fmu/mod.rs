//! One FMU, in this process or in one of its own, behind the version-neutral [`Model`].

pub mod archive;
mod co_simulation;
pub mod compile;
mod description;
mod differences;
mod error;
mod events;
pub mod examples;
mod file;
pub mod host;
mod isolation;
mod lint;
mod method;
mod model;
mod model_exchange;
mod native;
mod own_mode;
mod resources;
mod solver;
mod source;
mod terminals;
mod value;
mod violation;
pub mod xml;

use std::sync::Arc;

pub use description::{
    Capabilities, Causality, Description, Experiment, Initial, Interface, IntervalVariability, Port, Standard, Timing,
    Type, ValueError, Variability, Variable,
};
pub use differences::{Aspect, Difference, differences};
pub use file::Fmu;
pub use isolation::needs_own_process;
pub use lint::{lint, run_warnings};
pub use model::{Feed, Log, Model, Part, Progress, Setup, Severity, Span, States, TICKS, Ticked};
pub use source::{Place, Source};
pub use terminals::{Terminal, TerminalEnd, TerminalLink};
pub use value::Value;
#[cfg(feature = "internals")]
pub use violation::Rule;

pub use error::{FmuError, ModelError, Problem};
pub use method::{Method, Solver};
use native::Unpacked;
use own_mode::OwnMode;
pub use violation::Violation;

fn in_this_process(fmu: &Unpacked, setup: &Setup, log: Arc<dyn Log>) -> Result<Box<dyn Model>, ModelError> {
    Ok(match setup.interface {
        Interface::CoSimulation => Box::new(OwnMode::new(|| co_simulation::CoSimulation::new(fmu, setup, log))?),
        Interface::ModelExchange => Box::new(OwnMode::new(|| model_exchange::ModelExchange::new(fmu, setup, log))?),
    })
}
