//! Binary data, which a cell holds as hexadecimal digits. FMI 3 has a type for it, and OSMP passes its address.
//!
//! An OSMP message is copied out of its sender, and its receiver gets the address of a copy. So no address leaves an
//! instance, and the two may be in any process.

use std::collections::HashMap;

use super::Instance;
use super::batch::Batch;
use crate::fmu::{Description, ModelError, Type};
use crate::table::Texts;

/// An instance's OSMP messages, by value reference.
pub struct Messages(HashMap<u32, Message>);

struct Message {
    address: [u32; 3],
    /// What the FMU was last given, and may read until it gets another.
    lent: Vec<u8>,
}

impl Messages {
    pub fn of(description: &Description) -> Self {
        let binary = description.variables.iter().filter(|variable| variable.ty == Type::Binary);
        Self(binary.filter_map(|it| Some((it.reference, Message { address: it.address?, lent: Vec::new() }))).collect())
    }

    pub fn has_addresses(&self) -> bool {
        !self.0.is_empty()
    }
}

impl Instance {
    /// `references` are all OSMP messages, or else none of them is.
    pub(super) fn get_binary(
        &mut self,
        references: &[u32],
        cells: &mut [f64],
        texts: &mut Texts,
    ) -> Result<(), ModelError> {
        let count = cells.len();
        let (mut sizes, mut values) = (vec![0; count], vec![std::ptr::null::<u8>(); count]);
        if let Some(mut integers) = self.integers_of(references) {
            integers.get(self, texts)?;
            for (index, parts) in integers.cells.chunks(3).enumerate() {
                let [low, high] = [0, 1].map(|part| u64::from((parts[part] as i32).cast_unsigned()));
                (values[index], sizes[index]) = ((high << 32 | low) as usize as *const u8, parts[2] as usize);
            }
        } else {
            call!(self.get_binary3(
                references.as_ptr(),
                references.len(),
                sizes.as_mut_ptr(),
                values.as_mut_ptr(),
                count
            ))?;
        }
        for ((cell, size), value) in cells.iter_mut().zip(sizes).zip(values) {
            // SAFETY: the FMU has just given `size` bytes at that address, valid until its next call.
            let bytes = if value.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(value, size) } };
            *cell = texts.cell(&hexadecimal(bytes));
        }
        Ok(())
    }

    /// `references` are all OSMP messages, or else none of them is.
    pub(super) fn set_binary(&mut self, references: &[u32], cells: &[f64], texts: &Texts) -> Result<(), ModelError> {
        let data: Option<Vec<Vec<u8>>> = cells.iter().map(|&cell| bytes_of(texts.text(cell))).collect();
        let data =
            data.ok_or_else(|| ModelError::Unsupported("take a text that is not hexadecimal as binary data".into()))?;
        let Some(mut integers) = self.integers_of(references) else {
            let (sizes, values): (Vec<usize>, Vec<*const u8>) = data.iter().map(|it| (it.len(), it.as_ptr())).unzip();
            return call!(self.set_binary3(
                references.as_ptr(),
                references.len(),
                sizes.as_ptr(),
                values.as_ptr(),
                data.len()
            ));
        };
        for ((reference, bytes), parts) in references.iter().zip(data).zip(integers.cells.chunks_mut(3)) {
            let Some(Message { lent, .. }) = self.messages.0.get_mut(reference) else { continue };
            if *lent != bytes {
                *lent = bytes;
            }
            let address = if lent.is_empty() { 0 } else { lent.as_ptr() as u64 };
            parts.copy_from_slice(&[(address as i32).into(), ((address >> 32) as i32).into(), lent.len() as f64]);
        }
        integers.set(self, texts)
    }

    /// The three integers of each of these variables, if they are OSMP messages.
    fn integers_of(&self, references: &[u32]) -> Option<Batch> {
        let mut integers = Batch::new(Type::Int32, false);
        for reference in references {
            self.messages.0.get(reference)?.address.iter().for_each(|&part| _ = integers.push(part, [0.0]));
        }
        Some(integers)
    }
}

/// This and [`bytes_of`] have no branch in their loops, so that they take many bytes at once.
fn hexadecimal(bytes: &[u8]) -> String {
    let digit = |half: u8| half + if half < 10 { b'0' } else { b'a' - 10 };
    let pairs: Vec<[u8; 2]> = bytes.iter().map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect();
    String::from_utf8(pairs.into_flattened()).unwrap_or_default()
}

fn bytes_of(hexadecimal: &str) -> Option<Vec<u8>> {
    let (pairs, odd) = hexadecimal.as_bytes().as_chunks();
    let is_valid = hexadecimal.bytes().fold(odd.is_empty(), |all, digit| all & digit.is_ascii_hexdigit());
    let half = |digit: u8| (digit & 15) + 9 * (digit >> 6);
    is_valid.then(|| pairs.iter().map(|&[high, low]| half(high) << 4 | half(low)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_is_written_and_read_in_hexadecimal() {
        let bytes: Vec<u8> = (0..=255).collect();
        let text = bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat();
        assert_eq!(hexadecimal(&bytes), text);
        assert_eq!([bytes_of(&text), bytes_of(&text.to_uppercase())], [Some(bytes.clone()), Some(bytes)]);
        assert_eq!(["abc", "0g", "é"].map(bytes_of), [None, None, None]);
    }
}
