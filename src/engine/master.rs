//! The master loop: Jacobi or Gauss-Seidel, row by row.

use std::collections::HashMap;
use std::path::Path;

use rayon::prelude::*;

use super::checkpoints::Checkpoints;
use super::initialise::initialise;
use super::instance::Instance;
use super::layout::Layout;
use super::module_runner::{ModuleRunner, Step};
use super::run::ReplayKind;
use super::sampler::Sampler;
use super::threads::Threads;
use super::ticks;
use super::until::Finish;
use super::{Call, CallCounters, EngineError, Fault, Restart, Run, Summary};
use crate::fmu::{ModelError, Place, Source, Span};
use crate::table::native::{NativeError, Reader};
use crate::table::{Fingerprints, Kind, Texts};
use crate::workflow::{Coupling, Until};

/// What a run needs from the machine that it is on.
pub struct Materials<'a> {
    /// One for each of the run's slots.
    pub slots: Vec<Placed<'a>>,
    pub inputs: Option<&'a Path>,
    pub recording: Option<&'a Path>,
    /// The cores that this run may use. With more than one, it may ask for a start in which all are isolated.
    pub threads: usize,
    pub counters: CallCounters<'a>,
    pub restart: &'a Restart,
}

pub struct Placed<'a> {
    pub source: &'a dyn Source,
    /// Fails for an instance that needs what this machine cannot give.
    pub place: Result<Place<'a>, ModelError>,
}

/// Takes the rows as they come.
pub trait Sink {
    fn row(&mut self, cells: &[f64], texts: &Texts) -> Result<(), NativeError>;
}

/// Owns the instances, so that after a fault the caller decides whether to risk freeing them.
pub struct Master<'a> {
    run: &'a Run,
    materials: Materials<'a>,
    layout: Layout,
    runners: Vec<ModuleRunner<'a>>,
    /// The positions of the runners that ticks join, which step together.
    groups: Vec<Vec<usize>>,
    texts: Texts,
    /// The row from which the modules take their inputs in a step.
    before: Vec<f64>,
    threads: Threads,
    most_steps: u64,
    checkpoints: Option<Checkpoints<'a>>,
}

impl<'a> Master<'a> {
    pub fn new(run: &'a Run, materials: Materials<'a>) -> Self {
        let layout = Layout::of(run);
        // Jacobi's modules are independent within a step, unless they share strings.
        let can_share =
            run.coupling == Coupling::Jacobi && layout.headers.iter().all(|header| header.kind != Kind::Text);
        let live = run.modules.iter().filter(|module| !module.versions.is_empty()).count();
        let is_isolated = |slot: &Placed| slot.place.as_ref().is_ok_and(|place| place.own_process.is_some());
        let cores = if can_share && !run.shares_files { materials.threads.min(live) } else { 1 };
        let threads = Threads::new(cores, materials.slots.iter().filter(|slot| !is_isolated(slot)).count() as u32);
        Self {
            run,
            materials,
            layout,
            runners: Vec::new(),
            groups: run.tick_groups(),
            texts: Texts::default(),
            before: Vec::new(),
            threads,
            most_steps: u64::MAX,
            checkpoints: None,
        }
    }

    /// Makes it stop after so many steps, even if the run has more.
    pub fn afford(&mut self, steps: u64) {
        self.most_steps = steps;
    }

    /// Makes it keep checkpoints, and go on from the last one if there is one.
    pub fn keep(&mut self, checkpoints: Checkpoints<'a>) {
        self.checkpoints = Some(checkpoints);
    }

