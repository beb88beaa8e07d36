//! What a sensitivity study found.

use indexmap::IndexMap;
use serde::Serialize;

use super::indices::{Estimator, Index};
use crate::campaign::Failure;
use crate::findings::Warning;
use crate::table::{Column, Header, Kind, Table};
use crate::workflow::distribution::Distribution;
use crate::workflow::{self, Workflow};

#[derive(Clone, Debug, Serialize)]
pub struct Sensitivity {
    pub workflow: String,
    pub parameters: IndexMap<String, Distribution>,
    pub samples: usize,
    /// In all scenarios, whether simulated now, found in the store or failed.
    pub runs: usize,
    pub kpis: Vec<KpiEffects>,
    pub outputs: Vec<Output>,
    pub failures: Vec<FailedRun>,
    #[serde(skip)]
    pub warnings: Vec<Warning>,
    /// Each analysed run's number, scenario, parameters and KPIs.
    #[serde(skip)]
    pub table: Table,
}

impl Sensitivity {
    pub(super) fn new(workflow: &Workflow, settings: &workflow::Sensitivity) -> Self {
        let labels = [("run", Kind::Integer), ("scenario", Kind::Text)]
            .map(|(name, kind)| Header { kind, ..Header::real(name) });
        let numbers = settings.parameters.keys().chain(workflow.kpis.iter().map(|kpi| &kpi.name)).map(Header::real);
        let columns = labels.into_iter().chain(numbers).map(|header| Column { header, cells: Vec::new() });
        Self {
            workflow: workflow.path.display().to_string(),
            parameters: settings.parameters.clone(),
            samples: settings.samples,
            runs: 0,
            kpis: Vec::new(),
            outputs: Vec::new(),
            failures: Vec::new(),
            warnings: Warning::relayed(&workflow.warnings),
            table: Table { columns: columns.collect(), ..Table::default() },
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct FailedRun {
    pub parameters: IndexMap<String, f64>,
    #[serde(flatten)]
    pub failure: Failure,
}

/// The indices of one quantity, by parameter, with their 95 % confidence intervals.
#[derive(Clone, Debug, Serialize)]
pub struct Effects {
    pub first: IndexMap<String, f64>,
    pub total: IndexMap<String, f64>,
    pub first_interval: IndexMap<String, [f64; 2]>,
    pub total_interval: IndexMap<String, [f64; 2]>,
    /// Why there are no indices. They are then NaN, which is `null` in JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undefined: Option<String>,
}

impl Effects {
    pub(super) fn of(estimator: &Estimator, parameters: &[String]) -> Self {
        match estimator.indices() {
            Some(indices) if indices.total.iter().all(|index| index.value.is_finite()) => {
                Self::named(parameters, &indices.first, &indices.total)
            }
            None if estimator.mean().iter().all(|mean| mean.is_finite()) => {
                Self::undefined(parameters, "its variance is zero: none of these parameters changes it".into())
            }
            _ => Self::undefined(parameters, "its variance is not finite".into()),
        }
    }

    pub(super) fn undefined(parameters: &[String], reason: String) -> Self {
        let none = vec![Index { value: f64::NAN, interval: [f64::NAN; 2] }; parameters.len()];
        Self { undefined: Some(reason), ..Self::named(parameters, &none, &none) }
    }

    fn named(parameters: &[String], first: &[Index], total: &[Index]) -> Self {
        let values = |indices: &[Index]| parameters.iter().cloned().zip(indices.iter().map(|i| i.value)).collect();
        let intervals =
            |indices: &[Index]| parameters.iter().cloned().zip(indices.iter().map(|i| i.interval)).collect();
        let (first_interval, total_interval) = (intervals(first), intervals(total));
        Self { first: values(first), total: values(total), first_interval, total_interval, undefined: None }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct KpiEffects {
    pub scenario: String,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    pub mean: f64,
    /// The standard deviation over the samples.
    pub deviation: f64,
    #[serde(flatten)]
    pub effects: Effects,
}

/// One curve. Its own indices are those of the whole curve, and its `components` are the auto-associative model's.
#[derive(Clone, Debug, Serialize)]
pub struct Output {
    pub scenario: String,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    #[serde(flatten)]
    pub effects: Effects,
    #[serde(flatten)]
    pub auto_associative: Reduction,
    pub pca: Reduction,
    /// The times of `mean`, `deviation` and `over_time`: every row.
    #[serde(skip)]
    pub time: Vec<f64>,
    #[serde(skip)]
    pub mean: Vec<f64>,
    #[serde(skip)]
    pub deviation: Vec<f64>,
    /// For each parameter, its first-order and its total index. NaN where nothing varies.
    #[serde(skip)]
    pub over_time: Vec<[Vec<f64>; 2]>,
    /// The times of the reductions' curves.
    #[serde(skip)]
    pub instants: Vec<f64>,
}

/// A curve in few numbers.
#[derive(Clone, Debug, Serialize)]
pub struct Reduction {
    pub components: Vec<Component>,
    /// With one component, with two, and so on.
    pub reconstruction: Vec<Accuracy>,
    /// The held-out curve that `components` reconstruct worst, and its reconstruction.
    #[serde(skip)]
    pub worst: Option<[Vec<f64>; 2]>,
}

/// One score.
#[derive(Clone, Debug, Serialize)]
pub struct Component {
    #[serde(flatten)]
    pub effects: Effects,
    /// The curves at a low, the median and a high value of this score, with the others at their medians.
    #[serde(skip)]
    pub curves: [Vec<f64>; 3],
}

/// The errors on curves that the fit has not seen, in the output's unit.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Accuracy {
    pub components: usize,
    pub median_rmse: f64,
    /// 95 % of the curves do better than this.
    pub high_rmse: f64,
    pub median_max_error: f64,
}
