//! The closed-loop runs of a delivery, and the replays of the candidate alone that the other checks compare with.

use crate::campaign::{Campaign, Outcome};
use crate::engine::{Mix, PlanError, Run};
use crate::error::StudyError;
use crate::workflow::{Module, PLATFORM, Scenario, Workflow};

pub struct Bench<'a> {
    pub workflow: &'a Workflow,
    pub module: &'a Module,
    pub campaign: &'a Campaign,
    /// The module, and the updates that it cannot run apart from.
    pub unit: Mix,
    pub cases: Vec<Case<'a>>,
}

/// One scenario.
pub struct Case<'a> {
    pub scenario: &'a Scenario,
    /// W0, which has run to its end, and W1.
    pub ends: [Outcome; 2],
    /// The whole unit on W0's recording, where that can be planned.
    pub replay: Option<Outcome>,
    /// The candidate alone, on [`Bench::recording`]. Without companions this is `replay`.
    pub alone: Option<Outcome>,
}

impl<'a> Bench<'a> {
    /// Two rounds: the closed loops, then the replays.
    pub fn run(
        workflow: &'a Workflow,
        module: &'a Module,
        scenarios: &[&'a Scenario],
        campaign: &'a Campaign,
    ) -> Result<Self, StudyError> {
        let unit: Mix = workflow.updates().into_iter().map(String::from).collect();
        let both = |scenario: &&Scenario| [&Mix::new(), &unit].map(|mix| Run::of(workflow, scenario, mix));
        let outcomes = campaign.run(&scenarios.iter().flat_map(both).collect::<Result<Vec<_>, _>>()?)?;
        let mut bench = Self { workflow, module, campaign, unit, cases: Vec::new() };
        for (scenario, [reference, updated]) in scenarios.iter().zip(outcomes.as_chunks().0) {
            let ends = [reference.clone().succeeded()?, updated.clone()];
            bench.cases.push(Case { scenario, ends, replay: None, alone: None });
        }
        let plans = bench.cases.iter().flat_map(|case| [bench.plan_replay(case).ok(), bench.plan(workflow, case)]);
        let mut outcomes = bench.run_some(plans.collect())?.into_iter();
        for case in &mut bench.cases {
            (case.replay, case.alone) = (outcomes.next().flatten(), outcomes.next().flatten());
        }
        Ok(bench)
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
    fn recording<'c>(&self, case: &'c Case) -> &'c Outcome {
        &case.ends[usize::from(self.unit.len() > 1)]
    }

    /// The candidate alone. `workflow` is the bench's, or a variant of it.
    pub fn plan(&self, workflow: &Workflow, case: &Case) -> Option<Run> {
        let recording = Some(self.recording(case)).filter(|recording| recording.failure.is_none())?;
        self.only(workflow, case, &self.unit, &[&self.module.name], recording).ok()
    }

    /// The reference alone.
    pub fn plan_reference(&self, workflow: &Workflow, case: &Case) -> Option<Run> {
        self.only(workflow, case, &Mix::new(), &[&self.module.name], &case.ends[0]).ok()
    }

    fn plan_replay(&self, case: &Case) -> Result<Run, PlanError> {
        let modules: Mix = self.unit.iter().filter(|name| *name != PLATFORM).cloned().collect();
        self.only(self.workflow, case, &modules, &modules.iter().collect::<Vec<_>>(), &case.ends[0])
    }

    fn only(
        &self,
        workflow: &Workflow,
        case: &Case,
        mix: &Mix,
        live: &[&String],
        on: &Outcome,
    ) -> Result<Run, PlanError> {
        Ok(Run::of(workflow, case.scenario, mix)?.only(live, &on.recorded())?.recording(&self.columns()))
    }

    /// The scenarios in which the candidate alone ran to its end.
    pub fn completed(&self) -> impl Iterator<Item = (&Case<'a>, &Outcome)> {
        self.cases.iter().filter_map(|case| Some((case, case.alone.as_ref().filter(|alone| alone.failure.is_none())?)))
    }
}
