//! Approves a workflow, so that `regress` has something to hold it to.

mod curves;
mod file;
mod limits;
mod restore;

use std::collections::BTreeSet;

use itertools::Itertools;

use file::{ApprovedKpi, ApprovedTable, Conditions, portable};
pub use file::{ApprovedModule, ApprovedScenario, Baseline, BaselineError};

use super::history::{Event, Keeper};
use crate::campaign::{Campaign, CampaignError, Instability, Outcome};
use crate::compare::{KpiResult, kpi_values};
use crate::digest::Digest;
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::findings::{Cost, Warning};
use crate::release::{Releases, has_updates};
use crate::words;
use crate::workflow::document::InputTable;
use crate::workflow::{DataFile, Measure, Output, Scale, Workflow, locate};

pub struct Approval {
    pub file: String,
    pub baseline: Baseline,
    pub cost: Cost,
    pub instabilities: Vec<Instability>,
    pub warnings: Vec<Warning>,
}

/// Approves the baseline's workflow with only these of its changes.
pub fn approve_only(
    today: Workflow,
    only: &[String],
    scenarios: &[String],
    reason: Option<String>,
    campaign: &Campaign,
) -> Result<Approval, StudyError> {
    let previous = Baseline::read(&today.path)?;
    let releases = previous.against(today, campaign)?;
    let both = &releases.workflow;
    let mix: Mix = only.iter().map(|name| both.change(name).map(|it| it.name.clone())).try_collect()?;
    if let Some(group) = both.groups().iter().find(|group| !group.is_disjoint(&mix) && !group.is_subset(&mix)) {
        let message = format!("{} cannot stand apart; give --only all of them, or none", words::list(group));
        return Err(StudyError::Usage(message));
    }
    let workflow = Workflow::from_document(releases.document(&mix), &both.path)?;
    let mut approval = approve(&workflow, scenarios, reason, campaign)?;
    let held = &both.all_changes() - &mix;
    approval.warnings.extend((!held.is_empty()).then_some(Warning::NotApproved(held)));
    Ok(approval)
}

