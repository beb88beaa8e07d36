//! The result of `diagnose`, `regress` and `detect`. It starts as an outline of the workflow, and runs fill it in.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::answer::Answer;
use super::modules::{Edge, Evidence, FmuFile, ModuleFindings, Status};
use super::runs::{Cost, Effect, MixRun, Scatter};
use super::warning::Warning;
use super::why::Timeline;
use crate::campaign::{Campaign, Instability, Outcome};
use crate::compare::{Comparison, DifferingReplay, Pair, PlottedSignal, difference, plotted_signals};
use crate::detect;
use crate::engine::{Mix, ReplayKind};
use crate::error::StudyError;
use crate::table::split_name;
use crate::workflow::{ChangeKind, Scenario, Side, Version, Workflow};

/// The findings, and the runs whose tables go into the folder of reports and into bundles.
#[derive(Default)]
pub struct Diagnosis {
    pub findings: Findings,
    pub pairs: Vec<Pair>,
    /// W0(DoE) of each scenario, which holds its replay table too.
    pub switched: Vec<Outcome>,
    /// One for each culprit whose replay showed a difference.
    pub replays: Vec<DifferingReplay>,
}

#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub answer: Answer,
    /// The workflow file, as the user named it.
    pub workflow: Option<String>,
    /// What follows `adioss run` to name the two sides, where that is not the file alone.
    pub sides: Vec<String>,
    /// Whether that file has more than one scenario, chosen or not.
    pub has_scenarios: bool,
    /// The updates that change something, which are the mix of W1.
    pub updates: Mix,
    /// Every module, and every change that is no module.
    pub modules: BTreeMap<String, ModuleFindings>,
    pub edges: Vec<Edge>,
    /// W1 against W0, in each scenario.
    pub comparisons: Vec<Comparison>,
    pub plotted: Vec<PlottedSignal>,
    pub runs: Vec<MixRun>,
    pub effects: Vec<Effect>,
    pub timelines: Vec<Timeline>,
    /// By scenario, where it has been measured.
    pub scatter: BTreeMap<String, Scatter>,
    /// The modules that gave different outputs on the same inputs.
    pub unrepeatable: Mix,
    /// The methods that were asked for.
    pub methods: BTreeSet<Method>,
    pub detectors: Vec<detect::Finding>,
    /// The kind of replay table that the detectors read.
    pub replay: Option<ReplayKind>,
    pub ship: Option<Shipment>,
    pub cost: Option<Cost>,
    pub warnings: Vec<Warning>,
    /// What W0 shows of a step that is too long.
    pub instabilities: Vec<Instability>,
}

/// A workflow file that passes with the changes in `take`.
#[derive(Clone, Debug, Serialize)]
pub struct Shipment {
    pub take: Mix,
    pub hold: Mix,
    pub file: String,
}

/// A way to find suspects. Whichever finds them, only two plain runs make them culprits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    Auto,
    Factorial,
    MixedDmd,
    Nodyn,
    OneAtATime,
    Wiring,
}

impl From<Findings> for Diagnosis {
    fn from(findings: Findings) -> Self {
        Self { findings, ..Self::default() }
    }
}

impl Findings {
    /// `answer`, with what the workflow says before any run. Modules outside `updates` are unchanged.
    pub fn outline(workflow: &Workflow, updates: &Mix, answer: Answer) -> Self {
        let file = |version: &Version| FmuFile::new(version.source.path(), version.source.digest());
        let entry = |name: &str, changes| {
            let evidence = if updates.contains(name) { Evidence::None } else { Evidence::Unchanged };
            ModuleFindings { evidence, changes, ..ModuleFindings::default() }
        };
        let mut modules = BTreeMap::new();
        for module in &workflow.modules {
            let changes = module.updated.iter().flat_map(|updated| difference::changes(&module.reference, updated));
            let (owner, reference, updated) =
                (module.owner.clone(), Some(file(&module.reference)), module.updated.as_ref().map(file));
            let known = entry(&module.name, changes.collect());
            modules.insert(module.name.clone(), ModuleFindings { owner, reference, updated, ..known });
        }
        let groups = workflow.groups();
        for change in &workflow.changes {
            let known = modules.entry(change.name.clone()).or_insert_with(|| entry(&change.name, Vec::new()));
            known.changes.extend(change.details.iter().cloned());
            known.change = Some(change.kind);
            let group = groups.iter().filter(|group| group.contains(&change.name)).flatten();
            known.with = group.filter(|other| **other != change.name && updates.contains(*other)).cloned().collect();
            if change.kind == ChangeKind::Added {
                known.updated = known.reference.take();
            }
        }
        Self {
            answer,
            workflow: Some(workflow.path.display().to_string()),
            has_scenarios: workflow.scenarios.len() > 1,
            updates: updates.clone(),
            modules,
            edges: edges(workflow),
            warnings: Warning::relayed(&workflow.warnings),
            ..Self::default()
        }
    }

