//! Reads a map: in long form, with one row for each point, as the grid that spreadsheets hold, or as a matrix.

use std::path::Path;

use indexmap::IndexMap;
use itertools::Itertools;

use super::grid::{Meaning, Texts};
use super::map::{Axis, MOST_INPUTS, Map};
use super::map_matrix;
use crate::table::units::Unit;
use crate::table::{CellRow, Cells, Matrix, TableError, folded};
use crate::words;
use crate::workflow::Measure;

/// The inputs of one point and then its outputs, with the line that gave them.
type Point = (Vec<f64>, usize);

pub fn read(
    path: &Path,
    inputs: &[String],
    output: Option<&str>,
    units: &IndexMap<String, String>,
) -> Result<Map, TableError> {
    let invalid = |message| TableError::Invalid { path: path.to_owned(), located: false, message };
    if !(1..=MOST_INPUTS).contains(&inputs.len()) || !inputs.iter().map(|name| folded(name)).all_unique() {
        let message =
            format!("name its one to {MOST_INPUTS} inputs in the workflow, each once, as `inputs: [speed, torque]`");
        return Err(invalid(message));
    }
    if let Some(matrix) = Matrix::read(path, output.map(map_matrix::matrix_name))? {
        let map = map_matrix::map(&matrix, inputs, output).map_err(invalid)?;
        let mut columns = [map.inputs, map.outputs].concat();
        complete(&mut columns, units).map_err(invalid)?;
        return Ok(Map { outputs: columns.split_off(inputs.len()), inputs: columns });
    }
    let file = Cells::read(path)?;
    let is_header = |row: &CellRow| inputs.iter().all(|name| column_of(row, name).is_some());
    // The numbers need not start in the first column.
    let numbers = |row: &CellRow| (0..row.cells.len()).filter(|&at| row.has_number(at)).take(2).collect_tuple();
    let left = file.rows.iter().filter_map(numbers).map(|(first, _)| first).min().unwrap_or_default();
    let is_axis = |row: &CellRow| !row.has_number(left) && row.has_number(left + 1) && row.cells.len() > left + 2;
    let first_data = file.rows.iter().position(|row| row.has_number(left) && row.cells.len() > left + 1);
    let above = &file.rows[..first_data.unwrap_or(file.rows.len())];
    let mut strays = Vec::new();
    let (mut columns, points) = match (above.iter().rposition(is_header), above.iter().rposition(is_axis)) {
        (Some(header), axis)
            if axis.is_none_or(|axis| axis < header || inputs.len() != 2) || is_long(&file, header) =>
        {
            long_form(&file, header, inputs, output)?
        }
        (_, Some(axis)) if inputs.len() == 2 => grid(&file, [axis, left], inputs, output, &mut strays)?,
        _ => {
            let titles = above.iter().flat_map(|row| &row.cells).map(|title| Cells::label(title).0).collect_vec();
            let lacking = inputs.iter().find(|name| titles.iter().all(|title| folded(title) != folded(name)));
            let lacking = lacking.unwrap_or(&inputs[0]);
            let hint = words::suggest(lacking, titles.iter().map(String::as_str));
            let grid = if inputs.len() == 2 { ". In a grid, leave the top left cell empty" } else { "" };
            return Err(file.error(None, format!("no row of titles has the input `{lacking}`; {hint}{grid}")));
        }
    };
    complete(&mut columns, units).map_err(invalid)?;
    let is_of = |column: &Axis, unit: &String| {
        column.unit.is_some()
            && !Measure::of_text(column.unit.clone()).differs_from(&Measure::of_text(Some(unit.clone())))
    };
    if let Some((text, unit)) = strays.iter().find(|(_, unit)| !columns.iter().any(|column| is_of(column, unit)))
        && let Some(bare) = columns.iter().rfind(|column| column.unit.is_none())
    {
        let message = format!(
            "`{text}` does not say which of {} is in {unit}; say it in the workflow, as `units: {{{}: {unit}}}`",
            words::list(columns.iter().map(|column| &column.name)),
            bare.name
        );
        return Err(file.error(None, message));
    }
    let outputs = columns.split_off(inputs.len());
    arrange(&file, Map { inputs: columns, outputs }, points)
}

/// Gives the columns the workflow's `units`, and checks that their names differ.
fn complete(columns: &mut [Axis], units: &IndexMap<String, String>) -> Result<(), String> {
    for (name, unit) in units {
        let Some(at) = find(columns, name) else {
            let hint = words::suggest(name, columns.iter().map(|column| column.name.as_str()));
            return Err(format!("there is no `{name}` to give a unit to; {hint}"));
        };
        let own = columns[at].unit.replace(unit.clone());
        if let Some(own) = own.filter(|own| Unit::parse(own).is_some())
            && Measure::of_text(Some(own.clone())).differs_from(&Measure::of_text(Some(unit.clone())))
        {
            return Err(format!("it has `{name}` in {own}, but `units` says {unit}; correct one of them"));
        }
    }
    match columns.iter().map(|column| &column.name).duplicates().next() {
        Some(name) => Err(format!("two of its columns are called `{name}`; rename one")),
        None => Ok(()),
    }
}

