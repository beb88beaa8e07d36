//! A scenario's key `inputs`: a file, a table's long form, or a list of those.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::Scenario;

/// A table's file, the long form, or a list of those.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Inputs {
    File(String),
    Long(InputTable),
    List(Vec<Inputs>),
}

/// A table, and what its file does not say about its columns.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InputTable {
    pub file: String,
    /// The name of the time column.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<String>,
    /// Units by column name.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub units: IndexMap<String, String>,
    /// Seconds that are added to its time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shift: Option<f64>,
}

impl Inputs {
    pub fn of(tables: Vec<InputTable>) -> Option<Self> {
        match <[_; 1]>::try_from(tables) {
            Ok([table]) => Some(Self::Long(table)),
            Err(tables) => (!tables.is_empty()).then(|| Self::List(tables.into_iter().map(Self::Long).collect())),
        }
    }

    fn tables(&self) -> Vec<InputTable> {
        match self {
            Self::File(file) => vec![InputTable { file: file.clone(), ..InputTable::default() }],
            Self::Long(table) => vec![table.clone()],
            Self::List(list) => list.iter().flat_map(Self::tables).collect(),
        }
    }

    pub(super) fn files_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::File(file) | Self::Long(InputTable { file, .. }) => vec![file],
            Self::List(list) => list.iter_mut().flat_map(Self::files_mut).collect(),
        }
    }
}

impl<'de> Deserialize<'de> for Inputs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(InputsVisitor)
    }
}

struct InputsVisitor;

impl<'de> de::Visitor<'de> for InputsVisitor {
    type Value = Inputs;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a file, `{file: log.csv, time: elapsed, units: {elapsed: ms}}`, or a list of those")
    }

    fn visit_str<E>(self, file: &str) -> Result<Inputs, E> {
        Ok(Inputs::File(file.to_owned()))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Inputs, A::Error> {
        InputTable::deserialize(de::value::MapAccessDeserializer::new(map)).map(Inputs::Long)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Inputs, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(list)).map(Inputs::List)
    }
}

impl Scenario {
    pub fn tables(&self) -> Vec<InputTable> {
        self.inputs.iter().flat_map(Inputs::tables).collect()
    }

    pub fn table_files(&self) -> Vec<String> {
        self.tables().into_iter().map(|table| table.file).collect()
    }
}
