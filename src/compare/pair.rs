//! W0 and W1 of one scenario, run and judged. Every command that compares two versions starts from this.

use super::criteria::{Comparison, NoValue};
use crate::campaign::{self, Campaign, Outcome};
use crate::engine::{Mix, PlanError, Run};
use crate::error::StudyError;
use crate::workflow::{Scenario, Side, Workflow};

#[derive(Clone, Debug)]
pub struct Pair {
    pub reference: Outcome,
    pub updated: Outcome,
    pub result: Result<Comparison, PairFailure>,
}

/// Why a pair cannot be compared, and on which side.
#[derive(Clone, Debug)]
pub enum PairFailure {
    Stopped(Side, campaign::Failure),
    NoValue(Side, NoValue),
}

impl PairFailure {
    pub fn side(&self) -> Side {
        let (Self::Stopped(side, _) | Self::NoValue(side, _)) = self;
        *side
    }
}

impl Pair {
    /// For each scenario, W0 and the mix with `updates`.
    pub fn plan(workflow: &Workflow, scenarios: &[&Scenario], updates: &Mix) -> Result<Vec<[Run; 2]>, PlanError> {
        let both = |scenario| Ok([Run::of(workflow, scenario, &Mix::new())?, Run::of(workflow, scenario, updates)?]);
        scenarios.iter().copied().map(both).collect()
    }

    /// Runs `plans` in one round, and judges them by the KPIs and tubes of `workflow`.
    pub fn run(campaign: &Campaign, plans: &[[Run; 2]], workflow: &Workflow) -> Result<Vec<Self>, StudyError> {
        let outcomes = campaign.run_checked(plans.as_flattened())?;
        outcomes.as_chunks().0.iter().map(|[reference, updated]| Self::judge(workflow, reference, updated)).collect()
    }

    pub fn judge(workflow: &Workflow, reference: &Outcome, updated: &Outcome) -> Result<Self, StudyError> {
        let result = match (reference.failure.clone(), updated.failure.clone()) {
            (Some(failure), _) => Err(PairFailure::Stopped(Side::Reference, failure)),
            // When nothing changed, a fresh run of W1 is a run of W0.
            (_, Some(failure)) if updated.key == reference.key => Err(PairFailure::Stopped(Side::Reference, failure)),
            (_, Some(failure)) => Err(PairFailure::Stopped(Side::Updated, failure)),
            _ => Comparison::of(workflow, [reference, updated])?.map_err(|(side, why)| PairFailure::NoValue(side, why)),
        };
        Ok(Self { reference: reference.clone(), updated: updated.clone(), result })
    }

    /// The failure to report, W0's before W1's. A criterion without a value in W0 is a mistake in `workflow`.
    pub fn first_failure(pairs: &[Self], workflow: &Workflow) -> Result<Option<PairFailure>, StudyError> {
        let failures = pairs.iter().filter_map(|pair| pair.result.as_ref().err());
        match failures.min_by_key(|failure| (failure.side(), matches!(failure, PairFailure::NoValue(..)))) {
            Some(PairFailure::NoValue(Side::Reference, error)) => {
                Err(StudyError::Usage(format!("in W0, {error}; fix it in {}", workflow.path.display())))
            }
            failure => Ok(failure.cloned()),
        }
    }

    /// The pairs that have tables: those of its members, which are not judged, or itself.
    pub fn parts(&self) -> Vec<Self> {
        if self.reference.members.is_empty() {
            return vec![self.clone()];
        }
        let members = self.reference.members.iter().cloned().zip(self.updated.members.iter().cloned());
        members.map(|(reference, updated)| Self { reference, updated, result: Ok(Comparison::default()) }).collect()
    }

    /// The scenarios of `pairs`, in their order.
    pub fn scenarios<'w, 'p>(
        workflow: &'w Workflow,
        pairs: impl IntoIterator<Item = &'p Self>,
    ) -> Result<Vec<&'w Scenario>, StudyError> {
        pairs.into_iter().map(|pair| Ok(workflow.scenario(pair.scenario())?)).collect()
    }

    pub fn scenario(&self) -> &str {
        &self.reference.run.scenario
    }

    pub fn outcome(&self, side: Side) -> &Outcome {
        if side == Side::Reference { &self.reference } else { &self.updated }
    }

    /// Whether the pair could be compared, and `test` is true of the comparison.
    pub fn is(&self, test: impl FnOnce(&Comparison) -> bool) -> bool {
        self.result.as_ref().is_ok_and(test)
    }
}
