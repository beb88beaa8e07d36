//! Reads a file of parameters: YAML, SSV, or a table of names, values and units.

use std::path::Path;

use itertools::Itertools;

use super::Measure;
use super::load::read_text;
use super::ssv::{Units, quantity_of};
use super::yaml::{self, Content, Node};
use crate::fmu::{Value, xml};
use crate::os::paths::has_extension;
use crate::table::units::Unit;
use crate::table::{CellRow, Cells, TableError, folded};

/// The titles of a table's columns, folded.
const NAME: [&str; 4] = ["name", "parameter", "variable", "nom"];
const VALUE: [&str; 3] = ["value", "wert", "valeur"];
const UNIT: [&str; 4] = ["unit", "units", "einheit", "unité"];

pub struct Entry {
    pub name: String,
    /// `None` unsets an earlier value.
    pub value: Option<Value>,
    /// A table's cell as it is written, for a variable that takes text.
    pub text: Option<String>,
    pub measure: Measure,
    pub line: usize,
}

/// Fails with the file, the line, the cause and the remedy.
pub fn read(path: &Path) -> Result<Vec<Entry>, String> {
    let at_line = |(line, cause): (usize, String)| format!("{}, line {line}: {cause}", path.display());
    let text = || read_text(path).map_err(|cause| format!("{}: {cause}", path.display()));
    let entries = if has_extension(path, &["yaml", "yml", "json"]) {
        let root = yaml::parse(&text()?)
            .map_err(|problem| at_line((problem.place.map_or(1, |at| at.line), problem.message)))?;
        from_yaml(&root, "").map_err(at_line)?
    } else if has_extension(path, &["ssv", "xml"]) {
        from_ssv(&text()?).map_err(at_line)?
    } else {
        Cells::read(path).and_then(|cells| from_table(&cells)).map_err(|error| error.to_string())?
    };
    if entries.is_empty() {
        return Err(format!("{}: it sets no parameter; give a name and a value in each line", path.display()));
    }
    match entries.iter().duplicates_by(|entry| &entry.name).next() {
        Some(Entry { name, line, .. }) => Err(at_line((*line, format!("`{name}` is given twice; delete one")))),
        None => Ok(entries),
    }
}

type Read = Result<Vec<Entry>, (usize, String)>;

/// Nested mappings are names with dots.
fn from_yaml(node: &Node, prefix: &str) -> Read {
    let Content::Map(entries) = &node.content else {
        return Err((node.place.line, "it is no mapping; write one `name: value` a line".into()));
    };
    let read = |yaml::Entry { key, key_place, value }: &yaml::Entry| {
        let (name, line) = (format!("{prefix}{key}"), key_place.line);
        if matches!(value.content, Content::Map(_)) {
            return from_yaml(value, &format!("{name}."));
        }
        let json = serde::Deserialize::deserialize(value).unwrap_or_default();
        let value = Value::from_json(&json).map_err(|cause| (line, format!("cannot set `{name}`: {cause}")))?;
        Ok(vec![Entry { name, value, text: None, measure: Measure::default(), line }])
    };
    entries.iter().map(read).flatten_ok().collect()
}

fn from_ssv(text: &str) -> Read {
    let document = xml::parse(text).map_err(|error| (1, format!("{error}; export it again")))?;
    let (set, units) = (document.root_element(), Units::of(document.root_element()));
    let (mut line, mut counted) = (1, 0);
    let read = |node: roxmltree::Node| {
        (line, counted) = (line + text[counted..node.range().start].matches('\n').count(), node.range().start);
        let (name, (value, measure)) =
            (node.attribute("name").unwrap_or_default().to_owned(), quantity_of(node, &units));
        let value = value.map_err(|cause| (line, format!("cannot set `{name}`: {cause}; correct it")))?;
        Ok(Entry { name, value: Some(value), text: None, measure: measure.unwrap_or_default(), line })
    };
    xml::listed(set, "Parameters", "Parameter").map(read).collect()
}

/// A row for each parameter, with or without titles; or the names in one row and the values in the next.
fn from_table(file: &Cells) -> Result<Vec<Entry>, TableError> {
    let titled = |row: &CellRow, titles: &[&str]| row.cells.iter().position(|cell| titles.contains(&&*folded(cell)));
    let rows = &file.rows[file.rows.iter().take_while(|row| row.cells.len() < 2).count()..];
    if let [names, values] = rows
        && values.has_number(0)
    {
        let entries = names.cells.iter().enumerate().map(|(column, name)| entry(file, name, None, values, column));
        return entries.collect();
    }
    let header = rows.iter().take_while(|row| !row.has_number(1)).position(|row| titled(row, &VALUE).is_some());
    let (titles, rows) = header.map_or((None, rows), |at| (Some(&rows[at]), &rows[at + 1..]));
    let column = |names: &[&str]| titles.and_then(|titles| titled(titles, names));
    let (name, value) = (column(&NAME).unwrap_or(0), column(&VALUE).unwrap_or(1));
    let further = || (0..titles.map_or(0, |titles| titles.cells.len())).filter(|at| ![name, value].contains(at));
    if let Some(titles) = titles.filter(|titles| further().any(|at| VALUE.contains(&&*folded(titles.text(at))))) {
        return Err(file.error(Some(titles.line), "two columns are titled as the values; delete or rename one".into()));
    }
    // Whatever its title: a value whose unit went unread would be wrong without a word.
    let is_unit = |(row, at): (&CellRow, usize)| !row.has_number(at) && row.unit(at).and_then(Unit::parse).is_some();
    let has_units = |&at: &usize| rows.iter().any(|row| is_unit((row, at)));
    let units = column(&UNIT).or_else(|| further().find(has_units));
    let read = |row: &CellRow| {
        let unit = if titles.is_some() { units.and_then(|at| row.unit(at)) } else { row.unit(2) };
        let is_unclear = match titles {
            Some(titles) => row.cells.len() > titles.cells.len(),
            None => unit.is_some_and(|unit| Unit::parse(unit).is_none()),
        };
        if is_unclear || row.cells.len() == value + 2 && row.has_number(value + 1) && titles.is_none() {
            let message = "it is unclear what this row's further cells are; add a row of titles such as \
                           `name,value,unit`, and if commas mark decimals, save the file with semicolons between the cells";
            return Err(file.error(Some(row.line), message.into()));
        }
        entry(file, row.text(name), unit, row, value)
    };
    rows.iter().map(read).collect()
}

fn entry(file: &Cells, title: &str, unit: Option<&str>, row: &CellRow, column: usize) -> Result<Entry, TableError> {
    let ((name, titled_unit), text) = (Cells::label(title), row.text(column));
    if name.is_empty() {
        return Err(file.error(Some(row.line), "this row names no parameter; add the name, or delete the row".into()));
    }
    if text.is_empty() {
        return Err(file.error(Some(row.line), format!("`{name}` has no value; fill it in, or delete the row")));
    }
    if let Some((own, titled)) = unit.zip(titled_unit.as_ref()).filter(|(own, titled)| own != titled) {
        return Err(file.error(Some(row.line), format!("`{name}` has the units {titled} and {own}; keep one")));
    }
    let value = match text.parse() {
        Ok(whole) => Value::Integer(whole),
        Err(_) => file.number(row, column)?.map_or(Value::Text(text.into()), Value::Real),
    };
    let unit = text.ends_with('%').then_some("%").or(unit).map(String::from).or(titled_unit);
    Ok(Entry { name, value: Some(value), text: Some(text.into()), measure: Measure::of_text(unit), line: row.line })
}
