//! Plans a run in which some modules are played back from a table.

use std::collections::HashSet;

use super::{PlanError, Recorded, Run};
use crate::workflow::Until;

impl Run {
    /// Simulates only `live`, and plays the other modules back from `recorded`. Their columns stay in the table.
    ///
    /// Played modules take their turn in the master loop, so a live one gets exactly what it would have got from them.
    /// A recording that `until` has ended gives the run its length.
    pub fn only<S: AsRef<str>>(mut self, live: &[S], recorded: &Recorded) -> Result<Self, PlanError> {
        if !self.members.is_empty() {
            return self.map_parts(|at, part| part.only(live, recorded.members.get(at).unwrap_or(recorded)));
        }
        if self.invocation.is_some() {
            return Err(PlanError::Module { module: super::SIMULATOR.into(), cause: "it only runs whole".into() });
        }
        if let Some(until) = self.until.take() {
            (self.steps, self.must_end) = (self.steps.min(recorded.rows.saturating_sub(1)), false);
            // An FMU may still ask for the end.
            self.until = Some(until).filter(|until| *until == Until::End);
        }
        let present: HashSet<&str> = recorded.columns.iter().map(String::as_str).collect();
        for module in self.modules.iter_mut().filter(|module| live.iter().all(|name| name.as_ref() != module.name)) {
            module.versions.clear();
            (module.switching, module.blend) = (None, None);
            module.columns.retain(|column| present.contains(column.name.as_str()));
        }
        self.recorded = Some(recorded.clone());
        self.check_sources().map(|()| self)
    }
}
