//! What a culprit does differently on the same inputs: the part of the report that its supplier needs.

use itertools::Itertools;

use super::simulator::CampaignSimulator;
use crate::compare::DifferingReplay;
use crate::engine::Mix;
use crate::error::StudyError;
use crate::findings::Answer;
use crate::search::Replay;
use crate::workflow::Side;

/// Replays the culprits among `groups` on W0's inputs, or else on W1's, scenario by scenario until each shows a
/// difference. Stops where the budget does.
pub fn describe(
    answer: &mut Answer,
    mut groups: Vec<Mix>,
    simulator: &CampaignSimulator,
) -> Result<Vec<DifferingReplay>, StudyError> {
    let CampaignSimulator { context, pairs, .. } = *simulator;
    groups.retain(|group| group.iter().all(|name| answer.culprits().contains_key(name)));
    let mut differing = Vec::new();
    let mut scenarios: Vec<usize> = (0..pairs.len()).collect();
    scenarios.sort_by_key(|&scenario| pairs[scenario].is(|result| !result.has_discrepancy()));
    for (version, on) in [(Side::Updated, Side::Reference), (Side::Reference, Side::Updated)] {
        for &scenario in scenarios.iter().filter(|&&scenario| pairs[scenario].outcome(on).failure.is_none()) {
            let plan = |group: &Mix| {
                let run = simulator.plan_replay(&Replay { scenario, group: group.clone(), version, on, short: false });
                Some((group.clone(), run.ok()?))
            };
            let (planned, runs): (Vec<Mix>, Vec<_>) = groups.iter().filter_map(plan).unzip();
            if !context.affords(&runs) {
                return Ok(differing);
            }
            for (group, outcome) in planned.iter().zip(context.campaign.run(&runs)?) {
                let mut shown = Mix::new();
                let parts = pairs[scenario].parts().into_iter().zip(outcome.parts());
                for ((pair, outcome), name) in parts.cartesian_product(group) {
                    let replay = DifferingReplay { module: name.clone(), pair, on, outcome: outcome.clone() };
                    let replayed = replay.compare()?;
                    if let Some(culprit) = answer
                        .culprit_mut(name)
                        .filter(|_| !replayed.behaviour.outputs.is_empty() || replay.outcome.failure.is_some())
                        .filter(|_| shown.insert(name.clone()))
                    {
                        culprit.behaviour = Some(replayed);
                        differing.push(replay);
                        groups.retain(|other| other != group);
                    }
                }
            }
        }
    }
    Ok(differing)
}
