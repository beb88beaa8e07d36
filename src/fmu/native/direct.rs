//! Sets and reads the ports of an FMU that has only the commonest types, with nothing looked up at each step.
//!
//! For a small FMU, the way through [`Ports`] would cost twice as much as the FMU's own calls.

use std::ffi::c_void;
use std::ops::Range;

use super::batch::whole;
use super::functions::{Accessor, Bool2, Bool3};
use super::ports::Ports;
use super::symbols::{Handle, Status};
use super::{Instance, OK};
use crate::fmu::{Feed, ModelError, Standard, Type};

pub struct Direct {
    inputs: Lists<Feed>,
    outputs: Lists<usize>,
    /// The places of the real outputs if they lie side by side, so that the FMU can write there itself.
    real_outputs: Option<Range<usize>>,
}

struct Lists<Place> {
    reals: List<f64, Place>,
    integers: List<i32, Place>,
    booleans2: List<Bool2, Place>,
    booleans3: List<Bool3, Place>,
}

/// The ports that one call sets or reads.
struct List<Value, Place> {
    /// `None` if there is no port.
    function: Option<Access>,
    name: &'static str,
    references: Vec<u32>,
    values: Vec<Value>,
    /// Of each value, in the caller's slice.
    places: Vec<Place>,
}

/// FMI 3's signature. FMI 2's lacks only the last argument, which the C calling conventions let a function ignore.
type Access = unsafe extern "C" fn(Handle, *const u32, usize, *mut c_void, usize) -> Status;

impl Direct {
    pub fn of(instance: &Instance, inputs: &Ports, outputs: &Ports) -> Option<Self> {
        let (standard, functions) = (instance.standard, &instance.functions);
        let inputs = Lists::of(inputs, standard, &functions.setters, Feed::unscaled)?;
        let outputs = Lists::of(outputs, standard, &functions.getters, |place| place)?;
        let places = &outputs.reals.places;
        let real_outputs = places.first().map(|&first| first..first + places.len());
        Some(Self {
            real_outputs: real_outputs.filter(|range| range.clone().eq(places.iter().copied())),
            inputs,
            outputs,
        })
    }

    /// Takes each input from the place that `feeds` has for it. Refuses if one is to be scaled that is not real.
    pub fn read_from(&mut self, feeds: &[Feed]) -> bool {
        let Lists { reals, integers, booleans2, booleans3 } = &mut self.inputs;
        let mut discrete = [&mut integers.places, &mut booleans2.places, &mut booleans3.places];
        if discrete.iter().flat_map(|places| places.iter()).any(|own| feeds[own.cell].is_scaled()) {
            return false;
        }
        let places = discrete.iter_mut().flat_map(|places| places.iter_mut()).chain(&mut reals.places);
        places.for_each(|own| *own = feeds[own.cell]);
        true
    }

    #[inline(always)]
    pub fn set(&mut self, instance: &mut Instance, row: &[f64]) -> Result<(), ModelError> {
        let Lists { reals, integers, booleans2, booleans3 } = &mut self.inputs;
        reals.set(instance, |feed| Ok(feed.factor * row[feed.cell] + feed.offset))?;
        integers.set(instance, |feed| {
            // Adding this leaves a small whole number in the lowest bits, at half the cost of a cast.
            let (cell, value) = (row[feed.cell], (row[feed.cell] + (3_u64 << 51) as f64).to_bits() as i32);
            if f64::from(value) == cell { Ok(value) } else { whole(cell, Type::Int32).map(|whole| whole as i32) }
        })?;
        booleans2.set(instance, |feed| Ok((row[feed.cell] != 0.0).into()))?;
        booleans3.set(instance, |feed| Ok((row[feed.cell] != 0.0).into()))
    }

