//! The table in memory.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Kind, Texts, folded};

/// What a column is, without its cells.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub name: String,
    pub unit: Option<String>,
    pub kind: Kind,
}

impl Header {
    pub fn real(name: impl Into<String>) -> Self {
        Self { name: name.into(), unit: None, kind: Kind::Real }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub header: Header,
    /// Raw cells: see [`Kind`]. Arithmetic wants [`Column::numbers`].
    pub cells: Vec<f64>,
}

impl Column {
    pub fn real(name: impl Into<String>, cells: Vec<f64>) -> Self {
        Self { header: Header::real(name), cells }
    }

    pub fn name(&self) -> &str {
        &self.header.name
    }

    pub fn numbers(&self) -> Cow<'_, [f64]> {
        match self.header.kind {
            kind @ (Kind::Int64 | Kind::UInt64) => self.cells.iter().map(|&cell| kind.number(cell)).collect(),
            _ => Cow::Borrowed(&self.cells),
        }
    }
}

/// Named columns of one length. The first is [`TIME`], which never decreases.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub columns: Vec<Column>,
    pub texts: Texts,
}

impl Table {
    pub fn rows(&self) -> usize {
        self.time().len()
    }

    pub fn time(&self) -> &[f64] {
        self.columns.first().map_or(&[], |column| &column.cells)
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name() == name)
    }

    /// For a caller that looks for many columns.
    pub fn by_name(&self) -> HashMap<&str, &Column> {
        self.columns.iter().rev().map(|column| (column.name(), column)).collect()
    }

    /// Like [`Table::column`], but forgives letter case, spaces and underscores where only one column fits.
    pub fn find(&self, name: &str) -> Option<&Column> {
        self.column(name).or_else(|| {
            let wanted = folded(name);
            let mut alike = self.columns.iter().filter(|column| folded(column.name()) == wanted);
            alike.next().filter(|_| alike.next().is_none())
        })
    }

    pub fn numbers(&self, name: &str) -> Option<Cow<'_, [f64]>> {
        self.column(name).map(Column::numbers)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(Column::name)
    }

    pub fn headers(&self) -> Vec<Header> {
        self.columns.iter().map(|column| column.header.clone()).collect()
    }

    /// The cells of one row.
    pub fn row(&self, row: usize) -> impl Iterator<Item = f64> {
        self.columns.iter().map(move |column| column.cells[row])
    }
}

/// The largest of the absolute values, or 0.
pub fn largest_magnitude(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |largest, value| value.abs().max(largest))
}
