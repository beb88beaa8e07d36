//! Reads a table frame by frame, and checks each.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::{END, HEADERS, MAGIC, NativeError, ROWS, TEXT, chained_hash};
use crate::os::files;
use crate::table::{Column, Header, Kind, Table, Texts};

/// The bytes of a frame before its payload.
const HEAD: usize = 5;

/// Gives rows in order, in constant memory. No row of a damaged frame is ever given.
pub struct Reader {
    file: BufReader<File>,
    path: PathBuf,
    headers: Vec<Header>,
    /// The first strings, and for the code of each later one its place in the file and its length.
    texts: Texts,
    places: HashMap<u64, (u64, usize)>,
    /// Where the next frame starts.
    offset: u64,
    payload: Vec<u8>,
    cells: Vec<f64>,
    /// Where the row after the current one starts in `cells`.
    next: usize,
    checksum: u64,
    ended: bool,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self, NativeError> {
        let file = files::open(path).map_err(|source| NativeError::Read { path: path.to_owned(), source })?;
        let mut reader = Self {
            file: BufReader::new(file),
            path: path.to_owned(),
            headers: Vec::new(),
            texts: Texts::default(),
            places: HashMap::new(),
            offset: MAGIC.len() as u64,
            payload: Vec::new(),
            cells: Vec::new(),
            next: 0,
            checksum: 0,
            ended: false,
        };
        if reader.read_array()? != *MAGIC || reader.read_frame()? != HEADERS {
            return Err(reader.damaged());
        }
        reader.headers = serde_json::from_slice(&reader.payload).map_err(|_| reader.damaged())?;
        Ok(reader)
    }

    pub fn headers(&self) -> &[Header] {
        &self.headers
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.headers.iter().position(|header| header.name == name)
    }

