//! Holds a row's cells against the names above them, so that no column gets its neighbour's numbers.

use std::cell::OnceCell;

use super::numbers::{self, Parsed};
use super::records::{Field, Records, SPACES};
use crate::table::read::labels::{Label, is_remark_title};

pub struct Widths {
    delimiter: u8,
    /// The number of columns, and that up to the last one with a name.
    pub all: usize,
    pub named: usize,
    /// The columns that are not meant for numbers, in a file whose commas could also mark decimals.
    wordy: Vec<usize>,
    /// Found when the first short row is met.
    may_be_short: OnceCell<bool>,
}

/// Why a row's cells cannot be told apart.
pub enum Misfit {
    Count,
    /// The cells before and at this position may be one number with a comma.
    SplitNumber(usize),
}

impl Widths {
    /// Drops the last `labels` if they are no names: a remark, or a note such as `nrows=2`, with no cell in any row.
    pub fn new(labels: &mut Vec<Label>, delimiter: u8, data: Records<'_>) -> Self {
        let is_note = |label: &&Label| label.title.contains('=') || is_remark_title(&label.title);
        let names = labels.len() - labels.iter().skip(1).rev().take_while(is_note).count();
        if names < labels.len() {
            let mut longest = names;
            each_row(data, |row| longest = longest.max(row.len()));
            labels.truncate(longest);
        }
        let named = labels.iter().rposition(|label| !label.title.is_empty()).map_or(0, |last| last + 1);
        let is_wordy = |&at: &usize| delimiter == b',' && (at >= named || is_remark_title(&labels[at].title));
        let wordy = (1..labels.len()).filter(is_wordy).collect();
        Self { delimiter, all: labels.len(), named, wordy, may_be_short: OnceCell::new() }
    }

    /// `row` had `count` cells before it was filled up with blank ones. `data` are all rows.
    #[inline]
    pub fn check<'a>(&self, row: &[Field<'_>], count: usize, data: impl FnOnce() -> Records<'a>) -> Result<(), Misfit> {
        let is_short = match self.delimiter {
            // An empty cell between spaces cannot be seen.
            SPACES => row[self.all - 1].is_blank(),
            _ => count < self.named && !self.may_be_short.get_or_init(|| self.is_last_optional(data())),
        };
        if is_short || !row[self.all..].iter().all(Field::is_blank) {
            return Err(Misfit::Count);
        }
        let is_split =
            |&&at: &&usize| !row[at - 1].quoted && !row[at].quoted && numbers::may_be_one(row[at - 1].raw, row[at].raw);
        self.wordy.iter().find(is_split).map_or(Ok(()), |&at| Err(Misfit::SplitNumber(at)))
    }

    /// Whether rows leave out the last column because it is empty: it is text, or it has a slower rate. Otherwise a
    /// short row may lack any of its cells, and a header that is longer than every row may have a name too many.
    fn is_last_optional(&self, data: Records<'_>) -> bool {
        let (mut rows, mut full, mut filled) = (0, 0, 0);
        each_row(data, |row| {
            let last = row.get(self.named - 1);
            rows += 1;
            full += usize::from(last.is_some());
            filled += usize::from(last.is_some_and(|cell| !cell.is_blank() && numbers::read(cell.raw) != Parsed::Text));
        });
        full > 0 && (filled == 0 || filled >= 2 && rows - filled >= 2 && 3 * filled <= 2 * rows)
    }
}

/// A faulty row ends this, and is reported by the pass that reads the numbers.
fn each_row(mut data: Records<'_>, mut visit: impl FnMut(&[Field<'_>])) {
    let mut row = Vec::new();
    while let Ok(Some(_)) = data.next(&mut row) {
        if !row[0].is_comment() {
            visit(&row);
        }
    }
}
