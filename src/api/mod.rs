//! The public API. It wraps the private types, so that those stay free to change.

mod detection;
mod diagnosis;
mod error;

pub use detection::{Detection, Detector, Experiment, Table};
pub use diagnosis::{Diagnosis, Kpi, Options, Runner, Verdict, Workflow};
pub use error::Error;
