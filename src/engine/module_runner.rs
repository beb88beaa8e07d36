//! One module's part in a step: its instances, its rate and its switching.

use std::ops::Range;

use super::instance::Instance;
use super::layout::{Layout, Link};
use super::run::ReplayKind;
use super::run::{Module, Run};
use super::turns::Blender;
use super::{EngineError, Switching};
use crate::fmu::{Span, TICKS};
use crate::table::{DOE, Texts};
use crate::workflow::Handover;
use crate::workflow::time::{Grid, Rate};

pub(super) struct ModuleRunner<'a> {
    pub module: &'a Module,
    pub instances: Vec<Instance<'a>>,
    /// Its columns in the row.
    pub cells: Range<usize>,
    /// When it is played back, where its columns are in the recording.
    pub played: Vec<usize>,
    /// Those of its cells that list ticks.
    pub tick_cells: Vec<usize>,
    /// Whether its one instance writes straight into `cells`.
    writes_row: bool,
    /// The steps in which a slower module is in the middle of its own, and has nothing to do.
    idle: Range<u64>,
    rate: Rate,
    grid: Grid,
    steps: u64,
    switch: Option<Switch<'a>>,
    blender: Option<Blender>,
    /// For a per-module replay, from a cell to its replay's.
    replay_shift: Option<usize>,
}

/// From one row to the next.
pub(super) struct Step<'a> {
    /// Of the earlier row.
    pub number: u64,
    pub span: Span,
    /// The later row of the recording that is played back.
    pub recorded: &'a [f64],
}

struct Switch<'a> {
    plan: &'a Switching,
    /// The version that produced the outputs now waiting in the instances.
    active: usize,
    doe_cell: usize,
    just_switched: bool,
    jumps: Vec<f64>,
}

