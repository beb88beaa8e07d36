//! MAT files of version 7.3, which are HDF5 files.

use hdf5_pure::{AttrValue, DType, Dataset, Error, File};

use super::{Array, CELLS, COMPLEX, Class, NOTHING, OBJECT, SPARSE, STRUCT, TEXT, Variable, damaged};
use crate::table::error::ContentError;
use crate::table::read::limits::check_size;

const CLASS: &str = "MATLAB_class";
const NUMBERS: [&str; 11] =
    ["double", "single", "logical", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"];

pub fn variables(bytes: Vec<u8>) -> Result<Vec<Variable>, ContentError> {
    let root = File::from_bytes(bytes).map_err(damaged)?.root();
    let mut variables = Vec::new();
    for name in root.datasets().map_err(damaged)? {
        let array = root.dataset(&name).and_then(array).unwrap_or(Err("stored in an unknown way; save it with `-v7`"));
        variables.push(Variable { name, array });
    }
    // MATLAB keeps the contents of cells and objects in `#refs#` and `#subsystem#`.
    for name in root.groups().map_err(damaged)?.into_iter().filter(|name| !name.starts_with('#')) {
        let attributes = root.group(&name).and_then(|group| group.attrs()).unwrap_or_default();
        let what = match attributes.get(CLASS).and_then(AttrValue::as_str) {
            _ if attributes.contains_key("MATLAB_sparse") => SPARSE,
            None | Some("struct") => STRUCT,
            Some(_) => OBJECT,
        };
        variables.push(Variable { name, array: Err(what) });
    }
    Ok(variables)
}

fn array(dataset: Dataset) -> Result<Result<Array, &'static str>, Error> {
    let attributes = dataset.attrs()?;
    let class = match (attributes.get(CLASS).and_then(AttrValue::as_str), dataset.dtype()?) {
        (Some("char"), _) => Err(TEXT),
        (Some("cell"), _) => Err(CELLS),
        (Some("struct"), _) => Err(STRUCT),
        (Some(class), _) if !NUMBERS.contains(&class) => Err(OBJECT),
        // Its elements are then its sizes.
        _ if attributes.contains_key("MATLAB_empty") => Err(NOTHING),
        (_, DType::Compound(_)) => Err(COMPLEX),
        (None, _) => Err("of no class that MATLAB knows; save it as doubles"),
        (_, DType::F32) => Ok(Class::Single),
        (_, DType::I64 | DType::U64) => Ok(Class::LongInteger),
        _ => Ok(Class::Other),
    };
    // HDF5 lists first the size that MATLAB lists last.
    let sizes: Vec<usize> = dataset.shape()?.into_iter().rev().map(|size| size as usize).collect();
    let elements = sizes.iter().fold(1, |product: usize, &size| product.saturating_mul(size));
    let read = Box::new(move || {
        check_size(elements, 1).map_err(|_| "it is too large")?;
        dataset.read_f64().map_err(|error| error.to_string())
    });
    Ok(class.map(|class| Array { sizes, class, read }))
}