    pub fn status(&self, module: &str) -> Status {
        match self.modules.get(module) {
            _ if self.answer.culprits().contains_key(module) => Status::Culprit,
            known => known.map_or(Status::Unknown, |module| module.evidence.status()),
        }
    }

    /// With those that follow from the answer.
    pub fn all_warnings(&self) -> Vec<Warning> {
        let culprits = self.modules.iter().filter(|(name, _)| self.answer.culprits().contains_key(*name));
        let groups = culprits.map(|(name, module)| &module.with | &Mix::from([name.clone()]));
        self.warnings.iter().cloned().chain(groups.filter(|group| group.len() > 1).map(Warning::JointShare)).collect()
    }

    /// Adds the KPIs, tubes and curves of the pairs that could be compared.
    pub fn add_pairs(&mut self, workflow: &Workflow, pairs: &[Pair]) -> Result<(), StudyError> {
        let replays: Vec<_> = self.answer.culprits().values().flat_map(|culprit| &culprit.behaviour).collect();
        self.plotted = plotted_signals(workflow, pairs, &replays)?;
        self.warnings.extend(Warning::tubes_cut_short(workflow, pairs));
        self.comparisons = pairs.iter().flat_map(|pair| pair.result.clone()).collect();
        Ok(())
    }

    /// Outside a gate, the shares tell whether the changes that an `expect` names are the ones that have met it.
    pub fn check_intended(&mut self, groups: &[Mix]) {
        let Answer::Explained { shares, .. } = &self.answer else { return };
        for Comparison { scenario, kpis, .. } in &mut self.comparisons {
            for (kpi, shares) in kpis.iter_mut().zip(shares.get(scenario).into_iter().flatten()) {
                let Some(expect) = kpi.expect.as_ref().filter(|it| it.met && !it.modules.is_empty()) else { continue };
                let named = groups.iter().filter(|group| expect.modules.iter().any(|name| group.contains(name)));
                let own: f64 = named.flatten().filter_map(|name| shares.of.get(name)).sum();
                let (fits, rest) = ((expect.change[0]..=expect.change[1]).contains(&own), kpi.gap() - own);
                if !kpi.allows(rest)
                    && let Some(expect) = &mut kpi.expect
                {
                    (expect.met, expect.rest) = (false, fits.then_some(rest));
                }
            }
        }
    }

    /// Says of each changed cell of a map whether one of `pairs` has visited it.
    pub fn add_visits(&mut self, workflow: &Workflow, pairs: &[Pair]) -> Result<(), StudyError> {
        for module in workflow.updated_modules().filter(|_| pairs.iter().all(|pair| pair.result.is_ok())) {
            if let Some(changes) = difference::changes_seen_in(workflow, module, pairs)? {
                self.modules.entry(module.name.clone()).or_default().changes = changes;
            }
        }
        Ok(())
    }

    /// Adds what `campaign` has spent and warned of so far.
    pub fn add_cost(
        &mut self,
        campaign: &Campaign,
        workflow: &Workflow,
        scenarios: &[&Scenario],
    ) -> Result<(), StudyError> {
        self.warnings.extend(Warning::relayed(&campaign.warnings()));
        self.instabilities = campaign.instabilities();
        self.cost = Some(Cost::so_far(campaign, workflow, scenarios)?);
        Ok(())
    }
}

/// The wiring of both sides, for the report.
fn edges(workflow: &Workflow) -> Vec<Edge> {
    let mut sides: BTreeMap<(&str, &str, &str), Vec<Side>> = BTreeMap::new();
    for (side, mix) in [(Side::Reference, Mix::new()), (Side::Updated, workflow.all_changes())] {
        for module in workflow.modules_in(&mix) {
            let sources = module.version(side).inputs_in(&mix).filter_map(|input| split_name(&input.source));
            sources.for_each(|(source, signal)| sides.entry((source, &module.name, signal)).or_default().push(side));
        }
    }
    let mut signals: BTreeMap<_, BTreeSet<String>> = BTreeMap::new();
    for ((from, to, signal), sides) in sides {
        let only_in = Some(sides[0]).filter(|side| !sides.contains(&side.other()));
        signals.entry((from, to, only_in)).or_default().insert(signal.to_owned());
    }
    let edge = |((from, to, only_in), signals): ((&str, &str, _), _)| Edge {
        from: from.into(),
        to: to.into(),
        signals,
        only_in,
    };
    signals.into_iter().map(edge).collect()
}
