//! The workflow's `accept:` section. The comments here are the descriptions in its JSON Schema.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::tolerance::Tolerance;

/// The level of each check that has a choice. A broken interface, a crash, a run that does not repeat and a KPI or
/// signal out of tolerance always reject.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Acceptance")]
pub struct Settings {
    /// The archive and the description follow the FMI standard.
    pub standard: Level,
    /// No capability and no platform of the reference is lost.
    pub capabilities: Level,
    /// It neither fails nor crashes as it is terminated, freed and unloaded.
    pub cleanup: Level,
    /// Two instances in one process do not disturb each other.
    pub instances: Level,
    /// Saving and restoring the state works, if the FMU declares it.
    pub state_saving: Level,
    /// Halving the step changes little.
    pub step_size: Level,
    /// It gives the results of the reference experiments that it ships.
    pub experiments: Level,
    /// It is not much slower than the reference.
    pub cpu: Level,
    /// On the same inputs it gives the reference's outputs.
    pub replay: Level,
    /// How far halving the step may move an output. A percentage is of that output's largest value.
    pub step_tolerance: Tolerance,
    /// How far an output may be from a shipped result. A percentage is of that result's largest value.
    pub experiment_tolerance: Tolerance,
    /// The most processor time that it may take, as a multiple of the reference's.
    #[serde(deserialize_with = "ratio")]
    pub max_cpu_ratio: f64,
}

/// What follows when a check does not pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// The delivery is rejected.
    Reject,
    /// The report says so.
    Warn,
    /// The check is not made.
    Skip,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            standard: Level::Warn,
            capabilities: Level::Warn,
            cleanup: Level::Warn,
            instances: Level::Warn,
            state_saving: Level::Warn,
            step_size: Level::Warn,
            experiments: Level::Reject,
            cpu: Level::Warn,
            replay: Level::Warn,
            step_tolerance: Tolerance { abs: 0.0, rel: 0.01 },
            experiment_tolerance: Tolerance { abs: 1e-12, rel: 0.01 },
            max_cpu_ratio: 2.0,
        }
    }
}

fn ratio<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let ratio = Some(f64::deserialize(deserializer)?).filter(|ratio| ratio.is_finite() && *ratio > 0.0);
    ratio.ok_or_else(|| de::Error::custom("`max_cpu_ratio` must be above 0; write 2 for twice the reference's time"))
}
