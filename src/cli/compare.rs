//! `adioss compare`: two tables from any tool, within tubes.

use std::path::PathBuf;

use itertools::Itertools;

use super::exit::{Exit, Stop};
use super::flags::{Columns, Reporting, columns, number_of};
use super::gate::unattended;
use super::outputs::Writes;
use crate::compare::tables::{self, Request, Shift, Source, Window};
use crate::report::comparison;
use crate::workflow::tolerance::{Tolerance, ToleranceError};

/// Compares two tables within tolerance tubes
///
/// The tables may come from any tool, as CSV, TSV, xlsx, Parquet, MAT or MDF 4, and on different time grids. NaN, a
/// missing signal and a short run fail.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  adioss compare reference.csv tonight.parquet --tolerance 0.01+0.5% --time-tolerance 0.2
  adioss compare dyno.mf4 run.parquet --align speed --tolerance speed=2 --tolerance 1%")]
pub struct Args {
    /// The table to hold against
    reference: PathBuf,
    /// The table to check
    actual: PathBuf,
    /// A number in each signal's unit, a percentage of the reference's value, or both: 0.01+0.5%. With a name or a
    /// pattern in front, it is for those signals only; can be repeated
    #[arg(long, value_name = "[NAME=]X", allow_hyphen_values = true, required = true, value_parser = tolerance)]
    tolerance: Vec<(Option<String>, Tolerance)>,
    /// How early or late a curve may come
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = number_of("seconds"))]
    time_tolerance: f64,
    /// Adds this to the actual table's time. The reference's lead-in is then left out
    #[arg(long, value_name = "SECONDS", allow_hyphen_values = true, value_parser = seconds)]
    shift: Option<f64>,
    /// Finds that shift from one of the reference's signals
    #[arg(long, value_name = "SIGNAL", conflicts_with = "shift")]
    align: Option<String>,
    /// Only this stretch of the reference's time, in seconds: 20:600, 20: or :600
    #[arg(long, value_name = "FROM:TO", allow_hyphen_values = true, value_parser = window)]
    window: Option<Window>,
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

fn tolerance(text: &str) -> Result<(Option<String>, Tolerance), ToleranceError> {
    let (name, amount) =
        text.rsplit_once('=').map_or((None, text), |(name, amount)| (Some(name.trim().into()), amount));
    Ok((name, amount.parse()?))
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|seconds: &f64| seconds.is_finite())
        .ok_or("give a number of seconds, such as -12.5")
}

fn window(text: &str) -> Result<Window, &'static str> {
    let (from, to) = text.split_once(':').ok_or("write it as FROM:TO, in seconds; either may be left out")?;
    let end = |text: &str, open: f64| if text.trim().is_empty() { Ok(open) } else { seconds(text) };
    let window = Window { from: end(from, Window::ALL.from)?, to: end(to, Window::ALL.to)? };
    if window.from < window.to {
        Ok(window)
    } else {
        Err("it must end after it starts; write it as FROM:TO, in seconds")
    }
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    if let Some(name) = args.tolerance.iter().map(|(name, _)| name).duplicates().next() {
        let of = name.as_ref().map_or("without a name".into(), |name| format!("for `{name}`"));
        return Err(Stop::usage(format!("there is more than one --tolerance {of}; keep one")));
    }
    let request = Request {
        signals: args.signals.concat(),
        mapping: args.map.concat(),
        tolerances: args.tolerance.clone(),
        time_tolerance: args.time_tolerance,
        shift: args.shift.map(Shift::Given).or(args.align.clone().map(Shift::Aligned)).unwrap_or_default(),
        window: args.window.unwrap_or(Window::ALL),
    };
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
        |_| {
            let comparison = tables::compare(&sources, &request).map_err(Stop::usage)?;
            args.reporting.publish(comparison::report(&comparison))?;
            Ok(if comparison.failed().is_empty() { Exit::Answered } else { Exit::GateFailed })
        },
    )
}
