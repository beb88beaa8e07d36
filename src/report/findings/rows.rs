//! A KPI or a tube as a report shows it: its result, joined with what the diagnosis and the history add.

use std::collections::BTreeMap;
use std::ops::Deref;

use indexmap::IndexMap;
use serde::Serialize;

use crate::compare::{Comparison, KpiResult, TubeResult};
use crate::findings::{Answer, Effect, Scatter};
use crate::gate::regress::{History, Night};

/// Only a KPI has shares and a history.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Row<T> {
    #[serde(flatten)]
    pub result: T,
    pub shares: BTreeMap<String, f64>,
    pub shares_are: Option<&'static str>,
    /// Of estimated shares.
    pub share_bounds: BTreeMap<String, [f64; 2]>,
    /// By phase and culprit, what arises of its share in that phase.
    pub phases: IndexMap<String, BTreeMap<String, f64>>,
    /// What the shares leave of the gap.
    pub unexplained: Option<f64>,
    /// The change of the KPI, or the excess of the tube, that each update causes on its own.
    pub alone: BTreeMap<String, f64>,
    /// In a KPI's unit, or as a multiple of a tube's limit.
    pub scatter: Option<f64>,
    /// In the unit of `scatter`. Given only if the tolerance is too tight for it.
    pub proposed_tolerance: Option<f64>,
    pub history: Vec<Night>,
}

pub type KpiRow = Row<KpiResult>;
pub type TubeRow = Row<TubeResult>;

impl<T> Deref for Row<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.result
    }
}

pub fn of<'a>(
    comparisons: impl IntoIterator<Item = &'a Comparison>,
    answer: &Answer,
    effects: &[Effect],
    scatter: &BTreeMap<String, Scatter>,
    history: &History,
) -> (Vec<KpiRow>, Vec<TubeRow>) {
    let (mut kpi_rows, mut tube_rows) = (Vec::new(), Vec::new());
    for Comparison { scenario, kpis, tubes, .. } in comparisons {
        let effects = effects.iter().filter(|effect| effect.scenario == *scenario);
        let alone =
            |value: &dyn Fn(&Effect) -> f64| effects.clone().map(|each| (each.update.clone(), value(each))).collect();
        let shares = if let Answer::Explained { shares, .. } = answer { shares.get(scenario) } else { None };
        for (index, kpi) in kpis.iter().enumerate() {
            let (shares, key) =
                (shares.map(|all| &all[index]), [scenario, &kpi.name, &kpi.expression].map(String::clone));
            let scatter = scatter.get(scenario).and_then(|scatter| scatter.kpis[index]);
            kpi_rows.push(Row {
                scatter,
                proposed_tolerance: scatter.and_then(|scatter| Scatter::proposal(scatter, kpi.limit)),
                share_bounds: shares.map(|shares| shares.bounds.clone()).unwrap_or_default(),
                phases: IndexMap::new(),
                result: kpi.clone(),
                shares: shares.map(|shares| shares.of.clone()).unwrap_or_default(),
                shares_are: shares.map(|shares| if shares.are_exact { "exact" } else { "estimated" }),
                unexplained: shares.map(|shares| kpi.gap() - shares.total),
                alone: alone(&|effect| effect.kpi_changes[index]),
                history: history.get(&key).cloned().unwrap_or_default(),
            });
        }
        for (index, result) in tubes.iter().cloned().enumerate() {
            let scatter = scatter.get(scenario).map(|scatter| scatter.tubes[index]);
            let proposed_tolerance = scatter.and_then(|scatter| Scatter::proposal(scatter, 1.0));
            tube_rows.push(Row {
                result,
                scatter,
                proposed_tolerance,
                alone: alone(&|effect| effect.tube_excesses[index]),
                ..Row::default()
            });
        }
    }
    (kpi_rows, tube_rows)
}
