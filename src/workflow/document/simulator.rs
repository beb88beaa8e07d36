//! The key `simulator`, which stands in place of `time`, `modules` and `connections`.

use std::num::NonZeroUsize;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Files;

/// A command that applies the updates in ADIOSS_UPDATES, simulates ADIOSS_SCENARIO, and writes a table to ADIOSS_OUTPUT.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Simulator {
    /// The program and each of its arguments. It is started in a private folder, and never through a shell.
    pub command: Vec<String>,
    /// The files and folders that are copied into that folder.
    #[serde(default)]
    pub files: Files,
    /// The names of the updates that it can apply.
    #[serde(default)]
    pub updates: Vec<String>,
    /// It perturbs its run slightly if ADIOSS_SEED is not 0, and alike for one seed.
    #[serde(default)]
    pub perturbs: bool,
    /// Further environment variables. No report or stored file holds their values.
    #[serde(default)]
    pub env: IndexMap<String, String>,
    /// The most runs at once, as a licence may demand.
    pub seats: Option<NonZeroUsize>,
    /// Its results depend on nothing but its `files` and those variables, so its stored runs need no check.
    #[serde(default)]
    pub sealed: bool,
    /// The seconds after which a run is stopped, even if it still prints or writes.
    pub time_limit: Option<u64>,
}
