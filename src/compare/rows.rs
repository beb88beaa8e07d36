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
        first != second || is_wide() && rows[0][self.positions[0]].to_bits() != rows[1][self.positions[1]].to_bits()
    }
}

pub struct SideBySide {
    readers: [Reader; 2],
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
        Ok((Self { readers }, shared))
    }

    /// The rows of the next time that both tables have. Times are rounded once, so they are equal or far apart.
    pub fn advance(&mut self) -> Result<Option<[&[f64]; 2]>, NativeError> {
        let [first, second] = &mut self.readers;
        let mut more = first.advance()? && second.advance()?;
        while more && first.row()[0] != second.row()[0] {
            more = if first.row()[0] < second.row()[0] { first.advance()? } else { second.advance()? };
        }
        Ok(more.then(|| [first.row(), second.row()]))
    }
}
