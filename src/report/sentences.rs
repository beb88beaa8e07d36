//! Warnings, reasons and evidence in words. Each is a sentence without a full stop.

use std::fmt;

use indexmap::IndexSet;
use itertools::Itertools;

use super::Block;
use crate::diagnose::{ExpectedCost, ExpectedTime};
use crate::engine::Mix;
use crate::findings::{self, Answer, Causes, Culprit, Edit, Evidence, NoDetection, Reason, UnitHandling, Warning};
use crate::words::{count, duration, list, significant};
use crate::workflow::Side;

pub const UNEXERCISED: &str = "it has changed, but no scenario exercised the change: both versions give the same outputs \
                               on all that it received";

/// Each sentence once.
pub fn warnings(warnings: &[Warning]) -> Vec<String> {
    warnings.iter().map(warning).collect::<IndexSet<_>>().into_iter().collect()
}

/// A gate's warnings: a block for its answer with those that qualify it, and the others.
pub fn split_for_gate(all: &[Warning]) -> (Vec<Block>, Vec<String>) {
    let (qualifying, others): (Vec<Warning>, Vec<Warning>) = all.iter().cloned().partition(Warning::qualifies_a_pass);
    let lines: Vec<String> = warnings(&qualifying).iter().map(|line| format!("{line}.")).collect();
    (if lines.is_empty() { Vec::new() } else { vec!["Mind that:".into(), Block::List(lines)] }, warnings(&others))
}

fn warning(warning: &Warning) -> String {
    use Warning::*;
    match warning {
        Relayed(text) => text.clone(),
        SmallNoise { modules, excess } => format!("{}, which is too little to matter", noise(modules, *excess)),
        JointShare(group) => {
            format!("{} run only together, so their joint share is split evenly between them", list(group))
        }
        DetectorsLeftOut(why) => format!("the detectors were left out: {}", no_detection(why)),
        HandoverReplaced { error, by } => format!("{error}; `{by}` takes its place"),
        RollbackFailed { module, error } => format!("{module} failed its control: {error}; the replay is per module"),
        ReplayEqualsRun { replay, switched } => format!(
            "{replay} equals {switched} in every cell: either no update changes anything, or it is a copy and no replay"
        ),
        NoBundle { module, error } => format!("there is no bundle for {module}: {error}"),
        UpdatesSetAside => {
            "the `update` keys are set aside: each module has its own `fmu` and `parameters`"
                .into()
        }
        NoCriteria => "the workflow has no `kpis` and no `signals`; `adioss regress` needs at least one".into(),
        ExpectSpent(kpis) => format!("the `expect` of {} has been approved, and passes nothing more; remove it", list(kpis)),
        RequirementBroken(kpi) => {
            let (key, bound) = kpi.broken_requirement().unwrap_or_default();
            let broken = format!("{} its `{key}` of {bound}", if key == "min" { "below" } else { "above" });
            format!("{} is {} in {}, {broken}, so `adioss regress` will fail", kpi.name, kpi.updated, kpi.scenario)
        }
        ApprovedUnrun(names) => {
            format!("these files now count as approved in {} too, though that was not run", list(names))
        }
        LimitsInOldUnit { column, units: [then, now], readers } => format!(
            "`{column}` was in {then} and is now in {now}, but nothing has changed in {}; rewrite that for {now}",
            list(readers)
        ),
        Updated(modules) => format!("changed since the baseline: {}", list(modules)),
        Changed(change) => format!("{} has changed since the baseline: {}", change.name, change.details.join("; ")),
        NotApproved(changes) => format!("not approved, so `adioss regress` still holds them to the baseline: {}", list(changes)),
        NotInRevision { revision, files } => format!(
            "the revision {revision} does not have {}, so the disk's stands in, and a change of it cannot show",
            list(files)
        ),
        NotShipped(why) => format!("--ship has written no workflow: {}", not_shipped(why)),
        SeriesOrdered => "the deliveries were given in another order, and are taken in that of their versions".into(),
        SeriesAsGiven => "the names of the deliveries do not tell their versions' order, so they are taken as given, oldest first".into(),
        UnitChanged { variable, units, handling } => {
            format!("`{variable}` was approved in {} and is now in {}{}", units[0], units[1], unit_handling(handling))
        }
        Drifted(scenario) => format!("the approved files no longer give the approved values in {scenario}"),
        OlderEngine => {
            "the baseline is from an earlier adioss, whose FMI calls have since been corrected. If the approved workflow \
             ran then, fix the cause in today's workflow, and approve that with `adioss baseline`"
                .into()
        }
        ScenarioNew(name) => {
            format!("the scenario {name} is not in the baseline; both sides run today's, and no approved value applies")
        }
        NoEarlierResult { scenario, criteria } => format!(
            "the store has no earlier result of {scenario}, so a change outside the files would not show in {}",
            list(criteria)
        ),
        Dropped { scenarios, kpis, tubes } => {
            let kinds = [("the scenario", scenarios), ("the KPI", kpis), ("the tube of", tubes)];
            let all = kinds.iter().flat_map(|(kind, names)| names.iter().map(move |name| format!("{kind} {name}")));
            format!("approved, but no longer in the workflow: {}", list(all))
        }
        Laxer(criteria) => format!("laxer than approved: the limits of {}", list(criteria)),
        Edited(Edit { is_tube, name, keys }) => {
            let subject = format!("{} {name}", if *is_tube { "the tube of" } else { "the KPI" });
            let keys: Vec<String> = keys.iter().map(|(key, [then, now])| format!("`{key}` from {then} to {now}")).collect();
            if keys.is_empty() { format!("{subject} is new since the approval") } else { format!("{subject} was edited since the approval: {}", list(keys)) }
        }
        Renamed(names) => format!("compared under a new name: {}", list(names.iter().map(|(old, new)| format!("{old} as {new}")))),
        ReferenceHasIntended(modules) => {
            format!("the shares and the runs of the proof start from the approved workflow with {} updated, as intended", list(modules))
        }
        NoReference(criteria) => no_reference(criteria),
        HistoryNotUpdated(error) => format!("the history was not updated: {error}"),
        CandidateIsReference(file) => format!(
            "the candidate has the same bytes as the reference, {}. If the delivery was copied over that, put the old \
             file back, or use `adioss regress`",
            file.display()
        ),
        FailsOnMovingInputs(failure) => format!("when its inputs were moved, {}; so it was checked at their start values only", failure.as_clause()),
        UpdateApplied(names) => format!("the results include the change of {} under the module's `update`, which is not the supplier's", list(names)),
        TubesCutShort { scenario, ends: [new, old] } => format!("{scenario} now ends at {new} s and not at {old} s, so its signals were compared only until then"),
        Companions(modules) => format!("as `with` asks, the results include the update of {}", list(modules)),
        MovedWithoutDifference => {
            "the results moved though the candidate gives the reference's outputs on the same inputs; before blaming \
             its supplier, see whether another module does not repeat itself, or a tolerance is as tight as rounding"
                .into()
        }
        FewerSamplesThan(enough) => {
            format!("with fewer than {enough} samples, the indices and their intervals are rough; raise `samples`")
        }
        SamplesLost { scenario, lost, samples, too_few_left } => {
            let effect = match too_few_left {
                true => "which leaves too few for any index",
                false => "so the indices describe only the rest, and may be biased",
            };
            format!("in scenario {scenario}, {lost} of {} had a failed run, {effect}", count(*samples, "sample"))
        }
    }
}

