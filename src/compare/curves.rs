//! W0's and W1's curves for the plots, thinned while they are read.

use indexmap::IndexSet;

use super::pair::Pair;
use super::replay::Replayed;
use super::rows::SideBySide;
use crate::campaign::Outcome;
pub use crate::table::Trace;
use crate::table::native::NativeError;
use crate::table::{INPUTS, Kind, Thinner};
use crate::workflow::Workflow;

/// The most points of a curve.
const POINTS: usize = 4000;
/// How many of a module's differing outputs are plotted.
const OUTPUTS: usize = 2;

/// One signal of one scenario in W0 and W1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlottedSignal {
    pub scenario: String,
    pub name: String,
    pub unit: Option<String>,
    pub reference: Trace,
    pub updated: Trace,
    /// Updated minus reference, taken before thinning.
    pub difference: Trace,
}

/// For each pair that could be compared: the outputs under the KPIs and tubes, then those in which `replays` first
/// differ.
pub fn plotted_signals(
    workflow: &Workflow,
    pairs: &[Pair],
    replays: &[&Replayed],
) -> Result<Vec<PlottedSignal>, NativeError> {
    let mut plotted = Vec::new();
    for pair in pairs.iter().filter(|pair| pair.is(|result| !result.is_combined)) {
        let mut columns = workflow.watched_columns();
        columns.retain(|column| !column.starts_with(INPUTS));
        for replay in replays.iter().filter(|replay| replay.scenario == pair.scenario()) {
            columns.extend(replay.behaviour.outputs.iter().take(OUTPUTS).map(|output| output.name.clone()));
        }
        plotted.extend(curves(&pair.reference, &pair.updated, &columns)?);
    }
    Ok(plotted)
}

/// Those of `columns` that both runs have as numbers. The difference is taken at the times that both have.
fn curves(reference: &Outcome, updated: &Outcome, columns: &[String]) -> Result<Vec<PlottedSignal>, NativeError> {
    let (headers, columns) = (reference.headers(), columns.iter().map(String::as_str).collect::<IndexSet<_>>());
    let (mut rows_of_both, mut shared) = SideBySide::open([reference, updated], |name| columns.contains(name))?;
    shared.retain(|column| headers[column.positions[0]].kind != Kind::Text);
    shared.sort_by_cached_key(|column| columns.get_index_of(column.name.as_str()));
    let mut differences = vec![Thinner::new(reference.rows.min(updated.rows), POINTS); shared.len()];
    while let Some(rows) = rows_of_both.advance()? {
        for (column, thinner) in shared.iter().zip(&mut differences) {
            let [reference, updated] = column.numbers(rows);
            thinner.push(rows[0][0], updated - reference);
        }
    }
    let positions = |table: usize| shared.iter().map(|column| column.positions[table]).collect::<Vec<_>>();
    let traces = traces(reference, &positions(0))?.into_iter().zip(traces(updated, &positions(1))?);
    let curves = shared.iter().zip(traces).zip(differences).map(|((column, traces), difference)| PlottedSignal {
        scenario: updated.run.scenario.clone(),
        name: column.name.clone(),
        unit: headers[column.positions[0]].unit.clone(),
        reference: traces.0,
        updated: traces.1,
        difference: difference.finish(),
    });
    Ok(curves.collect())
}

fn traces(outcome: &Outcome, positions: &[usize]) -> Result<Vec<Trace>, NativeError> {
    let mut reader = outcome.reader()?;
    let mut thinners = vec![Thinner::new(outcome.rows, POINTS); positions.len()];
    while reader.advance()? {
        for (&position, thinner) in positions.iter().zip(&mut thinners) {
            thinner.push(reader.row()[0], reader.headers()[position].kind.number(reader.row()[position]));
        }
    }
    Ok(thinners.into_iter().map(Thinner::finish).collect())
}
