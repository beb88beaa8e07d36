//! Applies parameter bindings: the prefix, then the mapping, then the hierarchical name.

use std::rc::Rc;

use indexmap::IndexMap;
use roxmltree::Node;

use super::files::{Refusal, XmlFile, XmlPosition, fragment, with_id};
use super::importer::{Endpoint, Importer, Scope};
use super::values::{Setting, Transformation, Units};
use crate::fmu::xml::{child, children, listed};
use crate::words;

type Settings = Vec<(String, Setting)>;

impl Importer {
    /// A later binding replaces what an earlier one set.
    pub fn read_bindings(&mut self, scope: &Scope<'_>, node: Node<'_, '_>, element: usize) {
        for binding in listed(node, "ParameterBindings", "ParameterBinding") {
            let settings = self.settings_of(scope, binding, element).unwrap_or_else(|refusal| {
                self.refusals.add(|| refusal);
                Vec::new()
            });
            let mut unmatched = Vec::new();
            for (name, setting) in settings {
                let ends = self.ends_named(element, &name);
                if ends.is_empty() {
                    unmatched.push(format!("`{name}`"));
                }
                self.settings.extend(ends.into_iter().map(|end| (end, setting.clone())));
            }
            if !unmatched.is_empty() {
                let names = words::some_of(&unmatched, 5);
                self.draft
                    .notes
                    .push(scope.place(binding).message(format!("left out, as no variable has the name: {names}")));
            }
        }
    }

    fn settings_of(&mut self, scope: &Scope<'_>, binding: Node<'_, '_>, element: usize) -> Result<Settings, Refusal> {
        let prefix = binding.attribute("prefix").unwrap_or_default();
        let values = match self.external(scope, binding, element, "application/x-ssp-parameter-set")? {
            Some(file) => parameter_set(&file, file.parse("ParameterSet")?.root_element(), scope.units, prefix),
            None => (referred(scope, binding, "ParameterSet")?.into_iter())
                .chain(listed(binding, "ParameterValues", "ParameterSet"))
                .flat_map(|set| parameter_set(scope.file, set, scope.units, prefix))
                .collect(),
        };
        let Some(mapping) = child(binding, "ParameterMapping") else { return Ok(values.into_iter().collect()) };
        match self.external(scope, mapping, element, "application/x-ssp-parameter-mapping")? {
            Some(file) => mapped(&file, file.parse("ParameterMapping")?.root_element(), &values),
            None => {
                let mapping = referred(scope, mapping, "ParameterMapping")?.unwrap_or(mapping);
                mapped(scope.file, child(mapping, "ParameterMapping").unwrap_or(mapping), &values)
            }
        }
    }

    /// The file that `node` names as its source, or `None` if its content is in the same file.
    fn external(
        &mut self,
        scope: &Scope<'_>,
        node: Node<'_, '_>,
        element: usize,
        format: &str,
    ) -> Result<Option<Rc<XmlFile>>, Refusal> {
        let place = scope.place(node);
        if let Some(other) = node.attribute("type").filter(|own| *own != format) {
            return Err(
                place.message(format!("parameters of the type `{other}` cannot be read; export them as `{format}`"))
            );
        }
        let Some(source) = node.attribute("source").filter(|source| !source.is_empty() && !source.starts_with('#'))
        else {
            return Ok(None);
        };
        let file = match (node.attribute("sourceBase"), self.elements[element].module) {
            (Some("component"), Some(module)) => self.files.load_from_fmu(&self.draft.modules[module].fmu.path, source),
            (Some("component"), None) => {
                Err("only an FMU can hold its own parameter files; name the file from the SSD".into())
            }
            _ => scope.file.location.resolve(source).and_then(|location| self.files.load(location)),
        };
        file.map(Some).map_err(|cause| place.message(cause))
    }

    /// What a hierarchical name refers to. An element's name may hold dots, so there can be several matches.
    fn ends_named(&self, element: usize, name: &str) -> Vec<Endpoint> {
        let (own, end) = (&self.elements[element], (element, name.to_owned()));
        let is_own = own.is_refused
            || if own.module.is_some() { self.variable(&end).is_some() } else { own.connectors.contains_key(name) };
        let below = own.children.iter().filter_map(|&child| {
            Some(self.ends_named(child, name.strip_prefix(&self.elements[child].name)?.strip_prefix('.')?))
        });
        is_own.then_some(end).into_iter().chain(below.flatten()).collect()
    }
}

/// The element `tag` of the same file that `node` names with `source="#id"`.
fn referred<'a, 'i>(scope: &Scope<'_>, node: Node<'a, 'i>, tag: &str) -> Result<Option<Node<'a, 'i>>, Refusal> {
    let id = node.attribute("source").and_then(fragment);
    id.map(|id| with_id(node, tag, &id).map_err(|cause| scope.place(node).message(cause))).transpose()
}

fn parameter_set(file: &Rc<XmlFile>, set: Node<'_, '_>, units: &Units, prefix: &str) -> IndexMap<String, Setting> {
    let units = units.clone().and_those_of(set);
    let entry = |parameter: Node<'_, '_>| {
        let name = format!("{prefix}{}", parameter.attribute("name").unwrap_or_default());
        (name, Setting::of(parameter, &units, XmlPosition::of(file, parameter)))
    };
    listed(set, "Parameters", "Parameter").map(entry).collect()
}

/// With a mapping, only the parameters that it names are applied.
fn mapped(file: &Rc<XmlFile>, mapping: Node<'_, '_>, values: &IndexMap<String, Setting>) -> Result<Settings, Refusal> {
    let mut settings = Vec::new();
    for entry in children(mapping, "MappingEntry") {
        let Some(setting) = entry.attribute("source").and_then(|source| values.get(source)) else { continue };
        let transformation = Transformation::of(entry).map_err(|cause| XmlPosition::of(file, entry).message(cause))?;
        settings.push((
            entry.attribute("target").unwrap_or_default().to_owned(),
            Setting { transformation, ..setting.clone() },
        ));
    }
    Ok(settings)
}
