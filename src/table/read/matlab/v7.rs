//! MAT files of versions 5 to 7. No library reads their structs and also says what it has passed over.

use std::io::Read;
use std::ops::Range;
use std::rc::Rc;

use flate2::read::ZlibDecoder;

use super::structs::{Budget, Content, Fields};
use super::{Array, CELLS, COMPLEX, Class, HEADER_BYTES, NOTHING, OBJECT, SPARSE, STRUCT, damaged};
use crate::table::error::ContentError;
use crate::table::read::limits::{MAX_BYTES, check_size};

/// The format's codes for elements.
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
const UTF8: u32 = 16;
/// Its codes for the classes of arrays.
const CELL: u8 = 1;
const STRUCTURE: u8 = 2;
const CHAR: u8 = 4;
const SPARSE_MATRIX: u8 = 5;
const DOUBLE: u8 = 6;
const SINGLE: u8 = 7;
const INT64: u8 = 14;
const UINT64: u8 = 15;
const OPAQUE: u8 = 17;
const IS_COMPLEX: u32 = 0x800;
/// A variable's class, sizes and name lie within this many bytes.
const HEAD_BYTES: u64 = 4096;

#[derive(Clone, Copy)]
struct Order {
    big_endian: bool,
}

/// The start of an array's element.
struct Head<'a> {
    flags: u32,
    sizes: Vec<usize>,
    name: String,
    /// The elements that hold its data.
    rest: &'a [u8],
}

/// Gives an array's whole element, without its tag.
type Load = Box<dyn Fn() -> Result<Vec<u8>, String>>;

pub fn variables(bytes: Vec<u8>) -> Result<Fields, ContentError> {
    let (order, file) = (Order { big_endian: bytes[HEADER_BYTES - 1] == b'I' }, Rc::new(bytes));
    let (mut variables, mut offset) = (Vec::new(), HEADER_BYTES);
    while offset < file.len() {
        let length = order.word(&file, offset + 4).unwrap_or(u32::MAX) as usize;
        let place = offset..offset + 8 + length;
        if place.end > file.len() {
            return Err(damaged("it is cut short"));
        }
        offset = place.end;
        let variable = order.variable(&file, place).ok_or_else(|| damaged("a variable is damaged"))?;
        // MATLAB keeps the contents of objects in a last variable without a name.
        variables.extend(Some(variable).filter(|(name, _)| !name.is_empty()));
    }
    Ok(variables)
}

impl Order {
    /// An array's numbers are unpacked only once they are read.
    fn variable(self, file: &Rc<Vec<u8>>, place: Range<usize>) -> Option<(String, Content)> {
        let mut start = self.unpacked(&file[place.clone()], HEAD_BYTES).ok()?;
        let file = Rc::clone(file);
        let load: Load = Box::new(move || self.unpacked(&file[place.clone()], MAX_BYTES));
        if self.head(&start)?.flags as u8 == STRUCTURE {
            start = load().ok()?;
        }
        let head = self.head(&start)?;
        Some((head.name.clone(), self.content(head, || load, &mut Budget::default(), 0)?))
    }

    fn content(self, head: Head, load: impl FnOnce() -> Load, budget: &mut Budget, depth: usize) -> Option<Content> {
        let count = head.sizes.iter().copied().fold(1, usize::saturating_mul);
        let class = match head.flags as u8 {
            STRUCTURE => return self.structs(head, budget, depth),
            CHAR => return Some(Content::Text(self.text(head.rest).unwrap_or_default())),
            CELL => Err(CELLS),
            SPARSE_MATRIX => Err(SPARSE),
            DOUBLE..=UINT64 if head.flags & IS_COMPLEX != 0 => Err(COMPLEX),
            // Its sizes decide how many columns are listed, before any number is read.
            DOUBLE..=UINT64 if count > self.tag(head.rest).map_or(0, |(_, place)| place.len()) => return None,
            SINGLE => Ok(Class::Single),
            INT64 | UINT64 => Ok(Class::LongInteger),
            DOUBLE..=UINT64 => Ok(Class::Other),
            _ => Err(OBJECT),
        };
        Some(class.map_or_else(Content::other, |class| {
            let load = load();
            let read = Box::new(move || {
                check_size(count, 1).map_err(|_| "it is too large")?;
                let numbers = self.head(&load()?).and_then(|head| self.numbers(head.rest, Some(count)));
                numbers.ok_or_else(|| "it is damaged".into())
            });
            Content::Array(Array { sizes: head.sizes, class, read })
        }))
    }

