//! Checks each module's entry, and opens the FMUs of both its versions.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{Loader, at};
use crate::fmu::{Interface, Source, Timing, Variable};
use crate::words;
use crate::workflow::document::{self, Origin};
use crate::workflow::module::Ports;
use crate::workflow::time::{Rate, Seconds};
use crate::workflow::yaml::Step;
use crate::workflow::{Module, PLATFORM, RESERVED, Version, Workflow};

/// Several modules often share a file, which is then read once.
type Opened = Vec<(Origin, Arc<dyn Source>)>;

impl Loader<'_> {
    pub(super) fn modules(&mut self, workflow: &mut Workflow) {
        if workflow.document.modules.is_empty() && self.broken.is_empty() {
            self.error(at!["modules"], "there is no module; add one, such as `motor: {fmu: motor.fmu}`".into());
        }
        let mut opened = Opened::new();
        let mut entries = workflow.document.modules.clone();
        for (name, entry) in &mut entries {
            self.check_name(name);
            self.check_step(at!["modules", name.as_str(), "step"], workflow, name, entry.step);
            let updated_step = entry.update.as_ref().and_then(|update| update.step);
            self.check_step(at!["modules", name.as_str(), "update", "step"], workflow, name, updated_step);
            self.check_companions(workflow, name, entry);
            match self.module(name, entry, &mut opened) {
                Some(module) => {
                    self.warn_of_internal_step(&module, workflow.platform.step);
                    for platform in [Some(workflow.platform), workflow.updated_platform].into_iter().flatten() {
                        self.check_ticks(&module, platform.step);
                        self.check_fixed_step(&module, platform.step);
                    }
                    workflow.modules.push(module);
                }
                None => self.broken.push(name.clone()),
            }
        }
        workflow.document.modules = entries;
    }

    fn check_name(&mut self, name: &str) {
        if RESERVED.contains(&name) {
            self.error(
                at!["modules", name],
                format!("`{name}` has a meaning of its own; give the module another name"),
            );
        } else if name.trim().is_empty() || name.contains(['.', ',']) || name.contains(char::is_control) {
            self.error(at!["modules", name], format!("{name:?} cannot name a module; use one without dots or commas"));
        }
    }

    fn check_step(&mut self, at: &[Step], workflow: &Workflow, name: &str, step: Option<Seconds>) {
        let Some(own) = step else { return };
        for platform in [Some(workflow.platform), workflow.updated_platform].into_iter().flatten() {
            if platform.step.value() > 0.0 && Rate::of(Some(own), platform.step).is_none() {
                let message = format!(
                    "the step of {name}, {own} s, must be a whole multiple or a whole divisor of the workflow's, {} s",
                    platform.step
                );
                self.error(at, message);
            }
        }
    }

    fn warn_of_internal_step(&mut self, module: &Module, workflow_step: Seconds) {
        for (_, version) in module.versions() {
            let step = version.step.unwrap_or(workflow_step).value();
            let internal = version.capabilities().and_then(|claims| claims.internal_step);
            let is_off =
                |internal: &f64| *internal > 0.0 && (step - (step / internal).round() * internal).abs() > 1e-6 * step;
            if let Some(internal) = internal.filter(is_off) {
                let name = &module.name;
                self.warn(format!(
                    "{name} steps by {internal} s inside, so its outputs lag at a step of {step} s; use a multiple"
                ));
            }
        }
    }

    /// Many such FMUs advance by their own step whatever they are told. The module's `step` is the user's word that not.
    fn check_fixed_step(&mut self, module: &Module, step: Seconds) {
        for (_, version) in module.versions().filter(|(_, version)| version.step.is_none()) {
            // A description often gives the step with only six digits.
            let is_off = |own: &f64| (step.value() - (step.value() / own).round() * own).abs() > 1e-5 * step.value();
            if let Some(own) = version.source.description().fixed_step(version.interface).filter(is_off) {
                let message = format!(
                    "{0} states a fixed step of {own} s, and its time may run wrong at the workflow's {step} s; make that a \
                     multiple of {own} s, or give {0} `step: {own}`. If it does take any constant step, give it `step: {step}`",
                    module.name
                );
                return self.error(at!["modules", &module.name], message);
            }
        }
    }

    /// An FMU that takes only whole steps cannot be stopped for a tick within one.
    fn check_ticks(&mut self, module: &Module, workflow_step: Seconds) {
        let is_fixed =
            |version: &Version| version.capabilities().is_some_and(|claims| claims.event_mode && !claims.variable_step);
        let stepped = module.versions().filter(|(_, version)| version.interface == Interface::CoSimulation);
        for (_, version) in stepped.filter(|(_, version)| is_fixed(version)) {
            let step = version.step.unwrap_or(workflow_step).value();
            let is_off = |time: f64| (time - (time / step).round() * step).abs() > 1e-9 * step;
            for clock in version.source.description().input_clocks() {
                if let Some(Timing { interval: Some(interval), shift, .. }) = clock.timing
                    && (is_off(interval) || is_off(shift))
                {
                    let message = format!(
                        "the clock `{0}.{1}` ticks every {interval} s from {shift} s on, but {0} takes only whole steps \
                         of {step} s; give it a `step` that divides both",
                        module.name, clock.name
                    );
                    self.error(at!["modules", &module.name], message);
                }
            }
        }
    }

    fn check_companions(&mut self, workflow: &Workflow, name: &str, entry: &document::Module) {
        let updated =
            workflow.document.modules.iter().filter(|(other, entry)| entry.update.is_some() && *other != name);
        let mut known: Vec<&str> = updated.map(|(other, _)| other.as_str()).collect();
        known.extend(workflow.updated_platform.map(|_| PLATFORM));
        for (index, other) in entry.update.iter().flat_map(|update| &update.with).enumerate() {
            if !known.contains(&other.as_str()) && !self.broken.contains(other) {
                let hint = words::suggest(other, known.iter().copied());
                let message = format!("`{other}` is not another module with an update; {hint}");
                self.error(at!["modules", name, "update", "with", index], message);
            }
        }
    }

    /// Reads the files under its `parameters` into `entry`.
    fn module(&mut self, name: &str, entry: &mut document::Module, opened: &mut Opened) -> Option<Module> {
        // A key that could not be read has been reported, and would now be reported as missing.
        if self.broken.iter().any(|broken| broken == name) && entry.origin().is_err() {
            return None;
        }
        let reference = self.version(at!["modules", name], entry, opened);
        // What the reference lacks would only be reported again for its update.
        let is_own =
            |new: &document::Module| reference.is_some() || entry.origin().is_ok_and(|old| new.origin() != Ok(old));
        let new = entry.update.as_ref().map(|update| entry.after(update));
        let updated =
            new.map(|new| is_own(&new).then(|| self.version(at!["modules", name, "update"], &new, opened))?);
        if let Some(old) = &reference {
            self.merge_layers(at!["modules", name, "parameters"], &mut entry.parameters, |it| variable(name, old, it));
        }
        if let Some((update, new)) = entry.update.as_mut().zip(updated.as_ref().and_then(Option::as_ref)) {
            let renamed = |it: &str| variable(name, new, update.rename.get(it)?.as_ref()?);
            let find = |it: &str| variable(name, new, it).or_else(|| renamed(it));
            self.merge_layers(at!["modules", name, "update", "parameters"], &mut update.parameters, find);
        }
        let entry = &*entry;
        let needs = self.needs(name, entry);
        let mut reference = reference?.needing(needs.clone());
        self.set_all(at!["modules", name, "parameters"], name, &mut reference, &entry.parameters);
        for (old, new) in entry.renamed.iter().filter(|(_, new)| !reference.has(new)) {
            let message = format!(
                "{} has no variable `{new}`; write `former name: today's name`",
                reference.source.path().display()
            );
            self.error(at!["modules", name, "renamed", old], message);
        }
        reference.outputs = self.outputs(name, &reference, None);
        let updated = match (updated, &entry.update) {
            (Some(updated), Some(update)) => {
                let mut needs = needs;
                self.add_files(at!["modules", name, "update", "files"], &mut needs.files, &update.files);
                Some(self.updated(name, entry, update, &reference, updated?.needing(needs)))
            }
            _ => None,
        };
        // Not an error, since only a delivery that is yet to come may have it.
        for absent in entry.omit.iter().filter(|it| !reference.has(it) && updated.iter().all(|new| !new.has(it))) {
            self.warn(format!("{name} has no output `{absent}` to `omit`"));
        }
        Some(Module {
            name: name.to_owned(),
            owner: entry.owner.clone(),
            handover: entry.handover,
            only_in: None,
            reference,
            updated,
            follows: None,
            stand_ins: Vec::new(),
        })
    }

    /// A version with its file, and as yet no parameters or ports.
    fn version(&mut self, at: &[Step], entry: &document::Module, opened: &mut Opened) -> Option<Version> {
        let origin = entry.origin().map_err(|cause| self.error(at, cause)).ok()?;
        let at = &[at, at![origin.key()]].concat();
        let known = opened.iter().find(|(other, _)| *other == origin).map(|(_, source)| Ok(source.clone()));
        let source = known.unwrap_or_else(|| origin.open(self.path)).map_err(|cause| self.error(at, cause)).ok()?;
        opened.push((origin, source.clone()));
        let mut interface = Interface::CoSimulation;
        if let Some(fmu) = source.as_fmu() {
            let chosen = fmu.choose_for(entry.interface, !entry.host.is_empty());
            interface = chosen.map_err(|error| self.error(at, error.to_string())).ok()?;
            crate::fmu::run_warnings(fmu)
                .iter()
                .for_each(|warning| self.warn(format!("{}: {warning}", fmu.path.display())));
        }
        Some(Version {
            source,
            interface,
            solver: entry.solver,
            step: entry.step,
            isolate: entry.isolate,
            omit: entry.omit.clone(),
            needs: Arc::default(),
            parameters: Vec::new(),
            rename: IndexMap::new(),
            predecessor: None,
            inputs: Ports::default(),
            outputs: Ports::default(),
        })
    }
}

/// A file that was written for a whole system has the module's name before each variable's.
fn variable<'v>(module: &str, version: &'v Version, name: &str) -> Option<(String, &'v Variable)> {
    let find = |name: &str| Some((name.to_owned(), version.source.description().locate(name, &[])?.0));
    find(name).or_else(|| find(name.strip_prefix(module)?.strip_prefix('.')?))
}
