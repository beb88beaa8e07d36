//! Narrows a culprit's update down to the changed parameters, data files and resources that explain its effect.
//!
//! Each of them is a change for the same search that finds the culprits, and a mix of them is the new FMU with the others
//! put back. Replays of the module alone give the search its hints.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use tempfile::TempDir;

use super::case::{Case, PART_OF_EFFECT};
use super::simulator::CampaignSimulator;
use super::{Context, Options, via};
use crate::campaign::{CampaignError, Outcome};
use crate::compare::{Comparison, Pair, difference};
use crate::digest::Digest;
use crate::engine::{Mix, PlanError, Run};
use crate::error::StudyError;
use crate::findings::{Answer, Causes, Findings, Reason};
use crate::fmu::Fmu;
use crate::search::{self, Strategy};
use crate::table::Kind;
use crate::workflow::{Module, Scenario, Version};

/// More causes than this are no answer that anybody can act on.
const MOST_CAUSES: usize = 8;
/// A search that needs more runs than this is finding too many.
const MOST_RUNS: f64 = 80.0;
/// Stands in a mix for the new FMU with nothing else changed. Like the changes' names, it can be no module's.
const CODE: &str = "the code";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    /// By the reference's name.
    Parameter(String),
    File(String),
    /// A file in the FMU.
    Resource(String),
}

type Changes = BTreeSet<Change>;

/// One culprit.
struct Narrowing<'a> {
    context: &'a Context<'a>,
    module: &'a Module,
    /// By their names in a mix.
    changes: BTreeMap<String, Change>,
    cases: &'a [Case<'a>],
    /// For the FMUs with some resources put back.
    folder: TempDir,
}

/// Adds the causes to each culprit of an explained answer, and the outputs that carry its effect.
pub fn narrow(context: &Context, pairs: &[Pair], findings: &mut Findings) -> Result<(), StudyError> {
    let Answer::Explained { culprits, .. } = &mut findings.answer else { return Ok(()) };
    let names: Mix = culprits.keys().cloned().collect();
    let moved = context.scenarios.iter().zip(pairs).filter(|(_, pair)| pair.is(Comparison::has_discrepancy));
    let scenarios: Vec<&Scenario> = moved.map(|(scenario, _)| *scenario).collect();
    let mut explained = Vec::new();
    for (name, culprit) in culprits {
        let Some(module) = context.workflow.updated_modules().find(|module| module.name == *name) else { continue };
        let [old, new] = module.pair().map(|version| version.source.as_fmu());
        let resources = old.zip(new).map(|(old, new)| old.differing_resources(new)).unwrap_or_default();
        let among = |resources| answered(causes(context, module, &names, &scenarios, resources));
        culprit.causes = Some(match among(resources.clone())? {
            Ok(Causes::CannotRun) | Err(Causes::CannotRun) if !resources.is_empty() => {
                // Resources that the new code cannot do without are part of that code.
                among(BTreeSet::new())?.unwrap_or_else(|why| why)
            }
            Ok(causes) | Err(causes) => causes,
        });
        explained.push(module);
    }
    // A budget goes to the causes first.
    for module in explained {
        let via = Case::all(context, module, &names, &scenarios).and_then(|cases| via::find(context, module, &cases));
        findings.modules.entry(module.name.clone()).or_default().via = answered(via)?.unwrap_or_default();
    }
    Ok(())
}

/// Runs that cannot be made end only the narrowing.
fn answered<T>(result: Result<T, StudyError>) -> Result<Result<T, Causes>, StudyError> {
    match result {
        Err(StudyError::Campaign(CampaignError::OverLimit)) => Ok(Err(Causes::OverBudget)),
        Err(StudyError::Plan(_) | StudyError::Failed(_)) => Ok(Err(Causes::CannotRun)),
        other => other.map(Ok),
    }
}

