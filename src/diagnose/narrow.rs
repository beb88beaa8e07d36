//! Narrows a culprit's update down to the changed parameters and data files that explain its effect.
//!
//! A variant is the new FMU with some of its changes kept and the others put back. Replays of the module alone find the
//! likely causes, and two whole runs prove them: the causes alone give the update's result, and the rest the reference's.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Context;
use crate::campaign::{CampaignError, Outcome};
use crate::compare::{Comparison, Pair, difference};
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::findings::{Answer, Causes};
use crate::table::Kind;
use crate::workflow::{Module, Scenario, Version, Workflow};

/// More causes than this are no answer that anybody can act on.
const MOST_CAUSES: usize = 8;
/// The causes must explain the effect to within one tolerance, and to within this part of it.
const PART_OF_EFFECT: f64 = 0.25;
/// A change that replays point at must bring the whole run this much nearer, or whole runs take over the search.
const PROGRESS: f64 = 0.9;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    /// By the reference's name.
    Parameter(String),
    File(String),
}

type Changes = BTreeSet<Change>;

/// One culprit in one scenario.
struct Narrowing<'a> {
    context: &'a Context<'a>,
    module: &'a Module,
    scenario: &'a Scenario,
    all: &'a Changes,
    /// The other updates, beside which it shows.
    others: Mix,
    /// Without its update, and with it.
    ends: [Outcome; 2],
    /// In tolerances.
    allowed: f64,
}

/// Adds the causes to each culprit of an explained answer.
pub fn narrow(context: &Context, pairs: &[Pair], answer: &mut Answer) -> Result<(), StudyError> {
    let Answer::Explained { culprits, .. } = answer else { return Ok(()) };
    let names: Mix = culprits.keys().cloned().collect();
    let moved = context.scenarios.iter().zip(pairs).filter(|(_, pair)| pair.is(Comparison::has_discrepancy));
    let scenarios: Vec<&Scenario> = moved.map(|(scenario, _)| *scenario).collect();
    for (name, culprit) in culprits {
        let Ok(module) = context.workflow.module(name) else { continue };
        culprit.causes = Some(match causes(context, module, &names, &scenarios) {
            Err(StudyError::Campaign(CampaignError::OverLimit)) => Causes::OverBudget,
            Err(StudyError::Plan(_) | StudyError::Failed(_)) => Causes::CannotRun,
            other => other?,
        });
    }
    Ok(())
}

fn causes(context: &Context, module: &Module, culprits: &Mix, scenarios: &[&Scenario]) -> Result<Causes, StudyError> {
    let [old, new] = module.pair();
    let is_settable = |name: &String| new.own_name(name).is_some_and(|own| new.has(&own));
    let parameters = difference::changed_parameters(old, new).into_iter().filter(is_settable).map(Change::Parameter);
    let [before, after] = [old, new].map(|version| version.needs.digests());
    let files = before.keys().chain(after.keys()).filter(|name| before.get(*name) != after.get(*name));
    let all: Changes = parameters.chain(files.cloned().map(Change::File)).collect();
    let (among, mut causes) = (all.len(), Changes::new());
    if all.is_empty() {
        return Ok(Causes::Code { among });
    }
    let mut cases = Vec::new();
    for scenario in scenarios {
        cases.extend(Narrowing::of(context, module, scenario, &all, culprits)?);
    }
    // A `min` or `max` can be broken by far less than a tolerance.
    let most = cases.iter().map(|case| case.allowed).fold(0.0, f64::max);
    cases.retain(|case| case.allowed >= most.min(PART_OF_EFFECT * PART_OF_EFFECT));
    if cases.is_empty() {
        return Ok(Causes::CannotRun);
    }
    for case in &cases {
        if case.is_in_code_by_replay()? {
            return Ok(Causes::Code { among });
        }
        case.extend(&mut causes)?;
    }
    for cause in causes.clone() {
        let fewer = &causes - &Changes::from([cause]);
        if !fewer.is_empty() && all_of(&cases, |case| case.gives(&fewer, 1))? {
            causes = fewer;
        }
    }
    let is_proven =
        !causes.is_empty() && all_of(&cases, |case| Ok(case.gives(&causes, 1)? && case.gives(&(&all - &causes), 0)?))?;
    let is_set =
        |name: &String| new.own_name(name).is_some_and(|own| new.parameters.iter().any(|(set, _)| *set == own));
    let are_in_workflow = causes.iter().all(|cause| !matches!(cause, Change::Parameter(name) if !is_set(name)));
    let name = |(Change::Parameter(name) | Change::File(name))| name;
    Ok(match is_proven {
        true => Causes::Proven { causes: causes.into_iter().map(name).collect(), are_in_workflow, among },
        false if all_of(&cases, |case| case.has_the_former_result())? => Causes::Spread { among },
        false => Causes::Code { among },
    })
}

