//! MixED-DMD: linear dynamics, with a corrective matrix for each module of a subset and for each of their interactions.

mod embedding;
mod fitter;
mod model;
mod ranking;
mod reference;
mod selection;
mod significance;
mod solve;
mod steps;

use serde::Serialize;

pub use embedding::Embedding;
pub use model::{Prediction, Transition};
pub use ranking::Candidate;
pub use reference::Dmdc;

use super::calibration::{DrawnSchedule, Uncalibrated};
use super::experiment::Experiment;
use super::{DetectError, Norm, Options};
use embedding::Space;
use selection::{Correlations, MAX_SIGNALS};
use steps::Steps;

/// The share of its variance that a signal must add to be modelled.
const MIN_UNEXPLAINED_FOR_RANKING: f64 = 1e-4;
/// Plain least squares tolerates less collinearity than a penalised fit does.
const MIN_UNEXPLAINED_FOR_DMDC: f64 = 1e-2;
/// Choosing among more signals would take minutes.
const MAX_CANDIDATES: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MixedDmd {
    /// Every subset, best first.
    pub ranking: Vec<Candidate>,
    pub norm: Norm,
    /// The signals that were modelled or embedded.
    pub signals: Vec<String>,
    /// The signals that the others nearly determine.
    pub redundant: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub embedding: Option<Embedding>,
    /// The best subset's matrices.
    pub matrices: Vec<Transition>,
    /// How well the best subset's model predicts the switched runs.
    pub predictions: Vec<Prediction>,
    /// By what share the fast solver's score exceeded Clarabel's, on a part of the best subset's program.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub solver_gap: Option<f64>,
    pub dmdc: Dmdc,
}

/// The ranking, and each tested module's position and p-value.
pub fn run(
    experiment: &Experiment,
    options: &Options,
    drawn: &Result<DrawnSchedule, Uncalibrated>,
    warnings: &mut Vec<String>,
) -> Result<(MixedDmd, Vec<(usize, f64)>), DetectError> {
    let candidates = experiment.signals.len();
    if !(1..=MAX_CANDIDATES).contains(&candidates) {
        let need = format!("1 to {MAX_CANDIDATES} numeric signals that vary");
        return Err(DetectError::Request(format!(
            "MixED-DMD needs {need}, not {candidates}: choose them with --signals"
        )));
    }
    let subsets = ranking::subsets(experiment.modules.len(), &options.sizes)?;
    steps::check_spacing(experiment, warnings);
    let correlations = Correlations::of(experiment);
    let terms = 1 << subsets.iter().map(Vec::len).max().unwrap_or(0);
    let affordable = (experiment.steps() / (2 * terms)).saturating_sub(experiment.imposed.len());
    let signals = match experiment.chosen {
        true => experiment.signals.clone(),
        false => correlations.least_correlated(MIN_UNEXPLAINED_FOR_RANKING, affordable.clamp(1, MAX_SIGNALS)),
    };
    let (space, embedding) = Space::new(experiment, &signals, options, warnings)?;
    if space.names.len() > affordable {
        let needed = 2 * terms * (space.names.len() + experiment.imposed.len());
        let problem =
            format!("too few rows for MixED-DMD, which needs {needed}: choose fewer signals or smaller subsets");
        return Err(DetectError::table(&experiment.runs[0].switched, problem));
    }
    let ranked = ranking::rank(&Steps::of(experiment, &space), &space, &subsets, options, warnings)?;
    let independent = correlations.least_correlated(MIN_UNEXPLAINED_FOR_DMDC, affordable.min(MAX_SIGNALS));
    let dmdc = Dmdc::fit(experiment, &independent)?;

    let tests = match drawn {
        _ if !options.calibrate => Vec::new(),
        Ok(drawn) => significance::test(experiment, &space, drawn, options.seed)?,
        Err(reason) => {
            warnings.push(format!("MixED-DMD gives its ranking but cannot be calibrated, because {reason}"));
            Vec::new()
        }
    };
    let evidence = MixedDmd {
        ranking: ranked.candidates,
        norm: options.norm,
        redundant: experiment.signals.iter().filter(|name| !signals.contains(name)).cloned().collect(),
        signals,
        embedding,
        matrices: ranked.matrices,
        predictions: ranked.predictions,
        solver_gap: ranked.solver_gap,
        dmdc,
    };
    Ok((evidence, tests))
}
