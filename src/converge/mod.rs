//! The coupling error of each KPI, from runs of W0 at finer and longer steps.

mod bonds;
mod estimate;
mod judge;
mod steps;

use itertools::Itertools;

pub use bonds::BondEnergy;
pub use judge::{Gap, KpiError, Standing};

use crate::campaign::{Campaign, Failure, Outcome};
use crate::compare::worlds::ScenarioWorlds;
use crate::compare::{kpi_values, scan};
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::findings::{Cost, Warning};
use crate::workflow::time::Seconds;
use crate::workflow::{Extrapolation, Scenario, Workflow};
use judge::Series;
use steps::{FINER, Steps};

/// The perturbed runs that measure the scatter, each with its opposite.
const WORLDS: [i32; 2] = [1, 2];

/// The result of `adioss converge`.
pub struct Convergence {
    pub workflow: String,
    pub step: Seconds,
    pub kpis: Vec<KpiError>,
    /// The longest step at which every KPI is within its tolerance.
    pub proposed_step: Option<Seconds>,
    /// The same under `extrapolate: linear`, if that is longer and the workflow holds its inputs.
    pub extrapolated_step: Option<Seconds>,
    pub bonds: Vec<BondEnergy>,
    /// The modules that did not follow the workflow to its finest step, and the steps that they kept.
    pub kept_steps: Vec<(String, Seconds)>,
    /// Of W0, at the workflow's step.
    pub failure: Option<Failure>,
    pub cost: Cost,
    pub warnings: Vec<Warning>,
}

impl Convergence {
    pub fn standing(&self) -> Standing {
        self.kpis.iter().map(|kpi| kpi.standing).max().unwrap_or(Standing::WithinTolerance)
    }
}

/// The runs of one scenario, each list with the longest step first.
struct Ladder<T> {
    reference: Vec<T>,
    updated: Vec<T>,
    extrapolated: Vec<T>,
}

struct Study<'a> {
    workflow: &'a Workflow,
    campaign: &'a Campaign,
    /// The longest first.
    steps: Vec<Seconds>,
    /// Where the workflow's own is among them.
    own: usize,
    /// The workflow at each of them, and the same with `extrapolate: linear` unless it has that.
    refined: Vec<Workflow>,
    extrapolating: Vec<Workflow>,
}

pub fn converge(workflow: &Workflow, scenarios: &[&Scenario], campaign: &Campaign) -> Result<Convergence, StudyError> {
    workflow.check_has_fmus("`converge`")?;
    workflow.check_clocks()?;
    let (path, choice) = (workflow.path.display(), Steps { workflow, scenarios });
    if scenarios.iter().all(|scenario| workflow.criteria(&scenario.name).kpis.is_empty()) {
        return Err(StudyError::Usage(format!(
            "{path} has no KPI whose error could be measured; add one under `kpis`"
        )));
    }
    let study = Study::new(&choice, campaign).ok_or_else(|| {
        StudyError::Usage(format!(
            "no finer step fits the steps of all modules of {path}; make each module's `step` the workflow's times or \
             divided by a small number"
        ))
    })?;
    let (mut kpis, mut extrapolated, mut bonds, mut failure) = (Vec::new(), Vec::new(), Vec::new(), None);
    let ladders = study.run(scenarios)?;
    for (scenario, ladder) in scenarios.iter().zip(&ladders) {
        let (own, table) = (study.judge(scenario, ladder)?, &ladder.reference[study.own]);
        kpis.push(own);
        extrapolated.extend(study.series(scenario, &ladder.extrapolated, 0)?);
        failure = failure.or(table.failure.clone());
        if table.failure.is_none() && !scenario.is_combined() {
            bonds.extend(bonds::energies(workflow, table)?);
        }
    }
    study.add_scatter(scenarios, &ladders, &mut kpis)?;
    let kpis = kpis.concat();

    let (step, finest) = (workflow.platform.step, study.steps[study.steps.len() - 1]);
    let run_at = |seconds: f64| study.steps.iter().copied().find(|step| step.value() == seconds);
    let held =
        kpis.iter().map(|kpi| kpi.longest_run(&kpi.values, Some(step.value())).or_else(|| kpi.longest_by_order()));
    let proposed_step = shortest(held).and_then(|seconds| run_at(seconds).or_else(|| choice.below(seconds, finest)));
    let linear = shortest(kpis.iter().zip(&extrapolated).map(|(kpi, series)| kpi.longest_run(series, None)));
    let is_longer = |seconds: &f64| proposed_step.is_none_or(|proposed| *seconds > proposed.value());
    let kept =
        study.refined[study.steps.len() - 1].modules.iter().filter_map(|it| Some((&it.name, it.reference.step?)));
    Ok(Convergence {
        workflow: path.to_string(),
        step,
        proposed_step,
        extrapolated_step: linear.filter(is_longer).and_then(run_at),
        kpis,
        bonds,
        kept_steps: kept.filter(|(_, own)| own.value() > finest.value()).map(|(it, own)| (it.clone(), own)).collect(),
        failure,
        cost: Cost::so_far(campaign, workflow, scenarios)?,
        warnings: Warning::relayed(&[workflow.warnings.clone(), campaign.warnings_of_runs()].concat()),
    })
}

