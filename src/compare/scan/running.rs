//! How the differences in a scenario's KPIs build up between W0 and other runs.

use crate::campaign::Outcome;
use crate::error::StudyError;
use crate::workflow::Kpi;
use crate::workflow::kpi::{Evaluator, Running};

/// W0's KPIs at each of some times.
pub struct Buildup<'a> {
    kpis: &'a [Kpi],
    times: &'a [f64],
    reference: Vec<(Running, Evaluator)>,
}

impl<'a> Buildup<'a> {
    /// `times` ascend, and the last is at or after the end of every run. The scenario is no combined one.
    pub fn of(reference: &Outcome, kpis: &'a [Kpi], times: &'a [f64]) -> Result<Self, StudyError> {
        Ok(Self { kpis, times, reference: read(reference, kpis, times)? })
    }

    /// For each KPI and time, the part of its difference from W0 that has arisen by then.
    pub fn gaps(&self, other: &Outcome) -> Result<Vec<Vec<f64>>, StudyError> {
        let both = read(other, self.kpis, self.times)?.into_iter().zip(&self.reference);
        Ok(both.map(|((own, _), (reference, evaluator))| own.gaps(reference, evaluator)).collect())
    }
}

fn read(outcome: &Outcome, kpis: &[Kpi], times: &[f64]) -> Result<Vec<(Running, Evaluator)>, StudyError> {
    let (mut reader, mut evaluators) = (outcome.reader()?, super::Evaluators::new(outcome, kpis));
    let mut running: Vec<(Running, &mut Evaluator)> =
        evaluators.of_part(0).into_iter().map(|it| (Running::default(), it)).collect();
    let (mut times, slack) = (times.iter().peekable(), 1e-6 * outcome.run.grid.length(1));
    // Of a simulator, whose runs have their rows at different times.
    let mut last: Vec<f64> = Vec::new();
    while reader.advance()? {
        let row = reader.row();
        // The last time is kept for the end, wherever rounding puts that.
        while times.len() > 1
            && let Some(time) = times.next_if(|time| **time + slack < row[0])
        {
            let part = last.first().map(|before| (time - before) / (row[0] - before)).filter(|part| *part > 0.0);
            for (running, evaluator) in &mut running {
                let Some(part) = part else {
                    running.note(evaluator);
                    continue;
                };
                let mut further = evaluator.clone();
                further.row(&last.iter().zip(row).map(|(from, to)| from + (to - from) * part).collect::<Vec<_>>());
                running.note(&further);
            }
        }
        running.iter_mut().for_each(|(_, evaluator)| evaluator.row(row));
        if outcome.run.invocation.is_some() {
            row.clone_into(&mut last);
        }
    }
    times.for_each(|_| running.iter_mut().for_each(|(running, evaluator)| running.note(evaluator)));
    Ok(running.into_iter().map(|(running, evaluator)| (running, evaluator.clone())).collect())
}
