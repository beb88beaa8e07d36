//! The report of `adioss compare`.

use serde_json::{Value, json};

use super::chart::{Figure, Ink, Lines, Series};
use super::json::{FORMAT, object};
use super::wording::{labelled, resolving};
use super::{Block, Cell, JunitCase, Page, Report, ReportError, Section, Table, Tone};
use crate::compare::tables::{Found, SignalResult, TableComparison};
use crate::compare::tube::Curve;
use crate::table::Signal;
use crate::words::{count, significant, some_of, with_unit};

/// How many signals the terminal shows.
const SHOWN: usize = 12;

pub fn report(comparison: &TableComparison) -> Result<Report, ReportError> {
    let mut worst_first: Vec<&SignalResult> = comparison.signals.iter().collect();
    worst_first.sort_by(|a, b| b.excess().total_cmp(&a.excess()));
    let failed = comparison.failed().len();
    let shown = if failed == 0 { worst_first.len() } else { failed }.min(SHOWN);

    let mut summary = vec![table(&worst_first[..shown]).into()];
    if shown < worst_first.len() && (failed == 0 || shown < failed) {
        summary.push(Block::Text(format!("These are the {shown} with the largest deviations. The report lists all.")));
    }
    let mut curves = Section::new("Curves");
    comparison.curves.iter().for_each(|signals| curves.push(figure(comparison, signals)));
    let mut others = Section::new("Other signals");
    if shown < worst_first.len() {
        others.push(table(&worst_first[shown..]));
    }
    let page = Page {
        title: "Comparison".into(),
        subject: format!("{} against {}", comparison.actual, comparison.reference),
        verdict: if failed == 0 { "Passed" } else { "Failed" }.into(),
        tone: if failed == 0 { Tone::Good } else { Tone::Bad },
        headline: headline(comparison),
        summary,
        warnings: warnings(comparison),
        sections: vec![curves, others],
    };
    let check = |signal: &SignalResult| JunitCase::new("compare", &signal.name, signal.passed(), detail(signal));
    let result = json!({
        "format": FORMAT,
        "verdict": if failed == 0 { "passed" } else { "failed" },
        "reference": comparison.reference,
        "actual": comparison.actual,
        "tube": comparison.tube,
        "compared": comparison.signals.len(),
        "failed": comparison.failed(),
        "signals": comparison.signals.iter().map(signal_json).collect::<Value>(),
        "warnings": page.warnings,
    });
    Report::new(&result, page, comparison.signals.iter().map(check).collect())
}

fn signal_json(signal @ SignalResult { name, unit, found }: &SignalResult) -> Value {
    let outcome = match found {
        _ if signal.passed() => "within",
        Found::Missing => "missing",
        Found::NotFinite { .. } => "not-finite",
        Found::Short { .. } => "short",
        Found::Units { .. } => "units",
        _ => "outside",
    };
    let (passed, worst) = (signal.passed(), if let Found::Measured(worst) = found { Some(worst) } else { None });
    let entry = json!({"name": name, "unit": unit, "passed": passed, "outcome": outcome, "reason": reason(found), "worst": worst});
    object([entry], &[])
}

fn warnings(comparison: &TableComparison) -> Vec<String> {
    let names = some_of(comparison.uncompared.iter().map(|name| format!("`{name}`")), 5);
    let uncompared = (!names.is_empty()).then(|| format!("not compared, for want of a reference: {names}"));
    let names = some_of(comparison.remarks.iter().map(|name| format!("`{name}`")), 5);
    let remarks = (!names.is_empty()).then(|| format!("not compared, as text in MDF and MAT is not read: {names}"));
    let span = |([start, stop], names): &([f64; 2], Vec<String>)| {
        let quoted = some_of(names.iter().map(|name| format!("`{name}`")), 5);
        let of = if names.len() == comparison.signals.len() { String::new() } else { format!(" of {quoted}") };
        format!("only {start} s to {stop} s{of} were compared: the reference has no more")
    };
    uncompared.into_iter().chain(remarks).chain(comparison.shorter_reference.iter().map(span)).collect()
}

fn headline(comparison: &TableComparison) -> String {
    let (signals, tube) = (count(comparison.signals.len(), "signal"), comparison.tube);
    let in_time = if tube.time > 0.0 { format!(" and {} s", tube.time) } else { String::new() };
    match comparison.failed().len() {
        0 => format!("Passed: {signals} within a tolerance of {}{in_time}.", tube.tolerance),
        failed => format!("Failed: {failed} of {signals} not within a tolerance of {}{in_time}.", tube.tolerance),
    }
}

fn table(signals: &[&SignalResult]) -> Table {
    let mut table = Table::new(["Signal", "Result", "Worst point"]);
    for signal in signals {
        let result = if signal.passed() { Cell::badge("passed", Tone::Good) } else { Cell::badge("failed", Tone::Bad) };
        table.row([signal.name.as_str().into(), result, detail(signal).into()]);
    }
    table
}

/// What was found, unless there is a worst point to say so.
fn reason(found: &Found) -> Option<String> {
    let span = |[from, to]: [f64; 2]| format!("{} to {} s", significant(from, 10), significant(to, 10));
    Some(match found {
        Found::Measured(_) | Found::SameText => return None,
        Found::OtherValue { time, reference, actual } => {
            format!("it is {actual} at {time} s, and the reference is {reference}")
        }
        Found::Missing => "the actual table has no such column".into(),
        Found::NotFinite { in_reference, time } => {
            let table = if *in_reference { "reference" } else { "actual table" };
            format!("the {table} has NaN, an infinity or an empty cell at {time} s")
        }
        Found::Short { reference, actual } => {
            format!("the actual table covers only {} of {}", span(*actual), span(*reference))
        }
        Found::Units { reference, actual, error } => {
            let cause = error.as_deref().unwrap_or("no conversion is known");
            format!("it is in {actual} and the reference in {reference}: {cause}")
        }
    })
}

fn detail(signal: &SignalResult) -> String {
    let Found::Measured(worst) = signal.found else { return reason(&signal.found).unwrap_or("the same text".into()) };
    let in_unit = |number: String| with_unit(number, signal.unit.as_deref());
    let (off, limit) = ((worst.actual - worst.reference).abs(), in_unit(significant(worst.limit, 3)));
    if off == 0.0 {
        return format!("no deviation, limit {limit}");
    }
    let [actual, reference] = [worst.actual, worst.reference].map(|value| resolving(value, off));
    let since = worst.first_outside.filter(|&first| first != worst.time);
    format!(
        "{actual} against {reference} at {} s: off by {}, limit {limit}{}",
        significant(worst.time, 10),
        in_unit(significant(off, 3)),
        since.map(|first| format!("; first outside at {} s", significant(first, 10))).unwrap_or_default(),
    )
}

fn figure(comparison: &TableComparison, [reference, actual]: &[Signal; 2]) -> Figure {
    let (time, wanted) = (&*reference.time, &reference.column);
    let values = wanted.numbers();
    let (low, high) = comparison.tube.bounds(Curve { time, values: &values });
    let series = vec![
        Series::band("tube", Ink::Blue, time, &low, &high),
        Series::line("reference", Ink::Blue, time, &values),
        Series::line("actual", Ink::Orange, &actual.time, &actual.column.numbers()),
    ];
    Lines::new("time [s]", labelled(wanted.name(), wanted.header.unit.as_deref()), series).figure(wanted.name())
}
