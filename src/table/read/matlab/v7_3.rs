//! MAT files of version 7.3, which are HDF5 files.

use hdf5_pure::{AttrValue, DType, Dataset, Error, File, Group, Object};

use super::structs::{Budget, Content, Fields};
use super::{Array, CELLS, COMPLEX, Class, NOTHING, OBJECT, SPARSE, STRUCT, TEXT, damaged, text_of};
use crate::table::error::ContentError;
use crate::table::read::limits::check_size;

const CLASS: &str = "MATLAB_class";
/// A longer text is no label of a signal, and is not read.
const MAX_TEXT: usize = 2048;
const NUMBERS: [&str; 11] =
    ["double", "single", "logical", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"];
const UNKNOWN: &str = "stored in an unknown way; save it with `-v7`";

type Member = (String, Result<Object, Error>);

pub fn variables(bytes: Vec<u8>) -> Result<Fields, ContentError> {
    let root = File::from_bytes(bytes).map_err(damaged)?.root();
    let variable = |(name, object)| (name, content(object, &mut Budget::default(), 0));
    Ok(members(&root).map_err(damaged)?.into_iter().map(variable).collect())
}

fn members(group: &Group) -> Result<Vec<Member>, Error> {
    let dataset = |name: String| (name.clone(), group.dataset(&name).map(|it| Object::Dataset(it.into())));
    // MATLAB keeps the contents of cells and objects in `#refs#` and `#subsystem#`.
    let groups = group.groups()?.into_iter().filter(|name| !name.starts_with('#'));
    let groups = groups.map(|name| (name.clone(), group.group(&name).map(Object::Group)));
    Ok(group.datasets()?.into_iter().map(dataset).chain(groups).collect())
}

fn content(object: Result<Object, Error>, budget: &mut Budget, depth: usize) -> Content {
    let read = object.and_then(|object| match object {
        Object::Dataset(dataset) => array(*dataset),
        Object::Group(group) => structs(&group, budget, depth),
        _ => Ok(Content::other(UNKNOWN)),
    });
    read.unwrap_or_else(|_| Content::other(UNKNOWN))
}

fn structs(group: &Group, budget: &mut Budget, depth: usize) -> Result<Content, Error> {
    let attributes = group.attrs().unwrap_or_default();
    match attributes.get(CLASS).and_then(AttrValue::as_str) {
        _ if attributes.contains_key("MATLAB_sparse") => return Ok(Content::other(SPARSE)),
        None | Some("struct") => {}
        Some(_) => return Ok(Content::other(OBJECT)),
    }
    let mut structs: Vec<Fields> = Vec::new();
    for (name, member) in members(group)? {
        // In an array of structs, a field has no class, and refers to its value in each of them.
        let values = match member {
            Ok(Object::Dataset(field)) if !field.attrs()?.contains_key(CLASS) => {
                field.dereference()?.into_iter().map(Ok).collect()
            }
            other => vec![other],
        };
        if !budget.allows(values.len(), 1, depth) {
            return Ok(Content::other(STRUCT));
        }
        structs.resize_with(structs.len().max(values.len()), Vec::new);
        structs
            .iter_mut()
            .zip(values)
            .for_each(|(own, value)| own.push((name.clone(), content(value, budget, depth + 1))));
    }
    Ok(Content::Structs(structs))
}

fn array(dataset: Dataset) -> Result<Content, Error> {
    let attributes = dataset.attrs()?;
    // HDF5 lists first the size that MATLAB lists last.
    let sizes: Vec<usize> = dataset.shape()?.into_iter().rev().map(|size| size as usize).collect();
    let elements = sizes.iter().fold(1, |product: usize, &size| product.saturating_mul(size));
    let class = match (attributes.get(CLASS).and_then(AttrValue::as_str), dataset.dtype()?) {
        (Some("char"), _) if attributes.contains_key("MATLAB_empty") || elements > MAX_TEXT => Err(TEXT),
        (Some("char"), _) => return Ok(Content::Text(text_of(&dataset.read_f64().unwrap_or_default()))),
        (Some("cell"), _) => Err(CELLS),
        (Some("struct"), _) => Err(NOTHING),
        (Some(class), _) if !NUMBERS.contains(&class) => Err(OBJECT),
        // Its elements are then its sizes.
        _ if attributes.contains_key("MATLAB_empty") => Err(NOTHING),
        (_, DType::Compound(_)) => Err(COMPLEX),
        (None, _) => Err("of no class that MATLAB knows; save it as doubles"),
        (_, DType::F32) => Ok(Class::Single),
        (_, DType::I64 | DType::U64) => Ok(Class::LongInteger),
        _ => Ok(Class::Other),
    };
    let read = Box::new(move || {
        check_size(elements, 1).map_err(|_| "it is too large")?;
        dataset.read_f64().map_err(|error| error.to_string())
    });
    Ok(class.map_or_else(Content::other, |class| Content::Array(Array { sizes, class, read })))
}
