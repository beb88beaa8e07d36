//! One matrix of a MAT file or of Modelica's text form, for a table that is not over time.

use std::io::Read;
use std::path::Path;

use super::limits::MAX_BYTES;
use super::mat;
use super::matlab::{self, TEXT, Variable, modelica};
use super::panics::catch_panic;
use crate::table::error::{ContentError, TableError, excerpt};
use crate::words;

pub struct Matrix {
    pub name: String,
    /// At least one, and all of one length, which is at least two.
    pub rows: Vec<Vec<f64>>,
    /// What a text file says above it.
    pub comments: String,
}

impl Matrix {
    /// The one with this name, or the file's only one. `None` if the file has another format.
    pub fn read(path: &Path, name: Option<&str>) -> Result<Option<Self>, TableError> {
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes));
        read.map_err(|cause| TableError::Read { path: path.to_owned(), cause })?;
        catch_panic(|| Self::among(bytes, name)).map_err(|error| error.in_file(path))
    }

    fn among(bytes: Vec<u8>, name: Option<&str>) -> Result<Option<Self>, ContentError> {
        let mut comments = Vec::new();
        let mut variables = matlab::flatten(if matlab::starts(&bytes) {
            matlab::variables(bytes)?
        } else if mat::starts(&bytes) {
            mat::variables(bytes)?
        } else if modelica::starts(&bytes) {
            let matrices = modelica::matrices(bytes);
            comments.extend(matrices.iter().map(|matrix| matrix.comments.clone()));
            matrices.into_iter().map(|matrix| (matrix.name, matrix.content)).collect()
        } else {
            return Ok(None);
        });
        variables.retain(|variable| !variable.array.as_ref().is_err_and(|what| what == TEXT));
        let named = variables.iter().position(|variable| Some(variable.name.as_str()) == name);
        let Some(place) = named.or((variables.len() == 1).then_some(0)) else {
            let names = words::some_of(variables.iter().map(|variable| format!("`{}`", excerpt(&variable.name))), 8);
            return Err(ContentError::new(format!("it holds {names}; name one of them as the `output`")));
        };
        let refusal = |what: &str| ContentError::new(format!("`{}` is {what}", excerpt(&variables[place].name)));
        let array = variables[place].array.as_ref().map_err(|what| refusal(what))?;
        let [height @ (1..), width @ (2..)] = array.sizes[..] else {
            return Err(refusal("no matrix of two or more columns; save it with the inputs in its first column"));
        };
        let vector = |length: usize| {
            let is_one =
                |it: &&Variable| it.array.as_ref().is_ok_and(|it| it.sizes == [1, length] || it.sizes == [length, 1]);
            variables.iter().find(is_one)
        };
        if let Some(axis) = vector(height).and(vector(width)).filter(|_| height > 1) {
            return Err(refusal(&format!(
                "as large as the vectors beside it, such as `{}`, so it may lack its inputs; save it alone, with the \
                 inputs in its first column and row",
                excerpt(&axis.name)
            )));
        }
        let elements = (array.read)().map_err(|cause| refusal(&format!("unreadable ({cause}); save it again")))?;
        let rows = (0..height).map(|row| (0..width).map(|column| elements[column * height + row]).collect()).collect();
        let comments = comments.get(place).cloned().unwrap_or_default();
        Ok(Some(Self { name: variables[place].name.clone(), rows, comments }))
    }
}
