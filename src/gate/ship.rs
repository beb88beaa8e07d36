//! Finds the most changes that pass together, and writes the workflow that has them.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::intended::{self, Judged};
use crate::campaign::{Campaign, CampaignError};
use crate::compare::{KpiResult, Pair, kpi_values};
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::findings::{Answer, Findings, NotShipped, Shipment, Warning};
use crate::release::{Releases, ShipFile};
use crate::workflow::Workflow;

/// The sets of up to this many groups of culprits are all weighed by their shares.
const MOST_WEIGHED: usize = 14;
/// For each such group, this many of the sets that the shares speak for are run.
const TRIES_FOR_EACH: usize = 3;
/// How far the written workflow's KPIs may lie from those of its mix, in tolerances.
const ROUNDING: f64 = 1e-6;

/// Whether W1 of a workflow passes.
type Passes<'a> = dyn Fn(&Workflow) -> Result<bool, StudyError> + 'a;

/// After a diagnosis, which has no approved values.
pub fn ship_diagnosed(
    releases: &Releases,
    scenarios: &[String],
    campaign: &Campaign,
    file: &ShipFile,
    findings: &mut Findings,
) -> Result<(), StudyError> {
    let passes = |workflow: &Workflow| {
        let mut workflow = workflow.clone();
        intended::drop_spent(&mut workflow);
        Ok(Judged::run(&workflow, scenarios, campaign)?.passes())
    };
    ship(releases, scenarios, campaign, file, &passes, findings)
}

/// Notes in `findings` what it has written, or why it has written nothing.
pub(super) fn ship(
    releases: &Releases,
    scenarios: &[String],
    campaign: &Campaign,
    file: &ShipFile,
    passes: &Passes,
    findings: &mut Findings,
) -> Result<(), StudyError> {
    let mut trials = Trials { workflow: &releases.workflow, scenarios, campaign, passes, failed: BTreeSet::new() };
    if !releases.unreferenced.is_empty() {
        findings.warnings.push(Warning::NotShipped(NotShipped::NoReference));
        return Ok(());
    }
    let most = trials.most_that_pass(findings);
    if let Err(error @ StudyError::Campaign(CampaignError::OverLimit)) = &most {
        findings.warnings.push(Warning::NotShipped(NotShipped::Unwritable(error.to_string())));
        return Ok(());
    }
    let Some(take) = most? else {
        findings.warnings.push(Warning::NotShipped(NotShipped::NothingPasses));
        return Ok(());
    };
    let is_proven = releases.write(&take, file).and_then(|written| trials.gives_results_of(&written, &take));
    if !matches!(is_proven, Ok(true)) {
        _ = std::fs::remove_file(file.path);
        findings.warnings.push(Warning::NotShipped(match is_proven {
            Err(error) if error.is_interrupt() || error.is_machine_fault() => return Err(error),
            Err(error) => NotShipped::Unwritable(error.to_string()),
            Ok(_) => NotShipped::OtherResults,
        }));
        return Ok(());
    }
    let hold = &releases.workflow.all_changes() - &take;
    findings.ship = Some(Shipment { take, hold, file: file.path.display().to_string() });
    Ok(())
}

struct Trials<'a> {
    workflow: &'a Workflow,
    scenarios: &'a [String],
    campaign: &'a Campaign,
    passes: &'a Passes<'a>,
    failed: BTreeSet<Mix>,
}

