//! Accepts or rejects a delivery: one module's new FMU, against the workflow as it is.

mod checks;
mod controls;
mod delivery;
mod experiments;
mod first;
mod results;
mod runs;
mod step_size;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use itertools::Itertools;

pub use checks::{Check, CheckName, CheckResult, Departure, ExperimentFault, Finding, Obstacle, StepEffect};
pub(super) use delivery::with_candidate;
pub use first::accept_first;

use super::Terms;
use super::intended::{self, Judged};
use crate::campaign::Campaign;
use crate::compare::{DifferingReplay, KpiResult, Pair, PlottedSignal, Replayed, difference, plotted_signals};
use crate::digest::Digest;
use crate::engine::{self, Mix};
use crate::error::StudyError;
use crate::findings::{Answer, Cost, FmuFile, Reason, Scatter, Warning};
use crate::fmu::{Fmu, examples};
use crate::os::paths::{is_within, stem};
use crate::workflow::acceptance::Level;
use crate::workflow::{Side, Workflow};
use crate::{bundle, diagnose, release};
use checks::Checklist;
use runs::CandidateRuns;

/// A candidate for a module of a workflow that loads, and that has the module and the scenarios.
pub struct Delivery<'a> {
    pub workflow: Workflow,
    module: &'a str,
    candidate: &'a Path,
    scenarios: &'a [String],
}

/// The result of `adioss accept`.
#[derive(Default)]
pub struct Acceptance {
    pub checks: Vec<Check>,
    /// The checks that the workflow has turned off.
    pub skipped: Vec<CheckName>,
    /// Empty if the candidate could not be run.
    pub pairs: Vec<Pair>,
    pub plotted: Vec<PlottedSignal>,
    /// An RFC 3339 time.
    pub date: String,
    /// None for a first delivery.
    pub workflow: Option<String>,
    pub module: String,
    pub owner: Option<String>,
    pub reference: Option<FmuFile>,
    pub candidate: Option<FmuFile>,
    /// What differs on the outside.
    pub changes: Vec<String>,
    /// The scenarios on whose recorded inputs the candidate departs from the reference.
    pub replays: Vec<Replayed>,
    /// By scenario, where it has been measured.
    pub scatter: BTreeMap<String, Scatter>,
    /// Why the moved results, which are all that stands against the delivery, may not be its doing.
    pub doubt: Option<Reason>,
    pub bundle: Option<String>,
    pub cost: Cost,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Accepted,
    Rejected,
    Inconclusive,
}

impl Acceptance {
    fn new(candidate: &Path, digest: Option<Digest>) -> Self {
        let (date, module) = (super::history::date(chrono::Utc::now()), stem(candidate));
        Self { date, module, candidate: digest.map(|digest| FmuFile::new(candidate, digest)), ..Self::default() }
    }

    /// A control that fails may have met a passing disturbance, so the next command makes it anew.
    fn conclude(&mut self, checklist: &Checklist, campaign: &Campaign) -> Result<(), StudyError> {
        (self.checks, self.skipped) = (checklist.checks(), checklist.skipped());
        let controls = [CheckName::Repeatability, CheckName::Instances, CheckName::StateSaving];
        if self.checks.iter().any(|check| controls.contains(&check.name) && check.was_made() && check.objects()) {
            campaign.distrust_stored_runs()?;
        }
        Ok(())
    }

    /// Whether nothing stands against the delivery but KPIs and tubes that have moved.
    fn has_only_moved(&self) -> bool {
        let is_moved = |kpi: &KpiResult| kpi.broken_requirement().is_none() || kpi.crossed_bound().is_some();
        let mut rejecting = self.checks.iter().filter(|check| check.rejects());
        !self.is_accepted()
            && rejecting.all(|check| matches!(check.name, CheckName::Kpis | CheckName::Signals))
            && self.pairs.iter().all(|pair| pair.is(|result| result.kpis.iter().all(is_moved)))
    }

    pub fn decision(&self) -> Decision {
        match self.doubt {
            Some(_) => Decision::Inconclusive,
            None if self.is_accepted() => Decision::Accepted,
            None => Decision::Rejected,
        }
    }

    pub fn is_accepted(&self) -> bool {
        !self.checks.iter().any(Check::rejects)
    }
}

impl<'a> Delivery<'a> {
    /// Refuses the user's mistakes. Whatever is wrong with the candidate is the supplier's, and a rejection.
    pub fn new(
        workflow: &Path,
        module: &'a str,
        candidate: &'a Path,
        scenarios: &'a [String],
    ) -> Result<Self, StudyError> {
        let workflow = release::load_without_updates(workflow)?;
        intended::check_expectations(&workflow)?;
        let reference = workflow.module(module)?.reference.source.path();
        if reference == candidate || is_within(candidate, reference) && reference.is_file() {
            return Err(StudyError::Usage(format!(
                "the candidate is {}, the file that {module} already uses, and would be compared with itself. If the \
                 delivery was copied over the old file, put that back, or use `adioss regress`",
                reference.display()
            )));
        }
        if delivery::is_map(&workflow.document, module, candidate) {
            return Err(StudyError::Usage(format!(
                "the checks of `accept` are for FMUs; give {module} the new map as `update: {{map: FILE}}`, and use \
                 `adioss diagnose`"
            )));
        }
        workflow.select(scenarios)?;
        if workflow.document.accept.replay != Level::Reject {
            diagnose::check_criteria(&workflow)?;
        }
        check_readable(candidate).map(|()| Self { workflow, module, candidate, scenarios })
    }
}

