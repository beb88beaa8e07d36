//! What is known about each module.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;

use crate::compare::difference::Behaviour;
use crate::digest::Digest;

/// A module, or `platform`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Module {
    pub status: Status,
    /// What the status rests on, as a sentence without a full stop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<String>,
    /// The updates that it must be shipped with.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub with: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// How a switched run passed between its versions: `parameters`, `states` or `twin`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handover: Option<String>,
    /// Why other handovers were passed over.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub handover_notes: Vec<String>,
    /// Under `twin`: each output's largest jump at a switch, in its own unit.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub jumps: BTreeMap<String, f64>,
    /// What changed on the outside: file, parameters, exporter.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<String>,
    /// What its two versions do differently on the same inputs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub behaviour: Option<Replayed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<FmuFile>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated: Option<FmuFile>,
    /// The folder or file that reproduces the difference for the module's supplier.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// The same bytes and parameters.
    Identical,
    /// Behaved the same on these scenarios.
    Same,
    /// Behaves differently, and all such updates together stay within tolerance.
    Harmless,
    /// Cancels another update exactly, or cannot run without it.
    Coupled,
    Culprit,
    /// The runs do not show.
    #[default]
    Unknown,
}

impl Status {
    /// The word in `report.json`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Identical => "identical",
            Self::Same => "same",
            Self::Harmless => "harmless",
            Self::Coupled => "coupled",
            Self::Culprit => "culprit",
            Self::Unknown => "unknown",
        }
    }
}

/// A module's behaviour in the replay of one scenario.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Replayed {
    pub scenario: String,
    #[serde(flatten)]
    pub behaviour: Behaviour,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FmuFile {
    pub path: String,
    /// The BLAKE3 hash of the file.
    pub hash: String,
    /// It is the baseline's copy. The file at `path` may have been replaced since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub approved: bool,
}

impl FmuFile {
    pub fn new(path: &Path, digest: Digest) -> Self {
        Self { path: path.display().to_string(), hash: digest.to_string(), approved: false }
    }
}

/// The connections from one module, or from `inputs`, to another.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Edge {
    pub from: String,
    pub to: String,
    /// The outputs of `from` that travel along it.
    pub signals: BTreeSet<String>,
}
