//! Approves a workflow as it is on disk, so that `regress` has something to hold it to.

mod file;
mod limits;
mod names;

use std::path::Path;

use file::{ApprovedKpi, ApprovedScenario, Conditions};
pub use file::{ApprovedModule, Baseline, BaselineError};

use crate::campaign::{Campaign, CampaignError, Outcome};
use crate::compare::{KpiResult, kpi_values};
use crate::digest::Digest;
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::findings::{Cost, Warning};
use crate::workflow::{Document, Measure, Scale, Scenario, Workflow, WorkflowError, read_document};

pub struct Approval {
    pub file: String,
    pub baseline: Baseline,
    pub cost: Cost,
    pub warnings: Vec<Warning>,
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

pub fn has_updates(workflow: &Path) -> Result<bool, WorkflowError> {
    read_document(workflow)
        .map(|written| written.update.is_some() || written.modules.values().any(|module| module.update.is_some()))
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
    campaign: &Campaign,
) -> Result<Approval, StudyError> {
    workflow.check_clocks()?;
    let runs = scenarios.iter().map(|scenario| Run::of(workflow, scenario, &Mix::new()));
    let runs = runs.collect::<Result<Vec<_>, _>>()?;
    let outcomes = campaign.run_checked(&runs)?.into_iter().map(Outcome::succeeded).collect::<Result<Vec<_>, _>>()?;

    let mut baseline = Baseline::draft(workflow, reason);
    let checksums = outcomes.iter().filter_map(Outcome::checksum).flat_map(u64::to_le_bytes);
    baseline.tables = Some(Digest::of_bytes(&checksums.collect::<Vec<_>>()));
    let mut warnings =
        [Warning::relayed(&workflow.warnings), Warning::relayed(&campaign.warnings()), criteria_warnings(workflow)]
            .concat();
    for (scenario, outcome) in scenarios.iter().zip(&outcomes) {
        let values = kpi_values(workflow, outcome)?.map_err(|error| StudyError::Usage(error.to_string()))?;
        let mut approved =
            ApprovedScenario { conditions: Conditions::of(workflow, scenario), kpis: Default::default() };
        for (kpi, value) in workflow.criteria(&scenario.name).kpis.iter().zip(values) {
            let result = KpiResult::of(kpi, &scenario.name, (value, value));
            warnings.extend(result.broken_requirement().map(|_| Warning::RequirementBroken(Box::new(result))));
            let expression = kpi.expression.text().to_owned();
            approved.kpis.insert(kpi.name.clone(), ApprovedKpi { expression, value, unit: kpi.unit.clone() });
        }
        baseline.scenarios.insert(scenario.name.clone(), approved);
    }
    if let Ok(previous) = Baseline::read(&workflow.path) {
        warnings.extend(succession_warnings(&previous, &baseline, workflow));
    }
    warnings.extend(has_updates(&workflow.path)?.then_some(Warning::UpdatesSetAside));
    // The store first: a baseline must never name a file that was not kept.
    let mut plain = outcomes.iter().filter(|outcome| outcome.members.is_empty());
    plain.try_for_each(|outcome| campaign.keep_as(outcome, baseline.table_name(&outcome.run)))?;
    keep(&baseline, workflow, campaign)?;
    baseline.write(&workflow.path)?;
    let file = Baseline::path(&workflow.path).display().to_string();
    Ok(Approval { file, baseline, cost: Cost::so_far(campaign, workflow, scenarios)?, warnings })
}

/// Puts the approved workflow's FMUs and data files into the store, and protects them and its runs from a clean-up.
pub fn keep(baseline: &Baseline, approved: &Workflow, campaign: &Campaign) -> Result<(), StudyError> {
    let mut digests = Vec::new();
    for version in approved.modules.iter().map(|module| &module.reference) {
        campaign.store().add_fmu(&*version.source).map_err(CampaignError::from)?;
        digests.push(version.source.digest());
        for file in version.needs.files.values() {
            campaign.store().add_file(file).map_err(CampaignError::from)?;
            digests.push(file.digest);
        }
    }
    for scenario in approved.plain_scenarios() {
        let run = Run::of(approved, scenario, &Mix::new())?;
        digests.extend([run.key(), baseline.table_name(&run)]);
    }
    Ok(campaign.store().pin(&Baseline::path(&approved.path), digests).map_err(CampaignError::from)?)
}

fn criteria_warnings(workflow: &Workflow) -> Vec<Warning> {
    if workflow.kpis.is_empty() && workflow.signals.is_empty() {
        return vec![Warning::NoCriteria];
    }
    let spent: Vec<String> =
        workflow.kpis.iter().filter(|kpi| kpi.expect.is_some()).map(|kpi| kpi.name.clone()).collect();
    (!spent.is_empty()).then_some(Warning::ExpectSpent(spent)).into_iter().collect()
}

/// What `next` would silently lose or misread in place of `previous`.
fn succession_warnings(previous: &Baseline, next: &Baseline, workflow: &Workflow) -> Vec<Warning> {
    let names = workflow.scenarios.iter().map(|scenario| &scenario.name);
    let lost = names.filter(|name| previous.scenarios.contains_key(*name) && !next.scenarios.contains_key(*name));
    let lost = Some(lost.cloned().collect::<Vec<_>>()).filter(|lost| !lost.is_empty()).map(Warning::ApprovedUnrun);
    let misread = next.limits.units.iter().filter_map(|(column, now)| {
        let then = previous.limits.units.get(column)?;
        let [old, new] = [then, now].map(|unit| Measure::of_text(Some(unit.clone())));
        let scale = old.conversion(&new).ok().flatten().unwrap_or(Scale::IDENTITY);
        let (readers, units) =
            (previous.limits.readers(workflow, column, scale).as_approved, [then, now].map(String::clone));
        (old.differs_from(&new) && !readers.is_empty()).then(|| Warning::LimitsInOldUnit {
            column: column.clone(),
            units,
            readers,
        })
    });
    lost.into_iter().chain(misread).collect()
}
