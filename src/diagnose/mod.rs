//! From a workflow to a verdict: runs W0 and W1, screens, lets the search find and prove the culprits, and writes it up.

mod behaviour;
mod comparison;
mod curves;
mod distance;
mod forecast;
pub mod from_tables;
mod graph;
mod options;
mod pairing;
mod runs;
mod screening;
mod simulator;
pub mod switched;
mod write_up;

use indexmap::IndexSet;

pub use behaviour::{Exhibit, compare_replay};
pub use comparison::{Comparison, GateError, judge_kpi, kpi_values};
pub use curves::curves;
pub use distance::first_movers;
pub use forecast::expected_cost;
pub use options::{Method, Options};
pub use write_up::outline;

use crate::campaign::{Campaign, Outcome};
use crate::engine::{self, Mix, Run};
use crate::error::StudyError;
use crate::findings::{Cost, Failure, Findings};
use crate::search::{self, Problem, Trial};
use crate::words;
use crate::workflow::{Scenario, Side, Workflow};
use graph::Graph;
use runs::Catalogue;
use simulator::Laboratory;

/// The findings, and the runs whose tables a user may want to keep.
pub struct Diagnosis {
    pub findings: Findings,
    pub tables: Vec<(Kept, Outcome)>,
    /// One for each culprit whose replay showed a difference.
    pub exhibits: Vec<Exhibit>,
}

impl From<Findings> for Diagnosis {
    fn from(findings: Findings) -> Self {
        Self { findings, tables: Vec::new(), exhibits: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kept {
    Reference,
    Updated,
    /// W0(DoE), which holds its replay too.
    Switched,
}

/// What [`diagnose`] would refuse without simulating anything.
pub fn check(workflow: &Workflow, scenarios: &[&Scenario], options: &Options) -> Result<(), StudyError> {
    let file = workflow.path.display();
    if workflow.updates().is_empty() {
        return Err(StudyError::Usage(format!(
            "{file} has no update, so there is nothing to compare; give a module an `update` with an `fmu` or `parameters`"
        )));
    }
    check_gates(workflow)?;
    let mut screened = scenarios.iter().filter(|_| options.screens(workflow));
    screened.try_for_each(|scenario| switched::check(workflow, scenario))
}

/// Refuses a workflow by which any two runs would agree.
pub fn check_gates(workflow: &Workflow) -> Result<(), StudyError> {
    if workflow.kpis.is_empty() && workflow.signals.is_empty() {
        let file = workflow.path.display();
        return Err(StudyError::Usage(format!(
            "{file} does not say what must stay the same, so there is nothing to compare; add `kpis`, such as \
             `name: {{value: final(module.output), tolerance: 0.1%}}`, or tubes under `signals`"
        )));
    }
    Ok(())
}

/// Names the updates that moved the KPIs and tubes of `scenarios`. The cost and the budget count all that `campaign`
/// has executed since it was opened.
pub fn diagnose(
    workflow: &Workflow,
    scenarios: &[&Scenario],
    options: &Options,
    campaign: &Campaign,
) -> Result<Diagnosis, StudyError> {
    check(workflow, scenarios, options)?;
    let run_steps = engine::reference_steps(workflow, scenarios)?;
    let study = Study { workflow, scenarios, options, campaign, run_steps, units: graph::units(workflow, scenarios)? };
    let mut diagnosis = Diagnosis::from(outline(workflow, &study.all()));
    campaign.limit(study.budget());
    let result = study.carry_out(&mut diagnosis);
    campaign.limit(None);
    result?;
    let findings = &mut diagnosis.findings;
    findings.methods = options.method_names();
    findings.cost = Some(Cost::so_far(campaign, workflow, scenarios)?);
    let warnings: IndexSet<String> = findings.warnings.drain(..).chain(campaign.warnings()).collect();
    findings.warnings.extend(warnings);
    Ok(diagnosis)
}

struct Study<'a> {
    workflow: &'a Workflow,
    scenarios: &'a [&'a Scenario],
    options: &'a Options,
    campaign: &'a Campaign,
    /// The FMU steps of W0 through all the scenarios.
    run_steps: u64,
    /// The updates that change something.
    units: Vec<Mix>,
}

/// W0 and W1 in one scenario.
struct Ends {
    reference: Outcome,
    updated: Outcome,
    comparison: Comparison,
}

impl Ends {
    fn outcome(&self, side: Side) -> &Outcome {
        if side == Side::Reference { &self.reference } else { &self.updated }
    }

    fn holds(&self) -> bool {
        let Comparison { kpis, signals } = &self.comparison;
        kpis.iter().all(|kpi| kpi.within_tolerance) && signals.iter().all(|signal| signal.within_tolerance)
    }
}

impl Study<'_> {
    fn all(&self) -> Mix {
        self.units.iter().flatten().cloned().collect()
    }

