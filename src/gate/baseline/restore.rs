//! Finds the files that a baseline names: on disk, in the store, or in the repository's history.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::file::{ApprovedModule, ApprovedScenario, ApprovedTable, Baseline, BaselineError};
use crate::campaign::store::Store;
use crate::digest::Digest;
use crate::fmu::Source;
use crate::release::{Former, git, whole_path};
use crate::workflow::document::{self, Files, InputTable, Inputs, Origin, Settings};
use crate::workflow::{DataFile, Document, Workflow, locate};

impl Baseline {
    /// The approved workflow. Where a scenario's table is not to be found, it has today's.
    pub fn former(&self, today: &Workflow, store: &Store) -> Result<Former, BaselineError> {
        let mut document =
            Document { coupling: self.coupling, extrapolate: self.extrapolate, ..today.document.clone() };
        (document.time.step, document.connections) = (self.step, self.connections.clone());
        (document.modules, document.scenarios, document.variants) = Default::default();
        let mut sources = Vec::new();
        for module in &self.modules {
            let in_use = today.modules.iter().zip(today.document.modules.values());
            let mut in_use = in_use.filter_map(|(it, entry)| Some((entry.origin().ok()?, it.reference.source.clone())));
            let unchanged = in_use.find(|(_, source)| source.digest() == module.hash);
            let (origin, source) = unchanged.map_or_else(|| module.retrieve(&today.path, store), Ok)?;
            document.modules.insert(module.name.clone(), module.entry(origin, module.data_files(today, store)?));
            sources.push(source);
        }

        let (entries, mut table_files) = (today.document.scenario_entries(), Vec::new());
        for (whole, approved) in self.scenarios.iter().filter(|(_, it)| it.conditions.members.is_empty()) {
            let mut variants = self.variants.keys().chain(today.document.variants.keys());
            let split = variants.find_map(|it| Some((it, whole.strip_prefix(it.as_str())?.strip_prefix('/')?)));
            let (conditions, name) = (&approved.conditions, split.map_or(whole.as_str(), |(_, name)| name));
            let mut own = Settings::from_iter(conditions.parameters.clone());
            if let Some((variant, _)) = split {
                let values = || self.variant(variant, &own, today, entries.get(name));
                let entry = document.variants.entry(variant.clone());
                let values = &entry.or_insert_with(|| document::Variant { parameters: values().into() }).parameters;
                own.retain(|key, value| values.get(key) != Some(value));
            }
            if document.scenarios.contains_key(name) {
                continue;
            }
            let tables = approved.find_tables(name, today, &entries, store).unwrap_or_default();
            if !tables.is_empty() || conditions.inputs.is_none() {
                let written = approved
                    .tables
                    .iter()
                    .map(|it| &it.inputs)
                    .chain(tables.iter().filter(|_| approved.tables.is_empty()));
                table_files.push(written.map(|inputs| inputs.file.clone()).collect());
                let (stop, until, repeat) = (Some(conditions.stop), conditions.until.clone(), conditions.repeat);
                let entry = document::Scenario {
                    inputs: Inputs::of(tables),
                    stop,
                    until,
                    repeat,
                    parameters: own.into(),
                    ..Default::default()
                };
                document.scenarios.insert(name.to_owned(), entry);
                document.time.start = conditions.start;
            }
        }
        let module_files = self.modules.iter().map(|module| module.origin().file().cloned()).collect();
        Ok(Former { document, sources, module_files, table_files, has_machine_keys: false })
    }

    /// A variant's approved values. A baseline without `variants` has merged them into each scenario's, and today's
    /// keys tell them apart.
    fn variant(
        &self,
        name: &str,
        merged: &Settings,
        today: &Workflow,
        scenario: Option<&document::Scenario>,
    ) -> Settings {
        self.variants.get(name).cloned().unwrap_or_else(|| {
            let is_the_scenarios = |key: &String| scenario.is_some_and(|entry| entry.parameters.contains_key(key));
            let then = |(key, now): (&String, _)| {
                Some((key.clone(), if is_the_scenarios(key) { Some(now) } else { merged.get(key) }?.clone()))
            };
            today.document.variants[name].parameters.iter().filter_map(then).collect()
        })
    }

    /// Puts into the store those of `files` that it lacks, and that this baseline names.
    pub fn rescue(&self, files: &[PathBuf], store: &Store) -> Result<(), crate::campaign::store::StoreError> {
        for module in &self.modules {
            let lost = files.iter().filter(|_| !store.fmu_path(module.hash).exists());
            if let Some((_, source)) =
                lost.into_iter().find_map(|file| module.open_as(module.origin_at(file)?, Path::new("")))
            {
                store.add_fmu(&*source)?;
            }
        }
        let data = self.modules.iter().flat_map(|module| module.files.values());
        let lost: Vec<&Digest> = data.filter(|hash| !store.file_path(**hash).exists()).collect();
        let files = files.iter().filter(|_| !lost.is_empty()).filter_map(|file| DataFile::open(file.clone()).ok());
        files.filter(|file| lost.contains(&&file.digest)).try_for_each(|file| store.add_file(&file).map(drop))
    }
}

