//! MATLAB's workspaces, with a vector or a matrix for each signal.

mod v7;
mod v7_3;

use super::labels::Label;
use super::limits::{check_exact, check_size};
use super::panics::catch_panic;
use super::{ColumnReader, ColumnRequest, Opened, time};
use crate::table::error::{ContentError, excerpt};
use crate::table::{Kind, Texts};
use crate::words::some_of;

const HEADER_BYTES: usize = 128;
const STRUCT: &str = "a struct; save its fields as variables, with `save(FILE, '-struct', NAME)`";
const CELLS: &str = "a cell array; save its contents as vectors";
const OBJECT: &str = "an object, such as a table or a timeseries; save its time and data as vectors";
pub const TEXT: &str = "text; save numbers in its place";
const SPARSE: &str = "a sparse matrix; convert it with `full`";
pub const COMPLEX: &str = "complex; save its two parts as vectors";
const NOTHING: &str = "empty; save its values";

/// One variable of the workspace.
pub struct Variable {
    pub name: String,
    /// Or else what it is, with the remedy.
    pub array: Result<Array, &'static str>,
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

pub(super) fn open(bytes: Vec<u8>, named: Option<&str>) -> Result<Opened, ContentError> {
    let is_hdf5 = bytes[HEADER_BYTES - 4..HEADER_BYTES - 2].contains(&2);
    table(if is_hdf5 { v7_3::variables(bytes) } else { v7::variables(bytes) }?, named)
}

/// Each array that is as long as the time gives columns, and each scalar a constant one.
pub(super) fn table(variables: Vec<Variable>, named: Option<&str>) -> Result<Opened, ContentError> {
    let rows = rows(&variables, named)?;
    let (mut labels, mut workspace) = (Vec::new(), Workspace { arrays: Vec::new(), locations: Vec::new(), rows });
    for Variable { name, array } in variables {
        match array.map_err(String::from).and_then(|array| Ok((layout(&array.sizes, rows)?, array))) {
            Ok(((columns, step, stride), array)) => {
                check_size(rows, columns)?;
                for column in 0..columns {
                    labels.push(Label::plain(
                        if columns == 1 { name.clone() } else { format!("{name}[{}]", column + 1) },
                        None,
                    ));
                    workspace.locations.push(Some(Location {
                        array: workspace.arrays.len(),
                        first: column * step,
                        stride,
                    }));
                }
                workspace.arrays.push(array);
            }
            Err(what) => {
                labels.push(Label { is_remark: what == TEXT, ..Label::refused(name, what) });
                workspace.locations.push(None);
            }
        }
    }
    Ok(Opened { labels, body: Box::new(workspace) })
}

/// The length of the time's vector.
fn rows(variables: &[Variable], named: Option<&str>) -> Result<usize, ContentError> {
    let labels: Vec<Label> = variables.iter().map(|variable| Label::plain(variable.name.clone(), None)).collect();
    let refusal = |variable: &Variable| {
        variable.array.as_ref().err().map(|what| format!("`{}` is {what}", excerpt(&variable.name)))
    };
    // The time may be a column of a matrix, such as `data[1]`.
    let whole = named.map(|name| name.split_once('[').map_or(name, |(matrix, _)| matrix));
    let Some(found) = time::candidate(&labels, whole) else {
        return Err(
            match variables
                .iter()
                .filter(|it| it.array.as_ref().is_err_and(|what| [STRUCT, CELLS, OBJECT].contains(what)))
                .find_map(refusal)
            {
                Some(refusal) => {
                    let names = some_of(labels.iter().map(|label| format!("`{}`", excerpt(&label.name))), 8);
                    ContentError::new(format!(
                        "there is no vector `{}` among {names}, and {refusal}",
                        named.unwrap_or("time")
                    ))
                }
                None => time::missing(&labels, named),
            },
        );
    };
    let variable = &variables[found.position];
    let array = variable.array.as_ref().map_err(|_| ContentError::new(refusal(variable).unwrap_or_default()))?;
    Ok(array.sizes.iter().copied().max().unwrap_or(1))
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
