//! The column table and its file formats.

mod cell;
mod columns;
mod error;
mod fingerprint;
mod formula;
mod names;
pub mod native;
mod peaks;
mod read;
mod text;
pub mod units;
mod write;

pub use cell::{Kind, Texts};
pub use columns::{Column, Header, Table, largest_magnitude};
pub use error::TableError;
pub use fingerprint::Fingerprints;
pub use names::{DOE, INPUTS, TIME, folded, owner, split_name};
pub use peaks::{Thinner, Trace};
pub use read::{
    CellRow, Cells, Channel, Matrix, Need, Signal, Survey, TableFile, is_catching_panics, likely_time_unit, read,
};
pub use text::decode_text;
pub use write::{Writer, csv_text, write};

/// Followed by a column's name, the key of its unit in a Parquet file's metadata.
const PARQUET_UNIT_KEY: &str = "adioss.unit.";

/// Settings for a property test that tries the same cases every time.
#[cfg(test)]
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
