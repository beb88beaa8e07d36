//! What a gate may spend, and who hears of its results as they come.

use super::intended::Judged;
use crate::campaign::{Campaign, Guesses};
use crate::compare::Pair;
use crate::diagnose::{self, Context, Listener, News, Options};
use crate::engine::Run;
use crate::error::StudyError;
use crate::workflow::{Scenario, Side, Workflow};

#[derive(Clone, Copy)]
pub struct Terms<'a> {
    /// In runs of W0 through all the chosen scenarios.
    pub budget: Option<f64>,
    pub tell: Listener<'a>,
    /// Whether idle cores may start on the search before it is known that the gate fails.
    pub guesses: bool,
}

impl Terms<'_> {
    /// For runs that are no part of the ruling. A budget that the campaign is held to stays.
    pub const SILENT: Terms<'static> = Terms { budget: None, tell: &|_| (), guesses: false };

    /// Holds `campaign` to the budget. A W0 that `until` ends has to run first, unless its length is known.
    pub(super) fn limit(&self, campaign: &Campaign, references: &[Run]) -> Result<(), StudyError> {
        let Some(runs) = self.budget else { return Ok(()) };
        let limit = || campaign.limit(Some((runs * campaign.steps_of(references) as f64) as u64));
        let is_open = |run: &&Run| run.must_end && campaign.steps_of(std::slice::from_ref(run)) == run.fmu_steps();
        limit();
        campaign.run_checked(&references.iter().filter(is_open).cloned().collect::<Vec<_>>())?;
        limit();
        Ok(())
    }

    /// What the search starts with if the gate fails: the check of W0, and each change alone.
    pub(super) fn guesses(&self, workflow: &Workflow, scenarios: &[&Scenario], campaign: &Campaign) -> Guesses {
        let options = Options { budget: self.budget, ..Options::default() };
        let context = self.guesses.then(|| Context::new(workflow, scenarios, &options, campaign).ok()).flatten();
        let guesses = |context: Context| Guesses { plain: diagnose::runs_alone(&context), checked: context.references };
        context.filter(Context::runs_all_alone).map(guesses).unwrap_or_default()
    }

    /// Tells the KPIs at once, and whether they fail the gate as soon as each `expect` is settled, which takes runs.
    pub(super) fn judge<'a>(
        &self,
        workflow: &'a Workflow,
        campaign: &'a Campaign,
        pairs: Vec<Pair>,
    ) -> Result<Judged<'a>, StudyError> {
        if workflow.kpis.iter().any(|kpi| kpi.expect.is_some()) {
            (self.tell)(News::Compared { pairs: &pairs, fails: false });
        }
        let judged = Judged::new(workflow, campaign, pairs)?;
        // Without a W0 there is no ruling.
        let has_reference = |pair: &Pair| !pair.result.as_ref().is_err_and(|it| it.side() == Side::Reference);
        let fails = judged.pairs.iter().all(has_reference) && !judged.passes();
        (self.tell)(News::Compared { pairs: &judged.pairs, fails });
        Ok(judged)
    }
}
