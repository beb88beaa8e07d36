//! Finds the delimiter, the row of names and the first row of data, below whatever stands above them.

use super::numbers::{self, Parsed};
use super::records::{Field, Records, SPACES};
use crate::table::error::ContentError;
use crate::table::formula;
use crate::table::read::labels::{self, Label};
use crate::table::read::time;
use crate::table::units::Unit;

pub const DELIMITERS: [u8; 5] = [b',', b';', b'\t', b'|', SPACES];

/// How many rows may stand above the names, and how many of units and remarks below them.
const MAX_PREAMBLE: usize = 300;

pub struct TextLayout {
    pub delimiter: u8,
    pub labels: Vec<Label>,
    /// The position of the time column.
    pub time: usize,
    /// The bytes at which the names and the data start.
    pub header: usize,
    pub data: usize,
    /// Ranks layouts: whether data follows the names, and then how many columns there are.
    likelihood: (bool, usize),
}

impl TextLayout {
    pub fn has_data(&self) -> bool {
        self.likelihood.0
    }
}

/// `named` is the time column, if the user has named it.
pub fn find(text: &str, delimiters: &[u8], named: Option<&str>) -> Result<TextLayout, ContentError> {
    let mut best: Option<TextLayout> = None;
    for &delimiter in delimiters {
        // Names may hold spaces, so those delimit only where nothing else does. One that is absent gives one column.
        let is_due = match best.as_ref().map(|best| best.likelihood) {
            Some((_, 2..)) if delimiter == SPACES => false,
            Some((true, _)) => memchr::memchr(delimiter, text.as_bytes()).is_some() || delimiter == SPACES,
            _ => true,
        };
        if is_due {
            best = more_likely(best, with_delimiter(text, delimiter, named));
        }
    }
    best.ok_or_else(|| {
        let first_rows = delimiters.iter().filter(|&&delimiter| delimiter != SPACES).map(|&delimiter| {
            let mut fields = Vec::new();
            Records::new(text, delimiter, 0).next(&mut fields).ok();
            labels_of(&fields, delimiter)
        });
        time::missing(&first_rows.max_by_key(Vec::len).unwrap_or_default(), named)
    })
}

fn more_likely(best: Option<TextLayout>, next: Option<TextLayout>) -> Option<TextLayout> {
    best.into_iter().chain(next).reduce(|best, next| if next.likelihood > best.likelihood { next } else { best })
}

fn with_delimiter(text: &str, delimiter: u8, named: Option<&str>) -> Option<TextLayout> {
    let mut records = Records::new(text, delimiter, 0);
    let mut fields = Vec::new();
    let mut best = None;
    for _ in 0..MAX_PREAMBLE {
        let header = match records.next(&mut fields) {
            Ok(Some(start)) => start,
            Ok(None) => break,
            // A title may have a stray quote.
            Err(quote) => {
                records.offset = quote.0 + 1;
                continue;
            }
        };
        if fields.iter().take(2).all(is_value) {
            continue;
        }
        best = more_likely(
            best,
            layout_with_names(text, delimiter, header, records.offset, labels_of(&fields, delimiter), named),
        );
        if best.as_ref().is_some_and(TextLayout::has_data) {
            break;
        }
    }
    best
}

