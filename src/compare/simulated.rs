//! What has to be seen of the tables of a user's own simulator, and holds for those of FMUs by construction.

use crate::campaign::Outcome;
use crate::words;
use crate::workflow::{Measure, Workflow};

/// Two runs may start or end this part of their length apart, as two solvers' last steps do.
const SLACK: f64 = 1e-3;

/// What is wrong with the table of `other`, unless it has every watched column, in the unit and over the time of
/// `reference`. A command that stops early may well leave a table and report success.
pub(super) fn flaw(workflow: &Workflow, [reference, other]: [&Outcome; 2]) -> Option<String> {
    let criteria = workflow.criteria(&other.run.scenario);
    let read = criteria.kpis.iter().flat_map(|kpi| kpi.expression.variables());
    let tubes: Vec<&String> = criteria.signals.iter().map(|tube| &tube.column).collect();
    let [old, new] = [reference, other].map(Outcome::headers);
    for name in read.chain(tubes.iter().copied()) {
        let [before, now] = [&old, &new].map(|headers| headers.iter().find(|header| header.name == *name));
        let Some(now) = now else {
            return Some(format!(
                "has no column `{name}` ({})",
                words::suggest(name, new.iter().map(|it| it.name.as_str()))
            ));
        };
        let [before, now] = [before.unwrap_or(now), now].map(|header| Measure::of_text(header.unit.clone()));
        if before.differs_from(&now) {
            return Some(format!("has `{name}` in {now}, and that of W0 in {before}; write it in one unit"));
        }
    }
    // Whatever reads the table next reports it if it is damaged.
    let columns = other.columns(&tubes).map(|table| table.columns).unwrap_or_default();
    if let Some(column) = columns.iter().find(|column| !column.numbers().iter().all(|value| value.is_finite())) {
        return Some(format!("has text, NaN or an empty cell in `{}`", column.name()));
    }
    let ([start, end], [own_start, own_end]) = (reference.span(), other.span());
    let is_near = |one: f64, other: f64| (one - other).abs() <= SLACK * (end - start);
    if is_near(start, own_start)
        && (is_near(end, own_end) || criteria.kpis.iter().any(|it| it.expression.reads_end_time()))
    {
        return None;
    }
    Some(format!(
        "goes from {own_start} to {own_end} s, and that of W0 from {start} to {end} s; if any length is right, add a KPI \
         such as `final(time)`"
    ))
}
