//! Settles whether `1,234` and `1.234` are decimals, by the other numbers of the file.

use super::numbers::{self, Parsed};
use super::records::Field;

/// The decimal marks that numbers show beyond doubt.
#[derive(Clone, Copy, Default)]
struct Seen {
    point: bool,
    comma: bool,
}

pub struct DecimalMarks {
    delimiter: u8,
    file: Seen,
    columns: Vec<Seen>,
}

impl DecimalMarks {
    pub fn new(delimiter: u8) -> Self {
        Self { delimiter, file: Seen::default(), columns: Vec::new() }
    }

    /// Whether the rows need to be seen. Where no number can hold a comma, a point is a decimal point.
    pub fn may_vary(&self, data: &str) -> bool {
        self.delimiter == b';' || data.contains(if self.delimiter == b',' { '"' } else { ',' })
    }

    pub fn add_row(&mut self, fields: &[Field<'_>]) {
        self.columns.resize(self.columns.len().max(fields.len()), Seen::default());
        for (field, seen) in fields.iter().zip(&mut self.columns) {
            let may_be_new = !seen.point && field.raw.contains('.') || !seen.comma && field.raw.contains(',');
            if may_be_new && let Parsed::Decimal(_, mark) = numbers::read(field.raw) {
                seen.add(mark);
                self.file.add(mark);
            }
        }
    }

    /// The reading that is meant. The error goes on from the cell's name.
    pub fn choose(&self, sign: char, [decimal, grouped]: [f64; 2], position: usize) -> Result<f64, String> {
        let remedy = "save the file without a sign between thousands, and with another number of decimals than three";
        let meant = self.is_decimal(sign, position).map(|is_decimal| if is_decimal { decimal } else { grouped });
        meant.ok_or_else(|| format!("could be {decimal} or {grouped}; {remedy}"))
    }

    /// Goes by the column's numbers, then by the file's, then by the delimiter. `None` if that leaves doubt.
    fn is_decimal(&self, sign: char, position: usize) -> Option<bool> {
        let column = self.columns.get(position).copied().unwrap_or_default();
        if column.point && column.comma {
            return None;
        }
        // Semicolons are what spreadsheets use where the comma marks decimals.
        let customary = if self.delimiter == b';' { ',' } else { '.' };
        column.only().or(self.file.only()).map(|mark| mark == sign).or((sign == customary).then_some(true))
    }
}

impl Seen {
    fn add(&mut self, mark: char) {
        *(if mark == '.' { &mut self.point } else { &mut self.comma }) = true;
    }

    fn only(self) -> Option<char> {
        (self.point != self.comma).then_some(if self.point { '.' } else { ',' })
    }
}
