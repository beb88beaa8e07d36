//! W0 and W1 in each scenario, judged against the approved values.

use std::collections::BTreeMap;

use super::changes::Changes;
use super::sides::Approved;
use crate::campaign::{Campaign, Outcome};
use crate::compare::{KpiResult, Pair, kpi_values};
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::findings::Warning;
use crate::gate::baseline::Baseline;
use crate::workflow::{Scenario, Workflow};

/// What the steps of one `regress` share.
pub struct Gate<'a> {
    pub baseline: &'a Baseline,
    pub approved: Approved,
    pub today: &'a Workflow,
    pub changes: Changes,
    pub campaign: &'a Campaign,
    /// Empty for all.
    pub scenarios: &'a [String],
}

/// Tonight's runs. The lists of names hold scenarios.
#[derive(Default)]
pub struct Tonight {
    pub pairs: Vec<Pair>,
    /// Where W0 no longer gives the approved values.
    pub drifted: Vec<String>,
    /// Where W0 is the approved table, and not a run that holds tonight.
    pub kept: Vec<String>,
    /// By KPI, the updates that make its intended change.
    pub owners: BTreeMap<String, Mix>,
    pub warnings: Vec<Warning>,
}

impl Gate<'_> {
    pub fn run_pairs(&self) -> Result<Tonight, StudyError> {
        let (approved, campaign) = (&self.approved.workflow, self.campaign);
        let (scenarios, today) = (approved.select(self.scenarios)?, on_updated_side(self.today, &self.changes.updated));
        let (mut tonight, mut tables, mut runs) = (Tonight::default(), Vec::new(), Vec::new());
        for old in &scenarios {
            let reference = Run::of(approved, old, &Mix::new())?;
            let table = self.baseline.kept_tables(campaign, &reference);
            runs.push(Run::of(&today, today.scenario(&old.name)?, &self.changes.updated)?);
            runs.extend(table.is_none().then_some(reference));
            tables.push(table);
        }
        let mut outcomes = campaign.run_checked(&runs)?.into_iter();
        for (scenario, table) in scenarios.iter().zip(tables) {
            tonight.kept.extend(table.is_some().then(|| scenario.name.clone()));
            let (Some(updated), Some(reference)) = (outcomes.next(), table.or_else(|| outcomes.next())) else { break };
            self.add(&mut tonight, scenario, Pair::judge(approved, &reference, &updated)?)?;
            // The baseline was approved with another store. The first run that agrees with it stands for its table.
            if reference.failure.is_none()
                && !scenario.is_combined()
                && !tonight.kept.contains(&scenario.name)
                && !tonight.drifted.contains(&scenario.name)
            {
                campaign.keep_as(&reference, self.baseline.table_name(&reference.run))?;
            }
        }
        self.settle_expectations(&mut tonight)?;
        Ok(tonight)
    }

    /// Adds `pair`, with the approved values in place of W0's where they apply.
    fn add(&self, tonight: &mut Tonight, scenario: &Scenario, mut pair: Pair) -> Result<(), StudyError> {
        let (workflow, name) = (&self.approved.workflow, &scenario.name);
        if let Ok(comparison) = &mut pair.result {
            let (mut unapproved, mut shift_decides) = (Vec::new(), false);
            let criteria = workflow.criteria(name);
            for ((result, kpi), value) in
                comparison.kpis.iter_mut().zip(&criteria.kpis).zip(self.approved_values(scenario))
            {
                let judged = KpiResult::of(kpi, name, (value.unwrap_or(result.reference), result.updated));
                shift_decides |= judged.passes() != result.passes();
                *result = judged;
                unapproved.extend(value.is_none().then(|| kpi.name.clone()));
            }
            unapproved.extend(criteria.signals.iter().map(|signal| signal.column.clone()));
            // A correction that shifts W0 by less than a tolerance can still hide an update's effect, or add to it.
            if self.has_drifted(scenario, &pair.reference)? || shift_decides && self.baseline.is_of_older_engine() {
                tonight.drifted.push(name.clone());
                tonight.warnings.push(Warning::Drifted(name.clone()));
            }
            let alteration = self.baseline.alteration(workflow, scenario).filter(|_| !scenario.is_combined());
            tonight.warnings.extend(alteration.map(|how| Warning::ScenarioAltered(name.clone(), how)));
            if !pair.reference.run.is_sealed() && !tonight.kept.contains(name) && !unapproved.is_empty() {
                tonight.warnings.push(Warning::NoEarlierResult { scenario: name.clone(), criteria: unapproved });
            }
        }
        tonight.pairs.push(pair);
        Ok(())
    }

    /// For each KPI, the value that the baseline holds for this very scenario and formula.
    fn approved_values(&self, scenario: &Scenario) -> Vec<Option<f64>> {
        let (workflow, converted) = (&self.approved.workflow, &self.approved.converted);
        let values = workflow.criteria(&scenario.name).kpis.into_iter().map(|kpi| {
            let is_converted = kpi.expression.variables().iter().any(|column| converted.contains(column));
            self.baseline.value(workflow, scenario, kpi.expression.text()).filter(|_| !is_converted)
        });
        values.collect()
    }

    /// Whether a run of W0 is out of tolerance of the approved values.
    fn has_drifted(&self, scenario: &Scenario, reference: &Outcome) -> Result<bool, StudyError> {
        let workflow = &self.approved.workflow;
        let values = kpi_values(workflow, reference)?.unwrap_or_default();
        let mut pairs =
            workflow.criteria(&scenario.name).kpis.into_iter().zip(self.approved_values(scenario)).zip(values);
        Ok(pairs.any(|((kpi, approved), now)| {
            approved.is_some_and(|approved| !KpiResult::of(&kpi, &scenario.name, (approved, now)).within_tolerance)
        }))
    }
}

/// The same workflow, in which the failures and warnings of these modules are those of an updated version.
fn on_updated_side(workflow: &Workflow, names: &Mix) -> Workflow {
    let mut workflow = workflow.clone();
    for module in workflow.modules.iter_mut().filter(|module| names.contains(&module.name)) {
        module.updated = Some(module.reference.clone());
    }
    workflow
}
