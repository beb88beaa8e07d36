//! The key `parameters`: a mapping, a file, or a list of those.

use std::fmt;
use std::ops::{Deref, DerefMut};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::{Settings, TextOrMap};

/// Values by name, a file of them (YAML, CSV, xlsx or SSV), or a list of those, in which later ones prevail.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(transparent)]
#[schemars(with = "WrittenParameters")]
pub struct Parameters {
    values: Settings,
    /// What is written, if that is more than one mapping. Loading the workflow reads these into the values.
    #[serde(skip)]
    pub layers: Vec<Layer>,
}

#[derive(Clone, Debug, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Layer {
    File(String),
    Values(Settings),
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "Parameters")]
#[allow(dead_code, reason = "it only gives the schema")]
enum WrittenParameters {
    One(Layer),
    List(Vec<Layer>),
}

impl From<Settings> for Parameters {
    fn from(values: Settings) -> Self {
        Self { values, layers: Vec::new() }
    }
}

impl Deref for Parameters {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        &self.values
    }
}

impl DerefMut for Parameters {
    fn deref_mut(&mut self) -> &mut Settings {
        &mut self.values
    }
}

impl<'de> Deserialize<'de> for Layer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let expecting = "a file, or `{name: value}`";
        deserializer.deserialize_any(TextOrMap { expecting, text: Self::File, map: Self::Values })
    }
}

impl<'de> Deserialize<'de> for Parameters {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> de::Visitor<'de> for Parameters {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("`{name: value}`, a file, or a list of those")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, file: &str) -> Result<Self, E> {
        Ok(Self { layers: vec![Layer::File(file.to_owned())], ..self })
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Self, A::Error> {
        Ok(Self { layers: Vec::deserialize(de::value::SeqAccessDeserializer::new(list))?, ..self })
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Self, A::Error> {
        Settings::deserialize(de::value::MapAccessDeserializer::new(map)).map(Self::from)
    }
}
