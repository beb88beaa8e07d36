//! Variables of one type that cross the C boundary in one call, converted from and to table cells.

use std::ffi::{CString, c_char, c_void};

use super::functions::Accessor;
use super::{Instance, c_text, log};
use crate::fmu::{ModelError, Standard, Type};
use crate::table::Texts;

// Narrow values are packed into 64-bit words by shifting.
const _: () = assert!(cfg!(target_endian = "little"));

pub struct Batch {
    pub ty: Type,
    /// Whether its variables are FMI 1's negated aliases.
    pub is_negated: bool,
    pub references: Vec<u32>,
    /// One cell for each scalar of each variable.
    pub cells: Vec<f64>,
    /// The C array of values, in words so that it is aligned for every type.
    words: Vec<u64>,
    /// The strings that were last set, for FMUs that keep the pointer in place of a copy.
    strings: Vec<CString>,
}

impl Batch {
    pub fn new(ty: Type, is_negated: bool) -> Self {
        Self { ty, is_negated, references: Vec::new(), cells: Vec::new(), words: Vec::new(), strings: Vec::new() }
    }

    /// Adds a variable, and gives the place of its first cell.
    pub fn push(&mut self, reference: u32, cells: impl IntoIterator<Item = f64>) -> usize {
        let first = self.cells.len();
        self.references.push(reference);
        self.cells.extend(cells);
        self.words.resize(self.cells.len(), 0);
        first
    }

    /// An instance that cannot be read yet leaves the cells as they are.
    pub fn get(&mut self, instance: &mut Instance, texts: &mut Texts) -> Result<(), ModelError> {
        if instance.awaited_times.is_none() {
            self.read(instance, texts)?;
            self.negate();
        }
        Ok(())
    }

    pub fn set(&mut self, instance: &mut Instance, texts: &Texts) -> Result<(), ModelError> {
        self.negate();
        let result = self.write(instance, texts);
        self.negate();
        result
    }

    /// Turns the values of negated aliases into those that the FMU has, or back.
    fn negate(&mut self) {
        match self.ty {
            _ if !self.is_negated => {}
            Type::Boolean => self.cells.iter_mut().for_each(|cell| *cell = f64::from(*cell == 0.0)),
            Type::Float64 | Type::Int32 => self.cells.iter_mut().for_each(|cell| *cell = 0.0 - *cell),
            _ => {}
        }
    }

    fn read(&mut self, instance: &mut Instance, texts: &mut Texts) -> Result<(), ModelError> {
        match self.ty {
            Type::Float64 => return instance.get_reals(&self.references, &mut self.cells),
            Type::Binary => return instance.get_binary(&self.references, &mut self.cells, texts),
            _ => self.transfer(instance, instance.functions.getters[Accessor::index(self.ty)])?,
        }
        let bits = width(self.ty, instance.standard);
        for (index, cell) in self.cells.iter_mut().enumerate() {
            let top = self.words[index * bits / 64] << (64 - bits - index * bits % 64);
            let (unsigned, signed) = (top >> (64 - bits), top.cast_signed() >> (64 - bits));
            *cell = match self.ty {
                Type::Float32 => f32::from_bits(unsigned as u32).into(),
                Type::Int64 | Type::UInt64 => f64::from_bits(unsigned),
                Type::UInt8 | Type::UInt16 | Type::UInt32 => unsigned as f64,
                Type::Boolean => u8::from(unsigned != 0).into(),
                // SAFETY: the FMU has just stored a C string's address there, valid until its next call.
                Type::String => texts.cell(&unsafe { log::copy_text(unsigned as usize as *const c_char) }),
                _ => signed as f64,
            };
        }
        Ok(())
    }

