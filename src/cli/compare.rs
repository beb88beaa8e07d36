//! `adioss compare`: two tables from any tool, within tubes.

use std::path::PathBuf;

use super::exit::{Exit, Stop};
use super::flags::{Columns, Reporting, columns, number_of};
use super::gate::unattended;
use super::outputs::Writes;
use crate::compare::tables;
use crate::compare::tube::Tube;
use crate::report::comparison;
use crate::workflow::tolerance::Tolerance;

/// Compares two tables within tolerance tubes
///
/// The tables may come from any tool, as CSV, TSV, xlsx, Parquet or MAT v4, and on different time grids. NaN, a
/// missing signal and a short run fail.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  adioss compare reference.csv tonight.parquet --tolerance 0.01+0.5% --time-tolerance 0.2"
)]
pub struct Args {
    /// The table to hold against
    reference: PathBuf,
    /// The table to check
    actual: PathBuf,
    /// A number in each signal's unit, a percentage of the reference's value, or both: 0.01+0.5%
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    tolerance: Tolerance,
    /// How early or late a curve may come
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = number_of("seconds"))]
    time_tolerance: f64,
    /// Only these signals; `*` stands for any text [default: all of the reference's]
    #[arg(long, value_name = "A,B", value_parser = columns)]
    signals: Vec<Columns>,
    #[command(flatten)]
    reporting: Reporting,
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    let tube = Tube { tolerance: args.tolerance, time: args.time_tolerance };
    unattended(
        "Comparison",
        &args.actual,
        &args.reporting,
        Writes::Reports,
        Some(vec![args.reference.clone(), args.actual.clone()]),
        || {
            let comparison =
                tables::compare(&args.reference, &args.actual, tube, &args.signals.concat()).map_err(Stop::usage)?;
            args.reporting.publish(comparison::report(&comparison))?;
            Ok(if comparison.failed().is_empty() { Exit::Answered } else { Exit::GateFailed })
        },
    )
}