/// The column of this name, or else the only one that is spelled alike.
fn find(columns: &[Axis], name: &str) -> Option<usize> {
    let alike = || columns.iter().positions(|column| folded(&column.name) == folded(name)).exactly_one().ok();
    columns.iter().position(|column| column.name == name).or_else(alike)
}

fn column_of(row: &CellRow, name: &str) -> Option<usize> {
    row.cells.iter().position(|title| folded(&Cells::label(title).0) == folded(name))
}

/// Whether the rows under these titles are no wider than they.
fn is_long(file: &Cells, header: usize) -> bool {
    let titles = &file.rows[header].cells;
    titles.len() > 2 && file.rows[header..].iter().all(|row| row.cells.len() <= titles.len())
}

fn axis(name: &str, unit: Option<String>) -> Axis {
    Axis { name: name.to_owned(), unit, values: Vec::new() }
}

fn number(file: &Cells, row: &CellRow, column: usize, what: &str) -> Result<f64, TableError> {
    let cause = match (row.text(column), file.number(row, column)?) {
        (cell, _) if cell.ends_with('%') => format!("`{cell}` has a unit; put that into the title, as `{what} [%]`"),
        // Adding 0 turns -0 into 0.
        (_, Some(number)) if number.is_finite() => return Ok(number + 0.0),
        ("", _) => format!("column {} has no value for `{what}`; fill it in, since a map can have no hole", column + 1),
        (cell, _) => format!("`{cell}` is no finite number, which `{what}` needs; correct it"),
    };
    Err(file.error(Some(row.line), cause))
}

fn check_width(file: &Cells, row: &CellRow, header: &CellRow) -> Result<(), TableError> {
    if row.cells.len() <= header.cells.len() {
        return Ok(());
    }
    let message = format!(
        "this row has {} cells, but line {} has {}; give every column a title, and if commas mark decimals, save the \
         file with semicolons between the cells",
        row.cells.len(),
        header.line,
        header.cells.len()
    );
    Err(file.error(Some(row.line), message))
}

/// Lines of text may follow the numbers, such as a note on their source.
fn without_notes(rows: &[CellRow]) -> &[CellRow] {
    let has_number = |row: &CellRow| (0..row.cells.len()).any(|column| row.has_number(column));
    &rows[..rows.iter().rposition(has_number).map_or(0, |last| last + 1)]
}

fn long_form(
    file: &Cells,
    header: usize,
    inputs: &[String],
    output: Option<&str>,
) -> Result<(Vec<Axis>, Vec<Point>), TableError> {
    let (titles, mut rows) = (&file.rows[header], without_notes(&file.rows[header + 1..]));
    let is_word = |row: &CellRow, column: usize| !row.has_number(column) || row.text(column) == "1";
    let has_word = |row: &CellRow| (0..row.cells.len()).any(|column| !row.has_number(column));
    let units = rows.first().filter(|row| has_word(row) && (0..row.cells.len()).all(|column| is_word(row, column)));
    let units = units.filter(|row| (0..row.cells.len()).any(|at| !row.has_number(at) && !row.text(at).is_empty()));
    rows = &rows[usize::from(units.is_some())..];
    let mut places: Vec<usize> = inputs.iter().filter_map(|name| column_of(titles, name)).collect();
    // A column without a title numbers the rows, and one without any number holds remarks.
    let is_output = |&at: &usize| !titles.text(at).is_empty() && rows.iter().any(|row| row.has_number(at));
    places.extend((0..titles.cells.len()).filter(|at| !places.contains(at)).filter(is_output).collect_vec());
    if places.len() == inputs.len() {
        return Err(file.error(Some(titles.line), "it has no column of numbers beside its inputs; add one".into()));
    }
    let column = |(index, &at): (usize, &usize)| {
        let (name, unit) = Cells::label(titles.text(at));
        axis(inputs.get(index).unwrap_or(&name), unit.or_else(|| Some(units?.unit(at)?.to_owned())))
    };
    let mut columns: Vec<Axis> = places.iter().enumerate().map(column).collect();
    if let Some(output) = output {
        let message = || format!("it has no column `{output}`; correct or remove `output`");
        let at = find(&columns[inputs.len()..], output).ok_or_else(|| file.error(Some(titles.line), message()))?;
        output.clone_into(&mut columns[inputs.len() + at].name);
    }
    let point = |row: &CellRow| {
        check_width(file, row, titles)?;
        let numbers = places.iter().zip(&columns).map(|(&at, column)| number(file, row, at, &column.name));
        Ok((numbers.collect::<Result<_, _>>()?, row.line))
    };
    let points = rows.iter().map(point).collect::<Result<_, TableError>>()?;
    Ok((columns, points))
}

