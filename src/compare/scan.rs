//! Reads a run's stored table in constant memory: into a user's file, into KPIs, or into curves.

mod plot;
mod runaway;
mod running;

use std::path::Path;

pub use self::plot::{Chart, Plot, columns, runaways};
pub use self::runaway::Runaway;
pub use self::running::Buildup;
use crate::campaign::Outcome;
use crate::error::StudyError;
use crate::table::{Header, Writer, owner};
use crate::workflow::Kpi;
use crate::workflow::kpi::{EvaluationError, Evaluator};

/// Which of a switched run's two tables.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Run,
    Replay,
}

/// The value of a KPI, or why it has none.
pub type KpiValue = Result<f64, EvaluationError>;

/// Works KPIs out from the rows of a run's parts.
#[derive(Clone)]
pub(super) struct Evaluators<'a> {
    kpis: &'a [Kpi],
    /// For each KPI, one for each of its terms.
    terms: Vec<Result<Vec<Evaluator>, EvaluationError>>,
}

impl<'a> Evaluators<'a> {
    pub fn new(outcome: &Outcome, kpis: &'a [Kpi]) -> Self {
        let by_name = |part: &Outcome| part.headers().into_iter().map(|it| (it.name.clone(), it)).collect();
        let headers: Vec<_> = outcome.parts().iter().map(by_name).collect();
        let terms = |kpi: &Kpi| {
            kpi.expression
                .terms()
                .into_iter()
                .zip(&kpi.parts)
                .map(|(term, &part)| {
                    let run = &outcome.parts()[part].run;
                    let mut evaluator = term.evaluator(&headers[part], |column| run.rows_per_step(owner(column)))?;
                    evaluator.is_uneven = run.invocation.is_some();
                    Ok(evaluator)
                })
                .collect()
        };
        Self { kpis, terms: kpis.iter().map(terms).collect() }
    }

    /// Those that take the rows of this part.
    pub fn of_part(&mut self, part: usize) -> Vec<&mut Evaluator> {
        let terms =
            self.terms.iter_mut().zip(self.kpis).flat_map(|(terms, kpi)| terms.iter_mut().flatten().zip(&kpi.parts));
        terms.filter(|(_, own)| **own == part).map(|(term, _)| term).collect()
    }

    pub fn finish(self) -> Vec<KpiValue> {
        self.terms.into_iter().zip(self.kpis).map(|(terms, kpi)| kpi.expression.combine(&terms?)).collect()
    }
}

/// Writes tables and evaluates KPIs in one pass over the rows. A combined run has no table to write.
pub fn scan(outcome: &Outcome, tables: &[(Part, &Path)], kpis: &[Kpi]) -> Result<Vec<KpiValue>, StudyError> {
    let mut evaluators = Evaluators::new(outcome, kpis);
    for (number, part) in outcome.parts().iter().enumerate() {
        scan_part(part, if outcome.members.is_empty() { tables } else { &[] }, evaluators.of_part(number))?;
    }
    Ok(evaluators.finish())
}

fn scan_part(
    outcome: &Outcome,
    tables: &[(Part, &Path)],
    mut evaluators: Vec<&mut Evaluator>,
) -> Result<(), StudyError> {
    if tables.is_empty() && evaluators.is_empty() {
        return Ok(());
    }
    let mut reader = outcome.reader()?;
    let (mut writers, mut picked) = (Vec::new(), Vec::new());
    for (part, path) in tables {
        let (positions, headers): (Vec<usize>, Vec<Header>) =
            outcome.view(*part == Part::Replay).into_iter().filter(|(_, header)| outcome.run.shows(header)).unzip();
        writers.push((positions, Writer::create(path, &headers)?));
    }
    while reader.advance()? {
        let row = reader.row();
        evaluators.iter_mut().for_each(|evaluator| evaluator.row(row));
        for (positions, writer) in &mut writers {
            if positions.len() == row.len() {
                writer.row(row, &*reader.texts(row)?)?;
            } else {
                picked.clear();
                picked.extend(positions.iter().map(|&position| row[position]));
                writer.row(&picked, &*reader.texts(&picked)?)?;
            }
        }
    }
    Ok(writers.into_iter().try_for_each(|(_, writer)| writer.finish())?)
}