/// Runs the scenarios of these names, keeps the files and the runs in the store, and writes the baseline beside the
/// workflow.
pub fn approve(
    workflow: &Workflow,
    scenarios: &[String],
    reason: Option<String>,
    campaign: &Campaign,
) -> Result<Approval, StudyError> {
    workflow.check_clocks()?;
    let (scenarios, entries) = (workflow.select(scenarios)?, workflow.document.scenario_entries());
    let runs: Vec<Run> = scenarios.iter().map(|scenario| Run::of(workflow, scenario, &Mix::new())).try_collect()?;
    let outcomes: Vec<Outcome> = campaign.run_checked(&runs)?.into_iter().map(Outcome::succeeded).try_collect()?;

    let mut baseline = Baseline::draft(workflow, reason);
    baseline.tables = Some(Baseline::hash_of_tables(&outcomes));
    let mut warnings =
        [Warning::relayed(&workflow.warnings), Warning::relayed(&campaign.warnings()), criteria_warnings(workflow)]
            .concat();
    let mut results = Vec::new();
    for (scenario, outcome) in scenarios.iter().zip(&outcomes) {
        let refused = |error: crate::compare::NoValue| StudyError::Usage(error.to_string());
        crate::compare::check_has_steps(outcome).map_err(refused)?;
        let values = kpi_values(workflow, outcome)?.map_err(refused)?;
        let approve = |written: InputTable| {
            let hash = Digest::of_file(&locate(&workflow.path, &written.file)).ok()?;
            Some(ApprovedTable { inputs: InputTable { file: portable(&written.file), ..written }, hash })
        };
        let written = entries.get(workflow.variant_and_scenario(&scenario.name).1).map(|entry| entry.tables());
        let tables = written.and_then(|written| written.into_iter().map(approve).collect()).unwrap_or_default();
        let (conditions, (kpis, curves)) = (Conditions::of(scenario), Default::default());
        let mut approved = ApprovedScenario { conditions, tables, kpis, curves };
        approved.add_curves(workflow, outcome)?;
        for (kpi, value) in workflow.criteria(&scenario.name).kpis.iter().zip(values) {
            let result = KpiResult::of(kpi, &scenario.name, (value, value));
            results.push(result.clone());
            warnings.extend(result.broken_requirement().map(|_| Warning::RequirementBroken(Box::new(result))));
            let expression = kpi.expression.text().to_owned();
            approved.kpis.insert(kpi.name.clone(), ApprovedKpi { expression, value, unit: kpi.unit.clone() });
        }
        baseline.scenarios.insert(scenario.name.clone(), approved);
    }
    if let Ok(previous) = Baseline::read(&workflow.path) {
        warnings.extend(succession_warnings(&previous, &baseline, workflow));
        baseline.name_stored_files_as(&previous);
        baseline.continue_history_of(&previous);
    }
    warnings.extend(has_updates(&workflow.path)?.then_some(Warning::UpdatesSetAside));
    // The store first: a baseline must never name a file that was not kept.
    let mut plain = outcomes.iter().filter(|outcome| outcome.members.is_empty());
    plain.try_for_each(|outcome| campaign.keep_as(outcome, baseline.table_name(&outcome.run)))?;
    keep(&baseline, workflow, campaign)?;
    baseline.write(&workflow.path)?;
    let keeper = Keeper::new(campaign.store(), workflow, baseline.for_history());
    let added = keeper.add(Event::Approved, results.iter(), &Mix::new(), Mix::new());
    warnings.extend(added.err().map(|error| Warning::HistoryNotUpdated(error.to_string())));
    let file = Baseline::path(&workflow.path).display().to_string();
    Ok(Approval {
        file,
        baseline,
        instabilities: campaign.instabilities(),
        cost: Cost::so_far(campaign, workflow, &scenarios)?,
        warnings,
    })
}

impl Baseline {
    /// Of the approved runs, in the workflow's order.
    pub fn hash_of_tables<'a>(outcomes: impl IntoIterator<Item = &'a Outcome>) -> Digest {
        let checksums = outcomes.into_iter().filter_map(Outcome::checksum).flat_map(u64::to_le_bytes);
        Digest::of_bytes(&checksums.collect::<Vec<_>>())
    }

    /// A file that came from the store is named by its hash there. It keeps the path that `previous` has for it.
    fn name_stored_files_as(&mut self, previous: &Self) {
        let is_stored = |file: &str, hash: Digest| file.starts_with(&hash.to_string());
        for module in &mut self.modules {
            let Some(before) = previous.modules.iter().find(|before| before.hash == module.hash) else { continue };
            if is_stored(&module.fmu, module.hash) {
                (module.fmu, module.origin) = (before.fmu.clone(), before.origin.clone());
            }
            if before.files == module.files && previous.module(&module.name).is_some() {
                module.paths.retain(|name, path| !is_stored(path, module.files[name]) && !name.ends_with(&**path));
                module.paths = before.paths.clone().into_iter().chain(std::mem::take(&mut module.paths)).collect();
            }
        }
        for table in self.scenarios.values_mut().flat_map(|scenario| &mut scenario.tables) {
            let before = previous.scenarios.values().flat_map(|it| &it.tables).find(|it| it.hash == table.hash);
            let before = before.filter(|_| is_stored(&table.inputs.file, table.hash));
            before.into_iter().for_each(|before| table.inputs.file.clone_from(&before.inputs.file));
        }
    }
}