fn labels_of(fields: &[Field<'_>], delimiter: u8) -> Vec<Label> {
    let mut titles: Vec<String> = Vec::with_capacity(fields.len());
    let mut rest = fields;
    while !rest.is_empty() {
        let text;
        (text, rest) = first_title(rest, delimiter);
        match titles.last_mut() {
            Some(last) if delimiter == SPACES && text.starts_with(['[', '(']) => last.extend([" ", &text]),
            // NumPy writes its names as a comment.
            None if delimiter == SPACES && text == "#" => {}
            None => titles.push(formula::unguarded(text.trim_start_matches('#')).to_owned()),
            Some(_) => titles.push(formula::unguarded(&text).to_owned()),
        }
    }
    titles.iter().map(|title| Label::parse(title)).collect()
}

/// The first title, and the cells after it. Some tools leave the commas in `x[1,2]` and `der(w,1)` unquoted.
fn first_title<'a, 'f>(fields: &'a [Field<'f>], delimiter: u8) -> (String, &'a [Field<'f>]) {
    const MOST_PARTS: usize = 16;
    let mut title = String::new();
    for (at, field) in fields.iter().enumerate().take(MOST_PARTS).take_while(|(_, it)| delimiter == b',' && !it.quoted)
    {
        title.push_str(field.raw);
        if !labels::is_unfinished(&title) {
            return (title, &fields[at + 1..]);
        }
        title.push(',');
    }
    (fields[0].text().into_owned(), &fields[1..])
}

fn is_value(field: &Field<'_>) -> bool {
    !matches!(numbers::read(field.raw), Parsed::Text | Parsed::Missing) || numbers::clock(field.raw).is_some()
}

/// The layout if `labels` are the names, which they can be only with a time among them.
fn layout_with_names(
    text: &str,
    delimiter: u8,
    header: usize,
    mut data: usize,
    mut labels: Vec<Label>,
    named: Option<&str>,
) -> Option<TextLayout> {
    let mut position = time::candidate(&labels, named)?.position;
    let mut records = Records::new(text, delimiter, data);
    let mut fields = Vec::new();
    let mut has_data = false;
    for _ in 0..MAX_PREAMBLE {
        let Ok(Some(_)) = records.next(&mut fields) else { break };
        let is_remark = fields[0].is_comment();
        if !is_remark && fields.iter().any(is_value) && fields.iter().any(|field| numbers::is_date(field.raw)) {
            labels.iter_mut().zip(&fields).for_each(|(label, field)| label.holds_dates = numbers::is_date(field.raw));
            position = time::candidate(&labels, named)?.position;
        }
        has_data = !is_remark && fields.get(position).is_some_and(is_value);
        if has_data {
            break;
        }
        let in_time_units = fields.get(position).is_some_and(|field| time::seconds_in(unit_in(field)).is_some());
        if !in_time_units
            && fields.len() >= labels.len()
            && time::candidate(&labels_of(&fields, delimiter), named).is_some()
        {
            // That row could be the names too, and is nearer to the data.
            return None;
        }
        if are_units(&fields) {
            // A dash means that no unit is given.
            for (label, unit) in labels.iter_mut().zip(fields.iter().map(unit_in)).filter(|(_, unit)| *unit != "-") {
                label.unit = label.unit.take().or((!unit.is_empty()).then(|| unit.to_owned()));
            }
        } else if !is_remark && fields.iter().any(is_value) {
            break;
        }
        data = records.offset;
    }
    let time = time::candidate(&labels, named)?.position;
    for (label, field) in labels.iter_mut().zip(&fields) {
        label.holds_percentages = numbers::percentage(field.raw).is_some();
    }
    // `Time,12:30:00` among the details of an export is followed by data too, but names far too few columns.
    let has_data = has_data && fields.iter().rposition(|field| !field.is_blank()) < Some(2 * labels.len());
    Some(TextLayout { delimiter, time, header, data, likelihood: (has_data, labels.len()), labels })
}

fn unit_in<'a>(field: &Field<'a>) -> &'a str {
    labels::unit_cell(field.raw.trim_start_matches('#').trim())
}

/// A row without numbers, and with a unit or brackets in some cell.
fn are_units(fields: &[Field<'_>]) -> bool {
    let has_number = fields.iter().any(|field| is_value(field) && field.raw != "1");
    let is_known = |unit: &str| unit != "1" && Unit::parse(unit).is_some() || time::seconds_in(unit).is_some();
    !has_number && fields.iter().any(|field| field.raw.starts_with(['[', '(']) || is_known(unit_in(field)))
}