fn causes(
    context: &Context,
    module: &Module,
    culprits: &Mix,
    scenarios: &[&Scenario],
    resources: BTreeSet<String>,
) -> Result<Causes, StudyError> {
    let [old, new] = module.pair();
    let is_settable = |name: &String| new.own_name(name).is_some_and(|own| new.has(&own));
    let parameters = difference::changed_parameters(old, new).into_iter().filter(is_settable).map(Change::Parameter);
    let [before, after] = [old, new].map(|version| version.needs.digests());
    let files = before.keys().chain(after.keys()).filter(|name| before.get(*name) != after.get(*name));
    let all = parameters.chain(files.cloned().map(Change::File)).chain(resources.into_iter().map(Change::Resource));
    let changes: BTreeMap<String, Change> = all.map(|change| (format!("the {change:?}"), change)).collect();
    let among = changes.len();
    if among == 0 {
        return Ok(Causes::Code { among });
    }
    let cases = &Case::all(context, module, culprits, scenarios)?;
    if cases.is_empty() {
        return Ok(Causes::CannotRun);
    }
    let folder =
        TempDir::new().map_err(|error| CampaignError::Broken(format!("cannot make a folder in TMPDIR: {error}")))?;
    let narrowing = Narrowing { context, module, changes, cases, folder };
    let answer = match narrowing.search(&Mix::from([CODE.to_owned()]), &Mix::new(), &[Strategy::OneAtATime])? {
        Answer::Explained { .. } => return Ok(Causes::Code { among }),
        Answer::NoDiscrepancy | Answer::Inconclusive { reason: Reason::WithinScatter, .. } => {
            narrowing.search(&narrowing.all(), &narrowing.hints()?, &[Strategy::Detected, Strategy::Auto])?
        }
        other => other,
    };
    let causes: Vec<&Change> = answer.culprits().keys().filter_map(|name| narrowing.changes.get(name)).collect();
    let is_set = |name: &String| new.own_name(name).is_some_and(|own| new.parameter(&own).is_some());
    let are_in_workflow = causes.iter().all(|cause| match cause {
        Change::Parameter(name) => is_set(name),
        other => matches!(other, Change::File(_)),
    });
    let name = |(Change::Parameter(name) | Change::File(name) | Change::Resource(name)): &Change| name.clone();
    Ok(match answer {
        Answer::Inconclusive { reason: Reason::BudgetSpent, .. } if context.budget().is_some() => Causes::OverBudget,
        Answer::Inconclusive { reason: Reason::Untestable { .. } | Reason::MixFails(_), .. } => Causes::CannotRun,
        _ if (1..=MOST_CAUSES).contains(&causes.len()) => {
            Causes::Proven { causes: causes.into_iter().map(name).collect(), are_in_workflow, among }
        }
        _ => Causes::Spread { among },
    })
}

