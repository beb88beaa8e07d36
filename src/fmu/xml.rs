//! Reads the XML of FMUs and SSP files, within limits that keep the parser's time and stack small.

use std::collections::BTreeSet;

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
    let Some((root, _)) = tags(&text).next().filter(|(root, _)| !root.ends_with('/')) else { return text };
    let is_name = |prefix: &&str| {
        prefix.starts_with(char::is_alphabetic) && prefix.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
    };
    let names = tags(&text).filter(|(tag, _)| tag.contains(':')).flat_map(|(tag, _)| tag.split('"').step_by(2));
    let used = names.flat_map(str::split_whitespace).filter_map(|name| Some(name.split_once(':')?.0)).filter(is_name);
    let mut missing = BTreeSet::from_iter(used.filter(|prefix| !prefix.starts_with("xml")));
    for declared in root.split("xmlns:").skip(1).filter_map(|rest| rest.split('=').next()) {
        missing.remove(declared.trim());
    }
    let declarations: String = missing.iter().take(MAX_PREFIXES).map(|prefix| format!(" xmlns:{prefix}='-'")).collect();
    let root_end = root.as_ptr().addr() + root.len() - text.as_ptr().addr();
    text.insert_str(root_end, &declarations);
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
    for (inside, attributes) in tags(text) {
        if inside.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !inside.ends_with('/') {
            depth += 1;
        }
        if depth > MAX_DEPTH {
            return Err(XmlError::TooDeep);
        }
        if attributes > MAX_ATTRIBUTES {
            return Err(XmlError::TooWide);
        }
    }
    Ok(())
}

/// The start and end tags: what stands between the angle brackets, and the number of attributes in it.
fn tags(mut rest: &str) -> impl Iterator<Item = (&str, usize)> {
    std::iter::from_fn(move || {
        let (_, tag) = rest.split_once('<')?;
        let ignored = [("!--", "-->"), ("![CDATA[", "]]>"), ("?", "?>")];
        if let Some((open, close)) = ignored.into_iter().find(|(open, _)| tag.starts_with(open)) {
            rest = tag[open.len()..].split_once(close).map_or("", |(_, after)| after);
            return Some(None);
        }
        let (mut quote, mut attributes) = (None, 0);
        let end = tag.bytes().position(|byte| {
            match (quote, byte) {
                (None, b'"' | b'\'') => (quote, attributes) = (Some(byte), attributes + 1),
                (Some(open), _) if open == byte => quote = None,
                _ => {}
            }
            quote.is_none() && byte == b'>'
        });
        let inside;
        (inside, rest) = tag.split_at(end.unwrap_or(tag.len()));
        Some(Some((inside, attributes)))
    })
    .flatten()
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
