//! Which of a culprit's changed parameters and data files did it.

use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq)]
pub enum Causes {
    /// With only these changed, the new FMU gives the update's result. With all others changed, it gives the reference's.
    Proven {
        causes: BTreeSet<String>,
        /// Whether the workflow sets them all, so that none comes with the new FMU.
        are_in_workflow: bool,
        among: usize,
    },
    /// With all of them as they were, the new FMU still does not give the reference's result.
    Code {
        among: usize,
    },
    /// No few of them pass the proof.
    Spread {
        among: usize,
    },
    /// The new FMU does not run with the former values, or not without other updates.
    CannotRun,
    OverBudget,
}
