//! The detectors: tables in, findings out.

mod algebra;
mod autoencoder;
mod calibration;
mod dmd;
mod error;
mod experiment;
mod finding;
mod nodyn;
mod options;
mod wiring;
mod wiring_test;

pub use calibration::{SIGNIFICANCE, level};
pub use dmd::{Candidate, Dmdc, Embedding, MixedDmd, Prediction, Transition};
pub use error::DetectError;
pub use finding::{Detection, Evidence, Finding};
pub use nodyn::{Nodyn, PUBLISHED_LEVEL, Regression, ReplayResult};
pub use options::{Latent, Method, Named, Norm, Options, Tables};
pub use wiring::{Connection, Wiring};

use calibration::DrawnSchedule;
use experiment::Experiment;

/// Runs detectors on the tables of switched runs, from this tool or any other.
///
/// A detector that `options` names must succeed. When none is named, all that the tables allow are run, and one that
/// fails leaves a warning.
pub fn detect(tables: &Tables, options: &Options) -> Result<Detection, DetectError> {
    let methods = methods(tables, options)?;
    let mut warnings = Vec::new();
    let experiment = Experiment::new(tables, &options.signals, &mut warnings)?;
    let drawn = DrawnSchedule::of(&experiment);
    let no_wiring = Wiring::default();
    let wiring = options.wiring.as_ref().unwrap_or(&no_wiring);
    let (mut findings, mut failures) = (Vec::new(), Vec::new());
    for method in methods {
        let modules = &experiment.modules;
        let result = match method {
            Method::Nodyn => {
                nodyn::run(&experiment, options, &drawn, &mut warnings).map(|nodyn| Finding::of_nodyn(modules, nodyn))
            }
            Method::MixedDmd => dmd::run(&experiment, options, &drawn, &mut warnings)
                .map(|(dmd, tests)| Finding::of_tests(method, modules, &tests, Evidence::MixedDmd(Box::new(dmd)))),
            Method::Wiring => wiring_test::run(&experiment, wiring, &drawn, options.seed, &mut warnings)
                .map(|tests| Finding::of_tests(method, modules, &tests, Evidence::Wiring {})),
        };
        match result {
            Ok(finding) => findings.push(finding),
            Err(error) if options.methods.is_empty() => failures.push((method, error)),
            Err(error) => return Err(error),
        }
    }
    if findings.is_empty() && !failures.is_empty() {
        return Err(failures.swap_remove(0).1);
    }
    warnings.extend(failures.iter().map(|(method, error)| format!("{method} did not run: {error}")));
    Ok(Detection { modules: experiment.modules, findings, warnings })
}

fn methods(tables: &Tables, options: &Options) -> Result<Vec<Method>, DetectError> {
    let needs = [
        (Method::Nodyn, !tables.replay.is_empty(), "the replay table (--replay)"),
        (Method::MixedDmd, !tables.reference.is_empty(), "the reference table (--reference)"),
        (Method::Wiring, options.wiring.is_some(), "the workflow's connections (--workflow)"),
    ];
    let asked = |method: &Method| options.methods.is_empty() || options.methods.contains(method);
    let (possible, impossible): (Vec<_>, Vec<_>) =
        needs.into_iter().filter(|(method, ..)| asked(method)).partition(|(_, possible, _)| *possible);
    if possible.is_empty() || !(options.methods.is_empty() || impossible.is_empty()) {
        let needs = impossible.iter().map(|(method, _, need)| format!("{method} needs {need}"));
        return Err(DetectError::Request(crate::words::list(needs)));
    }
    Ok(possible.into_iter().map(|(method, ..)| method).collect())
}
