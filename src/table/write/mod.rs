//! Writes tables row by row, in bounded memory, as CSV, TSV or Parquet.

mod delimited;
mod parquet;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

pub use self::delimited::csv_text;
use super::error::{ContentError, TableError};
use super::{Header, Table, Texts};
use crate::os::files::Draft;

/// A table on its way to disk. It gets its name with [`Writer::finish`].
pub struct Writer {
    path: PathBuf,
    sink: Sink,
    draft: Draft,
}

enum Sink {
    Delimited(delimited::Sink),
    Parquet(Box<parquet::Sink>),
}

#[derive(Clone, Copy)]
enum Format {
    Delimited(u8),
    Parquet,
}

impl Format {
    fn of(path: &Path) -> Result<Self, TableError> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "csv" => Ok(Self::Delimited(b',')),
            "tsv" => Ok(Self::Delimited(b'\t')),
            "parquet" => Ok(Self::Parquet),
            _ => Err(ContentError::new("the extension chooses the format; end the name in .csv, .tsv or .parquet")
                .in_file(path)),
        }
    }
}

impl Writer {
    /// Refuses a name whose extension is no format that can be written, so that no run is spent on it.
    pub fn check_name(path: &Path) -> Result<(), TableError> {
        Format::of(path).map(drop)
    }

    /// Creates the file, and its folder if need be. The extension chooses the format.
    pub fn create(path: &Path, headers: &[Header]) -> Result<Self, TableError> {
        let format = Format::of(path)?;
        let open = || {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let (file, draft) = Draft::create(path)?;
            let sink = match format {
                Format::Delimited(delimiter) => Sink::Delimited(delimited::Sink::new(file, headers, delimiter)),
                Format::Parquet => Sink::Parquet(Box::new(parquet::Sink::new(file, headers)?)),
            };
            Ok(Self { path: path.to_owned(), sink, draft })
        };
        open().map_err(failure(path))
    }

    /// `row` has a cell for each header.
    pub fn row(&mut self, row: &[f64], texts: &Texts) -> Result<(), TableError> {
        match &mut self.sink {
            Sink::Delimited(sink) => sink.row(row, texts),
            Sink::Parquet(sink) => sink.row(row, texts),
        }
        .map_err(failure(&self.path))
    }

    pub fn finish(self) -> Result<(), TableError> {
        match self.sink {
            Sink::Delimited(sink) => sink.finish(),
            Sink::Parquet(sink) => sink.finish(),
        }
        .and_then(|()| self.draft.commit())
        .map_err(failure(&self.path))
    }
}

fn failure(path: &Path) -> impl FnOnce(io::Error) -> TableError {
    |cause| TableError::Write { path: path.to_owned(), cause }
}

pub fn write(path: &Path, table: &Table) -> Result<(), TableError> {
    let headers = table.headers();
    let mut writer = Writer::create(path, &headers)?;
    let mut cells = Vec::new();
    for row in 0..table.rows() {
        cells.clear();
        cells.extend(table.row(row));
        writer.row(&cells, &table.texts)?;
    }
    writer.finish()
}
