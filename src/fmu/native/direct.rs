//! Sets or reads the commonest ports straight from or into the row, with nothing looked up at each step.
//!
//! For a small FMU, the way through a [`Batch`]'s cells would cost more than the FMU's own calls.

use std::ops::Range;

use bytemuck::cast_slice_mut;

use super::Instance;
use super::batch::{Batch, whole};
use super::functions::{Accessor, Bool2, Bool3};
use crate::fmu::{ModelError, Standard, Type};

pub struct Direct {
    accessor: Accessor,
    form: Form,
}

/// The C type of the values, and their places in the row.
enum Form {
    /// The row itself is the C array.
    Reals(Range<usize>),
    Integers(Box<[usize]>),
    Booleans2(Box<[usize]>),
    Booleans3(Box<[usize]>),
}

impl Direct {
    /// `places` has the place in the row of each value that `accessor` passes.
    pub fn of(ty: Type, standard: Standard, accessor: Accessor, places: Box<[usize]>) -> Option<Self> {
        let side_by_side = *places.first()?..places[0] + places.len();
        let form = match (ty, standard) {
            (Type::Float64, _) if places.iter().copied().eq(side_by_side.clone()) => Form::Reals(side_by_side),
            (Type::Int32, _) | (Type::Enumeration, Standard::Fmi2) => Form::Integers(places),
            (Type::Boolean, Standard::Fmi2) => Form::Booleans2(places),
            (Type::Boolean, Standard::Fmi3) => Form::Booleans3(places),
            _ => return None,
        };
        Some(Self { accessor, form })
    }

    #[inline(always)]
    pub fn set(&self, instance: &mut Instance, batch: &mut Batch, row: &[f64]) -> Result<(), ModelError> {
        let words = batch.words.as_mut_slice();
        let (mut values, mut count) = (None, words.len());
        match &self.form {
            Form::Reals(places) => (values, count) = (Some(row[places.clone()].as_ptr().cast_mut()), places.len()),
            Form::Integers(places) => {
                for (value, &place) in cast_slice_mut::<_, i32>(words).iter_mut().zip(places) {
                    *value = row[place] as i32;
                    if f64::from(*value) != row[place] {
                        *value = whole(row[place], batch.ty)? as i32;
                    }
                }
            }
            Form::Booleans2(places) => pack::<Bool2>(words, places, row),
            Form::Booleans3(places) => pack::<Bool3>(words, places, row),
        }
        let values = values.map_or(words.as_mut_ptr().cast(), <*mut f64>::cast);
        // SAFETY: there are `count` reals in the row, which a setter only reads, or a whole word for each value.
        unsafe { instance.access(&self.accessor, &batch.references, values, count) }
    }

    #[inline(always)]
    pub fn get(&self, instance: &mut Instance, batch: &mut Batch, row: &mut [f64]) -> Result<(), ModelError> {
        let words = batch.words.as_mut_slice();
        let (values, count) = match &self.form {
            Form::Reals(places) => (row[places.clone()].as_mut_ptr().cast(), places.len()),
            _ => (words.as_mut_ptr().cast(), words.len()),
        };
        // SAFETY: there is room for `count` reals in the row, or a whole word for each value.
        unsafe { instance.access(&self.accessor, &batch.references, values, count) }?;
        match &self.form {
            Form::Reals(_) => {}
            Form::Integers(places) => unpack(words, places, row, |value: i32| value.into()),
            Form::Booleans2(places) => unpack(words, places, row, |value: Bool2| (value != 0).into()),
            Form::Booleans3(places) => unpack(words, places, row, |value: Bool3| (value != 0).into()),
        }
        Ok(())
    }
}

#[inline(always)]
fn pack<T: bytemuck::Pod + From<bool>>(words: &mut [u64], places: &[usize], row: &[f64]) {
    cast_slice_mut::<_, T>(words)
        .iter_mut()
        .zip(places)
        .for_each(|(value, &place)| *value = (row[place] != 0.0).into());
}

#[inline(always)]
fn unpack<T: bytemuck::Pod>(words: &mut [u64], places: &[usize], row: &mut [f64], cell: impl Fn(T) -> f64) {
    cast_slice_mut::<_, T>(words).iter().zip(places).for_each(|(&value, &place)| row[place] = cell(value));
}
