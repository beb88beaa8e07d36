//! What a module's version is made from. An FMU file is one kind of source.

use std::any::Any;
use std::fmt::Debug;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use super::{Description, FmuError, Log, Model, ModelError, Setup};
use crate::digest::Digest;

/// All that the workflow, the store and the engine know of where a module comes from.
pub trait Source: Debug + Send + Sync {
    /// What messages call it.
    fn path(&self) -> &Path;

    fn description(&self) -> &Arc<Description>;

    /// Differs between two sources that may give different results.
    fn digest(&self) -> Digest;

    /// Whether it is known to depend on nothing but its parameters and inputs.
    fn is_sealed(&self) -> bool {
        false
    }

    /// Writes the file from which a worker makes the same source again.
    fn copy_to(&self, file: &Path) -> Result<(), FmuError>;

    /// Writes what one instance needs on disk into this folder.
    fn unpack(&self, _folder: &Path) -> Result<(), FmuError> {
        Ok(())
    }

    fn instantiate(&self, setup: &Setup, place: Place) -> Result<Box<dyn Model>, ModelError>;

    /// What it is defined by, for the layer that knows its type.
    fn definition(&self) -> Option<&dyn Any> {
        None
    }
}

/// Where an instance runs.
pub struct Place<'a> {
    /// Into which its source was unpacked.
    pub folder: &'a Path,
    pub log: Arc<dyn Log>,
    /// Starts `adioss host` in the instance's working folder and environment, if it is to have a process of its own.
    pub own_process: Option<Command>,
}
