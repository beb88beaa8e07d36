//! `adioss compare`: two tables from any tool, within tubes.

use std::path::PathBuf;

use super::exit::{Exit, Stop};
use super::flags::{Columns, Reporting, columns, number_of};
use super::gate::unattended;
use super::outputs::Writes;
use crate::compare::tables::{self, Source};
use crate::compare::tube::Tube;
use crate::report::comparison;
use crate::workflow::tolerance::Tolerance;

/// Compares two tables within tolerance tubes
///
/// The tables may come from any tool, as CSV, TSV, xlsx, Parquet, MAT or MDF 4, and on different time grids. NaN, a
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
    /// Pairs a column of the reference with one of another name in the actual table
    #[arg(long, value_name = "REFERENCE=ACTUAL,...", value_parser = pairs)]
    map: Vec<Pairs>,
    /// The reference's time column [default: found by its name]
    #[arg(long, value_name = "COLUMN")]
    reference_time: Option<String>,
    /// The actual table's time column [default: found by its name]
    #[arg(long, value_name = "COLUMN")]
    actual_time: Option<String>,
    /// Units that the reference does not give: elapsed=ms,VehSpd=km/h
    #[arg(long, value_name = "COLUMN=UNIT,...", value_parser = pairs)]
    reference_units: Vec<Pairs>,
    /// Units that the actual table does not give
    #[arg(long, value_name = "COLUMN=UNIT,...", value_parser = pairs)]
    actual_units: Vec<Pairs>,
    #[command(flatten)]
    reporting: Reporting,
}

type Pairs = Vec<(String, String)>;

fn pairs(text: &str) -> Result<Pairs, String> {
    let pair = |item: String| match item.split_once('=').map(|(left, right)| (left.trim(), right.trim())) {
        Some((left, right)) if !left.is_empty() && !right.is_empty() => Ok((left.into(), right.into())),
        _ => Err(format!("`{item}` is no pair; write it as A=B")),
    };
    columns(text)?.into_iter().map(pair).collect()
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    let tube = Tube { tolerance: args.tolerance, time: args.time_tolerance };
    let source = |path: &PathBuf, time: &Option<String>, units: &[Pairs]| Source {
        path: path.clone(),
        time: time.clone(),
        units: units.concat().into_iter().collect(),
    };
    let sources = [
        source(&args.reference, &args.reference_time, &args.reference_units),
        source(&args.actual, &args.actual_time, &args.actual_units),
    ];
    unattended(
        "Comparison",
        &args.actual,
        &args.reporting,
        Writes::Reports,
        Some(vec![args.reference.clone(), args.actual.clone()]),
        || {
            let comparison =
                tables::compare(&sources, tube, &args.signals.concat(), &args.map.concat()).map_err(Stop::usage)?;
            args.reporting.publish(comparison::report(&comparison))?;
            Ok(if comparison.failed().is_empty() { Exit::Answered } else { Exit::GateFailed })
        },
    )
}
