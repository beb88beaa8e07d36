//! Each culprit's share of a KPI over time and in each phase, from the runs that the search has made.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::simulator::CampaignSimulator;
use crate::compare::scan::Buildup;
use crate::compare::{Comparison, Pair};
use crate::engine::Mix;
use crate::error::StudyError;
use crate::findings::Timeline;
use crate::search;

/// At how many times the shares are worked out, beside the ends of the phases.
const MOMENTS: usize = 150;
/// Of the scenarios without phases, only the first few with a discrepancy are read again.
const MOST_SCENARIOS: usize = 6;

/// `culprits` are their groups.
pub fn timelines(simulator: &CampaignSimulator, culprits: &[Mix]) -> Result<Vec<Timeline>, StudyError> {
    let scenarios = simulator.context.scenarios.iter().zip(simulator.pairs).enumerate();
    let scenarios =
        scenarios.filter(|(_, (scenario, pair))| !scenario.is_combined() && pair.is(|it| !it.kpis.is_empty()));
    let (phased, others): (Vec<_>, Vec<_>) =
        scenarios.partition(|(_, (scenario, _))| !simulator.context.workflow.phases(&scenario.name).is_empty());
    let excess = |pair: &Pair| pair.result.as_ref().map_or(0.0, Comparison::excess);
    let worst = others.into_iter().filter(|(_, (_, pair))| pair.is(Comparison::has_discrepancy));
    let worst = worst.sorted_by(|a, b| excess(b.1.1).total_cmp(&excess(a.1.1))).take(MOST_SCENARIOS);
    phased.into_iter().chain(worst).map(|(place, _)| of_scenario(simulator, place, culprits)).flatten_ok().collect()
}

fn of_scenario(simulator: &CampaignSimulator, place: usize, culprits: &[Mix]) -> Result<Vec<Timeline>, StudyError> {
    let (scenario, reference) = (simulator.context.scenarios[place], &simulator.pairs[place].reference);
    let all: Mix = culprits.iter().flatten().cloned().collect();
    let runs: Vec<_> = simulator.plain_runs(place).filter(|(mix, _)| mix.is_subset(&all)).collect();
    let start = reference.span()[0];
    let end = runs.iter().map(|(_, it)| it.span()[1]).fold(start, f64::max);
    let even = (0..MOMENTS).map(|at| start + (end - start) * at as f64 / MOMENTS as f64);
    let phases = simulator.context.workflow.phases(&scenario.name);
    let bounds = phases.iter().flat_map(|(_, span)| *span).filter(|time| (start..end).contains(time));
    let times: Vec<f64> = even.chain(bounds).chain([end]).sorted_by(f64::total_cmp).dedup().collect();

    let kpis = simulator.context.workflow.criteria(&scenario.name).kpis;
    let buildup = Buildup::of(reference, &kpis, &times)?;
    let players: Vec<Mix> = culprits.iter().filter(|it| simulator.problem.acts_in(place, it)).cloned().collect();
    let acting: Mix = players.iter().flatten().cloned().collect();
    let runs: BTreeMap<Mix, _> = runs.into_iter().map(|(mix, run)| (mix & &acting, run)).collect();
    let gaps: BTreeMap<&Mix, _> =
        runs.iter().map(|(mix, run)| Ok::<_, StudyError>((mix, buildup.gaps(run)?))).try_collect()?;
    let timeline = |(kpi, name): (usize, String)| {
        let at = |moment: usize| search::shares_of(&players, &|mix| gaps.get(mix)?.get(kpi)?.get(moment).copied()).of;
        let moments: Vec<BTreeMap<String, f64>> = (0..times.len()).map(at).collect();
        // What the runs differ by in their first row belongs to a phase that starts there.
        let so_far = |name: &String, time: f64| {
            let moment = moments.get(times.partition_point(|other| *other < time)).or(moments.last());
            moment.filter(|_| time > start).and_then(|shares| shares.get(name)).copied().unwrap_or(0.0)
        };
        let in_phase =
            |[from, to]: [f64; 2]| all.iter().map(|it| (it.clone(), so_far(it, to) - so_far(it, from))).collect();
        let curve = |name: &String| {
            let absent = if acting.contains(name) { f64::NAN } else { 0.0 };
            moments.iter().map(|shares| shares.get(name).copied().unwrap_or(absent)).collect()
        };
        Timeline {
            scenario: scenario.name.clone(),
            kpi: name,
            times: times.clone(),
            shares: all.iter().map(|name| (name.clone(), curve(name))).collect(),
            phases: phases.iter().map(|(phase, span)| (phase.clone(), in_phase(*span))).collect(),
        }
    };
    Ok(kpis.iter().map(|kpi| kpi.name.clone()).enumerate().map(timeline).collect())
}
