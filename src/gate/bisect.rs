//! Finds the first of a module's deliveries that fails the gates, and has a diagnosis confirm it.

use std::path::{Path, PathBuf};

use super::accept::{check_readable, with_candidate};
use super::baseline;
use crate::campaign::Campaign;
use crate::compare::{Comparison, Pair, PairFailure, difference};
use crate::diagnose::{self, Context, Options};
use crate::engine::Mix;
use crate::error::StudyError;
use crate::findings::{Answer, Cost, Reason, Warning};
use crate::workflow::{Side, Workflow};

/// A drift is gradual if the last delivery that passes has used up this part of a tolerance.
const USED_UP: f64 = 0.5;

/// The deliveries of one module, oldest first, for a workflow that loads.
pub struct Series<'a> {
    workflow: Workflow,
    module: &'a str,
    deliveries: &'a [PathBuf],
    scenarios: &'a [String],
}

/// What is known of one delivery.
#[derive(Clone)]
pub enum Tried {
    No,
    /// With the error.
    DoesNotRun(String),
    Ran(Box<Workflow>, Vec<Pair>),
}

/// The result of `adioss bisect`.
pub struct Bisection {
    pub workflow: String,
    pub module: String,
    pub deliveries: Vec<(PathBuf, Tried)>,
    /// Places among the deliveries. Without one that passes, the workflow's own FMU is the last that does.
    pub last_passing: Option<usize>,
    pub first_failing: Option<usize>,
    /// Why its failure may not be its own doing.
    pub doubt: Option<Reason>,
    pub is_gradual: bool,
    /// What differs on the outside between those two.
    pub changes: Vec<String>,
    pub cost: Cost,
    pub warnings: Vec<Warning>,
}

impl Tried {
    fn pairs(&self) -> &[Pair] {
        if let Self::Ran(_, pairs) = self { pairs } else { &[] }
    }

    pub fn comparisons(&self) -> impl Iterator<Item = &Comparison> {
        self.pairs().iter().flat_map(|pair| &pair.result)
    }

    /// Why it does not run, or why a KPI has no value with it.
    pub fn error(&self) -> Option<String> {
        let valueless = |pair: &Pair| match pair.result.as_ref().err()? {
            PairFailure::NoValue(_, error) => Some(error.to_string()),
            PairFailure::Stopped(_, failure) => Some(format!("{failure:#}")),
        };
        if let Self::DoesNotRun(error) = self { Some(error.clone()) } else { self.pairs().iter().find_map(valueless) }
    }

    /// `None` unless it has run.
    pub fn passes(&self) -> Option<bool> {
        let Self::Ran(_, pairs) = self else { return None };
        Some(pairs.iter().all(|pair| pair.is(|result| !result.has_unintended_change())))
    }

    /// The largest change of a KPI or tube that was not intended, in tolerances.
    pub fn excess(&self) -> Option<f64> {
        self.comparisons().map(|result| result.clone().without_intended().excess()).reduce(f64::max)
    }
}

impl<'a> Series<'a> {
    pub fn new(
        workflow: &Path,
        module: &'a str,
        deliveries: &'a [PathBuf],
        scenarios: &'a [String],
    ) -> Result<Self, StudyError> {
        let workflow = baseline::load_without_updates(workflow)?;
        workflow.module(module)?;
        workflow.select(scenarios)?;
        diagnose::check_criteria(&workflow)?;
        deliveries.iter().try_for_each(|delivery| check_readable(delivery))?;
        Ok(Self { workflow, module, deliveries, scenarios })
    }

