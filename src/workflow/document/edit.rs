//! What commands read from a whole document, and change in it before it is checked.

use indexmap::IndexMap;

use super::{DEFAULT_SCENARIO, Document, Files, Inputs, Layer, Parameters, Scenario};
use crate::workflow::{Mix, PLATFORM};

impl Document {
    pub fn has_updates(&self) -> bool {
        self.update.is_some() || self.modules.values().any(|module| module.update.is_some())
    }

    /// Drops the updates that are not in `kept`, and the sensitivity study, which no comparison runs.
    pub fn keep_updates(&mut self, kept: &Mix) {
        self.sensitivity = None;
        self.update.take_if(|_| !kept.contains(PLATFORM));
        for (name, module) in &mut self.modules {
            module.update.take_if(|_| !kept.contains(name));
        }
    }

    /// The scenarios, or the default one, each with its `stop`.
    pub fn scenario_entries(&self) -> IndexMap<String, Scenario> {
        let default = self.scenarios.is_empty().then(|| (DEFAULT_SCENARIO.to_owned(), Scenario::default()));
        let entries = self.scenarios.clone().into_iter().chain(default);
        entries.map(|(name, entry)| (name, Scenario { stop: entry.stop.or(self.time.stop), ..entry })).collect()
    }

    /// Every path in it.
    pub fn files_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let mut all: Vec<&mut String> = Vec::new();
        for module in self.modules.values_mut() {
            all.extend(module.fmu.iter_mut().chain(&mut module.map));
            all.extend(paths(&mut module.files).chain(layers(&mut module.parameters)));
            if let Some(update) = &mut module.update {
                all.extend(update.fmu.iter_mut().chain(&mut update.map));
                all.extend(paths(&mut update.files).chain(layers(&mut update.parameters)));
            }
        }
        all.extend(self.simulator.iter_mut().flat_map(|simulator| paths(&mut simulator.files)));
        for scenario in self.scenarios.values_mut() {
            all.extend(scenario.inputs.iter_mut().flat_map(Inputs::files_mut));
            all.extend(layers(&mut scenario.parameters));
        }
        all.extend(self.variants.values_mut().flat_map(|variant| layers(&mut variant.parameters)));
        all.into_iter()
    }
}

fn paths(files: &mut Files) -> impl Iterator<Item = &mut String> {
    files.0.values_mut().flatten()
}

fn layers(parameters: &mut Parameters) -> impl Iterator<Item = &mut String> {
    parameters.layers.iter_mut().filter_map(|layer| if let Layer::File(file) = layer { Some(file) } else { None })
}
