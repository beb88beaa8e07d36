//! Lets a run go on after its process was lost.
//!
//! A checkpoint is every instance's outputs in every row so far, and the states of the modules that give theirs. A run
//! that goes on from one takes the master loop through those rows again, so the loop itself has nothing to save. A module
//! with a state skips the rows before that state, and any other is replayed from the start. Both must give the recorded
//! outputs bit for bit. A replay may take hours, so a start of its own first tries the states.

use std::ops::Range;
use std::time::{Duration, Instant};

use rayon::ThreadPool;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::layout::Layout;
use super::module_runner::{ModuleRunner, Step};
use super::run::ReplayKind;
use super::threads::{SLOW, Threads};
use super::{EngineError, Restart, Run};
use crate::table::native::Reader;
use crate::table::{Header, Kind, Texts};
use crate::workflow::Coupling;

/// A state is used only with so many recorded steps after it. Outputs may show a lost state one step late.
const FEWEST_CHECKED_STEPS: u64 = 2;
/// A module that has failed so often in a row to give its state is not asked again.
const MOST_FAILURES: u8 = 2;

/// Keeps a run's checkpoints. What goes wrong in that is no concern of the run's.
pub trait Keeper {
    /// Takes a row of [`Run::instance_outputs`].
    fn row(&mut self, cells: &[f64], texts: &Texts) -> Next;

    /// Writes the rows so far, whose strings are about to be forgotten.
    fn flush(&mut self, texts: &Texts);

    /// Makes a checkpoint of the rows so far, with an entry for each module.
    fn keep(&mut self, states: &[SavedStates], texts: &Texts);

    /// How long an instance gets to give its state, unless that would not be all of it.
    fn time_for_state(&self, slot: usize) -> Option<Duration>;
}

#[derive(PartialEq)]
pub enum Next {
    Row,
    Checkpoint,
    /// This run gets no more checkpoints.
    Nothing,
}

/// One module's last two states. The older is the one to restore, since the rows after it show whether that has worked.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SavedStates {
    older: Option<State>,
    newer: Option<State>,
    failures: u8,
}

#[derive(Clone, Serialize, Deserialize)]
struct State {
    row: u64,
    instances: Vec<Vec<u8>>,
}

/// What a run goes on from.
pub struct Checkpoint {
    pub rows: u64,
    /// Has at least that many, unless it is damaged.
    pub outputs: Reader,
    pub states: Vec<SavedStates>,
    pub time_per_row: Duration,
}

pub struct Checkpoints<'a> {
    run: &'a Run,
    restart: &'a Restart,
    keeper: Box<dyn Keeper + 'a>,
    states: Vec<SavedStates>,
    cells: Vec<f64>,
    catch_up: Option<CatchUp>,
    started: Instant,
    /// What the skipped steps would have taken, by those that were checked.
    skipped: Duration,
}

struct CatchUp {
    rows: u64,
    outputs: Reader,
    text_columns: Vec<usize>,
    /// Row 0.
    first: Vec<f64>,
    modules: Vec<Check>,
    time_per_row: Duration,
    pool: Option<ThreadPool>,
    /// Whether only the restored modules step, in a start that ends at the checkpoint.
    is_trial: bool,
}

/// How one module catches up.
struct Check {
    /// Its outputs among the recorded ones.
    columns: Range<usize>,
    is_live: bool,
    /// The row of its state. Without one, it is replayed.
    restored_at: Option<u64>,
    /// Whether it has given other outputs than those of row 0, which a restore that does nothing might give as well.
    has_moved: bool,
    has_departed: bool,
    stepping: Duration,
    inputs: Vec<f64>,
}

impl Run {
    /// The time, and the outputs of all instances as they give them, also those that reach no column.
    pub fn instance_outputs(&self) -> Vec<Header> {
        let modules = self.modules.iter();
        let versions = modules.flat_map(|it| it.instances(self.replay).into_iter().map(|index| &it.versions[index]));
        let taps = versions.flat_map(|version| &version.taps);
        [Kind::Real]
            .into_iter()
            .chain(taps.map(|tap| tap.kind))
            .map(|kind| Header { kind, ..Header::real("") })
            .collect()
    }

