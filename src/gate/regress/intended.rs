//! Holds each `expect` to its modules: it passes the change that they make on their own, and no other.

use std::collections::BTreeMap;

use super::pairs::{Gate, Tonight};
use crate::compare::{Comparison, KpiResult, Pair};
use crate::engine::{Mix, Run};
use crate::error::StudyError;

/// By the place of a scenario among tonight's: a mix against tonight's W0. One that does not run is left out.
type Effects = BTreeMap<usize, Comparison>;

impl Gate<'_> {
    /// Decides whether each `expect` is met, and notes the updates that do nothing but what was intended.
    pub fn settle_expectations(&self, tonight: &mut Tonight) -> Result<(), StudyError> {
        // No run shows a module's update apart from new connections into it.
        let updates = &self.changes.updated - &self.changes.structure.rewired;
        for kpi in &self.approved.workflow.kpis {
            let Some(expect) = &kpi.expect else { continue };
            let named: Mix = expect.modules.iter().filter(|name| updates.contains(*name)).cloned().collect();
            // Where others were updated too, they may have cancelled the intended change.
            let may_be_hidden = !named.is_empty() && named != self.changes.all();
            let name = &kpi.name;
            let is_due = |pair: &Pair| {
                pair.is(|result| result.kpi(name).is_some_and(|it| may_be_hidden || !it.within_tolerance))
            };
            let due: Vec<usize> = (0..tonight.pairs.len()).filter(|&place| is_due(&tonight.pairs[place])).collect();
            let candidates: Vec<Mix> = match expect.modules.is_empty() {
                true => updates.iter().map(|name| Mix::from([name.clone()])).collect(),
                false => Some(named).filter(|named| !named.is_empty()).into_iter().collect(),
            };
            let effects = self.effects(tonight, &due, &candidates)?;
            let own = |place: usize| tonight.pairs[place].result.as_ref().ok()?.kpi(name);
            let fits = |effects: &Effects| {
                let kpis = || effects.values().filter_map(|result| result.kpi(name));
                effects.len() == due.len() && kpis().any(KpiResult::is_intended)
            };
            let leaves_no_rest = |effects: &Effects| {
                effects.iter().all(|(&place, result)| {
                    own(place).zip(result.kpi(name)).is_some_and(|(own, alone)| rest(own, alone).is_none())
                })
            };
            let fitting: Vec<(&Mix, &Effects)> =
                candidates.iter().zip(&effects).filter(|(_, effects)| fits(effects)).collect();
            // Of two modules that could each be meant, neither is spared.
            let only = fitting.first().filter(|_| fitting.len() == 1);
            let owner = fitting.iter().find(|(_, effects)| leaves_no_rest(effects)).or(only).copied();
            for &place in &due {
                let Ok(result) = &mut tonight.pairs[place].result else { continue };
                let Some(own) = result.kpis.iter_mut().find(|own| own.name == *name) else { continue };
                let alone = owner.and_then(|(mix, effects)| Some((mix, effects.get(&place)?.kpi(name)?)));
                let rest = alone.and_then(|(_, alone)| rest(own, alone).filter(|_| alone.is_intended()));
                let Some(expect) = &mut own.expect else { continue };
                (expect.met, expect.rest) =
                    (alone.is_some_and(|(_, alone)| alone.is_intended()) && rest.is_none(), rest);
                alone.into_iter().for_each(|(mix, _)| expect.modules = mix.iter().cloned().collect());
            }
            tonight.owners.extend(owner.map(|(mix, _)| (name.clone(), mix.clone())));
        }
        Ok(())
    }

    /// The owners of intended changes that would pass the gate without the other updates, in these scenarios.
    pub fn innocent_owners(&self, tonight: &Tonight, places: &[usize]) -> Result<Mix, StudyError> {
        let together = tonight.owners.values().flatten().cloned().collect();
        let owners: Vec<Mix> =
            tonight.owners.values().cloned().chain([together]).filter(|mix| !mix.is_empty()).collect();
        let passes =
            |mix: &Mix, result: &Comparison| {
                let is_own = |kpi: &KpiResult| tonight.owners.get(&kpi.name).is_some_and(|owner| owner.is_subset(mix));
                result.kpis.iter().all(|kpi| {
                    (kpi.within_tolerance || is_own(kpi) && kpi.is_intended()) && kpi.crossed_bound().is_none()
                }) && result.tubes.iter().all(|tube| tube.within_tolerance)
            };
        let effects = self.effects(tonight, places, &owners)?;
        let innocent = owners.iter().zip(effects).filter(|(mix, effects)| {
            effects.len() == places.len() && effects.values().all(|result| passes(mix, result))
        });
        Ok(innocent.flat_map(|(mix, _)| mix.clone()).collect())
    }

    /// One for each of `mixes`. W0 is tonight's, so that a change outside the files is no part of an effect.
    fn effects(&self, tonight: &Tonight, places: &[usize], mixes: &[Mix]) -> Result<Vec<Effects>, StudyError> {
        let (workflow, mut effects) = (&self.changes.workflow, vec![Effects::new(); mixes.len()]);
        let (mut planned, mut runs) = (Vec::new(), Vec::new());
        for &place in places.iter().filter(|_| !mixes.is_empty()) {
            let scenario = workflow.scenario(tonight.pairs[place].scenario())?;
            for (at, run) in
                mixes.iter().enumerate().filter_map(|(at, mix)| Some((at, Run::of(workflow, scenario, mix).ok()?)))
            {
                planned.push((at, place));
                runs.push(run);
            }
        }
        let references: Vec<Run> =
            planned.iter().map(|&(_, place)| Run::clone(&tonight.pairs[place].reference.run)).collect();
        let references = self.campaign.run_checked(&references)?;
        for (((at, place), reference), outcome) in planned.into_iter().zip(references).zip(self.campaign.run(&runs)?) {
            effects[at].extend(Pair::judge(workflow, &reference, &outcome)?.result.ok().map(|result| (place, result)));
        }
        Ok(effects)
    }
}

/// What tonight's change has beyond that of some modules alone, unless that is within tolerance.
fn rest(tonight: &KpiResult, alone: &KpiResult) -> Option<f64> {
    Some(tonight.gap() - alone.gap()).filter(|rest| rest.abs() > tonight.limit)
}
