//! How two runs or two tables differ.

mod criteria;
mod curves;
pub mod difference;
pub mod distance;
mod pair;
pub mod profile;
pub mod repetition;
mod replay;
mod rounding;
mod rows;
pub mod scan;
mod simulated;
pub mod tables;
mod ticks;
pub mod tube;
pub mod worlds;

pub use criteria::{Comparison, KpiResult, NoValue, TubeResult, check_has_steps, check_lengths, kpi_values};
#[cfg(test)]
pub use curves::Trace;
pub use curves::{PlottedSignal, plotted_signals};
pub use pair::{Pair, PairFailure};
pub use repetition::Repetition;
pub use replay::{DifferingReplay, Replayed};
