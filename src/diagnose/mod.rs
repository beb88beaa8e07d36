//! From a workflow to an answer: runs W0 and W1, screens, lets the search find and prove the culprits, and
//! describes them.

mod context;
mod culprits;
mod forecast;
pub mod from_tables;
mod graph;
mod options;
mod screening;
mod simulator;
pub mod switched;

pub use context::{Context, check, check_criteria};
pub use forecast::{ExpectedCost, expected_cost};
pub use options::Options;

use crate::compare::Pair;
use crate::engine::Mix;
use crate::error::StudyError;
use crate::findings::{Answer, Diagnosis, Failure, NextRun, NoDetection, Reason, Warning};
use crate::search::{self, Conclusion};
use simulator::CampaignSimulator;

/// Names the updates that moved a KPI or a tube.
pub fn diagnose(context: &Context) -> Result<Diagnosis, StudyError> {
    let Context { workflow, scenarios, campaign, .. } = *context;
    let plans = Pair::plan(workflow, scenarios, &context.updates())?;
    let mut diagnosis = if context.affords(plans.as_flattened()) {
        let pairs = Pair::run(campaign, &plans, workflow)?;
        match Pair::first_failure(&pairs, workflow)? {
            Some(failure) => Diagnosis { pairs, ..context.outline(Answer::Failed(Failure::Pair(failure))).into() },
            None => {
                let mut diagnosis = explain(context, &pairs)?;
                diagnosis.findings.add_pairs(workflow, &pairs)?;
                Diagnosis { pairs, ..diagnosis }
            }
        }
    } else {
        let reason = Reason::BudgetBelowPairs(campaign.price(plans.as_flattened()) as f64 / context.run_steps as f64);
        let next = scenarios.iter().flat_map(|scenario| {
            [Mix::new(), context.updates()].map(|mix| NextRun {
                scenario: scenario.name.clone(),
                mix,
                is_repeat: false,
            })
        });
        context.outline(Answer::Inconclusive { reason, suspects: Mix::new(), next: next.collect() }).into()
    };
    diagnosis.findings.add_cost(campaign, workflow, scenarios)?;
    Ok(diagnosis)
}

/// Explains what is out of tolerance in `pairs`. There is one for each scenario of `context`, and none has failed.
pub fn explain(context: &Context, pairs: &[Pair]) -> Result<Diagnosis, StudyError> {
    let (options, mut diagnosis) = (context.options, Diagnosis::from(context.outline(Answer::NoDiscrepancy)));
    let detected = options.screens(context.workflow).then(|| screening::screen(context, pairs, &mut diagnosis));
    let detected = detected.transpose()?;
    let strategies = options.strategies(matches!(detected, Some(Ok(_))));
    let findings = &mut diagnosis.findings;
    let hints = match detected {
        Some(Err(why)) if strategies.is_empty() && pairs.iter().any(|pair| pair.is(|result| !result.holds())) => {
            findings.answer = match why {
                NoDetection::RunFailed(failure) => Answer::Failed(Failure::SwitchedRun(failure)),
                why => Answer::inconclusive(Reason::NoDetection(why)),
            };
            return Ok(diagnosis);
        }
        Some(Err(why)) => {
            findings.warnings.push(Warning::DetectorsLeftOut(why));
            Mix::new()
        }
        Some(Ok(suspects)) => suspects,
        None => Mix::new(),
    };

    let mut simulator = CampaignSimulator::new(context, pairs, &hints)?;
    let problem = simulator.problem.clone();
    let Conclusion { answer, groups, unrepeatable, runs, warnings } =
        search::search(&mut simulator, &problem, &strategies, options.confirm)?;
    // Under noise, what a run differs by is not the update's effect.
    if unrepeatable.is_empty() || !matches!(answer, Answer::Inconclusive { .. }) {
        findings.effects = simulator.effects_alone()?;
    }
    for (group, evidence) in &groups {
        for name in group {
            let module = findings.modules.entry(name.clone()).or_default();
            (module.evidence, module.with) = (evidence.clone(), group - &Mix::from([name.clone()]));
        }
    }
    (findings.answer, findings.unrepeatable, findings.runs) = (answer, unrepeatable, runs);
    findings.warnings.extend(warnings);
    let groups = groups.into_iter().map(|(group, _)| group).collect();
    diagnosis.replays = culprits::describe(&mut findings.answer, groups, &simulator)?;
    Ok(diagnosis)
}
