//! Adds a combined scenario for each set of scenarios that a KPI reads across.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Loader, at};
use crate::words;
use crate::workflow::{Kpi, Scenario, Workflow};

impl Loader<'_> {
    pub(super) fn combine_scenarios(&mut self, workflow: &mut Workflow) {
        let mut all: Vec<Scenario> = Vec::new();
        let variants = workflow.document.variants.keys().map(|variant| format!("{variant}/")).collect_vec();
        for kpi in workflow.kpis.iter().filter(|kpi| !kpi.expression.scenarios().is_empty()) {
            let mut combine = || {
                let prefixes = if variants.is_empty() { &[String::new()][..] } else { &variants };
                let found: Vec<_> = prefixes.iter().map(|prefix| combined(workflow, kpi, prefix)).try_collect()?;
                // Against a fixed variant, that variant itself is left with one scenario.
                let found = found.into_iter().filter(|(scenario, _)| scenario.members.len() > 1).collect_vec();
                if found.is_empty() {
                    return Err("it reads one scenario only; leave out the `@`, and name that under `scenarios`".into());
                }
                for (scenario, parts) in found.into_iter().filter(|(it, _)| workflow.is_among(&it.name, &kpi.scenarios))
                {
                    let place = all.iter().position(|other| other.name == scenario.name).unwrap_or(all.len());
                    all.extend((place == all.len()).then_some(scenario));
                    all[place].terms.insert(kpi.name.clone(), parts);
                }
                Ok::<_, String>(())
            };
            if let Err(cause) = combine() {
                self.error(at!["kpis", &kpi.name, "value"], format!("the KPI {} cannot be used: {cause}", kpi.name));
            }
        }
        workflow.scenarios.extend(all);
    }
}

/// In the variant whose names start with `prefix`. Also gives the member of each of the KPI's terms.
fn combined(workflow: &Workflow, kpi: &Kpi, prefix: &str) -> Result<(Scenario, Vec<usize>), String> {
    let place = |name: &str| {
        let position = |name: &str| workflow.scenarios.iter().position(|scenario| scenario.name == name);
        position(&format!("{prefix}{name}")).or(position(name)).ok_or_else(|| {
            let hint = words::suggest(name, workflow.document.scenarios.keys().map(String::as_str));
            format!("there is no scenario `{name}`; {hint}. A name with other signs than `_` and `.` goes in backticks, as `{}@light/us-06`", kpi.name)
        })
    };
    let places: Vec<usize> = kpi.expression.scenarios().into_iter().map(place).try_collect()?;
    let distinct = places.iter().copied().collect::<BTreeSet<_>>().into_iter().collect_vec();
    let members = distinct.iter().map(|&place| workflow.scenarios[place].clone()).collect_vec();

    for (term, &place) in kpi.expression.terms().into_iter().zip(&places) {
        let scenario = &workflow.scenarios[place];
        if workflow.criteria(&scenario.name).kpis.iter().all(|own| own.expression.text() != term.text()) {
            return Err(format!("`{}` does not count in {}; add that to its `scenarios`", term.text(), scenario.name));
        }
    }

    let names = || members.iter().map(|member| member.name.as_str());
    let name = match names().map(|name| name.strip_prefix(prefix)).collect::<Option<Vec<_>>>() {
        Some(own) => format!("{prefix}{}", own.join("+")),
        None => names().join("+"),
    };
    if members.len() > 1 && workflow.scenario(&name).is_ok() {
        return Err(format!("its result would have the name of the scenario `{name}`; rename that"));
    }
    let parts = places.iter().map(|place| distinct.partition_point(|other| other < place)).collect();
    Ok((Scenario { name, members, ..Scenario::default() }, parts))
}