/// `header` and `left` are the row and the column of its corner. `strays` gets [`Meaning::strays`].
fn grid(
    file: &Cells,
    [header, left]: [usize; 2],
    inputs: &[String],
    output: Option<&str>,
    strays: &mut Vec<(String, String)>,
) -> Result<(Vec<Axis>, Vec<Point>), TableError> {
    let (top, rows) = (&file.rows[header], without_notes(&file.rows[header + 1..]));
    let beside = file.rows[header..=header + rows.len()].iter().flat_map(|row| row.cells.iter().take(left));
    let under = file.rows[header + 1 + rows.len()..].iter().flat_map(|row| &row.cells);
    let others = beside.chain(under).map(String::as_str).collect();
    let texts = Texts { corner: top.text(left), left, above: &file.rows[..header], others };
    let Meaning { is_turned, columns, strays: found } =
        texts.meaning([&inputs[0], &inputs[1]], output).map_err(|message| file.error(Some(top.line), message))?;
    *strays = found;
    let columns = columns.map(|(name, unit)| axis(&name, unit));
    let name = &columns[2].name;
    let [down, across] = if is_turned { [1, 0] } else { [0, 1] };
    let mut points = Vec::new();
    for row in rows {
        check_width(file, row, top)?;
        for column in left + 1..top.cells.len() {
            let mut point = vec![0.0, 0.0, number(file, row, column, name)?];
            (point[down], point[across]) =
                (number(file, row, left, &inputs[down])?, number(file, top, column, &inputs[across])?);
            points.push((point, row.line));
        }
    }
    let across: Vec<u64> =
        points.iter().take(top.cells.len() - left - 1).map(|(point, _)| point[across].to_bits()).collect();
    match across.into_iter().duplicates().next().map(f64::from_bits) {
        Some(twice) => Err(file.error(Some(top.line), format!("two columns are for {twice}; delete one"))),
        None => Ok((columns.into(), points)),
    }
}

/// Fills `map`, unless the points leave a hole in its grid or one comes twice.
fn arrange(file: &Cells, mut map: Map, mut points: Vec<Point>) -> Result<Map, TableError> {
    let count = map.inputs.len();
    if points.is_empty() {
        return Err(file.error(None, "it has titles but no rows; add them".into()));
    }
    points.sort_by(|(a, _), (b, _)| a[..count].partial_cmp(&b[..count]).unwrap_or(std::cmp::Ordering::Equal));
    for (input, axis) in map.inputs.iter_mut().enumerate() {
        axis.values = points.iter().map(|(point, _)| point[input]).sorted_by(f64::total_cmp).dedup().collect();
    }
    let spelled =
        |point: &[f64]| words::list(map.inputs.iter().zip(point).map(|(axis, at)| format!("{} = {at}", axis.name)));
    if let Some(((point, first), (_, line))) = points.iter().tuple_windows().find(|(a, b)| a.0[..count] == b.0[..count])
    {
        let message = format!("{} has a value in line {first} already; delete one of the two", spelled(point));
        return Err(file.error(Some(*line), message));
    }
    if points.len() < map.size() {
        let is_there = |number: usize| points.get(number).is_some_and(|(point, _)| point[..count] == map.point(number));
        let hole = (0..=points.len()).find(|&number| !is_there(number)).unwrap_or_default();
        // A mistyped input leaves many holes, and is the one whose value is rarest.
        let rarity = |input: usize| {
            let counts = points.iter().counts_by(|(point, _)| point[input].to_bits());
            let (point, line) = points.iter().min_by_key(|(point, _)| counts[&point[input].to_bits()])?;
            (counts[&point[input].to_bits()] == 1 && map.size() - points.len() > 1).then_some((
                *line,
                input,
                point[input],
            ))
        };
        let (line, remark) = match (0..count).find_map(rarity) {
            Some((line, input, at)) => (line, format!("only this row has {} = {at}, so ", map.inputs[input].name)),
            None => (points[hole.min(points.len() - 1)].1, String::new()),
        };
        let message = format!(
            "{remark}the grid has a hole: there is no row for {}; give one for every combination of the inputs",
            spelled(&map.point(hole))
        );
        return Err(file.error(Some(line), message));
    }
    for (index, output) in map.outputs.iter_mut().enumerate() {
        output.values = points.iter().map(|(point, _)| point[count + index]).collect();
    }
    Ok(map)
}
