//! Merges the files and the mappings under a key `parameters` into one mapping.

use super::Loader;
use crate::fmu::{Value, Variable};
use crate::table::Kind;
use crate::workflow::document::{Layer, Parameters, Settings};
use crate::workflow::files::{locate, missing_file_hint};
use crate::workflow::parameter_file::{self, Entry};
use crate::workflow::yaml::Step;
use crate::workflow::{Measure, Scale};

impl Loader<'_> {
    /// `find` gives the variable that a name in a file means, with the name that the workflow would write for it.
    pub(super) fn merge_layers<'v>(
        &mut self,
        at: &[Step],
        parameters: &mut Parameters,
        find: impl Fn(&str) -> Option<(String, &'v Variable)>,
    ) {
        for (index, layer) in std::mem::take(&mut parameters.layers).into_iter().enumerate() {
            let place = [at, &[index.into()]].concat();
            let entries: Vec<_> = match layer {
                Layer::Values(values) => values.into_iter().map(|(name, value)| (name, value, None)).collect(),
                Layer::File(file) => self.entries_of(&place, &file, &find),
            };
            for (name, value, line) in entries {
                let written = [&place[..], &[(&name).into()]].concat();
                self.origins.insert([at, &[(&name).into()]].concat(), (written, line));
                let merged: &mut Settings = parameters;
                merged.shift_remove(&name);
                merged.insert(name, value);
            }
        }
    }

    /// Each name with its value in its variable's unit, and with its file and line.
    fn entries_of<'v>(
        &mut self,
        at: &[Step],
        file: &str,
        find: impl Fn(&str) -> Option<(String, &'v Variable)>,
    ) -> Vec<(String, serde_json::Value, Option<String>)> {
        let (path, mut entries) = (locate(self.path, file), Vec::new());
        let read =
            parameter_file::read(&path).map_err(|error| self.error(at, format!("{error}{}", missing_file_hint(&path))));
        let mut scalars = Vec::new();
        for entry in read.unwrap_or_default() {
            let line = entry.line;
            match as_scalars(entry, &|name| find(name).is_some()) {
                Ok(own) => scalars.extend(own),
                Err(cause) => self.error(at, format!("{}, line {line}: {cause}", path.display())),
            }
        }
        for entry in scalars {
            let line = format!("{}, line {}", path.display(), entry.line);
            // An unknown name is reported when it is set.
            let (name, variable) =
                find(&entry.name).map_or((entry.name.clone(), None), |(name, found)| (name, Some(found)));
            match variable.map_or(Ok(entry.value.clone()), |variable| self.fitted(&entry, variable, &line)) {
                Ok(value) => entries.push((name, value.map(|value| value.to_json()).unwrap_or_default(), Some(line))),
                Err(cause) => self.error(at, format!("{line}: cannot set `{name}`: {cause}")),
            }
        }
        entries
    }

    fn fitted(&mut self, entry: &Entry, variable: &Variable, line: &str) -> Result<Option<Value>, String> {
        if let Some(text) = entry.text.as_ref().filter(|_| variable.ty.kind() == Kind::Text) {
            return Ok(Some(Value::Text(text.clone())));
        }
        let (given, own) = (&entry.measure, Measure::of_variable(variable));
        let scale = match given
            .conversion(&own)
            .map_err(|error| format!("it is in {own}, and not in {given}: {error}"))?
        {
            Some(scale) => scale,
            None if given.text.is_none() => Scale::IDENTITY,
            None if own.text.is_some() || given.text.as_deref() == Some("%") => {
                return Err(format!(
                    "no conversion is known from {given} to {own}; give the value as the FMU takes it, without a unit"
                ));
            }
            None => {
                self.warn(format!(
                    "{line}: `{}` declares no unit, so it gets the value in {given} as it is",
                    variable.name
                ));
                Scale::IDENTITY
            }
        };
        entry.value.as_ref().map(|value| scale.apply_to(value)).transpose()
    }
}

/// FMI 2 has no arrays, but scalars such as `k[1]` or `k[1,2]`. A list for `k` sets those, and must cover them all.
fn as_scalars(entry: Entry, exists: &dyn Fn(&str) -> bool) -> Result<Vec<Entry>, String> {
    let Some(Value::List(rows)) = entry.value.as_ref().filter(|_| !exists(&entry.name)) else { return Ok(vec![entry]) };
    let name = &entry.name;
    let mut elements = Vec::new();
    let mut beyond = vec![format!("{name}[{}]", rows.len() + 1), format!("{name}[{},1]", rows.len() + 1)];
    for (value, row) in rows.iter().zip(1..) {
        if let Value::List(values) = value {
            elements.extend(values.iter().zip(1..).map(|(value, column)| (format!("{name}[{row},{column}]"), value)));
            beyond.push(format!("{name}[{row},{}]", values.len() + 1));
        } else {
            elements.push((format!("{name}[{row}]"), value));
        }
    }
    if !elements.first().is_some_and(|(first, _)| exists(first)) {
        return Ok(vec![entry]);
    }
    // An FMU that counts from 0 would get each value one place too late.
    let misfit = beyond.into_iter().chain([format!("{name}[0]"), format!("{name}[0,0]")]).find(|other| exists(other));
    if let Some(other) = misfit {
        return Err(format!("`{name}` has no value for `{other}`; give every element, or each by its name"));
    }
    let scalar = |(name, value): (String, &Value)| Entry {
        name,
        value: Some(value.clone()),
        text: None,
        measure: entry.measure.clone(),
        line: entry.line,
    };
    Ok(elements.into_iter().map(scalar).collect())
}
