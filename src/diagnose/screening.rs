//! The switched runs and their detectors, which say where to look.

use super::{Diagnosis, Ends, Kept, Study};
use crate::campaign::CampaignError;
use crate::detect::{self, Named, Tables};
use crate::diagnose::switched::{self, Request, Switched};
use crate::engine::{Mix, ReplayKind};
use crate::error::StudyError;
use crate::findings::Findings;
use crate::table::Table;

/// What a switched run with its replay costs at least, in runs.
pub const SWITCHED_RUNS: usize = 2;
/// What a search keeps back from a budget before it screens, in runs, beside one for each update.
const PROOF_RUNS: usize = 3;

impl Study<'_> {
    /// Enters the detectors' evidence in the findings, and gives their suspects.
    pub(super) fn screen(&self, ends: &[Ends], diagnosis: &mut Diagnosis) -> Result<Mix, StudyError> {
        let reserve = if self.options.is_auto() && self.options.confirm { PROOF_RUNS + self.units.len() } else { 0 };
        if self.steps_left().is_some_and(|left| reserve > 0 && left < (reserve + SWITCHED_RUNS) as u64 * self.run_steps)
        {
            return Err(CampaignError::OverLimit.into());
        }
        self.campaign.limit(self.budget().map(|steps| steps.saturating_sub(reserve as u64 * self.run_steps)));
        let request = Request { inverse: false, replay: true };
        let run = |scenario| -> Result<Switched, StudyError> {
            let switched = switched::run(self.workflow, scenario, self.campaign, request)?;
            enter_handovers(&mut diagnosis.findings, &switched);
            diagnosis.tables.push((Kept::Switched, switched.outcome.clone()));
            switched.outcome.clone().succeeded()?;
            Ok(switched)
        };
        let runs: Result<Vec<Switched>, StudyError> = self.scenarios.iter().copied().map(run).collect();
        self.campaign.limit(self.budget());
        self.detect(ends, &runs?, &mut diagnosis.findings)
    }

    fn detect(&self, ends: &[Ends], runs: &[Switched], findings: &mut Findings) -> Result<Mix, StudyError> {
        let mut tables: Vec<[Table; 3]> = Vec::new();
        for (ends, switched) in ends.iter().zip(runs) {
            tables.push([switched.outcome.table()?, ends.reference.table()?, switched.outcome.replay_table()?]);
        }
        let named = |part: usize| {
            let of_scenarios = self.scenarios.iter().zip(&tables);
            of_scenarios.map(|(scenario, tables)| Named { name: &scenario.name, table: &tables[part] }).collect()
        };
        // Both kinds can be read per module.
        findings.replay =
            runs.iter().filter_map(|switched| switched.replay).max_by_key(|&kind| kind == ReplayKind::PerModule);
        let options = detect::Options {
            methods: if self.options.is_auto() && self.workflow.doe.is_some() {
                Vec::new()
            } else {
                self.options.detectors()
            },
            replay: findings.replay.filter(|_| runs.iter().all(|switched| switched.replay == findings.replay)),
            wiring: Some(crate::diagnose::from_tables::wiring(&self.workflow.document)),
            ..detect::Options::default()
        };
        let tables = Tables { switched: named(0), reference: named(1), replay: named(2) };
        let detection = detect::detect(&tables, &options).map_err(|error| StudyError::Control(error.to_string()))?;
        // A ranking is often wrong and accuses nobody, but where there is nothing better it is worth a proof.
        let ranked = detection.findings.iter().filter(|_| self.options.confirm).find_map(best_ranked);
        let suspects = detection.suspects().or(ranked).unwrap_or_default().iter().cloned().collect();
        findings.detectors = detection.findings;
        findings.warnings.extend(detection.warnings);
        Ok(suspects)
    }
}

fn best_ranked(finding: &detect::Finding) -> Option<&[String]> {
    let detect::Evidence::MixedDmd(evidence) = &finding.evidence else { return None };
    evidence.ranking.first().map(|best| best.modules.as_slice())
}

/// Why the detectors have no answer, unless that is an error that ends the diagnosis.
pub(super) fn explain(setback: StudyError) -> Result<String, StudyError> {
    match setback {
        StudyError::Failed(failure) => Ok(format!("the switched run failed: {failure:#}")),
        StudyError::Campaign(CampaignError::OverLimit) => Ok("the budget does not cover the switched run".into()),
        StudyError::Plan(cause) => Ok(format!("the versions cannot be switched: {cause}")),
        StudyError::Control(cause) => Ok(cause),
        other => Err(other),
    }
}

fn enter_handovers(findings: &mut Findings, switched: &Switched) {
    for choice in &switched.handovers {
        let module = findings.modules.entry(choice.module.clone()).or_default();
        module.handover = Some(choice.handover.to_string());
        module.handover_notes.extend(choice.note.clone().filter(|note| !module.handover_notes.contains(note)));
        for (column, jump) in switched.jumps(&choice.module) {
            let largest = module.jumps.entry(column.clone()).or_default();
            *largest = largest.max(*jump);
        }
    }
    findings.warnings.extend(switched.warnings.iter().cloned());
}
