//! What the commands find, as values. Every sentence about them is in `report`.

mod answer;
mod causes;
mod diagnosis;
mod modules;
mod persistence;
mod runs;
mod warning;
mod why;

pub use answer::{Answer, Culprit, Failure, NoDetection, Reason, Shares};
pub use causes::Causes;
pub use diagnosis::{Diagnosis, Findings, Method, Shipment};
pub use modules::{Edge, Evidence, FmuFile, ModuleFindings, Status};
pub use persistence::{PairedTest, Pairing, Persistence};
pub use runs::{Breakdown, Cost, Effect, MixRun, NextRun, Scatter};
pub use warning::{Edit, NotShipped, UnitHandling, Warning};
pub use why::{Timeline, Via};
