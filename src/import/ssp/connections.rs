//! Reads connections. Their direction comes from the kinds of the connectors, not from which is the start.

use roxmltree::Node;

use super::files::XmlPosition;
use super::importer::{Connection, Endpoint, Importer, Scope};
use super::values::Transformation;
use crate::fmu::xml::listed;
use crate::words;

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Source,
    Sink,
    Either,
}

impl Importer {
    pub fn read_connections(&mut self, scope: &Scope<'_>, node: Node<'_, '_>, system: usize) {
        for connection in listed(node, "Connections", "Connection") {
            let place = scope.place(connection);
            if let Err(refusal) = self.read_connection(connection, system, &place) {
                self.refuse(&place, refusal);
            }
        }
    }

    fn read_connection(&mut self, node: Node<'_, '_>, system: usize, place: &XmlPosition) -> Result<(), String> {
        let (Some((start, first)), Some((end, second))) =
            (self.end(node, system, "start")?, self.end(node, system, "end")?)
        else {
            return Ok(());
        };
        let (from, to) = match (first, second) {
            (Flow::Source | Flow::Either, Flow::Sink | Flow::Either) => (start, end),
            (Flow::Sink | Flow::Either, Flow::Source | Flow::Either) => (end, start),
            _ => {
                let role = if first == Flow::Source { "give" } else { "take" };
                return Err(format!(
                    "{} and {} both {role} a value; connect an output to an input",
                    self.full_name(&start),
                    self.full_name(&end)
                ));
            }
        };
        if let Some(earlier) = self.connections.get(&to) {
            let (to, first, second) = (self.full_name(&to), self.full_name(&earlier.from), self.full_name(&from));
            return Err(format!("{to} has two sources, {first} and {second}; remove one"));
        }
        self.connections
            .insert(to, Connection { from, transformation: Transformation::of(node)?, place: place.clone() });
        Ok(())
    }

    /// `None` for an end on an element that was refused.
    fn end(&self, node: Node<'_, '_>, system: usize, side: &str) -> Result<Option<(Endpoint, Flow)>, String> {
        let attribute =
            |suffix: &str| node.attribute(format!("{side}{suffix}").as_str()).filter(|text| !text.is_empty());
        let siblings = || self.elements[system].children.iter().map(|&child| self.elements[child].name.as_str());
        let element = match attribute("Element") {
            None => system,
            Some(name) => (self.child_named(system, name))
                .ok_or_else(|| format!("this system has no element `{name}`; {}", words::suggest(name, siblings())))?,
        };
        let own = &self.elements[element];
        if own.is_refused {
            return Ok(None);
        }
        let name = attribute("Connector").unwrap_or_default().to_owned();
        let declared = own.connectors.get(&name).map(|connector| connector.kind.clone());
        let description = own.module.map(|module| &self.draft.modules[module].fmu.description);
        let variable = description.map(|it| it.locate(it.whole_name(&name), &[]));
        let kind = match variable {
            Some(found) => found.map(|(variable, _)| variable.causality.to_string()),
            None => declared,
        };
        let Some(kind) = kind else {
            let hint = match own.module {
                Some(module) => words::suggest(
                    &name,
                    self.draft.modules[module].fmu.description.variables.iter().map(|v| v.name.as_str()),
                ),
                None => words::suggest(&name, own.connectors.keys().map(String::as_str)),
            };
            return Err(format!("{} does not exist; {hint}", self.full_name(&(element, name))));
        };
        if attribute("Indices").is_some() {
            return Err(format!(
                "SSP does not say whether indices count from 0 or 1; take this connection out, and add it to the \
                 workflow, where `{name}[1]` is the first element"
            ));
        }
        let flow = match kind.as_str() {
            "inout" | "unspecified" | "" => Flow::Either,
            // Seen from inside a system, its inputs give values.
            kind if matches!(kind, "input" | "parameter" | "structuralParameter") == (element == system) => {
                Flow::Source
            }
            _ => Flow::Sink,
        };
        Ok(Some(((element, name), flow)))
    }
}