impl ApprovedModule {
    /// The approved source, with what to write for it in the workflow at this path.
    pub fn retrieve(&self, workflow: &Path, store: &Store) -> Result<(Origin, Arc<dyn Source>), BaselineError> {
        let stored = || self.open_as(Origin::Fmu(whole_path(&store.fmu_path(self.hash))), workflow);
        let committed = || {
            let open = |copy: &Path| self.open_as(self.origin_at(copy)?, workflow);
            let copy = git::from_history(workflow, &self.fmu, &store.scratch_file(), |copy| open(copy).is_some())?;
            store.add_fmu(&*open(&copy)?.1).ok().and_then(|_| stored())
        };
        let found = match self.origin() {
            // The baseline holds the formulas themselves.
            origin @ Origin::Formulas { .. } => origin.open(workflow).ok().map(|source| (origin, source)),
            origin => stored().or_else(|| self.open_as(origin, workflow)).or_else(committed),
        };
        let kind = if self.origin().key() == "fmu" { "FMU" } else { "map" };
        found.ok_or_else(|| BaselineError::Lost {
            kind,
            module: self.name.clone(),
            file: self.fmu.clone(),
            hash: self.hash,
        })
    }

    fn origin_at(&self, file: &Path) -> Option<Origin> {
        let mut origin = self.origin();
        *origin.file_mut()? = whole_path(file);
        Some(origin)
    }

    fn open_as(&self, origin: Origin, workflow: &Path) -> Option<(Origin, Arc<dyn Source>)> {
        let source = origin.open(workflow).ok().filter(|source| source.digest() == self.hash)?;
        Some((origin, source))
    }

    fn data_files(&self, today: &Workflow, store: &Store) -> Result<Files, BaselineError> {
        let in_use = today.modules.iter().flat_map(|module| module.reference.needs.files.values());
        let in_use: IndexMap<Digest, &PathBuf> = in_use.map(|file| (file.digest, &file.path)).collect();
        let find = |(name, &hash): (&String, &Digest)| {
            let unchanged = in_use.get(&hash).map(|path| whole_path(path));
            let found = unchanged.or_else(|| find_file(self.paths.get(name).unwrap_or(name), hash, &today.path, store));
            let lost =
                || BaselineError::Lost { kind: "data file", module: self.name.clone(), file: name.clone(), hash };
            Ok((name.clone(), Some(found.ok_or_else(lost)?)))
        };
        self.files.iter().map(find).collect::<Result<_, _>>().map(Files)
    }

    fn entry(&self, origin: Origin, files: Files) -> document::Module {
        let mut entry = document::Module {
            files,
            parameters: Settings::from_iter(self.parameters.clone()).into(),
            step: self.step,
            interface: Some(self.interface),
            solver: self.solver,
            isolate: self.isolate,
            omit: self.omit.clone(),
            ..Default::default()
        };
        entry.set_origin(origin);
        entry
    }
}

impl ApprovedScenario {
    /// The approved files, or else those of a scenario of today with the approved values.
    fn find_tables(
        &self,
        name: &str,
        today: &Workflow,
        entries: &IndexMap<String, document::Scenario>,
        store: &Store,
    ) -> Option<Vec<InputTable>> {
        let approved = self.tables.iter().map(|ApprovedTable { inputs, hash }| {
            Some(InputTable { file: find_file(&inputs.file, *hash, &today.path, store)?, ..inputs.clone() })
        });
        approved.collect::<Option<Vec<_>>>().filter(|tables| !tables.is_empty()).or_else(|| {
            let has_values = |scenario: &&crate::workflow::Scenario| {
                scenario.inputs.as_ref().is_some_and(|inputs| Some(inputs.digest) == self.conditions.inputs)
            };
            let alike = today.plain_scenarios().filter(has_values).map(|it| today.variant_and_scenario(&it.name).1);
            Some(entries[alike.min_by_key(|other| *other != name)?].tables())
        })
    }
}

/// What to write in the workflow for the file with this hash, which was at `file`.
fn find_file(file: &str, hash: Digest, workflow: &Path, store: &Store) -> Option<String> {
    let is_it = |path: &Path| Digest::of_file(path).ok() == Some(hash);
    if is_it(&locate(workflow, file)) {
        return Some(file.to_owned());
    }
    let committed = || {
        let path = git::from_history(workflow, file, &store.scratch_file(), is_it)?;
        store.add_file(&DataFile { path, digest: hash }).ok()
    };
    Some(store.file_path(hash)).filter(|path| is_it(path)).or_else(committed).map(|path| whole_path(&path))
}
