//! Each scenario's length and parameters.

use std::sync::Arc;

use indexmap::IndexMap;

use super::parameters::is_structural;
use super::{ColumnUse, Loader, at};
use crate::fmu::Value;
use crate::table::{Header, TIME};
use crate::workflow::kpi::EvaluationError;
use crate::workflow::time::{Grid, GridError, Seconds};
use crate::workflow::yaml::Step;
use crate::workflow::{Inputs, Module, Output, Override, Scenario, Side, Workflow, document};

impl Loader<'_> {
    pub(super) fn scenarios(&mut self, workflow: &mut Workflow, uses: &[ColumnUse]) {
        let mut entries = workflow.document.scenarios.clone();
        if entries.is_empty() {
            entries = IndexMap::from([("default".to_owned(), document::Scenario::default())]);
        }
        for (name, entry) in &entries {
            let parameters = self.overrides(workflow, ["scenarios", name], &entry.parameters);
            let stop = self.stop(workflow, name, entry);
            let inputs = self.inputs(workflow, name, entry, stop, uses).map(Arc::new);
            self.check_units(workflow, inputs.as_deref());
            workflow.scenarios.extend(stop.map(|stop| Scenario { name: name.clone(), stop, inputs, parameters }));
        }
        let mut varied = Vec::new();
        for (variant, entry) in &workflow.document.variants {
            let own = self.overrides(workflow, ["variants", variant], &entry.parameters);
            varied.extend(workflow.scenarios.iter().map(|scenario| Scenario {
                name: format!("{variant}/{}", scenario.name),
                parameters: [&own[..], &scenario.parameters].concat(),
                ..scenario.clone()
            }));
        }
        if !varied.is_empty() {
            workflow.scenarios = varied;
        }
        self.check_sensitivity(workflow);
    }

    /// A scenario's table has units of its own.
    fn check_units(&mut self, workflow: &Workflow, inputs: Option<&Inputs>) {
        let outputs = workflow.modules.iter().flat_map(|module| &module.reference.outputs).map(Output::header);
        let imposed = inputs.into_iter().flat_map(|inputs| inputs.table.headers());
        let headers: Vec<Header> = [Header::real(TIME)].into_iter().chain(outputs).chain(imposed).collect();
        for kpi in &workflow.kpis {
            if let Err(error @ EvaluationError::Units { .. }) = kpi.expression.evaluator(&headers) {
                self.error(at!["kpis", &kpi.name, "value"], format!("the KPI {} cannot be used: {error}", kpi.name));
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
        for kpi in &workflow.kpis {
            for time in
                kpi.expression.at_times().into_iter().filter(|t| !(workflow.start.value()..=stop.value()).contains(t))
            {
                let message = format!(
                    "the KPI {} reads the time {time} s, but the scenario {name} runs from {} to {stop} s; choose a time within it",
                    kpi.name, workflow.start
                );
                self.error(at!["kpis", &kpi.name, "value"], message);
            }
        }
        Some(stop)
    }

    /// Of the scenario or the variant `name`.
    fn overrides(
        &mut self,
        workflow: &Workflow,
        [section, name]: [&str; 2],
        parameters: &document::Settings,
    ) -> Vec<Override> {
        let mut overrides = Vec::new();
        for (key, written) in parameters {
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
            let change = Override { module: module.name.clone(), variable: variable.to_owned(), value };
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
    module.versions().try_for_each(|(_, version)| version.apply(&mut version.parameters.clone(), change))
}