    fn structs(self, Head { sizes, mut rest, .. }: Head, budget: &mut Budget, depth: usize) -> Option<Content> {
        let width = self.word(self.next_part(&mut rest)?.1, 0)? as usize;
        let name = |padded: &[u8]| String::from_utf8_lossy(padded).split('\0').next().unwrap_or_default().to_owned();
        let names = self.next_part(&mut rest)?.1.chunks(width.max(1));
        let count = sizes.into_iter().fold(1, usize::saturating_mul);
        if !budget.allows(count, names.len(), depth) {
            return Some(Content::other(STRUCT));
        }
        let mut field = |padded: &[u8]| {
            let content = match self.next_part(&mut rest).filter(|(kind, _)| *kind == MATRIX)?.1 {
                [] => Content::other(NOTHING),
                element => {
                    let load = || -> Load {
                        let copy = element.to_vec();
                        Box::new(move || Ok(copy.clone()))
                    };
                    self.content(self.head(element)?, load, budget, depth + 1)?
                }
            };
            Some((name(padded), content))
        };
        (0..count).map(|_| names.clone().map(&mut field).collect()).collect::<Option<_>>().map(Content::Structs)
    }

    fn head(self, mut rest: &[u8]) -> Option<Head<'_>> {
        let flags = self.word(self.next_part(&mut rest)?.1, 0)?;
        let sizes = if flags as u8 == OPAQUE { &[] } else { self.next_part(&mut rest)?.1 };
        let sizes =
            (0..sizes.len()).step_by(4).map(|at| Some(self.word(sizes, at)? as usize)).collect::<Option<_>>()?;
        let name = String::from_utf8_lossy(self.next_part(&mut rest)?.1).into_owned();
        Some(Head { flags, sizes, name, rest })
    }

    fn word(self, bytes: &[u8], at: usize) -> Option<u32> {
        let word = *bytes.get(at..)?.first_chunk()?;
        Some(if self.big_endian { u32::from_be_bytes(word) } else { u32::from_le_bytes(word) })
    }

    /// The code of the first element in `bytes`, and where its contents are said to be.
    fn tag(self, bytes: &[u8]) -> Option<(u32, Range<usize>)> {
        let tag = self.word(bytes, 0)?;
        let place = match tag >> 16 {
            0 => 8..8 + self.word(bytes, 4)? as usize,
            short => 4..4 + short as usize,
        };
        Some((tag & 0xffff, place))
    }

    /// The code and the contents of the first element in `bytes`, which go on with the next.
    fn next_part<'a>(self, bytes: &mut &'a [u8]) -> Option<(u32, &'a [u8])> {
        let (kind, place) = self.tag(bytes)?;
        let part = bytes.get(place.clone())?;
        *bytes = bytes.get(place.end.next_multiple_of(8)..).unwrap_or_default();
        Some((kind, part))
    }

    /// The first `most` bytes of a variable's element, without its tag.
    fn unpacked(self, element: &[u8], most: u64) -> Result<Vec<u8>, String> {
        let mut unpacked = Vec::new();
        let read = match self.word(element, 0) {
            Some(COMPRESSED) => ZlibDecoder::new(&element[8..]).take(most).read_to_end(&mut unpacked),
            _ => element.take(most).read_to_end(&mut unpacked),
        };
        if read.map_err(|error| error.to_string())? < 8 || self.word(&unpacked, 0) != Some(MATRIX) {
            return Err("it is no array".into());
        }
        unpacked.drain(..8);
        Ok(unpacked)
    }

    fn text(self, rest: &[u8]) -> Option<String> {
        match self.next_part(&mut &*rest).filter(|(_, bytes)| bytes.len() as u64 <= HEAD_BYTES)? {
            (UTF8, bytes) => Some(String::from_utf8_lossy(bytes).into_owned()),
            _ => Some(super::text_of(&self.numbers(rest, None)?)),
        }
    }

    /// MATLAB stores them in the narrowest type that holds them all, whatever the array's class.
    fn numbers(self, mut rest: &[u8], count: Option<usize>) -> Option<Vec<f64>> {
        let (kind, bytes) = self.next_part(&mut rest)?;
        macro_rules! widened {
            ($type:ty) => {{
                let decode = if self.big_endian { <$type>::from_be_bytes } else { <$type>::from_le_bytes };
                let elements = bytes.as_chunks().0;
                let is_whole = count.is_none_or(|count| count == elements.len());
                is_whole.then(|| elements.iter().map(|element| decode(*element) as f64).collect())
            }};
        }
        match kind {
            1 => widened!(i8),
            2 => widened!(u8),
            3 => widened!(i16),
            // The second is UTF-16.
            4 | 17 => widened!(u16),
            5 => widened!(i32),
            6 => widened!(u32),
            7 => widened!(f32),
            9 => widened!(f64),
            12 => widened!(i64),
            13 => widened!(u64),
            _ => None,
        }
    }
}
