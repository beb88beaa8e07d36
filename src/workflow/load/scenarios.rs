//! Each scenario's length and parameters.

use std::sync::Arc;

use indexmap::IndexMap;

use super::parameters::is_structural;
use super::{ColumnUse, Loader, at};
use crate::fmu::Value;
use crate::table::{INPUTS, TIME, split_name};
use crate::workflow::kpi::Formula;
use crate::workflow::time::{Grid, GridError, Seconds};
use crate::workflow::yaml::Step;
use crate::workflow::{Module, Override, Scenario, Side, Until, Workflow, document};

impl Loader<'_> {
    pub(super) fn scenarios(&mut self, workflow: &mut Workflow, uses: &[ColumnUse]) {
        let (mut entries, mut variants) = (workflow.document.scenarios.clone(), workflow.document.variants.clone());
        if entries.is_empty() {
            entries = IndexMap::from([(document::DEFAULT_SCENARIO.to_owned(), document::Scenario::default())]);
        }
        let mut plain = Vec::new();
        for (name, entry) in &mut entries {
            let parameters = self.overrides(workflow, ["scenarios", name], &mut entry.parameters);
            let stop = self.stop(workflow, name, entry);
            let wholes: Vec<String> = variants.keys().map(|it| format!("{it}/{name}")).chain([name.clone()]).collect();
            let is_needed = |used: &&ColumnUse| wholes.iter().any(|whole| workflow.is_among(whole, &used.scenarios));
            let mut uses: Vec<ColumnUse> = uses.iter().filter(is_needed).cloned().collect();
            let until = entry.until.as_ref().and_then(|text| self.until(workflow, name, text, &mut uses));
            let inputs = self.inputs(workflow, name, entry, stop, &uses).map(Arc::new);
            if entry.repeat && entry.tables().is_empty() {
                self.error(
                    at!["scenarios", name.as_str(), "repeat"],
                    "there is no table to repeat; add `inputs`".into(),
                );
            }
            let Some(stop) = stop else { continue };
            for (phase, [from, to]) in &entry.phases {
                let at = at!["scenarios", name.as_str(), "phases", phase.as_str()];
                if from.value() >= to.value() {
                    self.error(
                        at,
                        format!(
                            "the phase {phase} goes from {from} to {to} s; write `[from, to]`, the earlier time first"
                        ),
                    );
                } else if from.value() >= stop.value() || to.value() <= workflow.start.value() {
                    self.warn(format!(
                        "the phase {phase} lies outside the scenario {name}, which runs from {} to {stop} s",
                        workflow.start
                    ));
                }
            }
            let (name, start, repeats) = (name.clone(), workflow.start, entry.repeat);
            plain.push(Scenario { name, start, stop, until, inputs, repeats, parameters, ..Scenario::default() });
        }
        for (variant, entry) in &mut variants {
            let mut own = self.overrides(workflow, ["variants", variant], &mut entry.parameters);
            own.iter_mut().for_each(|value| value.is_of_variant = true);
            workflow.scenarios.extend(plain.iter().map(|scenario| Scenario {
                name: format!("{variant}/{}", scenario.name),
                parameters: [&own[..], &scenario.parameters].concat(),
                ..scenario.clone()
            }));
        }
        if variants.is_empty() {
            workflow.scenarios = plain;
        }
        workflow.document.variants = variants;
        workflow.document.scenarios.iter_mut().for_each(|(name, entry)| entry.clone_from(&entries[name]));
        workflow.scenarios.iter().for_each(|scenario| self.check_kpis(workflow, scenario));
        self.check_sensitivity(workflow);
    }

    /// Adds the table's columns that it reads to `uses`.
    fn until(&mut self, workflow: &mut Workflow, name: &str, text: &str, uses: &mut Vec<ColumnUse>) -> Option<Until> {
        let at = at!["scenarios", name, "until"];
        if text.trim() == "end" {
            return Some(Until::End);
        }
        let unreadable = |error| self.error(at, format!("the `until` of {name} cannot be read: {error}"));
        let condition = Formula::parse(text).map_err(unreadable).ok()?;
        if condition.variables().iter().all(|column| column == TIME || column.starts_with(INPUTS)) {
            self.error(at, format!("the `until` of {name} reads no module, so every run ends alike; use `stop`"));
        }
        uses.extend(
            condition.variables().iter().filter_map(|column| self.watch(at, &mut workflow.modules, column, &[])),
        );
        Some(Until::Holds(text.to_owned(), Vec::new()))
    }

    /// Against the scenario's length.
    fn check_kpis(&mut self, workflow: &Workflow, Scenario { name, stop, .. }: &Scenario) {
        for kpi in workflow.criteria(name).kpis {
            let at = at!["kpis", &kpi.name, "value"];
            for time in
                kpi.expression.at_times().iter().filter(|t| !(workflow.start.value()..=stop.value()).contains(t))
            {
                let name = workflow.variant_and_scenario(name).1;
                let message = format!(
                    "the KPI {} reads the time {time} s, but the scenario {name} runs from {} to {stop} s; choose a time within it",
                    kpi.name, workflow.start
                );
                self.error(at, message);
            }
        }
    }

    fn stop(&mut self, workflow: &Workflow, name: &str, entry: &document::Scenario) -> Option<Seconds> {
        let Some(stop) = entry.stop.or(workflow.document.time.stop) else {
            self.error(at!["time"], "there is no stop time; add `stop` here, or to every scenario".into());
            return None;
        };
        let stop_at: &[Step] = if entry.stop.is_some() { at!["scenarios", name, "stop"] } else { at!["time", "stop"] };
        for (section, platform) in [("time", Some(workflow.platform)), ("update", workflow.updated_platform)] {
            if let Some(Err(error)) = platform.map(|platform| Grid::new(workflow.start, stop, platform.step)) {
                let step_at = at![section, "step"];
                self.error(
                    if error == GridError::Step || section == "update" { step_at } else { stop_at },
                    error.to_string(),
                );
                return None;
            }
        }
        Some(stop)
    }

    /// Of the scenario or the variant `name`.
    fn overrides(
        &mut self,
        workflow: &Workflow,
        [section, name]: [&str; 2],
        parameters: &mut document::Parameters,
    ) -> Vec<Override> {
        let find = |key: &str| {
            let (module, variable) = split_name(key)?;
            let located = workflow.module(module).ok()?.pair().map(|it| it.source.description().locate(variable, &[]));
            Some((key.to_owned(), located[0].or(located[1])?.0))
        };
        self.merge_layers(at![section, name, "parameters"], parameters, find);
        let mut overrides = Vec::new();
        for (key, written) in parameters.iter() {
            let place = at![section, name, "parameters", key];
            overrides.extend(self.check_override(
                place,
                workflow,
                key,
                Value::from_json(written),
                &format!("the {} {name}", section.trim_end_matches('s')),
            ));
        }
        overrides
    }

    fn check_sensitivity(&mut self, workflow: &Workflow) {
        for (key, distribution) in workflow.sensitivity.iter().flat_map(|study| &study.parameters) {
            let place = at!["sensitivity", "parameters", key];
            let value = distribution.check().map(|()| Some(Value::Real(distribution.quantile(0.5))));
            self.check_override(
                place,
                workflow,
                key,
                value.map_err(|error| error.to_string()),
                "the sensitivity study",
            );
        }
    }

    fn check_override(
        &mut self,
        at: &[Step],
        workflow: &Workflow,
        key: &str,
        value: Result<Option<Value>, String>,
        setter: &str,
    ) -> Option<Override> {
        let (index, variable) = self.module_of(at, &workflow.modules, key)?;
        let module = &workflow.modules[index];
        let checked = value.and_then(|value| {
            let change = Override::new(&module.name, variable, value);
            fits(module, &change).map(|()| change)
        });
        let change = checked.map_err(|cause| self.error(at, format!("cannot set `{key}`: {cause}"))).ok()?;
        let update = workflow.document.modules.get(&module.name).and_then(|entry| entry.update.as_ref());
        let own_name = module.version(Side::Updated).own_name(variable);
        let sets_it = |update: &document::Update| {
            own_name.is_some_and(|own| update.parameters.contains_key(&own) || update.parameters.contains_key(variable))
        };
        if update.is_some_and(sets_it) {
            self.warn(format!("{setter} sets `{key}` in both versions, which masks the update of {}", module.name));
        } else {
            self.warn_of_shared_value(&module.name, variable, module.pair());
        }
        Some(change)
    }
}

/// Whether both versions can take `change`. A variable that the update drops with `rename` is exempt.
fn fits(module: &Module, change: &Override) -> Result<(), String> {
    let (old, new) = (&module.reference, module.version(Side::Updated));
    let own_name = new.own_name(&change.variable);
    if !old.has(&change.variable) && !own_name.as_ref().is_some_and(|name| new.has(name)) {
        return old.set(&mut Vec::new(), &change.variable, Some(&Value::Real(0.0)));
    }
    if own_name.is_some_and(|name| !new.has(&name)) {
        return Err(
            "the updated FMU lacks it; under `update`, unset it with `null` or give its new name with `rename`".into(),
        );
    }
    if is_structural(old, &change.variable) {
        return Err("it is a structural parameter, which changes the ports; set it under the module".into());
    }
    module.versions().try_for_each(|(_, version)| {
        // The other parameters matter only where they may size an array.
        let own = version.own_name(&change.variable).and_then(|own| version.source.description().variable(&own));
        let is_scalar = own.is_some_and(|variable| variable.shape.is_empty());
        version.apply(&mut if is_scalar { Vec::new() } else { version.parameters.clone() }, change)
    })
}
