//! Which uncertain parameter drives a KPI or a whole curve: Sobol' indices over runs of the reference workflow.

pub mod curves;
mod indices;
mod output;
mod results;
mod samples;

use indices::Estimator;
use output::Survey;
pub use results::{Accuracy, Effects, FailedRun, KpiEffects, Output, Reduction, Sensitivity};

use crate::campaign::{Campaign, Outcome};
use crate::compare::scan::scan;
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::findings::Warning;
use crate::fmu::Value;
use crate::table::{Table, split_name};
use crate::words::{count, list, significant};
use crate::workflow::distribution::Distribution;
use crate::workflow::{self, Override, Scenario, Workflow};

/// Every run of a round is planned in memory.
const MOST_RUNS: usize = 250_000;
/// With fewer samples, the intervals are themselves unsure.
const ENOUGH_SAMPLES: usize = 64;

/// A checked `sensitivity` section, with the parameter values of every run.
pub struct Study<'a> {
    workflow: &'a Workflow,
    settings: &'a workflow::Sensitivity,
    /// By sample, then by run, then by parameter.
    design: Vec<Vec<Vec<f64>>>,
}

impl<'a> Study<'a> {
    pub fn new(workflow: &'a Workflow) -> Result<Self, StudyError> {
        let refuse = |problem: &str| StudyError::Usage(format!("{}: {problem}", workflow.path.display()));
        let settings = workflow.sensitivity.as_ref().ok_or_else(|| {
            refuse("there is no `sensitivity` section; add one, such as `sensitivity: {parameters: {MODULE.NAME: {uniform: [1, 2]}}}`")
        })?;
        let counts = [
            ("samples", Some(settings.samples), 2..=MOST_RUNS / (settings.parameters.len() + 2)),
            ("components", settings.components, 1..=20),
            ("splines", settings.splines, 4..=256),
        ];
        for (key, value, allowed) in counts {
            if value.is_some_and(|value| !allowed.contains(&value)) {
                return Err(refuse(&format!(
                    "`sensitivity.{key}` must be from {} to {}",
                    allowed.start(),
                    allowed.end()
                )));
            }
        }
        if workflow.kpis.is_empty() && settings.outputs.is_empty() {
            return Err(refuse("there is nothing to analyse; add a KPI, or name a curve under `sensitivity.outputs`"));
        }
        let distributions: Vec<Distribution> = settings.parameters.values().copied().collect();
        let design = samples::saltelli(&distributions, settings.samples).ok_or_else(|| {
            refuse(&format!("`sensitivity.parameters` must name from 1 to {} parameters", samples::MOST_PARAMETERS))
        })?;
        Ok(Self { workflow, settings, design })
    }

    /// Runs every sample in each scenario, one round per scenario.
    pub fn run(&self, scenarios: &[&Scenario], campaign: &Campaign) -> Result<Sensitivity, StudyError> {
        let mut found = Sensitivity::new(self.workflow, self.settings);
        // The samples of an earlier study can be used only if W0 still gives what it gave then.
        let plain = scenarios.iter().map(|scenario| Run::of(self.workflow, scenario, &Mix::new()));
        campaign.run_checked(&plain.flatten().filter(|run| !run.is_sealed()).collect::<Vec<_>>())?;
        for scenario in scenarios {
            let outcomes = campaign.run(&self.runs(scenario)?)?;
            found.runs += if scenario.is_combined() { 0 } else { outcomes.len() };
            self.analyse(scenario, &outcomes, &mut found)?;
        }
        if self.settings.samples < ENOUGH_SAMPLES {
            found.warnings.push(Warning::FewerSamplesThan(ENOUGH_SAMPLES));
        }
        found.warnings.extend(Warning::relayed(&campaign.warnings()));
        Ok(found)
    }

    /// The runs of one scenario, sample after sample.
    pub fn runs(&self, scenario: &Scenario) -> Result<Vec<Run>, StudyError> {
        let read = self.workflow.kpis.iter().flat_map(|kpi| kpi.expression.variables());
        let columns: indexmap::IndexSet<&String> = read.chain(&self.settings.outputs).collect();
        let columns: Vec<String> = columns.into_iter().cloned().collect();
        let run = |point: &Vec<f64>| {
            let overrides = self.settings.parameters.keys().zip(point).filter_map(|(name, &value)| {
                let (module, variable) = split_name(name)?;
                Some(Override::new(module, variable, Some(Value::Real(value))))
            });
            let run = Run::with(self.workflow, scenario, &Mix::new(), &overrides.collect::<Vec<_>>());
            run.map(|run| run.recording(&columns)).map_err(|cause| {
                let sample = self.describe(point);
                StudyError::Usage(format!(
                    "the sample {sample} cannot run: {cause}; narrow the distribution to what the FMU allows"
                ))
            })
        };
        self.design.iter().flatten().map(run).collect()
    }

    fn describe(&self, point: &[f64]) -> String {
        list(
            self.settings
                .parameters
                .keys()
                .zip(point)
                .map(|(name, value)| format!("{name} = {}", significant(*value, 6))),
        )
    }

