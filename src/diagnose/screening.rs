//! The switched runs and their detectors, which say where to look.

use itertools::Itertools;

use super::context::Context;
use super::forecast::SWITCHED_RUNS;
use super::{from_tables, switched};
use crate::campaign::CampaignError;
use crate::compare::Pair;
use crate::detect::{self, Named, Tables};
use crate::engine::{Mix, ReplayKind};
use crate::error::StudyError;
use crate::findings::{Diagnosis, Findings, NoDetection, Warning};
use crate::table::Table;
use switched::{Switched, Variant};

/// The runs of a budget that are kept for the search, beside one for each update.
const PROOF_RUNS: usize = 3;

/// Adds the detectors' evidence to `diagnosis`, and gives their suspects.
pub fn screen(
    context: &Context,
    pairs: &[Pair],
    diagnosis: &mut Diagnosis,
) -> Result<Result<Mix, NoDetection>, StudyError> {
    let runs = switched_runs(context, diagnosis);
    context.campaign.limit(context.budget());
    Ok(match runs.and_then(|runs| detect(context, pairs, &runs, &mut diagnosis.findings)) {
        Ok(suspects) => Ok(suspects),
        Err(StudyError::Failed(failure)) => Err(NoDetection::RunFailed(*failure)),
        Err(StudyError::Campaign(CampaignError::OverLimit)) => Err(NoDetection::OverBudget),
        Err(StudyError::Campaign(error @ CampaignError::Seats { .. })) => {
            Err(NoDetection::CannotSwitch(error.to_string()))
        }
        Err(StudyError::Plan(error)) => Err(NoDetection::CannotSwitch(error.to_string())),
        Err(StudyError::Control(error)) => Err(NoDetection::ControlFailed(error)),
        Err(other) => return Err(other),
    })
}

fn switched_runs(context: &Context, diagnosis: &mut Diagnosis) -> Result<Vec<Switched>, StudyError> {
    let Context { workflow, scenarios, options, campaign, .. } = *context;
    let run_steps = context.run_steps();
    let reserve = if options.is_auto() && options.confirm { PROOF_RUNS + context.groups.len() } else { 0 };
    if context.steps_left().is_some_and(|left| reserve > 0 && left < (reserve + SWITCHED_RUNS) as u64 * run_steps) {
        return Err(CampaignError::OverLimit.into());
    }
    campaign.limit(context.budget().map(|steps| steps.saturating_sub(reserve as u64 * run_steps)));
    let run = |scenario| {
        let switched = switched::run(workflow, scenario, campaign, Variant { inverse: false, replay: true })?;
        add_handovers(&mut diagnosis.findings, &switched);
        diagnosis.switched.push(switched.outcome.clone());
        switched.outcome.clone().succeeded()?;
        Ok(switched)
    };
    scenarios.iter().flat_map(|scenario| scenario.parts()).unique_by(|scenario| &scenario.name).map(run).collect()
}

fn detect(context: &Context, pairs: &[Pair], runs: &[Switched], findings: &mut Findings) -> Result<Mix, StudyError> {
    let Context { workflow, options: asked, .. } = *context;
    let pairs = pairs.iter().flat_map(Pair::parts).unique_by(|pair| pair.scenario().to_owned()).collect_vec();
    let mut tables: Vec<[Table; 3]> = Vec::new();
    for (pair, switched) in pairs.iter().zip(runs) {
        tables.push([switched.outcome.table()?, pair.reference.table()?, switched.outcome.replay_table()?]);
    }
    let named = |part: usize| {
        pairs.iter().zip(&tables).map(|(pair, tables)| Named { name: pair.scenario(), table: &tables[part] }).collect()
    };
    // If the scenarios' replays are of both kinds, all can be read as per-module ones.
    findings.replay = runs.iter().filter_map(|run| run.replay).max_by_key(|&kind| kind == ReplayKind::PerModule);
    let options = detect::Options {
        methods: if asked.is_auto() && workflow.doe.is_some() { Vec::new() } else { asked.detectors() },
        replay: findings.replay.filter(|_| runs.iter().all(|switched| switched.replay == findings.replay)),
        wiring: Some(from_tables::wiring(&workflow.document)),
        ..detect::Options::default()
    };
    let tables = Tables { switched: named(0), reference: named(1), replay: named(2) };
    let detection = detect::detect(&tables, &options).map_err(|error| StudyError::Control(error.to_string()))?;
    // A ranking is often wrong and accuses nobody, but where there is nothing better it is worth a proof.
    let ranking = detection.findings.iter().find(|found| asked.confirm && found.method == detect::Method::MixedDmd);
    let suspects = detection.suspects().or(ranking.and_then(detect::Finding::published));
    let suspects = suspects.unwrap_or_default().iter().cloned().collect();
    findings.detectors = detection.findings;
    findings.warnings.extend(Warning::relayed(&detection.warnings));
    Ok(suspects)
}

fn add_handovers(findings: &mut Findings, switched: &Switched) {
    for choice in &switched.handovers {
        let module = findings.modules.entry(choice.module.clone()).or_default();
        module.handover = Some(choice.handover);
        module.handover_notes.extend(choice.note.clone().filter(|note| !module.handover_notes.contains(note)));
        for (column, jump) in switched.jumps(&choice.module) {
            let largest = module.jumps.entry(column.clone()).or_default();
            *largest = largest.max(*jump);
        }
    }
    findings.warnings.extend(switched.warnings.iter().cloned());
}
