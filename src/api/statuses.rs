//! The words of the reports, as types.

use crate::findings::{self, Answer};
use crate::gate::{accept, regress};
use crate::workflow;

/// A public enum with the variants of a private one.
macro_rules! mirror {
    ($($(#[$doc:meta])* $name:ident from $private:ty { $($(#[$variant_doc:meta])* $variant:ident,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            pub(super) fn of(private: $private) -> Self {
                type Private = $private;
                match private {
                    $(Private::$variant => Self::$variant,)*
                }
            }
        }
    )*};
}

mirror! {
    /// What a diagnosis has shown of one module or other change.
    Status from findings::Status {
        /// It has no update, or one with the same bytes, parameters and wiring.
        Identical,
        /// Both versions give the same outputs on all that it received.
        Same,
        /// It differs, but stays within tolerance.
        Harmless,
        /// Its effect does not hold in perturbed runs.
        WithinScatter,
        /// It must be shipped together with another update.
        Coupled,
        /// It is proven to move a result.
        Culprit,
        /// None of these was shown.
        Unknown,
    }

    /// How W1 differs from W0 in one change.
    ChangeKind from workflow::ChangeKind {
        /// A module has another version.
        Updated,
        /// Only W1 has the module.
        Added,
        /// Only W0 has the module.
        Removed,
        /// An input has another source or scale.
        Wiring,
        /// A scenario has another table, parameter or end.
        Scenario,
        /// A variant has other parameters.
        Variant,
        /// The step, the coupling or the extrapolation differs.
        Platform,
    }

    /// The result of the nightly gate. Only `Passed` passes.
    Ruling from regress::Ruling {
        /// Every KPI and tube holds.
        Passed,
        /// A result has moved, or today's workflow does not run.
        Failed,
        /// All that could be compared holds, but some KPI or tube has no reference.
        Incomplete,
        /// The approved workflow does not run.
        ReferenceFailed,
    }

    /// What becomes of a delivery.
    Decision from accept::Decision {
        /// No check rejects it, although some may warn.
        Accepted,
        /// A check rejects it.
        Rejected,
        /// Its effect may be scatter, or the budget ran out.
        Inconclusive,
    }

    /// A check of a delivery, with what makes it pass.
    CheckName from accept::CheckName {
        /// The FMU can run on this machine.
        Archive,
        /// It follows the FMI standard.
        Standard,
        /// Its ports and parameters still fit.
        Interface,
        /// No capability or platform is lost.
        Capabilities,
        /// It runs to the end of every scenario.
        Simulation,
        /// It shuts down cleanly.
        Cleanup,
        /// Two runs give the same bits.
        Repeatability,
        /// Two instances in one process do not disturb one another.
        Instances,
        /// Undoing and repeating a step changes nothing.
        StateSaving,
        /// Half the step barely moves its outputs.
        StepSize,
        /// It gives the results that it ships.
        Experiments,
        /// It is not much slower than the reference.
        Cpu,
        /// On W0's inputs it gives W0's outputs.
        Replay,
        /// The KPIs hold.
        Kpis,
        /// The tubes hold.
        Signals,
    }

    /// How one check of a delivery ended.
    CheckResult from accept::CheckResult {
        /// It found no fault.
        Passed,
        /// It found a fault, and only warns.
        Warning,
        /// It found a fault, and rejects the delivery.
        Failed,
        /// It could not be made, which counts as a fault.
        NotMade,
        /// It does not apply to this FMU.
        NotApplicable,
    }
}

/// The kind of answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Two plain runs show that the culprits account for the whole gap.
    Explained,
    /// Every KPI and tube holds.
    NoDiscrepancy,
    /// There are suspects, and no run has confirmed them.
    Unconfirmed,
    /// It cannot be told, for the [`Diagnosis::reason`](crate::Diagnosis::reason).
    Inconclusive,
    /// W0 or W1 did not run to its end, or a KPI has no value in W1.
    Failed,
}

impl Verdict {
    pub(super) fn of(answer: &Answer) -> Self {
        match answer {
            Answer::Explained { .. } => Self::Explained,
            Answer::NoDiscrepancy => Self::NoDiscrepancy,
            Answer::Unconfirmed { .. } => Self::Unconfirmed,
            Answer::Inconclusive { .. } => Self::Inconclusive,
            Answer::Failed(..) => Self::Failed,
        }
    }
}
