//! The report of `adioss compare`.

use super::chart::{Figure, Ink, Lines, Series};
use super::wording::{labelled, resolving};
use super::{Block, Cell, Check, Page, Report, ReportError, Section, Table, Tone};
use crate::compare::tables::{Comparison, Signal};
use crate::compare::tube::Curve;
use crate::table::Column;
use crate::words::with_unit;
use crate::words::{count, significant};

/// How many signals the terminal shows.
const SHOWN: usize = 12;

pub fn report(comparison: &Comparison) -> Result<Report, ReportError> {
    let mut worst_first: Vec<&Signal> = comparison.signals.iter().collect();
    worst_first.sort_by(|a, b| b.excess().total_cmp(&a.excess()));
    let failed = comparison.failed.len();
    let shown = if failed == 0 { worst_first.len() } else { failed }.min(SHOWN);

    let mut summary = vec![table(&worst_first[..shown]).into()];
    if shown < worst_first.len() && (failed == 0 || shown < failed) {
        summary.push(Block::Text(format!("These are the {shown} with the largest deviations. The report lists all.")));
    }
    let mut curves = Section::new("Curves");
    let [reference, actual] = &comparison.curves;
    for (wanted, column) in reference.columns.iter().zip(&actual.columns).skip(1) {
        curves.push(figure(comparison, wanted, column));
    }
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
        warnings: comparison.warnings.clone(),
        sections: vec![curves, others],
    };
    let check = |signal: &Signal| Check::new("compare", &signal.name, signal.passed, detail(signal));
    Report::new(comparison, page, comparison.signals.iter().map(check).collect())
}

fn headline(comparison: &Comparison) -> String {
    let (signals, tube) = (count(comparison.compared, "signal"), comparison.tube);
    let in_time = if tube.time > 0.0 { format!(" and {} s", tube.time) } else { String::new() };
    match comparison.failed.len() {
        0 => format!("Passed: {signals} within a tolerance of {}{in_time}.", tube.tolerance),
        failed => format!("Failed: {failed} of {signals} not within a tolerance of {}{in_time}.", tube.tolerance),
    }
}

fn table(signals: &[&Signal]) -> Table {
    let mut table = Table::new(["Signal", "Result", "Worst point"]);
    for signal in signals {
        let result = if signal.passed { Cell::badge("passed", Tone::Good) } else { Cell::badge("failed", Tone::Bad) };
        table.row([signal.name.as_str().into(), result, detail(signal).into()]);
    }
    table
}

fn detail(signal: &Signal) -> String {
    let Some(worst) = signal.worst else { return signal.reason.clone().unwrap_or_else(|| "the same text".into()) };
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

fn figure(comparison: &Comparison, wanted: &Column, column: &Column) -> Figure {
    let [time, actual_time] = comparison.curves.each_ref().map(|table| table.time());
    let values = wanted.numbers();
    let (low, high) = comparison.tube.bounds(Curve { time, values: &values });
    let series = vec![
        Series::band("tube", Ink::Blue, time, &low, &high),
        Series::line("reference", Ink::Blue, time, &values),
        Series::line("actual", Ink::Orange, actual_time, &column.numbers()),
    ];
    Lines::new("time [s]", labelled(wanted.name(), wanted.header.unit.as_deref()), series).figure(wanted.name())
}
