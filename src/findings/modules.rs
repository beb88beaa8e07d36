//! What is known about each module, apart from whether it is a culprit: only the answer says that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;

use super::persistence::Persistence;
use super::why::Via;
use crate::digest::Digest;
use crate::engine::Mix;
use crate::workflow::{ChangeKind, Handover, Side};

/// Of a module, or of a change that is none.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ModuleFindings {
    #[serde(skip)]
    pub evidence: Evidence,
    /// Of a culprit, and of an update whose effect is only scatter.
    #[serde(skip)]
    pub persists: Option<Persistence>,
    /// Of a culprit, if that was asked for.
    #[serde(skip)]
    pub via: Option<Via>,
    /// Of which kind it is, if it has changed.
    pub change: Option<ChangeKind>,
    /// The changes that it must be shipped with.
    pub with: Mix,
    pub owner: Option<String>,
    /// How a switched run passed between its versions.
    pub handover: Option<Handover>,
    /// The errors of the handovers that were tried before.
    pub handover_notes: Vec<String>,
    /// Under `twin`: each output's largest jump at a switch, in its own unit.
    pub jumps: BTreeMap<String, f64>,
    /// What changed on the outside: file, parameters, exporter.
    pub changes: Vec<String>,
    pub reference: Option<FmuFile>,
    pub updated: Option<FmuFile>,
}

/// What has been shown of an update that is no culprit.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Evidence {
    #[default]
    None,
    /// The same bytes, parameters and wiring.
    Unchanged,
    /// Both versions give the same outputs on all that it received in W0 and W1.
    SameInReplays,
    /// W0 and W1 agree bit for bit.
    SameRuns,
    /// It differs, and no connection leads from it to a KPI or a tube.
    Unconnected,
    /// It differs, and stays within tolerance both alone and with all other updates but the culprits.
    Tolerated,
    /// Likewise, but it has not run alone.
    ToleratedTogether,
    /// On its own it makes an intended change, and moves nothing else.
    Intended,
    /// It moves the results no more than a meaningless rebuild does.
    WithinScatter,
    /// It differs, and no run shows whether that matters.
    Differs,
    /// On its own it moves the results by this many tolerances, but no proof is complete.
    MovesAlone(f64),
    Unrepeatable,
    /// The workflow's `with` ties this group together.
    DeclaredGroup(Mix),
    /// A mix with only a part of the group failed, with this error.
    Inseparable(Mix, String),
    /// The members of this group undo each other.
    Cancelling(Mix),
    /// Each member of this group breaks a tolerance alone, and W1 breaks none.
    Compensating(Mix),
    Detected,
    /// A detector found that it matches the replay table exactly.
    SameAsReplayTable,
    NotDetected,
    NoCalibratedTest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Identical,
    Same,
    Harmless,
    WithinScatter,
    Coupled,
    Culprit,
    Unknown,
}

impl Evidence {
    pub fn status(&self) -> Status {
        match self {
            Self::Unchanged => Status::Identical,
            Self::SameInReplays | Self::SameRuns | Self::SameAsReplayTable => Status::Same,
            Self::Unconnected | Self::Intended | Self::Tolerated | Self::ToleratedTogether => Status::Harmless,
            Self::WithinScatter => Status::WithinScatter,
            Self::DeclaredGroup(_) | Self::Inseparable(..) | Self::Cancelling(_) | Self::Compensating(_) => {
                Status::Coupled
            }
            Self::None | Self::Differs | Self::MovesAlone(_) | Self::Unrepeatable => Status::Unknown,
            Self::Detected | Self::NotDetected | Self::NoCalibratedTest => Status::Unknown,
        }
    }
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
    /// The side that has them, unless both do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only_in: Option<Side>,
}
