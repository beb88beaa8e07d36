//! The report of `adioss compare`.

use serde_json::{Value, json};

use super::chart::{Figure, Ink, Lines, Series};
use super::json::{FORMAT, object};
use super::wording::{differ, labelled, resolving, signed};
use super::{Block, Cell, JunitCase, Page, Report, ReportError, Section, Table, Tone};
use crate::compare::tables::{Found, SignalResult, TableComparison, Window};
use crate::compare::tube::Curve;
use crate::table::Signal;
use crate::words::{count, list, significant, some_of, with_unit};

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
    summary.splice(0..0, timing(comparison).map(Block::Text));
    let mut curves = Section::new("Curves");
    comparison.curves.iter().for_each(|signals| curves.push(figure(comparison, signals)));
    let others = Section { title: "Other signals".into(), blocks: vec![table(&worst_first[shown..]).into()] };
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
        "shift": comparison.shift,
        "window": comparison.window.map(|[_, window]| [window.from, window.to]),
        "compared": comparison.signals.len(),
        "failed": comparison.failed(),
        "signals": comparison.signals.iter().map(signal_json).collect::<Value>(),
        "warnings": page.warnings,
    });
    Report::new(&result, page, comparison.signals.iter().map(check).collect())
}

fn signal_json(signal @ SignalResult { name, unit, tube, found, residual }: &SignalResult) -> Value {
    let outcome = match found {
        _ if signal.passed() => "within",
        Found::Missing | Found::OutsideWindow => "missing",
        Found::NotFinite { .. } => "not-finite",
        Found::Short { .. } => "short",
        Found::Units { .. } => "units",
        _ => "outside",
    };
    let (passed, worst) = (signal.passed(), if let Found::Measured(worst) = found { Some(worst) } else { None });
    let entry = json!({"name": name, "unit": unit, "passed": passed, "outcome": outcome, "reason": reason(found), "worst": worst});
    let (rmse, bias) = residual.map(|residual| (residual.rmse, residual.bias)).unzip();
    object([entry, json!({"tolerance": tube.tolerance, "rmse": rmse, "bias": bias})], &[])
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

/// The shift, and what it or the window has left out.
fn timing(comparison: &TableComparison) -> Option<String> {
    let shift = comparison.shift.map(|shift| {
        let origin = comparison.aligned_by.as_ref().map(|name| format!(", at which {name} fits best"));
        let sign = if shift > 0.0 { "+" } else { "" };
        format!("The actual table's time is shifted by {sign}{shift} s{}.", origin.unwrap_or_default())
    });
    let left_out = comparison.window.filter(|[asked, window]| asked != window).map(|[asked, window]| {
        let parts = [Window { to: window.from, ..asked }, Window { from: window.to, ..asked }];
        let parts = parts.into_iter().filter(|part| part.length() > 0.0).map(|part| part.to_string());
        format!(" That leaves out {} of the reference.", list(parts))
    });
    let hint = comparison.signals.iter().find_map(|signal| match signal.found {
        Found::Short { reference, actual } if actual[0] < reference[1] && reference[0] < actual[1] => {
            let [from, to] = [reference[0].max(actual[0]), reference[1].min(actual[1])].map(|it| significant(it, 10));
            Some(format!(" To compare only what both tables cover, add --window {from}:{to}."))
        }
        _ => None,
    });
    Some(shift? + &left_out.unwrap_or_default() + &hint.unwrap_or_default())
}

fn headline(comparison: &TableComparison) -> String {
    let (signals, tubes) = (count(comparison.signals.len(), "signal"), comparison.signals.iter().map(|it| it.tube));
    let tube = tubes.clone().next().unwrap_or_default();
    let tolerance =
        if differ(tubes) { "their tolerances".into() } else { format!("a tolerance of {}", tube.tolerance) };
    let in_time = if tube.time > 0.0 { format!(" and {} s", tube.time) } else { String::new() };
    let window = comparison.window.map(|[_, window]| format!(", from {window}")).unwrap_or_default();
    match comparison.failed().len() {
        0 => format!("Passed: {signals} within {tolerance}{in_time}{window}."),
        failed => format!("Failed: {failed} of {signals} not within {tolerance}{in_time}{window}."),
    }
}

fn table(signals: &[&SignalResult]) -> Table {
    let mut table = Table::new(["Signal", "Result", "RMSE", "Bias", "Worst point"]);
    for signal in signals {
        let result = if signal.passed() { Cell::badge("passed", Tone::Good) } else { Cell::badge("failed", Tone::Bad) };
        let residual = signal.residual.map(|residual| [significant(residual.rmse, 3), signed(residual.bias)]);
        let [rmse, bias] = residual.map(|it| it.map(|it| with_unit(it, signal.unit.as_deref()))).unwrap_or_default();
        table.row([signal.name.as_str().into(), result, Cell::number(rmse), Cell::number(bias), detail(signal).into()]);
    }
    table.without_empty_columns()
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
        Found::OutsideWindow => "the reference has no sample of it in the window".into(),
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
    let tube = comparison.signals.iter().find(|signal| signal.name == wanted.name()).map(|signal| signal.tube);
    let (low, high) = tube.unwrap_or_default().bounds(Curve { time, values: &values });
    let series = vec![
        Series::band("tube", Ink::Blue, time, &low, &high),
        Series::line("reference", Ink::Blue, time, &values),
        Series::line("actual", Ink::Orange, &actual.time, &actual.column.numbers()),
    ];
    Lines::new("time [s]", labelled(wanted.name(), wanted.header.unit.as_deref()), series).figure(wanted.name())
}
