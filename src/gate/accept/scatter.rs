//! Whether the results that would reject a delivery have moved by no more than a meaningless rebuild moves them.

use super::Acceptance;
use super::checks::CheckName;
use crate::campaign::Campaign;
use crate::compare::Pair;
use crate::diagnose::{self, Context, Options};
use crate::error::StudyError;
use crate::findings::{Answer, Reason};
use crate::workflow::Workflow;

/// If only moved KPIs and tubes stand against the delivery, diagnoses them, and notes a doubt about their cause.
pub fn examine(workflow: &Workflow, campaign: &Campaign, acceptance: &mut Acceptance) -> Result<(), StudyError> {
    let mut rejecting = acceptance.checks.iter().filter(|check| check.rejects());
    let has_only_moved = |pair: &Pair| {
        pair.is(|result| {
            result.kpis.iter().all(|kpi| kpi.broken_requirement().is_none() || kpi.crossed_bound().is_some())
        })
    };
    if acceptance.is_accepted()
        || !rejecting.all(|check| matches!(check.name, CheckName::Kpis | CheckName::Signals))
        || !acceptance.pairs.iter().all(has_only_moved)
    {
        return Ok(());
    }
    let mut pairs = acceptance.pairs.clone();
    let kpis = pairs.iter_mut().flat_map(|pair| &mut pair.result).flat_map(|result| &mut result.kpis);
    kpis.filter(|kpi| kpi.is_intended()).for_each(|kpi| kpi.excuse());
    let (workflow, options) = (&Workflow { doe: None, ..workflow.clone() }, Options::default());
    let scenarios = Pair::scenarios(workflow, &pairs)?;
    let findings = diagnose::explain(&Context::new(workflow, &scenarios, &options, campaign)?, &pairs)?.findings;
    acceptance.scatter = findings.scatter;
    if let Answer::Inconclusive { reason: reason @ (Reason::WithinScatter | Reason::NearScatter { .. }), .. } =
        findings.answer
    {
        acceptance.doubt = Some(reason);
    }
    Ok(())
}
