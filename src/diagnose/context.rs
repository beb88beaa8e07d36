//! What every step of one diagnosis shares: the question, the campaign and the budget.

use super::news::Listener;
use super::options::Options;
use super::{graph, switched};
use crate::campaign::Campaign;
use crate::engine::{self, Mix, Run};
use crate::error::StudyError;
use crate::findings::{Answer, Findings};
use crate::search::{self, Strategy};
use crate::workflow::{Module, Scenario, Workflow};

/// A budget of this many runs for each update and control covers the runs that are made on a guess.
const AMPLE_RUNS: usize = 5;

pub struct Context<'a> {
    pub workflow: &'a Workflow,
    pub scenarios: &'a [&'a Scenario],
    pub options: &'a Options,
    pub campaign: &'a Campaign,
    /// W0 through all the scenarios.
    pub references: Vec<Run>,
    /// The updates that change something, joined as the workflow declares.
    pub groups: Vec<Mix>,
    pub tell: Listener<'a>,
}

impl<'a> Context<'a> {
    /// Holds `campaign` to the budget from now on. All that it has executed since it was opened counts.
    pub fn new(
        workflow: &'a Workflow,
        scenarios: &'a [&'a Scenario],
        options: &'a Options,
        campaign: &'a Campaign,
    ) -> Result<Self, StudyError> {
        check(workflow, scenarios, options)?;
        let (references, groups) = (engine::reference_runs(workflow, scenarios)?, graph::groups(workflow, scenarios)?);
        let context = Self { workflow, scenarios, options, campaign, references, groups, tell: &|_| () };
        campaign.limit(context.budget());
        Ok(context)
    }

    /// The mix of W1.
    pub fn updates(&self) -> Mix {
        self.groups.iter().flatten().cloned().collect()
    }

    pub fn outline(&self, answer: Answer) -> Findings {
        Findings { methods: self.options.methods.clone(), ..Findings::outline(self.workflow, &self.updates(), answer) }
    }

    /// The FMU steps of one run. Until W0 has run, an `until` counts as not ending it.
    pub fn run_steps(&self) -> u64 {
        self.campaign.steps_of(&self.references)
    }

    /// In FMU steps.
    pub fn budget(&self) -> Option<u64> {
        self.options.budget.map(|runs| (runs * self.run_steps() as f64) as u64)
    }

    /// How many runs the search may plan to have going at once. A tight budget has none to spare for guesses.
    pub fn width(&self) -> usize {
        let is_tight = self.options.budget.is_some_and(|runs| runs < (AMPLE_RUNS * (self.groups.len() + 4)) as f64);
        let own = self.workflow.simulator.iter().filter_map(|needs| Some(needs.seats?.get()));
        let seats = self.workflow.modules.iter().filter_map(Module::seats).chain(own);
        if is_tight { 1 } else { seats.fold(self.campaign.width(), usize::min) }
    }

    /// Whether every update runs alone before the search has asked for it.
    pub fn runs_all_alone(&self) -> bool {
        self.options.confirm
            && self.options.strategies(false) == [Strategy::Auto]
            && search::runs_all_alone(self.groups.len(), self.scenarios.len(), self.width())
    }

    pub fn steps_left(&self) -> Option<u64> {
        self.budget().map(|steps| steps.saturating_sub(self.campaign.cost().steps))
    }

    pub fn affords(&self, runs: &[Run]) -> bool {
        self.steps_left().is_none_or(|left| self.campaign.price(runs) <= left)
    }
}

/// What a diagnosis would refuse without simulating anything.
pub fn check(workflow: &Workflow, scenarios: &[&Scenario], options: &Options) -> Result<(), StudyError> {
    let file = workflow.path.display();
    if workflow.updates().is_empty() {
        return Err(StudyError::Usage(format!(
            "{file} has no update, so there is nothing to compare; give a module an `update` with an `fmu` or `parameters`"
        )));
    }
    check_criteria(workflow)?;
    if options.narrow || options.screens(workflow) {
        workflow.check_has_fmus(if options.narrow { "--narrow" } else { "a detector" })?;
    }
    if options.screens(workflow) && !workflow.keeps_architecture() {
        return Err(StudyError::Usage(
            "the detectors switch between versions of modules, and these workflows also differ in their modules, \
             connections or scenarios; use `--method auto`"
                .into(),
        ));
    }
    let mut screened = scenarios.iter().filter(|scenario| options.screens(workflow) && !scenario.is_combined());
    screened.try_for_each(|scenario| switched::check(workflow, scenario))
}

/// Refuses a workflow without KPIs and tubes, or with a clock that never ticks: two runs would agree for no good reason.
pub fn check_criteria(workflow: &Workflow) -> Result<(), StudyError> {
    if workflow.kpis.is_empty() && workflow.signals.is_empty() {
        let file = workflow.path.display();
        return Err(StudyError::Usage(format!(
            "{file} does not say what must stay the same, so there is nothing to compare; add `kpis`, such as \
             `name: {{value: final(module.output), tolerance: 0.1%}}`, or tubes under `signals`"
        )));
    }
    Ok(workflow.check_clocks()?)
}