    fn analyse(&self, scenario: &Scenario, outcomes: &[Outcome], found: &mut Sensitivity) -> Result<(), StudyError> {
        let names: Vec<String> = self.settings.parameters.keys().cloned().collect();
        for (outcome, point) in outcomes.iter().zip(self.design.iter().flatten()).filter(|_| !scenario.is_combined()) {
            let parameters = || names.iter().cloned().zip(point.iter().copied()).collect();
            found
                .failures
                .extend(outcome.failure.clone().map(|failure| FailedRun { parameters: parameters(), failure }));
        }
        // The estimators compare the runs of one sample, so a failed run takes its whole sample with it.
        let samples = outcomes.chunks(names.len() + 2).zip(&self.design);
        let complete: Vec<_> = samples.filter(|(runs, _)| runs.iter().all(|run| run.failure.is_none())).collect();
        let lost = self.design.len() - complete.len();
        let too_few = lost > complete.len() || complete.len() < 2;
        if lost > 0 {
            let (scenario, samples) = (scenario.name.clone(), self.design.len());
            found.warnings.push(Warning::SamplesLost { scenario, lost, samples, too_few_left: too_few });
        }
        if too_few {
            return Ok(());
        }

        // Curves are centred on their mean and reduced by a fitted model, so the runs are read twice. Where `until`
        // ends the runs, they count for as long as all of them last.
        let curves = if scenario.is_combined() { &[][..] } else { &self.settings.outputs };
        let rows = complete.iter().flat_map(|(runs, _)| *runs).map(|run| run.rows as usize).min().unwrap_or_default();
        let read = |run: &Outcome| {
            let mut table = run.columns(curves)?;
            table.columns.iter_mut().for_each(|column| column.cells.truncate(rows));
            Ok::<_, StudyError>(table)
        };
        let mut surveys: Vec<Survey> = curves.iter().map(|name| Survey::new(name)).collect();
        for (runs, _) in complete.iter().filter(|_| !curves.is_empty()) {
            let (a, b) = (read(&runs[0])?, read(&runs[1])?);
            surveys.iter_mut().for_each(|survey| survey.add(&a, &b));
        }
        let mut outputs: Vec<_> = surveys.into_iter().map(|survey| survey.fit(self.settings)).collect();
        let own = self.workflow.criteria(&scenario.name).kpis;
        let mut kpis: Vec<Vec<Vec<f64>>> = vec![Vec::new(); own.len()];
        for (runs, _) in &complete {
            let tables = runs.iter().filter(|_| !curves.is_empty()).map(read).collect::<Result<Vec<_>, _>>()?;
            outputs.iter_mut().for_each(|output| output.add(&tables));
            let values = runs.iter().map(|run| scan(run, &[], &own)).collect::<Result<Vec<_>, _>>()?;
            for (index, samples) in kpis.iter_mut().enumerate() {
                samples.push(values.iter().map(|values| values[index].clone().unwrap_or(f64::NAN)).collect());
            }
        }

        let points: Vec<&Vec<f64>> = complete.iter().flat_map(|(_, points)| *points).collect();
        found.outputs.extend(outputs.into_iter().map(|output| output.finish(&scenario.name, &names)));
        found.kpis.extend(own.iter().zip(&kpis).map(|(kpi, values)| self.kpi(kpi, scenario, values, &points)));
        let by_name: std::collections::HashMap<_, _> = own.iter().map(|kpi| &kpi.name).zip(&kpis).collect();
        let values = |kpi: &workflow::Kpi| Some(by_name.get(&kpi.name)?.concat());
        let columns: Vec<Option<Vec<f64>>> = self.workflow.kpis.iter().map(values).collect();
        for (run, point) in points.iter().enumerate() {
            let kpis = columns.iter().map(|values| values.as_ref().map_or(f64::NAN, |values| values[run]));
            record(&mut found.table, scenario, point.iter().copied().chain(kpis));
        }
        Ok(())
    }

    fn kpi(&self, kpi: &workflow::Kpi, scenario: &Scenario, values: &[Vec<f64>], points: &[&Vec<f64>]) -> KpiEffects {
        let names: Vec<String> = self.settings.parameters.keys().cloned().collect();
        let estimator = Estimator::of_numbers(values, names.len());
        let valueless: Vec<_> = values.iter().flatten().zip(points).filter(|(value, _)| !value.is_finite()).collect();
        let effects = match valueless.first() {
            Some((_, point)) => {
                let runs = count(valueless.len(), "run");
                Effects::undefined(
                    &names,
                    format!("it has no finite value in {runs}, such as with {}", self.describe(point)),
                )
            }
            None => Effects::of(&estimator, &names),
        };
        let (mean, deviation) = (estimator.mean()[0], estimator.deviation()[0]);
        KpiEffects {
            scenario: scenario.name.clone(),
            name: kpi.name.clone(),
            unit: kpi.unit.clone(),
            mean,
            deviation,
            effects,
        }
    }
}

/// Appends a row to the table of runs.
fn record(table: &mut Table, scenario: &Scenario, numbers: impl Iterator<Item = f64>) {
    let cells = [table.rows() as f64 + 1.0, table.texts.cell(&scenario.name)].into_iter().chain(numbers);
    table.columns.iter_mut().zip(cells).for_each(|(column, cell)| column.cells.push(cell));
}
