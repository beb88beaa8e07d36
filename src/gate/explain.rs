//! Names the changes that fail a gate.

use super::Terms;
use super::intended::Judged;
use crate::campaign::CampaignError;
use crate::compare::{Comparison, Pair};
use crate::diagnose::{self, Context, News, Options};
use crate::engine::Run;
use crate::error::StudyError;
use crate::findings::{Answer, Diagnosis, Evidence, Failure, Findings, ModuleFindings, Reason, Warning};
use crate::workflow::{Side, Workflow};

impl Judged<'_> {
    pub fn outline(&self, answer: Answer) -> Diagnosis {
        Findings::outline(self.workflow, &self.workflow.all_changes(), answer).into()
    }

    /// The places of the pairs that have an unintended change.
    pub fn moved(&self) -> Vec<usize> {
        (0..self.pairs.len()).filter(|&place| self.pairs[place].is(Comparison::has_unintended_change)).collect()
    }

    /// Diagnoses the scenarios in which W1 fails, or else those with an unintended change. Changes that do only what
    /// was intended count as part of W0, so that none of them can be accused.
    pub fn explain(&self, terms: Terms) -> Result<Diagnosis, StudyError> {
        let diagnosis = match (self.diagnose(terms), Pair::first_failure(&self.pairs, self.workflow)?) {
            (Err(StudyError::Campaign(CampaignError::OverLimit)), None) => {
                self.outline(Answer::inconclusive(Reason::BudgetSpent))
            }
            (diagnosis, _) => diagnosis?,
        };
        (terms.tell)(News::Answered(&diagnosis.findings.answer));
        Ok(diagnosis)
    }

    fn diagnose(&self, terms: Terms) -> Result<Diagnosis, StudyError> {
        if let Some(failure) = Pair::first_failure(&self.pairs, self.workflow)? {
            let failed: Vec<usize> = (0..self.pairs.len()).filter(|&at| self.pairs[at].result.is_err()).collect();
            let is_attributable = failure.side() == Side::Updated && !self.workflow.changes.is_empty();
            let pairs = if is_attributable { self.run_again(self.workflow, &failed)? } else { Vec::new() };
            let fails_in_w1 = |pair: &Pair| pair.result.as_ref().is_err_and(|it| it.side() == Side::Updated);
            if pairs.is_empty() || !pairs.iter().all(fails_in_w1) {
                return Ok(self.outline(Answer::failed(Failure::Pair(failure))));
            }
            return self.search(self.workflow, &pairs, terms, |context| {
                diagnose::explain_failure(context, &pairs, failure.clone())
            });
        }
        let places = self.moved();
        let innocent = self.innocent_owners(&places)?;
        let others = &self.workflow.all_changes() - &innocent;
        if !innocent.is_empty() && !others.is_empty() {
            let mut diagnosis = self.explain_moved(&self.workflow.settled(&innocent, &others), &places, terms)?;
            // Otherwise each is within tolerance, and only their sum is not.
            if !matches!(diagnosis.findings.answer, Answer::NoDiscrepancy) {
                let all = self.outline(Answer::NoDiscrepancy).findings;
                let intended = all.modules.into_iter().filter(|(name, _)| innocent.contains(name));
                let findings = &mut diagnosis.findings;
                findings
                    .modules
                    .extend(intended.map(|(name, it)| (name, ModuleFindings { evidence: Evidence::Intended, ..it })));
                findings.edges = all.edges;
                findings.warnings.push(Warning::ReferenceHasIntended(innocent));
                return Ok(diagnosis);
            }
        }
        self.explain_moved(self.workflow, &places, terms)
    }

    fn explain_moved(&self, workflow: &Workflow, places: &[usize], terms: Terms) -> Result<Diagnosis, StudyError> {
        let mut pairs = self.run_again(workflow, places)?;
        if workflow.changes.is_empty() || pairs.iter().any(|pair| pair.result.is_err()) {
            return Ok(self.outline(Answer::NoDiscrepancy));
        }
        for (pair, &place) in pairs.iter_mut().zip(places) {
            let (Ok(result), Ok(judged)) = (&mut pair.result, &self.pairs[place].result) else { continue };
            let intended = result.kpis.iter_mut().zip(&judged.kpis).filter(|(_, judged)| judged.is_intended());
            intended.for_each(|(kpi, _)| kpi.excuse());
        }
        self.search(workflow, &pairs, terms, |context| diagnose::explain(context, &pairs))
    }

    /// These pairs with W0 as it runs tonight, in place of its approved values.
    fn run_again(&self, workflow: &Workflow, places: &[usize]) -> Result<Vec<Pair>, StudyError> {
        let scenarios = Pair::scenarios(workflow, places.iter().map(|&place| &self.pairs[place]))?;
        Pair::run(self.campaign, &Pair::plan(workflow, &scenarios, &workflow.all_changes())?, workflow)
    }

    /// A `doe` section was written for other changes than a gate meets, so the search does without it if need be.
    fn search(
        &self,
        workflow: &Workflow,
        pairs: &[Pair],
        terms: Terms,
        search: impl Fn(&Context) -> Result<Diagnosis, StudyError>,
    ) -> Result<Diagnosis, StudyError> {
        let steps = |pairs: &[Pair]| {
            self.campaign.steps_of(&pairs.iter().map(|pair| Run::clone(&pair.reference.run)).collect::<Vec<_>>()) as f64
        };
        // The search counts in runs through its own scenarios.
        let budget = terms.budget.map(|runs| runs * steps(&self.pairs) / steps(pairs).max(1.0));
        let options = Options { budget, ..Options::default() };
        let attempt = |workflow: &Workflow| {
            let scenarios = Pair::scenarios(workflow, pairs)?;
            search(&Context { tell: terms.tell, ..Context::new(workflow, &scenarios, &options, self.campaign)? })
        };
        match attempt(workflow) {
            Err(StudyError::Usage(_) | StudyError::Control(_) | StudyError::Plan(_)) if workflow.doe.is_some() => {
                attempt(&Workflow { doe: None, ..workflow.clone() })
            }
            answer => answer,
        }
    }
}