    pub fn run(&mut self, sink: &mut impl Sink) -> Result<Summary, EngineError> {
        let (run, counters) = (self.run, self.materials.counters);
        let mut checkpoints = self.checkpoints.take();
        checkpoints.iter_mut().try_for_each(|it| it.choose_threads(&mut self.threads))?;
        let mut sampler = Sampler::open(run, &self.layout, self.materials.inputs)?;
        let mut recording = self.materials.recording.map(Reader::open).transpose()?;
        let kept = self.layout.recorded(run);
        let mut kept_cells = vec![0.0; kept.as_ref().map_or(0, Vec::len)];
        let kinds = self.layout.headers[self.layout.outputs.clone()].iter().map(|header| header.kind);
        let mut fingerprints = run.fingerprints.then(|| Fingerprints::new(kinds));
        let played_texts = self.instantiate(recording.as_ref())?;
        let (mut row, mut leg) = (vec![0.0; self.layout.width()], Vec::new());
        let mut summary = Summary::default();
        let (length, is_switched) = (run.grid.length(1), run.is_switched());
        let mut finish = Finish::of(run, &self.layout)?;
        let instances = self.runners.iter_mut().flat_map(|runner| &mut runner.instances);
        instances.for_each(|instance| instance.may_end = run.until == Some(Until::End));
        self.runners.iter_mut().try_for_each(|runner| runner.join_to_row(&self.layout))?;
        self.before = row.clone();

        for index in 0..=run.steps.min(self.most_steps) {
            let recorded = next_recorded(&mut recording, &played_texts, &mut self.texts)?;
            let span = Span { from: row[0], to: run.grid.time(index), length };
            if let Some(step) = index.checked_sub(1) {
                if is_switched {
                    self.runners.iter_mut().try_for_each(|runner| runner.follow_schedule(step, span.from))?;
                }
                if run.replay == Some(ReplayKind::OneStep) {
                    self.replay_step(&Step { number: step, span, recorded }, &mut row, &mut leg)?;
                }
                let step = Step { number: step, span, recorded };
                if let Some(checkpoints) = checkpoints.as_mut().filter(|it| it.is_catching_up()) {
                    checkpoints.catch_up(&mut self.runners, &step, &mut row, &mut self.texts)?;
                } else {
                    let began = self.threads.before(step.number);
                    self.step(&step, &mut row)?;
                    began.map_or(Ok(()), |began| self.threads.after(began, run.steps - index))?;
                }
            }
            row[0] = span.to;
            if let Some(sampler) = &mut sampler {
                sampler.sample(&mut row, &mut self.texts)?;
            }
            if index == 0 {
                summary = self.initialise(&mut row, recorded)?;
            }
            match &kept {
                None => sink.row(&row[..self.layout.headers.len()], &self.texts)?,
                Some(kept) => {
                    kept_cells.iter_mut().zip(kept).for_each(|(value, &cell)| *value = row[cell]);
                    sink.row(&kept_cells, &self.texts)?;
                }
            }
            fingerprints.iter_mut().for_each(|sums| sums.add(&row[self.layout.outputs.clone()]));
            counters.set_rows(index + 1);
            if let Some(module) = finish.as_mut().and_then(|finish| finish.ended_by(run, &row, &self.runners)) {
                summary.ended_by = Some(module);
                break;
            }
            if let Some(kept) = &mut checkpoints
                && !kept.note_row(&mut self.runners, index, &row, &self.texts)?
            {
                checkpoints = None;
            }
            if self.texts.is_full() {
                self.forget_texts(&row, checkpoints.as_mut());
            }
        }
        summary.skipped = checkpoints.map_or(Ok(0.0), Checkpoints::close)?;

        summary.jumps = self.runners.iter().flat_map(ModuleRunner::jumps).collect();
        summary.fingerprints = fingerprints.map(Fingerprints::finish).unwrap_or_default();
        Ok(summary)
    }

    /// Keeps only the strings that a later step may need. Messages may be large, and new at every step.
    #[cold]
    fn forget_texts(&mut self, row: &[f64], checkpoints: Option<&mut Checkpoints>) {
        checkpoints.into_iter().for_each(|it| it.flush(&self.texts));
        let held = self.runners.iter().flat_map(|runner| &runner.instances).flat_map(|instance| {
            let waiting = instance.ticking.iter().flat_map(|ticking| ticking.waiting());
            instance.inputs.iter().chain(&instance.outputs).chain(waiting)
        });
        self.texts.keep(held.chain(row).copied());
    }