    #[inline(always)]
    pub fn get(&mut self, instance: &mut Instance, row: &mut [f64]) -> Result<(), ModelError> {
        let Lists { reals, integers, booleans2, booleans3 } = &mut self.outputs;
        match (&self.real_outputs, reals.function) {
            (Some(places), Some(function)) => {
                call(instance, function, &reals.name, &reals.references, &mut row[places.clone()])?
            }
            _ => reals.get(instance, row, |value| value)?,
        }
        integers.get(instance, row, f64::from)?;
        booleans2.get(instance, row, |value| [0.0, 1.0][usize::from(value != 0)])?;
        booleans3.get(instance, row, |value| [0.0, 1.0][usize::from(value != 0)])
    }
}

impl<Place> Lists<Place> {
    fn of(ports: &Ports, standard: Standard, accessors: &[Accessor], place: fn(usize) -> Place) -> Option<Self> {
        let mut lists =
            Self { reals: List::new(), integers: List::new(), booleans2: List::new(), booleans3: List::new() };
        for group in &ports.groups {
            let (ty, references) = (group.batch.ty, &group.batch.references);
            let (accessor, places) = (accessors.get(Accessor::index(ty))?, group.plain_places()?.map(place));
            match (ty, standard) {
                (Type::Float64, _) => lists.reals.extend(accessor, references, places),
                (Type::Int32, _) | (Type::Enumeration, Standard::Fmi1 | Standard::Fmi2) => {
                    lists.integers.extend(accessor, references, places)
                }
                (Type::Boolean, Standard::Fmi2) => lists.booleans2.extend(accessor, references, places),
                (Type::Boolean, Standard::Fmi1 | Standard::Fmi3) => {
                    lists.booleans3.extend(accessor, references, places)
                }
                _ => None,
            }?;
        }
        Some(lists)
    }
}

impl<Value: Copy + Default, Place> List<Value, Place> {
    fn new() -> Self {
        Self { function: None, name: "", references: Vec::new(), values: Vec::new(), places: Vec::new() }
    }

    /// `None` if the library lacks the function.
    fn extend(&mut self, accessor: &Accessor, references: &[u32], places: impl Iterator<Item = Place>) -> Option<()> {
        (self.name, self.function) = match accessor {
            Accessor::Fmi2(it) => {
                // SAFETY: the two signatures can be called alike; see `Access`.
                (it.name, Some(unsafe { std::mem::transmute::<*const (), Access>(it.pointer().ok()? as _) }))
            }
            Accessor::Fmi3(it) => (it.name, Some(it.pointer().ok()?)),
        };
        self.references.extend(references);
        self.places.extend(places);
        self.values.resize(self.places.len(), Value::default());
        Some(())
    }

    #[inline(always)]
    fn set(
        &mut self,
        instance: &mut Instance,
        value: impl Fn(&Place) -> Result<Value, ModelError>,
    ) -> Result<(), ModelError> {
        let Some(function) = self.function else { return Ok(()) };
        for (slot, place) in self.values.iter_mut().zip(&self.places) {
            *slot = value(place)?;
        }
        call(instance, function, &self.name, &self.references, &mut self.values)
    }
}

impl<Value: Copy> List<Value, usize> {
    #[inline(always)]
    fn get(&mut self, instance: &mut Instance, row: &mut [f64], cell: impl Fn(Value) -> f64) -> Result<(), ModelError> {
        let Some(function) = self.function else { return Ok(()) };
        call(instance, function, &self.name, &self.references, &mut self.values)?;
        for (&place, &value) in self.places.iter().zip(&self.values) {
            row[place] = cell(value);
        }
        Ok(())
    }
}

#[inline(always)]
fn call<Value>(
    instance: &mut Instance,
    function: Access,
    name: &&'static str,
    references: &[u32],
    values: &mut [Value],
) -> Result<(), ModelError> {
    // SAFETY: the handle is live, and `values` has one value of the function's type for each scalar of the variables.
    match unsafe {
        function(instance.handle, references.as_ptr(), references.len(), values.as_mut_ptr().cast(), values.len())
    } {
        OK => Ok(()),
        status => instance.check(name, status),
    }
}
