//! NoDyn: subtracts the replay from the switched run, so that no dynamics need to be modelled.

mod differences;
mod reading;
mod regression;

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

pub use reading::ReplayResult;
pub use regression::Regression;

use self::differences::{Differences, is_replayed};
use super::calibration::{self, DrawnSchedule, Uncalibrated};
use super::experiment::{Experiment, own_or_all, variable_of};
use super::{DetectError, Named, Options};
use crate::engine::ReplayKind;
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
    pub readings: BTreeMap<String, ReplayResult>,
    pub regression: Regression,
}

pub fn run(
    experiment: &Experiment,
    options: &Options,
    drawn: &Result<DrawnSchedule, Uncalibrated>,
    warnings: &mut Vec<String>,
) -> Result<Nodyn, DetectError> {
    let pairs: Vec<(Named, Named)> =
        experiment.runs.iter().filter_map(|run| Some((run.switched, run.replay?))).collect();
    check_replayed(experiment, &pairs, warnings)?;
    let regression = Regression::fit(experiment, &pairs, options.interactions)?;
    let differences = Differences::of(&pairs, &experiment.judged);
    let mut readings = reading::read(experiment, &pairs, &differences, options);

    let unclear: Vec<usize> = (0..readings.len()).filter(|&module| readings[module] == ReplayResult::Unclear).collect();
    match drawn {
        Ok(drawn) => {
            let test = |&module: &usize| {
                let residuals = differences.residuals(experiment, module);
                let p_value = calibration::p_value(drawn, module, &residuals, options.seed);
                (module, ReplayResult::Tested { p_value, significant: p_value <= calibration::level(unclear.len()) })
            };
            let tested: Vec<(usize, ReplayResult)> = unclear.par_iter().map(test).collect();
            tested.into_iter().for_each(|(module, reading)| readings[module] = reading);
        }
        Err(reason) if !unclear.is_empty() => warnings.push(format!(
            "NoDyn cannot judge {}: the replay differs in rows that noise or another module could explain, and {reason}",
            list(unclear.iter().map(|&module| &experiment.modules[module]))
        )),
        Err(_) => {}
    }

    let readings = experiment.modules.iter().cloned().zip(readings).collect();
    let p_values = regression.smallest_p_values(&experiment.modules);
    let published_rule = p_values.into_iter().filter(|(_, p)| *p < PUBLISHED_LEVEL).map(|(name, _)| name).collect();
    Ok(Nodyn { published_rule, replay: options.replay, readings, regression })
}

/// Refuses a replay that has no output of some module, which would otherwise look unchanged.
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