    /// Terminates and frees every instance, and unloads the libraries if asked. Gives the first fault in that.
    pub fn finish(&mut self, unload: bool) -> Option<Fault> {
        let instances = self.runners.iter_mut().flat_map(|runner| runner.instances.drain(..).rev());
        match instances.map(|instance| instance.finish(unload)).fold(Ok(()), Result::and) {
            Err(EngineError::Fault(fault)) => Some(*fault),
            _ => None,
        }
    }

    /// Makes the runners. Gives the recording's text columns that are played back.
    fn instantiate(&mut self, recording: Option<&Reader>) -> Result<Vec<usize>, EngineError> {
        let (run, materials) = (self.run, &mut self.materials);
        let recorded: HashMap<&str, usize> =
            recording.iter().flat_map(|reader| reader.headers()).map(|header| header.name.as_str()).zip(0..).collect();
        let (mut slots, mut first_cell) = (materials.slots.drain(..).enumerate(), self.layout.outputs.start);
        let mut played_texts = Vec::new();
        for module in &run.modules {
            self.runners.push(ModuleRunner::new(run, module, &self.layout, first_cell)?);
            first_cell += module.columns.len();
            let Some(runner) = self.runners.last_mut() else { continue };
            for column in module.columns.iter().filter(|_| module.versions.is_empty()) {
                let position = recorded.get(column.name.as_str()).copied();
                runner
                    .played
                    .push(position.ok_or_else(|| EngineError::Missing(format!("a recording of `{}`", column.name)))?);
                played_texts.extend(position.filter(|_| column.kind == Kind::Text));
            }
            for index in module.instances(run.replay) {
                let (slot, Placed { source, place }) =
                    slots.next().ok_or_else(|| EngineError::Missing(format!("the FMU of {}", module.name)))?;
                let version = &module.versions[index];
                let counter = materials.counters.of(Call { slot, version: index });
                runner.instances.push(Instance::new(
                    version,
                    source.description(),
                    &self.layout,
                    counter,
                    run.grid.time(run.steps),
                    || source.instantiate(&version.setup, place?),
                )?);
            }
        }
        Ok(played_texts)
    }

    /// Takes the row from the scenario's first values to row 0.
    fn initialise(&mut self, row: &mut [f64], recorded: &[f64]) -> Result<Summary, EngineError> {
        let mut summary = Summary::default();
        for runner in self.runners.iter_mut().filter(|runner| runner.instances.is_empty()) {
            runner.publish_now(row, recorded);
            let settled = self.run.recorded.iter().flat_map(|recorded| &recorded.settled);
            for (cell, bits) in settled.filter_map(|(column, bits)| Some((self.layout.cell(column).ok()?, *bits))) {
                if runner.cells.contains(&cell) {
                    row[cell] = f64::from_bits(bits);
                }
            }
        }
        summary.warnings = initialise(&mut self.runners, row, &mut self.texts, self.materials.restart)?;
        let settled = row.to_vec();
        self.runners.iter_mut().for_each(|runner| runner.publish_now(row, recorded));
        let moved = self.layout.outputs.clone().filter(|&cell| settled[cell].to_bits() != row[cell].to_bits());
        summary.settled = moved.map(|cell| (self.layout.headers[cell].name.clone(), settled[cell].to_bits())).collect();
        if let Some(shift) = self.layout.replay_shift.filter(|_| self.run.replay == Some(ReplayKind::OneStep)) {
            row.copy_within(self.layout.outputs.clone(), self.layout.outputs.start + shift);
        }
        Ok(summary)
    }