fn all_of(cases: &[Narrowing], holds: impl Fn(&Narrowing) -> Result<bool, StudyError>) -> Result<bool, StudyError> {
    cases.iter().try_fold(true, |all, case| Ok(all && holds(case)?))
}

impl<'a> Narrowing<'a> {
    /// With the update alone if that breaks a tolerance, and else beside the other culprits. `None` where it has no effect.
    fn of(
        context: &'a Context<'a>,
        module: &'a Module,
        scenario: &'a Scenario,
        all: &'a Changes,
        culprits: &Mix,
    ) -> Result<Option<Self>, StudyError> {
        let own = Mix::from([module.name.clone()]);
        let ends = |others: &Mix| {
            let runs =
                [Run::of(context.workflow, scenario, others)?, Run::of(context.workflow, scenario, &(others | &own))?];
            let outcomes = context.campaign.run(&runs)?;
            let ends = [outcomes[0].clone().succeeded()?, outcomes[1].clone().succeeded()?];
            Ok::<_, StudyError>((others.clone(), distance(context.workflow, &ends[0], &ends[1])?, ends))
        };
        let (others, effect, ends) = match ends(&Mix::new()) {
            Ok(alone) if alone.1 > 1.0 => alone,
            Ok(_) | Err(StudyError::Plan(_) | StudyError::Failed(_)) => ends(&(culprits - &own))?,
            Err(error) => return Err(error),
        };
        let allowed = (PART_OF_EFFECT * effect).min(1.0);
        Ok((effect > 0.0).then_some(Self { context, module, scenario, all, others, ends, allowed }))
    }

    /// Adds to `causes` until they give the update's result, or there are too many.
    fn extend(&self, causes: &mut Changes) -> Result<(), StudyError> {
        let mut left = if causes.is_empty() {
            distance(self.context.workflow, &self.ends[0], &self.ends[1])?
        } else {
            self.whole(causes, 1)?
        };
        let mut trusts_replays = true;
        while left > self.allowed && causes.len() < MOST_CAUSES.min(self.all.len()) {
            let measure = |kept: &Changes| {
                if trusts_replays { self.replayed(kept, &self.replay(self.all)?) } else { self.whole(kept, 1) }
            };
            let more = &*causes | &Changes::from([self.weightiest(causes, measure)?]);
            let now = self.whole(&more, 1)?;
            if trusts_replays && now > PROGRESS * left {
                trusts_replays = false;
            } else {
                (*causes, left) = (more, now);
            }
        }
        Ok(())
    }

    /// Of the changes beyond `kept`, by halving: the one at which `distance` to the update falls most.
    fn weightiest(
        &self,
        kept: &Changes,
        distance: impl Fn(&Changes) -> Result<f64, StudyError>,
    ) -> Result<Change, StudyError> {
        let rest: Vec<&Change> = self.all.difference(kept).collect();
        let (mut low, mut high) = ((0, if rest.len() > 1 { distance(kept)? } else { 0.0 }), (rest.len(), 0.0));
        while high.0 - low.0 > 1 {
            let count = (low.0 + high.0) / 2;
            let middle = (count, distance(&kept.iter().chain(rest[..count].iter().copied()).cloned().collect())?);
            if low.1 - middle.1 >= middle.1 - high.1 { high = middle } else { low = middle }
        }
        Ok(rest[low.0].clone())
    }

    /// Spends a whole run on the question only if the replay without any change is far from the reference.
    fn is_in_code_by_replay(&self) -> Result<bool, StudyError> {
        let [none, all] = [&Changes::new(), self.all].map(|kept| self.replayed(kept, &self.ends[0]));
        Ok(none? > (1.0 - PROGRESS) * all? && !self.has_the_former_result()?)
    }

