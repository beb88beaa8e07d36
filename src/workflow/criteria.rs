//! The KPIs and tubes, and those of them that count in one scenario.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::document::{Better, KpiLimits, TubeLimits};
use super::kpi::Expression;
use super::tolerance::Tolerance;
use super::{Expectation, Until, Workflow};

#[derive(Clone, Debug)]
pub struct Kpi {
    pub name: String,
    pub expression: Expression,
    pub unit: Option<String>,
    pub tolerance: Tolerance,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub expect: Option<Expectation>,
    pub better: Option<Better>,
    /// As they are written. None means all.
    pub scenarios: Vec<String>,
    pub by_scenario: ByScenario<KpiLimits>,
    /// For each term of the expression, the part of a run from which it is worked out.
    pub parts: Vec<usize>,
}

/// A tube around one of W0's curves.
#[derive(Clone, Debug)]
pub struct Signal {
    pub column: String,
    pub tolerance: Tolerance,
    /// Seconds, to either side.
    pub time: f64,
    pub scenarios: Vec<String>,
    pub by_scenario: ByScenario<TubeLimits>,
}

/// Limits for some scenarios, as they are written. They may be as many as the scenarios, each of which gets a copy.
#[derive(Clone, Debug)]
pub struct ByScenario<T> {
    pub limits: Arc<IndexMap<String, T>>,
    /// The positions of the names that have a `*`.
    patterns: Vec<usize>,
}

impl<T> Default for ByScenario<T> {
    fn default() -> Self {
        Self::new(IndexMap::new())
    }
}

impl<T> ByScenario<T> {
    pub fn new(limits: IndexMap<String, T>) -> Self {
        Self { patterns: limits.keys().positions(|name| name.contains('*')).collect(), limits: Arc::new(limits) }
    }

    /// Those that hold in the scenario `whole`, in the file's order.
    fn of(&self, workflow: &Workflow, whole: &str) -> impl Iterator<Item = &T> {
        let named = workflow.names_of(whole).filter_map(|name| self.limits.get_index_of(name));
        let entries = named.chain(self.patterns.iter().copied()).sorted().filter_map(|at| self.limits.get_index(at));
        entries.filter(move |(name, _)| workflow.is_called(whole, name)).map(|(_, limits)| limits)
    }
}

/// What one scenario is judged by, with the limits that hold there, in the file's order.
#[derive(Clone, Debug, Default)]
pub struct Criteria {
    pub kpis: Vec<Kpi>,
    pub signals: Vec<Signal>,
}

impl Workflow {
    pub fn criteria(&self, scenario: &str) -> Criteria {
        let found = self.scenario(scenario).ok();
        let combined = found.filter(|found| found.is_combined());
        let kpi = |kpi: &Kpi| {
            let parts = match combined {
                Some(combined) => combined.terms.get(&kpi.name)?.clone(),
                None => (kpi.expression.scenarios().is_empty() && self.is_among(scenario, &kpi.scenarios))
                    .then(|| vec![0])?,
            };
            let mut kpi = Kpi { parts, ..kpi.clone() };
            if let Some(found) = found {
                kpi.expression.set_measures(&|term, column| self.measure(&found.parts()[kpi.parts[term]], column));
            }
            for own in kpi.by_scenario.of(self, scenario) {
                kpi.tolerance = own.tolerance.unwrap_or(kpi.tolerance);
                (kpi.min, kpi.max) = (own.min.or(kpi.min), own.max.or(kpi.max));
            }
            Some(kpi)
        };
        let tube = |mut tube: Signal| {
            for own in tube.by_scenario.of(self, scenario) {
                (tube.tolerance, tube.time) = (own.tolerance.unwrap_or(tube.tolerance), own.time.unwrap_or(tube.time));
            }
            tube
        };
        let tubes = self.signals.iter().filter(|tube| combined.is_none() && self.is_among(scenario, &tube.scenarios));
        Criteria { kpis: self.kpis.iter().filter_map(kpi).collect(), signals: tubes.cloned().map(tube).collect() }
    }

    /// Whether a key `scenarios` with these names takes in the scenario `whole`.
    pub fn is_among(&self, whole: &str, names: &[String]) -> bool {
        names.is_empty() || names.iter().any(|name| self.is_called(whole, name))
    }

    /// Takes away each `expect` that `is_void`, and gives the names of those KPIs.
    pub fn drop_expectations(&mut self, is_void: impl Fn(&Expectation) -> bool) -> Vec<String> {
        let dropped = |kpi: &mut Kpi| {
            kpi.expect.take_if(|expect| is_void(expect))?;
            self.document.kpis.entry(kpi.name.clone()).and_modify(|written| written.expect = None);
            Some(kpi.name.clone())
        };
        self.kpis.iter_mut().filter_map(dropped).collect()
    }

    /// The columns that KPIs and tubes read, and those that decide when a run ends, each once.
    pub fn watched_columns(&self) -> Vec<String> {
        let read = self.kpis.iter().flat_map(|kpi| kpi.expression.variables());
        let read = read.chain(self.signals.iter().map(|signal| &signal.column)).cloned();
        read.chain(self.ending_columns()).collect::<IndexSet<String>>().into_iter().collect()
    }

    /// The columns that an `until` reads.
    fn ending_columns(&self) -> impl Iterator<Item = String> {
        let written = self.document.scenarios.values().filter_map(|scenario| scenario.until.clone());
        written.filter(|text| text.trim() != "end").flat_map(|text| Until::Holds(text, Vec::new()).columns()).chain(
            // An earlier release may have had another.
            self.scenarios.iter().flat_map(|scenario| &scenario.until).flat_map(Until::columns),
        )
    }
}
