//! What a finished table says of its run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::sampling::Timing;
use crate::digest::Digest;
use crate::engine::Summary;

/// By module, a hash of its `env` and `host`. Those are in no key, so that a new licence server costs no approved table.
pub type EnvHashes = BTreeMap<String, Digest>;

/// The note at the end of a finished table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub key: Digest,
    /// Stands for the state of the world outside the key, as far as the command that simulated the run had seen it.
    #[serde(default)]
    pub stamp: Option<Digest>,
    #[serde(default)]
    pub env_hashes: EnvHashes,
    pub rows: u64,
    pub checksum: u64,
    /// The first and the last time of a simulator's table.
    #[serde(default)]
    pub span: Option<[f64; 2]>,
    pub cpu_seconds: f64,
    /// By slot. The supervisor adds them, so a stored table has none.
    #[serde(default)]
    pub timings: Vec<Timing>,
    pub summary: Box<Summary>,
}
