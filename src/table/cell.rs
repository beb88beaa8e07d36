//! One value in eight bytes, so that a row is a plain `[f64]` from the FMU to the disk.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// How the cells of a column are to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Real,
    /// Booleans, enumerations and integers of up to 32 bits, which an `f64` holds exactly.
    Integer,
    /// The cell's bits are an `i64`.
    Int64,
    /// The cell's bits are a `u64`.
    UInt64,
    /// The cell is a code in [`Texts`].
    Text,
}

impl Kind {
    /// The cell as a number. Equal texts give equal numbers.
    pub fn number(self, cell: f64) -> f64 {
        match self {
            Self::Int64 => cell.to_bits() as i64 as f64,
            Self::UInt64 => cell.to_bits() as f64,
            Self::Real | Self::Integer | Self::Text => cell,
        }
    }

    /// The cell of this kind that is nearest to `number`.
    pub fn cell(self, number: f64) -> f64 {
        match self {
            Self::Int64 => f64::from_bits(number.round() as i64 as u64),
            Self::UInt64 => f64::from_bits(number.round() as u64),
            Self::Integer => number.round(),
            Self::Real | Self::Text => number,
        }
    }
}

/// The strings behind text cells. A code is a hash of its string, so codes compare across tables and processes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Texts(BTreeMap<u64, String>);

impl Texts {
    /// Remembers `text` and returns its cell. The empty string is 0.
    pub fn cell(&mut self, text: &str) -> f64 {
        if text.is_empty() {
            return 0.0;
        }
        let code = xxhash_rust::xxh3::xxh3_64(text.as_bytes()) >> 11;
        self.0.entry(code).or_insert_with(|| text.to_owned());
        code as f64
    }

    pub fn text(&self, cell: f64) -> &str {
        self.0.get(&(cell as u64)).map_or("", String::as_str)
    }

    /// Forgets all strings but those of these cells.
    pub fn keep(&mut self, cells: impl Iterator<Item = f64>) {
        self.0 = cells.filter_map(|cell| self.0.remove_entry(&(cell as u64))).collect();
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.extend(other.0.iter().map(|(code, text)| (*code, text.clone())));
    }
}
