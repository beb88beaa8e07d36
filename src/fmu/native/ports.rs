//! An instance's inputs or outputs, as a row of cells and as the batches in which they cross the C boundary.

use std::collections::BTreeSet;

use super::batch::Batch;
use super::{Clocks, Instance};
use crate::fmu::{Description, ModelError, Type, Value, Variable};
use crate::table::{Kind, Texts};

/// When a group of variables may be set or read.
#[derive(Clone, PartialEq)]
pub enum Access {
    Always,
    /// Tunable parameters, which make some FMUs start their solver again whenever they are set.
    OnChange,
    /// In initialisation mode, and while one of the clocks with these references is active.
    Clocked(Vec<u32>),
    /// Clocks, whose cells are counts of ticks that never reach the FMU.
    Never,
}

pub struct Group {
    pub batch: Batch,
    pub access: Access,
    /// Whether its variables are OSMP messages.
    has_addresses: bool,
    /// The place in the row, and the place in the batch.
    places: Vec<(usize, usize)>,
    /// The strings behind its cells, which may be sent or read in an event long after they were given.
    texts: Texts,
    /// Where each variable starts in the batch.
    starts: Vec<usize>,
    is_unsent: bool,
    saved: Vec<f64>,
}

/// What a group remembers from one step to the next: its cells, their strings, and whether they are still to be sent.
pub type Remembered = (Vec<f64>, Texts, bool);

#[derive(Default)]
pub struct Ports {
    pub groups: Vec<Group>,
    width: usize,
    /// Where each variable starts in its group's batch, by group and value reference.
    firsts: std::collections::HashMap<(usize, u32), usize>,
}

impl Ports {
    /// Adds one element of a variable as the next cell of the row. `values` are those that the variable has.
    pub fn push(
        &mut self,
        description: &Description,
        variable: &Variable,
        element: usize,
        has_clocks: bool,
        values: impl FnOnce() -> Vec<Value>,
    ) {
        let clocks = variable.clocks.iter().map(|&clock| description.variables[clock].reference);
        let (ty, access) = match variable.ty {
            Type::Clock => (Type::Clock, Access::Never),
            ty if has_clocks && !variable.clocks.is_empty() => (ty, Access::Clocked(clocks.collect())),
            ty => (ty, if variable.is_tunable() { Access::OnChange } else { Access::Always }),
        };
        let (is_negated, has_addresses) = (variable.is_negated, ty == Type::Binary && variable.address.is_some());
        let found = (self.groups.iter()).position(|it| {
            (it.batch.ty, it.batch.is_negated, &it.access, it.has_addresses) == (ty, is_negated, &access, has_addresses)
        });
        let index = found.unwrap_or_else(|| {
            let (places, texts, starts, saved) = Default::default();
            self.groups.push(Group {
                batch: Batch::new(ty, is_negated),
                access,
                has_addresses,
                places,
                texts,
                starts,
                is_unsent: true,
                saved,
            });
            self.groups.len() - 1
        });
        let Group { batch, texts, places, starts, .. } = &mut self.groups[index];
        let first = *self.firsts.entry((index, variable.reference)).or_insert_with(|| {
            starts.push(batch.cells.len());
            batch.push(variable.reference, values().iter().map(|value| value.cell(ty.kind(), texts)))
        });
        places.push((self.width, first + element));
        self.width += 1;
    }

    /// The values last set or read are part of the FMU's state, so they are saved and restored with it.
    pub fn save(&mut self) {
        self.groups.iter_mut().for_each(|group| group.saved.clone_from(&group.batch.cells));
    }

    pub fn restore(&mut self) {
        for group in self.groups.iter_mut().filter(|group| !group.saved.is_empty()) {
            group.batch.cells.clone_from(&group.saved);
        }
    }
}

impl Group {
    pub fn remembered(&self) -> Remembered {
        (self.batch.cells.clone(), self.texts.clone(), self.is_unsent)
    }

    pub fn recall(&mut self, remembered: Remembered) {
        (self.batch.cells, self.texts, self.is_unsent) = remembered;
    }

    /// The place in the row of each of its cells, if all have one and may be set or read at any time.
    pub fn plain_places(&self) -> Option<impl Iterator<Item = usize>> {
        let is_whole = self.places.iter().map(|(_, cell)| *cell).eq(0..self.batch.cells.len());
        (is_whole && self.access == Access::Always && !self.batch.is_negated)
            .then(|| self.places.iter().map(|(place, _)| *place))
    }

