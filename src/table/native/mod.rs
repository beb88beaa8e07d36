//! The binary table format of the store: quick to write, checked as it is read, and readable up to a crash.
//!
//! A file is [`MAGIC`], which ends in the format's version, and then frames. A frame is a tag byte, the payload's length
//! as a `u32`, the payload, and an XXH3 hash of it seeded with the previous frame's hash. Numbers are little-endian.

mod reader;
mod writer;

use std::io;
use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Table;
use crate::digest::Digest;
pub use reader::Reader;
pub use writer::{Writer, write, write_rows};

const MAGIC: &[u8; 8] = b"ADIOSST1";
const HEADERS: u8 = b'H';
const TEXT: u8 = b'T';
const ROWS: u8 = b'R';
/// The last frame. Its payload is a note of the writer's own.
const END: u8 = b'E';

/// How many rows of `width` cells make a frame: enough to hide the cost of a write, few enough to stay in the cache.
pub fn rows_per_frame(width: usize) -> usize {
    (16_384 / width.max(1)).max(1)
}

fn chained_hash(previous: u64, tag: u8, payload: &[u8]) -> u64 {
    xxh3_64_with_seed(payload, previous ^ u64::from(tag))
}

#[derive(Debug, thiserror::Error)]
pub enum NativeError {
    #[error("cannot read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("{} is damaged or incomplete; run the command again, and it is made anew", .0.display())]
    Damaged(PathBuf),
}

/// A table's identity: its names, kinds and cells, whichever file they came from.
pub fn digest(table: &Table) -> Digest {
    let mut hasher = blake3::Hasher::new();
    for column in &table.columns {
        hasher.update(format!("{:?} {:?} {}\n", column.name(), column.header.kind, column.cells.len()).as_bytes());
        for cells in column.cells.chunks(4096) {
            hasher.update(&cells.iter().flat_map(|cell| cell.to_le_bytes()).collect::<Vec<u8>>());
        }
    }
    hasher.finalize().into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::{Column, Header, Kind, Texts};

    fn sample(rows: usize) -> Table {
        let mut texts = Texts::default();
        let gears = (0..rows).map(|row| texts.cell(["", "low", "high"][row % 3])).collect();
        let gear = Column { header: Header { kind: Kind::Text, ..Header::real("gear") }, cells: gears };
        Table { columns: vec![Column::real("time", (0..rows).map(|row| row as f64 / 7.0).collect()), gear], texts }
    }

    #[test]
    fn a_table_of_several_frames_reads_back() {
        let file = tempfile::NamedTempFile::new().unwrap();
        write(file.path(), &sample(20_000)).unwrap();
        assert_eq!(Reader::open(file.path()).unwrap().into_table(|_| true).unwrap(), sample(20_000));
    }

    #[test]
    fn strings_beyond_the_room_for_them_are_read_from_the_file() {
        let (file, mut table) = (tempfile::NamedTempFile::new().unwrap(), sample(9000));
        let long = |number: usize| number.to_string().repeat(Texts::ROOM / 3);
        for (row, number) in [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (5, 1), (8500, 6), (8501, 5)] {
            table.columns[1].cells[row] = table.texts.cell(&long(number));
        }
        write(file.path(), &table).unwrap();
        let mut reader = Reader::open(file.path()).unwrap();
        for &cell in &table.columns[1].cells {
            assert!(reader.advance().unwrap());
            assert!(reader.texts(reader.row()).unwrap().text(cell) == table.texts.text(cell));
        }
        assert!(reader.texts(&[]).unwrap().as_ref() == &Texts::default());
        assert!(Reader::open(file.path()).unwrap().into_table(|_| true).unwrap() == table);
    }

    #[test]
    fn a_file_holds_only_the_very_table_that_was_written() {
        let file = tempfile::NamedTempFile::new().unwrap();
        write(file.path(), &sample(9000)).unwrap();
        let (mut changed, mut renamed) = (sample(9000), sample(9000));
        changed.columns[0].cells[8999] += 1e-9;
        renamed.columns[1].header.name = "mode".into();
        let holds = |table: Table| Reader::open(file.path()).unwrap().holds(&table);
        assert_eq!(
            [sample(9000), sample(8999), sample(9001), changed, renamed].map(holds),
            [true, false, false, false, false]
        );
    }

    #[test]
    fn every_cut_and_every_changed_byte_is_noticed() {
        let file = tempfile::NamedTempFile::new().unwrap();
        write(file.path(), &sample(5)).unwrap();
        let whole = std::fs::read(file.path()).unwrap();
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 0x10;
            for bytes in [&whole[..at], &changed] {
                std::fs::write(file.path(), bytes).unwrap();
                assert!(Reader::open(file.path()).and_then(Reader::into_note).is_err(), "byte {at}");
            }
        }
    }
}