pub fn reason(reason: &Reason) -> String {
    use Reason::*;
    let further = "`--method auto` searches further";
    match reason {
        BudgetBelowPairs(runs) => {
            format!("the budget does not cover W0 and W1, which cost {} runs", significant(*runs, 3))
        }
        BudgetBelowRepeats => {
            "W0 or W1 failed, was not as stored or lasted long, and the budget does not cover that".into()
        }
        BudgetSpent => "the budget ran out before the proof was complete".into(),
        BudgetSpentBeforeNoise(modules) => {
            format!("{}, and the budget ran out before its scatter was measured", unrepeatable(modules))
        }
        Noise { modules, excess } => format!(
            "{}, so no difference can be put down to an update; ask for a fixed seed, or widen the tolerances",
            noise(modules, *excess)
        ),
        WithinScatter => {
            "the tolerance is below the system's scatter, and no update has an effect that holds in slightly \
             perturbed runs"
                .into()
        }
        Untestable { updates, failure } => format!(
            "the effect of {} could not be tested for scatter: {}",
            list(updates),
            failure
                .as_ref()
                .map_or("even the slightest perturbation changes the results by far more".into(), |error| {
                    format!("the runs that would test it fail ({error})")
                })
        ),
        Erratic(error) => format!("one and the same run failed once and succeeded once: {error}"),
        MixFails(error) => error.clone(),
        NoSuspects => format!("the chosen method found no update that accounts for the gap; {further}"),
        ProofFailed { suspects, side, excess } => {
            let run = match side {
                Side::Updated => format!("W0 with {} updated misses W1", list(suspects)),
                Side::Reference => format!("W1 with {} reverted misses W0", list(suspects)),
            };
            format!("the suspects do not explain the gap: {run} by {}; {further}", times_tolerance(*excess))
        }
        NoDetection(why) => format!("{}; `--method auto` can do without it", no_detection(why)),
        OutsideChange(origins) => {
            let place = match origins.is_empty() {
                true => "The store has no earlier table that could show where".to_owned(),
                false => format!("It shows first in the outputs of {}", list(origins)),
            };
            format!(
                "the same files give other results than before: something outside them has changed, or a module does \
                 not repeat itself. {place}"
            )
        }
        EngineCorrected { scenarios, has_other_changes } => format!(
            "the baseline is from an earlier adioss, and its corrected units or corrected FMI calls have changed the values in {}. No \
             module is blamed. Check the new values, and approve them again with `adioss baseline`{}",
            list(scenarios),
            if *has_other_changes {
                ". First put the approved files back, or that approves today's changes unseen"
            } else {
                ""
            }
        ),
        ApprovedValuesDrifted => {
            "the change from the approved values is partly one that the approved files give too".into()
        }
        ScenarioNotKept(scenarios) => format!(
            "the scenario {} is not the approved one, and the approved table is in neither the store nor the \
             repository's history, so its part cannot be told from that of any other change",
            list(scenarios)
        ),
        NoApprovedCurves(scenarios) => format!(
            "the baseline is from an earlier adioss, and nothing shows that the approved files still give the approved \
             curves in {}; check them, and approve once more with `adioss baseline`",
            list(scenarios)
        ),
        DiagnosisFailed(error) => format!("the diagnosis could not be made: {error}"),
        NoReference(criteria) => no_reference(criteria),
    }
}

