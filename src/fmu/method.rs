//! What a workflow says of how a module is integrated.

use serde::{Deserialize, Serialize};

/// How a Model Exchange FMU is integrated. In Co-Simulation, only the tolerance applies, and is passed to the FMU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Solver {
    pub method: Method,
    /// The relative error allowed in a step. Without it: 1e-8, or the FMU's own tolerance where that is tighter.
    pub tolerance: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Explicit until the problem proves stiff.
    #[default]
    Auto,
    Explicit,
    Stiff,
}
