//! Whether the difference between two runs shows again between two others.

use super::distance::{Metric, in_tolerances};
use super::tube::{Curve, Fit, Tube};
use crate::campaign::Outcome;
use crate::error::StudyError;
use crate::table::Table;
use crate::workflow::Signal;

/// What a second pair of runs shows of a first pair's difference, in one KPI or tube.
#[derive(Clone, Copy, Debug, Default)]
pub struct Repetition {
    /// In tolerances: the KPI's change, or the tube's excess at the time and in the direction of the first pair's worst.
    pub change: f64,
    /// How far the two pairs' differences lie apart in the signals under it, as a part of the first pair's.
    pub curves: f64,
}

/// [`Repetition::curves`] of one signal, from its values in the four runs. `None` if it is the same within each pair.
pub fn curves_apart(rows: impl Iterator<Item = [f64; 4]>) -> Option<f64> {
    let (first, apart) = rows.fold((0.0, 0.0), |(first, apart), [low, high, other_low, other_high]| {
        (first + (high - low).abs(), apart + (other_high - other_low - (high - low)).abs())
    });
    (first > 0.0 || apart > 0.0).then(|| apart / first)
}

impl Metric<'_> {
    /// For each KPI and then each tube. `runs` are the first pair and the second, and `changes` the second's in the KPIs.
    pub fn repetitions(&self, runs: [&Outcome; 4], changes: &[f64]) -> Result<Vec<Repetition>, StudyError> {
        let criteria = self.workflow.criteria(&runs[0].run.scenario);
        let mut repetitions = Vec::new();
        for (kpi, &change) in criteria.kpis.iter().zip(changes) {
            let (columns, mut curves) = (kpi.expression.variables(), None::<f64>);
            for part in 0..runs[0].parts().len() {
                let tables = tables(runs.map(|run| &run.parts()[part]), columns)?;
                curves = columns.iter().filter_map(|column| apart(&tables, column)).chain(curves).reduce(f64::max);
            }
            repetitions.push(Repetition { change, curves: curves.unwrap_or(f64::INFINITY) });
        }
        for signal in &criteria.signals {
            let tables = tables(runs, std::slice::from_ref(&signal.column))?;
            let (change, curves) = (excess_at_worst(signal, &tables), apart(&tables, &signal.column));
            repetitions.push(Repetition { change: change.unwrap_or(0.0), curves: curves.unwrap_or(f64::INFINITY) });
        }
        Ok(repetitions)
    }
}

fn tables(runs: [&Outcome; 4], columns: &[String]) -> Result<[Table; 4], StudyError> {
    let [first, second, third, fourth] = runs.map(|run| run.columns(columns));
    Ok([first?, second?, third?, fourth?])
}

/// At the first run's times.
fn apart(tables: &[Table; 4], column: &str) -> Option<f64> {
    let [Some(a), Some(b), Some(c), Some(d)] = tables.each_ref().map(|table| table.numbers(column)) else {
        return Some(f64::INFINITY);
    };
    let (values, mut rows) = ([a, b, c, d], [0; 4]);
    curves_apart(tables[0].time().iter().map(|time| {
        [0, 1, 2, 3].map(|at| {
            while tables[at].time().get(rows[at] + 1).is_some_and(|next| next <= time) {
                rows[at] += 1;
            }
            values[at][rows[at]]
        })
    }))
}

fn excess_at_worst(signal: &Signal, tables: &[Table; 4]) -> Option<f64> {
    let [a, b, c, d] = tables.each_ref().map(|table| table.numbers(&signal.column));
    let values = [a?, b?, c?, d?];
    let curves = [0, 1, 2, 3].map(|at| Curve { time: tables[at].time(), values: &values[at] });
    let tube = Tube { tolerance: signal.tolerance, time: signal.time };
    let Fit::Measured(worst) = tube.check_as_far_as_it_goes(curves[0], curves[1]) else {
        // One run ends far too early, and the question is whether it does so again.
        let again = tube.check_as_far_as_it_goes(curves[2], curves[3]);
        return (!matches!(again, Fit::Measured(_))).then(|| in_tolerances(1.0, 0.0));
    };
    let distance = |[low, high]: [Curve; 2]| {
        let actual = high.at(worst.time);
        let [from, to] = [worst.time - signal.time, worst.time + signal.time];
        let within = low.time.iter().zip(low.values).filter(|(time, _)| (from..=to).contains(time));
        let near = within.map(|(_, value)| *value).chain([low.at(from), low.at(to)]);
        let [least, most] = near.fold([f64::MAX, f64::MIN], |[least, most], it| [least.min(it), most.max(it)]);
        actual - actual.max(least).min(most)
    };
    // A curve can also be at fault for lacking what the reference has, so the roles are tried both ways.
    let both_ways = |low: usize| [distance([curves[low], curves[low + 1]]), distance([curves[low + 1], curves[low]])];
    let (first, second) = (both_ways(0), both_ways(2));
    let way = usize::from(first[1].abs() > first[0].abs());
    Some(worst.excess.min(in_tolerances(1.0, 0.0)) * second[way] / first[way]).filter(|excess| excess.is_finite())
}