/// With `intended`, a gate has let some KPI change as its `expect` says.
pub fn evidence(evidence: &Evidence, answer: &Answer, intended: bool) -> Option<String> {
    let differs = |but: &str| format!("it behaves differently, but {but}");
    Some(match evidence {
        Evidence::None | Evidence::Unchanged | Evidence::SameRuns => return None,
        Evidence::SameInReplays => "both versions give the same outputs on all that it received in W0 and W1".into(),
        Evidence::Intended => "on its own it makes the intended change, and moves nothing else".into(),
        Evidence::Unconnected => differs("no connection leads from it to a KPI or a tube"),
        Evidence::Tolerated | Evidence::ToleratedTogether => {
            let but = if matches!(answer, Answer::NoDiscrepancy) { "" } else { " but the culprits" };
            let or = if intended { " or make the intended change" } else { "" };
            let alone = if *evidence == Evidence::Tolerated { "" } else { "; it was only tried together with others" };
            differs(&format!("all updates{but} together stay within tolerance{or}{alone}"))
        }
        Evidence::WithinScatter => differs("what it does to the results is scatter"),
        Evidence::Compensating(group) => {
            format!("{} each break a tolerance alone, and cancel when all updates are made", list(group))
        }
        Evidence::Differs => differs("the runs so far do not show whether that matters"),
        Evidence::MovesAlone(effect) => moves_alone(*effect),
        Evidence::Unrepeatable => "it gives different outputs on the same inputs".into(),
        Evidence::DeclaredGroup(group) => format!("the workflow says that {} go together", list(group)),
        Evidence::Inseparable(group, error) => format!("{} do not run apart ({error})", list(group)),
        Evidence::Cancelling(group) => {
            format!("{} undo each other: together they leave W0's curves as they are", list(group))
        }
        Evidence::Detected => "its versions behave differently; whether that matters takes a plain run to show".into(),
        Evidence::SameAsReplayTable => "it has no difference of its own from the replay".into(),
        Evidence::NotDetected => "no difference was found, though a small one could be missed".into(),
        Evidence::NoCalibratedTest => "no calibrated test could be made".into(),
    })
}

pub fn culprit_evidence(culprit: &Culprit, answer: &Answer) -> String {
    let needed = "it stays within tolerance on its own, but the gap is not explained without it";
    match answer {
        Answer::Failed(_, all) if all.len() == 1 => "W0 fails with it, and W1 runs to its end without it".into(),
        Answer::Failed(..) => "W0 fails with the culprits, and W1 runs to its end without them".into(),
        _ if culprit.effect > 1.0 => moves_alone(culprit.effect),
        _ if culprit.crosses => "on its own it breaks a `min` or `max` that W0 meets".into(),
        _ => needed.into(),
    }
}

fn moves_alone(effect: f64) -> String {
    format!("on its own it moves the results by {}", times_tolerance(effect))
}

/// Over a tolerance of zero, `excess` is a huge stand-in that means nothing to a reader.
fn times_tolerance(excess: f64) -> String {
    let times = format!("{} times the tolerance", significant(excess, 2));
    if excess < 1e100 { times } else { "more than the tolerance of 0".into() }
}

