//! Starts the runs that the likely culprits' bundles need, so that they go beside the proof and not after it.

use std::collections::BTreeSet;

use super::{concerns_supplier, outputs, with_one_update, write_inputs};
use crate::campaign::Campaign;
use crate::compare::{Comparison, DifferingReplay};
use crate::diagnose::News;
use crate::findings::Effect;
use crate::search::runs_all_alone;
use crate::workflow::Side;

/// A guess is an update that breaks a tolerance on its own. Nothing of it leaves the store.
pub fn run_ahead(news: News, campaign: &Campaign) {
    let News::Alone { workflow, pairs, effects } = news else { return };
    let Some(first) = pairs.iter().find(|pair| pair.is(Comparison::has_discrepancy)) else { return };
    if !runs_all_alone(workflow.groups().len(), pairs.len(), campaign.width()) {
        return;
    }
    let moves = |effect: &&Effect| {
        let results = pairs.iter().flat_map(|pair| &pair.result).filter(|result| result.scenario == effect.scenario);
        let mut kpis = results.flat_map(|result| &result.kpis).zip(&effect.kpi_changes);
        kpis.any(|(kpi, change)| !kpi.allows(*change)) || effect.tube_excesses.iter().any(|excess| *excess > 1.0)
    };
    let likely: BTreeSet<&String> = effects.iter().filter(moves).map(|effect| &effect.update).collect();
    let opening = |module: &String| {
        let pair = first.parts().swap_remove(0);
        // An opening reads only the recording, which can therefore stand in for the replay that is yet to be made.
        let replay =
            DifferingReplay { module: module.clone(), on: Side::Reference, outcome: pair.reference.clone(), pair };
        let workflow = with_one_update(workflow, &replay);
        let (_, alone) = write_inputs(&workflow, &replay, &campaign.store().scratch_file(), campaign).ok()?;
        outputs::opening(&alone, &replay).ok()
    };
    let delivered = likely.into_iter().filter(|name| workflow.module(name).is_ok_and(concerns_supplier));
    campaign.run_ahead(&delivered.filter_map(opening).flatten().collect::<Vec<_>>(), &[]);
}
