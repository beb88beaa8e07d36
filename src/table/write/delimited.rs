//! CSV and TSV: one row of names, then numbers in their shortest form that reads back to the same bits.

use std::fs::File;
use std::io::{self, Write};

use crate::table::{Header, Kind, Texts, formula};

const BUFFER_BYTES: usize = 1 << 16;

pub struct Sink {
    file: File,
    kinds: Vec<Kind>,
    delimiter: u8,
    buffer: Vec<u8>,
}

impl Sink {
    pub fn new(file: File, headers: &[Header], delimiter: u8) -> Self {
        let kinds = headers.iter().map(|header| header.kind).collect();
        let mut sink = Self { file, kinds, delimiter, buffer: Vec::with_capacity(2 * BUFFER_BYTES) };
        for Header { name, .. } in headers {
            if name.contains([',', ';', '\t', '"', '\n', '\r']) || name.trim() != name || formula::needs_guard(name) {
                quote(&mut sink.buffer, name);
            } else {
                sink.buffer.extend_from_slice(name.as_bytes());
            }
            sink.buffer.push(delimiter);
        }
        sink.end_line();
        sink
    }

    pub fn row(&mut self, row: &[f64], texts: &Texts) -> io::Result<()> {
        let mut digits = zmij::Buffer::new();
        for (&cell, kind) in row.iter().zip(&self.kinds) {
            match kind {
                Kind::Real => self.buffer.extend_from_slice(digits.format(cell).as_bytes()),
                Kind::Integer => {
                    let text = digits.format(cell);
                    self.buffer.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
                }
                Kind::Int64 => write!(self.buffer, "{}", cell.to_bits().cast_signed())?,
                Kind::UInt64 => write!(self.buffer, "{}", cell.to_bits())?,
                Kind::Text => quote(&mut self.buffer, texts.text(cell)),
            }
            self.buffer.push(self.delimiter);
        }
        self.end_line();
        if self.buffer.len() >= BUFFER_BYTES {
            self.file.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.file.write_all(&self.buffer)
    }

    fn end_line(&mut self) {
        if let Some(last_delimiter) = self.buffer.last_mut() {
            *last_delimiter = b'\n';
        }
    }
}

/// `text` as a cell of a CSV file, which no spreadsheet takes for a formula.
pub fn csv_text(text: &str) -> String {
    let mut cell = Vec::new();
    if !text.is_empty() {
        quote(&mut cell, text);
    }
    String::from_utf8_lossy(&cell).into_owned()
}

fn quote(buffer: &mut Vec<u8>, text: &str) {
    buffer.push(b'"');
    if formula::needs_guard(text) {
        buffer.push(b'\'');
    }
    for byte in text.bytes() {
        if byte == b'"' {
            buffer.push(b'"');
        }
        buffer.push(byte);
    }
    buffer.push(b'"');
}
