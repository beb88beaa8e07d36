//! The feedback loops among a run's modules, as columns of its table.

use std::collections::{BTreeSet, HashMap};

use super::Run;
use crate::graph::reachable;
use crate::workflow::Coupling;

/// To write more cells than this only for a look at them would slow a run of small models.
const MOST_CELLS: u64 = 5_000_000;

/// Modules that all feed one another, directly or not.
#[derive(Clone, Debug)]
pub struct Feedback {
    /// The columns that they send to one another.
    pub signals: BTreeSet<String>,
    /// The columns that they get from outside.
    pub drivers: BTreeSet<String>,
    /// The most steps by which the coupling delays a signal on its way round.
    pub delay: usize,
}

impl Feedback {
    pub fn columns(&self) -> impl Iterator<Item = &String> {
        self.signals.iter().chain(&self.drivers)
    }
}

impl Run {
    pub fn feedback(&self) -> Vec<Feedback> {
        let columns = self.modules.iter().zip(0..).flat_map(|(it, at)| it.columns.iter().map(move |it| (&it.name, at)));
        let owners: HashMap<&String, usize> = columns.collect();
        let read = |at: usize| self.modules[at].versions.iter().flat_map(|it| &it.feeds).map(|feed| &feed.column);
        let all = 0..self.modules.len();
        let sources: Vec<Vec<usize>> =
            all.clone().map(|at| read(at).filter_map(|column| owners.get(column).copied()).collect()).collect();
        let upstream: Vec<_> = all.clone().map(|at| reachable([at], |&at| sources[at].iter().copied())).collect();
        let with_first = |first: usize| {
            let is_member = |other: &usize| upstream[first].contains(other) && upstream[*other].contains(&first);
            all.clone().find(is_member).filter(|own| *own == first)?;
            let members = all.clone().filter(is_member);
            let is_inner = |column: &String| owners.get(column).is_some_and(is_member);
            let (signals, drivers): (BTreeSet<_>, _) = members.clone().flat_map(read).cloned().partition(is_inner);
            let waits = |at: &usize| {
                self.coupling == Coupling::Jacobi || sources[*at].iter().any(|source| source >= at && is_member(source))
            };
            (!signals.is_empty()).then(|| Feedback { signals, drivers, delay: members.filter(waits).count() })
        };
        all.clone().filter_map(with_first).collect()
    }

    /// What a run that keeps few columns adds to them, so that its table shows an unstable loop.
    pub fn feedback_columns(&self) -> Vec<String> {
        let loops: Vec<Feedback> = self.parts().iter().flat_map(Self::feedback).collect();
        let columns: BTreeSet<&String> = loops.iter().flat_map(Feedback::columns).collect();
        let is_cheap = self.steps.saturating_mul(columns.len() as u64) <= MOST_CELLS;
        columns.into_iter().filter(|_| is_cheap).cloned().collect()
    }

    /// Whether it simulates each module in one version, unperturbed.
    pub fn is_plain(&self) -> bool {
        self.modules.iter().all(|module| matches!(&module.versions[..], [only] if only.bends.is_empty()))
    }
}
