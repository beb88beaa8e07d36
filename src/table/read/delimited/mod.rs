//! CSV and TSV, as programs write them and as people save them.

mod arrays;
mod cells;
mod layout;
mod marks;
mod numbers;
mod records;
mod widths;

use std::cell::OnceCell;
use std::mem;

use self::arrays::Arrays;
pub use self::cells::{CellRow, Cells};
use self::layout::TextLayout;
use self::marks::DecimalMarks;
use self::numbers::Parsed;
pub use self::numbers::times_ten_to;
use self::records::{Field, OpenQuote, Records};
use self::widths::{Misfit, Widths};
use super::limits::{check_lines, check_size};
use super::rates::EMPTY;
use super::{ColumnReader, ColumnRequest, EXACT_INTEGERS, Need, Opened};
use crate::table::error::{ContentError, excerpt};
use crate::table::units::Unit;
use crate::table::{Kind, Texts, decode_text, formula};

/// Delimited text whose layout is known.
pub struct TextTable {
    text: String,
    layout: TextLayout,
    widths: Widths,
    /// The name of the worksheet that it was made from, with a line for each row.
    sheet: Option<String>,
    arrays: Arrays,
    /// The position of the time, once the arrays are split.
    time: usize,
    /// Found when the first ambiguous number is met.
    marks: OnceCell<DecimalMarks>,
}

/// A column after the pass for numbers.
#[derive(Default)]
struct ScannedColumn {
    cells: Vec<f64>,
    texts: usize,
    missing: usize,
    /// Quoted cells in rows whose time is not quoted, which is how programs mark text.
    marked_as_text: usize,
    first_text: Option<(usize, String)>,
}

impl TextTable {
    /// `time` names the time column, if the user has.
    pub fn file(bytes: Vec<u8>, time: Option<&str>) -> Result<Self, ContentError> {
        check_lines(&bytes)?;
        let mut text = decode_text(bytes);
        // DOS tools end a file with Ctrl-Z.
        text.truncate(text.trim_end_matches('\u{1a}').len());
        if text.trim().is_empty() {
            return Err(ContentError::new("the file is empty"));
        }
        let is_binary = text.chars().take(4096).any(|character| character == '\0');
        let unknown = || {
            ContentError::new(
                "it is no CSV, TSV, xlsx, Parquet, MAT or MDF file; export it as one of these, with text in UTF-8",
            )
        };
        Self::new(text, &layout::DELIMITERS, None, time).map_err(|error| if is_binary { unknown() } else { error })
    }

    /// From a worksheet's rows, delimited by tabs.
    pub fn sheet(text: String, name: &str, time: Option<&str>) -> Result<Self, ContentError> {
        Self::new(text, b"\t", Some(name.to_owned()), time)
    }

    fn new(text: String, delimiters: &[u8], sheet: Option<String>, time: Option<&str>) -> Result<Self, ContentError> {
        let mut layout = layout::find(&text, delimiters, time)?;
        let widths =
            Widths::new(&mut layout.labels, layout.delimiter, Records::new(&text, layout.delimiter, layout.data));
        if layout.time >= widths.all {
            return Err(ContentError::new("no row has a cell in the time column; name another one"));
        }
        let is_text = |row: &[Field<'_>], at: usize| {
            sheet.is_none() && row[at].quoted && row.get(layout.time).is_some_and(|time| !time.quoted)
        };
        let arrays = Arrays::find(Records::new(&text, layout.delimiter, layout.data), layout.time, is_text);
        let time = arrays.shifted(layout.time);
        arrays.split_labels(&mut layout.labels);
        Ok(Self { widths, text, layout, sheet, arrays, time, marks: OnceCell::new() })
    }

    pub fn has_data(&self) -> bool {
        self.layout.has_data()
    }

    pub(super) fn opened(mut self) -> Opened {
        Opened { labels: mem::take(&mut self.layout.labels), body: Box::new(self) }
    }

    fn place_of(&self, offset: usize) -> String {
        let line = records::line_of(&self.text, offset);
        self.sheet.as_ref().map_or_else(|| format!("line {line}"), |sheet| format!("sheet `{sheet}`, row {line}"))
    }

