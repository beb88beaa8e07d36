//! Arrays in one cell, as fmusim writes them: a column `y` of cells like `0.5 1.5` becomes `y[1]` and `y[2]`.

use std::mem;

use super::numbers::{self, Parsed};
use super::records::{Field, Records};
use crate::table::read::labels::Label;

const MAX_ELEMENTS: usize = 100_000;

/// The position and the length of each array, in the columns' order.
#[derive(Default)]
pub struct Arrays(Vec<(usize, usize)>);

impl Arrays {
    /// The columns that have the same count of numbers in every cell that is filled. `1 234` alone is one number.
    /// `is_text` says whether a row marks the cell at a position as text.
    pub fn find(mut rows: Records<'_>, time: usize, is_text: impl Fn(&[Field<'_>], usize) -> bool) -> Self {
        let length = |cell: &Field<'_>| {
            let mut elements = cell.raw.split_ascii_whitespace();
            elements.try_fold(0, |count, element| (numbers::read(element) != Parsed::Text).then_some(count + 1))
        };
        let mut fields = Vec::new();
        let _ = rows.next(&mut fields);
        let first = fields
            .iter()
            .enumerate()
            .filter(|(at, cell)| *at != time && cell.raw.contains(' ') && !is_text(&fields, *at));
        let mut found: Vec<(usize, usize, bool)> =
            first.filter_map(|(at, cell)| Some((at, length(cell)?, false))).collect();
        found.retain(|(_, length, _)| (2..=MAX_ELEMENTS).contains(length));
        while !found.is_empty() {
            let is_data =
                !fields[0].is_comment() && fields.get(time).is_some_and(|time| numbers::read(time.raw) != Parsed::Text);
            found.retain_mut(|(at, elements, is_certain)| {
                let Some(cell) = fields.get(*at).filter(|cell| is_data && !cell.is_blank()) else { return true };
                *is_certain = *is_certain || numbers::read(cell.raw) == Parsed::Text;
                length(cell) == Some(*elements)
            });
            let Ok(Some(_)) = rows.next(&mut fields) else { break };
        }
        Self(found.into_iter().filter(|(.., is_certain)| *is_certain).map(|(at, length, _)| (at, length)).collect())
    }

    /// Puts a label for each element in the place of each array's.
    pub fn split_labels(&self, labels: &mut Vec<Label>) {
        self.split(labels, |array, length, elements| {
            let element = |index| Label::plain(format!("{}[{index}]", array.name), array.unit.clone());
            elements.extend((1..=length).map(element));
        });
    }

    /// The same for the cells of a row.
    #[inline]
    pub fn split_cells(&self, cells: &mut Vec<Field<'_>>) {
        self.split(cells, |array, length, elements| {
            let texts = array.raw.split_ascii_whitespace().chain(std::iter::repeat(""));
            elements.extend(texts.take(length).map(|raw| Field { raw, quoted: false }));
        });
    }

    #[inline]
    fn split<T>(&self, items: &mut Vec<T>, add_elements: impl Fn(T, usize, &mut Vec<T>)) {
        if self.0.is_empty() {
            return;
        }
        let mut arrays = self.0.iter().peekable();
        for (position, item) in mem::take(items).into_iter().enumerate() {
            match arrays.next_if(|(at, _)| *at == position) {
                Some(&(_, length)) => add_elements(item, length, items),
                None => items.push(item),
            }
        }
    }

    /// Where the column at `position` in the file stands among the split ones.
    pub fn shifted(&self, position: usize) -> usize {
        position + self.0.iter().filter(|(at, _)| *at < position).map(|(_, length)| length - 1).sum::<usize>()
    }
}
