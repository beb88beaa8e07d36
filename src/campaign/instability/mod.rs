//! Looks in a finished table for a feedback loop that the coupling has made unstable.
//!
//! Such a loop swings with a period of a few times its delay, or runs away within a few steps. It is not reported if what
//! drives it does the same, or if one of its signals switches or is sampled at that rate, since it is then meant to.

mod swings;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde::Serialize;

use super::Outcome;
use crate::engine::{Feedback, Run};
use crate::table::Kind;
use crate::table::native::NativeError;
use crate::words::significant;
use swings::{Changes, Seen, Swings};

/// The longest period that counts, in delays of the loop. A delay alone gives 2, an integrator 4, and limits add to it.
const DELAYS: usize = 8;
/// The same in steps, however many modules the loop has.
const LONGEST_PERIOD: usize = 48;

/// A coupled signal that oscillates or grows at the rate of the step.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Instability {
    pub scenario: String,
    pub signal: String,
    pub grows: bool,
    /// In steps, unless it grows without swinging.
    pub period: Option<u64>,
    /// From when, in seconds.
    pub time: f64,
    pub step: f64,
}

impl Instability {
    /// Whether its table has the columns of a loop.
    pub(super) fn may_show_in(run: &Run) -> bool {
        !recorded_loops(run).is_empty()
    }

    /// The earliest in the table, among the loops whose columns it has.
    pub(super) fn find(outcome: &Outcome) -> Result<Option<Self>, NativeError> {
        let (run, loops, headers) = (&outcome.run, recorded_loops(&outcome.run), outcome.run.headers());
        let positions: HashMap<&String, usize> = headers.iter().map(|header| &header.name).zip(0..).collect();
        let watch = |Feedback { signals, drivers, delay }: &Feedback| {
            let numeric = signals.iter().chain(drivers).map(|name| (positions[name], drivers.contains(name)));
            let numeric = numeric.filter(|(cell, _)| headers[*cell].kind != Kind::Text);
            Watch::new(numeric.map(|(cell, drives)| (cell, headers[cell].kind, drives)), *delay, outcome.rows)
        };
        let read = |add: fn(&mut Watch, &[f64], usize)| {
            let (mut watches, mut reader): (Vec<Watch>, _) = (loops.iter().map(watch).collect(), outcome.reader()?);
            while let Some(cells) = reader.next_rows()? {
                watches.iter_mut().for_each(|watch| add(watch, cells, headers.len()));
            }
            Ok(watches)
        };
        // The other signals can only excuse a finding, so a table without one is spared the time for them.
        let watches = read(Watch::add_own)?;
        let watches = if watches.iter().any(|it| it.finding().is_some()) { read(Watch::add)? } else { watches };
        let found = watches.iter().filter_map(Watch::finding).min_by_key(|(cell, it)| (it.row, &headers[*cell].name));
        Ok(found.map(|(cell, Seen { grows, period, row })| Self {
            scenario: run.scenario.clone(),
            signal: headers[cell].name.clone(),
            grows,
            period,
            time: run.grid.time(row),
            step: run.grid.length(1),
        }))
    }
}

fn recorded_loops(run: &Run) -> Vec<Feedback> {
    let recorded: HashSet<String> = run.headers().into_iter().map(|header| header.name).collect();
    run.feedback().into_iter().filter(|it| it.columns().all(|name| recorded.contains(name))).collect()
}

/// A sentence without a full stop.
impl fmt::Display for Instability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { scenario, signal, grows, period, time, step } = self;
        let what = match (period, grows) {
            (Some(period), true) => format!("oscillates with a period of {period} steps and grows"),
            (Some(period), false) => format!("oscillates with a period of {period} steps"),
            (None, _) => "grows several times over in a few steps".into(),
        };
        let [time, step] = [*time, *step].map(|seconds| significant(seconds, 6));
        write!(
            f,
            "the step of {step} s looks too long: from {time} s of the scenario {scenario}, the coupled signal `{signal}` \
             {what}, so the results may be wrong; check the step with `adioss converge`"
        )
    }
}

/// The signals of one loop and those that drive it.
struct Watch {
    signals: Vec<Watched>,
    row: u64,
}

struct Watched {
    cell: usize,
    kind: Kind,
    drives: bool,
    swings: Swings,
    changes: Option<Changes>,
}

impl Watched {
    fn is_own(&self) -> bool {
        !self.drives && self.kind == Kind::Real
    }
}

impl Watch {
    /// `signals` are each a cell, its kind, and whether it drives the loop from outside.
    fn new(signals: impl Iterator<Item = (usize, Kind, bool)>, delay: usize, rows: u64) -> Self {
        let period = (DELAYS * delay).min(LONGEST_PERIOD) as u64;
        let watched =
            |(cell, kind, drives)| Watched { cell, kind, drives, swings: Swings::new(period, rows), changes: None };
        Self { signals: signals.map(watched).collect(), row: 0 }
    }

    /// Takes rows of `width` cells.
    fn add(&mut self, cells: &[f64], width: usize) {
        for cells in cells.chunks(width) {
            for Watched { cell, kind, swings, changes, .. } in &mut self.signals {
                changes.get_or_insert_default().add(self.row, kind.number(cells[*cell]), swings);
                swings.add(self.row, [kind.number(cells[*cell])]);
            }
            self.row += 1;
        }
    }

    /// The same for only the swings of the signals that could be reported.
    fn add_own(&mut self, cells: &[f64], width: usize) {
        for Watched { cell, swings, .. } in self.signals.iter_mut().filter(|it| it.is_own()) {
            swings.add(self.row, cells.chunks_exact(width).map(|cells| cells[*cell]));
        }
        self.row += (cells.len() / width) as u64;
    }

    fn finding(&self) -> Option<(usize, Seen)> {
        let is_driven_away = self.signals.iter().any(|it| it.drives && it.swings.runaway().is_some());
        let is_switched = |it: &Watched| it.changes.is_some_and(|changes| it.swings.is_switched(changes));
        let meant = self.signals.iter().filter(|it| !it.is_own() || is_switched(it));
        let meant = meant.map(|it| it.swings.fast_swings()).max().unwrap_or_default();
        let seen = |it: &Watched| {
            let swinging = it.swings.oscillation().filter(|_| 2 * meant < it.swings.fast_swings());
            let runaway = it.swings.runaway().filter(|_| !is_driven_away);
            Some((it.cell, swinging.filter(|it| it.grows).or(runaway).or(swinging)?))
        };
        let own = self.signals.iter().filter(|it| it.is_own());
        own.filter_map(seen).min_by_key(|(_, seen)| seen.row)
    }
}