    /// Copies its cells from the row, and says whether any has changed.
    pub fn take(&mut self, row: &[f64], texts: &Texts) -> bool {
        self.take_part(row, texts, |_| true)
    }

    /// The same for the wanted places of the row.
    #[inline]
    pub fn take_part(&mut self, row: &[f64], texts: &Texts, is_wanted: impl Fn(usize) -> bool) -> bool {
        let mut is_changed = false;
        for &(place, cell) in self.places.iter().filter(|(place, _)| is_wanted(*place)) {
            if self.batch.cells[cell].to_bits() != row[place].to_bits() {
                (self.batch.cells[cell], is_changed) = (row[place], true);
                if self.batch.ty.kind() == Kind::Text {
                    self.texts.cell(texts.text(row[place]));
                }
            }
        }
        self.is_unsent |= is_changed;
        self.forget_texts();
        is_changed
    }

    pub fn send(&mut self, instance: &mut Instance) -> Result<(), ModelError> {
        let is_wanted = std::mem::take(&mut self.is_unsent) || self.access != Access::OnChange;
        if is_wanted && self.access != Access::Never { self.batch.set(instance, &self.texts) } else { Ok(()) }
    }

    pub fn read(&mut self, instance: &mut Instance) -> Result<(), ModelError> {
        self.forget_texts();
        if self.access == Access::Never { Ok(()) } else { self.batch.get(instance, &mut self.texts) }
    }

    /// Messages may be large, and new at every step.
    #[inline]
    fn forget_texts(&mut self) {
        if self.batch.ty.kind() == Kind::Text {
            self.texts.keep(self.batch.cells.iter().chain(&self.saved).copied());
        }
    }

    pub fn has_any(&self, wanted: &[usize]) -> bool {
        self.places.iter().any(|(place, _)| wanted.contains(place))
    }

    /// Adds its cells at the `wanted` places to `values`. Of clocks, only those that are active count.
    pub fn note(&self, wanted: &[usize], clocks: &Clocks, values: &mut Vec<(usize, f64)>, texts: &mut Texts) {
        for &(place, cell) in self.places.iter().filter(|(place, _)| wanted.contains(place)) {
            if self.access != Access::Never
                || self.batch.references.get(cell..=cell).is_some_and(|it| clocks.is_any_active(it))
            {
                values.push((place, self.batch.cells[cell]));
            }
            if self.batch.ty.kind() == Kind::Text {
                texts.cell(self.texts.text(self.batch.cells[cell]));
            }
        }
    }

    /// Reads only the variables that have a wanted place in the row.
    pub fn read_part(&mut self, instance: &mut Instance, is_wanted: impl Fn(usize) -> bool) -> Result<(), ModelError> {
        let wanted = self.places.iter().filter(|(place, _)| is_wanted(*place) && self.access != Access::Never);
        let variables = wanted.map(|(_, cell)| self.starts.partition_point(|start| start <= cell) - 1);
        for variable in variables.collect::<BTreeSet<_>>() {
            let cells = self.starts[variable]..self.starts.get(variable + 1).copied().unwrap_or(self.batch.cells.len());
            let mut alone = Batch::new(self.batch.ty, self.batch.is_negated);
            alone.push(self.batch.references[variable], self.batch.cells[cells.clone()].iter().copied());
            alone.get(instance, &mut self.texts)?;
            self.batch.cells[cells].copy_from_slice(&alone.cells);
        }
        Ok(())
    }

    /// Copies its cells into the row.
    pub fn publish(&self, row: &mut [f64], texts: &mut Texts) {
        for &(place, cell) in &self.places {
            row[place] = self.batch.cells[cell];
            if self.batch.ty.kind() == Kind::Text {
                texts.cell(self.texts.text(row[place]));
            }
        }
    }

    /// Whether its variables are frames. They exist only at ticks, and one that is set or read earlier would be sent twice.
    pub fn are_frames(&self) -> bool {
        self.is_clocked() && self.batch.ty == Type::Binary
    }

    pub fn is_clocked(&self) -> bool {
        matches!(self.access, Access::Clocked(_))
    }
}
