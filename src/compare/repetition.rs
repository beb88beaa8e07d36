//! Whether the difference between two runs shows again between two others.

use std::collections::HashMap;

use itertools::Itertools;

use super::distance::{Metric, in_tolerances};
use super::tube::{Curve, Fit, Tube};
use crate::campaign::Outcome;
use crate::error::StudyError;
use crate::table::Table;
use crate::workflow::{Criteria, Signal};

/// Long tables are read a few columns at a time, but no more often than this.
const MOST_READINGS: usize = 8;
const CELLS_AT_ONCE: usize = 1 << 18;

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
        let Criteria { kpis, signals } = self.workflow.criteria(&runs[0].run.scenario);
        let tubes: HashMap<&String, &Signal> = signals.iter().map(|signal| (&signal.column, signal)).collect();
        let read = kpis.iter().flat_map(|kpi| kpi.expression.variables());
        let columns = read.chain(signals.iter().map(|signal| &signal.column)).unique().collect_vec();
        let (mut aparts, mut excesses) = (HashMap::<&String, f64>::new(), HashMap::new());
        let at_once = columns.len().div_ceil(MOST_READINGS).max(CELLS_AT_ONCE / (runs[0].rows as usize + 1)).max(1);
        for (part, columns) in (0..runs[0].parts().len()).cartesian_product(columns.chunks(at_once)) {
            let tables: Vec<Table> = runs.iter().map(|run| run.parts()[part].columns(columns)).try_collect()?;
            let by_name = tables.iter().map(Table::by_name).collect_vec();
            for &column in columns {
                let values: Option<Vec<_>> = by_name.iter().map(|it| Some(it.get(&**column)?.numbers())).collect();
                let curves =
                    values.as_ref().map(|it| [0, 1, 2, 3].map(|at| Curve { time: tables[at].time(), values: &it[at] }));
                if let Some(apart) = curves.map_or(Some(f64::INFINITY), apart) {
                    aparts.entry(column).and_modify(|most| *most = most.max(apart)).or_insert(apart);
                }
                excesses
                    .insert(column, tubes.get(column).zip(curves).and_then(|(it, curves)| excess_at_worst(it, curves)));
            }
        }
        let repetition = |columns: &[String], change| {
            let curves = columns.iter().filter_map(|column| aparts.get(column).copied()).reduce(f64::max);
            Repetition { change, curves: curves.unwrap_or(f64::INFINITY) }
        };
        let of_tube =
            |Signal { column, .. }: &Signal| repetition(std::slice::from_ref(column), excesses[column].unwrap_or(0.0));
        let of_kpis = kpis.iter().zip(changes).map(|(kpi, &change)| repetition(kpi.expression.variables(), change));
        Ok(of_kpis.chain(signals.iter().map(of_tube)).collect())
    }
}

/// At the first run's times.
fn apart(curves: [Curve; 4]) -> Option<f64> {
    let mut rows = [0; 4];
    curves_apart(curves[0].time.iter().map(|time| {
        [0, 1, 2, 3].map(|at| {
            while curves[at].time.get(rows[at] + 1).is_some_and(|next| next <= time) {
                rows[at] += 1;
            }
            curves[at].values[rows[at]]
        })
    }))
}

fn excess_at_worst(signal: &Signal, curves: [Curve; 4]) -> Option<f64> {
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
