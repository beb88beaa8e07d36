//! Chooses the outputs that get a first KPI.

use std::collections::HashSet;

use super::Draft;
use crate::fmu::Causality;
use crate::table::Kind;
use crate::words::count;

const MAX_KPIS: usize = 100;

/// The system's own first, then those of each module in turn.
pub fn choose(draft: &mut Draft) {
    let mut ranked = Vec::new();
    for module in &draft.modules {
        let is_kept = |name: &str| {
            module.updated_fmu().is_none_or(|new| new.description.port(name, &module.settings()).is_some())
                || module.update.iter().any(|update| update.rename.contains_key(name))
        };
        let mut outputs = module.ports(Causality::Output);
        outputs.retain(|port| port.kind != Kind::Text && !port.name.contains('`') && is_kept(&port.name));
        ranked.extend(outputs.iter().enumerate().map(|(rank, port)| (rank, module.qualified(&port.name))));
    }
    let marked: HashSet<String> = draft.results.drain(..).collect();
    ranked.sort_by_key(|(rank, name)| (!marked.contains(name), *rank));
    draft.results = ranked.iter().take(MAX_KPIS).map(|(_, name)| name.clone()).collect();
    draft.results.sort();
    let covered = if ranked.len() > MAX_KPIS {
        format!("{MAX_KPIS} of the {} outputs", ranked.len())
    } else {
        count(ranked.len(), "output")
    };
    draft
        .notes
        .push(format!("the KPIs are stand-ins, the RMS of {covered}; replace them with the figures that matter"));
}
