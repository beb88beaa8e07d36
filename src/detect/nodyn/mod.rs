//! NoDyn: the switched run less its replay, which leaves no dynamics to model.

mod reading;
mod regression;

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

pub use reading::Reading;
pub use regression::Regression;

use super::algebra::{self, Matrix, column};
use super::calibration::{self, Layout, MOST_CONTEXT, Misfit, Uncalibrated};
use super::experiment::{Experiment, ROUNDING, numbers, own_or_all, standardised, variable_of};
use super::{DetectError, Evidence, Finding, Method, Named, Options};
use crate::engine::ReplayKind;
use crate::table::{Kind, largest_magnitude};
use crate::words::list;

/// The paper keeps every module that has a p-value below this.
pub const PUBLISHED_LEVEL: f64 = 0.1;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Nodyn {
    /// The modules that the paper's rule keeps.
    pub published_rule: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<ReplayKind>,
    /// What the replay shows of each module.
    pub readings: BTreeMap<String, Reading>,
    pub regression: Regression,
}

/// The switched runs less their replays, with a row for each step. Differences within rounding are zero.
struct Differences {
    names: Vec<String>,
    values: Matrix,
}

pub fn run(
    experiment: &Experiment,
    options: &Options,
    layout: &Result<Layout, Uncalibrated>,
    warnings: &mut Vec<String>,
) -> Result<Finding, DetectError> {
    let pairs: Vec<(Named, Named)> =
        experiment.runs.iter().filter_map(|run| Some((run.switched, run.replay?))).collect();
    check_replayed(experiment, &pairs, warnings)?;
    let regression = Regression::fit(experiment, &pairs, options.interactions)?;
    let differences = Differences::of(&pairs, &experiment.judged);
    let mut readings = reading::read(experiment, &pairs, &differences, options);

    let unclear: Vec<usize> = (0..readings.len()).filter(|&module| readings[module] == Reading::Unclear).collect();
    match layout {
        Ok(layout) => {
            let test = |&module: &usize| {
                let misfit = differences.misfit(experiment, module);
                let p_value = calibration::p_value(layout, module, &misfit, options.seed);
                (module, Reading::Tested { p_value, significant: p_value <= calibration::level(unclear.len()) })
            };
            let tested: Vec<(usize, Reading)> = unclear.par_iter().map(test).collect();
            tested.into_iter().for_each(|(module, reading)| readings[module] = reading);
        }
        Err(reason) if !unclear.is_empty() => warnings.push(format!(
            "NoDyn cannot judge {}: the replay differs in rows that noise or another module could explain, and {reason}",
            list(unclear.iter().map(|&module| &experiment.modules[module]))
        )),
        Err(_) => {}
    }

    let calibrated = !readings.contains(&Reading::Unclear);
    let readings: BTreeMap<String, Reading> = experiment.modules.iter().cloned().zip(readings).collect();
    let faulty = readings.iter().filter(|(_, reading)| reading.is_faulty()).map(|(name, _)| name.clone()).collect();
    let p_values: BTreeMap<String, f64> =
        experiment.modules.iter().enumerate().map(|(term, name)| (name.clone(), regression.smallest(term))).collect();
    let published_rule = p_values.iter().filter(|(_, p)| **p < PUBLISHED_LEVEL).map(|(name, _)| name.clone()).collect();
    let evidence = Evidence::Nodyn(Box::new(Nodyn { published_rule, replay: options.replay, readings, regression }));
    Ok(Finding { method: Method::Nodyn, faulty, calibrated, p_values, evidence })
}

fn is_replayed(pairs: &[(Named, Named)], name: &str) -> bool {
    pairs.iter().all(|(switched, replay)| switched.table.find(name).and(replay.table.find(name)).is_some())
}

/// Refuses a replay that says nothing of some module, whose silence would pass for innocence.
fn check_replayed(
    experiment: &Experiment,
    pairs: &[(Named, Named)],
    warnings: &mut Vec<String>,
) -> Result<(), DetectError> {
    for module in &experiment.modules {
        let names = own_or_all(module, &experiment.judged).into_iter().map(|index| &experiment.judged[index]);
        let (present, missing): (Vec<&String>, Vec<&String>) = names.partition(|name| is_replayed(pairs, name));
        let Some(name) = missing.first() else { continue };
        if present.is_empty() {
            let lacking = pairs.iter().find(|(_, replay)| replay.table.find(name).is_none()).unwrap_or(&pairs[0]);
            let problem = format!("`{name}` is missing: a replay needs the outputs of every switched module");
            return Err(DetectError::table(&lacking.1, problem));
        }
        if variable_of(module, name).is_some() {
            let missing = list(missing.iter().map(|name| format!("`{name}`")));
            warnings.push(format!("the replay lacks {missing}, so NoDyn judges {module} on its other outputs"));
        }
    }
    Ok(())
}

impl Differences {
    /// Takes those of `names` that were replayed. Where a text differs, the difference is 1.
    fn of(pairs: &[(Named, Named)], names: &[String]) -> Self {
        let names: Vec<String> = names.iter().filter(|name| is_replayed(pairs, name)).cloned().collect();
        let steps = pairs.iter().map(|(switched, _)| switched.table.rows() - 1).sum();
        let mut cells = Vec::with_capacity(steps * names.len());
        for name in &names {
            for (switched, replay) in pairs {
                let (ours, theirs) = (numbers(switched.table, name), numbers(replay.table, name));
                let kind = switched.table.find(name).map_or(Kind::Real, |column| column.header.kind);
                let rounding = if kind == Kind::Real { ROUNDING * largest_magnitude(&theirs) } else { 0.0 };
                cells.extend(ours.iter().zip(&*theirs).skip(1).map(|(ours, theirs)| match ours - theirs {
                    difference if difference.abs() <= rounding => 0.0,
                    _ if kind == Kind::Text => 1.0,
                    difference => difference,
                }));
            }
        }
        Self { values: Matrix::from_vec(steps, names.len(), cells), names }
    }

    /// For each step, whether any of these columns differs.
    fn any(&self, columns: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut differs = vec![false; self.values.nrows()];
        for values in columns.into_iter().map(|index| column(&self.values, index)) {
            differs.iter_mut().zip(values).for_each(|(differs, value)| *differs |= *value != 0.0);
        }
        differs
    }

    fn misfit(&self, experiment: &Experiment, module: usize) -> Misfit {
        let own = own_or_all(&experiment.modules[module], &self.names);
        let signals = own.iter().map(|&index| &self.names[index]).filter(|name| experiment.signals.contains(name));
        let context: Vec<String> = signals.chain(&experiment.imposed).take(MOST_CONTEXT).cloned().collect();
        let scales = experiment.scales(&context);
        let parts = experiment.runs.iter().map(|run| standardised(run.switched.table, &context, &scales).remove_row(0));
        Misfit { errors: self.values.select_columns(&own), context: algebra::stack(parts.collect()) }
    }
}
