//! Settles the parameters of a module's two versions.

use super::{Loader, at};
use crate::fmu::{Causality, Value};
use crate::words;
use crate::workflow::Version;
use crate::workflow::document::{self, Settings, Update};
use crate::workflow::yaml::Step;

impl Loader<'_> {
    pub(super) fn updated(
        &mut self,
        name: &str,
        entry: &document::Module,
        update: &Update,
        old: &Version,
        mut new: Version,
    ) -> Version {
        for (from, to) in &update.rename {
            for (variable, version) in [(Some(from), old), (to.as_ref(), &new)] {
                if let Some(variable) = variable.filter(|variable| !version.has(variable)) {
                    let mend =
                        words::suggest(variable, version.fmu.description.variables.iter().map(|v| v.name.as_str()));
                    let message = format!("{} has no variable `{variable}`; {mend}", version.fmu.path.display());
                    self.error(at!["modules", name, "update", "rename", from], message);
                }
            }
        }
        new.rename = update.rename.clone();
        let mut merged = Settings::new();
        for (variable, value) in &entry.parameters {
            match new.own_name(variable) {
                Some(own) if new.has(&own) => _ = merged.insert(own, value.clone()),
                Some(own) if old.has(variable) && !update.parameters.contains_key(variable) => {
                    let message = format!(
                        "the updated FMU of {name} has no variable `{own}`; under `update`, unset it with \
                         `parameters: {{{variable}: null}}` or give its new name with `rename`"
                    );
                    self.error(at!["modules", name, "parameters", variable], message);
                }
                _ => {}
            }
        }
        let mut own = Settings::new();
        for (variable, value) in &update.parameters {
            // Either name will do.
            let renamed = new.own_name(variable).filter(|_| !new.has(variable));
            let variable = renamed.unwrap_or_else(|| variable.clone());
            merged.shift_remove(&variable);
            if value.is_null() && !new.has(&variable) && old.has(&variable) {
                new.rename.insert(variable, None);
            } else {
                own.insert(variable, value.clone());
            }
        }
        // The update's structural parameters size the arrays that it inherits.
        let sizes: Settings = own.clone().into_iter().filter(|(variable, _)| is_structural(&new, variable)).collect();
        self.set_all(at!["modules", name, "update", "parameters"], name, &mut new, &sizes);
        self.set_all(at!["modules", name, "parameters"], name, &mut new, &merged);
        self.set_all(at!["modules", name, "update", "parameters"], name, &mut new, &own);
        new.outputs = self.outputs(name, &new, Some(old));
        new
    }

    pub(super) fn set_all(&mut self, at: &[Step], module: &str, version: &mut Version, settings: &Settings) {
        let mut ordered: Vec<_> = settings.iter().collect();
        ordered.sort_by_key(|(variable, _)| !is_structural(version, variable));
        let mut parameters = version.parameters.clone();
        for (variable, written) in ordered {
            // `null` for a name that nothing has is a slip of the pen, and gets the same answer as a value.
            let stand_in = (!version.has(variable)).then_some(Value::Real(0.0));
            let set = Value::from_json(written)
                .and_then(|value| version.set(&mut parameters, variable, value.or(stand_in).as_ref()));
            if let Err(cause) = set {
                self.error(&[at, at![variable]].concat(), format!("cannot set `{module}.{variable}`: {cause}"));
            }
        }
        version.parameters = parameters;
    }
}

pub(super) fn is_structural(version: &Version, variable: &str) -> bool {
    version.fmu.description.variable(variable).is_some_and(|found| found.causality == Causality::StructuralParameter)
}
