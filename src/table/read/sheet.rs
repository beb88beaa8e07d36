//! xlsx workbooks. A worksheet becomes delimited text, so that titles, units and gaps are treated as in CSV.

use std::fmt::{Display, Write};
use std::io::{self, Cursor, Read};
use std::iter;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::Opened;
use super::delimited::{TextTable, times_ten_to};
use super::limits::MAX_BYTES;
use crate::table::error::ContentError;
use crate::words;

/// Excel's own limits.
const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: u32 = 1 << 14;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// Opens the one visible sheet that holds a table over time.
pub(super) fn open(bytes: &[u8], time: Option<&str>) -> Result<Opened, ContentError> {
    let (mut workbook, names) = visible_sheets(bytes)?;
    let (mut tables, mut others) = (Vec::new(), Vec::new());
    for name in &names {
        let text = as_text(&mut workbook, name, expansion_limit(bytes))?;
        let length = text.len();
        match TextTable::sheet(text, name, time) {
            Ok(table) if table.has_data() => tables.push((name, table)),
            other => others.push((length, other)),
        }
    }
    if tables.len() > 1 {
        let names = words::list(tables.iter().map(|(name, _)| format!("`{name}`")));
        return Err(ContentError::new(format!(
            "the sheets {names} each hold a table; hide the others, or save the one that you mean as a file of its own"
        )));
    }
    // If no sheet holds a table, the largest sheet's error is reported.
    let largest = others.into_iter().max_by_key(|(length, _)| *length).map(|(_, sheet)| sheet);
    let sheet = tables.pop().map(|(_, table)| Ok(table)).or(largest);
    sheet
        .unwrap_or_else(|| Err(ContentError::new("the workbook has no visible sheet; unhide one")))
        .map(TextTable::opened)
}

/// The one visible sheet that is not empty, delimited by tabs.
pub(super) fn only_text(bytes: &[u8]) -> Result<String, ContentError> {
    let (mut workbook, names) = visible_sheets(bytes)?;
    let texts = names.iter().map(|name| as_text(&mut workbook, name, expansion_limit(bytes)));
    let mut filled: Vec<String> = texts.collect::<Result<_, _>>()?;
    filled.retain(|text| !text.is_empty());
    match filled.len() {
        0 | 1 => Ok(filled.concat()),
        _ => Err(ContentError::new("several sheets have cells; hide the others, or save one as a file of its own")),
    }
}

fn visible_sheets(bytes: &[u8]) -> Result<(Workbook<'_>, Vec<String>), ContentError> {
    check_expansion(bytes)?;
    let workbook = Workbook::new(Cursor::new(bytes)).map_err(damaged)?;
    let sheets = workbook.sheets_metadata().iter();
    let visible = sheets.filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible);
    let names = visible.map(|sheet| sheet.name.clone()).collect();
    Ok((workbook, names))
}

fn damaged(cause: impl Display) -> ContentError {
    ContentError::new(format!("it is no xlsx workbook, or a damaged one ({cause}); save it again as .xlsx or CSV"))
}

fn too_large() -> ContentError {
    ContentError::new("the workbook expands beyond the limit of 200 times its size, or 4 GiB; save the table as CSV")
}

/// A small workbook may always reach 16 MiB.
fn expansion_limit(bytes: &[u8]) -> u64 {
    (200 * bytes.len() as u64).clamp(16 << 20, MAX_BYTES)
}

/// Counts the bytes that really come out, since an archive may declare any size.
fn check_expansion(bytes: &[u8]) -> Result<(), ContentError> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut allowed = expansion_limit(bytes);
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(damaged)?;
        if entry.size() > allowed {
            return Err(too_large());
        }
        let expanded = io::copy(&mut entry.take(allowed + 1), &mut io::sink()).map_err(damaged)?;
        allowed = allowed.checked_sub(expanded).ok_or_else(too_large)?;
    }
    Ok(())
}

/// A line for each row and a tab between cells.
fn as_text(workbook: &mut Workbook<'_>, sheet: &str, limit: u64) -> Result<String, ContentError> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    let mut text = String::new();
    let mut last = None;
    let codes = cells.styles().iter().map(|style| Some(&style.number_format.as_ref()?.format_code));
    let percentages: Vec<bool> = codes.map(|code| code.is_some_and(|code| shows_percentage(code))).collect();
    while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(damaged)? {
        let (row, column) = cell.get_position();
        if matches!(cell.get_value(), DataRef::Empty) {
            continue;
        }
        if Some((row, column)) <= last || row >= MAX_ROWS || column >= MAX_COLUMNS {
            return Err(damaged("its cells are out of order"));
        }
        let (last_row, last_column) = last.replace((row, column)).unwrap_or_default();
        text.extend(iter::repeat_n('\n', (row - last_row) as usize));
        text.extend(iter::repeat_n('\t', (column - if row == last_row { last_column } else { 0 }) as usize));
        write_cell(&mut text, cell.get_value(), percentages.get(style) == Some(&true)).map_err(damaged)?;
        if text.len() as u64 > limit {
            return Err(too_large());
        }
    }
    Ok(text)
}

/// Whether a number format shows 0.8 as 80%. A sign in quotes or behind a backslash is only text.
fn shows_percentage(format: &str) -> bool {
    format.replace("\\\"", "").replace("\\%", "").replace("_%", "").split('"').step_by(2).any(|code| code.contains('%'))
}

fn write_cell(text: &mut String, value: &DataRef<'_>, is_percentage: bool) -> std::fmt::Result {
    let mut quoted = |words: &str| write!(text, "\"{}\"", words.replace('"', "\"\"").replace(['\n', '\r'], " "));
    match value {
        DataRef::String(words) | DataRef::DateTimeIso(words) | DataRef::DurationIso(words) => quoted(words),
        DataRef::SharedString(words) => quoted(words),
        DataRef::Int(integer) if is_percentage => write!(text, "{integer}e2%"),
        DataRef::Float(number) if is_percentage => write!(text, "{}%", times_ten_to(&format!("{number:e}"), 2)),
        DataRef::Int(integer) => write!(text, "{integer}"),
        DataRef::Float(number) if number.fract() == 0.0 && number.abs() < 1e15 => write!(text, "{number}"),
        // With an exponent, the point in 1.234 cannot be read as a thousands separator.
        DataRef::Float(number) => write!(text, "{number:e}"),
        DataRef::Bool(truth) => write!(text, "{truth}"),
        DataRef::DateTime(time) if time.as_f64() >= 0.0 && (time.is_duration() || time.as_f64() < 1.0) => {
            let micros = (time.as_f64() * 86400e6).round() as u64;
            let seconds = micros / 1_000_000;
            write!(text, "{}:{:02}:{:02}.{:06}", seconds / 3600, seconds / 60 % 60, seconds % 60, micros % 1_000_000)
        }
        DataRef::DateTime(date) => {
            let (year, month, day, hour, minute, second, milli) = date.to_ymd_hms_milli();
            write!(text, "{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}")
        }
        DataRef::Error(error) => write!(text, "{error}"),
        DataRef::Empty => Ok(()),
    }
}