    /// Takes it that deliveries go on failing once one has. Each round tries as many as can run at once.
    pub fn bisect(&self, campaign: &Campaign) -> Result<Bisection, StudyError> {
        let scenarios = self.workflow.select(self.scenarios)?;
        let mut tried = vec![Tried::No; self.deliveries.len()];
        let (last_passing, first_failing) = loop {
            let failing = tried.iter().position(|each| each.passes() == Some(false));
            let end = failing.unwrap_or(tried.len());
            let passing = tried[..end].iter().rposition(|each| each.passes() == Some(true));
            let open: Vec<usize> =
                (passing.map_or(0, |at| at + 1)..end).filter(|&at| matches!(tried[at], Tried::No)).collect();
            if open.is_empty() {
                break (passing, failing);
            }
            // Two at once save a third of the rounds, for a quarter more runs. That is not worth it.
            let room = Some(campaign.width() / scenarios.len()).filter(|room| *room > 2).unwrap_or(1);
            let count = room.min(open.len());
            let chosen: Vec<usize> = (1..=count).map(|nth| open[nth * (open.len() + 1) / (count + 1) - 1]).collect();
            chosen.iter().zip(self.run(&chosen, campaign)?).for_each(|(&at, result)| tried[at] = result);
        };
        let mut bisection = Bisection {
            workflow: self.workflow.path.display().to_string(),
            module: self.module.to_owned(),
            deliveries: Vec::new(),
            last_passing,
            first_failing,
            doubt: None,
            is_gradual: false,
            changes: Vec::new(),
            cost: Cost::default(),
            warnings: Warning::relayed(&self.workflow.warnings),
        };
        if let Some(Tried::Ran(workflow, pairs)) = first_failing.map(|at| &tried[at]) {
            let mut before = &self.workflow.module(self.module)?.reference;
            if let Some(passing @ Tried::Ran(earlier, earlier_pairs)) = last_passing.map(|at| &tried[at]) {
                before = earlier.module(self.module)?.version(Side::Updated);
                let step = |(from, to): (&Pair, &Pair)| Pair::judge(workflow, &from.updated, &to.updated);
                let steps = earlier_pairs.iter().zip(pairs).map(step).collect::<Result<Vec<_>, _>>()?;
                let has_moved = first_failing.and_then(|at| tried[at].excess()) > Some(1.0)
                    && steps.iter().all(|step| step.is(Comparison::holds));
                bisection.is_gradual = has_moved || passing.excess() >= Some(USED_UP);
            }
            bisection.changes = difference::changes(before, workflow.module(self.module)?.version(Side::Updated));
            bisection.doubt = doubt(workflow, pairs, campaign)?;
        }
        bisection.warnings.extend(Warning::relayed(&campaign.warnings()));
        let deliveries = self.deliveries.iter().cloned().zip(tried).collect();
        Ok(Bisection { deliveries, cost: Cost::so_far(campaign, &self.workflow, &scenarios)?, ..bisection })
    }

    /// These deliveries, in one round.
    fn run(&self, places: &[usize], campaign: &Campaign) -> Result<Vec<Tried>, StudyError> {
        let plan = |&at: &usize| {
            let workflow = with_candidate(&self.workflow.path, self.module, &self.deliveries[at])
                .map_err(|error| error.causes())?;
            workflow.check_clocks().map_err(|error| error.to_string())?;
            let scenarios = workflow.select(self.scenarios).map_err(|error| error.to_string())?;
            let updates: Mix = workflow.updates().into_iter().map(String::from).collect();
            let plans = Pair::plan(&workflow, &scenarios, &updates).map_err(|error| error.to_string())?;
            Ok::<_, String>((workflow, plans))
        };
        let planned: Vec<_> = places.iter().map(plan).collect();
        campaign.run_checked(&planned.iter().flatten().flat_map(|(_, plans)| plans.concat()).collect::<Vec<_>>())?;
        let judge = |(workflow, plans): (Workflow, Vec<_>)| {
            let pairs = Pair::run(campaign, &plans, &workflow)?;
            Ok(match Pair::first_failure(&pairs, &workflow)? {
                Some(PairFailure::Stopped(Side::Reference, failure)) => return Err(Box::new(failure).into()),
                // One that only misses its `until` has run, and fails.
                Some(PairFailure::Stopped(_, failure)) if !pairs.iter().all(|pair| pair.updated.is_complete()) => {
                    Tried::DoesNotRun(format!("{failure:#}"))
                }
                _ => Tried::Ran(workflow.into(), pairs),
            })
        };
        planned.into_iter().map(|plan| plan.map_or_else(|error| Ok(Tried::DoesNotRun(error)), judge)).collect()
    }
}

/// Whether a module that does not repeat itself, or the system's scatter, could account for the failure.
fn doubt(workflow: &Workflow, pairs: &[Pair], campaign: &Campaign) -> Result<Option<Reason>, StudyError> {
    let mut moved: Vec<Pair> =
        pairs.iter().filter(|pair| pair.is(Comparison::has_unintended_change)).cloned().collect();
    if moved.is_empty() {
        // A KPI has lost its value, or a run its end.
        return Ok(None);
    }
    moved.iter_mut().flat_map(|pair| &mut pair.result).for_each(|result| *result = result.clone().without_intended());
    let (workflow, options) = (&Workflow { doe: None, ..workflow.clone() }, Options::default());
    let scenarios = Pair::scenarios(workflow, &moved)?;
    let answer = diagnose::explain(&Context::new(workflow, &scenarios, &options, campaign)?, &moved)?.findings.answer;
    Ok(if let Answer::Inconclusive { reason, .. } = answer { Some(reason) } else { None })
}
