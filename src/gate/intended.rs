//! Holds each `expect` to its changes: it passes what they do on their own, and nothing else.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::baseline::Baseline;
use crate::campaign::Campaign;
use crate::compare::{Comparison, KpiResult, Pair};
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::workflow::{Workflow, WorkflowError};

/// W0 and W1 in each scenario, as a gate sees them.
pub struct Judged<'a> {
    pub workflow: &'a Workflow,
    pub campaign: &'a Campaign,
    pub pairs: Vec<Pair>,
    /// By KPI, the changes that move it as intended.
    owners: BTreeMap<String, Mix>,
}

/// By the place of a scenario among the pairs: a mix against W0. One that does not run is left out.
type Effects = BTreeMap<usize, Comparison>;
/// By places and mixes, the effects that have been worked out. Many KPIs may expect the same change.
type Known = BTreeMap<(Vec<usize>, Vec<Mix>), Vec<Effects>>;

/// Refuses an `expect` for a module that neither the workflow nor its baseline has, unless it has been approved.
pub fn check_expectations(workflow: &Workflow) -> Result<(), WorkflowError> {
    let baseline = Baseline::read(&workflow.path).ok();
    workflow.check_expected(|name, expect| {
        baseline.as_ref().is_some_and(|it| it.limits.has_approved(expect) || it.module(name).is_some())
    })
}

/// Takes away each `expect` that the workflow's baseline has approved, and gives the names of those KPIs.
pub fn drop_spent(workflow: &mut Workflow) -> Vec<String> {
    let baseline = Baseline::read(&workflow.path).ok();
    workflow.drop_expectations(|expect| baseline.as_ref().is_some_and(|it| it.limits.has_approved(expect)))
}

impl<'a> Judged<'a> {
    /// Runs W0 and W1 in the scenarios of these names, or in all.
    pub fn run(workflow: &'a Workflow, scenarios: &[String], campaign: &'a Campaign) -> Result<Self, StudyError> {
        let plans = Pair::plan(workflow, &workflow.select(scenarios)?, &workflow.all_changes())?;
        Self::new(workflow, campaign, Pair::run(campaign, &plans, workflow)?)
    }

    /// Decides whether each `expect` is met.
    pub fn new(workflow: &'a Workflow, campaign: &'a Campaign, pairs: Vec<Pair>) -> Result<Self, StudyError> {
        let mut judged = Self { workflow, campaign, pairs, owners: BTreeMap::new() };
        let mut known = Known::new();
        for (name, expect) in workflow.kpis.iter().filter_map(|kpi| Some((&kpi.name, kpi.expect.as_ref()?))) {
            judged.settle(name, &expect.modules.iter().cloned().collect(), &mut known)?;
        }
        Ok(judged)
    }

    /// Whether every KPI and tube holds or changes as intended, and W1 meets its requirements.
    pub fn passes(&self) -> bool {
        let passes = |result: &Comparison| !result.has_unintended_change() && result.kpis.iter().all(KpiResult::passes);
        self.pairs.iter().all(|pair| pair.is(passes))
    }

