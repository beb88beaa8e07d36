//! From a workflow to an answer: runs W0 and W1, screens, lets the search find and prove the culprits, and
//! describes them.

mod case;
mod context;
mod culprits;
mod forecast;
pub mod from_tables;
mod graph;
mod narrow;
mod news;
mod options;
mod recording;
pub mod scatter;
mod screening;
mod simulator;
pub mod switched;
mod timeline;
mod via;

pub use context::{Context, check, check_criteria};
pub use forecast::{ExpectedCost, ExpectedTime, expected_cost, expected_time};
pub use news::{Listener, News};
pub use options::Options;

use crate::campaign::{CampaignError, Guesses};
use crate::compare::{Comparison, NoValue, Pair, PairFailure};
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::findings::{Answer, Culprit, Diagnosis, Failure, NextRun, NoDetection, Reason, Warning};
use crate::search::{self, Conclusion};
use crate::workflow::Side;
use graph::Graph;
use recording::Recording;
use simulator::CampaignSimulator;

/// Names the updates that moved a KPI or a tube.
pub fn diagnose(context: &Context) -> Result<Diagnosis, StudyError> {
    let Context { workflow, scenarios, campaign, .. } = *context;
    let plans = Pair::plan(workflow, scenarios, &context.updates())?;
    let first_round = || {
        // A budget is counted in runs of W0, whose length under `until` is known only once it has run.
        if context.budget().is_some() && context.references.iter().any(|run| run.until.is_some()) {
            campaign.run_checked(&context.references)?;
            campaign.limit(context.budget());
        }
        campaign.run_checked_beside(plans.as_flattened(), &Guesses { plain: runs_alone(context), ..Guesses::default() })
    };
    let reason = match context.affords(plans.as_flattened()).then(first_round) {
        None => {
            Some(Reason::BudgetBelowPairs(campaign.price(plans.as_flattened()) as f64 / context.run_steps() as f64))
        }
        Some(Err(CampaignError::OverLimit)) => Some(Reason::BudgetBelowRepeats),
        Some(outcomes) => outcomes.map(|_| None)?,
    };
    let mut diagnosis = if let Some(reason) = reason {
        let next = scenarios.iter().flat_map(|scenario| {
            [Mix::new(), context.updates()].map(|mix| NextRun {
                scenario: scenario.name.clone(),
                mix,
                is_repeat: false,
            })
        });
        context.outline(Answer::Inconclusive { reason, suspects: Mix::new(), next: next.collect() }).into()
    } else {
        let pairs = Pair::run(campaign, &plans, workflow)?;
        let failure = Pair::first_failure(&pairs, workflow)?;
        (context.tell)(News::Compared { pairs: &pairs, fails: false });
        match failure {
            Some(failure) => Diagnosis { pairs: pairs.clone(), ..explain_failure(context, &pairs, failure)? },
            None => {
                let mut diagnosis = explain(context, &pairs)?;
                (context.tell)(News::Answered(&diagnosis.findings.answer));
                if context.options.narrow {
                    narrow::narrow(context, &pairs, &mut diagnosis.findings)?;
                }
                diagnosis.findings.add_pairs(workflow, &pairs)?;
                diagnosis.findings.check_intended(&context.groups);
                diagnosis.findings.add_visits(workflow, &pairs)?;
                Diagnosis { pairs, ..diagnosis }
            }
        }
    };
    diagnosis.findings.add_cost(campaign, workflow, scenarios)?;
    Ok(diagnosis)
}

/// Every update alone, and the switched runs, if there are idle cores for that beside W0 and W1.
pub fn runs_alone(context: &Context) -> Vec<Run> {
    let Context { workflow, scenarios, groups, .. } = context;
    let alone = |scenario| groups.iter().filter_map(move |group| Run::of(workflow, scenario, group).ok());
    let recording = Recording::of(context, &Graph::of(workflow));
    let scenarios = scenarios.iter().copied().filter(|_| context.runs_all_alone() && groups.len() > 1);
    let switched = scenarios.clone().filter(|it| context.options.screens(workflow) && !it.is_combined());
    let switched = switched.filter_map(|scenario| switched::likely_run(workflow, scenario));
    scenarios.flat_map(alone).map(|run| recording.reduced(run, false)).chain(switched).collect()
}

