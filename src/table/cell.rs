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
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Texts {
    strings: BTreeMap<u64, String>,
    /// About the memory that it has taken since it was made or has last forgotten any.
    #[serde(skip)]
    added: usize,
}

impl PartialEq for Texts {
    fn eq(&self, other: &Self) -> bool {
        self.strings == other.strings
    }
}

impl Texts {
    /// The bytes of strings that whatever goes through a table row by row may hold.
    pub const ROOM: usize = 8 << 20;

    /// The cell of `text`. That of the empty string is 0.
    pub fn code(text: &str) -> u64 {
        if text.is_empty() { 0 } else { xxhash_rust::xxh3::xxh3_64(text.as_bytes()) >> 11 }
    }

    /// Remembers `text` and returns its cell.
    pub fn cell(&mut self, text: &str) -> f64 {
        let code = Self::code(text);
        self.add(code, text);
        code as f64
    }

    fn add(&mut self, code: u64, text: &str) {
        if !text.is_empty() {
            self.strings.entry(code).or_insert_with(|| {
                self.added += text.len() + 2 * size_of::<(u64, String)>();
                text.to_owned()
            });
        }
    }

    pub fn text(&self, cell: f64) -> &str {
        self.strings.get(&(cell as u64)).map_or("", String::as_str)
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.added > Self::ROOM
    }

    /// Forgets all strings but those of these cells.
    pub fn keep(&mut self, cells: impl Iterator<Item = f64>) {
        self.strings = cells.filter_map(|cell| self.strings.remove_entry(&(cell as u64))).collect();
        self.added = 0;
    }

    pub fn merge(&mut self, other: &Self) {
        other.strings.iter().for_each(|(code, text)| self.add(*code, text));
    }
}
