//! A small table that is not over time, such as a map or a list of parameters, cell by cell.

use std::io::Read;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::marks::DecimalMarks;
use super::numbers::{self, Parsed};
use super::records::{Field, Records, SPACES, line_of};
use crate::table::error::{ContentError, TableError};
use crate::table::read::labels::{Label, unit_cell};
use crate::table::read::panics::catch_panic;
use crate::table::read::sheet;
use crate::table::{decode_text, formula};

const MAX_BYTES: u64 = 64 << 20;

pub struct Cells {
    path: PathBuf,
    /// Without blank rows and remarks.
    pub rows: Vec<CellRow>,
    marks: DecimalMarks,
}

pub struct CellRow {
    pub line: usize,
    /// Without the blank ones at the end.
    pub cells: Vec<String>,
    /// The cells that may be one number with the next, from which only a comma divides them.
    splits: Vec<usize>,
}

impl CellRow {
    /// Empty beyond the row's end.
    pub fn text(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    /// A cell of a row of units, without its brackets.
    pub fn unit(&self, column: usize) -> Option<&str> {
        Some(unit_cell(self.text(column))).filter(|unit| !["", "-"].contains(unit))
    }

    /// Whether this cell and the next may be one number, such as `0,9`.
    pub fn may_be_split(&self, column: usize) -> bool {
        self.splits.contains(&column)
    }

    pub fn has_number(&self, column: usize) -> bool {
        !matches!(numbers::read(self.text(column)), Parsed::Text | Parsed::Missing)
    }
}

impl Cells {
    /// From CSV, TSV or xlsx.
    pub fn read(path: &Path) -> Result<Self, TableError> {
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        read.map_err(|cause| TableError::Read { path: path.to_owned(), cause })?;
        let text = match bytes.len() as u64 {
            size if size > MAX_BYTES => {
                Err(ContentError::new("it is larger than the limit of 64 MiB; keep fewer rows"))
            }
            _ if bytes.starts_with(b"PK\x03\x04") => catch_panic(|| sheet::only_text(&bytes)),
            _ => Ok(decode_text(bytes)),
        };
        text.and_then(|text| Self::split(path, text.trim_end_matches('\u{1a}'))).map_err(|error| error.in_file(path))
    }

    /// By the first delimiter that divides most rows. The comma comes late, since it may mark decimals.
    fn split(path: &Path, text: &str) -> Result<Self, ContentError> {
        let mut unclosed = None;
        for delimiter in [b'\t', b';', b'|', b',', SPACES] {
            let (mut records, mut fields) = (Records::new(text, delimiter, 0), Vec::new());
            let mut cells = Self { path: path.to_owned(), rows: Vec::new(), marks: DecimalMarks::new(delimiter) };
            let (mut line, mut counted) = (1, 0);
            let ending = loop {
                let start = match records.next(&mut fields) {
                    Ok(Some(start)) => start,
                    ending => break ending,
                };
                (line, counted) = (line + line_of(&text[counted..], start - counted) - 1, start);
                if !fields[0].is_comment() {
                    cells.marks.add_row(&fields);
                    let filled = fields.iter().rposition(|field| !field.is_blank()).map_or(0, |last| last + 1);
                    let texts = fields[..filled].iter().map(|field| formula::unguarded(field.text().trim()).to_owned());
                    let is_split = |pair: &[Field<'_>]| {
                        delimiter == b','
                            && !pair[0].quoted
                            && !pair[1].quoted
                            && numbers::may_be_one(pair[0].raw, pair[1].raw)
                    };
                    let splits = fields.windows(2).positions(is_split).collect();
                    cells.rows.push(CellRow { line, cells: texts.collect(), splits });
                }
            };
            match ending {
                Err(quote) => unclosed = Some(line_of(text, quote.0)),
                Ok(_) if 2 * cells.rows.iter().filter(|row| row.cells.len() > 1).count() >= cells.rows.len().max(1) => {
                    return Ok(cells);
                }
                Ok(_) => {}
            }
        }
        Err(match unclosed {
            Some(line) => ContentError::at(format!("line {line}"), "a quote is never closed; close or delete it"),
            None => ContentError::new("it holds no table of two or more columns; save it as CSV or xlsx"),
        })
    }

    /// `None` for text or an empty cell, and an error for a number that could be read in two ways. `80%` is 80.
    pub fn number(&self, row: &CellRow, column: usize) -> Result<Option<f64>, TableError> {
        let cell = row.text(column);
        match numbers::read(cell) {
            Parsed::Number(number) | Parsed::Decimal(number, _) => Ok(Some(number)),
            Parsed::Missing | Parsed::Text => Ok(None),
            Parsed::Ambiguous { sign, decimal, grouped } => {
                let meant = self.marks.choose(sign, [decimal, grouped], column);
                meant.map(Some).map_err(|doubt| self.error(Some(row.line), format!("`{cell}` {doubt}")))
            }
        }
    }

    /// The name and the unit in a title such as `speed [km/h]`.
    pub fn label(title: &str) -> (String, Option<String>) {
        let Label { name, unit, .. } = Label::parse(title);
        (name, unit)
    }

    pub fn error(&self, line: Option<usize>, message: String) -> TableError {
        match line {
            Some(line) => ContentError::at(format!("line {line}"), message),
            None => ContentError::new(message),
        }
        .in_file(&self.path)
    }
}