    /// Calls `visit` with the byte at which each row of data starts, and its cells, one for each column at least.
    fn each_row<'a>(
        &'a self,
        mut visit: impl FnMut(usize, &[Field<'a>]) -> Result<(), ContentError>,
    ) -> Result<(), ContentError> {
        let unclosed =
            |quote: OpenQuote| ContentError::at(self.place_of(quote.0), "a quote is never closed; close or delete it");
        let data = || Records::new(&self.text, self.layout.delimiter, self.layout.data);
        let mut records = data();
        let mut fields = Vec::new();
        // A row of words may end the table, but not interrupt it.
        let mut footer = None;
        while let Some(start) = records.next(&mut fields).map_err(unclosed)? {
            let count = fields.len();
            fields.resize(count.max(self.widths.all), Field::default());
            if !fields[self.layout.time].raw.starts_with(|c: char| c.is_ascii_digit()) || fields[0].raw.starts_with('#')
            {
                if fields[0].is_comment() {
                    continue;
                }
                if self.is_footer(&fields) {
                    footer.get_or_insert(start);
                    continue;
                }
            }
            if let Some(footer) = footer {
                return Err(ContentError::at(
                    self.place_of(footer),
                    "this row has no time, yet data follows it; delete it",
                ));
            }
            // A worksheet's cells cannot slip into another column.
            if self.sheet.is_none() {
                self.widths
                    .check(&fields, count, data)
                    .map_err(|misfit| self.misfit(misfit, start, &fields[..count]))?;
            }
            self.arrays.split_cells(&mut fields);
            visit(start, &fields)?;
        }
        Ok(())
    }

    fn is_footer(&self, fields: &[Field<'_>]) -> bool {
        const SUMMARIES: [&str; 9] = ["total", "sum", "summe", "gesamt", "mean", "average", "mittelwert", "min", "max"];
        let is_word = |field: &Field<'_>| field.is_blank() || numbers::read(field.raw) == Parsed::Text;
        let is_summary =
            |field: &Field<'_>| SUMMARIES.contains(&field.raw.trim_end_matches(':').to_lowercase().as_str());
        let time = &fields[self.layout.time];
        is_word(time) && (is_summary(time) || is_summary(&fields[0]) || fields.iter().all(is_word))
    }

    fn misfit(&self, misfit: Misfit, start: usize, row: &[Field<'_>]) -> ContentError {
        const DECIMALS: &str = "if commas mark decimals, save the file with semicolons between the cells";
        let (header, cells, named) = (self.place_of(self.layout.header), row.len(), self.widths.named);
        let counts = format!("this row has {cells} cells, but {header} names {named} columns");
        let message = match misfit {
            Misfit::SplitNumber(at) => {
                let (before, after) = (excerpt(row[at - 1].raw), excerpt(row[at].raw));
                format!("`{before},{after}` could be one number or two cells; {DECIMALS}, and else quote the second")
            }
            Misfit::Count if cells < named => {
                format!("{counts}; give every row a cell in each, and quote a name that holds the delimiter")
            }
            Misfit::Count if self.layout.delimiter == b',' => {
                format!("{counts}; {DECIMALS}, and quote text with commas")
            }
            Misfit::Count => format!("{counts}; give every column a name and every row a cell in each"),
        };
        ContentError::at(self.place_of(start), message)
    }

    /// `Ok(None)` for text, and an error for a number that could be read in two ways.
    #[cold]
    fn parse_slowly(&self, cell: &str, wanted: &ColumnRequest<'_>, start: usize) -> Result<Option<f64>, ContentError> {
        if let Some(digits) = numbers::percentage(cell) {
            let Some(percent) = self.parse_slowly(digits, wanted, start)? else { return Ok(None) };
            let digits = if digits.parse() == Ok(percent) { digits.to_owned() } else { percent.to_string() };
            return Ok(match Unit::parse(wanted.unit.unwrap_or("1")) {
                unit if wanted.position == self.time || unit.is_none() => None,
                unit if unit == Unit::parse("%") => Some(percent),
                unit if unit == Unit::parse("1") => times_ten_to(&digits, -2).parse().ok(),
                _ => None,
            });
        }
        Ok(Some(match numbers::read(cell) {
            Parsed::Number(number) | Parsed::Decimal(number, _) => number,
            Parsed::Missing if cell.trim().is_empty() => EMPTY,
            Parsed::Missing => f64::NAN,
            Parsed::Text if wanted.position == self.time && wanted.unit == Some("s") => {
                return Ok(numbers::clock(cell));
            }
            Parsed::Text => return Ok(None),
            Parsed::Ambiguous { sign, decimal, grouped } => {
                let unclear =
                    |doubt| ContentError::at(self.place_of(start), format!("`{cell}` in `{}` {doubt}", wanted.name));
                self.marks().choose(sign, [decimal, grouped], wanted.position).map_err(unclear)?
            }
        }))
    }

    fn marks(&self) -> &DecimalMarks {
        self.marks.get_or_init(|| {
            let mut marks = DecimalMarks::new(self.layout.delimiter);
            if marks.may_vary(self.text.get(self.layout.data..).unwrap_or_default()) {
                // A faulty row is reported by the pass that reads the numbers.
                let _ = self.each_row(|_, fields| {
                    marks.add_row(fields);
                    Ok(())
                });
            }
            marks
        })
    }

    fn scan(&self, wanted: &[ColumnRequest<'_>]) -> Result<Vec<ScannedColumn>, ContentError> {
        let [feeds, returns] = ['\n', '\r'].map(|end| self.text[self.layout.header..].matches(end).count());
        let rows = feeds.max(returns);
        check_size(rows, wanted.len())?;
        let empty = |_| ScannedColumn { cells: Vec::with_capacity(rows), ..ScannedColumn::default() };
        let mut columns: Vec<ScannedColumn> = wanted.iter().map(empty).collect();
        self.each_row(|start, fields| {
            let marks_text = self.sheet.is_none() && !fields[self.time].quoted;
            for (wanted, column) in wanted.iter().zip(&mut columns).filter(|(wanted, _)| wanted.need != Need::Text) {
                let Field { raw, quoted } = fields[wanted.position];
                column.marked_as_text += usize::from(quoted && marks_text && !raw.contains(','));
                let number = match numbers::plain(raw) {
                    Some(number) => Some(number),
                    None => self.parse_slowly(raw, wanted, start)?,
                };
                match number {
                    Some(number) => column.missing += usize::from(number.is_nan()),
                    None => {
                        column.texts += 1;
                        column.first_text.get_or_insert_with(|| (start, excerpt(raw)));
                    }
                }
                column.cells.push(number.unwrap_or(f64::NAN));
            }
            Ok(())
        })?;
        Ok(columns)
    }

    /// What a scanned column turns out to be. 64-bit integers are a guess, which their second reading checks.
    fn kind(&self, wanted: &ColumnRequest<'_>, column: &ScannedColumn) -> Result<Kind, ContentError> {
        let numbers = column.cells.len() - column.texts - column.missing;
        let is_text = column.texts > numbers || column.marked_as_text == column.cells.len();
        if wanted.need == Need::Text || wanted.need == Need::AsWritten && is_text {
            return Ok(Kind::Text);
        }
        if let Some((start, cell)) = &column.first_text {
            let hint = if wanted.position == self.time {
                "give the time since the start as a number, or as h:mm:ss"
            } else {
                "correct it, and put any unit in the column's name, as in `speed [km/h]`"
            };
            return Err(ContentError::at(
                self.place_of(*start),
                format!("`{cell}` in `{}` is not a number; {hint}", wanted.name),
            ));
        }
        let is_long = column.cells.iter().all(|cell| cell.fract() == 0.0)
            && column.cells.iter().any(|cell| cell.abs() >= EXACT_INTEGERS);
        Ok(if is_long { Kind::Int64 } else { Kind::Real })
    }
}

impl ColumnReader for TextTable {
    fn columns(&self, wanted: &[ColumnRequest<'_>], texts: &mut Texts) -> Result<Vec<(Kind, Vec<f64>)>, ContentError> {
        let mut columns = Vec::new();
        for (wanted, scanned) in wanted.iter().zip(self.scan(wanted)?) {
            columns.push((self.kind(wanted, &scanned)?, scanned.cells));
        }
        if columns.iter().all(|(kind, _)| *kind == Kind::Real) {
            return Ok(columns);
        }
        // Text and long integers are rare, and take a second pass.
        let mut integers: Vec<Option<Vec<i128>>> = vec![Some(Vec::new()); columns.len()];
        columns.iter_mut().filter(|(kind, _)| *kind == Kind::Text).for_each(|(_, cells)| cells.clear());
        self.each_row(|_, fields| {
            for ((wanted, (kind, cells)), integers) in wanted.iter().zip(&mut columns).zip(&mut integers) {
                let field = fields[wanted.position];
                match kind {
                    Kind::Text => cells.push(texts.cell(formula::unguarded(&field.text()))),
                    Kind::Int64 => match (integers.as_mut(), field.raw.trim().parse()) {
                        (Some(integers), Ok(integer)) => integers.push(integer),
                        _ => *integers = None,
                    },
                    _ => {}
                }
            }
            Ok(())
        })?;
        let exact = |((kind, cells), integers): ((Kind, Vec<f64>), Option<Vec<i128>>)| match kind {
            Kind::Int64 => integers.and_then(|integers| long_integers(&integers)).unwrap_or((Kind::Real, cells)),
            _ => (kind, cells),
        };
        Ok(columns.into_iter().zip(integers).map(exact).collect())
    }

    fn place(&self, row: usize) -> String {
        let (mut rows, mut offset) = (0, 0);
        // The rows were read before, so this cannot fail.
        let _ = self.each_row(|start, _| {
            offset = if rows == row { start } else { offset };
            rows += 1;
            Ok(())
        });
        self.place_of(offset)
    }
}

fn long_integers(integers: &[i128]) -> Option<(Kind, Vec<f64>)> {
    let kind = if integers.iter().all(|&integer| i64::try_from(integer).is_ok()) {
        Kind::Int64
    } else if integers.iter().all(|&integer| u64::try_from(integer).is_ok()) {
        Kind::UInt64
    } else {
        return None;
    };
    Some((kind, integers.iter().map(|&integer| f64::from_bits(integer as u64)).collect()))
}