    /// Takes the outputs in `row` one row on.
    #[inline(never)]
    fn step(&mut self, step: &Step, row: &mut [f64]) -> Result<(), EngineError> {
        let Self { runners, groups, before, texts, .. } = self;
        let (runners, before, time) = (runners.as_mut_slice(), before.as_mut_slice(), step.span.to);
        before.copy_from_slice(row);
        if !groups.is_empty() {
            for index in 0..runners.len() {
                match groups.iter().find(|group| group[0] == index) {
                    Some(group) => ticks::step_together(runners, group, step, before, row, texts)?,
                    None if runners[index].module.joint.is_some() => {}
                    None => runners[index].step(step, before, row, texts)?,
                }
                check(&mut runners[index..=index], row, time)?;
                if self.run.coupling == Coupling::GaussSeidel {
                    before[runners[index].cells.clone()].copy_from_slice(&row[runners[index].cells.clone()]);
                }
            }
        } else if self.run.coupling == Coupling::GaussSeidel {
            for runner in runners {
                runner.step(step, before, row, texts)?;
                check(std::slice::from_mut(runner), row, time)?;
                before[runner.cells.clone()].copy_from_slice(&row[runner.cells.clone()]);
            }
        } else if let Some(pool) = self.threads.pool() {
            let shared = runners.par_iter_mut().with_max_len(1);
            // The first fault in the modules' order, so that the message does not depend on the threads.
            let faults = shared.map(|runner| runner.advance(step, before, &mut Texts::default()));
            pool.install(|| faults.reduce(|| Ok(()), Result::and))?;
            runners.iter_mut().for_each(|runner| runner.publish(step, row));
        } else {
            for index in 0..runners.len() {
                if let Err(error) = runners[index].step(step, before, row, texts) {
                    return check(&mut runners[..index], row, time).and(Err(error));
                }
            }
            check(runners, row, time)?;
        }
        Ok(())
    }

    /// Takes the same step as W0, keeps the result as the replay, and rolls back.
    fn replay_step(&mut self, step: &Step, row: &mut [f64], leg: &mut Vec<f64>) -> Result<(), EngineError> {
        let span = step.span;
        for instance in self.runners.iter_mut().flat_map(|runner| &mut runner.instances) {
            instance.save(span.from)?;
        }
        // Before both legs, because restoring disturbs some solvers, and must then disturb both alike.
        self.restore(Some(0), span.from)?;
        row.clone_into(leg);
        self.step(step, leg)?;
        let (outputs, shift) = (self.layout.outputs.clone(), self.layout.replay_shift.unwrap_or_default());
        row[shift..][outputs.clone()].copy_from_slice(&leg[outputs]);
        self.restore(None, span.from)
    }

    /// A saved state carries the parameters, so they are set again.
    fn restore(&mut self, version: Option<usize>, time: f64) -> Result<(), EngineError> {
        for runner in &mut self.runners {
            runner.instances.iter_mut().try_for_each(|instance| instance.restore(time))?;
            runner.tune(version, time)?;
        }
        Ok(())
    }
}

/// Looks for NaN and infinity in the runners' outputs all at once, and for whose they are only if there are any.
#[inline]
fn check(runners: &mut [ModuleRunner], row: &[f64], time: f64) -> Result<(), EngineError> {
    let cells = runners.first().zip(runners.last()).map_or(0..0, |(first, last)| first.cells.start..last.cells.end);
    // Only an exponent of all ones carries into the sign bit. Unlike `is_finite`, this takes two cells at a time.
    const EXPONENT: u64 = 0x7ff << 52;
    if row[cells].iter().fold(0, |carries, cell| carries | ((cell.to_bits() & EXPONENT) + (1 << 52))) >> 63 == 0 {
        return Ok(());
    }
    runners.iter_mut().try_for_each(|runner| runner.check(row, time))
}

/// The recording's next row, which is empty without a recording.
#[inline]
fn next_recorded<'r>(
    recording: &'r mut Option<Reader>,
    text_columns: &[usize],
    texts: &mut Texts,
) -> Result<&'r [f64], EngineError> {
    let Some(reader) = recording else { return Ok(&[]) };
    if !reader.advance()? {
        return Err(EngineError::Missing("a recording that is as long as itself".into()));
    }
    for &column in text_columns {
        reader.copy_text(reader.row()[column], texts)?;
    }
    Ok(reader.row())
}
