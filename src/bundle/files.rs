//! The files of a bundle, and why they may not be written.

use std::io;

use crate::error::StudyError;
use crate::fmu::FmuError;

pub const FOLDER: &str = "bundles";
pub const README: &str = "README.txt";
pub const WORKFLOW: &str = "workflow.yaml";
/// Runs the updated version alone, in a bundle that lacks the other.
pub const UPDATED_WORKFLOW: &str = "updated.yaml";
pub const INPUTS: &str = "inputs.csv";
/// Of the reference version, then of the updated one.
pub const FMUS: [&str; 2] = ["reference.fmu", "updated.fmu"];
pub const MAPS: [&str; 2] = ["reference-map.csv", "updated-map.csv"];
pub const DATA: [&str; 2] = ["reference-files", "updated-files"];
pub const OUTPUTS: [&str; 2] = ["expected.csv", "actual.csv"];

#[derive(Debug, thiserror::Error)]
pub enum BundleError {
    #[error("cannot write it: {0}")]
    Write(#[from] io::Error),
    #[error("cannot write its workflow: {0}")]
    Yaml(#[from] serde_saphyr::ser::Error),
    #[error(transparent)]
    Fmu(#[from] FmuError),
    #[error(transparent)]
    Study(Box<StudyError>),
    #[error("no run has recorded its input `{0}` at all the times that are needed")]
    Unrecorded(String),
    #[error("on its own and on recorded inputs, it does not show the difference")]
    NotReproduced,
}

impl From<StudyError> for BundleError {
    fn from(error: StudyError) -> Self {
        Self::Study(error.into())
    }
}
