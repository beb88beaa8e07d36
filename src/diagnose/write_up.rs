//! From the search's conclusion to the findings.

use super::graph;
use super::runs::Catalogue;
use super::simulator::Laboratory;
use super::{Diagnosis, Ends, Study, behaviour, curves, screening};
use crate::compare::difference;
use crate::engine::Mix;
use crate::error::StudyError;
use crate::findings::{Findings, FmuFile, Module, Status, Verdict};
use crate::search::Conclusion;
use crate::table::owner;
use crate::workflow::{PLATFORM, Platform, Version, Workflow};

/// How many of a culprit's differing outputs are plotted.
const PLOTTED_OUTPUTS: usize = 2;

/// What the workflow says before any run: modules, files, changes and wiring. Updates outside `changed` are identical.
pub fn outline(workflow: &Workflow, changed: &Mix) -> Findings {
    let mut findings = Findings::new(Verdict::Inconclusive);
    findings.workflow = Some(workflow.path.display().to_string());
    findings.warnings.clone_from(&workflow.warnings);
    findings.edges = graph::edges(workflow);
    let status = |name: &str| if changed.contains(name) { Status::Unknown } else { Status::Identical };
    let file = |version: &Version| FmuFile::new(&version.fmu.path, version.fmu.digest);
    for module in &workflow.modules {
        let entry = Module {
            status: status(&module.name),
            owner: module.owner.clone(),
            changes: module
                .updated
                .iter()
                .flat_map(|updated| difference::changes(&module.reference, updated))
                .collect(),
            reference: Some(file(&module.reference)),
            updated: module.updated.as_ref().map(file),
            ..Module::default()
        };
        findings.modules.insert(module.name.clone(), entry);
    }
    if let Some(updated) = workflow.updated_platform {
        let changes = platform_changes(workflow.platform, updated);
        findings.modules.insert(PLATFORM.into(), Module { status: status(PLATFORM), changes, ..Module::default() });
    }
    findings
}

fn platform_changes(reference: Platform, updated: Platform) -> Vec<String> {
    let step = (reference.step != updated.step).then(|| format!("step: {} -> {}", reference.step, updated.step));
    let coupling = (reference.coupling != updated.coupling)
        .then(|| format!("coupling: {} -> {}", reference.coupling, updated.coupling));
    step.into_iter().chain(coupling).collect()
}

pub(super) fn enter(
    Diagnosis { findings, exhibits, .. }: &mut Diagnosis,
    study: &Study,
    laboratory: &Laboratory,
    ends: &[Ends],
    conclusion: Conclusion,
) -> Result<(), StudyError> {
    let catalogue = Catalogue { study, all: study.all() };
    findings.runs = catalogue.finished(&conclusion);
    findings.next_runs = catalogue.pending(&conclusion.next);
    for (scenario, ends) in ends.iter().enumerate() {
        enter_gates(findings, laboratory, &conclusion, scenario, ends)?;
    }
    let mut culprits = Vec::new();
    for (name, judgement) in conclusion.judgements {
        if judgement.status == Status::Culprit && !culprits.contains(&judgement.unit) {
            culprits.push(judgement.unit.clone());
        }
        let with = judgement.unit.into_iter().filter(|other| *other != name).collect();
        let module = findings.modules.entry(name).or_default();
        (module.status, module.evidence, module.with) = (judgement.status, judgement.evidence, with);
    }
    match conclusion.verdict {
        Verdict::Explained | Verdict::Unconfirmed => findings.culprits = conclusion.set,
        _ => findings.suspects = conclusion.set,
    }
    (findings.verdict, findings.reason) = (conclusion.verdict, conclusion.reason);
    findings.unrepeatable = conclusion.unrepeatable;
    findings.warnings.extend(conclusion.warnings);
    *exhibits = behaviour::describe(findings, study, laboratory, ends, culprits)?;
    enter_curves(findings, study.workflow, ends)
}

/// The findings when the chosen detectors were the only way to a verdict, and could not run.
pub(super) fn enter_unscreened(
    findings: &mut Findings,
    study: &Study,
    ends: &[Ends],
    setback: StudyError,
) -> Result<(), StudyError> {
    if let StudyError::Failed(failure) = &setback {
        (findings.verdict, findings.failure) = (Verdict::Failed, Some(failure.as_ref().into()));
    }
    findings.reason = Some(format!("{}; `--method auto` can do without it", screening::explain(setback)?));
    for ends in ends {
        findings.kpis.extend(ends.comparison.kpis.iter().cloned());
        findings.signals.extend(ends.comparison.signals.iter().cloned());
    }
    enter_curves(findings, study.workflow, ends)
}

fn enter_curves(findings: &mut Findings, workflow: &Workflow, ends: &[Ends]) -> Result<(), StudyError> {
    for ends in ends {
        let columns = plotted_columns(workflow, findings, &ends.updated.run.scenario);
        findings.curves.extend(curves(&ends.reference, &ends.updated, &columns)?);
    }
    Ok(())
}

fn enter_gates(
    findings: &mut Findings,
    laboratory: &Laboratory,
    conclusion: &Conclusion,
    scenario: usize,
    ends: &Ends,
) -> Result<(), StudyError> {
    let mut comparison = ends.comparison.clone();
    for (kpi, shares) in comparison.kpis.iter_mut().zip(conclusion.shares.get(scenario).into_iter().flatten()) {
        (kpi.shares, kpi.shares_are, kpi.unexplained) =
            (shares.of.clone(), Some(shares.kind), Some(shares.unexplained));
    }
    // Under noise, what a run differs by is not the update's doing.
    let is_telling = conclusion.unrepeatable.is_empty() || conclusion.verdict != Verdict::Inconclusive;
    for (trial, result) in &conclusion.runs {
        let (Some(name), Ok(values)) = (trial.mix.first(), result) else { continue };
        if is_telling && trial.scenario == scenario && trial.mix.len() == 1 {
            for (kpi, value) in comparison.kpis.iter_mut().zip(values) {
                kpi.alone.insert(name.clone(), value - kpi.reference);
            }
            for (signal, excess) in comparison.signals.iter_mut().zip(laboratory.tube_excesses(trial)?) {
                signal.alone.insert(name.clone(), excess);
            }
        }
    }
    findings.kpis.extend(comparison.kpis);
    findings.signals.extend(comparison.signals);
    Ok(())
}

/// The columns under the KPIs and tubes, then the outputs in which each culprit first differs.
fn plotted_columns(workflow: &Workflow, findings: &Findings, scenario: &str) -> Vec<String> {
    let mut columns = workflow.watched_columns();
    columns.retain(|column| findings.modules.contains_key(owner(column)));
    let replays =
        findings.modules.values().flat_map(|module| &module.behaviour).filter(|each| each.scenario == scenario);
    columns.extend(
        replays.flat_map(|each| each.behaviour.outputs.iter().take(PLOTTED_OUTPUTS)).map(|output| output.name.clone()),
    );
    columns
}
