//! Two runs' tables, read side by side in constant memory.

use std::collections::HashMap;

use crate::campaign::Outcome;
use crate::table::Kind;
use crate::table::native::{NativeError, Reader};

/// A column that both tables have.
pub struct Shared {
    pub name: String,
    pub positions: [usize; 2],
    pub kinds: [Kind; 2],
}

impl Shared {
    #[inline(always)]
    pub fn numbers(&self, rows: [&[f64]; 2]) -> [f64; 2] {
        [self.kinds[0].number(rows[0][self.positions[0]]), self.kinds[1].number(rows[1][self.positions[1]])]
    }

    /// Large integers can differ though they round to one number.
    #[inline(always)]
    pub fn differs(&self, rows: [&[f64]; 2]) -> bool {
        let [first, second] = self.numbers(rows);
        let is_wide = || self.kinds[0] == self.kinds[1] && matches!(self.kinds[0], Kind::Int64 | Kind::UInt64);
        first != second && !(first.is_nan() && second.is_nan())
            || is_wide() && rows[0][self.positions[0]].to_bits() != rows[1][self.positions[1]].to_bits()
    }
}

pub struct SideBySide {
    readers: [Reader; 2],
    /// A simulator's tables may have hardly a time in common, so the second is read at the times of the first.
    resampled: Option<Resampled>,
}

impl SideBySide {
    /// With the columns that both have and that are `wanted`.
    pub fn open(outcomes: [&Outcome; 2], wanted: impl Fn(&str) -> bool) -> Result<(Self, Vec<Shared>), NativeError> {
        let readers = [outcomes[0].reader()?, outcomes[1].reader()?];
        let in_second: HashMap<&str, (usize, Kind)> = (readers[1].headers().iter().enumerate())
            .map(|(position, header)| (header.name.as_str(), (position, header.kind)))
            .collect();
        let in_first = readers[0].headers().iter().enumerate().skip(1).filter(|(_, header)| wanted(&header.name));
        let shared = in_first.filter_map(|(first, header)| {
            let &(second, kind) = in_second.get(header.name.as_str())?;
            Some(Shared { name: header.name.clone(), positions: [first, second], kinds: [header.kind, kind] })
        });
        let shared = shared.collect();
        let resampled = outcomes[1].run.invocation.as_ref().map(|_| Resampled::default());
        Ok((Self { readers, resampled }, shared))
    }

    /// The rows of the next time that both tables have. Times are rounded once, so they are equal or far apart.
    pub fn advance(&mut self) -> Result<Option<[&[f64]; 2]>, NativeError> {
        let [first, second] = &mut self.readers;
        if let Some(resampled) = &mut self.resampled {
            let more = first.advance()? && resampled.go_to(first.row()[0], second)?;
            return Ok(more.then(|| [first.row(), &resampled.row]));
        }
        let mut more = first.advance()? && second.advance()?;
        while more && first.row()[0] != second.row()[0] {
            more = if first.row()[0] < second.row()[0] { first.advance()? } else { second.advance()? };
        }
        Ok(more.then(|| [first.row(), second.row()]))
    }
}

#[derive(Default)]
struct Resampled {
    row: Vec<f64>,
    /// The last row that has been passed, and the one after it unless the table has ended.
    around: [Vec<f64>; 2],
}

impl Resampled {
    /// Tells whether the table goes as far. Each call passes only one of the rows at `time`, so that two tables' rows
    /// before and after an event meet each other.
    fn go_to(&mut self, time: f64, reader: &mut Reader) -> Result<bool, NativeError> {
        let [passed, next] = &mut self.around;
        let mut read = |row: &mut Vec<f64>| {
            reader.advance().map(|more| *row = if more { reader.row().to_vec() } else { Vec::new() })
        };
        if passed.is_empty() {
            read(next)?;
        }
        while next.first().is_some_and(|next| *next <= time || passed.is_empty()) {
            std::mem::swap(passed, next);
            read(next)?;
            if passed[0] == time {
                break;
            }
        }
        self.row.clone_from(passed);
        let Some(since) = passed.first().map(|passed| time - passed).filter(|since| *since > 0.0) else {
            return Ok(!passed.is_empty());
        };
        let cells = self.row.iter_mut().zip(&*next).zip(reader.headers()).filter(|(_, it)| it.kind == Kind::Real);
        cells.for_each(|((cell, later), _)| *cell += (later - *cell) * since / (next[0] - passed[0]));
        Ok(!next.is_empty())
    }
}
