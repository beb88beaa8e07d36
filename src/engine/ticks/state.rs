//! An instance's ticks: those that it has yet to take, and those that it has sent.

use std::collections::VecDeque;

use super::list::Instant;
use crate::fmu::Span;
use crate::table::Kind;
use crate::workflow::time::{Grid, Rate};

/// The round in which an instance reaches a time, before any tick of that time arrives.
const ARRIVAL: i32 = -1;

pub struct Ticking {
    /// One for each of the version's `ticked` inputs, and one for each of its `watched` outputs.
    pub(super) taken: Vec<Signal>,
    pub(super) watched: Vec<Signal>,
    /// Whether the FMU can be stopped within a step. If not, ticks wait for the end of that.
    pub(super) can_stop: bool,
    pub(super) in_loop: bool,
    pub(super) rate: Rate,
    pub(super) grid: Grid,
    /// The start and the end of the row's step.
    pub(super) row: [f64; 2],
    /// What it has sent in that step: one list for each watched output, and the ticks that nobody has got yet.
    pub(super) lists: Vec<String>,
    pub(super) sent: Vec<Tick>,
    pub(super) state: State,
    pub(super) saved: (State, Vec<f64>),
}

#[derive(Clone, Copy)]
pub(super) struct Signal {
    /// Among the inputs or the outputs.
    pub(super) position: usize,
    /// Of the column that lists its ticks.
    pub(super) cell: usize,
    /// Of the values in that list.
    pub(super) kind: Kind,
    pub(super) is_clock: bool,
}

pub struct Tick {
    pub cell: usize,
    pub(super) at: Instant,
    pub(super) value: f64,
}

#[derive(Clone, Default)]
pub(super) struct State {
    pub(super) time: f64,
    /// The module's own step that is under way: the row at which it began, its part of that row, and its span.
    pub(super) step: Option<(u64, u64, Span)>,
    /// The FMU's next event.
    pub(super) next: Option<f64>,
    /// In their order: the ticks to come, each with its place in `taken` and its value.
    pub(super) inbox: VecDeque<(Instant, usize, f64)>,
    /// How many each of `taken` has brought.
    pub(super) counts: Vec<f64>,
    /// The earliest instant that it can still send in.
    pub(super) free: Instant,
}

impl Ticking {
    /// A clock that takes ticks gets the number that have arrived, and not the one in the row.
    pub fn give_counts(&self, inputs: &mut [f64]) {
        let clocks = self.taken.iter().zip(&self.state.counts).filter(|(signal, _)| signal.is_clock);
        clocks.for_each(|(signal, count)| inputs[signal.position] = *count);
    }

    /// The values of the ticks that it has yet to take.
    pub fn waiting(&self) -> impl Iterator<Item = &f64> {
        self.state.inbox.iter().map(|(.., value)| value)
    }

    pub fn save(&mut self, inputs: &[f64]) {
        self.saved = (self.state.clone(), inputs.to_vec());
    }

    pub fn restore(&mut self, inputs: &mut Vec<f64>) {
        (self.state, *inputs) = self.saved.clone();
    }

    /// What comes next: its instant, and the time to step to if it is no tick's arrival.
    pub(super) fn next(&self) -> Option<(Instant, Option<f64>)> {
        let State { time, step, next, ref inbox, .. } = self.state;
        let ((.., span), now) = (step?, Instant::new(time, ARRIVAL));
        let stop = next.filter(|next| self.can_stop && *next < span.to - span.slack()).unwrap_or(span.to);
        let own = (time < span.to).then(|| (Instant::new(stop, ARRIVAL), Some(stop)));
        let can_take = |at: &Instant| at.time <= now.time || self.can_stop && own.is_some();
        let tick = inbox.front().map(|(at, ..)| *at).filter(can_take).map(|at| (at.max(now), None));
        let first = own.into_iter().chain(tick).reduce(|own, tick| if tick.0 < own.0 { tick } else { own });
        first.filter(|(at, _)| at.time <= self.row[1])
    }

    pub(super) fn enqueue(&mut self, at: Instant, signal: usize, value: f64) {
        let place = self.state.inbox.partition_point(|(other, ..)| *other <= at);
        self.state.inbox.insert(place, (at, signal, value));
    }
}