/// `None` if one of them is.
fn shortest(steps: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    steps.collect::<Option<Vec<f64>>>()?.into_iter().reduce(f64::min)
}

impl<'a> Study<'a> {
    fn new(choice: &Steps<'a>, campaign: &'a Campaign) -> Option<Self> {
        let (workflow, longer) = (choice.workflow, choice.longer());
        let (own, steps) = (longer.len(), [longer, choice.finer()?].concat());
        let refined = steps.iter().map(|step| choice.at(*step, None)).collect::<Option<_>>()?;
        // The finest step would double the cost of the advice.
        let tried = steps[..own + FINER].iter().filter(|_| workflow.platform.extrapolate == Extrapolation::Hold);
        let extrapolating = tried.map(|step| choice.at(*step, Some(Extrapolation::Linear))).collect::<Option<_>>()?;
        Some(Self { workflow, campaign, steps, own, refined, extrapolating })
    }

    /// The place of the step at which the scatter is measured. The workflow's own may be unstable.
    fn perturbed(&self) -> usize {
        self.own + FINER - 1
    }

    /// In one round.
    fn run(&self, scenarios: &[&Scenario]) -> Result<Vec<Ladder<Outcome>>, StudyError> {
        let (columns, none, all) = (self.workflow.watched_columns(), Mix::new(), self.workflow.all_changes());
        let plan = |scenario: &&Scenario| {
            let runs = |workflows: &[Workflow], mix: &Mix, whole: &[usize]| {
                let run = |(at, workflow)| {
                    let run = Run::of(workflow, scenario, mix)?;
                    Ok(if whole.contains(&at) { run } else { run.recording(&columns) })
                };
                workflows.iter().enumerate().map(run).collect::<Result<Vec<Run>, StudyError>>()
            };
            let changed =
                Run::of(self.workflow, scenario, &all)?.key() != Run::of(self.workflow, scenario, &none)?.key();
            Ok(Ladder {
                reference: runs(&self.refined, &none, &[self.own])?,
                updated: runs(if changed { &self.refined[self.own..] } else { &[] }, &all, &[])?,
                extrapolated: runs(&self.extrapolating, &none, &[])?,
            })
        };
        let plans: Vec<Ladder<Run>> = scenarios.iter().map(plan).collect::<Result<_, StudyError>>()?;
        let runs = plans.iter().flat_map(|it| it.reference.iter().chain(&it.updated).chain(&it.extrapolated));
        let mut outcomes = self.campaign.run_checked(&runs.cloned().collect_vec())?.into_iter();
        let mut next = |runs: &[Run]| outcomes.by_ref().take(runs.len()).collect();
        let ladder = |it: &Ladder<Run>| Ladder {
            reference: next(&it.reference),
            updated: next(&it.updated),
            extrapolated: next(&it.extrapolated),
        };
        Ok(plans.iter().map(ladder).collect())
    }

