//! MAT files of versions 5 to 7. `matfile` passes over what it cannot read without a word, so the variables are listed
//! here, and it gets them one at a time.

use std::io::Read;
use std::ops::Range;
use std::rc::Rc;

use flate2::read::ZlibDecoder;
use matfile::{MatFile, NumericData};

use super::{Array, CELLS, COMPLEX, Class, HEADER_BYTES, OBJECT, SPARSE, STRUCT, TEXT, Variable, damaged};
use crate::table::error::ContentError;
use crate::table::read::limits::MAX_BYTES;

/// The format's codes for elements, and for the classes of arrays.
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
const DOUBLE: u8 = 6;
const SINGLE: u8 = 7;
const INT32: u8 = 12;
const INT64: u8 = 14;
const UINT64: u8 = 15;
const OPAQUE: u8 = 17;
const IS_COMPLEX: u32 = 0x800;
/// A variable's class, sizes and name lie within this many bytes.
const HEAD_BYTES: u64 = 4096;

struct File {
    bytes: Vec<u8>,
    big_endian: bool,
}

pub fn variables(bytes: Vec<u8>) -> Result<Vec<Variable>, ContentError> {
    let file = Rc::new(File { big_endian: bytes[HEADER_BYTES - 1] == b'I', bytes });
    let (mut variables, mut offset) = (Vec::new(), HEADER_BYTES);
    while offset < file.bytes.len() {
        let length = file.word(&file.bytes, offset + 4).unwrap_or(u32::MAX) as usize;
        let place = offset..offset + 8 + length;
        if place.end > file.bytes.len() {
            return Err(damaged("it is cut short"));
        }
        offset = place.end;
        let variable = variable(&file, place).ok_or_else(|| damaged("a variable is damaged"))?;
        // MATLAB keeps the contents of objects in a last variable without a name.
        variables.extend(Some(variable).filter(|variable| !variable.name.is_empty()));
    }
    Ok(variables)
}

fn variable(file: &Rc<File>, place: Range<usize>) -> Option<Variable> {
    let head = file.unpacked(place.clone(), HEAD_BYTES).ok()?;
    let mut rest = head.get(8..).filter(|_| file.word(&head, 0) == Some(MATRIX))?;
    let flags = file.word(file.next_part(&mut rest)?, 0)?;
    let code = flags as u8;
    let sizes = if code == OPAQUE { &[] } else { file.next_part(&mut rest)? };
    let sizes = (0..sizes.len()).step_by(4).map(|at| Some(file.word(sizes, at)? as usize)).collect::<Option<_>>()?;
    let name = String::from_utf8_lossy(file.next_part(&mut rest)?).into_owned();
    let class = match code {
        1 => Err(CELLS),
        2 => Err(STRUCT),
        4 => Err(TEXT),
        5 => Err(SPARSE),
        DOUBLE..=UINT64 if flags & IS_COMPLEX != 0 => Err(COMPLEX),
        SINGLE => Ok(Class::Single),
        INT64 | UINT64 => Ok(Class::LongInteger),
        DOUBLE..=UINT64 => Ok(Class::Other),
        _ => Err(OBJECT),
    };
    let file = Rc::clone(file);
    let read = Box::new(move || file.numbers(place.clone()));
    Some(Variable { name, array: class.map(|class| Array { sizes, class, read }) })
}

impl File {
    fn word(&self, bytes: &[u8], at: usize) -> Option<u32> {
        let word = *bytes.get(at..)?.first_chunk()?;
        Some(if self.big_endian { u32::from_be_bytes(word) } else { u32::from_le_bytes(word) })
    }

    /// The contents of the first element in `bytes`, which go on with the next.
    fn next_part<'a>(&self, bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
        let (start, length) = match self.word(bytes, 0)? >> 16 {
            0 => (8, self.word(bytes, 4)? as usize),
            short => (4, short as usize),
        };
        let part = bytes.get(start..start + length)?;
        *bytes = bytes.get((start + length).next_multiple_of(8)..).unwrap_or_default();
        Some(part)
    }

    /// The first `most` bytes of a variable's element.
    fn unpacked(&self, place: Range<usize>, most: u64) -> std::io::Result<Vec<u8>> {
        let (element, mut unpacked) = (&self.bytes[place], Vec::new());
        match self.word(element, 0) {
            Some(COMPRESSED) => ZlibDecoder::new(&element[8..]).take(most).read_to_end(&mut unpacked)?,
            _ => element.take(most).read_to_end(&mut unpacked)?,
        };
        Ok(unpacked)
    }

    fn numbers(&self, place: Range<usize>) -> Result<Vec<f64>, String> {
        let mut element = self.unpacked(place, MAX_BYTES).map_err(|error| error.to_string())?;
        // `matfile` 0.5 rejects every int32 array, but reads the same elements as those of a double array.
        let class = &mut element[if self.big_endian { 19 } else { 16 }];
        if *class == INT32 {
            *class = DOUBLE;
        }
        let parsed = MatFile::parse(self.bytes[..HEADER_BYTES].chain(element.as_slice())).ok();
        fn widened<T: Copy + Into<f64>>(elements: &[T]) -> Vec<f64> {
            elements.iter().map(|&element| element.into()).collect()
        }
        let array = parsed.as_ref().and_then(|file| file.arrays().first());
        Ok(match array.ok_or("it is damaged, or stored in an unusual way")?.data() {
            NumericData::Double { real, .. } => real.clone(),
            NumericData::Single { real, .. } => widened(real),
            NumericData::Int8 { real, .. } => widened(real),
            NumericData::UInt8 { real, .. } => widened(real),
            NumericData::Int16 { real, .. } => widened(real),
            NumericData::UInt16 { real, .. } => widened(real),
            NumericData::Int32 { real, .. } => widened(real),
            NumericData::UInt32 { real, .. } => widened(real),
            NumericData::Int64 { real, .. } => real.iter().map(|&element| element as f64).collect(),
            NumericData::UInt64 { real, .. } => real.iter().map(|&element| element as f64).collect(),
        })
    }
}