/// Puts the files of `workflow`'s W0 into the store, and protects them and its runs from a clean-up.
pub fn keep(baseline: &Baseline, workflow: &Workflow, campaign: &Campaign) -> Result<(), StudyError> {
    let (store, mut digests) = (campaign.store(), Vec::new());
    let versions: Vec<_> = workflow.modules_in(&Mix::new()).into_iter().map(|module| &module.reference).collect();
    for version in &versions {
        store.add_fmu(&*version.source).map_err(CampaignError::from)?;
        digests.push(version.source.digest());
    }
    let approved: BTreeSet<Digest> = baseline.scenarios.values().flat_map(|it| &it.tables).map(|it| it.hash).collect();
    let tables = workflow.document.scenarios.values().flat_map(|entry| entry.table_files()).unique();
    let tables = tables
        .filter_map(|file| DataFile::open(locate(&workflow.path, &file)).ok())
        .filter(|it| approved.contains(&it.digest));
    for file in versions.iter().flat_map(|version| version.needs.files.values().cloned()).chain(tables) {
        store.add_file(&file).map_err(CampaignError::from)?;
        digests.push(file.digest);
    }
    for scenario in workflow.plain_scenarios() {
        let run = Run::of(workflow, scenario, &Mix::new())?;
        digests.extend([run.key(), baseline.table_name(&run)]);
    }
    Ok(store.pin(&Baseline::path(&workflow.path), digests).map_err(CampaignError::from)?)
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
        let scale = old.differs_from(&new).then(|| old.conversion(&new).ok().flatten().unwrap_or(Scale::IDENTITY))?;
        let (readers, units) =
            (previous.limits.readers(workflow, column, scale).as_approved, [then, now].map(String::clone));
        (!readers.is_empty()).then(|| Warning::LimitsInOldUnit { column: column.clone(), units, readers })
    });
    lost.into_iter().chain(misread).collect()
}

impl Baseline {
    /// The approved workflow as W0, and `today` as W1.
    pub fn against(&self, today: Workflow, campaign: &Campaign) -> Result<Releases, StudyError> {
        let (former, written) = (self.former(&today, campaign.store())?, today.clone());
        let renamed = self.in_names(&crate::release::Names::between(&former, &today)?);
        let keeps_unit = |outputs: [&Output; 2], scale| renamed.readers_in_approved_unit(&written, outputs, scale);
        let releases = Releases::between(former, today, &keeps_unit)?;
        releases.check_criteria("the approved workflow", "approve today's workflow with `adioss baseline`")?;
        Ok(releases)
    }

    /// For an output whose unit has changed by `scale`: what reads it and is still written for the approved unit, if
    /// anything is. Where a limit could be meant in either unit, the user has to say which.
    fn readers_in_approved_unit(
        &self,
        today: &Workflow,
        [old, new]: [&Output; 2],
        scale: Scale,
    ) -> Result<Option<Vec<String>>, StudyError> {
        let mut readers = self.limits.readers(today, &old.column, scale);
        let ends = today.scenarios.iter().filter_map(|scenario| scenario.until.as_ref());
        for until in ends.filter(|until| until.columns().contains(&old.column)).map(ToString::to_string).unique() {
            let group = if self.ends_on(&until) { &mut readers.as_approved } else { &mut readers.rewritten };
            group.push(format!("`until: {until}`"));
        }
        let [stale, rewritten, unclear] = [&readers.as_approved, &readers.rewritten, &readers.unclear].map(words::list);
        let doubt = if !unclear.is_empty() {
            format!(
                ", and the edited limits of {unclear} could be in either. Give a KPI a new `value` or `unit` too, and a \
                 tube no more than its approved width in the new unit"
            )
        } else if !stale.is_empty() && !rewritten.is_empty() {
            format!(
                ". Only {rewritten} has been edited since, and {stale} has not, so there is no one unit to compare in; \
                 rewrite all or none of them for the new unit"
            )
        } else {
            let keeps_unit = !stale.is_empty() || rewritten.is_empty() && !readers.converting.is_empty();
            return Ok(keeps_unit.then_some(readers.as_approved));
        };
        Err(StudyError::Usage(format!(
            "`{}` was approved in {} and is now in {}{doubt}",
            old.column, old.measure, new.measure
        )))
    }
}
