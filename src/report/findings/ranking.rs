//! The results of all KPIs and tubes, the worst first.

use std::cmp::Ordering;

use indexmap::IndexMap;

use super::rows::{KpiRow, TubeRow};
use crate::compare::distance::in_tolerances;
use crate::compare::{KpiResult, TubeResult};
use crate::report::Tone;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Moved,
    OffLimits,
    Intended,
    Improved,
    Holds,
}

impl Outcome {
    pub fn fails(self) -> bool {
        self < Self::Intended
    }

    pub fn word(self) -> &'static str {
        ["moved", "off limits", "intended", "improved", "holds"][self as usize]
    }

    pub fn tone(self) -> Tone {
        [Tone::Bad, Tone::Bad, Tone::Note, Tone::Good, Tone::Good][self as usize]
    }
}

/// How bad one result is.
#[derive(Clone, Copy, Debug)]
pub struct Severity {
    pub outcome: Outcome,
    /// In tolerances: the change, or the distance beyond a `min` or `max` if that is what fails.
    pub excess: f64,
}

impl Severity {
    pub fn of_kpi(kpi: &KpiResult) -> Self {
        let outcome = match kpi.passes() {
            true if kpi.has_improved() => Outcome::Improved,
            true if kpi.within_tolerance => Outcome::Holds,
            true => Outcome::Intended,
            false if kpi.within_tolerance || kpi.is_intended() => Outcome::OffLimits,
            false => Outcome::Moved,
        };
        let bound = kpi.broken_requirement().filter(|_| outcome == Outcome::OffLimits);
        let from = bound.map_or(kpi.reference, |(_, bound)| bound);
        Self { outcome, excess: in_tolerances((kpi.updated - from).abs(), kpi.limit) }
    }

    pub fn of_tube(tube: &TubeResult) -> Self {
        Self { outcome: if tube.within_tolerance { Outcome::Holds } else { Outcome::Moved }, excess: tube.excess }
    }

    /// What fails comes first, then what is intended, then what holds, each by its excess.
    pub fn worst_first(self, other: Self) -> Ordering {
        let class = |it: Self| it.outcome.max(Outcome::OffLimits);
        class(self).cmp(&class(other)).then(other.excess.total_cmp(&self.excess))
    }
}

/// One KPI or tube in one scenario.
#[derive(Clone, Copy)]
pub enum Judged<'a> {
    Kpi(&'a KpiRow),
    Tube(&'a TubeRow),
}

impl<'a> Judged<'a> {
    pub fn name(self) -> &'a str {
        match self {
            Self::Kpi(kpi) => &kpi.result.name,
            Self::Tube(tube) => &tube.result.name,
        }
    }

    pub fn scenario(self) -> &'a str {
        match self {
            Self::Kpi(kpi) => &kpi.result.scenario,
            Self::Tube(tube) => &tube.result.scenario,
        }
    }

    pub fn severity(self) -> Severity {
        match self {
            Self::Kpi(kpi) => Severity::of_kpi(kpi),
            Self::Tube(tube) => Severity::of_tube(tube),
        }
    }

    pub fn fails(self) -> bool {
        self.severity().outcome.fails()
    }
}

pub fn kpis<'a>(results: &[Judged<'a>]) -> Vec<&'a KpiRow> {
    results.iter().filter_map(|result| if let Judged::Kpi(kpi) = result { Some(*kpi) } else { None }).collect()
}

pub fn tubes<'a>(results: &[Judged<'a>]) -> Vec<&'a TubeRow> {
    results.iter().filter_map(|result| if let Judged::Tube(tube) = result { Some(*tube) } else { None }).collect()
}

pub struct Ranking<'a> {
    pub all: Vec<Judged<'a>>,
    /// In the order of their worst results.
    pub scenarios: IndexMap<&'a str, Vec<Judged<'a>>>,
}

impl<'a> Ranking<'a> {
    /// Up to this many results are listed one by one.
    pub const FEW: usize = 10;

    pub fn new(kpis: &'a [KpiRow], tubes: &'a [TubeRow]) -> Self {
        let mut all: Vec<Judged> = kpis.iter().map(Judged::Kpi).chain(tubes.iter().map(Judged::Tube)).collect();
        all.sort_by(|a, b| a.severity().worst_first(b.severity()));
        let mut scenarios: IndexMap<&str, Vec<Judged>> = IndexMap::new();
        all.iter().for_each(|&result| scenarios.entry(result.scenario()).or_default().push(result));
        Self { all, scenarios }
    }

    pub fn has_several_scenarios(&self) -> bool {
        self.scenarios.len() > 1
    }

    /// Whether the report opens with a matrix, and shows one scenario at a time.
    pub fn needs_matrix(&self) -> bool {
        self.has_several_scenarios() && self.all.len() > Self::FEW
    }

    pub fn of_scenario(&self, scenario: &str) -> &[Judged<'a>] {
        self.scenarios.get(scenario).map_or(&[], Vec::as_slice)
    }

    /// 0 for the worst scenario. One without results comes last.
    pub fn place(&self, scenario: &str) -> usize {
        self.scenarios.get_index_of(scenario).unwrap_or(usize::MAX)
    }
}
