//! One instance's way through a step that ticks divide.

use super::list::{self, Instant};
use super::state::{Signal, State, Tick, Ticking};
use crate::engine::EngineError;
use crate::engine::instance::Instance;
use crate::engine::layout::Layout;
use crate::engine::module_runner::Step;
use crate::engine::run::Joint;
use crate::fmu::{Interface, Span, TICKS, Ticked, Type};
use crate::table::{Kind, Texts};
use crate::workflow::time::{Grid, Rate};

/// Modules that answer each other so often in one instant never stop.
const MAX_ROUNDS: i32 = 10_000;

impl Instance<'_> {
    /// Before the instance is initialised.
    pub fn attach_ticks(&mut self, layout: &Layout, joint: Joint, rate: Rate, grid: Grid) -> Result<(), EngineError> {
        let (version, description, setup) = (self.version, self.description, self.setup());
        let signal = |position, name: &str, column: &str, value_cell| {
            let is_clock = description.variable(name).is_some_and(|variable| variable.ty == Type::Clock);
            let cell = layout.cell(&format!("{column}{TICKS}"))?;
            Ok::<_, EngineError>(Signal { position, cell, kind: layout.kind(value_cell), is_clock })
        };
        let input = |&at: &usize| signal(at, &setup.inputs[at], &version.feeds[at].column, self.feeds[at].cell);
        let output = |&at: &usize| signal(at, &setup.outputs[at], &version.taps[at].column, self.taps[at].cell);
        let is_fixed = setup.interface == Interface::CoSimulation
            && description.capabilities(setup.interface).is_some_and(|claims| !claims.variable_step);
        let (counts, free) = (vec![0.0; version.ticked.len()], Instant::new(setup.start, 0));
        self.ticking = Some(Box::new(Ticking {
            taken: version.ticked.iter().map(input).collect::<Result<_, _>>()?,
            watched: version.watched.iter().map(output).collect::<Result<_, _>>()?,
            can_stop: !is_fixed,
            in_loop: joint.in_loop,
            rate,
            grid,
            row: [setup.start; 2],
            lists: vec![String::new(); version.watched.len()],
            sent: Vec::new(),
            state: State { time: setup.start, counts, free, ..State::default() },
            saved: Default::default(),
        }));
        self.call(setup.start, |model| model.ticked(&version.watched)).map(drop)
    }

    fn with_ticking(
        &mut self,
        work: impl FnOnce(&mut Self, &mut Ticking) -> Result<(), EngineError>,
    ) -> Result<(), EngineError> {
        let Some(mut ticking) = self.ticking.take() else { return Ok(()) };
        let result = work(self, &mut ticking);
        self.ticking = Some(ticking);
        result
    }

    /// Goes one row on, with all the ticks that it gets listed in `before`.
    #[inline(never)]
    pub fn step_on_ticks(
        &mut self,
        step: &Step,
        begins: bool,
        before: &[f64],
        texts: &mut Texts,
    ) -> Result<(), EngineError> {
        self.begin_row(step, begins, before, texts)?;
        while self.due().is_some() {
            self.act(texts)?;
        }
        self.end_row(texts);
        Ok(())
    }

    /// In the middle of a slower module's step: writes its ticks into the row, and the outputs that they carry.
    pub fn publish_ticks(&self, row: &mut [f64]) {
        let lists = self.setup().outputs.len()..self.taps.len();
        for output in self.version.watched.iter().copied().chain(lists) {
            row[self.taps[output].cell] = self.taps[output].convert(self.outputs[output]);
        }
    }

    /// Takes the ticks that `before` lists, and the inputs if a step of its own `begins`.
    pub(super) fn begin_row(
        &mut self,
        step: &Step,
        begins: bool,
        before: &[f64],
        texts: &mut Texts,
    ) -> Result<(), EngineError> {
        if begins {
            self.take_inputs(step.number, before);
        }
        self.with_ticking(|this, ticking| {
            let [from, to] = [step.span.from, step.span.to].map(|time| Instant::new(time, 0).time);
            ticking.row = [from, to];
            ticking.sent.clear();
            if this.resting {
                ticking.state.step = None;
                return Ok(());
            }
            for index in 0..ticking.taken.len() {
                let Signal { position, cell, kind, is_clock } = ticking.taken[index];
                for entry in texts.text(before[cell]).to_owned().split_whitespace() {
                    let fits = |(at, value): &(Instant, Option<f64>)| {
                        (from..=to).contains(&at.time) && value.is_none() == is_clock
                    };
                    let Some((at, value)) = list::read(entry, kind, texts).filter(fits) else {
                        let column = &this.version.feeds[position].column;
                        let form = if is_clock { "TIME" } else { "TIME=VALUE" };
                        let cause = format!(
                            "cannot take `{entry}` from `{column}{TICKS}` in the step from {from} s to {to} s; each \
                             row must list the ticks of the step that starts there, as `{form}`"
                        );
                        return Err(this.fault(from, cause));
                    };
                    ticking.enqueue(at, index, value.unwrap_or_default());
                }
            }
            if begins { this.begin_step(ticking, step.number, 0, texts) } else { Ok(()) }
        })
    }

    /// Gives the FMU its inputs for that part of a row, since it may answer them at once.
    fn begin_step(&mut self, ticking: &mut Ticking, row: u64, part: u64, texts: &mut Texts) -> Result<(), EngineError> {
        let (parts, rows) = (if let Rate::Faster(parts) = ticking.rate { parts } else { 1 }, ticking.rate.rows());
        let (fine, first) = (ticking.grid.divided(parts), row * parts + part);
        let span = Span { from: fine.time(first), to: fine.time(first + rows), length: fine.length(rows) };
        (ticking.state.step, ticking.state.time) = (Some((row, part, span)), span.from);
        self.extrapolate(span, [part, part + 1].map(|part| part as f64 / parts as f64));
        self.step_to(ticking, span.from, Instant::new(span.from, 0), texts)
    }

    /// When it next has something to do in this row.
    pub(super) fn due(&self) -> Option<Instant> {
        self.ticking.as_ref()?.next().filter(|_| !self.has_ended_by(f64::INFINITY)).map(|(at, _)| at)
    }

    /// Does what is due: steps to its next stop, or takes the ticks of one instant.
    pub(super) fn act(&mut self, texts: &mut Texts) -> Result<(), EngineError> {
        self.with_ticking(|this, ticking| {
            let Some(((at, stop), (row, part, span))) = ticking.next().zip(ticking.state.step) else { return Ok(()) };
            if let Some(stop) = stop {
                this.step_to(ticking, stop, at.next_round(), texts)?;
                let goes_on = stop == span.to && matches!(ticking.rate, Rate::Faster(parts) if part + 1 < parts);
                return if goes_on { this.begin_step(ticking, row, part + 1, texts) } else { Ok(()) };
            }
            if at.time > Instant::new(ticking.state.time, 0).time {
                this.step_to(ticking, at.time, at.next_round(), texts)?;
            }
            let first = ticking.state.inbox.front().map(|(at, ..)| *at);
            while let Some(&(_, index, value)) = ticking.state.inbox.front().filter(|(at, ..)| Some(*at) == first) {
                ticking.state.inbox.pop_front();
                ticking.state.counts[index] += 1.0;
                let input = ticking.taken[index].position;
                let bend = this.version.bends.iter().find(|(bent, _)| *bent == input);
                this.inputs[input] = this.feeds[input].convert(bend.map_or(value, |(_, bend)| bend.apply(value)));
            }
            ticking.give_counts(&mut this.inputs);
            this.step_to(ticking, ticking.state.time, at.next_round(), texts)
        })
    }

    /// Steps on the inputs that it has, and sends what has ticked. At the time `to`, it sends no earlier than `earliest`.
    fn step_to(
        &mut self,
        ticking: &mut Ticking,
        to: f64,
        earliest: Instant,
        texts: &mut Texts,
    ) -> Result<(), EngineError> {
        let Some((.., whole)) = ticking.state.step else { return Ok(()) };
        let (from, version) = (std::mem::replace(&mut ticking.state.time, to), self.version);
        // The FMU adds the length itself, and is to reach the very time at which the others are.
        let span = if ticking.can_stop || from == to { Span { from, to, length: to - from } } else { whole };
        self.step_on_inputs(span, texts)?;
        self.ended = self.ended.and(Some(whole.to));
        let Ticked { rounds, texts: strings, next } = self.call(to, |model| model.ticked(&version.watched))?;
        texts.merge(&strings);
        ticking.state.next = next.filter(|next| *next > to);
        for (time, values) in rounds {
            // In a loop, the others may be past an event that the FMU has not announced.
            let is_at_end = ticking.in_loop || time >= to - whole.slack();
            let at =
                if is_at_end { earliest } else { Instant::new(time.max(ticking.row[0]), 0) }.max(ticking.state.free);
            ticking.state.free = at.next_round();
            if at.round > MAX_ROUNDS {
                let cause = format!("has answered ticks {MAX_ROUNDS} times in one instant; give the loop a delay");
                return Err(self.fault(to, cause));
            }
            for (signal, list) in ticking.watched.iter().zip(&mut ticking.lists) {
                let Some(&(output, value)) = values.iter().find(|(output, _)| *output == signal.position) else {
                    continue;
                };
                if version.taps[output].kind == Kind::Real && !value.is_finite() {
                    return Err(self.fault(at.time, format!("gave {value} for `{}`", version.setup.outputs[output])));
                }
                let value = self.taps[output].convert(value);
                list::push(list, at, (!signal.is_clock).then_some(value), signal.kind, texts);
                ticking.sent.push(Tick { cell: signal.cell, at, value });
            }
        }
        ticking.state.free = ticking.state.free.max(earliest);
        Ok(())
    }

    pub(super) fn take_sent(&mut self) -> Vec<Tick> {
        self.ticking.as_mut().map(|ticking| std::mem::take(&mut ticking.sent)).unwrap_or_default()
    }

    /// Keeps the tick for its instant, if it feeds this instance.
    pub(super) fn receive(&mut self, tick: &Tick) {
        let Some(ticking) = self.ticking.as_mut().filter(|_| !self.resting) else { return };
        for index in 0..ticking.taken.len() {
            if ticking.taken[index].cell == tick.cell {
                ticking.enqueue(tick.at, index, tick.value);
            }
        }
    }

    /// Makes the lists of what it has sent its last outputs.
    pub(super) fn end_row(&mut self, texts: &mut Texts) {
        let lists = self.ticking.iter_mut().flat_map(|ticking| &mut ticking.lists);
        let cells = self.outputs[self.version.setup.outputs.len()..].iter_mut();
        cells.zip(lists).for_each(|(cell, list)| *cell = texts.cell(&std::mem::take(list)));
    }
}
