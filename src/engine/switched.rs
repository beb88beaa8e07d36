//! Plans a run in which modules change version on a schedule.

use super::plan::Planner;
use super::run::ReplayKind;
use super::{Mix, PlanError, Run, Switching};
use crate::fmu::Value;
use crate::table::Kind;
use crate::workflow::{Module, Scenario, Side, Workflow};

impl Run {
    /// Gives one module of this plain run a second version to switch to: its update, or its reference for a control.
    pub fn switching(
        mut self,
        workflow: &Workflow,
        scenario: &Scenario,
        name: &str,
        second: Side,
        switching: Switching,
    ) -> Result<Self, PlanError> {
        let mix: Mix = workflow.updated_modules().filter(|_| second == Side::Updated).map(|m| m.name.clone()).collect();
        let planner = Planner::new(workflow, scenario, &mix, &[])?;
        for (planned, module) in
            self.modules.iter_mut().zip(&workflow.modules).filter(|(_, module)| module.name == name)
        {
            if planner.rate(module)? != planned.rate {
                let cause = "its versions have different steps, and cannot take turns".into();
                return Err(PlanError::Module { module: module.name.clone(), cause });
            }
            for header in planner.columns(module) {
                match planned.columns.iter_mut().find(|column| column.name == header.name) {
                    Some(column) if column.kind != header.kind => column.kind = Kind::Real,
                    Some(_) => {}
                    None => planned.columns.push(header),
                }
            }
            planned.versions.push(planner.version(module)?);
            planned.switching = Some(switching.clone());
        }
        Ok(self.joined())
    }

    /// Also records the replay table.
    pub fn replaying(mut self, kind: ReplayKind) -> Self {
        for version in self.modules.iter_mut().flat_map(|module| &mut module.versions) {
            version.setup.rollback = kind == ReplayKind::OneStep;
        }
        Self { replay: Some(kind), ..self }
    }
}

/// The values that make one instance each of a module's versions, or why tunable parameters cannot.
pub fn tuning(module: &Module, scenario: &Scenario) -> Result<[Vec<(String, Value)>; 2], String> {
    let [old, new] = module.pair();
    if old.needs.digests() != new.needs.digests() {
        return Err("the update has other `files`".into());
    }
    if old.source.digest() != new.source.digest() {
        return Err("the update is another file".into());
    }
    if old.inputs != new.inputs || old.outputs != new.outputs {
        return Err("the update has other connections or ports".into());
    }
    let given = |side| module.parameters(side, &scenario.parameters).map_err(|(_, cause)| cause);
    let given = [given(Side::Reference)?, given(Side::Updated)?];
    let [first, second] = &given;
    let differing =
        first.iter().filter(|each| !second.contains(each)).chain(second.iter().filter(|each| !first.contains(each)));
    let names: std::collections::BTreeSet<&String> = differing.map(|(name, _)| name).collect();
    let description = old.source.description();
    let mut tuning = [Vec::new(), Vec::new()];
    for name in names {
        if !description.locate(name, first).is_some_and(|(variable, _)| variable.is_tunable()) {
            return Err(format!("`{name}` is not a tunable parameter"));
        }
        for (parameters, values) in given.iter().zip(&mut tuning) {
            let set = parameters.iter().find(|(other, _)| other == name).map(|(_, value)| value.clone());
            let start = || {
                description
                    .variable(name)
                    .map_or_else(|| description.port(name, first)?.start, |whole| whole.start.clone())
            };
            values
                .push((name.clone(), set.or_else(start).ok_or(format!("`{name}` has no start value to go back to"))?));
        }
    }
    Ok(tuning)
}
