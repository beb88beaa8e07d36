//! The gates: `baseline` and `regress` for the nightly run, and `accept` and `bisect` for deliveries.
//!
//! Each makes one workflow of its two sides. `intended` then holds each `expect` to its changes, and `explain` names
//! those that fail the gate.

pub mod accept;
pub mod baseline;
pub mod bisect;
mod explain;
pub mod history;
mod intended;
pub mod regress;
pub mod ship;
mod terms;

pub use intended::check_expectations;
pub use terms::Terms;
