//! Findings as one command reports them, and as `report.json`.

use std::collections::HashMap;
use std::ops::Deref;

use serde_json::{Value, json};

use super::colours::Colours;
use super::persistence;
use super::rows::{self, KpiRow, TubeRow};
use super::run_list::{ListedRun, RunList};
use crate::campaign;
use crate::compare::{NoValue, PairFailure};
use crate::findings::{Answer, Causes, Failure, Findings, NoDetection, Reason, Status};
use crate::gate::regress::{History, Regression, Ruling};
use crate::report::json::{FORMAT, object, objects};
use crate::report::sentences;
use crate::report::wording::differ;
use crate::words::list;
use crate::workflow::{ChangeKind, Side};

#[derive(Clone, Copy)]
pub enum Command<'a> {
    Diagnose,
    Detect,
    Regress(&'a Regression),
}

pub struct View<'a> {
    findings: &'a Findings,
    pub command: Command<'a>,
    pub kpis: Vec<KpiRow>,
    pub tubes: Vec<TubeRow>,
    pub colours: Colours,
    pub listed_runs: Vec<ListedRun>,
    pub next_runs: Vec<ListedRun>,
}

/// Where a simulation failed.
#[derive(Default, serde::Serialize)]
pub struct FailurePlace {
    pub module: Option<String>,
    pub version: Side,
    /// In a gate, `version` is the workflow's. This says that the module did not run as an update in it.
    #[serde(skip)]
    pub is_version_of_workflow: bool,
    pub scenario: String,
    pub time: Option<f64>,
    pub log: Vec<String>,
}

impl From<&campaign::Failure> for FailurePlace {
    fn from(failure: &campaign::Failure) -> Self {
        let campaign::Failure { module, version, scenario, time, log, .. } = failure.clone();
        let (module, time) = Some((module, time)).filter(|(module, _)| module != crate::engine::SIMULATOR).unzip();
        Self { module, version, is_version_of_workflow: false, scenario, time, log }
    }
}

impl Deref for View<'_> {
    type Target = Findings;

    fn deref(&self) -> &Findings {
        self.findings
    }
}

impl<'a> View<'a> {
    pub fn new(findings: &'a Findings, command: Command<'a>) -> Self {
        let history = if let Command::Regress(regression) = command { &regression.history } else { &History::new() };
        let (mut kpis, tubes) =
            rows::of(&findings.comparisons, &findings.answer, &findings.effects, &findings.scatter, history);
        let phases: HashMap<_, _> = findings.timelines.iter().map(|it| ((&it.scenario, &it.kpi), &it.phases)).collect();
        for row in &mut kpis {
            row.phases = phases.get(&(&row.scenario, &row.name)).copied().cloned().unwrap_or_default();
        }
        let runs = Self::runs_of(findings, command);
        let colours = Colours::new(findings.modules.keys(), &findings.answer.named());
        Self { findings, command, kpis, tubes, colours, listed_runs: runs.finished(), next_runs: runs.next() }
    }

    fn runs_of(findings: &'a Findings, command: Command) -> RunList<'a> {
        RunList { findings, has_commands: matches!(command, Command::Diagnose) }
    }

    pub(super) fn run_list(&self) -> RunList<'a> {
        Self::runs_of(self.findings, self.command)
    }

    pub fn gate(&self) -> Option<&Regression> {
        if let Command::Regress(regression) = self.command { Some(regression) } else { None }
    }

    /// Only a gate passes or fails.
    pub fn passed(&self) -> Option<bool> {
        self.gate().map(|gate| gate.ruling == Ruling::Passed)
    }

    /// Whether a gate has let some KPI change, and has left that change out of the diagnosis.
    pub fn has_intended_change(&self) -> bool {
        self.gate().is_some() && self.kpis.iter().any(|kpi| kpi.is_intended())
    }

    /// A suspect that a detector has found is an updated module too.
    pub fn kind(&self, name: &str) -> ChangeKind {
        self.modules.get(name).and_then(|module| module.change).unwrap_or(ChangeKind::Updated)
    }

    pub fn is_explained(&self) -> bool {
        matches!(self.answer, Answer::Explained { .. })
    }

    pub fn has_several_scenarios(&self) -> bool {
        differ(self.comparisons.iter().map(|comparison| &comparison.scenario))
    }

    /// Of an inconclusive answer.
    pub fn suspects(&self) -> Vec<&String> {
        if let Answer::Inconclusive { suspects, .. } = &self.answer { suspects.iter().collect() } else { Vec::new() }
    }

    /// Whether the outside of a module has changed, while no scenario shows a difference.
    pub fn is_unexercised(&self, module: &str) -> bool {
        self.status(module) == Status::Same && self.modules.get(module).is_some_and(|module| !module.changes.is_empty())
    }

    pub fn evidence(&self, module: &str) -> Option<String> {
        let evidence = match self.answer.culprits().get(module) {
            Some(culprit) => sentences::culprit_evidence(culprit, &self.answer),
            None if self.is_unexercised(module) => sentences::UNEXERCISED.into(),
            None => sentences::evidence(&self.modules.get(module)?.evidence, &self.answer, self.has_intended_change())?,
        };
        let tested = self.modules.get(module).and_then(|module| module.persists.as_ref());
        Some(evidence + &tested.map(|it| format!("; {}", persistence::sentence(it))).unwrap_or_default())
    }

