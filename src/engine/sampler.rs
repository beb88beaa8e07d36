//! The scenario's table at the times of the rows, read as the run goes.

use std::path::{Path, PathBuf};

use super::layout::Layout;
use super::{EngineError, Run};
use crate::table::native::Reader;
use crate::table::{Kind, Texts};
use crate::workflow::time::TABLE_SLACK;

pub(super) struct Sampler {
    /// At the first row that is later than the time last asked for.
    reader: Reader,
    has_later: bool,
    /// The last row that is not.
    earlier: Vec<f64>,
    /// For each column: its kind in the table, its kind in the row, and whether it is held.
    columns: Vec<(Kind, Kind, bool)>,
    held_shift: usize,
    slack: f64,
    /// The file and its first time, if it is played again whenever it ends.
    repeated: Option<(PathBuf, f64)>,
    passes: f64,
    /// From the table's times to the run's.
    shift: f64,
}

impl Sampler {
    pub fn open(run: &Run, layout: &Layout, path: Option<&Path>) -> Result<Option<Self>, EngineError> {
        let Some(imposed) = &run.inputs else { return Ok(None) };
        let missing = || EngineError::Missing("the scenario's table".into());
        let path = path.ok_or_else(missing)?;
        let mut reader = Reader::open(path)?;
        if !reader.advance()? || reader.headers().len() != 1 + imposed.columns.len() {
            return Err(missing());
        }
        let kinds = reader.headers()[1..].iter().zip(&imposed.columns);
        Ok(Some(Self {
            columns: kinds.map(|(stored, (header, held))| (stored.kind, header.kind, *held)).collect(),
            earlier: reader.row().to_vec(),
            repeated: imposed.repeats.then(|| (path.to_owned(), reader.row()[0])),
            passes: 0.0,
            shift: 0.0,
            reader,
            has_later: true,
            held_shift: layout.held_shift,
            slack: TABLE_SLACK * run.grid.length(1),
        }))
    }

    /// Fills the scenario's cells for the row's time, which must not go back.
    #[inline]
    pub fn sample(&mut self, row: &mut [f64], texts: &mut Texts) -> Result<(), EngineError> {
        let time = row[0];
        while self.has_later && self.reader.row()[0] + self.shift <= time + self.slack {
            self.earlier.copy_from_slice(self.reader.row());
            self.has_later = self.reader.advance()? || self.rewind()?;
        }
        // In the table's own time. After a new start, its first row has been taken at once.
        let time = time - self.shift;
        let (earlier, later) = (&self.earlier, self.reader.row());
        let is_between = self.has_later && time - earlier[0] > self.slack;
        for (cell, &(stored, kind, held)) in (1..).zip(&self.columns) {
            let from = stored.number(earlier[cell]);
            let last = if stored == kind { earlier[cell] } else { from };
            if kind == Kind::Text && row[cell] != last {
                self.reader.copy_text(last, texts)?;
            }
            row[cell + self.held_shift] = last;
            row[cell] = if is_between && !held {
                (stored.number(later[cell]) - from) / (later[0] - earlier[0]) * (time - earlier[0]) + from
            } else {
                last
            };
        }
        Ok(())
    }

    /// Goes to the first row again, which then has the time of the last. Tells whether the table repeats.
    #[cold]
    fn rewind(&mut self) -> Result<bool, EngineError> {
        let Some((path, first)) = self.repeated.as_ref().filter(|(_, first)| self.earlier[0] > *first) else {
            return Ok(false);
        };
        self.reader = Reader::open(path)?;
        self.passes += 1.0;
        self.shift = self.passes * (self.earlier[0] - first);
        let has_row = self.reader.advance()?;
        self.earlier.copy_from_slice(self.reader.row());
        Ok(has_row)
    }
}
