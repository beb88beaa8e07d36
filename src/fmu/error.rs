//! What can be wrong with an FMU's file, and why an instance cannot go on.

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::archive::ArchiveError;
use crate::os::library::LoadError;
use crate::os::process::End;

pub(super) const DESCRIPTION: &str = "modelDescription.xml";

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct FmuError {
    pub path: PathBuf,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("it cannot be read: {0}")]
    Read(#[from] io::Error),
    #[error("it is a folder; name the .fmu file, which is a ZIP archive of such a folder's contents")]
    Folder,
    #[error("it cannot be copied to {}: {error}", to.display())]
    Copy { to: PathBuf, error: io::Error },
    #[error("it changed while it was in use; try again")]
    Changed,
    #[error("there is no such example; {0}")]
    NoExample(String),
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    #[error("it is no FMU: {DESCRIPTION} is not at the top of the archive{0}")]
    NoDescription(String),
    #[error("{DESCRIPTION} cannot be used: {0}; ask the supplier for a valid export")]
    Description(String),
    #[error("its terminalsAndIcons.xml cannot be used: {0}; ask the supplier for a valid export")]
    Terminals(String),
    #[error("it follows FMI {0}, which is not supported; ask the supplier to export it as FMI 2.0 or 3.0")]
    Version(String),
    #[error("it counts time in {0}, and only seconds are supported; ask the supplier for an export with time in s")]
    TimeUnit(String),
    #[error("it offers {offered}, and not {wanted}; {hint}")]
    Interface { offered: String, wanted: String, hint: String },
    #[error("it has no binary for this machine, {has}; {build}ask the supplier for an export with binaries/{wanted}")]
    Platform { has: String, build: String, wanted: String },
    #[error(
        "it has no binary for this machine, only for {has}; {build}to run it under Wine, {steps}. Or give its module a `host` \
         on Windows, or ask the supplier for an export with binaries/{wanted}"
    )]
    Wine { has: Box<str>, build: Box<str>, steps: String, wanted: String },
    #[error("it only describes an FMU that its supplier keeps; give its module the `host` that serves that")]
    Served,
}

/// Why an instance cannot go on. Each message completes a sentence that starts with the module's name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum ModelError {
    #[error("cannot be loaded: {0}")]
    Load(String),
    #[error("refused to make an instance")]
    Refused,
    #[error("returned the status `{status}` from {function}")]
    Status { function: String, status: String },
    #[error("cannot {0}")]
    Unsupported(String),
    #[error("cannot use `{name}`: {reason}")]
    Variable { name: String, reason: String },
    #[error("cannot advance past {time} s: {reason}")]
    Stuck { time: f64, reason: String },
    /// The instance had a process of its own, which is gone.
    #[error("crashed ({0})")]
    Crashed(String),
    /// The machine failed, not the model.
    #[error("{0}")]
    Machine(String),
    /// With the hashes of the supplier's FMUs.
    #[error(
        "was replaced on its host, which serves the FMU {served} and not {wanted}; ask its supplier what has changed, \
         and take the new version with `adioss describe`"
    )]
    Withdrawn { wanted: String, served: String },
}

impl From<LoadError> for ModelError {
    fn from(LoadError { text, is_machine_fault }: LoadError) -> Self {
        if is_machine_fault { Self::Machine(Self::Load(text).to_string()) } else { Self::Load(text) }
    }
}

impl From<End> for ModelError {
    fn from(End { how, was_killed }: End) -> Self {
        if was_killed { Self::Machine(format!("was killed from outside ({how})")) } else { Self::Crashed(how) }
    }
}
