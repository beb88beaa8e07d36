//! Reads the XML of FMUs and SSP files, within limits that keep the parser's time and stack small.

use std::collections::BTreeSet;

use quick_xml::events::{BytesStart, Event};
use quick_xml::name::QName;
use roxmltree::{Document, Node};

use crate::table::decode_text;

/// The most bytes that an XML file may have.
pub const MAX_BYTES: u64 = 512 << 20;
const MAX_TAGS: usize = 10_000_000;
const MAX_DEPTH: usize = 100;
const MAX_ATTRIBUTES: usize = 256;
const MAX_PREFIXES: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum XmlError {
    #[error("it is not well-formed XML: {0}")]
    Malformed(#[from] roxmltree::Error),
    #[error("its elements are nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("an element has more than {MAX_ATTRIBUTES} attributes")]
    TooWide,
    #[error("it has more than {MAX_TAGS} tags")]
    TooLong,
}

/// The text of an XML file, whatever encoding it declares, since exporters mislabel it.
///
/// Tools write annotations with a prefix that they never declare, which the parser refuses. No name space matters
/// here, so each such prefix is declared on the root element. No line moves.
pub fn decode(bytes: &[u8]) -> String {
    let mut text = decode_text(bytes.to_vec());
    let Some((Event::Start(root), end)) = tags(&text).next() else { return text };
    let mut missing = BTreeSet::new();
    for (tag, _) in tags(&text) {
        if let Event::Start(tag) | Event::Empty(tag) = &tag
            && tag.contains(':')
        {
            let prefixes = keys(tag).chain([tag.name()]).filter_map(|name| Some(name.0.split_once(':')?.0));
            missing.extend(prefixes.filter(|prefix| !prefix.starts_with("xml")).map(String::from));
        }
    }
    keys(&root).filter_map(|key| key.0.strip_prefix("xmlns:")).for_each(|declared| _ = missing.remove(declared));
    let declarations: String = missing.iter().take(MAX_PREFIXES).map(|prefix| format!(" xmlns:{prefix}='-'")).collect();
    text.insert_str(end - 1, &declarations);
    text
}

/// Parses a document. A DTD is refused, so entities cannot multiply.
pub fn parse(text: &str) -> Result<Document<'_>, XmlError> {
    check_limits(text)?;
    Ok(Document::parse(text.trim_start().trim_end_matches('\0'))?)
}

/// The parser keeps every tag, recurses into elements and compares attributes pairwise, so all are counted first.
fn check_limits(text: &str) -> Result<(), XmlError> {
    if text.matches('<').count() > MAX_TAGS {
        return Err(XmlError::TooLong);
    }
    let mut depth = 0_usize;
    for (tag, _) in tags(text) {
        match &tag {
            Event::Start(tag) | Event::Empty(tag) if keys(tag).count() > MAX_ATTRIBUTES => {
                return Err(XmlError::TooWide);
            }
            Event::Start(_) if depth == MAX_DEPTH => return Err(XmlError::TooDeep),
            Event::Start(_) => depth += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

/// Each start and end tag before the first mistake, with the byte after it.
fn tags(text: &str) -> impl Iterator<Item = (Event<'_>, usize)> {
    let mut reader = quick_xml::Reader::from_str(text);
    let events = std::iter::from_fn(move || Some((reader.read_event().ok()?, reader.buffer_position() as usize)));
    let events = events.take_while(|(event, _)| *event != Event::Eof);
    events.filter(|(event, _)| matches!(event, Event::Start(_) | Event::Empty(_) | Event::End(_)))
}

fn keys<'a>(tag: &'a BytesStart) -> impl Iterator<Item = QName<'a>> {
    let mut attributes = tag.attributes();
    attributes.with_checks(false);
    attributes.map_while(|attribute| Some(attribute.ok()?.key))
}

/// The child elements with this name, in any name space.
pub fn children<'a, 'i>(node: Node<'a, 'i>, name: &'static str) -> impl Iterator<Item = Node<'a, 'i>> {
    node.children().filter(move |child| child.tag_name().name() == name)
}

pub fn child<'a, 'i>(node: Node<'a, 'i>, name: &'static str) -> Option<Node<'a, 'i>> {
    children(node, name).next()
}

/// The elements `item` within the child `list`.
pub fn listed<'a, 'i>(
    node: Node<'a, 'i>,
    list: &'static str,
    item: &'static str,
) -> impl Iterator<Item = Node<'a, 'i>> {
    children(node, list).flat_map(move |list| children(list, item))
}

/// An XML Schema Boolean.
pub fn truth(text: &str) -> Option<bool> {
    match text {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}
