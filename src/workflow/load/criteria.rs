//! What is watched: KPIs, tubes, and the outputs of a sensitivity study.

use std::collections::{HashMap, HashSet};

use super::fit::lost_port;
use super::outputs::plain_output;
use super::{ColumnUse, Loader, at};
use crate::fmu::{Causality, TICKS};
use crate::table::{INPUTS, Kind, TIME};
use crate::words;
use crate::workflow::criteria::ByScenario;
use crate::workflow::tolerance::Tolerance;
use crate::workflow::yaml::Step;
use crate::workflow::{Change, ChangeKind, Criteria, Document, Kpi, Module, Side, Signal, Workflow, document};

/// The tolerance of a KPI that gives none.
pub(super) const ROUNDING: Tolerance = Tolerance { abs: 1e-12, rel: 1e-9 };

/// What the changes of this file can be called, as far as they are of the kind of `like`.
fn change_names(document: &Document, modules: &[Module], like: &str) -> Vec<String> {
    let inputs = modules.iter().filter(|_| like.contains(':')).flat_map(|module| {
        let variables = module.reference.source.description().variables.iter();
        let ports = variables.filter(|it| it.causality == Causality::Input).map(|it| &it.name);
        let ports = ports.chain(module.inputs().map(|input| &input.port.name));
        ports.map(|port| (ChangeKind::Wiring, format!("{}.{port}", module.name)))
    });
    let scenarios = document.scenario_entries().into_keys().map(|name| (ChangeKind::Scenario, name));
    let variants = document.variants.keys().map(|name| (ChangeKind::Variant, name.clone()));
    let updates = document.simulator.iter().flat_map(|simulator| &simulator.updates);
    let modules = document.modules.keys().chain(updates).map(|name| (ChangeKind::Updated, name.clone()));
    let all = modules.chain([(ChangeKind::Platform, String::new())]).chain(scenarios).chain(variants).chain(inputs);
    all.map(|(kind, subject)| Change::new(kind, &subject).name).collect()
}