    /// A one-step replay takes each step twice, and only one of the two is recorded.
    pub fn can_resume(&self) -> bool {
        self.replay != Some(ReplayKind::OneStep)
    }
}

impl<'a> Checkpoints<'a> {
    pub fn new(run: &'a Run, restart: &'a Restart, keeper: Box<dyn Keeper + 'a>, last: Option<Checkpoint>) -> Self {
        let (mut states, mut end) = (vec![SavedStates::default(); run.modules.len()], 1);
        let catch_up = last.map(|Checkpoint { rows, outputs, states: saved, time_per_row }| {
            states = saved;
            let modules = run.modules.iter().zip(&states).map(|(module, states)| {
                let start = end;
                end += module.instances(run.replay).iter().map(|&it| module.versions[it].taps.len()).sum::<usize>();
                let state = states.older.as_ref().filter(|_| !restart.replayed.contains(&module.name));
                let (restored_at, inputs) = (state.map(|state| state.row), Vec::new());
                let (is_live, (has_moved, has_departed, stepping)) = (!module.versions.is_empty(), Default::default());
                Check { columns: start..end, is_live, restored_at, has_moved, has_departed, stepping, inputs }
            });
            let text_columns = (0..outputs.headers().len()).filter(|&it| outputs.headers()[it].kind == Kind::Text);
            let (modules, text_columns) = (modules.collect::<Vec<_>>(), text_columns.collect());
            let has_both = modules.iter().any(Check::is_replayed) && modules.iter().any(|it| it.restored_at.is_some());
            let is_trial = has_both && !restart.has_tried_states;
            CatchUp { rows, outputs, text_columns, first: Vec::new(), modules, time_per_row, pool: None, is_trial }
        });
        Self {
            run,
            restart,
            keeper,
            states,
            cells: Vec::new(),
            catch_up,
            started: Instant::now(),
            skipped: Duration::ZERO,
        }
    }

    /// The modules that are to get a state.
    pub fn restored(&self) -> Vec<String> {
        self.modules_where(|check| check.restored_at.is_some())
    }

    fn modules_where(&self, wanted: impl Fn(&Check) -> bool) -> Vec<String> {
        let checks = self.catch_up.iter().flat_map(|catch_up| &catch_up.modules).zip(&self.run.modules);
        checks.filter(|(check, _)| wanted(check)).map(|(_, module)| module.name.clone()).collect()
    }

    /// Lets slow modules catch up side by side, for which each needs a process of its own.
    pub(super) fn choose_threads(&mut self, threads: &mut Threads) -> Result<(), EngineError> {
        let Some(catch_up) = &mut self.catch_up else { return Ok(()) };
        let has_texts = Layout::of(self.run).headers.iter().any(|header| header.kind == Kind::Text);
        let can_share = !has_texts && catch_up.text_columns.is_empty() && !self.run.shares_files;
        let is_slow = catch_up.time_per_row > SLOW * threads.in_process.max(1);
        let shares = can_share && is_slow && catch_up.modules.iter().filter(|it| it.is_replayed()).count() > 1;
        if (threads.settle(catch_up.time_per_row) || shares) && threads.in_process > 0 && !self.restart.isolates_all {
            return Err(EngineError::Restart(Restart { isolates_all: true, ..self.restart.clone() }));
        }
        if shares && threads.in_process == 0 {
            let live = catch_up.modules.iter().filter(|check| check.is_live).count();
            catch_up.pool = rayon::ThreadPoolBuilder::new().num_threads(live).build().ok();
        }
        Ok(())
    }

    #[inline]
    pub(super) fn is_catching_up(&self) -> bool {
        self.catch_up.is_some()
    }

