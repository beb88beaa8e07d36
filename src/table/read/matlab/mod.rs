//! MATLAB's workspaces and Modelica's tables, with a vector or a matrix for each signal.

pub mod modelica;
mod structs;
mod times;
mod v7;
mod v7_3;

pub use self::structs::{Content, Fields, flatten};
use super::labels::Label;
use super::limits::{check_exact, check_size};
use super::panics::catch_panic;
use super::{ColumnReader, ColumnRequest, Opened};
use crate::table::error::ContentError;
use crate::table::{Kind, TIME, Texts};

const HEADER_BYTES: usize = 128;
const STRUCT: &str = "a struct with too many fields or levels; save the wanted fields as variables";
const CELLS: &str = "a cell array; save its contents as vectors";
const OBJECT: &str = "an object, such as a table or a timeseries; save its time and data as vectors";
pub const TEXT: &str = "text; save numbers in its place";
const SPARSE: &str = "a sparse matrix; convert it with `full`";
pub const COMPLEX: &str = "complex; save its two parts as vectors";
const NOTHING: &str = "empty; save its values";

/// One variable of the workspace, or a field of one.
pub struct Variable {
    pub name: String,
    unit: Option<String>,
    /// The error says what the variable is in place of an array, and the remedy.
    pub array: Result<Array, String>,
    /// The place of the time of the struct that it belongs to, which may be its own place.
    time: Option<usize>,
}

pub struct Array {
    pub sizes: Vec<usize>,
    pub class: Class,
    /// Reads the elements, column by column, or says why not.
    pub read: Box<dyn Fn() -> Result<Vec<f64>, String>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Single,
    LongInteger,
    /// Doubles of a format in which the time always runs down the rows.
    Rows,
    Other,
}

/// A column's elements in its variable. A scalar has a stride of 0.
#[derive(Clone, Copy)]
struct Location {
    array: usize,
    first: usize,
    stride: usize,
}

struct Workspace {
    arrays: Vec<Array>,
    /// For each label. One that is refused has none.
    locations: Vec<Option<Location>>,
    rows: usize,
}

pub fn starts(bytes: &[u8]) -> bool {
    matches!(bytes.get(HEADER_BYTES - 4..HEADER_BYTES), Some([0, 1 | 2, b'I', b'M'] | [1 | 2, 0, b'M', b'I']))
}

fn damaged(cause: impl std::fmt::Display) -> ContentError {
    ContentError::new(format!("this MAT file cannot be read ({cause}); save it again, as with `save -v7`"))
}

pub(super) fn variables(bytes: Vec<u8>) -> Result<Fields, ContentError> {
    let is_hdf5 = bytes[HEADER_BYTES - 4..HEADER_BYTES - 2].contains(&2);
    if is_hdf5 { v7_3::variables(bytes) } else { v7::variables(bytes) }
}

/// MATLAB's characters are those of UTF-16.
fn text_of(codes: &[f64]) -> String {
    String::from_utf16_lossy(&codes.iter().map(|&code| code as u16).collect::<Vec<_>>())
}

/// Each array that is as long as the time gives columns, and each scalar a constant one.
pub(super) fn table(variables: Fields, named: Option<&str>) -> Result<Opened, ContentError> {
    let variables = flatten(variables);
    let time = times::find(&variables, named)?;
    let (rows, other_times) = (time.rows, times::others(&variables, &time));
    let (mut labels, mut workspace) = (Vec::new(), Workspace { arrays: Vec::new(), locations: Vec::new(), rows });
    for (place, (variable, other_time)) in variables.into_iter().zip(other_times).enumerate() {
        let Variable { name, unit, array, time: own_time } = variable;
        if own_time == Some(place) && place != time.place {
            continue;
        }
        if let (Some(other), Ok(array)) = (other_time, &array)
            && array.rows() > 1
        {
            let columns = layout(&array.sizes, array.rows()).map_or(1, |(columns, ..)| columns);
            check_size(array.rows(), columns)?;
            let what = format!("sampled at other times; read it as a table of its own, with `time: \"{other}\"`");
            labels.extend(titles(&name, columns).map(|title| Label::refused(title, what.clone())));
            workspace.locations.resize(labels.len(), None);
            continue;
        }
        match array.and_then(|array| Ok((layout(&array.sizes, rows)?, array))) {
            Ok(((columns, step, stride), array)) => {
                check_size(rows, columns)?;
                for (column, title) in titles(&name, columns).enumerate() {
                    let is_time = time.is_implied && place == time.place && column == 0;
                    let name = if is_time { TIME.into() } else { title.clone() };
                    labels.push(Label { title, ..Label::plain(name, unit.clone()) });
                    workspace.locations.push(Some(Location {
                        array: workspace.arrays.len(),
                        first: column * step,
                        stride,
                    }));
                }
                workspace.arrays.push(array);
            }
            Err(what) if place == time.place => return Err(ContentError::new(format!("`{name}` is {what}"))),
            Err(what) => {
                labels.push(Label { is_remark: what == TEXT, ..Label::refused(name, what) });
                workspace.locations.push(None);
            }
        }
    }
    Ok(Opened { labels, body: Box::new(workspace) })
}

fn titles(name: &str, columns: usize) -> impl Iterator<Item = String> {
    (1..=columns).map(move |column| if columns == 1 { name.into() } else { format!("{name}[{column}]") })
}

/// The number of signals in an array, the elements between two of them, and those between two rows.
fn layout(sizes: &[usize], rows: usize) -> Result<(usize, usize, usize), String> {
    // Simulink logs a signal as 1 by 1 by N.
    match sizes.iter().copied().filter(|&size| size != 1).collect::<Vec<_>>()[..] {
        _ if sizes.contains(&0) => Err(NOTHING.into()),
        [] => Ok((1, 0, 0)),
        [length] if length == rows => Ok((1, 0, 1)),
        [length, columns] if length == rows => Ok((columns, rows, 1)),
        [columns, length] if length == rows => Ok((columns, 1, columns)),
        _ => {
            let sizes: Vec<String> = sizes.iter().map(usize::to_string).collect();
            Err(format!(
                "{} in size, but the time has {rows} values; give it one value for each time",
                sizes.join(" by ")
            ))
        }
    }
}

impl ColumnReader for Workspace {
    fn columns(&self, wanted: &[ColumnRequest<'_>], _: &mut Texts) -> Result<Vec<(Kind, Vec<f64>)>, ContentError> {
        check_size(self.rows, wanted.len())?;
        // The columns of one matrix tend to be neighbours.
        let mut last = (usize::MAX, Vec::new());
        let mut column = |wanted: &ColumnRequest<'_>| {
            let unreadable = |cause: String| {
                ContentError::new(format!("`{}` cannot be read ({cause}); save it again, as doubles", wanted.name))
            };
            let Location { array: index, first, stride } =
                self.locations[wanted.position].ok_or_else(|| unreadable("it is no array".into()))?;
            let array = &self.arrays[index];
            if last.0 != index {
                last = (index, catch_panic(|| (array.read)().map_err(unreadable))?);
            }
            let cells: Option<Vec<f64>> = (0..self.rows).map(|row| last.1.get(first + row * stride).copied()).collect();
            let cells = cells.ok_or_else(|| unreadable("it is cut short".into()))?;
            if array.class == Class::LongInteger {
                check_exact(wanted.name, &cells)?;
            }
            Ok((Kind::Real, cells))
        };
        wanted.iter().map(&mut column).collect()
    }

    fn is_single_precision(&self, position: usize) -> bool {
        self.locations[position].is_some_and(|location| self.arrays[location.array].class == Class::Single)
    }
}