    /// For each KPI of the run's scenario.
    fn values(&self, outcome: &Outcome) -> Result<Vec<Option<f64>>, StudyError> {
        let kpis = self.workflow.criteria(&outcome.run.scenario).kpis;
        if outcome.failure.is_some() {
            return Ok(vec![None; kpis.len()]);
        }
        Ok(scan::scan(outcome, &[], &kpis)?.into_iter().map(Result::ok).collect())
    }

    /// For each KPI. The `outcomes` start at the step with the place `first`.
    fn series(&self, scenario: &Scenario, outcomes: &[Outcome], first: usize) -> Result<Vec<Series>, StudyError> {
        let mut all = vec![Series::new(); self.workflow.criteria(&scenario.name).kpis.len()];
        for (outcome, step) in outcomes.iter().zip(&self.steps[first..]) {
            all.iter_mut().zip(self.values(outcome)?).for_each(|(series, value)| series.push((step.value(), value)));
        }
        Ok(all)
    }

    fn judge(&self, scenario: &Scenario, ladder: &Ladder<Outcome>) -> Result<Vec<KpiError>, StudyError> {
        for (outcome, step) in ladder.reference.iter().zip(&self.steps).skip(self.own + 1).rev() {
            if let Some(mut failure) = outcome.failure.clone() {
                failure.cause = format!("{}, at a step of {step} s", failure.cause);
                return Err(Box::new(failure).into());
            }
            let refused = |error| StudyError::Usage(format!("at a step of {step} s, {error}"));
            kpi_values(self.workflow, outcome)?.map_err(refused)?;
        }
        let kpis = self.workflow.criteria(&scenario.name).kpis;
        let series = kpis.iter().zip(self.series(scenario, &ladder.reference, 0)?);
        let mut errors =
            series.filter_map(|(kpi, series)| KpiError::of(kpi, &scenario.name, series, self.own)).collect_vec();
        let updated = self.series(scenario, &ladder.updated, self.own)?;
        errors
            .iter_mut()
            .zip(updated)
            .filter(|(_, it)| !it.is_empty())
            .for_each(|(kpi, updated)| kpi.add_gap(&updated));
        Ok(errors)
    }

    /// For the KPIs that show no clear order. A perturbation and its opposite cancel, unless the system scatters.
    fn add_scatter(
        &self,
        scenarios: &[&Scenario],
        ladders: &[Ladder<Outcome>],
        kpis: &mut [Vec<KpiError>],
    ) -> Result<(), StudyError> {
        let doubtful = (0..scenarios.len()).filter(|&at| kpis[at].iter().any(KpiError::needs_scatter)).collect_vec();
        if doubtful.is_empty() {
            return Ok(());
        }
        let (at_step, columns) = (self.perturbed(), self.workflow.watched_columns());
        let plain: Vec<Run> =
            doubtful.iter().map(|&at| Run::of(&self.refined[at_step], scenarios[at], &Mix::new())).try_collect()?;
        let mut runs = Vec::new();
        for (run, outcome) in plain.iter().zip(self.campaign.run_checked(&plain)?) {
            let worlds = ScenarioWorlds::of(&outcome.succeeded()?, run, None)?;
            let both = WORLDS.iter().flat_map(|&world| [world, -world]);
            runs.extend(both.map(|world| worlds.perturb(run.clone(), world).recording(&columns)));
        }
        for (&at, outcomes) in doubtful.iter().zip(self.campaign.run(&runs)?.chunks(2 * WORLDS.len())) {
            let centre = self.values(&ladders[at].reference[at_step])?;
            let moved: Vec<Vec<Option<f64>>> = outcomes.iter().map(|outcome| self.values(outcome)).try_collect()?;
            for (number, kpi) in kpis[at].iter_mut().enumerate().filter(|(_, kpi)| kpi.needs_scatter()) {
                let left =
                    |pair: &[Vec<Option<f64>>]| Some((pair[0][number]? + pair[1][number]?) / 2.0 - centre[number]?);
                let largest = moved.chunks(2).filter_map(left).map(f64::abs).reduce(f64::max);
                largest.into_iter().for_each(|scatter| kpi.add_scatter(scatter));
            }
        }
        Ok(())
    }
}