impl Narrowing<'_> {
    fn all(&self) -> Mix {
        self.changes.keys().cloned().collect()
    }

    /// Explains what lies between the reference version and the new one with the changes `among`.
    fn search(&self, among: &Mix, hints: &Mix, strategies: &[Strategy]) -> Result<Answer, StudyError> {
        let Context { workflow, campaign, options, .. } = *self.context;
        let plan = |case: usize, kept: &Mix| self.plan(&self.cases[case], kept);
        let runs = (0..self.cases.len()).map(|case| plan(case, among)).collect::<Result<Vec<_>, _>>()?;
        let mut pairs = Vec::new();
        for (case, outcome) in self.cases.iter().zip(campaign.run(&runs)?) {
            pairs.push(Pair::judge(workflow, &case.pair.reference, &outcome.succeeded()?)?);
        }
        if pairs.iter().any(|pair| pair.result.is_err()) {
            return Ok(Answer::inconclusive(Reason::MixFails(String::new())));
        }
        let spent = campaign.cost().steps as f64 / self.context.run_steps() as f64;
        let options = &Options { budget: options.budget.or(Some(spent + MOST_RUNS)), ..options.clone() };
        let scenarios: Vec<&Scenario> = self.cases.iter().map(|case| case.scenario).collect();
        let (groups, references) =
            (among.iter().map(|name| Mix::from([name.clone()])).collect(), self.context.references.clone());
        let context = Context { scenarios: &scenarios, options, groups, references, ..*self.context };
        let mut simulator = CampaignSimulator::new(&context, &pairs, hints)?;
        simulator.planner = Some(&plan);
        simulator.problem.unconnected.clear();
        for (kpis, case) in simulator.problem.scenarios.iter_mut().zip(self.cases) {
            kpis.limits.iter_mut().for_each(|limit| *limit *= case.allowed);
        }
        let problem = simulator.problem.clone();
        Ok(search::search(&mut simulator, &problem, strategies, true)?.answer)
    }

    /// The changes that bring the module's own outputs most of the way to the update's.
    fn hints(&self) -> Result<Mix, StudyError> {
        let mut kept = Mix::from([CODE.to_owned()]);
        for case in self.cases {
            let target = self.replay(case, &self.all())?;
            let distance = |kept: &Mix| self.distance(&self.replay(case, kept)?, &target);
            let enough = PART_OF_EFFECT * PART_OF_EFFECT * distance(&Mix::from([CODE.to_owned()]))?;
            while kept.len() <= MOST_CAUSES.min(self.changes.len()) && distance(&kept)? > enough {
                kept.insert(weightiest(&kept, &(&self.all() - &kept), distance)?);
            }
        }
        Ok(kept)
    }

    fn replay(&self, case: &Case, kept: &Mix) -> Result<Outcome, StudyError> {
        let run = self.plan(case, kept)?.only(&[&self.module.name], &case.pair.reference.recorded())?;
        Ok(self.context.campaign.run_one(run)?)
    }

    /// How far two replays lie apart, in the outputs that something reads, each relative to its size.
    fn distance(&self, replay: &Outcome, target: &Outcome) -> Result<f64, StudyError> {
        let workflow = self.context.workflow;
        if replay.failure.is_some() || target.failure.is_some() {
            return Ok(f64::MAX);
        }
        let connected = workflow.modules.iter().flat_map(Module::inputs).map(|input| input.source.clone());
        let mut read: BTreeSet<String> = connected.chain(workflow.watched_columns()).collect();
        read.retain(|column| self.module.reference.outputs.of_column(column).any(|own| own.port.kind != Kind::Text));
        let read: Vec<String> = read.into_iter().collect();
        let mut sum = 0.0;
        for (replay, target) in replay.parts().iter().zip(target.parts()) {
            let [ours, theirs] = [replay.columns(&read)?, target.columns(&read)?];
            let (ours, theirs) = (ours.by_name(), theirs.by_name());
            let relative = |column: &String| {
                let (ours, theirs) = (ours.get(&**column)?.numbers(), theirs.get(&**column)?.numbers());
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

    /// The empty mix has the reference version.
    fn plan(&self, case: &Case, kept: &Mix) -> Result<Run, PlanError> {
        if kept.is_empty() {
            return Run::of(self.context.workflow, case.scenario, &case.others);
        }
        let [stay, undone] = [true, false].map(|stays| {
            self.changes
                .iter()
                .filter(|(name, _)| kept.contains(*name) == stays)
                .map(|(_, change)| change.clone())
                .collect()
        });
        let variant = variant(self.module, &stay, &undone, self.folder.path())
            .map_err(|cause| PlanError::Module { module: self.module.name.clone(), cause })?;
        let mut workflow = self.context.workflow.clone();
        let own = workflow.modules.iter_mut().filter(|module| module.name == self.module.name);
        own.for_each(|module| module.updated = Some(variant.clone()));
        Run::of(&workflow, case.scenario, &(&case.others | &Mix::from([self.module.name.clone()])))
    }
}

/// Of the changes in `rest`, by halving: the one at which `distance` to the update falls most.
fn weightiest(
    kept: &Mix,
    rest: &Mix,
    distance: impl Fn(&Mix) -> Result<f64, StudyError>,
) -> Result<String, StudyError> {
    let rest: Vec<&String> = rest.iter().collect();
    let (mut low, mut high) = ((0, distance(kept)?), (rest.len(), 0.0));
    while high.0 - low.0 > 1 {
        let count = (low.0 + high.0) / 2;
        let middle = (count, distance(&kept.iter().chain(rest[..count].iter().copied()).cloned().collect())?);
        if low.1 - middle.1 >= middle.1 - high.1 { high = middle } else { low = middle }
    }
    Ok(rest[low.0].clone())
}

/// The updated version with some changes undone.
fn variant(module: &Module, kept: &Changes, undone: &Changes, folder: &Path) -> Result<Version, String> {
    let [old, new] = module.pair();
    let (mut parameters, mut needs) = (new.parameters.clone(), new.needs.as_ref().clone());
    let mut resources = BTreeSet::new();
    for change in undone {
        match change {
            Change::Resource(name) => _ = resources.insert(name.as_str()),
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
    // A resource may hold the start values too, and must not put back those that are to stay.
    for change in kept.iter().filter(|_| !resources.is_empty()) {
        if let Change::Parameter(name) = change {
            let own = new.own_name(name).unwrap_or_default();
            new.set(&mut parameters, &own, new.value(&own))?;
        }
    }
    let mut version = Version { parameters, needs: Arc::new(needs), ..new.clone() };
    if let Some((old, new)) = old.source.as_fmu().zip(new.source.as_fmu()).filter(|_| !resources.is_empty()) {
        let path = folder.join(format!("{}.fmu", Digest::of_bytes(format!("{resources:?}").as_bytes()).short()));
        let fmu = if path.exists() { Fmu::open(&path) } else { new.with_files_of(old, &resources, &path) };
        version.source = Arc::new(fmu.map_err(|error| error.to_string())?);
    }
    Ok(version)
}