    /// The `expect` of the KPI `name`, for these changes or else for any one.
    fn settle(&mut self, name: &str, meant: &Mix, known: &mut Known) -> Result<(), StudyError> {
        let groups = self.workflow.groups();
        let named: Mix = groups.iter().filter(|group| !group.is_disjoint(meant)).flatten().cloned().collect();
        // Other changes may have cancelled the intended one.
        let may_be_hidden = !named.is_empty() && named != self.workflow.all_changes();
        let is_due = |pair: &Pair| pair.is(|it| it.kpi(name).is_some_and(|kpi| may_be_hidden || !kpi.within_tolerance));
        let due: Vec<usize> = (0..self.pairs.len()).filter(|&place| is_due(&self.pairs[place])).collect();
        let candidates =
            if meant.is_empty() { groups } else { Vec::from_iter(Some(named).filter(|it| !it.is_empty())) };
        let effects = match known.entry((due.clone(), candidates.clone())) {
            Entry::Occupied(found) => &*found.into_mut(),
            Entry::Vacant(new) => new.insert(self.effects(&due, &candidates)?),
        };
        let own = |place: usize| self.pairs[place].result.as_ref().ok()?.kpi(name);
        let fits = |effects: &Effects| {
            effects.len() == due.len() && effects.values().filter_map(|it| it.kpi(name)).any(KpiResult::is_intended)
        };
        let leaves_no_rest = |effects: &Effects| {
            effects.iter().all(|(&place, result)| {
                own(place).zip(result.kpi(name)).is_some_and(|(own, alone)| rest(own, alone).is_none())
            })
        };
        let fitting: Vec<(&Mix, &Effects)> = candidates.iter().zip(effects).filter(|(_, it)| fits(it)).collect();
        // If the `expect` fits two changes, it passes neither.
        let only = fitting.first().filter(|_| fitting.len() == 1);
        let owner = fitting.iter().find(|(_, effects)| leaves_no_rest(effects)).or(only).copied();
        for &place in &due {
            let Ok(result) = &mut self.pairs[place].result else { continue };
            let Some(own) = result.kpis.iter_mut().find(|own| own.name == name) else { continue };
            let alone = owner.and_then(|(mix, effects)| Some((mix, effects.get(&place)?.kpi(name)?)));
            let rest = alone.and_then(|(_, alone)| rest(own, alone).filter(|_| alone.is_intended()));
            let Some(expect) = &mut own.expect else { continue };
            (expect.met, expect.rest) = (alone.is_some_and(|(_, alone)| alone.is_intended()) && rest.is_none(), rest);
            alone.into_iter().for_each(|(mix, _)| expect.modules = mix.iter().cloned().collect());
        }
        self.owners.extend(owner.map(|(mix, _)| (name.to_owned(), mix.clone())));
        Ok(())
    }

    /// The owners of intended changes that would pass the gate without the other changes, in these scenarios.
    pub(super) fn innocent_owners(&self, places: &[usize]) -> Result<Mix, StudyError> {
        let together = self.owners.values().flatten().cloned().collect();
        let owners: Vec<Mix> = self.owners.values().cloned().chain([together]).filter(|mix| !mix.is_empty()).collect();
        let passes = |mix: &Mix, result: &Comparison| {
            let is_own = |kpi: &KpiResult| self.owners.get(&kpi.name).is_some_and(|owner| owner.is_subset(mix));
            let holds = |kpi: &KpiResult| kpi.within_tolerance || is_own(kpi) && kpi.is_intended();
            result.kpis.iter().all(|kpi| holds(kpi) && kpi.crossed_bound().is_none())
                && result.tubes.iter().all(|tube| tube.within_tolerance)
        };
        let innocent = owners.iter().zip(self.effects(places, &owners)?).filter(|(mix, effects)| {
            effects.len() == places.len() && effects.values().all(|result| passes(mix, result))
        });
        Ok(innocent.flat_map(|(mix, _)| mix.clone()).collect())
    }

    /// One for each of `mixes`. W0 is tonight's, so that a change outside the files is no part of an effect.
    fn effects(&self, places: &[usize], mixes: &[Mix]) -> Result<Vec<Effects>, StudyError> {
        let (mut planned, mut plans, mut effects) = (Vec::new(), Vec::new(), vec![Effects::new(); mixes.len()]);
        for (at, mix) in mixes.iter().enumerate() {
            for &place in places {
                let (pair, workflow) = (&self.pairs[place], self.workflow);
                let Ok(run) = Run::of(workflow, workflow.scenario(pair.scenario())?, mix) else { continue };
                planned.push((at, place));
                plans.push([Run::clone(&pair.reference.run), run]);
            }
        }
        for ((at, place), pair) in planned.into_iter().zip(Pair::run(self.campaign, &plans, self.workflow)?) {
            effects[at].extend(pair.result.ok().map(|result| (place, result)));
        }
        Ok(effects)
    }
}

/// What the whole change has beyond that of some changes alone, unless the KPI allows it.
fn rest(whole: &KpiResult, alone: &KpiResult) -> Option<f64> {
    Some(whole.gap() - alone.gap()).filter(|rest| !whole.allows(*rest))
}
