//! Settles the parameters of a module's two versions.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::{Loader, at};
use crate::fmu::{Causality, Value};
use crate::words;
use crate::workflow::Version;
use crate::workflow::document::{self, Settings, Update};
use crate::workflow::yaml::Step;

/// A hint takes a look at every variable, and a file for another FMU has thousands of unknown names.
const MOST_HINTS: usize = 20;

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
                    let hint = words::suggest(
                        variable,
                        version.source.description().variables.iter().map(|v| v.name.as_str()),
                    );
                    let message = format!("{} has no variable `{variable}`; {hint}", version.source.path().display());
                    self.error(at!["modules", name, "update", "rename", from], message);
                }
            }
        }
        (new.rename, new.predecessor) = (update.rename.clone(), Some(old.source.clone()));
        let mut merged = Settings::new();
        for (variable, value) in entry.parameters.iter() {
            match new.own_name(variable) {
                Some(own)
                    if [&own, variable].iter().any(|name| update.parameters.contains_key(*name)) && new.has(&own) => {}
                Some(own) if new.has(&own) => {
                    _ = merged.insert(own, self.inherited(name, variable, value, [old, &new]))
                }
                Some(own) if old.has(variable) && !update.parameters.contains_key(variable) => {
                    let message = format!(
                        "the updated FMU of {name} has no variable `{own}`; under `update`, unset it with \
                         `parameters: {{{}: null}}` or give its new name with `rename`",
                        crate::workflow::yaml::write::scalar(variable)
                    );
                    self.error(at!["modules", name, "parameters", variable], message);
                }
                _ => {}
            }
        }
        let mut own = Settings::new();
        for (variable, value) in update.parameters.iter() {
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

    /// What the update gets of a value under the module's `parameters`.
    fn inherited(&mut self, module: &str, variable: &str, written: &Json, [old, new]: [&Version; 2]) -> Json {
        self.warn_of_shared_value(module, variable, [old, new]);
        // A value that cannot be read is reported when it is set.
        let Ok(Some(value)) = Value::from_json(written) else { return written.clone() };
        new.inherit(variable, &value).map(|value| value.to_json()).unwrap_or_else(|cause| {
            self.error(
                at!["modules", module, "parameters", variable],
                format!("cannot set `{module}.{variable}`: {cause}"),
            );
            written.clone()
        })
    }

    /// One value for both versions may be converted for the update, or may hide that its default has changed.
    pub(super) fn warn_of_shared_value(&mut self, module: &str, variable: &str, [old, new]: [&Version; 2]) {
        let default = |version: &Version, name: &str| version.source.description().variable(name)?.start.clone();
        let defaults = default(old, variable).zip(new.own_name(variable).and_then(|own| default(new, &own)));
        if let Some([from, to]) = new.unit_change(variable) {
            let fate = if from.conversion(&to) == Ok(None) {
                "goes to it as it is: no conversion is known"
            } else {
                "is converted"
            };
            self.warn(format!(
                "the update of {module} takes `{module}.{variable}` in {to}; the value in {from} {fate}"
            ));
        } else if let Some((before, after)) = defaults.filter(|(before, after)| before != after) {
            self.warn(format!(
                "`{module}.{variable}` is set for both versions, which masks its new default: {before} -> {after}"
            ));
        }
    }

    pub(super) fn set_all(&mut self, at: &[Step], module: &str, version: &mut Version, settings: &Settings) {
        // In the order in which they are kept, so that none has to move. The names of one variable keep theirs.
        let own_name = |name: &str| {
            let description = version.source.description();
            Some(&description.variable(name).or_else(|| description.variable(name.rsplit_once('[')?.0))?.name)
        };
        let mut ordered: Vec<_> = settings.iter().enumerate().collect();
        ordered.sort_by_cached_key(|&(_, (name, _))| (!is_structural(version, name), own_name(name)));
        let (mut parameters, mut refused) = (version.parameters.clone(), BTreeMap::new());
        for (place, (variable, written)) in ordered {
            // `null` for a name that nothing has is a slip of the pen, and gets the same answer as a value.
            let stand_in = (!version.has(variable)).then_some(Value::Real(0.0));
            if stand_in.is_some() && refused.len() >= MOST_HINTS {
                refused.insert(place, (variable, format!("{} has no such variable", version.source.path().display())));
                continue;
            }
            let set = Value::from_json(written)
                .and_then(|value| version.set(&mut parameters, variable, value.or(stand_in).as_ref()));
            refused.extend(set.err().map(|cause| (place, (variable, cause))));
        }
        for (variable, cause) in refused.into_values() {
            self.error(&[at, at![variable]].concat(), format!("cannot set `{module}.{variable}`: {cause}"));
        }
        version.parameters = parameters;
    }
}

pub(super) fn is_structural(version: &Version, variable: &str) -> bool {
    version
        .source
        .description()
        .variable(variable)
        .is_some_and(|found| found.causality == Causality::StructuralParameter)
}