/// A file that is not there is the user's mistake, and no fault of the delivery.
pub fn check_readable(candidate: &Path) -> Result<(), StudyError> {
    let unreadable = match examples::name_in(candidate) {
        Some(_) => Fmu::open(candidate).err().map(|error| error.problem.to_string()),
        None => std::fs::File::open(candidate).err().map(|error| error.to_string()),
    };
    unreadable.map_or(Ok(()), |cause| {
        Err(StudyError::Usage(format!("cannot read the candidate {}: {cause}", candidate.display())))
    })
}

/// Makes the checks, and unless all of them pass, writes a bundle for the supplier into `out`.
pub fn accept(
    delivery: &Delivery,
    campaign: &Campaign,
    terms: Terms,
    out: Option<&Path>,
) -> Result<Acceptance, StudyError> {
    let reference = delivery.workflow.module(delivery.module)?;
    let mut checklist = Checklist::of(&delivery.workflow);
    let updated = delivery::examine(&delivery.workflow, reference, delivery.candidate, &mut checklist)?;
    let workflow = updated.as_ref().unwrap_or(&delivery.workflow);
    let digest = workflow.module(delivery.module)?.updated.as_ref().map(|candidate| candidate.source.digest());
    let digest = digest.or_else(|| Digest::of_file(delivery.candidate).ok());
    let mut acceptance = Acceptance {
        workflow: Some(workflow.path.display().to_string()),
        module: reference.name.clone(),
        owner: reference.owner.clone(),
        reference: Some(FmuFile::new(reference.reference.source.path(), reference.reference.source.digest())),
        ..Acceptance::new(delivery.candidate, digest)
    };
    let (mut judged, mut replay) = (None, None);
    if let Some(workflow) = &updated {
        workflow.check_clocks()?;
        let scenarios = workflow.select(delivery.scenarios)?;
        terms.limit(campaign, &engine::reference_runs(workflow, &scenarios)?)?;
        let pairs = Pair::run(campaign, &Pair::plan(workflow, &scenarios, &workflow.all_changes())?, workflow)?;
        let judged = judged.insert(terms.judge(workflow, campaign, pairs)?);
        replay = simulate(delivery, judged, &mut acceptance, &mut checklist)?;
    }
    acceptance.conclude(&checklist, campaign)?;
    if let Some(judged) = judged.filter(|_| acceptance.has_only_moved()) {
        let findings = judged.explain(terms)?.findings;
        acceptance.scatter = findings.scatter;
        if let Answer::Inconclusive { reason, .. } = findings.answer {
            acceptance.doubt = Some(reason).filter(|reason| reason.is_scatter() || reason.is_budget());
        }
    }

    let replay = replay.filter(|_| acceptance.doubt.is_none() && acceptance.checks.iter().any(Check::objects));
    if let Some(out) = out {
        acceptance.bundle =
            bundle::replace(workflow, &replay, campaign, out, &mut acceptance.warnings)?.into_values().next();
    }
    acceptance.warnings.splice(..0, Warning::relayed(&[workflow.warnings.clone(), campaign.warnings()].concat()));
    acceptance.cost = Cost::so_far(campaign, workflow, &workflow.select(delivery.scenarios)?)?;
    Ok(acceptance)
}

/// Makes the checks that need runs. Gives the replay that a bundle would show.
fn simulate(
    delivery: &Delivery,
    judged: &Judged,
    acceptance: &mut Acceptance,
    checklist: &mut Checklist,
) -> Result<Option<DifferingReplay>, StudyError> {
    let Judged { workflow, campaign, .. } = *judged;
    let module = workflow.module(delivery.module)?;
    let runs = CandidateRuns::replay(judged, module)?;
    let finished = SystemTime::now();
    checklist.enter(CheckName::Simulation, results::simulation(&runs));
    let (replays, best_replay) = results::replay(&runs, checklist)?;
    results::closed_loop(&runs, checklist);
    controls::make(&runs, finished, checklist)?;
    experiments::make(workflow, module, campaign, checklist)?;

    let Acceptance { pairs, warnings, .. } = acceptance;
    pairs.extend(runs.pairs().cloned());
    warnings.extend(Warning::tubes_cut_short(workflow, pairs));
    if module.pair().map(|version| (version.source.digest(), version.needs.digests())).iter().all_equal() {
        warnings.push(Warning::CandidateIsReference(module.reference.source.path().to_owned()));
    }
    let update = workflow.document.modules.get(&module.name).and_then(|entry| entry.update.as_ref());
    let applied: Vec<String> =
        update.iter().flat_map(|it| it.parameters.keys().chain(it.files.0.keys())).cloned().collect();
    if !applied.is_empty() {
        warnings.push(Warning::UpdateApplied(applied));
    }
    let companions = &runs.group - &Mix::from([module.name.clone()]);
    if !companions.is_empty() {
        warnings.push(Warning::Companions(companions));
    } else if checklist.has_passed(CheckName::Replay) && pairs.iter().any(|pair| pair.is(|result| !result.holds())) {
        warnings.push(Warning::MovedWithoutDifference);
    }
    acceptance.plotted = plotted_signals(workflow, pairs, &replays.iter().collect::<Vec<_>>())?;
    acceptance.changes = difference::changes(&module.reference, module.version(Side::Updated));
    acceptance.replays = replays;
    Ok(best_replay)
}
