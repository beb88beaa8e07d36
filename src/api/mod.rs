//! The public API. It wraps the private types, so that those stay free to change.

mod detection;
mod diagnosis;
mod draft;
mod error;
mod gates;
mod options;
mod report;
mod statuses;
mod table;
mod workflow;

pub use detection::{Detection, Detector, Experiment};
pub use diagnosis::{Diagnosis, Kpi, Tube};
pub use draft::{Draft, Tolerance};
pub use error::Error;
pub use gates::{Acceptance, Approval, Bisection, Check, Gates, Regression};
pub use options::{Options, Runner};
pub use report::Report;
pub use statuses::{ChangeKind, CheckName, CheckResult, Decision, Ruling, Status, Verdict};
pub use table::Table;
pub use workflow::{Run, Workflow};