impl Trials<'_> {
    /// A mix that passes, and to which no further group can be added.
    fn most_that_pass(&mut self, findings: &Findings) -> Result<Option<Mix>, StudyError> {
        let (all, groups) = (self.workflow.all_changes(), self.workflow.groups());
        let is_accused = |group: &&Mix| group.iter().any(|name| findings.answer.culprits().contains_key(name));
        let accused: Vec<&Mix> = groups.iter().filter(is_accused).collect();
        let held = accused.iter().copied().take(MOST_WEIGHED).powerset().filter(|_| accused.len() <= MOST_WEIGHED);
        let held = held.map(|groups| groups.into_iter().flatten().cloned().collect::<Mix>());
        let weighed = held.filter_map(|held| Some((expected_excess(findings, &held)?, held)));
        let ranked = weighed.sorted_by(|a, b| a.1.len().cmp(&b.1.len()).then(a.0.total_cmp(&b.0)));
        let likely = ranked.map(|(_, held)| &all - &held).take(TRIES_FOR_EACH * accused.len());
        let without_culprits = &all - &accused.iter().copied().flatten().cloned().collect();

        let mut found = None;
        for mix in [all.clone()].into_iter().chain(likely).chain([without_culprits, Mix::new()]) {
            if self.passes(&mix)? {
                found = Some(mix);
                break;
            }
        }
        let Some(mut take) = found else { return Ok(None) };
        loop {
            let larger: Vec<Mix> = groups.iter().filter(|it| it.is_disjoint(&take)).map(|it| &take | it).collect();
            let Some(larger) = self.first_that_passes(larger)? else { return Ok(Some(take)) };
            take = larger;
        }
    }

    /// Runs the mixes in one round, and gives the largest that passes.
    fn first_that_passes(&mut self, mut mixes: Vec<Mix>) -> Result<Option<Mix>, StudyError> {
        mixes.retain(|mix| !self.failed.contains(mix));
        mixes.sort_by_key(|mix| std::cmp::Reverse(mix.len()));
        let scenarios = self.workflow.select(self.scenarios)?;
        let runs = mixes.iter().cartesian_product(scenarios).flat_map(|(mix, it)| Run::of(self.workflow, it, mix));
        self.campaign.run_checked(&runs.collect::<Vec<_>>())?;
        for mix in mixes {
            if self.passes(&mix)? {
                return Ok(Some(mix));
            }
        }
        Ok(None)
    }

    fn passes(&mut self, mix: &Mix) -> Result<bool, StudyError> {
        let passes = !self.failed.contains(mix)
            && match (self.passes)(&self.workflow.settled(&Mix::new(), mix)) {
                Err(StudyError::Plan(_)) => false,
                other => other?,
            };
        self.failed.extend((!passes).then(|| mix.clone()));
        Ok(passes)
    }

    /// Whether a plain run of `written` gives the KPIs and curves of `mix`.
    fn gives_results_of(&self, written: &Workflow, mix: &Mix) -> Result<bool, StudyError> {
        let plan = |scenario: &&crate::workflow::Scenario| -> Result<[Run; 2], StudyError> {
            Ok([
                Run::of(self.workflow, scenario, mix)?,
                Run::of(written, written.scenario(&scenario.name)?, &Mix::new())?,
            ])
        };
        let plans: Vec<[Run; 2]> = self.workflow.select(self.scenarios)?.iter().map(plan).try_collect()?;
        for [mixed, plain] in self.campaign.run_checked(plans.as_flattened())?.as_chunks().0 {
            if mixed.key == plain.key {
                continue;
            }
            let (Ok(pair), None) = (Pair::judge(self.workflow, mixed, mixed)?.result, &plain.failure) else {
                return Ok(false);
            };
            let values = kpi_values(written, plain)?.unwrap_or_default();
            let agrees = |(kpi, value): (&KpiResult, &f64)| (kpi.updated - value).abs() <= ROUNDING * kpi.limit;
            let curves = |workflow: &Workflow, run: &crate::campaign::Outcome| -> Result<Vec<Vec<f64>>, StudyError> {
                let tubes = workflow.criteria(&run.run.scenario).signals;
                tubes
                    .iter()
                    .map(|it| Ok(run.columns(&[&it.column])?.numbers(&it.column).unwrap_or_default().to_vec()))
                    .collect()
            };
            if values.len() != pair.kpis.len()
                || !pair.kpis.iter().zip(&values).all(agrees)
                || curves(self.workflow, mixed)? != curves(written, plain)?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// By the shares, the largest change of a KPI without the `held` culprits, in tolerances. `None` if that must fail,
/// even with all the room that their effects alone leave to their shares.
fn expected_excess(findings: &Findings, held: &Mix) -> Option<f64> {
    let Answer::Explained { shares, .. } = &findings.answer else { return Some(0.0) };
    let mut largest = 0.0_f64;
    for comparison in &findings.comparisons {
        let alone = || findings.effects.iter().filter(|effect| effect.scenario == comparison.scenario);
        let shares = shares.get(&comparison.scenario).into_iter().flatten();
        for (at, (kpi, shares)) in
            comparison.kpis.iter().zip(shares).enumerate().filter(|(_, it)| it.0.expect.is_none())
        {
            let gap = kpi.gap() - held.iter().filter_map(|name| shares.of.get(name)).sum::<f64>();
            let room: f64 =
                alone().filter_map(|it| Some((it.kpi_changes[at] - shares.of.get(&it.update)?).abs())).sum();
            if !kpi.allows(gap - gap.clamp(-room, room)) {
                return None;
            }
            largest = largest.max(if kpi.allows(gap) { 0.0 } else { gap.abs() / kpi.limit });
        }
        let taken = alone().filter(|effect| !held.contains(&effect.update));
        largest = taken.flat_map(|effect| &effect.tube_excesses).copied().fold(largest, f64::max);
    }
    Some(largest)
}
