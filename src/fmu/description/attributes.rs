//! Reads attributes, and notes each that is missing or not valid as a flaw.

use std::collections::HashMap;
use std::str::FromStr;

use roxmltree::Node;

use super::Standard;
use crate::fmu::Problem;
use crate::fmu::violation::{Rule, Violation};
use crate::fmu::xml::truth;

pub(super) struct Reader {
    pub standard: Standard,
    pub flaws: Vec<Violation>,
}

impl Reader {
    /// The variable that an attribute points at, by FMI 2's index or FMI 3's value reference.
    pub fn link(&mut self, node: Node, name: &str, index: &HashMap<u32, usize>) -> Option<usize> {
        let key: u32 = self.number(node, name)?;
        let found = index.get(&key).copied();
        if found.is_none() {
            self.flaw(Rule::Structure, node, format!("{name}=\"{key}\" points at no variable"));
        }
        found
    }

    pub fn number<T: FromStr>(&mut self, node: Node, name: &str) -> Option<T> {
        self.attribute(node, name, |text| text.parse().ok())
    }

    pub fn flag(&mut self, node: Node, name: &str) -> Option<bool> {
        self.attribute(node, name, truth)
    }

    /// An optional attribute. One that cannot be understood counts as absent.
    pub fn attribute<T>(&mut self, node: Node, name: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let text = node.attribute(name)?;
        let parsed = parse(text.trim());
        if parsed.is_none() {
            self.flaw(Rule::Attribute, node, format!("{name}=\"{text}\" is not valid"));
        }
        parsed
    }

    /// An attribute that the standard demands and that a run may do without.
    pub fn expected(&mut self, node: Node, name: &str) -> String {
        if !node.has_attribute(name) {
            self.flaw(Rule::Attribute, node, format!("the attribute `{name}` is missing"));
        }
        node.attribute(name).unwrap_or_default().into()
    }

    pub fn flaw(&mut self, rule: Rule, node: Node, detail: String) {
        let is_variable = |node: &Node| node.parent().is_some_and(|parent| parent.has_tag_name("ModelVariables"));
        self.flaws.push(match node.ancestors().find(is_variable).and_then(|variable| variable.attribute("name")) {
            Some(variable) => Violation::of(rule, variable, detail),
            None => Violation::general(rule, format!("in <{}>, {detail}", node.tag_name().name())),
        });
    }
}

pub(super) fn required<'a>(node: Node<'a, '_>, name: &str) -> Result<&'a str, Problem> {
    node.attribute(name).ok_or_else(|| invalid(node, &format!("<{}> has no `{name}`", node.tag_name().name())))
}

pub(super) fn invalid(node: Node, reason: &str) -> Problem {
    Problem::Description(format!("line {}: {reason}", node.document().text_pos_at(node.range().start).row))
}
