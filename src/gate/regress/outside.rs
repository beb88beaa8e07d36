//! A change outside the files, for which no change in them is blamed.

use super::pairs::{Gate, Standing};
use crate::compare::Pair;
use crate::compare::distance::origins_between;
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::findings::{Answer, Diagnosis, Reason};
use crate::gate::intended::Judged;

impl Gate<'_> {
    /// Names the changes that have moved a KPI or a tube, if the approved files still give the approved results.
    pub fn attribute(&self, judged: &Judged, standing: &Standing) -> Result<Diagnosis, StudyError> {
        let moved: Vec<&Pair> = judged.moved().into_iter().map(|place| &judged.pairs[place]).collect();
        if let Some(origins) = self.outside_change(&moved, standing)? {
            // A loop that differs from its first row on gives all of its members, so those are only suspects.
            let (unrepeatable, suspects) = origins.iter().cloned().partition(|_| origins.len() == 1);
            let reason = Reason::OutsideChange(origins);
            let mut diagnosis = judged.outline(Answer::Inconclusive { reason, suspects, next: Vec::new() });
            diagnosis.findings.unrepeatable = unrepeatable;
            return Ok(diagnosis);
        }
        let diagnosis = judged.explain(self.terms)?;
        Ok(match diagnosis.findings.answer {
            Answer::NoDiscrepancy => judged.outline(Answer::inconclusive(Reason::ApprovedValuesDrifted)),
            _ => diagnosis,
        })
    }

    /// Whether the same files give other results than before, and if so, which modules do first.
    fn outside_change(&self, moved: &[&Pair], standing: &Standing) -> Result<Option<Mix>, StudyError> {
        let mut has_changed = moved.iter().any(|pair| standing.drifted.contains(&pair.reference.run.scenario));
        let runs: Vec<Run> = moved.iter().map(|pair| Run::clone(&pair.reference.run)).collect();
        let (approved, mut origins) = (self.workflow.settled(&Mix::new(), &Mix::new()), Mix::new());
        for (before, now) in moved.iter().map(|pair| &pair.reference).zip(self.campaign.run_checked(&runs)?) {
            if !Pair::judge(&approved, before, &now)?.is(|comparison| comparison.is_within(1.0)) {
                has_changed = true;
                origins.extend(match now.failure {
                    Some(failure) => Mix::from([failure.module]),
                    None => origins_between(&approved, [before, &now])?,
                });
            }
        }
        Ok(has_changed.then_some(origins))
    }
}
