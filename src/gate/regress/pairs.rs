//! W0 and W1 in each scenario, held to the approved values and curves.

use crate::campaign::{Campaign, Outcome};
use crate::compare::{KpiResult, Pair};
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::findings::Warning;
use crate::gate::Terms;
use crate::gate::baseline::{ApprovedScenario, Baseline};
use crate::gate::intended::Judged;
use crate::release::Releases;
use crate::workflow::{Scenario, Workflow};

/// What the steps of one `regress` share.
#[derive(Clone, Copy)]
pub struct Gate<'a> {
    /// In today's names.
    pub baseline: &'a Baseline,
    pub releases: &'a Releases,
    /// The workflow of `releases`, with all of its changes or some.
    pub workflow: &'a Workflow,
    pub campaign: &'a Campaign,
    /// Empty for all.
    pub scenarios: &'a [String],
    pub terms: Terms<'a>,
}

/// How tonight's W0 differs from the approved one. The lists of names hold scenarios.
#[derive(Default)]
pub struct Standing {
    /// Where it no longer gives the approved values or curves.
    pub drifted: Vec<String>,
    /// Where it does not give the approved curves, which the store has lost. No tube can be judged there.
    pub off_curves: Vec<String>,
    /// Where nothing shows whether it gives the approved curves.
    pub without_curves: Vec<String>,
    /// Where it cannot run the approved scenario, and runs today's.
    pub without_table: Vec<String>,
    pub warnings: Vec<Warning>,
}

impl<'a> Gate<'a> {
    pub fn run_pairs(&self) -> Result<(Judged<'a>, Standing), StudyError> {
        let Self { workflow, campaign, baseline, .. } = *self;
        let scenarios = workflow.select(self.scenarios)?;
        let (mut tables, mut runs) = (Vec::new(), Vec::new());
        let plans = Pair::plan(workflow, &scenarios, &workflow.all_changes())?;
        let references: Vec<Run> = plans.iter().map(|[reference, _]| reference.clone()).collect();
        for [reference, updated] in plans {
            let table = baseline.kept_tables(campaign, &reference);
            runs.extend([Some(updated), table.is_none().then_some(reference)].into_iter().flatten());
            tables.push(table);
        }
        self.terms.limit(campaign, &references)?;
        let guesses = self.terms.guesses(workflow, &scenarios, campaign);
        let (mut outcomes, mut pairs) = (campaign.run_checked_beside(&runs, &guesses)?.into_iter(), Vec::new());
        let (mut standing, mut is_vouched_for) = (Standing::default(), None);
        for (scenario, table) in scenarios.iter().zip(tables) {
            let (is_kept, name) = (table.is_some(), &scenario.name);
            let (Some(updated), Some(reference)) = (outcomes.next(), table.or_else(|| outcomes.next())) else { break };
            let mut pair = Pair::judge(workflow, &reference, &updated)?;
            let approved = baseline.scenario(workflow, scenario, &self.releases.names);
            let mut unapproved = self.hold_to(approved, scenario, &mut pair, &mut standing);
            if !is_kept && reference.failure.is_none() && !scenario.is_combined() {
                let mut is_approved = !standing.drifted.contains(name);
                for (column, has_it) in
                    approved.map(|it| it.has_curves(workflow, &reference)).transpose()?.unwrap_or_default()
                {
                    let is_due = baseline.limits.signals.contains_key(&column);
                    if has_it.is_none() && is_due && is_vouched_for.is_none() {
                        is_vouched_for = Some(self.gives_approved_tables()?);
                    }
                    match has_it {
                        Some(false) => standing.off_curves.push(name.clone()),
                        None if !is_due => unapproved.push(column),
                        None if is_vouched_for == Some(false) => standing.without_curves.push(name.clone()),
                        _ => continue,
                    }
                    is_approved &= has_it.is_none() && !is_due;
                }
                if !reference.run.is_sealed() && !unapproved.is_empty() {
                    standing.warnings.push(Warning::NoEarlierResult { scenario: name.clone(), criteria: unapproved });
                }
                // The first run that agrees with all that the baseline holds stands for its table from now on.
                if is_approved {
                    campaign.keep_as(&reference, baseline.table_name(&reference.run))?;
                }
            }
            pairs.push(pair);
        }
        standing.off_curves.dedup();
        standing.without_curves.dedup();
        Ok((self.terms.judge(workflow, campaign, pairs)?, standing))
    }

    /// Puts the approved values in place of W0's. Gives the KPIs that have none.
    fn hold_to(
        &self,
        approved: Option<&ApprovedScenario>,
        scenario: &Scenario,
        pair: &mut Pair,
        standing: &mut Standing,
    ) -> Vec<String> {
        let (name, mut unapproved, mut has_drifted) = (&scenario.name, Vec::new(), false);
        for (result, kpi) in pair.result.iter_mut().flat_map(|it| &mut it.kpis).zip(self.workflow.criteria(name).kpis) {
            let is_converted = kpi.expression.variables().iter().any(|it| self.releases.converted.contains(it));
            let Some(value) = approved.and_then(|it| it.value(&kpi)).filter(|_| !is_converted) else {
                unapproved.push(kpi.name);
                continue;
            };
            let judged = KpiResult::of(&kpi, name, (value, result.updated));
            // A correction that shifts W0 by less than a tolerance can still hide an update's effect, or add to it.
            has_drifted |= (result.reference - value).abs() > judged.limit
                || judged.passes() != result.passes() && self.baseline.is_of_older_engine();
            *result = judged;
        }
        match approved {
            None if !scenario.is_combined() => standing.warnings.push(Warning::ScenarioNew(name.clone())),
            Some(approved) if has_drifted && !approved.is_w0_of(scenario) => standing.without_table.push(name.clone()),
            _ => standing.warnings.extend(has_drifted.then(|| Warning::Drifted(name.clone()))),
        }
        standing.drifted.extend(has_drifted.then(|| name.clone()));
        unapproved
    }

    /// For a baseline without curves: whether W0 gives the approved tables, bit for bit.
    fn gives_approved_tables(&self) -> Result<bool, StudyError> {
        let Self { workflow, campaign, baseline, .. } = *self;
        let is_approved = |scenario: &&Scenario| baseline.scenario(workflow, scenario, &self.releases.names).is_some();
        let runs = workflow.plain_scenarios().filter(is_approved).map(|it| Run::of(workflow, it, &Mix::new()));
        let outcomes = campaign.run_checked(&runs.collect::<Result<Vec<_>, _>>()?)?;
        Ok(match baseline.tables {
            Some(tables) => tables == Baseline::hash_of_tables(&outcomes),
            None => {
                let pinned = campaign.store().pinned_checksums(&Baseline::path(&workflow.path));
                outcomes.iter().map(Outcome::checksum).all(|own| own.is_some_and(|own| pinned.contains(&own)))
            }
        })
    }
}