impl Loader<'_> {
    pub(super) fn criteria(&mut self, workflow: &mut Workflow) -> Vec<ColumnUse> {
        let Workflow { document, modules, kpis, signals, foreign_names, .. } = workflow;
        let mut uses = Vec::new();
        for ((name, entry), expression) in document.kpis.iter().zip(document.expressions()) {
            self.check_limits(name, entry);
            let expression = match expression {
                Ok(expression) => expression,
                Err(error) => {
                    self.error(at!["kpis", name, "value"], format!("the KPI {name} cannot be read: {error}"));
                    continue;
                }
            };
            // The KPIs that it names across scenarios watch their own columns.
            for column in expression.variables().iter().filter(|_| expression.scenarios().is_empty()) {
                uses.extend(self.watch(at!["kpis", name, "value"], modules, column, &entry.scenarios));
            }
            for (index, change) in entry.expect.iter().flat_map(|expect| &expect.modules).enumerate() {
                let known = change_names(document, modules, change);
                if let Some(expect) = entry.expect.clone().filter(|_| !known.contains(change)) {
                    let hint = words::suggest(change, known.iter().map(String::as_str));
                    let message = format!("there is no module or other change `{change}`; {hint}");
                    let problem = self.problem(at!["kpis", name, "expect", "modules", index], message);
                    foreign_names.push((change.clone(), expect, problem));
                }
            }
            let document::Kpi { unit, tolerance, min, max, expect, better, scenarios, by_scenario, .. } = entry.clone();
            kpis.push(Kpi {
                name: name.clone(),
                expression,
                unit,
                tolerance: tolerance.unwrap_or(ROUNDING),
                min,
                max,
                expect,
                better,
                scenarios,
                by_scenario: ByScenario::new(by_scenario),
                parts: Vec::new(),
            });
        }
        for (column, entry) in &document.signals {
            if entry.by_scenario.values().filter_map(|own| own.time).chain([entry.time]).any(|time| time < 0.0) {
                self.error(
                    at!["signals", column, "time"],
                    "a time tolerance cannot be negative; give 0 or more".into(),
                );
            }
            uses.extend(self.watch(at!["signals", column], modules, column, &entry.scenarios));
            let document::Signal { tolerance, time, scenarios, by_scenario } = entry.clone();
            signals.push(Signal {
                column: column.clone(),
                tolerance,
                time,
                scenarios,
                by_scenario: ByScenario::new(by_scenario),
            });
        }
        for (index, column) in document.sensitivity.iter().flat_map(|study| &study.outputs).enumerate() {
            uses.extend(self.watch(at!["sensitivity", "outputs", index], modules, column, &[]));
        }
        for (index, pattern) in document.record.iter().enumerate() {
            let (column, ticks) =
                pattern.strip_suffix(TICKS).map_or((pattern.as_str(), false), |column| (column, true));
            let mut outputs =
                [Side::Reference, Side::Updated].into_iter().filter_map(|side| super::output(modules, column, side));
            // The stored tables have these already.
            if ticks && column.contains('*') || outputs.any(|it| ticks || it.port.kind == Kind::Text) {
                continue;
            }
            let columns = modules.iter().flat_map(|module| {
                let variables = module.reference.source.description().variables.iter();
                let is_in_both =
                    |name: &&String| module.pair().iter().all(|it| it.own_name(name).is_some_and(|own| it.has(&own)));
                let numeric = variables.filter(|it| {
                    it.ty.kind() != Kind::Text && it.shape.is_empty() && it.causality != Causality::Independent
                });
                numeric.map(|variable| &variable.name).filter(is_in_both).map(|name| format!("{}.{name}", module.name))
            });
            let columns: Vec<String> = if pattern.contains('*') {
                columns.filter(|column| words::matches(pattern, column)).collect()
            } else {
                vec![column.to_owned()]
            };
            if columns.is_empty() && self.broken.is_empty() {
                self.error(
                    at!["record", index],
                    format!("`{pattern}` matches no variable; `adioss inspect --all` lists them"),
                );
            }
            columns.iter().for_each(|column| uses.extend(self.watch(at!["record", index], modules, column, &[])));
        }
        uses
    }

    /// The names under the keys `scenarios` and `by_scenario`, and the limits that come of them.
    pub(super) fn check_scenario_names(&mut self, workflow: &Workflow) {
        let criteria: Vec<_> =
            workflow.scenarios.iter().map(|it| (it.name.as_str(), workflow.criteria(&it.name))).collect();
        let mut counting: HashMap<(&str, &String), Vec<&str>> = HashMap::new();
        for (scenario, Criteria { kpis, signals }) in &criteria {
            let keys = kpis.iter().map(|it| ("kpis", &it.name)).chain(signals.iter().map(|it| ("signals", &it.column)));
            keys.for_each(|key| counting.entry(key).or_default().push(scenario));
        }
        let kpis = workflow
            .kpis
            .iter()
            .map(|it| ("kpis", &it.name, &it.scenarios, Vec::from_iter(it.by_scenario.limits.keys())));
        let tubes = workflow
            .signals
            .iter()
            .map(|it| ("signals", &it.column, &it.scenarios, it.by_scenario.limits.keys().collect()));
        for (section, name, only, with_limits) in kpis.chain(tubes) {
            let own = counting.remove(&(section, name)).unwrap_or_default();
            let names: HashSet<&str> = own.iter().flat_map(|whole| workflow.names_of(whole)).collect();
            let is_void =
                |written: &str| !names.contains(written) && !own.iter().any(|whole| workflow.is_called(whole, written));
            for (index, written) in only.iter().enumerate().filter(|(_, written)| is_void(written)) {
                let hint = words::suggest(written, workflow.document.scenarios.keys().map(String::as_str));
                let message = format!("{name} can count in no scenario called `{written}`; {hint}");
                self.error(at![section, name, "scenarios", index], message);
            }
            for written in with_limits.into_iter().filter(|written| is_void(written)) {
                let hint = words::suggest(written, own.iter().copied());
                let message = format!("{name} counts in no scenario called `{written}`; {hint}");
                self.error(at![section, name, "by_scenario", written], message);
            }
        }
        for (scenario, (_, Criteria { kpis, signals })) in workflow.scenarios.iter().zip(&criteria) {
            if let Some(kpi) = kpis.iter().find(|kpi| kpi.min.zip(kpi.max).is_some_and(|(min, max)| min > max)) {
                let message =
                    format!("in {}, the `min` of {} is above its `max`; correct one", scenario.name, kpi.name);
                self.error(at!["kpis", &kpi.name, "by_scenario"], message);
            }
            if kpis.is_empty() && signals.is_empty() && workflow.kpis.len() + workflow.signals.len() > 0 {
                self.warn(format!("no KPI or tube counts in {}, so any result of it passes", scenario.name));
            } else if kpis.is_empty() && !signals.is_empty() && scenario.until.is_some() {
                self.warn(format!("nothing judges when {} ends; add a KPI such as `final(time)`", scenario.name));
            }
        }
    }

    fn check_limits(&mut self, name: &str, entry: &document::Kpi) {
        if entry.min.zip(entry.max).is_some_and(|(min, max)| min > max) {
            self.error(at!["kpis", name, "min"], format!("the `min` of {name} is above its `max`; swap them"));
        }
        let Some([low, high]) = entry.expect.as_ref().map(|expect| &expect.change) else { return };
        let comparable = std::mem::discriminant(low) == std::mem::discriminant(high);
        if !low.amount(1.0).zip(high.amount(1.0)).is_some_and(|(low, high)| low <= high || !comparable) {
            let message = "`change` takes two numbers or percentages, the lower first, such as [-2%, -1%]";
            self.error(at!["kpis", name, "expect", "change"], message.into());
        }
    }

    /// Makes sure that W0 and W1 both record `column`. A variable that is no output is recorded from now on.
    pub(super) fn watch(
        &mut self,
        at: &[Step],
        modules: &mut [Module],
        column: &str,
        scenarios: &[String],
    ) -> Option<ColumnUse> {
        if column.starts_with(INPUTS) {
            return Some(ColumnUse { column: column.to_owned(), at: at.to_vec(), scenarios: scenarios.to_vec() });
        }
        // Without modules, it is one of a simulator's table.
        if column != TIME
            && !modules.is_empty()
            && let Some((index, variable)) = self.module_of(at, modules, column)
            && let Err(message) = self.record(&mut modules[index], column, variable)
        {
            self.error(at, message);
        }
        None
    }

    fn record(&mut self, module: &mut Module, column: &str, variable: &str) -> Result<(), String> {
        let reference = &mut module.reference;
        let found = reference.outputs.of_column(column).next().cloned();
        let old = match found {
            Some(output) => output,
            None => {
                let Some(port) = reference.source.description().port(variable, &reference.parameters) else {
                    let outputs = reference.outputs.iter().map(|output| output.port.name.as_str());
                    let others = reference.source.description().variables.iter().map(|each| each.name.as_str());
                    let hint = match words::nearest(
                        variable,
                        outputs.clone().chain(others.filter(|name| *name != variable)),
                    ) {
                        Some(nearest) => format!("did you mean `{}.{nearest}`?", module.name),
                        None => words::suggest(variable, outputs),
                    };
                    return Err(format!("`{column}`: {} has no scalar variable `{variable}`; {hint}", module.name));
                };
                let output = plain_output(&module.name, port);
                reference.outputs.push(output.clone());
                output
            }
        };
        if old.port.kind == Kind::Text {
            return Err(format!("`{column}` is text; a KPI or a tube needs a number"));
        }
        if let Some(new) = module.updated.as_mut().filter(|new| new.outputs.of_column(column).next().is_none()) {
            match new.own_name(variable).and_then(|name| new.source.description().port(&name, &new.parameters)) {
                Some(port) => new.outputs.push(self.successor(&module.name, &old, port)),
                None => return Err(lost_port(module, variable, Causality::Output)),
            }
        }
        Ok(())
    }
}
