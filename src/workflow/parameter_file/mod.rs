//! Reads a file of parameters: YAML, SSV, DCM, a MATLAB script, or a table of names, values and units.

mod dcm;
mod matlab;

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
const UNIT: [&str; 7] = ["unit", "units", "uom", "unitofmeasure", "einheit", "maßeinheit", "unité"];
/// Of other columns in which a number is no surprise.
const NUMBERS: [&str; 10] =
    ["min", "max", "minimum", "maximum", "lower", "upper", "default", "nominal", "start", "tolerance"];

const COMMAS: &str = "if commas mark decimals, save the file with semicolons between the cells";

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
    } else if has_extension(path, &["dcm"]) {
        dcm::read(&text()?).map_err(at_line)?
    } else if has_extension(path, &["m"]) {
        matlab::read(&text()?).map_err(at_line)?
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

/// Each with its number, whatever ends them.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.trim_end_matches('\u{1a}').lines().flat_map(|line| line.split('\r')))
}

/// As programs write it, with a decimal point.
fn number(word: &str) -> Option<Value> {
    let real = || word.parse().ok().filter(|real: &f64| !real.is_nan()).map(Value::Real);
    word.parse().ok().map(Value::Integer).or_else(real)
}

/// Nested mappings are names with dots.
fn from_yaml(node: &Node, prefix: &str) -> Read {
    let Content::Map(entries) = &node.content else {
        return Err((node.place.line, "it is no mapping; write one `name: value` a line".into()));
    };
    if let Some(blank) = entries.iter().find(|entry| entry.value.is_blank) {
        return Err((blank.key_place.line, blank.lacks_value()));
    }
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
    let (heading, rows) = file.rows.split_at(file.rows.iter().take_while(|row| row.cells.len() < 2).count());
    if let [names, values] = rows
        && values.has_number(0)
    {
        if values.cells.len() > names.cells.len() {
            return Err(
                file.error(Some(values.line), format!("this row has more values than there are names; {COMMAS}"))
            );
        }
        let entries = names.cells.iter().enumerate().map(|(column, name)| entry(file, name, None, values, column));
        return entries.collect();
    }
    let header = rows.iter().take_while(|row| !row.has_number(1)).position(|row| titled(row, &VALUE).next().is_some());
    match header {
        Some(at) => under_titles(file, &rows[at], &rows[at + 1..]),
        // A heading has words. One word alone may be a parameter that lacks its value.
        None => {
            let is_name = |row: &&CellRow| !Cells::label(row.text(0)).0.contains([' ', '=']);
            heading.iter().filter(is_name).chain(rows).map(|row| without_titles(file, row)).collect()
        }
    }
}

/// The columns that have one of these `names`.
fn titled(titles: &CellRow, names: &[&str]) -> impl Iterator<Item = usize> {
    titles.cells.iter().positions(|cell| names.contains(&&*folded(cell)))
}

fn has_unit(row: &CellRow, column: usize) -> bool {
    !row.has_number(column) && row.unit(column).and_then(Unit::parse).is_some()
}

fn under_titles(file: &Cells, titles: &CellRow, rows: &[CellRow]) -> Result<Vec<Entry>, TableError> {
    let column = |names: &[&str], what: &str| {
        let twice =
            |_| file.error(Some(titles.line), format!("two columns are titled as the {what}; delete or rename one"));
        titled(titles, names).at_most_one().map_err(twice)
    };
    let name = titled(titles, &NAME).next().unwrap_or(0);
    let (value, units) = (column(&VALUE, "values")?.unwrap_or(1), column(&UNIT, "units")?);
    let is_number_next = titled(titles, &NUMBERS).contains(&(value + 1));
    let read = |row: &CellRow| {
        let refuse = |message| Err(file.error(Some(row.line), message));
        if row.cells.len() > titles.cells.len() {
            return refuse(format!("this row has more cells than there are titles; {COMMAS}"));
        }
        if row.may_be_split(value) && !(is_number_next && row.cells.len() == titles.cells.len()) {
            return Err(split_number(file, row, value));
        }
        // It may be the value's unit, or only the one to show the value in.
        let further =
            (0..row.cells.len()).find(|&at| units.is_none() && at != name && at != value && has_unit(row, at));
        if let Some(at) = further {
            let (unit, title) = (row.text(at), titles.text(at));
            return refuse(format!(
                "`{unit}` under `{title}` may or may not be the unit of the value; title that column `unit`, or add \
                 one that is"
            ));
        }
        entry(file, row.text(name), units.and_then(|at| row.unit(at)), row, value)
    };
    rows.iter().map(read).collect()
}

/// A name, a value, perhaps a unit, and then only remarks.
fn without_titles(file: &Cells, row: &CellRow) -> Result<Entry, TableError> {
    if row.may_be_split(1) {
        return Err(split_number(file, row, 1));
    }
    let unit = row.unit(2);
    let is_remark = |at| !row.has_number(at) && !has_unit(row, at);
    if unit.is_some_and(|unit| Unit::parse(unit).is_none() || row.has_number(2)) || !(3..row.cells.len()).all(is_remark)
    {
        let message = "it is unclear what this row's further cells are; add a row of titles such as `name,value,unit`";
        return Err(file.error(Some(row.line), message.into()));
    }
    entry(file, row.text(0), unit, row, 1)
}

fn split_number(file: &Cells, row: &CellRow, column: usize) -> TableError {
    let (before, after) = (row.text(column), row.text(column + 1));
    let message = format!("`{before},{after}` could be one number or two cells; {COMMAS}, and else write `{before}.0`");
    file.error(Some(row.line), message)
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

#[cfg(test)]
mod tests {
    /// The last entry's value and unit.
    fn last(text: &str) -> Result<(Option<f64>, Option<String>), String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), text).unwrap();
        let entry = super::read(file.path())?.pop().unwrap();
        Ok((entry.value.unwrap().number(), entry.measure.text))
    }

    #[test]
    fn cells_that_can_be_read_in_two_ways_are_refused() {
        for (text, words) in [
            ("name,value,comment\nmass,1500,kerb\neta,0,9\n", "line 3: `0,9` could be one number"),
            ("name,value,unit,source\nmass,1,500,kg\n", "line 2: `1,500` could be one number"),
            ("name,value,min,max\neta,0,9,1\nmass,1,5\n", "line 3: `1,5` could be one number"),
            ("eta,0,1,measured\n", "line 1: `0,1` could be one number"),
            ("mass,eta\n1500,0,9\n", "line 2: this row has more values"),
            ("name,value,displayUnit\ntemp,298.15,degC\n", "line 2: `degC` under `displayUnit`"),
            ("name,value,unit,Einheit\nmass,1,kg,t\n", "line 1: two columns are titled as the units"),
            ("mass;1,5;;t\n", "line 1: it is unclear"),
            ("mass,\neta,0.9\n", "line 1: `mass` has no value"),
        ] {
            assert!(last(text).unwrap_err().contains(words), "{text}: {:?}", last(text));
        }
    }

    #[test]
    fn their_neighbours_with_one_reading_are_read() {
        for text in [
            "name,value,displayUnit,unit\ntemp,300,degC,K\n",
            "name,value,min,unit\ntemp,300,0,K\n",
            "name,value,revision,unit\ntemp,300.0,4,K\n",
            "name;value;revision;unit\ntemp;300;4;K\n",
            "Winter set,\neta,0.9\ntemp,300,K,measured\n",
        ] {
            assert_eq!(last(text), Ok((Some(300.0), Some("K".into()))), "{text}");
        }
    }
}
