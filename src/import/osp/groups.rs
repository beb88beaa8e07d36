//! The variable groups of an FMU, from the OspModelDescription file beside it.

use std::collections::VecDeque;

use roxmltree::Node;

use super::{Importer, elements};
use crate::fmu::xml::child;
use crate::import::ssp::files::Location;
use crate::os::paths::{folder_of, stem};
use crate::words;

pub struct Group {
    name: String,
    variables: Vec<String>,
    groups: Vec<Group>,
}

impl Group {
    fn of(node: Node<'_, '_>) -> Self {
        let (variables, groups): (Vec<_>, Vec<_>) = elements(node).partition(|own| own.tag_name().name() == "Variable");
        Self {
            name: node.attribute("name").unwrap_or_default().into(),
            variables: variables.iter().map(|own| own.attribute("ref").unwrap_or_default().into()).collect(),
            groups: groups.into_iter().map(Self::of).collect(),
        }
    }

    /// The variables of two groups, paired by their order at every level.
    pub fn pairs<'a>(&'a self, other: &'a Self) -> Result<Vec<[&'a str; 2]>, String> {
        let size = |group: &Self| {
            format!(
                "{} and {}",
                words::count(group.variables.len(), "variable"),
                words::count(group.groups.len(), "group")
            )
        };
        if size(self) != size(other) {
            let (one, two) = (&self.name, &other.name);
            return Err(format!(
                "the group `{one}` has {}, but `{two}` has {}; make them alike",
                size(self),
                size(other)
            ));
        }
        let mut pairs: Vec<[&str; 2]> =
            self.variables.iter().zip(&other.variables).map(|(a, b)| [&**a, &**b]).collect();
        for (own, others) in self.groups.iter().zip(&other.groups) {
            pairs.extend(own.pairs(others)?);
        }
        Ok(pairs)
    }
}

impl Importer {
    /// The outermost group of this name.
    pub fn group(&mut self, module: usize, name: &str) -> Result<Group, String> {
        let (fmu, module) = (&self.draft.modules[module].fmu, &self.draft.modules[module].name);
        let files =
            [fmu.description.model_name.clone(), stem(&fmu.path)].map(|own| format!("{own}_OspModelDescription.xml"));
        let folders = [folder_of(&fmu.path), folder_of(&self.file.location.path)];
        let mut paths = files.iter().flat_map(|file| folders.map(|folder| folder.join(file)));
        let path = paths.find(|path| path.is_file()).ok_or_else(|| {
            format!("{module} has no variable group `{name}` without `{}`; put that beside its FMU", files[0])
        })?;
        let file = self.files.load(Location::on_disk(&path))?;
        let document = file.document()?;
        let outermost = child(document.root_element(), "VariableGroups").into_iter().flat_map(elements);
        let (mut queue, mut names): (VecDeque<Group>, _) = (outermost.map(Group::of).collect(), Vec::new());
        while let Some(group) = queue.pop_front() {
            if group.name == name {
                return Ok(group);
            }
            names.push(group.name);
            queue.extend(group.groups);
        }
        let hint = words::suggest(name, names.iter().map(String::as_str));
        Err(format!("{} has no variable group `{name}`; {hint}", path.display()))
    }
}
