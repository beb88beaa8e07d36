//! Maps and formulas as modules. They have no state, and their outputs follow their inputs.

mod formulas;
mod grid;
mod map;
mod map_file;
mod map_matrix;
mod model;
#[cfg(test)]
mod tests;

use std::any::Any;
use std::fmt::Write as _;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use formulas::{Arriving, Formulas, Inferred};
pub use map::{Axis, Map};

use super::document::Origin;
use super::files::{locate, missing_file_hint};
use crate::digest::Digest;
use crate::fmu::{Description, Fmu, FmuError, Model, ModelError, Place, Problem, Setup, Source};
use crate::table::units::Unit;

/// How the file starts in which the store keeps a definition, as JSON.
const MARK: &[u8] = b"adioss module, format 1\n";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Definition {
    Map(Map),
    Formulas(Formulas),
}

/// An input or an output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terminal {
    pub name: String,
    pub unit: Option<String>,
    pub is_difference: bool,
}

/// The source of a map or of formulas. Its digest covers the values, and not how a file spells them.
#[derive(Debug)]
pub struct Computed {
    path: PathBuf,
    definition: Arc<Definition>,
    description: Arc<Description>,
    digest: Digest,
}

impl Definition {
    pub fn of(source: &dyn Source) -> Option<&Self> {
        source.definition()?.downcast_ref()
    }

    pub fn map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    /// The inputs and the outputs.
    fn ports(&self) -> Result<[Vec<Terminal>; 2], String> {
        match self {
            Self::Map(map) => Ok(map.ports()),
            Self::Formulas(formulas) => formulas.compile().map(|compiled| compiled.ports),
        }
    }

    fn bytes(&self) -> Vec<u8> {
        [MARK, &serde_json::to_vec(self).unwrap_or_default()].concat()
    }

    /// As an FMU would describe itself, so that all else can treat the two alike.
    fn describe(&self) -> Result<Description, String> {
        let quoted = |text: &str| text.chars().map(|letter| format!("&#{};", u32::from(letter))).collect::<String>();
        let ([inputs, outputs], mut xml) = (self.ports()?, String::new());
        let ports = inputs.iter().map(|port| (port, "input")).chain(outputs.iter().map(|port| (port, "output")));
        for (reference, (Terminal { name, unit, is_difference }, causality)) in ports.enumerate() {
            let is_relative =
                *is_difference && unit.as_deref().and_then(Unit::parse).is_some_and(|it| it.is_temperature());
            let unit = unit.as_ref().map_or(String::new(), |unit| format!(r#"unit="{}""#, quoted(unit)));
            let (name, start) = (quoted(name), if causality == "input" { r#"start="0""# } else { "" });
            _ = write!(
                xml,
                r#"<Float64 name="{name}" valueReference="{reference}" causality="{causality}" {start} {unit}
                   relativeQuantity="{is_relative}"/>"#
            );
        }
        let kind = if self.map().is_some() { "map" } else { "formulas" };
        let xml = format!(
            r#"<fmiModelDescription fmiVersion="3.0" modelName="{kind}" instantiationToken="{kind}">
               <CoSimulation modelIdentifier="{kind}" canGetAndSetFMUState="true"
               canHandleVariableCommunicationStepSize="true"/><ModelVariables>{xml}</ModelVariables></fmiModelDescription>"#
        );
        Description::read(xml.as_bytes()).map_err(|_| "a name or a unit has a control character; remove it".into())
    }
}

impl Computed {
    fn new(path: &Path, definition: Definition) -> Result<Self, String> {
        let (description, digest) = (Arc::new(definition.describe()?), Digest::of_bytes(&definition.bytes()));
        Ok(Self { path: path.to_owned(), definition: Arc::new(definition), description, digest })
    }
}

impl Source for Computed {
    fn path(&self) -> &Path {
        &self.path
    }

    fn description(&self) -> &Arc<Description> {
        &self.description
    }

    fn digest(&self) -> Digest {
        self.digest
    }

    fn is_sealed(&self) -> bool {
        true
    }

    /// The copy of a map is no more readable than its file.
    fn copy_to(&self, to: &Path) -> Result<(), FmuError> {
        let copied = crate::os::files::copy(self.definition.bytes().as_slice(), &self.path, to);
        copied.map_err(|error| FmuError { path: self.path.clone(), problem: Problem::Copy { to: to.into(), error } })
    }

    fn unpack(&self, folder: &Path) -> Result<(), FmuError> {
        std::fs::create_dir_all(folder).map_err(|error| FmuError { path: folder.to_owned(), problem: error.into() })
    }

    fn instantiate(&self, setup: &Setup, _: Place) -> Result<Box<dyn Model>, ModelError> {
        Ok(Box::new(model::Instance::new(self.definition.clone(), setup)?))
    }

    fn definition(&self) -> Option<&dyn Any> {
        Some(&*self.definition)
    }
}

/// The source in a file that is an FMU, or that [`Source::copy_to`] has written.
pub fn open_source(path: &Path) -> Result<Arc<dyn Source>, FmuError> {
    let mut start = [0; MARK.len()];
    if std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_err() || start != MARK {
        return Ok(Arc::new(Fmu::open(path)?));
    }
    let read = || {
        let bytes = std::fs::read(path)?;
        let definition = serde_json::from_slice(bytes.get(MARK.len()..).unwrap_or_default())?;
        Computed::new(path, definition).map_err(std::io::Error::other)
    };
    Ok(Arc::new(read().map_err(|error| FmuError { path: path.to_owned(), problem: error.into() })?))
}

impl Origin {
    /// For the workflow at this path. Fails with the cause and the remedy.
    pub fn open(&self, workflow: &Path) -> Result<Arc<dyn Source>, String> {
        let path = self.file().map_or(self.key().into(), |file| locate(workflow, file));
        let with_hint = |error: &dyn std::error::Error| format!("{error}{}", missing_file_hint(&path));
        let definition = match self {
            Self::Fmu(_) => return open_source(&path).map_err(|error| with_hint(&error)),
            Self::Map { inputs, output, units, .. } => {
                let map = map_file::read(&path, inputs, output.as_deref(), units);
                Definition::Map(map.map_err(|error| with_hint(&error))?)
            }
            Self::Formulas { formulas, units } => Definition::Formulas(Formulas::new(formulas, units)),
        };
        Ok(Arc::new(Computed::new(&path, definition)?))
    }
}
