//! Runs that a module has completed. If it cannot repeat one now, its failures are not down to a version or an input.

use std::collections::BTreeMap;

use super::Outcome;
use crate::digest::Digest;
use crate::engine::{Fault, Run};

/// By module, and then by scenario and FMU, the first run that it has completed.
#[derive(Default)]
pub(super) struct Controls(BTreeMap<String, BTreeMap<(String, Digest), Outcome>>);

impl Controls {
    pub fn note(&mut self, outcome: &Outcome) {
        for slot in outcome.run.slots().into_iter().filter(|_| outcome.is_complete()) {
            let own = self.0.entry(slot.module.to_owned()).or_default();
            own.entry((outcome.run.scenario.clone(), slot.digest)).or_insert_with(|| outcome.clone());
        }
    }

    /// What the module that had this fault in `failed` has completed before, as like that run as can be, and up to the
    /// step after the fault. There is none for a map or formulas, which need nothing that could be lacking.
    pub fn of(&self, failed: &Run, fault: &Fault) -> Option<Run> {
        let slot = *failed.slots().get(fault.call.slot)?;
        if failed.sources().any(|source| source.digest() == slot.digest && source.is_sealed()) {
            return None;
        }
        let likeness = |(scenario, fmu): &(String, Digest)| (*fmu == slot.digest, *scenario == failed.scenario);
        let (_, done) = self.0.get(slot.module)?.iter().max_by_key(|(of, _)| likeness(of))?;
        let whole = Run::clone(&done.run);
        let is_replayable = whole.records_all() && whole.recorded().is_none() && !whole.is_switched();
        let alone = is_replayable.then(|| whole.clone().only(&[slot.module], &done.recorded()).ok()).flatten();
        let steps = ((fault.time - whole.grid.time(0)) / whole.grid.length(1)).round() as u64;
        Some(alone.unwrap_or(whole).first(steps.saturating_add(failed.rows_per_step(slot.module))))
    }
}
