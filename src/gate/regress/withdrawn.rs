//! A supplier's host that no longer serves a version fails the gate.

use super::pairs::Gate;
use crate::campaign::{self, CampaignError};
use crate::compare::PairFailure;
use crate::error::StudyError;
use crate::findings::{Answer, Diagnosis, Failure, Findings, Reason};
use crate::workflow::Side;

impl Gate<'_> {
    /// What the failed gate can say after such an error. Any other is given back.
    pub fn withdrawn(&self, error: StudyError) -> Result<Diagnosis, StudyError> {
        let StudyError::Campaign(CampaignError::Withdrawn(failure)) = error else { return Err(error) };
        let (module, suspects) = (&failure.module, self.workflow.all_changes());
        let is_replaced = |it: &crate::workflow::Module| it.pair()[0].source.digest() != it.pair()[1].source.digest();
        let answer = if failure.version == Side::Reference && self.workflow.module(module).is_ok_and(is_replaced) {
            let reason = Reason::DiagnosisFailed(format!(
                "{module} has been updated, and its host no longer serves the approved version. Ask its supplier to \
                 serve both, or approve today's workflow with `adioss baseline`"
            ));
            Answer::Inconclusive { reason, suspects, next: Vec::new() }
        } else {
            let failure = campaign::Failure { version: Side::Updated, ..*failure };
            Answer::failed(Failure::Pair(PairFailure::Stopped(Side::Updated, failure)))
        };
        Ok(Findings::outline(self.workflow, &self.workflow.all_changes(), answer).into())
    }
}
