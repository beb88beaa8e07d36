//! MAT v4 files: the results of Dymola and OpenModelica, or plain vectors saved under their names.

use std::ops::Range;
use std::rc::Rc;

use super::labels::Label;
use super::limits::check_size;
use super::matlab::{self, Array, COMPLEX, Class, Content, Fields, TEXT};
use super::{ColumnReader, ColumnRequest, Opened};
use crate::table::error::ContentError;
use crate::table::{Kind, Texts, decode_text};

/// The bytes of a double, a single, an `i32`, an `i16`, a `u16` and a `u8`, in the order of the format's codes.
const ELEMENT_BYTES: [usize; 6] = [8, 4, 4, 2, 2, 1];
const SINGLE: usize = 1;

/// A matrix within the file's bytes.
#[derive(Clone, Debug)]
struct Matrix {
    name: String,
    element: usize,
    is_text: bool,
    is_complex: bool,
    big_endian: bool,
    rows: usize,
    columns: usize,
    /// The elements between one row and the next, and between one column and the next.
    strides: (usize, usize),
    bytes: Range<usize>,
}

/// Where a variable's values are.
#[derive(Clone, Copy)]
struct Location {
    matrix: usize,
    column: usize,
    negated: bool,
    /// A parameter has one value for all rows.
    constant: bool,
}

struct Results {
    bytes: Vec<u8>,
    matrices: Vec<Matrix>,
    variables: Vec<Location>,
    rows: usize,
}

pub fn starts(bytes: &[u8]) -> bool {
    Matrix::at(bytes, 0).is_some()
}

fn damaged(cause: &str) -> ContentError {
    ContentError::new(format!("this MAT file {cause}; let the simulation finish and write it again, or export CSV"))
}

fn matrices(bytes: &[u8]) -> Result<Vec<Matrix>, ContentError> {
    let mut matrices: Vec<Matrix> = Vec::new();
    let mut offset = 0;
    while offset < bytes.len() {
        let matrix = Matrix::at(bytes, offset).ok_or_else(|| damaged("is damaged or unfinished"))?;
        offset = matrix.bytes.end;
        matrices.push(matrix);
    }
    if offset > bytes.len() {
        return Err(damaged("is cut short"));
    }
    Ok(matrices)
}

/// Those of a saved workspace.
pub(super) fn variables(bytes: Vec<u8>) -> Result<Fields, ContentError> {
    let bytes = Rc::new(bytes);
    Ok(matrices(&bytes)?.into_iter().map(|matrix| matrix.variable(&bytes)).collect())
}

pub(super) fn open(bytes: Vec<u8>, time: Option<&str>) -> Result<Opened, ContentError> {
    let matrices = matrices(&bytes)?;
    if matrices.iter().all(|matrix| matrix.name != "Aclass") {
        return matlab::table(variables(bytes)?, time);
    }
    let mut results = Results { bytes, matrices, variables: Vec::new(), rows: 0 };
    Ok(Opened { labels: results.trajectory()?, body: Box::new(results) })
}

impl Matrix {
    /// The matrix whose header starts at `offset`. Its elements may reach beyond the end of `bytes`.
    fn at(bytes: &[u8], offset: usize) -> Option<Self> {
        let header = bytes.get(offset..offset + 20)?.as_chunks::<4>().0;
        let big_endian = u32::from_le_bytes(header[0]) >= 1000;
        let word = |at: usize| if big_endian { u32::from_be_bytes(header[at]) } else { u32::from_le_bytes(header[at]) } as usize;
        let (kind, rows, columns, parts) = (word(0), word(1), word(2), word(3).checked_add(1)?);
        let element = (kind / 10).checked_sub(if big_endian { 100 } else { 0 })?;
        let start = (offset + 20).checked_add(word(4))?;
        let name = bytes.get(offset + 20..start)?.strip_suffix(b"\0").filter(|_| kind % 10 <= 1 && parts <= 2)?;
        let length = rows.checked_mul(columns)?.checked_mul(ELEMENT_BYTES.get(element)? * parts)?;
        // An empty matrix may claim any length for its other side.
        let (rows, columns) = if length == 0 { (0, 0) } else { (rows, columns) };
        let (name, bytes) = (String::from_utf8_lossy(name).into_owned(), start..start.checked_add(length)?);
        let (is_text, is_complex) = (kind % 10 == 1, parts == 2);
        Some(Self { name, element, is_text, is_complex, big_endian, rows, columns, strides: (1, rows), bytes })
    }

    /// As a variable of a saved workspace.
    fn variable(self, file: &Rc<Vec<u8>>) -> (String, Content) {
        let (name, sizes, file) = (self.name.clone(), vec![self.rows, self.columns], Rc::clone(file));
        let class = match self.element {
            _ if self.is_text => Err(TEXT),
            _ if self.is_complex => Err(COMPLEX),
            SINGLE => Ok(Class::Single),
            _ => Ok(Class::Other),
        };
        let element = move |index| self.get(&file, index, 0);
        let count = sizes.iter().product();
        let read = Box::new(move || Ok((0..count).map(&element).collect()));
        (name, class.map_or_else(Content::other, |class| Content::Array(Array { sizes, class, read })))
    }