    /// Why the answer is inconclusive or failed.
    pub fn reason(&self) -> Option<String> {
        let sides = if self.gate().is_some() {
            ["the approved workflow", "today's workflow"]
        } else {
            ["the reference workflow", "the updated workflow"]
        };
        Some(match &self.answer {
            Answer::Inconclusive { reason, .. } => sentences::reason(reason),
            Answer::Failed(Failure::Pair(PairFailure::Stopped(side, failure)), _) => {
                let is_fed = *side == Side::Updated
                    && self.answer.culprits().is_empty()
                    && self.gate().is_some()
                    && self.modules.get(&failure.module).is_some_and(|module| module.change.is_none());
                let hint = if is_fed { ". That module is as it was approved, so look at what feeds it" } else { "" };
                format!("{} does not run: {failure:#}{hint}", sides[*side as usize])
            }
            Answer::Failed(Failure::Pair(PairFailure::NoValue(side, error)), _) => {
                format!("in {}, {error}", sides[*side as usize])
            }
            Answer::Failed(Failure::SwitchedRun(failure), _) => {
                sentences::reason(&Reason::NoDetection(NoDetection::RunFailed(failure.clone())))
            }
            Answer::Failed(Failure::Misfit { modules, problems, .. }, _) => {
                format!("the workflow fits the approved FMU of {}, but not today's: {problems}", list(modules))
            }
            Answer::Explained { .. } | Answer::NoDiscrepancy | Answer::Unconfirmed { .. } => return None,
        })
    }

    pub fn failure(&self) -> Option<FailurePlace> {
        let Answer::Failed(failure, _) = &self.answer else { return None };
        Some(match failure.clone() {
            // A gate's versions are the approved workflow and today's, whether or not the module has changed.
            Failure::Pair(PairFailure::Stopped(version, run)) if self.gate().is_some() => {
                FailurePlace { version, is_version_of_workflow: version != run.version, ..(&run).into() }
            }
            Failure::Pair(PairFailure::Stopped(_, run)) | Failure::SwitchedRun(run) => (&run).into(),
            Failure::Pair(PairFailure::NoValue(
                version,
                NoValue::Kpi { scenario, .. }
                | NoValue::Tube { scenario, .. }
                | NoValue::Length { scenario, .. }
                | NoValue::Table { scenario, .. }
                | NoValue::NoStep(scenario),
            )) => FailurePlace { version, scenario, ..FailurePlace::default() },
            Failure::Misfit { mut modules, scenario, .. } => {
                let module = modules.pop().filter(|_| modules.is_empty());
                FailurePlace { module, version: Side::Updated, scenario, ..FailurePlace::default() }
            }
        })
    }

    pub fn json(&self, warnings: &[String]) -> Value {
        let verdict = match self.answer {
            Answer::Explained { .. } => "explained",
            Answer::NoDiscrepancy => "no-discrepancy",
            Answer::Unconfirmed { .. } => "unconfirmed",
            Answer::Inconclusive { .. } => "inconclusive",
            Answer::Failed(..) => "failed",
        };
        let modules = self.modules.iter().map(|(name, module)| {
            let status = json!({"status": self.status(name), "evidence": self.evidence(name), "via": module.via.as_ref().map(|via| &via.outputs)});
            let culprit =
                self.answer.culprits().get(name).map(|it| json!({"behaviour": it.behaviour, "bundle": it.bundle}));
            let causes = self.answer.culprits().get(name).and_then(|it| it.causes.as_ref()).map(|found| {
                let (names, kind) = match found {
                    Causes::Proven { causes, .. } => (causes.clone(), "parameters-or-files"),
                    Causes::Code { .. } => (Default::default(), "code"),
                    _ => (Default::default(), "unknown"),
                };
                json!({"causes": names, "cause_is": kind, "narrowed": sentences::causes(found)})
            });
            let persists = module.persists.as_ref().map(|it| persistence::json(&self.run_list(), it));
            let parts = [status, json!(module), culprit.into(), causes.into(), persists.into()];
            (name, object(parts, &["causes", "persists"]))
        });
        let report = json!({
            "format": FORMAT,
            "verdict": verdict,
            "reason": self.reason(),
            "failure": object([json!(self.failure())], &[]),
            "culprits": self.answer.named(),
            "suspects": self.suspects(),
            "unrepeatable": self.unrepeatable,
            "modules": modules.collect::<Value>(),
            "kpis": objects(&self.kpis),
            "signals": objects(&self.tubes),
            "detectors": self.detectors,
            "replay": self.replay,
            "runs": self.listed_runs,
            "next_runs": self.next_runs,
            "cost": self.cost,
            "warnings": warnings,
            "workflow": self.workflow,
            "methods": self.methods,
            "passed": self.passed(),
            "baseline_reason": self.gate().and_then(|gate| gate.baseline_reason.as_ref()),
            "edges": self.edges,
        });
        let mut report = object([report], &["culprits", "modules", "warnings"]);
        // An empty list says something here.
        self.ship.iter().for_each(|ship| report["ship"] = json!(ship));
        report
    }
}