    /// At least the strings of these cells, which may be of any row given so far.
    #[inline]
    pub fn texts(&self, cells: &[f64]) -> Result<Cow<'_, Texts>, NativeError> {
        if self.places.is_empty() {
            return Ok(Cow::Borrowed(&self.texts));
        }
        let mut texts = Texts::default();
        cells.iter().try_for_each(|&cell| self.copy_text(cell, &mut texts))?;
        Ok(Cow::Owned(texts))
    }

    /// Adds the string of one such cell to `texts`.
    pub fn copy_text(&self, cell: f64, texts: &mut Texts) -> Result<(), NativeError> {
        if !texts.text(cell).is_empty() {
            return Ok(());
        }
        let Some(&(offset, length)) = self.places.get(&(cell as u64)) else {
            texts.cell(self.texts.text(cell));
            return Ok(());
        };
        let (mut file, mut bytes) = (self.file.get_ref(), vec![0; length]);
        let read = file.stream_position().and_then(|back| {
            file.seek(SeekFrom::Start(offset))?;
            file.read_exact(&mut bytes)?;
            file.seek(SeekFrom::Start(back))
        });
        read.map_err(|source| self.failed(source))?;
        if texts.cell(&String::from_utf8_lossy(&bytes)) as u64 == cell as u64 { Ok(()) } else { Err(self.damaged()) }
    }

    /// Moves to the next row, if there is one.
    #[inline]
    pub fn advance(&mut self) -> Result<bool, NativeError> {
        if self.next == self.cells.len() && !self.load_rows()? {
            return Ok(false);
        }
        self.next += self.headers.len();
        Ok(true)
    }

    /// In place of [`Reader::advance`]: the next few rows, one after the other.
    pub fn next_rows(&mut self) -> Result<Option<&[f64]>, NativeError> {
        Ok(self.load_rows()?.then_some(&self.cells))
    }

    /// The row that [`Reader::advance`] last moved to.
    #[inline]
    pub fn row(&self) -> &[f64] {
        &self.cells[self.next.saturating_sub(self.headers.len())..self.next]
    }

    /// The remaining rows of the time column and of the columns that `wanted` picks.
    pub fn into_table(mut self, wanted: impl Fn(&str) -> bool) -> Result<Table, NativeError> {
        let picked: Vec<usize> =
            (0..self.headers.len()).filter(|&index| index == 0 || wanted(&self.headers[index].name)).collect();
        let mut columns: Vec<Column> =
            picked.iter().map(|&index| Column { header: self.headers[index].clone(), cells: Vec::new() }).collect();
        while self.advance()? {
            let row = self.row();
            for (column, &index) in columns.iter_mut().zip(&picked) {
                column.cells.push(row[index]);
            }
        }
        let (mut texts, of_text) = (Texts::default(), columns.iter().filter(|it| it.header.kind == Kind::Text));
        of_text.flat_map(|column| &column.cells).try_for_each(|&cell| self.copy_text(cell, &mut texts))?;
        Ok(Table { columns, texts })
    }

    /// Whether the rest of the file is whole, and is exactly `table`.
    pub fn holds(mut self, table: &Table) -> bool {
        let alike =
            |(ours, theirs): (&Header, &Column)| (&ours.name, ours.kind) == (&theirs.header.name, theirs.header.kind);
        if self.headers.len() != table.columns.len() || !self.headers.iter().zip(&table.columns).all(alike) {
            return false;
        }
        let has_row = |row| {
            self.advance().unwrap_or(false)
                && table.row(row).map(f64::to_bits).eq(self.row().iter().map(|cell| cell.to_bits()))
        };
        (0..table.rows()).all(has_row) && matches!(self.advance(), Ok(false))
    }

    /// Checks the rest of the file, and gives the writer's note.
    pub fn into_note(mut self) -> Result<Vec<u8>, NativeError> {
        while !self.ended {
            self.ended = self.read_frame()? == END;
        }
        Ok(self.payload)
    }

    fn load_rows(&mut self) -> Result<bool, NativeError> {
        while !self.ended {
            let start = self.offset;
            match self.read_frame()? {
                TEXT if self.texts.is_full() => {
                    let code = Texts::code(&String::from_utf8_lossy(&self.payload));
                    self.places.insert(code, (start + HEAD as u64, self.payload.len()));
                }
                TEXT => _ = self.texts.cell(&String::from_utf8_lossy(&self.payload)),
                ROWS if !self.payload.is_empty() && self.payload.len().is_multiple_of(8 * self.headers.len()) => {
                    self.cells.clear();
                    self.cells.extend(self.payload.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)));
                    self.next = 0;
                    return Ok(true);
                }
                END => self.ended = true,
                _ => return Err(self.damaged()),
            }
        }
        Ok(false)
    }

    fn read_frame(&mut self) -> Result<u8, NativeError> {
        let [tag, length @ ..] = self.read_array::<HEAD>()?;
        self.payload.clear();
        // `take`, so that a damaged length cannot ask for more memory than the file holds.
        let read = (&mut self.file).take(u32::from_le_bytes(length).into()).read_to_end(&mut self.payload);
        read.map_err(|source| self.failed(source))?;
        self.offset += (HEAD + self.payload.len() + size_of_val(&self.checksum)) as u64;
        self.checksum = chained_hash(self.checksum, tag, &self.payload);
        if self.read_array()? == self.checksum.to_le_bytes() { Ok(tag) } else { Err(self.damaged()) }
    }

    fn read_array<const N: usize>(&mut self) -> Result<[u8; N], NativeError> {
        let mut bytes = [0; N];
        self.file.read_exact(&mut bytes).map_err(|source| self.failed(source))?;
        Ok(bytes)
    }

    fn failed(&self, source: io::Error) -> NativeError {
        match source.kind() {
            io::ErrorKind::UnexpectedEof => self.damaged(),
            _ => NativeError::Read { path: self.path.clone(), source },
        }
    }

    fn damaged(&self) -> NativeError {
        NativeError::Damaged(self.path.clone())
    }
}
