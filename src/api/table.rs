//! Signals over time, from a file, a run or memory.

use std::borrow::Cow;
use std::path::Path;

use super::error::Error;
use crate::detect::Named;
use crate::table::{self, Column, Kind, TIME};

/// Signals over time. Columns are named `inputs.NAME`, `MODULE.OUTPUT` and `doe.MODULE`, as `adioss run` writes them.
#[derive(Clone, Debug)]
pub struct Table {
    pub(super) name: String,
    pub(super) table: table::Table,
}

impl Table {
    /// Reads a CSV, TSV, xlsx, Parquet, MAT or MDF file.
    ///
    /// # Errors
    /// Names the line or row that cannot be read.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Ok(Self { name: path.display().to_string(), table: table::read(path)? })
    }

    /// A table from memory, which messages call `name`. The time is in seconds.
    ///
    /// # Errors
    /// When the time goes back or is not finite, a column has another length, or two have one name.
    pub fn new<S: Into<String>>(
        name: impl Into<String>,
        time: Vec<f64>,
        columns: impl IntoIterator<Item = (S, Vec<f64>)>,
    ) -> Result<Self, Error> {
        let name = name.into();
        if !time.is_sorted() || time.iter().any(|time| !time.is_finite()) {
            return Err(Error::input(format!("{name}: the time must be finite and never go back; sort the rows")));
        }
        let mut table = table::Table { columns: vec![Column::real(TIME, time)], ..Default::default() };
        for (column, values) in columns.into_iter().map(|(column, values)| (column.into(), values)) {
            if values.len() != table.rows() || table.column(&column).is_some() {
                let rows = table.rows();
                return Err(Error::input(format!("{name}: `{column}` must have a name of its own and {rows} values")));
            }
            table.columns.push(Column::real(column, values));
        }
        Ok(Self { name, table })
    }

    /// The time of each row, in seconds.
    pub fn time(&self) -> &[f64] {
        self.table.time()
    }

    /// The columns' names, that of the time first.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.table.names()
    }

    /// The column of this name, unless it is missing or holds text.
    pub fn column(&self, name: &str) -> Option<Cow<'_, [f64]>> {
        self.table.column(name).filter(|column| column.header.kind != Kind::Text).map(Column::numbers)
    }

    /// Writes a `.csv`, `.tsv` or `.parquet` file.
    ///
    /// # Errors
    /// When the name has another extension, or the file cannot be written.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Ok(table::write(path.as_ref(), &self.table)?)
    }

    pub(super) fn named(&self) -> Named<'_> {
        Named { name: &self.name, table: &self.table }
    }
}
