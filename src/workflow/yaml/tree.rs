//! A YAML document as a tree that remembers where each part was written.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Scalar;
use serde_saphyr::{Location, Spanned};

use crate::workflow::problem::{Place, Problem};

const MAX_DEPTH: usize = 32;
const MAX_NODES: usize = 1_000_000;

#[derive(Debug)]
pub struct Node {
    pub place: Place,
    pub content: Content,
    /// Whether nothing is written for it, not even `null`.
    pub is_blank: bool,
}

#[derive(Debug)]
pub enum Content {
    Scalar(Scalar),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Debug)]
pub struct Entry {
    pub key: String,
    pub key_place: Place,
    pub value: Node,
}

/// One step of a path into the tree.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Key(String),
    Item(usize),
}

impl From<&str> for Step {
    fn from(key: &str) -> Self {
        Self::Key(key.to_owned())
    }
}

impl From<&String> for Step {
    fn from(key: &String) -> Self {
        Self::Key(key.clone())
    }
}

impl From<usize> for Step {
    fn from(index: usize) -> Self {
        Self::Item(index)
    }
}

pub fn parse(text: &str) -> Result<Node, Problem> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        strict_indentation: false,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            enforce_alias_anchor_ratio: false,
            max_depth: MAX_DEPTH,
            max_nodes: MAX_NODES,
            max_events: 4 * MAX_NODES,
        },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let place = error.location().map(Place::from);
        let line = place.and_then(|place| text.lines().nth(place.line - 1)).unwrap_or_default();
        let rendered = error.to_string();
        let cause = rendered.split(" at line ").next().unwrap_or_default();
        let message = match error.original_error() {
            serde_saphyr::Error::DuplicateMappingKey { key, .. } => {
                format!("the key `{}` is given twice; remove or rename one", key.as_deref().unwrap_or_default())
            }
            serde_saphyr::Error::NonFiniteFloat { .. } => "this number is not finite; write one that is".into(),
            _ if error.budget_breach().is_some() => {
                format!("the YAML is past the limits of {MAX_DEPTH} levels and {MAX_NODES} values; move data to tables")
            }
            _ => format!("this is not valid YAML ({cause}); {}", syntax_hint(line)),
        };
        Problem { place, message }
    })
}

fn syntax_hint(line: &str) -> &'static str {
    if line.contains('\t') {
        "indent with spaces, not tabs"
    } else if line.contains('\u{a0}') {
        "the line has a no-break space, as text from a web page often has; type a plain space in its place"
    } else if line.contains('"') && line.contains('\\') {
        "write paths with / or in single quotes"
    } else {
        "check the indentation and the brackets, and put quotes around text that holds [ ] { } , : or a backtick"
    }
}

impl Node {
    /// Where the deepest part of `path` that exists was written.
    pub fn place_of(&self, path: &[Step]) -> Place {
        let (mut node, mut place) = (self, self.place);
        for step in path {
            let found = match (&node.content, step) {
                (Content::Map(entries), Step::Key(key)) => {
                    entries.iter().find(|entry| entry.key == *key).map(|entry| (&entry.value, entry.key_place))
                }
                (Content::List(items), Step::Item(index)) => items.get(*index).map(|item| (item, item.place)),
                _ => None,
            };
            let Some(found) = found else { break };
            (node, place) = found;
        }
        place
    }

    pub fn child(&self, key: &str) -> Option<&Self> {
        let Content::Map(entries) = &self.content else { return None };
        entries.iter().find(|entry| entry.key == key).map(|entry| &entry.value)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let entries = if let Content::Map(entries) = &self.content { &entries[..] } else { &[] };
        entries.iter().map(|entry| entry.key.as_str())
    }

    pub fn children(&self) -> Vec<&Self> {
        match &self.content {
            Content::Scalar(_) => Vec::new(),
            Content::List(items) => items.iter().collect(),
            Content::Map(entries) => entries.iter().map(|entry| &entry.value).collect(),
        }
    }

    /// The keys at any depth after which nothing is written.
    pub fn blanks(&self) -> Vec<&Entry> {
        let own = if let Content::Map(entries) = &self.content { &entries[..] } else { &[] };
        own.iter()
            .filter(|entry| entry.value.is_blank)
            .chain(self.children().into_iter().flat_map(Self::blanks))
            .collect()
    }

    pub fn scalar(&self, key: &str) -> Option<&Scalar> {
        match &self.child(key)?.content {
            Content::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// The dotted path of the part that the positions in `route` lead to, and the places of its key and its value.
    pub(super) fn describe(&self, route: &[usize]) -> (String, Place, Place) {
        let (mut node, mut key_place, mut keys) = (self, self.place, Vec::new());
        for &index in route {
            match &node.content {
                Content::Map(entries) => {
                    keys.push(entries[index].key.as_str());
                    (node, key_place) = (&entries[index].value, entries[index].key_place);
                }
                Content::List(items) => (node, key_place) = (&items[index], items[index].place),
                Content::Scalar(_) => break,
            }
        }
        let written = !matches!(node.content, Content::Scalar(Scalar::Null));
        (keys.join("."), key_place, if written { node.place } else { key_place })
    }

    /// Gives an entry another key, unless that is taken.
    pub(super) fn rename(&mut self, route: &[usize], key: &str) -> bool {
        match self.parent(route) {
            Some((Content::Map(entries), index)) if entries.iter().all(|entry| entry.key != key) => {
                entries[index].key = key.to_owned();
                true
            }
            _ => false,
        }
    }

    pub(super) fn remove(&mut self, route: &[usize]) -> bool {
        match self.parent(route) {
            Some((Content::Map(entries), index)) => _ = entries.remove(index),
            Some((Content::List(items), index)) => _ = items.remove(index),
            _ => return false,
        }
        true
    }

    fn parent(&mut self, route: &[usize]) -> Option<(&mut Content, usize)> {
        match (route, &mut self.content) {
            ([last], content) => Some((content, *last)),
            ([first, rest @ ..], Content::Map(entries)) => entries.get_mut(*first)?.value.parent(rest),
            ([first, rest @ ..], Content::List(items)) => items.get_mut(*first)?.parent(rest),
            _ => None,
        }
    }
}

impl Entry {
    /// The message for a parameter that is among [`Node::blanks`].
    pub fn lacks_value(&self) -> String {
        format!("`{}` has no value; give it one after `: `, or write `null` for the FMU's default", self.key)
    }
}

impl From<Location> for Place {
    fn from(location: Location) -> Self {
        Self { line: location.line().max(1) as usize, column: location.column().max(1) as usize }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spanned = Spanned::<Content>::deserialize(deserializer)?;
        let is_blank = matches!(spanned.value, Content::Scalar(Scalar::Null)) && spanned.defined.span().is_empty();
        Ok(Self { place: spanned.defined.into(), content: spanned.value, is_blank })
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

macro_rules! visit_scalars {
    ($($method:ident: $type:ty),*) => {
        $(fn $method<E>(self, value: $type) -> Result<Content, E> { Ok(Content::Scalar(value.into())) })*
    };
}

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a plain value, a list or a mapping")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Content, E> {
        Ok(Content::Scalar(Scalar::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Content, A::Error> {
        std::iter::from_fn(|| sequence.next_element().transpose()).collect::<Result<_, _>>().map(Content::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Content, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, value)) = map.next_entry::<Spanned<String>, Node>()? {
            entries.push(Entry { key_place: key.defined.into(), key: key.value, value });
        }
        Ok(Content::Map(entries))
    }
}
