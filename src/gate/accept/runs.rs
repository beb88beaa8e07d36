//! The closed-loop runs of a delivery, and the replays of the candidate alone that the other checks compare with.

use crate::campaign::{Campaign, Outcome};
use crate::compare::{Pair, PairFailure};
use crate::engine::{Mix, PlanError, Run};
use crate::error::StudyError;
use crate::gate::intended::Judged;
use crate::workflow::{Module, PLATFORM, Scenario, Side, Workflow};

pub struct CandidateRuns<'a> {
    pub workflow: &'a Workflow,
    pub module: &'a Module,
    pub campaign: &'a Campaign,
    /// The module, and the updates that it cannot run apart from.
    pub group: Mix,
    pub cases: Vec<ScenarioRuns<'a>>,
    /// Of the combined scenarios, which have only KPIs.
    pub combined: Vec<Pair>,
    /// A first delivery stands in for its own reference, which must then excuse nothing.
    pub has_reference: bool,
}

/// One scenario.
pub struct ScenarioRuns<'a> {
    pub scenario: &'a Scenario,
    /// Its W0 has run to the end.
    pub pair: Pair,
    /// The whole group on W0's recording, where that can be planned.
    pub replay: Option<Outcome>,
    /// The candidate alone, on [`CandidateRuns::recording`]. Without companions this is `replay`.
    pub alone: Option<Outcome>,
}

impl<'a> CandidateRuns<'a> {
    /// Adds the replays to the closed loops.
    pub fn replay(judged: &Judged<'a>, module: &'a Module) -> Result<Self, StudyError> {
        let (workflow, campaign, pairs) = (judged.workflow, judged.campaign, judged.pairs.clone());
        let (group, scenarios) = (workflow.all_changes(), Pair::scenarios(workflow, &pairs)?);
        if let Some(PairFailure::Stopped(Side::Reference, failure)) = Pair::first_failure(&pairs, workflow)? {
            return Err(Box::new(failure).into());
        }
        let (combined, pairs): (Vec<_>, Vec<_>) =
            pairs.into_iter().partition(|pair| !pair.reference.members.is_empty());
        let cases = scenarios
            .iter()
            .filter(|scenario| !scenario.is_combined())
            .zip(pairs)
            .map(|(scenario, pair)| ScenarioRuns { scenario, pair, replay: None, alone: None });
        let mut runs =
            Self { workflow, module, campaign, group, cases: cases.collect(), combined, has_reference: true };
        let plans = runs.cases.iter().flat_map(|case| [runs.plan_replay(case).ok(), runs.plan(workflow, case)]);
        let mut outcomes = runs.run_some(plans.collect())?.into_iter();
        for case in &mut runs.cases {
            (case.replay, case.alone) = (outcomes.next().flatten(), outcomes.next().flatten());
        }
        Ok(runs)
    }

    pub fn pairs(&self) -> impl Iterator<Item = &Pair> {
        self.cases.iter().map(|case| &case.pair).chain(&self.combined)
    }

    /// One round of those that could be planned.
    pub fn run_some(&self, plans: Vec<Option<Run>>) -> Result<Vec<Option<Outcome>>, StudyError> {
        let mut outcomes = self.campaign.run(&plans.iter().flatten().cloned().collect::<Vec<_>>())?.into_iter();
        Ok(plans.iter().map(|plan| plan.as_ref().and_then(|_| outcomes.next())).collect())
    }

    /// The columns of both versions.
    pub fn columns(&self) -> Vec<String> {
        let outputs = self.module.versions().flat_map(|(_, version)| &version.outputs);
        outputs.map(|output| output.column.clone()).collect::<Mix>().into_iter().collect()
    }

    /// A candidate with companions may need signals that only W1 has.
    fn recording<'c>(&self, case: &'c ScenarioRuns) -> &'c Outcome {
        if self.group.len() > 1 { &case.pair.updated } else { &case.pair.reference }
    }

    /// The candidate alone. `workflow` may be a variant with another step.
    pub fn plan(&self, workflow: &Workflow, case: &ScenarioRuns) -> Option<Run> {
        let recording = Some(self.recording(case)).filter(|recording| recording.failure.is_none())?;
        self.only(workflow, case, &self.group, &[&self.module.name], recording).ok()
    }

    /// The reference alone.
    pub fn plan_reference(&self, workflow: &Workflow, case: &ScenarioRuns) -> Option<Run> {
        self.only(workflow, case, &Mix::new(), &[&self.module.name], &case.pair.reference).ok()
    }

    fn plan_replay(&self, case: &ScenarioRuns) -> Result<Run, PlanError> {
        let modules: Mix = self.group.iter().filter(|name| *name != PLATFORM).cloned().collect();
        self.only(self.workflow, case, &modules, &modules.iter().collect::<Vec<_>>(), &case.pair.reference)
    }

    fn only(
        &self,
        workflow: &Workflow,
        case: &ScenarioRuns,
        mix: &Mix,
        live: &[&String],
        on: &Outcome,
    ) -> Result<Run, PlanError> {
        Ok(Run::of(workflow, case.scenario, mix)?.only(live, &on.recorded())?.recording(&self.columns()))
    }

    /// The scenarios in which the candidate alone ran to its end.
    pub fn completed(&self) -> impl Iterator<Item = (&ScenarioRuns<'a>, &Outcome)> {
        self.cases.iter().filter_map(|case| Some((case, case.alone.as_ref().filter(|alone| alone.failure.is_none())?)))
    }
}