fn unrepeatable(modules: &Mix) -> String {
    format!(
        "{} {}",
        list(modules),
        if modules.len() == 1 { "does not repeat itself" } else { "do not repeat themselves" }
    )
}

fn noise(modules: &Mix, excess: f64) -> String {
    format!("{}: two runs of one workflow differ by {}", unrepeatable(modules), times_tolerance(excess))
}

fn no_detection(why: &NoDetection) -> String {
    match why {
        NoDetection::RunFailed(failure) => format!("the switched run failed: {failure:#}"),
        NoDetection::OverBudget => "the budget does not cover the switched run".into(),
        NoDetection::CannotSwitch(error) => format!("the versions cannot be switched: {error}"),
        NoDetection::ControlFailed(error) => error.clone(),
    }
}

fn no_reference(criteria: &[String]) -> String {
    format!(
        "there is no reference for {}: the earlier workflow lacks a variable that is read. If that has a new name, \
         give its module `formerly` or `renamed`",
        list(criteria)
    )
}

fn not_shipped(why: &findings::NotShipped) -> &str {
    match why {
        findings::NotShipped::NothingPasses => "not even W0 passes",
        findings::NotShipped::NoReference => "some KPI or tube has no reference, so no run can show that it passes",
        findings::NotShipped::Unwritable(error) => error,
        findings::NotShipped::OtherResults => {
            "as a file of its own it gives other results, as it does if an update changes the unit of an output"
        }
    }
}

fn unit_handling(handling: &UnitHandling) -> String {
    use UnitHandling::*;
    match handling {
        Inconvertible => "; the numbers are compared as they are".into(),
        FeedsUnconverted(input) => format!("; `{input}` gets it unconverted, so the numbers are compared as they are"),
        ReferenceConverted => "; the reference is converted".into(),
        ConvertedBack(readers) if readers.is_empty() => "; it is converted back".into(),
        ConvertedBack(readers) => format!(
            "; it is converted back for {}, which must be rewritten for the new unit before you approve",
            list(readers)
        ),
        ParameterUnconverted => ", but both sides get the same number".into(),
        Input(source) => {
            format!("; see that `{source}` declares its unit, and that no KPI or factor assumes the old one")
        }
    }
}

impl fmt::Display for ExpectedTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [run, whole] = [self.seconds_per_run, self.seconds].map(duration);
        let jobs = if self.jobs == usize::MAX { "any number of runs".into() } else { count(self.jobs, "run") };
        write!(f, "A run of W0 takes {run}, so with {jobs} at once a diagnosis takes about {whole}")
    }
}

impl fmt::Display for ExpectedCost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { updates, fewest, typical, hard } = *self;
        write!(f, "With {}, a diagnosis costs about {}", count(updates, "update"), count(typical, "run"))?;
        if hard > fewest {
            write!(f, ": {fewest} if nothing has moved, and {hard} or more if many updates matter")?;
        }
        Ok(())
    }
}

pub fn causes(causes: &Causes) -> String {
    let changes =
        |among: &usize| format!("{among} changed parameter{0} and file{0}", if *among == 1 { "" } else { "s" });
    match causes {
        Causes::Proven { causes, among: 1, .. } => format!("the change of {} explains its effect", list(causes)),
        Causes::Proven { causes, among, .. } => format!("of its {}, the change of {} explains its effect", changes(among), list(causes)),
        Causes::Code { among: 0 } => "the change is in the code or in how it is run: no parameter or data file has changed".into(),
        Causes::Code { .. } => "the change is in the code, at least in part: with its parameters and data files as they were, the new version still gives other results".into(),
        Causes::Spread { among } => format!("its {} explain its effect, but no few of them do", changes(among)),
        Causes::CannotRun => "cannot tell, because it does not run with the former values, or not apart from other updates".into(),
        Causes::OverBudget => "cannot tell, because the budget ran out".into(),
    }
}

/// With a line for each of the slowest modules.
pub fn expected_time(time: &ExpectedTime, has_updates: bool) -> Vec<String> {
    let whole = match has_updates {
        true => format!("{time}."),
        false => format!("A run of W0 takes {}.", duration(time.seconds_per_run)),
    };
    let slowest_first = time.modules.iter().sorted_by(|a, b| b.1.seconds_per_run.total_cmp(&a.1.seconds_per_run));
    let modules = slowest_first.take(20).map(|(name, module)| {
        let [own, alive] = [module.seconds_per_run, module.hours * 3600.0].map(duration);
        format!(
            "  {name}: {own} of a run; up to {} at once, alive for {alive} in all",
            count(module.instances, "instance")
        )
    });
    [whole].into_iter().chain(modules).collect()
}
