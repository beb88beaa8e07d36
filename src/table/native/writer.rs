//! Writes a table frame by frame.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::{END, HEADERS, MAGIC, NativeError, ROWS, TEXT, chained_hash, rows_per_frame};
use crate::os::files;
use crate::table::{Header, Kind, Table, Texts};

pub struct Writer {
    file: File,
    path: PathBuf,
    frame: Vec<u8>,
    checksum: u64,
    width: usize,
    text_columns: Vec<usize>,
    written_texts: HashSet<u64>,
}

impl Writer {
    pub fn create(path: &Path, headers: &[Header]) -> Result<Self, NativeError> {
        let failed = |source| NativeError::Write { path: path.to_owned(), source };
        let mut file = files::create(path).map_err(failed)?;
        file.write_all(MAGIC).map_err(failed)?;
        let mut writer = Self {
            file,
            path: path.to_owned(),
            frame: Vec::new(),
            checksum: 0,
            width: headers.len(),
            text_columns: (0..headers.len()).filter(|&column| headers[column].kind == Kind::Text).collect(),
            written_texts: HashSet::new(),
        };
        let headers = serde_json::to_vec(headers).map_err(|error| failed(error.into()))?;
        writer.write_frame(HEADERS, |payload| payload.extend(headers))?;
        Ok(writer)
    }

    /// Writes the strings that `row` is the first to use. Every row passes through here before [`Writer::rows`].
    #[inline]
    pub fn texts_of(&mut self, row: &[f64], texts: &Texts) -> Result<(), NativeError> {
        for index in 0..self.text_columns.len() {
            let cell = row[self.text_columns[index]];
            if self.written_texts.insert(cell.to_bits()) {
                self.write_frame(TEXT, |payload| payload.extend(texts.text(cell).bytes()))?;
            }
        }
        Ok(())
    }

    /// Writes whole rows, one after the other.
    pub fn rows(&mut self, cells: &[f64]) -> Result<(), NativeError> {
        for cells in cells.chunks(rows_per_frame(self.width) * self.width.max(1)) {
            self.write_frame(ROWS, |payload| payload.extend(cells.iter().flat_map(|cell| cell.to_le_bytes())))?;
        }
        Ok(())
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Waits until everything written so far is on the disk.
    pub fn sync(&self) -> std::io::Result<()> {
        self.file.sync_data()
    }

    /// A hash of everything written so far.
    pub fn checksum(&self) -> u64 {
        self.checksum
    }

    pub fn finish(mut self, note: &[u8]) -> Result<(), NativeError> {
        self.write_frame(END, |payload| payload.extend(note))
    }

    fn write_frame(&mut self, tag: u8, fill: impl FnOnce(&mut Vec<u8>)) -> Result<(), NativeError> {
        self.frame.clear();
        self.frame.extend([tag, 0, 0, 0, 0]);
        fill(&mut self.frame);
        let length = (self.frame.len() - 5) as u32;
        self.frame[1..5].copy_from_slice(&length.to_le_bytes());
        self.checksum = chained_hash(self.checksum, tag, &self.frame[5..]);
        self.frame.extend(self.checksum.to_le_bytes());
        self.file.write_all(&self.frame).map_err(|source| NativeError::Write { path: self.path.clone(), source })
    }
}

pub fn write(path: &Path, table: &Table) -> Result<(), NativeError> {
    write_rows(path, table)?.finish(&[])
}

/// Leaves the note at the end to the caller.
pub fn write_rows(path: &Path, table: &Table) -> Result<Writer, NativeError> {
    let headers = table.headers();
    let mut writer = Writer::create(path, &headers)?;
    let mut cells = Vec::new();
    for row in 0..table.rows() {
        let start = cells.len();
        cells.extend(table.row(row));
        writer.texts_of(&cells[start..], &table.texts)?;
        if (row + 1) % rows_per_frame(headers.len()) == 0 {
            writer.rows(&cells)?;
            cells.clear();
        }
    }
    writer.rows(&cells).map(|()| writer)
}
