//! Turns structs into plain variables with dots in their names, and Simulink's structure with time into its signals.

use itertools::Itertools;

use super::{Array, NOTHING, TEXT, Variable};
use crate::table::read::labels::Label;
use crate::table::read::time;

const MAX_DEPTH: usize = 16;
const MAX_FIELDS: usize = 100_000;

/// The variables of a file, or the fields of a struct.
pub type Fields = Vec<(String, Content)>;

pub enum Content {
    Array(Array),
    Text(String),
    /// One struct, or an array of them.
    Structs(Vec<Fields>),
    /// What it is, with the remedy.
    Other(String),
}

impl Content {
    pub fn other(what: &str) -> Self {
        Self::Other(what.into())
    }

    fn is_vector(&self) -> bool {
        let Self::Array(array) = self else { return false };
        array.sizes.iter().filter(|&&size| size != 1).exactly_one().is_ok_and(|&size| size > 0)
    }
}

/// Counts the fields within one variable, since a small file can hold any number of them.
#[derive(Default)]
pub struct Budget(usize);

impl Budget {
    pub fn allows(&mut self, structs: usize, fields: usize, depth: usize) -> bool {
        let total = self.0.saturating_add(structs.saturating_mul(fields.max(1)));
        let is_allowed = total <= MAX_FIELDS && depth < MAX_DEPTH;
        self.0 = if is_allowed { total } else { self.0 };
        is_allowed
    }
}

#[derive(Default)]
struct Flat {
    variables: Vec<Variable>,
    /// The places of Simulink's signals, with the labels that they have there.
    labels: Vec<(usize, Label)>,
}

pub fn flatten(variables: Fields) -> Vec<Variable> {
    let mut flat = Flat::default();
    variables.into_iter().for_each(|(name, content)| flat.add(name, content, None));
    let Flat { mut variables, labels } = flat;
    let names = variables.iter().map(|it| it.name.clone()).chain(labels.iter().map(|(_, it)| it.name.clone())).counts();
    let is_free = |label: &Label| names[&label.name] == 1 && label.name != crate::table::TIME;
    for (place, label) in labels.into_iter().filter(|(_, label)| is_free(label)) {
        (variables[place].name, variables[place].unit) = (label.name, label.unit);
    }
    variables
}

impl Flat {
    /// `time` is the place of the time of the nearest struct around it that has one.
    fn add(&mut self, name: String, content: Content, time: Option<usize>) {
        let array = match content {
            Content::Structs(structs) if structs.iter().any(|fields| !fields.is_empty()) => {
                let is_one = structs.len() == 1;
                for (fields, number) in structs.into_iter().zip(1..) {
                    self.add_struct(&if is_one { name.clone() } else { format!("{name}[{number}]") }, fields, time);
                }
                return;
            }
            Content::Structs(_) => Err(NOTHING.into()),
            Content::Array(array) => Ok(array),
            Content::Text(_) => Err(TEXT.into()),
            Content::Other(what) => Err(what),
        };
        self.variables.push(Variable { name, unit: None, array, time });
    }

    fn add_struct(&mut self, name: &str, mut fields: Fields, mut time: Option<usize>) {
        let find = |fields: &Fields, wanted: &str| fields.iter().position(|(name, _)| name == wanted);
        let is_signal = name.rsplit_once('.').is_some_and(|(_, own)| own.split('[').next() == Some("signals"));
        if let Some(values) = find(&fields, "values").filter(|_| is_signal) {
            if let Some(Content::Text(label)) = find(&fields, "label").map(|at| &fields[at].1)
                && !label.trim().is_empty()
                && matches!(fields[values].1, Content::Array(_))
            {
                // A signal that is taken from a bus has its label in angle brackets.
                self.labels.push((self.variables.len(), Label::parse(label.trim().trim_matches(['<', '>']))));
            }
            return self.add(format!("{name}.values"), fields.swap_remove(values).1, time);
        }
        if find(&fields, "signals").is_some() {
            // Simulink's structure without time has an empty one.
            fields.retain(|(name, content)| name != "blockName" && (name != "time" || content.is_vector()));
        }
        let label = |(name, content): &(String, Content)| {
            Label::plain(if content.is_vector() { name.clone() } else { String::new() }, None)
        };
        let labels: Vec<Label> = fields.iter().map(label).collect();
        if let Some(found) = time::candidate(&labels, None).filter(|found| found.is_named()) {
            let ((field, content), place) = (fields.remove(found.position), self.variables.len());
            time = Some(place);
            self.add(format!("{name}.{field}"), content, time);
            self.variables[place].unit = found.unit.map(String::from);
        }
        fields.into_iter().for_each(|(field, content)| self.add(format!("{name}.{field}"), content, time));
    }
}
