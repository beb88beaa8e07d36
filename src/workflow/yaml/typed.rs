//! Deserialises from the tree, and records the path to each error.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Scalar;

use super::tree::{Content, Entry, Node};
use crate::words;

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct FormError {
    pub cause: Cause,
    /// Positions in lists and mappings, from the faulty part out to the root.
    pub route: Vec<usize>,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("unknown key `{key}`")]
    UnknownKey { key: String, expected: &'static [&'static str] },
    #[error("missing key `{0}`")]
    MissingKey(&'static str),
    #[error("{0}")]
    Other(String),
}

impl FormError {
    fn here(cause: Cause) -> Self {
        Self { cause, route: Vec::new() }
    }

    fn within(mut self, index: usize) -> Self {
        self.route.push(index);
        self
    }
}

impl de::Error for FormError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::here(Cause::Other(message.to_string()))
    }

    fn unknown_field(key: &str, expected: &'static [&'static str]) -> Self {
        Self::here(Cause::UnknownKey { key: key.to_owned(), expected })
    }

    fn missing_field(key: &'static str) -> Self {
        Self::here(Cause::MissingKey(key))
    }

    fn unknown_variant(name: &str, expected: &'static [&'static str]) -> Self {
        Self::custom(format!("`{name}` is unknown; {}", words::suggest(name, expected.iter().copied())))
    }
}

impl Node {
    fn instead_of(&self, wanted: &str) -> FormError {
        let found = match &self.content {
            Content::Scalar(Scalar::Null) => "nothing".to_owned(),
            Content::Scalar(Scalar::String(text)) => format!("the text `{text}`"),
            Content::Scalar(scalar) => format!("`{scalar}`"),
            Content::List(_) => "a list".to_owned(),
            Content::Map(_) => "a mapping".to_owned(),
        };
        de::Error::custom(format!("found {found}; write {wanted}"))
    }

    fn is_empty(&self) -> bool {
        matches!(self.content, Content::Scalar(Scalar::Null))
    }

    /// A mapping, or nothing at all, which is an empty one.
    fn entries(&self, wanted: &str) -> Result<Entries<'_>, FormError> {
        match &self.content {
            Content::Map(entries) => Ok(Entries { entries, next: 0 }),
            _ if self.is_empty() => Ok(Entries { entries: &[], next: 0 }),
            _ => Err(self.instead_of(wanted)),
        }
    }
}

macro_rules! scalars {
    ($($($method:ident)* => $read:ident, $visit:ident, $wanted:literal;)*) => {$($(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FormError> {
            let value = if let Content::Scalar(scalar) = &self.content { scalar.$read() } else { None };
            visitor.$visit(value.ok_or_else(|| self.instead_of($wanted))?)
        }
    )*)*};
}

impl<'de> Deserializer<'de> for &'de Node {
    type Error = FormError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FormError> {
        match &self.content {
            Content::Scalar(Scalar::Null) => visitor.visit_unit(),
            Content::Scalar(Scalar::String(text)) => visitor.visit_str(text),
            Content::Scalar(Scalar::Bool(flag)) => visitor.visit_bool(*flag),
            Content::Scalar(number) => match (number.as_u64(), number.as_i64()) {
                (Some(whole), _) => visitor.visit_u64(whole),
                (_, Some(whole)) => visitor.visit_i64(whole),
                _ => self.deserialize_f64(visitor),
            },
            Content::List(_) => self.deserialize_seq(visitor),
            Content::Map(_) => self.deserialize_map(visitor),
        }
    }

    scalars! {
        deserialize_bool => as_bool, visit_bool, "`true` or `false`";
        deserialize_f32 deserialize_f64 => as_f64, visit_f64, "a number, with a decimal point and no unit or quotes";
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 => as_u64, visit_u64, "a whole number, 0 or more";
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FormError> {
        match &self.content {
            Content::Scalar(Scalar::String(text)) => visitor.visit_str(text),
            Content::Scalar(Scalar::Number(number)) => visitor.visit_string(number.to_string()),
            _ => Err(self.instead_of("text, in quotes if need be")),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FormError> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FormError> {
        if self.is_empty() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, FormError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FormError> {
        match &self.content {
            Content::List(items) => visitor.visit_seq(Items(items.iter().enumerate())),
            _ if self.is_empty() => visitor.visit_seq(Items([].iter().enumerate())),
            _ => Err(self.instead_of("a list: `[a, b]`, or one `- item` a line")),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, FormError> {
        match &self.content {
            // Whole, because dropping one faulty item would only give a second mistake about the length.
            Content::List(items) if items.len() == length => {
                self.deserialize_seq(visitor).map_err(|mistake| FormError::here(mistake.cause))
            }
            _ => Err(self.instead_of(&format!("a list of exactly {length} values"))),
        }
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, FormError> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FormError> {
        visitor.visit_map(self.entries("a mapping: `{name: value}`, or one `name: value` a line")?)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, keys: &[&str], visitor: V) -> Result<V::Value, FormError> {
        let example = keys.first().copied().unwrap_or_default();
        visitor.visit_map(self.entries(&format!("a mapping, such as `{{{example}: ...}}`"))?)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, names: &[&str], visitor: V) -> Result<V::Value, FormError> {
        match &self.content {
            Content::Scalar(Scalar::String(name)) => visitor.visit_enum(name.as_str().into_deserializer()),
            Content::Map(entries) if entries.len() == 1 => visitor
                .visit_enum(de::value::MapAccessDeserializer::new(Entries { entries, next: 0 }))
                .map_err(|mistake| FormError::here(mistake.cause)),
            _ => Err(self.instead_of(&format!("one of `{}`", names.join("`, `")))),
        }
    }

    serde::forward_to_deserialize_any!(i8 i16 i32 i64 char bytes byte_buf unit unit_struct identifier ignored_any);
}

struct Items<'de>(std::iter::Enumerate<std::slice::Iter<'de, Node>>);

impl<'de> SeqAccess<'de> for Items<'de> {
    type Error = FormError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, FormError> {
        self.0.next().map(|(index, item)| seed.deserialize(item).map_err(|mistake| mistake.within(index))).transpose()
    }
}

struct Entries<'de> {
    entries: &'de [Entry],
    next: usize,
}

impl<'de> MapAccess<'de> for Entries<'de> {
    type Error = FormError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, FormError> {
        let key = self.entries.get(self.next).map(|entry| seed.deserialize(entry.key.as_str().into_deserializer()));
        key.transpose().map_err(|mistake: FormError| mistake.within(self.next))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, FormError> {
        let index = self.next;
        self.next += 1;
        seed.deserialize(&self.entries[index].value).map_err(|mistake| mistake.within(index))
    }
}