    fn has_the_former_result(&self) -> Result<bool, StudyError> {
        self.context.campaign.run_one(self.plan(&Changes::new())?)?.succeeded()?;
        self.gives(&Changes::new(), 0)
    }

    /// Whether the variant gives the result of one of the `ends`.
    fn gives(&self, kept: &Changes, end: usize) -> Result<bool, StudyError> {
        Ok(self.whole(kept, end)? <= self.allowed)
    }

    /// A variant's distance from one of the `ends`, in tolerances.
    fn whole(&self, kept: &Changes, end: usize) -> Result<f64, StudyError> {
        distance(self.context.workflow, &self.ends[end], &self.context.campaign.run_one(self.plan(kept)?)?)
    }

    fn replay(&self, kept: &Changes) -> Result<Outcome, StudyError> {
        Ok(self.context.campaign.run_one(self.plan(kept)?.only(&[&self.module.name], &self.ends[0].recorded())?)?)
    }

    /// How far a variant's replay is from `target`, in the outputs that something reads, each relative to its size.
    fn replayed(&self, kept: &Changes, target: &Outcome) -> Result<f64, StudyError> {
        let (workflow, replay) = (self.context.workflow, self.replay(kept)?);
        if replay.failure.is_some() || target.failure.is_some() {
            return Ok(f64::MAX);
        }
        let connected = workflow.modules.iter().flat_map(Module::inputs).map(|input| input.source.clone());
        let mut read: BTreeSet<String> = connected.chain(workflow.watched_columns()).collect();
        read.retain(|column| {
            self.module.reference.outputs.iter().any(|own| own.column == *column && own.port.kind != Kind::Text)
        });
        let read: Vec<String> = read.into_iter().collect();
        let mut sum = 0.0;
        for (replay, target) in replay.parts().iter().zip(target.parts()) {
            let [ours, theirs] = [replay.columns(&read)?, target.columns(&read)?];
            let relative = |column: &String| {
                let (ours, theirs) = (ours.numbers(column)?, theirs.numbers(column)?);
                let (gap, size) = ours
                    .iter()
                    .zip(theirs.iter())
                    .fold((0.0, 0.0), |(gap, size), (a, b)| (gap + (a - b).abs(), size + a.abs().max(b.abs())));
                (size > 0.0).then(|| gap / size)
            };
            sum += read.iter().filter_map(relative).sum::<f64>();
        }
        Ok(sum)
    }

    fn plan(&self, kept: &Changes) -> Result<Run, StudyError> {
        let mut workflow = self.context.workflow.clone();
        let variant = variant(self.module, &(self.all - kept))
            .map_err(|cause| crate::engine::PlanError::Module { module: self.module.name.clone(), cause })?;
        workflow
            .modules
            .iter_mut()
            .filter(|module| module.name == self.module.name)
            .for_each(|module| module.updated = Some(variant.clone()));
        Ok(Run::of(&workflow, self.scenario, &(&self.others | &Mix::from([self.module.name.clone()])))?)
    }
}

/// The updated version with these changes undone.
fn variant(module: &Module, undone: &Changes) -> Result<Version, String> {
    let [old, new] = module.pair();
    let (mut parameters, mut needs) = (new.parameters.clone(), new.needs.as_ref().clone());
    for change in undone {
        match change {
            Change::Parameter(name) => {
                let value = old.value(name).map(|value| new.inherit(name, value)).transpose()?;
                new.set(&mut parameters, &new.own_name(name).unwrap_or_default(), value.as_ref())?;
            }
            Change::File(name) => {
                needs.files.remove(name);
                needs.files.extend(old.needs.files.get(name).map(|file| (name.clone(), file.clone())));
            }
        }
    }
    Ok(Version { parameters, needs: Arc::new(needs), ..new.clone() })
}

/// In tolerances. A run that fails is as far as can be.
fn distance(workflow: &Workflow, from: &Outcome, to: &Outcome) -> Result<f64, StudyError> {
    Ok(Pair::judge(workflow, from, to)?.result.map_or(f64::MAX, |result| result.excess().min(f64::MAX)))
}