    /// Takes `row` one row on from the recorded outputs, and checks the modules that step against those.
    pub(super) fn catch_up(
        &mut self,
        runners: &mut [ModuleRunner],
        step: &Step,
        row: &mut [f64],
        texts: &mut Texts,
    ) -> Result<(), EngineError> {
        let (restart, sees_new_outputs) = (self.restart, self.run.coupling == Coupling::GaussSeidel);
        let Some(CatchUp { outputs, text_columns, first, modules, pool, is_trial, .. }) = &mut self.catch_up else {
            return Ok(());
        };
        if !outputs.advance().unwrap_or(false) {
            return Err(start_over(restart));
        }
        let recorded = outputs.row();
        let copied = text_columns.iter().try_for_each(|&column| outputs.copy_text(recorded[column], texts));
        copied.map_err(|_| start_over(restart))?;
        let (before, first_output) = (&mut self.cells, runners.first().map_or(0, |runner| runner.cells.start));
        row.clone_into(before);
        for (runner, check) in runners.iter_mut().zip(&*modules) {
            let own = runner.instances.iter_mut().flat_map(|instance| &mut instance.outputs);
            own.zip(&recorded[check.columns.clone()]).for_each(|(output, recorded)| *output = *recorded);
            runner.publish(step, row);
        }
        let starts: Vec<usize> = runners.iter().map(|runner| runner.cells.start).collect();
        runners.iter().flat_map(|runner| &runner.tick_cells).for_each(|&cell| before[cell] = row[cell]);
        let advance = |runner: &mut ModuleRunner, check: &mut Check, states: &SavedStates, texts: &mut Texts| {
            let is_skipped = check.restored_at > Some(step.number);
            if check.has_departed
                || !check.is_live
                || *is_trial && check.is_replayed()
                || is_skipped && !runner.extrapolates()
            {
                return Ok(());
            }
            let turn = runner.module.joint.map_or(runner.cells.start, |joint| starts[joint.lead]);
            let earlier = first_output..if sees_new_outputs { turn } else { first_output };
            check.inputs.clone_from(before);
            check.inputs[earlier.clone()].copy_from_slice(&row[earlier]);
            if is_skipped {
                runner.skip(step.number, &check.inputs);
                return Ok(());
            }
            let state = states.older.as_ref().filter(|_| check.restored_at == Some(step.number));
            let stepped = state.map_or(Ok(()), |state| state.restore(runner, step.span.from));
            let began = Instant::now();
            let stepped = stepped.and_then(|()| runner.advance(step, &check.inputs, texts));
            check.stepping += began.elapsed();
            let gives = |cells: &[f64]| are_same(runner.outputs(), &cells[check.columns.clone()]);
            check.has_departed = stepped.is_err() || !gives(recorded);
            check.has_moved |= runner.begins_at(step.number) && !gives(first);
            match check.restored_at {
                None if check.has_departed => stepped.and(Err(start_over(restart))),
                // The others go on, so that one more start is enough for all that depart.
                _ => Ok(()),
            }
        };
        match pool {
            None => (runners.iter_mut().zip(modules).zip(&self.states))
                .try_for_each(|((runner, check), states)| advance(runner, check, states, texts)),
            Some(pool) => {
                let all = runners.par_iter_mut().zip(modules).zip(&self.states).with_max_len(1);
                let ends = all.map(|((runner, check), states)| advance(runner, check, states, &mut Texts::default()));
                pool.install(|| ends.reduce(|| Ok(()), Result::and))
            }
        }
    }

