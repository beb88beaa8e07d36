//! Reads a run's stored table in constant memory: into a user's file, or into KPIs.

use std::path::Path;

use crate::campaign::Outcome;
use crate::error::StudyError;
use crate::table::{Header, Writer};
use crate::workflow::Kpi;
use crate::workflow::kpi::EvaluationError;

/// Which of a switched run's two tables.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Run,
    Replay,
}

/// The value of a KPI, or why it has none.
pub type KpiValue = Result<f64, EvaluationError>;

/// Writes tables and evaluates KPIs in one pass over the rows.
pub fn scan(outcome: &Outcome, tables: &[(Part, &Path)], kpis: &[Kpi]) -> Result<Vec<KpiValue>, StudyError> {
    let mut reader = outcome.reader()?;
    let mut evaluators: Vec<_> = kpis.iter().map(|kpi| kpi.expression.evaluator(reader.headers())).collect();
    let (mut writers, mut picked) = (Vec::new(), Vec::new());
    for (part, path) in tables {
        let (positions, headers): (Vec<usize>, Vec<Header>) = outcome.view(*part == Part::Replay).into_iter().unzip();
        writers.push((positions, Writer::create(path, &headers)?));
    }
    while reader.advance()? {
        let row = reader.row();
        evaluators.iter_mut().flatten().for_each(|evaluator| evaluator.row(row));
        for (positions, writer) in &mut writers {
            if positions.len() == row.len() {
                writer.row(row, reader.texts())?;
            } else {
                picked.clear();
                picked.extend(positions.iter().map(|&position| row[position]));
                writer.row(&picked, reader.texts())?;
            }
        }
    }
    writers.into_iter().try_for_each(|(_, writer)| writer.finish())?;
    Ok(evaluators.into_iter().map(|evaluator| evaluator?.finish()).collect())
}
