//! Approves a workflow as it is on disk, so that `regress` has something to hold it to.

mod file;
mod limits;

use std::path::Path;

use file::{ApprovedKpi, ApprovedScenario, Conditions};
pub use file::{ApprovedModule, Baseline, BaselineError};

use crate::campaign::{Campaign, CampaignError, Outcome};
use crate::diagnose::kpi_values;
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::words;
use crate::workflow::{Document, Kpi, Measure, Scale, Scenario, Workflow, WorkflowError};

pub struct Approval {
    pub baseline: Baseline,
    pub warnings: Vec<String>,
}

/// Reads a workflow without its `update` keys, whose files then need not exist.
pub fn load_without_updates(path: &Path) -> Result<Workflow, WorkflowError> {
    Workflow::load_edited(path, |document| keep_updates(document, &Mix::new())).or_else(|error| {
        // A scenario may set a parameter that only an update has.
        let mut workflow = Workflow::load(path).map_err(|_| error)?;
        keep_updates(&mut workflow.document, &Mix::new());
        workflow.updated_platform = None;
        for module in &mut workflow.modules {
            (module.updated, module.with) = (None, Vec::new());
            module.reference.inputs.retain(|input| input.brought_by.is_none());
        }
        Ok(workflow)
    })
}

/// Drops the updates that are not in `kept`, and the sensitivity study, which no gate runs.
pub fn keep_updates(document: &mut Document, kept: &Mix) {
    document.sensitivity = None;
    document.update.take_if(|_| !kept.contains(crate::workflow::PLATFORM));
    for (name, module) in &mut document.modules {
        module.update.take_if(|_| !kept.contains(name));
    }
}

/// Runs `scenarios`, keeps the FMUs and the runs in the store, and writes the baseline beside the workflow.
pub fn approve(
    workflow: &Workflow,
    scenarios: &[&Scenario],
    reason: Option<String>,
    fresh: bool,
    campaign: &Campaign,
) -> Result<Approval, StudyError> {
    let runs = scenarios.iter().map(|scenario| Run::of(workflow, scenario, &Mix::new()));
    let runs = runs.collect::<Result<Vec<_>, _>>()?;
    let outcomes = if fresh { campaign.rerun(&runs) } else { campaign.run(&runs) }?;
    let outcomes = outcomes.into_iter().map(Outcome::succeeded).collect::<Result<Vec<_>, _>>()?;

    let mut baseline = Baseline::draft(workflow, reason);
    let mut warnings = [workflow.warnings.clone(), campaign.warnings(), criteria_warnings(workflow)].concat();
    for (scenario, outcome) in scenarios.iter().zip(&outcomes) {
        let values = kpi_values(workflow, outcome)?.map_err(StudyError::Usage)?;
        let mut approved =
            ApprovedScenario { conditions: Conditions::of(workflow, scenario), kpis: Default::default() };
        for (kpi, value) in workflow.kpis.iter().zip(values) {
            warnings.extend(unmet_requirement(kpi, scenario, value));
            let expression = kpi.expression.text().to_owned();
            approved.kpis.insert(kpi.name.clone(), ApprovedKpi { expression, value, unit: kpi.unit.clone() });
        }
        baseline.scenarios.insert(scenario.name.clone(), approved);
    }
    if let Ok(previous) = Baseline::read(&workflow.path) {
        warnings.extend(succession_warnings(&previous, &baseline, workflow));
    }
    // The store first: a baseline must never name a file that was not kept.
    keep(workflow, campaign)?;
    baseline.write(&workflow.path)?;
    Ok(Approval { baseline, warnings })
}

/// Puts the approved workflow's FMUs into the store, and protects them and its runs from a clean-up.
pub fn keep(approved: &Workflow, campaign: &Campaign) -> Result<(), StudyError> {
    let mut digests = Vec::new();
    for fmu in approved.modules.iter().map(|module| &module.reference.fmu) {
        campaign.store().add_fmu(fmu).map_err(CampaignError::from)?;
        digests.push(fmu.digest);
    }
    for scenario in &approved.scenarios {
        digests.push(Run::of(approved, scenario, &Mix::new())?.key());
    }
    Ok(campaign.store().pin(&Baseline::path(&approved.path), digests).map_err(CampaignError::from)?)
}

fn criteria_warnings(workflow: &Workflow) -> Vec<String> {
    if workflow.kpis.is_empty() && workflow.signals.is_empty() {
        return vec!["the workflow has no `kpis` and no `signals`; `adioss regress` needs at least one".into()];
    }
    let expecting = workflow.kpis.iter().filter(|kpi| kpi.expect.is_some());
    expecting
        .map(|kpi| format!("the `expect` of {} would let the same change pass a second time; remove it", kpi.name))
        .collect()
}

/// What `next` would silently lose or misread in place of `previous`.
fn succession_warnings(previous: &Baseline, next: &Baseline, workflow: &Workflow) -> Vec<String> {
    let names = workflow.scenarios.iter().map(|scenario| &scenario.name);
    let lost =
        words::list(names.filter(|name| previous.scenarios.contains_key(*name) && !next.scenarios.contains_key(*name)));
    let lost =
        (!lost.is_empty()).then(|| format!("these files now count as approved in {lost} too, though that was not run"));
    let misread = next.limits.units.iter().filter_map(|(column, now)| {
        let then = previous.limits.units.get(column)?;
        let [old, new] = [then, now].map(|unit| Measure::of_text(Some(unit.clone())));
        let scale = old.conversion(&new).ok().flatten().unwrap_or(Scale::IDENTITY);
        let stale = words::list(previous.limits.readers(workflow, column, scale).as_approved);
        (old.differs_from(&new) && !stale.is_empty()).then(|| {
            format!("`{column}` was in {then} and is now in {now}, but nothing has changed in {stale}; rewrite that for {now}")
        })
    });
    lost.into_iter().chain(misread).collect()
}

fn unmet_requirement(kpi: &Kpi, scenario: &Scenario, value: f64) -> Option<String> {
    let below = kpi.min.filter(|min| value < *min).map(|min| format!("below its `min` of {min}"));
    let unmet = below.or(kpi.max.filter(|max| value > *max).map(|max| format!("above its `max` of {max}")))?;
    Some(format!("{} is {value} in {}, {unmet}, so `adioss regress` will fail", kpi.name, scenario.name))
}