    /// After the row `index`, unless `until` has ended the run there. Says whether it wants further rows.
    #[inline(never)]
    pub(super) fn note_row(
        &mut self,
        runners: &mut [ModuleRunner],
        index: u64,
        row: &[f64],
        texts: &Texts,
    ) -> Result<bool, EngineError> {
        self.cells.clear();
        self.cells.push(row[0]);
        runners.iter().for_each(|runner| runner.add_outputs(row, &mut self.cells));
        if let Some(catch_up) = self.catch_up.as_mut().filter(|_| index == 0) {
            catch_up.first.clone_from(&self.cells);
            if !catch_up.outputs.advance().unwrap_or(false) || !are_same(self.cells.iter(), catch_up.outputs.row()) {
                return Err(start_over(self.restart));
            }
        }
        match &self.catch_up {
            Some(catch_up) if catch_up.rows == index + 1 => {
                let doubted = self.modules_where(|it| it.restored_at.is_some() && (it.has_departed || !it.has_moved));
                if catch_up.is_trial || !doubted.is_empty() {
                    return Err(EngineError::Restart(Restart {
                        has_tried_states: true,
                        ..self.restart.replaying(doubted)
                    }));
                }
                let skipped =
                    |it: &Check| it.restored_at.map(|row| it.stepping.mul_f64(row as f64 / (index - row) as f64));
                self.skipped = catch_up.modules.iter().filter_map(skipped).sum();
                self.catch_up = None;
            }
            Some(catch_up) if catch_up.is_trial => return Ok(true),
            _ => {}
        }
        let next = self.keeper.row(&self.cells, texts);
        if next == Next::Checkpoint && index < self.run.steps && !self.is_catching_up() {
            for (runner, states) in runners.iter_mut().zip(&mut self.states) {
                states.renew(runner, index, row[0], &*self.keeper)?;
            }
            self.keeper.keep(&self.states, texts);
        }
        Ok(next != Next::Nothing || self.is_catching_up() || !self.skipped.is_zero())
    }

    pub(super) fn flush(&mut self, texts: &Texts) {
        self.keeper.flush(texts);
    }

    /// After the last row, gives the part of the run's time that was skipped.
    pub(super) fn close(self) -> Result<f64, EngineError> {
        // A run that has ended before its checkpoint is not the run that made it.
        if self.is_catching_up() {
            return Err(start_over(self.restart));
        }
        Ok(self.skipped.div_duration_f64(self.skipped + self.started.elapsed() + Duration::from_nanos(1)))
    }
}

impl Check {
    fn is_replayed(&self) -> bool {
        self.is_live && self.restored_at.is_none()
    }
}

impl SavedStates {
    fn renew(
        &mut self,
        runner: &mut ModuleRunner,
        row: u64,
        time: f64,
        keeper: &dyn Keeper,
    ) -> Result<(), EngineError> {
        let slots = runner.instances.iter().map(|instance| keeper.time_for_state(instance.counter.call.slot));
        let Some(patience) = slots.min().flatten().filter(|_| runner.can_skip_steps()) else {
            *self = Self::default();
            return Ok(());
        };
        if self.newer.as_ref().is_some_and(|it| row < it.row + FEWEST_CHECKED_STEPS * runner.module.rate.rows()) {
            return Ok(());
        }
        self.older = self.newer.take().or(self.older.take());
        // That an instance has asked for the end is in no state.
        if self.failures == MOST_FAILURES || runner.instances.iter().any(|it| it.has_ended_by(f64::INFINITY)) {
            return Ok(());
        }
        let states = runner.instances.iter_mut().map(|it| it.call(time, |model| model.serialise(patience)));
        self.newer = states.collect::<Result<Option<_>, _>>()?.map(|instances| State { row, instances });
        self.failures = if self.newer.is_some() { 0 } else { self.failures + 1 };
        Ok(())
    }
}

impl State {
    fn restore(&self, runner: &mut ModuleRunner, time: f64) -> Result<(), EngineError> {
        let mut instances = runner.instances.iter_mut().zip(&self.instances);
        instances.try_for_each(|(instance, bytes)| instance.call(time, |model| model.deserialise(bytes)))
    }
}

fn are_same<'c>(cells: impl Iterator<Item = &'c f64>, recorded: &[f64]) -> bool {
    cells.map(|cell| cell.to_bits()).eq(recorded.iter().map(|cell| cell.to_bits()))
}

/// The checkpoint is damaged, or a module no longer does what it did.
fn start_over(restart: &Restart) -> EngineError {
    EngineError::Restart(Restart { starts_over: true, ..restart.clone() })
}