    fn write(&mut self, instance: &mut Instance, texts: &Texts) -> Result<(), ModelError> {
        match self.ty {
            Type::Float64 => return instance.set_reals(&self.references, &self.cells),
            Type::Binary => return instance.set_binary(&self.references, &self.cells, texts),
            Type::String => self.hold_strings(texts),
            _ => {}
        }
        let bits = width(self.ty, instance.standard);
        self.words.fill(0);
        for (index, &cell) in self.cells.iter().enumerate() {
            let raw = match self.ty {
                Type::Float32 => (cell as f32).to_bits().into(),
                Type::Int64 | Type::UInt64 => cell.to_bits(),
                Type::Boolean => (cell != 0.0).into(),
                Type::String => self.strings[index].as_ptr() as u64,
                _ => whole(cell, self.ty)?.cast_unsigned(),
            };
            self.words[index * bits / 64] |= raw << (64 - bits) >> (64 - bits - index * bits % 64);
        }
        self.transfer(instance, instance.functions.setters[Accessor::index(self.ty)])
    }

    fn hold_strings(&mut self, texts: &Texts) {
        self.strings.resize_with(self.cells.len(), CString::default);
        for (string, &cell) in self.strings.iter_mut().zip(&self.cells) {
            if string.as_bytes() != texts.text(cell).as_bytes() {
                *string = c_text(texts.text(cell));
            }
        }
    }

    fn transfer(&mut self, instance: &mut Instance, accessor: Accessor) -> Result<(), ModelError> {
        // SAFETY: `words` has a word for each value, and no type is wider than a word.
        unsafe { instance.access(accessor, &self.references, self.words.as_mut_ptr().cast(), self.cells.len()) }
    }
}

/// The bits of one value in a C array.
fn width(ty: Type, standard: Standard) -> usize {
    match (ty, standard) {
        (Type::String, _) => usize::BITS as usize,
        (Type::Boolean, Standard::Fmi1) => 8,
        (Type::Float32 | Type::Int32 | Type::UInt32, _) | (_, Standard::Fmi1 | Standard::Fmi2) => 32,
        (Type::Int8 | Type::UInt8 | Type::Boolean, _) => 8,
        (Type::Int16 | Type::UInt16, _) => 16,
        _ => 64,
    }
}

/// A value that does not fit is an error, since wrapping it round would go unnoticed.
#[inline(never)]
pub fn whole(cell: f64, ty: Type) -> Result<i64, ModelError> {
    let whole = cell.round() as i64;
    if !cell.is_nan() && ty.range().is_some_and(|(low, high)| (low..=high).contains(&whole.into())) {
        Ok(whole)
    } else {
        Err(ModelError::Unsupported(format!("take the value {cell} at an input of type {ty}")))
    }
}

impl Instance {
    /// `values` must have one cell for each scalar of the variables.
    #[inline(always)]
    pub(super) fn get_reals(&mut self, references: &[u32], values: &mut [f64]) -> Result<(), ModelError> {
        let getter = self.functions.getters[Accessor::index(Type::Float64)];
        // SAFETY: the values are `f64`s, and their number is passed with them.
        unsafe { self.access(getter, references, values.as_mut_ptr().cast(), values.len()) }
    }

    /// `values` must have one cell for each scalar of the variables.
    #[inline(always)]
    pub(super) fn set_reals(&mut self, references: &[u32], values: &[f64]) -> Result<(), ModelError> {
        let setter = self.functions.setters[Accessor::index(Type::Float64)];
        // SAFETY: the values are `f64`s, their number is passed with them, and a setter only reads them.
        unsafe { self.access(setter, references, values.as_ptr().cast_mut().cast(), values.len()) }
    }

    /// # Safety
    /// `values` must point at `count` values of the accessor's type.
    #[inline(always)]
    unsafe fn access(
        &mut self,
        accessor: Accessor,
        references: &[u32],
        values: *mut c_void,
        count: usize,
    ) -> Result<(), ModelError> {
        let (handle, pointer) = (self.handle, references.as_ptr());
        // SAFETY: the handle is live, and the FMU is told of no more values than the caller has room for.
        let (name, status) = unsafe {
            match accessor {
                Accessor::Fmi2(f) => (f.name, f.pointer()?(handle, pointer, references.len().min(count), values)),
                Accessor::Fmi3(f) => (f.name, f.pointer()?(handle, pointer, references.len(), values, count)),
            }
        };
        self.check(name, status)
    }
}