impl<'a> ModuleRunner<'a> {
    pub fn new(run: &Run, module: &'a Module, layout: &Layout, first_cell: usize) -> Result<Self, EngineError> {
        let switch = |plan: &'a Switching| {
            let (active, jumps) = (usize::from(plan.turns.initial), vec![0.0; module.columns.len()]);
            let doe_cell = layout.cell(&format!("{DOE}{}", module.name))?;
            Ok::<_, EngineError>(Switch { plan, active, doe_cell, just_switched: false, jumps })
        };
        Ok(Self {
            module,
            instances: Vec::new(),
            cells: first_cell..first_cell + module.columns.len(),
            played: Vec::new(),
            tick_cells: (first_cell..)
                .zip(&module.columns)
                .filter(|(_, it)| it.name.ends_with(TICKS))
                .map(|(cell, _)| cell)
                .collect(),
            writes_row: false,
            idle: 0..0,
            rate: module.rate,
            grid: run.grid,
            steps: run.steps,
            switch: module.switching.as_ref().map(switch).transpose()?,
            blender: Blender::of(run, module),
            replay_shift: layout.replay_shift.filter(|_| run.replay == Some(ReplayKind::PerModule)),
        })
    }

    /// The instance whose outputs go on.
    pub fn shown(&self) -> usize {
        self.switch
            .as_ref()
            .filter(|switch| switch.plan.handover != Handover::Parameters)
            .map_or(0, |switch| switch.active)
    }

    /// The instance whose ticks go on in the step from `time`.
    pub fn sender(&self, time: f64) -> usize {
        self.blender.as_ref().map_or(self.shown(), |blender| blender.is_new(time).into())
    }

    /// The cells that its inputs come from.
    pub fn sources(&self) -> impl Iterator<Item = usize> {
        self.instances.iter().flat_map(|instance| &instance.feeds).map(|feed| feed.cell)
    }

    pub fn reads(&self, other: &Self) -> bool {
        self.sources().any(|cell| other.cells.contains(&cell))
    }

    /// During initialisation, an output may be NaN only because its inputs have not arrived. Passing that on would
    /// blame its reader.
    pub fn publish_sound(&self, row: &mut [f64]) {
        for instance in self.instances.iter().chain([&self.instances[self.shown()]]) {
            for (output, tap) in instance.taps.iter().enumerate().filter(|(output, _)| instance.is_sound(*output)) {
                row[tap.cell] = tap.convert(instance.outputs[output]);
            }
        }
        self.blend(row);
    }

    fn blend(&self, row: &mut [f64]) {
        if let Some(blender) = &self.blender {
            blender.mix(&self.instances, row);
        }
    }

    /// A slower module begins no step that would end after the run, unless it has ticks to send or take in it.
    #[inline]
    pub fn begins_at(&self, step: u64) -> bool {
        let Rate::Slower(rows) = self.rate else { return true };
        step.is_multiple_of(rows) && (step + rows <= self.steps || self.module.joint.is_some())
    }

    /// Whether the steps are all that its instances are asked for. A handover makes calls between them, and so do ticks.
    pub fn can_skip_steps(&self) -> bool {
        self.module.joint.is_none() && self.switch.as_ref().is_none_or(|switch| switch.plan.handover == Handover::Twin)
    }

    pub fn extrapolates(&self) -> bool {
        self.instances.iter().any(Instance::extrapolates)
    }

    /// In place of a step that a restored state stands for: only notes the inputs, from which later ones are extrapolated.
    pub fn skip(&mut self, step: u64, before: &[f64]) {
        if self.begins_at(step) {
            self.instances.iter_mut().for_each(|instance| instance.take_inputs(step, before));
        }
    }

    /// What its instances gave in [`ModuleRunner::advance`].
    pub fn outputs(&self) -> impl Iterator<Item = &f64> {
        self.instances.iter().flat_map(|instance| &instance.outputs)
    }

    /// Adds what its instances last gave to `cells`, whichever way it went into `row`.
    pub fn add_outputs(&self, row: &[f64], cells: &mut Vec<f64>) {
        if self.writes_row { cells.extend(&row[self.cells.clone()]) } else { cells.extend(self.outputs()) }
    }

    /// Once the instances are there: finds the shortest way between them and the row.
    pub fn join_to_row(&mut self, layout: &Layout) -> Result<(), EngineError> {
        if let Some(joint) = self.module.joint {
            self.instances.iter_mut().try_for_each(|it| it.attach_ticks(layout, joint, self.rate, self.grid))?;
        }
        self.instances.iter_mut().for_each(Instance::try_reading_row);
        let is_alone = self.rate == Rate::Same && self.switch.is_none() && self.replay_shift.is_none();
        self.writes_row = is_alone
            && matches!(self.instances.as_slice(), [only] if only.reads_row
                && only.taps.iter().all(Link::is_plain)
                && only.taps.iter().map(|tap| tap.cell).eq(self.cells.clone()));
        Ok(())
    }

    /// Takes the step from the row `before`, number `step`, into `row`. It is followed by [`ModuleRunner::check`].
    #[inline(always)]
    pub fn step(&mut self, step: &Step, before: &[f64], row: &mut [f64], texts: &mut Texts) -> Result<(), EngineError> {
        match self.instances.first_mut() {
            Some(only) if self.writes_row => only.step_into(step.span, before, &mut row[self.cells.clone()], texts),
            _ if self.idle.contains(&step.number) => Ok(()),
            _ => self.advance_and_publish(step, before, row, texts),
        }
    }

    #[inline(never)]
    fn advance_and_publish(
        &mut self,
        step: &Step,
        before: &[f64],
        row: &mut [f64],
        texts: &mut Texts,
    ) -> Result<(), EngineError> {
        if let (Rate::Slower(rows), true) = (self.rate, self.played.is_empty() && self.begins_at(step.number)) {
            self.idle = step.number + 1..step.number + rows - 1;
        }
        self.advance(step, before, texts).map(|()| self.publish(step, row))
    }

    /// Looks for NaN and infinity among the outputs that went straight into the row.
    pub fn check(&mut self, row: &[f64], time: f64) -> Result<(), EngineError> {
        let Some(only) = self.instances.first_mut().filter(|_| self.writes_row) else { return Ok(()) };
        only.outputs.copy_from_slice(&row[self.cells.clone()]);
        only.check_outputs(time)
    }

    /// Steps its instances, and writes into no row. `before` must list the ticks that arrive in this step.
    #[inline(always)]
    pub fn advance(
        &mut self,
        whole @ &Step { number: step, span, .. }: &Step,
        before: &[f64],
        texts: &mut Texts,
    ) -> Result<(), EngineError> {
        if self.module.joint.is_some() {
            let begins = self.begins_at(whole.number);
            return self.instances.iter_mut().try_for_each(|it| it.step_on_ticks(whole, begins, before, texts));
        } else if !self.begins_at(step) {
            return Ok(());
        }
        for instance in &mut self.instances {
            if instance.extrapolates() {
                step_extrapolated(instance, self.rate, self.grid, step, before, texts)?;
                continue;
            } else if instance.resting {
                continue;
            }
            match self.rate {
                Rate::Same => instance.step(span, before, texts)?,
                Rate::Slower(rows) => {
                    instance.step(
                        Span { to: self.grid.time(step + rows), length: self.grid.length(rows), ..span },
                        before,
                        texts,
                    )?;
                }
                Rate::Faster(parts) => {
                    let fine = self.grid.divided(parts);
                    for part in step * parts..(step + 1) * parts {
                        if instance.has_ended_by(span.to) {
                            break;
                        }
                        instance.step(
                            Span { from: fine.time(part), to: fine.time(part + 1), length: fine.length(1) },
                            before,
                            texts,
                        )?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Writes the outputs into the row that follows `step`, unless a longer step is still under way.
    #[inline(always)]
    pub fn publish(&mut self, step: &Step, row: &mut [f64]) {
        match (self.instances.as_slice(), self.rate, &self.switch, self.replay_shift) {
            (_, Rate::Slower(rows), ..) if !(step.number + 1).is_multiple_of(rows) && self.played.is_empty() => {
                if self.module.joint.is_some() {
                    self.instances.get(self.sender(step.span.from)).inspect(|instance| instance.publish_ticks(row));
                }
            }
            ([only], _, None, None) => only.publish(row),
            _ => self.publish_now(row, step.recorded),
        }
    }

    pub fn publish_now(&mut self, row: &mut [f64], recording: &[f64]) {
        for (cell, &recorded) in self.cells.clone().zip(&self.played) {
            row[cell] = recording[recorded];
        }
        let shown = self.shown();
        if let Some(switch) = &mut self.switch {
            row[switch.doe_cell] = switch.active as f64;
            if switch.plan.handover == Handover::Twin {
                // The idle twin first: it fills the columns that only it has, and shows the size of a jump.
                self.instances[1 - shown].publish(row);
                if std::mem::take(&mut switch.just_switched) {
                    let instance = &self.instances[shown];
                    for (output, tap) in instance.outputs.iter().zip(&instance.taps) {
                        let (column, kind) =
                            (tap.cell - self.cells.start, self.module.columns[tap.cell - self.cells.start].kind);
                        let jump = (kind.number(tap.convert(*output)) - kind.number(row[tap.cell])).abs();
                        switch.jumps[column] = switch.jumps[column].max(jump);
                    }
                }
            }
        }
        self.instances.get(shown).inspect(|instance| instance.publish(row));
        self.blend(row);
        if let Some(shift) = self.replay_shift {
            row.copy_within(self.cells.clone(), self.cells.start + shift);
            let reference = match self.switch.as_ref().map(|switch| switch.plan.handover) {
                Some(Handover::Twin) => self.instances.first(),
                Some(_) => self.instances.last(),
                None => None,
            };
            reference.inspect(|instance| instance.publish(&mut row[shift..]));
        }
    }

    /// Hands over to the version that the schedule has for the step from row `step`.
    pub fn follow_schedule(&mut self, step: u64, time: f64) -> Result<(), EngineError> {
        let begins = self.begins_at(step);
        let Some(switch) = self.switch.as_mut().filter(|_| begins) else { return Ok(()) };
        let (old, new, handover) = (switch.active, switch.plan.turns.version(step), switch.plan.handover);
        (switch.active, switch.just_switched) = (new, old != new);
        if handover == Handover::States {
            (self.instances[new].resting, self.instances[1 - new].resting) = (false, true);
        }
        match handover {
            Handover::Parameters if old != new => self.tune(Some(new), time),
            Handover::States if old != new => {
                let states = self.instances[old].call(time, |model| model.states())?;
                self.instances[new].call(time, |model| model.set_states(time, &states))
            }
            _ => Ok(()),
        }
    }

    /// Under the `parameters` handover, makes the one instance `version`, or else the active one.
    pub fn tune(&mut self, version: Option<usize>, time: f64) -> Result<(), EngineError> {
        let Some(switch) = self.switch.as_ref().filter(|switch| switch.plan.handover == Handover::Parameters) else {
            return Ok(());
        };
        let (version, instance) = (version.unwrap_or(switch.active), &mut self.instances[0]);
        instance.counter.call.version = version;
        instance.call(time, |model| model.tune(&switch.plan.tuning[version]))
    }

    pub fn jumps(&self) -> impl Iterator<Item = (String, f64)> {
        let jumps = self.switch.iter().flat_map(|switch| self.module.columns.iter().zip(&switch.jumps));
        let real = jumps.filter(|(column, jump)| column.kind != crate::table::Kind::Text && jump.is_normal());
        real.map(|(column, jump)| (column.name.clone(), *jump))
    }
}

/// Takes the module's step from the row `before`, number `row`. A resting instance only keeps up with its inputs.
#[inline(never)]
fn step_extrapolated(
    instance: &mut Instance,
    rate: Rate,
    grid: Grid,
    row: u64,
    before: &[f64],
    texts: &mut Texts,
) -> Result<(), EngineError> {
    instance.take_inputs(row, before);
    let (parts, rows) = (if let Rate::Faster(parts) = rate { parts } else { 1 }, rate.rows());
    let (fine, first) = (grid.divided(parts), row * parts);
    for part in 0..parts {
        if instance.resting || parts > 1 && instance.has_ended_by(grid.time(row + 1)) {
            break;
        }
        let span =
            Span { from: fine.time(first + part), to: fine.time(first + part + rows), length: fine.length(rows) };
        instance.step_extrapolated(span, [part, part + 1].map(|part| part as f64 / parts as f64), texts)?;
    }
    Ok(())
}