/// The answer for `failure`, the first among `pairs`. If it is W1's, names the updates that make W1 fail.
pub fn explain_failure(context: &Context, pairs: &[Pair], failure: PairFailure) -> Result<Diagnosis, StudyError> {
    // The search's runs are not tested for tubes without a value.
    let lacks_tube = |pair: &Pair| matches!(pair.result, Err(PairFailure::NoValue(_, NoValue::Tube { .. })));
    if failure.side() == Side::Reference || !context.options.confirm || pairs.iter().any(lacks_tube) {
        return Ok(context.outline(Answer::failed(Failure::Pair(failure))).into());
    }
    let mut simulator = CampaignSimulator::new(context, pairs, &Mix::new())?;
    let problem = simulator.problem.clone();
    let (culprits, runs) = search::search_failure(&mut simulator, &problem)?;
    let culprits = culprits.into_iter().map(|name| (name, Culprit::default())).collect();
    let mut findings = context.outline(Answer::Failed(Failure::Pair(failure), culprits));
    let replays = culprits::describe(&mut findings.answer, context.groups.clone(), &simulator)?;
    findings.runs = runs;
    Ok(Diagnosis { replays, ..findings.into() })
}

/// Explains what is out of tolerance in `pairs`. There is one for each scenario of `context`, and none has failed.
pub fn explain(context: &Context, pairs: &[Pair]) -> Result<Diagnosis, StudyError> {
    if pairs.iter().any(|pair| pair.is(Comparison::has_discrepancy)) {
        let time = expected_time(context.workflow, context.scenarios, context.campaign, context.width())?;
        time.iter().for_each(|time| (context.tell)(News::Expected(time)));
    }
    let (options, mut diagnosis) = (context.options, Diagnosis::from(context.outline(Answer::NoDiscrepancy)));
    let detected = options.screens(context.workflow).then(|| screening::screen(context, pairs, &mut diagnosis));
    let detected = detected.transpose()?;
    let strategies = options.strategies(matches!(detected, Some(Ok(_))));
    let findings = &mut diagnosis.findings;
    let hints = match detected {
        Some(Err(why)) if strategies.is_empty() && pairs.iter().any(|pair| pair.is(Comparison::has_discrepancy)) => {
            findings.answer = match why {
                NoDetection::RunFailed(failure) => Answer::failed(Failure::SwitchedRun(failure)),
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
    let Conclusion { answer, groups, mut persistence, unrepeatable, runs, scatter, warnings } =
        search::search(&mut simulator, &problem, &strategies, options.confirm)?;
    // Under noise, what a run differs by is not the update's effect.
    if unrepeatable.is_empty() || !matches!(answer, Answer::Inconclusive { .. }) {
        findings.effects = simulator.effects_alone()?;
    }
    for (group, evidence) in &groups {
        for name in group {
            let module = findings.modules.entry(name.clone()).or_default();
            (module.evidence, module.with) = (evidence.clone(), group - &Mix::from([name.clone()]));
            module.persists = persistence.remove(name);
        }
    }
    if !unrepeatable.is_empty() || matches!(answer, Answer::Inconclusive { reason: Reason::Erratic(_), .. }) {
        context.campaign.distrust_stored_runs()?;
    }
    (findings.answer, findings.unrepeatable, findings.runs) = (answer, unrepeatable, runs);
    findings.scatter = scatter;
    findings.warnings.extend(warnings);
    let groups: Vec<Mix> = groups.into_iter().map(|(group, _)| group).collect();
    if let Answer::Explained { culprits, .. } = &findings.answer {
        let guilty = groups.iter().filter(|group| group.iter().any(|name| culprits.contains_key(name)));
        findings.timelines = timeline::timelines(&simulator, &guilty.cloned().collect::<Vec<_>>())?;
    }
    diagnosis.replays = culprits::describe(&mut findings.answer, groups, &simulator)?;
    Ok(diagnosis)
}