    fn transpose(&mut self) {
        (self.rows, self.columns, self.strides) = (self.columns, self.rows, (self.strides.1, self.strides.0));
    }

    fn get(&self, file: &[u8], row: usize, column: usize) -> f64 {
        let size = ELEMENT_BYTES[self.element];
        let start = self.bytes.start + size * (row * self.strides.0 + column * self.strides.1);
        let mut bytes = [0; 8];
        bytes[..size].copy_from_slice(&file[start..start + size]);
        if self.big_endian {
            bytes[..size].reverse();
        }
        let bits = u64::from_le_bytes(bytes);
        match self.element {
            0 => f64::from_bits(bits),
            SINGLE => f32::from_bits(bits as u32).into(),
            2 => (bits as i32).into(),
            3 => (bits as i16).into(),
            _ => bits as f64,
        }
    }

    /// The text in a row, or nothing if there is no such row.
    fn line(&self, file: &[u8], row: usize) -> String {
        let columns = if row < self.rows { self.columns } else { 0 };
        let bytes = (0..columns).map(|column| self.get(file, row, column) as u8).take_while(|&byte| byte != 0);
        decode_text(bytes.collect()).trim().to_owned()
    }
}

impl Results {
    fn index(&self, name: &str) -> Result<usize, ContentError> {
        let position = self.matrices.iter().position(|matrix| matrix.name == name);
        position.ok_or_else(|| damaged(&format!("has no matrix `{name}`, so it is no whole simulation result")))
    }

    /// A simulation result: names, and for each a signed column of `data_1` (parameters) or `data_2`.
    fn trajectory(&mut self) -> Result<Vec<Label>, ContentError> {
        if self.matrices[self.index("Aclass")?].line(&self.bytes, 3) == "binTrans" {
            self.matrices.iter_mut().for_each(Matrix::transpose);
        }
        if let (Ok(names), Ok(data)) = (self.index("names"), self.index("data")) {
            return Ok(self.first_version(names, data));
        }
        let (names, info, data) = (self.index("name")?, self.index("dataInfo")?, self.index("data_2")?);
        let (names, info) = (&self.matrices[names], &self.matrices[info]);
        if info.rows != names.rows || info.columns < 2 {
            return Err(damaged("does not say where each variable is"));
        }
        self.rows = self.matrices[data].rows;
        if self.rows == 0 {
            return Err(damaged("has no rows"));
        }
        let (parameters, descriptions) = (self.index("data_1").ok(), self.index("description").ok());
        let mut labels = Vec::with_capacity(names.rows);
        for row in 0..names.rows {
            let (block, signed) = (info.get(&self.bytes, row, 0), info.get(&self.bytes, row, 1) as i64);
            let column = (signed.unsigned_abs() as usize).wrapping_sub(1);
            // OpenModelica may list the time among the parameters; column 1 is the time in both.
            let constant = block == 1.0 && column != 0;
            let matrix = if constant { parameters } else { Some(data).filter(|_| (0.0..=2.0).contains(&block)) };
            let matrix = matrix.filter(|&matrix| column < self.matrices[matrix].columns);
            let matrix = matrix.ok_or_else(|| damaged("points to values that it does not hold"))?;
            self.variables.push(Location { matrix, column, negated: signed < 0, constant });
            let description = descriptions.map(|matrix| self.matrices[matrix].line(&self.bytes, row));
            labels.push(Label::plain(names.line(&self.bytes, row), description.as_deref().and_then(unit_in)));
        }
        Ok(labels)
    }

    /// Format 1.0 has a column for each name.
    fn first_version(&mut self, names: usize, data: usize) -> Vec<Label> {
        let count = self.matrices[names].rows.min(self.matrices[data].columns);
        self.rows = self.matrices[data].rows;
        self.variables =
            (0..count).map(|column| Location { matrix: data, column, negated: false, constant: false }).collect();
        (0..count).map(|row| Label::plain(self.matrices[names].line(&self.bytes, row), None)).collect()
    }
}

/// A description ends in `[unit]`, `[unit|display unit]` or `[unit:#(type=...)]`.
fn unit_in(description: &str) -> Option<String> {
    let (_, inner) = description.strip_suffix(']')?.rsplit_once('[')?;
    inner.split(['|', ':']).next().filter(|unit| crate::table::units::Unit::parse(unit).is_some()).map(str::to_owned)
}

impl ColumnReader for Results {
    fn columns(&self, wanted: &[ColumnRequest<'_>], _: &mut Texts) -> Result<Vec<(Kind, Vec<f64>)>, ContentError> {
        check_size(self.rows, wanted.len())?;
        let column = |wanted: &ColumnRequest<'_>| {
            let Location { matrix, column, negated, constant } = self.variables[wanted.position];
            let cell = |row| self.matrices[matrix].get(&self.bytes, if constant { 0 } else { row }, column);
            (Kind::Real, (0..self.rows).map(|row| if negated { -cell(row) } else { cell(row) }).collect())
        };
        Ok(wanted.iter().map(column).collect())
    }

    fn is_single_precision(&self, position: usize) -> bool {
        self.matrices[self.variables[position].matrix].element == SINGLE
    }
}
