//! Finds the first of a module's deliveries that fails the gates, and has a diagnosis confirm it.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::Terms;
use super::accept::{check_readable, with_candidate};
use super::baseline::{Baseline, BaselineError};
use super::intended::Judged;
use crate::campaign::Campaign;
use crate::compare::{Comparison, Pair, PairFailure, difference};
use crate::diagnose::{self, News};
use crate::engine;
use crate::error::StudyError;
use crate::findings::{Answer, Cost, Reason, Warning};
use crate::release;
use crate::workflow::document::Origin;
use crate::workflow::{Side, Workflow};

/// A drift is gradual if the last delivery that passes has used up this part of a tolerance.
const USED_UP: f64 = 0.5;

/// The deliveries of one module, oldest first, for a workflow that loads.
pub struct Series<'a> {
    workflow: Workflow,
    module: &'a str,
    deliveries: Vec<PathBuf>,
    scenarios: &'a [String],
    warnings: Vec<Warning>,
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
    /// Whether the reference is the baseline's version of the module, and not the workflow's own.
    pub starts_from_approved: bool,
    /// Places among the deliveries. Without one that passes, the reference is the last that does.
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

impl Bisection {
    pub fn is_conclusive(&self) -> bool {
        self.doubt.is_none() && self.first_failing.or(self.last_passing).is_some()
    }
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
        deliveries: &[PathBuf],
        scenarios: &'a [String],
    ) -> Result<Self, StudyError> {
        let workflow = release::load_without_updates(workflow)?;
        workflow.module(module)?;
        workflow.select(scenarios)?;
        diagnose::check_criteria(&workflow)?;
        deliveries.iter().try_for_each(|delivery| check_readable(delivery))?;
        let (ordered, mut warnings) = (by_version(deliveries), Warning::relayed(&workflow.warnings));
        match &ordered {
            Some(ordered) if ordered != deliveries => warnings.push(Warning::SeriesOrdered),
            None if deliveries.len() > 1 => warnings.push(Warning::SeriesAsGiven),
            _ => {}
        }
        Ok(Self { workflow, module, deliveries: ordered.unwrap_or(deliveries.to_vec()), scenarios, warnings })
    }

    /// Takes it that deliveries go on failing once one has. Each round tries as many as can run at once.
    pub fn bisect(&self, campaign: &Campaign, terms: Terms) -> Result<Bisection, StudyError> {
        let scenarios = self.workflow.select(self.scenarios)?;
        let approved = match Baseline::read(&self.workflow.path) {
            Err(BaselineError::Missing(_)) => None,
            baseline => baseline.map(|it| it.module(self.module).or(it.module(self.approved_name())).cloned())?,
        };
        let own = self.workflow.module(self.module)?.reference.source.digest();
        let retrieve =
            |approved: super::baseline::ApprovedModule| approved.retrieve(&self.workflow.path, campaign.store());
        let reference =
            approved.clone().filter(|it| it.hash != own).map(retrieve).transpose()?.map(|(origin, _)| origin);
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
            for (&at, result) in chosen.iter().zip(self.run(&chosen, reference.as_ref(), campaign, terms)?) {
                let passes = result.passes();
                tried[at] = result;
                let Some(passes) = passes else { continue };
                let shown = tried.iter().find(|each| each.passes() == Some(false)).unwrap_or(&tried[at]);
                (terms.tell)(News::Compared { pairs: shown.pairs(), fails: false });
                (terms.tell)(News::Tried { delivery: &self.deliveries[at], passes });
            }
        };
        let mut bisection = Bisection {
            workflow: self.workflow.path.display().to_string(),
            module: self.module.to_owned(),
            deliveries: Vec::new(),
            starts_from_approved: approved.is_some(),
            last_passing,
            first_failing,
            doubt: None,
            is_gradual: false,
            changes: Vec::new(),
            cost: Cost::default(),
            warnings: self.warnings.clone(),
        };
        if let Some(Tried::Ran(workflow, pairs)) = first_failing.map(|at| &tried[at]) {
            let mut before = &workflow.module(self.module)?.reference;
            if let Some(passing @ Tried::Ran(earlier, earlier_pairs)) = last_passing.map(|at| &tried[at]) {
                before = earlier.module(self.module)?.version(Side::Updated);
                let step = |(from, to): (&Pair, &Pair)| Pair::judge(workflow, &from.updated, &to.updated);
                let steps = earlier_pairs.iter().zip(pairs).map(step).collect::<Result<Vec<_>, _>>()?;
                let has_moved = first_failing.and_then(|at| tried[at].excess()) > Some(1.0)
                    && steps.iter().all(|step| step.is(Comparison::holds));
                bisection.is_gradual = has_moved || passing.excess() >= Some(USED_UP);
            }
            bisection.changes = difference::changes(before, workflow.module(self.module)?.version(Side::Updated));
            // Otherwise a KPI has lost its value, or a run its end.
            if pairs.iter().all(|pair| pair.result.is_ok()) {
                let answer = Judged::new(workflow, campaign, pairs.clone())?.explain(terms)?.findings.answer;
                bisection.doubt = if let Answer::Inconclusive { reason, .. } = answer { Some(reason) } else { None };
            }
        }
        bisection.warnings.extend(Warning::relayed(&campaign.warnings()));
        let deliveries = self.deliveries.iter().cloned().zip(tried).collect();
        Ok(Bisection { deliveries, cost: Cost::so_far(campaign, &self.workflow, &scenarios)?, ..bisection })
    }

    fn approved_name(&self) -> &str {
        self.workflow.document.modules[self.module].formerly.as_deref().unwrap_or(self.module)
    }

    /// These deliveries, in one round.
    fn run(
        &self,
        places: &[usize],
        reference: Option<&Origin>,
        campaign: &Campaign,
        terms: Terms,
    ) -> Result<Vec<Tried>, StudyError> {
        let plan = |&at: &usize| {
            let workflow = with_candidate(&self.workflow.path, self.module, &self.deliveries[at], reference)
                .map_err(|error| error.causes())?;
            workflow.check_clocks().map_err(|error| error.to_string())?;
            let scenarios = workflow.select(self.scenarios).map_err(|error| error.to_string())?;
            let plans =
                Pair::plan(&workflow, &scenarios, &workflow.all_changes()).map_err(|error| error.to_string())?;
            Ok::<_, String>((workflow, plans))
        };
        let planned: Vec<_> = places.iter().map(plan).collect();
        if let Some((workflow, _)) = planned.iter().flatten().next() {
            terms.limit(campaign, &engine::reference_runs(workflow, &workflow.select(self.scenarios)?)?)?;
        }
        campaign.run_checked(&planned.iter().flatten().flat_map(|(_, plans)| plans.concat()).collect::<Vec<_>>())?;
        let judge = |(workflow, plans): (Workflow, Vec<_>)| {
            let pairs = Judged::new(&workflow, campaign, Pair::run(campaign, &plans, &workflow)?)?.pairs;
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

/// The paths in the order of their numbers, if they differ in nothing else: `b-1.2.fmu` comes before `b-1.10.fmu`.
fn by_version(paths: &[PathBuf]) -> Option<Vec<PathBuf>> {
    let pieces = |path: &PathBuf| -> (String, Vec<u128>) {
        let text = path.to_string_lossy();
        let runs = text.chars().group_by(char::is_ascii_digit);
        let (mut rest, mut numbers) = (String::new(), Vec::new());
        for (is_number, run) in &runs {
            let run: String = run.collect();
            if is_number { numbers.push(run.parse().unwrap_or(u128::MAX)) } else { rest += &run.replace('.', "") }
        }
        (rest, numbers)
    };
    let keys: Vec<(String, Vec<u128>)> = paths.iter().map(pieces).collect();
    // A date may have its year last, and then its day or its month first.
    let ends_in_year = |numbers: &[u128]| matches!(numbers, [.., 1..=31, 1..=31, 1970..=2199]);
    let is_series = keys.iter().map(|(rest, _)| rest).all_equal()
        && keys.iter().map(|(_, numbers)| numbers).all_unique()
        && !keys.iter().all(|(_, numbers)| ends_in_year(numbers));
    is_series.then(|| keys.iter().zip(paths).sorted().map(|(_, path)| path.clone()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ordered(paths: &[&str]) -> Option<String> {
        let paths: Vec<PathBuf> = paths.iter().map(PathBuf::from).collect();
        Some(by_version(&paths)?.iter().map(|path| path.display()).join(" "))
    }

    #[test]
    fn orders_paths_that_differ_only_in_numbers() {
        assert_eq!(ordered(&["b-1.10.fmu", "b-1.2.1.fmu", "b-1.2.fmu"]).unwrap(), "b-1.2.fmu b-1.2.1.fmu b-1.10.fmu");
        assert_eq!(ordered(&["v10/b.fmu", "v9/b.fmu"]).unwrap(), "v9/b.fmu v10/b.fmu");
    }

    #[test]
    fn does_not_guess_at_others() {
        for paths in [["b-1.2rc1.fmu", "b-1.2.fmu"], ["b-01.fmu", "b-1.fmu"], ["b-28.01.2026.fmu", "b-02.03.2026.fmu"]]
        {
            assert_eq!(ordered(&paths), None);
        }
    }
}
