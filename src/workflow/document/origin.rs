//! The keys that say what a module's version is made from.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Module, Update};

type Named = IndexMap<String, String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Origin {
    Fmu(String),
    Map { file: String, inputs: Vec<String>, output: Option<String>, units: Named },
    Formulas { formulas: Named, units: Named },
}

impl Origin {
    /// The key under which it is written.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Fmu(_) => "fmu",
            Self::Map { .. } => "map",
            Self::Formulas { .. } => "formulas",
        }
    }

    pub fn file(&self) -> Option<&String> {
        if let Self::Fmu(file) | Self::Map { file, .. } = self { Some(file) } else { None }
    }

    pub fn file_mut(&mut self) -> Option<&mut String> {
        if let Self::Fmu(file) | Self::Map { file, .. } = self { Some(file) } else { None }
    }
}

impl Module {
    /// Fails with what is wrong with the keys.
    pub fn origin(&self) -> Result<Origin, String> {
        let Self { fmu, map, inputs, output, formulas, units, .. } = self.clone();
        let has_map_keys = !inputs.is_empty() || output.is_some();
        match (fmu, map, formulas.is_empty()) {
            (None, None, true) => Err("it lacks the key `fmu`; add it, or a `map` or `formulas`".into()),
            (None, Some(file), true) => Ok(Origin::Map { file, inputs, output, units }),
            (Some(_), None, true) | (None, None, false) if has_map_keys => {
                Err("`inputs` and `output` are only for a `map`; remove them".into())
            }
            (Some(_), None, true) if !units.is_empty() => Err("an FMU declares its own units; remove `units`".into()),
            (Some(file), None, true) => Ok(Origin::Fmu(file)),
            (None, None, false) => Ok(Origin::Formulas { formulas, units }),
            _ => Err("it has more than one of `fmu`, `map` and `formulas`; keep one".into()),
        }
    }

    pub fn set_origin(&mut self, origin: Origin) {
        (self.fmu, self.map, self.inputs, self.output, self.formulas, self.units) = Default::default();
        match origin {
            Origin::Fmu(file) => self.fmu = Some(file),
            Origin::Map { file, inputs, output, units } => {
                (self.map, self.inputs, self.output, self.units) = (Some(file), inputs, output, units);
            }
            Origin::Formulas { formulas, units } => (self.formulas, self.units) = (formulas, units),
        }
    }

    /// The entry with the keys of `update` that say what it is made from and how it steps.
    pub fn after(&self, update: &Update) -> Self {
        let (update, mut new) = (update.clone(), self.clone());
        let kinds =
            |fmu: &Option<_>, map: &Option<_>, formulas: &Named| [fmu.is_some(), map.is_some(), !formulas.is_empty()];
        let kind = kinds(&update.fmu, &update.map, &update.formulas);
        if kind != [false; 3] && kind != kinds(&self.fmu, &self.map, &self.formulas) {
            (new.fmu, new.map, new.inputs, new.output, new.formulas, new.units) = Default::default();
        }
        new.formulas.extend(update.formulas);
        new.units.extend(update.units);
        Self {
            fmu: update.fmu.or(new.fmu),
            map: update.map.or(new.map),
            inputs: if update.inputs.is_empty() { new.inputs } else { update.inputs },
            output: update.output.or(new.output),
            step: update.step.or(new.step),
            interface: update.interface.or(new.interface),
            solver: update.solver.unwrap_or(new.solver),
            ..new
        }
    }
}

impl From<Origin> for Update {
    fn from(origin: Origin) -> Self {
        let mut entry = Module::default();
        entry.set_origin(origin);
        let Module { fmu, map, inputs, output, formulas, units, .. } = entry;
        Self { fmu, map, inputs, output, formulas, units, ..Self::default() }
    }
}