    fn budget(&self) -> Option<u64> {
        self.options.budget.map(|runs| (runs * self.run_steps as f64) as u64)
    }

    fn steps_left(&self) -> Option<u64> {
        self.budget().map(|steps| steps.saturating_sub(self.campaign.cost().steps))
    }

    fn affords(&self, runs: &[Run]) -> bool {
        self.steps_left().is_none_or(|left| self.campaign.price(runs) <= left)
    }

    fn carry_out(&self, diagnosis: &mut Diagnosis) -> Result<(), StudyError> {
        let Some(ends) = self.run_ends(diagnosis)? else { return Ok(()) };
        let screening = self.options.screens(self.workflow).then(|| self.screen(&ends, diagnosis));
        let strategies = self.options.strategies(matches!(screening, Some(Ok(_))));
        let hints = match screening {
            Some(Err(setback)) if strategies.is_empty() && !ends.iter().all(Ends::holds) => {
                return write_up::enter_unscreened(&mut diagnosis.findings, self, &ends, setback);
            }
            Some(Err(setback)) => {
                diagnosis
                    .findings
                    .warnings
                    .push(format!("the detectors were left out: {}", screening::explain(setback)?));
                Mix::new()
            }
            Some(Ok(suspects)) => suspects,
            None => Mix::new(),
        };
        let graph = Graph::of(self.workflow);
        let problem = self.problem(&graph, &ends, hints);
        let mut laboratory = Laboratory::new(self, &graph, &problem, &ends)?;
        let conclusion = search::search(&mut laboratory, &problem, &strategies, self.options.confirm)?;
        write_up::enter(diagnosis, self, &laboratory, &ends, conclusion)
    }

    /// Runs W0 and W1. Without them the findings are complete.
    fn run_ends(&self, diagnosis: &mut Diagnosis) -> Result<Option<Vec<Ends>>, StudyError> {
        let both = |scenario| [Mix::new(), self.all()].map(|mix| Trial::new(scenario, mix));
        let trials: Vec<Trial> = (0..self.scenarios.len()).flat_map(both).collect();
        let plan = |trial: &Trial| Run::of(self.workflow, self.scenarios[trial.scenario], &trial.mix);
        let runs = trials.iter().map(plan).collect::<Result<Vec<_>, _>>()?;
        let findings = &mut diagnosis.findings;
        if !self.affords(&runs) {
            let price = words::significant(self.campaign.price(&runs) as f64 / self.run_steps as f64, 3);
            findings.reason = Some(format!("the budget does not cover W0 and W1, which cost {price} runs"));
            findings.next_runs = Catalogue { study: self, all: self.all() }.pending(&trials);
            return Ok(None);
        }
        let outcomes = self.campaign.run(&runs)?;
        let (references, updates) = (outcomes.iter().step_by(2), outcomes.iter().skip(1).step_by(2));
        diagnosis.tables.extend([Kept::Reference, Kept::Updated].into_iter().cycle().zip(outcomes.iter().cloned()));
        if let Some(failure) = references.clone().find_map(|outcome| outcome.failure.as_ref()) {
            findings.fail(format!("W0 does not run: {failure:#}"), failure.into());
            return Ok(None);
        }
        if let Some(failure) = updates.clone().find_map(|outcome| outcome.failure.as_ref()) {
            findings.fail(format!("W1 does not run: {failure:#}"), failure.into());
            return Ok(None);
        }
        let mut ends = Vec::new();
        for (reference, updated) in references.cloned().zip(updates.cloned()) {
            match Comparison::of(self.workflow, &reference, &updated) {
                Ok(comparison) => ends.push(Ends { reference, updated, comparison }),
                Err(GateError::Unmeasurable { side: Side::Updated, cause }) => {
                    findings.fail(format!("in W1, {cause}"), Failure::of_updated(None, updated.run.scenario.clone()));
                    return Ok(None);
                }
                Err(GateError::Unmeasurable { cause, .. }) => {
                    return Err(StudyError::Usage(format!(
                        "in W0, {cause}; mend it in {}",
                        self.workflow.path.display()
                    )));
                }
                Err(GateError::Study(error)) => return Err(error),
            }
        }
        Ok(Some(ends))
    }

    fn problem(&self, graph: &Graph, ends: &[Ends], hints: Mix) -> Problem {
        let of_scenario = |ends: &Ends| {
            let kpis = ends.comparison.kpis.iter();
            search::Ends {
                steps: ends.reference.run.steps as usize,
                reference: kpis.clone().map(|kpi| kpi.reference).collect(),
                updated: kpis.clone().map(|kpi| kpi.updated).collect(),
                limits: kpis.map(|kpi| kpi.limit).collect(),
            }
        };
        Problem {
            units: self.units.clone(),
            scenarios: ends.iter().map(of_scenario).collect(),
            feeds: graph.feeds.clone(),
            inert: &self.all() - &graph.relevant,
            hints: &hints & &self.all(),
        }
    }
}
